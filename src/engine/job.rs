//! Runs a Job or a Pod to success, and removes it.

use std::sync::Arc;

use jiff::Timestamp;
use serde_json::{Value, json};
use teardown_support::words::{excerpt, printable_lines};
use tokio::time::{Duration, interval, timeout};

use super::context::{Context, persist};
use super::{Event, StepError, Waiting, step};
use crate::api::{Builtin, Span};
use crate::cluster::{ApiError, Cluster, Detail, Query, Trouble};
use crate::config::{JobManifest, Step, digest};
use crate::engine::holder;
use crate::model::{Fetched, Identity};
use crate::rules::jobs::{self, ANNOTATION, ExistingJob, JobCreator, LABEL};
use crate::rules::{Facts, PreparedStep};

const LOG_LINES: usize = 20;
/// For reading the log of a Job that did not finish, and for clocks that differ.
const AFTERMATH: Duration = Duration::from_secs(30);

pub(super) async fn run(cx: Context<'_>, step: &Step, job: &JobManifest) -> Result<(), StepError> {
    let attempt = format!(
        "{}-{}",
        std::process::id(),
        Timestamp::now().as_nanosecond()
    );
    let id = loop {
        let us = JobCreator {
            manifest: digest(&job.body),
            resource: cx.resource_id.map(String::from),
            process: holder::new(),
            until: Timestamp::now() + step.policy.timeout + AFTERMATH,
        };
        let start = || start(cx, job, &attempt, &us);
        match cx.bounded(persist(step.policy.timeout, start)).await?? {
            Start::Created(id) => break id,
            Start::FirstRemove(id) => remove(cx, step, &id).await?,
            Start::Later => {}
        }
    };
    let outcome = cx.bounded(finish(cx, step, &id)).await?;
    let removal = remove(cx, step, &id).await;
    outcome.and(removal)
}

enum Start {
    Created(Arc<Identity>),
    /// An interrupted attempt left this one.
    FirstRemove(Arc<Identity>),
    /// A parallel teardown has a Job of the same name, and something has changed since.
    Later,
}

/// By its UID, since a parallel teardown may take its name at once.
async fn remove(cx: Context<'_>, step: &Step, id: &Identity) -> Result<(), StepError> {
    let mut removal = PreparedStep::deleting(id, step.policy.clone());
    let is_it = format!("metadata.uid={}", id.uid.0).parse();
    removal.step.selections[0].fields =
        Some(is_it.map_err(|_| StepError::Job(format!("{id} has no usable UID")))?);
    step::run(cx, &removal, &Facts::default()).await.1
}

async fn start(
    cx: Context<'_>,
    job: &JobManifest,
    attempt: &str,
    us: &JobCreator,
) -> Result<Start, StepError> {
    let (namespace, name) = (
        Some(job.namespace.as_str()),
        job.name.as_ref().map(|it| it.as_str()),
    );
    let refused = |cause| StepError::Refused {
        what: format!("create the {} in {}", job.kind.kind, job.namespace),
        cause,
    };
    let query = Query::new(&job.kind, namespace, Detail::Metadata).labelled(LABEL);
    let listed = cx.writer.list(&query, Some).await.map_err(refused)?;
    for found in &listed.items {
        let id = found.object().id;
        // The answer to an earlier try may have been lost.
        if found.metadata.label(LABEL) == Some(attempt) {
            return Ok(Start::Created(id));
        }
        match jobs::judge(
            &found.metadata,
            name,
            us,
            Timestamp::now(),
            holder::has_crashed,
        ) {
            ExistingJob::Abandoned if found.is_protected() => {}
            ExistingJob::Abandoned => return Ok(Start::FirstRemove(id)),
            ExistingJob::InUse(left) => {
                let on = format!("{id}, which a parallel teardown is running");
                cx.emit(Event::Waiting(Waiting {
                    on,
                    patience_left: Some(left),
                }));
                let changed = cx
                    .writer
                    .changed(listed.query.clone(), listed.resource_version.clone());
                let _ = timeout(left.min(Duration::from_secs(5)), changed).await;
                return Ok(Start::Later);
            }
            ExistingJob::Unrelated => {}
        }
    }
    let mut body = job.body.clone();
    body["metadata"]["labels"][LABEL] = json!(attempt);
    if !body["metadata"]["annotations"].is_object() {
        body["metadata"]["annotations"] = json!({});
    }
    body["metadata"]["annotations"][ANNOTATION] = json!(json!(us).to_string());
    match cx.writer.create(&job.kind, namespace, &body, false).await {
        Ok(created) => Ok(Start::Created(created.object().id)),
        Err(cause) if matches!(cause.trouble(), Trouble::Conflict | Trouble::NoSuchObject) => {
            // A parallel teardown may have been a moment quicker.
            let now = cx.writer.list_all(&query).await.map_err(refused)?;
            if now
                .iter()
                .any(|it| Some(&*it.metadata.name) == name && !it.is_protected())
            {
                return Ok(Start::Later);
            }
            Err(StepError::Job(format!(
                "{}. Only an object that a teardown created is replaced",
                refused(cause)
            )))
        }
        Err(cause) => Err(refused(cause)),
    }
}

