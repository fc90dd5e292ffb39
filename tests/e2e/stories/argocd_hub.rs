//! `examples/argocd-hub`.

use sim::argocd::{APPLICATIONS, SETS};

use super::record::in_order;
use super::*;

const FREEZE: &str = "
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: { name: freeze }
spec:
  matchConstraints:
    resourceRules:
      - { apiGroups: [argoproj.io], apiVersions: ['*'], resources: [applicationsets], operations: [DELETE], resourceNames: [ingress] }
  validations: [{ expression: 'false', message: there is a change freeze }]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: { name: freeze }
spec: { policyName: freeze, validationActions: [Deny] }
";

#[test]
fn add_ons_go_by_wave_and_the_network_by_usage() -> Result<()> {
    let cluster = own_cluster()?;
    let cloud = Cloud::new()?;
    let _pool = NodePool::serving(&cluster, &["argocd"]).start()?;
    let _argo = sim::argocd::start(
        &cluster,
        "argocd/argocd",
        &example_path("argocd-hub", "git"),
    )?;
    let _crossplane = sim::crossplane::start_network(&cluster, &cloud);
    let stack = example(Cli::Terraform, "argocd-hub", &cluster, json!({}))?;
    stack.apply().succeeds()?;
    populate(&cluster, "argocd-hub")?;
    wait_for_names(
        &cluster,
        "configmaps",
        "argocd",
        &["csi-driver", "gateway", "logs", "metrics"],
    )?;
    cloud.wait_for(11)?;

    // An error stops the destroy. The retry must find the orphan, whose ownerReference is gone by then.
    cluster.apply(FREEZE)?;
    wait_for_dry_run_status(&cluster, 422)?;
    stack
        .destroy()
        .env("TEARDOWN_TIMEOUT", "5s")
        .fails()?
        .error_mentions(&["ingress", "there is a change freeze"]);
    assert_eq!(
        cluster.names(APPLICATIONS, "argocd")?,
        ["addons", "csi-driver", "gateway"]
    );
    assert_eq!(cloud.resources()?.len(), 11);
    cluster.delete(
        "validatingadmissionpolicybindings.admissionregistration.k8s.io",
        "freeze",
    )?;
    wait_for_dry_run_status(&cluster, 200)?;

    let reports = Reports::new()?;
    reports.destroy(&stack).succeeds()?;
    golden::check("argocd-hub", reports.folder(), &cluster)?;

    reports.assert_clean()?;
    for kind in [SETS, APPLICATIONS, "configmaps"] {
        assert_eq!(cluster.names(kind, "argocd")?, [""; 0], "{kind}");
    }
    assert_eq!(cloud.resources()?, [""; 0]);
    let history = History::of(&cluster)?;
    assert_eq!(history.finalizer_patches(), [""; 0]);
    assert_add_on_order(&history);
    assert_network_order(&history);
    Ok(())
}

fn wait_for_dry_run_status(cluster: &Cluster, status: u16) -> Result<()> {
    let path = cluster.path(SETS, "argocd/ingress")? + "?dryRun=All";
    eventually(&format!("a delete gets {status}"), || {
        Ok(cluster.request("DELETE", &path, None)?.status == status)
    })
}

fn assert_add_on_order(history: &History) {
    let set = |name| history.deleted(SETS, &format!("argocd/{name}"));
    let application = |name| history.released(APPLICATIONS, &format!("argocd/{name}"));
    in_order(&[
        set("bootstrap"),
        set("monitoring"),
        application("metrics").max(application("logs")),
        set("gpu"),
        set("ingress"),
        application("gateway"),
        set("storage"),
        application("csi-driver"),
        history.deleted(APPLICATIONS, "argocd/addons"),
        application("addons"),
        history
            .deleted("routes.ec2.aws.upbound.io", "to-nat")
            .min(history.deleted("deployments.apps", "argocd/argocd")),
    ]);
    assert_eq!(history.times_created(SETS, "argocd/monitoring"), 1);
}

fn assert_network_order(history: &History) {
    for ((by_kind, by), (of_kind, of)) in [
        (("natgateways.ec2", "nat"), ("eips.ec2", "address")),
        (("routes.ec2", "to-nat"), ("natgateways.ec2", "nat")),
        (
            ("routes.ec2", "to-internet"),
            ("internetgateways.ec2", "internet"),
        ),
        (
            ("routetableassociations.ec2", "association"),
            ("routetables.ec2", "table"),
        ),
        (("clusters.eks", "spoke"), ("subnets.ec2", "subnet-a")),
        (("clusters.eks", "spoke"), ("subnets.ec2", "subnet-b")),
        (("clusters.eks", "spoke"), ("vpcs.ec2", "vpc")),
    ] {
        let gone = history.released(&format!("{by_kind}.aws.upbound.io"), by);
        assert!(
            gone < history.deleted(&format!("{of_kind}.aws.upbound.io"), of),
            "{of} went before {by}"
        );
    }
}
