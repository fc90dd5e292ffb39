//! A guard whose `drain` is unset does no worse than Helm alone.

use crate::scene::*;
use crate::support::*;

on_alternate_clis!(a_hook_finds_what_its_role_names_and_the_rest_is_drained_if_it_is_held);

const HOOK: &str = "
apiVersion: batch/v1
kind: Job
metadata:
  name: uninstall
  annotations: { helm.sh/hook: pre-delete, helm.sh/hook-delete-policy: 'before-hook-creation,hook-succeeded' }
spec:
  backoffLimit: 0
  template:
    spec:
      serviceAccountName: hook
      restartPolicy: Never
      containers: [{ name: main, image: uninstall }]
";

/// A Role for one kind, bound to the hook's account.
fn role(kind: &Crd, annotations: &str) -> String {
    let name = kind.name();
    let (plural, group) = name.split_once('.').unwrap_or_default();
    format!(
        "apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{ name: {plural}, annotations: {{ {annotations} }} }}
rules: [{{ apiGroups: [{group}], resources: [{plural}], verbs: [get] }}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{ name: {plural}, annotations: {{ {annotations} }} }}
roleRef: {{ apiGroup: rbac.authorization.k8s.io, kind: Role, name: {plural} }}
subjects: [{{ kind: ServiceAccount, name: hook }}]"
    )
}

fn chart_defining(kinds: &[&Crd]) -> Result<Chart> {
    let add = |chart: Chart, kind: &&Crd| {
        chart.file(
            &format!("templates/{}.yaml", kind.name()),
            kind.definition(),
        )
    };
    kinds.iter().try_fold(Chart::new()?, add)
}

fn install(scene: &Scene, chart: &Chart, guard_lines: &[&str]) -> Result<()> {
    let release = "release = helm_release.app.name\nnamespace = helm_release.app.namespace";
    let guard = guard("app", &[release, &guard_lines.join("\n")]);
    scene
        .apply(&(Stack::helm_release("app", "$NS/app", chart, "") + &guard))
        .map(drop)
}

fn create(scene: &Scene, kind: &Crd, name: &str, finalizers: &[&str]) -> Result<()> {
    let object = kind.object(&scene.key(name), finalizers);
    eventually("the kind is served", || {
        Ok(scene.cluster.create(&object).is_ok())
    })
}

