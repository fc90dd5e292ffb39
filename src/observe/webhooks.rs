//! Which webhook stands in the way, and whether its backend is dead.

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use crate::api::{Builtin, Kind};
use crate::cluster::{ApiError, Backend, Cluster, Detail, Query, Trouble};
use crate::model::{Fetched, Webhook, service_of};

pub struct WebhookBackend {
    /// The webhook configuration or CRD that has it.
    pub home: Fetched,
    pub name: String,
    pub is_dead: bool,
    pub service_is_gone: bool,
    /// The state of its Service, in words.
    pub backend: String,
}

async fn examine(
    cluster: &Cluster,
    home: &Fetched,
    name: &str,
    entry: &Value,
) -> Result<WebhookBackend, ApiError> {
    let (state, backend) = match service_of(&entry["clientConfig"]) {
        None => (
            Backend::Ready,
            "it is called by URL, so it cannot be proven dead".into(),
        ),
        Some((namespace, name)) => {
            let state = cluster.backend(namespace, name).await?;
            let words = match state {
                Backend::Missing => "is gone",
                Backend::NoReadyEndpoint => "has no ready endpoint",
                Backend::Ready => "has a ready endpoint",
            };
            (state, format!("its Service {namespace}/{name} {words}"))
        }
    };
    Ok(WebhookBackend {
        home: home.clone(),
        name: name.into(),
        is_dead: state != Backend::Ready,
        service_is_gone: state == Backend::Missing,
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

/// The admission webhooks that an error may mean by this name, which is unique only within one
/// configuration. Those with a rule for the kind are preferred.
pub async fn webhooks_named(
    cluster: &Cluster,
    name: &str,
    kind: &Kind,
) -> Result<Vec<WebhookBackend>, ApiError> {
    let configurations = configurations(cluster).await?;
    let (likely, others): (Vec<_>, Vec<_>) = (configurations.iter().flat_map(Webhook::all_in))
        .filter(|webhook| webhook.name() == name)
        .partition(|webhook| webhook.rules().any(|rule| rule.matches_kind(kind)));
    let mut found = Vec::new();
    for webhook in if likely.is_empty() { others } else { likely } {
        found.push(examine(cluster, webhook.configuration, name, webhook.entry).await?);
    }
    Ok(found)
}

/// The dead webhooks that would fail anyone's `UPDATE` or `DELETE` of this object. Any
/// `matchConditions` are taken to hold, since only the API server can evaluate them.
pub async fn dead_webhooks_over(
    cluster: &Cluster,
    object: &Fetched,
    operation: &str,
) -> Result<Vec<WebhookBackend>, ApiError> {
    let configurations = configurations(cluster).await?;
    let mut found = Vec::new();
    let is_called = |webhook: &Webhook<'_>| {
        let mut rules = webhook.rules();
        webhook.fails_closed()
            && rules
                .any(|rule| rule.matches_kind(&object.kind) && rule.matches_operation(operation))
            && webhook.selects_object(&object.metadata.labels)
    };
    let called: Vec<_> = configurations
        .iter()
        .flat_map(Webhook::all_in)
        .filter(is_called)
        .collect();
    for webhook in called {
        let namespace = match &object.metadata.namespace {
            Some(name) => {
                let kind = Builtin::Namespace.kind();
                cluster.get(kind, None, name, Detail::Metadata).await?
            }
            None => Builtin::Namespace.is(&object.kind).then(|| object.clone()),
        };
        if namespace.is_none_or(|it| webhook.selects_namespace(&it.metadata.labels)) {
            found.push(
                examine(
                    cluster,
                    webhook.configuration,
                    webhook.name(),
                    webhook.entry,
                )
                .await?,
            );
        }
    }
    found.retain(|webhook| webhook.is_dead);
    Ok(found)
}

/// Every admission webhook that fails closed and every conversion webhook, if it is dead.
pub async fn all_dead(cluster: &Cluster) -> Result<Vec<WebhookBackend>, ApiError> {
    let (configurations, mut found) = (configurations(cluster).await?, Vec::new());
    let strict: Vec<_> = configurations
        .iter()
        .flat_map(Webhook::all_in)
        .filter(|it| it.fails_closed())
        .collect();
    for webhook in strict {
        found.push(
            examine(
                cluster,
                webhook.configuration,
                webhook.name(),
                webhook.entry,
            )
            .await?,
        );
    }
    let converts = |mut crd: Fetched| {
        // A schema is most of a CRD.
        crd.body.pointer_mut("/spec/versions").map(Value::take);
        (crd.text("/spec/conversion/strategy") == Some("Webhook")).then_some(crd)
    };
    let query = Query::new(
        Builtin::CustomResourceDefinition.kind(),
        None,
        Detail::Whole,
    );
    for crd in cluster.list(&query, converts).await?.items {
        found.push(
            examine(
                cluster,
                &crd,
                "conversion",
                &crd.body["spec"]["conversion"]["webhook"],
            )
            .await?,
        );
    }
    found.retain(|it| it.is_dead);
    Ok(found)
}

pub async fn conversion_webhook(
    cluster: &Cluster,
    kind: &Kind,
) -> Result<Option<WebhookBackend>, ApiError> {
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
