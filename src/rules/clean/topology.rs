//! A snapshot as numbered objects and the ties between them. It knows more ties than the gate's
//! graph, which checks each write again.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::Traits;
use super::traits::{KindDetails, ManagerState, TieTarget, VolumeDetails};
use crate::api::{Builtin, Glob};
use crate::catalog::{self, TieKind, controllers};
use crate::model::{Installation, Object, Uid};
use crate::observe::{Link, Presence};
use crate::rules::select::{Graph, Observed, Snapshot};

/// An object's place in the topology.
pub type Index = usize;

pub struct Vertex<'a> {
    pub observed: &'a Observed,
    pub object: &'a Object,
    pub traits: &'a Traits,
    /// What goes with it.
    pub owns: Vec<Index>,
    pub owners: Vec<Index>,
    /// The owners that would make it again.
    pub makers: Vec<Index>,
    /// A Namespace's contents, or a CRD's instances.
    pub contains: Vec<Index>,
    pub containers: Vec<Index>,
    /// For a GitOps manager: all that it may have applied.
    pub applies: Vec<Index>,
    /// The GitOps managers that are known to have applied it.
    pub appliers: Vec<Index>,
    pub needs: Vec<Index>,
    /// What stays if it does, and may otherwise go at any time.
    pub keeps: Vec<Index>,
    /// For a cluster-scoped object, the namespace of what it belongs to.
    pub home: Option<&'a str>,
    pub has_unread_owner: bool,
    /// For a GitOps manager: its delete takes what it applied.
    pub cascades: bool,
}

pub struct Topology<'a> {
    pub snapshot: &'a Snapshot,
    /// Sorted, so that what is derived does not depend on the order of the lists.
    pub vertices: Vec<Vertex<'a>>,
    by_uid: HashMap<&'a Uid, Index>,
    /// By namespace, which is empty outside one, and name.
    by_name: HashMap<(&'a str, &'a str), Vec<Index>>,
}

impl<'a> std::ops::Index<Index> for Topology<'a> {
    type Output = Vertex<'a>;

    fn index(&self, index: Index) -> &Vertex<'a> {
        &self.vertices[index]
    }
}

impl<'a> Vertex<'a> {
    fn new(observed: &'a Observed) -> Option<Self> {
        Some(Self {
            observed,
            object: &observed.object,
            traits: observed.mark.traits.as_deref()?,
            owns: Vec::new(),
            owners: Vec::new(),
            makers: Vec::new(),
            contains: Vec::new(),
            containers: Vec::new(),
            applies: Vec::new(),
            appliers: Vec::new(),
            needs: Vec::new(),
            keeps: Vec::new(),
            home: observed.object.id.namespace.as_deref(),
            has_unread_owner: false,
            cascades: false,
        })
    }

    pub fn is(&self, kind: Builtin) -> bool {
        self.object.is(kind)
    }

    pub fn details(&self) -> Option<&'a KindDetails> {
        self.traits.details.as_deref()
    }

    pub fn manager(&self) -> Option<&'a ManagerState> {
        match self.details()? {
            KindDetails::Manager(state) => Some(state),
            _ => None,
        }
    }

    pub fn volume(&self) -> Option<&'a VolumeDetails> {
        match self.details()? {
            KindDetails::Volume(volume) => Some(volume),
            _ => None,
        }
    }

    pub fn installation(&self) -> Option<&'a Installation> {
        match self.details()? {
            KindDetails::Workload(installation) => Some(installation),
            _ => None,
        }
    }

    pub fn addresses(&self) -> Option<&'a [String]> {
        match self.details()? {
            KindDetails::EntryPoint { addresses } => Some(addresses),
            _ => None,
        }
    }

    pub fn runs(&self, images: catalog::Section<Glob>) -> bool {
        self.installation().is_some_and(|it| it.runs(images))
    }

    pub fn is_network(&self) -> bool {
        self.runs(|file| &file.network_images)
    }

    /// Whether it is a volume or an attachment, which only its driver deletes.
    pub fn is_storage(&self) -> bool {
        self.is(Builtin::PersistentVolume) || self.is(Builtin::VolumeAttachment)
    }

    pub fn is_owned_by(&self, kind: Builtin) -> bool {
        self.object.is_owned_by(kind)
    }

    pub fn finalizers(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        finalizers(self.object)
    }
}

/// The finalizers that a controller outside Kubernetes' own must clear.
pub fn finalizers(object: &Object) -> impl Iterator<Item = &str> {
    let all = object.finalizers.iter().map(|it| &**it);
    all.filter(|it| {
        controllers::clearing(it).is_none_or(|it| !it.part_of_kubernetes)
            && !catalog::has(|file| &file.in_use_finalizers, it)
    })
}

