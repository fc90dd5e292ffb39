//! What must be known at destroy and can no longer be read then. The provider stores it in the
//! private bytes, so every later release must be able to read this form.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::helm::inventory::Inventory;
use crate::plan::object::Uid;
use crate::plan::selection::Selection;
use crate::plan::step::Plan;

/// The most entries in one remembered list, which keeps the private bytes small.
pub(super) const LONGEST_LIST: usize = 2000;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Memory {
    /// By `namespace/name`.
    pub(super) inventories: BTreeMap<String, Inventory>,
    /// By the description of the ancestors' selection.
    pub(super) families: BTreeMap<String, Family>,
    /// What a filtered `refers_to` target has selected, by its description. Labels cannot be
    /// checked once the object is gone.
    pub(super) referents: BTreeMap<String, BTreeSet<(Option<String>, String)>>,
    /// By the step's memory key.
    pub(super) trails: BTreeMap<String, Trail>,
}

/// The descendants of what `owned_by` or `children_of` names. Orphaning erases the references.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Family {
    pub roots: BTreeSet<Uid>,
    pub descendants: BTreeSet<Uid>,
    /// Where the descendants are, as `(kind, group, namespace)`.
    pub places: BTreeSet<(String, String, Option<String>)>,
}

/// The owners of a step's dependents. Once those owners are gone, nothing else ties the
/// dependents to the step, and a retry would find nothing to wait for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Trail {
    pub owners: BTreeSet<Uid>,
    /// Terminating, and tied to the step by something other than an owner reference.
    pub stuck: BTreeSet<Uid>,
    pub reach: Reach,
}

/// How far a sweep looks.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Reach {
    pub whole_cluster: bool,
    /// Also where to look if the whole cluster is forbidden.
    pub namespaces: BTreeSet<String>,
}

impl Reach {
    pub fn include(&mut self, namespace: Option<&str>) {
        match namespace {
            Some(namespace) if self.namespaces.contains(namespace) => {}
            Some(namespace) => drop(self.namespaces.insert(namespace.to_owned())),
            None => self.whole_cluster = true,
        }
    }

    pub fn is_empty(&self) -> bool {
        !self.whole_cluster && self.namespaces.is_empty()
    }
}

impl Memory {
    pub(super) fn leave_trail(&mut self, key: String, trail: Trail) {
        if trail.owners.is_empty() && trail.stuck.is_empty() {
            self.trails.remove(&key);
        } else {
            self.trails.insert(key, trail);
        }
    }

    /// Forgets what the plan no longer asks about.
    pub(super) fn keep_only(&mut self, plan: &Plan) {
        let releases: Vec<_> = plan.releases().iter().map(ToString::to_string).collect();
        self.inventories.retain(|key, _| releases.contains(key));
        let ancestors: Vec<_> = plan.ancestors().iter().map(ToString::to_string).collect();
        self.families.retain(|key, _| ancestors.contains(key));
        let references = plan
            .selections()
            .flat_map(Selection::with_prerequisites)
            .filter_map(|it| it.reference.as_ref());
        let targets: Vec<_> = references
            .map(|reference| reference.target.to_string())
            .collect();
        self.referents.retain(|key, _| targets.contains(key));
        let drained = plan.drain.iter().map(|drain| drain.release.to_string());
        let steps: Vec<_> = plan
            .steps
            .iter()
            .map(|step| step.memory_key())
            .chain(drained)
            .collect();
        self.trails.retain(|key, _| steps.contains(key));
    }
}
