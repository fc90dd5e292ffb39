//! The `argocd` and `flux` recipes.

use sim::argocd::{APPLICATIONS, SETS};
use sim::flux::{KUSTOMIZATIONS, RELEASES};

use super::*;
use crate::scene::{Scene, guard};

fn git(name: &str) -> PathBuf {
    repository()
        .join("tests/e2e/stories/recipes/git")
        .join(name)
}

#[test]
fn argocd_stops_nested_parents_and_deletes_by_wave() -> Result<()> {
    let cluster = cluster()?;
    let _pool = namespace_with_controller(&cluster, "hub")?;
    let _argo = sim::argocd::start(&cluster, "hub/controller", &git("argocd"))?;
    // The chain is root, platform, the set teams, nested, the set stores. Each restores the next.
    cluster.apply_in(
        "hub",
        "
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: { name: root, finalizers: [resources-finalizer.argocd.argoproj.io] }
spec: { source: { path: root }, syncPolicy: { automated: { selfHeal: true } } }
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: { name: manual }
spec: { source: { path: manual } }
",
    )?;
    wait_for_names(
        &cluster,
        "configmaps",
        "hub",
        &["cache", "database", "front", "manual"],
    )?;
    eventually("all have synced", || {
        Ok(cluster
            .list(APPLICATIONS, "hub")?
            .iter()
            .all(|it| it["status"].is_object()))
    })?;

    run(
        &cluster,
        json!({ "recipe": "argocd", "namespaces": ["hub"] }),
        0,
    )?
    .assert_clean()?;

    assert_eq!(cluster.names(SETS, "hub")?, [""; 0]);
    assert_eq!(cluster.names(APPLICATIONS, "hub")?, [""; 0]);
    assert_eq!(
        cluster.names("configmaps", "hub")?,
        ["manual"],
        "an Application with no finalizer leaves its resources"
    );
    let history = History::of(&cluster)?;
    let waves = ["hub/front", "hub/cache", "hub/database", "hub/root"];
    in_order(
        &waves
            .map(|key| {
                [
                    history.deleted(APPLICATIONS, key),
                    history.released(APPLICATIONS, key),
                ]
            })
            .concat(),
    );
    assert_eq!(
        ["hub/teams", "hub/stores"].map(|key| history.times_created(SETS, key)),
        [1, 1]
    );
    Ok(())
}

#[test]
fn argocd_by_label_takes_a_sets_unlabelled_applications() -> Result<()> {
    let cluster = cluster()?;
    let _pool = namespace_with_controller(&cluster, "teams")?;
    let _argo = sim::argocd::start(&cluster, "teams/controller", &git("argocd"))?;
    for team in ["leaving", "staying"] {
        cluster.apply_in(
            "teams",
            &format!(
                "
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {{ name: {team}, labels: {{ team: {team} }} }}
spec:
  generators: [{{ list: {{ elements: [{{}}] }} }}]
  template: {{ metadata: {{ name: {team} }}, spec: {{ project: default }} }}
"
            ),
        )?;
    }
    wait_for_names(&cluster, APPLICATIONS, "teams", &["leaving", "staying"])?;

    run(
        &cluster,
        json!({ "recipe": "argocd", "labels": "team=leaving" }),
        0,
    )?
    .assert_clean()?;

    assert_eq!(cluster.names(APPLICATIONS, "teams")?, ["staying"]);
    assert!(
        cluster
            .writes()?
            .iter()
            .all(|write| write.key == "teams/leaving")
    );
    Ok(())
}

