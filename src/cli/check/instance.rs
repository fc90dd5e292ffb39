//! The few facts that the check keeps about one instance of a resource.

use serde_json::Value;

use super::address::Keys;
use super::cloud_attributes::{CloudAttributes, SHARED, WithCloudAttributes};
use super::document::{Attributes, ResourceValues};
use super::lifeline_types::rows_for;
use crate::config::DrainMode;

pub struct Instance {
    pub address: String,
    pub keys: Keys,
    /// The release that it is, or that it guards. `None` while that is unknown.
    pub release: Option<ReleaseName>,
    /// The release's name is marked sensitive, so it is compared but never shown.
    pub sensitive: bool,
    /// The names that its chart may go by.
    pub charts: Vec<String>,
    /// Its own name and id, for when it is a cluster.
    pub own_names: Vec<String>,
    /// The name or id of the cluster that it points to.
    pub cluster: Option<String>,
    pub enabled: bool,
    pub deletes_owners: bool,
    pub drain: DrainMode,
    pub steps: Vec<StepSettings>,
    /// Its arguments, if it is a `teardown_cluster`.
    pub cleaning: CleanerSettings,
    /// Empty unless `lifeline_types` has its type.
    pub cloud: CloudAttributes,
}

pub struct CleanerSettings {
    pub scope: CleanerScope,
    pub deletes_data: bool,
    pub also_delete: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum CleanerScope {
    WholeCluster,
    /// Other teams' namespaces too, but no cluster-scoped objects.
    AnyNamespace,
    /// Also while `namespaces` is unknown.
    SomeNamespaces,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct ReleaseName {
    pub namespace: String,
    pub name: String,
}

pub struct StepSettings {
    pub only_waits: bool,
    pub recipe: Option<String>,
    /// The kinds that the step deletes, in lower case.
    pub kinds: Vec<String>,
    pub releases: Vec<ReleaseName>,
}

impl Instance {
    pub fn new(resource: ResourceValues, keys: Keys, kind: &str) -> Self {
        let WithCloudAttributes(values, mut cloud) = *resource.values.unwrap_or_default();
        if rows_for(kind).next().is_some() {
            let shared = [
                &values.id,
                &values.name,
                &values.namespace,
                &values.metadata,
            ];
            let known = SHARED.into_iter().zip(shared).filter(|it| !it.1.is_null());
            (cloud.0).extend(known.map(|(key, value)| (key, Value::clone(value))));
        } else {
            cloud = CloudAttributes::default();
        }
        let marks = resource.sensitive_values;
        let name = values.release.as_str().or(values.name.as_str());
        // Version 2 of the Helm provider has a list here, and version 3 an object.
        let metadata = values.metadata.get(0).unwrap_or(&*values.metadata);
        let cluster = [
            &values.cluster,
            &values.cluster_name,
            &values.kubernetes_cluster_id,
            &values.cluster_id,
        ];
        Self {
            address: resource.address,
            keys,
            release: name.zip(values.namespace.as_str()).map(ReleaseName::new),
            sensitive: ["name", "namespace", "release"]
                .iter()
                .any(|name| marks[name] == true),
            charts: [&metadata["chart"], &*values.chart, &*values.name]
                .into_iter()
                .filter_map(|value| Some(chart_name(&last_segment(value)?).to_owned()))
                .collect(),
            own_names: [&*values.name, &*values.id]
                .into_iter()
                .filter_map(last_segment)
                .collect(),
            cluster: cluster.into_iter().find_map(|it| last_segment(it)),
            enabled: *values.enabled != false,
            deletes_owners: *values.delete_owners == true,
            drain: match values.drain.as_str() {
                Some("none") => DrainMode::None,
                Some("all") => DrainMode::All,
                _ => DrainMode::Release,
            },
            steps: items(&values.step).map(StepSettings::new).collect(),
            cleaning: CleanerSettings::new(&values),
            cloud,
        }
    }

    /// `namespace/name`, if that may be shown.
    pub fn shown_release(&self) -> Option<String> {
        let release = self.release.as_ref().filter(|_| !self.sensitive)?;
        Some(format!("{}/{}", release.namespace, release.name))
    }
}

impl ReleaseName {
    fn new((name, namespace): (&str, &str)) -> Self {
        Self {
            namespace: namespace.to_owned(),
            name: name.to_owned(),
        }
    }
}

impl CleanerSettings {
    fn new(values: &Attributes) -> Self {
        let scope = match (
            values.namespaces.as_deref(),
            values.except_namespaces.as_deref(),
        ) {
            (Some(Value::Null), Some(spared)) if items(spared).next().is_none() => {
                CleanerScope::WholeCluster
            }
            (Some(Value::Null), _) => CleanerScope::AnyNamespace,
            (Some(names), _) if items(names).any(|name| name == "*") => CleanerScope::AnyNamespace,
            _ => CleanerScope::SomeNamespaces,
        };
        Self {
            scope,
            deletes_data: values.deletes_data,
            also_delete: items(&values.also_delete)
                .filter_map(|kind| Some(kind.as_str()?.to_lowercase()))
                .collect(),
        }
    }
}

impl StepSettings {
    fn new(step: &Value) -> Self {
        Self {
            only_waits: step["recipe"].is_null()
                && step["action"]
                    .as_str()
                    .is_none_or(|action| action == "wait"),
            recipe: step["recipe"].as_str().map(String::from),
            kinds: items(&step["kinds"])
                .filter(|_| step["action"] == "delete")
                .filter_map(|kind| Some(kind.as_str()?.to_lowercase()))
                .collect(),
            releases: items(&step["helm_releases"])
                .filter_map(|entry| entry.as_str()?.split_once('/'))
                .map(|(namespace, name)| ReleaseName::new((name, namespace)))
                .collect(),
        }
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// Ids, paths and URLs all end in the name.
fn last_segment(value: &Value) -> Option<String> {
    value
        .as_str()?
        .rsplit(['/', '\\'])
        .find(|segment| !segment.is_empty())
        .map(str::to_owned)
}

/// Drops the version from `keda-2.14.0.tgz`, `cert-manager-v1.15.0.tgz` and `kueue:0.9.0`.
fn chart_name(file: &str) -> &str {
    let name = file.split(['.', ':', '@', '?']).next().unwrap_or(file);
    match name.rsplit_once('-') {
        Some((chart, major)) if file.contains(".tgz") && major.ends_with(char::is_numeric) => chart,
        _ => name,
    }
}
