//! Every next step works: what a failure says is taken out of its message, and done. The tests in
//! `repairs` and `explanations` do the same for the situations that they set up.

use crate::repairs::fixtures::*;
use crate::repairs::run::Run;
use crate::scene::{Scene, anchor, step};
use crate::support::*;

const FORCE: [&str; 2] = ["TEARDOWN_FORCE", "TEARDOWN_FORCE_FINALIZERS"];

/// The last value that a message gives to each of these variables.
pub fn variables<'a>(message: &str, names: &[&'a str]) -> Vec<(&'a str, String)> {
    let value = |name: &&'a str| {
        let mut words = message.split_whitespace().rev();
        let value = words.find_map(|it| it.strip_prefix(name)?.strip_prefix('='))?;
        Some((*name, value.trim_end_matches([',', '.', ';']).to_owned()))
    };
    names.iter().filter_map(value).collect()
}

/// Runs the command of a message that begins like this.
pub fn obey(cluster: &Cluster, message: &Output, beginning: &str) -> Result<()> {
    let text = message.to_string();
    let command = text.split('`').find(|it| it.starts_with(beginning));
    let command = command.with_context(|| format!("no `{beginning}` in:\n{message}"))?;
    ensure!(!command.contains('\n'), "it cannot be copied:\n{message}");
    let (program, arguments) = command.split_once(' ').context("no arguments")?;
    cluster
        .tool(program)?
        .args(arguments.split(' '))
        .succeeds()
        .map(drop)
}

pub fn install(home: &Home, chart: &Chart) -> Result<Invocation> {
    let helm = home
        .cluster
        .tool("helm")?
        .args(["install", "app"])
        .arg(chart.path());
    Ok(helm.args(["--disable-openapi-validation", "-n", &home.namespace]))
}

pub fn hook(name: &str, event: &str) -> Value {
    let pod = json!({"restartPolicy": "Never", "containers": [{"name": "main", "image": "none"}]});
    json!({
        "apiVersion": "batch/v1", "kind": "Job",
        "metadata": {"name": name, "annotations": {"helm.sh/hook": event}},
        "spec": {"backoffLimit": 0, "template": {"spec": pod}},
    })
}

#[derive(Default)]
struct Case {
    /// The inside of the one step, with a timeout of a second.
    step: String,
    deadline: Option<&'static str>,
    says: &'static [&'static str],
    omits: &'static [&'static str],
    /// Which of the ways out to take: how a command begins, or the variables.
    command: Option<&'static str>,
    variables: &'static [&'static str],
}

fn check(arrange: fn(&Home) -> Result<Case>) -> Result<()> {
    let home = Home::on(Cluster::shared()?, "advice")?;
    let case = arrange(&home)?;
    let plan = format!(
        "{{timeout: 1s, steps: [{{{}}}]}}",
        case.step.replace("$NS", &home.namespace)
    );
    let deadline = Vec::from_iter(case.deadline.map(|it| ("TEARDOWN_DEADLINE", it.to_owned())));
    let failed = Run::with(&home.cluster, plan, &deadline)?.fails()?;
    failed.output.mentions(case.says).omits(case.omits);
    if let Some(beginning) = case.command {
        obey(&home.cluster, &failed.output, beginning)?;
    }
    let passed = failed.again_with(case.variables)?.succeeds()?;
    assert_eq!(passed.report["outcome"], "done");
    Ok(())
}

macro_rules! cases {
    ($($name:ident: $arrange:expr,)+) => {$(
        #[test]
        fn $name() -> Result<()> {
            check($arrange)
        }
    )+};
}

cases! {
    an_uninstalled_operator: uninstalled_operator,
    a_failed_install: failed_install,
    a_volume_whose_driver_is_gone: released_volume,
    a_held_pod_whose_node_is_gone: held_pod,
    a_namespace_that_has_only_begun_to_go: young_namespace,
    a_deadline: short_deadline,
}

fn uninstalled_operator(home: &Home) -> Result<Case> {
    let things = Crd::new(&home.cluster.group(), "Thing");
    let mut definition = things.definition();
    definition["metadata"]["annotations"]["helm.sh/resource-policy"] = json!("keep");
    install(home, &Chart::new()?.file("templates/crd.yaml", definition)?)?.succeeds()?;
    let thing = things.object(&home.key("a"), &[HOLD]);
    eventually("its kind is served", || {
        Ok(home.cluster.create(&thing).is_ok())
    })?;
    let helm = home.cluster.tool("helm")?;
    helm.args(["uninstall", "app", "-n", &home.namespace])
        .succeeds()?;
    Ok(Case {
        step: format!(
            "action: delete, kinds: [{}], namespaces: [$NS]",
            things.name()
        ),
        says: &["/app is uninstalled", "install it again"],
        variables: &FORCE,
        ..Case::default()
    })
}

