//! Cleans a cluster: looks, checks the rights, pauses the GitOps managers, and runs the one step
//! that removes the rest.

mod preview;
mod rights;
mod rules;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

pub use preview::{CleaningPreview, preview};
pub(super) use rules::read as read_rules;

use super::context::{Context, persist};
use super::ending::{Failure, end};
use super::{Event, cloud_ids, step};
use crate::decide::clean::{Derived, How, Removal, Rules};
use crate::decide::{Facts, PreparedStep, StepError};
use crate::lock::locked;
use crate::plan::arguments::ActionName;
use crate::plan::cleaning::Cleaning;
use crate::plan::left_behind::{Detached, ReportExtras};
use crate::plan::names::NamespacedName;
use crate::plan::object::{Identity, Uid};
use crate::plan::policy::OnFailure;
use crate::plan::words::{first_few, join};

/// A manager is resumed only by a parent whose last sync was under way, so once for each level.
const MOST_PAUSES: usize = 8;

/// Gives the releases whose uninstalls follow.
pub(super) async fn run(
    cx: Context<'_>,
    cleaning: &Cleaning,
    remains: &mut ReportExtras,
) -> Result<Vec<NamespacedName>, Box<Failure>> {
    let name = "read the cluster";
    cx.emit(Event::StepStarted {
        name: name.into(),
        action: ActionName::Wait,
    });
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
    let mut run = Run {
        cx,
        rules,
        reasons: derived.removals().filter_map(reason).collect(),
        derived,
        detached: Mutex::default(),
    };
    let outcome = run.all().await;
    remains.detached = run.detached();
    remains.left_behind = run.derived.left_behind;
    let _ = cx
        .bounded(cloud_ids::add_to(
            cx.writer.cluster(),
            &mut remains.left_behind,
        ))
        .await;
    remains.left_behind.extend(other_clusters);
    outcome.map(|()| run.rules.own_releases())
}

/// Fails for all that can be known before the first write.
async fn look(cx: Context<'_>, cleaning: &Cleaning) -> Result<(Rules, Derived), StepError> {
    let (cluster, patience) = (cx.writer.cluster(), cx.patience(cleaning.policy.timeout));
    let rules = cx
        .bounded(persist(patience, || rules::read(cluster, cleaning)))
        .await??;
    let (tracker, outcome) = Box::pin(step::track(
        cx,
        &rules.clone().into_step(),
        &Facts::default(),
    ))
    .await;
    outcome?;
    let derived = tracker.cleaning.unwrap_or_default().derived;
    cx.bounded(rights::check(cluster, &derived)).await??;
    Ok((
        Rules {
            only_looks: false,
            ..rules
        },
        derived,
    ))
}

struct Run<'a> {
    cx: Context<'a>,
    rules: Rules,
    /// As of the latest survey.
    derived: Derived,
    /// Why each manager was to be detached, at the first look.
    reasons: HashMap<Uid, String>,
    detached: Mutex<Vec<Arc<Identity>>>,
}

impl Run<'_> {
    async fn all(&mut self) -> Result<(), Box<Failure>> {
        self.until_nothing_is_left().await?;
        if self.derived.may_be_collected {
            self.step(&self.rules.wait_for_collectors()).await?;
            self.step(&self.rules.clone().into_step()).await?;
        }
        let (patches, facts) = self.rules.end_aggregation();
        for patch in patches {
            self.cx.emit(Event::StepStarted {
                name: patch.name.clone(),
                action: ActionName::Patch,
            });
            // It only helps an uninstall.
            let outcome = Box::pin(step::run(self.cx, &patch, &facts)).await.1;
            end(self.cx, &patch.name, outcome, OnFailure::Continue)?;
        }
        Ok(())
    }

    async fn until_nothing_is_left(&mut self) -> Result<(), Box<Failure>> {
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
        Ok(())
    }

    async fn pause(&mut self, attempt: usize) -> Result<(), Box<Failure>> {
        let policy = self.rules.cleaning.policy.clone();
        let managers = || self.derived.pauses.iter().flatten().map(|it| &it.object);
        let error = match self.derived.pause_steps(&policy) {
            Ok(steps) if attempt <= MOST_PAUSES => {
                for step in steps {
                    self.step(&step.into()).await?;
                }
                return Ok(());
            }
            Ok(_) => format!(
                "something keeps resuming {}. Stop that first",
                first_few(managers(), 5)
            ),
            Err(problems) => join(problems, "; "),
        };
        let name = "pause the GitOps managers";
        self.cx.emit(Event::StepStarted {
            name: name.into(),
            action: ActionName::Patch,
        });
        self.rules.stuck.extend(managers().map(|it| it.uid.clone()));
        end(
            self.cx,
            name,
            Err(StepError::Unknown(error)),
            policy.on_failure,
        )
    }

    /// False if the step failed and the run goes on.
    async fn step(&mut self, step: &PreparedStep) -> Result<bool, Box<Failure>> {
        let (cx, detached) = (self.cx, &self.detached);
        cx.emit(Event::StepStarted {
            name: step.name.clone(),
            action: step.action.name(),
        });
        let events = &|event| {
            if let (Event::Patched(id), Some(_)) = (&event, &step.clean) {
                locked(detached).push(id.clone());
            }
            (cx.events)(event)
        };
        let (tracker, outcome) = Box::pin(step::track(
            Context { events, ..cx },
            step,
            &Facts::default(),
        ))
        .await;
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