async fn finish(cx: Context<'_>, step: &Step, id: &Arc<Identity>) -> Result<(), StepError> {
    let cluster = cx.writer.cluster();
    let query = Query::new(&id.kind, id.namespace.as_deref(), Detail::Whole)
        .with_fields(format!("metadata.name={}", id.name));
    let read = || async {
        let listed = cluster
            .list(&query, |found| {
                (found.metadata.uid == id.uid).then_some(found)
            })
            .await;
        listed.map_err(|cause| StepError::Refused {
            what: format!("read {id}"),
            cause,
        })
    };
    let ended = async {
        loop {
            let listed = persist(step.policy.timeout, read).await?;
            match listed.items.first().map(ending) {
                Some(None) => cluster.changed(listed.query, listed.resource_version).await,
                Some(Some(ending)) => return Ok(ending),
                None => return Ok(Err("was deleted before it finished".to_owned())),
            }
        }
    };
    let announce = async {
        let mut ticks = interval(Duration::from_secs(1));
        loop {
            ticks.tick().await;
            cx.emit(Event::Waiting(Waiting {
                on: format!("{id} to finish"),
                patience_left: None,
            }));
        }
    };
    let ending: Result<_, StepError> = tokio::select! {
        ending = timeout(step.policy.timeout, ended) => {
            ending.unwrap_or_else(|_| Ok(Err(format!("did not finish within {}", Span(step.policy.timeout)))))
        }
        never = announce => never,
    };
    let Err(how) = ending? else { return Ok(()) };
    let account = timeout(Duration::from_secs(10), account_of(cluster, id)).await;
    Err(StepError::Job(match account {
        Ok(Ok(account)) => format!("{id} {how}{account}"),
        Ok(Err(error)) => format!("{id} {how}. Its pod could not be read: {error}"),
        Err(_) => format!("{id} {how}. Its log could not be read in time"),
    }))
}

/// How the Job or Pod ended, or `None` while it runs.
fn ending(object: &Fetched) -> Option<Result<(), String>> {
    let failure = |message: Option<&str>| {
        Err(message.map_or("failed".into(), |it| format!("failed: {}", excerpt(it))))
    };
    match (
        object.text("/status/phase"),
        object.condition("Complete"),
        object.condition("Failed"),
    ) {
        (Some("Succeeded"), ..) | (_, Some(_), _) => Some(Ok(())),
        (Some("Failed"), ..) => Some(failure(object.text("/status/message"))),
        (.., Some(condition)) => Some(failure(condition["message"].as_str())),
        _ => None,
    }
}

/// What the newest pod has to say: the state and the log tail of each container that did not succeed.
async fn account_of(cluster: &Cluster, id: &Identity) -> Result<String, ApiError> {
    let pod = if Builtin::Pod.is(&id.kind) {
        cluster.refresh(id, Detail::Whole).await?
    } else {
        let query = Query::new(Builtin::Pod.kind(), id.namespace.as_deref(), Detail::Whole)
            .labelled(format!("controller-uid={}", id.uid.0));
        cluster
            .list_all(&query)
            .await?
            .into_iter()
            .max_by_key(|pod| pod.text("/metadata/creationTimestamp").map(String::from))
    };
    let Some(pod) = pod else {
        return Ok(String::new());
    };
    let statuses = || {
        pod.items("/status/initContainerStatuses")
            .iter()
            .chain(pod.items("/status/containerStatuses"))
    };
    let mut account = String::new();
    for container in pod
        .items("/spec/initContainers")
        .iter()
        .chain(pod.items("/spec/containers"))
    {
        let name = container["name"].as_str().unwrap_or_default();
        let state = statuses()
            .find(|status| status["name"] == name)
            .map_or(&Value::Null, |status| &status["state"]);
        if state["terminated"]["exitCode"] == 0 {
            continue;
        }
        if let Some(code) = state["terminated"]["exitCode"].as_i64() {
            account += &format!("\nThe container {name} exited with {code}.");
        }
        let said = [
            &state["waiting"]["reason"],
            &state["waiting"]["message"],
            &state["terminated"]["message"],
        ];
        account.extend(
            said.into_iter()
                .filter_map(Value::as_str)
                .map(|text| format!("\n  {}", excerpt(text))),
        );
        account += &match cluster.log_tail(&pod.object().id, name, LOG_LINES).await {
            Ok(log) if log.trim().is_empty() => format!("\nThe log of {name} is empty."),
            Ok(log) => format!(
                "\nThe log of {name} ends:\n  | {}",
                printable_lines(&log).replace('\n', "\n  | ")
            ),
            Err(error) => format!("\nThe log of {name} could not be read: {error}"),
        };
    }
    Ok(account)
}
