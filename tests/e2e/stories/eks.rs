//! `examples/eks-addons`, which runs the `load_balancers`, `volumes` and `karpenter` recipes on a whole cluster.

use sim::aws::{
    self, ATTACHMENTS, BINDINGS, GATEWAYS, INGRESSES, NODE_CLAIMS, NODE_CLASSES, NODE_POOLS,
};

use super::record::in_order;
use super::*;

const VOLUME: &str = "shop-data-database-0";

#[test]
fn no_cloud_resource_is_left() -> Result<()> {
    let cluster = Cluster::builder()
        .crds(aws::kinds().iter().map(Crd::definition))
        .start()?;
    let cloud = Cloud::new()?;
    let pool = NodePool::serving(&cluster, &["kube-system"])
        .managed_by_terraform()
        .start()?;
    let _workers = NodePool::serving(&cluster, &["shop"]).start()?;
    let _add_ons = [
        aws::start_load_balancers(&cluster, "kube-system/aws-load-balancer-controller", &cloud),
        aws::start_ebs(&cluster, "kube-system/ebs-csi-controller", &cloud),
        aws::start_external_dns(&cluster, "kube-system/external-dns", seconds(2), &cloud),
        aws::start_karpenter(&cluster, "kube-system/karpenter", &cloud),
    ];
    let stack = example(
        Cli::Tofu,
        "eks-addons",
        &cluster,
        json!({ "pool_folder": pool.folder(), "dns_settle": "3s" }),
    )?;
    stack.apply().succeeds()?;
    populate(&cluster, "eks-addons")?;
    // Three each of load balancers, target groups and records; a disk and its attachment; an instance and its profile.
    cloud.wait_for(13)?;

    let reports = Reports::new()?;
    reports.destroy(&stack).succeeds()?;
    golden::check("eks-addons", reports.folder(), &cluster)?;

    assert_eq!(cloud.resources()?, [""; 0]);
    reports.assert_clean()?;
    assert_eq!(pool.lost_pods(), [""; 0]);
    assert_eq!(cluster.names("services", "shop")?, ["internal"]);
    assert_eq!(cluster.names(BINDINGS, "shop")?, ["legacy"]);
    assert_eq!(cluster.names("deployments.apps", "shop")?, ["frontend"]);
    let history = History::of(&cluster)?;
    assert_eq!(history.finalizer_patches(), [""; 0]);
    in_order(&[
        history.released(GATEWAYS, "shop/api"),
        history.released(INGRESSES, "shop/web"),
        history.released("services", "shop/mqtt"),
        history.deleted("statefulsets.apps", "shop/database"),
        history.deleted("persistentvolumeclaims", "shop/data-database-0"),
        history
            .released("persistentvolumes", VOLUME)
            .max(history.released(ATTACHMENTS, VOLUME))
            + seconds(3),
        history.deleted(NODE_POOLS, "general"),
        history.released(NODE_CLAIMS, "general-1"),
        history.deleted(NODE_CLASSES, "default"),
        history.released(NODE_CLASSES, "default"),
        history.deleted("deployments.apps", "kube-system/karpenter"),
        history.deleted("nodes", &pool.nodes()[0]),
    ]);
    Ok(())
}
