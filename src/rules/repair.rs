//! Which failures a repair may cure, and which objects are worth a request to find their cause.

use std::collections::HashSet;
use std::sync::Arc;

use jiff::Timestamp;

use super::progress::Tracker;
use super::select::Role;
use crate::api::Builtin;
use crate::cluster::{ApiError, Trouble};
use crate::config::{Policy, Repair};
use crate::model::{Identity, Object};

/// The most objects that one inspection asks about.
const MOST_PROBES: usize = 20;

/// Webhooks choose by kind and namespace, so one object of each stands for the rest.
fn sample<'a>(objects: impl Iterator<Item = &'a Object>) -> Vec<&'a Object> {
    let mut seen = HashSet::new();
    objects
        .filter(|it| !it.protected && seen.insert((it.id.kind.to_string(), &it.id.namespace)))
        .take(MOST_PROBES)
        .collect()
}

/// A guard may switch off its own release's webhooks without the opt-in.
pub fn may_cure(cause: &ApiError, policy: &Policy, is_a_guard: bool) -> bool {
    match cause.trouble() {
        Trouble::WebhookDown(_) => policy.repairs(Repair::Webhooks) || is_a_guard,
        Trouble::ConversionDown | Trouble::Initializing => {
            policy.repairs(Repair::ConversionWebhooks)
        }
        _ => false,
    }
}

/// Dependents that the garbage collector or the namespace controller should have deleted by now.
pub fn undeleted_dependents(tracker: &Tracker) -> Vec<&Object> {
    let overdue = tracker.iter().filter(|(tracked, inclusion)| {
        let parent = inclusion.parent.as_ref().and_then(|it| tracker.get(it));
        inclusion.role == Role::Dependent
            && inclusion.wait_only.is_none()
            && !tracked.object.is_terminating()
            && parent.is_none_or(|(parent, _)| parent.object.is_terminating())
    });
    sample(overdue.map(|(tracked, _)| &tracked.object))
}

pub fn held_by_finalizers(tracker: &Tracker) -> Vec<&Object> {
    let held = (tracker.iter())
        .filter(|(_, inclusion)| inclusion.wait_only.is_none())
        .map(|(tracked, _)| &tracked.object)
        .filter(|object| object.is_terminating() && !object.finalizers.is_empty());
    sample(held)
}

pub fn terminating_containers(tracker: &Tracker) -> Vec<&Object> {
    (tracker.terminating(Builtin::CustomResourceDefinition))
        .chain(tracker.terminating(Builtin::Namespace))
        .take(MOST_PROBES)
        .collect()
}

/// The terminating pods that may be removed. With no time given, their grace period need not have ended.
pub fn overdue_pods(tracker: &Tracker, grace_ended_by: Option<Timestamp>) -> Vec<Arc<Identity>> {
    (tracker.terminating(Builtin::Pod))
        .filter(|pod| grace_ended_by.is_none_or(|now| pod.deletion_time < Some(now)))
        .filter(|pod| tracker.gate.refusal_to_remove(pod).is_none())
        .map(|pod| pod.id.clone())
        .collect()
}
