//! How known controllers behave. The comments in `data/behaviour.yaml` describe the fields.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use crate::plan::fields::{FieldFilter, FieldPath};
use crate::plan::kinds::Kind;
use crate::plan::labels::LabelSelector;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Behaviour {
    pub collected: Vec<Collected>,
    pub ordered: Vec<Ordered>,
    pub approved: Vec<Approved>,
}

pub(crate) static KNOWN: LazyLock<Behaviour> = LazyLock::new(|| {
    serde_saphyr::from_str(include_str!("../data/behaviour.yaml")).expect("the catalog is tested")
});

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
