//! A guard does not let its controller go while something that it serves is terminating.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use testbed::sim::aws;

use super::*;

const INGRESS: &str = "{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: web}, spec: {defaultBackend: {service: {name: web, port: {number: 80}}}}}";
const CLAIM: &str = "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, annotations: {volume.kubernetes.io/storage-provisioner: ebs.csi.aws.com}},
    spec: {storageClassName: gp3, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}";
const DRIVER: &str =
    "{apiVersion: storage.k8s.io/v1, kind: CSIDriver, metadata: {name: ebs.csi.aws.com}}";

/// These controllers serve a whole cluster.
fn own_cluster() -> Result<(Scene, NodePool)> {
    let cluster = Cluster::builder()
        .crds(aws::kinds().iter().map(Crd::definition))
        .start()?;
    let scene = Scene::at(Cli::Tofu, Home::on(cluster.clone(), "addons")?)?;
    let pool = NodePool::serving(&cluster, &[&scene.namespace]).start()?;
    Ok((scene, pool))
}

/// Deletes the object once the guard has begun to watch its kind, as a parallel uninstall would.
fn destroy_beside_a_delete(scene: &Scene, kind: &str, name: &str) -> Result<Output> {
    let mut destroy = scene.destroy().spawn()?;
    destroy.until("the guard watches", || {
        Ok(scene
            .cluster
            .requests()?
            .iter()
            .any(|it| it.verb == "watch" && it.kind == kind))
    })?;
    scene.cluster.delete(kind, &scene.key(name))?;
    destroy.succeeds()
}

#[test]
fn a_load_balancer_controller_outlives_anothers_ingress() -> Result<()> {
    let ((scene, _pool), cloud) = (own_cluster()?, Cloud::new()?);
    let _controller = aws::start_load_balancers(&scene.cluster, &scene.key("lbc"), &cloud);
    let chart = Chart::new()?.file(
        "templates/d.yaml",
        deployment("mirror.test/aws-load-balancer-controller:v2"),
    )?;
    scene.apply(&guarded("lbc", &chart, "", ""))?;
    scene.cluster.apply_in(&scene.namespace, INGRESS)?;
    cloud.wait_for(2)?;
    let status = json!({"loadBalancer": {"ingress": [{"hostname": "web.elb.example.test"}]}});
    scene
        .cluster
        .patch_status(aws::INGRESSES, &scene.key("web"), &status)?;
    let plan = scene.stack.plan().arg("-destroy").succeeds()?;
    plan.warning_mentions(&[
        "ingress.k8s.aws/resources",
        "web.elb.example.test",
        r#"recipe = "load_balancers""#,
    ]);

    destroy_beside_a_delete(&scene, aws::INGRESSES, "web")?;
    assert_eq!(cloud.resources()?, NOTHING);
    assert_eq!(left_behind(&scene)?, NOTHING);
    assert_eq!(scene.writes()?, NOTHING);
    Ok(())
}

#[test]
fn a_storage_driver_outlives_a_released_volume_and_names_a_bound_one() -> Result<()> {
    let ((scene, _pool), cloud) = (own_cluster()?, Cloud::new()?);
    let _driver = aws::start_ebs(&scene.cluster, &scene.key("ebs"), &cloud);
    let chart = Chart::new()?
        .file("templates/d.yaml", deployment("driver"))?
        .file("templates/driver.yaml", DRIVER)?;
    scene.apply(&guarded("ebs", &chart, "", ""))?;
    for name in ["name: data", "name: stays"] {
        scene
            .cluster
            .apply_in(&scene.namespace, &CLAIM.replace("name: data", name))?;
    }
    cloud.wait_for(2)?;

    let destroy = destroy_beside_a_delete(&scene, "persistentvolumeclaims", "data")?;
    destroy.warning_mentions(&[
        "leaves 1 object behind",
        "vol-stays",
        r#"recipe = "volumes""#,
    ]);
    let volume = format!("{}-stays", scene.namespace);
    assert_eq!(cloud.resources()?, [format!("disk/{volume}")]);
    assert_eq!(left_behind(&scene)?, [format!("volume: {volume}")]);
    Ok(())
}

/// A release that has a Widget's CRD, or only a role for it, and a Widget that is stuck.
fn with_a_stuck_widget(has_the_crd: bool) -> Result<(Scene, NodePool, Chart)> {
    let scene = Scene::new(Cli::Tofu)?;
    let pool = NodePool::serving(&scene.cluster, &[&scene.namespace]).start()?;
    let widgets = scene.cluster.crd("Widget")?;
    let name = widgets.name();
    let group = name.split_once('.').unwrap_or_default().1;
    let role = format!(
        "{{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {{name: r}}, rules: [{{apiGroups: [{group}], resources: [widgets], verbs: [patch]}}]}}
---
{{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {{name: r}}, subjects: [{{kind: ServiceAccount, name: default}}],
  roleRef: {{apiGroup: rbac.authorization.k8s.io, kind: Role, name: r}}}}"
    );
    let chart = Chart::new()?.file("templates/d.yaml", deployment("operator"))?;
    let chart = match has_the_crd {
        true => chart.file("crds/widgets.yaml", widgets.definition())?,
        false => chart.file("templates/role.yaml", role)?,
    };
    scene.apply(&guarded(
        "operator",
        &chart,
        "wait = true",
        "timeout = \"1s\"\nforce_finalizers = [\"*\"]",
    ))?;
    scene
        .cluster
        .create(&widgets.object(&scene.key("stuck"), &[HOLD]))?;
    scene.cluster.delete(&name, &scene.key("stuck"))?;
    Ok((scene, pool, chart))
}

