//! Asks the cluster about the first object of each finding. What cannot be read is left out.

use std::collections::BTreeSet;
use std::time::Duration;

use futures::future::join_all;
use jiff::Timestamp;
use serde_json::Value;

use super::Finding;
use super::split::split;
use super::symptom::{Failure, Symptom};
use crate::cluster::{Cluster, Detail, Query};
use crate::engine::repair::{
    NodeState, Unavailable, Webhook, conversion_webhook, dead_webhooks_over, node_state,
    unavailable_api_services, unconvertible_contents, webhooks_named,
};
use crate::engine::step::{Health, Tracker, read_health};
use crate::plan::builtin::Builtin;
use crate::plan::catalog;
use crate::plan::duration::Span;
use crate::plan::kinds::Kind;
use crate::plan::object::{Fetched, Identity, Uid};
use crate::plan::report::Blocker;
use crate::plan::step::Step;
use crate::plan::words::{excerpt, first_few};

const PATIENCE: Duration = Duration::from_secs(5);
const MOST_FINDINGS: usize = 20;

#[derive(Clone, Default)]
pub struct Evidence {
    pub lines: Vec<String>,
    /// Of the step's controllers, if it names any.
    pub controller_is_dead: Option<bool>,
    /// What the API server said to our write.
    pub refusal: String,
    /// Of an admission webhook that is in the way.
    pub webhook_is_dead: Option<bool>,
    pub conversion_is_dead: Option<bool>,
    pub node: Option<NodeState>,
    pub grace_is_over: bool,
    /// For a pod: it would stay even with no finalizer.
    pub awaits_kubelet: bool,
    /// For a namespace: an APIService that it blames, and whether that one's Service is gone.
    pub api_service_is_orphaned: Option<bool>,
    pub has_contents: bool,
    /// For a namespace: its `spec.finalizers` other than `kubernetes`.
    pub foreign_finalizers: Vec<String>,
}

impl Evidence {
    /// What the step already knows, with no request.
    pub fn at_hand(tracker: &Tracker, uid: &Uid) -> Self {
        let refusal = tracker
            .get(uid)
            .and_then(|(member, _)| member.refusal.as_ref());
        let user = tracker.claims_in_use.get(uid).map(|pod| match pod {
            Some(pod) => format!("it is in use by {pod}"),
            None => "its namespace's pods could not be listed, so it counts as in use".into(),
        });
        Self {
            lines: user.into_iter().collect(),
            refusal: refusal.map(ToString::to_string).unwrap_or_default(),
            ..Self::default()
        }
    }

    pub fn has_own_cause(&self) -> bool {
        [
            self.api_service_is_orphaned,
            self.webhook_is_dead,
            self.conversion_is_dead,
        ]
        .iter()
        .any(Option::is_some)
            || !self.foreign_finalizers.is_empty()
    }

    fn note_webhooks(&mut self, webhooks: impl IntoIterator<Item = Webhook>) {
        for Webhook {
            home,
            name,
            is_dead,
            backend,
        } in webhooks
        {
            self.lines.push(format!(
                "the webhook {name} of {}: {backend}",
                home.object().id
            ));
            *self.webhook_is_dead.get_or_insert(false) |= is_dead;
        }
    }

    async fn note_conversion(&mut self, cluster: &Cluster, kind: &Kind) {
        if let Ok(Some(Webhook {
            is_dead, backend, ..
        })) = conversion_webhook(cluster, kind).await
        {
            self.lines
                .push(format!("the conversion webhook of {kind}: {backend}"));
            *self.conversion_is_dead.get_or_insert(false) |= is_dead;
        }
    }
}

pub async fn investigate(cluster: &Cluster, step: &Step, findings: &mut Vec<Finding>) {
    let work = async {
        split(cluster, findings).await;
        let mut controllers = Vec::new();
        for controller in &step.controllers {
            controllers.extend(
                read_health(cluster, controller)
                    .await
                    .map(|(health, _)| (controller.to_string(), health)),
            );
        }
        let controllers = &controllers;
        join_all(
            findings
                .iter_mut()
                .take(MOST_FINDINGS)
                .map(|finding| examine(cluster, finding, controllers)),
        )
        .await;
    };
    let _ = tokio::time::timeout(PATIENCE, work).await;
}

async fn examine(cluster: &Cluster, finding: &mut Finding, controllers: &[(String, Health)]) {
    let Finding {
        symptom,
        objects,
        evidence,
    } = finding;
    let Some(Blocker { object: id, .. }) = objects.first() else {
        return;
    };
    let whole = cluster.refresh(id, Detail::Whole).await.ok().flatten();
    match (&*symptom, &whole) {
        (Symptom::WriteFailed { how, .. }, _) => match how {
            Failure::WebhookDown(name) => {
                evidence.note_webhooks(
                    webhooks_named(cluster, name, &id.kind)
                        .await
                        .unwrap_or_default(),
                );
            }
            Failure::ConversionDown => evidence.note_conversion(cluster, &id.kind).await,
            _ => {}
        },
        (Symptom::Finalizers { finalizers, .. }, Some(whole)) => {
            for (finalizer, _) in finalizers {
                describe_finalizer(finalizer, whole, evidence);
            }
        }
        (Symptom::Namespace { .. }, Some(whole)) => {
            examine_namespace(cluster, whole, evidence).await
        }
        _ => {}
    }
    if let Some(whole) = &whole {
        examine_others_writes(cluster, symptom, whole, evidence).await;
    }
    if let Some(pod) = whole.as_ref().filter(|whole| Builtin::Pod.is(&whole.kind))
        && let Some(node) = pod.text("/spec/nodeName")
        && let Ok(state) = node_state(cluster, node).await
    {
        evidence.node = Some(state);
        evidence.lines.push(format!("its node {node} is {state}"));
        if let Some(end) = pod.metadata.deletion_timestamp {
            evidence.awaits_kubelet = pod.body["metadata"]["deletionGracePeriodSeconds"] != 0;
            match Duration::try_from(end.duration_since(Timestamp::now())) {
                Ok(left) => evidence.lines.push(format!(
                    "its grace period ends in {}",
                    Span::whole_seconds(left + Duration::from_secs(1))
                )),
                Err(_) => evidence.grace_is_over = true,
            }
        }
    }
    if matches!(
        symptom,
        Symptom::Finalizers { .. } | Symptom::StillHasFinalizers(_)
    ) && !controllers.is_empty()
    {
        evidence.controller_is_dead = Some(controllers.iter().all(|(_, health)| health.is_dead()));
        evidence.lines.extend(
            controllers
                .iter()
                .take(5)
                .map(|(name, health)| format!("the controller {name} {health}")),
        );
    }
    evidence.lines.extend(last_warning(cluster, id).await);
}

