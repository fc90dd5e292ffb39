//! Terraform's dependency graph. An edge from A to B says that A needs B, so A is destroyed first.

use std::cell::RefCell;
use std::cmp::Reverse;
use std::collections::HashMap;

use super::address::{Block, Module};
use super::reach::{Closure, Ranks, Reach};
use super::walk::{components, following};
use crate::cli::check::reach::Id;

/// The fixes are tried on a copy, so it takes this twice.
pub const MAX_GRAPH_MIB: usize = 512;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum GraphNode {
    Block(Block),
    Variable(Module, String),
    Output(Module, String),
    /// The `module` block: all that is in the module needs it.
    Call(Module),
    /// The module as a whole: it needs all that is in it.
    Whole(Module),
    /// A module's locals. A plan leaves their expressions out, so they may need anything in it.
    Locals(Module),
    Provider(String),
    /// Needs every pool and cluster, so that one question covers them all.
    Infrastructure,
}

impl GraphNode {
    /// About how much memory it takes, here and in the tables that are kept beside the graph.
    fn bytes(&self) -> usize {
        let text = match self {
            Self::Block(it) => it.module.bytes() + it.kind.len() + it.name.len(),
            Self::Variable(module, name) | Self::Output(module, name) => {
                module.bytes() + name.len()
            }
            Self::Call(module) | Self::Whole(module) | Self::Locals(module) => module.bytes(),
            Self::Provider(key) => key.len(),
            Self::Infrastructure => 0,
        };
        600 + text * 3 / 2
    }
}

#[derive(Clone, Default)]
struct Edges {
    needs: Vec<Id>,
    needed_by: Vec<Id>,
    may_need: Option<Id>,
    may_be_needed_by: Option<Id>,
    /// A state lists all that it needs, whatever the configuration hides.
    recorded: bool,
}

#[derive(Clone, Default)]
pub struct DependencyGraph {
    ids: HashMap<GraphNode, Id>,
    entries: Vec<Edges>,
    bytes: usize,
    ranks: Ranks,
    certain: RefCell<Closure>,
    possible: RefCell<Closure>,
}

/// For each node, the first of some nodes that needs it.
pub struct FirstToNeed<T>(Vec<Option<T>>);

impl<T: Copy> FirstToNeed<T> {
    pub fn of(&self, id: Id) -> Option<T> {
        *self.0.get(id.index())?
    }
}

impl DependencyGraph {
    pub fn contains(&self, node: &GraphNode) -> bool {
        self.ids.contains_key(node)
    }

    /// Finds or adds the node. A new one is tied to its module.
    pub fn node(&mut self, node: GraphNode) -> Id {
        if let Some(id) = self.ids.get(&node) {
            return *id;
        }
        let id = Id(self.entries.len() as u32);
        self.bytes += node.bytes();
        self.entries.push(Edges::default());
        self.ids.insert(node.clone(), id);
        let home = match node {
            GraphNode::Block(Block { module, .. })
            | GraphNode::Variable(module, _)
            | GraphNode::Output(module, _) => Some(module),
            GraphNode::Call(module) => module.parent(),
            GraphNode::Whole(module) => {
                let call = self.node(GraphNode::Call(module.clone()));
                self.link(id, call);
                module.parent()
            }
            GraphNode::Locals(module) => {
                let whole = self.node(GraphNode::Whole(module));
                self.entries[id.index()].may_need = Some(whole);
                self.entries[whole.index()].may_be_needed_by = Some(id);
                None
            }
            GraphNode::Provider(_) | GraphNode::Infrastructure => None,
        };
        if let Some(module) = home {
            let call = self.node(GraphNode::Call(module.clone()));
            let whole = self.node(GraphNode::Whole(module));
            self.link(id, call);
            self.link(whole, id);
        }
        id
    }

    pub fn link(&mut self, from: Id, to: Id) {
        self.entries[from.index()].needs.push(to);
        self.entries[to.index()].needed_by.push(from);
        self.bytes += 4 * size_of::<Id>();
        self.possible.get_mut().forget_all();

        let certain = self.certain.get_mut();
        let Some(before) = certain.get(from).filter(|it| !it.has(to)).cloned() else {
            return;
        };
        // Without this, a block that gains many edges would go through them all for each.
        let gained = certain.get(to).filter(|it| from != to && !it.has(from));
        let after = gained.filter(|_| !before.has(from));
        let after = after.map(|gained| before.joined(gained));
        let mut outdated = vec![from];
        while let Some(id) = outdated.pop() {
            if certain.forget(id).is_some() {
                outdated.extend(&self.entries[id.index()].needed_by);
            }
        }
        if let Some(after) = after {
            certain.set(from, after);
        }
    }

    pub fn mark_recorded(&mut self, id: Id) {
        self.entries[id.index()].recorded = true;
    }

    /// Counts memory that is kept beside the graph against its limit.
    pub fn charge(&mut self, bytes: usize) {
        self.bytes += bytes;
    }

    pub fn is_too_large(&self) -> bool {
        self.bytes > MAX_GRAPH_MIB << 20
    }

