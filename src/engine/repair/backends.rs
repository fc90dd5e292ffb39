//! Which webhook stands in the way, and whether its backend is dead. Reads only.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use crate::cluster::{ApiError, Backend, Cluster, Detail, Query, Trouble};
use crate::plan::builtin::Builtin;
use crate::plan::kinds::Kind;
use crate::plan::labels::LabelSelector;
use crate::plan::object::Fetched;

pub struct Webhook {
    /// The webhook configuration or CRD that has it.
    pub home: Fetched,
    pub name: String,
    pub is_dead: bool,
    /// The state of its Service, in words.
    pub backend: String,
}

async fn examine(
    cluster: &Cluster,
    home: &Fetched,
    name: &str,
    entry: &Value,
) -> Result<Webhook, ApiError> {
    let service = &entry["clientConfig"]["service"];
    let (is_dead, backend) = match service["namespace"].as_str().zip(service["name"].as_str()) {
        None => (
            false,
            "it is called by URL, so it cannot be proven dead".into(),
        ),
        Some((namespace, name)) => {
            let (is_dead, state) = match cluster.backend(namespace, name).await? {
                Backend::Missing => (true, "is gone"),
                Backend::NoReadyEndpoint => (true, "has no ready endpoint"),
                Backend::Ready => (false, "has a ready endpoint"),
            };
            (is_dead, format!("its Service {namespace}/{name} {state}"))
        }
    };
    Ok(Webhook {
        home: home.clone(),
        name: name.into(),
        is_dead,
        backend,
    })
}

async fn configurations(cluster: &Cluster) -> Result<Vec<Fetched>, ApiError> {
    let mut all = Vec::new();
    for builtin in [
        Builtin::ValidatingWebhookConfiguration,
        Builtin::MutatingWebhookConfiguration,
    ] {
        let query = Query::new(builtin.kind(), None, Detail::Whole);
        all.extend(cluster.list_all(&query).await?);
    }
    Ok(all)
}

fn entries(configurations: &[Fetched]) -> impl Iterator<Item = (&Fetched, &Value)> {
    (configurations.iter())
        .flat_map(|home| home.items("/webhooks").iter().map(move |it| (home, it)))
}

/// The admission webhooks that an error may mean by this name, which is unique only within one
/// configuration. Those with a rule for the kind are preferred.
pub async fn webhooks_named(
    cluster: &Cluster,
    name: &str,
    kind: &Kind,
) -> Result<Vec<Webhook>, ApiError> {
    let configurations = configurations(cluster).await?;
    let (likely, others): (Vec<_>, Vec<_>) = entries(&configurations)
        .filter(|(_, entry)| entry["name"] == name)
        .partition(|(_, entry)| has_rule(entry, kind, None));
    let mut found = Vec::new();
    for (home, entry) in if likely.is_empty() { others } else { likely } {
        found.push(examine(cluster, home, name, entry).await?);
    }
    Ok(found)
}

/// The dead webhooks that would fail anyone's `UPDATE` or `DELETE` of this object. Any
/// `matchConditions` are taken to hold, since only the API server can evaluate them.
pub async fn dead_webhooks_over(
    cluster: &Cluster,
    object: &Fetched,
    operation: &str,
) -> Result<Vec<Webhook>, ApiError> {
    let configurations = configurations(cluster).await?;
    let mut found = Vec::new();
    for (home, entry) in entries(&configurations) {
        if entry["failurePolicy"] == "Ignore"
            || !has_rule(entry, &object.kind, Some(operation))
            || !selects(&entry["objectSelector"], &object.metadata.labels)
        {
            continue;
        }
        let namespace = match &object.metadata.namespace {
            Some(name) => {
                let kind = Builtin::Namespace.kind();
                cluster.get(kind, None, name, Detail::Metadata).await?
            }
            None => Builtin::Namespace.is(&object.kind).then(|| object.clone()),
        };
        if namespace.is_none_or(|it| selects(&entry["namespaceSelector"], &it.metadata.labels)) {
            let name = entry["name"].as_str().unwrap_or_default();
            found.push(examine(cluster, home, name, entry).await?);
        }
    }
    found.retain(|webhook| webhook.is_dead);
    Ok(found)
}

