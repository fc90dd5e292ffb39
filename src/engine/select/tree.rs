//! Grows what is placed downwards, to all that goes with it. Pure.

use std::collections::{HashMap, HashSet};

use super::lineage::{Descent, Lineage, Objects, Placement, Placements, Role, ancestors};
use crate::plan::builtin::Builtin;
use crate::plan::catalog::FOREGROUND_DELETION;
use crate::plan::object::{Manager, Object, Uid};

pub struct Tree<'a> {
    pub lineage: &'a Lineage,
    pub seen: &'a Objects,
    pub descent: Descent,
    /// The roots are about to be deleted, if they are not terminating yet.
    pub doomed: bool,
    /// Follows a GitOps object to all that it applied, not only to what it is already deleting.
    pub cascades: bool,
    /// GitOps objects that will leave what they applied.
    pub inert: &'a HashSet<Uid>,
}

/// The placed objects that hold others without being their owner.
#[derive(Default)]
struct Holdings<'a> {
    namespaces: HashMap<&'a str, &'a Uid>,
    definitions: HashMap<(&'a str, &'a str), &'a Uid>,
    marks: HashMap<Manager, &'a Uid>,
}

impl<'a> Tree<'a> {
    pub fn grow(&self, placed: &mut Placements) {
        let mut holdings = Holdings::default();
        if self.descent == Descent::All {
            holdings.marks.extend(
                self.lineage
                    .marks
                    .iter()
                    .map(|(mark, uid)| (mark.clone(), uid)),
            );
        }
        let objects = self.seen.values().map(|seen| &seen.object);
        let (roots, mut rest): (Vec<_>, Vec<_>) =
            objects.partition(|it| placed.contains_key(it.uid()));
        roots.iter().for_each(|root| self.note(root, &mut holdings));
        let mut unplaced = usize::MAX;
        while rest.len() < unplaced {
            unplaced = rest.len();
            rest.retain(|object| {
                let parent = self.parent(object, placed, &holdings);
                let Some(placement) = parent
                    .and_then(|uid| Some(self.placement(uid, placed)?.child(Role::Dependent, uid)))
                else {
                    return true;
                };
                placed.insert(object.uid().clone(), placement);
                self.note(object, &mut holdings);
                false
            });
        }
        for root in roots {
            let parent = self
                .parent(root, placed, &holdings)
                .filter(|parent| {
                    *parent != root.uid() && ancestors(placed, parent).all(|it| it != root.uid())
                })
                .cloned();
            if let (Some(placement), Some(parent)) = (placed.get_mut(root.uid()), parent) {
                placement.parent = Some(parent);
            }
        }
    }

    fn note(&self, object: &'a Object, holdings: &mut Holdings<'a>) {
        let (name, uid) = (&*object.id.name, object.uid());
        if !self.doomed && !object.is_terminating() {
            return;
        }
        if object.is(Builtin::Namespace) {
            holdings.namespaces.insert(name, uid);
        } else if object.is(Builtin::CustomResourceDefinition) {
            holdings
                .definitions
                .extend(name.split_once('.').map(|kind| (kind, uid)));
        } else if !object.finalizers.is_empty() && !self.inert.contains(uid) {
            holdings.marks.extend(
                Manager::marks_left_by(&object.id)
                    .into_iter()
                    .map(|mark| (mark, uid)),
            );
        }
    }

    /// Of an object that is placed now, or was until it went.
    fn placement<'p>(&'p self, uid: &Uid, placed: &'p Placements) -> Option<&'p Placement> {
        let earlier = || {
            self.lineage
                .placements
                .get(uid)
                .or_else(|| self.lineage.applied.get(uid))
        };
        placed
            .get(uid)
            .or_else(|| earlier().filter(|_| !self.seen.contains_key(uid)))
    }

    fn parent(
        &self,
        object: &'a Object,
        placed: &Placements,
        holdings: &Holdings<'a>,
    ) -> Option<&'a Uid> {
        let takes_it = |owner: &Uid| {
            let waits = || {
                self.seen
                    .get(owner)
                    .is_some_and(|it| it.object.has_finalizer(FOREGROUND_DELETION))
            };
            self.placement(owner, placed)
                .is_some_and(|it| it.role != Role::Holder)
                && (self.descent == Descent::All || waits())
        };
        let owners = || object.owners.iter().map(|owner| &owner.uid);
        // The garbage collector spares an object for as long as one of its owners lives.
        let owner = owners()
            .find(|it| takes_it(it))
            .filter(|_| object.is_terminating() || owners().all(takes_it));
        let id = &object.id;
        let manager = object
            .manager
            .as_deref()
            .filter(|_| self.cascades || object.is_terminating());
        // A Kustomization may have applied its own namespace, which then waits for it.
        let is_inside = |uid: &&Uid| {
            let home = self
                .seen
                .get(*uid)
                .and_then(|it| it.object.id.namespace.as_deref());
            !self.cascades && object.is(Builtin::Namespace) && home == Some(&id.name)
        };
        owner
            .or_else(|| {
                holdings
                    .marks
                    .get(manager?)
                    .copied()
                    .filter(|it| !is_inside(it))
            })
            .or_else(|| {
                holdings
                    .definitions
                    .get(&(&*id.kind.plural, &*id.kind.group))
                    .copied()
            })
            .or_else(|| holdings.namespaces.get(id.namespace.as_deref()?).copied())
    }
}
