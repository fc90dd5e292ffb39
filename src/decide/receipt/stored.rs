//! A report as any release wrote it. Words that a later release may add to are read as text.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::plan::report::REPORT_VERSION;

/// Only what came after 0.1.0 has a default: a missing list must not read as an empty one.
#[derive(Deserialize)]
pub struct StoredReport {
    pub(super) subject: String,
    pub(super) id: Option<String>,
    pub(super) cluster_uid: Option<String>,
    pub(super) started_at: Timestamp,
    pub(super) finished_at: Timestamp,
    pub(super) outcome: Outcome,
    pub(super) error: Option<String>,
    pub(super) steps: Vec<Step>,
    pub(super) warnings: Vec<String>,
    #[serde(default)]
    pub(super) left_behind: Vec<LeftBehind>,
    #[serde(default)]
    pub(super) detached: Vec<About>,
}

#[derive(Debug, thiserror::Error)]
pub enum NotAReport {
    #[error("it is not a report: {0}")]
    Malformed(#[from] serde_json::Error),
    #[error("it has version {0}, and this release reads version {REPORT_VERSION}")]
    Version(u32),
}

impl StoredReport {
    pub fn parse(json: &[u8]) -> Result<Self, NotAReport> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        match serde_json::from_slice::<Versioned>(json)?.version {
            REPORT_VERSION => Ok(serde_json::from_slice(json)?),
            other => Err(NotAReport::Version(other)),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Done,
    Continued,
    Failed,
    Interrupted,
    Skipped,
    #[serde(other)]
    Unknown,
}

#[derive(Deserialize)]
pub(super) struct Step {
    pub name: String,
    pub action: String,
    pub outcome: Outcome,
    pub error: Option<String>,
    pub deleted: Vec<ObjectReference>,
    pub kept: Vec<Kept>,
    pub forced: Vec<About>,
    pub possible_leaks: Vec<Leak>,
    pub repaired: Vec<Repaired>,
    pub blocking: Vec<Blockage>,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub struct ObjectReference {
    pub api_version: String,
    pub kind: String,
    pub namespace: Option<String>,
    pub name: String,
    /// Empty if a delete hook had yet to create it.
    pub uid: String,
}

impl ObjectReference {
    /// `Kind.group`, or the kind alone in the core group.
    pub(super) fn group_kind(&self) -> String {
        match self.api_version.split_once('/') {
            Some((group, _)) => format!("{}.{group}", self.kind),
            None => self.kind.clone(),
        }
    }

    pub(super) fn is_claim(&self) -> bool {
        self.api_version == "v1" && self.kind == "PersistentVolumeClaim"
    }

    pub(super) fn is_volume(&self) -> bool {
        self.api_version == "v1" && self.kind == "PersistentVolume"
    }
}

impl std::fmt::Display for ObjectReference {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.namespace {
            Some(namespace) => write!(f, "{} {namespace}/{}", self.kind, self.name),
            None => write!(f, "{} {}", self.kind, self.name),
        }
    }
}

#[derive(Deserialize)]
pub(super) struct About {
    pub object: ObjectReference,
}

#[derive(Deserialize)]
pub(super) struct Kept {
    pub object: ObjectReference,
    pub reason: String,
}

#[derive(Deserialize)]
pub(super) struct Leak {
    pub object: ObjectReference,
    pub finalizer: String,
    pub what: String,
    pub cloud_ids: Vec<StoredId>,
}

#[derive(Deserialize)]
pub(super) struct Repaired {
    pub repair: String,
    pub object: ObjectReference,
    pub detail: String,
}

#[derive(Deserialize)]
pub(super) struct Blockage {
    pub why: String,
    pub evidence: Vec<String>,
    pub objects: Vec<Blocker>,
}

#[derive(Deserialize)]
pub(super) struct Blocker {
    pub object: ObjectReference,
    pub holds_up: Vec<ObjectReference>,
}

#[derive(Deserialize)]
pub(super) struct LeftBehind {
    pub reason: String,
    pub why: String,
    pub objects: Vec<LeftObject>,
}

#[derive(Deserialize)]
pub(super) struct LeftObject {
    pub object: ObjectReference,
    pub cloud_ids: Vec<StoredId>,
}

#[derive(Clone, Deserialize)]
#[serde(untagged)]
pub(super) enum StoredId {
    Untyped(String),
    Typed { r#type: String, id: String },
}

impl StoredId {
    pub fn id(&self) -> &str {
        let (Self::Untyped(id) | Self::Typed { id, .. }) = self;
        id
    }

    pub fn r#type(&self) -> Option<&str> {
        match self {
            Self::Typed { r#type, .. } if r#type != "other" => Some(r#type),
            _ => None,
        }
    }
}
