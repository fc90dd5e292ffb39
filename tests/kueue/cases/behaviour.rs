//! What Kueue does by itself. These facts are what the simulator is held to.

use super::bed;
use super::jobs::Fate::{Runs, Waits};
use super::jobs::{deployment, job, pod, pod_group, stateful_set, submit};
use crate::support::*;
use sim::kueue::{CLUSTER_QUEUES, WORKLOADS};

const IN_USE: &str = "kueue.x-k8s.io/resource-in-use";
const MANAGED: &str = "kueue.x-k8s.io/managed";

/// The objects in `research` whose name starts with `prefix`.
fn all(cluster: &Cluster, kind: &str, prefix: &str) -> Result<Vec<Value>> {
    let mut objects = cluster.list(kind, "research")?;
    objects.retain(|it| it.name().starts_with(prefix));
    Ok(objects)
}

fn one(cluster: &Cluster, kind: &str, prefix: &str) -> Result<Value> {
    let mut objects = all(cluster, kind, prefix)?;
    ensure!(
        objects.len() == 1,
        "{} {kind} start with {prefix}",
        objects.len()
    );
    Ok(objects.remove(0))
}

/// The kinds of its owners, sorted, with a star on the controller.
fn owners(object: &Value) -> Vec<String> {
    let star = |owner: &Value| if owner["controller"] == true { "*" } else { "" };
    let owners = object.items("/metadata/ownerReferences").iter();
    let mut kinds: Vec<_> = owners
        .map(|it| format!("{}{}", it.text("/kind"), star(it)))
        .collect();
    kinds.sort();
    kinds
}

/// Deletes a Workload, and returns it and the one that takes its place.
fn replaced(cluster: &Cluster, prefix: &str) -> Result<(Value, Value)> {
    let old = one(cluster, WORKLOADS, prefix)?;
    cluster.delete(WORKLOADS, &old.key())?;
    eventually(&format!("{prefix} comes back"), || {
        Ok(one(cluster, WORKLOADS, prefix)?.uid() != old.uid())
    })?;
    Ok((old, one(cluster, WORKLOADS, prefix)?))
}

fn wait_until_gone(cluster: &Cluster, kind: &str, prefix: &str) -> Result<()> {
    eventually(&format!("no {kind} start with {prefix:?}"), || {
        Ok(all(cluster, kind, prefix)?.is_empty())
    })
}

#[test]
fn what_owns_a_workload_and_what_follows_its_deletion() -> Result<()> {
    let bed = bed()?;
    let (_stack, cluster) = (bed.install(Cli::Tofu, Ok)?, &bed.cluster);
    submit(
        cluster,
        &[
            job("train", Runs),
            job("later", Waits),
            deployment("serve", Waits),
            stateful_set("store", Runs),
            pod("bare", Runs),
            pod_group("gang", Runs),
        ],
    )?;

    for (workload, expected, pods, held) in [
        ("job-train-", &["Job*"][..], "train-", false),
        ("pod-serve-", &["Pod*"], "serve-", false),
        (
            "statefulset-store-",
            &["Pod", "Pod", "StatefulSet"],
            "store-0",
            false,
        ),
        ("pod-bare-", &["Pod*"], "bare", true),
        ("gang", &["Pod", "Pod"], "gang-0", true),
    ] {
        let workload = one(cluster, WORKLOADS, workload)?;
        assert_eq!(owners(&workload), expected, "{}", workload.name());
        // A StatefulSet's loses its finalizer if Kueue sees it before the first pod.
        assert!(workload.finalizers() == [IN_USE] || expected.contains(&"StatefulSet"));
        assert_eq!(
            one(cluster, "pods", pods)?.finalizers().contains(&MANAGED),
            held,
            "{pods}"
        );
    }
    assert_eq!(
        one(cluster, "jobs.batch", "later")?["spec"]["suspend"],
        true
    );
    assert!(
        !one(cluster, "pods", "serve-")?
            .items("/spec/schedulingGates")
            .is_empty()
    );

    for (workload, pod, same_name) in [
        ("job-train-", "train-", true),
        ("pod-serve-", "serve-", false),
        ("statefulset-store-", "store-0", true),
    ] {
        let first = one(cluster, "pods", pod)?;
        let (old, new) = replaced(cluster, workload)?;
        assert_eq!(old.name() == new.name(), same_name, "{workload}");
        eventually(&format!("{pod} is replaced"), || {
            Ok(one(cluster, "pods", pod)?.uid() != first.uid())
        })?;
    }
    for (workload, pods) in [("pod-bare-", "bare"), ("gang", "gang-")] {
        cluster.delete(WORKLOADS, &one(cluster, WORKLOADS, workload)?.key())?;
        wait_until_gone(cluster, "pods", pods)?;
        wait_until_gone(cluster, WORKLOADS, workload)?;
    }
    Ok(())
}

#[test]
fn deleting_the_owners_ends_all_but_a_pod_group() -> Result<()> {
    let bed = bed()?;
    let (_stack, cluster) = (bed.install(Cli::Tofu, Ok)?, &bed.cluster);
    submit(
        cluster,
        &[
            job("train", Runs),
            deployment("serve", Runs),
            stateful_set("store", Runs),
            pod("bare", Runs),
            pod_group("gang", Runs),
        ],
    )?;

    cluster.delete(CLUSTER_QUEUES, "research")?;
    for (kind, name) in [
        ("pods", "gang-0"),
        ("pods", "gang-1"),
        ("pods", "bare"),
        ("jobs.batch", "train"),
        ("deployments.apps", "serve"),
        ("statefulsets.apps", "store"),
    ] {
        cluster.delete(kind, &format!("research/{name}"))?;
    }

    eventually("only the group is left", || {
        Ok(cluster.names("pods", "research")? == ["gang-0", "gang-1"]
            && cluster.names(WORKLOADS, "research")? == ["gang"])
    })?;
    assert_eq!(one(cluster, "pods", "gang-0")?.finalizers(), [MANAGED]);
    assert!(cluster.exists(CLUSTER_QUEUES, "research")?);
    cluster.delete(WORKLOADS, "research/gang")?;
    wait_until_gone(cluster, "pods", "")?;
    eventually("the queue is released", || {
        Ok(!cluster.exists(CLUSTER_QUEUES, "research")?)
    })
}

#[test]
fn a_pod_group_on_a_dead_node_gets_its_workload_back() -> Result<()> {
    let bed = bed()?;
    let (_stack, cluster) = (bed.install(Cli::Tofu, Ok)?, &bed.cluster);
    submit(cluster, &[pod_group("gang", Runs)])?;
    bed.workers.fail()?;
    for pod in cluster.list("pods", "research")? {
        cluster.delete("pods", &pod.key())?;
    }
    // Kueue counts a pod as active for one more grace period after its deadline.
    let deadline: Timestamp = one(cluster, "pods", "gang-1")?
        .text("/metadata/deletionTimestamp")
        .parse()?;
    eventually("the pods are overdue", || {
        Ok(Timestamp::now() > deadline + seconds(4))
    })?;

    let (_, new) = replaced(cluster, "gang")?;

    assert_eq!(owners(&new), ["Pod", "Pod"]);
    assert_eq!(new.finalizers(), [IN_USE]);
    assert_eq!(one(cluster, "pods", "gang-0")?.finalizers(), [""; 0]);
    Ok(())
}
