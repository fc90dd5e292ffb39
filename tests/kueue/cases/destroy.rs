//! Destroying Kueue while users have jobs in its queue.

use super::jobs::Fate::{Runs, Waits};
use super::jobs::{bystander, deployment, job, pod, pod_group, stateful_set, submit};
use super::{Bed, bed, replace_once};
use crate::support::*;
use sim::kueue::WORKLOADS;

const DEFINITIONS: &str = "customresourcedefinitions.apiextensions.k8s.io";

fn without_delete_owners(example: String) -> Result<String> {
    replace_once(&example, "delete_owners = true", "")
}

/// As [`assert_only_the_bystander_left`], and Kueue's node outlived its pod.
fn assert_nothing_left(bed: &Bed, stack: &Stack) -> Result<()> {
    assert_eq!(bed.cluster.names("pods", "kueue-system")?, [""; 0]);
    assert_eq!(bed.system.lost_pods(), [""; 0]);
    assert_only_the_bystander_left(bed, stack)
}

/// Kueue removed its own finalizers. Its own pod may have gone with its node: only an anchor waits for that.
fn assert_only_the_bystander_left(bed: &Bed, stack: &Stack) -> Result<()> {
    let cluster = &bed.cluster;
    assert_eq!(stack.resources()?, [""; 0]);
    assert_eq!(cluster.names("jobs.batch", "")?, ["bystander"]);
    let mut pods = cluster.list("pods", "")?;
    pods.retain(|pod| !pod.key().starts_with("kueue-system/"));
    let names: Vec<_> = pods.iter().map(Object::name).collect();
    assert!(
        matches!(names[..], [only] if only.starts_with("bystander-")),
        "{names:?}"
    );
    assert!(!pods[0].is_terminating());
    for kind in [
        DEFINITIONS,
        "deployments.apps",
        "replicasets.apps",
        "statefulsets.apps",
        "mutatingwebhookconfigurations.admissionregistration.k8s.io",
        "validatingwebhookconfigurations.admissionregistration.k8s.io",
    ] {
        assert_eq!(cluster.names(kind, "")?, [""; 0], "{kind}");
    }
    let mut roles = cluster.names("clusterroles.rbac.authorization.k8s.io", "")?;
    roles.retain(|name| name.starts_with("kueue"));
    assert_eq!(roles, [""; 0]);
    assert_eq!(cluster.names("nodes", "")?, bed.workers.nodes());
    let forced: Vec<_> = cluster
        .writes()?
        .into_iter()
        .filter(Request::patches_finalizers)
        .collect();
    assert!(forced.is_empty(), "{forced:#?}");
    Ok(())
}

fn submit_jobs_and_deployments(bed: &Bed) -> Result<()> {
    submit(
        &bed.cluster,
        &[
            job("train", Runs),
            job("later", Waits),
            deployment("serve", Runs),
            deployment("large", Waits),
            bystander(),
        ],
    )
}

on_both_clis!(the_manuals_guard_leaves_nothing);

fn the_manuals_guard_leaves_nothing(cli: Cli) -> Result<()> {
    let bed = bed()?;
    let stack = bed.install(cli, Ok)?;
    submit_jobs_and_deployments(&bed)?;

    stack.destroy().succeeds()?;

    assert_nothing_left(&bed, &stack)
}

#[test]
fn the_readme_teardown_cluster_leaves_nothing() -> Result<()> {
    let bed = bed()?;
    let stack = bed.install_for_whole_cluster(Cli::Terraform)?;
    submit_jobs_and_deployments(&bed)?;

    stack.destroy().succeeds()?;

    assert_only_the_bystander_left(&bed, &stack)
}

