//! `verify` with the real `aws`, after a cluster with dead controllers was abandoned.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::clients::{folder, found, verify, with_clients};
use crate::eks::NAME;
use crate::moto::{Moto, REGION, tags};
use crate::scene::Scene;
use crate::support::*;

const ACCOUNT: &str = "123456789012";

fn group(moto: &Moto, vpc: &Value, name: &str, marks: &[(&str, &str)]) -> Result<String> {
    let group = json!({"GroupName": name, "Description": name, "VpcId": vpc, "TagSpecifications": [{"ResourceType": "security-group", "Tags": tags(marks)}]});
    moto.text("ec2.create_security_group", group, "/GroupId")
}

/// What Karpenter, the VPC CNI and the cloud controller manager leave, which no report knows.
fn unreported(moto: &Moto, subnet: &Value, cluster: &str) -> Result<Vec<String>> {
    let owned = format!("kubernetes.io/cluster/{cluster}");
    let karpenter = tags(&[
        (&owned, "owned"),
        ("karpenter.sh/nodepool", "a"),
        ("karpenter.k8s.aws/ec2nodeclass", "a"),
        ("topology.kubernetes.io/region", REGION),
    ]);
    let on = |kind: &str, tags: &Value| json!([{"ResourceType": kind, "Tags": tags}]);
    let image = moto.text("ec2.describe_images", json!({}), "/Images/0/ImageId")?;
    let instance = json!({"ImageId": image, "MinCount": 1, "MaxCount": 1, "SubnetId": subnet["SubnetId"], "TagSpecifications": on("instance", &karpenter)});
    let template = json!({"LaunchTemplateName": format!("karpenter.k8s.aws/{cluster}"), "LaunchTemplateData": {"ImageId": image}, "TagSpecifications": on("launch-template", &karpenter)});
    let interface = json!({"SubnetId": subnet["SubnetId"], "Description": "aws-K8S-i-1", "TagSpecifications": on("network-interface", &tags(&[("cluster.k8s.amazonaws.com/name", cluster), ("node.k8s.amazonaws.com/createdAt", "2020-01-01T00:00:00Z")]))});
    let (profile, classic) = (format!("{cluster}_1"), format!("a{}", cluster.len()));
    moto.call(
        "iam.create_instance_profile",
        json!({"InstanceProfileName": profile, "Tags": karpenter}),
    )?;
    moto.call(
        "iam.add_role_to_instance_profile",
        json!({"InstanceProfileName": profile, "RoleName": "deployer"}),
    )?;
    let listeners = json!([{"Protocol": "tcp", "LoadBalancerPort": 80, "InstancePort": 80}]);
    let marks = tags(&[(&owned, "owned"), ("kubernetes.io/service-name", "a/b")]);
    moto.call("elb.create_load_balancer", json!({"LoadBalancerName": classic, "Listeners": listeners, "Subnets": [subnet["SubnetId"]], "Tags": marks}))?;
    let its_group = group(
        moto,
        &subnet["VpcId"],
        &format!("k8s-elb-{classic}"),
        &[(&owned, "owned")],
    )?;
    // As the EKS module marks its nodes' group.
    let terraforms = group(
        moto,
        &subnet["VpcId"],
        &format!("{cluster}-node"),
        &[(&owned, "owned"), ("karpenter.sh/discovery", cluster)],
    )?;
    let rule = json!({"GroupId": terraforms, "IpPermissions": [{"IpProtocol": "-1", "UserIdGroupPairs": [{"GroupId": its_group}]}]});
    Ok(vec![
        moto.text("ec2.run_instances", instance, "/Instances/0/InstanceId")?,
        moto.text(
            "ec2.create_launch_template",
            template,
            "/LaunchTemplate/LaunchTemplateId",
        )?,
        moto.text(
            "ec2.create_network_interface",
            interface,
            "/NetworkInterface/NetworkInterfaceId",
        )?,
        moto.text(
            "ec2.authorize_security_group_ingress",
            rule,
            "/SecurityGroupRules/0/SecurityGroupRuleId",
        )?,
        profile,
        classic,
        its_group,
    ])
}

