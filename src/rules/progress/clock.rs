//! When a step counts as stalled.

use std::collections::HashSet;
use std::time::Duration;

use tokio::time::Instant;

use crate::config::Policy;
use crate::model::Uid;

/// Progress this soon after a force is taken to be the force's doing.
const AFTER_A_FORCE: Duration = Duration::from_secs(30);

/// What has outlasted a timeout gets this long to profit from the force of something else.
const LAST_CHANCE: Duration = Duration::from_secs(10);

#[derive(Debug)]
pub struct StallClock {
    timeout: Duration,
    dead_controller_timeout: Option<Duration>,
    last_progress: Instant,
    /// Time since then in which nothing could be seen, and so nothing is known to have stalled.
    blind: Duration,
    /// When a watch broke in a way that an outage would explain, until the next survey has ended.
    blind_since: Option<Instant>,
    extended_to: Option<Instant>,
    pub controller_dead_since: Option<Instant>,
    /// Since the last progress.
    pub(super) force_tried: bool,
    /// While a pod is inside its grace period.
    postponed_to: Option<Instant>,
    /// Objects that only a stall's survey found, and when their own time is up.
    late_arrivals: Option<(Vec<Uid>, Instant)>,
    /// When a whole timeout passed with nothing to excuse it, or the last force that this led to.
    pub(super) timed_out_at: Option<Instant>,
    /// The step has forced or repaired something.
    pub(super) has_intervened: bool,
    /// What had had its whole timeout at the last force, and waited for nothing that was forced.
    pub(super) overdue: HashSet<Uid>,
}

impl StallClock {
    pub fn new(policy: &Policy, now: Instant) -> Self {
        Self {
            timeout: policy.timeout,
            dead_controller_timeout: policy.dead_controller_timeout,
            last_progress: now,
            blind: Duration::ZERO,
            blind_since: None,
            extended_to: None,
            controller_dead_since: None,
            force_tried: false,
            postponed_to: None,
            late_arrivals: None,
            timed_out_at: None,
            has_intervened: false,
            overdue: HashSet::new(),
        }
    }

    pub fn progress(&mut self, now: Instant) {
        (self.last_progress, self.blind) = (now, Duration::ZERO);
        (self.extended_to, self.postponed_to, self.force_tried) = (None, None, false);
        self.late_arrivals = None;
        self.timed_out_at = self.timed_out_at.filter(|it| now <= *it + AFTER_A_FORCE);
    }

    /// Whether it has, with no progress since but what forcing brought.
    pub fn has_timed_out(&self) -> bool {
        self.timed_out_at.is_some()
    }

    /// A force or a repair counts as progress.
    pub fn intervened(&mut self, now: Instant) {
        self.has_intervened = true;
        self.timed_out_at = self.timed_out_at.map(|_| now);
        self.progress(now);
    }

    pub(super) fn postpone(&mut self, until: Instant) {
        self.postponed_to = Some(until);
    }

    /// Puts the timeout off until these have gone, or have had a timeout of their own.
    pub(super) fn wait_for_late_arrivals(&mut self, uids: Vec<Uid>, now: Instant) {
        self.late_arrivals = Some((uids, self.ripe_at(now)));
    }

    pub(super) fn forget_late_arrivals(&mut self, is_gone: impl Fn(&Uid) -> bool) {
        self.late_arrivals.take_if(|(uids, _)| {
            while uids.pop_if(|uid| is_gone(uid)).is_some() {}
            uids.is_empty()
        });
    }

    /// Whether it had been postponed.
    pub(super) fn end_postponement(&mut self) -> bool {
        self.postponed_to.take().is_some()
    }

    /// While the API server is down, controllers cannot make progress either.
    pub fn was_blind(&mut self, time: Duration) {
        self.blind = (self.blind + time).min(self.timeout);
    }

    pub fn lost_sight(&mut self, now: Instant) {
        self.blind_since.get_or_insert(now);
    }

