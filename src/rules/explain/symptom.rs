//! What is visibly wrong with each object that remains.

use crate::api::Builtin;
use crate::catalog::FOREGROUND_DELETION;
use crate::cluster::Trouble;
use crate::config::{Action, Permission, Step, Until, permission};
use crate::model::Object;
use crate::rules::gate::Refusal;
use crate::rules::progress::{Tracked, Tracker};
use crate::rules::select::{Inclusion, Role};

/// In the order in which they are worth reading.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Symptom {
    /// Our delete, patch or force failed. Alike failures have the same gist.
    WriteFailed {
        how: WriteFailure,
        gist: String,
    },
    Finalizers {
        finalizers: Vec<(Box<str>, Permission)>,
        /// Why it is not forced, whatever its finalizers.
        refusal: Option<Refusal>,
    },
    PodNotStopped {
        refusal: Option<Refusal>,
    },
    ClaimInUse,
    Namespace {
        has_stuck_contents: bool,
    },
    /// Under `until = "no_finalizers"`.
    StillHasFinalizers(Vec<Box<str>>),
    /// Terminating, and held by nothing but Kubernetes' own finalizers.
    Cleanup(Vec<Box<str>>),
    NotCollected,
    NotDeleted,
    NotReached,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum WriteFailure {
    WebhookDown(String),
    ConversionDown,
    Denied,
    Forbidden,
    Other,
}

pub fn root_causes<'a>(
    tracker: &'a Tracker,
    step: &'a Step,
) -> impl Iterator<Item = (&'a Object, Symptom)> {
    let held_up = tracker.held_up_by(|it| it.is_terminating() || is_awaited_by_owner(tracker, it));
    tracker.iter().filter_map(move |(tracked, inclusion)| {
        let (object, uid) = (&tracked.object, tracked.object.uid());
        let symptom = if let Some(symptom) = failed_write(tracked) {
            symptom
        } else if step.until == Until::NoFinalizers && !object.is_terminating() {
            Symptom::StillHasFinalizers(object.finalizers.to_vec())
        } else if !object.is_terminating() && !matches!(step.action, Action::Patch(_)) {
            undeleted(tracker, step, object, inclusion)?
        } else if tracker.claims_in_use.contains_key(uid) && !held_up.contains(uid) {
            Symptom::ClaimInUse
        } else if !object.is_terminating() {
            Symptom::NotReached
        } else if held_up.contains(uid) {
            object
                .is(Builtin::Namespace)
                .then_some(Symptom::Namespace {
                    has_stuck_contents: true,
                })?
        } else {
            let refusal = tracker.gate.refusal_to_remove(object);
            terminating(object, step, refusal.filter(|it| *it != Refusal::Unchecked))
        };
        Some((object, symptom))
    })
}

fn failed_write(tracked: &Tracked) -> Option<Symptom> {
    let cause = tracked.refusal.as_ref()?;
    let how = match cause.trouble() {
        Trouble::WebhookDown(name) => WriteFailure::WebhookDown(name.clone()),
        Trouble::ConversionDown => WriteFailure::ConversionDown,
        Trouble::Denied => WriteFailure::Denied,
        Trouble::Forbidden => WriteFailure::Forbidden,
        _ => WriteFailure::Other,
    };
    let id = &tracked.object.id;
    let message = cause.to_string();
    let varies = |word: &str| {
        *word == *id.name
            || id.namespace.as_deref() == Some(word)
            || word.contains(char::is_numeric)
    };
    let words = message.split(|c: char| c.is_whitespace() || "\"'/,;()[]".contains(c));
    let gist = words
        .filter(|word| !varies(word.trim_end_matches(['.', ':'])))
        .collect();
    Some(Symptom::WriteFailed { how, gist })
}

fn is_awaited_by_owner(tracker: &Tracker, object: &Object) -> bool {
    let is_dependent = tracker
        .get(object.uid())
        .is_some_and(|(_, it)| it.role == Role::Dependent);
    let mut owners = object.owners.iter().filter_map(|it| tracker.get(&it.uid));
    is_dependent
        && owners.any(|(it, _)| {
            it.object.is_terminating() && it.object.has_finalizer(FOREGROUND_DELETION)
        })
}

fn undeleted(
    tracker: &Tracker,
    step: &Step,
    object: &Object,
    inclusion: &Inclusion,
) -> Option<Symptom> {
    let waits_for_parent = tracker.ancestors(object.uid()).next().is_some();
    match inclusion.role {
        Role::ClaimUser => None,
        Role::Dependent | Role::DeletedInTurn => (!waits_for_parent
            || is_awaited_by_owner(tracker, object))
        .then_some(Symptom::NotCollected),
        Role::Selected | Role::Owner if step.writes() => Some(Symptom::NotReached),
        Role::Selected | Role::Owner => (!waits_for_parent).then_some(Symptom::NotDeleted),
    }
}

fn terminating(object: &Object, step: &Step, refusal: Option<Refusal>) -> Symptom {
    let judged = object
        .finalizers
        .iter()
        .map(|it| (it.clone(), permission(it, &step.policy, false)));
    let finalizers: Vec<_> = judged
        .filter(|(_, permission)| *permission != Permission::Never)
        .collect();
    if !finalizers.is_empty() {
        Symptom::Finalizers {
            finalizers,
            refusal,
        }
    } else if object.is(Builtin::Namespace) {
        Symptom::Namespace {
            has_stuck_contents: false,
        }
    } else if object.is(Builtin::Pod) && object.finalizers.is_empty() {
        Symptom::PodNotStopped { refusal }
    } else {
        Symptom::Cleanup(object.finalizers.to_vec())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::catalog;
    use crate::rules::testing::Sample;

    #[test]
    fn only_a_time_since_the_delete_approves_it() {
        let key = "argocd.argoproj.io/deletion-approved";
        for (needs_it, given, is_missing) in [
            (false, None, false),
            (true, None, true),
            (true, Some("true"), true),
            (true, Some("2026-01-01T00:00:00Z"), true),
            (true, Some("2026-01-02T00:00:00Z"), false),
        ] {
            let status = json!({"resources": [{}, {"requiresDeletionConfirmation": needs_it}]});
            let Sample(mut whole) = Sample::of("Application", "a").with("status", status);
            whole.body["metadata"]["deletionTimestamp"] = "2026-01-02T00:00:00Z".into();
            whole.body["metadata"]["annotations"] = json!({key: given});
            assert_eq!(
                catalog::missing_approval(&whole.kind, &whole.body),
                is_missing.then_some(key),
                "{given:?}"
            );
        }
    }
}
