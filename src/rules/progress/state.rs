//! All that a running step knows, and what it makes of each survey, watch event and reply. It is
//! told the time, so a whole step can run on virtual time.

use std::time::Duration;

use tokio::time::Instant;

use super::{
    Churn, Gone, Purpose, Queue, Return, Schedule, StallClock, Task, Tracker, actions, write_for,
};
use crate::api::Span;
use crate::config::Until;
use crate::model::Uid;
use crate::rules::gate::Permit;
use crate::rules::select::{Observed, Snapshot, Verdict};
use crate::rules::{Endless, PreparedStep, StepError, Survey, Unfinished};

/// How long to look out for an object whose owner or manager is still there.
const RETURN_WINDOW: Duration = Duration::from_secs(2);
/// The same for a manager in another cluster. Argo CD heals within seconds, unless it has had to lately.
const REMOTE_RETURN_WINDOW: Duration = Duration::from_secs(15);
/// The longest that a clean-up takes to notice what one of many has freed by going.
const PUT_OFF: Duration = Duration::from_secs(10);
const BETWEEN_SURVEYS: Duration = Duration::from_millis(50);
/// About three seconds of tries, which is enough for a repair to take effect.
const FORCE_ATTEMPTS: u8 = 7;

pub struct StepState<'a> {
    step: &'a PreparedStep,
    pub tracker: Tracker,
    pub churn: Churn,
    pub stall: StallClock,
    /// Since when the selection has been empty without a break.
    empty_since: Option<Instant>,
    /// Since when all that a clean-up waits for has had no controller.
    unserved_since: Option<Instant>,
    expects_returns: bool,
    surveyed_at: Instant,
}

/// How things stood when a survey was asked for.
#[derive(Clone, Copy)]
pub struct BeforeSurvey {
    was_empty: bool,
    /// The timeout had passed, so a force or a failure may follow this survey.
    pub is_overdue: bool,
}

/// What a survey means for the step.
pub enum AfterSurvey {
    Done(Gone),
    /// The last object went while the lists were being read, so they prove nothing.
    SurveyAgain,
    /// Nothing remains, and it must stay so until then.
    Settling(Instant),
    Working,
    Stalled,
    EndlessStream,
}

impl<'a> StepState<'a> {
    pub fn new(step: &'a PreparedStep, unfinished: Option<&Unfinished>, now: Instant) -> Self {
        Self {
            step,
            tracker: Tracker::resuming(unfinished),
            churn: Churn::default(),
            stall: StallClock::new(&step.policy, now),
            empty_since: None,
            unserved_since: None,
            expects_returns: false,
            surveyed_at: now,
        }
    }

    pub fn before_survey(
        &mut self,
        controller_dead_since: Option<Instant>,
        now: Instant,
    ) -> BeforeSurvey {
        self.stall.controller_dead_since = controller_dead_since.or(self.unserved_since);
        let was_empty = self.tracker.is_empty();
        let is_overdue = !was_empty && now >= self.stall.due();
        self.tracker.history.has_stalled |= is_overdue;
        BeforeSurvey {
            was_empty,
            is_overdue,
        }
    }

    /// Takes in a survey, and gives the objects that have come back.
    pub fn absorb(
        &mut self,
        survey: Survey,
        snapshot: Snapshot,
        now: Instant,
    ) -> (Vec<Return>, Option<Gone>) {
        let (returns, gone) = self.tracker.absorb(survey, snapshot, now);
        self.surveyed_at = now;
        if let Some(cleaning) = &self.tracker.cleaning {
            let since = self.unserved_since.unwrap_or(now);
            self.unserved_since = cleaning.is_unserved.then_some(since);
            self.stall.controller_dead_since = self.unserved_since;
        }
        self.expects_returns |= !returns.is_empty() && self.step.deletion().is_some();
        (returns, gone)
    }

    /// Judges the survey that was just absorbed. Its successful try `began` at that time.
    pub fn after_survey(
        &mut self,
        before: BeforeSurvey,
        gone: Option<Gone>,
        (began, now): (Instant, Instant),
    ) -> Result<AfterSurvey, StepError> {
        if let Some(gone) = gone {
            self.tracker.arrivals.note_empty(began);
            let settled_at = *self.empty_since.get_or_insert(began) + self.settle_time();
            return Ok(match began >= settled_at {
                true => AfterSurvey::Done(gone),
                false => AfterSurvey::Settling(settled_at),
            });
        }
        if self.tracker.is_empty() {
            return Ok(AfterSurvey::SurveyAgain);
        }
        if self.empty_since.is_some() {
            self.disturb_settling(now)?;
        }
        self.note_progress(now);
        if before.was_empty {
            self.stall.progress(now);
            let is_refilled = self.tracker.latest_arrival().is_some();
            if is_refilled
                && self.step.settle.is_zero()
                && self
                    .tracker
                    .arrivals
                    .is_endless_at_refill(self.step.policy.timeout, now)
            {
                return Ok(AfterSurvey::EndlessStream);
            }
        }
        // Anything else is owed a whole timeout.
        if before.is_overdue
            && !self
                .tracker
                .objects()
                .all(|it| self.stall.overdue.contains(it.uid()))
        {
            self.stall.overdue.clear();
        }
        Ok(match before.is_overdue && began >= self.stall.due() {
            true => AfterSurvey::Stalled,
            false => AfterSurvey::Working,
        })
    }

