//! The entries of a catalog file. docs/guides/catalog.md describes their fields.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::plan::fields::{FieldFilter, FieldPath};
use crate::plan::kinds::KindPattern;
use crate::plan::names::Glob;
use crate::plan::object::{Fetched, Metadata};

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct File {
    pub controllers: Vec<Controller>,
    pub finalizers: Vec<Finalizer>,
    pub kinds: Vec<KindEntry>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Controller {
    pub name: String,
    pub finalizers: Vec<Glob>,
    #[serde(default)]
    pub charts: Vec<String>,
    #[serde(default)]
    pub images: Vec<Glob>,
    #[serde(default)]
    pub ingress_controllers: Vec<String>,
    #[serde(default)]
    pub defines: Vec<Glob>,
    #[serde(default)]
    pub kinds: Vec<KindPattern>,
    #[serde(default)]
    pub csi_drivers: Vec<String>,
    pub recipe: Option<RecipeName>,
    pub pre_delete_hook: Option<String>,
    #[serde(rename = "source")]
    _source: Option<String>,
}

#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct RecipeName(pub String);

impl TryFrom<String> for RecipeName {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        match crate::plan::recipes::file(&name) {
            Some(_) => Ok(Self(name)),
            None => Err(crate::plan::recipes::no_such(&name)),
        }
    }
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct KindEntry {
    pub kinds: Vec<Glob>,
    pub effect: Effect,
    #[serde(default)]
    pub cloud_ids: Vec<CloudIdField>,
    #[serde(default)]
    pub left_to_hook: bool,
    pub job_record: Option<String>,
    #[serde(rename = "source")]
    _source: Option<String>,
}

/// What deleting an object does, the gravest last.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Effect {
    FreesInfrastructure,
    DestroysData,
    ReachesOutside,
    OutOfBounds,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct CloudIdField {
    pub r#type: String,
    pub at: FieldPath,
}

/// An [`Entry`], with all the ways in which its controller lets go without cleaning up.
#[derive(Debug, Deserialize)]
#[serde(from = "WrittenFinalizer")]
pub(crate) struct Finalizer {
    pub entry: Entry,
    pub orphaning: Vec<Orphaning>,
    pub takes_along: Vec<FieldPath>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenFinalizer {
    name: Glob,
    class: Class,
    owner: String,
    leaks: Option<String>,
    #[serde(default)]
    cloud_id: Vec<FieldPath>,
    #[serde(default)]
    leaks_if_deleted: Vec<Orphaning>,
    #[serde(default)]
    takes_along: Vec<FieldPath>,
    source: Option<String>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Orphaning {
    fields: FieldFilter,
    #[serde(default)]
    unless: Vec<FieldFilter>,
    #[serde(default)]
    pub inherits: BTreeMap<String, String>,
    pub leaks: String,
    #[serde(default)]
    pub spares_what_it_applied: bool,
}

impl Orphaning {
    pub fn applies_to(&self, object: &Value) -> bool {
        self.fields.matches(object) && !self.unless.iter().any(|it| it.matches(object))
    }

    /// With the annotations that the object lacks and takes from its Namespace.
    pub fn applies_in(&self, whole: &Fetched, namespace: Option<&Metadata>) -> bool {
        let Some(namespace) = namespace.filter(|_| !self.inherits.is_empty()) else {
            return self.applies_to(&whole.body);
        };
        let mut annotations = whole.metadata.annotations.clone();
        for (own, theirs) in &self.inherits {
            if let Some(value) = namespace.annotation(&theirs.replace("{group}", &whole.kind.group))
            {
                annotations.entry(own.clone()).or_insert(value.into());
            }
        }
        let mut body = whole.body.clone();
        if let Some(Value::Object(metadata)) = body.get_mut("metadata") {
            metadata.insert("annotations".into(), json!(annotations));
        }
        self.applies_to(&body)
    }
}

impl From<WrittenFinalizer> for Finalizer {
    fn from(it: WrittenFinalizer) -> Self {
        let first = it.leaks_if_deleted.first().map(|rule| LeakOnDelete {
            fields: rule.fields.clone(),
            leaks: rule.leaks.clone(),
        });
        Self {
            entry: Entry {
                name: it.name,
                class: it.class,
                owner: it.owner,
                leaks: it.leaks,
                cloud_id: it.cloud_id,
                leaks_if_deleted: first,
                source: it.source,
            },
            orphaning: it.leaks_if_deleted,
            takes_along: it.takes_along,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Class {
    /// Bookkeeping inside the cluster.
    Harmless,
    /// Stands for something that outlives the object if it is forced.
    Guarding,
    /// Held by other objects, which are the ones to deal with.
    Structural,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    pub name: Glob,
    pub class: Class,
    pub owner: String,
    pub leaks: Option<String>,
    #[serde(default)]
    pub cloud_id: Vec<FieldPath>,
    pub leaks_if_deleted: Option<LeakOnDelete>,
    /// Where the entry was checked.
    pub source: Option<String>,
}

/// A state in which the controller lets the object go without cleaning up.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LeakOnDelete {
    pub fields: FieldFilter,
    pub leaks: String,
}
