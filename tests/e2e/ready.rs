//! `teardown_helm_ready`: what it waits for, and what it says when that does not come.

mod failures;

use std::sync::{Arc, Mutex};

use crate::support::*;

const VALIDATING: &str = "validatingwebhookconfigurations.admissionregistration.k8s.io";
const ADDRESS: &str = "teardown_helm_ready.it";

const WORKLOAD: &str = "
apiVersion: apps/v1
kind: Deployment
metadata: { name: controller }
spec:
  selector: { matchLabels: { app: controller } }
  template:
    metadata: { labels: { app: controller } }
    spec: { containers: [{ name: main, image: none }] }
";

fn service(name: &str, app: &str) -> Value {
    let spec = json!({"selector": {"app": app}, "ports": [{"port": 9443}]});
    json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": name}, "spec": spec})
}

/// A kind whose empty object is invalid, and so would never reach a validating webhook.
fn queues(group: &str) -> (Crd, Value) {
    let crd = Crd::new(group, "Queue");
    let mut definition = crd.definition();
    let order = json!({"type": "string", "enum": ["fifo", "lifo"]});
    let spec = json!({"type": "object", "required": ["order"], "properties": {"order": order}});
    definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"] =
        json!({"type": "object", "required": ["spec"], "properties": {"spec": spec}});
    (crd, definition)
}

/// A webhook for the creation of queues, behind the Service `hook`.
fn webhook(group: &str, namespace: &str, bundle: &str) -> Value {
    json!({
        "name": format!("queues.{group}"),
        "sideEffects": "None",
        "admissionReviewVersions": ["v1"],
        "rules": [{"apiGroups": [group], "apiVersions": ["v1"], "resources": ["queues"], "operations": ["CREATE"]}],
        "clientConfig": {"caBundle": bundle, "service": {"namespace": namespace, "name": "hook", "port": 9443}},
    })
}

fn configuration(kind: &str, name: &str, webhooks: &[Value]) -> Value {
    json!({
        "apiVersion": "admissionregistration.k8s.io/v1",
        "kind": format!("{kind}WebhookConfiguration"),
        "metadata": {"name": name},
        "webhooks": webhooks,
    })
}

fn ready(namespace: &str, extra: &str) -> String {
    format!(
        "resource \"teardown_helm_ready\" \"it\" {{\n  release = \"app\"\n  namespace = \"{namespace}\"\n  {extra}\n}}\n"
    )
}

fn helm_install(cluster: &Cluster, namespace: &str, chart: &Chart) -> Result<Invocation> {
    let helm = cluster.tool("helm")?.args(["upgrade", "--install", "app"]);
    Ok(helm
        .arg(chart.path())
        .args(["-n", namespace, "--disable-openapi-validation"]))
}

type Reviews = Arc<Mutex<Vec<(String, Value)>>>;

/// Serves the Service `hook`, and records each path and request.
fn serve(
    cluster: &Cluster,
    namespace: &str,
    denial: Option<&'static str>,
) -> Result<(HttpsServer, Reviews)> {
    let reviews = Reviews::default();
    let (record, answer) = (
        reviews.clone(),
        admission(move |_| denial.map(String::from)),
    );
    let server = HttpsServer::behind_service(
        cluster,
        &format!("{namespace}/hook"),
        move |path, review| {
            record
                .lock()
                .unwrap()
                .push((path.to_owned(), review["request"].clone()));
            answer(path, review)
        },
    )?;
    Ok((server, reviews))
}

fn dry_runs(cluster: &Cluster) -> Result<Vec<Request>> {
    let mut requests = cluster.requests()?;
    requests.retain(|it| it.uri.contains("dryRun"));
    Ok(requests)
}

