//! What is left is named in the plan, in a warning and in the report, with steps that remove it.

use super::*;

on_alternate_clis!(
    what_an_operator_leaves_is_named_and_the_steps_remove_it,
    a_plans_warnings_hold_after_a_clean_up_has_deleted_the_leftovers
);

fn what_an_operator_leaves_is_named_and_the_steps_remove_it(cli: Cli) -> Result<()> {
    let scene = Scene::new(cli)?;
    let _pool = NodePool::serving(&scene.cluster, &[&scene.namespace]).start()?;
    let operator = Operator::start(&scene.cluster, &scene.key("operator"))?;
    let chart = operator.chart(CrdPlacement::Folder, &["own"])?;
    scene.apply(&guarded("operator", &chart, "", ""))?;
    scene
        .cluster
        .create(&operator.widgets.object(&scene.key("by-hand"), &[]))?;
    operator.cloud.wait_for(2)?;

    let facts = [
        "1 object behind",
        "/by-hand",
        &operator.finalizer,
        r#"names = ["by-hand"]"#,
    ];
    scene
        .stack
        .plan()
        .arg("-destroy")
        .succeeds()?
        .warning_mentions(&facts);
    scene
        .destroy()
        .succeeds()?
        .warning_mentions(&["leaves 1 object behind"]);
    assert_eq!(left_behind(&scene)?, ["finalizer: by-hand"]);
    assert_eq!(scene.writes()?, ["delete own"]);

    scene.apply(&guarded("operator", &chart, "", &removal_steps(&scene)?))?;
    scene
        .destroy()
        .succeeds()?
        .omits(&["behind", "Notes on the teardown"]);
    assert_eq!(operator.cloud.resources()?, NOTHING);
    Ok(())
}

fn a_plans_warnings_hold_after_a_clean_up_has_deleted_the_leftovers(cli: Cli) -> Result<()> {
    let scene = Scene::new(cli)?;
    let _pool = NodePool::serving(&scene.cluster, &[&scene.namespace]).start()?;
    let operator = Operator::start(&scene.cluster, &scene.key("operator"))?;
    let chart = operator.chart(CrdPlacement::Folder, &[])?;
    let cleaner = r#"resource "teardown_cluster" "this" {
  name        = "all"
  data        = "delete"
  namespaces  = ["$NS"]
  also_delete = ["*"]
  depends_on  = [teardown_helm_wait_guard.operator]
}
"#;
    scene.apply(&(guarded("operator", &chart, "", "") + cleaner))?;
    let by_hand = operator.widgets.object(&scene.key("by-hand"), &[]);
    scene.cluster.create(&by_hand)?;
    operator.cloud.wait_for(1)?;

    let destroy = scene.destroy().succeeds()?;

    destroy
        .warning_mentions(&[
            "Destroy plan for the cluster clean-up all: delete 1 object",
            "leave 1 object behind, unless deleted earlier",
            "What a teardown_cluster",
        ])
        .omits(&["would delete", "would leave", "leaves 1 object"]);
    assert_eq!(left_behind(&scene)?, NOTHING);
    assert_eq!(operator.cloud.resources()?, NOTHING);
    Ok(())
}

const DATABASE: &str = "
apiVersion: apps/v1
kind: StatefulSet
metadata: { name: db }
spec:
  selector: { matchLabels: { app: db } }
  template:
    metadata: { labels: { app: db } }
    spec: { containers: [{ name: main, image: db }] }
  volumeClaimTemplates:
    - metadata: { name: data }
      spec: { accessModes: [ReadWriteOnce], resources: { requests: { storage: 1Gi } } }
---
apiVersion: v1
kind: Service
metadata: { name: db }
spec: { ports: [{ port: 443 }] }
---
apiVersion: v1
kind: ConfigMap
metadata: { name: migration, annotations: { helm.sh/hook: pre-install } }
---
apiVersion: v1
kind: ConfigMap
metadata: { name: farewell, annotations: { helm.sh/hook: post-delete } }
---
apiVersion: v1
kind: ConfigMap
metadata: { name: tidy, annotations: { helm.sh/hook: post-delete, helm.sh/hook-delete-policy: hook-succeeded } }";

