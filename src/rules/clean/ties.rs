//! Ties a topology's objects together: by owner references, marks, the catalog, and what they declare.

use std::collections::{BTreeSet, HashMap};

use super::topology::{Index, Topology, Vertex};
use super::traits::{KindDetails, TieTarget};
use crate::api::{Builtin, Requirement, Test};
use crate::catalog::{self, Effect, TieKind};
use crate::config::{Cleaning, Data};
use crate::model::{Object, declared};
use crate::observe::{Link, Presence};
use crate::rules::select::Graph;

impl<'a> Topology<'a> {
    pub fn new(graph: &Graph<'a>, cleaning: &Cleaning) -> Self {
        let mut topology = Self::unlinked(graph.snapshot);
        for index in topology.indices() {
            topology.link_by_graph(graph, index);
            topology.note_retention(index, cleaning);
        }
        for index in topology.indices() {
            topology.link_storage(index);
            topology.link_by_references(index);
        }
        topology.link_declared_claims();
        topology.link_volume_servers();
        topology.link_by_selector();
        topology.link_by_address();
        topology.pass_homes_down();
        for index in topology.indices() {
            let mut makers = std::mem::take(&mut topology.vertices[index].makers);
            makers.retain(|it| !topology[*it].is_left_to_terraform());
            topology.vertices[index].makers = makers;
        }
        topology
    }

    fn own(&mut self, owner: Index, child: Index, makes_it: bool) {
        self.vertices[owner].owns.push(child);
        let child = &mut self.vertices[child];
        child.owners.push(owner);
        child.makers.extend(makes_it.then_some(owner));
    }

    fn link_by_graph(&mut self, graph: &Graph<'a>, index: Index) {
        let (object, snapshot) = (self[index].object, self.snapshot);
        for edge in graph.edges_from(object.uid()) {
            let Some(child) = self.index_of(edge.child.uid()) else {
                continue;
            };
            match edge.link {
                Link::OwnerReference => {
                    // Other owners than its controller do not make an object again.
                    let controller = edge.child.owners.iter().find(|it| it.controller);
                    let makes_it = controller.is_none_or(|it| it.uid == *edge.parent);
                    self.own(
                        index,
                        child,
                        makes_it && !object.is_container() && !object.is(Builtin::Node),
                    );
                }
                Link::Endpoints => self.own(index, child, true),
                Link::Namespace | Link::Definition => {
                    self.vertices[index].contains.push(child);
                    self.vertices[child].containers.push(index);
                }
                // The first is its owner too, and the others are taken below.
                Link::InTurn | Link::Tracked | Link::Listed | Link::Reclaimed => {}
            }
        }
        let destination = graph.destination(&object.id);
        let is_here = self[index].manager().is_some() && destination.may_be_here();
        let indices = |objects: Vec<&Object>| -> BTreeSet<_> {
            objects
                .iter()
                .filter(|_| is_here)
                .filter_map(|it| self.index_of(it.uid()))
                .collect()
        };
        let (known, labelled) = (
            indices(graph.applied_by(object)),
            indices(graph.labelled_for(&object.id)),
        );
        let applied = snapshot
            .applied
            .get(object.uid())
            .filter(|it| !it.guarded.is_empty());
        let guarded = applied.map(|it| indices(graph.found(&it.guarded)));
        let awaits_approval = applied.is_some_and(|it| !it.is_approved);
        for it in guarded.into_iter().flatten() {
            self.vertices[it].is_unapproved = awaits_approval;
        }
        known
            .iter()
            .for_each(|it| self.vertices[*it].appliers.push(index));
        let applied = known.union(&labelled).copied().collect();
        let is_unread = |it| matches!(snapshot.presence(it, object), Presence::Unknown);
        let vertex = &mut self.vertices[index];
        (vertex.applies, vertex.destination, vertex.awaits_approval) =
            (applied, destination, awaits_approval);
        vertex.has_unread_owner = snapshot.owners(object).iter().any(is_unread);
        vertex.cascades = vertex.manager().is_some()
            && vertex.finalizers().next().is_some()
            && !(snapshot.applied.get(object.uid())).is_some_and(|it| it.is_left);
        vertex.owns.sort_unstable();
    }

    fn note_retention(&mut self, index: Index, cleaning: &Cleaning) {
        let Some(volume) = self[index].volume() else {
            return;
        };
        let will_be = volume.claim.as_ref().is_some_and(|(namespace, claim)| {
            cleaning.data == Data::Keep
                && cleaning.covers(Some(namespace))
                && self.index_of(claim).is_some()
                && !self[index].object.protected
        });
        self.vertices[index].is_retained = volume.is_retained || will_be;
    }

