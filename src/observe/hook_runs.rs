//! How the Job or Pod of a Helm hook fared.

use serde_json::Value;
use teardown_support::words::excerpt;

use crate::api::Builtin;
use crate::cluster::{ApiError, Cluster, Detail, Query};
use crate::helm::manifest::Manifested;
use crate::model::Fetched;

const LOG_LINES: usize = 10;

/// Adds what it finds as it goes, so that a log that never comes loses nothing else.
pub async fn describe(
    cluster: &Cluster,
    hook: &Manifested,
    lines: &mut Vec<String>,
) -> Result<(), ApiError> {
    let kind = match (&*hook.group, &*hook.kind) {
        ("batch", "Job") => Builtin::Job,
        ("", "Pod") => Builtin::Pod,
        _ => return Ok(()),
    };
    let namespace = Some(&*hook.namespace);
    let Some(mut run) = cluster
        .get(kind.kind(), namespace, &hook.name, Detail::Whole)
        .await?
    else {
        lines.push(excerpt(&format!(
            "{} {} does not exist, so it has no log",
            hook.kind, hook.name
        )));
        return Ok(());
    };
    if kind == Builtin::Job {
        let job = run.object().id;
        lines.extend(
            run.condition("Failed")
                .map(|it| said(&format!("{job} failed"), it)),
        );
        let pods = Query::new(Builtin::Pod.kind(), namespace, Detail::Whole)
            .labelled(format!("controller-uid={}", job.uid.0));
        let created = |pod: &Fetched| pod.text("/metadata/creationTimestamp").map(String::from);
        match cluster
            .list_all(&pods)
            .await?
            .into_iter()
            .max_by_key(created)
        {
            Some(newest) => run = newest,
            None => {
                lines.push(format!("{job} has no pod; its events may say why"));
                return Ok(());
            }
        }
    }
    describe_pod(cluster, &run, lines).await
}

async fn describe_pod(
    cluster: &Cluster,
    pod: &Fetched,
    lines: &mut Vec<String>,
) -> Result<(), ApiError> {
    let id = pod.object().id;
    let Some(node) = pod.text("/spec/nodeName") else {
        let mut conditions = pod.items("/status/conditions").iter();
        let scheduling = conditions.find(|it| it["type"] == "PodScheduled");
        lines.push(said(
            &format!("{id} is not scheduled"),
            scheduling.unwrap_or(&Value::Null),
        ));
        return Ok(());
    };
    let phase = pod.text("/status/phase").unwrap_or("Pending");
    lines.push(excerpt(&format!("{id} is {phase} on the node {node}")));
    let statuses = [
        pod.items("/status/initContainerStatuses"),
        pod.items("/status/containerStatuses"),
    ];
    for status in statuses.into_iter().flatten() {
        let (name, state) = (
            status["name"].as_str().unwrap_or_default(),
            &status["state"],
        );
        match state["terminated"]["exitCode"].as_i64() {
            Some(0) => continue,
            Some(code) => lines.push(excerpt(&format!("its container {name} exited with {code}"))),
            None if state["waiting"].is_object() => {
                lines.push(said(
                    &format!("its container {name} waits"),
                    &state["waiting"],
                ));
                if status["restartCount"] == 0 {
                    continue;
                }
            }
            None => {}
        }
        let log = cluster.log_tail(&id, name, LOG_LINES).await?;
        let tail = log.lines().filter(|it| !it.trim().is_empty());
        lines.extend(tail.map(|it| excerpt(&format!("log of {name}: {it}"))));
    }
    Ok(())
}

/// With the reason and the message of a condition or a container's state.
fn said(what: &str, status: &Value) -> String {
    let parts = [
        Some(what),
        status["reason"].as_str(),
        status["message"].as_str(),
    ];
    excerpt(&parts.into_iter().flatten().collect::<Vec<_>>().join(": "))
}
