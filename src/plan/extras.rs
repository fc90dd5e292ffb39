//! What a front knows about a plan, and the released [`Plan`](super::step::Plan) has no field for.

use super::cleaning::Cleaning;
use super::policy::PolicyArguments;

#[derive(Clone, Debug, Default)]
pub(crate) struct PlanExtras {
    /// The guard's `drain` is unset, so its drain must do no worse than Helm alone.
    pub drain_is_default: bool,
    /// The `id` of the resource. Terraform never runs two destroys of one at a time.
    pub resource_id: Option<String>,
    /// What follows the steps of a `teardown_cluster`.
    pub cleaning: Option<Cleaning>,
}

impl PlanExtras {
    pub fn apply_overrides(&mut self, overrides: &PolicyArguments) {
        if let Some(cleaning) = &mut self.cleaning {
            cleaning.policy = cleaning.policy.overridden(overrides);
        }
    }

    /// See [`Plan::home_namespace`](super::step::Plan::home_namespace).
    pub fn home_namespace(&self) -> Option<&str> {
        self.cleaning.as_ref()?.exact_namespaces()?.first().copied()
    }
}
