//! What must be known at destroy and can no longer be read then. The provider stores it in the
//! private bytes, so every later release must be able to read this form.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::config::{Key, Plan, Selection};
use crate::helm::inventory::Inventory;
use crate::model::Uid;
use crate::observe::Scope;

/// The most entries in one remembered list, which keeps the private bytes small.
pub const LONGEST_LIST: usize = 2000;

/// Namespaces and names.
pub type Names = BTreeSet<(Option<String>, String)>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Memory {
    /// By `namespace/name`.
    pub inventories: BTreeMap<String, Inventory>,
    /// The releases whose record could not be read at the last try, so their inventory may be old.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub unconfirmed: BTreeSet<String>,
    /// By the key of what `owned_by` or `children_of` names.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub descendants: BTreeMap<Key, Descendants>,
    /// What a filtered `refers_to` target has selected, by its key. Labels cannot be checked once
    /// the object is gone.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub selected: BTreeMap<Key, Names>,
    /// By the step's key.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub unfinished: BTreeMap<Key, Unfinished>,
    #[serde(flatten)]
    pub old: OldKeys,
}

/// The last three of [`Memory`] as they were first stored. `upgrade::memory` empties them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct OldKeys {
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub families: BTreeMap<String, Descendants>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub referents: BTreeMap<String, Names>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub trails: BTreeMap<String, Unfinished>,
}

/// The descendants of what `owned_by` or `children_of` names. Orphaning erases the references.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Descendants {
    pub roots: BTreeSet<Uid>,
    pub descendants: BTreeSet<Uid>,
    /// Where the descendants are, as `(kind, group, namespace)`.
    pub places: BTreeSet<(String, String, Option<String>)>,
}

/// The owners of the dependents that a step had not seen go. Once those owners are gone, nothing
/// else ties the dependents to the step, and a retry would find nothing to wait for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Unfinished {
    pub owners: BTreeSet<Uid>,
    /// Terminating, and tied to the step by something other than an owner reference.
    pub stuck: BTreeSet<Uid>,
    #[serde(rename = "reach")]
    pub scope: Scope,
    /// All of them were subject to the step's `namespaces`.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub confined: bool,
}

impl Memory {
    pub fn note_unfinished(&mut self, key: Option<&Key>, unfinished: Unfinished) {
        let Some(key) = key else { return };
        if unfinished.owners.is_empty() && unfinished.stuck.is_empty() {
            self.unfinished.remove(key);
        } else {
            self.unfinished.insert(key.clone(), unfinished);
        }
    }

    /// Forgets what the plan no longer asks about.
    pub fn keep_only(&mut self, plan: &Plan) {
        let releases: Vec<_> = plan.releases().iter().map(ToString::to_string).collect();
        self.inventories.retain(|key, _| releases.contains(key));
        self.unconfirmed.retain(|key| releases.contains(key));
        let keys =
            |all: Vec<&Selection>| BTreeSet::from_iter(all.into_iter().map(Key::of_selection));
        let (ancestors, targets) = (keys(plan.ancestors()), keys(plan.reference_targets()));
        self.descendants.retain(|key, _| ancestors.contains(key));
        self.selected.retain(|key, _| targets.contains(key));
        let mut steps = BTreeSet::from_iter(Key::of_steps(plan));
        steps.extend(plan.drain.iter().map(|it| Key::of_drain(&it.release)));
        self.unfinished.retain(|key, _| steps.contains(key));
    }
}
