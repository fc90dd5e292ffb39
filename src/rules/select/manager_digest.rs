//! Tells a GitOps object whose delete would now take something else from one that only reports.

use std::hash::{DefaultHasher, Hash, Hasher};

use crate::cluster::json_patch;
use crate::model::Fetched;
use crate::observe::Applied;

/// Of its marks, its finalizers, its spec, and what its status says that it applied.
pub(super) fn manager_digest(manager: &Fetched) -> u64 {
    let (metadata, mut hasher) = (&manager.metadata, DefaultHasher::new());
    (
        &metadata.labels,
        &metadata.annotations,
        &metadata.finalizers,
    )
        .hash(&mut hasher);
    json_patch::content(manager).for_each(|field| field.hash(&mut hasher));
    Applied::of(manager).resources.hash(&mut hasher);
    manager.body.pointer("/status/inventory").hash(&mut hasher);
    // Without its body, any change may be one of those.
    let version = manager.body.is_null().then_some(&metadata.resource_version);
    version.hash(&mut hasher);
    hasher.finish()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::rules::testing::Sample;

    #[test]
    fn only_a_report_of_its_health_leaves_it_the_same() {
        let here = json!({"destination": {"name": "in-cluster"}});
        let manager = || Sample::kustomization("a").with("spec", here.clone());
        let listing = |health| json!({"resources": [{"name": "x", "health": health}]});
        let usual = || manager().with("status", listing("Healthy"));
        for (other, is_same) in [
            (manager().with("status", listing("Degraded")), true),
            (manager().with("status", json!({"resources": []})), false),
            (usual().with("spec", json!({"prune": true})), false),
            (usual().finalizers(&[]), false),
            (usual().labelled("a", "b"), false),
        ] {
            let digests = [usual(), other].map(|it| manager_digest(&it.0));
            assert_eq!(digests[0] == digests[1], is_same);
        }
    }
}
