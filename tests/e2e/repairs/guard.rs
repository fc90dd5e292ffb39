//! The one repair that needs no opt-in.

use super::fixtures::*;
use crate::support::*;

#[test]
fn a_guard_repairs_its_own_releases_dead_webhook_and_no_other() -> Result<()> {
    let cluster = Cluster::shared()?;
    let (namespace, things) = (cluster.namespace("guard")?, cluster.crd("Thing")?);
    let (kind, key) = (things.name(), format!("{namespace}/a"));
    let [own, foreign] = ["own", "foreign"].map(unique);
    let dead = |name: &str| {
        let hook = format!("{name}.example.test");
        configuration(
            name,
            &[webhook(&cluster, &hook, &namespace, &kind, &["DELETE"])],
        )
    };
    let chart = Chart::new()?
        .file("templates/webhook.yaml", dead(&own))?
        .file("templates/thing.yaml", things.object(&key, &[]))?;
    let stack = stack(Cli::Terraform, &cluster)?;
    let guard = r#"resource "teardown_helm_wait_guard" "app" {
                     release   = helm_release.app.name
                     namespace = helm_release.app.namespace
                     timeout   = "2s"
                   }"#;
    stack.write(&(Stack::helm_release("app", &format!("{namespace}/app"), &chart, "") + guard))?;
    stack.apply().succeeds()?;
    let mut of_another_release = dead(&foreign);
    of_another_release["metadata"]["annotations"] = json!({
        "meta.helm.sh/release-name": "other", "meta.helm.sh/release-namespace": namespace,
    });
    // Mutating webhooks are called first, so this is the one that fails.
    of_another_release["kind"] = json!("MutatingWebhookConfiguration");
    cluster.create(&of_another_release)?;
    until_refused(&cluster, "DELETE", &kind, &key, &foreign)?;

    let blocked = stack.destroy().fails()?;
    blocked.error_mentions(&[&foreign, r#"repair = ["webhooks"]"#]);
    assert!(cluster.writes()?.iter().all(|it| it.kind == kind));

    let mutating = "mutatingwebhookconfigurations.admissionregistration.k8s.io";
    cluster.delete(mutating, &foreign)?;
    until_refused(&cluster, "DELETE", &kind, &key, &own)?;
    stack
        .destroy()
        .succeeds()?
        .warning_mentions(&["Repair webhooks", &own]);
    assert!(!cluster.exists(&kind, &key)? && !cluster.exists(CONFIGURATIONS, &own)?);
    Ok(())
}