#[test]
fn a_stuck_object_fails_the_guard_unforced_and_the_next_step_works() -> Result<()> {
    let (scene, _pool, _chart) = with_a_stuck_widget(true)?;
    let failure = scene.destroy().fails()?;
    failure.error_mentions(&["serves", "/stuck", "TEARDOWN_ON_FAILURE=continue"]);

    scene
        .destroy()
        .env("TEARDOWN_ON_FAILURE", "continue")
        .succeeds()?;
    assert_eq!(left_behind(&scene)?, ["finalizer: stuck"]);
    assert_eq!(scene.writes()?, NOTHING);
    Ok(())
}

#[test]
fn a_role_alone_makes_the_guard_wait_and_warn_and_why_name_the_workload() -> Result<()> {
    let (scene, _pool, _chart) = with_a_stuck_widget(false)?;
    let kubeconfig = scene.cluster.kubeconfig(&scene.cluster.admin())?;
    let why = Invocation::of(BINARY)
        .args(["why", "-n", &scene.namespace, "--kubeconfig"])
        .arg(kubeconfig)
        .fails()?;
    why.mentions(&["may be cleared by", &scene.key("operator")]);

    scene
        .destroy()
        .succeeds()?
        .warning_mentions(&["no progress", "probably"]);
    assert_eq!(left_behind(&scene)?, ["finalizer: stuck"]);
    assert_eq!(scene.writes()?, NOTHING);
    Ok(())
}

#[test]
fn a_404_is_not_taken_for_an_empty_list() -> Result<()> {
    let (scene, _pool, _chart) = with_a_stuck_widget(false)?;
    let proxy = FaultProxy::start(&scene.cluster)?;
    let provider = format!(
        "provider \"teardown\" {{\n  config_path = {:?}\n}}\n",
        proxy.kubeconfig()?
    );
    scene.stack.file("proxy_override.tf", &provider)?;
    // Sweeps list all namespaces, so only the end of the guard asks for this.
    let path = format!("/namespaces/{}/widgets", scene.namespace);
    let [is_lost, is_restarting, was_refused] =
        [true, false, false].map(|it| Arc::new(AtomicBool::new(it)));
    let (lost, refused) = (is_lost.clone(), was_refused.clone());
    proxy.inject(Fault::Status(404), usize::MAX, move |call| {
        let is_refused = call.uri.contains(&path) && lost.load(SeqCst);
        refused.fetch_or(is_refused, SeqCst);
        is_refused
    });
    // A server that restarts serves no CRDs until it has said that it is not ready.
    let (restarting, refused) = (is_restarting.clone(), was_refused.clone());
    proxy.inject(Fault::Status(503), usize::MAX, move |call| {
        let is_due = restarting.load(SeqCst) && refused.load(SeqCst);
        is_due && call.uri.starts_with("/readyz") && is_lost.swap(false, SeqCst)
    });

    // A plan would take the answer from its sweep.
    let is_planning = Arc::new(AtomicBool::new(true));
    let planning = is_planning.clone();
    proxy.inject(Fault::Status(404), usize::MAX, move |call| {
        planning.load(SeqCst) && call.uri.contains("/widgets")
    });

    let plan = scene.stack.plan().args(["-destroy", "-out=saved"]);
    plan.succeeds()?
        .warning_mentions(&["widgets.", "could not be listed"]);

    is_planning.store(false, SeqCst);
    was_refused.store(false, SeqCst);
    is_restarting.store(true, SeqCst);
    let destroy = scene.stack.command(["apply", "saved"]).succeeds()?;
    destroy.warning_mentions(&["no progress", "/stuck"]);
    assert!(proxy.faults().contains(&Fault::Status(503)));
    Ok(())
}

#[test]
fn rights_in_one_namespace_are_enough_for_the_wait() -> Result<()> {
    let scene = Scene::new(Cli::Tofu)?;
    let _pool = NodePool::serving(&scene.cluster, &[&scene.namespace]).start()?;
    let operator = Operator::start(&scene.cluster, &scene.key("operator"))?;
    let chart = operator.chart(CrdPlacement::Folder, &[])?;
    scene.apply(&guarded("operator", &chart, "wait = true", ""))?;
    scene
        .cluster
        .create(&operator.widgets.object(&scene.key("live"), &[]))?;
    operator.cloud.wait_for(1)?;
    let user = scene.cluster.new_user()?;
    for namespace in [&*scene.namespace, "kube-system"] {
        let binding = format!(
            "{{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {{name: {0}}}, subjects: [{{kind: User, name: {0}}}],
              roleRef: {{apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}}}}",
            user.name
        );
        scene.cluster.apply_in(namespace, &binding)?;
    }
    let provider = format!(
        "provider \"teardown\" {{\n  config_path = {:?}\n}}\n",
        scene.cluster.kubeconfig(&user)?
    );
    scene.stack.file("rights_override.tf", &provider)?;

    let destroy = scene.destroy().succeeds()?;
    destroy.warning_mentions(&["could not be listed everywhere"]);
    assert_eq!(scene.reports()?[0]["outcome"], "done");
    assert_eq!(left_behind(&scene)?, ["finalizer: live"]);
    Ok(())
}
