//! Words the order: why a manager is detached, why no order is safe, and what to be warned of.

use std::collections::{BTreeSet, HashSet};

use super::Rules;
use super::servers::Servers;
use super::topology::{Index, Topology, Vertex};
use super::units::{Circle, Detach, Unit};
use crate::decide::StepError;
use crate::plan::catalog::relations::RELATIONS;
use crate::plan::words::{excerpt, first_few, join};

pub struct Wording<'t, 'a> {
    pub rules: &'a Rules,
    pub topology: &'t Topology<'a>,
    pub servers: &'t Servers,
    pub units: &'t [Unit],
}

impl Wording<'_, '_> {
    pub fn why_detached(&self, manager: &Vertex<'_>, reason: Detach) -> String {
        match reason {
            Detach::OtherCluster => {
                let cluster = manager.manager().and_then(|it| it.other_cluster.as_deref());
                format!(
                    "it applies to the cluster {}",
                    excerpt(cluster.unwrap_or_default())
                )
            }
            Detach::WouldTake(index) => format!(
                "its cascade would take what stays for {}",
                self.topology[index].object.id
            ),
            Detach::Itself => "its cascade would stop what must finish it".into(),
            Detach::Set => "its Applications are removed one by one".into(),
        }
    }

    pub fn impossible_order(&self, Circle(roots): &Circle) -> StepError {
        let name = |it: &Index| self.topology[*it].object.id.to_string();
        let circle = match &roots[..] {
            [only] => format!(
                "{} runs the controller that must finish its deletion",
                name(only)
            ),
            _ => format!(
                "each of these has or runs the controller of the next, and must outlive it: {}",
                join(roots.iter().chain(roots.first()).map(name), " > ")
            ),
        };
        StepError::Unknown(format!(
            "nothing is deleted, since no order is safe: {circle}. Move that controller elsewhere, or annotate one of them with teardown/protect=true, which leaves it and what it needs"
        ))
    }

    pub fn warnings(&self) -> Vec<String> {
        let (topology, mut warnings) = (self.topology, Vec::new());
        let members = || self.units.iter().flat_map(|it| &it.members);
        let unserved: BTreeSet<_> = members()
            .filter(|it| self.servers.of(**it).is_unserved)
            .collect();
        if !unserved.is_empty() && self.rules.only_looks {
            let describe = |it: &&Index| {
                format!(
                    "{} ({})",
                    topology[**it].object.id,
                    join(topology[**it].finalizers(), ", ")
                )
            };
            warnings.push(format!(
                "no controller runs for the finalizers of {}, so the wait for them ends early",
                first_few(unserved.iter().map(describe), 5)
            ));
        }
        let served = &topology.snapshot.coverage.served;
        for pattern in &self.rules.cleaning.also_delete {
            if served.resolve(pattern).is_ok_and(|it| it.is_empty()) {
                warnings.extend(
                    served
                        .near_miss(pattern)
                        .map(|it| it.to_string().replacen("kinds", "also_delete", 1)),
                );
            }
        }
        warnings
    }

    /// For the plan.
    pub fn notes(&self) -> Vec<String> {
        let (topology, mut notes) = (self.topology, Vec::new());
        let going: HashSet<_> = self.units.iter().flat_map(|it| &it.members).collect();
        let dns = topology
            .vertices
            .iter()
            .find(|it| it.runs(&RELATIONS.images.dns_records));
        if let Some(dns) =
            dns.filter(|_| going.iter().any(|it| topology[**it].addresses().is_some()))
        {
            notes.push(format!(
                "{} removes DNS records only at its next look, and nothing shows when that is done. To give it time, add a step with recipe = \"load_balancers\" and a `settle` above its interval",
                dns.object.id
            ));
        }
        notes
    }
}