fn application(name: &str, path: &str, wave: &str, destination: Value) -> String {
    let metadata = json!({
        "name": name,
        "finalizers": ["resources-finalizer.argocd.argoproj.io"],
        "annotations": { "argocd.argoproj.io/sync-wave": wave },
    });
    let spec = json!({ "source": { "path": path }, "destination": destination });
    json!({ "apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "metadata": metadata, "spec": spec }).to_string()
}

/// Its Applications are named by their steps, and their sync waves say the opposite.
fn reverse_set(path: &str, destination: Value) -> String {
    format!(
        "
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {{ name: rollout }}
spec:
  generators: [{{ list: {{ elements: [{{ step: first, wave: '2' }}, {{ step: second, wave: '1' }}] }} }}]
  strategy:
    type: RollingSync
    deletionOrder: Reverse
    rollingSync:
      steps:
        - matchExpressions: [{{ key: step, operator: In, values: [first] }}]
        - matchExpressions: [{{ key: step, operator: In, values: [second] }}]
  template:
    metadata:
      name: '{{{{step}}}}'
      labels: {{ step: '{{{{step}}}}' }}
      annotations: {{ argocd.argoproj.io/sync-wave: '{{{{wave}}}}' }}
    spec: {{ source: {{ path: {path} }}, destination: {destination} }}
"
    )
}

fn wait_until_synced(cluster: &Cluster, namespace: &str, count: usize) -> Result<()> {
    eventually("all have synced", || {
        let applications = cluster.list(APPLICATIONS, namespace)?;
        let synced = applications.iter().filter(|it| it["status"].is_object());
        let sets = cluster.list(SETS, namespace)?;
        Ok(synced.count() == count && sets.iter().all(|it| !it.finalizers().is_empty()))
    })
}

#[test]
fn argocd_never_cascades_to_itself() -> Result<()> {
    let cluster = cluster()?;
    let _pool = namespace_with_controller(&cluster, "itself")?;
    cluster.apply(&fs::read_to_string(git("argocd").join("itself.yaml"))?)?;
    let controller = "itself/argocd-application-controller";
    let _argo = sim::argocd::start(&cluster, controller, &git("argocd"))?;
    let recipe = json!({ "recipe": "argocd", "namespaces": ["itself"], "timeout": "20s" });
    let here = [
        json!({ "server": "https://kubernetes.default.svc" }),
        json!({ "name": "in-cluster" }),
    ];
    for destination in here.clone() {
        cluster.apply_in("itself", &application("argocd", "itself", "9", destination))?;
        let far = json!({ "name": "far" });
        cluster.apply_in("itself", &application("spoke", "spoke", "0", far))?;
        wait_until_synced(&cluster, "itself", 2)?;

        let reports = run(&cluster, recipe.clone(), 0)?;

        assert_eq!(reports.objects("possible_leaks")?, ["Application/argocd"]);
        for kind in [APPLICATIONS, "configmaps"] {
            assert_eq!(cluster.names(kind, "itself")?, [""; 0], "{kind}");
        }
    }

    // A set that deletes its own Applications would cascade, so it is detached.
    for (destination, order) in here.into_iter().zip(["Reverse", "reverse"]) {
        let set = reverse_set("itself", destination);
        cluster.apply_in("itself", &set)?;
        wait_until_synced(&cluster, "itself", 2)?;
        cluster.patch(
            SETS,
            "itself/rollout",
            &json!({ "spec": { "strategy": { "deletionOrder": order } } }),
        )?;
        run(&cluster, recipe.clone(), 0)?;
        for kind in [SETS, APPLICATIONS] {
            assert_eq!(cluster.names(kind, "itself")?, [""; 0], "{kind}");
        }
    }
    let deployments = cluster.list("deployments.apps", "itself")?;
    assert_eq!(
        Vec::from_iter(deployments.iter().map(|it| it.is_terminating())),
        [false]
    );
    Ok(())
}

#[test]
fn argocd_lets_a_set_delete_in_reverse() -> Result<()> {
    let cluster = cluster()?;
    let _pool = namespace_with_controller(&cluster, "reverse")?;
    let _argo = sim::argocd::start(&cluster, "reverse/controller", &git("argocd"))?;
    cluster.apply_in(
        "reverse",
        &reverse_set("nothing", json!({ "name": "in-cluster" })),
    )?;
    wait_until_synced(&cluster, "reverse", 2)?;

    run(
        &cluster,
        json!({ "recipe": "argocd", "namespaces": ["reverse"] }),
        0,
    )?
    .assert_clean()?;

    let history = History::of(&cluster)?;
    in_order(&[
        history.deleted(SETS, "reverse/rollout"),
        history.released(APPLICATIONS, "reverse/second"),
        history.deleted(APPLICATIONS, "reverse/first"),
        history.released(SETS, "reverse/rollout"),
    ]);
    assert_eq!(cluster.names(APPLICATIONS, "reverse")?, [""; 0]);
    Ok(())
}

#[test]
fn argocd_names_the_approval_that_a_deletion_waits_for() -> Result<()> {
    let cluster = cluster()?;
    let _pool = namespace_with_controller(&cluster, "approval")?;
    let _argo = sim::argocd::start(&cluster, "approval/controller", &git("argocd"))?;
    cluster.apply_in("approval", &application("shop", "guarded", "0", json!({})))?;
    wait_until_synced(&cluster, "approval", 1)?;
    let recipe =
        |timeout| json!({ "recipe": "argocd", "namespaces": ["approval"], "timeout": timeout });

    let blocking = run(&cluster, recipe("2s"), 1)?.entries("blocking")?;

    let annotation = "argocd.argoproj.io/deletion-approved";
    assert!(
        json!(blocking).to_string().contains(annotation),
        "{blocking:?}"
    );
    assert_eq!(cluster.names("configmaps", "approval")?, ["guarded"]);
    let now = format!("{:.0}", Timestamp::now());
    let approval = json!({ "metadata": { "annotations": { annotation: now } } });
    cluster.patch(APPLICATIONS, "approval/shop", &approval)?;
    run(&cluster, recipe("60s"), 0)?.assert_clean()?;
    assert_eq!(cluster.names("configmaps", "approval")?, [""; 0]);
    Ok(())
}

#[test]
fn a_default_drain_spares_an_application_of_another_cluster() -> Result<()> {
    let scene = Scene::at(Cli::Tofu, Home::on(cluster()?, "hub")?)?;
    let mut chart = Chart::new()?;
    for name in ["in-cluster", "spoke"] {
        let application = format!(
            "{{ apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {{ name: {name} }}, spec: {{ destination: {{ name: {name} }} }} }}"
        );
        chart = chart.file(&format!("templates/{name}.yaml"), application)?;
    }
    let of = "release = helm_release.apps.name\nnamespace = helm_release.apps.namespace";
    scene.apply(&(Stack::helm_release("apps", "$NS/apps", &chart, "") + &guard("apps", &[of])))?;

    let destroy = scene.destroy().succeeds()?;

    destroy.warning_mentions(&["other clusters", &scene.key("spoke")]);
    assert_eq!(scene.writes()?, ["delete in-cluster"]);
    Ok(())
}

#[test]
fn flux_follows_dependencies_and_reports_what_it_skips() -> Result<()> {
    let cluster = cluster()?;
    let cloud = Cloud::new()?;
    let _pool = namespace_with_controller(&cluster, "fleet")?;
    let _helm = sim::flux::start_helm(&cluster, "fleet/flux", &["fleet"], &cloud);
    let _kustomize = sim::flux::start_kustomize(&cluster, "fleet/flux", "fleet", &git("flux"))?;
    cluster.apply(&fs::read_to_string(git("flux").join("root.yaml"))?)?;
    for name in ["by-hand", "paused"] {
        cluster.apply_in("fleet", &format!("{{ apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {{ name: {name} }} }}"))?;
    }
    for (name, other) in [("hen", "egg"), ("egg", "hen")] {
        cluster.apply_in("fleet", &format!("{{ apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {{ name: {name} }}, spec: {{ dependsOn: [{{ name: {other} }}] }} }}"))?;
    }
    cloud.wait_for(7)?;
    eventually("all are applied", || {
        Ok(cluster
            .list(KUSTOMIZATIONS, "fleet")?
            .iter()
            .all(|it| it["status"].is_object()))
    })?;
    cluster.patch(
        RELEASES,
        "fleet/paused",
        &json!({ "spec": { "suspend": true } }),
    )?;

    let reports = run(
        &cluster,
        json!({ "recipe": "flux", "namespaces": ["fleet"] }),
        0,
    )?;

    assert_eq!(
        reports.objects("possible_leaks")?,
        ["HelmRelease/paused", "Kustomization/root"]
    );
    assert_eq!(cloud.resources()?, ["fleet/paused"]);
    assert_eq!(reports.objects("came_back")?, [""; 0]);
    for kind in [KUSTOMIZATIONS, RELEASES, "configmaps"] {
        assert_eq!(cluster.names(kind, "fleet")?, [""; 0], "{kind}");
    }
    assert_eq!(cluster.names("deployments.apps", "fleet")?, ["flux"]);
    let history = History::of(&cluster)?;
    assert_eq!(history.finalizer_patches(), [""; 0]);
    in_order(&[
        history.released(RELEASES, "fleet/shop"),
        history.deleted(KUSTOMIZATIONS, "fleet/apps"),
        history.deleted(RELEASES, "fleet/database"),
        history.released(RELEASES, "fleet/database"),
        history.deleted(KUSTOMIZATIONS, "fleet/platform"),
        history.deleted(RELEASES, "fleet/ingress-controller"),
        history.released(RELEASES, "fleet/ingress-controller"),
        history.deleted(KUSTOMIZATIONS, "fleet/infrastructure"),
        history.deleted(KUSTOMIZATIONS, "fleet/root"),
    ]);
    in_order(&[
        history.released(KUSTOMIZATIONS, "fleet/infrastructure"),
        history.deleted(RELEASES, "fleet/by-hand"),
    ]);

    // Its release lacks the label, so it is pruned together with its account.
    let apps = "{ apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: { name: apps, labels: { team: shop } }, spec: { path: apps, prune: true } }";
    cluster.apply_in("fleet", apps)?;
    cloud.wait_for(2)?;
    eventually("it is applied", || {
        let found = cluster.get(KUSTOMIZATIONS, "fleet/apps")?;
        Ok(found.is_some_and(|it| it["status"].is_object()))
    })?;
    let narrowed = json!({ "recipe": "flux", "namespaces": ["fleet"], "labels": "team=shop" });
    assert_eq!(
        run(&cluster, narrowed, 0)?.objects("possible_leaks")?,
        ["HelmRelease/shop"]
    );
    Ok(())
}
