//! How known controllers behave. The comments in `data/behaviour.yaml` describe the fields.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::Value;

use super::files::embedded;
use crate::plan::arguments::Propagation;
use crate::plan::fields::{FieldFilter, FieldPath};
use crate::plan::kinds::Kind;
use crate::plan::labels::LabelSelector;
use crate::plan::names::{Glob, any_matches};
use crate::plan::object::Object;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Behaviour {
    pub collected: Vec<Collected>,
    pub ordered: Vec<Ordered>,
    pub approved: Vec<Approved>,
    pub managers: Vec<ManagerKind>,
}

pub(crate) static KNOWN: LazyLock<Behaviour> =
    LazyLock::new(|| embedded(include_str!("../data/behaviour.yaml")));

/// `plural.group`, or the plural alone in the core group.
#[derive(Debug, Deserialize)]
pub(crate) struct KindName(String);

impl KindName {
    pub fn plural_and_group(&self) -> (&str, &str) {
        self.0.split_once('.').unwrap_or((&self.0, ""))
    }

    pub fn is(&self, kind: &Kind) -> bool {
        self.plural_and_group() == (&kind.plural, &kind.group)
    }
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Collected {
    pub kind: KindName,
    pub labels: LabelSelector,
    pub user: KindName,
    pub user_label: String,
    pub annotation: String,
    pub names: FieldPath,
    #[serde(rename = "source")]
    _source: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Ordered {
    pub kind: KindName,
    pub depends_on: FieldPath,
    pub needs: BTreeMap<String, FieldPath>,
    pub inventory: Option<FieldPath>,
    pub early: Option<FieldFilter>,
    #[serde(rename = "source")]
    _source: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Approved {
    pub kind: KindName,
    pub fields: FieldFilter,
    pub annotation: String,
    #[serde(rename = "source")]
    _source: String,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ManagerKind {
    pub kind: KindName,
    syncs: FieldPath,
    unless: Vec<FieldFilter>,
    restores: Option<FieldFilter>,
    pub pause: Value,
    #[serde(default)]
    target: Vec<FieldPath>,
    pub wave: Option<String>,
    pub detach: Detachment,
    #[serde(rename = "source")]
    _source: String,
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Detachment {
    pub patch: Option<Value>,
    finalizers: Vec<Glob>,
    #[serde(default)]
    pub orphans: bool,
}

impl ManagerKind {
    pub fn of(kind: &Kind) -> Option<&'static Self> {
        KNOWN.managers.iter().find(|it| it.kind.is(kind))
    }

    pub fn syncs(&self, body: &Value) -> bool {
        !self.syncs.find(body).is_empty() && !self.unless.iter().any(|it| it.matches(body))
    }

    pub fn restores(&self, body: &Value) -> bool {
        self.syncs(body) && self.restores.as_ref().is_none_or(|it| it.matches(body))
    }

    /// The address or name of the cluster to which it applies, unless that is its own.
    pub fn other_cluster(&self, body: &Value) -> Option<String> {
        let mut targets = self.target.iter().flat_map(|it| it.texts(body));
        let other = targets.find(|it| !it.is_empty() && !super::is_own_cluster(it));
        other.map(String::from)
    }
}

impl Detachment {
    pub fn propagation(&self) -> Propagation {
        match self.orphans {
            true => Propagation::Orphan,
            false => Propagation::Background,
        }
    }

    pub fn finalizers_of(&self, object: &Object) -> Vec<Box<str>> {
        let all = object.finalizers.iter();
        all.filter(|it| any_matches(&self.finalizers, it))
            .cloned()
            .collect()
    }
}
