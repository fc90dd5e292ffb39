//! Cleans a cluster: looks, checks the rights, makes the patches that must come first, and runs the
//! one step that removes the rest.

mod busy;
mod controllers;
mod disarm;
mod preview;
mod retain;
mod rights;
mod rules;

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use teardown_support::lock::locked;
use tokio::time::Instant;
use tokio::time::timeout;

use super::context::{Context, StepFailure, end, persist};
use super::{Event, cloud_ids, step};
use crate::api::NamespacedName;
use crate::cluster::Cluster;
use crate::config::{ActionName, Cleaning, OnFailure, Policy};
use crate::model::cloud::CloudFacts;
use crate::model::{Identity, Uid};
use crate::observe::cloud;
use crate::report::Detached;
use crate::rules::Endless;
use crate::rules::clean::CleanUpProgress;
use crate::rules::clean::{Derived, Disarm, How, Removal};
use crate::rules::leftover;
use crate::rules::{CleanRules, Facts, PreparedStep, StepError};

pub use preview::{CleaningPreview, preview};
pub(super) use rules::read as read_rules;

/// A manager is resumed only by a parent whose last sync was under way, so once for each level.
const MOST_PAUSES: usize = 8;
const CLOUD_PATIENCE: Duration = Duration::from_secs(30);
/// Each costs a timeout.
const MOST_FAILURES_ON_ARRIVALS: usize = 4;

/// Gives the releases whose uninstalls follow.
pub(super) async fn run(
    cx: Context<'_>,
    cleaning: &Cleaning,
    before_steps: Option<&Derived>,
) -> Result<Vec<NamespacedName>, Box<StepFailure>> {
    let name = "read the cluster";
    cx.start_step(name, ActionName::Wait);
    let _ = cx
        .bounded(timeout(CLOUD_PATIENCE, note_the_cloud(cx, cleaning)))
        .await;
    let (
        rules,
        CleanUpProgress {
            mut derived,
            foreseen,
            ..
        },
    ) = match look(cx, cleaning, before_steps).await {
        Ok(found) => found,
        Err(error) => {
            let on_failure = match error {
                StepError::WouldLoseData { .. } => OnFailure::Fail,
                _ => cleaning.policy.on_failure,
            };
            end(cx, name, Err(error), on_failure)?;
            return retain::all(cx, cleaning).await.map(|()| Vec::new());
        }
    };
    end(cx, name, Ok(()), cleaning.policy.on_failure)?;
    let left_outside = std::mem::take(&mut derived.left_outside);
    let reason = |it: &Removal| match &it.how {
        How::Detach { why, .. } => Some((it.object.uid.clone(), why.clone())),
        How::Delete | How::Await | How::AwaitRelease => None,
    };
    let mut run = CleanUp {
        cx,
        rules,
        reasons: derived.removals().filter_map(reason).collect(),
        derived,
        detached: Vec::new(),
        deleted: Mutex::default(),
        dns_sources_gone_at: None,
        foreseen,
        failures_on_arrivals: 0,
    };
    let outcome = run.all().await;
    cx.emit(Event::Detached(run.detached()));
    let mut left = run.derived.left_behind;
    let _ = cx
        .bounded(cloud_ids::add_to(cx.writer.cluster(), &mut left))
        .await;
    left.extend(left_outside);
    cx.emit(Event::LeftBehind(left));
    outcome.map(|()| run.rules.own_releases())
}

/// First of all, since a run that fails may be the last to see the cluster.
async fn note_the_cloud(cx: Context<'_>, cleaning: &Cleaning) {
    let (facts, autoscaled) = cloud::read(cx.writer.cluster(), cleaning).await;
    let is_shared = cleaning.namespaces.is_some();
    if facts.cloud.is_some() {
        cx.emit(Event::CloudSeen(Box::new(CloudFacts {
            is_shared,
            ..facts
        })));
    }
    if !is_shared {
        let mut left = leftover::autoscaled(autoscaled);
        cloud_ids::add_to(cx.writer.cluster(), &mut left).await;
        cx.emit(Event::LeftBehind(left));
    }
}

/// A first look, with the pauses of every manager that the clean-up will remove.
pub(super) async fn look_before_steps(
    cluster: &Cluster,
    cleaning: &Cleaning,
) -> Result<Derived, StepError> {
    let rules = CleanRules {
        pauses_all: true,
        ..rules::read(cluster, cleaning).await?
    };
    preview::derive(cluster, rules, &mut Vec::new()).await
}

