//! The roles in the credentials guide, applied as they are written there, suffice.

use super::{HOLD, Login};
use crate::support::*;

const GUIDE: &str = include_str!("../../../docs/guides/credentials.md");

/// A user who starts with no rights.
struct Tenant {
    scene: Login,
    user: User,
}

impl Tenant {
    fn new() -> Result<Self> {
        Self::on(Cluster::shared()?)
    }

    fn on(cluster: Cluster) -> Result<Self> {
        let (mut scene, user) = (Login::on(cluster.clone())?, cluster.new_user()?);
        scene.user(json!({ "token": user.token }));
        Ok(Self { scene, user })
    }

    /// Binds the guide's roles in the tenant's namespace.
    fn grant(&self, roles: &[&str]) -> Result<&Self> {
        self.bind("RoleBinding", roles, "configmaps")
    }

    fn grant_cluster_wide(&self, roles: &[&str]) -> Result<&Self> {
        self.bind("ClusterRoleBinding", roles, "configmaps")
    }

    /// `kind` takes the place of the guide's `configmaps`.
    fn bind(&self, binding: &str, roles: &[&str], kind: &str) -> Result<&Self> {
        let Login {
            home: Home { cluster, namespace },
            ..
        } = &self.scene;
        let yaml = GUIDE
            .split("```yaml")
            .nth(1)
            .and_then(|rest| rest.split("```").next());
        let (plural, group) = kind.split_once('.').unwrap_or((kind, ""));
        let yaml = yaml.context("no roles")?.replace(
            r#"[""], resources: [configmaps]"#,
            &format!("[{group:?}], resources: [{plural}]"),
        );
        let documented: Vec<Value> = serde_saphyr::from_multiple(&yaml)?;
        let mut rules = Vec::new();
        for role in roles {
            let role = documented
                .iter()
                .find(|it| it.name() == format!("teardown-{role}"));
            rules.extend(role.context("the guide lacks a role")?.items("/rules"));
        }
        let (version, name) = ("rbac.authorization.k8s.io/v1", unique("tenant"));
        cluster.create(&json!({ "apiVersion": version, "kind": "ClusterRole", "metadata": { "name": name }, "rules": rules }))?;
        cluster.create(&json!({
            "apiVersion": version, "kind": binding, "metadata": { "name": name, "namespace": namespace },
            "roleRef": { "kind": "ClusterRole", "name": name }, "subjects": [{ "kind": "User", "name": self.user.name }],
        }))?;
        Ok(self)
    }

    /// Runs one step. Unless it has a manifest or says otherwise, it selects the tenant's ConfigMaps.
    fn run(&self, settings: Value) -> Result<Invocation> {
        let mut step = json!({ "kinds": ["configmaps"], "namespaces": [self.scene.namespace] });
        for (name, value) in settings.as_object().into_iter().flatten() {
            step[name] = value.clone();
        }
        step.as_object_mut()
            .context("no step")?
            .retain(|_, value| !value.is_null());
        let run = Invocation::of(BINARY)
            .args(["run", "-", "--yes"])
            .env("KUBECONFIG", self.scene.kubeconfig()?);
        Ok(run
            .stdin(json!({ "steps": [step] }).to_string())
            .limit(seconds(120)))
    }

    fn stack(&self, hcl: &str) -> Result<Stack> {
        let stack = Stack::new(Cli::Tofu, BINARY)?;
        let provider = format!(
            "provider \"teardown\" {{\n config_path = {:?}\n}}\n",
            self.scene.kubeconfig()?
        );
        stack.write(&(provider + &hcl.replace("NAMESPACE", &self.scene.namespace)))?;
        Ok(stack)
    }
}

#[test]
fn rights_in_one_namespace_suffice_to_delete_and_force() -> Result<()> {
    let tenant = Tenant::new()?;
    let scene = &tenant.scene;
    tenant.grant(&["identify-by-namespace", "wait", "delete", "patch"])?;
    scene.create("plain", &[])?;
    scene.create("stuck", &[HARMLESS])?;
    let stack = tenant.stack(
        r#"resource "teardown_anchor" "this" {
          timeout = "2s"
          step {
            action     = "delete"
            kinds      = ["configmaps"]
            namespaces = ["NAMESPACE"]
          }
        }"#,
    )?;
    stack.apply().succeeds()?;
    let home = scene
        .cluster
        .get("namespaces", &scene.namespace)?
        .context("no namespace")?;
    assert!(
        stack
            .attributes("teardown_anchor.this")?
            .text("/cluster_uid")
            .ends_with(home.uid())
    );
    stack.destroy().succeeds()?.warning_mentions(&[HARMLESS]);
    assert!(scene.left()?.is_empty());
    Ok(())
}

