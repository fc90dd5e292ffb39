//! Asks the cluster about the first object of each finding. What cannot be read is left out.

use std::collections::BTreeMap;
use std::time::Duration;

use futures::future::join_all;
use futures::{StreamExt, stream};
use jiff::Timestamp;
use serde_json::Value;

use super::Finding;
use super::symptom::{Failure, Symptom};
use crate::cluster::{Cluster, Detail, Query};
use crate::engine::repair::{
    NodeState, Unavailable, node_state, unavailable_api_services, webhook_backends,
};
use crate::engine::step::{Health, read_health};
use crate::plan::builtin::Builtin;
use crate::plan::catalog;
use crate::plan::object::{Fetched, Identity, Object};
use crate::plan::report::Blocker;
use crate::plan::step::Step;
use crate::plan::words::{excerpt, first_few};

const PATIENCE: Duration = Duration::from_secs(5);
const MOST_FINDINGS: usize = 20;
const MOST_PODS: usize = 200;

#[derive(Clone, Default)]
pub struct Evidence {
    pub lines: Vec<String>,
    /// Of the step's controllers, if it names any.
    pub controller_is_dead: Option<bool>,
    pub webhook_is_dead: Option<bool>,
    pub node: Option<NodeState>,
    pub grace_is_over: bool,
    /// For a namespace: an APIService that it blames, and whether that one's Service is gone.
    pub api_service_is_orphaned: Option<bool>,
    /// For a namespace: its controller fails on a dead webhook.
    pub contents_hit_webhook: bool,
    pub has_contents: bool,
}

impl Evidence {
    pub fn has_own_cause(&self) -> bool {
        self.api_service_is_orphaned.is_some() || self.contents_hit_webhook
    }
}

pub async fn investigate(cluster: &Cluster, step: &Step, findings: &mut Vec<Finding>) {
    let work = async {
        split_pods_by_node(cluster, findings).await;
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

/// Pods on dead nodes need other advice than those on live ones.
async fn split_pods_by_node(cluster: &Cluster, findings: &mut Vec<Finding>) {
    let Some(position) = findings
        .iter()
        .position(|finding| finding.symptom == Symptom::PodNotStopped)
    else {
        return;
    };
    let pods = findings[position].objects.clone();
    let node_of = |pod: Blocker| async move {
        let whole = cluster
            .refresh(&pod.object, Detail::Whole)
            .await
            .ok()
            .flatten();
        whole.and_then(|pod| pod.text("/spec/nodeName").map(String::from))
    };
    let nodes: Vec<_> = stream::iter(pods.iter().take(MOST_PODS).cloned())
        .map(node_of)
        .buffered(cluster.concurrency())
        .collect()
        .await;
    let mut is_live = BTreeMap::new();
    for node in nodes.iter().flatten() {
        if !is_live.contains_key(node) {
            is_live.insert(
                node,
                node_state(cluster, node)
                    .await
                    .is_ok_and(|state| state == NodeState::Ready),
            );
        }
    }
    let mut on_live = nodes
        .iter()
        .map(|node| node.as_ref().is_some_and(|node| is_live[node]));
    let first = on_live.clone().next().unwrap_or_default();
    let (like_first, others): (Vec<_>, Vec<_>) = pods
        .iter()
        .cloned()
        .partition(|_| on_live.next().is_none_or(|it| it == first));
    findings[position].objects = like_first;
    if !others.is_empty() {
        findings.insert(
            position + 1,
            Finding {
                symptom: Symptom::PodNotStopped,
                objects: others,
                evidence: Evidence::default(),
            },
        );
    }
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
        (
            Symptom::WriteFailed {
                how: Failure::WebhookDown(name),
                ..
            },
            _,
        ) => {
            for (configuration, backend) in
                webhook_backends(cluster, name).await.into_iter().flatten()
            {
                evidence.lines.push(format!(
                    "the webhook is in {}, and {}",
                    configuration.object().id,
                    backend.text
                ));
                evidence.webhook_is_dead =
                    Some(backend.is_dead || evidence.webhook_is_dead == Some(true));
            }
        }
        (Symptom::Finalizers { finalizers, .. }, Some(whole)) => {
            finalizers
                .iter()
                .for_each(|(finalizer, _)| describe_finalizer(finalizer, whole, evidence));
        }
        (Symptom::Namespace { .. }, Some(whole)) => {
            examine_namespace(cluster, whole, evidence).await
        }
        _ => {}
    }
    if let Some(pod) = whole.as_ref().filter(|whole| Builtin::Pod.is(&whole.kind))
        && let Some(node) = pod.text("/spec/nodeName")
        && let Ok(state) = node_state(cluster, node).await
    {
        evidence.node = Some(state);
        evidence.grace_is_over = pod
            .metadata
            .deletion_timestamp
            .is_some_and(|end| end < Timestamp::now());
        evidence.lines.push(format!("its node {node} is {state}"));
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
        .and_then(|it| it["manager"].as_str());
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
        evidence.contents_hit_webhook |= message.contains("failed calling webhook");
        evidence.has_contents |= name == "NamespaceContentRemaining";
        evidence.lines.push(excerpt(&format!("{name}: {message}")));
    }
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

/// Who recreates an object, and what to do about it.
pub async fn maker(cluster: &Cluster, object: &Object, deletes_owners: bool) -> String {
    let owner = object.owners.iter().max_by_key(|owner| owner.controller);
    match (owner, &object.manager) {
        (Some(owner), _) if deletes_owners => format!(
            "its owner is {} {}. Stop that in an earlier step",
            owner.kind, owner.name
        ),
        (Some(owner), _) => {
            format!(
                "its owner is {} {}. Set delete_owners = true, or delete that in an earlier step",
                owner.kind, owner.name
            )
        }
        (None, Some(manager)) => {
            format!("{manager} applies it. Suspend or delete that in an earlier step")
        }
        (None, None) => {
            let whole = cluster
                .refresh(&object.id, Detail::Whole)
                .await
                .ok()
                .flatten();
            let manager = whole
                .as_ref()
                .and_then(|whole| whole.text("/metadata/managedFields/0/manager"));
            format!(
                "its field manager is \"{}\". Stop that in an earlier step",
                excerpt(manager.unwrap_or("unknown"))
            )
        }
    }
}
