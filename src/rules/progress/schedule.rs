//! What a step does next between two surveys.

use std::time::Duration;

use tokio::time::Instant;

use super::{Queue, Task};

#[derive(Debug, PartialEq)]
pub enum Next {
    Write(Task),
    /// The forces are through, so the step's own writes go on.
    ResumeActions,
    /// Look into the failed write that a repair may cure.
    Repair,
    /// Look for the causes that a repair may cure, and that no request of ours runs into.
    Inspect,
    /// See whether all that remains is stuck for good.
    Diagnose,
    /// Say what the step waits for.
    Report,
    Survey,
    /// Until then, or until a write ends or a watch shows something.
    Wait(Instant),
}

/// How things stand at one moment.
#[derive(Clone, Copy, Debug)]
pub struct Situation {
    pub now: Instant,
    pub in_flight: usize,
    pub concurrency: usize,
    pub stall_due: Instant,
    pub wave: Option<i64>,
    /// Only a survey can judge what was last seen.
    pub outdated: bool,
    pub repair_pending: bool,
    pub next_inspection: Option<Instant>,
    pub next_diagnosis: Instant,
    pub next_report: Instant,
}

#[derive(Debug)]
pub struct Schedule {
    pub queue: Queue,
    /// When an empty selection will have settled.
    pub settled_at: Option<Instant>,
    /// Keeps surveys that are merely useful from taking most of the time.
    next_survey: Instant,
    wave: Option<i64>,
    forcing: bool,
    watch_failed: bool,
}

impl Schedule {
    pub fn new(
        queue: Queue,
        wave: Option<i64>,
        settled_at: Option<Instant>,
        next_survey: Instant,
    ) -> Self {
        Self {
            forcing: queue.is_forcing(),
            queue,
            settled_at,
            next_survey,
            wave,
            watch_failed: false,
        }
    }

    /// Surveys must now stand in for the watch. `pause` is asked for once a round, and spaces them.
    pub fn watch_failed(&mut self, now: Instant, pause: impl FnOnce() -> Duration) {
        if !std::mem::replace(&mut self.watch_failed, true) {
            self.next_survey = self.next_survey.max(now + pause());
        }
    }

    pub fn next(&mut self, it: Situation) -> Next {
        let is_idle = it.in_flight == 0;
        if self.forcing && is_idle && self.queue.is_empty() {
            self.forcing = false;
            return Next::ResumeActions;
        }
        let stall_due = (!self.forcing).then_some(it.stall_due);
        let is_stalled = self.settled_at.is_none() && stall_due.is_some_and(|due| it.now >= due);
        // Repairs and surveys need places among the requests in flight, so writes drain first.
        let may_write = it.in_flight < it.concurrency && !it.repair_pending && !is_stalled;
        if let Some(task) = may_write
            .then(|| self.queue.pop(it.now, it.in_flight))
            .flatten()
        {
            return Next::Write(task);
        }
        let wants_survey =
            (it.outdated || self.watch_failed) && !self.forcing && self.queue.untried() == 0;
        let when_idle = [
            (it.repair_pending.then_some(it.now), Next::Repair),
            ((it.wave != self.wave).then_some(it.now), Next::Survey),
            (wants_survey.then_some(self.next_survey), Next::Survey),
            (self.settled_at.or(stall_due), Next::Survey),
            (it.next_inspection, Next::Inspect),
            (
                (self.settled_at.is_none() && !self.forcing).then_some(it.next_diagnosis),
                Next::Diagnose,
            ),
        ];
        let mut wake = self
            .queue
            .next_retry()
            .filter(|_| may_write)
            .unwrap_or(it.next_report);
        for (at, next) in when_idle
            .into_iter()
            .filter(|_| is_idle)
            .chain([(Some(it.next_report), Next::Report)])
        {
            match at {
                Some(at) if at <= it.now => return next,
                at => wake = wake.min(at.unwrap_or(wake)),
            }
        }
        Next::Wait(wake)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::progress::Purpose;
    use crate::rules::testing::uid;

    #[test]
    fn writes_come_first_and_everything_else_waits_for_them_to_drain() {
        let now = Instant::now();
        let at = |seconds| now + Duration::from_secs(seconds);
        let calm = Situation {
            now,
            in_flight: 0,
            concurrency: 2,
            stall_due: at(9),
            wave: Some(0),
            outdated: false,
            repair_pending: false,
            next_inspection: None,
            next_diagnosis: at(5),
            next_report: at(1),
        };
        let task = |purpose| Task::new(uid("a"), purpose, 0);
        let (act, force) = (Some(Purpose::Act), Some(Purpose::Force));
        for (queued, situation, expected) in [
            (act, calm, Next::Write(task(Purpose::Act))),
            (
                act,
                Situation {
                    outdated: true,
                    ..calm
                },
                Next::Write(task(Purpose::Act)),
            ),
            (
                act,
                Situation {
                    in_flight: 2,
                    ..calm
                },
                Next::Wait(at(1)),
            ),
            (
                act,
                Situation {
                    repair_pending: true,
                    ..calm
                },
                Next::Repair,
            ),
            (
                act,
                Situation {
                    repair_pending: true,
                    in_flight: 1,
                    ..calm
                },
                Next::Wait(at(1)),
            ),
            (
                act,
                Situation {
                    stall_due: now,
                    ..calm
                },
                Next::Survey,
            ),
            (
                force,
                Situation {
                    stall_due: now,
                    ..calm
                },
                Next::Write(task(Purpose::Force)),
            ),
            (None, calm, Next::Wait(at(1))),
            (
                None,
                Situation {
                    next_report: at(20),
                    ..calm
                },
                Next::Wait(at(5)),
            ),
            (
                None,
                Situation {
                    outdated: true,
                    ..calm
                },
                Next::Survey,
            ),
            (
                None,
                Situation {
                    outdated: true,
                    in_flight: 1,
                    ..calm
                },
                Next::Wait(at(1)),
            ),
            (None, Situation { wave: None, ..calm }, Next::Survey),
            (
                None,
                Situation {
                    next_inspection: Some(now),
                    ..calm
                },
                Next::Inspect,
            ),
            (
                None,
                Situation {
                    next_diagnosis: now,
                    ..calm
                },
                Next::Diagnose,
            ),
            (
                None,
                Situation {
                    next_report: now,
                    in_flight: 1,
                    ..calm
                },
                Next::Report,
            ),
        ] {
            let mut schedule = Schedule::new(
                Queue::new(Vec::from_iter(queued.map(task))),
                Some(0),
                None,
                now,
            );
            assert_eq!(
                schedule.next(situation),
                expected,
                "{queued:?} {situation:?}"
            );
        }
    }
}