#[test]
fn each_step_needs_its_own_role_and_no_more() -> Result<()> {
    let tenant = Tenant::new()?;
    let (scene, delete) = (&tenant.scene, json!({ "action": "delete" }));
    let held = scene.create("held", &[HOLD])?;
    tenant.grant_cluster_wide(&["identify"])?;
    tenant
        .run(json!({}))?
        .fails()?
        .mentions(&["cannot list", "configmaps"]);

    tenant
        .grant(&["wait"])?
        .run(delete)?
        .fails()?
        .mentions(&["cannot delete", "configmaps"]);
    let mut waiting = tenant.run(json!({}))?.spawn()?;
    scene.cluster.delete("configmaps", &held.key())?;
    tenant
        .grant(&["patch"])?
        .run(json!({ "action": "patch", "remove_finalizers": [HOLD] }))?
        .succeeds()?;
    waiting.succeeds()?;
    assert!(scene.left()?.is_empty());
    Ok(())
}

#[test]
fn the_job_role_suffices_to_show_a_failed_jobs_log() -> Result<()> {
    let tenant = Tenant::new()?;
    let Login {
        home: Home { cluster, namespace },
        ..
    } = &tenant.scene;
    let _pool = NodePool::serving(cluster, &[namespace])
        .run_to_completion(|_, _| Ok(PodOutcome::Failed("no luck".into())))
        .start()?;
    let pod =
        json!({ "restartPolicy": "Never", "containers": [{ "name": "main", "image": "none" }] });
    let job = json!({
        "apiVersion": "batch/v1", "kind": "Job", "metadata": { "name": "hook", "namespace": namespace },
        "spec": { "backoffLimit": 0, "template": { "spec": pod } },
    });
    let step =
        json!({ "action": "job", "manifest": job.to_string(), "kinds": null, "namespaces": null });
    tenant
        .grant(&["identify-by-namespace", "job"])?
        .run(step)?
        .fails()?
        .mentions(&["no luck"]);
    assert!(cluster.list("jobs.batch", namespace)?.is_empty());
    Ok(())
}

#[test]
fn the_helm_roles_suffice_for_readiness_and_a_drain() -> Result<()> {
    let tenant = Tenant::new()?;
    let Login {
        home: Home { cluster, namespace },
        ..
    } = &tenant.scene;
    let widgets = Crd::new(&cluster.group(), "Widget");
    let chart = Chart::new()?.file("templates/crd.yaml", widgets.definition())?;
    cluster
        .tool("helm")?
        .args([
            "install",
            "app",
            "--disable-openapi-validation",
            "-n",
            namespace,
        ])
        .arg(chart.path())
        .succeeds()?;
    tenant
        .grant(&["helm"])?
        .grant_cluster_wide(&["identify", "definitions"])?;
    tenant.bind("ClusterRoleBinding", &["wait", "delete"], &widgets.name())?;
    let stack = tenant.stack(
        r#"resource "teardown_helm_ready" "app" {
          release   = "app"
          namespace = "NAMESPACE"
          timeout   = "60s"
        }
        resource "teardown_helm_wait_guard" "app" {
          release   = "app"
          namespace = "NAMESPACE"
        }"#,
    )?;
    stack.apply().succeeds()?;
    cluster.create(&widgets.object(&format!("{namespace}/a"), &[]))?;
    stack.destroy().succeeds()?;
    assert!(cluster.list(&widgets.name(), "")?.is_empty());
    Ok(())
}

#[test]
fn the_usage_role_suffices() -> Result<()> {
    let tenant = Tenant::new()?;
    let scene = &tenant.scene;
    let (used, _) = (scene.create("used", &[])?, scene.create("user", &[])?);
    let stack = tenant
        .grant_cluster_wide(&["identify", "usage", "wait", "delete"])?
        .stack(
            r#"resource "teardown_usage" "this" {
          of {
            kind      = "configmaps"
            namespace = "NAMESPACE"
            name      = "used"
          }
          by {
            kind      = "configmaps"
            namespace = "NAMESPACE"
            name      = "user"
          }
        }"#,
        )?;
    stack.apply().succeeds()?;
    assert!(scene.cluster.delete("configmaps", &used.key()).is_err());
    stack.destroy().succeeds()?;
    scene.cluster.delete("configmaps", &used.key())
}

#[test]
fn the_explain_role_suffices_to_see_a_dead_controller() -> Result<()> {
    let tenant = Tenant::new()?;
    tenant.scene.create("stuck", &[HARMLESS])?;
    let controller = format!("{}/absent", tenant.scene.namespace);
    let step = json!({ "action": "delete", "timeout": "1h", "controller": controller, "dead_controller_timeout": "1s" });
    tenant
        .grant(&[
            "identify-by-namespace",
            "wait",
            "delete",
            "patch",
            "explain",
        ])?
        .run(step)?
        .succeeds()?;
    assert!(tenant.scene.left()?.is_empty());
    Ok(())
}

