//! What Terraform deletes after the clean-up: its releases, its own objects, and all that goes with them.
//!
//! They may be in another state. So this may order, retain or stop, and never permits a delete.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::topology::{Index, Topology, Vertex};
use super::traits::KindDetails;
use crate::api::Builtin;
use crate::model::TerraformResource;
use crate::model::object::is_system_namespace;
use crate::rules::CleanRules;
use crate::rules::hazard::DeletedBy;

pub struct Afterwards(HashMap<Index, DeletedBy>);

impl Afterwards {
    pub fn new(rules: &CleanRules, topology: &Topology<'_>) -> Self {
        let cleaning = &rules.cleaning;
        let records = topology
            .vertices
            .iter()
            .filter_map(|it| match it.details()? {
                KindDetails::ReleaseRecord(name) => Some((name, it.traits.made_by?)),
                _ => None,
            });
        let releases: BTreeSet<_> = records
            .filter(|(name, by)| {
                *by == TerraformResource::HelmRelease
                    && cleaning.covers(Some(name.namespace.as_str()))
            })
            .map(|(name, _)| name)
            .collect();
        let mut uninstalled = HashSet::new();
        for (name, installed) in rules.releases.iter().filter(|it| releases.contains(it.0)) {
            let objects = installed.release.objects.iter().filter(|it| !it.kept);
            uninstalled.extend(objects.map(|it| (name, &*it.kind, &*it.name)));
        }
        let directly = |vertex: &Vertex<'_>| {
            let id = &vertex.object.id;
            let release = vertex.traits.release.as_deref();
            if let Some(name) =
                release.filter(|it| uninstalled.contains(&(*it, &*id.kind.kind, &*id.name)))
            {
                return Some(DeletedBy::Uninstall(name.clone()));
            }
            let is_covered = match vertex.is(Builtin::Namespace) {
                true => cleaning.covers(Some(&id.name)) && !is_system_namespace(&id.name),
                false => cleaning.covers(vertex.home),
            };
            (is_covered && vertex.traits.made_by? != TerraformResource::HelmRelease)
                .then(|| DeletedBy::Resource(id.clone()))
        };
        let starts = topology
            .indices()
            .filter_map(|it| Some((it, directly(&topology[it])?)));
        let mut found = Self(starts.collect());
        // An object's own release goes before that of its CRD, and both before its namespace.
        found.spread(|it| topology[it].owns.clone());
        for container in [Builtin::CustomResourceDefinition, Builtin::Namespace] {
            found.spread(|it| {
                let contents = topology[it]
                    .contains
                    .iter()
                    .filter(|_| topology[it].is(container));
                topology[it].owns.iter().chain(contents).copied().collect()
            });
        }
        found
    }

    fn spread(&mut self, next: impl Fn(Index) -> Vec<Index>) {
        let mut pending = BTreeSet::from_iter(self.0.keys().copied());
        while let Some(index) = pending.pop_first() {
            for child in next(index) {
                if !self.0.contains_key(&child) {
                    self.0.insert(child, self.0[&index].clone());
                    pending.insert(child);
                }
            }
        }
    }

    pub fn deleted_by(&self, index: Index) -> Option<&DeletedBy> {
        self.0.get(&index)
    }
}
