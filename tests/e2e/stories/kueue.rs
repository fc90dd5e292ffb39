//! `examples/kueue`, which is also the test of the `kueue` recipe, and the simulated half of the
//! cases that `make test-kueue` runs on the real Kueue.

#[path = "../../kueue/cases/mod.rs"]
mod cases;

use sim::kueue::{CHECKS, CLUSTER_QUEUES, FLAVORS, TOPOLOGIES, WORKLOADS};

use super::record::in_order;
use super::*;

fn bed() -> Result<cases::Bed> {
    let cluster = Cluster::builder()
        .controller("clusterrole-aggregation")
        .start()?;
    let pool = |namespace| NodePool::serving(&cluster, &[namespace]).termination(seconds(3));
    Ok(cases::Bed {
        _simulator: Some(sim::kueue::start(&cluster)),
        system: Box::new(pool("kueue-system").managed_by_terraform().start()?),
        workers: Box::new(pool("research").start()?),
        chart: example_path("kueue", "chart"),
        values: json!({}),
        cluster,
    })
}

#[test]
fn jobs_go_before_queues_then_the_release_then_the_pool() -> Result<()> {
    // Kueue's webhooks would reach into the other stories.
    let cluster = Cluster::start()?;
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
    eventually("both queued Jobs have a Workload", || {
        Ok(cluster.list(WORKLOADS, "research")?.len() == 2)
    })?;
    let of_train = cluster.list(WORKLOADS, "research")?[1].key();
    cluster.restart_controller_manager()?;
    let kueue_pod = cluster.list("pods", "kueue-system")?[0].key();

    let reports = Reports::new()?;
    reports.destroy(&stack).succeeds()?;
    golden::check("kueue", reports.folder(), &cluster)?;

    reports.assert_clean()?;
    assert_eq!(cluster.names("jobs.batch", "research")?, ["unqueued"]);
    assert_eq!(pool.lost_pods(), [""; 0]);
    let history = History::of(&cluster)?;
    assert_eq!(history.finalizer_patches(), [""; 0]);
    in_order(&[
        history.deleted("jobs.batch", "research/train"),
        history.released(WORKLOADS, &of_train),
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
