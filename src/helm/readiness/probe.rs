//! Dry runs that make the API server call a webhook. They store nothing.

use std::sync::Arc;

use serde_json::{Value, json};

use super::sample;
use super::webhook::{DryRun, Operation};
use crate::api::{Builtin, Kind, Served};
use crate::cluster::{ApiError, Detail, Query, Writer};
use crate::model::Webhook;

const NAME: &str = "teardown-dry-run";
/// A rule with wildcards matches every kind in the cluster.
const MOST_REQUESTS: usize = 6;

pub struct Prober<'a> {
    pub writer: Writer<'a>,
    pub served: &'a Served,
    /// The release's namespace.
    pub home: &'a str,
    /// The names of the release's webhooks.
    pub own: &'a [&'a str],
}

impl Prober<'_> {
    /// `None` if no dry run could tell: the webhook fails open, or matches nothing that is served.
    pub async fn probe(&self, webhook: Webhook<'_>) -> Option<DryRun> {
        if !webhook.fails_closed() {
            return None;
        }
        let requests = webhook.requests(self.served);
        let mut first_doubt = None;
        for (operation, kind) in requests.iter().take(MOST_REQUESTS) {
            match self.attempt(webhook, *operation, kind).await {
                Ok(doubt @ DryRun::Inconclusive(_)) => first_doubt.get_or_insert(doubt),
                Ok(evidence) => return Some(evidence),
                Err(error) if error.is_transient() => {
                    return Some(DryRun::NotYet(error.to_string()));
                }
                Err(error) => first_doubt.get_or_insert(DryRun::Inconclusive(error.to_string())),
            };
        }
        first_doubt
    }

    async fn attempt(
        &self,
        webhook: Webhook<'_>,
        operation: Operation,
        kind: &Arc<Kind>,
    ) -> Result<DryRun, ApiError> {
        let doubt = |why: String| Ok(DryRun::Inconclusive(why));
        let namespace = match kind.namespaced {
            false => None,
            true => match self.namespace_for(webhook).await? {
                None => return doubt("no namespace matches its namespaceSelector".into()),
                found => found,
            },
        };
        let namespace = namespace.as_deref();
        if operation == Operation::Update {
            let mut query = Query::new(kind, namespace, Detail::Metadata);
            query.labels = webhook.selector("objectSelector").map(|it| it.to_string());
            let existing = self.writer.list(&query, |it| {
                let selected =
                    !Builtin::Namespace.is(kind) || webhook.selects_namespace(&it.metadata.labels);
                Some(it.object()).filter(|object| selected && !object.protected)
            });
            return match existing.await?.items.first() {
                Some(object) => {
                    Ok(webhook.evidence(self.writer.dry_run_update(object).await, self.own))
                }
                None => doubt(format!("there are no {kind} to try an update on")),
            };
        }
        let mut labels = webhook.labels_for("objectSelector");
        if Builtin::Namespace.is(kind) {
            labels.extend(webhook.labels_for("namespaceSelector"));
            labels.insert("kubernetes.io/metadata.name".into(), NAME.into());
            if !webhook.selects_namespace(&labels) {
                return doubt("no new namespace matches its namespaceSelector".into());
            }
        }
        let mut evidence = DryRun::Inconclusive(format!("no sample of {kind} can be made"));
        for mut body in self.samples(kind).await? {
            body["apiVersion"] = json!(kind.api_version());
            body["kind"] = json!(kind.kind);
            body["metadata"] = json!({"name": NAME, "labels": labels});
            let outcome = self.writer.create(kind, namespace, &body, true).await;
            evidence = webhook.evidence(outcome.map(drop), self.own);
            if !matches!(evidence, DryRun::Inconclusive(_)) {
                break;
            }
        }
        Ok(evidence)
    }

    async fn samples(&self, kind: &Kind) -> Result<Vec<Value>, ApiError> {
        if let Some(sample) = sample::builtin(kind) {
            return Ok(vec![sample]);
        }
        let (definitions, name) = (Builtin::CustomResourceDefinition.kind(), kind.to_string());
        let definition = self.writer.get(definitions, None, &name, Detail::Whole);
        Ok(match definition.await? {
            Some(definition) => sample::custom(&definition.body, &kind.version),
            None => Vec::new(),
        })
    }

    /// Many webhooks leave out their own namespace, so that their pods can start.
    async fn namespace_for(&self, webhook: Webhook<'_>) -> Result<Option<String>, ApiError> {
        let Some(selector) = webhook.selector("namespaceSelector") else {
            return Ok(Some(self.home.to_owned()));
        };
        let query = Query::new(Builtin::Namespace.kind(), None, Detail::Metadata)
            .labelled(selector.to_string())
            .with_fields("status.phase=Active");
        let names = self.writer.list(&query, |it| Some(it.metadata.name));
        let names = names.await?.items.into_iter();
        Ok(names.min_by_key(|name| (name != self.home, name != "default")))
    }
}
