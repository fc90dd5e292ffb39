//! Groups what stays by its kind and its reason.

use std::collections::{BTreeMap, BTreeSet};

use teardown_support::words::excerpt;

use super::analysis::Analysis;
use super::decision::Decision;
use super::dns::DnsSync;
use super::holders::is_at_rest;
use super::losses::losses;
use super::records;
use super::staying::Staying;
use super::topology::{Index, Topology, Vertex};
use crate::api::Builtin;
use crate::catalog::Effect;
use crate::report::{CloudId, LeftObject};
use crate::rules::hazard::{DataLoss, DeletedBy};
use crate::rules::leftover::{KeepReason, KeptByCleanUp, LeftFor, Leftover};

pub struct Leftovers<'t, 'a> {
    analysis: &'t Analysis<'a>,
    topology: &'t Topology<'a>,
    decision: &'t Decision<'t, 'a>,
    staying: &'t Staying<'t, 'a>,
    losses: BTreeMap<Index, DataLoss>,
    dns_controllers: Vec<&'a DnsSync>,
}

/// What the objects of one entry have in common.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct LeftoverKey<'t> {
    keep_reason: &'t KeepReason,
    /// The reason is another object's.
    is_indirect: bool,
    kind: String,
    deleted_by: Option<&'t DeletedBy>,
    loss: Option<&'t DataLoss>,
}

fn left(vertex: &Vertex<'_>) -> LeftObject {
    LeftObject::of(&vertex.object.id)
}

impl<'t, 'a> Leftovers<'t, 'a> {
    pub fn new(analysis: &'t Analysis<'a>, decision: &'t Decision<'t, 'a>) -> Self {
        Self {
            analysis,
            topology: &analysis.topology,
            decision,
            staying: &decision.staying,
            losses: losses(analysis, decision),
            dns_controllers: records::controllers(&analysis.topology),
        }
    }

    /// The holders that stay with their top owners, and whatever is out of bounds.
    fn groups(&self) -> BTreeMap<LeftoverKey<'_>, Vec<Index>> {
        let (topology, staying) = (self.topology, self.staying);
        let holders = self
            .analysis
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
            // A list of `namespaces` leaves the rest to others, and a list of exceptions leaves it to nobody.
            let is_nobodys =
                vertex.home.is_none() && self.analysis.rules.cleaning.namespaces.is_none();
            (self.analysis.covers(**it) || is_nobodys) && (!is_minor || vertex.makers.is_empty())
        });
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for &index in named {
            if let Some(keep_reason) = staying.keep_reasons.get(&self.staying.explained_by(index)) {
                let group = LeftoverKey {
                    keep_reason,
                    is_indirect: self.staying.explained_by(index) != index,
                    kind: topology[index].object.id.kind.to_string(),
                    deleted_by: self.analysis.afterwards.deleted_by(index),
                    loss: self.losses.get(&index),
                };
                groups.entry(group).or_default().push(index);
            }
        }
        groups
    }

    pub fn left_behind(&self) -> Vec<Leftover> {
        let named = self.groups().into_iter();
        let also_delete = self.also_delete();
        let entries = named.map(|(group, objects)| self.entry(&group, &objects, &also_delete));
        entries.chain(self.retained_volumes()).collect()
    }

    fn entry(
        &self,
        group: &LeftoverKey<'_>,
        objects: &[Index],
        also_delete: &BTreeSet<String>,
    ) -> Leftover {
        let vertices = || objects.iter().map(|it| &self.topology[*it]);
        let origins: BTreeSet<_> = objects
            .iter()
            .filter(|_| group.is_indirect)
            .map(|it| self.staying.explained_by(*it))
            .collect();
        Leftover {
            cause: group.loss.cloned().map_or_else(
                || {
                    LeftFor::CleanUp(KeptByCleanUp {
                        keep_reason: group.keep_reason.clone(),
                        for_the_sake_of: origins
                            .iter()
                            .map(|it| self.topology[*it].object.id.clone())
                            .collect(),
                        deleted_by: group.deleted_by.cloned(),
                        are_claims: vertices().all(|it| it.is(Builtin::PersistentVolumeClaim)),
                        first_finalizer: vertices()
                            .find_map(|it| it.finalizers().next())
                            .map(String::from),
                        also_delete: also_delete.clone(),
                        are_nodes: vertices().all(|it| it.traits.profile.makes_nodes),
                    })
                },
                LeftFor::NotKept,
            ),
            effect: vertices().filter_map(Vertex::effect).max(),
            objects: vertices()
                .map(|it| LeftObject {
                    cloud_ids: records::names_of(&self.dns_controllers, it),
                    ..left(it)
                })
                .collect(),
        }
    }

    fn also_delete(&self) -> BTreeSet<String> {
        let kept = self
            .topology
            .indices()
            .filter(|it| self.staying.is_kept(*it) && self.analysis.covers(*it));
        let origins = self
            .analysis
            .holders
            .tops
            .keys()
            .filter(|it| self.analysis.covers(**it))
            .filter_map(|it| self.staying.origin(*it));
        let missing = kept
            .chain(origins.filter(|it| self.analysis.covers(*it)))
            .filter(|it| {
                self.decision
                    .judge
                    .lacking_permission(*it)
                    .is_some_and(|it| it.asks_for_also_delete())
            })
            .map(|it| &self.topology[it]);
        let mut kinds: BTreeSet<_> = missing.map(|it| it.object.id.kind.to_string()).collect();
        kinds.extend(
            self.analysis
                .rules
                .cleaning
                .also_delete
                .iter()
                .map(ToString::to_string),
        );
        kinds
    }

    fn retained_volumes(&self) -> impl Iterator<Item = Leftover> {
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
                && self.analysis.covers(*it)
                && claim.is_none_or(|it| !self.staying.is_barred(it))
        };
        let mut by_loss = BTreeMap::<_, Vec<_>>::new();
        for index in topology.indices().filter(is_left) {
            let loss = self.losses.get(&index).cloned();
            by_loss
                .entry(loss)
                .or_default()
                .push(left(&topology[index]));
        }
        by_loss.into_iter().map(|(loss, objects)| Leftover {
            cause: loss.map_or(LeftFor::ReclaimPolicy, LeftFor::NotKept),
            effect: Some(Effect::DestroysData),
            objects,
        })
    }

    pub fn other_clusters(&self) -> Vec<Leftover> {
        let mut by_cluster = BTreeMap::<_, Vec<_>>::new();
        for root in self.decision.units.iter().map(|it| &self.topology[it.root]) {
            if let Some(cluster) = root.destination.other_cluster()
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
