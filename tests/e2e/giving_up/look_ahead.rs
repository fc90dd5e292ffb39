//! Four steps, each with a blocker of its own, on a cluster whose nodes are otherwise well.

use super::with_its_last_line;
use crate::repairs::fixtures::{backend, configuration, until_refused, webhook};
use crate::site::Site;
use crate::support::*;

const STEPS: &str = "
timeout: 2s
steps:
  - { name: first, action: delete, kinds: [configmaps], names: [held] }
  - { name: second, action: delete, kinds: [WIDGETS] }
  - { name: third, action: delete, kinds: [secrets], names: [guarded] }
  - { name: fourth, action: delete, kinds: [serviceaccounts], names: [owner] }
";

#[test]
fn one_failure_names_every_blocker_and_its_last_line_gets_past_them() -> Result<()> {
    let site = Site::on(Cluster::start()?, "ahead")?;
    let (cluster, namespace) = (&site.cluster, &site.namespace);
    let _pool = NodePool::serving(cluster, &[namespace]).start()?;
    site.put("held", &[HOLD])?;
    site.widget(
        "balancer",
        json!({"finalizers": ["elbv2.k8s.aws/resources"]}),
    )?;
    cluster.apply_in(
        namespace,
        "{apiVersion: v1, kind: Secret, metadata: {name: guarded}}",
    )?;
    backend(cluster, namespace, "hook", false)?;
    let dead = webhook(
        cluster,
        "dead.example.test",
        namespace,
        "secrets",
        &["DELETE"],
    );
    cluster.apply_json(&configuration("dead", &[dead]))?;
    until_refused(
        cluster,
        "DELETE",
        "secrets",
        &site.key("guarded"),
        "failed calling",
    )?;
    let owner = &cluster.apply_in(
        namespace,
        "{apiVersion: v1, kind: ServiceAccount, metadata: {name: owner}}",
    )?[0];
    site.config_map(
        "precious",
        json!({"ownerReferences": owned_by(owner), "labels": {"teardown/protect": "true"}}),
    )?;

    let failure = site.run(STEPS)?.fails()?;
    assert_eq!(site.written("delete")?, ["held"]);
    assert_eq!(cluster.writes()?.len(), 1);
    let report = site.report()?;
    let steps: Vec<_> = report
        .items("/foreseen")
        .iter()
        .map(|it| it.text("/step"))
        .collect();
    assert_eq!(steps, ["second", "third", "fourth"], "{failure}");
    failure
        .mentions(&["balancer", "dead.example.test", "precious"])
        .omits(&["ABANDON", "TEARDOWN_CLEAN"]);
    assert_eq!(
        failure.stdout.lines().last().map(str::trim),
        report["retry_with"].as_str()
    );

    with_its_last_line(site.run(STEPS)?, &failure)?.succeeds()?;
    assert_eq!(site.left()?, ["precious"]);
    assert_eq!(site.widgets()?, NOTHING);
    assert_eq!(cluster.names("secrets", namespace)?, NOTHING);
    Ok(())
}
