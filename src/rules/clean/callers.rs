//! Webhooks and APIServices that would outlive their Service, and then fail the rest of the destroy.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Value, json};

use super::analysis::Analysis;
use super::decision::Decision;
use super::topology::Index;
use super::traits::{Call, KindDetails};
use crate::api::{Builtin, Kind};
use crate::model::FAILED_CLOSED_ANNOTATION;
use crate::model::{Fetched, Identity, Object, Rule, Webhook};

/// Both are shared by the whole cluster, so only the clean-up of a whole cluster has any.
#[derive(Debug, Default)]
pub struct Callers {
    /// Their webhooks are to let a request pass when they do not answer. A denial still counts.
    pub webhooks: Vec<Object>,
    /// No chart has them, and one whose Service has gone hangs every namespace.
    pub api_services: Vec<Arc<Identity>>,
}

impl Callers {
    pub(super) fn of(analysis: &Analysis<'_>, decision: &Decision<'_, '_>) -> Self {
        let Analysis {
            rules,
            topology,
            afterwards,
            ..
        } = analysis;
        let is_deleted_later = |it: Index| afterwards.deleted_by(it).is_some();
        let requests = later_requests(analysis, decision);
        let mut found = Self::default();
        for index in topology.indices().filter(|_| rules.cleaning.covers(None)) {
            let vertex = &topology[index];
            let Some(KindDetails::Calls(calls)) = vertex.details() else {
                continue;
            };
            let backend = |call: &Call| {
                let mut named = topology.named(&call.namespace, &call.service);
                named.find(|it| topology[*it].is(Builtin::Service) && is_deleted_later(*it))
            };
            let intercepts = |call: &Call| {
                Rule::all_in(&call.rules).any(|rule| {
                    let mut requests = requests.iter();
                    requests.any(|((operation, _), kind)| {
                        rule.matches_operation(operation) && rule.matches_kind(kind)
                    })
                })
            };
            // A hook may use it, or be what removes it.
            let has_no_hook = |service: Index| {
                let release = topology[service].traits.release.as_deref();
                release
                    .and_then(|it| rules.releases.get(it))
                    .is_some_and(|it| it.hook_pods.is_empty())
            };
            if decision.staying.is_barred(index) || decision.going.contains(&index) {
                continue;
            } else if !vertex.is(Builtin::APIService) {
                let would_fail = calls
                    .iter()
                    .any(|it| backend(it).is_some() && intercepts(it));
                found
                    .webhooks
                    .extend(would_fail.then(|| vertex.object.clone()));
            } else if !is_deleted_later(index)
                && requests.contains_key(&("DELETE", Builtin::Namespace.kind().to_string()))
                && calls.iter().filter_map(backend).any(has_no_hook)
            {
                found.api_services.push(vertex.object.id.clone());
            }
        }
        found
    }
}

/// The operations of the rest of the destroy, each with its kind.
fn later_requests<'a>(
    analysis: &Analysis<'a>,
    decision: &Decision<'_, '_>,
) -> BTreeMap<(&'static str, String), &'a Kind> {
    let (mut requests, topology) = (BTreeMap::new(), &analysis.topology);
    let mut add = |operation, kind: &'a Kind| requests.insert((operation, kind.to_string()), kind);
    let is_later =
        |it: &Index| analysis.afterwards.deleted_by(*it).is_some() && !decision.going.contains(it);
    for object in topology
        .indices()
        .filter(is_later)
        .map(|it| topology[it].object)
    {
        add("DELETE", &object.id.kind);
        if !object.finalizers.is_empty() {
            add("UPDATE", &object.id.kind);
        }
    }
    // Helm marks a release's record before it deletes anything, and then deletes that too.
    add("UPDATE", Builtin::Secret.kind());
    add("DELETE", Builtin::Secret.kind());
    if decision.judge.hook_pods().next().is_some() {
        add("CREATE", Builtin::Job.kind());
        add("CREATE", Builtin::Pod.kind());
    }
    requests
}

/// The merge patch that undoes [`failing_open`], if there is anything to undo.
pub fn failing_closed(configuration: &Fetched) -> Option<Value> {
    let names = configuration
        .metadata
        .annotation(FAILED_CLOSED_ANNOTATION)?;
    let restored = |webhook: Webhook<'_>| {
        let mut entry = webhook.entry.clone();
        if names.split(',').any(|it| it == webhook.name()) {
            entry["failurePolicy"] = "Fail".into();
        }
        entry
    };
    let webhooks = Vec::from_iter(Webhook::all_in(configuration).map(restored));
    Some(
        json!({"metadata": {"annotations": {FAILED_CLOSED_ANNOTATION: null}}, "webhooks": webhooks}),
    )
}

/// The merge patch for a webhook configuration.
pub fn failing_open(configuration: &Fetched) -> Value {
    let (mut webhooks, mut names) = (Vec::new(), Vec::new());
    names.extend(configuration.metadata.annotation(FAILED_CLOSED_ANNOTATION));
    for webhook in Webhook::all_in(configuration) {
        names.extend(webhook.fails_closed().then(|| webhook.name()));
        let mut entry = webhook.entry.clone();
        entry["failurePolicy"] = "Ignore".into();
        webhooks.push(entry);
    }
    json!({"metadata": {"annotations": {FAILED_CLOSED_ANNOTATION: names.join(",")}}, "webhooks": webhooks})
}
