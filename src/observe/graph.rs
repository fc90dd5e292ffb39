//! The ownership graph of a snapshot: what goes with what. Every walk over dependents is made here.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet, VecDeque};

use super::Snapshot;
use super::{Destination, Resource};
use crate::api::Builtin;
use crate::catalog::kinds as kind_catalog;
use crate::model::{Identity, Manager, Object, Uid};

/// Why one object goes with another, the closest tie first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Link {
    OwnerReference,
    /// A mark of Argo CD or Flux names the parent.
    Tracked,
    /// The parent is its CRD.
    Definition,
    Namespace,
    /// It is a Pod, and the parent's controller deletes it when the parent is deleted.
    InTurn,
    /// An Application lists it, or it has a label that Argo CD or a Helm chart may have set.
    Listed,
    /// The API server deletes the Endpoints of the same name with a Service.
    /// <https://github.com/kubernetes/kubernetes/blob/master/pkg/registry/core/service/storage/storage.go>
    Endpoints,
    /// It is a protected PersistentVolume, and is reclaimed with its claim. No other volume is linked.
    Reclaimed,
}

impl Link {
    pub fn is_gitops(self) -> bool {
        matches!(self, Self::Tracked | Self::Listed)
    }
}

#[derive(Clone, Copy)]
pub struct Edge<'a> {
    /// It may be gone.
    pub parent: &'a Uid,
    pub child: &'a Object,
    pub link: Link,
}

type LazyIndex<'a, K> = OnceCell<HashMap<K, Vec<&'a Object>>>;

/// Most steps need only the first of these, so each is built on first use.
pub struct Graph<'a, M> {
    pub snapshot: &'a Snapshot<M>,
    by_owner: LazyIndex<'a, &'a Uid>,
    by_namespace: LazyIndex<'a, &'a str>,
    by_kind: LazyIndex<'a, (&'a str, &'a str)>,
    by_manager: LazyIndex<'a, &'a Manager>,
    by_argo_instance: LazyIndex<'a, &'a str>,
    by_name: LazyIndex<'a, [&'a str; 4]>,
}

/// What a walk reached.
#[derive(Default)]
pub struct Walk<'a> {
    /// The seeds too.
    pub reached: HashSet<&'a Uid>,
    /// The edge by which each object was first reached, parents before children.
    pub first_edges: Vec<Edge<'a>>,
    /// Every edge that can be followed, also those between seeds.
    pub edges: Vec<Edge<'a>>,
}

impl<'a, M> Graph<'a, M> {
    pub fn new(snapshot: &'a Snapshot<M>) -> Self {
        Self {
            snapshot,
            by_owner: OnceCell::new(),
            by_namespace: OnceCell::new(),
            by_kind: OnceCell::new(),
            by_manager: OnceCell::new(),
            by_argo_instance: OnceCell::new(),
            by_name: OnceCell::new(),
        }
    }

    fn index<K: std::hash::Hash + Eq, I: IntoIterator<Item = K>>(
        &self,
        keys: impl Fn(&'a super::Observed<M>) -> I,
    ) -> HashMap<K, Vec<&'a Object>> {
        let mut index = HashMap::<_, Vec<_>>::new();
        for observed in self.snapshot.iter() {
            for key in keys(observed) {
                index.entry(key).or_default().push(&observed.object);
            }
        }
        index
    }

