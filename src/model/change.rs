//! What a teardown changes on objects that may outlive it, and the annotations that say so.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::api::{Builtin, Kind};
use crate::catalog;

/// The fields that a patch overwrote, with their old values.
pub const UNDO_ANNOTATION: &str = "teardown/undo";
/// On a webhook configuration: the names of the webhooks whose policy was `Fail`.
pub const FAILED_CLOSED_ANNOTATION: &str = "teardown/failed-closed";
/// What a repair has switched off, and who still needs it so.
pub const REPAIR_ANNOTATION: &str = "teardown/repair";
pub(super) const ANNOTATIONS: [&str; 3] =
    [UNDO_ANNOTATION, FAILED_CLOSED_ANNOTATION, REPAIR_ANNOTATION];

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    /// A GitOps object was paused, or patched by a step.
    Paused,
    /// An AppProject is left out of its Application's cascade.
    Spared,
    /// A volume's reclaim policy became `Retain`.
    Retained,
    /// An Ingress or a CronJob of Terraform's holds and makes nothing.
    Disarmed,
    /// A ClusterRole lost its `aggregationRule`.
    NotAggregated,
    /// Requests pass a webhook that does not answer.
    WebhookOff,
    /// A later release's.
    #[serde(other)]
    #[schemars(skip)]
    Other,
}

impl Change {
    /// What a teardown may do to an object of this kind.
    pub fn of(kind: &Kind) -> Option<Self> {
        use Builtin::*;
        let webhooks = [
            ValidatingWebhookConfiguration,
            MutatingWebhookConfiguration,
            CustomResourceDefinition,
        ];
        Some(match kind {
            _ if catalog::manager(kind).is_some() => Self::Paused,
            _ if super::is_argo_project(kind) => Self::Spared,
            _ if PersistentVolume.is(kind) => Self::Retained,
            _ if ClusterRole.is(kind) => Self::NotAggregated,
            _ if webhooks.iter().any(|it| it.is(kind)) => Self::WebhookOff,
            _ if catalog::all(|file| &file.left_to_terraform).any(|it| it.kind.is(kind)) => {
                Self::Disarmed
            }
            _ => return None,
        })
    }
}
