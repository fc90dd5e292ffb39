//! What `teardown_cluster` removes, in which order, and what it leaves. All of it is derived anew
//! from each snapshot, so a retry needs no memory.
//!
//! A *holder* is an object that holds something outside the cluster, or would block an uninstall.
//! A *unit* is a holder's top owner, with all that goes when that is deleted.

mod afterwards;
mod analysis;
pub mod callers;
mod coverage;
mod decision;
mod delete_hooks;
mod derived;
mod dns;
mod except_namespaces;
mod forecast;
mod holders;
mod include;
mod keep_reasons;
mod leftovers;
mod losses;
mod managers;
mod order;
pub mod patches;
mod profile;
pub mod provisioning;
mod records;
mod servers;
mod stakes;
mod staying;
mod steps;
mod storage;
#[cfg(test)]
mod tests;
mod ties;
mod topology;
mod traits;
mod units;
mod wording;

use std::time::Duration;

use super::{CleanRules, Facts, PreparedStep, Selector, drain};
use crate::api::{Glob, KindPattern, NamespacedName};
use crate::catalog::{self};
use crate::config::{Action, Deletion, Drain, DrainMode, Origin, Policy, Selection, Step};
use crate::helm::inventory::Inventory;

pub use derived::{Derived, Disarm, How, Removal};
pub use include::CleanUpProgress;
pub(super) use include::include;
pub(super) use profile::{Profile, Profiles};
pub(super) use stakes::Stakes;
pub use traits::Traits;

/// The patch that disarms an object may leave no field of Terraform's to tell whose it is.
pub(super) const DISARMED_ANNOTATION: &str = "teardown/disarmed";

/// How long a finalizer is awaited once its controller is proven absent.
const WITHOUT_A_CONTROLLER: Duration = Duration::from_secs(60);

/// A Service stops listing a group just after its Ingress has gone.
const UNTIL_DUE: Duration = Duration::from_secs(3);

impl CleanRules {
    /// The releases within the clean-up's namespaces.
    pub fn own_releases(&self) -> Vec<NamespacedName> {
        let all = self.releases.keys();
        all.filter(|it| self.cleaning.covers(Some(it.namespace.as_str())))
            .cloned()
            .collect()
    }

    /// A guard does the same for its release. ClusterRoles are shared, so only for a whole cluster.
    pub fn end_aggregation(&self) -> (Vec<PreparedStep>, Facts) {
        let (mut steps, mut facts) = (Vec::new(), Facts::default());
        for (name, installed) in self.releases.iter().filter(|_| self.cleaning.covers(None)) {
            let guard = Drain {
                release: name.clone(),
                mode: DrainMode::None,
                is_default: false,
                delete_owners: false,
                policy: self.cleaning.policy.clone(),
            };
            if let Some(step) = drain::end_aggregation(&guard, installed) {
                let inventory = Inventory::of(&installed.release);
                facts.memory.inventories.insert(name.to_string(), inventory);
                steps.push(step);
            }
        }
        (steps, facts)
    }

    /// GKE's default backend stays, and its endpoint groups go some time after the last Ingress.
    pub fn wait_for_collectors(&self) -> PreparedStep {
        let kinds = catalog::all(|file| &file.collected).map(|it| it.kind.plural_and_group());
        let due = Selection {
            kinds: Some(
                kinds
                    .map(|(plural, group)| KindPattern::exactly(plural, group))
                    .collect(),
            ),
            namespaces: Some(
                self.cleaning
                    .namespaces
                    .clone()
                    .unwrap_or(vec![Glob::new("*")]),
            ),
            terminating: true,
            origin: Origin::BuiltIn,
            ..Selection::default()
        };
        // It does not know what stays, so it only waits.
        let policy = Policy {
            timeout: self.cleaning.policy.timeout,
            on_failure: self.cleaning.policy.on_failure,
            force: false,
            ..Policy::default()
        };
        let step = Step {
            name: "wait for what is due to be collected".into(),
            settle: UNTIL_DUE,
            ..Step::new(Action::Wait, vec![due], policy)
        };
        step.into()
    }

    /// One step does it all. At each survey it takes on whatever has become free to go.
    pub fn into_step(self) -> PreparedStep {
        let mut policy = self.cleaning.policy.clone();
        (policy.dead_controller_timeout).get_or_insert(WITHOUT_A_CONTROLLER);
        let (name, action) = match self.only_looks {
            true => ("read the cluster", Action::Wait),
            false => ("clean the cluster", Action::Delete(Deletion::default())),
        };
        let step = Step {
            name: name.into(),
            ..Step::new(action, Vec::new(), policy)
        };
        PreparedStep {
            selector: Selector::Clean(Box::new(self)),
            ..step.into()
        }
    }
}