/// What the release's pods would register at run time. Neither is ever called.
fn callers(namespace: &str) -> String {
    let service = format!("{{ namespace: {namespace}, name: db }}");
    format!(
        "apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {{ name: policies }}
webhooks:
  - {{ name: check.example.test, admissionReviewVersions: [v1], sideEffects: None, clientConfig: {{ service: {service} }} }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {{ name: unrelated }}
webhooks:
  - {{ name: other.example.test, admissionReviewVersions: [v1], sideEffects: None, clientConfig: {{ service: {{ namespace: other, name: db }} }} }}
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {{ name: v1.db.example.test }}
spec: {{ group: db.example.test, version: v1, groupPriorityMinimum: 1, versionPriority: 1, insecureSkipTLSVerify: true, service: {service} }}"
    )
}

/// An unavailable APIService disturbs every test on its cluster, so this has its own.
#[test]
fn claims_hooks_webhooks_and_api_services_are_named_and_the_steps_remove_them() -> Result<()> {
    let cluster = Cluster::start()?;
    let scene = Scene::at(Cli::Tofu, Home::on(cluster.clone(), "app")?)?;
    let chart = Chart::new()?.file("templates/db.yaml", DATABASE)?;
    scene.apply(&guarded("db", &chart, "", ""))?;
    cluster.apply(&callers(&scene.namespace))?;
    let claim = scene.key("data-db-0");
    eventually("the claim is made", || {
        cluster.exists("persistentvolumeclaims", &claim)
    })?;
    cluster.apply(&format!(
        "{{apiVersion: v1, kind: PersistentVolume, metadata: {{name: disk}}, spec: {{accessModes: [ReadWriteOnce], capacity: {{storage: 1Gi}},
          csi: {{driver: disk.example.test, volumeHandle: vol-1234}}, claimRef: {{namespace: {}, name: data-db-0}}}}}}",
        scene.namespace
    ))?;
    cluster.patch(
        "persistentvolumeclaims",
        &claim,
        &json!({"spec": {"volumeName": "disk"}}),
    )?;

    let facts = [
        "data-db-0",
        "vol-1234",
        "and their data",
        "check.example.test",
        "teardown_anchor",
    ];
    scene
        .stack
        .plan()
        .arg("-destroy")
        .succeeds()?
        .warning_mentions(&facts);
    scene.destroy().succeeds()?.omits(&["unrelated", "tidy"]);
    assert_eq!(
        left_behind(&scene)?,
        [
            "claim: data-db-0",
            "hook: farewell migration",
            "api_service: v1.db.example.test",
            "webhook: policies"
        ]
    );
    let first = &scene.reports()?[0]["left_behind"][0];
    assert_eq!(
        first["objects"][0]["cloud_ids"],
        json!([{"type": "volume_handle", "id": "vol-1234"}])
    );
    assert_eq!(scene.left()?, ["farewell", "migration"]);

    let after = anchor("after", &[&removal_steps(&scene)?]);
    scene.apply(&(after + &guarded("db", &chart, "depends_on = [teardown_anchor.after]", "")))?;
    scene.destroy().succeeds()?;
    assert_eq!(scene.left()?, NOTHING);
    assert!(!cluster.exists("persistentvolumeclaims", &claim)?);
    assert!(!cluster.exists("apiservices.apiregistration.k8s.io", "v1.db.example.test")?);
    assert_eq!(
        cluster.names(
            "validatingwebhookconfigurations.admissionregistration.k8s.io",
            ""
        )?,
        ["unrelated"]
    );
    Ok(())
}

#[test]
fn an_instance_of_a_kept_crd_is_named_though_nothing_holds_it() -> Result<()> {
    let scene = Scene::new(Cli::Tofu)?;
    let widgets = Crd::new(&scene.cluster.group(), "Widget");
    let chart = Chart::new()?
        .file("crds/widgets.yaml", widgets.definition())?
        .file("templates/d.yaml", deployment("x"))?;
    scene.apply(&guarded("app", &chart, "", ""))?;
    scene
        .cluster
        .create(&widgets.object(&scene.key("stays"), &[]))?;
    scene.destroy().succeeds()?;
    assert_eq!(left_behind(&scene)?, ["instance: stays"]);
    assert_eq!(scene.writes()?, NOTHING);
    Ok(())
}