fn failed_install(home: &Home) -> Result<Case> {
    let chart = Chart::new()?
        .file(
            "templates/map.yaml",
            config_map(&home.namespace, "map", &[]),
        )?
        .file("templates/hook.yaml", hook("seed", "post-install"))?;
    install(home, &chart)?.arg("--timeout=1s").fails()?;
    Ok(Case {
        step: "helm_releases: [$NS/app], kinds: [configmaps], namespaces: [$NS]".into(),
        says: &["/app is failed", "post-install hook Job seed"],
        omits: &["nothing has asked"],
        command: Some("helm uninstall"),
        ..Case::default()
    })
}

fn released_volume(home: &Home) -> Result<Case> {
    let (cluster, name) = (&home.cluster, &home.namespace);
    cluster.create(&json!({
        "apiVersion": "v1", "kind": "PersistentVolume",
        "metadata": {"name": name, "annotations": {"pv.kubernetes.io/provisioned-by": "gone.example.test"}},
        "spec": {
            "capacity": {"storage": "1Gi"}, "accessModes": ["ReadWriteOnce"],
            "persistentVolumeReclaimPolicy": "Delete",
            "csi": {"driver": "gone.example.test", "volumeHandle": "vol-0123"},
            "claimRef": {"namespace": name, "name": "data", "uid": "gone"},
        },
    }))?;
    eventually("it is released", || {
        let volume = cluster.get("persistentvolumes", name)?;
        Ok(volume.is_some_and(|it| it["status"]["phase"] == "Released"))
    })?;
    let says = &[
        "storage driver gone.example.test",
        "uninstalled",
        "vol-0123",
    ];
    let why = Invocation::of(BINARY).args(["why", "pvc/data", "-n", name, "--kubeconfig"]);
    why.arg(cluster.kubeconfig(&cluster.admin())?)
        .fails()?
        .mentions(says);
    Ok(Case {
        step: "kinds: [persistentvolumes], names: [$NS]".into(),
        says,
        omits: &["nothing has asked"],
        command: Some("kubectl delete"),
        ..Case::default()
    })
}

fn held_pod(home: &Home) -> Result<Case> {
    let mut lost = pod(&home.namespace, "lost", &unique("gone"), 1);
    lost["metadata"]["finalizers"] = json!([HOLD]);
    home.cluster.create(&lost)?;
    Ok(Case {
        step: "action: delete, kinds: [pods], namespaces: [$NS]".into(),
        says: &["is gone"],
        omits: &["TEARDOWN_TIMEOUT"],
        variables: &["TEARDOWN_REPAIR", "TEARDOWN_FORCE_FINALIZERS"],
        ..Case::default()
    })
}

fn young_namespace(home: &Home) -> Result<Case> {
    home.put("held", &[HOLD])?;
    Ok(Case {
        step: "action: delete, kinds: [namespaces], names: [$NS]".into(),
        says: &["/held", HOLD],
        omits: &["TEARDOWN_REPAIR=namespaces"],
        variables: &["TEARDOWN_TIMEOUT", "TEARDOWN_FORCE_FINALIZERS"],
        ..Case::default()
    })
}

fn short_deadline(home: &Home) -> Result<Case> {
    home.put("held", &[HARMLESS])?;
    Ok(Case {
        step: "action: delete, kinds: [configmaps], namespaces: [$NS], names: [held]".into(),
        deadline: Some("500ms"),
        variables: &["TEARDOWN_DEADLINE"],
        ..Case::default()
    })
}

#[test]
fn the_variables_overrule_what_the_state_says() -> Result<()> {
    let scene = Scene::new(Cli::Tofu)?;
    scene.put("held", &[HOLD])?;
    let delete = step("delete", "h", &[]);
    scene.apply(&anchor(
        "it",
        &["timeout = \"1s\"", "force = false", &delete],
    ))?;
    let advised = variables(&scene.destroy().fails()?.errors(), &FORCE);
    let retry = (advised.iter()).fold(scene.destroy(), |it, (name, value)| it.env(name, value));
    retry.succeeds()?;
    assert_eq!(scene.left()?, NOTHING);
    Ok(())
}
