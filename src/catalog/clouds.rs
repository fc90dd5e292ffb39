//! What `verify` asks each cloud, and by which marks it knows what a controller made. It names
//! commands, so a user's catalog file cannot add to it.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::api::{FieldPath, Glob, KindPattern};

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, clap::ValueEnum,
)]
#[serde(rename_all = "snake_case")]
pub enum CloudName {
    Aws,
    Gcp,
    #[serde(other)]
    #[value(skip)]
    Other,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Cloud {
    cloud: CloudName,
    pub client: String,
    /// These end each command.
    pub options: Vec<String>,
    #[serde(default)]
    pub environment: BTreeMap<String, String>,
    /// Gives the account of the credentials, where the options cannot choose it.
    pub account: Option<Vec<String>>,
    /// What the client warns with when it has listed only a part.
    pub partial_answer: Option<String>,
    /// The search finds whatever an object of these kinds stands for.
    pub searched_kinds: Vec<Glob>,
    /// What is no controller's, whatever other marks it has.
    #[serde(default)]
    pub never: Vec<Fields>,
    #[serde(default)]
    pub references: Vec<Reference>,
    /// What shows that a cluster of the name exists.
    pub live: Vec<ResourceType>,
    pub resources: Vec<ResourceType>,
}

/// Where objects have the identifiers of what was made for them.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Reference {
    pub kind: KindPattern,
    /// The key of a label that only a controller sets. An object made by hand may name anything.
    pub labelled: Glob,
    pub at: Vec<FieldPath>,
}

/// Each key is a JSON pointer or a tag's key, and each value a glob. Both may have `{placeholders}`.
pub type Fields = BTreeMap<String, String>;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ResourceType {
    pub r#type: String,
    pub list: Vec<String>,
    /// The keys of the nested lists in the reply. With none, the reply is the list.
    pub items: Vec<String>,
    pub only: Option<Fields>,
    /// Default `/selfLink`.
    pub id: Option<String>,
    /// Other names under which a report may know it.
    pub names: Vec<String>,
    pub network: Option<String>,
    pub created: Option<String>,
    /// For what has no age: one of these shows that it was not an earlier cluster's in the same network.
    pub tied_by: Vec<Fields>,
    /// For each of these keys, a proven one's values fill the placeholder `{proven KEY}`.
    pub gives: Vec<String>,
    /// Default `/Tags`.
    pub tags: Option<String>,
    pub ask_tags: Option<AskTags>,
    /// It is still listed, and no longer exists.
    pub gone: Option<Fields>,
    pub in_use: Option<Fields>,
    pub unless: Vec<Fields>,
    pub holds_data: bool,
    /// The identifiers of a report that are gone if this list lacks them. `IP` is any address.
    pub answers_for: Vec<String>,
    pub marks: Vec<Mark>,
    /// Its delete fails for as long as something that was just deleted still uses it.
    pub is_retried: bool,
    pub delete: Vec<Vec<String>>,
}

/// For a list that has no tags.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AskTags {
    /// The identifiers follow it.
    pub call: Vec<String>,
    pub batch: usize,
    /// The key of a list whose elements have `id`, or else of the one object.
    pub items: String,
    pub id: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Mark {
    pub by: String,
    pub has: Fields,
    #[serde(default)]
    pub is_doubtful: bool,
}

static ALL: LazyLock<[Cloud; 2]> = LazyLock::new(|| {
    [
        include_str!("clouds/aws.yaml"),
        include_str!("clouds/gcp.yaml"),
    ]
    .map(|it| serde_saphyr::from_str(it).expect("the built-in files are valid"))
});

pub fn cloud(name: CloudName) -> Option<&'static Cloud> {
    ALL.iter().find(|it| it.cloud == name)
}
