//! The workloads that must outlive each object.

use std::collections::{BTreeMap, HashMap};

use super::Rules;
use super::topology::{Index, Topology, Vertex};
use super::traits::Particulars;
use crate::decide::serving::{Basis, by_role, servers};
use crate::observe::Listing;
use crate::plan::builtin::{Builtin, is_builtin_group};
use crate::plan::catalog::controllers;
use crate::plan::catalog::relations::RELATIONS;
use crate::plan::installation::Installation;
use crate::plan::kinds::Kind;
use crate::plan::names::NamespacedName;
use crate::plan::rbac::Rbac;

#[derive(Clone, Default)]
pub struct Service {
    pub workloads: Vec<Index>,
    /// These may serve it. They order and keep, and never make an order impossible.
    pub suspects: Vec<Index>,
    /// It has a finalizer whose controller is proven not to run.
    pub is_unserved: bool,
}

pub struct Servers {
    by_object: HashMap<Index, Service>,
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

struct Candidates<'t, 'a> {
    topology: &'t Topology<'a>,
    indices: Vec<Index>,
    installations: Vec<Installation>,
    rbac: &'t Rbac,
}

impl Servers {
    pub fn new(rules: &Rules, topology: &Topology<'_>) -> Self {
        let mut rbac = Rbac::default();
        for vertex in &topology.vertices {
            if let Some(Particulars::Rbac(part)) = vertex.particulars() {
                rbac.extend(part);
            }
        }
        let (candidates, mut by_kind) = (Candidates::new(rules, topology, &rbac), HashMap::new());
        let (mut by_finalizer, mut by_driver) = (HashMap::new(), HashMap::new());
        let mut by_object = HashMap::<_, Service>::new();
        for index in topology.indices() {
            let (vertex, id) = (&topology[index], &topology[index].object.id);
            let mut add = |more: &Service| {
                let all = by_object.entry(index).or_default();
                all.workloads.extend(&more.workloads);
                all.suspects.extend(&more.suspects);
                all.is_unserved |= more.is_unserved;
            };
            for finalizer in vertex.finalizers().filter(|_| !vertex.is_storage()) {
                let few = by_kind
                    .entry((finalizer, &id.kind.group, &id.kind.plural))
                    .or_insert_with(|| candidates.narrowed(finalizer, &id.kind));
                let key = (finalizer, &id.kind.group, &id.kind.plural, &id.namespace);
                add(by_finalizer
                    .entry(key)
                    .or_insert_with(|| few.of_finalizer(finalizer, vertex)));
            }
            // A claim needs the driver to unmount its volume, even one that is retained.
            let is_claim = vertex.is(Builtin::PersistentVolumeClaim);
            let volumes = vertex.needs.iter().filter(|_| is_claim).chain([&index]);
            for driver in volumes.filter_map(|it| topology[*it].volume()?.driver.as_deref()) {
                add(by_driver
                    .entry(driver)
                    .or_insert_with(|| candidates.of_driver(driver)));
            }
        }
        Self { by_object, rbac }
    }

    pub fn of(&self, index: Index) -> &Service {
        static NONE: Service = Service {
            workloads: Vec::new(),
            suspects: Vec::new(),
            is_unserved: false,
        };
        self.by_object.get(&index).unwrap_or(&NONE)
    }
}

impl<'t, 'a> Candidates<'t, 'a> {
    fn new(rules: &Rules, topology: &'t Topology<'a>, rbac: &'t Rbac) -> Self {
        let mut defined = BTreeMap::<_, Vec<&str>>::new();
        for vertex in &topology.vertices {
            if vertex.is(Builtin::CustomResourceDefinition) {
                for installer in installers(vertex) {
                    defined
                        .entry(installer)
                        .or_default()
                        .push(&vertex.object.id.name);
                }
            }
        }
        let describe = |index: Index| {
            let vertex = &topology[index];
            let mut it = vertex.installation()?.clone();
            let shipped = installers(vertex)
                .into_iter()
                .filter_map(|it| defined.get(&it));
            it.defines
                .extend(shipped.flatten().map(|it| it.to_string()));
            // Only the record knows of the CRDs in `crds/`.
            if let Some(record) =
                (vertex.traits.release.as_deref()).and_then(|it| rules.releases.get(it))
            {
                let release = &record.footprint.installation;
                it.defines.extend(release.defines.iter().cloned());
                it.charts.extend(release.charts.iter().cloned());
            }
            Some((index, it))
        };
        let (indices, installations) = topology.indices().filter_map(describe).unzip();
        Self {
            topology,
            indices,
            installations,
            rbac,
        }
    }

