//! What is visibly wrong with each object that remains. Pure.

use std::collections::HashSet;

use crate::cluster::Trouble;
use crate::engine::select::{Placement, Role};
use crate::engine::step::{Member, Tracker};
use crate::plan::arguments::Until;
use crate::plan::builtin::Builtin;
use crate::plan::catalog::{FOREGROUND_DELETION, Permission, permission};
use crate::plan::object::{Object, Uid};
use crate::plan::step::{Action, Step};

/// In the order in which they are worth reading.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Symptom {
    /// Our delete, patch or force failed. Alike failures have the same gist.
    WriteFailed {
        how: Failure,
        gist: String,
    },
    Finalizers {
        finalizers: Vec<(Box<str>, Permission)>,
        shield: Option<Shield>,
    },
    PodNotStopped,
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
    let ancestors_of = |keep: &dyn Fn(&Object) -> bool| -> HashSet<&Uid> {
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
        ancestors_of(&|it| it.is_terminating() || is_awaited_by_owner(tracker, it)),
        ancestors_of(&|it| it.protected),
    );
    tracker.iter().filter_map(move |(member, placement)| {
        let (object, uid) = (&member.object, member.object.uid());
        let symptom = if let Some(symptom) = failed_write(member) {
            symptom
        } else if step.until == Until::NoFinalizers && !object.is_terminating() {
            Symptom::StillHasFinalizers(object.finalizers.to_vec())
        } else if !object.is_terminating() && !matches!(step.action, Action::Patch(_)) {
            undeleted(tracker, step, object, placement)?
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
    placement: &Placement,
) -> Option<Symptom> {
    let waits_for_parent = tracker.living_ancestors(object.uid()).next().is_some();
    match placement.role {
        Role::Holder => None,
        Role::Dependent => (!waits_for_parent || is_awaited_by_owner(tracker, object))
            .then_some(Symptom::NotCollected),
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
