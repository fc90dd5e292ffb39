//! Which pools belong with which releases.
//!
//! Nothing in the JSON says so. The evidence is the cluster that each depends on, best of all
//! through its provider configuration, and the cluster names in pools and data sources.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::graph::{Id, Reach};
use super::problem::Doubt;
use super::stack::{Resource, Role, Stack};

#[derive(Default)]
struct Cluster<'a> {
    managed: Option<&'a Resource>,
    names: HashSet<&'a str>,
    pools: Vec<&'a Resource>,
}

impl<'a> Cluster<'a> {
    /// A cluster with no separate pool holds its nodes itself.
    fn node_holders(&self) -> Vec<&'a Resource> {
        if self.pools.is_empty() {
            Vec::from_iter(self.managed)
        } else {
            self.pools.clone()
        }
    }
}

pub struct Clusters<'a> {
    stack: &'a Stack,
    all: Vec<Cluster<'a>>,
    /// Each cluster block, with what it needs.
    blocks: Vec<(&'a Resource, Reach)>,
    /// The index in `all` for each cluster block and pool.
    index: HashMap<Id, usize>,
    /// Pools that could belong to any of several clusters.
    pub unplaced: Vec<&'a Resource>,
}

impl<'a> Clusters<'a> {
    pub fn new(stack: &'a Stack) -> Self {
        let blocks = stack
            .with_role(Role::Cluster)
            .map(|it| (it, stack.graph.needs(it.id)));
        let mut this = Self {
            stack,
            all: Vec::new(),
            blocks: blocks.collect(),
            index: HashMap::new(),
            unplaced: Vec::new(),
        };
        let (data, managed): (Vec<_>, Vec<_>) = stack
            .with_role(Role::Cluster)
            .partition(|cluster| cluster.block.is_data);
        for cluster in managed {
            this.index.insert(cluster.id, this.all.len());
            this.all.push(Cluster {
                managed: Some(cluster),
                names: names(cluster),
                pools: vec![],
            });
        }
        for source in data {
            this.place(source);
        }
        let pools = stack.with_role(Role::Pool);
        let without_evidence: Vec<_> = pools.filter(|pool| !this.place(pool)).collect();
        if this.all.len() > 1 {
            this.unplaced = without_evidence;
        } else {
            this.all.resize_with(1, Cluster::default);
            this.index
                .extend(without_evidence.iter().map(|pool| (pool.id, 0)));
        }
        for pool in stack.with_role(Role::Pool) {
            if let Some(index) = this.index.get(&pool.id) {
                this.all[*index].pools.push(pool);
            }
        }
        this
    }

    /// Ties a pool or a data source to its cluster, if the evidence points to just one.
    fn place(&mut self, resource: &'a Resource) -> bool {
        let names = names(resource);
        let by_edge = self.nearest(&self.stack.graph.needs(resource.id));
        let by_name: BTreeSet<usize> = (0..self.all.len())
            .filter(|at| !self.all[*at].names.is_disjoint(&names))
            .collect();
        let by_both = &by_edge & &by_name;
        let only = [by_both, by_name.clone(), by_edge]
            .into_iter()
            .find(|set| set.len() == 1);
        let index = match only.and_then(|set| set.first().copied()) {
            Some(index) => index,
            None if by_name.is_empty() && !names.is_empty() => {
                self.all.push(Cluster {
                    names,
                    ..Cluster::default()
                });
                self.all.len() - 1
            }
            None => return false,
        };
        self.index.insert(resource.id, index);
        true
    }

    /// The clusters in reach, less those that are only there because another one needs them.
    fn nearest(&self, reach: &Reach) -> BTreeSet<usize> {
        let reached: Vec<_> = self
            .blocks
            .iter()
            .filter(|(block, _)| reach.has(block.id))
            .filter_map(|(block, needs)| Some((block.id, needs, *self.index.get(&block.id)?)))
            .collect();
        reached
            .iter()
            .filter(|(id, ..)| {
                !reached
                    .iter()
                    .any(|(other, needs, _)| other != id && needs.has(*id))
            })
            .map(|(.., index)| *index)
            .collect()
    }

