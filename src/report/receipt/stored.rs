//! A report as any release wrote it. Words that a later release may add to are read as text.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::model::Change;
use crate::model::cloud::CloudFacts;
use crate::report::REPORT_VERSION;

/// Only what came after 0.1.0 has a default: a missing list must not read as an empty one.
#[derive(Deserialize)]
pub struct StoredReport {
    pub provider_version: Option<String>,
    pub kind: Option<StoredKind>,
    pub subject: String,
    pub id: Option<String>,
    pub cluster_uid: Option<String>,
    pub started_at: Timestamp,
    pub finished_at: Timestamp,
    pub outcome: StoredOutcome,
    pub error: Option<String>,
    pub steps: Vec<StoredStep>,
    pub warnings: Vec<String>,
    #[serde(default)]
    pub left_behind: Vec<StoredLeftBehind>,
    #[serde(default)]
    pub detached: Vec<About>,
    #[serde(default)]
    pub changed: Vec<StoredChange>,
    pub cloud: Option<CloudFacts>,
}

#[derive(Debug, thiserror::Error)]
pub enum NotAReport {
    #[error("it is not a report: {0}")]
    Malformed(#[from] serde_json::Error),
    #[error("it has version {0}, and this release reads version {REPORT_VERSION}")]
    Version(u32),
}

impl StoredReport {
    /// As it was written, with no upgrade.
    pub fn as_written(json: &[u8]) -> Result<Self, NotAReport> {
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
pub enum StoredOutcome {
    Done,
    Continued,
    Failed,
    Interrupted,
    Skipped,
    #[serde(other)]
    Unknown,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StoredKind {
    Guard,
    CleanUp,
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
pub struct StoredStep {
    pub name: String,
    pub key: Option<String>,
    /// Its `key` was made up by the upgrade, and says nothing about its filters.
    #[serde(skip)]
    pub has_only_a_name: bool,
    #[serde(default)]
    pub awaits_volumes_of: Vec<String>,
    pub action: String,
    pub outcome: StoredOutcome,
    pub error: Option<String>,
    pub deleted: Vec<StoredObject>,
    pub kept: Vec<StoredKept>,
    pub forced: Vec<About>,
    pub possible_leaks: Vec<StoredLeak>,
    pub repaired: Vec<StoredRepair>,
    pub blocking: Vec<StoredBlockage>,
}

impl StoredStep {
    /// A step from before there were keys has its name for one, and is known only by that.
    pub fn repeats(&self, earlier: &Self) -> bool {
        self.name == earlier.name
            && (self.key == earlier.key || earlier.key.as_ref() == Some(&earlier.name))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub struct StoredObject {
    pub api_version: String,
    pub kind: String,
    pub namespace: Option<String>,
    pub name: String,
    /// Empty if a delete hook had yet to create it.
    pub uid: String,
}

impl StoredObject {
    /// `Kind.group`, or the kind alone in the core group.
    pub fn group_kind(&self) -> String {
        match self.api_version.split_once('/') {
            Some((group, _)) => format!("{}.{group}", self.kind),
            None => self.kind.clone(),
        }
    }

    pub fn is_claim(&self) -> bool {
        self.api_version == "v1" && self.kind == "PersistentVolumeClaim"
    }

    pub fn is_volume(&self) -> bool {
        self.api_version == "v1" && self.kind == "PersistentVolume"
    }
}

impl std::fmt::Display for StoredObject {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.namespace {
            Some(namespace) => write!(f, "{} {namespace}/{}", self.kind, self.name),
            None => write!(f, "{} {}", self.kind, self.name),
        }
    }
}

#[derive(Deserialize)]
pub struct About {
    pub object: StoredObject,
}

#[derive(Clone, Deserialize, Serialize)]
pub struct StoredChange {
    pub change: Change,
    pub object: StoredObject,
}

#[derive(Deserialize)]
pub struct StoredKept {
    pub object: StoredObject,
    pub reason: String,
}

#[derive(Deserialize)]
pub struct StoredLeak {
    pub object: StoredObject,
    pub finalizer: String,
    pub what: String,
    pub cloud_ids: Vec<StoredId>,
}

#[derive(Deserialize)]
pub struct StoredRepair {
    pub repair: String,
    pub object: StoredObject,
    pub detail: String,
}

#[derive(Deserialize)]
pub struct StoredBlockage {
    pub why: String,
    pub evidence: Vec<String>,
    #[serde(default)]
    pub cloud_ids: Vec<StoredId>,
    pub objects: Vec<StoredBlocker>,
}

#[derive(Deserialize)]
pub struct StoredBlocker {
    pub object: StoredObject,
    pub holds_up: Vec<StoredObject>,
    #[serde(default)]
    pub cloud_ids: Vec<StoredId>,
}

#[derive(Deserialize)]
pub struct StoredLeftBehind {
    pub reason: String,
    pub why: String,
    #[serde(default)]
    pub marked_protected: bool,
    pub objects: Vec<StoredLeftObject>,
}

#[derive(Deserialize)]
pub struct StoredLeftObject {
    pub object: StoredObject,
    pub cloud_ids: Vec<StoredId>,
}

#[derive(Clone, Deserialize)]
#[serde(untagged)]
pub enum StoredId {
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
