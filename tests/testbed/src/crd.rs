//! Custom resource definitions that accept any content.

use serde_json::{Value, json};

use crate::object::split_key;

/// A custom kind. Install it with `cluster.apply_json(&crd.definition())`.
#[derive(Clone, Debug)]
pub struct Crd {
    group: String,
    kind: String,
    plural: String,
    version: String,
    scope: &'static str,
}

impl Crd {
    /// A namespaced kind in version `v1`.
    pub fn new(group: &str, kind: &str) -> Self {
        let singular = kind.to_lowercase();
        let plural = match singular.strip_suffix('y') {
            Some(stem) if !stem.ends_with(['a', 'e', 'o']) => format!("{stem}ies"),
            _ if singular.ends_with('s') => format!("{singular}es"),
            _ => format!("{singular}s"),
        };
        Self {
            group: group.into(),
            kind: kind.into(),
            plural,
            version: "v1".into(),
            scope: "Namespaced",
        }
    }

    /// Makes it cluster-scoped.
    pub fn cluster_scoped(self) -> Self {
        Self {
            scope: "Cluster",
            ..self
        }
    }

    /// Serves this version in place of `v1`.
    pub fn version(self, version: &str) -> Self {
        Self {
            version: version.into(),
            ..self
        }
    }

    /// `plural.group`: the name of the definition, and the *kind* for [`crate::Api`].
    pub fn name(&self) -> String {
        format!("{}.{}", self.plural, self.group)
    }

    /// The definition. It has no status subresource, so a status is written like any other field.
    pub fn definition(&self) -> Value {
        json!({
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            // Groups under k8s.io are refused without this annotation.
            "metadata": { "name": self.name(), "annotations": { "api-approved.kubernetes.io": "unapproved, for tests" } },
            "spec": {
                "group": self.group,
                "scope": self.scope,
                "names": { "kind": self.kind, "plural": self.plural },
                "versions": [{
                    "name": self.version, "served": true, "storage": true,
                    "schema": { "openAPIV3Schema": { "type": "object", "x-kubernetes-preserve-unknown-fields": true } },
                }],
            },
        })
    }

    /// An instance with this key and these finalizers, ready to create.
    pub fn object(&self, key: &str, finalizers: &[&str]) -> Value {
        let (namespace, name) = split_key(key);
        json!({
            "apiVersion": format!("{}/{}", self.group, self.version),
            "kind": self.kind,
            "metadata": { "namespace": namespace, "name": name, "finalizers": finalizers },
        })
    }
}
