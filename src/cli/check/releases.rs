//! Finds releases by their names.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;

use super::graph::DependencyGraph;
use super::instance::ReleaseName;
use super::node_map::NodeMap;
use super::reach::Reach;
use super::stack::{Stack, StackResource, StackRole};

pub struct StackReleases<'a> {
    pub by_full_name: ReleaseIndex<'a, &'a ReleaseName>,
    /// Whatever the namespace.
    pub by_name: ReleaseIndex<'a, &'a str>,
}

/// Each answer is in the order of the addresses.
pub struct ReleaseIndex<'a, K>(HashMap<K, (Vec<&'a StackResource>, NodeMap<usize>)>);

impl<'a> StackReleases<'a> {
    pub fn new(stack: &'a Stack) -> Self {
        let (mut by_full_name, mut by_name) =
            (ReleaseIndex(HashMap::new()), ReleaseIndex(HashMap::new()));
        for release in stack.with_role(StackRole::Release) {
            let names = release.instances.iter().flat_map(|it| &it.release);
            for name in HashSet::<&ReleaseName>::from_iter(names) {
                by_full_name.add(&stack.graph, name, release);
                by_name.add(&stack.graph, name.name.as_str(), release);
            }
        }
        Self {
            by_full_name,
            by_name,
        }
    }
}

impl<'a, K: Eq + Hash> ReleaseIndex<'a, K> {
    fn add(&mut self, graph: &DependencyGraph, key: K, release: &'a StackResource) {
        let new = || (Vec::new(), NodeMap::new(graph, []));
        let (all, places) = self.0.entry(key).or_insert_with(new);
        if places.get(release.id).is_none() {
            places.insert(release.id, all.len());
            all.push(release);
        }
    }

    pub fn all(&self, key: K) -> &[&'a StackResource] {
        self.0.get(&key).map_or(&[], |(all, _)| all)
    }

    pub fn within(&self, key: K, reach: &Reach) -> Vec<&'a StackResource> {
        let Some((all, places)) = self.0.get(&key) else {
            return Vec::new();
        };
        let mut places: Vec<_> = places.within(reach).collect();
        places.sort_unstable();
        places.into_iter().map(|place| all[place]).collect()
    }
}
