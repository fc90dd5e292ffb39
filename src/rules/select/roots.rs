//! The objects that a step includes in their own right.

use super::clause::Attribution;
use super::{Graph, History, Included, Inclusion, Observed, Role, Snapshot, Verdict, WaitOnly};
use crate::model::{Object, Owner, Uid};
use crate::observe::Presence;
use crate::rules::step::Awaited;
use crate::rules::{PreparedStep, StepError};

pub fn roots(
    step: &PreparedStep,
    snapshot: &Snapshot,
    history: &History,
) -> Result<Included, StepError> {
    let mut included = Included::new();
    for Observed { object, mark, .. } in snapshot.iter() {
        let before = (history.included.get(object.uid()))
            .filter(|it| it.committed && step.awaited() != Awaited::None);
        let inclusion = match (mark.verdict, before) {
            (Verdict::Selected { wave: None, .. }, _) => return Err(bad_wave(step, object)),
            (
                Verdict::Selected {
                    wave: Some(wave),
                    is_qualified,
                    confined,
                },
                _,
            ) => Inclusion {
                wait_only: (!is_qualified).then_some(WaitOnly::Unqualified),
                confined,
                committed: before.is_some(),
                ..Inclusion::root(Role::Selected, wave)
            },
            (_, Some(before)) => Inclusion {
                parent: None,
                ..before.clone()
            },
            (Verdict::ReleaseDependent(Attribution::Certain), _)
                if has_lost_its_owners(snapshot, object, true) =>
            {
                Inclusion::orphan()
            }
            (Verdict::ReleaseDependent(Attribution::Possible), _)
                if has_lost_its_owners(snapshot, object, object.is_terminating()) =>
            {
                Inclusion {
                    wait_only: Some(WaitOnly::Unattributed),
                    ..Inclusion::orphan()
                }
            }
            _ => match history.expected.get(object.uid()) {
                Some(expected)
                    if expected.role == Role::DeletedInTurn && object.is_terminating() =>
                {
                    Inclusion {
                        parent: None,
                        ..expected.clone()
                    }
                }
                _ => continue,
            },
        };
        included.insert(object.uid().clone(), inclusion);
    }
    Ok(included)
}

/// A ReplicaSet outlives its Deployment by a moment, so the owners' owners count too. An owner
/// that could not be read is taken to be gone only `if_unknown`.
pub fn has_lost_its_owners(snapshot: &Snapshot, object: &Object, if_unknown: bool) -> bool {
    let is_gone = |owner: &Owner, of: &Object| match snapshot.presence(owner, of) {
        Presence::Present(_) => false,
        Presence::Absent => true,
        Presence::Unknown => if_unknown,
    };
    let is_going = |owner: &Owner| match snapshot.object(&owner.uid) {
        Some(it) => !it.owners.is_empty() && it.owners.iter().all(|above| is_gone(above, it)),
        None => is_gone(owner, object),
    };
    object.owners.iter().all(is_going)
}

fn bad_wave(step: &PreparedStep, object: &Object) -> StepError {
    StepError::BadWave {
        object: object.id.to_string(),
        annotation: step
            .deletion()
            .and_then(|it| it.order_by.clone())
            .unwrap_or_default(),
    }
}

/// Kubernetes makes a Service's Endpoints again for as long as the Service exists, even while it is
/// terminating, and then deletes them itself. No owner reference says so.
/// <https://github.com/kubernetes/kubernetes/blob/master/pkg/controller/endpoint/endpoints_controller.go>
pub fn leave_endpoints_to_their_service(graph: &Graph<'_>, included: &mut Included) {
    let child = |(uid, inclusion): (&Uid, &Inclusion)| {
        let endpoints = graph.endpoints_of(graph.snapshot.object(uid)?)?.uid();
        (inclusion.is_root() && included.contains_key(endpoints))
            .then(|| (endpoints.clone(), inclusion.child(Role::Dependent, uid)))
    };
    let children: Vec<_> = included.iter().filter_map(child).collect();
    included.extend(children);
}
