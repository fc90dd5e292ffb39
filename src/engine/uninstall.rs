//! Reads what is tied to a guard's release.

use std::collections::BTreeSet;
use std::time::Duration;

use futures::{StreamExt, TryStreamExt, stream};

use crate::cluster::{ApiError, Cluster, Detail, Query, Trouble};
use crate::decide::StepError;
use crate::decide::uninstall::{Tie, Tied, Uninstall, cloud_ids};
use crate::observe::Unlisted;
use crate::observe::workloads::read_health;
use crate::plan::builtin::{Builtin, is_builtin_group};
use crate::plan::words::first_few;

/// How old discovery may be. The guard's own steps have just read it.
const RECENT: Duration = Duration::from_secs(30);
/// Each costs a request.
const MOST_CLOUD_IDS: usize = 200;

/// With a warning about the kinds that could not be listed.
pub async fn tied_objects(
    cluster: &Cluster,
    uninstall: &Uninstall<'_>,
) -> Result<(Vec<Tied>, Option<String>), StepError> {
    let served = cluster
        .served(RECENT)
        .await
        .map_err(StepError::undiscovered)?;
    let lists: Vec<_> = stream::iter(uninstall.lists(&served))
        .map(|query| list(cluster, uninstall, query))
        .buffer_unordered(cluster.concurrency())
        .try_collect()
        .await?;
    let (mut found, mut unread) = (uninstall.future_hooks(&served), BTreeSet::new());
    for (objects, failure) in lists {
        found.extend(objects);
        unread.extend(failure);
    }
    let warning = (!unread.is_empty()).then(|| {
        format!("it is unknown what the uninstall of {} leaves among {}, which could not be listed everywhere", uninstall.name, first_few(unread, 10))
    });
    Ok((found, warning))
}

/// Whoever may not list every namespace may still list the release's.
async fn list(
    cluster: &Cluster,
    uninstall: &Uninstall<'_>,
    query: Query,
) -> Result<(Vec<Tied>, Option<String>), Unlisted> {
    let judge = |it| uninstall.judge(&it);
    let cause = match cluster.list(&query, judge).await {
        Ok(listed) => return Ok((listed.items, None)),
        Err(cause) => cause,
    };
    let is_custom = !is_builtin_group(&query.kind.group);
    let is_the_servers = matches!(cause, ApiError::Send(_))
        || matches!(cause.trouble(), Trouble::NoAnswer | Trouble::Throttled);
    let near = match cause.trouble() {
        Trouble::NoSuchPath if is_custom => return Ok((Vec::new(), None)),
        _ if cause.is_transient() && (is_the_servers || !is_custom) => {
            return Err(Unlisted { query, cause });
        }
        Trouble::Forbidden if query.kind.namespaced && query.namespace.is_none() => {
            let home = Query::new(
                &query.kind,
                Some(uninstall.name.namespace.as_str()),
                query.detail,
            );
            cluster
                .list(&home, judge)
                .await
                .map(|it| it.items)
                .unwrap_or_default()
        }
        _ => Vec::new(),
    };
    Ok((near, Some(query.kind.to_string())))
}

/// One that cannot be read is taken to run.
pub async fn some_workload_runs(cluster: &Cluster, uninstall: &Uninstall<'_>) -> bool {
    for workload in &uninstall.installed.footprint.installation.workloads {
        if !read_health(cluster, workload)
            .await
            .is_ok_and(|it| it.0.is_dead())
        {
            return true;
        }
    }
    false
}

/// An object that cannot be read is still named, without them.
pub async fn add_cloud_ids(cluster: &Cluster, found: &mut [Tied]) {
    let may_have_one = |it: &&mut Tied| {
        !matches!(it.tie, Tie::Hook | Tie::Caller { .. }) && !it.object.is(Builtin::Secret)
    };
    let mut reads = Vec::new();
    for it in found.iter_mut().filter(may_have_one).take(MOST_CLOUD_IDS) {
        reads.push(async move {
            let mut whole = cluster.refresh(&it.object.id, Detail::Whole).await.ok()??;
            if let Some(volume) = whole
                .text("/spec/volumeName")
                .filter(|_| it.object.is(Builtin::PersistentVolumeClaim))
            {
                whole = cluster
                    .get(
                        Builtin::PersistentVolume.kind(),
                        None,
                        volume,
                        Detail::Whole,
                    )
                    .await
                    .ok()??;
            }
            it.cloud_ids = cloud_ids(&whole);
            Some(())
        });
    }
    futures::future::join_all(reads).await;
}
