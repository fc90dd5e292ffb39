//! The dependents that a step waits for, and the parent of each object.

use std::collections::{HashMap, HashSet};

use super::{Graph, History, Included, Inclusion, Role, Verdict};
use crate::api::Builtin;
use crate::catalog::{FOREGROUND_DELETION, kinds as kind_catalog};
use crate::model::{Manager, Object, Uid};
use crate::observe::{Edge, Link, Listing, Place, Presence, Walk};
use crate::report::KeptReason;
use crate::rules::PreparedStep;
use crate::rules::step::Awaited;

pub struct Dependents<'a, 'g> {
    pub step: &'a PreparedStep,
    pub graph: &'a Graph<'g>,
    pub history: &'g History,
}

impl<'g> Dependents<'_, 'g> {
    pub fn include(&self, included: &mut Included) {
        if self.step.awaited() == Awaited::None {
            return;
        }
        self.include_what_gone_managers_applied(included);
        let walk = self.walk(included, false);
        self.add(&walk, included);
        link_parents(walk.edges, included);
    }

    /// What a controller will delete because of the included objects, and has not begun to.
    pub fn expected(&self, included: &Included) -> Included {
        let has_controller = |it: &Object| {
            Manager::is_gitops(&it.id.kind) || kind_catalog::job_record(&it.id.kind).is_some()
        };
        let mut objects = included
            .keys()
            .filter_map(|uid| self.graph.snapshot.object(uid));
        if self.step.awaited() != Awaited::All || !objects.any(has_controller) {
            return Included::new();
        }
        let mut all = included.clone();
        self.add(&self.walk(included, true), &mut all);
        all.retain(|uid, _| !included.contains_key(uid));
        all
    }

    fn include_what_gone_managers_applied(&self, included: &mut Included) {
        let snapshot = self.graph.snapshot;
        let is_gone =
            |uid: &Uid| self.step.awaited() == Awaited::All && snapshot.get(uid).is_none();
        for (mark, uid) in self.history.marks.iter().filter(|(_, uid)| is_gone(uid)) {
            let Some(manager) = self.history.get(uid) else {
                continue;
            };
            for object in self
                .graph
                .tracked_by(mark)
                .into_iter()
                .filter(|it| it.is_terminating())
            {
                let inclusion = Inclusion {
                    confined: false,
                    ..manager.child(Role::Dependent, uid)
                };
                included.entry(object.uid().clone()).or_insert(inclusion);
            }
        }
    }

    /// A descendant goes only with the last of its owners, and the sweep of its namespace does not
    /// show whether a cluster-scoped one exists.
    pub fn unread_owners(&self, included: &Included) -> Vec<Place> {
        let snapshot = self.graph.snapshot;
        let coverage = &snapshot.coverage;
        let mut unread = Vec::new();
        for object in snapshot
            .iter()
            .map(|it| &it.object)
            .filter(|it| it.owners.len() > 1)
        {
            let kinds = (object.owners.iter())
                .filter_map(|it| coverage.served.find(&it.kind, it.group()))
                .filter(|it| {
                    !it.namespaced && matches!(coverage.listing(it, None), Listing::NotAsked)
                });
            unread.extend(kinds.map(|kind| (object.uid(), kind)));
        }
        if unread.is_empty() {
            return Vec::new();
        }
        let beneath = self.graph.walk(self.seeds(included), |edge, _| {
            edge.link == Link::OwnerReference
        });
        let descendants: HashSet<_> = beneath
            .first_edges
            .iter()
            .map(|it| it.child.uid())
            .collect();
        unread.retain(|(uid, _)| descendants.contains(uid));
        unread
            .into_iter()
            .map(|(_, kind)| (kind.clone(), None))
            .collect()
    }

    fn walk(&self, included: &Included, ahead: bool) -> Walk<'g> {
        self.graph.walk(self.seeds(included), |edge, reached| {
            self.follows(edge, reached, ahead)
        })
    }

    /// What is included, and what was until it went.
    fn seeds(&self, included: &Included) -> impl Iterator<Item = &'g Uid> {
        let snapshot = self.graph.snapshot;
        let present = included
            .keys()
            .filter_map(|uid| snapshot.object(uid))
            .map(Object::uid);
        let earlier = self
            .history
            .included
            .keys()
            .chain(self.history.expected.keys());
        let gone = earlier.filter(|uid| snapshot.get(uid).is_none());
        present.chain(gone)
    }

    /// With `ahead`, also to what a controller has not yet begun to delete.
    fn follows(&self, edge: &Edge<'_>, reached: &HashSet<&Uid>, ahead: bool) -> bool {
        let (snapshot, child) = (self.graph.snapshot, edge.child);
        let parent = snapshot.object(edge.parent);
        let parent_is_going =
            self.step.deletion().is_some() || parent.is_none_or(Object::is_terminating);
        let awaits_all = self.step.awaited() == Awaited::All;
        if snapshot
            .get(child.uid())
            .is_some_and(|it| it.mark.verdict == Verdict::Kept(KeptReason::KeepFilter))
        {
            return false;
        }
        match edge.link {
            Link::OwnerReference => {
                let is_awaited_by = |uid: &Uid| {
                    awaits_all
                        || snapshot
                            .object(uid)
                            .is_some_and(|it| it.has_finalizer(FOREGROUND_DELETION))
                };
                // The garbage collector spares an object for as long as one of its owners lives.
                let mut owners = child.owners.iter();
                is_awaited_by(edge.parent)
                    && (child.is_terminating()
                        || owners.all(|it| {
                            (reached.contains(&it.uid) && is_awaited_by(&it.uid))
                                || matches!(snapshot.presence(it, child), Presence::Absent)
                        }))
            }
            Link::Namespace | Link::Definition => parent_is_going || ahead,
            // A Kustomization may have applied its own namespace, which then waits for it.
            Link::Tracked => {
                let is_its_home = child.is(Builtin::Namespace)
                    && parent.is_some_and(|it| it.id.namespace.as_ref() == Some(&child.id.name));
                ahead || (parent_is_going && child.is_terminating() && !is_its_home)
            }
            Link::InTurn => awaits_all && parent_is_going && (ahead || child.is_terminating()),
            Link::Listed | Link::Endpoints | Link::Reclaimed => false,
        }
    }

    fn add(&self, walk: &Walk<'_>, included: &mut Included) {
        for edge in &walk.first_edges {
            let Some(parent) = included
                .get(edge.parent)
                .or_else(|| self.history.get(edge.parent))
            else {
                continue;
            };
            let role = if edge.link == Link::InTurn {
                Role::DeletedInTurn
            } else {
                Role::Dependent
            };
            let inclusion = Inclusion {
                parent: None,
                confined: parent.confined && !edge.link.is_gitops(),
                ..parent.child(role, edge.parent)
            };
            included.insert(edge.child.uid().clone(), inclusion);
        }
    }
}

/// Gives each object its closest parent that closes no circle, so that some object is always a leaf.
fn link_parents(mut edges: Vec<Edge<'_>>, included: &mut Included) {
    let is_root = |edge: &Edge<'_>| {
        included
            .get(edge.child.uid())
            .is_some_and(Inclusion::is_root)
    };
    // A Pod that the step deletes itself goes before its Workload, not with it.
    edges.retain(|edge| edge.link != Link::InTurn || !is_root(edge));
    edges.sort_by_cached_key(|edge| (is_root(edge), edge.link, edge.child.uid(), edge.parent));
    // From an object to one above it, shortened as it is used.
    let mut above = HashMap::<&Uid, &Uid>::new();
    for edge in edges {
        let child = edge.child.uid();
        let Some(inclusion) = included.get_mut(child).filter(|it| it.parent.is_none()) else {
            continue;
        };
        let mut top = edge.parent;
        while let Some(&next) = above.get(top) {
            if let Some(&higher) = above.get(next) {
                above.insert(top, higher);
            }
            top = next;
        }
        if top != child {
            above.insert(child, top);
            inclusion.parent = Some(edge.parent.clone());
        }
    }
}
