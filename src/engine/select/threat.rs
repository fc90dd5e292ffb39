//! Whether a step's deletes would take a protected object along.

use std::collections::{BTreeSet, HashSet};

use super::lineage::{Descent, Objects, Placements, threatened};
use crate::cluster::{Cluster, Detail};
use crate::plan::catalog;
use crate::plan::object::{Manager, Object, Uid};
use crate::plan::words::first_few;

/// Names the protected objects, if there are any.
pub async fn threat(
    cluster: &Cluster,
    seen: &Objects,
    placed: &Placements,
    fallout: Descent,
) -> Option<String> {
    if fallout == Descent::None {
        return None;
    }
    let mut inert = HashSet::new();
    let mut found = threatened(seen, placed, fallout, &inert);
    for root in found.iter().map(|(_, root)| root).collect::<BTreeSet<_>>() {
        if leaves_what_it_applied(cluster, &seen.get(root)?.object).await {
            inert.insert(root.clone());
        }
    }
    if !inert.is_empty() {
        found = threatened(seen, placed, fallout, &inert);
    }
    let describe = |(protected, root): &(Uid, Uid)| {
        let (protected, root) = (&seen.get(protected)?.object.id, &seen.get(root)?.object.id);
        Some(match protected == root {
            true => format!("the owner {protected} is protected"),
            false => format!("deleting {root} would also delete the protected {protected}"),
        })
    };
    (!found.is_empty()).then(|| first_few(found.iter().filter_map(describe), 5))
}

/// As a suspended Kustomization does. One that cannot be read is taken to delete it.
async fn leaves_what_it_applied(cluster: &Cluster, object: &Object) -> bool {
    if Manager::marks_left_by(&object.id).is_empty() {
        return false;
    }
    let Ok(Some(whole)) = cluster.refresh(&object.id, Detail::Whole).await else {
        return false;
    };
    let mut rules = object
        .finalizers
        .iter()
        .filter_map(|it| catalog::look_up(it)?.leaks_if_deleted.as_ref());
    rules.any(|rule| rule.fields.matches(&whole.body))
}
