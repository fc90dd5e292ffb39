//! `clean`, and what it shares with the resource, in a namespace of the shared cluster.

use crate::site::Site;
use crate::support::*;

pub(super) fn load_balancer(site: &Site, name: &str, finalizers: &[&str]) -> Result<Value> {
    site.cluster.create(&json!({
        "apiVersion": "v1", "kind": "Service",
        "metadata": {"namespace": site.namespace, "name": name, "finalizers": finalizers},
        "spec": {"type": "LoadBalancer", "ports": [{"port": 80}]},
    }))
}

pub(super) fn claim(site: &Site, name: &str) -> Result<Value> {
    site.cluster.create(&json!({
        "apiVersion": "v1", "kind": "PersistentVolumeClaim",
        "metadata": {"namespace": site.namespace, "name": name},
        "spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}},
    }))
}

fn clean(site: &Site, arguments: &[&str]) -> Result<Invocation> {
    Ok(site
        .command(&["clean", "-n", &site.namespace])?
        .args(arguments))
}

pub(super) fn go(site: &Site, arguments: &[&str]) -> Result<Invocation> {
    let clean = clean(site, arguments)?.args(["--yes", "--report"]);
    Ok(clean.arg(site.scratch.join("report.json")))
}

/// Each entry as its reason and the names of its objects.
pub(super) fn left_behind(site: &Site) -> Result<Vec<String>> {
    let entry = |it: &Value| {
        let names: Vec<_> = it
            .items("/objects")
            .iter()
            .map(|it| it.text("/object/name"))
            .collect();
        format!("{}: {}", it.text("/reason"), names.join(" "))
    };
    Ok(site
        .report()?
        .items("/left_behind")
        .iter()
        .map(entry)
        .collect())
}

/// Clears the finalizers of the site's Widgets.
pub(super) fn operator(site: &Site) -> Controller {
    let (kind, namespace) = (site.crd.name(), site.namespace.clone());
    Controller::start(&site.cluster, move |view| {
        let widgets = view.watched(&kind, &namespace)?;
        let mut going = widgets.iter().filter(|it| it.is_terminating());
        going.try_for_each(|it| view.remove_finalizer(it, HOLD))
    })
}

#[test]
fn what_is_not_permitted_is_named_with_the_line_that_permits_it() -> Result<()> {
    let site = Site::new("clean")?;
    let _operator = operator(&site);
    load_balancer(&site, "web", &[])?;
    claim(&site, "data")?;
    site.widget("bucket", json!({"finalizers": [HOLD]}))?;
    site.widget("idle", json!({}))?;
    site.put("plain", &[])?;

    let preview = clean(&site, &["--data", "keep", "--dry-run"])?.succeeds()?;
    preview.mentions(&[
        "deletes 1 Service",
        "PersistentVolumeClaim",
        "data = \"delete\"",
    ]);
    assert_eq!(site.cluster.writes()?.len(), 0);

    let first = go(&site, &["--data", "keep", "--fail-on-leak"])?.run()?;
    assert_eq!(first.code, Some(3), "{first}");
    assert_eq!(site.written("delete")?, ["web"]);
    assert_eq!(left_behind(&site)?, ["data: data", "not_permitted: bucket"]);

    go(&site, &["--data", "delete"])?.succeeds()?;
    assert_eq!(left_behind(&site)?, ["not_permitted: bucket"]);
    let report = site.report()?;
    let kind = report
        .text("/left_behind/0/remove_with")
        .split('"')
        .nth(1)
        .context("a kind")?;
    go(
        &site,
        &["--data", "delete", "--also-delete", kind, "--fail-on-leak"],
    )?
    .succeeds()?;
    assert_eq!(site.widgets()?, ["idle"]);
    assert_eq!(
        site.cluster
            .names("persistentvolumeclaims", &site.namespace)?,
        NOTHING
    );
    assert_eq!(site.cluster.writes()?.len(), 3);
    Ok(())
}

#[test]
fn what_arrives_during_a_stall_is_deleted_and_the_timeout_still_fires() -> Result<()> {
    let site = Site::new("clean")?;
    site.widget("stuck", json!({"finalizers": [HOLD]}))?;
    let clean = go(
        &site,
        &[
            "--data",
            "delete",
            "--also-delete",
            "*",
            "--deadline",
            "90s",
        ],
    )?;
    let mut running = clean.env("TEARDOWN_TIMEOUT", "8s").spawn()?;
    running.until("the first delete", || {
        Ok(site.written("delete")? == ["stuck"])
    })?;
    load_balancer(&site, "late", &[])?;
    running
        .fails()?
        .mentions(&["stuck", "no progress"])
        .omits(&["deadline"]);
    assert_eq!(site.written("delete")?, ["stuck", "late"]);
    Ok(())
}