impl<'a> Topology<'a> {
    pub fn new(graph: &Graph<'a>) -> Self {
        let snapshot = graph.snapshot;
        let mut vertices: Vec<_> = snapshot.iter().filter_map(Vertex::new).collect();
        vertices.sort_unstable_by_key(|it| (it.object.id.sort_key(), it.object.uid()));
        let (mut by_uid, mut by_name) = (HashMap::new(), HashMap::<_, Vec<_>>::new());
        for (index, Vertex { object, .. }) in vertices.iter().enumerate() {
            let id = &object.id;
            by_uid.insert(object.uid(), index);
            let key = (id.namespace.as_deref().unwrap_or_default(), &*id.name);
            by_name.entry(key).or_default().push(index);
        }
        let mut topology = Self {
            snapshot,
            vertices,
            by_uid,
            by_name,
        };
        for index in topology.indices() {
            topology.link_by_graph(graph, index);
            topology.link_storage(index);
            for reference in &topology[index].traits.references {
                topology.link_by_reference(index, reference);
            }
        }
        topology.link_by_address();
        topology.pass_homes_down();
        topology
    }

    pub fn indices(&self) -> std::ops::Range<Index> {
        0..self.vertices.len()
    }

    pub fn index_of(&self, uid: &Uid) -> Option<Index> {
        self.by_uid.get(uid).copied()
    }

    /// Of any kind. The namespace is empty for a cluster-scoped object.
    pub fn named<'s>(&'s self, namespace: &'s str, name: &'s str) -> impl Iterator<Item = Index> {
        self.by_name
            .get(&(namespace, name))
            .into_iter()
            .flatten()
            .copied()
    }

    /// The starts, and all that `next` leads to from them.
    pub fn reach<I: IntoIterator<Item = Index>>(
        starts: impl IntoIterator<Item = Index>,
        mut next: impl FnMut(Index) -> I,
    ) -> Vec<Index> {
        let (mut found, mut seen) = (Vec::new(), HashSet::new());
        found.extend(starts.into_iter().filter(|it| seen.insert(*it)));
        let mut position = 0;
        while let Some(&index) = found.get(position) {
            found.extend(next(index).into_iter().filter(|it| seen.insert(*it)));
            position += 1;
        }
        found
    }

    /// What it cannot work without.
    pub fn requirements(&self, index: Index) -> impl Iterator<Item = Index> {
        self[index].owns.iter().chain(&self[index].needs).copied()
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
                Link::InTurn | Link::Tracked | Link::Listed => {}
            }
        }
        let is_here = self[index]
            .manager()
            .is_some_and(|it| it.other_cluster.is_none());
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
        known
            .iter()
            .for_each(|it| self.vertices[*it].appliers.push(index));
        let applied = known.union(&labelled).copied().collect();
        let is_unread = |it| matches!(snapshot.presence(it, object), Presence::Unknown);
        let vertex = &mut self.vertices[index];
        vertex.applies = applied;
        vertex.has_unread_owner = snapshot.owners(object).iter().any(is_unread);
        vertex.cascades = vertex.manager().is_some()
            && vertex.finalizers().next().is_some()
            && !(snapshot.applied.get(object.uid())).is_some_and(|it| it.is_left);
        vertex.owns.sort_unstable();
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
        let owner = match (at == index, volume.is_retained) {
            (true, true) => None,
            (true, false) | (false, true) => self.index_of(claim),
            (false, false) => Some(at),
        };
        owner.into_iter().for_each(|it| self.own(it, index, true));
    }

    fn link_by_reference(&mut self, index: Index, reference: &'a TieTarget) {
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
        let mut targets: Vec<_> = places.flat_map(|it| self.named(it, name)).collect();
        targets.retain(|it| {
            *it != index && catalog::includes(&rule.targets, &self[*it].object.id.kind)
        });
        // Such a pod runs on each node for that node's own sake.
        if vertex.is_owned_by(Builtin::DaemonSet) || vertex.is_owned_by(Builtin::Node) {
            targets.retain(|it| !self[*it].is(Builtin::Node));
        }
        if rule.tie == TieKind::MadeBy {
            self.vertices[index].home = self[index].home.or(namespace);
        }
        for target in targets {
            match rule.tie {
                TieKind::Needs => self.vertices[index].needs.push(target),
                TieKind::NeededBy => self.vertices[target].needs.push(index),
                TieKind::KeptWith => self.vertices[target].keeps.push(index),
                TieKind::MadeBy => self.own(target, index, true),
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
