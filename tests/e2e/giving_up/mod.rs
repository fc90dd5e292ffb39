//! A failure says everything, and its last line finishes the destroy. Each test has a cluster of its
//! own, since `TEARDOWN_ABANDON` switches off every dead webhook.

mod bounds;
mod guards;
mod look_ahead;
mod nightly;
mod random;
mod receipts;
mod waiting;

use crate::support::*;

/// Sets the variables of the last line that has any, as a shell would.
fn with_its_last_line(mut retry: Invocation, failure: &Output) -> Result<Invocation> {
    let text = format!("{}\n{}", failure.stdout, failure.stderr);
    let mut lines = text.lines().map(|it| it.trim_start_matches(['│', ' ']));
    let line = lines.rfind(|it| it.starts_with("TEARDOWN_"));
    for assignment in line
        .with_context(|| format!("no line in: {failure}"))?
        .split_whitespace()
    {
        let (name, value) = assignment.split_once('=').context("an assignment")?;
        retry = retry.env(name, value.trim_matches('\''));
    }
    Ok(retry)
}

fn wait_until_dead(cluster: &Cluster, namespace: &str) -> Result<()> {
    eventually("no Deployment has a ready pod", || {
        let all = cluster.list("deployments.apps", namespace)?;
        Ok(all.iter().all(|it| it["status"]["readyReplicas"].is_null()))
    })
}

fn clean(cluster: &Cluster, flags: &str) -> Result<Invocation> {
    let clean = Invocation::of(BINARY)
        .args(["clean", "--yes"])
        .args(flags.split(' '));
    Ok(clean.env("KUBECONFIG", cluster.kubeconfig(cluster.provider())?))
}
