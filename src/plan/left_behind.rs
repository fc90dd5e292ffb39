//! The report's `left_behind`: what outlives a teardown, and may bill, block or break.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use super::catalog::Effect;
use super::object::Identity;
use super::words::{first_few, join, printable_lines};

/// Longer steps are only in the report.
const MOST_CHARACTERS_OF_STEPS: usize = 8000;

/// What a report has beside the fields of [`Report`](super::report::Report).
#[derive(Debug, Default, Serialize, JsonSchema)]
pub(crate) struct ReportExtras {
    /// What outlives a guard's release or a cluster's clean-up, and may bill, block or break.
    pub left_behind: Vec<LeftBehind>,
    /// The GitOps objects that were deleted without what they had applied.
    pub detached: Vec<Detached>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct Detached {
    pub object: Arc<Identity>,
    pub why: String,
}

/// Objects of one kind that are left for the same reason.
#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct LeftBehind {
    pub reason: Reason,
    pub why: String,
    /// What deleting them would do. Null if the catalog does not know.
    pub effect: Option<Effect>,
    pub next_step: String,
    /// The arguments or blocks that would remove them. Empty if none is sure to be right.
    pub remove_with: String,
    pub objects: Vec<LeftObject>,
}

#[derive(Clone, Copy, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Reason {
    /// They have a finalizer that the release clears.
    Finalizer,
    /// Their CRD is kept, or came from `crds/`.
    Instance,
    /// The release is their storage driver.
    Volume,
    /// A StatefulSet of the release made them.
    Claim,
    Hook,
    /// They call a Service of the release.
    Webhook,
    /// They point at a Service of the release.
    ApiService,
    /// They hold data, and `data` is `keep`.
    Data,
    /// They reach outside the cluster or are unknown, and `also_delete` leaves them out.
    NotPermitted,
    /// They are backups or snapshots, or stand for another cluster.
    OutOfBounds,
    /// They are protected, or the teardown itself needs them.
    Protected,
    /// Something that stays owns or needs them, or goes with them.
    Needed,
    /// They are the cloud vendor's, or of a kind that takes a step.
    System,
    /// They did not go, and `on_failure` is `continue`.
    Stuck,
}

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct LeftObject {
    /// Its `uid` is empty if a delete hook has yet to create it.
    pub object: Arc<Identity>,
    pub cloud_ids: Vec<CloudId>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct CloudId {
    /// Such as `volume_handle` or `load_balancer_hostname`.
    pub r#type: &'static str,
    pub id: String,
}

impl LeftBehind {
    /// Short enough to read, whatever the number of objects.
    pub fn text(&self) -> String {
        let ids: Vec<_> = self
            .objects
            .iter()
            .flat_map(|it| &it.cloud_ids)
            .map(|it| &it.id)
            .collect();
        let steps = match self.remove_with.len() <= MOST_CHARACTERS_OF_STEPS {
            true => self.remove_with.trim_end(),
            false => "(too many to list: use one delete step with their kind and namespaces)",
        };
        let lines = [
            Some(first_few(self.objects.iter().map(|it| &it.object), 5)),
            Some(format!("  why: {}", self.why)),
            (!ids.is_empty()).then(|| format!("  in the cloud: {}", first_few(ids, 20))),
            Some(format!("  next: {}", self.next_step)),
        ];
        let steps = steps.lines().map(|it| format!("    {it}"));
        printable_lines(&join(lines.into_iter().flatten().chain(steps), "\n"))
    }
}
