//! What a release owns, in a form that outlives its record. It is stored in the private bytes, so
//! its serialised form must stay readable.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::manifest::RESOURCE_POLICY;
use super::record::Release;
use crate::api::{LabelSelector, NamespacedName, qualified};
use crate::model::{Fetched, Metadata, Owner};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Inventory {
    objects: NamesByKind,
    kept: NamesByKind,
    workloads: Vec<Workload>,
}

/// Names by `Kind.group`, then namespace.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct NamesByKind(BTreeMap<String, BTreeMap<String, BTreeSet<String>>>);

/// A workload whose pods are two owners away from it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Workload {
    kind: String,
    namespace: String,
    name: String,
    selector: Option<LabelSelector>,
}

/// How an object stands to a release.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Belonging {
    Owned,
    /// Stamped, and not in the manifest: left by a failed upgrade, or a copy. An uninstall leaves it.
    Claimed,
    /// Owned, and left by an uninstall.
    Kept,
    Unrelated,
}

impl NamesByKind {
    fn contains(&self, kind: &str, group: &str, namespace: Option<&str>, name: &str) -> bool {
        let mut namespaces = self.0.get(&qualified(kind, group)).into_iter().flatten();
        namespaces.any(|(it, names)| {
            namespace.is_none_or(|namespace| namespace == it) && names.contains(name)
        })
    }
}

/// The release that Helm has stamped on an object, as `(namespace, name)`.
pub fn stamped_release(metadata: &Metadata) -> Option<(&str, &str)> {
    let namespace = metadata.annotation("meta.helm.sh/release-namespace")?;
    Some((namespace, metadata.annotation("meta.helm.sh/release-name")?))
}

pub fn is_stamped_by(metadata: &Metadata, release: &NamespacedName) -> bool {
    stamped_release(metadata) == Some((release.namespace.as_str(), release.name.as_str()))
}

impl Inventory {
    pub fn of(release: &Release) -> Self {
        let mut inventory = Self::default();
        for object in &release.objects {
            let names = if object.kept {
                &mut inventory.kept
            } else {
                &mut inventory.objects
            };
            let of_kind = names
                .0
                .entry(qualified(&object.kind, &object.group))
                .or_default();
            of_kind
                .entry(object.namespace.clone())
                .or_default()
                .insert(object.name.clone());
            let is_grandparent = matches!(
                (&*object.group, &*object.kind),
                ("apps", "Deployment") | ("batch", "CronJob")
            );
            if is_grandparent && !object.kept {
                inventory.workloads.push(Workload {
                    kind: object.kind.clone(),
                    namespace: object.namespace.clone(),
                    name: object.name.clone(),
                    selector: object.selector.clone(),
                });
            }
        }
        inventory
    }

    pub fn is_empty(&self) -> bool {
        self.objects.0.is_empty() && self.kept.0.is_empty()
    }

    /// Each `(kind, group, namespace)` in which the release has objects that an uninstall deletes.
    pub fn places(&self) -> impl Iterator<Item = (&str, &str, &str)> {
        self.objects.0.iter().flat_map(|(key, namespaces)| {
            let (kind, group) = key.split_once('.').unwrap_or((key, ""));
            namespaces
                .keys()
                .map(move |namespace| (kind, group, namespace.as_str()))
        })
    }

    /// The namespaces in which the release's pods run.
    pub fn pod_namespaces(&self) -> impl Iterator<Item = &str> {
        self.places()
            .filter(|(_, group, _)| matches!(*group, "apps" | "batch"))
            .map(|place| place.2)
    }

    /// Joins the inventory with Helm's annotations.
    pub fn belonging(&self, release: &NamespacedName, object: &Fetched) -> Belonging {
        let (kind, metadata) = (&object.kind, &object.metadata);
        let is_in = |names: &NamesByKind| {
            names.contains(
                &kind.kind,
                &kind.group,
                metadata.namespace.as_deref(),
                &metadata.name,
            )
        };
        let (listed, terminating) = (is_in(&self.objects), metadata.deletion_timestamp.is_some());
        if !is_stamped_by(metadata, release) {
            // Without the stamp, the name may be someone else's, so it counts only where nothing is
            // deleted on its account. Helm goes by the name alone, so its protection matters.
            let lost_its_stamp = terminating && stamped_release(metadata).is_none();
            let counts = listed && (lost_its_stamp || object.is_protected());
            return if counts {
                Belonging::Owned
            } else {
                Belonging::Unrelated
            };
        }
        // Controllers copy annotations to their children, and replicators to other namespaces.
        let is_a_child = metadata
            .owner_references
            .iter()
            .any(|owner| owner.controller);
        let is_at_home =
            |it: &str| it == release.namespace.as_str() || self.places().any(|place| place.2 == it);
        if listed {
            // An uninstall reads the policy from its manifest, not from the live object.
            Belonging::Owned
        } else if is_in(&self.kept) {
            Belonging::Kept
        } else if is_a_child {
            Belonging::Unrelated
        } else if terminating {
            Belonging::Owned
        } else if metadata.annotation(RESOURCE_POLICY).is_some() {
            Belonging::Kept
        } else if self.is_empty() || metadata.namespace.as_deref().is_none_or(is_at_home) {
            Belonging::Claimed
        } else {
            Belonging::Unrelated
        }
    }

