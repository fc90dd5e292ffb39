//! Splits the causes whose objects look alike in a list, and yet need different advice.

use std::collections::{BTreeMap, HashMap};

use futures::{StreamExt, stream};
use jiff::Timestamp;

use crate::cluster::{Cluster, Detail};
use crate::decide::explain::{Cause, Symptom, has_lasted};
use crate::observe::pods::BoundPod;
use crate::plan::builtin::Builtin;
use crate::plan::object::{Fetched, Uid};

/// The rest are taken to be like the first.
const MOST_NAMESPACES_READ: usize = 200;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Circumstance {
    Pod {
        within_grace: bool,
        awaits_kubelet: bool,
        /// With whether it has been so for long.
        node: Option<(String, bool)>,
    },
    Namespace {
        conditions: Vec<String>,
        finalizers: String,
    },
    Unread,
}

pub async fn split(cluster: &Cluster, pods: &HashMap<Uid, BoundPod>, causes: &mut Vec<Cause>) {
    for position in (0..causes.len()).rev() {
        let cause = &causes[position];
        let circumstances = match cause.symptom {
            _ if cause.objects.len() < 2 => continue,
            Symptom::PodNotStopped { .. } | Symptom::Finalizers { .. }
                if cause.is(Builtin::Pod) =>
            {
                let found = cause.objects.iter().map(|it| pods.get(&it.object.uid));
                found
                    .map(|it| it.map_or(Circumstance::Unread, of_pod))
                    .collect()
            }
            Symptom::Namespace { .. } => of_namespaces(cluster, cause).await,
            _ => continue,
        };
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for (index, object) in cause.objects.iter().enumerate() {
            let circumstance = circumstances.get(index).or(circumstances.first());
            groups.entry(circumstance).or_default().push(object.clone());
        }
        let part = |objects| Cause {
            symptom: cause.symptom.clone(),
            objects,
            evidence: cause.evidence.clone(),
        };
        let parts: Vec<_> = groups.into_values().map(part).collect();
        causes.splice(position..=position, parts);
    }
}

fn of_pod(bound: &BoundPod) -> Circumstance {
    let now = Timestamp::now();
    Circumstance::Pod {
        within_grace: bound.pod.deletion_time.is_some_and(|end| end >= now),
        awaits_kubelet: bound.awaits_kubelet,
        node: bound
            .node_state
            .as_ref()
            .ok()
            .map(|it| (it.to_string(), has_lasted(*it, now))),
    }
}

async fn of_namespaces(cluster: &Cluster, cause: &Cause) -> Vec<Circumstance> {
    let judge = |namespace: Fetched| Circumstance::Namespace {
        conditions: (namespace.items("/status/conditions").iter())
            .filter(|it| it["status"] == "True")
            .map(|it| it["type"].to_string())
            .collect(),
        finalizers: namespace.body["spec"]["finalizers"].to_string(),
    };
    let ids: Vec<_> = cause
        .objects
        .iter()
        .take(MOST_NAMESPACES_READ)
        .map(|it| it.object.clone())
        .collect();
    stream::iter(ids)
        .map(|id| async move {
            cluster
                .refresh(&id, Detail::Whole)
                .await
                .ok()
                .flatten()
                .map_or(Circumstance::Unread, judge)
        })
        .buffered(cluster.concurrency())
        .collect()
        .await
}
