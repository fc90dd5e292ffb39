//! `examples/flux-tenant`.

use sim::flux::RELEASES;

use super::record::in_order;
use super::*;

#[test]
fn a_tenant_is_forced_only_without_working_nodes() -> Result<()> {
    let cluster = own_cluster()?;
    let cloud = Cloud::new()?;
    populate(&cluster, "flux-tenant")?;
    let pool = NodePool::serving(&cluster, &["flux-system"]).start()?;
    let _flux = sim::flux::start_helm(
        &cluster,
        "flux-system/helm-controller",
        &["tenants"],
        &cloud,
    );
    cloud.wait_for(4)?;

    let healthy = remove_tenant(Cli::Terraform, &cluster, "red", "1m", "1s")?;
    healthy.assert_clean()?;
    let history = History::of(&cluster)?;
    assert_eq!(history.finalizer_patches(), [""; 0]);
    in_order(&[
        history.released(RELEASES, "tenants/red-shop"),
        history.deleted("serviceaccounts", "tenants/red"),
    ]);

    pool.fail()?;
    // Either timeout that is an hour would outlast the limit on the destroy.
    for (cli, tenant, timeout, dead_controller_timeout) in [
        (Cli::Tofu, "green", "2s", "1h"),
        (Cli::Terraform, "blue", "1h", "2s"),
    ] {
        let reports = remove_tenant(cli, &cluster, tenant, timeout, dead_controller_timeout)?;
        let release = [format!("HelmRelease/{tenant}-shop")];
        assert_eq!(reports.objects("forced")?, release);
        assert_eq!(reports.objects("possible_leaks")?, release);
        assert!(
            reports.steps()?[0]["seconds"].as_f64() >= Some(2.0),
            "{tenant} was forced early"
        );
    }

    assert_eq!(
        cloud.resources()?,
        [
            "tenants/blue-shop",
            "tenants/green-shop",
            "tenants/grey-shop"
        ]
    );
    assert_eq!(cluster.names(RELEASES, "tenants")?, ["grey-shop"]);
    assert_eq!(cluster.names("serviceaccounts", "tenants")?, ["grey"]);
    assert!(
        cluster
            .writes()?
            .iter()
            .all(|write| !write.key.contains("grey"))
    );
    Ok(())
}

fn remove_tenant(
    cli: Cli,
    cluster: &Cluster,
    tenant: &str,
    timeout: &str,
    dead_controller_timeout: &str,
) -> Result<Reports> {
    let variables = json!({ "tenant": tenant, "timeout": timeout, "dead_controller_timeout": dead_controller_timeout });
    let stack = example(cli, "flux-tenant", cluster, variables)?;
    stack.apply().succeeds()?;
    let reports = Reports::new()?;
    reports.destroy(&stack).succeeds()?;
    golden::check(&format!("flux-tenant-{tenant}"), reports.folder(), cluster)?;
    Ok(reports)
}
