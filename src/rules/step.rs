//! A step, with what is worked out for it before it runs.

use std::collections::{BTreeMap, HashSet};
use std::ops::Deref;
use std::sync::Arc;

use super::DrainRules;
use crate::api::{Glob, Kind, NamespacedName, any_matches};
use crate::catalog;
use crate::config::Edit;
use crate::config::{Action, Cleaning, Deletion, Key, Policy, Selection, Step, Until};
use crate::helm::record::Installed;
use crate::model::{Identity, Uid};

pub struct PreparedStep {
    pub step: Step,
    /// Under which it leaves a note for its retry. A step that the plan does not name has none.
    pub key: Option<Key>,
    pub selector: Selector,
    /// Its `controllers` are only the guarded release's workloads, which need not serve its objects.
    pub inherits_controllers: bool,
}

/// What chooses a step's objects.
pub enum Selector {
    /// Its selections alone.
    Written,
    /// Its selections, less what a guard spares.
    Drain(DrainRules),
    /// It has no selections. What goes is derived anew from each snapshot.
    Clean(Box<CleanRules>),
}

/// Which dependents a step waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Awaited {
    None,
    /// Only the dependents that their parent itself waits for.
    Blocking,
    All,
}

impl Deref for PreparedStep {
    type Target = Step;

    fn deref(&self) -> &Step {
        &self.step
    }
}

impl From<Step> for PreparedStep {
    fn from(step: Step) -> Self {
        Self {
            step,
            key: None,
            selector: Selector::Written,
            inherits_controllers: false,
        }
    }
}

impl PreparedStep {
    pub fn looking_at(selections: Vec<Selection>) -> Self {
        Step::looking_at(selections).into()
    }

    /// A step that deletes one object, by its name.
    pub fn deleting(id: &Identity, policy: Policy) -> Self {
        let only_it = Selection::only(id);
        Step::new(Action::Delete(Deletion::default()), vec![only_it], policy).into()
    }

    pub fn drain(&self) -> Option<&DrainRules> {
        match &self.selector {
            Selector::Drain(rules) => Some(rules),
            _ => None,
        }
    }

    pub fn cleaning(&self) -> Option<&CleanRules> {
        match &self.selector {
            Selector::Clean(rules) => Some(rules),
            _ => None,
        }
    }

    pub fn is_patch(&self) -> bool {
        matches!(self.action, Action::Patch(_))
    }

    /// Whether its patch is the one that pauses GitOps objects of this kind.
    pub fn pauses(&self, kind: &Kind) -> bool {
        let Action::Patch(Edit {
            merge: Some(merge), ..
        }) = &self.action
        else {
            return false;
        };
        catalog::manager(kind).is_some_and(|it| it.pause == merge.0)
    }

    pub fn awaited(&self) -> Awaited {
        if self.until == Until::NoFinalizers || self.is_patch() {
            Awaited::None
        } else if self.dependents {
            Awaited::All
        } else {
            Awaited::Blocking
        }
    }

    pub fn deletes_owners(&self) -> bool {
        self.deletion().is_some_and(|it| it.owners)
    }

    /// Each list of `namespaces` that it has. An absent one has them all.
    fn namespaces(&self) -> impl Iterator<Item = Option<&[Glob]>> {
        let written = self.selections.iter().map(|it| &it.namespaces);
        let cleaned = self.cleaning().map(|rules| &rules.cleaning.namespaces);
        written.chain(cleaned).map(Option::as_deref)
    }

    pub fn covers_namespace(&self, namespace: &str) -> bool {
        self.namespaces()
            .any(|globs| globs.is_none_or(|it| any_matches(it, namespace)))
    }

    /// Whether its `namespaces` leave any out.
    pub fn is_narrowed(&self) -> bool {
        !self
            .namespaces()
            .any(|globs| globs.is_none_or(|it| it.iter().any(Glob::is_everything)))
    }

    /// Whether its `controllers` are known to be what clears the finalizers of this kind.
    pub fn controllers_serve(&self, kind: &Kind) -> bool {
        match self.drain() {
            Some(drain) => drain.defines(kind),
            None => !self.inherits_controllers,
        }
    }
}

impl CleanRules {
    /// Of an object that has none now.
    pub fn had_no_manager(&self, uid: &Uid) -> bool {
        (self.without_manager.as_ref()).is_none_or(|it| it.contains(uid))
    }

    pub fn has_given_up_on(&self, id: &Identity) -> bool {
        self.stuck.contains(&id.uid)
            || (!self.streams.is_empty()
                && self
                    .streams
                    .contains(&(id.kind.to_string(), id.namespace.clone())))
    }
}

#[derive(Clone)]
pub struct CleanRules {
    pub cleaning: Cleaning,
    pub releases: Arc<BTreeMap<NamespacedName, Installed>>,
    /// Of this machine. In a pod it is the pod's name, or its node's.
    pub hostname: Option<String>,
    /// The names and addresses through which the API server is reached.
    pub api_addresses: Vec<String>,
    /// What an earlier step gave up on, under `on_failure = "continue"`.
    pub stuck: HashSet<Uid>,
    /// The kinds and namespaces in which new objects kept such a step from ending.
    pub streams: HashSet<(String, Option<Box<str>>)>,
    /// Their controllers have work in hand that no finalizer shows. They wait, with all that they need.
    pub busy: HashSet<Uid>,
    pub disarming_tried: HashSet<Uid>,
    /// See [`Derived::without_manager`](super::clean::Derived::without_manager). The earliest look decides.
    pub without_manager: Option<HashSet<Uid>>,
    pub only_looks: bool,
    /// Steps come first, and may touch whatever any manager has applied.
    pub pauses_all: bool,
}
