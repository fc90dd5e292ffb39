//! Explains an object that keeps coming back.

use crate::cluster::{Cluster, Detail};
use crate::plan::object::Object;
use crate::plan::words::excerpt;

/// Who recreates an object, and what to do about it.
pub async fn maker(cluster: &Cluster, object: &Object, deletes_owners: bool) -> String {
    let owner = object.owners.iter().max_by_key(|owner| owner.controller);
    match (owner, &object.manager) {
        (Some(owner), _) if deletes_owners => format!(
            "its owner is {} {}. Stop that in an earlier step",
            owner.kind, owner.name
        ),
        (Some(owner), _) => {
            format!(
                "its owner is {} {}. Set delete_owners = true, or delete that in an earlier step",
                owner.kind, owner.name
            )
        }
        (None, Some(manager)) => {
            format!("{manager} applies it. Suspend or delete that in an earlier step")
        }
        (None, None) => {
            let whole = cluster
                .refresh(&object.id, Detail::Whole)
                .await
                .ok()
                .flatten();
            let manager = whole
                .as_ref()
                .and_then(|whole| whole.text("/metadata/managedFields/0/manager"));
            format!(
                "its field manager is \"{}\". Stop that in an earlier step",
                excerpt(manager.unwrap_or("unknown"))
            )
        }
    }
}