#[test]
fn helm_alone_leaves_workloads_that_nothing_will_release() -> Result<()> {
    let bed = bed()?;
    let _stack = bed.install(Cli::Tofu, Ok)?;
    submit(&bed.cluster, &[job("train", Runs)])?;
    // The node has gone first, as it does when nothing orders the destroy.
    bed.system.fail()?;

    let uninstall = ["uninstall", "kueue", "--namespace=kueue-system"];
    bed.cluster.tool("helm")?.args(uninstall).succeeds()?;

    eventually("the Workload is stuck", || {
        let workloads = bed.cluster.list(WORKLOADS, "research")?;
        Ok(
            matches!(&workloads[..], [only] if only.is_terminating() && !only.finalizers().is_empty()),
        )
    })?;
    assert!(
        bed.cluster
            .get(DEFINITIONS, WORKLOADS)?
            .is_some_and(|it| it.is_terminating())
    );
    Ok(())
}

#[test]
fn stateful_sets_pods_and_pod_groups_go_as_owners() -> Result<()> {
    let bed = bed()?;
    let stack = bed.install(Cli::Tofu, Ok)?;
    submit(
        &bed.cluster,
        &[
            stateful_set("store", Runs),
            stateful_set("archive", Waits),
            pod("bare", Runs),
            pod("gated", Waits),
            pod_group("gang", Runs),
            pod_group("crowd", Waits),
            bystander(),
        ],
    )?;

    stack.destroy().succeeds()?;

    assert_nothing_left(&bed, &stack)
}

#[test]
fn without_delete_owners_it_fails_before_any_write() -> Result<()> {
    let bed = bed()?;
    let stack = bed.install(Cli::Terraform, without_delete_owners)?;
    submit(
        &bed.cluster,
        &[
            job("train", Runs),
            deployment("serve", Waits),
            stateful_set("store", Runs),
            bystander(),
        ],
    )?;
    let facts = [
        "research/train",
        "research/serve",
        "research/store",
        "TEARDOWN_DELETE_OWNERS=true",
    ];

    stack
        .plan()
        .arg("-destroy")
        .succeeds()?
        .warning_mentions(&facts);
    stack.destroy().fails()?.error_mentions(&facts);

    let writes = bed.cluster.writes()?;
    assert!(writes.is_empty(), "{writes:#?}");
    stack
        .destroy()
        .env("TEARDOWN_DELETE_OWNERS", "true")
        .succeeds()?;
    assert_nothing_left(&bed, &stack)
}

#[test]
fn kueue_deletes_bare_pods_itself_and_the_plan_says_so() -> Result<()> {
    let bed = bed()?;
    let stack = bed.install(Cli::Tofu, without_delete_owners)?;
    submit(
        &bed.cluster,
        &[
            pod("bare", Runs),
            pod("gated", Waits),
            pod_group("gang", Runs),
            bystander(),
        ],
    )?;

    let plan = stack.plan().arg("-destroy").succeeds()?;
    plan.warning_mentions(&["research/bare", "research/gated", "research/gang-0"]);
    stack.destroy().succeeds()?;

    assert!(
        bed.cluster
            .writes()?
            .iter()
            .all(|write| write.kind != "pods")
    );
    assert_nothing_left(&bed, &stack)
}

#[test]
fn a_dead_worker_is_named_and_then_repaired() -> Result<()> {
    let bed = bed()?;
    let stack = bed.install(Cli::Tofu, Ok)?;
    submit(
        &bed.cluster,
        &[
            job("train", Runs),
            deployment("serve", Runs),
            stateful_set("store", Runs),
            pod("bare", Runs),
            pod_group("gang", Runs),
            bystander(),
        ],
    )?;
    bed.workers.fail()?;

    // The guard's timeout is longer than a command may take here, so this does not wait it out.
    let failed = stack.destroy().fails()?;

    failed.error_mentions(&[&bed.workers.nodes()[0], "dead_node_pods"]);
    assert!(stack.resources()?.contains(&"helm_release.kueue".into()));
    stack
        .destroy()
        .env("TEARDOWN_REPAIR", "dead_node_pods")
        .succeeds()?;
    assert_nothing_left(&bed, &stack)
}