    /// A volume goes with its claim unless it is retained. Its attachments go in either case.
    fn link_storage(&mut self, index: Index) {
        let volume = match self[index].details() {
            Some(KindDetails::Volume(_)) => Some(index),
            Some(KindDetails::Attachment { volume }) => {
                let mut named = self.named("", volume);
                named.find(|it| self[*it].is(Builtin::PersistentVolume))
            }
            _ => None,
        };
        let Some((at, volume)) = volume.and_then(|it| Some((it, self[it].volume()?))) else {
            return;
        };
        let Some((namespace, claim)) = &volume.claim else {
            return;
        };
        self.vertices[index].home = Some(namespace);
        let owner = match (at == index, self[at].is_retained) {
            (true, true) => None,
            (true, false) | (false, true) => self.index_of(claim),
            (false, false) => Some(at),
        };
        owner.into_iter().for_each(|it| self.own(it, index, true));
    }

    fn link_by_references(&mut self, index: Index) {
        let traits = self[index].traits;
        let mut made_by = Vec::new();
        for reference in &traits.references {
            let targets = self.link_by_reference(index, reference);
            if targets.is_empty() && reference.rule.else_reaches_outside {
                self.note_reaching_outside(index);
            }
            made_by.extend(
                targets
                    .iter()
                    .filter(|_| reference.rule.tie == TieKind::MadeBy),
            );
        }
        // A Gateway's Service may belong to the GatewayClass, which others use too.
        if !made_by.is_empty() {
            self.vertices[index].makers = made_by;
        }
    }

    fn note_reaching_outside(&mut self, index: Index) {
        let effect = &mut self.vertices[index].stakes.effect;
        *effect = Some(Effect::ReachesOutside).max(*effect);
    }

    /// Gives the targets that were found.
    fn link_by_reference(&mut self, index: Index, reference: &'a TieTarget) -> Vec<Index> {
        let TieTarget {
            rule,
            namespace,
            name,
        } = reference;
        let vertex = &self[index];
        let namespace = namespace
            .as_deref()
            .or(vertex.object.id.namespace.as_deref());
        let places = namespace.into_iter().chain([""]);
        let mut targets: Vec<_> = match &**name {
            // Only the catalog can say that it means all.
            "*" if rule.default.as_deref() == Some("*") => self
                .indices()
                .filter(|it| self[*it].object.id.namespace.as_deref() == namespace)
                .collect(),
            _ => places.flat_map(|it| self.named(it, name)).collect(),
        };
        targets.retain(|it| {
            *it != index && catalog::includes(&rule.targets, &self[*it].object.id.kind)
        });
        if targets.is_empty() && rule.in_any_namespace {
            let is_it = |it: &Index| {
                let id = &self[*it].object.id;
                id.name == *name && catalog::includes(&rule.targets, &id.kind)
            };
            targets.extend(self.indices().filter(is_it));
        }
        // Such a pod runs on each node for that node's own sake.
        if vertex.is_owned_by(Builtin::DaemonSet) || vertex.is_owned_by(Builtin::Node) {
            targets.retain(|it| !self[*it].is(Builtin::Node));
        }
        if rule.tie == TieKind::MadeBy {
            self.vertices[index].home = self[index].home.or(namespace);
        }
        for &target in &targets {
            match rule.tie {
                TieKind::Needs => self.vertices[index].needs.push(target),
                TieKind::NeedsToFinish => {
                    self.vertices[index].needs.push(target);
                    self.vertices[index].needs_to_finish.push(target);
                }
                TieKind::NeededBy => self.vertices[target].needs.push(index),
                TieKind::KeptWith => self.vertices[target].keeps.push(index),
                TieKind::MadeBy => self.own(target, index, true),
                TieKind::Blocks => {
                    self.vertices[index].needs.push(target);
                    self.vertices[target].blocked_by.push(index);
                }
            }
        }
        targets
    }

