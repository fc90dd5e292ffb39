//! Applies and destroys `examples/cloud/eks` with the real AWS provider, against moto.
//! `make test-eks` runs this. See examples/cloud/README.md.

#[allow(unused_macros, dead_code)]
#[path = "../e2e/stacks.rs"]
mod support;

mod clients;
mod eks;
mod inventory;
mod load_balancers;
mod moto;
mod scene;
mod verify_aws;
mod verify_google;
mod volumes;

use std::fs;

use scene::{CHART, Scene};
use support::*;

/// What the controllers make for `shop.yaml`. The third security group is the one that balancers share.
const OF_THE_CONTROLLERS: [(&str, usize); 4] = [
    ("load balancer", 2),
    ("security group", 3),
    ("target group", 2),
    ("volume", 1),
];

/// `make test-eks` runs this first, since the others have no network.
#[test]
fn the_tools_are_installed() -> Result<()> {
    Tools::get()?;
    Tools::with(&scene::AWS_PROVIDER)?;
    real::python(&repository().join("tests/eks/requirements.txt"))?;
    assert!(clients::folder()?.join("gcloud").is_file());
    Ok(())
}

#[test]
fn with_the_provider_nothing_is_left() -> Result<()> {
    let scene = Scene::with_local_chart(Cli::Tofu)?;
    scene.deploy()?;
    let made = scene.made()?;
    assert_eq!(made.len(), inventory::KINDS.len(), "{made:?}");

    let destroy = scene.run(scene.stack.destroy())?;

    assert_eq!(scene.made()?, [], "{destroy}");
    assert_eq!(scene.stack.resources()?, [""; 0]);
    assert_eq!(scene.pool.lost_pods(), [""; 0]);
    let requests = scene.cluster.requests_by(&scene.admin.name)?;
    assert!(
        requests
            .iter()
            .any(|it| it.verb == "delete" && it.key == "shop/web")
    );
    assert!(!requests.iter().any(Request::patches_finalizers));
    Ok(())
}

#[test]
fn without_the_provider_what_the_controllers_made_is_left() -> Result<()> {
    let scene = Scene::new(Cli::Tofu)?;
    take_out_the_provider(&scene.stack)?;
    scene.deploy()?;
    let vpc = json!({ "VpcId": scene.stack.attributes("aws_vpc.this")?["id"] });
    let refusal = scene.moto.call("ec2.delete_vpc", vpc).unwrap_err();
    assert!(
        refusal.to_string().contains("DependencyViolation"),
        "{refusal}"
    );

    // moto minds a VPC's subnets, but not the balancers in them, so this succeeds.
    scene.run(scene.stack.destroy())?;

    assert_eq!(scene.made()?, OF_THE_CONTROLLERS);
    // Nor does it mind that a security group is in use.
    let in_use = "/LoadBalancers/0/SecurityGroups/0";
    let group = scene
        .moto
        .text("elbv2.describe_load_balancers", json!({}), in_use)?;
    scene
        .moto
        .call("ec2.delete_security_group", json!({ "GroupId": group }))?;
    Ok(())
}

/// Leaves a plain release, which depends on all that the example holds.
fn take_out_the_provider(stack: &Stack) -> Result<()> {
    let example = fs::read_to_string(stack.folder().join("main.tf"))?;
    let (head, _) = example
        .split_once("provider \"teardown\"")
        .context("no provider block")?;
    let head: Vec<_> = head.lines().filter(|it| !it.contains("teardown")).collect();
    let release = format!(
        r#"resource "helm_release" "load_balancer_controller" {{
  name       = "aws-load-balancer-controller"
  namespace  = "kube-system"
  chart      = "{CHART}"
  depends_on = [aws_eks_node_group.system, aws_eks_addon.ebs, aws_eks_access_policy_association.admin]
}}"#
    );
    stack.file("main.tf", &format!("{}\n{release}\n", head.join("\n")))?;
    stack.init().succeeds().map(drop)
}
