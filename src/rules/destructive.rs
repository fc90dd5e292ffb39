//! Which of a step's deletes destroy data or reach outside the cluster.

use std::collections::HashMap;
use std::sync::Arc;

use super::PreparedStep;
use super::clean::{Profile, Stakes};
use super::gate::{Going, fallout};
use super::select::{Graph, Included, Snapshot};
use crate::catalog::Effect;
use crate::model::{Identity, Object};

/// Sorted. It has all that goes with the selected objects, whether or not the step waits for that.
pub fn destructive(
    step: &PreparedStep,
    snapshot: &Snapshot,
    included: &Included,
) -> Vec<Arc<Identity>> {
    let Some(deletion) = step.deletion() else {
        return Vec::new();
    };
    let roots = included.iter().filter(|(_, it)| it.is_root());
    let roots = roots.filter_map(|(uid, _)| snapshot.object(uid));
    let roots: Vec<_> = roots.filter(|it| !it.is_terminating()).collect();
    // The gate has swept for this, unless it refuses the step.
    let walk = fallout(
        &Graph::new(snapshot),
        &roots,
        Going::Deleted(deletion.propagation),
    );
    let dependents = walk
        .iter()
        .flat_map(|it| &it.first_edges)
        .map(|edge| edge.child);
    let mut profiles = HashMap::new();
    let is_destructive = |object: &&Object| {
        let kind = &object.id.kind;
        let profile = (profiles.entry(kind.to_string())).or_insert_with(|| Profile::of(kind));
        Stakes::at_worst(object, profile).effect >= Some(Effect::DestroysData)
    };
    let going = roots.iter().copied().chain(dependents);
    let mut found: Vec<_> = going
        .filter(is_destructive)
        .map(|it| it.id.clone())
        .collect();
    Identity::sort(&mut found);
    found.dedup();
    found
}
