//! Which objects belong to a step, and through whom. Pure.

use std::collections::{HashMap, HashSet};

use super::tree::Tree;
use super::{Seen, Verdict};
use crate::engine::memory::{Reach, Trail};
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
    /// What those applied. Such an object is not awaited while it lives, and may vanish without
    /// ever being seen terminating; its dependents count once it has.
    pub applied: Placements,
    /// Where their dependents may be.
    pub reach: Reach,
}

impl Lineage {
    pub fn from_trail(trail: Option<&Trail>) -> Self {
        let Some(trail) = trail else {
            return Self::default();
        };
        let seed = |uid: &Uid| {
            let committed = trail.stuck.contains(uid);
            (
                uid.clone(),
                Placement {
                    committed,
                    ..Placement::root(Role::Dependent, i64::MAX, true)
                },
            )
        };
        Self {
            placements: trail.owners.iter().chain(&trail.stuck).map(seed).collect(),
            reach: trail.reach.clone(),
            ..Self::default()
        }
    }

    /// The objects that belong in their own right.
    pub fn roots(&self, seen: &Objects, sticky: bool) -> Placements {
        let is_gone = |uid: &Uid| !seen.contains_key(uid);
        // A ReplicaSet outlives its Deployment by a moment, and need not be selected itself.
        let is_going = |uid: &Uid| {
            let owners = seen.get(uid).map(|it| &it.object.owners);
            owners
                .is_none_or(|owners| !owners.is_empty() && owners.iter().all(|it| is_gone(&it.uid)))
        };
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
                    if seen.object.owners.iter().all(|owner| is_going(&owner.uid)) =>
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
                inert: &HashSet::new(),
            }
            .grow(placed);
        }
    }

    /// What the placed GitOps objects applied, with its descendants, less what is placed.
    pub fn applied_by(&self, seen: &Objects, placed: &Placements) -> Placements {
        let is_gitops = |uid| {
            seen.get(uid)
                .is_some_and(|it| !Manager::marks_left_by(&it.object.id).is_empty())
        };
        if !placed.keys().any(is_gitops) {
            return Placements::new();
        }
        let mut all = placed.clone();
        Tree {
            lineage: self,
            seen,
            descent: Descent::All,
            doomed: true,
            cascades: true,
            inert: &HashSet::new(),
        }
        .grow(&mut all);
        all.retain(|uid, _| !placed.contains_key(uid));
        all
    }
}

/// The protected objects that deleting the placed roots would take with it, each with its root.
pub fn threatened(
    seen: &Objects,
    placed: &Placements,
    descent: Descent,
    inert: &HashSet<Uid>,
) -> Vec<(Uid, Uid)> {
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
        inert,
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

#[cfg(test)]
mod tests {
    use super::super::testing::{Sample, objects, uid};
    use super::*;
    use crate::plan::builtin::Builtin;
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
        let found = |descent| {
            threatened(
                &seen,
                &Lineage::default().roots(&seen, true),
                descent,
                &HashSet::new(),
            )
        };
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
            ancestors(&placed, &uid("b")).collect::<Vec<_>>(),
            [&uid("a")]
        );
        assert_eq!(
            ancestors(&placed, &uid("a")).count(),
            0,
            "each would hold up the other"
        );
    }
}