/// The repairs break discovery and admission, so they take turns on a cluster of their own.
#[test]
fn each_repairs_role_suffices() -> Result<()> {
    let cluster = Cluster::start()?;
    let tenant_with = |role: &str, kind: &str| {
        let tenant = Tenant::on(cluster.clone())?;
        tenant.bind(
            "ClusterRoleBinding",
            &[
                "identify",
                "wait",
                "delete",
                &format!("repair-{}", role.replace('_', "-")),
            ],
            kind,
        )?;
        anyhow::Ok(tenant)
    };
    let repair = |tenant: &Tenant, repair: &str, kind: &str| {
        let mut step =
            json!({ "action": "delete", "kinds": [kind], "repair": [repair], "timeout": "10s" });
        if kind == "namespaces" {
            step["names"] = json!([tenant.scene.namespace]);
            step["namespaces"] = Value::Null;
        }
        tenant
            .run(step)?
            .succeeds()
            .with_context(|| format!("repairing {repair}"))?;
        anyhow::Ok(())
    };
    let absent = json!({ "namespace": "default", "name": "absent" });

    let tenant = tenant_with("dead_node_pods", "pods")?;
    cluster.apply_in(&tenant.scene.namespace, "{ apiVersion: v1, kind: Pod, metadata: { name: a },
        spec: { nodeName: gone, terminationGracePeriodSeconds: 1, containers: [{ name: main, image: none }] } }")?;
    repair(&tenant, "dead_node_pods", "pods")?;
    assert!(cluster.list("pods", "")?.is_empty());

    let tenant = tenant_with("webhooks", "configmaps")?;
    let path = cluster.path("configmaps", &tenant.scene.create("a", &[])?.key())?;
    cluster.create(&json!({
        "apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfiguration", "metadata": { "name": "dead" },
        "webhooks": [{
            "name": "dead.teardown.test", "sideEffects": "None", "admissionReviewVersions": ["v1"], "clientConfig": { "service": absent },
            "rules": [{ "apiGroups": [""], "apiVersions": ["v1"], "resources": ["configmaps"], "operations": ["DELETE"] }],
        }],
    }))?;
    eventually("the webhook blocks", || {
        Ok(cluster
            .request("DELETE", &format!("{path}?dryRun=All"), None)?
            .status
            == 500)
    })?;
    repair(&tenant, "webhooks", "configmaps")?;
    assert!(tenant.scene.left()?.is_empty());
    cluster.delete(
        "validatingwebhookconfigurations.admissionregistration.k8s.io",
        "dead",
    )?;

    let stale = json!({
        "apiVersion": "apiregistration.k8s.io/v1", "kind": "APIService", "metadata": { "name": "v1.stale.teardown.test" },
        "spec": { "group": "stale.teardown.test", "version": "v1", "groupPriorityMinimum": 1, "versionPriority": 1, "service": absent },
    });
    cluster.create(&stale)?;
    for name in ["namespaces", "api_services"] {
        repair(&tenant_with(name, "namespaces")?, name, "namespaces")?;
    }
    assert!(!cluster.exists("apiservices.apiregistration.k8s.io", stale.name())?);

    // An object stored at a version that is no longer the storage version cannot be read unconverted.
    let widgets = cluster.crd("Widget")?;
    let tenant = tenant_with("conversion_webhooks", &widgets.name())?;
    cluster.create(&widgets.object(&format!("{}/a", tenant.scene.namespace), &[]))?;
    let old = cluster.path(&widgets.name(), "")?;
    let mut definition = widgets.definition();
    let [mut v1, mut v2] = [0, 0].map(|index| definition["spec"]["versions"][index].clone());
    (v1["storage"], v1["served"], v2["name"]) = (false.into(), false.into(), "v2".into());
    definition["spec"]["versions"] = json!([v1, v2]);
    let webhook =
        json!({ "conversionReviewVersions": ["v1"], "clientConfig": { "service": absent } });
    definition["spec"]["conversion"] = json!({ "strategy": "Webhook", "webhook": webhook });
    cluster.apply_json(&definition)?;
    eventually("only the new version is served", || {
        Ok(cluster.request("GET", &old, None)?.status == 404)
    })?;
    repair(&tenant, "conversion_webhooks", &widgets.name())?;
    let writes = cluster.requests_by(&tenant.user.name)?;
    assert!(
        writes.iter().any(|write| write.verb == "patch"
            && write.key == widgets.name()
            && write.status == 200)
    );
    Ok(())
}