#[test]
fn an_install_returns_only_when_its_webhook_answers() -> Result<()> {
    let cluster = Cluster::shared()?;
    let (ns, group) = (cluster.namespace("ready")?, cluster.group());
    let _pool = NodePool::serving(&cluster, &[&ns]).start()?;
    let (crd, definition) = queues(&group);
    let mut hook = webhook(&group, &ns, &cluster.authority().bundle());
    let own = json!({"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": [ns]});
    hook["namespaceSelector"] = json!({"matchExpressions": [own]});
    hook["objectSelector"] = json!({"matchLabels": {"managed": "yes"}});
    let chart = Chart::new()?
        .file("crds/queues.json", definition)?
        .file("templates/workload.yaml", WORKLOAD)?
        .file("templates/service.yaml", service("hook", "controller"))?
        .file(
            "templates/hook.yaml",
            configuration("Validating", &group, &[hook]),
        )?;
    let stack = stack(Cli::Tofu, &cluster)?;
    let release = Stack::helm_release("app", &format!("{ns}/app"), &chart, "");
    let holds = "holds = [helm_release.app.metadata]";
    stack.write(&(release.clone() + &ready(&ns, holds)))?;

    let mut apply = stack.apply().spawn()?;
    apply.until("the webhook has failed twice", || {
        Ok(dry_runs(&cluster)?
            .iter()
            .filter(|it| it.status == 500)
            .count()
            >= 2)
    })?;
    let (server, reviews) = serve(&cluster, &ns, None)?;
    apply.succeeds()?.omits(&["Warning"]);
    let seen = reviews.lock().unwrap().clone();
    assert!(!seen.is_empty() && seen.iter().all(|(_, request)| request["dryRun"] == true));
    assert!(cluster.writes()?.is_empty() && cluster.list(&crd.name(), "")?.is_empty());

    drop(server);
    stack.write(&(release.clone() + &ready(&ns, &format!("{holds}\ntimeout = \"1s\""))))?;
    stack.apply().succeeds()?.mentions(&["0 added, 1 changed"]);
    let before = stack.attributes(ADDRESS)?;
    stack.write(&(release + &ready(&ns, "holds = 2\ntimeout = \"3s\"")))?;
    stack
        .apply()
        .fails()?
        .error_mentions(&[&format!("webhook queues.{group}"), "failed calling webhook"]);
    assert_eq!(stack.attributes(ADDRESS)?, before);

    let requests = cluster.requests()?.len();
    stack.destroy().arg("-refresh=false").succeeds()?;
    assert_eq!(
        cluster.requests()?.len(),
        requests,
        "its destroy does nothing"
    );
    Ok(())
}

#[test]
fn dry_runs_reach_webhooks_on_built_in_kinds_and_say_when_they_cannot() -> Result<()> {
    let cluster = Cluster::shared()?;
    let (ns, group) = (cluster.namespace("ready")?, cluster.group());
    let _pool = NodePool::serving(&cluster, &[&ns]).start()?;
    let hook = |api_group: &str, resource: &str, operation: &str| {
        let mut hook = webhook(&group, &ns, &cluster.authority().bundle());
        hook["name"] = json!(format!("{resource}.{}.{group}", operation.to_lowercase()));
        hook["clientConfig"]["service"]["path"] = json!(format!("/{resource}"));
        hook["namespaceSelector"] = json!({"matchLabels": {"kubernetes.io/metadata.name": ns}});
        hook["objectSelector"] = json!({"matchLabels": {"checked": "yes"}});
        hook["rules"] = json!([{"apiGroups": [api_group], "apiVersions": ["*"], "resources": [resource], "operations": [operation]}]);
        hook
    };
    let created = [
        ("", "pods"),
        ("", "services"),
        ("", "secrets"),
        ("", "persistentvolumeclaims"),
        ("apps", "deployments"),
        ("apps", "statefulsets"),
        ("apps", "daemonsets"),
        ("batch", "jobs"),
        ("batch", "cronjobs"),
        ("networking.k8s.io", "ingresses"),
    ];
    let mut validating = created
        .map(|(group, resource)| hook(group, resource, "CREATE"))
        .to_vec();
    validating.push(hook("", "configmaps", "UPDATE"));
    let mut unreachable = hook("", "limitranges", "UPDATE");
    unreachable["clientConfig"]["service"]["name"] = json!("second");
    let mutating = [hook("", "serviceaccounts", "CREATE"), unreachable];
    let settings = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "settings", "labels": {"checked": "yes"}}});
    let chart = Chart::new()?
        .file("templates/workload.yaml", WORKLOAD)?
        .file("templates/settings.yaml", settings)?
        .file("templates/service.yaml", service("hook", "controller"))?
        .file("templates/second.yaml", service("second", "controller"))?
        .file(
            "templates/validating.yaml",
            configuration("Validating", &group, &validating),
        )?
        .file(
            "templates/mutating.yaml",
            configuration("Mutating", &group, &mutating),
        )?;
    helm_install(&cluster, &ns, &chart)?
        .env("HELM_DRIVER", "configmap")
        .succeeds()?;
    let (_server, reviews) = serve(&cluster, &ns, None)?;
    let stack = stack(Cli::Tofu, &cluster)?;
    stack.write(&ready(&ns, ""))?;
    let output = stack.apply().succeeds()?;
    output.warning_mentions(&["limitranges.update", "no limitranges to try an update on"]);

    let reviews = reviews.lock().unwrap();
    for resource in created
        .map(|it| it.1)
        .iter()
        .chain(&["configmaps", "serviceaccounts"])
    {
        let reached = |(path, _): &(String, Value)| path.starts_with(&format!("/{resource}"));
        assert!(reviews.iter().any(reached), "{resource}");
    }
    assert!(reviews.iter().all(|(_, request)| request["dryRun"] == true));
    assert!(cluster.writes()?.is_empty());
    Ok(())
}

