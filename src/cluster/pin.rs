//! What identifies a cluster, and how a check of that can fail.

use std::fmt;

use crate::api::Span;
use crate::cluster::ApiError;

pub const SYSTEM: &str = "kube-system";

/// The UID of `kube-system`. For a user who may not read that, `namespace/uid` of their own.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ClusterPin {
    pub(super) namespace: String,
    pub(super) uid: String,
}

impl ClusterPin {
    pub fn from_stored(text: &str) -> Self {
        let (namespace, uid) = text.split_once('/').unwrap_or((SYSTEM, text));
        Self {
            namespace: namespace.into(),
            uid: uid.into(),
        }
    }

    pub fn is_by_system_namespace(&self) -> bool {
        self.namespace == SYSTEM
    }
}

impl fmt::Display for ClusterPin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.is_by_system_namespace() {
            write!(f, "{}/", self.namespace)?;
        }
        f.write_str(&self.uid)
    }
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum ConnectError {
    #[error("the cluster at {server} was unreachable for {waited}: {cause}")]
    Unreachable {
        server: String,
        waited: Span,
        cause: ApiError,
    },
    #[error("the cluster at {server} could not be identified: {cause}")]
    Refused { server: String, cause: ApiError },
    #[error(
        "{server} is a different cluster: its namespace {namespace} has the UID {found}, not {expected}"
    )]
    Mismatch {
        server: String,
        namespace: String,
        expected: String,
        found: String,
    },
    #[error("the cluster at {server} has no namespace {namespace} by which to identify it")]
    NoNamespace { server: String, namespace: String },
}
