//! What is visibly wrong with each object that remains. Pure.

use std::collections::HashSet;

use crate::cluster::Trouble;
use crate::engine::select::{Placement, Role};
use crate::engine::step::{Member, Tracker};
use crate::plan::arguments::Until;
use crate::plan::builtin::Builtin;
use crate::plan::catalog::{Permission, permission};
use crate::plan::object::{Object, Uid};
use crate::plan::step::{Action, Step};

/// In the order in which they are worth reading.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Symptom {
    /// Our delete, patch or force failed. The message has the object's name taken out.
    WriteFailed {
        how: Failure,
        message: String,
    },
    Finalizers {
        finalizers: Vec<(Box<str>, Permission)>,
        shield: Option<Shield>,
    },
    PodNotStopped,
    ClaimInUse {
        pod: Option<String>,
    },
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
pub enum Failure {
    WebhookDown(String),
    ConversionDown,
    Denied,
    Forbidden,
    Other,
}

/// Why an object is not forced, whatever its finalizers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Shield {
    Protected,
    ProtectedDescendant,
    Unqualified,
}

pub fn root_causes<'a>(
    tracker: &'a Tracker,
    step: &'a Step,
) -> impl Iterator<Item = (&'a Object, Symptom)> {
    let ancestors_of = |keep: fn(&Object) -> bool| -> HashSet<&Uid> {
        let objects = tracker
            .iter()
            .map(|(member, _)| &member.object)
            .filter(|object| keep(object));
        objects
            .flat_map(|object| tracker.living_ancestors(object.uid()))
            .map(|it| it.object.uid())
            .collect()
    };
    let (held_up, guardians) = (
        ancestors_of(Object::is_terminating),
        ancestors_of(|it| it.protected),
    );
    tracker.iter().filter_map(move |(member, placement)| {
        let (object, uid) = (&member.object, member.object.uid());
        let symptom = if let Some(symptom) = failed_write(member) {
            symptom
        } else if step.until == Until::NoFinalizers && !object.is_terminating() {
            Symptom::StillHasFinalizers(object.finalizers.to_vec())
        } else if !object.is_terminating() && !matches!(step.action, Action::Patch(_)) {
            undeleted(tracker, step, object, placement)?
        } else if let Some(pod) = tracker
            .claims_in_use
            .get(uid)
            .filter(|_| !held_up.contains(uid))
        {
            Symptom::ClaimInUse {
                pod: pod.as_ref().map(|pod| pod.path()),
            }
        } else if !object.is_terminating() {
            Symptom::NotReached
        } else if held_up.contains(uid) {
            object
                .is(Builtin::Namespace)
                .then_some(Symptom::Namespace {
                    has_stuck_contents: true,
                })?
        } else {
            let shields = [
                (object.protected, Shield::Protected),
                (guardians.contains(uid), Shield::ProtectedDescendant),
                (!placement.forceable, Shield::Unqualified),
            ];
            terminating(
                object,
                step,
                shields
                    .into_iter()
                    .find_map(|(applies, shield)| applies.then_some(shield)),
            )
        };
        Some((object, symptom))
    })
}

fn failed_write(member: &Member) -> Option<Symptom> {
    let cause = member.refusal.as_ref()?;
    let how = match cause.trouble() {
        Trouble::WebhookDown(name) => Failure::WebhookDown(name.clone()),
        Trouble::ConversionDown => Failure::ConversionDown,
        Trouble::Denied => Failure::Denied,
        Trouble::Forbidden => Failure::Forbidden,
        _ => Failure::Other,
    };
    let id = &member.object.id;
    let message = cause
        .to_string()
        .replace(&format!("{} \"{}\" is forbidden: ", id.kind, id.name), "");
    Some(Symptom::WriteFailed {
        how,
        message: message.replace(&format!("\"{}\"", id.name), "\"...\""),
    })
}

fn undeleted(
    tracker: &Tracker,
    step: &Step,
    object: &Object,
    placement: &Placement,
) -> Option<Symptom> {
    let waits_for_parent = tracker.living_ancestors(object.uid()).next().is_some();
    match placement.role {
        Role::Holder => None,
        Role::Dependent => (!waits_for_parent).then_some(Symptom::NotCollected),
        Role::Target | Role::Owner if step.writes() => Some(Symptom::NotReached),
        Role::Target | Role::Owner => (!waits_for_parent).then_some(Symptom::NotDeleted),
    }
}

fn terminating(object: &Object, step: &Step, shield: Option<Shield>) -> Symptom {
    let judged = object
        .finalizers
        .iter()
        .map(|it| (it.clone(), permission(it, &step.policy, false)));
    let finalizers: Vec<_> = judged
        .filter(|(_, permission)| *permission != Permission::Never)
        .collect();
    if !finalizers.is_empty() {
        Symptom::Finalizers { finalizers, shield }
    } else if object.is(Builtin::Namespace) {
        Symptom::Namespace {
            has_stuck_contents: false,
        }
    } else if object.is(Builtin::Pod) && object.finalizers.is_empty() {
        Symptom::PodNotStopped
    } else {
        Symptom::Cleanup(object.finalizers.to_vec())
    }
}
