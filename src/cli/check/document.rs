//! The parts of `terraform show -json` that the check reads. All else is skipped unread.

use std::collections::BTreeMap;

use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer};

use super::allowance::{list, map, spend, text};
use super::cloud_attributes::WithCloudAttributes;
use super::sparse::{Sparse, Texts, WantedKeys};

pub type Attribute = Sparse<OfAttributes>;
pub type AllAttributes = WithCloudAttributes<Attributes>;
pub type Expressions = Sparse<OfExpressions>;

/// Inside `metadata`, a `step` and `sensitive_values`.
#[derive(Default)]
pub struct OfAttributes;

impl WantedKeys for OfAttributes {
    fn matters(key: &str) -> bool {
        matches!(
            key,
            "chart"
                | "action"
                | "recipe"
                | "kinds"
                | "helm_releases"
                | "name"
                | "namespace"
                | "release"
        )
    }
}

#[derive(Default)]
pub struct OfExpressions;

impl WantedKeys for OfExpressions {
    fn matters(key: &str) -> bool {
        key != "constant_value"
    }
}

#[derive(Deserialize)]
pub struct ShownJson {
    pub format_version: Option<String>,
    /// A state has this, unless it is empty.
    pub values: Option<Values>,
    pub planned_values: Option<Values>,
    pub prior_state: Option<PriorState>,
    pub configuration: Option<Configuration>,
    /// Only in a raw state file.
    pub lineage: Option<IgnoredAny>,
    /// Only in the output of `validate -json`, which has a `format_version` too.
    pub valid: Option<IgnoredAny>,
    /// Only in the output of `providers schema -json`, likewise.
    pub provider_schemas: Option<IgnoredAny>,
    /// Only in a plan that stopped halfway.
    #[serde(default)]
    pub errored: bool,
}

#[derive(Deserialize)]
pub struct PriorState {
    pub values: Option<Values>,
}

#[derive(Deserialize)]
pub struct Values {
    #[serde(default)]
    pub root_module: ModuleValues,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ModuleValues {
    #[serde(deserialize_with = "list")]
    pub resources: Vec<ResourceValues>,
    #[serde(deserialize_with = "list")]
    pub child_modules: Vec<ModuleValues>,
}

#[derive(Deserialize)]
pub struct ResourceValues {
    #[serde(deserialize_with = "text")]
    pub address: String,
    #[serde(default, deserialize_with = "boxed")]
    pub values: Option<Box<AllAttributes>>,
    #[serde(default)]
    pub sensitive_values: Attribute,
    /// Transitive, without instance keys, and absent for data sources.
    #[serde(default)]
    pub depends_on: Texts,
}

/// Any provider may use these names for any type, hence no types. Unknown values are absent.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Attributes {
    pub id: Attribute,
    pub name: Attribute,
    pub namespace: Attribute,
    pub release: Attribute,
    pub chart: Attribute,
    pub metadata: Attribute,
    pub enabled: Attribute,
    pub delete_owners: Attribute,
    pub drain: Attribute,
    pub step: Attribute,
    pub cluster: Attribute,
    pub cluster_id: Attribute,
    pub cluster_name: Attribute,
    pub kubernetes_cluster_id: Attribute,
    #[serde(deserialize_with = "known")]
    pub namespaces: Option<Attribute>,
    #[serde(deserialize_with = "known")]
    pub except_namespaces: Option<Attribute>,
    pub also_delete: Attribute,
    /// The `data` of a Secret has this name too, so only the one word that matters is kept.
    #[serde(rename = "data", deserialize_with = "says_delete")]
    pub deletes_data: bool,
}

fn boxed<'de, D: Deserializer<'de>>(value: D) -> Result<Option<Box<AllAttributes>>, D::Error> {
    spend(size_of::<AllAttributes>())?;
    Option::deserialize(value)
}

/// Tells null, which is `Some`, from unknown.
fn known<'de, D: Deserializer<'de>>(value: D) -> Result<Option<Attribute>, D::Error> {
    Attribute::deserialize(value).map(Some)
}

fn says_delete<'de, D: Deserializer<'de>>(value: D) -> Result<bool, D::Error> {
    Ok(*Attribute::deserialize(value)? == "delete")
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Configuration {
    #[serde(deserialize_with = "map")]
    pub provider_config: BTreeMap<String, ProviderConfig>,
    pub root_module: ModuleConfig,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ProviderConfig {
    #[serde(deserialize_with = "text")]
    pub name: String,
    #[serde(deserialize_with = "text")]
    pub module_address: String,
    pub expressions: Expressions,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ModuleConfig {
    #[serde(deserialize_with = "list")]
    pub resources: Vec<ResourceConfig>,
    #[serde(deserialize_with = "map")]
    pub module_calls: BTreeMap<String, ModuleCall>,
    #[serde(deserialize_with = "map")]
    pub outputs: BTreeMap<String, OutputConfig>,
    #[serde(deserialize_with = "map")]
    pub variables: BTreeMap<String, IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ResourceConfig {
    #[serde(deserialize_with = "text")]
    pub address: String,
    #[serde(deserialize_with = "text")]
    pub provider_config_key: String,
    pub expressions: Expressions,
    pub provisioners: Expressions,
    pub count_expression: Expressions,
    pub for_each_expression: Expressions,
    #[serde(deserialize_with = "list")]
    pub depends_on: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ModuleCall {
    #[serde(deserialize_with = "text")]
    pub source: String,
    pub module: ModuleConfig,
    #[serde(deserialize_with = "map")]
    pub expressions: BTreeMap<String, Expressions>,
    pub count_expression: Expressions,
    pub for_each_expression: Expressions,
    #[serde(deserialize_with = "list")]
    pub depends_on: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct OutputConfig {
    pub expression: Expressions,
    #[serde(deserialize_with = "list")]
    pub depends_on: Vec<String>,
}
