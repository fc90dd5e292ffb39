//! What a front knows about a plan, and the released [`Plan`](super::step::Plan) has no field for.

#[derive(Clone, Debug, Default)]
pub(crate) struct PlanExtras {
    /// The guard's `drain` is unset, so its drain must do no worse than Helm alone.
    pub drain_is_default: bool,
    /// The `id` of the resource. Terraform never runs two destroys of one at a time.
    pub resource_id: Option<String>,
}
