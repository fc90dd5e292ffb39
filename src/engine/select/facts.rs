//! What is resolved once, before the first step, for all the steps to select by.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde_json::Value;

use crate::engine::{Memory, StepError};
use crate::helm::record::Release;
use crate::plan::names::NamespacedName;
use crate::plan::object::Fetched;
use crate::plan::selection::Reference;

#[derive(Default)]
pub struct Facts {
    pub memory: Memory,
    /// The releases that still have a record.
    pub releases: BTreeMap<NamespacedName, Release>,
    /// By [`Referents::key`].
    pub referents: BTreeMap<String, Referents>,
    /// What could not be read, by its key. It fails only the steps that need it.
    pub unknown: BTreeMap<String, StepError>,
}

impl Facts {
    pub fn require(&self, key: &str) -> Result<(), StepError> {
        // It has been tried for long enough already, and is not read again.
        self.unknown
            .get(key)
            .map_or(Ok(()), |error| Err(StepError::Unknown(error.to_string())))
    }
}

/// The objects that a `refers_to` may name.
#[derive(Default)]
pub struct Referents {
    pub namespaced: bool,
    /// If the other step has a filter: all that it is known to have selected.
    pub ever_selected: Option<BTreeSet<(Option<String>, String)>>,
    /// By namespace and name.
    pub existing: HashMap<(Option<String>, String), Vec<Referent>>,
}

pub struct Referent {
    pub kind: String,
    /// By the other step.
    pub selected: bool,
}

impl Referents {
    pub fn key(reference: &Reference) -> String {
        format!("referents: {}", reference.target)
    }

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
