//! Looks for what stands in a destroy's way without being terminating: unfinished Helm releases,
//! volumes that nobody reclaims, and dead webhooks.

use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use teardown_support::words::excerpt;
use tokio::time::timeout;

use super::{investigate, releases};
use crate::api::{Builtin, Glob, Kind};
use crate::cluster::{ApiError, Cluster, Detail, Trouble};
use crate::config::Step;
use crate::helm::storage::{self, Head};
use crate::model::{Fetched, Object};
use crate::observe::{hook_runs, refusing, volumes};
use crate::render::{advice, standing};
use crate::report::{Blockage, Blocker};
use crate::rules::explain::{Cause, Evidence, Symptom};

const PATIENCE: Duration = Duration::from_secs(30);
/// A log comes from the node, which may be dead.
const HOOK_PATIENCE: Duration = Duration::from_secs(5);
const MOST_HOOKS: usize = 3;

#[derive(Clone, Copy)]
pub enum Extent<'a> {
    /// In one namespace, or in all.
    Everything(Option<&'a str>),
    Object {
        kind: &'a Arc<Kind>,
        namespace: &'a str,
        name: &'a Glob,
    },
}

pub struct StandingBlockers {
    pub blockages: Vec<Blockage>,
    pub warnings: Vec<String>,
    pub is_complete: bool,
}

struct StandingSearch<'a> {
    cluster: &'a Cluster,
    extent: Extent<'a>,
    going: &'a [Object],
}

/// What is `going` has been explained already.
pub async fn find(cluster: &Cluster, extent: Extent<'_>, going: &[Object]) -> StandingBlockers {
    let search = StandingSearch {
        cluster,
        extent,
        going,
    };
    let (releases, volumes, webhooks) = tokio::join!(
        timeout(PATIENCE, Box::pin(search.releases())),
        timeout(PATIENCE, Box::pin(search.volumes())),
        timeout(PATIENCE, Box::pin(search.webhooks())),
    );
    let mut found = StandingBlockers {
        blockages: Vec::new(),
        warnings: Vec::new(),
        is_complete: true,
    };
    for (what, outcome) in [
        ("Helm releases", releases),
        ("volumes", volumes),
        ("webhooks", webhooks),
    ] {
        let (cause, is_forbidden) = match outcome {
            Ok(Ok(blockages)) => {
                found.blockages.extend(blockages);
                continue;
            }
            Ok(Err(cause)) => (cause.to_string(), *cause.trouble() == Trouble::Forbidden),
            Err(_) => ("it took too long".into(), false),
        };
        // Whoever has rights in one namespace can still be told about that one.
        found.is_complete &= is_forbidden && !matches!(extent, Extent::Everything(None));
        found
            .warnings
            .push(format!("the {what} could not be checked: {cause}"));
    }
    found
}

impl StandingSearch<'_> {
    /// The namespace all of whose contents are asked about, or `Some(None)` for all of them.
    fn area(&self) -> Option<Option<&str>> {
        match self.extent {
            Extent::Everything(namespace) => Some(namespace),
            Extent::Object { kind, name, .. } => name
                .exact()
                .filter(|_| Builtin::Namespace.is(kind))
                .map(Some),
        }
    }

    /// The one object that is asked about, unless it is terminating.
    async fn live_object(&self) -> Result<Option<Fetched>, ApiError> {
        let Extent::Object {
            kind,
            namespace,
            name,
        } = self.extent
        else {
            return Ok(None);
        };
        let Some(name) = name.exact() else {
            return Ok(None);
        };
        let namespace = kind.namespaced.then_some(namespace);
        let found = self
            .cluster
            .get(kind, namespace, name, Detail::Metadata)
            .await?;
        Ok(found.filter(|it| it.metadata.deletion_timestamp.is_none()))
    }

    async fn releases(&self) -> Result<Vec<Blockage>, ApiError> {
        let cluster = self.cluster;
        let mut heads = Vec::new();
        if let Some(namespace) = self.area() {
            let found = storage::releases(cluster, &[namespace])
                .await
                .map_err(|it| it.1)?;
            if let Some(refusal) = found.refusal.filter(|_| found.latest.is_empty()) {
                return Err(refusal);
            }
            heads.extend(
                found
                    .latest
                    .into_values()
                    .filter(|it| it.status.is_unfinished()),
            );
        } else if let Some(object) = self.live_object().await? {
            heads.extend(releases::unfinished_owner(cluster, &object).await);
        }
        Ok(join_all(heads.iter().map(|it| self.release(it))).await)
    }

    async fn release(&self, head: &Head) -> Blockage {
        let (release, mut lines) = (releases::with_hooks(self.cluster, head).await, Vec::new());
        for hook in release.hooks.iter().take(MOST_HOOKS) {
            let reading = hook_runs::describe(self.cluster, &hook.object, &mut lines);
            let cause = match timeout(HOOK_PATIENCE, reading).await {
                Ok(Ok(())) => continue,
                Ok(Err(cause)) => cause.to_string(),
                Err(_) => "it took too long".into(),
            };
            lines.push(excerpt(&format!(
                "the log of {} could not be read: {cause}",
                hook.object.name
            )));
        }
        standing::release(&release, head.record.clone(), lines)
    }

    async fn volumes(&self) -> Result<Vec<Blockage>, ApiError> {
        let (extent, area) = (self.extent, self.area());
        let is_storage = |kind: &Kind| {
            Builtin::PersistentVolume.is(kind) || Builtin::PersistentVolumeClaim.is(kind)
        };
        if area.is_none() && !matches!(extent, Extent::Object { kind, .. } if is_storage(kind)) {
            return Ok(Vec::new());
        }
        let wanted = |volume: &Fetched, home: &str, claim: &str| match (area, extent) {
            (Some(namespace), _) | (None, Extent::Everything(namespace)) => {
                namespace.is_none_or(|it| it == home)
            }
            (
                None,
                Extent::Object {
                    kind,
                    namespace,
                    name,
                },
            ) => match kind.namespaced {
                true => namespace == home && name.matches(claim),
                false => name.matches(&volume.metadata.name),
            },
        };
        let mut ids = volumes::unreclaimed(self.cluster, wanted).await?;
        ids.retain(|id| !self.going.iter().any(|it| *it.uid() == id.uid));
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let blocker = |object| Blocker {
            cloud_ids: Vec::new(),
            object,
            holds_up: Vec::new(),
        };
        let mut causes = vec![Cause {
            symptom: Symptom::NotDeleted,
            objects: ids.into_iter().map(blocker).collect(),
            evidence: Evidence::default(),
        }];
        let step = Step::looking_at(Vec::new());
        investigate(self.cluster, &step, &mut causes).await;
        Ok(advice::blockages(causes, &step, advice::Audience::Why))
    }

    async fn webhooks(&self) -> Result<Vec<Blockage>, ApiError> {
        let mut found = Vec::new();
        if let Some(object) = self.live_object().await? {
            found.extend(refusing::over_object(self.cluster, &object).await?);
        }
        if let Some(namespace) = self.area() {
            found.extend(refusing::within(self.cluster, namespace).await?);
        }
        // One configuration has one way out.
        found.sort_by(|a, b| a.configuration.uid.cmp(&b.configuration.uid));
        found.dedup_by(|a, b| a.configuration == b.configuration);
        Ok(found.into_iter().map(standing::webhook).collect())
    }
}
