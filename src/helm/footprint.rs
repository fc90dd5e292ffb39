//! What a release has that others depend on, or that outlives it.

use serde_json::Value;

use super::manifest::{self, Manifested};
use crate::model::{Installation, Rbac, declared};

#[derive(Default)]
pub struct Footprint {
    pub installation: Installation,
    /// The chart's own roles and bindings.
    pub rbac: Rbac,
    /// A namespace, and how the names begin of the claims that a StatefulSet makes and keeps there.
    pub claim_prefixes: Vec<(String, String)>,
    pub hooks: Vec<HookObject>,
}

/// Helm deletes a hook's objects only as its delete policy says, and not at the uninstall.
/// <https://helm.sh/docs/topics/charts_hooks/#hook-resources-are-not-managed-with-corresponding-releases>
pub struct HookObject {
    pub object: Manifested,
    /// The uninstall creates it, so it need not exist yet.
    pub is_still_to_run: bool,
}

impl Footprint {
    pub(super) fn of(text: &str, namespace: &str) -> Self {
        let mut found = Self::default();
        // CRDs are most of a large manifest.
        let is_crd = |it: &&str| {
            it.lines()
                .any(|line| line.trim_end() == "kind: CustomResourceDefinition")
        };
        for document in manifest::documents(text).filter(|it| !is_crd(it)) {
            let _ = manifest::visit(document, |object| {
                found.installation.add(object, namespace);
                found.rbac.add(object, namespace);
                found
                    .claim_prefixes
                    .extend(claim_prefixes(object, namespace));
            });
        }
        found
    }
}

/// <https://kubernetes.io/docs/concepts/workloads/controllers/statefulset/#persistentvolumeclaim-retention>
fn claim_prefixes(set: &Value, default_namespace: &str) -> Vec<(String, String)> {
    let (metadata, spec) = (&set["metadata"], &set["spec"]);
    let keeps_them = set["kind"] == "StatefulSet"
        && spec["persistentVolumeClaimRetentionPolicy"]["whenDeleted"] != "Delete";
    let namespace = metadata["namespace"].as_str().filter(|it| !it.is_empty());
    let namespace = namespace.unwrap_or(default_namespace);
    let prefixes = declared::claim_prefixes(set).filter(|_| keeps_them);
    prefixes.map(|it| (namespace.to_owned(), it)).collect()
}
