//! Asks the cluster about the first object of each cause. What cannot be read is left out.

mod releases;
mod servers;
mod split;
pub mod standing;

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use futures::future::join_all;
use jiff::{SignedDuration, Timestamp};
use serde_json::Value;
use teardown_support::words::excerpt;
use teardown_support::words::first_few;

use crate::api::{Builtin, Kind, Span};
use crate::catalog;
use crate::cluster::{Cluster, Detail, Query, without_refusal};
use crate::config::Step;
use crate::helm::record::Status;
use crate::model::{Fetched, Health, Identity, PROTECT_ANNOTATION, Uid};
use crate::observe::api_services::{Unavailable, unavailable_api_services};
use crate::observe::controllers::read_health;
use crate::observe::nodes;
use crate::observe::pods::{self, BoundPod};
use crate::observe::volumes::Volume;
use crate::observe::webhooks::{
    WebhookBackend, conversion_webhook, dead_webhooks_over, unconvertible_contents, webhooks_named,
};
use crate::report::Blocker;
use crate::rules::explain::{Cause, Evidence, Symptom, WriteFailure};
use crate::rules::leftover::cloud_ids;

const PATIENCE: Duration = Duration::from_secs(5);
const MOST_CAUSES: usize = 20;
/// The namespace controller waits 5s before it begins, and as long again between its looks.
const RECENT: SignedDuration = SignedDuration::from_secs(30);

fn note_webhooks(evidence: &mut Evidence, webhooks: impl IntoIterator<Item = WebhookBackend>) {
    for it in webhooks {
        let home = it.home.object().id;
        evidence
            .lines
            .push(format!("the webhook {} of {home}: {}", it.name, it.backend));
        *evidence.webhook_is_dead.get_or_insert(false) |= it.is_dead;
        evidence.webhook_service_is_gone |= it.service_is_gone;
    }
}

async fn note_conversion(evidence: &mut Evidence, cluster: &Cluster, kind: &Kind) {
    if let Ok(Some(it)) = conversion_webhook(cluster, kind).await {
        evidence
            .lines
            .push(format!("the conversion webhook of {kind}: {}", it.backend));
        *evidence.conversion_is_dead.get_or_insert(false) |= it.is_dead;
    }
}

pub async fn investigate(cluster: &Cluster, step: &Step, causes: &mut Vec<Cause>) {
    gather_for_proof(cluster, step, causes).await;
    // What has a dead node behind it is the likeliest root cause.
    causes.sort_by_key(|it| !it.evidence.is_on_dead_node());
    let naming = servers::name(cluster, causes);
    let _ = tokio::time::timeout(PATIENCE, Box::pin(naming)).await;
}

/// All but who serves what, which reads every workload and role, and which no proof needs.
pub async fn gather_for_proof(cluster: &Cluster, step: &Step, causes: &mut Vec<Cause>) {
    let work = async {
        let of_pods = causes.iter().filter(|it| it.is(Builtin::Pod));
        let ids = of_pods
            .flat_map(|it| &it.objects)
            .map(|it| it.object.clone())
            .collect();
        let pods = &pods::read(cluster, ids).await.unwrap_or_default();
        split::split(cluster, pods, causes).await;
        let mut controllers = Vec::new();
        for controller in &step.controllers {
            let health = read_health(cluster, controller).await.ok();
            controllers.push((controller.to_string(), health.map(|it| it.0)));
        }
        let are_dead =
            !controllers.is_empty() && controllers.iter().all(|it| it.1 == Some(Health::NotReady));
        if are_dead && let Ok(nodes) = nodes::read(cluster).await {
            causes
                .iter_mut()
                .for_each(|it| it.evidence.dead_nodes.clone_from(&nodes.not_ready));
        }
        let controllers = &controllers;
        join_all(
            causes
                .iter_mut()
                .take(MOST_CAUSES)
                .map(|cause| examine(cluster, cause, pods, controllers)),
        )
        .await;
    };
    let _ = tokio::time::timeout(PATIENCE, work).await;
}

/// Who first wrote the object.
pub async fn field_manager(cluster: &Cluster, id: &Identity) -> Option<String> {
    let whole = cluster.refresh(id, Detail::Whole).await.ok()??;
    whole
        .text("/metadata/managedFields/0/manager")
        .map(String::from)
}

