//! Arguments that are documents: a merge patch, and a Job or Pod manifest.

use std::sync::Arc;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, de};
use serde_json::Value;
use teardown_support::problem::Invalid;
use teardown_support::yaml::{Dialect, Excess};

use crate::api::{Builtin, Kind, Name};

/// Reads YAML or JSON. The error gives a position and never quotes the text, which may be secret.
pub fn parse_yaml(text: &str) -> Result<Value, Invalid> {
    serde_saphyr::from_str_with_options(text, Dialect::Manifest.options()).map_err(|error| {
        if let Some(excess) = Excess::of(&error) {
            return Invalid(excess.to_string());
        }
        let at = error
            .location()
            .map(|it| format!(" (line {}, column {})", it.line(), it.column()));
        Invalid(format!(
            "is not one valid YAML or JSON document{}",
            at.unwrap_or_default()
        ))
    })
}

/// Whether [`parse_yaml`] stops at one of the limits.
pub fn exceeds_a_limit(text: &str) -> bool {
    let parsed = serde_saphyr::from_str_with_options::<Value>(text, Dialect::Manifest.options());
    parsed.is_err_and(|error| Excess::of(&error).is_some())
}

/// A mapping, given inline or as a string that holds one.
fn mapping<'de, D: Deserializer<'de>>(input: D) -> Result<Value, D::Error> {
    let value = match Value::deserialize(input)? {
        Value::String(text) => parse_yaml(&text).map_err(de::Error::custom)?,
        inline => inline,
    };
    if !value.is_object() {
        return Err(de::Error::custom("must be a JSON or YAML object"));
    }
    Ok(value)
}

pub fn schema(_: &mut SchemaGenerator) -> Schema {
    json_schema!({ "type": ["string", "object", "null"] })
}

#[derive(Clone, PartialEq, JsonSchema)]
pub struct MergePatch(pub Value);

impl<'de> Deserialize<'de> for MergePatch {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let patch = mapping(input)?;
        let metadata = patch.get("metadata");
        if metadata.is_some_and(|it| !it.is_object() || it.get("finalizers").is_some()) {
            return Err(de::Error::custom(
                "may not touch finalizers; use add_finalizers or remove_finalizers",
            ));
        }
        let identity = ["name", "namespace", "uid", "resourceVersion"];
        if let Some(key) = identity
            .iter()
            .find(|key| patch["metadata"].get(key).is_some())
        {
            return Err(de::Error::custom(format!("may not set metadata.{key}")));
        }
        Ok(Self(patch))
    }
}

/// A Job or a Pod that runs to completion.
#[derive(Clone, PartialEq)]
pub struct JobManifest {
    pub kind: Arc<Kind>,
    pub namespace: Name,
    /// Absent when the manifest has `generateName`.
    pub name: Option<Name>,
    pub body: Value,
}

impl<'de> Deserialize<'de> for JobManifest {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        Self::new(mapping(input)?).map_err(de::Error::custom)
    }
}

impl JobManifest {
    fn new(mut body: Value) -> Result<Self, Invalid> {
        let invalid = |message: &str| Err(Invalid(message.into()));
        let (builtin, pod_spec) = match (body["apiVersion"].as_str(), body["kind"].as_str()) {
            (Some("batch/v1"), Some("Job")) => (Builtin::Job, "/spec/template/spec"),
            (Some("v1"), Some("Pod")) => (Builtin::Pod, "/spec"),
            _ => return invalid("must be a batch/v1 Job or a v1 Pod"),
        };
        let metadata = &body["metadata"];
        let Some(namespace) = metadata["namespace"].as_str() else {
            return invalid("must set metadata.namespace");
        };
        let namespace = namespace.parse()?;
        let name = metadata["name"].as_str().map(str::parse).transpose()?;
        if name.is_none() && !metadata["generateName"].is_string() {
            return invalid("must set metadata.name or metadata.generateName");
        }
        if !(metadata["labels"].is_null() || metadata["labels"].is_object()) {
            return invalid("metadata.labels must be a mapping");
        }
        let Some(pod) = body.pointer_mut(pod_spec).and_then(Value::as_object_mut) else {
            return invalid("has no pod spec");
        };
        if *pod.entry("restartPolicy").or_insert("Never".into()) == "Always" {
            return invalid("would never finish with restartPolicy Always; use Never or OnFailure");
        }
        Ok(Self {
            kind: builtin.kind().clone(),
            namespace,
            name,
            body,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scalars_read_as_kubectl_reads_them() {
        let document = parse_yaml("mode: 0755\ncommit: 12e4567\ntagged: !!str 1\n").unwrap();
        assert_eq!(document["mode"], 493);
        assert!(document["commit"].is_string() && document["tagged"].is_string());
    }
}
