//! Storage systems inside the cluster, whose own objects hold the data of the volumes.

use std::collections::{BTreeMap, BTreeSet};

use super::servers::Servers;
use super::topology::{Index, Topology};
use crate::api::is_builtin_group;

/// One driver's volumes, and the objects in which it keeps them.
pub struct System {
    pub volumes: Vec<Index>,
    pub objects: Vec<Index>,
}

pub fn systems(topology: &Topology<'_>, servers: &Servers) -> Vec<System> {
    let mut volumes = BTreeMap::<_, Vec<_>>::new();
    for index in topology.indices() {
        if let Some(driver) = topology[index].volume().and_then(|it| it.driver.as_deref()) {
            volumes.entry(driver).or_default().push(index);
        }
    }
    let system = |(driver, volumes): (&str, Vec<Index>)| {
        let workloads: BTreeSet<_> = servers.of(volumes[0]).workloads.iter().collect();
        let names: BTreeSet<_> = volumes
            .iter()
            .map(|it| &*topology[*it].object.id.name)
            .collect();
        let stores = |it: &Index| {
            let vertex = &topology[*it];
            let is_served_by_it = || {
                servers
                    .of(*it)
                    .workloads
                    .iter()
                    .any(|it| workloads.contains(it))
            };
            !is_builtin_group(&vertex.object.id.kind.group)
                && (vertex
                    .traits
                    .profile
                    .stores_for
                    .iter()
                    .any(|it| it.matches(driver))
                    || names.contains(&*vertex.object.id.name)
                    || is_served_by_it())
        };
        let objects = topology.indices().filter(stores).collect();
        System { volumes, objects }
    };
    volumes.into_iter().map(system).collect()
}
