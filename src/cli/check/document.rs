//! The parts of `terraform show -json` that the check reads. All else is skipped unread.

use std::collections::BTreeMap;

use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

#[derive(Deserialize)]
pub struct Document {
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
    pub resources: Vec<ResourceValues>,
    pub child_modules: Vec<ModuleValues>,
}

#[derive(Deserialize)]
pub struct ResourceValues {
    pub address: String,
    pub values: Option<Attributes>,
    pub sensitive_values: Option<Value>,
    /// Transitive, without instance keys, and absent for data sources.
    #[serde(default)]
    pub depends_on: Vec<String>,
}

/// Any provider may use these names for any type, hence `Value`. Unknown values are absent.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Attributes {
    pub id: Value,
    pub name: Value,
    pub namespace: Value,
    pub release: Value,
    pub chart: Value,
    pub metadata: Value,
    pub enabled: Value,
    pub delete_owners: Value,
    pub drain: Value,
    pub step: Value,
    pub cluster: Value,
    pub cluster_id: Value,
    pub cluster_name: Value,
    pub kubernetes_cluster_id: Value,
    #[serde(deserialize_with = "known")]
    pub namespaces: Option<Value>,
    #[serde(deserialize_with = "known")]
    pub except_namespaces: Option<Value>,
    pub also_delete: Value,
    /// The `data` of a Secret has this name too, so only the one word that matters is kept.
    #[serde(rename = "data", deserialize_with = "says_delete")]
    pub deletes_data: bool,
}

/// Tells null, which is `Some`, from unknown.
fn known<'de, D: Deserializer<'de>>(value: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(value).map(Some)
}

fn says_delete<'de, D: Deserializer<'de>>(value: D) -> Result<bool, D::Error> {
    Ok(Value::deserialize(value)? == "delete")
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Configuration {
    pub provider_config: BTreeMap<String, ProviderConfig>,
    pub root_module: ModuleConfig,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ProviderConfig {
    pub name: String,
    pub module_address: String,
    pub expressions: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ModuleConfig {
    pub resources: Vec<ResourceConfig>,
    pub module_calls: BTreeMap<String, ModuleCall>,
    pub outputs: BTreeMap<String, OutputConfig>,
    pub variables: BTreeMap<String, IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ResourceConfig {
    pub address: String,
    pub provider_config_key: String,
    pub expressions: Value,
    pub provisioners: Value,
    pub count_expression: Value,
    pub for_each_expression: Value,
    pub depends_on: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ModuleCall {
    pub source: String,
    pub module: ModuleConfig,
    pub expressions: BTreeMap<String, Value>,
    pub count_expression: Value,
    pub for_each_expression: Value,
    pub depends_on: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct OutputConfig {
    pub expression: Value,
    pub depends_on: Vec<String>,
}
