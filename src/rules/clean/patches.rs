//! What is patched so that the rest of the destroy goes well: kept volumes, and Terraform's own objects.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::analysis::Analysis;
use super::decision::Decision;
use super::topology::Index;
use crate::config::Cleaning;
use crate::model::{Fetched, Identity};

/// Helm, a namespace or an operator may delete a kept claim, and its volume must outlive that.
pub(super) fn to_retain(analysis: &Analysis<'_>) -> Vec<Arc<Identity>> {
    let all = analysis.topology.vertices.iter();
    all.filter(|it| it.is_retained && it.volume().is_some_and(|it| !it.is_retained))
        .map(|it| it.object.id.clone())
        .collect()
}

/// The same, judged by the volume alone.
pub fn is_to_be_retained(cleaning: &Cleaning, volume: &Fetched) -> bool {
    volume.text("/spec/persistentVolumeReclaimPolicy") == Some("Delete")
        && volume.text("/status/phase") != Some("Released")
        && (volume.text("/spec/claimRef/namespace")).is_some_and(|it| cleaning.covers(Some(it)))
}

/// Terraform's objects that would be deleted if they were anybody else's.
pub(super) fn to_disarm(analysis: &Analysis<'_>, decision: &Decision<'_, '_>) -> BTreeSet<Index> {
    let topology = &analysis.topology;
    let is_due = |index: &Index| {
        let vertex = &topology[*index];
        let holds_something = || {
            decision.going.contains(index)
                || vertex
                    .addresses()
                    .is_some_and(|it| it.len() > vertex.traits.dns_names.len())
                || vertex.owns.iter().any(|it| decision.going.contains(it))
        };
        vertex.disarming().is_some()
            && !vertex.traits.is_disarmed
            && !vertex.object.is_terminating()
            && !analysis.rules.disarming_tried.contains(vertex.object.uid())
            && !decision.staying.is_barred(*index)
            && holds_something()
    };
    topology.indices().filter(is_due).collect()
}

/// Whether to wait for its controller to let go of it, in place of deleting it.
pub(super) fn is_released(analysis: &Analysis<'_>, index: Index, has_stalled: bool) -> bool {
    let vertex = &analysis.topology[index];
    vertex.disarming().is_some()
        && (vertex.traits.is_disarmed || analysis.rules.only_looks)
        && !(has_stalled || vertex.object.is_terminating() || analysis.servers.of(index).seems_dead)
}