#[test]
fn a_release_that_fails_ends_the_wait_at_once_and_so_does_ctrl_c() -> Result<()> {
    let cluster = Cluster::shared()?;
    let ns = cluster.namespace("ready")?;
    let chart = Chart::new()?.file("templates/workload.yaml", WORKLOAD)?;
    helm_install(&cluster, &ns, &chart)?.succeeds()?;
    let stack = stack(Cli::Terraform, &cluster)?;
    stack.write(&ready(&ns, "timeout = \"1h\""))?;
    let watches = || {
        let requests = cluster.requests()?.into_iter();
        anyhow::Ok(
            requests
                .filter(|it| it.verb == "watch" && it.kind == "deployments.apps")
                .count(),
        )
    };
    let blocked_apply = || {
        let (before, mut apply) = (watches()?, stack.apply().spawn()?);
        apply.until("it watches the Deployment", || Ok(watches()? > before))?;
        anyhow::Ok(apply)
    };

    let mut apply = blocked_apply()?;
    apply.ctrl_c()?;
    apply.fails()?;
    assert!(stack.resources()?.is_empty());

    let mut apply = blocked_apply()?;
    let invalid =
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "Not_Valid"}});
    helm_install(
        &cluster,
        &ns,
        &chart.file("templates/invalid.yaml", invalid)?,
    )?
    .fails()?;
    apply.fails()?.error_mentions(&["its status is failed"]);

    stack.write(&ready("Not_Valid", "timeout = \"0s\""))?;
    let output = stack.command(["validate"]).fails()?;
    output.error_mentions(&["namespace = \"Not_Valid\"", "longer than zero"]);
    Ok(())
}

/// An APIService that is down holds up every namespace's deletion, so it needs its own cluster.
#[test]
fn an_api_service_must_be_available() -> Result<()> {
    let cluster = Cluster::builder().without_controller_manager().start()?;
    let (ns, group) = (cluster.namespace("ready")?, cluster.group());
    let name = format!("v1.{group}");
    let resources = json!({"kind": "APIResourceList", "apiVersion": "v1", "groupVersion": format!("{group}/v1"), "resources": []});
    let server = HttpsServer::start(
        "127.0.0.1:0".parse()?,
        &cluster.authority().server(&["api"])?,
        move |path, _| {
            if path.ends_with("/v1") {
                resources.clone()
            } else {
                Value::Null
            }
        },
    )?;
    let backend = json!({"namespace": ns, "name": "api", "port": server.address().port()});
    let spec = json!({"group": group, "version": "v1", "groupPriorityMinimum": 100, "versionPriority": 1, "insecureSkipTLSVerify": true, "service": backend});
    let api = json!({"apiVersion": "apiregistration.k8s.io/v1", "kind": "APIService", "metadata": {"name": name}, "spec": spec});
    helm_install(
        &cluster,
        &ns,
        &Chart::new()?.file("templates/api.yaml", api)?,
    )?
    .succeeds()?;
    let stack = stack(Cli::Tofu, &cluster)?;
    stack.write(&ready(&ns, "timeout = \"2s\""))?;
    let output = stack.apply().fails()?;
    output.error_mentions(&[&format!(
        "APIService {name}: it is not Available (ServiceNotFound"
    )]);

    let spec = json!({"type": "ExternalName", "externalName": "127.0.0.1"});
    cluster.create(&json!({"apiVersion": "v1", "kind": "Service", "metadata": {"namespace": ns, "name": "api"}, "spec": spec}))?;
    stack.write(&ready(&ns, "timeout = \"45s\""))?;
    stack.apply().succeeds()?;
    Ok(())
}
