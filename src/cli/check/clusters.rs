//! Which pools belong with which releases.
//!
//! Nothing in the JSON says so. The evidence is the cluster that each depends on, best of all
//! through its provider configuration, and the cluster names in pools and data sources.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::rc::Rc;

use super::node_map::NodeMap;
use super::problem::Doubt;
use super::reach::{Id, Reach};
use super::stack::{Stack, StackResource, StackRole};

#[derive(Default)]
struct ClusterResources<'a> {
    managed: Option<&'a StackResource>,
    pools: Vec<&'a StackResource>,
}

impl<'a> ClusterResources<'a> {
    /// A cluster with no separate pool holds its nodes itself.
    fn node_holders(&self) -> Vec<&'a StackResource> {
        if self.pools.is_empty() {
            Vec::from_iter(self.managed)
        } else {
            self.pools.clone()
        }
    }
}

/// Indexes of clusters.
type Homes = Rc<BTreeSet<usize>>;

pub struct Clusters<'a> {
    stack: &'a Stack,
    all: Vec<ClusterResources<'a>>,
    /// The indexes in `all` that go by each name.
    named: HashMap<&'a str, Vec<usize>>,
    /// The index in `all` for each cluster block.
    blocks: NodeMap<(Id, usize)>,
    /// The position of each cluster block's and each pool's cluster.
    index: NodeMap<usize>,
    /// For each type, the provider configurations of its blocks that lead to a cluster.
    wired_providers: HashMap<&'a str, HashSet<Id>>,
    /// Whether a cluster that is not found must be in another state.
    knows_every_cluster: bool,
    homes: RefCell<HashMap<Id, Homes>>,
    /// By pool, and by how many modules its user shares with it and with its cluster.
    partial: RefCell<HashMap<(Id, usize, usize), bool>>,
    /// Pools that could belong to any of several clusters.
    pub unplaced: Vec<&'a StackResource>,
}

impl<'a> Clusters<'a> {
    pub fn new(stack: &'a Stack) -> Self {
        // A resource of a type that is not known here could be a cluster.
        let known = stack.resources.iter().filter(|it| !it.block.is_data);
        // A self-managed one may be no more than an autoscaling group.
        let known = known.filter(|it| it.role != StackRole::Cloud);
        let mut this = Self {
            stack,
            all: Vec::new(),
            named: HashMap::new(),
            blocks: NodeMap::new(&stack.graph, []),
            index: NodeMap::new(&stack.graph, []),
            wired_providers: HashMap::new(),
            knows_every_cluster: known.count() == stack.managed.len()
                || stack.with_role(StackRole::Cluster).next().is_some(),
            homes: RefCell::default(),
            partial: RefCell::default(),
            unplaced: Vec::new(),
        };
        let (data, managed): (Vec<_>, Vec<_>) = stack
            .with_role(StackRole::Cluster)
            .partition(|cluster| cluster.block.is_data);
        for cluster in managed {
            let index = this.add(Some(cluster), names(cluster));
            this.tie(cluster, index);
        }
        for source in data {
            this.place(source);
        }
        let pools = stack.with_role(StackRole::Pool);
        let without_evidence: Vec<_> = pools.filter(|pool| !this.place(pool)).collect();
        if this.all.len() > 1 {
            this.unplaced = without_evidence;
        } else {
            this.all.resize_with(1, ClusterResources::default);
            without_evidence.iter().for_each(|pool| this.tie(pool, 0));
        }
        for pool in stack.with_role(StackRole::Pool) {
            if let Some(index) = this.index.get(pool.id) {
                this.all[index].pools.push(pool);
            }
        }
        for resource in &stack.resources {
            if !this.by_provider(resource).is_empty() {
                let providers = this.wired_providers.entry(&resource.block.kind);
                providers.or_default().extend(stack.provider_of(resource));
            }
        }
        this
    }