    /// Ends the loading: works out what each node needs, unless that makes the graph too large.
    pub fn settle(&mut self) {
        let mut all: Vec<Id> = (0..self.entries.len() as u32).map(Id).collect();
        for entry in &mut self.entries {
            // Each instance of a block adds the same edges.
            for edges in [&mut entry.needs, &mut entry.needed_by] {
                edges.sort_unstable();
                edges.dedup();
            }
        }
        let mut heights = vec![0; all.len()];
        for id in components(all.clone(), |id| self.next(id)).concat() {
            let below = self.next(id).map(|it| heights[it.index()]).max();
            heights[id.index()] = below.map_or(0_u32, |it| it + 1);
        }
        // Taking the longest way first gives a chain ranks with no gaps.
        let edges = self.entries.iter_mut().map(|it| &mut it.needs);
        for ids in edges.chain([&mut all]) {
            ids.sort_by_key(|id| Reverse(heights[id.index()]));
        }
        let ordered = components(all, |id| self.next(id));
        self.ranks = Ranks::in_order(&ordered.concat());
        let mut certain = Closure::new(self.ranks.clone());
        self.possible = certain.clone().into();
        for members in ordered {
            if self.is_too_large() {
                return;
            }
            // What is possible takes as much again.
            self.bytes += 2 * certain.learn(&members, |id| self.next(id), |_| None);
        }
        self.certain = certain.into();
    }

    pub fn ranks(&self) -> Ranks {
        self.ranks.clone()
    }

    /// All that `from` needs for certain, directly or not.
    pub fn needs(&self, from: Id) -> Reach {
        (self.certain.borrow_mut()).reach(from, |id| self.next(id), |_| None)
    }

    /// Whether `from` needs `to`, for a graph that keeps gaining edges. Where these have outdated
    /// the answer, it searches from both ends, and stops with the shorter search.
    pub fn leads(&self, from: Id, to: Id) -> bool {
        let certain = self.certain.borrow();
        if let Some(reach) = certain.get(from) {
            return reach.has(to);
        }
        let if_outdated = |id| certain.get(id).is_none().then(|| self.next(id));
        let onward = following(from, |id| if_outdated(id).into_iter().flatten());
        let back = following(to, |id| self.entries[id.index()].needed_by.iter().copied());
        onward.zip(back).any(|(ahead, behind)| {
            ahead == to || behind == from || certain.get(ahead).is_some_and(|it| it.has(to))
        })
    }

    /// Whether `from` needs `to`, or would if a local value on the way referred to it.
    pub fn may_need(&self, from: Id, to: Id) -> bool {
        from == to || self.possible_needs(from).has(to)
    }

    pub fn possible_needs(&self, from: Id) -> Reach {
        let guessed = |id: Id| {
            let entry = Some(&self.entries[id.index()]).filter(|it| !it.recorded);
            let edges = entry.map(|it| it.needs.iter().chain(&it.may_need));
            edges.into_iter().flatten().copied()
        };
        let recorded = |id: Id| self.entries[id.index()].recorded.then(|| self.needs(id));
        self.possible.borrow_mut().reach(from, guessed, recorded)
    }

    /// All that needs `to` or may need it, and perhaps more. The nearest come first.
    pub fn upstream(&self, to: Id) -> impl Iterator<Item = Id> {
        following(to, |id| {
            let entry = &self.entries[id.index()];
            entry
                .needed_by
                .iter()
                .chain(&entry.may_be_needed_by)
                .copied()
        })
    }

    pub fn first_to_need<T: Copy>(
        &self,
        candidates: impl IntoIterator<Item = (Id, T)>,
    ) -> FirstToNeed<T> {
        let mut first = vec![None; self.entries.len()];
        for (from, label) in candidates {
            let mut next = Vec::from_iter(self.next(from));
            while let Some(id) = next.pop() {
                if first[id.index()].is_none() {
                    first[id.index()] = Some(label);
                    next.extend(self.next(id));
                }
            }
        }
        FirstToNeed(first)
    }

    fn next(&self, id: Id) -> impl Iterator<Item = Id> {
        self.entries[id.index()].needs.iter().copied()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::prelude::*;

    use super::*;
    use crate::cli::check::node_map::NodeMap;

    const NODES: u32 = 12;

    fn edges(most: usize) -> impl Strategy<Value = Vec<(Id, Id)>> {
        let id = || (0..NODES).prop_map(Id);
        prop::collection::vec((id(), id()), 0..most)
    }

    fn settled(edges: &[(Id, Id)]) -> DependencyGraph {
        let mut graph = DependencyGraph::default();
        for number in 0..NODES {
            graph.node(GraphNode::Provider(number.to_string()));
        }
        edges.iter().for_each(|(from, to)| graph.link(*from, *to));
        graph.settle();
        graph
    }

    fn walked(graph: &DependencyGraph, from: Id) -> BTreeSet<Id> {
        following(from, |id| graph.next(id)).collect()
    }

    proptest! {
        #![proptest_config(teardown_support::seeded())]

        #[test]
        fn answers_agree_with_a_walk_while_edges_are_added(first in edges(16), later in edges(8), asked in edges(30)) {
            let mut graph = settled(&first);
            for ((from, to), asked) in later.into_iter().zip(asked.chunks(3)) {
                graph.link(from, to);
                for &(one, other) in asked {
                    let expected = walked(&graph, one);
                    prop_assert_eq!(graph.leads(one, other), expected.contains(&other));
                    prop_assert_eq!(graph.needs(one).has(other), expected.contains(&other));
                    prop_assert_eq!(graph.needs(one).count(), expected.len());
                }
            }
        }

        #[test]
        fn the_next_nodes_are_those_that_no_other_leads_to(edges in edges(20), shown: u16) {
            let graph = settled(&edges);
            let shown: Vec<_> = (0..NODES).filter(|it| shown >> it & 1 == 1).map(Id).collect();
            let map = NodeMap::new(&graph, shown.iter().map(|id| (*id, *id)));
            for &from in &shown {
                let mut later = walked(&graph, from);
                later.retain(|id| *id != from && shown.contains(id));
                let is_direct = |to: &Id| !later.iter().any(|via| via != to && walked(&graph, *via).contains(to));
                let mut found = map.next_after(&graph, from);
                found.sort();
                prop_assert_eq!(found, Vec::from_iter(later.iter().copied().filter(is_direct)));
            }
        }
    }
}
