//! The `argocd` and `flux` recipes.

use sim::argocd::{APPLICATIONS, SETS};
use sim::flux::{KUSTOMIZATIONS, RELEASES};

use super::*;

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
    Ok(())
}
