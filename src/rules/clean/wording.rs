//! Words the order: why a manager is detached, why no order is safe, and what to be warned of.

use std::collections::BTreeSet;
use std::sync::Arc;

use teardown_support::words::{excerpt, first_few, join};

use super::delete_hooks::runs_delete_hooks;
use super::servers::Servers;
use super::topology::{Index, Topology, Vertex};
use super::units::{Circle, Detach, Unit};
use crate::model::Identity;
use crate::rules::{CleanRules, StepError};

pub struct Wording<'t, 'a> {
    pub rules: &'a CleanRules,
    pub topology: &'t Topology<'a>,
    pub servers: &'t Servers,
    pub units: &'t [Unit],
}

impl Wording<'_, '_> {
    pub fn why_detached(&self, manager: &Vertex<'_>, reason: Detach) -> String {
        let cluster = excerpt(manager.destination.other_cluster().unwrap_or_default());
        let why = match reason {
            Detach::OtherCluster if manager.destination.may_be_here() => {
                format!(
                    "it applies to the cluster {cluster}, and nothing proves that to be this one"
                )
            }
            Detach::OtherCluster => format!("it applies to the cluster {cluster}"),
            Detach::Unapproved => "its cascade would wait for an approval".into(),
            Detach::WouldTake(index) => format!(
                "its cascade would take what stays for {}",
                self.topology[index].object.id
            ),
            Detach::Itself => "its cascade would stop what must finish it".into(),
            Detach::Set => "its Applications are removed one by one".into(),
        };
        match runs_delete_hooks(self.rules, self.topology, manager) {
            true => why + ". Its delete hooks do not run",
            false => why,
        }
    }

    pub fn impossible_order(&self, Circle(roots): &Circle) -> StepError {
        StepError::NoSafeOrder(
            roots
                .iter()
                .map(|it| self.topology[*it].object.id.clone())
                .collect(),
        )
    }

    pub fn budgets_that_stay(&self, budgets: impl Iterator<Item = Index>) -> Option<String> {
        let names = first_few(budgets.map(|it| &self.topology[it].object.id), 5);
        (!names.is_empty()).then(|| {
            format!("these stay with their owners, and may block the drain of a node pool: {names}")
        })
    }

    pub fn warnings(&self, without_manager: &[Arc<Identity>]) -> Vec<String> {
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
        let names = first_few(without_manager, 5);
        warnings.extend((!names.is_empty()).then(|| {
            format!("the Argo CD or Flux object that applied these is not here. If one in another cluster applied them, stop it first, or it puts them back: {names}")
        }));
        let served = &topology.snapshot.coverage.served;
        for pattern in &self.rules.cleaning.also_delete {
            if served.resolve(pattern).is_ok_and(|it| it.is_empty()) {
                warnings.extend(
                    served
                        .near_miss(pattern)
                        .map(|it| format!("also_delete: {it}")),
                );
            }
        }
        warnings
    }
}
