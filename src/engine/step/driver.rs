//! The outer loop of a step: survey, decide, work, and survey again.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use teardown_support::lock::locked;
use teardown_support::retry::{Backoff, retry};
use tokio::sync::watch;
use tokio::time::Instant;

use crate::engine::context::{Context, Persistence};
use crate::engine::repair::Repairs;
use crate::engine::survey::{Surveyed, Surveyor};
use crate::engine::{Event, Waiting, throttling};
use crate::model::{Uid, Workloads};
use crate::observe::Source;
use crate::rules::explain::Diagnoses;
use crate::rules::orphaning::Cascade;
use crate::rules::progress::{AfterSurvey, Gone, StepState, Tracker};
use crate::rules::select::{Matcher, Snapshot, sources_to_watch};
use crate::rules::{Facts, PreparedStep, StepError, Survey, drain};

pub struct Driver<'a> {
    pub(super) cx: Context<'a>,
    pub(super) step: &'a PreparedStep,
    surveyor: Surveyor<'a>,
    pub(super) repairs: &'a Repairs<'a>,
    pub(super) controller_dead_since: watch::Receiver<Option<Instant>>,
    pub(super) state: StepState<'a>,
    pub(super) cascade: Arc<Cascade>,
    pub(super) diagnoses: Diagnoses,
    pub(super) abandoning: Abandoning,
    reported_kept: HashSet<Uid>,
    /// The objects that were given a sync option.
    pub(super) annotated: HashSet<Uid>,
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
        let unfinished = step
            .key
            .as_ref()
            .and_then(|key| facts.memory.unfinished.get(key));
        Self {
            cx,
            step,
            surveyor: Surveyor::new(cx.writer.cluster(), step, facts),
            repairs,
            controller_dead_since,
            state: StepState::new(step, unfinished, now),
            cascade: Arc::default(),
            diagnoses: Diagnoses::default(),
            abandoning: Abandoning::default(),
            reported_kept: HashSet::new(),
            annotated: HashSet::new(),
            watch_backoff: Backoff::up_to(Duration::from_secs(2)),
            inspections: Backoff::up_to(Duration::from_secs(if cx.run_policy.waits_for_the_dead {
                5
            } else {
                1
            })),
            next_inspection: repairs.inspects().then_some(now),
            next_report: now,
        }
    }

    pub fn into_tracker(self) -> Tracker {
        self.state.tracker
    }

    pub async fn run(&mut self) -> Result<Gone, StepError> {
        loop {
            let dead_since = *self.controller_dead_since.borrow();
            let before = self.state.before_survey(dead_since, Instant::now());
            self.surveyor.before_force = before.is_overdue;
            let (began, surveyed) = self.survey().await?;
            let matcher = &surveyed.matcher;
            let (watched, mut gone) = self
                .absorb(surveyed.survey, surveyed.snapshot, matcher)
                .await?;
            let may_return = !self.state.tracker.remote_managers.is_empty();
            if let Some(gone) = gone.take_if(|_| matcher.is_unserved_recipe() && !may_return) {
                return Ok(gone);
            }
            let times = (began, Instant::now());
            let (forces, settled_at) = match self.state.after_survey(before, gone, times)? {
                AfterSurvey::Done(gone) => return Ok(gone),
                AfterSurvey::SurveyAgain => continue,
                AfterSurvey::EndlessStream => return Err(self.endless_stream().await),
                AfterSurvey::Settling(until) => (Vec::new(), Some(until)),
                AfterSurvey::Working => (self.forces(false).await?, None),
                AfterSurvey::Stalled => (self.forces(true).await?, None),
            };
            let schedule = self.state.schedule(forces, settled_at, times);
            self.work(schedule, watched, matcher).await?;
        }
    }

    /// Tries until the cluster gives a whole answer, and says when that try began.
    async fn survey(&mut self) -> Result<(Instant, Surveyed<'a>), StepError> {
        let first = Instant::now();
        let afresh = || Persistence::new(self.cx.patience(self.step.policy.timeout));
        let persistence = Mutex::new(afresh());
        let attempt = || async {
            let began = Instant::now();
            let error = match self.surveyor.survey(&self.state.tracker.history).await {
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
        self.state
            .stall
            .regained_sight(began - first, Instant::now());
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
        let changed = snapshot
            .iter()
            .map(|it| &it.object)
            .filter(|it| it.is_changed && !it.is_terminating());
        changed.for_each(|it| self.cx.emit(Event::Changed(it.id.clone())));
        self.spare_projects(std::mem::take(&mut survey.projects_to_spare))
            .await;
        self.keep_unapproved(std::mem::take(&mut survey.left_unapproved))
            .await?;
        self.cascade = Arc::new(Cascade::of(self.step, &snapshot, &survey.included));
        let watched = sources_to_watch(
            matcher,
            &snapshot,
            &survey.included,
            &mut self.state.tracker.history,
        );
        let (returns, gone) = self.state.absorb(survey, snapshot, Instant::now());
        for came_back in returns {
            self.cx.emit(Event::CameBack(came_back.object.id.clone()));
            if came_back.keeps_coming_back && self.step.deletion().is_some() {
                return Err(self.keeps_coming_back(&came_back).await);
            }
        }
        if self.next_inspection.is_none()
            && self.step.deletion().is_some()
            && self.may_await_a_sync()
        {
            self.next_inspection = Some(Instant::now() + Duration::from_secs(1));
        }
        Ok((watched, gone))
    }
}

#[derive(Default)]
pub(super) struct Abandoning {
    pub read: Option<(Instant, Option<Workloads>, bool)>,
    pub is_lost: bool,
}
