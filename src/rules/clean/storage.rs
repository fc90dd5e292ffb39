//! Storage systems inside the cluster, whose own objects hold the data of the volumes.

use std::collections::{BTreeMap, BTreeSet};

use super::servers::Servers;
use super::topology::{Index, Topology};
use crate::api::is_builtin_group;

/// One driver's volumes, and the objects in which it keeps them.
pub struct System {
    pub volumes: Vec<Index>,
    pub objects: Vec<Index>,
    /// The catalog says so, or it has an object for a volume. A cloud's driver may have neither.
    pub is_in_the_cluster: bool,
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
        let holds_volumes = |it: &Index| {
            let mut drivers = topology[*it].traits.profile.stores_for.iter();
            drivers.any(|it| it.matches(driver)) || names.contains(&*topology[*it].object.id.name)
        };
        let is_served_by_it = |it: &Index| {
            servers
                .of(*it)
                .workloads
                .iter()
                .any(|it| workloads.contains(it))
        };
        let objects: Vec<_> = (topology.indices().filter(is_custom))
            .filter(|it| holds_volumes(it) || is_served_by_it(it))
            .collect();
        System {
            is_in_the_cluster: objects.iter().any(holds_volumes),
            volumes,
            objects,
        }
    };
    volumes.into_iter().map(system).collect()
}
