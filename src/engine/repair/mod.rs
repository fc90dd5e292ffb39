//! Repairs of a broken cluster. Each needs the opt-in and proof of its cause.

mod api_services;
mod namespaces;
mod pods;
mod suspension;
mod webhooks;

use std::collections::HashMap;
use std::convert::Infallible;
use std::pin::pin;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use teardown_support::lock::locked;
use tokio::time::{Instant, timeout};

use super::Event;
use super::context::Context;
use crate::api::{Builtin, Kind};
use crate::cluster::{ApiError, LONGEST_PAUSE, Trouble};
use crate::config::{Policy, Repair};
use crate::engine::holder;
use crate::model::Identity;
use crate::report::Repaired;
use crate::rules::gate::Refusal;
use crate::rules::progress::Tracker;
use crate::rules::{lease, repair};
use suspension::Suspension;

pub(super) use suspension::restore_leftovers;

/// Undoing a repair is worth a moment past the deadline.
const RESTORE_PATIENCE: Duration = Duration::from_secs(10);

/// How often the same failure is looked into. Many writes fail on it at once.
const RECHECK: Duration = Duration::from_secs(1);

/// Makes one step's repairs, and undoes those that are temporary.
pub(super) struct Repairs<'a> {
    cx: Context<'a>,
    policy: &'a Policy,
    holder: String,
    held: Mutex<Vec<Suspension>>,
    looked_into: Mutex<HashMap<String, Instant>>,
}

impl<'a> Repairs<'a> {
    pub fn new(cx: Context<'a>, policy: &'a Policy) -> Self {
        Self {
            cx,
            policy,
            holder: holder::new(),
            held: Mutex::default(),
            looked_into: Mutex::default(),
        }
    }

    pub fn may_cure(&self, cause: &ApiError) -> bool {
        repair::may_cure(cause, self.policy, self.cx.guarded.is_some())
    }

    /// Looks into a request that failed. True if that led to a repair that this step had not made yet.
    pub async fn cure(&self, kind: &Kind, cause: &ApiError) -> bool {
        let subject = match cause.trouble() {
            Trouble::WebhookDown(name) => name.clone(),
            _ => kind.to_string(),
        };
        let is_recent = locked(&self.looked_into)
            .get(&subject)
            .is_some_and(|at| at.elapsed() < RECHECK);
        if !self.may_cure(cause) || is_recent {
            return false;
        }
        let outcome = match cause.trouble() {
            Trouble::WebhookDown(name) => self.suspend_admission_webhook(name, kind).await,
            _ => self.suspend_conversion_webhook(kind, cause).await,
        };
        locked(&self.looked_into).insert(subject, Instant::now());
        self.or_warn(outcome)
    }

    /// Whether any repair is opted into whose cause no request of ours would run into.
    pub fn inspects(&self) -> bool {
        [
            Repair::DeadNodePods,
            Repair::ApiServices,
            Repair::Webhooks,
            Repair::ConversionWebhooks,
        ]
        .iter()
        .any(|it| self.policy.repairs(*it))
    }

    /// Whether a pod that could be repaired is one that no survey has yet seen terminating.
    pub fn lacks_clearance(&self, tracker: &Tracker) -> bool {
        let mut pods = tracker.terminating(Builtin::Pod);
        self.policy.repairs(Repair::DeadNodePods)
            && pods.any(|it| tracker.gate.refusal_to_remove(it) == Some(Refusal::Unchecked))
    }

    /// Looks for those causes among what remains. True if it repaired something.
    pub async fn inspect(&self, tracker: &Tracker) -> bool {
        let mut repaired = false;
        if self.policy.repairs(Repair::DeadNodePods) {
            repaired |= self.or_warn(self.remove_dead_node_pods(tracker).await);
        }
        if self.policy.repairs(Repair::ApiServices) {
            repaired |= self.or_warn(self.remove_stale_api_services(tracker).await);
        }
        if self.policy.repairs(Repair::ConversionWebhooks) {
            repaired |= self.or_warn(self.probe_containers(tracker).await);
        }
        if self.policy.repairs(Repair::Webhooks) {
            repaired |= self.probe_finalizers(tracker).await;
        }
        if self.policy.repairs(Repair::Webhooks) || self.cx.guarded.is_some() {
            repaired |= self.probe_undeleted_dependents(tracker).await;
        }
        repaired
    }

    /// Call it only once the step has stalled. True if it finalized a namespace.
    pub async fn finalize_namespaces(&self, tracker: &Tracker) -> bool {
        self.policy.repairs(Repair::Namespaces)
            && self.or_warn(self.finalize_empty_namespaces(tracker).await)
    }

    /// Shows other destroys that this one still needs its repairs.
    pub async fn keep_leases(&self) -> Infallible {
        loop {
            tokio::time::sleep(lease::TERM / 3).await;
            let held = locked(&self.held).clone();
            for suspension in held {
                self.or_warn(
                    suspension
                        .renew(self.cx.writer, &self.holder)
                        .await
                        .map(|()| false),
                );
            }
        }
    }

    pub async fn restore(&self) {
        let mut releasing = pin!(self.release_all());
        let is_late = timeout(RESTORE_PATIENCE, &mut releasing).await.is_err();
        if is_late && self.cx.writer.is_throttled() {
            let _ = timeout(LONGEST_PAUSE + RESTORE_PATIENCE, releasing).await;
        }
    }

    async fn release_all(&self) {
        let held = locked(&self.held).clone();
        for suspension in held {
            match suspension.release(self.cx.writer, &self.holder).await {
                Ok(()) => locked(&self.held).retain(|other| *other != suspension),
                Err(error) => self
                    .cx
                    .warn(format!("{suspension} could not be restored: {error}")),
            }
        }
    }

    pub fn warn_of_unrestored(&self) {
        for suspension in locked(&self.held).iter() {
            self.cx.warn(format!(
                "{suspension} is still switched off; the next teardown on this cluster restores it"
            ));
        }
    }

    fn report(&self, repair: Repair, object: &Arc<Identity>, detail: String) {
        self.cx.emit(Event::Repaired(Repaired {
            repair,
            object: object.clone(),
            detail,
        }));
    }

    fn or_warn(&self, outcome: Result<bool, ApiError>) -> bool {
        outcome.unwrap_or_else(|error| {
            // The next look tries again.
            if !error.is_transient()
                && !matches!(error.trouble(), Trouble::Conflict | Trouble::NoSuchObject)
            {
                self.cx.warn(format!("a repair failed: {error}"));
            }
            false
        })
    }
}
