//! The outer loop of a step: survey, decide, work, and survey again.

mod work;

use std::collections::HashSet;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::Instant;

use super::clock::{SettleClock, StallClock};
use super::force;
use super::queue::{Purpose, Queue, Task};
use super::tracker::{Return, Tracker};
use crate::cluster::{Backoff, Query};
use crate::engine::context::{Context, Persistence};
use crate::engine::explain;
use crate::engine::repair::Mender;
use crate::engine::select::{Facts, Matcher, Source, Survey, Surveyor};
use crate::engine::{Event, StepError, Waiting};
use crate::plan::duration::Span;
use crate::plan::object::Uid;
use crate::plan::step::Step;

/// How long to look out for an object whose owner or manager is still there.
const RETURN_WINDOW: Duration = Duration::from_secs(2);
/// The namespace controller and the CRD finalizer look again only every 5 to 15 seconds.
const CONTAINER_LAG: Duration = Duration::from_secs(20);
/// Beyond this many, a kind with no member is left to the surveys.
const MOST_IDLE_WATCHES: usize = 16;

pub struct Driver<'a> {
    cx: Context<'a>,
    step: &'a Step,
    surveyor: Surveyor<'a>,
    mender: &'a Mender<'a>,
    controller_dead_since: watch::Receiver<Option<Instant>>,
    tracker: Tracker,
    stall: StallClock,
    settle: SettleClock,
    /// Every list that has held a member, and so must be read before the step may end.
    known: Vec<Query>,
    reported_kept: HashSet<Uid>,
    expects_returns: bool,
    /// We have forced or repaired something.
    intervened: bool,
    /// Spaces the surveys that stand in for a watch that keeps failing.
    watch_backoff: Backoff,
    inspections: Backoff,
    next_inspection: Instant,
    next_tick: Instant,
}

/// What to do until the next survey.
struct Round<'a> {
    matcher: Matcher<'a>,
    watched: Vec<Source>,
    queue: Queue,
    /// When an empty selection will have settled.
    settled_at: Option<Instant>,
    /// Keeps surveys that are merely useful from taking most of the time.
    next_survey: Instant,
}

impl<'a> Driver<'a> {
    pub fn new(
        cx: Context<'a>,
        step: &'a Step,
        facts: &'a Facts,
        mender: &'a Mender<'a>,
        controller_dead_since: watch::Receiver<Option<Instant>>,
    ) -> Self {
        let now = Instant::now();
        Self {
            cx,
            step,
            surveyor: Surveyor::new(cx.writer.cluster(), step, facts),
            mender,
            controller_dead_since,
            tracker: Tracker::new(facts.memory.trails.get(&step.memory_key())),
            stall: StallClock::new(&step.policy, now),
            settle: SettleClock::default(),
            known: Vec::new(),
            reported_kept: HashSet::new(),
            expects_returns: false,
            intervened: false,
            watch_backoff: Backoff::up_to(Duration::from_secs(2)),
            inspections: Backoff::up_to(Duration::from_secs(5)),
            next_inspection: now,
            next_tick: now,
        }
    }

    pub fn into_tracker(self) -> Tracker {
        self.tracker
    }

    pub async fn run(&mut self) -> Result<(), StepError> {
        loop {
            let was_empty = self.tracker.is_empty();
            let (began, survey, matcher) = self.survey().await?;
            let watched = self.absorb(survey, &matcher).await?;
            let now = Instant::now();
            let next_survey = now + (now - began).max(Duration::from_millis(50));
            let mut round = Round {
                matcher,
                watched,
                queue: Queue::default(),
                settled_at: None,
                next_survey,
            };
            if self.tracker.is_empty() {
                // What went during the survey may have left a dependent in a list already read.
                if !was_empty {
                    continue;
                }
                let settled_at = self.settle.empty(began, self.settle_time());
                if began >= settled_at || round.matcher.is_unserved_recipe() {
                    return Ok(());
                }
                round.settled_at = Some(settled_at);
            } else {
                if self.settle.is_settling() {
                    self.disturb_settling(now)?;
                }
                if self.tracker.made_progress() || was_empty {
                    self.stall.progress(now);
                }
                self.stall.controller_dead_since = *self.controller_dead_since.borrow();
                let forces = if began >= self.stall.due() {
                    self.stalled(now).await?
                } else {
                    Vec::new()
                };
                round.queue = Queue::new(if forces.is_empty() {
                    self.actions()
                } else {
                    forces
                });
            }
            self.work(round).await?;
        }
    }

    fn settle_time(&self) -> Duration {
        self.step.settle.max(if self.expects_returns {
            RETURN_WINDOW
        } else {
            Duration::ZERO
        })
    }

    fn disturb_settling(&mut self, now: Instant) -> Result<(), StepError> {
        match self
            .settle
            .disturb(now, self.step.policy.timeout + self.settle_time())
        {
            true => Ok(()),
            false => Err(StepError::Unsettled(Span(self.settle_time()))),
        }
    }

