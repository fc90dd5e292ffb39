//! The outer loop of a step: survey, decide, work, and survey again.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::Instant;

use super::abandoning::Abandoning;
use crate::cluster::{Backoff, retry};
use crate::decide::explain::Diagnoses;
use crate::decide::orphaning::Beneath;
use crate::decide::progress::{
    Churn, Gone, Queue, Schedule, SettleClock, StallClock, Tracker, actions,
};
use crate::decide::select::{Matcher, Snapshot, sources_to_watch};
use crate::decide::{Facts, PreparedStep, StepError, Survey, drain};
use crate::engine::context::{Context, Persistence};
use crate::engine::repair::Repairs;
use crate::engine::survey::{Surveyed, Surveyor};
use crate::engine::{Event, Waiting, throttling};
use crate::lock::locked;
use crate::observe::Source;
use crate::plan::duration::Span;
use crate::plan::object::Uid;

/// How long to look out for an object whose owner or manager is still there.
const RETURN_WINDOW: Duration = Duration::from_secs(2);

pub struct Driver<'a> {
    pub(super) cx: Context<'a>,
    pub(super) step: &'a PreparedStep,
    surveyor: Surveyor<'a>,
    pub(super) repairs: &'a Repairs<'a>,
    pub(super) controller_dead_since: watch::Receiver<Option<Instant>>,
    /// Since when all that a clean-up waits for has had no controller.
    unserved_since: Option<Instant>,
    pub(super) tracker: Tracker,
    pub(super) churn: Churn,
    pub(super) beneath: Arc<Beneath>,
    pub(super) stall: StallClock,
    settle: SettleClock,
    pub(super) diagnoses: Diagnoses,
    pub(super) abandoning: Abandoning,
    reported_kept: HashSet<Uid>,
    pub(super) expects_returns: bool,
    /// Spaces the surveys that stand in for a watch that keeps failing.
    pub(super) watch_backoff: Backoff,
    pub(super) inspections: Backoff,
    pub(super) next_inspection: Option<Instant>,
    pub(super) next_report: Instant,
}

impl<'a> Driver<'a> {
    pub fn new(
        cx: Context<'a>,
        step: &'a PreparedStep,
        facts: &'a Facts,
        repairs: &'a Repairs<'a>,
        controller_dead_since: watch::Receiver<Option<Instant>>,
    ) -> Self {
        let now = Instant::now();
        Self {
            cx,
            step,
            surveyor: Surveyor::new(cx.writer.cluster(), step, facts),
            repairs,
            controller_dead_since,
            unserved_since: None,
            tracker: Tracker::resuming(
                step.key
                    .as_ref()
                    .and_then(|it| facts.memory.unfinished.get(it)),
            ),
            churn: Churn::default(),
            beneath: Arc::default(),
            stall: StallClock::new(&step.policy, now),
            settle: SettleClock::default(),
            diagnoses: Diagnoses::default(),
            abandoning: Abandoning::default(),
            reported_kept: HashSet::new(),
            expects_returns: false,
            watch_backoff: Backoff::up_to(Duration::from_secs(2)),
            inspections: Backoff::up_to(Duration::from_secs(if cx.abandons { 1 } else { 5 })),
            next_inspection: repairs.inspects().then_some(now),
            next_report: now,
        }
    }

    pub fn into_tracker(self) -> Tracker {
        self.tracker
    }

    pub async fn run(&mut self) -> Result<Gone, StepError> {
        loop {
            let was_empty = self.tracker.is_empty();
            self.stall.controller_dead_since =
                self.controller_dead_since.borrow().or(self.unserved_since);
            self.surveyor.before_force = !was_empty && Instant::now() >= self.stall.due();
            let (
                began,
                Surveyed {
                    survey,
                    snapshot,
                    matcher,
                },
            ) = self.survey().await?;
            let (watched, gone) = self.absorb(survey, snapshot, &matcher).await?;
            let now = Instant::now();
            let (mut tasks, mut settled_at) = (Vec::new(), None);
            match gone {
                Some(gone) => {
                    let at = *settled_at.insert(self.settle.empty(began, self.settle_time()));
                    if began >= at || matcher.is_unserved_recipe() {
                        return Ok(gone);
                    }
                }
                None if self.tracker.is_empty() => continue,
                None => {
                    if self.settle.is_settling() {
                        self.disturb_settling(now)?;
                    }
                    if self.tracker.made_progress() || was_empty {
                        self.stall.progress(now);
                    }
                    let latest = was_empty.then(|| self.tracker.latest_arrival()).flatten();
                    if let Some(latest) = latest.filter(|_| self.step.settle.is_zero())
                        && !self.stall.refill(now)
                    {
                        return Err(self.endless_stream(latest).await);
                    }
                    self.fail_if_stuck_for_good().await?;
                    if self.surveyor.before_force
                        && began >= self.stall.due()
                        && !self.has_untried_actions()
                    {
                        tasks = self.stalled().await?;
                    }
                    if tasks.is_empty() {
                        tasks = self.give_up_on_the_dead().await?;
                    }
                    if tasks.is_empty() {
                        tasks = actions(&self.tracker, self.step);
                    }
                }
            }
            let next_survey = now + (now - began).max(Duration::from_millis(50));
            let schedule = Schedule::new(
                Queue::new(tasks),
                self.tracker.wave(),
                settled_at,
                next_survey,
            );
            self.work(schedule, watched, &matcher).await?;
        }
    }