    fn add(&mut self, managed: Option<&'a StackResource>, names: HashSet<&'a str>) -> usize {
        let index = self.all.len();
        for name in names {
            self.named.entry(name).or_default().push(index);
        }
        self.all.push(ClusterResources {
            managed,
            pools: Vec::new(),
        });
        index
    }

    fn tie(&mut self, resource: &StackResource, index: usize) {
        self.index.insert(resource.id, index);
        if resource.role == StackRole::Cluster {
            self.blocks.insert(resource.id, (resource.id, index));
        }
    }

    /// Ties a pool or a data source to its cluster, if the evidence points to just one.
    fn place(&mut self, resource: &'a StackResource) -> bool {
        let names = names(resource);
        let by_edge = self.nearest(&self.stack.graph.needs(resource.id));
        let named = names.iter().filter_map(|name| self.named.get(name));
        let by_name: BTreeSet<usize> = named.flatten().copied().collect();
        let by_both = &by_edge & &by_name;
        let only = [by_both, by_name.clone(), by_edge]
            .into_iter()
            .find(|set| set.len() == 1);
        let index = match only.and_then(|set| set.first().copied()) {
            Some(index) => index,
            None if by_name.is_empty() && !names.is_empty() => self.add(None, names),
            None => return false,
        };
        self.tie(resource, index);
        true
    }

    /// The clusters in reach, less those that are only there because another one needs them.
    fn nearest(&self, reach: &Reach) -> BTreeSet<usize> {
        let reached: Vec<_> = self.blocks.within(reach).collect();
        // Only what ranks higher can need a block, or else the one before it, in a cycle.
        let is_needed = |at: usize| {
            let (id, rivals) = (reached[at].0, &reached[at.saturating_sub(1)..]);
            rivals
                .iter()
                .any(|(other, _)| *other != id && self.stack.graph.needs(*other).has(id))
        };
        let nearest = (0..reached.len()).filter(|at| !is_needed(*at));
        nearest.map(|at| reached[at].1).collect()
    }

    /// The clusters that the resource may live in, from the best evidence that there is.
    pub fn homes(&self, resource: &StackResource) -> Homes {
        if let Some(index) = self.index.get(resource.id) {
            return BTreeSet::from([index]).into();
        }
        let by_provider = self.by_provider(resource);
        if !by_provider.is_empty() {
            return by_provider;
        }
        self.remembered(resource.id, |needs| {
            let by_edge = self.nearest(needs);
            match by_edge.is_empty() {
                true => self.index.within(needs).collect(),
                false => by_edge,
            }
        })
    }

    fn by_provider(&self, resource: &StackResource) -> Homes {
        let provider = self.stack.provider_of(resource);
        provider
            .map(|id| self.remembered(id, |needs| self.nearest(needs)))
            .unwrap_or_default()
    }

    fn remembered(&self, id: Id, find: impl FnOnce(&Reach) -> BTreeSet<usize>) -> Homes {
        let mut homes = self.homes.borrow_mut();
        let found = || find(&self.stack.graph.needs(id)).into();
        homes.entry(id).or_insert_with(found).clone()
    }

