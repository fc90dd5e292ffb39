//! Terraform's dependency graph. An edge from A to B says that A needs B, so A is destroyed first.

use std::collections::HashMap;

use super::address::{Block, Module};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id(usize);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Node {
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
}

#[derive(Clone, Default)]
struct Entry {
    needs: Vec<Id>,
    may_need: Option<Id>,
    /// A state lists all that it needs, whatever the configuration hides.
    recorded: bool,
}

#[derive(Clone, Default)]
pub struct Graph {
    ids: HashMap<Node, Id>,
    entries: Vec<Entry>,
}

/// A set of nodes.
pub struct Reach(Vec<bool>);

impl Reach {
    pub fn has(&self, id: Id) -> bool {
        self.0.get(id.0).is_some_and(|reached| *reached)
    }

    pub fn count(&self) -> usize {
        self.0.iter().filter(|reached| **reached).count()
    }
}

impl Graph {
    pub fn contains(&self, node: &Node) -> bool {
        self.ids.contains_key(node)
    }

    /// Finds or adds the node. A new one is tied to its module.
    pub fn node(&mut self, node: Node) -> Id {
        if let Some(id) = self.ids.get(&node) {
            return *id;
        }
        let id = Id(self.entries.len());
        self.entries.push(Entry::default());
        self.ids.insert(node.clone(), id);
        let home = match node {
            Node::Block(Block { module, .. })
            | Node::Variable(module, _)
            | Node::Output(module, _) => Some(module),
            Node::Call(module) => module.parent(),
            Node::Whole(module) => {
                let call = self.node(Node::Call(module.clone()));
                self.link(id, call);
                module.parent()
            }
            Node::Locals(module) => {
                self.entries[id.0].may_need = Some(self.node(Node::Whole(module)));
                None
            }
            Node::Provider(_) => None,
        };
        if let Some(module) = home {
            let call = self.node(Node::Call(module.clone()));
            let whole = self.node(Node::Whole(module));
            self.link(id, call);
            self.link(whole, id);
        }
        id
    }

    pub fn link(&mut self, from: Id, to: Id) {
        self.entries[from.0].needs.push(to);
    }

    pub fn mark_recorded(&mut self, id: Id) {
        self.entries[id.0].recorded = true;
    }

    /// Drops the repeats that each instance of a block adds.
    pub fn compact(&mut self) {
        for entry in &mut self.entries {
            entry.needs.sort_unstable();
            entry.needs.dedup();
        }
    }

    /// All that `from` needs for certain, directly or not.
    pub fn needs(&self, from: Id) -> Reach {
        self.walk(self.entries[from.0].needs.clone(), |entry, next| {
            next.extend(&entry.needs)
        })
    }

    /// The same, with all that a local value on the way could refer to.
    pub fn may_need(&self, from: Id) -> Reach {
        let guessed = self.walk(vec![from], |entry, next| {
            if !entry.recorded {
                next.extend(entry.needs.iter().chain(&entry.may_need));
            }
        });
        let starts = (0..self.entries.len())
            .map(Id)
            .filter(|id| guessed.has(*id));
        self.walk(starts.collect(), |entry, next| next.extend(&entry.needs))
    }

    fn walk(&self, mut next: Vec<Id>, follow: impl Fn(&Entry, &mut Vec<Id>)) -> Reach {
        let mut reached = vec![false; self.entries.len()];
        while let Some(Id(index)) = next.pop() {
            if !std::mem::replace(&mut reached[index], true) {
                follow(&self.entries[index], &mut next);
            }
        }
        Reach(reached)
    }
}