    /// Those for which anything speaks, in whichever namespace. Each namespace is then judged among few.
    fn narrowed(&self, finalizer: &str, kind: &Kind) -> Self {
        let (known, name) = (controllers::clearing(finalizer), kind.to_string());
        let may_serve = |it: &Installation| {
            let mut grants = self.rbac.updates(&it.accounts).map(|it| it.0);
            known.is_some_and(|known| known.is(it))
                || it.defines.contains(&name)
                || grants.any(|it| it.is_for_everything() || it.names(&kind.plural, &kind.group))
        };
        let all = self.indices.iter().zip(&self.installations);
        let (indices, installations) = all
            .filter(|it| may_serve(it.1))
            .map(|(index, it)| (*index, it.clone()))
            .unzip();
        Self {
            indices,
            installations,
            ..*self
        }
    }

    fn those(&self, keep: impl Fn(Index, &Installation) -> bool) -> Vec<Index> {
        let all = self.indices.iter().zip(&self.installations);
        all.filter(|(index, it)| keep(**index, it))
            .map(|it| *it.0)
            .collect()
    }

    fn of_finalizer(&self, finalizer: &str, vertex: &Vertex<'_>) -> Service {
        let id = &vertex.object.id;
        let role = |it: &Installation| by_role(it, id, self.rbac);
        let Some((basis, found)) = servers(finalizer, id, &self.installations, self.rbac) else {
            let named = self.those(|_, it| role(it) == Some(Basis::Role));
            let any = self.those(|_, it| role(it).is_some());
            return Service {
                workloads: Vec::new(),
                is_unserved: self.is_absent(finalizer, vertex, named.is_empty(), any.is_empty()),
                // Many may update a Service, and that says nothing.
                suspects: match is_builtin_group(&id.kind.group) {
                    true => Vec::new(),
                    false if named.is_empty() => any,
                    false => named,
                },
            };
        };
        // A release or an Application may hold much beside the controller.
        let some_may_update = found.iter().any(|it| role(it).is_some());
        let workloads = self.those(|_, it| {
            found.iter().any(|other| std::ptr::eq(*other, it))
                && (!some_may_update || role(it).is_some())
        });
        let is_off = |it: &Index| {
            matches!(
                self.topology[*it].particulars(),
                Some(Particulars::Workload {
                    is_scaled_to_zero: true,
                    ..
                })
            )
        };
        match basis {
            Basis::WildcardRole => Service {
                suspects: workloads,
                ..Service::default()
            },
            _ => Service {
                is_unserved: workloads.iter().all(is_off),
                workloads,
                suspects: Vec::new(),
            },
        }
    }

    /// A controller may run outside the cluster, so it takes more than not finding one.
    fn is_absent(
        &self,
        finalizer: &str,
        vertex: &Vertex<'_>,
        no_role: bool,
        no_wildcard: bool,
    ) -> bool {
        let coverage = &self.topology.snapshot.coverage;
        let lists = [
            Builtin::Deployment,
            Builtin::StatefulSet,
            Builtin::DaemonSet,
            Builtin::ClusterRoleBinding,
        ];
        let is_read = |it: &Builtin| matches!(coverage.listing(it.kind(), None), Listing::Read);
        let came_with_a_release = |it: &Index| {
            let crd = &self.topology[*it];
            crd.is(Builtin::CustomResourceDefinition) && crd.traits.release.is_some()
        };
        lists.iter().all(is_read)
            && match controllers::clearing(finalizer) {
                Some(known) => {
                    no_role
                        && !known.charts.is_empty()
                        && !RELATIONS.may_run_outside.contains(&known.name)
                }
                None => no_wildcard && vertex.containers.iter().any(came_with_a_release),
            }
    }

    fn of_driver(&self, driver: &str) -> Service {
        let topology = self.topology;
        let objects = topology.named("", driver).map(|it| &topology[it]);
        let origins: Vec<_> = objects
            .filter(|it| it.object.id.kind.kind == "CSIDriver")
            .flat_map(installers)
            .collect();
        let is_known = |it: &Installation| {
            controllers::all()
                .any(|known| known.csi_drivers.iter().any(|it| it == driver) && known.is(it))
        };
        let has_sidecar = |it: Index| topology[it].runs(&RELATIONS.images.storage);
        let mut workloads = self.those(|index, _| {
            installers(&topology[index])
                .iter()
                .any(|it| origins.contains(it))
        });
        if workloads.iter().any(|it| has_sidecar(*it)) {
            workloads.retain(|it| has_sidecar(*it));
        }
        workloads.extend(self.those(|_, it| is_known(it)));
        Service {
            suspects: self.those(|index, _| workloads.is_empty() && has_sidecar(index)),
            workloads,
            is_unserved: false,
        }
    }
}