    /// The clusters that the resource may live in, from the best evidence that there is.
    fn homes(&self, resource: &Resource) -> BTreeSet<usize> {
        let by_provider = self.by_provider(resource);
        if !by_provider.is_empty() {
            return by_provider;
        }
        let needs = self.stack.graph.needs(resource.id);
        let by_edge = self.nearest(&needs);
        if !by_edge.is_empty() {
            return by_edge;
        }
        self.index
            .iter()
            .filter(|(id, _)| needs.has(**id))
            .map(|(_, index)| *index)
            .collect()
    }

    fn by_provider(&self, resource: &Resource) -> BTreeSet<usize> {
        let provider = self.stack.provider_of(resource);
        provider
            .map(|id| self.nearest(&self.stack.graph.needs(id)))
            .unwrap_or_default()
    }

    pub fn are_apart(&self, one: &Resource, other: &Resource) -> bool {
        let (ours, theirs) = (self.homes(one), self.homes(other));
        !ours.is_empty() && !theirs.is_empty() && ours.is_disjoint(&theirs)
    }

    /// Both are in one cluster, by the evidence or because there is no sign of a second.
    pub fn are_together(&self, one: &Resource, other: &Resource) -> bool {
        let (ours, theirs) = (self.homes(one), self.homes(other));
        let is_lone = |it| self.all.len() == 1 && !self.a_sibling_has_another_provider(it);
        (ours.len() == 1 && ours == theirs) || (is_lone(one) && is_lone(other))
    }

    /// Whether destroying this state destroys the resource's cluster, if the evidence says.
    pub fn is_owned(&self, resource: &Resource) -> Option<bool> {
        let mut homes = self.homes(resource);
        if homes.is_empty() {
            homes.extend(0..self.all.len());
        }
        let is_managed = |index: &usize| self.all[*index].managed.is_some();
        if homes.iter().any(is_managed) {
            return homes.iter().all(is_managed).then_some(true);
        }
        // A resource of a type that is not known here could be a cluster.
        let known = self.stack.resources.iter().filter(|it| !it.block.is_data);
        let all_is_known = known.count() == self.stack.managed.len();
        (all_is_known || !self.blocks.is_empty()).then_some(false)
    }

    /// Every block whose destroy takes nodes away.
    pub fn node_holders(&self) -> Vec<&'a Resource> {
        self.all
            .iter()
            .flat_map(Cluster::node_holders)
            .chain(self.unplaced.clone())
            .collect()
    }

    /// The pools that the resource may run on, each with the doubt that it does.
    pub fn pools_of(&self, resource: &Resource) -> Vec<(&'a Resource, Option<Doubt>)> {
        let mut homes = self.homes(resource);
        let mut unsure = false;
        if homes.is_empty() {
            homes.extend(0..self.all.len());
            unsure = self.a_sibling_has_another_provider(resource);
        }
        unsure |= homes.len() > 1;
        let mut pools = Vec::new();
        for cluster in homes.into_iter().map(|index| &self.all[index]) {
            for pool in cluster.node_holders() {
                let partial = cluster
                    .managed
                    .is_some_and(|it| serves_only_some(pool, it, resource));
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
    fn a_sibling_has_another_provider(&self, resource: &Resource) -> bool {
        let provider = self.stack.provider_of(resource);
        self.stack.resources.iter().any(|other| {
            other.block.kind == resource.block.kind
                && self.stack.provider_of(other) != provider
                && !self.by_provider(other).is_empty()
        })
    }
}

fn names(resource: &Resource) -> HashSet<&str> {
    let own = resource
        .instances
        .iter()
        .filter(|_| resource.role == Role::Cluster);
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
fn serves_only_some(pool: &Resource, cluster: &Resource, user: &Resource) -> bool {
    let copies = |resource: &Resource| {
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
    copies(cluster) > 1 && pool.role == Role::Pool && (copies(pool) < copies(cluster) || by_name)
}
