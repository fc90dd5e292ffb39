//! The objects in a release's rendered manifest, reduced to what a teardown needs.

use serde_json::Value;
use teardown_support::problem::Invalid;

use super::allowance::Allowance;
use crate::api::{LabelSelector, group_of};
use crate::config::parse_yaml;

pub const RESOURCE_POLICY: &str = "helm.sh/resource-policy";

#[derive(Clone, Debug, PartialEq)]
pub struct Manifested {
    pub group: String,
    pub kind: String,
    /// The release's, if the document names none. Meaningless for a cluster-scoped kind.
    pub namespace: String,
    pub name: String,
    /// Helm leaves it at uninstall.
    pub kept: bool,
    /// For a workload: the labels of its pods.
    pub selector: Option<LabelSelector>,
    /// For a CRD: the kind that it defines.
    pub defines: Option<DefinedKind>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DefinedKind {
    pub group: String,
    pub plural: String,
}

impl Manifested {
    /// Runs until it is deleted, and so may be a controller.
    pub fn is_long_running(&self) -> bool {
        self.group == "apps" && matches!(&*self.kind, "Deployment" | "StatefulSet" | "DaemonSet")
    }
}

pub(super) fn objects_within(
    manifest: &str,
    namespace: &str,
    allowance: &mut Allowance,
) -> Result<Vec<Manifested>, Invalid> {
    let mut objects = Vec::new();
    visit_within(manifest, allowance, |document| {
        objects.extend(object(document, namespace))
    })?;
    Ok(objects)
}

pub(super) fn aggregated_roles(manifest: &str) -> Vec<String> {
    let mut names = Vec::new();
    for text in documents(manifest).filter(|it| it.contains("aggregationRule")) {
        let _ = visit(text, |it| {
            let is_one = it["kind"] == "ClusterRole" && it["aggregationRule"].is_object();
            names.extend(
                it["metadata"]["name"]
                    .as_str()
                    .filter(|_| is_one)
                    .map(String::from),
            );
        });
    }
    names
}

pub(super) fn visit(manifest: &str, each: impl FnMut(&Value)) -> Result<(), Invalid> {
    visit_within(manifest, &mut Allowance::default(), each)
}

/// Documents are parsed one at a time, so memory follows the largest and not the whole.
fn visit_within(
    manifest: &str,
    allowance: &mut Allowance,
    mut each: impl FnMut(&Value),
) -> Result<(), Invalid> {
    for (index, text) in documents(manifest).enumerate() {
        let document = parse_yaml(text);
        allowance.spend(text, document.as_ref().ok());
        allowance.check()?;
        let document = document.map_err(|why| Invalid(format!("document {} {why}", index + 1)))?;
        let is_list = document["kind"]
            .as_str()
            .is_some_and(|kind| kind.ends_with("List"));
        match document["items"].as_array().filter(|_| is_list) {
            Some(items) => items.iter().for_each(&mut each),
            None => each(&document),
        }
    }
    Ok(())
}

/// Splits as Helm does: at `---` at the start of a line.
pub(super) fn documents(manifest: &str) -> impl Iterator<Item = &str> {
    let has_content = |text: &&str| {
        text.lines()
            .map(str::trim)
            .any(|line| !line.is_empty() && !line.starts_with('#'))
    };
    manifest
        .trim_start_matches('\u{feff}')
        .trim_start_matches("---")
        .split("\n---")
        .filter(has_content)
}

fn object(document: &Value, release_namespace: &str) -> Option<Manifested> {
    let text = |pointer: &str| {
        document
            .pointer(pointer)?
            .as_str()
            .filter(|it| !it.is_empty())
    };
    let (group, kind) = (group_of(text("/apiVersion")?), text("/kind")?);
    let template_labels = |pointer| {
        LabelSelector::from_structured(
            &serde_json::json!({"matchLabels": document.pointer(pointer)}),
        )
    };
    let selector = match (group, kind) {
        ("apps", _) => LabelSelector::from_structured(&document["spec"]["selector"]),
        ("batch", "Job") => template_labels("/spec/template/metadata/labels"),
        _ => None,
    };
    let defines = || {
        Some(DefinedKind {
            group: text("/spec/group")?.into(),
            plural: text("/spec/names/plural")?.into(),
        })
    };
    Some(Manifested {
        group: group.into(),
        kind: kind.into(),
        namespace: text("/metadata/namespace")
            .unwrap_or(release_namespace)
            .into(),
        name: text("/metadata/name")?.into(),
        // Helm 3 spares an object with any policy, not only `keep`.
        kept: document["metadata"]["annotations"]
            .get(RESOURCE_POLICY)
            .is_some(),
        selector,
        defines: (kind == "CustomResourceDefinition").then(defines).flatten(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn objects(manifest: &str, namespace: &str) -> Result<Vec<Manifested>, Invalid> {
        objects_within(manifest, namespace, &mut Allowance::default())
    }

    #[test]
    fn reads_manifests_as_charts_render_them() {
        let manifest = "---\n# Source: a\n\n---\r\napiVersion: v1\r\nkind: ConfigMap\r\nmetadata:\r\n  name: a\r\n  name: b\r\n  annotations: {helm.sh/resource-policy: ' Keep'}\r\ndata:\r\n  x: |\r\n    ---\r\n--- # list\napiVersion: v1\nkind: List\nitems:\n- {apiVersion: apps/v1, kind: Deployment, metadata: {name: n, namespace: other}, spec: {selector: {matchLabels: {on: y}}}}\n";
        let objects = objects(manifest, "own").unwrap();
        let summary: Vec<_> = objects
            .iter()
            .map(|it| (&*it.kind, &*it.namespace, &*it.name, it.kept))
            .collect();
        assert_eq!(
            summary,
            [
                ("ConfigMap", "own", "b", true),
                ("Deployment", "other", "n", false)
            ]
        );
        assert_eq!(objects[1].selector.as_ref().unwrap().to_string(), "on=y");
    }

    #[test]
    fn a_broken_document_is_an_error_that_quotes_nothing() {
        let error = objects("kind: Secret\ndata: {password: [hunter2\n", "a").unwrap_err();
        assert!(
            error.0.starts_with("document 1 ") && !error.0.contains("hunter2"),
            "{error}"
        );
    }
}