/// Finds the webhooks that fail a write which some controller owes, and which we never see.
async fn examine_others_writes(
    cluster: &Cluster,
    symptom: &Symptom,
    object: &Fetched,
    evidence: &mut Evidence,
) {
    let operation = match symptom {
        Symptom::NotCollected => Some("DELETE"),
        Symptom::Finalizers { .. } | Symptom::StillHasFinalizers(_) | Symptom::Cleanup(_) => {
            Some("UPDATE")
        }
        _ => None,
    };
    if let Some(operation) = operation {
        evidence.note_webhooks(
            dead_webhooks_over(cluster, object, operation)
                .await
                .unwrap_or_default(),
        );
    }
    if matches!(symptom, Symptom::Namespace { .. } | Symptom::Cleanup(_)) {
        for (kind, _) in unconvertible_contents(cluster, object)
            .await
            .unwrap_or_default()
        {
            evidence.note_conversion(cluster, &kind).await;
        }
    }
}

fn describe_finalizer(finalizer: &str, whole: &Fetched, evidence: &mut Evidence) {
    let entry = format!("v:\"{finalizer}\"");
    let added_it = |fields: &&Value| {
        fields["fieldsV1"]["f:metadata"]["f:finalizers"]
            .get(&entry)
            .is_some()
    };
    let manager = whole
        .items("/metadata/managedFields")
        .iter()
        .find(added_it)
        .and_then(|it| it["manager"].as_str())
        // What the API server records for a client that gives no name.
        .filter(|manager| *manager != "unknown");
    if let (None, Some(manager)) = (catalog::look_up(finalizer), manager) {
        evidence
            .lines
            .push(format!("{finalizer} was added by \"{}\"", excerpt(manager)));
    }
    let ids = catalog::cloud_ids(finalizer, &whole.body);
    if !ids.is_empty() {
        evidence
            .lines
            .push(format!("in the cloud it is {}", first_few(ids, 3)));
    }
}

async fn examine_namespace(cluster: &Cluster, namespace: &Fetched, evidence: &mut Evidence) {
    for condition in namespace
        .items("/status/conditions")
        .iter()
        .filter(|it| it["status"] == "True")
    {
        let (name, message) = (
            condition["type"].as_str().unwrap_or_default(),
            condition["message"].as_str().unwrap_or_default(),
        );
        evidence.has_contents |= name == "NamespaceContentRemaining";
        evidence.lines.push(excerpt(&format!("{name}: {message}")));
        let failed = message.split("failed calling webhook \"").skip(1);
        let failed: BTreeSet<_> = failed
            .filter_map(|rest| Some(rest.split_once('"')?.0))
            .collect();
        for name in failed {
            evidence.note_webhooks(
                webhooks_named(cluster, name, &namespace.kind)
                    .await
                    .unwrap_or_default(),
            );
        }
    }
    let finalizers = namespace
        .items("/spec/finalizers")
        .iter()
        .filter_map(Value::as_str);
    evidence.foreign_finalizers = finalizers
        .filter(|it| *it != "kubernetes")
        .map(String::from)
        .collect();
    for Unavailable {
        object,
        service,
        service_is_gone,
    } in unavailable_api_services(cluster, namespace)
        .await
        .into_iter()
        .flatten()
    {
        let state = if service_is_gone {
            "is gone"
        } else {
            "still exists"
        };
        evidence.lines.push(format!(
            "{} is unavailable, and its Service {service} {state}",
            object.id
        ));
        evidence.api_service_is_orphaned =
            Some(service_is_gone || evidence.api_service_is_orphaned == Some(true));
    }
}

async fn last_warning(cluster: &Cluster, id: &Identity) -> Option<String> {
    let query = Query::new(
        Builtin::Event.kind(),
        id.namespace.as_deref(),
        Detail::Whole,
    )
    .with_fields(format!("involvedObject.uid={},type=Warning", id.uid.0));
    let events = cluster.list_all(&query).await.ok()?;
    let time = |event: &&Fetched| {
        let paths = [
            "/series/lastObservedTime",
            "/lastTimestamp",
            "/eventTime",
            "/metadata/creationTimestamp",
        ];
        paths
            .iter()
            .find_map(|path| event.text(path)?.parse::<Timestamp>().ok())
    };
    let last = events.iter().max_by_key(time)?;
    Some(excerpt(&format!(
        "last warning event: {}: {}",
        last.text("/reason").unwrap_or("Warning"),
        last.text("/message")?
    )))
}
