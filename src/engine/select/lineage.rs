//! Which objects belong to a step, and through whom. Pure.

use std::collections::HashMap;

use super::{Seen, Verdict};
use crate::engine::memory::{Reach, Trail};
use crate::plan::builtin::Builtin;
use crate::plan::catalog::FOREGROUND_DELETION;
use crate::plan::object::{Manager, Object, Uid};

pub type Objects = HashMap<Uid, Box<Seen>>;
pub type Placements = HashMap<Uid, Placement>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Selected.
    Target,
    /// The top owner of a target, under `delete_owners`.
    Owner,
    /// Goes because something else in the step does. Awaited, never deleted.
    Dependent,
    /// A pod that keeps a claim from going.
    Holder,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Placement {
    pub role: Role,
    pub parent: Option<Uid>,
    pub wave: i64,
    pub forceable: bool,
    /// Its deletion has begun, so it belongs until it is gone, whatever its labels become.
    pub committed: bool,
}

impl Placement {
    pub fn root(role: Role, wave: i64, forceable: bool) -> Self {
        Self {
            role,
            parent: None,
            wave,
            forceable,
            committed: false,
        }
    }

    pub fn child(&self, role: Role, parent: &Uid) -> Self {
        Self {
            parent: Some(parent.clone()),
            ..Self::root(role, self.wave, self.forceable)
        }
    }

    pub fn is_root(&self) -> bool {
        matches!(self.role, Role::Target | Role::Owner)
    }
}

/// Which descendants count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Descent {
    None,
    /// Only those that their parent waits for.
    Structural,
    All,
}

/// Everything that has ever belonged to the step, so that dependents outlive their owners' going.
#[derive(Debug, Default)]
pub struct Lineage {
    pub placements: Placements,
    /// The marks that GitOps objects among them leave on what they apply.
    pub marks: HashMap<Manager, Uid>,
    /// Where their dependents may be.
    pub reach: Reach,
}

impl Lineage {
    pub fn from_trail(trail: Option<&Trail>) -> Self {
        let Some(trail) = trail else {
            return Self::default();
        };
        let seed = |uid: &Uid| {
            (
                uid.clone(),
                Placement::root(Role::Dependent, i64::MAX, true),
            )
        };
        Self {
            placements: trail.owners.iter().map(seed).collect(),
            marks: HashMap::new(),
            reach: trail.reach.clone(),
        }
    }

    /// The objects that belong in their own right.
    pub fn roots(&self, seen: &Objects, sticky: bool) -> Placements {
        let is_gone = |uid: &Uid| !seen.contains_key(uid);
        let place = |seen: &Seen| {
            let before = self
                .placements
                .get(seen.object.uid())
                .filter(|it| sticky && it.committed);
            match (seen.verdict, before) {
                (Verdict::Selected { wave, forceable }, _) => Some(Placement {
                    committed: before.is_some(),
                    ..Placement::root(Role::Target, wave.unwrap_or_default(), forceable)
                }),
                (_, Some(before)) => Some(before.clone()),
                (Verdict::Heir, _)
                    if seen.object.owners.iter().all(|owner| is_gone(&owner.uid)) =>
                {
                    Some(Placement::root(Role::Dependent, i64::MAX, true))
                }
                _ => None,
            }
        };
        seen.iter()
            .filter_map(|(uid, seen)| Some((uid.clone(), place(seen)?)))
            .collect()
    }

    /// Adds the descendants of what is placed, and links every object to its parent.
    /// `doomed` says that the roots are about to be deleted, if they are not terminating yet.
    pub fn descend(&self, seen: &Objects, placed: &mut Placements, descent: Descent, doomed: bool) {
        if descent != Descent::None {
            Tree {
                lineage: self,
                seen,
                descent,
                doomed,
                cascades: false,
            }
            .grow(placed);
        }
    }
}

/// The protected objects that deleting the placed roots would take with it, each with its root.
pub fn threatened(seen: &Objects, placed: &Placements, descent: Descent) -> Vec<(Uid, Uid)> {
    let is_at_risk = |object: &Object| object.protected && !object.is_terminating();
    if !seen.values().any(|seen| is_at_risk(&seen.object)) {
        return Vec::new();
    }
    let is_undeleted = |uid: &Uid| seen.get(uid).is_some_and(|it| !it.object.is_terminating());
    let mut placed: Placements = (placed.iter())
        .filter(|(uid, placement)| placement.is_root() && is_undeleted(uid))
        .map(|(uid, placement)| (uid.clone(), Placement::root(placement.role, 0, false)))
        .collect();
    let cascades = descent == Descent::All;
    Tree {
        lineage: &Lineage::default(),
        seen,
        descent,
        doomed: true,
        cascades,
    }
    .grow(&mut placed);
    let at_risk = placed
        .keys()
        .filter(|uid| seen.get(uid).is_some_and(|it| is_at_risk(&it.object)));
    let mut found: Vec<_> = at_risk
        .map(|uid| {
            (
                uid.clone(),
                ancestors(&placed, uid).last().unwrap_or(uid).clone(),
            )
        })
        .collect();
    found.sort();
    found
}

/// Parent first. Bounded, since owner references can form a circle.
pub fn ancestors<'a>(placed: &'a Placements, uid: &'a Uid) -> impl Iterator<Item = &'a Uid> {
    const DEEPEST: usize = 32;
    let parent = |uid: &Uid| placed.get(uid)?.parent.as_ref();
    std::iter::successors(parent(uid), move |uid| parent(uid))
        .take_while(move |it| *it != uid)
        .take(DEEPEST)
}

