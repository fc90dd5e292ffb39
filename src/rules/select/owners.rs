//! The owners above a step's matches: those that `delete_owners` deletes, and those that would
//! make a match again.

use std::collections::{BTreeSet, HashSet};

use super::{Graph, Included, Inclusion, NamedByKeep, Observed, Role, Snapshot, Verdict};
use crate::api::{Builtin, KindPattern};
use crate::model::{Object, Owner, Uid};
use crate::observe::{Link, Presence};
use crate::report::{Kept, KeptReason};
use crate::rules::undecided::require;
use crate::rules::{PreparedStep, Undecided};

/// Includes the top owner of each match. A match beneath a kept owner would only come back, so it
/// is kept too, and given here.
pub fn include_top_owners(
    step: &PreparedStep,
    graph: &Graph<'_>,
    included: &mut Included,
) -> Result<Vec<Kept>, Undecided> {
    let snapshot = graph.snapshot;
    let mut kept = Vec::new();
    let mut climb = Climb::from(step, snapshot, included)?;
    if !climb.kept.is_empty() {
        for reason in [KeptReason::HelmKeeps, KeptReason::KeepFilter] {
            let owners = climb.kept.iter().filter(|it| it.1 == reason).map(|it| it.0);
            let beneath = graph.walk(owners, |edge, _| {
                edge.link == Link::OwnerReference
                    && deciding_owners(snapshot, edge.child).any(|it| it.uid == *edge.parent)
            });
            for object in beneath
                .reached
                .iter()
                .filter_map(|uid| snapshot.object(uid))
            {
                let is_unbegun =
                    |it: &Inclusion| it.is_root() && !it.committed && !object.is_terminating();
                let is_match = included.get(object.uid()).is_some_and(is_unbegun)
                    && included.remove(object.uid()).is_some();
                if is_match || climb.kept.contains(&(object.uid(), reason)) {
                    kept.push(Kept {
                        object: object.id.clone(),
                        reason,
                    });
                }
            }
        }
        climb = Climb::from(step, snapshot, included)?;
    }
    for (uid, inclusion) in climb.tops {
        if !included.get(uid).is_some_and(Inclusion::is_root) {
            included.insert(uid.clone(), inclusion);
        }
    }
    Ok(kept)
}

#[derive(Default)]
struct Climb<'a> {
    tops: Vec<(&'a Uid, Inclusion)>,
    kept: BTreeSet<(&'a Uid, KeptReason)>,
}

impl<'a> Climb<'a> {
    /// One level at a time, since each names the kinds to list for the next.
    fn from(
        step: &PreparedStep,
        snapshot: &'a Snapshot,
        included: &Included,
    ) -> Result<Self, Undecided> {
        let as_owner = |it: &Inclusion| Inclusion {
            confined: it.confined,
            ..Inclusion::root(Role::Owner, it.wave)
        };
        let matches = included.iter().filter(|(_, it)| it.role == Role::Selected);
        let mut level: Vec<_> = matches
            .filter_map(|(uid, it)| Some((snapshot.object(uid)?, as_owner(it))))
            .collect();
        let mut visited: HashSet<_> = level.iter().map(|(object, _)| object.uid()).collect();
        let mut climb = Self::default();
        while !level.is_empty() {
            require_owners(snapshot, level.iter().map(|(object, _)| *object))?;
            for (object, inclusion) in std::mem::take(&mut level) {
                let mut is_top = true;
                for owner in
                    deciding_owners(snapshot, object).filter_map(|it| snapshot.get(&it.uid))
                {
                    if !may_be_deleted_as_owner(step, owner, object) {
                        continue;
                    }
                    is_top = false;
                    if let Some(reason) = kept_reason(owner) {
                        climb.kept.insert((owner.object.uid(), reason));
                    } else if visited.insert(owner.object.uid()) {
                        level.push((&owner.object, inclusion.clone()));
                    }
                }
                climb
                    .tops
                    .extend(is_top.then_some((object.uid(), inclusion)));
            }
        }
        Ok(climb)
    }
}

fn require_owners<'a>(
    snapshot: &Snapshot,
    objects: impl Iterator<Item = &'a Object>,
) -> Result<(), Undecided> {
    let kinds = objects.flat_map(|object| {
        deciding_owners(snapshot, object)
            .map(|it| (&*it.kind, it.group(), object.id.namespace.as_deref()))
    });
    let mut places = Vec::new();
    for (kind, group, namespace) in kinds.collect::<BTreeSet<_>>() {
        for kind in snapshot
            .coverage
            .served
            .resolve(&KindPattern::exactly(kind, group))?
        {
            let namespace = namespace.filter(|_| kind.namespaced).map(String::from);
            places.push((kind, namespace));
        }
    }
    require(&snapshot.coverage, &places)
}

/// The controller if there is one: other owners do not recreate the object.
fn deciding_owners<'a>(
    snapshot: &Snapshot,
    object: &'a Object,
) -> impl Iterator<Item = &'a Owner> + use<'a> {
    let owners = snapshot.owners(object);
    let has_controller = owners.iter().any(|owner| owner.controller);
    owners
        .iter()
        .filter(move |owner| owner.controller || !has_controller)
}

/// A protected owner is not among these: the gate refuses the whole step for it.
fn kept_reason(owner: &Observed) -> Option<KeptReason> {
    match owner.mark.verdict {
        Verdict::Kept(reason) if reason != KeptReason::Protected => Some(reason),
        _ => (owner.mark.named_by_keep != NamedByKeep::No).then_some(KeptReason::KeepFilter),
    }
}

fn may_be_deleted_as_owner(step: &PreparedStep, owner: &Observed, of: &Object) -> bool {
    let leaves_the_namespaces =
        step.is_narrowed() && of.id.kind.namespaced && !owner.object.id.kind.namespaced;
    // A Node owns its mirror pods, and nobody who selects those means the Node.
    let is_infrastructure = owner.object.is_container() || owner.object.is(Builtin::Node);
    let is_spared = owner.mark.is_in_release || matches!(owner.mark.verdict, Verdict::Spared(_));
    !leaves_the_namespaces && !is_infrastructure && !is_spared
}

/// The top owner of an object, which would make it again.
pub struct Maker<'a> {
    pub owner: &'a Owner,
    /// It, or an owner in between, is on its way out and will soon stop.
    pub is_leaving: bool,
}

pub fn maker<'a>(
    snapshot: &'a Snapshot,
    included: &Included,
    object: &'a Object,
) -> Option<Maker<'a>> {
    /// Far above any real chain. It only bounds the cost of a circle or a contrived one.
    const HIGHEST: usize = 32;
    let (mut maker, mut below) = (None::<Maker>, object);
    for _ in 0..HIGHEST {
        // Kueue gives a StatefulSet's Workload both the StatefulSet and its pods as owners.
        let Some(owner) = deciding_owners(snapshot, below).min_by_key(|it| &*it.kind == "Pod")
        else {
            break;
        };
        let presence = snapshot.presence(owner, below);
        let is_leaving = maker.is_some_and(|it| it.is_leaving)
            || included.contains_key(&owner.uid)
            || match presence {
                Presence::Present(it) => it.object.is_terminating(),
                Presence::Absent => true,
                Presence::Unknown => false,
            };
        maker = Some(Maker { owner, is_leaving });
        let Presence::Present(above) = presence else {
            break;
        };
        below = &above.object;
    }
    maker
}
