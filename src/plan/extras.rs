//! What a front knows about a plan, and the released [`Plan`] has no field for.

use super::cleaning::Cleaning;
use super::policy::PolicyArguments;
use super::step::Plan;

#[derive(Clone, Debug, Default)]
pub(crate) struct PlanExtras {
    /// The guard's `drain` is unset, so its drain must do no worse than Helm alone.
    pub drain_is_default: bool,
    /// The `id` of the resource. Terraform never runs two destroys of one at a time.
    pub resource_id: Option<String>,
    /// What follows the steps of a `teardown_cluster`.
    pub cleaning: Option<Cleaning>,
    /// The cluster is going away regardless.
    pub abandons: bool,
}

impl PlanExtras {
    /// Applies the variables of this run to these and to their plan.
    pub fn apply_overrides(
        &mut self,
        plan: &mut Plan,
        overrides: &PolicyArguments,
        abandons: bool,
    ) {
        self.abandons = abandons;
        let abandoning = abandons.then(PolicyArguments::abandoning);
        for overrides in [overrides].into_iter().chain(&abandoning) {
            plan.apply_overrides(overrides);
            if let Some(cleaning) = &mut self.cleaning {
                cleaning.policy = cleaning.policy.overridden(overrides);
            }
        }
    }

    /// See [`Plan::home_namespace`].
    pub fn home_namespace(&self) -> Option<&str> {
        self.cleaning.as_ref()?.exact_namespaces()?.first().copied()
    }
}
