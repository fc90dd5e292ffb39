//! The dead webhooks that would refuse a delete, from their rules alone: a dry run is a write.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use super::webhooks::dead_webhooks_over;
use crate::api::{Builtin, Kind};
use crate::cluster::{ApiError, Backend, Cluster, Detail, Query};
use crate::model::{Fetched, Identity, Webhook, service_of};

/// The API server calls no webhook for these, so that a dead one can be removed.
const CONFIGURATIONS: [Builtin; 2] = [
    Builtin::ValidatingWebhookConfiguration,
    Builtin::MutatingWebhookConfiguration,
];

pub struct Refusing {
    pub configuration: Arc<Identity>,
    pub name: String,
    /// The state of its Service, in words.
    pub backend: String,
    /// An object whose delete it would refuse.
    pub example: Arc<Identity>,
}

pub async fn over_object(cluster: &Cluster, object: &Fetched) -> Result<Vec<Refusing>, ApiError> {
    let dead = dead_webhooks_over(cluster, object, "DELETE")
        .await?
        .into_iter();
    let refusing = dead
        .filter(|_| is_admitted(&object.kind))
        .map(|it| Refusing {
            configuration: it.home.object().id,
            name: it.name,
            backend: it.backend,
            example: object.object().id,
        });
    Ok(refusing.collect())
}

/// Those that select some object of this namespace, or of the whole cluster.
pub async fn within(cluster: &Cluster, namespace: Option<&str>) -> Result<Vec<Refusing>, ApiError> {
    let (mut configurations, mut found) = (Vec::new(), Vec::new());
    for kind in CONFIGURATIONS {
        let query = Query::new(kind.kind(), None, Detail::Whole);
        configurations.extend(cluster.list_all(&query).await?);
    }
    let webhooks: Vec<_> = configurations.iter().flat_map(Webhook::all_in).collect();
    for webhook in webhooks {
        let is_called =
            webhook.fails_closed() && webhook.rules().any(|it| it.matches_operation("DELETE"));
        let Some((home, service)) =
            service_of(&webhook.entry["clientConfig"]).filter(|_| is_called)
        else {
            continue;
        };
        let state = match cluster.backend(home, service).await? {
            Backend::Ready => continue,
            Backend::Missing => "is gone",
            Backend::NoReadyEndpoint => "has no ready endpoint",
        };
        if let Some(example) = example(cluster, &webhook, namespace).await? {
            found.push(Refusing {
                configuration: webhook.configuration.object().id,
                name: webhook.name().into(),
                backend: format!("its Service {home}/{service} {state}"),
                example,
            });
        }
    }
    Ok(found)
}

fn is_admitted(kind: &Kind) -> bool {
    !CONFIGURATIONS.iter().any(|it| it.is(kind))
}

async fn example(
    cluster: &Cluster,
    webhook: &Webhook<'_>,
    namespace: Option<&str>,
) -> Result<Option<Arc<Identity>>, ApiError> {
    let mut namespaces = Query::new(Builtin::Namespace.kind(), None, Detail::Metadata);
    if let Some(name) = namespace {
        namespaces = namespaces.with_fields(format!("metadata.name={name}"));
    }
    let judge = |it: Fetched| {
        Some((
            it.metadata.name,
            webhook.selects_namespace(&it.metadata.labels),
        ))
    };
    let selected: HashMap<_, _> = cluster
        .list(&namespaces, judge)
        .await?
        .items
        .into_iter()
        .collect();
    let pick = |it: Fetched| {
        let own = Builtin::Namespace.is(&it.kind).then_some(&it.metadata.name);
        let home = it.metadata.namespace.as_ref().or(own);
        let is_selected = home.is_none_or(|it| selected.get(it) == Some(&true))
            && webhook.selects_object(&it.metadata.labels);
        is_selected.then(|| it.object().id)
    };
    let served = cluster.served(Duration::from_secs(5)).await?;
    for kind in &served.kinds {
        let is_in_reach =
            kind.stored && is_admitted(kind) && (kind.namespaced || namespace.is_none());
        if !is_in_reach
            || !webhook
                .rules()
                .any(|it| it.matches_kind(kind) && it.matches_operation("DELETE"))
        {
            continue;
        }
        // The sweep names the kinds that cannot be listed.
        let listed = cluster
            .list(&Query::new(kind, namespace, Detail::Metadata), &pick)
            .await;
        if let Some(first) = listed.ok().and_then(|it| it.items.into_iter().next()) {
            return Ok(Some(first));
        }
    }
    Ok(None)
}