/// Fails for all that can be known before the first write.
async fn look(
    cx: Context<'_>,
    cleaning: &Cleaning,
    before_steps: Option<&Derived>,
) -> Result<(CleanRules, CleanUpProgress), StepError> {
    let (cluster, patience) = (cx.writer.cluster(), cx.patience(cleaning.policy.timeout));
    let mut rules = cx
        .bounded(persist(patience, || rules::read(cluster, cleaning)))
        .await??;
    // A manager that a step has just deleted was in no other cluster.
    let without_manager = |found: &Derived| {
        found
            .without_manager
            .iter()
            .map(|it| it.uid.clone())
            .collect()
    };
    rules.without_manager = before_steps.map(without_manager);
    let (tracker, outcome) =
        Box::pin(step::run(cx, &rules.clone().into_step(), &Facts::default())).await;
    outcome?;
    let progress = tracker.cleaning.unwrap_or_default();
    let derived = &progress.derived;
    if let Some(hazard) = derived
        .forecast
        .first_loss()
        .filter(|_| cleaning.refuses_loss)
    {
        return Err(StepError::WouldLoseData {
            objects: hazard.objects.iter().cloned().collect(),
            resource_id: cx.resource_id.unwrap_or_default().into(),
        });
    }
    cx.bounded(rights::check(cluster, derived)).await??;
    cx.bounded(controllers::await_restart(
        cx,
        &derived.controllers_down,
        &cleaning.policy,
    ))
    .await??;
    Ok((
        CleanRules {
            only_looks: false,
            without_manager: Some(without_manager(derived)),
            ..rules
        },
        progress,
    ))
}

struct CleanUp<'a> {
    cx: Context<'a>,
    rules: CleanRules,
    /// What the latest survey planned.
    derived: Derived,
    /// Why each manager was to be detached, at the first look.
    reasons: HashMap<Uid, String>,
    /// All that was to go, at the first look.
    foreseen: HashSet<Uid>,
    failures_on_arrivals: usize,
    detached: Vec<Arc<Identity>>,
    deleted: Mutex<HashSet<Uid>>,
    dns_sources_gone_at: Option<Instant>,
}

