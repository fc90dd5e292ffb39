//! The modules under `modules`.

use crate::blueprint;
use crate::support::*;

on_both_clis!(helm_release_drains_uninstalls_and_waits_before_the_pool_goes);

fn helm_release_drains_uninstalls_and_waits_before_the_pool_goes(cli: Cli) -> Result<()> {
    let cluster = Cluster::shared()?;
    let namespace = cluster.namespace("module")?;
    let pool = NodePool::serving(&cluster, &[&namespace])
        .managed_by_terraform()
        .start()?;
    let operator = Operator::start(&cluster, &format!("{namespace}/operator"))?;
    let chart = operator.chart(CrdPlacement::Folder, &["a", "b"])?;
    let source = repository().join("modules/helm-release");
    let kubeconfig = cluster.kubeconfig(&cluster.admin())?;
    let stack = Stack::new(cli, BINARY)?;
    stack.file(
        "main.tf",
        &format!(
            r#"{pool}
module "operator" {{
  source    = {source:?}
  name      = "operator"
  namespace = "{namespace}"
  chart     = "{chart}"
  holds     = [module.pool.id]
  consumers = [terraform_data.consumer.id]
}}
resource "terraform_data" "consumer" {{
  input = module.operator.ready.namespace
}}
"#,
            pool = pool.hcl()
        ),
    )?;
    stack.init().succeeds()?;
    stack
        .apply()
        .env("KUBE_CONFIG_PATH", &kubeconfig)
        .succeeds()?;
    operator.cloud.wait_for(2)?;

    let destroy = stack
        .destroy()
        .env("KUBE_CONFIG_PATH", &kubeconfig)
        .succeeds()?;
    assert_destroyed_in_order(
        &destroy,
        &[
            "module.operator.teardown_helm_wait_guard.this",
            "terraform_data.consumer",
            "module.operator.helm_release.this",
            "module.operator.teardown_anchor.this",
            "module.pool.terraform_data.nodes",
        ],
    );
    assert_eq!(operator.cloud.resources()?, [""; 0]);
    assert_eq!(pool.lost_pods(), [""; 0]);
    Ok(())
}

on_both_clis!(helm_release_drains_when_it_is_replaced_and_not_when_it_is_upgraded);

fn helm_release_drains_when_it_is_replaced_and_not_when_it_is_upgraded(cli: Cli) -> Result<()> {
    let cluster = Cluster::shared()?;
    let namespace = cluster.namespace("module")?;
    let _pool = NodePool::serving(&cluster, &[&namespace]).start()?;
    let operator = Operator::start(&cluster, &format!("{namespace}/operator"))?;
    let chart = operator.chart(CrdPlacement::Templated, &[])?;
    let (source, stack) = (
        repository().join("modules/helm-release"),
        Stack::new(cli, BINARY)?,
    );
    let hcl = format!(
        r#"variable "size" {{}}
module "operator" {{
  source           = {source:?}
  name             = "operator"
  namespace        = "{namespace}"
  chart            = "{chart}"
  values           = ["size: ${{var.size}}"]
  holds            = []
  helm_timeout     = 30
  drain_on_replace = true
}}
resource "teardown_anchor" "typo" {{
  step {{ helm_releases = ["{namespace}/operater"] }}
}}
terraform {{
  required_providers {{ teardown = {{ source = "terraform.local/local/teardown" }} }}
}}"#
    );
    stack.file("main.tf", &hcl)?;
    stack.init().succeeds()?;
    let kubeconfig = cluster.kubeconfig(&cluster.admin())?;
    let with = |it: Invocation, size| {
        it.env("KUBE_CONFIG_PATH", &kubeconfig)
            .env("TF_VAR_size", size)
    };
    with(stack.apply(), "1").succeeds()?;
    cluster.create(
        &operator
            .widgets
            .object(&format!("{namespace}/by-hand"), &[]),
    )?;
    operator.cloud.wait_for(1)?;

    with(stack.apply(), "2").succeeds()?;
    assert_eq!(operator.cloud.resources()?.len(), 1);

    let replace = with(stack.apply(), "2").arg("-replace=module.operator.helm_release.this");
    replace.succeeds()?;
    assert_eq!(operator.cloud.resources()?, NOTHING);

    let plan = with(stack.plan(), "2").arg("-destroy").succeeds()?;
    plan.warning_mentions(&["operater, and no such release"])
        .omits(&["operator, and no such release"]);
    Ok(())
}

