//! Groups what stays by its kind and its reason.

use std::collections::{BTreeMap, BTreeSet};

use teardown_support::words::excerpt;

use super::holders::{Holders, is_at_rest};
use super::keep_reasons::{effect, is_not_permitted};
use super::staying::Staying;
use super::topology::{Index, Topology, Vertex};
use super::units::Unit;
use crate::api::{Builtin, NamespacedName};
use crate::catalog::Effect;
use crate::report::{CloudId, LeftObject};
use crate::rules::CleanRules;
use crate::rules::leftover::{KeepReason, KeptByCleanUp, LeftFor, Leftover};

pub struct Leftovers<'t, 'a> {
    pub rules: &'a CleanRules,
    pub topology: &'t Topology<'a>,
    pub staying: &'t Staying<'t, 'a>,
    pub holders: &'t Holders,
    pub units: &'t [Unit],
}

/// What the objects of one entry have in common.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct LeftoverKey<'t, 'a> {
    keep_reason: &'t KeepReason,
    /// The reason is another object's.
    is_indirect: bool,
    kind: String,
    /// Its uninstall will delete them.
    release: Option<&'a NamespacedName>,
}

fn left(vertex: &Vertex<'_>) -> LeftObject {
    LeftObject::of(&vertex.object.id)
}

impl<'t, 'a> Leftovers<'t, 'a> {
    fn is_ours(&self, index: Index) -> bool {
        self.rules.cleaning.covers(self.topology[index].home)
    }

    /// The holders that stay with their top owners, and whatever is out of bounds.
    fn groups(&self) -> BTreeMap<LeftoverKey<'t, 'a>, Vec<Index>> {
        let (topology, staying) = (self.topology, self.staying);
        let holders = self
            .holders
            .tops
            .iter()
            .filter(|it| staying.is_barred(*it.0));
        let mut named: BTreeSet<_> = holders
            .flat_map(|(holder, tops)| tops.iter().chain([holder]))
            .collect();
        named.extend(
            staying
                .keep_reasons
                .iter()
                .filter(|it| *it.1 == KeepReason::OutOfBounds)
                .map(|it| it.0),
        );
        // Pods, nodes and volumes that have an owner say nothing that the owner does not.
        named.retain(|it| {
            let vertex = &topology[**it];
            let is_minor =
                vertex.is_storage() || vertex.is(Builtin::Pod) || vertex.is(Builtin::Node);
            self.is_ours(**it) && (!is_minor || vertex.makers.is_empty())
        });
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for &index in named {
            if let Some(keep_reason) = staying.keep_reasons.get(&self.origin(index)) {
                let group = LeftoverKey {
                    keep_reason,
                    is_indirect: self.origin(index) != index,
                    kind: topology[index].object.id.kind.to_string(),
                    release: self.uninstalled_with(&topology[index]),
                };
                groups.entry(group).or_default().push(index);
            }
        }
        groups
    }

    fn origin(&self, index: Index) -> Index {
        let other = self
            .staying
            .origin(index)
            .filter(|_| !self.staying.keep_reasons.contains_key(&index));
        other.unwrap_or(index)
    }

    fn uninstalled_with(&self, vertex: &Vertex<'a>) -> Option<&'a NamespacedName> {
        let containers = vertex.containers.iter().map(|it| &self.topology[*it]);
        [vertex].into_iter().chain(containers).find_map(|it| {
            let (id, name) = (&it.object.id, it.traits.release.as_deref()?);
            let mut objects = self.rules.releases.get(name)?.release.objects.iter();
            objects
                .any(|it| !it.kept && it.kind == id.kind.kind && *it.name == *id.name)
                .then_some(name)
        })
    }

    pub fn left_behind(&self) -> Vec<Leftover> {
        let named = self.groups().into_iter();
        let also_delete = self.also_delete();
        let entries = named.map(|(group, objects)| self.entry(&group, &objects, &also_delete));
        entries.chain(self.retained_volumes()).collect()
    }

    fn entry(
        &self,
        group: &LeftoverKey<'_, '_>,
        objects: &[Index],
        also_delete: &BTreeSet<String>,
    ) -> Leftover {
        let vertices = || objects.iter().map(|it| &self.topology[*it]);
        let origins: BTreeSet<_> = objects
            .iter()
            .filter(|_| group.is_indirect)
            .map(|it| self.origin(*it))
            .collect();
        Leftover {
            cause: LeftFor::CleanUp(KeptByCleanUp {
                keep_reason: group.keep_reason.clone(),
                for_the_sake_of: origins
                    .iter()
                    .map(|it| self.topology[*it].object.id.clone())
                    .collect(),
                uninstalled_with: group.release.cloned(),
                first_finalizer: vertices()
                    .find_map(|it| it.finalizers().next())
                    .map(String::from),
                also_delete: also_delete.clone(),
                are_nodes: vertices().all(|it| it.traits.profile.makes_nodes),
            }),
            effect: vertices().filter_map(effect).max(),
            objects: vertices().map(left).collect(),
        }
    }

    fn also_delete(&self) -> BTreeSet<String> {
        let kept = self
            .topology
            .indices()
            .filter(|it| self.staying.is_kept(*it) && self.is_ours(*it));
        let origins = self
            .holders
            .tops
            .keys()
            .filter(|it| self.is_ours(**it))
            .filter_map(|it| self.staying.origin(*it));
        let missing = kept
            .chain(origins.filter(|it| self.is_ours(*it)))
            .map(|it| &self.topology[it])
            .filter(|it| is_not_permitted(it));
        let mut kinds: BTreeSet<_> = missing.map(|it| it.object.id.kind.to_string()).collect();
        kinds.extend(
            self.rules
                .cleaning
                .also_delete
                .iter()
                .map(ToString::to_string),
        );
        kinds
    }

    fn retained_volumes(&self) -> Option<Leftover> {
        let topology = self.topology;
        let is_left = |it: &Index| {
            let Some(volume) = topology[*it].volume() else {
                return false;
            };
            let claim = volume
                .claim
                .as_ref()
                .and_then(|it| topology.index_of(&it.1));
            is_at_rest(&topology[*it])
                && self.is_ours(*it)
                && claim.is_none_or(|it| !self.staying.is_barred(it))
        };
        let objects: Vec<_> = topology
            .indices()
            .filter(is_left)
            .map(|it| left(&topology[it]))
            .collect();
        (!objects.is_empty()).then_some(Leftover {
            cause: LeftFor::ReclaimPolicy,
            effect: Some(Effect::DestroysData),
            objects,
        })
    }

    pub fn other_clusters(&self) -> Vec<Leftover> {
        let mut by_cluster = BTreeMap::<_, Vec<_>>::new();
        for root in self.units.iter().map(|it| &self.topology[it.root]) {
            if let Some(cluster) = root.manager().and_then(|it| it.other_cluster.as_deref())
                && !root.object.is_terminating()
            {
                let cloud_ids = vec![CloudId {
                    r#type: "cluster",
                    id: excerpt(cluster),
                }];
                by_cluster
                    .entry(excerpt(cluster))
                    .or_default()
                    .push(LeftObject {
                        cloud_ids,
                        ..left(root)
                    });
            }
        }
        let entry = |(cluster, objects)| Leftover {
            cause: LeftFor::OtherCluster(cluster),
            effect: Some(Effect::OutOfBounds),
            objects,
        };
        by_cluster.into_iter().map(entry).collect()
    }
}
