//! Runs a Job or a Pod to success, and removes it.

use std::sync::Arc;

use serde_json::{Value, json};
use tokio::time::{Duration, interval, timeout};

use super::context::{Context, persist};
use super::select::Facts;
use super::{Event, StepError, Waiting, step};
use crate::cluster::{ApiError, Cluster, Detail, Query, Trouble};
use crate::plan::builtin::Builtin;
use crate::plan::document::JobManifest;
use crate::plan::duration::Span;
use crate::plan::kinds::KindPattern;
use crate::plan::names::Glob;
use crate::plan::object::{Fetched, Identity};
use crate::plan::selection::{Origin, Selection};
use crate::plan::step::{Action, Deletion, Step};
use crate::plan::words::{excerpt, printable_lines};

/// Marks what we created. Its value is unique to one run.
const LABEL: &str = "teardown/job";
const LOG_LINES: usize = 20;

pub(super) async fn run(cx: Context<'_>, step: &Step, job: &JobManifest) -> Result<(), StepError> {
    // An attempt that was interrupted may have left its own behind.
    if let Some(name) = &job.name {
        remove(cx, step, job, name.as_str()).await?;
    }
    let run = format!(
        "{}-{}",
        std::process::id(),
        jiff::Timestamp::now().as_nanosecond()
    );
    let id = cx
        .bounded(persist(step.policy.timeout, || create(cx, job, &run)))
        .await??;
    let outcome = cx.bounded(finish(cx, step, &id)).await?;
    let removal = remove(cx, step, job, &id.name).await;
    outcome.and(removal)
}

async fn remove(
    cx: Context<'_>,
    step: &Step,
    job: &JobManifest,
    name: &str,
) -> Result<(), StepError> {
    let ours = Selection {
        kinds: Some(vec![KindPattern::exactly(
            &job.kind.plural,
            &job.kind.group,
        )]),
        namespaces: Some(vec![Glob::new(job.namespace.as_str())]),
        names: Some(vec![Glob::new(name)].into()),
        labels: Some(
            LABEL
                .parse()
                .map_err(|_| StepError::Job(format!("{LABEL} is not a label")))?,
        ),
        origin: Origin::BuiltIn,
        ..Selection::default()
    };
    let removal = Step::new(
        Action::Delete(Deletion::default()),
        vec![ours],
        step.policy.clone(),
    );
    step::run(cx, &removal, &Facts::default()).await.1
}

async fn create(cx: Context<'_>, job: &JobManifest, run: &str) -> Result<Arc<Identity>, StepError> {
    let namespace = Some(job.namespace.as_str());
    let refused = |cause| StepError::Refused {
        what: format!("create the {} in {}", job.kind.kind, job.namespace),
        cause,
    };
    // The answer to an earlier try may have been lost.
    let earlier =
        Query::new(&job.kind, namespace, Detail::Metadata).labelled(format!("{LABEL}={run}"));
    if let Some(created) = cx.writer.list_all(&earlier).await.map_err(refused)?.first() {
        return Ok(created.object().id);
    }
    let mut body = job.body.clone();
    body["metadata"]["labels"][LABEL] = json!(run);
    match cx.writer.create(&job.kind, namespace, &body, false).await {
        Ok(created) => Ok(created.object().id),
        Err(cause) if matches!(cause.trouble(), Trouble::Conflict | Trouble::NoSuchObject) => {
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

/// Nothing while it runs.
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
