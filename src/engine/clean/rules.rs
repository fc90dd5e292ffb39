//! Reads what a clean-up must know beside the objects: the Helm releases, and where it runs itself.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;
use std::time::Duration;

use futures::{StreamExt, TryStreamExt, stream};
use teardown_support::process;
use tokio::time::timeout;

use crate::api::NamespacedName;
use crate::cluster::Cluster;
use crate::config::Cleaning;
use crate::engine::prepare::record;
use crate::helm::record::Status;
use crate::helm::storage;
use crate::observe::Unlisted;
use crate::rules::{CleanRules, StepError};

const LOOKUP_PATIENCE: Duration = Duration::from_secs(2);

pub async fn read(cluster: &Cluster, cleaning: &Cleaning) -> Result<CleanRules, StepError> {
    let read = |name: NamespacedName| async move {
        let installed = record(cluster, &name).await;
        match installed {
            // Whoever may list another namespace's records may still be refused one.
            Err(error)
                if !cleaning.covers(Some(name.namespace.as_str()))
                    && !error.api_error().is_some_and(|it| it.is_transient()) =>
            {
                Ok(None)
            }
            other => other.map(|it| {
                Some((
                    name,
                    it.filter(|it| it.release.status != Status::Uninstalled)?,
                ))
            }),
        }
    };
    let releases: Vec<_> = stream::iter(release_names(cluster, cleaning).await?)
        .map(read)
        .buffer_unordered(cluster.concurrency())
        .try_collect()
        .await?;
    Ok(CleanRules {
        cleaning: cleaning.clone(),
        releases: Arc::new(releases.into_iter().flatten().collect()),
        hostname: hostname(),
        api_addresses: api_addresses(cluster).await,
        stuck: HashSet::new(),
        streams: HashSet::new(),
        busy: HashSet::new(),
        disarming_tried: HashSet::new(),
        only_looks: true,
        pauses_all: false,
        without_manager: None,
    })
}

/// A list that is forbidden is left to the sweep, which names every missing right at once.
async fn release_names(
    cluster: &Cluster,
    cleaning: &Cleaning,
) -> Result<BTreeSet<NamespacedName>, Unlisted> {
    let named = cleaning.exact_namespaces().into_iter().flatten().map(Some);
    let namespaces: Vec<_> = [None].into_iter().chain(named).collect();
    match storage::releases(cluster, &namespaces).await {
        Ok(found) => Ok(found.latest.into_keys().collect()),
        Err((query, cause)) => Err(Unlisted { query, cause }),
    }
}

fn hostname() -> Option<String> {
    let name = std::env::var("HOSTNAME").unwrap_or_else(|_| process::hostname());
    Some(name.to_lowercase()).filter(|it| !it.is_empty())
}

/// A load balancer's status may have the address where the kubeconfig has a name.
async fn api_addresses(cluster: &Cluster) -> Vec<String> {
    let mut addresses = cluster.settings().hosts();
    if let Some(first) = addresses.first()
        && let Ok(Ok(found)) =
            timeout(LOOKUP_PATIENCE, tokio::net::lookup_host((first.clone(), 0))).await
    {
        addresses.extend(found.map(|it| it.ip().to_string()));
    }
    addresses
}
