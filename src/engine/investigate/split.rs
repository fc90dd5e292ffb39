//! Splits the causes whose objects look alike in a list, and yet need different advice.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, HashMap};

use futures::{StreamExt, stream};
use jiff::Timestamp;

use super::releases;
use crate::api::{Builtin, NamespacedName};
use crate::cluster::{Cluster, Detail};
use crate::model::{Fetched, Uid};
use crate::observe::pods::BoundPod;
use crate::observe::volumes::Volume;
use crate::rules::explain::{Cause, Symptom, has_lasted};

/// The rest are taken to be like the first.
const MOST_READ: usize = 200;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Circumstance {
    Pod {
        within_grace: bool,
        awaits_kubelet: bool,
        /// The state of a pod's node, and whether that has lasted.
        node: Option<(String, bool)>,
    },
    Namespace {
        conditions: Vec<String>,
        finalizers: String,
    },
    Volume(Option<Volume>),
    /// Its release, if that is unfinished.
    Release(Option<NamespacedName>),
    Unread,
}

pub async fn split(cluster: &Cluster, pods: &HashMap<Uid, BoundPod>, causes: &mut Vec<Cause>) {
    for position in (0..causes.len()).rev() {
        let cause = &causes[position];
        let circumstances = match cause.symptom {
            _ if cause.objects.len() < 2 => continue,
            Symptom::WriteFailed { .. } | Symptom::NotReached => continue,
            _ if cause.is(Builtin::Pod) => {
                let found = cause.objects.iter().map(|it| pods.get(&it.object.uid));
                found
                    .map(|it| it.map_or(Circumstance::Unread, of_pod))
                    .collect()
            }
            Symptom::Namespace { .. } => of_namespaces(cluster, cause).await,
            _ if cause.is(Builtin::PersistentVolume) => {
                let judge = |it: Fetched| Circumstance::Volume(Volume::of(&it));
                judged(read(cluster, cause, Detail::Whole).await, judge)
            }
            Symptom::NotDeleted => of_releases(cluster, cause).await,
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
    judged(read(cluster, cause, Detail::Whole).await, judge)
}

async fn of_releases(cluster: &Cluster, cause: &Cause) -> Vec<Circumstance> {
    let objects = read(cluster, cause, Detail::Metadata).await;
    let mut unfinished = BTreeMap::new();
    for object in objects.iter().flatten() {
        if let Entry::Vacant(entry) = unfinished.entry(releases::stamp(object)) {
            entry.insert(releases::unfinished_owner(cluster, object).await.is_some());
        }
    }
    judged(objects, |it| {
        let release = releases::stamp(&it);
        let is_unfinished = unfinished.get(&release) == Some(&true);
        Circumstance::Release(release.filter(|_| is_unfinished))
    })
}

fn judged(
    objects: Vec<Option<Fetched>>,
    judge: impl Fn(Fetched) -> Circumstance,
) -> Vec<Circumstance> {
    let objects = objects.into_iter();
    objects
        .map(|it| it.map_or(Circumstance::Unread, &judge))
        .collect()
}

async fn read(cluster: &Cluster, cause: &Cause, detail: Detail) -> Vec<Option<Fetched>> {
    let ids: Vec<_> = cause
        .objects
        .iter()
        .take(MOST_READ)
        .map(|it| it.object.clone())
        .collect();
    stream::iter(ids)
        .map(|id| async move { cluster.refresh(&id, detail).await.ok().flatten() })
        .buffered(cluster.concurrency())
        .collect()
        .await
}
