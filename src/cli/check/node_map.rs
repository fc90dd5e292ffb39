//! Values by node, for questions about what a node leads to.

use std::collections::{BTreeMap, BinaryHeap};

use crate::cli::check::graph::DependencyGraph;
use crate::cli::check::reach::{Id, Ranks, Reach};

/// Values by node. It finds those in a [`Reach`] without looking at the others.
pub struct NodeMap<T> {
    ranks: Ranks,
    by_rank: BTreeMap<u32, (Id, T)>,
}

impl<T: Copy> NodeMap<T> {
    pub fn new(graph: &DependencyGraph, values: impl IntoIterator<Item = (Id, T)>) -> Self {
        let mut map = Self {
            ranks: graph.ranks(),
            by_rank: BTreeMap::new(),
        };
        for (id, value) in values {
            map.insert(id, value);
        }
        map
    }

    pub fn insert(&mut self, id: Id, value: T) {
        self.by_rank.insert(self.ranks.of(id), (id, value));
    }

    pub fn get(&self, id: Id) -> Option<T> {
        Some(self.by_rank.get(&self.ranks.of(id))?.1)
    }

    pub fn within(&self, reach: &Reach) -> impl Iterator<Item = T> {
        let found = reach.runs.iter().flat_map(|run| self.by_rank.range(run));
        found
            .filter(|(rank, _)| reach.except != Some(**rank))
            .map(|(_, (_, value))| *value)
    }

    /// Those that `from` needs, and that no other of these needs. `graph` must have had no fix.
    pub fn next_after(&self, graph: &DependencyGraph, from: Id) -> Vec<T> {
        let (reach, mut nearest) = (graph.needs(from), Vec::new());
        // The runs that the nearer ones need, as (end, start), so that the highest comes first.
        let mut covered: BinaryHeap<(u32, u32)> = BinaryHeap::new();
        let mut below = u32::MAX;
        for run in reach.runs.iter().rev() {
            let highest = |below: u32| {
                let rest = (self.by_rank).range(run.start..below.clamp(run.start, run.end));
                rest.rev().find(|(_, (id, _))| *id != from)
            };
            while let Some((&rank, &(id, value))) = highest(below) {
                if let Some(&(_, start)) = covered.peek().filter(|(end, _)| *end > rank) {
                    below = below.min(start);
                    covered.pop();
                    continue;
                }
                let shares_a_cycle = |(_, (other, _)): (_, &(Id, T))| graph.needs(*other).has(id);
                if !highest(rank).is_some_and(shares_a_cycle) {
                    nearest.push(value);
                }
                covered.extend(graph.needs(id).runs.iter().map(|it| (it.end, it.start)));
            }
        }
        nearest
    }
}
