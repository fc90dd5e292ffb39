//! Cleans a cluster: looks, checks the rights, pauses the GitOps managers, and runs the one step
//! that removes the rest.

mod preview;
mod rights;
mod rules;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use teardown_support::lock::locked;

use super::context::{Context, StepFailure, end, persist};
use super::{Event, cloud_ids, step};
use crate::api::NamespacedName;
use crate::config::{ActionName, Cleaning, OnFailure};
use crate::model::{Identity, Uid};
use crate::report::Detached;
use crate::rules::clean::{Derived, How, Removal};
use crate::rules::{CleanRules, Facts, PreparedStep, StepError};

pub use preview::{CleaningPreview, preview};
pub(super) use rules::read as read_rules;

/// A manager is resumed only by a parent whose last sync was under way, so once for each level.
const MOST_PAUSES: usize = 8;

/// Gives the releases whose uninstalls follow.
pub(super) async fn run(
    cx: Context<'_>,
    cleaning: &Cleaning,
) -> Result<Vec<NamespacedName>, Box<StepFailure>> {
    let name = "read the cluster";
    cx.start_step(name, ActionName::Wait);
    let (rules, mut derived) = match look(cx, cleaning).await {
        Ok(found) => found,
        Err(error) => {
            return end(cx, name, Err(error), cleaning.policy.on_failure).map(|()| Vec::new());
        }
    };
    end(cx, name, Ok(()), cleaning.policy.on_failure)?;
    let other_clusters = std::mem::take(&mut derived.other_clusters);
    let reason = |it: &Removal| match &it.how {
        How::Detach { why, .. } => Some((it.object.uid.clone(), why.clone())),
        How::Delete | How::Await => None,
    };
    let mut run = CleanUp {
        cx,
        rules,
        reasons: derived.removals().filter_map(reason).collect(),
        derived,
        detached: Mutex::default(),
    };
    let outcome = run.all().await;
    cx.emit(Event::Detached(run.detached()));
    let mut left = run.derived.left_behind;
    let _ = cx
        .bounded(cloud_ids::add_to(cx.writer.cluster(), &mut left))
        .await;
    left.extend(other_clusters);
    cx.emit(Event::LeftBehind(left));
    outcome.map(|()| run.rules.own_releases())
}

/// Fails for all that can be known before the first write.
async fn look(cx: Context<'_>, cleaning: &Cleaning) -> Result<(CleanRules, Derived), StepError> {
    let (cluster, patience) = (cx.writer.cluster(), cx.patience(cleaning.policy.timeout));
    let rules = cx
        .bounded(persist(patience, || rules::read(cluster, cleaning)))
        .await??;
    let (tracker, outcome) =
        Box::pin(step::run(cx, &rules.clone().into_step(), &Facts::default())).await;
    outcome?;
    let derived = tracker.cleaning.unwrap_or_default().derived;
    cx.bounded(rights::check(cluster, &derived)).await??;
    Ok((
        CleanRules {
            only_looks: false,
            ..rules
        },
        derived,
    ))
}

struct CleanUp<'a> {
    cx: Context<'a>,
    rules: CleanRules,
    /// What the latest survey planned.
    derived: Derived,
    /// Why each manager was to be detached, at the first look.
    reasons: HashMap<Uid, String>,
    detached: Mutex<Vec<Arc<Identity>>>,
}

impl CleanUp<'_> {
    async fn all(&mut self) -> Result<(), Box<StepFailure>> {
        let mut pauses = 0;
        while !self.derived.rounds.is_empty() {
            let stuck = self.rules.stuck.len();
            if !self.derived.pauses.is_empty() {
                pauses += 1;
                self.pause(pauses).await?;
            }
            let has_failed = !self.step(&self.rules.clone().into_step()).await?;
            // Under `on_failure = "continue"`, all that does not depend on what is stuck still goes.
            if has_failed && self.rules.stuck.len() == stuck {
                break;
            }
        }
        if self.derived.may_be_collected {
            self.step(&self.rules.wait_for_collectors()).await?;
            self.step(&self.rules.clone().into_step()).await?;
        }
        let (patches, facts) = self.rules.end_aggregation();
        for patch in patches {
            self.cx.start_step(patch.name.clone(), ActionName::Patch);
            // It only helps an uninstall.
            let outcome = Box::pin(step::run(self.cx, &patch, &facts)).await.1;
            end(self.cx, &patch.name, outcome, OnFailure::Continue)?;
        }
        Ok(())
    }

    async fn pause(&mut self, attempt: usize) -> Result<(), Box<StepFailure>> {
        let policy = self.rules.cleaning.policy.clone();
        let managers = || self.derived.pauses.iter().flatten().map(|it| &it.object);
        let error = match self.derived.pause_steps(&policy) {
            Ok(steps) if attempt <= MOST_PAUSES => {
                for step in steps {
                    self.step(&step.into()).await?;
                }
                return Ok(());
            }
            Ok(_) => StepError::KeepsResuming(managers().cloned().collect()),
            Err(problems) => StepError::CannotPause(problems),
        };
        let name = "pause the GitOps managers";
        self.cx.start_step(name, ActionName::Patch);
        self.rules.stuck.extend(managers().map(|it| it.uid.clone()));
        end(self.cx, name, Err(error), policy.on_failure)
    }

    /// False if the step failed and the run goes on.
    async fn step(&mut self, step: &PreparedStep) -> Result<bool, Box<StepFailure>> {
        let (cx, detached) = (self.cx, &self.detached);
        cx.start_step(step.name.clone(), step.action.name());
        let events = &|event| {
            if let (Event::Patched(id), Some(_)) = (&event, step.cleaning()) {
                locked(detached).push(id.clone());
            }
            (cx.events)(event)
        };
        let (tracker, outcome) =
            Box::pin(step::run(Context { events, ..cx }, step, &Facts::default())).await;
        self.rules
            .stuck
            .extend(tracker.objects().map(|it| it.uid().clone()));
        if let Some(cleaning) = tracker.cleaning {
            self.derived = cleaning.derived;
        }
        let is_done = outcome.is_ok();
        end(cx, &step.name, outcome, step.policy.on_failure).map(|()| is_done)
    }

    fn detached(&self) -> Vec<Detached> {
        let mut all = locked(&self.detached).clone();
        Identity::sort(&mut all);
        all.dedup();
        let entry = |object: Arc<Identity>| Detached {
            why: (self.reasons.get(&object.uid).cloned())
                .unwrap_or("its cascade had become unsafe".into()),
            object,
        };
        all.into_iter().map(entry).collect()
    }
}
