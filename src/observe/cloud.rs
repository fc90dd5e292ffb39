//! Reads what ties a cluster to its cloud. What may not be read is left out.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::Value;

use crate::api::{Builtin, Kind};
use crate::catalog;
use crate::catalog::clouds::{self, CloudName};
use crate::cluster::{Cluster, Detail, Query};
use crate::config::{Cleaning, Data};
use crate::model::cloud::{CloudFacts, SeenVolume};
use crate::model::{Fetched, Identity, image_name};

async fn all<T>(
    cluster: &Cluster,
    kind: &Arc<Kind>,
    detail: Detail,
    pick: impl Fn(Fetched) -> Option<T> + Sync,
) -> Option<Vec<T>> {
    let query = Query::new(kind, None, detail);
    Some(cluster.list(&query, pick).await.ok()?.items)
}

/// Also gives the nodes that an autoscaler made in no group.
pub async fn read(cluster: &Cluster, cleaning: &Cleaning) -> (CloudFacts, Vec<Arc<Identity>>) {
    let mut facts = CloudFacts::of_context(cluster.settings().context().unwrap_or_default());
    let node = |it: Fetched| {
        let region = it.metadata.label("topology.kubernetes.io/region");
        Some((
            CloudFacts::of_node(it.text("/spec/providerID")?, region),
            it.object().id,
        ))
    };
    let nodes = all(cluster, Builtin::Node.kind(), Detail::Whole, node)
        .await
        .unwrap_or_default();
    nodes.iter().for_each(|it| facts.merge(&it.0));
    if nodes.is_empty() && facts.cloud.is_none() {
        return (facts, Vec::new());
    }
    let mut pools = Vec::new();
    for kind in [Builtin::Deployment, Builtin::DaemonSet] {
        let containers = |it: Fetched| {
            let all = it.items("/spec/template/spec/containers").iter();
            Some(Vec::from_iter(
                all.map(|it| (settings(it), groupless_pools(it))),
            ))
        };
        for (told, its_pools) in all(cluster, kind.kind(), Detail::Whole, containers)
            .await
            .into_iter()
            .flatten()
            .flatten()
        {
            facts.merge(&told);
            pools.extend(its_pools);
        }
    }
    if facts.cloud.is_some() {
        add_identifiers(cluster, &mut facts, cleaning).await;
        facts.references = references(cluster, facts.cloud).await.unwrap_or_default();
    }
    let is_autoscaled = |id: &Arc<Identity>| {
        pools
            .iter()
            .any(|pool| id.name.starts_with(&format!("{pool}-")))
    };
    (
        facts,
        nodes
            .into_iter()
            .map(|it| it.1)
            .filter(is_autoscaled)
            .collect(),
    )
}

async fn references(cluster: &Cluster, cloud: Option<CloudName>) -> Option<BTreeSet<String>> {
    let references = &clouds::cloud(cloud?)?.references;
    let served = cluster.served(Duration::from_secs(30)).await.ok()?;
    let mut found = BTreeSet::new();
    for reference in references {
        let named = |it: Fetched| {
            let texts = reference.at.iter().flat_map(|path| path.texts(&it.body));
            let mut labels = it.metadata.labels.keys();
            labels
                .any(|key| reference.labelled.matches(key))
                .then(|| Vec::from_iter(texts.map(String::from)))
        };
        for kind in served.resolve(&reference.kind).unwrap_or_default() {
            let listed = all(cluster, &kind, Detail::Whole, named).await;
            found.extend(listed.into_iter().flatten().flatten());
        }
    }
    Some(found)
}