fn selects(selector: &Value, labels: &BTreeMap<String, String>) -> bool {
    LabelSelector::from_structured(selector).is_none_or(|it| it.matches(labels))
}

fn has_rule(entry: &Value, kind: &Kind, operation: Option<&str>) -> bool {
    let has = |list: &Value, wanted: &str| {
        let mut items = list.as_array().into_iter().flatten();
        items.any(|it| it == wanted || it == "*" || it == "*/*")
    };
    let other_scope = if kind.namespaced {
        "Cluster"
    } else {
        "Namespaced"
    };
    entry["rules"].as_array().into_iter().flatten().any(|rule| {
        has(&rule["apiGroups"], &kind.group)
            && has(&rule["resources"], &kind.plural)
            && operation.is_none_or(|it| has(&rule["operations"], it))
            && rule["scope"] != other_scope
    })
}

pub async fn conversion_webhook(
    cluster: &Cluster,
    kind: &Kind,
) -> Result<Option<Webhook>, ApiError> {
    let (definitions, name) = (Builtin::CustomResourceDefinition.kind(), kind.to_string());
    match cluster.get(definitions, None, &name, Detail::Whole).await? {
        Some(crd) if crd.text("/spec/conversion/strategy") == Some("Webhook") => {
            let entry = &crd.body["spec"]["conversion"]["webhook"];
            examine(cluster, &crd, "conversion", entry).await.map(Some)
        }
        _ => Ok(None),
    }
}

/// The kinds that keep a terminating namespace or CRD from being emptied because they cannot be
/// converted, each with the failure of our own list.
pub async fn unconvertible_contents(
    cluster: &Cluster,
    container: &Fetched,
) -> Result<Vec<(Arc<Kind>, ApiError)>, ApiError> {
    let name = &container.metadata.name;
    let blame = container.condition("NamespaceDeletionContentFailure");
    let blame = blame
        .and_then(|it| it["message"].as_str())
        .unwrap_or_default();
    let converts = container.text("/spec/conversion/strategy") == Some("Webhook");
    if !converts && !blame.contains("conversion webhook for") {
        return Ok(Vec::new());
    }
    let mut found = Vec::new();
    for kind in &cluster.served(Duration::from_secs(5)).await?.kinds {
        let query = if converts && kind.to_string() == *name {
            Query::new(kind, None, Detail::Metadata)
        } else if blame.contains(&format!("conversion webhook for {}/", kind.group))
            && kind.namespaced
        {
            // The namespace controller asks for the preferred version, and tries no other.
            Query::new(kind, Some(name), Detail::Whole)
        } else {
            continue;
        };
        if let Err(cause) = cluster.list(&query, |_| None::<()>).await
            && matches!(
                cause.trouble(),
                Trouble::ConversionDown | Trouble::Initializing
            )
        {
            found.push((kind.clone(), cause));
        }
    }
    Ok(found)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_rule_must_match_group_resource_operation_and_scope() {
        for (group, resource, operation, scope, expected) in [
            ("", "pods", "DELETE", "*", true),
            ("*", "*", "*", "Namespaced", true),
            ("", "*/*", "DELETE", "*", true),
            ("apps", "pods", "DELETE", "*", false),
            ("", "pods/status", "DELETE", "*", false),
            ("", "pods", "CREATE", "*", false),
            ("", "*", "DELETE", "Cluster", false),
        ] {
            let entry = json!({"rules": [
                {"apiGroups": [group], "resources": [resource], "operations": [operation], "scope": scope},
            ]});
            let matches = has_rule(&entry, Builtin::Pod.kind(), Some("DELETE"));
            assert_eq!(matches, expected, "{entry}");
        }
    }
}