#[test]
fn it_finds_every_leak_and_no_decoy_and_its_script_removes_them() -> Result<()> {
    let (scene, reports) = (
        Scene::with_local_chart(Cli::Tofu)?,
        Scratch::new("reports")?,
    );
    let moto = &scene.moto;
    let subnet = moto
        .list("ec2.describe_subnets", json!({}), "/Subnets")?
        .remove(0);
    let old_volume = json!({"AvailabilityZone": format!("{REGION}a"), "Size": 1, "TagSpecifications": [{"ResourceType": "volume", "Tags": tags(&[("ebs.csi.aws.com/cluster", "true"), ("CSIVolumeName", "pvc-another")])}]});
    scene.deploy()?;
    let ids = |operation, list, id| {
        anyhow::Ok(Vec::from_iter(
            moto.list(operation, json!({}), list)?
                .iter()
                .map(|it| it.text(id).to_owned()),
        ))
    };
    let mut leaks = [
        ids(
            "elbv2.describe_load_balancers",
            "/LoadBalancers",
            "/LoadBalancerArn",
        )?,
        ids(
            "elbv2.describe_target_groups",
            "/TargetGroups",
            "/TargetGroupArn",
        )?,
        ids("ec2.describe_volumes", "/Volumes", "/VolumeId")?,
    ]
    .concat();
    let groups = moto.list("ec2.describe_security_groups", json!({}), "/SecurityGroups")?;
    leaks.extend(
        groups
            .iter()
            .filter(|it| it.text("/GroupName").starts_with("k8s-"))
            .map(|it| it.text("/GroupId").to_owned()),
    );
    let vpc = scene.stack.attributes("aws_vpc.this")?["id"].clone();

    // The test bed's kubeconfig and nodes do not say where they are, as those of EKS do.
    scene.cluster.create(&json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "a", "labels": {"topology.kubernetes.io/region": REGION}}, "spec": {"providerID": format!("aws:///{REGION}a/i-0")}}))?;
    let settings =
        json!([{"name": "CLUSTER_NAME", "value": NAME}, {"name": "VPC_ID", "value": vpc}]);
    let labels = json!({"k8s-app": "aws-node"});
    let pod = json!({"metadata": {"labels": labels}, "spec": {"containers": [{"name": "aws-node", "image": "amazon-k8s-cni:v1", "env": settings}]}});
    scene.cluster.create(&json!({"apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": {"namespace": "kube-system", "name": "aws-node"}, "spec": {"selector": {"matchLabels": labels}, "template": pod}}))?;
    scene.pool.fail()?;
    scene.run(
        scene
            .stack
            .destroy()
            .env("TEARDOWN_ABANDON", "true")
            .env("TEARDOWN_REPORT_DIR", &*reports),
    )?;
    Invocation::of(BINARY)
        .arg("report")
        .arg(&*reports)
        .succeeds()?
        .mentions(&["provider-teardown verify", "Ingress shop/web"]);

    let neighbour = format!("{NAME}-2");
    moto.call("eks.create_cluster", json!({"name": neighbour, "roleArn": format!("arn:aws:iam::{ACCOUNT}:role/deployer"), "resourcesVpcConfig": {}}))?;
    unreported(moto, &subnet, &neighbour)?;
    moto.call("ec2.create_volume", old_volume)?;
    group(
        moto,
        &subnet["VpcId"],
        "of-an-earlier-cluster",
        &[
            ("elbv2.k8s.aws/cluster", NAME),
            ("ingress.k8s.aws/stack", "shop/web"),
        ],
    )?;
    let aws = |command| with_clients(moto.serve(command));
    let ask = |more: &str| aws(verify(&format!("--account {ACCOUNT} {more}")).arg(&*reports));
    let marks = [
        ("elbv2.k8s.aws/cluster", NAME),
        ("ingress.k8s.aws/stack", "old/web"),
    ];
    let earlier = group(moto, &vpc, "of-an-earlier-cluster-here", &marks)?;
    leaks.sort();
    let first = ask("-o json")?.succeeds()?;
    assert_eq!(
        (found(&first, "proven")?, found(&first, "likely")?),
        (leaks, vec![earlier.clone()]),
        "{first}"
    );
    first.mentions(&["still_there"]);

    let script = |ask: Invocation| {
        aws(Invocation::of("sh")
            .arg("-e")
            .arg(reports.write("delete.sh", ask.succeeds()?.stdout)?))?
        .succeeds()
    };
    script(ask("-o script --delete-data")?)?;

    // The script has left the earlier cluster's group, which goes once `verify` has seen it.
    let calls = reports.join("calls");
    let spy = format!(
        "#!/bin/sh\nexport PATH=${{PATH#*:}}\naws \"$@\" || exit\necho \"$2\" >>'{}'\n",
        calls.display()
    );
    let spy = reports.write("bin/aws", spy)?;
    fs::set_permissions(&spy, fs::Permissions::from_mode(0o755))?;
    let path = format!(
        "{}:{}:/usr/bin:/bin",
        reports.join("bin").display(),
        folder()?.display()
    );
    let mut waiting = ask("--fail-on-leak --wait 5m")?.env("PATH", path).spawn()?;
    eventually_within(seconds(300), "it has listed the groups", || {
        Ok(fs::read_to_string(&calls)?.contains("describe-security-groups"))
    })?;
    moto.call("ec2.delete_security_group", json!({"GroupId": earlier}))?;
    waiting.succeeds()?.mentions(&["Gone:", "Clean:"]);

    // With flags alone, for a cluster that never used the provider.
    let place = |name: &str| {
        format!(
            "--cloud aws --account {ACCOUNT} --region {REGION} --cluster-name {name} --vpc {} --created-at 2000-01-01T00:00:00Z",
            subnet.text("/VpcId")
        )
    };
    let mut leaks = unreported(moto, &subnet, "old")?;
    leaks.sort();
    let first = aws(verify(&format!("{} -o json", place("old"))))?.succeeds()?;
    assert_eq!(found(&first, "proven")?, leaks, "{first}");
    script(aws(verify(&format!("{} -o script", place("old"))))?)?;
    aws(verify(&format!("{} --fail-on-leak", place("old"))))?.succeeds()?;
    aws(verify(&format!("{} -o script", place(&neighbour))))?
        .succeeds()?
        .mentions(&["a cluster of that name exists"])
        .omits(&["delete-"]);

    aws(verify("--account 999999999999").arg(&*reports))?
        .fails()?
        .mentions(&["credentials are for"])
        .omits(&["Gone"]);
    aws(verify("--region eu-west-1").arg(&*reports))?
        .fails()?
        .mentions(&["--region"]);
    ask("")?
        .env("PATH", "/nowhere")
        .fails()?
        .mentions(&["`aws` is not installed"])
        .omits(&["Gone"]);
    Ok(())
}
