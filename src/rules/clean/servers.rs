//! The workloads that must outlive each object.

use std::collections::{BTreeMap, HashMap};

use super::topology::{Index, Topology, Vertex};
use super::traits::KindDetails;
use crate::api::{Builtin, NamespacedName};
use crate::config::{Permission, permission};
use crate::model::{Identity, Installation, Rbac};
use crate::observe::Listing;
use crate::rules::CleanRules;
use crate::rules::controllers::Location;
use crate::rules::controllers::{Controllers, Serving};

#[derive(Clone, Default)]
pub struct ServedBy {
    pub workloads: Vec<Index>,
    /// These may serve it. They order and keep, and never make an order impossible.
    pub suspects: Vec<Index>,
    /// These are less likely still, and only order.
    pub others: Vec<Index>,
    /// It has a finalizer for which nothing seems to run now.
    pub seems_dead: bool,
    /// It has a finalizer whose controller is proven not to run.
    pub is_unserved: bool,
    /// For each controller that is down, and that no permitted force stands in for: its workloads.
    pub down: Vec<Vec<Index>>,
}

pub struct Servers {
    by_object: HashMap<Index, ServedBy>,
    /// The cluster's roles and bindings.
    pub rbac: Rbac,
}

/// What installed an object.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Installer<'a> {
    Release(&'a NamespacedName),
    Object(Index),
}

fn installers<'a>(vertex: &Vertex<'a>) -> Vec<Installer<'a>> {
    let release = vertex.traits.release.as_deref().map(Installer::Release);
    let objects = vertex.appliers.iter().chain(&vertex.owners);
    objects
        .map(|it| Installer::Object(*it))
        .chain(release)
        .collect()
}

impl Servers {
    pub fn new(rules: &CleanRules, topology: &Topology<'_>) -> Self {
        let mut rbac = Rbac::default();
        for vertex in &topology.vertices {
            if let Some(KindDetails::Rbac(part)) = vertex.details() {
                rbac.extend(part);
            }
        }
        let (indices, installations) = workloads(rules, topology);
        let controllers = Controllers {
            installations: &installations,
            rbac: &rbac,
        };
        let reads_all = can_list_all_workloads(topology);
        let (mut by_kind, mut by_finalizer, mut by_driver) =
            (HashMap::new(), HashMap::new(), HashMap::new());
        let mut by_object = HashMap::<_, ServedBy>::new();
        for index in topology.indices() {
            let (vertex, id) = (&topology[index], &topology[index].object.id);
            let mut add = |serving: &Serving, is_unserved: bool, is_needed: bool| {
                let all = by_object.entry(index).or_default();
                all.workloads
                    .extend(serving.workloads.iter().map(|it| indices[*it]));
                all.suspects
                    .extend(serving.suspects.iter().map(|it| indices[*it]));
                all.others
                    .extend(serving.others.iter().map(|it| indices[*it]));
                all.seems_dead |= serving.death().is_some()
                    && !matches!(serving.location, Location::HardlyOutside(_));
                all.is_unserved |= is_unserved;
                if is_needed && serving.is_down() {
                    all.down
                        .push(serving.responsible.iter().map(|it| indices[*it]).collect());
                }
            };
            for finalizer in vertex.finalizers().filter(|_| !vertex.is_storage()) {
                let kind = (finalizer, &id.kind.group, &id.kind.plural);
                let few = by_kind
                    .entry(kind)
                    .or_insert_with(|| controllers.candidates(finalizer, &id.kind));
                let serving = by_finalizer
                    .entry((kind, &id.namespace))
                    .or_insert_with(|| controllers.among(few, finalizer, id));
                let mut containers = vertex.containers.iter().map(|it| &topology[*it]);
                let came_with_a_release = containers.any(|it| {
                    it.is(Builtin::CustomResourceDefinition) && it.traits.release.is_some()
                });
                add(
                    serving,
                    serving.is_switched_off(reads_all, came_with_a_release),
                    permission(finalizer, &rules.cleaning.policy, false) != Permission::Granted,
                );
            }
            // A claim needs the driver to unmount its volume, even one that is retained.
            let is_claim = vertex.is(Builtin::PersistentVolumeClaim);
            let volumes = vertex.needs.iter().filter(|_| is_claim).chain([&index]);
            for driver in volumes.filter_map(|it| topology[*it].volume()?.driver.as_deref()) {
                add(
                    by_driver
                        .entry(driver)
                        .or_insert_with(|| controllers.of_driver(driver)),
                    false,
                    !is_claim,
                );
            }
        }
        Self { by_object, rbac }
    }

    pub fn of(&self, index: Index) -> &ServedBy {
        static NONE: ServedBy = ServedBy {
            workloads: Vec::new(),
            suspects: Vec::new(),
            others: Vec::new(),
            seems_dead: false,
            is_unserved: false,
            down: Vec::new(),
        };
        self.by_object.get(&index).unwrap_or(&NONE)
    }
}

/// Each workload, with the CRDs and CSIDrivers that were installed with it.
fn workloads(rules: &CleanRules, topology: &Topology<'_>) -> (Vec<Index>, Vec<Installation>) {
    let mut installed = BTreeMap::<_, Vec<&Identity>>::new();
    for vertex in &topology.vertices {
        let id = &vertex.object.id;
        if vertex.is(Builtin::CustomResourceDefinition) || id.kind.kind == "CSIDriver" {
            for installer in installers(vertex) {
                installed.entry(installer).or_default().push(id);
            }
        }
    }
    let describe = |index: Index| {
        let vertex = &topology[index];
        let mut workload = vertex.installation()?.clone();
        for id in installers(vertex)
            .iter()
            .filter_map(|it| installed.get(it))
            .flatten()
        {
            match Builtin::CustomResourceDefinition.is(&id.kind) {
                true => workload.defines.insert(id.name.to_string()),
                false => workload.csi_drivers.insert(id.name.to_string()),
            };
        }
        // Only the record knows of the CRDs in `crds/`.
        if let Some(record) =
            (vertex.traits.release.as_deref()).and_then(|it| rules.releases.get(it))
        {
            let release = &record.footprint.installation;
            workload.defines.extend(release.defines.iter().cloned());
            workload.charts.extend(release.charts.iter().cloned());
        }
        Some((index, workload))
    };
    topology.indices().filter_map(describe).unzip()
}

fn can_list_all_workloads(topology: &Topology<'_>) -> bool {
    use Builtin::*;
    let listing = |kind: Builtin| topology.snapshot.coverage.listing(kind.kind(), None);
    let kinds = [Deployment, StatefulSet, DaemonSet, ClusterRoleBinding];
    kinds
        .into_iter()
        .all(|it| matches!(listing(it), Listing::Read))
}