#[test]
fn the_derived_steps_are_a_file_that_run_takes() -> Result<()> {
    let site = Site::new("clean")?;
    claim(&site, "data")?;
    load_balancer(&site, "web", &[])?;
    let steps = clean(&site, &["--data", "delete", "-o", "plan"])?.succeeds()?;
    assert_eq!(site.cluster.writes()?.len(), 0);
    site.run(&steps.stdout)?.succeeds()?;
    assert_eq!(site.written("delete")?, ["web", "data"]);
    Ok(())
}

#[test]
fn bad_input_names_its_flag_or_argument() -> Result<()> {
    let cases: [(&[&str], &str); 4] = [
        (&[], "--data"),
        (&["--data", "all"], "--data"),
        (&["--data", "keep", "--except", "Prod"], "--except"),
        (&["--data", "keep", "--also-delete", "a b"], "--also-delete"),
    ];
    for (arguments, flag) in cases {
        let output = Invocation::of(BINARY).arg("clean").args(arguments).run()?;
        assert_eq!(output.mentions(&[flag]).code, Some(2), "{output}");
    }
    let stack = Stack::new(Cli::Tofu, BINARY)?;
    stack.write(
        r#"resource "teardown_cluster" "a" { data = "yes" }
           resource "teardown_cluster" "b" {
             data       = "keep"
             namespaces = ["Prod"]
           }"#,
    )?;
    let output = stack.command(["validate"]).fails()?;
    output.error_mentions(&["Invalid data", "Invalid namespaces"]);
    Ok(())
}

#[test]
fn it_spares_the_pod_that_it_runs_in_and_the_way_to_the_api_server() -> Result<()> {
    let site = Site::new("clean")?;
    claim(&site, "workspace")?;
    site.cluster.apply_in(
        &site.namespace,
        "{apiVersion: v1, kind: Pod, metadata: {name: teardown-runner}, spec: {
          containers: [{name: main, image: runner}],
          volumes: [{name: it, persistentVolumeClaim: {claimName: workspace}}]}}",
    )?;
    load_balancer(&site, "web", &[])?;
    load_balancer(&site, "api", &[])?;
    let status = json!({"loadBalancer": {"ingress": [{"ip": site.cluster.address().ip()}]}});
    site.cluster
        .patch_status("services", &site.key("api"), &status)?;

    go(&site, &["--data", "delete"])?
        .env("HOSTNAME", "teardown-runner")
        .succeeds()?;
    assert_eq!(site.written("delete")?, ["web"]);
    assert_eq!(left_behind(&site)?, ["needed: workspace", "protected: api"]);
    Ok(())
}

#[test]
fn missing_rights_are_named_before_the_first_write_and_the_least_role_suffices() -> Result<()> {
    let site = Site::new("clean")?;
    let (cluster, user) = (&site.cluster, site.cluster.new_user()?);
    let page = std::fs::read_to_string(repository().join("docs/resources/cluster.md"))?;
    let role = page
        .split("```yaml")
        .nth(1)
        .and_then(|it| it.split("```").next());
    let role = role
        .context("a role")?
        .replace("teardown-cluster", &user.name);
    let grant = |role: &str| {
        cluster.apply(role)?;
        let binding = format!(
            "{{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {{name: it}},
               roleRef: {{kind: ClusterRole, name: {0}}}, subjects: [{{kind: User, name: {0}}}]}}",
            user.name
        );
        cluster.apply_in(&site.namespace, &binding).map(drop)
    };
    let run = || {
        Ok::<_, anyhow::Error>(
            go(&site, &["--data", "keep"])?.env("KUBECONFIG", cluster.kubeconfig(&user)?),
        )
    };
    load_balancer(&site, "web", &[])?;
    cluster.apply_in(
        &site.namespace,
        "{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: shop},
          spec: {defaultBackend: {service: {name: other, port: {number: 80}}}}}",
    )?;

    grant(&role.replace("apiGroups: [\"*\"]", "apiGroups: [\"\"]"))?;
    run()?
        .fails()?
        .mentions(&["deployments.apps", "jobs.batch"]);
    grant(&role)?;
    run()?
        .fails()?
        .mentions(&["delete on ingresses.networking.k8s.io"])
        .omits(&["delete on services"]);
    assert!(
        !cluster
            .requests_by(&user.name)?
            .iter()
            .any(Request::is_write)
    );

    cluster.delete("ingresses.networking.k8s.io", &site.key("shop"))?;
    run()?.succeeds()?;
    assert_eq!(cluster.names("services", &site.namespace)?, NOTHING);
    Ok(())
}

