//! How objects stand to each other. The comments in `data/relations.yaml` describe the fields.

use std::sync::LazyLock;

use serde::Deserialize;

use super::files::embedded;
use crate::plan::fields::FieldPath;
use crate::plan::kinds::Kind;
use crate::plan::labels::LabelSelector;
use crate::plan::names::{Glob, any_matches};

pub(crate) static RELATIONS: LazyLock<Relations> =
    LazyLock::new(|| embedded(include_str!("../data/relations.yaml")));

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Relations {
    pub references: Vec<ReferenceRule>,
    pub entry_points: Kinds,
    pub addresses: Vec<FieldPath>,
    pub holders: Kinds,
    pub passing_finalizers: Vec<Glob>,
    pub inert: Kinds,
    pub backups: Kinds,
    pub storage: Vec<Storage>,
    pub sources: Kinds,
    pub nodes: Kinds,
    pub recipes: Vec<String>,
    pub images: Images,
    pub may_run_outside: Vec<String>,
    pub drivers_outside: Vec<Glob>,
    pub system: System,
}

#[derive(Debug, Deserialize)]
pub(crate) struct Kinds(Vec<Glob>);

impl Kinds {
    pub fn include(&self, kind: &Kind) -> bool {
        let categories = kind.categories.iter().map(|it| format!("category:{it}"));
        let mut names = std::iter::once(kind.to_string()).chain(categories);
        names.any(|name| any_matches(&self.0, &name))
    }
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ReferenceRule {
    pub kinds: Kinds,
    pub tie: Tie,
    pub targets: Kinds,
    #[serde(default)]
    pub at: Vec<FieldPath>,
    pub label: Option<String>,
    pub namespace: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Tie {
    Needs,
    NeededBy,
    KeptWith,
    MadeBy,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Storage {
    pub drivers: Vec<Glob>,
    pub kinds: Kinds,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Images {
    pub network: Vec<Glob>,
    pub storage: Vec<Glob>,
    pub provisioners: Vec<Glob>,
    pub dns_records: Vec<Glob>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct System {
    pub namespaces: Vec<Glob>,
    pub labels: Vec<LabelSelector>,
}
