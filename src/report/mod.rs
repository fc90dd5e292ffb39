//! What a teardown did. These declarations are the JSON report and its schema.

pub mod left_behind;
pub mod receipt;
pub mod retry;

pub use left_behind::{CloudId, Detached, LeftBehind, LeftObject};
pub use retry::{Cost, Foreseen, Needs, Retry};

use std::borrow::Cow;
use std::sync::Arc;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Serialize, Serializer};

use crate::config::{Repair, StepHeading};
use crate::model::Change;
use crate::model::Identity;
use crate::model::cloud::CloudFacts;

/// Rises only when a field is removed or changes its meaning.
pub const REPORT_VERSION: u32 = 1;

/// What one teardown did, whether or not it succeeded.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Report {
    /// The version of this format.
    pub version: u32,
    /// The release that wrote it.
    pub provider_version: &'static str,
    /// Null if nothing was tried.
    pub kind: Option<TeardownKind>,
    /// The resource or file that was torn down.
    pub subject: String,
    /// The UID that identified the cluster. Null if it was not contacted.
    pub cluster_uid: Option<String>,
    /// RFC 3339.
    #[schemars(with = "String")]
    pub started_at: Timestamp,
    /// RFC 3339.
    #[schemars(with = "String")]
    pub finished_at: Timestamp,
    pub outcome: Outcome,
    /// Why it failed or was skipped.
    pub error: Option<String>,
    /// The steps that began, in order.
    pub steps: Vec<StepReport>,
    /// Anything else worth knowing, such as a kind that could not be swept.
    pub warnings: Vec<String>,
    /// What outlives a guard's release or a cluster's clean-up, and may bill, block or break.
    pub left_behind: Vec<LeftBehind>,
    /// The GitOps objects that were deleted without what they had applied.
    pub detached: Vec<Detached>,
    /// Unless it ended as done: what this teardown or an earlier one has paused or changed, which `resume` undoes.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub changed: Vec<Changed>,
    /// For a clean-up on AWS or Google Cloud: what `verify` needs to know of the cluster.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cloud: Option<CloudFacts>,
    /// After a failure: what would block the steps that did not run.
    pub foreseen: Vec<Foreseen>,
    /// After a failure: the variables that get past every blocker, as a shell takes them. Null if none do.
    #[schemars(with = "Option<String>")]
    pub retry_with: Option<Retry>,
    /// The resource's `id`, which its `name` replaces in `subject`. Absent if a command wrote the report.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum TeardownKind {
    /// Only the steps that were written: an anchor, or `run`.
    Steps,
    Guard,
    /// A `teardown_cluster`, or `clean`.
    CleanUp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// Everything is gone, as a fresh read confirmed.
    Done,
    /// A step failed under `on_failure = "continue"`.
    Continued,
    /// Something remains or is unknown.
    Failed,
    /// Stopped by a signal.
    Interrupted,
    /// Nothing was tried: `skip`, or `on_unreachable = "skip"`.
    Skipped,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct StepReport {
    #[serde(flatten)]
    pub heading: StepHeading,
    /// RFC 3339.
    #[schemars(with = "String")]
    pub started_at: Timestamp,
    /// How long it ran.
    pub seconds: f64,
    pub outcome: Outcome,
    /// Why it failed.
    pub error: Option<String>,
    /// Objects whose deletion we requested.
    pub deleted: Vec<Arc<Identity>>,
    pub patched: Vec<Arc<Identity>>,
    /// Objects that matched and were left alone on purpose.
    pub kept: Vec<Kept>,
    /// Objects that were created in place of one that had gone.
    pub came_back: Vec<Arc<Identity>>,
    /// Finalizers that we removed.
    pub forced: Vec<Forced>,
    /// What may be left outside the cluster.
    pub possible_leaks: Vec<Leak>,
    pub repaired: Vec<Repaired>,
    /// What remained at the end, grouped by cause.
    pub blocking: Vec<Blockage>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
pub struct Changed {
    pub change: Change,
    pub object: Arc<Identity>,
}

impl Changed {
    pub fn of(object: &Arc<Identity>) -> Option<Self> {
        Some(Self {
            change: Change::of(&object.kind)?,
            object: object.clone(),
        })
    }
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Kept {
    pub object: Arc<Identity>,
    pub reason: KeptReason,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum KeptReason {
    /// Marked `teardown/protect`, or a system namespace.
    Protected,
    /// Helm's `helm.sh/resource-policy`.
    HelmKeeps,
    /// It matches the step's `keep`, as a `Retain` volume does.
    KeepFilter,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Forced {
    pub object: Arc<Identity>,
    pub finalizers: Box<[Box<str>]>,
    /// False if the write was sent and no answer came.
    pub confirmed: bool,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Leak {
    pub object: Arc<Identity>,
    /// The finalizer that stood for it. Empty for a release whose delete hooks were skipped, and for a disk that was still being made.
    pub finalizer: Box<str>,
    pub what: &'static str,
    /// Load balancer host names, volume handles or provider ids, read before the object went.
    pub cloud_ids: Vec<String>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Repaired {
    pub repair: Repair,
    pub object: Arc<Identity>,
    /// The proof, what was done, and what it may have cost.
    pub detail: String,
}

/// Objects that remain for the same reason.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Blockage {
    pub why: String,
    /// What the cluster says about the first object: its controller, node, conditions and events.
    pub evidence: Vec<String>,
    /// What the first object is called in the cloud.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub cloud_ids: Vec<String>,
    pub next_step: String,
    /// The settings that would let a teardown get past it.
    pub remedy: Remedy,
    pub objects: Vec<Blocker>,
}

#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct Remedy {
    pub force_finalizers: Vec<String>,
    pub repair: Vec<Repair>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Blocker {
    pub object: Arc<Identity>,
    /// The objects that it holds up, from the selected one down to its parent.
    pub holds_up: Vec<Arc<Identity>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub cloud_ids: Vec<CloudId>,
}

/// A Kubernetes object.
#[derive(Serialize, JsonSchema)]
struct ObjectReference<'a> {
    api_version: String,
    kind: &'a str,
    /// Null for a cluster-scoped object.
    namespace: Option<&'a str>,
    name: &'a str,
    uid: &'a str,
}

impl Serialize for Identity {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        ObjectReference {
            api_version: self.kind.api_version(),
            kind: &self.kind.kind,
            namespace: self.namespace.as_deref(),
            name: &self.name,
            uid: &self.uid.0,
        }
        .serialize(output)
    }
}

impl JsonSchema for Identity {
    fn schema_name() -> Cow<'static, str> {
        ObjectReference::schema_name()
    }

    fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
        ObjectReference::json_schema(generator)
    }
}

impl Report {
    pub fn new(subject: String, now: Timestamp) -> Self {
        Self {
            version: REPORT_VERSION,
            provider_version: env!("CARGO_PKG_VERSION"),
            kind: None,
            subject,
            cluster_uid: None,
            started_at: now,
            finished_at: now,
            outcome: Outcome::Failed,
            error: None,
            steps: Vec::new(),
            warnings: Vec::new(),
            left_behind: Vec::new(),
            detached: Vec::new(),
            changed: Vec::new(),
            cloud: None,
            foreseen: Vec::new(),
            retry_with: None,
            id: None,
        }
    }

    /// For a teardown that ended before it began.
    pub fn unattempted(subject: String, outcome: Outcome, why: Option<&str>) -> Self {
        Self {
            outcome,
            error: why.map(String::from),
            ..Self::new(subject, Timestamp::now())
        }
    }

    pub fn has_possible_leaks(&self) -> bool {
        self.steps
            .iter()
            .any(|step| !step.possible_leaks.is_empty())
    }
}

impl StepReport {
    pub fn new(heading: StepHeading, now: Timestamp) -> Self {
        Self {
            heading,
            started_at: now,
            seconds: 0.0,
            outcome: Outcome::Failed,
            error: None,
            deleted: Vec::new(),
            patched: Vec::new(),
            kept: Vec::new(),
            came_back: Vec::new(),
            forced: Vec::new(),
            possible_leaks: Vec::new(),
            repaired: Vec::new(),
            blocking: Vec::new(),
        }
    }
}
