//! Webhooks and APIServices that would outlive their Service.

use super::manifests::*;
use crate::support::*;

#[test]
fn neither_fails_the_uninstall_or_the_namespace() -> Result<()> {
    let cluster = Cluster::start()?;
    let service = object("v1", "Service", "policy", json!({"ports": [{"port": 443}]}));
    let role = json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": {"name": "policy"}});
    let chart = chart("policy", [service, role])?;
    let release = Stack::helm_release(
        "it",
        "zork/policy",
        &chart,
        "depends_on = [kubernetes_namespace_v1.it]",
    );
    let stack = stack(Cli::Terraform, &cluster)?;
    let hcl = r#"
        resource "kubernetes_namespace_v1" "it" {
          metadata { name = "zork" }
          timeouts { delete = "40s" }
        }
        resource "teardown_cluster" "this" {
          data       = "delete"
          repair     = ["api_services"]
          depends_on = [helm_release.it]
        }
        "#;
    stack.write(&(release + hcl))?.apply().succeeds()?;
    let backend = json!({"namespace": "zork", "name": "policy"});
    let webhooks = "validatingwebhookconfigurations.admissionregistration.k8s.io";
    for (name, resource) in [("in-the-way", "clusterroles"), ("elsewhere", "leases")] {
        let rule = json!({"apiGroups": ["*"], "apiVersions": ["*"], "operations": ["DELETE"], "resources": [resource]});
        cluster.create(&json!({
            "apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfiguration", "metadata": {"name": name},
            "webhooks": [{
                "name": "policy.zork.test", "clientConfig": {"service": backend}, "rules": [rule],
                "sideEffects": "None", "admissionReviewVersions": ["v1"], "timeoutSeconds": 1,
            }],
        }))?;
    }
    cluster.create(&api_service("zork", "policy"))?;

    stack.destroy().succeeds()?.warning_mentions(&[
        "Ignore on 1 ValidatingWebhookConfiguration: in-the-way",
        "v1.api.zork.test",
    ]);
    assert!(!cluster.exists("namespaces", "zork")?);
    let policies = cluster.list(webhooks, "")?;
    let policies = Vec::from_iter(
        policies
            .iter()
            .map(|it| it.text("/webhooks/0/failurePolicy")),
    );
    assert_eq!(policies, ["Fail", "Ignore"]);
    Ok(())
}
