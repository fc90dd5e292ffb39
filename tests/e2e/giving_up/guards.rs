//! `TEARDOWN_ABANDON` on guards and an anchor, with all that makes Helm's uninstall fail.

use super::{wait_until_dead, with_its_last_line};
use crate::repairs::fixtures::{backend, configuration, until_refused, webhook};
use crate::scene::*;
use crate::support::*;

pub const APP: &str = r#"
apiVersion: apps/v1
kind: Deployment
metadata: { name: app }
spec:
  selector: { matchLabels: { app: app } }
  template:
    metadata: { labels: { app: app } }
    spec:
      terminationGracePeriodSeconds: 3600
      containers: [{ name: main, image: app }]
      volumes: [{ name: data, persistentVolumeClaim: { claimName: data } }]
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: { name: data }
spec: { accessModes: [ReadWriteOnce], resources: { requests: { storage: 1Gi } } }
---
apiVersion: v1
kind: ConfigMap
metadata: { name: held, finalizers: [elbv2.k8s.aws/resources] }
data: { password: "{{ .Values.password }}" }
---
apiVersion: batch/v1
kind: Job
metadata: { name: goodbye, annotations: { helm.sh/hook: pre-delete } }
spec:
  template:
    spec: { restartPolicy: Never, containers: [{ name: main, image: app }] }
"#;

#[test]
fn abandoning_gets_helm_through_too_and_spares_what_is_protected() -> Result<()> {
    let scene = Scene::at(Cli::Terraform, Home::on(Cluster::start()?, "abandon")?)?;
    let (cluster, namespace) = (&scene.cluster, &scene.namespace);
    let pool = NodePool::serving(cluster, &[namespace]).start()?;
    let operator = Operator::start(cluster, &scene.key("operator"))?;
    let charts = [
        (
            "operator",
            operator.chart(CrdPlacement::Folder, &["bucket"])?,
        ),
        ("app", Chart::new()?.file("templates/app.yaml", APP)?),
    ];
    let mut hcl = anchor(
        "nodes",
        &[
            r#"step { helm_releases = ["$NS/operator", "$NS/app"] }"#,
            &step("delete", "precious", &[]),
        ],
    );
    for (label, chart) in &charts {
        let arguments = "depends_on = [teardown_anchor.nodes]\nwait = true\ntimeout = 40\nvalues = [\"password: hunter2\"]";
        hcl += &Stack::helm_release(label, &format!("$NS/{label}"), chart, arguments);
        let of = format!("release = helm_release.{label}.name\nnamespace = \"$NS\"");
        hcl += &guard(label, &[&of]);
    }
    let _driver = sim::aws::start_ebs(cluster, &scene.key("operator"), &Cloud::new()?);
    scene.apply(&hcl)?;
    operator.cloud.wait_for(1)?;
    let mut precious = config_map(namespace, "precious", &[HOLD]);
    precious["metadata"]["labels"] = json!({"teardown/protect": "true"});
    cluster.create(&precious)?;
    backend(cluster, namespace, "hook", false)?;
    let dead = webhook(
        cluster,
        "dead.example.test",
        namespace,
        "services",
        &["DELETE"],
    );
    cluster.apply_json(&configuration("dead", &[dead]))?;
    until_refused(
        cluster,
        "DELETE",
        "services",
        &scene.key("hook"),
        "failed calling",
    )?;
    pool.fail()?;
    wait_until_dead(cluster, namespace)?;

    let first = scene
        .destroy()
        .arg("-target=teardown_helm_wait_guard.operator");
    let failure = first.env("TEARDOWN_TIMEOUT", "2s").fails()?;
    // Every timeout is five minutes again, which is longer than a command may take here.
    let end = with_its_last_line(scene.destroy(), &failure)?.succeeds()?;

    assert_eq!(scene.stack.resources()?, NOTHING);
    assert_eq!(scene.left()?, ["precious"]);
    assert!(!scene.get("precious")?.is_terminating());
    for kind in [
        "pods",
        "persistentvolumeclaims",
        "jobs.batch",
        "secrets",
        &operator.widgets.name(),
    ] {
        assert_eq!(cluster.names(kind, namespace)?, NOTHING, "{kind}");
    }
    let anothers = cluster.get(
        "validatingwebhookconfigurations.admissionregistration.k8s.io",
        "dead",
    )?;
    assert_eq!(
        anothers
            .context("the webhook")?
            .text("/webhooks/0/failurePolicy"),
        "Fail"
    );
    end.warning_mentions(&["bucket", "elbv2.k8s.aws/resources", "delete hooks"]);
    let reports = json!(scene.reports()?).to_string();
    assert!(reports.contains("whatever this release's delete hooks clean up"));
    assert!(!reports.contains("hunter2"));
    Ok(())
}
