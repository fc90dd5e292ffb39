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
    let mut of_systems = HashMap::new();
    for system in systems.iter().filter(|it| it.is_in_the_cluster) {
        let loss = system.objects.iter().find_map(|it| deleted(*it));
        let loss = loss.map(DataLoss::StorageDeleted).or(on_the_nodes.clone());
        of_systems.extend(
            system
                .volumes
                .iter()
                .filter_map(|it| Some((*it, loss.clone()?))),
        );
        of_systems.extend(
            system
                .objects
                .iter()
                .filter_map(|it| Some((*it, loss.clone()?))),
        );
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
                .or(in_resource_group_of(&machines, volume));
            losses.extend(loss.map(|it| (claim.filter(stays).unwrap_or(index), it)));
        } else if vertex.stakes.may_hold_data
            && vertex.finalizers().next().is_some()
            && !(vertex.traits.orphans || vertex.object.is_terminating())
            && !of_systems.contains_key(&index)
            && !has_claims(topology, index)
        {
            losses.extend(deleted(index).map(|it| (index, DataLoss::Deleted(it))));
        }
    }
    losses
}

/// A database on this cluster's claims leaves its data in their volumes.
fn has_claims(topology: &Topology<'_>, index: Index) -> bool {
    let is_claim = |it: &Index| topology[*it].is(Builtin::PersistentVolumeClaim);
    let parts = Topology::reach([index], |it| topology[it].owns.clone());
    topology[index].effect() == Some(Effect::DestroysData)
        && parts
            .iter()
            .any(|it| is_claim(it) || topology[*it].needs.iter().any(is_claim))
}

/// AKS deletes its nodes' resource group, and its drivers put disks and shares there by default.
/// <https://github.com/MicrosoftDocs/azure-aks-docs/blob/main/articles/aks/delete-cluster.md>
fn in_resource_group_of(machines: &[&str], volume: &VolumeDetails) -> Option<DataLoss> {
    let group_in = |id: &str| {
        let id = id.to_lowercase();
        Some(
            id.split_once("/resourcegroups/")?
                .1
                .split('/')
                .next()?
                .to_owned(),
        )
    };
    let nodes = machines.iter().find_map(|it| group_in(it))?;
    let handle = volume.handle.as_deref()?;
    // A share's handle begins with its group, which is empty for the default.
    let of_a_share = handle.split_once('#').map(|it| it.0.to_lowercase());
    let group = group_in(handle).or(of_a_share.filter(|_| {
        volume
            .driver
            .as_deref()
            .is_some_and(|it| it.ends_with(".azure.com"))
    }))?;
    (group.is_empty() || group == nodes).then_some(DataLoss::InResourceGroup(nodes))
}