#[test]
fn past_a_failure_all_that_is_not_stuck_still_goes() -> Result<()> {
    let site = Site::new("clean")?;
    load_balancer(&site, "stuck", &[HOLD])?;
    claim(&site, "data")?;
    let run =
        || Ok::<_, anyhow::Error>(go(&site, &["--data", "delete"])?.env("TEARDOWN_TIMEOUT", "2s"));

    run()?.fails()?.mentions(&["stuck", HOLD]);
    assert_eq!(site.written("delete")?, ["stuck"]);

    run()?.env("TEARDOWN_ON_FAILURE", "continue").succeeds()?;
    assert_eq!(site.written("delete")?, ["stuck", "data"]);
    assert_eq!(left_behind(&site)?, ["abandoned: stuck"]);
    Ok(())
}

/// Each object takes less than the timeout, and each round longer.
#[test]
fn a_later_round_that_makes_progress_is_not_forced() -> Result<()> {
    let site = Site::new("clean")?;
    load_balancer(&site, "web", &[])?;
    let names = ["a", "b", "c", "d", "e", "f", "g"];
    for name in names {
        site.cluster.add_finalizer(&claim(&site, name)?, HOLD)?;
    }
    let clean = go(&site, &["--data", "delete"])?.env("TEARDOWN_TIMEOUT", "5s");
    let mut running = clean.env("TEARDOWN_FORCE_FINALIZERS", HOLD).spawn()?;
    for name in names {
        let get = || {
            site.cluster
                .get("persistentvolumeclaims", &site.key(name))?
                .context("it was forced")
        };
        running.until("its delete arrives", || {
            Ok(get()?.finalizers() == [HOLD] && get()?.is_terminating())
        })?;
        std::thread::sleep(seconds(1));
        site.cluster.remove_finalizer(&get()?, HOLD)?;
    }
    running.succeeds()?;
    assert_eq!(site.written("patch")?, NOTHING);
    Ok(())
}

#[test]
fn the_wait_for_a_controller_that_is_proven_absent_ends_early() -> Result<()> {
    let site = Site::new("clean")?;
    let catalog = site.scratch.write(
        "catalog.yaml",
        format!("controllers: [{{name: Widgets, charts: [uninstalled], finalizers: [{HOLD}]}}]"),
    )?;
    site.widget("orphan", json!({"finalizers": [HOLD]}))?;
    let stack = stack(Cli::Terraform, &site.cluster)?;
    stack.write(&format!(
        r#"resource "teardown_cluster" "this" {{
             data                    = "delete"
             also_delete             = ["*"]
             namespaces              = ["{}"]
             timeout                 = "30m"
             dead_controller_timeout = "2s"
           }}"#,
        site.namespace
    ))?;
    stack.apply().succeeds()?;
    let output = stack
        .destroy()
        .env("TEARDOWN_CATALOG_FILE", catalog)
        .fails()?;
    output
        .warning_mentions(&["no controller runs"])
        .error_mentions(&["orphan", HOLD]);
    Ok(())
}

const MOUNTING_OPERATOR: &str = "
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: { name: operator }
rules: [{ apiGroups: [GROUP], resources: [widgets], verbs: [update] }]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: { name: operator }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: operator }
subjects: [{ kind: ServiceAccount, name: default, namespace: NAMESPACE }]
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: operator }
spec:
  selector: { matchLabels: { app: operator } }
  template:
    metadata: { labels: { app: operator } }
    spec:
      containers: [{ name: main, image: operator }]
      volumes: [{ name: data, persistentVolumeClaim: { claimName: data } }]
";

#[test]
fn an_operator_that_mounts_its_objects_claim_goes_between_the_two() -> Result<()> {
    let site = Site::new("mounts")?;
    let (cluster, namespace, kind) = (&site.cluster, &site.namespace, site.crd.name());
    let _pool = NodePool::serving(cluster, &[namespace]).start()?;
    let _operator = operator(&site);
    let widget = site.widget("db", json!({"finalizers": [HOLD]}))?;
    claim(&site, "data")?;
    let owned = json!({"metadata": {"ownerReferences": owned_by(&widget)}});
    cluster.patch("persistentvolumeclaims", &site.key("data"), &owned)?;
    let group = kind.split_once('.').context("a group")?.1;
    let manifests = MOUNTING_OPERATOR.replace("GROUP", group);
    cluster.apply_in(namespace, &manifests.replace("NAMESPACE", namespace))?;
    eventually("the operator has a node", || {
        let pods = cluster.list("pods", namespace)?;
        Ok(pods.iter().any(|it| !it.text("/spec/nodeName").is_empty()))
    })?;

    // The timeout is five minutes, which is longer than a command may take here.
    go(&site, &["--data=delete", "--also-delete=*"])?.succeeds()?;
    assert_eq!(site.written("delete")?[..2], ["db", "operator"]);
    assert_eq!(cluster.names("persistentvolumeclaims", namespace)?, NOTHING);
    Ok(())
}