on_alternate_clis!(helm_release_upgrades_in_place_and_passes_on_values_and_credentials);

fn helm_release_upgrades_in_place_and_passes_on_values_and_credentials(cli: Cli) -> Result<()> {
    const READY: &str = "module.app.teardown_helm_ready.this";
    let home = Home::on(Cluster::shared()?, "module")?;
    let kubeconfig = home.cluster.kubeconfig(&home.cluster.admin())?;
    let run = |it: Invocation| it.env("KUBE_CONFIG_PATH", &kubeconfig);
    let chart = Chart::new()?.file(
        "templates/map.yaml",
        "{apiVersion: v1, kind: ConfigMap, metadata: {name: seen},
          data: {values: {{ toJson .Values | quote }}, account: {{ quote .Values.account | default \"''\" }} }}",
    )?;
    let stack = Stack::new(cli, BINARY)?;
    let configure = |folder: &str, arguments: &str| {
        let (source, namespace) = (repository().join(folder), &home.namespace);
        let hcl = format!(
            r#"module "app" {{
  source    = {source:?}
  name      = "app"
  namespace = "{namespace}"
  values    = ["ports: [{{name: web, port: 1}}]"]
  holds     = []
  {arguments}
}}"#
        );
        stack.file("main.tf", &hcl)
    };

    let local = format!("chart = \"{chart}\"");
    configure("tests/e2e/fixtures/released-helm-module", &local)?;
    stack.init().succeeds()?;
    run(stack.apply()).succeeds()?;
    configure("modules/helm-release", &local)?;
    stack.init().succeeds()?;
    run(stack.apply())
        .succeeds()?
        .mentions(&["teardown_on_removal", "0 added, 1 changed, 0 destroyed"]);
    let values_hash = stack.attributes(READY)?["holds"]["value"][1].clone();

    let charts = ChartRepository::private(&chart, "reader", "hidden-password")?;
    let private = format!(
        r#"chart                = "test"
  repository           = "{}"
  repository_username  = "reader"
  repository_password  = "hidden-password"
  repository_ca_file   = {:?}
  repository_cert_file = {:?}
  repository_key_file  = {:?}
  wait                 = false"#,
        charts.url(),
        charts.file("ca.crt"),
        charts.file("client.crt"),
        charts.file("client.key"),
    );
    let set = |port: u16, token: &str| {
        let arguments = format!(
            r#"{private}
  set = [
    {{ name = "ports[0].port", value = {port} }},
    {{ name = "labels.example\\.test/tier", value = "true", type = "string" }},
    {{ name = "account", value = 123456789012 }},
  ]
  set_sensitive = [{{ name = "auth.token", value = "{token}" }}]"#
        );
        configure("modules/helm-release", &arguments)
    };
    if Tools::get()?.provider("helm")?.0.starts_with("2.") {
        configure("modules/helm-release", &private)?;
        run(stack.apply()).succeeds()?.omits(&["hidden-"]);
        set(80, "hidden-a")?;
        let plan = run(stack.plan()).fails()?;
        plan.error_mentions(&["need Helm provider 3"])
            .omits(&["hidden-"]);
    } else {
        for (port, token) in [(80, "hidden-a"), (80, "hidden-b"), (81, "hidden-b")] {
            set(port, token)?;
            let apply = run(stack.apply()).succeeds()?;
            apply
                .mentions(&[&format!("{READY}: Modifications complete")])
                .omits(&["hidden-"]);
            let seen = home.get("seen")?;
            let expected = json!({
                "ports": [{ "name": "web", "port": port }],
                "labels": { "example.test/tier": "true" },
                "account": 123_456_789_012_u64,
                "auth": { "token": token },
            });
            let values: Value = serde_json::from_str(seen.text("/data/values"))?;
            assert_eq!(values, expected);
            // A number that came through `values` would print as 1.23456789012e+11.
            assert_eq!(seen["data"]["account"], "123456789012");
        }
        // The revision is all that `set` and the secret have added to the state.
        let holds = &stack.attributes(READY)?["holds"]["value"];
        assert_eq!(*holds, json!(["1.0.0", values_hash, 4]));
    }
    let release = stack.attributes("module.app.helm_release.this")?;
    assert_eq!(release["wait"], false);
    run(stack.destroy()).succeeds()?.omits(&["hidden-"]);
    assert_eq!(home.left()?, NOTHING);
    Ok(())
}

#[test]
fn helm_release_without_wait_installs_pods_that_cannot_start() -> Result<()> {
    let home = Home::on(Cluster::shared()?, "module")?;
    let kubeconfig = home.cluster.kubeconfig(&home.cluster.admin())?;
    let pods = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: app}, spec: {
      selector: {matchLabels: {app: app}}, template: {metadata: {labels: {app: app}},
      spec: {nodeSelector: {pool: none}, containers: [{name: app, image: app}]}}}}";
    let chart = Chart::new()?.file("templates/pods.yaml", pods)?;
    let (source, namespace) = (repository().join("modules/helm-release"), &home.namespace);
    let stack = Stack::new(Cli::Tofu, BINARY)?;
    stack.write(&format!(
        r#"module "app" {{
  source    = {source:?}
  name      = "app"
  namespace = "{namespace}"
  chart     = "{chart}"
  holds     = []
  timeout   = "5s"
  wait      = false
}}"#
    ))?;
    (stack.apply().env("KUBE_CONFIG_PATH", kubeconfig)).succeeds()?;
    let deployment = home.cluster.get("deployments.apps", &home.key("app"))?;
    let status = &deployment.context("it was not installed")?["status"];
    assert_eq!(status["readyReplicas"], Value::Null);
    Ok(())
}