    /// The work until the next survey: the forces if there are any, or else the step's own writes.
    pub fn schedule(
        &self,
        forces: Vec<Task>,
        settled_at: Option<Instant>,
        (began, now): (Instant, Instant),
    ) -> Schedule {
        let tasks = match forces.is_empty() {
            true => self.actions(),
            false => forces,
        };
        let next_survey = now + (now - began).max(BETWEEN_SURVEYS);
        Schedule::new(
            Queue::new(tasks),
            self.tracker.wave(),
            settled_at,
            next_survey,
        )
    }

    /// Whether a survey is due, to judge what has changed or to find what has become free to go.
    pub fn is_outdated(&self, now: Instant) -> bool {
        let patience = PUT_OFF.min(self.step.policy.timeout / 3);
        self.tracker.outdated
            || (self.tracker.may_have_freed_more && now >= self.surveyed_at + patience)
    }

    pub fn actions(&self) -> Vec<Task> {
        actions(&self.tracker, self.step)
    }

    /// The objects that the step owes a write, and has not been refused one for.
    pub fn untried(&self) -> Vec<Uid> {
        let is_untried = |uid: &Uid| {
            let found = self.tracker.get(uid);
            found.is_some_and(|(tracked, _)| tracked.refusal.is_none())
        };
        let uids = self.actions().into_iter().map(|task| task.uid);
        uids.filter(is_untried).collect()
    }

    /// Brings the stall clock up to date with what has gone.
    pub fn note_progress(&mut self, now: Instant) {
        if self.tracker.made_progress() {
            self.stall.progress(now);
            // The force has set them moving.
            if self.stall.overdue.iter().any(|it| {
                self.tracker
                    .get(it)
                    .is_none_or(|it| self.stall.ripe_at(it.0.since) > now)
            }) {
                self.stall.overdue.clear();
            }
        }
        self.stall
            .forget_late_arrivals(|uid| self.tracker.get(uid).is_none());
    }

    pub fn permit_for(&mut self, task: &Task, now: Instant) -> Option<Permit> {
        let write = write_for(&self.tracker, self.step, &self.stall, task, now)?;
        let (tracked, _) = self.tracker.get(&task.uid)?;
        // Noted now, since a watch may show it gone before the answer to its delete comes.
        self.expects_returns |= tracked.has_outside_maker
            && self.step.deletion().is_some()
            && task.purpose == Purpose::Act;
        let permit = self.tracker.gate.permit(&tracked.object, write);
        // Whatever the gate has not cleared, the next survey will clear or refuse.
        self.tracker.outdated |= permit.is_err();
        permit.ok()
    }

    pub fn accepted(&mut self, Task { uid, purpose, .. }: &Task, now: Instant) {
        self.churn.forget(uid);
        if *purpose != Purpose::Act {
            self.stall.intervened(now);
            return self.tracker.set_refusal(uid, None);
        }
        // A stream of new objects to delete must not put off the timeout of one that is stuck.
        let found = self.tracker.get(uid);
        if found.is_some_and(|(tracked, _)| tracked.original) {
            self.stall.progress(now);
        }
        match self.step.is_patch() {
            true => self.tracker.finish(uid),
            false => self.tracker.deleted(uid, now),
        }
    }

    /// Queues another try of a write that failed, if it gets one.
    pub fn retry(task: Task, schedule: &mut Schedule, now: Instant) {
        if task.purpose == Purpose::Act || task.failures < FORCE_ATTEMPTS {
            schedule.queue.retry(task, now);
        }
    }

    pub fn gone(&mut self, uid: &Uid) {
        self.tracker.gone(uid);
        self.churn.forget(uid);
    }

    /// Takes in one object from a watch or a single read.
    pub fn observe(
        &mut self,
        observed: Observed,
        schedule: &Schedule,
        now: Instant,
    ) -> Result<(), StepError> {
        self.churn.observe(&observed, now);
        let is_selected = matches!(observed.mark.verdict, Verdict::Selected { .. });
        if schedule.settled_at.is_some() && is_selected && !self.step.is_patch() {
            self.disturb_settling(now)?;
        }
        let is_sticky = self.step.until == Until::Gone && !self.step.is_patch();
        self.tracker.observe(observed, is_sticky, now);
        Ok(())
    }

    fn settle_time(&self) -> Duration {
        match self.expects_returns {
            _ if !self.tracker.remote_managers.is_empty() => {
                (self.step.settle).max(REMOTE_RETURN_WINDOW.min(self.step.policy.timeout))
            }
            true => self.step.settle.max(RETURN_WINDOW),
            false => self.step.settle,
        }
    }

    fn disturb_settling(&mut self, now: Instant) -> Result<(), StepError> {
        let patience = self.step.policy.timeout + self.settle_time();
        self.empty_since = None;
        match self
            .tracker
            .arrivals
            .is_endless_while_settling(patience, now)
        {
            true => Err(Endless::NeverSettles(Span(self.settle_time())).into()),
            false => Ok(()),
        }
    }
}
