//! `examples/kueue`, which is also the test of the `kueue` recipe.

use sim::kueue::{CHECKS, CLUSTER_QUEUES, FLAVORS, TOPOLOGIES, WORKLOADS};

use super::record::in_order;
use super::*;

#[test]
fn jobs_go_before_queues_then_the_release_then_the_pool() -> Result<()> {
    let cluster = cluster()?;
    let pool = NodePool::serving(&cluster, &["kueue-system"])
        .termination(seconds(1))
        .managed_by_terraform()
        .start()?;
    let _workers = NodePool::serving(&cluster, &["research"]).start()?;
    let _kueue = sim::kueue::start(&cluster);
    let stack = example(
        Cli::Tofu,
        "kueue",
        &cluster,
        json!({ "pool_folder": pool.folder() }),
    )?;
    // The queues fail to install unless the webhook answers by then.
    stack.apply().succeeds()?;

    populate(&cluster, "kueue")?;
    wait_for_names(
        &cluster,
        WORKLOADS,
        "research",
        &["job-evaluate", "job-train"],
    )?;
    let workload_uid = || {
        Ok::<_, anyhow::Error>(
            cluster
                .get(WORKLOADS, "research/job-train")?
                .map(|it| it.uid().to_owned()),
        )
    };
    let first = workload_uid()?;
    cluster.delete(WORKLOADS, "research/job-train")?;
    eventually("the Workload comes back", || {
        Ok(workload_uid()?.is_some_and(|uid| Some(uid) != first))
    })?;
    let kueue_pod = cluster.list("pods", "kueue-system")?[0].key();

    let reports = Reports::new()?;
    reports.destroy(&stack).succeeds()?;

    reports.assert_clean()?;
    assert_eq!(cluster.names("jobs.batch", "research")?, ["unqueued"]);
    assert_eq!(pool.lost_pods(), [""; 0]);
    let history = History::of(&cluster)?;
    assert_eq!(history.finalizer_patches(), [""; 0]);
    in_order(&[
        history.deleted("jobs.batch", "research/train"),
        history.released(WORKLOADS, "research/job-train"),
        history.deleted("localqueues.kueue.x-k8s.io", "research/main"),
        history.deleted(CLUSTER_QUEUES, "research"),
        history.released(CLUSTER_QUEUES, "research"),
        history.deleted(FLAVORS, "gpu"),
        history
            .released(FLAVORS, "gpu")
            .max(history.released(CHECKS, "capacity")),
        history.deleted(TOPOLOGIES, "racks"),
        history.released(TOPOLOGIES, "racks"),
        history.deleted("deployments.apps", "kueue-system/kueue"),
        history.released("pods", &kueue_pod),
        history.deleted("nodes", &pool.nodes()[0]),
    ]);
    Ok(())
}
