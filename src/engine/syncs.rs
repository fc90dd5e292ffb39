//! Finds and ends the syncs that GitOps objects are in.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::context::Context;
use super::write;
use crate::catalog::{self, InFlight};
use crate::cluster::{Cluster, Detail, Query};
use crate::model::{Fetched, Identity};
use crate::rules::undo;

/// A sync applies first and then waits, so one that goes on for longer puts nothing back.
const APPLYING: Duration = Duration::from_secs(10);
const POLL: Duration = Duration::from_millis(500);

pub struct RunningSync {
    pub manager: Fetched,
    pub rule: &'static InFlight,
}

fn rule(object: &Fetched) -> Option<&'static InFlight> {
    catalog::manager(&object.kind)?.in_flight(&object.body)
}

/// Of all objects of the same kinds as these. What cannot be listed is left out.
pub async fn in_flight(
    cluster: &Cluster,
    like: impl Iterator<Item = &Identity>,
) -> Vec<RunningSync> {
    let mut places = BTreeMap::<_, (_, BTreeSet<_>)>::new();
    for id in like.filter(|it| catalog::manager(&it.kind).is_some_and(|it| it.may_be_in_flight())) {
        let place = places
            .entry(id.kind.to_string())
            .or_insert((&id.kind, BTreeSet::new()));
        place.1.insert(id.namespace.as_deref());
    }
    let mut found = Vec::new();
    for (kind, namespaces) in places.into_values() {
        let list = |namespace| async move {
            let pick = |manager| {
                Some(RunningSync {
                    rule: rule(&manager)?,
                    manager,
                })
            };
            cluster
                .list(&Query::new(kind, namespace, Detail::Whole), pick)
                .await
        };
        if let Ok(listed) = list(None).await {
            found.extend(listed.items);
            continue;
        }
        for namespace in namespaces {
            found.extend(list(namespace).await.into_iter().flat_map(|it| it.items));
        }
    }
    found
}

impl RunningSync {
    /// If that fails, the step's own failure says what it waits for.
    pub async fn stop(&self, cx: Context<'_>) {
        let stop = |current: &Fetched| {
            let rule = rule(current)?;
            let mut patch = rule.stop.clone()?;
            if let Some(cleared) = &rule.clears {
                undo::record(&mut patch, current, cleared);
            }
            Some(patch)
        };
        let id = self.manager.object().id;
        if self.rule.stop.is_some()
            && let Err(error) = write::change_setting(cx, &id, stop).await
        {
            cx.warn(format!("the sync of {id} could not be ended: {error}"));
        }
    }
}

/// A pause does not end a sync that has begun, and its retries would put back what is deleted next.
pub async fn end_after_pause(cx: Context<'_>, paused: &[Arc<Identity>]) {
    let (uids, until) = (
        HashSet::<_>::from_iter(paused.iter().map(|it| &it.uid)),
        Instant::now() + APPLYING,
    );
    loop {
        let mut syncs = in_flight(&cx.writer, paused.iter().map(|it| &**it)).await;
        syncs.retain(|it| uids.contains(&it.manager.metadata.uid));
        for sync in &syncs {
            sync.stop(cx).await;
        }
        if syncs.is_empty() || Instant::now() >= until {
            return;
        }
        sleep(POLL).await;
    }
}