fn a_hook_finds_what_its_role_names_and_the_rest_is_drained_if_it_is_held(cli: Cli) -> Result<()> {
    let scene = Scene::new(cli)?;
    let group = scene.cluster.group();
    let [by_hook, by_chart, by_hand, other] =
        ["Flag", "Setting", "Token", "Widget"].map(|it| Crd::new(&group, it));
    let chart = chart_defining(&[&by_hook, &by_chart, &by_hand, &other])?
        .file("templates/hook.yaml", HOOK)?
        .file(
            "templates/hook-role.yaml",
            role(
                &by_hook,
                "helm.sh/hook: pre-delete, helm.sh/hook-weight: '-1'",
            ),
        )?
        .file("templates/role.yaml", role(&by_chart, ""))?;
    install(&scene, &chart, &[r#"timeout = "1s""#])?;
    scene
        .cluster
        .apply_in(&scene.namespace, &role(&by_hand, ""))?;
    let needed = [
        (by_hook, "flag"),
        (by_chart, "setting"),
        (by_hand, "token"),
        (other.clone(), "unheld"),
    ];
    for (kind, name) in &needed {
        create(
            &scene,
            kind,
            name,
            if *name == "unheld" { &[] } else { &[HARMLESS] },
        )?;
    }
    create(&scene, &other, "held", &[HARMLESS])?;
    let needed = needed.map(|(kind, name)| (kind.name(), scene.key(name)));
    let _pool = NodePool::serving(&scene.cluster, &[&scene.namespace])
        .run_to_completion(move |view, _| {
            for (kind, key) in &needed {
                if view.get(kind, key)?.is_none_or(|it| it.is_terminating()) {
                    return Ok(PodOutcome::Failed(format!("{key} is missing")));
                }
            }
            Ok(PodOutcome::Succeeded)
        })
        .start()?;

    let plan = scene.stack.plan().arg("-destroy").succeeds()?;
    plan.warning_mentions(&[
        "delete 1 object",
        "left to the chart's pre-delete hook (Job uninstall)",
    ]);
    plan.warning_mentions(&[
        "/flag",
        "/setting",
        "/token",
        "having no finalizer",
        "/unheld",
    ]);
    scene
        .destroy()
        .succeeds()?
        .omits(&["Notes on the teardown"]);
    assert_eq!(scene.writes()?, ["delete held", "patch held"]);
    Ok(())
}

/// The catalog goes by API group, so these need a cluster of their own.
#[test]
fn the_catalog_spares_a_storage_charts_data_and_any_backup_unless_drain_is_set() -> Result<()> {
    let cluster = Cluster::start()?;
    let scene = Scene::at(Cli::Tofu, Home::on(cluster.clone(), "storage")?)?;
    let (volumes, backups) = (
        Crd::new("longhorn.io", "Volume"),
        Crd::new("velero.io", "Backup"),
    );
    let chart = chart_defining(&[&volumes, &backups])?.file("templates/hook.yaml", HOOK)?;
    let _pool = NodePool::serving(&cluster, &[&scene.namespace])
        .run_to_completion(|_, _| {
            Ok(PodOutcome::Failed(
                "the loss of data is not confirmed".into(),
            ))
        })
        .start()?;
    install(&scene, &chart, &[])?;
    create(&scene, &volumes, "data", &[HARMLESS])?;
    create(&scene, &backups, "nightly", &[HARMLESS])?;

    let refused = scene.destroy().fails()?;
    refused.warning_mentions(&["stand for backups", "/nightly", r#"drain = "release""#]);
    assert_eq!(scene.writes()?, NOTHING);

    let asked = guard(
        "again",
        &["release = \"app\"\nnamespace = \"$NS\"\ndrain = \"release\"\ntimeout = \"1s\""],
    );
    let again = scene.beside(Cli::Tofu)?;
    again.apply(&asked)?;
    again.destroy().succeeds()?;
    assert_eq!(
        again.writes()?,
        [
            "delete data",
            "delete nightly",
            "patch data",
            "patch nightly"
        ]
    );
    Ok(())
}

#[test]
fn the_variable_sets_delete_owners_in_the_plan_and_the_drain() -> Result<()> {
    let scene = Scene::new(Cli::Terraform)?;
    let widgets = Crd::new(&scene.cluster.group(), "Widget");
    let chart = chart_defining(&[&widgets])?;
    install(&scene, &chart, &[r#"timeout = "1s""#])?;
    let mut widget = widgets.object(&scene.key("widget"), &[]);
    widget["metadata"]["ownerReferences"] = owned_by(&scene.put("its-owner", &[])?);
    eventually("the kind is served", || {
        Ok(scene.cluster.create(&widget).is_ok())
    })?;

    let plan = |value| {
        scene
            .stack
            .plan()
            .arg("-destroy")
            .env("TEARDOWN_DELETE_OWNERS", value)
    };
    plan("").succeeds()?.omits(&["its-owner"]);
    plan("true").succeeds()?.warning_mentions(&["its-owner"]);
    plan("perhaps")
        .fails()?
        .error_mentions(&["TEARDOWN_DELETE_OWNERS"]);
    scene
        .destroy()
        .env("TEARDOWN_DELETE_OWNERS", "true")
        .succeeds()?;
    assert_eq!(scene.left()?, NOTHING);
    Ok(())
}

#[test]
fn the_helm_module_leaves_the_drain_unset() -> Result<()> {
    let scene = Scene::new(Cli::Tofu)?;
    let chart = Chart::new()?.file(
        "templates/map.yaml",
        "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}",
    )?;
    let source = repository().join("modules/helm-release");
    let arguments = format!(
        "source = {source:?}\nname = \"app\"\nnamespace = \"$NS\"\nchart = \"{chart}\"\nholds = []"
    );
    scene
        .write(&block(r#"module "app""#, &[&arguments]))?
        .init()
        .succeeds()?;
    let kubeconfig = scene.cluster.kubeconfig(&scene.cluster.admin())?;
    scene
        .stack
        .apply()
        .env("KUBE_CONFIG_PATH", kubeconfig)
        .succeeds()?;
    let guard = scene
        .stack
        .attributes("module.app.teardown_helm_wait_guard.this")?;
    assert_eq!(
        (&guard["release"], &guard["drain"]),
        (&json!("app"), &Value::Null)
    );
    Ok(())
}
