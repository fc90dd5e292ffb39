//! What EKS does to a cluster, which moto does not: it runs nodes and add-ons, and grants access.

use std::sync::Arc;

use crate::moto::Moto;
use crate::support::*;

/// The example's default.
pub const NAME: &str = "teardown-example";

/// The workload of the EBS add-on.
pub const EBS_DRIVER: &str = "kube-system/ebs-csi-controller";

/// Listens to moto. `pool` runs only while the node group exists, the EBS driver while its add-on
/// does, and `admin` has rights while the access policy is associated.
pub fn follow(cluster: &Cluster, pool: Arc<NodePool>, admin: &User) -> Result<HttpsServer> {
    let (api, access) = (cluster.simulator().clone(), access_of(admin));
    let on = move |event: &Value| {
        let keep = |kind, object: &Value| match event["exists"] == true {
            true => api.apply_json(object).map(drop),
            false => api.delete(kind, &object.key()),
        };
        if event["nodegroup"].is_object() {
            match event["exists"] == true {
                true => pool.revive(),
                false => pool.kill(),
            }
        } else if event.text("/addon/addonName") == "aws-ebs-csi-driver" {
            keep("deployments.apps", &ebs_driver())
        } else if event
            .text("/associatedAccessPolicy/policyArn")
            .ends_with("/AmazonEKSClusterAdminPolicy")
        {
            keep("clusterrolebindings.rbac.authorization.k8s.io", &access)
        } else {
            Ok(())
        }
    };
    let identity = cluster.authority().server(&["127.0.0.1"])?;
    HttpsServer::start("127.0.0.1:0".parse()?, &identity, move |_, event| {
        // Null is a 404, which fails the call to AWS.
        let done = on(&event).inspect_err(|error| eprintln!("simulated EKS: {error:#}"));
        done.map_or(Value::Null, |()| json!({}))
    })
}

/// Fails unless a pod with this service account could call AWS: it needs a way out, the identity
/// agent, and a role with a policy. moto itself lets anyone do anything.
pub fn reach_aws(moto: &Moto, account: &str) -> Result<()> {
    let tables = moto.list("ec2.describe_route_tables", json!({}), "/RouteTables")?;
    for (target, prefix) in [("/NatGatewayId", "nat-"), ("/GatewayId", "igw-")] {
        let leads_out = |table: &Value| {
            let (routes, subnets) = (table.items("/Routes"), table.items("/Associations"));
            routes.iter().any(|it| it.text(target).starts_with(prefix))
                && subnets.iter().any(|it| it["SubnetId"].is_string())
        };
        ensure!(
            tables.iter().any(leads_out),
            "no subnet routes to {prefix}*"
        );
    }

    let of_cluster = |operation, list| moto.list(operation, json!({ "clusterName": NAME }), list);
    let add_ons = of_cluster("eks.list_addons", "/addons")?;
    ensure!(
        add_ons.contains(&json!("eks-pod-identity-agent")),
        "no identity agent"
    );
    let identities = of_cluster("eks.list_pod_identity_associations", "/associations")?;
    let identity = identities.iter().find(|it| it["serviceAccount"] == account);
    let id = &identity.with_context(|| format!("{account} has no identity"))?["associationId"];
    let role = moto.text(
        "eks.describe_pod_identity_association",
        json!({ "clusterName": NAME, "associationId": id }),
        "/association/roleArn",
    )?;
    let role = json!({ "RoleName": role.rsplit('/').next() });
    let policies = moto.list("iam.list_attached_role_policies", role, "/AttachedPolicies")?;
    ensure!(!policies.is_empty(), "the role of {account} has no policy");
    Ok(())
}

fn access_of(user: &User) -> Value {
    json!({
        "apiVersion": "rbac.authorization.k8s.io/v1",
        "kind": "ClusterRoleBinding",
        "metadata": { "name": "access-entry" },
        "roleRef": { "kind": "ClusterRole", "name": "cluster-admin" },
        "subjects": [{ "kind": "User", "name": user.name }],
    })
}

fn ebs_driver() -> Value {
    let labels = json!({ "app": "ebs-csi-controller" });
    let pod = json!({ "containers": [{ "name": "ebs-plugin", "image": "aws-ebs-csi-driver" }] });
    json!({
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": { "namespace": "kube-system", "name": "ebs-csi-controller" },
        "spec": {
            "selector": { "matchLabels": labels },
            "template": { "metadata": { "labels": labels }, "spec": pod },
        },
    })
}
