//! Kubernetes objects: as read, and in the small form that is kept of each.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Manager, change};
use crate::api::{Builtin, Kind, group_of, reads_as_itself};

pub const PROTECT_ANNOTATION: &str = "teardown/protect";
const SYSTEM_NAMESPACES: [&str; 4] = ["default", "kube-system", "kube-public", "kube-node-lease"];

pub fn is_system_namespace(name: &str) -> bool {
    SYSTEM_NAMESPACES.contains(&name)
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Uid(pub Arc<str>);

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Metadata {
    pub name: String,
    pub generate_name: Option<Box<str>>,
    pub namespace: Option<String>,
    pub uid: Uid,
    pub resource_version: String,
    pub creation_timestamp: Option<Timestamp>,
    pub deletion_timestamp: Option<Timestamp>,
    pub labels: BTreeMap<String, String>,
    pub annotations: BTreeMap<String, String>,
    pub finalizers: Vec<String>,
    pub owner_references: Vec<Owner>,
    pub managed_fields: Vec<FieldManager>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct FieldManager {
    pub manager: Box<str>,
    /// Of its last change.
    pub time: Option<Timestamp>,
    pub subresource: Option<Box<str>>,
}

impl Metadata {
    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.annotations.get(key).map(String::as_str)
    }

    pub fn label(&self, key: &str) -> Option<&str> {
        self.labels.get(key).map(String::as_str)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Owner {
    pub api_version: Box<str>,
    pub kind: Box<str>,
    pub name: Box<str>,
    pub uid: Uid,
    pub controller: bool,
}

impl Owner {
    pub fn group(&self) -> &str {
        group_of(&self.api_version)
    }
}

/// An object as the API server sent it. It has no `Debug`, since it may be a Secret.
#[derive(Clone)]
pub struct Fetched {
    pub kind: Arc<Kind>,
    pub metadata: Metadata,
    /// The whole object, or null if only its metadata was asked for.
    pub body: Value,
}

impl Fetched {
    pub fn object(&self) -> Object {
        let metadata = &self.metadata;
        Object {
            id: Arc::new(Identity {
                kind: self.kind.clone(),
                namespace: metadata
                    .namespace
                    .as_deref()
                    .filter(|it| !it.is_empty())
                    .map(Box::from),
                name: metadata.name.as_str().into(),
                uid: metadata.uid.clone(),
            }),
            resource_version: metadata.resource_version.as_str().into(),
            generate_name: metadata.generate_name.clone(),
            deletion_time: metadata.deletion_timestamp,
            finalizers: metadata
                .finalizers
                .iter()
                .map(|it| it.as_str().into())
                .collect(),
            owners: metadata.owner_references.as_slice().into(),
            manager: Manager::of(self).map(Box::new),
            protected: self.is_protected(),
            is_changed: change::ANNOTATIONS
                .iter()
                .any(|it| metadata.annotations.contains_key(*it)),
        }
    }

    pub fn is_protected(&self) -> bool {
        self.is_marked_protected()
            || (Builtin::Namespace.is(&self.kind) && is_system_namespace(&self.metadata.name))
    }

    pub fn is_marked_protected(&self) -> bool {
        // Whoever writes the key at all means it, unless the value says no.
        let says_no = |value: &str| {
            let words = ["false", "no", "off", "0"];
            words.iter().any(|it| value.trim().eq_ignore_ascii_case(it))
        };
        let metadata = &self.metadata;
        let marks = [
            metadata.annotation(PROTECT_ANNOTATION),
            metadata.label(PROTECT_ANNOTATION),
        ];
        marks.into_iter().flatten().any(|value| !says_no(value))
    }

    /// The string at a JSON pointer into the body.
    pub fn text(&self, pointer: &str) -> Option<&str> {
        self.body.pointer(pointer)?.as_str()
    }

    /// The elements of the list at a JSON pointer into the body.
    pub fn items(&self, pointer: &str) -> &[Value] {
        self.body
            .pointer(pointer)
            .and_then(Value::as_array)
            .map_or(&[], Vec::as_slice)
    }

    /// The status condition of this type, if it is true.
    pub fn condition(&self, name: &str) -> Option<&Value> {
        let holds = |condition: &&Value| condition["type"] == name && condition["status"] == "True";
        self.items("/status/conditions").iter().find(holds)
    }
}

#[derive(Debug, PartialEq, Eq)]
pub struct Identity {
    pub kind: Arc<Kind>,
    pub namespace: Option<Box<str>>,
    pub name: Box<str>,
    pub uid: Uid,
}

impl Identity {
    /// `namespace/name`, or just the name.
    pub fn path(&self) -> String {
        match &self.namespace {
            Some(namespace) => format!("{namespace}/{}", self.name),
            None => self.name.to_string(),
        }
    }

    /// The `fields` by which a step must select it, if `names` would take its name for a pattern.
    /// Such a step has `names = ["*"]`.
    pub fn uid_filter(&self) -> Option<String> {
        (!reads_as_itself(&self.name)).then(|| format!("metadata.uid={}", self.uid.0))
    }

    pub fn sort_key(&self) -> (&str, Option<&str>, &str) {
        (&self.kind.kind, self.namespace.as_deref(), &self.name)
    }

    pub fn sort(identities: &mut [Arc<Self>]) {
        identities.sort_by(|a, b| a.sort_key().cmp(&b.sort_key()));
    }
}

impl Ord for Identity {
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        (self.sort_key(), &self.uid).cmp(&(other.sort_key(), &other.uid))
    }
}

impl PartialOrd for Identity {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Identity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.kind.kind, self.path())
    }
}

/// What decisions need of an object. Its size does not depend on the object's.
#[derive(Clone, Debug)]
pub struct Object {
    pub id: Arc<Identity>,
    pub resource_version: Box<str>,
    pub generate_name: Option<Box<str>>,
    /// For a pod, the end of its grace period.
    pub deletion_time: Option<Timestamp>,
    pub finalizers: Box<[Box<str>]>,
    pub owners: Box<[Owner]>,
    pub manager: Option<Box<Manager>>,
    pub protected: bool,
    /// A teardown has changed it, and kept what was there.
    pub is_changed: bool,
}

impl Object {
    pub fn uid(&self) -> &Uid {
        &self.id.uid
    }

    pub fn is(&self, builtin: Builtin) -> bool {
        builtin.is(&self.id.kind)
    }

    pub fn is_owned_by(&self, builtin: Builtin) -> bool {
        let (kind, mut owners) = (builtin.kind(), self.owners.iter());
        owners.any(|it| *it.kind == kind.kind && it.group() == kind.group)
    }

    pub fn is_terminating(&self) -> bool {
        self.deletion_time.is_some()
    }

    pub fn has_finalizer(&self, name: &str) -> bool {
        self.finalizers.iter().any(|finalizer| &**finalizer == name)
    }

    /// Deleting it deletes everything inside it.
    pub fn is_container(&self) -> bool {
        self.is(Builtin::Namespace) || self.is(Builtin::CustomResourceDefinition)
    }
}
