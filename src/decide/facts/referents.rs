//! The objects that a `refers_to` may name.

use std::collections::HashMap;

use serde_json::Value;

use crate::decide::memory::Names;
use crate::plan::object::Fetched;
use crate::plan::selection::Reference;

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