    /// Whether the object's owner, by its name, is or was part of the release. This finds a
    /// terminating pod whose ReplicaSet and Deployment are both gone.
    pub fn is_ancestor(&self, owner: &Owner, of: &Metadata) -> bool {
        let namespace = of.namespace.as_deref();
        let made_by = |workload: &Workload| {
            let suffix = owner
                .name
                .strip_prefix(&workload.name)
                .and_then(|it| it.strip_prefix('-'));
            let named_for_it = suffix.is_some_and(|suffix| match (&*workload.kind, &*owner.kind) {
                ("Deployment", "ReplicaSet") => of.label("pod-template-hash") == Some(suffix),
                ("CronJob", "Job") => {
                    suffix.len() >= 8 && suffix.chars().all(|c| c.is_ascii_digit())
                }
                _ => false,
            });
            named_for_it
                && namespace == Some(&workload.namespace)
                && workload
                    .selector
                    .as_ref()
                    .is_none_or(|selector| selector.matches(&of.labels))
        };
        self.objects
            .contains(&owner.kind, owner.group(), namespace, &owner.name)
            || self.workloads.iter().any(made_by)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::api::Builtin;

    #[test]
    fn belonging_joins_the_manifest_with_the_stamp() {
        let inventory = json!({"objects": {"ConfigMap": {"ns": ["listed"]}}, "kept": {"ConfigMap": {"ns": ["kept"]}}});
        let inventory: Inventory = serde_json::from_value(inventory).unwrap();
        let stamp = |release: &str, extra: &str| json!({"meta.helm.sh/release-name": release, "meta.helm.sh/release-namespace": "ns", extra: "true"});
        let dying = json!("2000-01-01T00:00:00Z");
        for (key, annotations, deleted, expected) in [
            (
                "ns/listed",
                stamp("app", "a"),
                Value::Null,
                Belonging::Owned,
            ),
            (
                "ns/listed",
                stamp("app", RESOURCE_POLICY),
                Value::Null,
                Belonging::Owned,
            ),
            (
                "ns/listed",
                stamp("other", "a"),
                dying.clone(),
                Belonging::Unrelated,
            ),
            (
                "ns/listed",
                stamp("other", "teardown/protect"),
                Value::Null,
                Belonging::Owned,
            ),
            ("ns/listed", json!({}), Value::Null, Belonging::Unrelated),
            ("ns/listed", json!({}), dying.clone(), Belonging::Owned),
            ("ns/kept", stamp("app", "a"), Value::Null, Belonging::Kept),
            (
                "ns/clone",
                stamp("app", "a"),
                Value::Null,
                Belonging::Claimed,
            ),
            (
                "ns/dropped",
                stamp("app", RESOURCE_POLICY),
                Value::Null,
                Belonging::Kept,
            ),
            (
                "elsewhere/listed",
                stamp("app", "a"),
                Value::Null,
                Belonging::Unrelated,
            ),
            (
                "elsewhere/listed",
                stamp("app", "a"),
                dying,
                Belonging::Owned,
            ),
        ] {
            let (namespace, name) = key.split_once('/').unwrap();
            let metadata = json!({"namespace": namespace, "name": name, "annotations": annotations, "deletionTimestamp": deleted});
            let object = Fetched {
                kind: Builtin::ConfigMap.kind().clone(),
                metadata: serde_json::from_value(metadata.clone()).unwrap(),
                body: Value::Null,
            };
            assert_eq!(
                inventory.belonging(&"ns/app".parse().unwrap(), &object),
                expected,
                "{metadata}"
            );
        }
    }
}
