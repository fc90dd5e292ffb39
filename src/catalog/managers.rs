//! GitOps managers: objects that apply others, and put them back.

use serde::Deserialize;
use serde_json::Value;

use super::format::KindName;
use crate::api::{FieldFilter, FieldPath, Glob};

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ManagerKind {
    pub kind: KindName,
    /// It is at work if it has this field, and no filter in `unless` matches.
    syncs: FieldPath,
    #[serde(default)]
    unless: Vec<FieldFilter>,
    /// If given, only then does it undo a delete before the next commit.
    restores: Option<FieldFilter>,
    /// The merge patch that stops it, and still lets it prune.
    pub pause: Value,
    /// Paths to the cluster that it applies to.
    #[serde(default)]
    pub target: Vec<FieldPath>,
    /// An annotation with an integer. The highest go first.
    pub wave: Option<String>,
    /// Required unless it owns what it made.
    pub marks: Option<Marks>,
    pub detach: Detachment,
    /// The first that applies counts.
    #[serde(default)]
    in_flight: Vec<InFlight>,
    /// With one of these, it runs hooks before its delete takes anything.
    #[serde(default)]
    pub hook_finalizers: Vec<Glob>,
    /// The name of the workload that finishes its deletion.
    pub controller: Option<Glob>,
    pub reverse: Option<Reverse>,
    #[serde(rename = "source")]
    _source: Option<String>,
}

/// A sync that is under way. It may apply things again, and the manager is not finalized until it ends.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct InFlight {
    fields: FieldFilter,
    /// The merge patch that ends it.
    pub stop: Option<Value>,
    /// What the controller then clears, as a merge patch. To put that back starts the sync again.
    pub clears: Option<Value>,
    /// For one that ends only by itself: where its time limit may be.
    #[serde(default)]
    pub timeout: Vec<FieldPath>,
    pub remedy: String,
}

/// For a set whose members go in the reverse order of its steps.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Reverse {
    pub fields: FieldFilter,
    /// Each is a label selector.
    pub steps: FieldPath,
}

/// The labels by which a manager marks what it applied.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Marks {
    /// The manager's own `kind`, for messages.
    pub kind: String,
    pub name: String,
    pub namespace: String,
}

/// How to delete a manager without what it applied.
#[derive(Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Detachment {
    pub patch: Option<Value>,
    pub finalizers: Vec<Glob>,
    /// It owns what it made.
    #[serde(default)]
    pub orphans: bool,
}

impl ManagerKind {
    pub fn syncs(&self, body: &Value) -> bool {
        !self.syncs.find(body).is_empty() && !self.unless.iter().any(|it| it.matches(body))
    }

    pub fn restores(&self, body: &Value) -> bool {
        self.syncs(body) && self.restores.as_ref().is_none_or(|it| it.matches(body))
    }

    pub fn in_flight(&self, body: &Value) -> Option<&InFlight> {
        self.in_flight.iter().find(|it| it.fields.matches(body))
    }

    pub fn may_be_in_flight(&self) -> bool {
        !self.in_flight.is_empty()
    }

    /// The patches that are sent as they stand.
    pub(super) fn patches(&self) -> impl Iterator<Item = &Value> {
        let of_syncs = self.in_flight.iter().flat_map(|it| [&it.stop, &it.clears]);
        of_syncs
            .chain([&self.detach.patch])
            .flatten()
            .chain([&self.pause])
    }
}
