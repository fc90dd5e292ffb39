//! The objects that a step includes, and through whom.

use std::collections::{HashMap, HashSet};

use crate::catalog::Detachment;
use crate::model::{Manager, Uid};
use crate::observe::{Place, Scope};
use crate::rules::Unfinished;

pub type Included = HashMap<Uid, Inclusion>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Selected,
    /// The top owner of a selected object, under `delete_owners`.
    Owner,
    /// Goes because something else in the step does. Awaited, never deleted.
    Dependent,
    /// A dependent that a controller deletes in answer to a delete, as Kueue does a Workload's Pod.
    DeletedInTurn,
    /// A pod that keeps a claim from going.
    ClaimUser,
}

/// Why a step may only wait for an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum WaitOnly {
    /// It is cluster-scoped, and the step does not say which of its kind it means.
    Unqualified,
    /// It is a pod that may or may not be a release's.
    Unattributed,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Inclusion {
    pub role: Role,
    /// Parents never form a circle.
    pub parent: Option<Uid>,
    pub wave: i64,
    pub wait_only: Option<WaitOnly>,
    /// The step's `namespaces` limit it and its dependents. They do not limit what a GitOps object
    /// applied, what belongs to a selected claim, or the contents of a Namespace that the step names
    /// in full: deleting those is the very point of the step.
    pub confined: bool,
    /// Its deletion has begun, so it is included until it is gone, whatever its labels become.
    pub committed: bool,
    /// It is a GitOps manager, to be deleted without what it applied.
    pub detachment: Option<&'static Detachment>,
}

impl Inclusion {
    /// It waits for all other waves, even in a step that has no order of its own.
    pub const LAST_WAVE: i64 = i64::MIN;

    pub fn root(role: Role, wave: i64) -> Self {
        Self {
            role,
            parent: None,
            wave,
            wait_only: None,
            confined: true,
            committed: false,
            detachment: None,
        }
    }

    /// Of a dependent whose owners are gone. It comes before every wave.
    pub fn orphan() -> Self {
        Self::root(Role::Dependent, i64::MAX)
    }

    pub fn child(&self, role: Role, parent: &Uid) -> Self {
        Self {
            role,
            parent: Some(parent.clone()),
            committed: false,
            detachment: None,
            ..self.clone()
        }
    }

    /// Whether the step's own action is for it.
    pub fn is_root(&self) -> bool {
        matches!(self.role, Role::Selected | Role::Owner)
    }
}

/// What earlier surveys of a step found, so that dependents are still awaited once their owners
/// have gone.
#[derive(Debug, Default)]
pub struct History {
    /// Also those that are gone.
    pub included: Included,
    /// What a controller will delete because of them. Such an object is not awaited while it lives,
    /// and may vanish without ever being seen terminating; its dependents count once it has.
    pub expected: Included,
    /// The marks that included GitOps objects leave on what they apply.
    pub marks: HashMap<Manager, Uid>,
    /// What they have applied and may bill.
    pub applied_holders: HashSet<Uid>,
    /// Where their dependents may be.
    pub scope: Scope,
    /// Every list that has held one of them, and so must be read before the step may end.
    pub lists: Vec<Place>,
    /// The step has once gone without progress for its whole timeout.
    pub has_stalled: bool,
}

impl History {
    pub fn resuming(unfinished: &Unfinished) -> Self {
        let seed = |uid: &Uid| {
            let inclusion = Inclusion {
                committed: unfinished.stuck.contains(uid),
                confined: unfinished.confined,
                ..Inclusion::orphan()
            };
            (uid.clone(), inclusion)
        };
        Self {
            included: unfinished
                .owners
                .iter()
                .chain(&unfinished.stuck)
                .map(seed)
                .collect(),
            scope: unfinished.scope.clone(),
            ..Self::default()
        }
    }

    pub fn get(&self, uid: &Uid) -> Option<&Inclusion> {
        self.included.get(uid).or_else(|| self.expected.get(uid))
    }
}
