//! Waits until a release can be used: deployed, rolled out, served and answering.

pub mod error;
mod look;
mod probe;
mod rules;
mod sample;
mod webhook;

use std::time::Duration;

use futures::future::{join, join_all, try_join_all};
use teardown_support::retry::Backoff;
use tokio::time::{sleep, timeout};

use super::record::{Release, Status};
use super::storage::{self, StorageError};
use crate::api::{Builtin, NamespacedName, Span};
use crate::cluster::{Cluster, Detail, Query, Trouble, Writer};
use crate::helm::readiness::error::{NotReady, ReadyError};
use look::{AwaitedObject, Cue, Unready};

/// A watch covers one blocker, and something else may end it: a webhook moved to another Service.
const RECHECK: Duration = Duration::from_secs(15);
/// A rollout changes its status many times a second.
const SHORTEST_ROUND: Duration = Duration::from_millis(50);
const TIME_TO_EXPLAIN: Duration = Duration::from_secs(3);
const NO_ANSWER: &str = "the API server, or a webhook that it called, did not answer in time";

/// Returns once the release is ready, with the webhooks that no dry run could reach. It writes
/// nothing but dry runs, so it may be dropped at any point.
pub async fn wait(
    writer: Writer<'_>,
    release: &NamespacedName,
    limit: Duration,
) -> Result<Vec<NotReady>, ReadyError> {
    let mut wait = Wait {
        writer,
        release,
        objects: Vec::new(),
        configurations: Vec::new(),
        blockers: vec![about(release, NO_ANSWER)],
    };
    if let Ok(outcome) = timeout(limit, wait.run()).await {
        return outcome;
    }
    // Only the first blocker was watched, so what is known of the others may be old.
    if !wait.objects.is_empty()
        && let Ok(Ok(Some(unproven))) = timeout(TIME_TO_EXPLAIN, wait.look()).await
    {
        return Ok(unproven);
    }
    let explained = wait.blockers.iter().map(|blocker| async {
        let explained = timeout(TIME_TO_EXPLAIN, blocker.explained(&writer));
        explained.await.unwrap_or_else(|_| blocker.finding.clone())
    });
    Err(ReadyError::TimedOut {
        waited: Span(limit),
        findings: join_all(explained).await,
    })
}

struct Wait<'a> {
    writer: Writer<'a>,
    release: &'a NamespacedName,
    /// The parts of the release that have not been seen ready yet.
    objects: Vec<AwaitedObject>,
    configurations: Vec<AwaitedObject>,
    blockers: Vec<Unready>,
}

impl Wait<'_> {
    async fn run(&mut self) -> Result<Vec<NotReady>, ReadyError> {
        let (cluster, release) = (self.writer.cluster(), self.release);
        let mut record = Record::read(cluster, release).await?;
        loop {
            record = match &record.parts {
                Err(why) => {
                    self.objects.clear();
                    self.blockers = vec![about(release, why)];
                    record.next(cluster, release).await?
                }
                Ok(parts) => tokio::select! {
                    outcome = self.until_ready(parts) => return outcome,
                    next = record.next(cluster, release) => next?,
                },
            };
        }
    }

    async fn until_ready(&mut self, parts: &[AwaitedObject]) -> Result<Vec<NotReady>, ReadyError> {
        (self.configurations, self.objects) =
            parts.iter().cloned().partition(AwaitedObject::has_webhooks);
        self.blockers = vec![about(self.release, NO_ANSWER)];
        let mut backoff = Backoff::default();
        loop {
            if let Some(unproven) = self.look().await? {
                return Ok(unproven);
            }
            // All must become ready, so one is enough to watch.
            match self.blockers.iter().find_map(|it| it.cue.clone()) {
                Some((query, version)) => {
                    let changed = timeout(RECHECK, self.writer.changed(query, version));
                    let _ = join(changed, sleep(SHORTEST_ROUND)).await;
                }
                None => backoff.pause().await,
            }
        }
    }

    /// The unproven webhooks, if all is ready. Webhooks come last, so their answer is the freshest.
    async fn look(&mut self) -> Result<Option<Vec<NotReady>>, ReadyError> {
        let found = try_join_all(self.objects.iter().map(|it| it.look(&self.writer))).await?;
        let mut blocked = found.iter().map(Option::is_some);
        self.objects.retain(|_| blocked.next() == Some(true));
        if !found.is_empty() {
            self.blockers = found.into_iter().flatten().collect();
        }
        if !self.objects.is_empty() {
            return Ok(None);
        }
        if self.blockers.is_empty() {
            // What is reported if a call hangs until the time is up.
            self.blockers = vec![about(self.release, NO_ANSWER)];
        }
        let home = self.release.namespace.as_str();
        let look = look::webhooks(self.writer, &self.configurations, home).await?;
        self.blockers = look.blockers;
        Ok(self.blockers.is_empty().then_some(look.unproven))
    }
}

fn about(release: &NamespacedName, why: &str) -> Unready {
    Unready::new(format!("release {release}"), why, None)
}

/// A release's latest record.
struct Record {
    /// What has to become ready, or why the release is not deployed yet.
    parts: Result<Vec<AwaitedObject>, String>,
    /// A list to watch for each of Helm's stores that can be watched.
    cues: Vec<Cue>,
}

impl Record {
    async fn read(cluster: &Cluster, release: &NamespacedName) -> Result<Self, ReadyError> {
        let stores = [Builtin::Secret, Builtin::ConfigMap].map(|store| async move {
            let query = Query::new(
                store.kind(),
                Some(release.namespace.as_str()),
                Detail::Metadata,
            )
            .labelled(format!("owner=helm,name={}", release.name));
            let listed = cluster.list(&query, |_| None::<()>).await.ok()?;
            Some((query, listed.resource_version))
        });
        let mut cues: Vec<_> = join_all(stores).await.into_iter().flatten().collect();
        let parts = match storage::latest(cluster, release).await {
            Ok(found) => deployed(found.map(|it| it.release))?,
            Err(StorageError::Unreadable { cause, .. })
                if *cause.trouble() != Trouble::Forbidden =>
            {
                cues.clear();
                Err(format!("its records could not be read: {cause}"))
            }
            Err(error) => return Err(error.into()),
        };
        Ok(Self { parts, cues })
    }

    /// The next record that asks for something else.
    async fn next(&self, cluster: &Cluster, release: &NamespacedName) -> Result<Self, ReadyError> {
        let mut cues = self.cues.clone();
        loop {
            if cues.is_empty() {
                sleep(Duration::from_secs(1)).await;
            } else {
                let changes = (cues.into_iter())
                    .map(|(query, version)| Box::pin(cluster.changed(query, version)));
                let _ = timeout(RECHECK, futures::future::select_all(changes)).await;
            }
            let next = Self::read(cluster, release).await?;
            if next.parts != self.parts {
                return Ok(next);
            }
            cues = next.cues;
        }
    }
}

/// The outer error is final, and the inner one says what is still awaited.
fn deployed(release: Option<Release>) -> Result<Result<Vec<AwaitedObject>, String>, ReadyError> {
    let Some(release) = release else {
        let why =
            "Helm has no record of it in a Secret or a ConfigMap; check release and namespace";
        return Ok(Err(why.into()));
    };
    match release.status {
        Status::Deployed => Ok(Ok(AwaitedObject::all_of(&release))),
        status @ (Status::Failed | Status::Uninstalling | Status::Uninstalled) => {
            Err(ReadyError::Failed {
                status,
                failed_hooks: release.failed_hooks,
            })
        }
        status => Ok(Err(format!("its status is {status}, not deployed"))),
    }
}
