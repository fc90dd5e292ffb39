//! The report's `left_behind`: what outlives a teardown, and may bill, block or break.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use crate::catalog::Effect;
use crate::model::Identity;

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Detached {
    pub object: Arc<Identity>,
    pub why: String,
}

/// Objects of one kind that are left for the same reason.
#[derive(Debug, Serialize, JsonSchema)]
pub struct LeftBehind {
    pub reason: Reason,
    pub why: String,
    /// They are marked `teardown/protect`, and not merely needed by the teardown itself.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub marked_protected: bool,
    /// What deleting them would do. Null if the catalog does not know.
    pub effect: Option<Effect>,
    pub next_step: String,
    /// The arguments or blocks that would remove them. Empty if none is sure to be right.
    pub remove_with: String,
    pub objects: Vec<LeftObject>,
}

#[derive(Clone, Copy, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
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
    /// `data` is `keep`, and the rest of the destroy loses their data even so.
    NotKept,
    /// They are deleted, and their DNS records stay.
    DnsRecord,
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
    /// The GitOps object that applied them was deleted, and left them.
    NoCascade,
    /// An autoscaler made their servers, in no group that Terraform could delete.
    Autoscaled,
    /// They did not go, and the teardown went on.
    Abandoned,
    /// The resource that would have deleted them was dropped without its teardown.
    Forgotten,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct LeftObject {
    /// Its `uid` is empty if a delete hook has yet to create it.
    pub object: Arc<Identity>,
    pub cloud_ids: Vec<CloudId>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct CloudId {
    /// Such as `volume_handle` or `load_balancer_hostname`.
    pub r#type: &'static str,
    pub id: String,
}

/// The `type` of a name in a DNS zone.
pub const DNS_NAME: &str = "dns_name";

impl LeftObject {
    pub fn of(object: &Arc<Identity>) -> Self {
        Self {
            object: object.clone(),
            cloud_ids: Vec::new(),
        }
    }
}
