//! Storage systems inside the cluster, whose own objects hold the data of the volumes.

use std::collections::{BTreeMap, BTreeSet};

use super::servers::Servers;
use super::topology::{Index, Topology};
use crate::api::is_builtin_group;

/// One driver's volumes, and the objects in which it keeps them.
pub struct System {
    pub volumes: Vec<Index>,
    pub objects: Vec<Index>,
    /// Those of them that stand for the data: by the catalog, or by a name that a provisioner chose.
    pub stores: Vec<Index>,
    /// Only the catalog can tell, since a cloud's driver may have objects too.
    pub is_on_the_nodes: bool,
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
        let is_custom = |it: &Index| !is_builtin_group(&topology[*it].object.id.kind.group);
        let is_listed = |it: &Index| {
            let mut drivers = topology[*it].traits.profile.stores_for.iter();
            drivers.any(|it| it.matches(driver))
        };
        let name = |it: &Index| &*topology[*it].object.id.name;
        let is_namesake = |it: &Index| names.contains(name(it));
        let is_served_by_it = |it: &Index| {
            servers
                .of(*it)
                .workloads
                .iter()
                .any(|it| workloads.contains(it))
        };
        let objects: Vec<_> = (topology.indices().filter(is_custom))
            .filter(|it| is_listed(it) || is_namesake(it) || is_served_by_it(it))
            .collect();
        System {
            stores: (objects.iter().copied())
                .filter(|it| is_listed(it) || (is_namesake(it) && name(it).starts_with("pvc-")))
                .collect(),
            is_on_the_nodes: objects.iter().any(is_listed),
            volumes,
            objects,
        }
    };
    volumes.into_iter().map(system).collect()
}