    /// A workload that is scaled to zero, or between two runs, has no pod to show them.
    fn link_declared_claims(&mut self) {
        let mut claims = HashMap::<_, Vec<_>>::new();
        for index in self
            .indices()
            .filter(|it| self[*it].is(Builtin::PersistentVolumeClaim))
        {
            let id = &self[index].object.id;
            for key in declared::claim_prefix(&id.name)
                .into_iter()
                .chain([&*id.name])
            {
                claims.entry((&id.namespace, key)).or_default().push(index);
            }
        }
        for vertex in &mut self.vertices {
            let (namespace, traits) = (&vertex.object.id.namespace, vertex.traits);
            let found = traits
                .claims
                .iter()
                .filter_map(|it| claims.get(&(namespace, &**it)));
            vertex.needs.extend(found.flatten());
        }
    }

    /// A pod cannot unmount a share once its server has gone.
    fn link_volume_servers(&mut self) {
        let host = |it: Index| self[it].traits.host.as_deref();
        let services = self.indices().filter(|it| self[*it].is(Builtin::Service));
        let by_address: HashMap<_, _> = services.filter_map(|it| Some((host(it)?, it))).collect();
        let by_name = |host: &str| {
            let (name, rest) = host.split_once('.')?;
            let mut named = self.named(rest.split('.').next()?, name);
            named.find(|it| self[*it].is(Builtin::Service))
        };
        let volumes = self.indices().filter(|it| self[*it].volume().is_some());
        let served = volumes.filter_map(|it| {
            let host = host(it)?;
            Some((it, by_address.get(host).copied().or_else(|| by_name(host))?))
        });
        for (volume, service) in served.collect::<Vec<_>>() {
            self.vertices[volume].needs.push(service);
        }
    }

    /// A Service needs its pods, even those that its endpoints do not list yet. A disruption budget
    /// blocks the drain of its pods' nodes, and stays while one of the pods does.
    fn link_by_selector(&mut self) {
        let mut selecting = HashMap::<_, Vec<_>>::new();
        for index in self.indices() {
            let selector = match (
                self[index].details(),
                self[index].traits.selector.as_deref(),
            ) {
                (Some(KindDetails::Budget(selector)), _) => selector.as_ref(),
                (_, Some(selector)) => Some(selector),
                _ => continue,
            };
            // Only a pod with this label can match.
            let mut requirements = selector.into_iter().flat_map(|it| it.requirements());
            let label = requirements.find_map(|Requirement { key, test }| match test {
                Test::In(values) if values.len() == 1 => Some((key, &values[0])),
                _ => None,
            });
            selecting
                .entry((self[index].home, label))
                .or_default()
                .push((index, selector));
        }
        for pod in self.indices() {
            let Some(KindDetails::Evictable(labels)) = self[pod].details() else {
                continue;
            };
            let mut needs = self[pod].needs.iter().copied();
            let node = needs.find(|it| self[*it].is(Builtin::Node));
            let (home, keys) = (self[pod].home, labels.iter().map(Some).chain([None]));
            let all = keys.filter_map(|it| selecting.get(&(home, it))).flatten();
            for &(index, _) in all.filter(|it| it.1.is_none_or(|it| it.matches(labels))) {
                if self[index].is(Builtin::Service) {
                    self.vertices[index].needs.push(pod);
                } else if let Some(node) = node {
                    self.vertices[pod].keeps.push(index);
                    self.vertices[node].blocked_by.push(index);
                }
            }
        }
    }

    /// An Ingress or a Gateway has the address of the Service in front of its controller.
    fn link_by_address(&mut self) {
        let (services, others): (Vec<_>, Vec<_>) =
            (self.indices().filter(|it| self[*it].addresses().is_some()))
                .partition(|it| self[*it].is(Builtin::Service));
        let addresses = |index: Index| {
            self[index]
                .addresses()
                .unwrap_or_default()
                .iter()
                .map(move |it| (it, index))
        };
        let by_address: HashMap<_, _> = services.into_iter().flat_map(addresses).collect();
        let ties = others
            .into_iter()
            .flat_map(addresses)
            .filter_map(|(it, index)| Some((index, *by_address.get(it)?)));
        for (index, service) in ties.collect::<Vec<_>>() {
            self.vertices[index].needs.push(service);
        }
    }

    fn pass_homes_down(&mut self) {
        let belongs = |it: &Vertex<'_>| it.home.is_some() && !it.object.id.kind.namespaced;
        let mut pending: Vec<_> = self.indices().filter(|it| belongs(&self[*it])).collect();
        while let Some(index) = pending.pop() {
            for child in self[index].owns.clone() {
                if self[child].home.is_none() && self[child].owners.iter().all(|it| *it == index) {
                    self.vertices[child].home = self[index].home;
                    pending.push(child);
                }
            }
        }
    }
}
