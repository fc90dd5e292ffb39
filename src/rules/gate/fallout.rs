//! All that goes with a write. Where that is in doubt, it is taken to go.

use std::collections::HashSet;

use super::must_stay::must_stay;
use crate::api::Builtin;
use crate::catalog::kinds as kind_catalog;
use crate::config::Propagation;
use crate::model::{Manager, Object, Uid};
use crate::observe::{Edge, Link, Presence, Read, Scope, Walk};
use crate::rules::Undecided;
use crate::rules::select::{Graph, Observed};
use crate::rules::undecided::require_sweep;

/// How the objects are made to go.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Going {
    Deleted(Propagation),
    /// They are terminating, and what holds them is taken away. Their controller then does nothing.
    Removed,
    /// The roots are GitOps managers that are detached, so their controllers prune nothing.
    Detached {
        orphans: bool,
    },
}

impl Going {
    fn leaves_owned_objects(self, object: &Object) -> bool {
        match self {
            Self::Deleted(propagation) => propagation == Propagation::Orphan,
            Self::Removed => object.has_finalizer("orphan"),
            Self::Detached { orphans } => orphans,
        }
    }

    fn controller_acts(self) -> bool {
        matches!(self, Self::Deleted(_))
    }

    fn takes_nothing(self, object: &Object) -> bool {
        let kind = &object.id.kind;
        let has_controller = Manager::is_gitops(kind) || kind_catalog::job_record(kind).is_some();
        self.leaves_owned_objects(object)
            && !(object.is_container()
                || object.is(Builtin::Service)
                || self.controller_acts() && has_controller)
    }
}

/// It has an answer only once every place in which something could go with them has been swept.
pub fn fallout<'a>(
    graph: &Graph<'a>,
    objects: &[&'a Object],
    going: Going,
) -> Result<Walk<'a>, Undecided> {
    let snapshot = graph.snapshot;
    let seeds: HashSet<_> = objects.iter().map(|it| it.uid()).collect();
    let follows = |edge: &Edge<'a>, reached: &HashSet<&'a Uid>| {
        let seed = seeds.get(edge.parent).and_then(|uid| snapshot.object(uid));
        match edge.link {
            Link::OwnerReference => {
                let stays = |owner| match snapshot.presence(owner, edge.child) {
                    Presence::Present(it) => {
                        !it.object.is_terminating() && !reached.contains(&owner.uid)
                    }
                    Presence::Absent | Presence::Unknown => false,
                };
                !seed.is_some_and(|it| going.leaves_owned_objects(it))
                    && !edge.child.owners.iter().any(stays)
            }
            Link::Namespace | Link::Definition | Link::Endpoints | Link::Reclaimed => true,
            _ if seed.is_some() && !going.controller_acts() => false,
            Link::InTurn => true,
            Link::Tracked | Link::Listed => !snapshot
                .applied
                .get(edge.parent)
                .is_some_and(|it| it.is_left),
        }
    };
    let walk = graph.walk(seeds.iter().copied(), follows);

    let taken = walk.first_edges.iter().map(|edge| edge.child);
    let all: Vec<_> = objects
        .iter()
        .copied()
        .filter(|it| !going.takes_nothing(it))
        .chain(taken)
        .collect();
    let mut scope = Scope::default();
    all.iter().for_each(|it| scope.include_dependents_of(it));
    require_sweep(&snapshot.coverage, &scope)?;
    let is_unread_manager = |it: &&&Object| {
        Manager::is_gitops(&it.id.kind)
            && !snapshot.applied.contains_key(it.uid())
            && (going.controller_acts() || !seeds.contains(it.uid()))
    };
    let unread: Vec<_> = all
        .iter()
        .filter(is_unread_manager)
        .map(|it| it.id.clone())
        .collect();
    if !unread.is_empty() && snapshot.iter().any(may_be_at_stake) {
        return Err(Undecided::Needs(Read::Applied(unread)));
    }
    Ok(walk)
}

/// Every cluster has protected system namespaces, which alone are not worth a read of each Application.
fn may_be_at_stake(it: &Observed) -> bool {
    let is_unmarked_system_namespace = it.object.is(Builtin::Namespace)
        && (&*it.object.id.name == "default" || it.object.id.name.starts_with("kube-"))
        && it.object.manager.is_none()
        && it.argo_instance.is_none();
    must_stay(it).is_some() && !is_unmarked_system_namespace
}
