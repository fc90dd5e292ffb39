//! A cluster that Flux bootstrapped: its root applies Flux, itself and the other Kustomizations.

use sim::flux::{self, KUSTOMIZATIONS, RELEASES};

use crate::site::Site;
use crate::support::*;

#[test]
fn the_root_is_detached_and_the_rest_is_pruned() -> Result<()> {
    let cluster = Cluster::builder().crds(sim::definitions()).start()?;
    let (git, cloud) = (Scratch::new("git")?, Cloud::new()?);
    let source = repository().join("tests/e2e/stories/recipes/git/flux");
    for name in ["root", "infrastructure", "platform", "apps"] {
        let mut text = std::fs::read_to_string(source.join(format!("{name}.yaml")))?;
        if name == "apps" {
            text += "---\n{apiVersion: v1, kind: Service, metadata: {name: web, namespace: fleet}, spec: {type: LoadBalancer, ports: [{port: 80}]}}";
        }
        git.write(
            format!("{name}.yaml"),
            text.replace("simulated-controller", "kustomize-controller"),
        )?;
    }
    cluster.apply("{apiVersion: v1, kind: Namespace, metadata: {name: fleet}}")?;
    let _pool = NodePool::serving(&cluster, &["fleet"]).start()?;
    let _helm = flux::start_helm(&cluster, "fleet/flux", &["fleet"], &cloud);
    let _kustomize = flux::start_kustomize(&cluster, "fleet/flux", "fleet", &git)?;
    cluster.apply(&std::fs::read_to_string(git.join("root.yaml"))?)?;
    // Flux labels what it finds already there. The simulator labels only what it creates.
    let labels = json!({"kustomize.toolkit.fluxcd.io/name": "root", "kustomize.toolkit.fluxcd.io/namespace": "fleet"});
    for name in cluster.names(KUSTOMIZATIONS, "fleet")? {
        cluster.patch(
            KUSTOMIZATIONS,
            &format!("fleet/{name}"),
            &json!({"metadata": {"labels": labels}}),
        )?;
    }
    cluster.patch(
        "deployments.apps",
        "fleet/flux",
        &json!({"metadata": {"labels": labels}}),
    )?;
    cloud.wait_for(3)?;
    eventually("the Service is applied", || {
        cluster.exists("services", "fleet/web")
    })?;

    let site = Site::on(cluster.clone(), "flux")?;
    let clean = site.command(&["clean", "--data", "keep", "--yes", "--report"])?;
    let output = clean.arg(site.scratch.join("report.json")).run()?;

    let report = site.report()?;
    assert_eq!(report["outcome"], "done", "{output}");
    assert_eq!(cloud.resources()?, NOTHING);
    for kind in [KUSTOMIZATIONS, RELEASES, "services", "configmaps"] {
        assert_eq!(cluster.names(kind, "fleet")?, NOTHING, "{kind}");
    }
    assert_eq!(cluster.names("deployments.apps", "fleet")?, ["flux"]);
    let detached: Vec<_> = report
        .items("/detached")
        .iter()
        .map(|it| it.text("/object/name"))
        .collect();
    assert_eq!(detached, ["root"]);
    for step in report.items("/steps") {
        assert!(
            step.items("/forced").is_empty() && step.items("/came_back").is_empty(),
            "{step}"
        );
    }
    let deleted = site.written("delete")?;
    let position = |name: &str| {
        deleted
            .iter()
            .position(|it| it == name)
            .context(name.to_owned())
    };
    for [first, then] in [
        ["web", "shop"],
        ["shop", "apps"],
        ["apps", "platform"],
        ["platform", "infrastructure"],
    ] {
        assert!(position(first)? < position(then)?, "{deleted:?}");
    }
    Ok(())
}
