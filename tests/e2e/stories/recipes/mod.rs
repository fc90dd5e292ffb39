//! The recipes, through `run`. The stories cover `kueue`, and the cloud recipes on a whole cluster.

mod cloud;
mod gitops;
mod operators;

use super::record::in_order;
use super::*;

/// Runs a file with this one step, and requires this exit status.
#[track_caller]
fn run(cluster: &Cluster, step: Value, status: i32) -> Result<Reports> {
    let (reports, folder) = (Reports::new()?, Scratch::new("steps")?);
    let file = folder.write(
        "steps.json",
        json!({ "timeout": "60s", "steps": [step] }).to_string(),
    )?;
    let command = Invocation::of(BINARY)
        .arg("run")
        .arg(file)
        .arg("--yes")
        .arg("--report")
        .arg(reports.file());
    let output = command
        .arg("--kubeconfig")
        .arg(cluster.kubeconfig(cluster.provider())?)
        .run()?;
    assert_eq!(output.code, Some(status), "{output}");
    Ok(reports)
}

/// Creates a namespace with a running pod `controller`, in which to start simulators.
fn namespace_with_controller(cluster: &Cluster, namespace: &str) -> Result<NodePool> {
    cluster.apply_json(
        &json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": { "name": namespace } }),
    )?;
    let pod = "{ apiVersion: v1, kind: Pod, metadata: { name: controller }, spec: { containers: [{ name: main, image: none }] } }";
    cluster.apply_in(namespace, pod)?;
    NodePool::serving(cluster, &[namespace]).start()
}