async fn examine(
    cluster: &Cluster,
    cause: &mut Cause,
    pods: &HashMap<Uid, BoundPod>,
    controllers: &[(String, Option<Health>)],
) {
    let Cause {
        symptom,
        objects,
        evidence,
    } = cause;
    let Some(Blocker { object: id, .. }) = objects.first() else {
        return;
    };
    let whole = cluster.refresh(id, Detail::Whole).await.ok().flatten();
    match (&*symptom, &whole) {
        (Symptom::WriteFailed { how, .. }, _) => match how {
            WriteFailure::WebhookDown(name) => {
                note_webhooks(
                    evidence,
                    webhooks_named(cluster, name, &id.kind)
                        .await
                        .unwrap_or_default(),
                );
            }
            WriteFailure::ConversionDown => note_conversion(evidence, cluster, &id.kind).await,
            _ => {}
        },
        (Symptom::Finalizers { finalizers, .. }, Some(whole)) => {
            evidence.missing_approval = catalog::missing_approval(&whole.kind, &whole.body);
            evidence.sync_in_flight = catalog::manager(&whole.kind)
                .and_then(|it| Some(&*it.in_flight(&whole.body)?.remedy));
            evidence.deletion_protection = catalog::deletion_protections(&whole.kind)
                .find(|it| it.applies_to(&whole.body))
                .map(|it| &*it.remedy);
            for (finalizer, _) in finalizers {
                describe_finalizer(finalizer, whole, evidence);
            }
        }
        (Symptom::Namespace { .. }, Some(whole)) => {
            examine_namespace(cluster, whole, evidence).await
        }
        (Symptom::NotDeleted, Some(whole)) => match releases::owner(cluster, whole).await {
            Some(head) if head.status.is_unfinished() => {
                evidence.release = Some(releases::with_hooks(cluster, &head).await);
            }
            Some(head) if head.status == Status::Deployed => {
                evidence.deployed_release = Some(head.name);
            }
            _ => {}
        },
        _ => {}
    }
    if let Some(whole) = &whole {
        describe_object(whole, evidence);
        examine_others_writes(cluster, symptom, whole, evidence).await;
    }
    if let Some(pod) = pods.get(&id.uid) {
        describe_pod(pod, evidence);
    }
    if matches!(
        symptom,
        Symptom::Finalizers { .. } | Symptom::StillHasFinalizers(_)
    ) {
        describe_controllers(controllers, evidence);
    }
    evidence.lines.extend(last_warning(cluster, id).await);
}

fn describe_object(whole: &Fetched, evidence: &mut Evidence) {
    let metadata = &whole.metadata;
    evidence.is_recent = (metadata.deletion_timestamp)
        .is_some_and(|it| Timestamp::now().duration_since(it) < RECENT);
    let marks = [
        ("annotate", &metadata.annotations),
        ("label", &metadata.labels),
    ];
    let marked = marks
        .into_iter()
        .filter(|it| it.1.contains_key(PROTECT_ANNOTATION));
    evidence.protection = marked.map(|it| it.0).collect();
    evidence.volume = Volume::of(whole);
    if evidence.volume.as_ref().is_some_and(|it| it.awaits_reclaim)
        && metadata.deletion_timestamp.is_none()
    {
        let ids = cloud_ids(whole).into_iter().map(|it| it.id).collect();
        describe_cloud_ids(ids, evidence);
    }
}

fn describe_cloud_ids(ids: Vec<String>, evidence: &mut Evidence) {
    for id in ids {
        if !evidence.cloud_ids.contains(&id) {
            evidence.cloud_ids.push(id);
        }
    }
}

fn describe_pod(bound: &BoundPod, evidence: &mut Evidence) {
    let Ok(state) = bound.node_state else { return };
    (evidence.node, evidence.awaits_kubelet) = (Some(state), bound.awaits_kubelet);
    evidence
        .lines
        .push(format!("its node {} is {state}", bound.node));
    let Some(end) = bound.pod.deletion_time else {
        return;
    };
    match Duration::try_from(end.duration_since(Timestamp::now())) {
        Ok(left) => {
            let left = Span::whole_seconds(left + Duration::from_secs(1));
            evidence
                .lines
                .push(format!("its grace period ends in {left}"));
        }
        Err(_) => evidence.grace_is_over = true,
    }
}

fn describe_controllers(controllers: &[(String, Option<Health>)], evidence: &mut Evidence) {
    let read: Vec<_> = controllers
        .iter()
        .filter_map(|(name, health)| Some((name, (*health)?)))
        .collect();
    if !read.is_empty() && read.len() == controllers.len() {
        evidence.controller_is_dead = Some(read.iter().all(|(_, health)| health.is_dead()));
        evidence.controller_is_missing = read.iter().all(|(_, health)| *health == Health::Absent);
    }
    if !evidence.dead_nodes.is_empty() {
        evidence.lines.insert(
            0,
            format!(
                "no answer from the node {}",
                first_few(&evidence.dead_nodes, 3)
            ),
        );
    }
    evidence.lines.extend(
        read.iter()
            .take(5)
            .map(|(name, health)| format!("the controller {name} {health}")),
    );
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
        note_webhooks(
            evidence,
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
            note_conversion(evidence, cluster, &kind).await;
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
    describe_cloud_ids(catalog::cloud_ids(finalizer, &whole.body), evidence);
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
        // It quotes whoever refused a delete, and does not say of which kind.
        let shown = without_refusal(message).unwrap_or(message.into());
        evidence.lines.push(excerpt(&format!("{name}: {shown}")));
        let failed = message.split("failed calling webhook \"").skip(1);
        let failed: BTreeSet<_> = failed
            .filter_map(|rest| Some(rest.split_once('"')?.0))
            .collect();
        for name in failed {
            note_webhooks(
                evidence,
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
    let reason = last.text("/reason").unwrap_or("Warning");
    Some(excerpt(&match Builtin::Secret.is(&id.kind) {
        // A policy engine's event may quote the object.
        true => format!("last warning event: {reason}"),
        false => format!("last warning event: {reason}: {}", last.text("/message")?),
    }))
}