impl CleanUp<'_> {
    async fn all(&mut self) -> Result<(), Box<StepFailure>> {
        let stand_ins = std::mem::take(&mut self.derived.stand_ins);
        self.remove_everything().await?;
        let deleted = std::mem::take(&mut *locked(&self.deleted));
        // One that is terminating and was never disarmed is being deleted by Terraform itself.
        let is_by_us = |it: &&Disarm| {
            deleted.contains(it.object.uid()) || (it.is_done && it.object.is_terminating())
        };
        let is_gone = |it: &&Disarm| !self.rules.stuck.contains(it.object.uid());
        disarm::put_back(self.cx, stand_ins.iter().filter(is_by_us).filter(is_gone)).await;
        if self.derived.may_be_collected {
            self.step(&self.rules.wait_for_collectors()).await?;
            self.step(&self.rules.clone().into_step()).await?;
        }
        let callers = std::mem::take(&mut self.derived.callers);
        disarm::webhooks(self.cx, &callers.webhooks).await?;
        for id in &callers.api_services {
            // Without it the destroy is no worse off than with Terraform alone.
            let policy = Policy {
                on_failure: OnFailure::Continue,
                ..self.rules.cleaning.policy.clone()
            };
            let mut step = PreparedStep::deleting(id, policy);
            step.step.name = format!("delete {id}, which would hang the namespaces");
            self.step(&step).await?;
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

    async fn remove_everything(&mut self) -> Result<(), Box<StepFailure>> {
        let (cx, began) = (self.cx, Instant::now());
        let mut dns = std::mem::take(&mut self.derived.records.waits);
        let look = busy::being_provisioned(cx.writer.cluster(), &self.derived.unbound_claims);
        let mut claims = cx.bounded(look).await.unwrap_or_default();
        let mut patches = 0;
        loop {
            let busy = claims.iter().chain(dns.iter().map(|it| &it.0));
            self.rules.busy = busy.map(|it| it.uid.clone()).collect();
            let given_up = self.given_up();
            if self.derived.has_patches() {
                patches += 1;
                self.patch(patches).await?;
            } else if self.derived.rounds.is_empty() {
                break;
            }
            let has_failed = !self.step(&self.rules.clone().into_step()).await?;
            // Under `on_failure = "continue"`, all that does not depend on what is stuck still goes.
            if has_failed && self.given_up() == given_up {
                break;
            } else if has_failed || self.derived.has_patches() {
                continue;
            }
            // The step has done all that it could without what is busy.
            if !claims.is_empty() {
                let until = began + cx.patience(self.rules.cleaning.policy.timeout);
                busy::await_disks(cx, std::mem::take(&mut claims), until).await?;
            } else if let Some(since) = self.dns_sources_gone_at {
                busy::await_dns(cx, &std::mem::take(&mut dns), since).await?;
            } else {
                // What is left goes only with the DNS controller itself.
                dns.clear();
            }
        }
        if !self.derived.retains.is_empty() {
            retain::all(cx, &self.rules.cleaning).await?;
        }
        self.rules.busy.clear();
        busy::await_dns(
            cx,
            &dns,
            self.dns_sources_gone_at.unwrap_or_else(Instant::now),
        )
        .await
    }

    /// It has a bound, whatever keeps arriving.
    fn given_up(&self) -> usize {
        self.rules.stuck.intersection(&self.foreseen).count()
            + self.failures_on_arrivals.min(MOST_FAILURES_ON_ARRIVALS)
    }

    async fn patch(&mut self, attempt: usize) -> Result<(), Box<StepFailure>> {
        let policy = self.rules.cleaning.policy.clone();
        let managers = || {
            let paused = self.derived.pauses.iter().flatten().map(|it| &it.object);
            paused.chain(&self.derived.retains)
        };
        let error = match self.derived.patch_steps(&policy) {
            Ok(steps) if attempt <= MOST_PAUSES => {
                for step in steps {
                    self.step(&step.into()).await?;
                }
                let disarms = &self.derived.disarms;
                let uids = disarms.iter().map(|it| it.object.uid().clone());
                self.rules.disarming_tried.extend(uids);
                return disarm::own_objects(self.cx, disarms).await;
            }
            Ok(_) => StepError::KeepsResuming(managers().cloned().collect()),
            Err(problems) => StepError::CannotPause(problems),
        };
        let name = "pause the GitOps managers";
        self.cx.start_step(name, ActionName::Patch);
        self.rules.stuck.extend(managers().map(|it| it.uid.clone()));
        let on_failure = match self.derived.retains.is_empty() {
            true => policy.on_failure,
            false => OnFailure::Fail,
        };
        end(self.cx, name, Err(error), on_failure)
    }

    /// False if the step failed and the run goes on.
    async fn step(&mut self, step: &PreparedStep) -> Result<bool, Box<StepFailure>> {
        let (cx, deleted) = (self.cx, &self.deleted);
        let (patched, detached) = (Mutex::new(HashSet::new()), Mutex::new(Vec::new()));
        cx.start_step(step.name.clone(), step.action.name());
        let events = &|event| {
            match (&event, step.cleaning()) {
                (Event::Patched(id), Some(_)) => drop(locked(&patched).insert(id.uid.clone())),
                (Event::Deleted(id), _) => {
                    locked(deleted).insert(id.uid.clone());
                    // A patch that comes after the delete only ends a sync.
                    if locked(&patched).contains(&id.uid) {
                        locked(&detached).push(id.clone());
                    }
                }
                _ => {}
            }
            (cx.events)(event)
        };
        let (tracker, outcome) =
            Box::pin(step::run(Context { events, ..cx }, step, &Facts::default())).await;
        self.rules
            .stuck
            .extend(tracker.objects().map(|it| it.uid().clone()));
        let arrived = tracker.iter().filter(|(it, inclusion)| {
            inclusion.is_root() && !self.foreseen.contains(it.object.uid())
        });
        let latest = match &outcome {
            Err(StepError::Endless(Endless::ComesBack(id, _) | Endless::KeepsAppearing(id, _))) => {
                Some(id)
            }
            _ => None,
        };
        let arrived = arrived
            .map(|it| &it.0.object.id)
            .chain(latest)
            .filter(|_| latest.is_some() && step.cleaning().is_some());
        self.rules
            .streams
            .extend(arrived.map(|it| (it.kind.to_string(), it.namespace.clone())));
        self.failures_on_arrivals += usize::from(
            latest.is_some()
                || tracker
                    .objects()
                    .any(|it| !self.foreseen.contains(it.uid())),
        );
        self.detached.append(&mut locked(&detached));
        if let Some(cleaning) = tracker.cleaning {
            self.derived = cleaning.derived;
            let latest = cleaning.dns_sources_gone_at;
            self.dns_sources_gone_at = latest.and(self.dns_sources_gone_at).or(latest);
        }
        let is_done = outcome.is_ok();
        end(cx, &step.name, outcome, step.policy.on_failure).map(|()| is_done)
    }

    fn detached(&self) -> Vec<Detached> {
        let mut all = self.detached.clone();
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