struct Tree<'a> {
    lineage: &'a Lineage,
    seen: &'a Objects,
    descent: Descent,
    doomed: bool,
    /// Follows a GitOps object to all that it applied, not only to what it is already deleting.
    cascades: bool,
}

/// The placed objects that hold others without being their owner.
#[derive(Default)]
struct Holdings<'a> {
    namespaces: HashMap<&'a str, &'a Uid>,
    definitions: HashMap<(&'a str, &'a str), &'a Uid>,
    marks: HashMap<Manager, &'a Uid>,
}

impl<'a> Tree<'a> {
    fn grow(&self, placed: &mut Placements) {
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
                .filter(|parent| *parent != root.uid())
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
        } else if !object.finalizers.is_empty() {
            holdings.marks.extend(
                Manager::marks_left_by(&object.id)
                    .into_iter()
                    .map(|mark| (mark, uid)),
            );
        }
    }

    /// Of an object that is placed now, or was until it went.
    fn placement<'p>(&'p self, uid: &Uid, placed: &'p Placements) -> Option<&'p Placement> {
        placed.get(uid).or_else(|| {
            self.lineage
                .placements
                .get(uid)
                .filter(|_| !self.seen.contains_key(uid))
        })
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
        owner
            .or_else(|| holdings.marks.get(manager?).copied())
            .or_else(|| {
                holdings
                    .definitions
                    .get(&(&*id.kind.plural, &*id.kind.group))
                    .copied()
            })
            .or_else(|| holdings.namespaces.get(id.namespace.as_deref()?).copied())
    }
}

#[cfg(test)]
mod tests {
    use super::super::testing::{Sample, objects, uid};
    use super::*;
    use crate::plan::words::join;

    fn names(placed: &Placements) -> String {
        let mut names: Vec<_> = placed.keys().map(|uid| &*uid.0).collect();
        names.sort();
        join(names, " ")
    }

    fn place(lineage: &Lineage, seen: &Objects, descent: Descent) -> Placements {
        let mut placed = lineage.roots(seen, true);
        lineage.descend(seen, &mut placed, descent, false);
        placed
    }

    #[test]
    fn dependents_are_those_that_the_garbage_collector_will_take() {
        let seen = objects([
            Sample::new("top").selected(),
            Sample::new("other"),
            Sample::new("child").owned_by(&["top"]),
            Sample::new("grandchild").owned_by(&["child"]),
            Sample::new("shared").owned_by(&["top", "other"]),
            Sample::new("shared-dying")
                .owned_by(&["top", "other"])
                .terminating(),
            Sample::new("stranger").owned_by(&["other"]).terminating(),
        ]);
        let lineage = Lineage::default();
        assert_eq!(
            names(&place(&lineage, &seen, Descent::All)),
            "child grandchild shared-dying top"
        );
        assert_eq!(names(&place(&lineage, &seen, Descent::Structural)), "top");
    }

    #[test]
    fn a_parent_that_waits_is_followed_even_without_dependents() {
        let seen = objects([
            Sample::new("top")
                .selected()
                .terminating()
                .finalizers(&["foregroundDeletion"]),
            Sample::new("child").owned_by(&["top"]),
            Sample::of(Builtin::Namespace, "dying")
                .selected()
                .terminating(),
            Sample::of(Builtin::Namespace, "alive").selected(),
            Sample::new("in-dying").within("dying"),
            Sample::new("in-alive").within("alive"),
        ]);
        assert_eq!(
            names(&place(&Lineage::default(), &seen, Descent::Structural)),
            "alive child dying in-dying top"
        );
    }

    #[test]
    fn a_remembered_owner_counts_only_once_it_is_gone() {
        let trail = Trail {
            owners: [uid("gone"), uid("unselected")].into(),
            ..Trail::default()
        };
        let seen = objects([
            Sample::new("unselected"),
            Sample::new("orphan").owned_by(&["gone"]),
            Sample::new("bystander").owned_by(&["unselected"]),
        ]);
        assert_eq!(
            names(&place(
                &Lineage::from_trail(Some(&trail)),
                &seen,
                Descent::All
            )),
            "orphan"
        );
    }

    #[test]
    fn protected_descendants_are_found_through_owners_and_namespaces() {
        let seen = objects([
            Sample::new("top").selected(),
            Sample::new("middle").owned_by(&["top"]),
            Sample::new("a").owned_by(&["middle"]).protected(),
            Sample::of(Builtin::Namespace, "space").selected(),
            Sample::new("b").within("space").protected(),
            Sample::new("safe").protected(),
        ]);
        let found = |descent| threatened(&seen, &Lineage::default().roots(&seen, true), descent);
        assert_eq!(
            found(Descent::All),
            [(uid("a"), uid("top")), (uid("b"), uid("space"))]
        );
        assert_eq!(found(Descent::Structural), [(uid("b"), uid("space"))]);
    }

    #[test]
    fn owners_in_a_circle_end() {
        let seen = objects([
            Sample::new("a").selected().owned_by(&["b"]),
            Sample::new("b").owned_by(&["a"]),
        ]);
        let placed = place(&Lineage::default(), &seen, Descent::All);
        assert_eq!(
            ancestors(&placed, &uid("a")).collect::<Vec<_>>(),
            [&uid("b")]
        );
    }
}