/// The modules' default releases have fixed names, so the CLIs take turns on a cluster of their own.
#[test]
fn the_gcluster_modules_order_every_release_with_use_alone() -> Result<()> {
    let cluster = Cluster::start()?;
    let claims = || cluster.names("persistentvolumeclaims", "default");
    let guarded = blueprint::example("blueprint.yaml")?;
    let guard = |key: &str| format!("module.guard.teardown_helm_wait_guard.this[{key:?}]");
    let mut whole = blueprint::example("whole-cluster.yaml")?;
    // No catalog knows the kinds of the stand-in operators.
    whole.last_mut().context("no modules")?.settings["also_delete"] = json!(["*"]);
    let cleaner = |_: &str| "module.teardown.teardown_cluster.this".to_owned();
    for cli in [Cli::Terraform, Cli::Tofu] {
        cluster.apply_in("default", CLAIM)?;
        deploy_and_destroy(cli, &cluster, &guarded, guard)?;
        assert_eq!(claims()?, ["results"]);
        deploy_and_destroy(cli, &cluster, &whole, cleaner)?;
        assert_eq!(claims()?, NOTHING);
    }
    Ok(())
}

const CLAIM: &str = "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: results},
  spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}";

/// `drainer` gives the address of what must go before a release.
fn deploy_and_destroy(
    cli: Cli,
    cluster: &Cluster,
    entries: &[blueprint::Entry],
    drainer: impl Fn(&str) -> String,
) -> Result<()> {
    let pool = NodePool::serving(cluster, &["kueue-system", "gpu-operator"]);
    let pool = pool
        .termination(seconds(1))
        .managed_by_terraform()
        .start()?;
    let kueue = Operator::start(cluster, "kueue-system/kueue")?;
    let gpu = Operator::start(cluster, "gpu-operator/gpu-operator")?;
    let charts = (
        kueue.chart(CrdPlacement::Templated, &[])?,
        gpu.chart(CrdPlacement::Folder, &["driver"])?,
    );
    let test = json!({
        "endpoint": cluster.address().to_string(),
        "ca_certificate": cluster.authority().bundle(),
        "kubeconfig": cluster.kubeconfig(&cluster.admin())?,
        "pool_folder": pool.folder(),
        "kueue_chart": charts.0.path(),
        "gpu_chart": charts.1.path(),
    });
    let google = json!({ "access_token": cluster.provider().token, "endpoint": null, "ca_certificate": null });
    let stack = Stack::new(cli, BINARY)?;
    blueprint::write(&stack, entries, &google, &test)?;
    stack.init().succeeds()?;
    stack.apply().succeeds()?;
    assert_eq!(
        stack.attributes("module.workloads.helm_release.kueue")?["values"],
        json!([])
    );

    Invocation::of(BINARY)
        .args(["check", "-", "--cluster", "terraform_data.cluster"])
        .stdin(stack.command(["show", "-json"]).succeeds()?.stdout)
        .run()?
        .mentions(&["Checked 2 Kubernetes resources"])
        .omits(&["too wide"]);

    let job = queue_a_job(cluster, &kueue)?;
    kueue.cloud.wait_for(1)?;
    gpu.cloud.wait_for(1)?;

    // As gcluster does it.
    stack.plan().args(["-destroy", "-out=plan"]).succeeds()?;
    let destroy = stack.command(["apply", "plan"]).succeeds()?;
    for (key, label) in [
        ("kueue-system/kueue", "kueue"),
        ("gpu-operator/gpu-operator", "gpu_operator"),
    ] {
        for pool in [
            "module.cluster.module.system_pool.terraform_data.nodes",
            "module.pool.terraform_data.pool",
        ] {
            let release = format!("module.workloads.helm_release.{label}");
            let (anchor, cluster) = (
                "module.anchor.teardown_anchor.this",
                "module.cluster.terraform_data.cluster",
            );
            assert_destroyed_in_order(&destroy, &[&drainer(key), &release, anchor, pool, cluster]);
        }
    }
    assert!(!cluster.exists("jobs.batch", &job.key())?);
    assert_eq!(
        [kueue.cloud.resources()?, gpu.cloud.resources()?].concat(),
        [""; 0]
    );
    assert_eq!(pool.lost_pods(), [""; 0]);
    Ok(())
}

