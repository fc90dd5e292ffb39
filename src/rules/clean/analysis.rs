//! All that is known of a snapshot before anything is judged to stay or go.

use super::afterwards::Afterwards;
use super::holders::Holders;
use super::servers::Servers;
use super::storage::{System, systems};
use super::topology::{Index, Topology};
use crate::rules::CleanRules;
use crate::rules::select::Graph;

pub struct Analysis<'a> {
    pub rules: &'a CleanRules,
    pub topology: Topology<'a>,
    pub servers: Servers,
    pub holders: Holders,
    pub systems: Vec<System>,
    pub afterwards: Afterwards,
}

impl<'a> Analysis<'a> {
    pub fn new(rules: &'a CleanRules, graph: &Graph<'a>) -> Self {
        let topology = Topology::new(graph, &rules.cleaning);
        let servers = Servers::new(rules, &topology);
        Self {
            rules,
            holders: Holders::new(&topology, &servers),
            systems: systems(&topology, &servers),
            afterwards: Afterwards::new(rules, &topology),
            topology,
            servers,
        }
    }

    /// Whether it is within the clean-up's namespaces.
    pub fn covers(&self, index: Index) -> bool {
        self.rules.cleaning.covers(self.topology[index].home)
    }
}
