//! GitOps managers: objects that apply others, and put them back.

use serde::Deserialize;
use serde_json::Value;

use super::format::KindName;
use crate::api::{FieldFilter, FieldPath, Glob};

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ManagerKind {
    pub kind: KindName,
    syncs: FieldPath,
    #[serde(default)]
    unless: Vec<FieldFilter>,
    restores: Option<FieldFilter>,
    pub pause: Value,
    #[serde(default)]
    pub target: Vec<FieldPath>,
    pub wave: Option<String>,
    pub marks: Option<Marks>,
    pub detach: Detachment,
    #[serde(rename = "source")]
    _source: Option<String>,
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
}