    /// The objects that carry this mark of a GitOps object.
    pub fn tracked_by(&self, manager: &Manager) -> Vec<&'a Object> {
        let index = self
            .by_manager
            .get_or_init(|| self.index(|it| it.object.manager.as_deref()));
        index.get(manager).cloned().unwrap_or_default()
    }

    pub fn endpoints_of(&self, service: &'a Object) -> Option<&'a Object> {
        let namespace = service
            .id
            .namespace
            .as_deref()
            .filter(|_| service.is(Builtin::Service))?;
        self.named(["", "Endpoints", namespace, &service.id.name])
    }

    fn named(&self, key: [&'a str; 4]) -> Option<&'a Object> {
        let index = self
            .by_name
            .get_or_init(|| self.index(|it| [name_key(&it.object.id)]));
        index.get(&key)?.first().copied()
    }

    pub fn edges_from(&self, parent: &'a Uid) -> Vec<Edge<'a>> {
        let mut edges = Vec::new();
        let mut add = |link, children: Option<&[&'a Object]>| {
            let children = children.into_iter().flatten();
            edges.extend(children.map(|&child| Edge {
                parent,
                child,
                link,
            }));
        };
        let snapshot = self.snapshot;
        let by_owner = (self.by_owner)
            .get_or_init(|| self.index(|it| snapshot.owners(&it.object).iter().map(|it| &it.uid)));
        add(
            Link::OwnerReference,
            by_owner.get(parent).map(Vec::as_slice),
        );
        let Some(object) = snapshot.object(parent) else {
            return edges;
        };
        let id = &*object.id;
        if object.is(Builtin::Namespace) {
            let index = self
                .by_namespace
                .get_or_init(|| self.index(|it| it.object.id.namespace.as_deref()));
            add(Link::Namespace, index.get(&*id.name).map(Vec::as_slice));
        } else if object.is(Builtin::CustomResourceDefinition) {
            let index = self.by_kind.get_or_init(|| {
                self.index(|it| [(&*it.object.id.kind.plural, &*it.object.id.kind.group)])
            });
            add(
                Link::Definition,
                id.name
                    .split_once('.')
                    .and_then(|it| index.get(&it))
                    .map(Vec::as_slice),
            );
        } else if let Some(endpoints) = self.endpoints_of(object) {
            add(Link::Endpoints, Some(&[endpoints]));
        } else if let Some(volume) = snapshot
            .protected_volumes
            .as_ref()
            .and_then(|it| snapshot.object(it.get(parent)?))
        {
            add(Link::Reclaimed, Some(&[volume]));
        } else if Manager::is_gitops(&id.kind) && !object.finalizers.is_empty() {
            for mark in Manager::marks_left_by(id) {
                add(Link::Tracked, Some(&self.tracked_by(&mark)));
            }
            add(
                Link::Listed,
                Some(&[self.labelled_for(id), self.listed_by(id)].concat()),
            );
        } else if kind_catalog::job_record(&id.kind).is_some_and(|(_, it)| object.has_finalizer(it))
        {
            let owners = object
                .owners
                .iter()
                .filter_map(|it| snapshot.object(&it.uid));
            add(
                Link::InTurn,
                Some(&owners.filter(|it| it.is(Builtin::Pod)).collect::<Vec<_>>()),
            );
        }
        edges
    }

    /// What a GitOps object is known to have applied, whether or not its delete would take that.
    pub fn applied_by(&self, manager: &'a Object) -> Vec<&'a Object> {
        let marks = Manager::marks_left_by(&manager.id);
        let tracked = marks.iter().flat_map(|it| self.tracked_by(it));
        tracked.chain(self.listed_by(&manager.id)).collect()
    }

    /// A Helm release of the same name sets that label too.
    pub fn labelled_for(&self, application: &'a Identity) -> Vec<&'a Object> {
        if !Manager::is_argo_application(&application.kind) {
            return Vec::new();
        }
        let index = self
            .by_argo_instance
            .get_or_init(|| self.index(|it| it.argo_instance.as_deref()));
        // Outside Argo CD's own namespace, an Application is known as `namespace_name`.
        let qualified = application.path().replace('/', "_");
        let labelled = index
            .get(&*application.name)
            .into_iter()
            .chain(index.get(qualified.as_str()));
        labelled.flatten().copied().collect()
    }

    fn listed_by(&self, application: &'a Identity) -> Vec<&'a Object> {
        let applied = self.snapshot.applied.get(&application.uid);
        let applied = applied.filter(|_| self.destination(application).may_be_here());
        applied.map_or(Vec::new(), |it| self.found(&it.resources))
    }

    /// The objects here that have these names.
    pub fn found(&self, resources: &'a [Resource]) -> Vec<&'a Object> {
        let found = resources
            .iter()
            .filter_map(|it| self.named(it.each_ref().map(String::as_str)));
        found.collect()
    }

    /// One whose body was not read is taken to apply here.
    pub fn destination(&self, manager: &'a Identity) -> Destination<'a> {
        let applied = self.snapshot.applied.get(&manager.uid);
        let Some((applied, name)) = applied.and_then(|it| Some((it, it.other_cluster.as_deref()?)))
        else {
            return Destination::Here;
        };
        let marks = Manager::marks_left_by(manager);
        let has_marks = marks.iter().any(|it| !self.tracked_by(it).is_empty());
        match has_marks || (applied.has_own_name && !self.labelled_for(manager).is_empty()) {
            true => Destination::PerhapsHere(name),
            false => Destination::Elsewhere(name),
        }
    }

    /// Goes down from the seeds, to any depth and through any circle. `follows` also gets what has
    /// been reached so far, since an object with several owners goes only with the last of them.
    pub fn walk(
        &self,
        seeds: impl IntoIterator<Item = &'a Uid>,
        follows: impl Fn(&Edge<'a>, &HashSet<&'a Uid>) -> bool,
    ) -> Walk<'a> {
        let mut queue: VecDeque<_> = seeds.into_iter().collect();
        let mut walk = Walk {
            reached: queue.iter().copied().collect(),
            ..Walk::default()
        };
        while let Some(parent) = queue.pop_front() {
            for edge in self.edges_from(parent) {
                if !walk.reached.contains(edge.child.uid()) && follows(&edge, &walk.reached) {
                    walk.reached.insert(edge.child.uid());
                    walk.first_edges.push(edge);
                    queue.push_back(edge.child.uid());
                }
                walk.edges.push(edge);
            }
        }
        walk.edges.retain(|edge| follows(edge, &walk.reached));
        walk
    }
}

/// `[group, kind, namespace, name]`.
fn name_key(id: &Identity) -> [&str; 4] {
    [
        &id.kind.group,
        &id.kind.kind,
        id.namespace.as_deref().unwrap_or_default(),
        &id.name,
    ]
}

impl<'a> Walk<'a> {
    /// The same walk, with only the edges that pass the test.
    pub fn only(&self, keep: impl Fn(&Edge<'a>) -> bool) -> Self {
        Self {
            edges: self.edges.iter().copied().filter(keep).collect(),
            ..Self::default()
        }
    }

    /// Every object from which one of `objects` was reached, those included, each with what the
    /// nearest of them was given with.
    pub fn above<T: Copy>(
        &self,
        objects: impl IntoIterator<Item = (&'a Uid, T)>,
    ) -> HashMap<&'a Uid, T> {
        let mut queue: VecDeque<_> = objects.into_iter().collect();
        let mut found: HashMap<_, _> = queue.iter().rev().copied().collect();
        let mut parents = HashMap::<_, Vec<_>>::new();
        for edge in self.edges.iter().filter(|_| !queue.is_empty()) {
            parents
                .entry(edge.child.uid())
                .or_default()
                .push(edge.parent);
        }
        while let Some((uid, value)) = queue.pop_front() {
            for &parent in parents.get(uid).into_iter().flatten() {
                if !found.contains_key(parent) {
                    found.insert(parent, value);
                    queue.push_back((parent, value));
                }
            }
        }
        found
    }
}
