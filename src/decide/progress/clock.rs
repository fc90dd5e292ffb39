//! When a step counts as stalled, and when an empty selection counts as settled.

use std::time::Duration;

use tokio::time::Instant;

use crate::plan::policy::Policy;

#[derive(Debug)]
pub struct StallClock {
    timeout: Duration,
    dead_controller_timeout: Option<Duration>,
    last_progress: Instant,
    /// Time since then in which nothing could be seen, and so nothing is known to have stalled.
    blind: Duration,
    extended_to: Option<Instant>,
    pub controller_dead_since: Option<Instant>,
    /// Since the last progress.
    pub(super) force_tried: bool,
    /// While a pod is inside its grace period.
    postponed_to: Option<Instant>,
    /// A whole timeout has passed at least once with nothing to excuse it.
    pub has_timed_out: bool,
    /// The step has forced or repaired something.
    pub(super) has_intervened: bool,
    pub(super) last_stall: Option<Instant>,
    pub(super) stalls_with_arrivals: usize,
}

impl StallClock {
    pub fn new(policy: &Policy, now: Instant) -> Self {
        Self {
            timeout: policy.timeout,
            dead_controller_timeout: policy.dead_controller_timeout,
            last_progress: now,
            blind: Duration::ZERO,
            extended_to: None,
            controller_dead_since: None,
            force_tried: false,
            postponed_to: None,
            has_timed_out: false,
            has_intervened: false,
            last_stall: None,
            stalls_with_arrivals: 0,
        }
    }

    pub fn progress(&mut self, now: Instant) {
        (self.last_progress, self.blind) = (now, Duration::ZERO);
        (self.extended_to, self.postponed_to, self.force_tried) = (None, None, false);
    }

    /// A force or a repair counts as progress.
    pub fn intervened(&mut self, now: Instant) {
        self.has_intervened = true;
        self.progress(now);
    }

    pub(super) fn postpone(&mut self, until: Instant) {
        self.postponed_to = Some(until);
    }

    /// While the API server is down, controllers cannot make progress either.
    pub fn was_blind(&mut self, time: Duration) {
        self.blind = (self.blind + time).min(self.timeout);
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
        (self.ripe_at(self.last_progress) + self.blind).max(
            self.extended_to
                .max(self.postponed_to)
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

#[derive(Debug, Default)]
pub struct SettleClock {
    first_empty: Option<Instant>,
    empty_since: Option<Instant>,
}

impl SettleClock {
    /// The selection was seen empty at `now`. Gives the time from which that may end the step.
    pub fn empty(&mut self, now: Instant, settle: Duration) -> Instant {
        self.first_empty.get_or_insert(now);
        *self.empty_since.get_or_insert(now) + settle
    }

    pub fn is_settling(&self) -> bool {
        self.empty_since.is_some()
    }

    /// Something appeared. False once that has gone on for longer than `patience`.
    pub fn disturb(&mut self, now: Instant, patience: Duration) -> bool {
        self.empty_since = None;
        self.first_empty.is_none_or(|first| now <= first + patience)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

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

    #[test]
    fn settling_starts_again_at_each_disturbance_but_not_for_ever() {
        let (start, mut clock) = (Instant::now(), SettleClock::default());
        assert_eq!(clock.empty(start, seconds(5)), start + seconds(5));
        assert_eq!(
            clock.empty(start + seconds(2), seconds(5)),
            start + seconds(5)
        );
        assert!(clock.disturb(start + seconds(3), seconds(9)));
        assert_eq!(
            clock.empty(start + seconds(4), seconds(5)),
            start + seconds(9)
        );
        assert!(!clock.disturb(start + seconds(10), seconds(9)));
    }
}
