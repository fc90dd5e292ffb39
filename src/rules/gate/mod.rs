//! The one gate for writes. Every delete, patch and force needs a [`Permit`], and only this module
//! makes one.

mod fallout;
mod must_stay;
#[cfg(test)]
mod tests;

use std::collections::{HashMap, HashSet};

use serde_json::Value;
use teardown_support::words::first_few;

use super::error::{Narrowing, READ_THE_OWNER};
use super::select::{Graph, Included, Observed, SelectionInput, WaitOnly};
use super::{StepError, Undecided};
use crate::api::Builtin;
use crate::catalog::Detachment;
use crate::config::{Action, Propagation, Repair};
use crate::model::{Fetched, Object, Uid};
use crate::observe::Read;
use must_stay::{AtStake, Loss, is_outside, must_stay};

pub(super) use fallout::{Going, fallout};
pub use must_stay::MustStay;

pub enum Write {
    Delete(Propagation),
    /// Deletes a terminating pod with no grace period.
    DeleteAtOnce,
    Patch {
        merge: Option<Value>,
        add: Vec<Box<str>>,
        remove: Vec<Box<str>>,
    },
    FinalizeNamespace(Box<Fetched>),
    /// A patch that keeps a GitOps manager from cascading, and a delete of just what that made of it.
    Detach(&'static Detachment),
}

/// One write to one object, exactly as that was read.
pub struct Permit {
    object: Object,
    write: Write,
}

impl Permit {
    pub fn object(&self) -> &Object {
        &self.object
    }

