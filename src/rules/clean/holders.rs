//! The objects that hold something or would block an uninstall, and their top owners.

use std::collections::{BTreeMap, HashSet};

use super::servers::Servers;
use super::topology::{Index, Topology, Vertex};
use super::traits::KindDetails;
use crate::api::Builtin;

pub struct Holders {
    /// Each holder, with what must be deleted for it to go and stay gone.
    pub tops: BTreeMap<Index, Vec<Index>>,
    /// For each claim, the top owners of the pods that mount it.
    pub users: BTreeMap<Index, Vec<Index>>,
}

/// A volume or an attachment that is not going anywhere.
pub fn is_at_rest(vertex: &Vertex<'_>) -> bool {
    match vertex.details() {
        Some(KindDetails::Volume(it)) => vertex.is_retained || it.claim.is_none(),
        _ => vertex.is_storage() && vertex.home.is_none() && !vertex.object.is_terminating(),
    }
}

fn holds(vertex: &Vertex<'_>) -> bool {
    let profile = &vertex.traits.profile;
    if vertex.is_storage() {
        return !is_at_rest(vertex);
    }
    if vertex.is_left_to_terraform() {
        return false;
    }
    vertex.finalizers().next().is_some()
        || vertex.addresses().is_some()
        || vertex.is(Builtin::PersistentVolumeClaim)
        || profile.always_holds
        || profile.manager.is_some()
}

/// A set of Applications is removed without them, so it is not their top owner.
pub fn makers(topology: &Topology<'_>, index: Index) -> impl Iterator<Item = Index> {
    let makers = topology[index].makers.iter().copied();
    makers
        .filter(move |it| topology[*it].manager().is_none() || topology[index].manager().is_none())
}

impl Holders {
    pub fn new(topology: &Topology<'_>, servers: &Servers) -> Self {
        let (mut tops, mut users) = (BTreeMap::new(), BTreeMap::<_, Vec<_>>::new());
        for index in topology.indices() {
            let vertex = &topology[index];
            if holds(vertex) {
                let found = top_owners(topology, servers, index);
                // What a Node owns goes with it.
                if vertex.is_storage()
                    || !found
                        .iter()
                        .any(|it| topology[*it].is_owned_by(Builtin::Node))
                {
                    tops.insert(index, found);
                }
            }
            let claims = vertex
                .needs
                .iter()
                .filter(|it| topology[**it].is(Builtin::PersistentVolumeClaim));
            for claim in claims.filter(|_| vertex.is(Builtin::Pod)) {
                users
                    .entry(*claim)
                    .or_default()
                    .extend(top_owners(topology, servers, index));
            }
        }
        Self { tops, users }
    }
}

/// It stops below an owner that would take the object's controller along.
pub fn top_owners(topology: &Topology<'_>, servers: &Servers, holder: Index) -> Vec<Index> {
    let workloads = servers.of(holder).workloads.iter().copied();
    let too_high: HashSet<_> = Topology::reach(workloads, |it| topology[it].owners.clone())
        .into_iter()
        .collect();
    let above = |it: Index| makers(topology, it).filter(|it| !too_high.contains(it));
    let chain = Topology::reach([holder], above);
    let tops: Vec<_> = chain
        .iter()
        .copied()
        .filter(|it| above(*it).next().is_none())
        .collect();
    // Owners that form a ring have no top.
    if tops.is_empty() { chain } else { tops }
}