    fn settle_time(&self) -> Duration {
        self.step.settle.max(if self.expects_returns {
            RETURN_WINDOW
        } else {
            Duration::ZERO
        })
    }

    pub(super) fn disturb_settling(&mut self, now: Instant) -> Result<(), StepError> {
        match self
            .settle
            .disturb(now, self.step.policy.timeout + self.settle_time())
        {
            true => Ok(()),
            false => Err(StepError::Unsettled(Span(self.settle_time()))),
        }
    }

    /// Tries until the cluster gives a whole answer, and says when that try began.
    async fn survey(&mut self) -> Result<(Instant, Surveyed<'a>), StepError> {
        let first = Instant::now();
        let afresh = || Persistence::new(self.cx.patience(self.step.policy.timeout));
        let persistence = Mutex::new(afresh());
        let attempt = || async {
            let began = Instant::now();
            let error = match self.surveyor.survey(&self.tracker.history).await {
                Ok(surveyed) => return Ok((began, surveyed)),
                Err(error) => error,
            };
            if let StepError::Unlisted {
                kind: Some(kind),
                cause,
                ..
            } = &error
                && self.repairs.cure(kind, cause).await
            {
                *locked(&persistence) = afresh();
            }
            let on = format!("an answer ({error})");
            self.cx.emit(Event::Waiting(Waiting {
                on,
                patience_left: None,
            }));
            Err(error)
        };
        let (began, surveyed) = tokio::select! {
            outcome = retry(attempt, |error, _| locked(&persistence).tries_again(error)) => outcome?,
            never = throttling::keep_reporting(self.cx) => match never {},
        };
        self.stall.regained_sight(began - first, Instant::now());
        Ok((began, surveyed))
    }

    /// Takes in a survey, and gives the lists to watch.
    async fn absorb(
        &mut self,
        mut survey: Survey,
        snapshot: Snapshot,
        matcher: &Matcher<'_>,
    ) -> Result<(Vec<Source>, Option<Gone>), StepError> {
        let is_first = !std::mem::replace(&mut self.surveyor.spelling_checked, true);
        survey
            .warnings
            .drain(..)
            .for_each(|warning| self.cx.warn(warning));
        for kept in survey
            .kept
            .drain(..)
            .filter(|kept| self.reported_kept.insert(kept.object.uid.clone()))
        {
            self.cx.emit(Event::Kept(kept));
        }
        if let Some(error) = (survey.refusal.take())
            .or_else(|| drain::cannot_finish(&survey.recreated).filter(|_| is_first))
        {
            return Err(error);
        }
        self.beneath = Arc::new(Beneath::of(self.step, &snapshot, &survey.included));
        let watched = sources_to_watch(
            matcher,
            &snapshot,
            &survey.included,
            &mut self.tracker.history,
        );
        let (returns, gone) = self.tracker.absorb(survey, snapshot, Instant::now());
        if let Some(cleaning) = &self.tracker.cleaning {
            let since = self.unserved_since.unwrap_or_else(Instant::now);
            self.unserved_since = cleaning.is_unserved.then_some(since);
            self.stall.controller_dead_since = self.unserved_since;
        }
        for came_back in returns {
            self.cx.emit(Event::CameBack(came_back.object.id.clone()));
            self.expects_returns |= self.step.deletion().is_some();
            if came_back.keeps_coming_back && self.step.deletion().is_some() {
                return Err(self.keeps_coming_back(&came_back).await);
            }
        }
        Ok((watched, gone))
    }
}