    /// Tries until the cluster gives a whole answer, and says when that try began.
    async fn survey(&mut self) -> Result<(Instant, Survey, Matcher<'a>), StepError> {
        let first = Instant::now();
        let mut persistence = Persistence::new(self.step.policy.timeout);
        loop {
            let began = Instant::now();
            match self
                .surveyor
                .survey(&self.tracker.lineage, &self.known)
                .await
            {
                Ok((survey, matcher)) => {
                    self.surveyor.spelling_checked = true;
                    self.stall.was_blind(began - first);
                    return Ok((began, survey, matcher));
                }
                Err(error) => {
                    if let StepError::Unlisted {
                        kind: Some(kind),
                        cause,
                        ..
                    } = &error
                        && self.mender.mend(kind, cause).await
                    {
                        persistence = Persistence::new(self.step.policy.timeout);
                    }
                    self.cx.emit(Event::Waiting(Waiting {
                        on: format!("an answer ({error})"),
                        patience_left: None,
                    }));
                    persistence.after(error).await?;
                }
            }
        }
    }

    /// Takes in a survey, and gives the lists to watch.
    async fn absorb(
        &mut self,
        mut survey: Survey,
        matcher: &Matcher<'_>,
    ) -> Result<Vec<Source>, StepError> {
        survey
            .warnings
            .drain(..)
            .for_each(|warning| self.cx.warn(warning));
        for kept in survey
            .kept()
            .filter(|kept| self.reported_kept.insert(kept.object.uid.clone()))
        {
            self.cx.emit(Event::Kept(kept));
        }
        if let Some(threat) = survey.threat.take() {
            return Err(StepError::Protected(threat));
        }
        let inhabited: HashSet<_> = (survey.members())
            .map(|(object, _)| {
                (
                    &*object.id.kind.plural,
                    &*object.id.kind.group,
                    object.id.namespace.as_deref(),
                )
            })
            .collect();
        let mut watched = Vec::new();
        for source in &survey.sources {
            let Query {
                kind, namespace, ..
            } = &source.query;
            let holds = |&(plural, group, at): &(&str, &str, Option<&str>)| {
                plural == kind.plural && group == kind.group && source.covers(kind, at)
            };
            let is_same = |query: &Query| query.kind.is(kind) && query.namespace == *namespace;
            let has_members = inhabited.iter().any(holds);
            if has_members && !self.known.iter().any(is_same) {
                self.known.push(source.query.clone());
            }
            if has_members
                || (matcher.required.len() <= MOST_IDLE_WATCHES
                    && matcher.required.iter().any(is_same))
            {
                watched.push(source.clone());
            }
        }
        for Return {
            object,
            keeps_coming_back,
        } in self.tracker.absorb(survey, Instant::now())
        {
            self.cx.emit(Event::CameBack(object.id.clone()));
            self.expects_returns |= self.step.deletion().is_some();
            if let Some(deletion) = self.step.deletion().filter(|_| keeps_coming_back) {
                let maker =
                    explain::maker(self.cx.writer.cluster(), &object, deletion.owners).await;
                return Err(StepError::KeepsComingBack {
                    object: object.id.to_string(),
                    maker,
                });
            }
        }
        Ok(watched)
    }

    /// The step's own deletes or patches, for the current wave.
    fn actions(&self) -> Vec<Task> {
        let has_waves = self.step.deletion().is_some_and(|it| it.order_by.is_some());
        let pending = self.tracker.iter().filter(|(member, placement)| {
            (!has_waves || Some(placement.wave) == self.tracker.wave())
                && self.action_for(member.object.uid()).is_some()
        });
        let task = |object: &crate::plan::object::Object| {
            let depth = self.tracker.living_ancestors(object.uid()).count()
                + usize::from(!object.owners.is_empty());
            Task {
                rank: depth as u8,
                uid: object.uid().clone(),
                purpose: Purpose::Act,
                failures: 0,
            }
        };
        pending.map(|(member, _)| task(&member.object)).collect()
    }

    /// A fresh survey shows no progress for the whole timeout: repair, force, or give up.
    async fn stalled(&mut self, now: Instant) -> Result<Vec<Task>, StepError> {
        if self.mender.inspect(&self.tracker).await
            || self.mender.finalize_namespaces(&self.tracker).await
        {
            self.intervene();
            return Ok(Vec::new());
        }
        let candidates = force::candidates(&self.tracker, &self.step.policy);
        let ripe = candidates
            .iter()
            .filter(|member| self.stall.ripe_at(member.since) <= now);
        let forces: Vec<_> = ripe
            .map(|it| Task {
                rank: 0,
                uid: it.object.uid().clone(),
                purpose: Purpose::Force,
                failures: 0,
            })
            .collect();
        if !forces.is_empty() && !std::mem::replace(&mut self.stall.force_tried, true) {
            return Ok(forces);
        }
        let terminating = || {
            self.tracker
                .iter()
                .map(|(member, _)| &member.object)
                .filter(|it| it.is_terminating())
        };
        let only_containers_lag = self.intervened
            && terminating().count() > 0
            && terminating().all(|it| it.is_container());
        let ripening = candidates
            .iter()
            .map(|member| self.stall.ripe_at(member.since))
            .filter(|at| *at > now)
            .max();
        match ripening.or(only_containers_lag.then_some(now + CONTAINER_LAG)) {
            Some(until) if self.stall.extend(until) => Ok(Vec::new()),
            _ => Err(StepError::Stalled {
                remaining: self.tracker.len(),
                waited: Span::whole_seconds(self.stall.idle_for(now).max(Duration::from_secs(1))),
            }),
        }
    }

    fn intervene(&mut self) {
        self.intervened = true;
        self.stall.progress(Instant::now());
    }
}
