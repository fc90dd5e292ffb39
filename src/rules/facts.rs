//! What is resolved once, before the first step, for all the steps to select by.

use std::collections::{BTreeMap, HashMap};

use serde_json::Value;

use super::{Memory, StepError};
use crate::api::NamespacedName;
use crate::config::{Key, Reference};
use crate::helm::inventory::Inventory;
use crate::helm::record::{Installed, Status};
use crate::model::{Fetched, Metadata, Owner, Uid};
use crate::rules::memory::Names;

/// What could not be read fails only the steps that need it.
#[derive(Default)]
pub struct Facts {
    pub memory: Memory,
    records: BTreeMap<NamespacedName, Result<Option<Installed>, StepError>>,
    /// The descendants themselves are in the memory.
    pub unread_owners: BTreeMap<Key, Result<UnreadOwners, StepError>>,
    pub referents: BTreeMap<Key, Result<Referents, StepError>>,
}

pub(super) fn known<T>(fact: Option<&Result<T, StepError>>) -> Result<Option<&T>, StepError> {
    let fact = fact.map(Result::as_ref).transpose();
    fact.map_err(|error| StepError::Exhausted(Box::new(error.clone())))
}

impl Facts {
    pub fn new(memory: Memory) -> Self {
        Self {
            memory,
            ..Self::default()
        }
    }

    pub fn note_record(
        &mut self,
        name: &NamespacedName,
        record: Result<Option<Installed>, StepError>,
    ) {
        let key = name.to_string();
        match &record {
            Ok(None) => {}
            Ok(Some(installed)) => {
                let inventory = Inventory::of(&installed.release);
                self.memory.unconfirmed.remove(&key);
                if !inventory.is_empty() || !self.memory.inventories.contains_key(&key) {
                    self.memory.inventories.insert(key, inventory);
                }
            }
            Err(_) => drop(self.memory.unconfirmed.insert(key)),
        }
        self.records.insert(name.clone(), record);
    }

    /// A release's record, or `None` if the release is gone.
    pub fn installed(&self, name: &NamespacedName) -> Result<Option<&Installed>, StepError> {
        let record = known(self.records.get(name))?.and_then(Option::as_ref);
        Ok(record.filter(|it| it.release.status != Status::Uninstalled))
    }
}

/// The objects that may be descendants, since an owner above them could not be read.
#[derive(Default)]
pub struct UnreadOwners {
    /// Those objects and their unread owners, each with its place in `causes`.
    pub uids: HashMap<Uid, usize>,
    pub causes: Vec<StepError>,
}

impl UnreadOwners {
    /// Why it is unknown whether this object is a descendant, if it is.
    pub fn hide(&self, metadata: &Metadata) -> Option<&StepError> {
        self.cause(metadata.owner_references.iter())
    }

    pub fn cause<'a>(&self, mut owners: impl Iterator<Item = &'a Owner>) -> Option<&StepError> {
        owners.find_map(|owner| self.causes.get(*self.uids.get(&owner.uid)?))
    }
}

#[derive(Default)]
pub struct Referents {
    pub namespaced: bool,
    /// If the other step does not select all of its kind: all that it is known to have selected.
    pub ever_selected: Option<Names>,
    /// By namespace and name.
    pub existing: HashMap<(Option<String>, String), Vec<Referent>>,
}

pub struct Referent {
    pub kind: String,
    /// By the other step.
    pub selected: bool,
}

impl Referents {
    /// A wait also takes a reference to something gone, which an earlier attempt may have deleted.
    /// A write does not, since the referent's labels can no longer be checked.
    pub fn are_named_by(&self, object: &Fetched, reference: &Reference, writes: bool) -> bool {
        let names_one = |value: &Value| {
            let Some(name) = value.as_str().or(value["name"].as_str()) else {
                return false;
            };
            let namespace = value["namespace"]
                .as_str()
                .or(object.metadata.namespace.as_deref());
            let namespace = namespace.filter(|_| self.namespaced);
            let key = (namespace.map(String::from), name.to_owned());
            match self.existing.get(&key) {
                Some(found) => found.iter().any(|Referent { kind, selected }| {
                    *selected && value["kind"].as_str().is_none_or(|named| named == kind)
                }),
                None => {
                    let target = &reference.target;
                    !writes
                        && self
                            .ever_selected
                            .as_ref()
                            .is_none_or(|it| it.contains(&key))
                        && !target.selects_nothing()
                        && namespace.is_some() == self.namespaced
                        && target.covers_namespace(namespace)
                        && target
                            .names
                            .as_ref()
                            .is_none_or(|names| names.matches(name))
                }
            }
        };
        reference.via.find(&object.body).into_iter().any(names_one)
    }
}