/// A user's Job, which owns one of the operator's objects as it would own a Workload.
fn queue_a_job(cluster: &Cluster, kueue: &Operator) -> Result<Value> {
    let pod =
        json!({ "restartPolicy": "Never", "containers": [{ "name": "main", "image": "none" }] });
    let job = cluster.create(&json!({
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": { "namespace": "default", "name": "training" },
        "spec": { "suspend": true, "template": { "spec": pod } },
    }))?;
    let mut workload = kueue.widgets.object("default/training", &[]);
    workload["metadata"]["ownerReferences"] = json!([{ "apiVersion": "batch/v1", "kind": "Job", "name": job.name(), "uid": job.uid(), "controller": true }]);
    cluster.create(&workload)?;
    Ok(job)
}

#[test]
fn the_gcluster_pair_assumes_no_release_on_a_cluster_that_it_did_not_create() -> Result<()> {
    on_a_pre_existing_cluster(Cli::Terraform, "blueprint.yaml")?
        .plan()
        .arg("-target=module.anchor")
        .fails()?
        .error_mentions(&["Set helm_releases"]);
    Ok(())
}

on_both_clis!(gcluster_cluster_refuses_a_cluster_that_it_did_not_create);

fn gcluster_cluster_refuses_a_cluster_that_it_did_not_create(cli: Cli) -> Result<()> {
    on_a_pre_existing_cluster(cli, "whole-cluster.yaml")?
        .plan()
        .fails()?
        .error_mentions(&["empties the whole cluster", "gcluster-guard"]);
    Ok(())
}

/// Only to be planned: the cluster is the shared one.
fn on_a_pre_existing_cluster(cli: Cli, file: &str) -> Result<Stack> {
    let cluster = Cluster::shared()?;
    let mut entries = blueprint::example(file)?;
    for entry in entries
        .iter_mut()
        .filter(|entry| entry.module == "gke-cluster")
    {
        entry.module = "pre-existing-gke-cluster".into();
    }
    let google = json!({
        "access_token": cluster.provider().token,
        "endpoint": cluster.address().to_string(),
        "ca_certificate": cluster.authority().bundle(),
    });
    let stack = Stack::new(cli, BINARY)?;
    blueprint::write(&stack, &entries, &google, &json!({}))?;
    stack.init().succeeds()?;
    Ok(stack)
}

/// Each resource's destroy ended before the next one's began.
#[track_caller]
fn assert_destroyed_in_order(output: &Output, addresses: &[&str]) {
    let when = |address: &str, event: &str| {
        let line = format!("\n{address}: {event}");
        output
            .stdout
            .find(&line)
            .unwrap_or_else(|| panic!("{line:?} is not in:\n{output}"))
    };
    for pair in addresses.windows(2) {
        assert!(
            when(pair[0], "Destruction complete") < when(pair[1], "Destroying"),
            "{pair:?} overlap:\n{output}"
        );
    }
}