async fn add_identifiers(cluster: &Cluster, facts: &mut CloudFacts, cleaning: &Cleaning) {
    let balancer = |it: Fetched| {
        (it.text("/spec/type") == Some("LoadBalancer")).then(|| it.metadata.uid.0.to_string())
    };
    let marked = |it: Fetched| it.is_marked_protected().then_some(it.metadata.name);
    let protected = |it: Fetched| it.is_protected().then(|| it.metadata.uid.0.to_string());
    let (namespaces, claims) = tokio::join!(
        all(cluster, Builtin::Namespace.kind(), Detail::Metadata, marked),
        all(
            cluster,
            Builtin::PersistentVolumeClaim.kind(),
            Detail::Metadata,
            protected
        )
    );
    let claim_may_go = |volume: &Fetched| {
        let (namespace, uid) = (
            volume.text("/spec/claimRef/namespace")?,
            volume.text("/spec/claimRef/uid")?,
        );
        Some(
            cleaning.covers(Some(namespace))
                && namespaces.as_ref()?.iter().all(|it| it != namespace)
                && claims.as_ref()?.iter().all(|it| it != uid),
        )
    };
    let volume = |it: Fetched| {
        Some(SeenVolume {
            handle: it
                .text("/spec/csi/volumeHandle")
                .or(it.text("/spec/awsElasticBlockStore/volumeID"))?
                .into(),
            is_kept: cleaning.data == Data::Keep
                || claim_may_go(&it) != Some(true)
                || it.is_protected()
                || it.text("/spec/persistentVolumeReclaimPolicy") != Some("Delete"),
            name: it.metadata.name,
        })
    };
    let (services, volumes, home, ingress) = tokio::join!(
        all(cluster, Builtin::Service.kind(), Detail::Whole, balancer),
        all(
            cluster,
            Builtin::PersistentVolume.kind(),
            Detail::Whole,
            volume
        ),
        cluster.get(
            Builtin::Namespace.kind(),
            None,
            "kube-system",
            Detail::Metadata
        ),
        cluster.get(
            Builtin::ConfigMap.kind(),
            Some("kube-system"),
            "ingress-uid",
            Detail::Whole
        ),
    );
    (facts.is_partial, facts.seen_at) = (
        services.is_none() || volumes.is_none(),
        Some(Timestamp::now()),
    );
    facts.service_uids.extend(services.into_iter().flatten());
    facts.volumes.extend(volumes.into_iter().flatten());
    facts.created_at = home
        .ok()
        .flatten()
        .and_then(|it| it.metadata.creation_timestamp);
    facts.ingress_uid = ingress
        .ok()
        .flatten()
        .and_then(|it| it.text("/data/uid").map(String::from));
}

fn words(container: &Value) -> impl Iterator<Item = &str> {
    let lists = ["command", "args"]
        .into_iter()
        .filter_map(|it| container[it].as_array());
    lists.flatten().filter_map(Value::as_str)
}

/// Of a flag or a variable.
fn values<'a>(container: &'a Value, name: &'a str) -> impl Iterator<Item = &'a str> {
    let of_flags = words(container).filter_map(move |it| it.strip_prefix(name)?.strip_prefix('='));
    let variables = container["env"]
        .as_array()
        .into_iter()
        .flatten()
        .filter(move |it| it["name"] == name);
    of_flags
        .chain(variables.filter_map(|it| it["value"].as_str()))
        .filter(|it| !it.is_empty() && !it.contains("$("))
}

fn settings(container: &Value) -> CloudFacts {
    let image = image_name(container).unwrap_or_default();
    let Some(known) = catalog::all(|file| &file.cloud_settings).find(|it| it.image.matches(image))
    else {
        return CloudFacts::default();
    };
    let value =
        |name: &Option<String>| values(container, name.as_deref()?).next().map(String::from);
    CloudFacts {
        cluster_name: value(&known.cluster_name),
        network: value(&known.network),
        has_own_interfaces: known.makes_interfaces,
        ..CloudFacts::default()
    }
}

fn groupless_pools(container: &Value) -> Vec<String> {
    let image = image_name(container).unwrap_or_default();
    let known = catalog::all(|file| &file.groupless_autoscalers)
        .filter(|it| it.image.matches(image) && words(container).any(|word| word == it.with_flag));
    let pools = known.flat_map(|it| values(container, &it.pool_flag));
    pools
        .filter_map(|it| it.rsplit(':').next())
        .map(String::from)
        .collect()
}