    /// The clusters that a resource may be in. With no evidence, that is all of them.
    fn possible_homes(&self, resource: &StackResource) -> Vec<&ClusterResources<'a>> {
        match self.homes(resource) {
            homes if homes.is_empty() => self.all.iter().collect(),
            homes => homes.iter().map(|index| &self.all[*index]).collect(),
        }
    }

    /// Whether the clusters here have names, and none has this one.
    pub fn is_elsewhere(&self, name: &str) -> bool {
        !self.named.is_empty() && !self.named.contains_key(name)
    }

    pub fn are_apart(&self, one: &StackResource, other: &StackResource) -> bool {
        let (ours, theirs) = (self.homes(one), self.homes(other));
        !ours.is_empty() && !theirs.is_empty() && ours.is_disjoint(&theirs)
    }

    /// Both are in one cluster, by the evidence or because there is no sign of a second.
    pub fn are_together(&self, one: &StackResource, other: &StackResource) -> bool {
        let (ours, theirs) = (self.homes(one), self.homes(other));
        let is_lone = |it| self.all.len() == 1 && !self.a_sibling_has_another_provider(it);
        (ours.len() == 1 && ours == theirs) || (is_lone(one) && is_lone(other))
    }

    /// Whether destroying this state destroys the resource's cluster, if the evidence says.
    pub fn is_owned(&self, resource: &StackResource) -> Option<bool> {
        let homes = self.possible_homes(resource);
        if homes.iter().any(|it| it.managed.is_some()) {
            return homes.iter().all(|it| it.managed.is_some()).then_some(true);
        }
        self.knows_every_cluster.then_some(false)
    }

    /// Every block whose destroy takes nodes away.
    pub fn node_holders(&self) -> Vec<&'a StackResource> {
        self.all
            .iter()
            .flat_map(ClusterResources::node_holders)
            .chain(self.unplaced.clone())
            .collect()
    }

    /// The pools that the resource may run on, each with the doubt that it does.
    pub fn pools_of(&self, resource: &StackResource) -> Vec<(&'a StackResource, Option<Doubt>)> {
        let homes = self.possible_homes(resource);
        let unsure = homes.len() > 1
            || (self.homes(resource).is_empty() && self.a_sibling_has_another_provider(resource));
        let mut pools = Vec::new();
        for cluster in homes {
            for pool in cluster.node_holders() {
                let partial = cluster
                    .managed
                    .is_some_and(|it| self.is_partial(pool, it, resource));
                pools.push((pool, (unsure || partial).then_some(Doubt::WhichCluster)));
            }
        }
        pools.extend(
            self.unplaced
                .iter()
                .map(|pool| (*pool, Some(Doubt::WhichCluster))),
        );
        pools
    }

    /// If one Helm provider is wired to our cluster, a second that is not likely serves another.
    fn a_sibling_has_another_provider(&self, resource: &StackResource) -> bool {
        let provider = self.stack.provider_of(resource);
        let wired = self.wired_providers.get(resource.block.kind.as_str());
        wired.into_iter().flatten().any(|it| Some(*it) != provider)
    }

    fn is_partial(
        &self,
        pool: &StackResource,
        cluster: &StackResource,
        user: &StackResource,
    ) -> bool {
        let shared = |it: &StackResource| it.block.module.shared_depth(&user.block.module);
        let key = (pool.id, shared(pool), shared(cluster));
        let find = || serves_only_some(pool, cluster, user);
        cluster.instances.len() > 1 && *self.partial.borrow_mut().entry(key).or_insert_with(find)
    }
}

fn names(resource: &StackResource) -> HashSet<&str> {
    let own = resource
        .instances
        .iter()
        .filter(|_| resource.role == StackRole::Cluster);
    let pointed_to = resource
        .instances
        .iter()
        .flat_map(|instance| &instance.cluster);
    own.flat_map(|instance| &instance.own_names)
        .chain(pointed_to)
        .map(String::as_str)
        .collect()
}

/// One cluster block may stand for several clusters, and the pool block serve just some of them.
fn serves_only_some(pool: &StackResource, cluster: &StackResource, user: &StackResource) -> bool {
    let copies = |resource: &StackResource| {
        let shared = resource.block.module.shared_depth(&user.block.module);
        resource
            .instances
            .iter()
            .map(|it| &it.keys[shared..])
            .collect::<HashSet<_>>()
            .len()
    };
    let served = names(pool);
    let unserved = |names: &[String]| names.iter().all(|name| !served.contains(name.as_str()));
    let by_name = !served.is_empty() && cluster.instances.iter().any(|it| unserved(&it.own_names));
    copies(cluster) > 1
        && pool.role == StackRole::Pool
        && (copies(pool) < copies(cluster) || by_name)
}
