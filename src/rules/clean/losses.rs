//! The data that the rest of the destroy would lose, though `data` is `keep`.

use std::collections::{BTreeMap, HashMap};

use super::analysis::Analysis;
use super::decision::Decision;
use super::topology::{Index, Topology};
use super::traits::{KindDetails, VolumeDetails};
use crate::api::Builtin;
use crate::catalog::Effect;
use crate::config::Data;
use crate::rules::hazard::DataLoss;

/// A volume's loss is entered under its claim, if that stays.
pub fn losses(analysis: &Analysis<'_>, decision: &Decision<'_, '_>) -> BTreeMap<Index, DataLoss> {
    let Analysis {
        rules,
        topology,
        afterwards,
        systems,
        ..
    } = analysis;
    let mut losses = BTreeMap::new();
    if rules.cleaning.data != Data::Keep {
        return losses;
    }
    let stays = |it: &Index| analysis.covers(*it) && !decision.going.contains(it);
    let deleted = |it: Index| afterwards.deleted_by(it).cloned();
    // Only the clean-up of a whole cluster says that its nodes go next.
    let machines = topology
        .vertices
        .iter()
        .filter_map(|it| match it.details()? {
            KindDetails::Node { provider_id, .. } if rules.cleaning.covers(None) => {
                provider_id.as_deref()
            }
            _ => None,
        });
    let machines: Vec<_> = machines.collect();
    let on_the_nodes = machines.first().map(|_| DataLoss::OnTheNodes);
    let nodes_group = machines.iter().find_map(|it| resource_group(it));
    let mut of_systems = HashMap::new();
    for system in systems {
        let has_finalizer = |it: &&Index| topology[**it].finalizers().next().is_some();
        let mut stores = system
            .stores
            .iter()
            .filter(|it| system.is_on_the_nodes || has_finalizer(it));
        let loss = stores.find_map(|it| deleted(*it));
        let loss = (loss.map(DataLoss::StorageDeleted))
            .or(on_the_nodes.clone().filter(|_| system.is_on_the_nodes));
        let members = system.volumes.iter().chain(&system.objects);
        of_systems.extend(members.filter_map(|it| Some((*it, loss.clone()?))));
    }
    for index in topology.indices().filter(stays) {
        let vertex = &topology[index];
        if let Some(volume) = vertex.volume() {
            let claim = volume
                .claim
                .as_ref()
                .and_then(|it| topology.index_of(&it.1));
            let with_its_claim = claim.filter(|_| !vertex.is_retained).and_then(deleted);
            let loss = (with_its_claim.map(DataLoss::Deleted))
                .or(of_systems.get(&index).cloned())
                .or(on_the_nodes.clone().filter(|_| volume.is_local))
                .or_else(|| in_resource_group(nodes_group.as_deref()?, volume));
            losses.extend(loss.map(|it| (claim.filter(stays).unwrap_or(index), it)));
        } else if vertex.stakes.may_hold_data
            && vertex.finalizers().next().is_some()
            && !(vertex.traits.orphans || vertex.object.is_terminating())
            && !of_systems.contains_key(&index)
            && let Some(by) = deleted(index)
        {
            // A database on this cluster's claims leaves its data in their volumes.
            let claims = claims_of(topology, index);
            let erased = claims.iter().filter(|_| vertex.stakes.erases_volumes);
            if claims.is_empty()
                || vertex.stakes.erases_volumes
                || vertex.effect() != Some(Effect::DestroysData)
            {
                losses.extend(
                    erased
                        .chain([&index])
                        .map(|it| (*it, DataLoss::Deleted(by.clone()))),
                );
            }
        }
    }
    losses
}

/// Those that it owns or mounts.
fn claims_of(topology: &Topology<'_>, index: Index) -> Vec<Index> {
    let parts = Topology::reach([index], |it| topology[it].owns.clone());
    let used = parts
        .iter()
        .flat_map(|it| topology[*it].needs.iter().chain([it]));
    used.copied()
        .filter(|it| topology[*it].is(Builtin::PersistentVolumeClaim))
        .collect()
}

fn resource_group(id: &str) -> Option<String> {
    let id = id.to_lowercase();
    Some(
        id.split_once("/resourcegroups/")?
            .1
            .split('/')
            .next()?
            .to_owned(),
    )
}

/// AKS deletes its nodes' resource group, and its drivers put disks and shares there by default.
/// <https://github.com/MicrosoftDocs/azure-aks-docs/blob/main/articles/aks/delete-cluster.md>
fn in_resource_group(nodes: &str, volume: &VolumeDetails) -> Option<DataLoss> {
    let handle = volume.handle.as_deref()?;
    // A share's handle begins with its group, which is empty for the default.
    let of_a_share = handle.split_once('#').map(|it| it.0.to_lowercase());
    let group = resource_group(handle).or(of_a_share.filter(|_| {
        volume
            .driver
            .as_deref()
            .is_some_and(|it| it.ends_with(".azure.com"))
    }))?;
    (group.is_empty() || group == nodes).then(|| DataLoss::InResourceGroup(nodes.into()))
}
