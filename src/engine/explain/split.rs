//! Splits the findings whose objects look alike in a list, and yet need different advice.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use futures::{StreamExt, stream};
use jiff::Timestamp;

use super::Finding;
use super::symptom::Symptom;
use crate::cluster::{Cluster, Detail};
use crate::engine::repair::{NodeState, node_state};
use crate::plan::object::Fetched;

/// The rest are taken to be like the first.
const MOST_READ: usize = 200;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Circumstance {
    Pod {
        within_grace: bool,
        node_is_live: bool,
    },
    Namespace {
        conditions: Vec<String>,
        finalizers: String,
    },
    Unread,
}

pub async fn split(cluster: &Cluster, findings: &mut Vec<Finding>) {
    for position in (0..findings.len()).rev() {
        let finding = &findings[position];
        if finding.objects.len() < 2
            || !matches!(
                finding.symptom,
                Symptom::PodNotStopped | Symptom::Namespace { .. }
            )
        {
            continue;
        }
        let circumstances = circumstances(cluster, finding).await;
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for (index, object) in finding.objects.iter().enumerate() {
            let circumstance = circumstances.get(index).or(circumstances.first());
            groups.entry(circumstance).or_default().push(object.clone());
        }
        let part = |objects| Finding {
            symptom: finding.symptom.clone(),
            objects,
            evidence: finding.evidence.clone(),
        };
        let parts: Vec<_> = groups.into_values().map(part).collect();
        findings.splice(position..=position, parts);
    }
}

async fn circumstances(cluster: &Cluster, finding: &Finding) -> Vec<Circumstance> {
    let ids = finding.objects.iter().take(MOST_READ);
    let ids: Vec<_> = ids.map(|it| it.object.clone()).collect();
    let objects: Vec<_> = stream::iter(ids)
        .map(|id| async move { cluster.refresh(&id, Detail::Whole).await.ok().flatten() })
        .buffered(cluster.concurrency())
        .collect()
        .await;
    let node_of = |pod: &Fetched| pod.text("/spec/nodeName").map(String::from);
    let nodes: BTreeSet<_> = objects.iter().flatten().filter_map(node_of).collect();
    let states: HashMap<_, _> = stream::iter(nodes)
        .map(|node| async move { (node.clone(), node_state(cluster, &node).await.ok()) })
        .buffer_unordered(cluster.concurrency())
        .collect()
        .await;
    let now = Timestamp::now();
    let judge = |object: &Option<Fetched>| match object {
        None => Circumstance::Unread,
        Some(pod) if finding.symptom == Symptom::PodNotStopped => Circumstance::Pod {
            within_grace: pod
                .metadata
                .deletion_timestamp
                .is_some_and(|end| end >= now),
            node_is_live: node_of(pod).and_then(|node| states[&node]) == Some(NodeState::Ready),
        },
        Some(namespace) => Circumstance::Namespace {
            conditions: (namespace.items("/status/conditions").iter())
                .filter(|it| it["status"] == "True")
                .map(|it| it["type"].to_string())
                .collect(),
            finalizers: namespace.body["spec"]["finalizers"].to_string(),
        },
    };
    objects.iter().map(judge).collect()
}