    pub fn write(&self) -> &Write {
        &self.write
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Refusal {
    Itself(MustStay),
    Dependent(MustStay),
    WaitOnly(WaitOnly),
    /// No survey has cleared this write, or something has changed since.
    Unchecked,
}

#[derive(Clone, Copy, Debug)]
struct Clearance {
    /// Whether the step's own delete or patch is permitted.
    act: Result<(), Refusal>,
    /// Whether a write that ends a terminating object is permitted.
    remove: Result<(), Refusal>,
    /// If set, `act` is for this and for no plain delete.
    detachment: Option<&'static Detachment>,
}

/// What one survey has cleared. The default refuses everything.
#[derive(Debug, Default)]
pub struct Gate {
    clearances: HashMap<Uid, Clearance>,
    propagation: Option<Propagation>,
}

impl Gate {
    /// `object` is the latest that is known of it, and the write fails if it has changed since.
    pub fn permit(&self, object: &Object, write: Write) -> Result<Permit, Refusal> {
        let clearance = self
            .clearances
            .get(object.uid())
            .ok_or(Refusal::Unchecked)?;
        match &write {
            Write::Detach(it) if clearance.detachment != Some(it) => Err(Refusal::Unchecked),
            Write::Delete(propagation)
                if self.propagation != Some(*propagation) || clearance.detachment.is_some() =>
            {
                Err(Refusal::Unchecked)
            }
            Write::Patch { remove, merge, add }
                if object.is_terminating() && !remove.is_empty() =>
            {
                let edits = merge.is_some() || !add.is_empty();
                clearance
                    .remove
                    .and(if edits { clearance.act } else { Ok(()) })
            }
            Write::Delete(_) | Write::Detach(_) | Write::Patch { .. } => clearance.act,
            Write::DeleteAtOnce | Write::FinalizeNamespace(_) => clearance.remove,
        }?;
        unless_protected(object, write)
    }

    /// Why a terminating object may not be forced, if it may not.
    pub fn refusal_to_remove(&self, object: &Object) -> Option<Refusal> {
        match self.clearances.get(object.uid()) {
            _ if object.protected => Some(Refusal::Itself(MustStay::Protected)),
            Some(clearance) => clearance.remove.err(),
            None => Some(Refusal::Unchecked),
        }
    }

    /// Whether an object that a watch shows would have to stay.
    pub fn is_concerned_by(observed: &Observed) -> bool {
        must_stay(observed).is_some()
    }

    /// For a setting of a webhook, or the hooks in a release's record. The object stays, so nothing goes with it.
    pub fn permit_setting(object: &Object, merge: Value) -> Result<Permit, Refusal> {
        let (merge, add, remove) = (Some(merge), Vec::new(), Vec::new());
        unless_protected(object, Write::Patch { merge, add, remove })
    }

    /// For the policies that `teardown_usage` made itself, which own nothing.
    pub fn permit_deleting_own(object: &Object) -> Result<Permit, Refusal> {
        unless_protected(object, Write::Delete(Propagation::Background))
    }
}

fn unless_protected(object: &Object, write: Write) -> Result<Permit, Refusal> {
    match object.protected {
        true => Err(Refusal::Itself(MustStay::Protected)),
        false => Ok(Permit {
            object: object.clone(),
            write,
        }),
    }
}

/// Checks every write that the step could make next. If one of its own is refused, so are all,
/// and the error says why.
pub(super) fn open<'a>(
    question: SelectionInput<'_>,
    graph: &Graph<'a>,
    included: &Included,
    kept: HashSet<&Uid>,
) -> Result<(Gate, Option<StepError>), Undecided> {
    let (step, snapshot) = (question.matcher.step, graph.snapshot);
    let at_stake = AtStake {
        step,
        graph,
        included,
        kept,
    };
    let objects = || {
        included
            .iter()
            .filter_map(|(uid, it)| Some((snapshot.get(uid)?, it)))
    };
    let with_volumes = |objects: &[&'a Object], going| {
        let walk = fallout(graph, objects, going)?;
        let mut taken = walk.reached.iter().filter_map(|it| snapshot.object(it));
        // A clean-up has read every volume, and keeps such a claim by itself.
        let is_unread = snapshot.protected_volumes.is_none() && step.cleaning().is_none();
        match is_unread && taken.any(|it| it.is(Builtin::PersistentVolumeClaim)) {
            true => Err(Undecided::Needs(Read::ProtectedVolumes)),
            false => Ok(walk),
        }
    };
    let propagation = step.deletion().map(|it| it.propagation);
    if let Some(propagation) = propagation {
        let roots =
            objects().filter(|(it, inclusion)| inclusion.is_root() && !it.object.is_terminating());
        let mut ways = HashMap::<_, Vec<_>>::new();
        for (it, inclusion) in roots {
            ways.entry(inclusion.detachment.map(|it| it.orphans))
                .or_default()
                .push(&it.object);
        }
        let mut lost = Vec::new();
        for (orphans, roots) in ways {
            let going = orphans.map_or(Going::Deleted(propagation), |orphans| Going::Detached {
                orphans,
            });
            lost.extend(at_stake.lost_with(&roots, &with_volumes(&roots, going)?));
        }
        let matters = |(_, loss): &(&Object, Loss)| {
            !question.only_protection || loss.why == MustStay::Protected
        };
        if let Some(error) = refusal("deleting", lost.into_iter().filter(matters).collect()) {
            return Ok((Gate::default(), Some(error)));
        }
    }

    let patched_away = match &step.action {
        Action::Patch(edit) => &edit.remove_finalizers[..],
        _ => &[],
    };
    let may_remove = question.before_force
        || step.policy.repairs(Repair::DeadNodePods)
        || !patched_away.is_empty();
    let terminating: Vec<_> = objects()
        .map(|(it, _)| &it.object)
        .filter(|it| it.is_terminating())
        .collect();
    let removal_losses = match with_volumes(&terminating, Going::Removed) {
        // It is not worth a sweep until a removal may follow.
        Err(Undecided::Needs(_)) if !may_remove => None,
        fallout => Some(at_stake.losses(&fallout?)),
    };
    let patched = terminating
        .iter()
        .filter(|it| patched_away.iter().any(|name| it.has_finalizer(name)));
    let lost = patched.filter_map(|it| Some((*it, *removal_losses.as_ref()?.get(it.uid())?)));
    if let Some(error) = refusal("removing the finalizers of", lost.collect()) {
        return Ok((Gate::default(), Some(error)));
    }
    let mut clearances = HashMap::with_capacity(included.len());
    for (observed, inclusion) in objects() {
        let object = &observed.object;
        let outside =
            (inclusion.confined && is_outside(step, object)).then_some(MustStay::OutsideNamespaces);
        let own = at_stake
            .must_stay(observed)
            .or(outside)
            .map(Refusal::Itself)
            .or(inclusion.wait_only.map(Refusal::WaitOnly));
        let act = own.or((!inclusion.is_root() || !step.writes()).then_some(Refusal::Unchecked));
        let remove = own.or(
            match removal_losses.as_ref().filter(|_| object.is_terminating()) {
                Some(losses) => losses
                    .get(object.uid())
                    .map(|loss| Refusal::Dependent(loss.why)),
                None => Some(Refusal::Unchecked),
            },
        );
        let [act, remove] = [act, remove].map(|refusal| refusal.map_or(Ok(()), Err));
        clearances.insert(
            object.uid().clone(),
            Clearance {
                act,
                remove,
                detachment: inclusion.detachment,
            },
        );
    }
    Ok((
        Gate {
            clearances,
            propagation,
        },
        None,
    ))
}

fn refusal(doing: &str, mut lost: Vec<(&Object, Loss<'_>)>) -> Option<StepError> {
    lost.sort_by_key(|(root, loss)| {
        (
            loss.why,
            loss.unread_owner.is_some(),
            root.id.sort_key(),
            loss.object.id.sort_key(),
        )
    });
    lost.dedup_by_key(|(root, loss)| (root.uid(), loss.object.uid()));
    let first = lost.first()?.1;
    lost.retain(|(_, loss)| {
        (loss.why, loss.unread_owner.is_some()) == (first.why, first.unread_owner.is_some())
    });
    let describe = |(root, loss): &(&Object, Loss<'_>)| {
        let (root, object) = (&root.id, &loss.object.id);
        let what = match loss.why {
            MustStay::Protected if root == object => {
                return format!("the owner {object} is protected");
            }
            MustStay::Protected => format!("the protected {object}"),
            MustStay::Kept => format!("the kept {object}"),
            MustStay::OutsideNamespaces => {
                format!("{object}, which is outside the step's namespaces")
            }
        };
        match loss.unread_owner {
            Some(owner) => format!(
                "{doing} {root} might also delete {what}, whose owner {} {} could not be read",
                owner.kind, owner.name
            ),
            None => format!("{doing} {root} would also delete {what}"),
        }
    };
    let found = first_few(lost.iter().map(describe), 5);
    let is_in_doubt = first.unread_owner.is_some();
    let remedy = match first.why {
        MustStay::Protected if is_in_doubt => {
            return Some(StepError::Protected(format!("{found}. {READ_THE_OWNER}")));
        }
        MustStay::Protected => return Some(StepError::Protected(found)),
        _ if is_in_doubt => Narrowing::ReadTheOwner,
        MustStay::Kept => Narrowing::Orphan,
        MustStay::OutsideNamespaces => Narrowing::AddTheNamespace,
    };
    Some(StepError::WouldTakeAlong { found, remedy })
}