    /// A survey has ended, after failing for `retried`.
    pub fn regained_sight(&mut self, retried: Duration, now: Instant) {
        let since = self.blind_since.take().map(|it| it.max(self.last_progress));
        self.was_blind(retried.max(since.map_or(Duration::ZERO, |it| now - it)));
    }

    /// Works once between one progress and the next, so the wait stays bounded.
    pub fn extend(&mut self, until: Instant) -> bool {
        let is_first = self.extended_to.is_none();
        self.extended_to.get_or_insert(until);
        is_first
    }

    /// When something that last changed at `since` has been given its time.
    pub fn ripe_at(&self, since: Instant) -> Instant {
        let early = self.controller_dead_since.zip(self.dead_controller_timeout);
        let early = early.map(|(dead_since, limit)| dead_since.max(since) + limit);
        early.map_or(since + self.timeout, |early| {
            early.min(since + self.timeout)
        })
    }

    pub fn due(&self) -> Instant {
        let mut ripe_at = self.ripe_at(self.last_progress);
        if !self.overdue.is_empty() {
            ripe_at = ripe_at.min(self.last_progress + LAST_CHANCE);
        }
        (ripe_at + self.blind).max(
            self.extended_to
                .max(self.postponed_to)
                .max(self.late_arrivals.as_ref().map(|(_, until)| *until))
                .unwrap_or(self.last_progress),
        )
    }

    pub fn last_progress(&self) -> Instant {
        self.last_progress
    }

    pub fn idle_for(&self, now: Instant) -> Duration {
        now.saturating_duration_since(self.last_progress)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_outage_counts_from_the_broken_watch_to_the_end_of_the_survey() {
        let start = Instant::now();
        let at = |seconds| start + Duration::from_secs(seconds);
        let mut clock = StallClock::new(&Policy::default(), start);
        clock.lost_sight(at(10));
        clock.lost_sight(at(12));
        clock.regained_sight(Duration::from_secs(3), at(20));
        assert_eq!(clock.due(), at(310));
        clock.regained_sight(Duration::ZERO, at(40));
        assert_eq!(clock.due(), at(310));
    }

    #[test]
    fn a_timeout_is_forgotten_at_progress_that_no_force_brought() {
        let start = Instant::now();
        let at = |seconds| start + Duration::from_secs(seconds);
        let mut clock = StallClock::new(&Policy::default(), start);
        clock.timed_out_at = Some(at(300));
        clock.intervened(at(400));
        clock.progress(at(410));
        assert!(clock.has_timed_out());
        clock.progress(at(440));
        assert!(!clock.has_timed_out());
    }

    const fn seconds(count: u64) -> Duration {
        Duration::from_secs(count)
    }

    fn clock(start: Instant) -> StallClock {
        let policy = Policy {
            timeout: seconds(100),
            dead_controller_timeout: Some(seconds(10)),
            ..Policy::default()
        };
        StallClock::new(&policy, start)
    }

    #[test]
    fn the_timeout_runs_from_the_last_progress_and_not_while_blind() {
        let start = Instant::now();
        let mut clock = clock(start);
        clock.progress(start + seconds(90));
        assert_eq!(clock.due(), start + seconds(190));
        clock.was_blind(seconds(30));
        assert_eq!(clock.due(), start + seconds(220));
        clock.was_blind(seconds(1000));
        assert_eq!(clock.due(), start + seconds(290));
    }

    #[test]
    fn a_dead_controller_only_ever_brings_the_timeout_forward() {
        let start = Instant::now();
        let mut clock = clock(start);
        for (dead_at, due) in [(Some(5), 15), (Some(95), 100), (None, 100)] {
            clock.controller_dead_since = dead_at.map(|at| start + seconds(at));
            assert_eq!(clock.due(), start + seconds(due));
        }
    }

    #[test]
    fn a_stall_is_extended_once() {
        let start = Instant::now();
        let mut clock = clock(start);
        assert!(clock.extend(start + seconds(150)));
        assert!(!clock.extend(start + seconds(250)));
        assert_eq!(clock.due(), start + seconds(150));
    }
}
