//! Flux, on its simulator.

use sim::flux::{self, KUSTOMIZATIONS, RELEASES};

use crate::site::Site;
use crate::support::*;

/// The root applies Flux, itself and the other Kustomizations, as after `flux bootstrap`.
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

const TENANT: &str = "
{apiVersion: v1, kind: Service, metadata: {name: web, namespace: $NS}, spec: {type: LoadBalancer, ports: [{port: 80}]}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: $NS}}
";

/// A Flux in the namespace `fleet`. Each of the other namespaces has a path of its name in Git.
fn fleet(paths: &[(&str, &str)]) -> Result<(Site, NodePool, Controller)> {
    let (cluster, git) = (
        Cluster::builder().crds(sim::definitions()).start()?,
        Scratch::new("git")?,
    );
    for (name, manifests) in [("fleet", TENANT)].iter().chain(paths) {
        cluster.apply(&format!(
            "{{apiVersion: v1, kind: Namespace, metadata: {{name: {name}}}}}"
        ))?;
        git.write(format!("{name}.yaml"), manifests.replace("$NS", name))?;
    }
    cluster.apply_in("fleet", "{apiVersion: v1, kind: Pod, metadata: {name: flux}, spec: {containers: [{name: main, image: none}]}}")?;
    let pool = NodePool::serving(&cluster, &[""]).start()?;
    let flux = flux::start_kustomize(&cluster, "fleet/flux", "fleet", &git)?;
    Ok((Site::on(cluster, "flux")?, pool, flux))
}

fn kustomization(site: &Site, name: &str, mut spec: Value) -> Result<()> {
    (spec["path"], spec["prune"]) = (json!(name), json!(true));
    let metadata = json!({"namespace": "fleet", "name": name});
    site.cluster.apply_json(&json!({"apiVersion": "kustomize.toolkit.fluxcd.io/v1", "kind": "Kustomization", "metadata": metadata, "spec": spec}))?;
    eventually("it has applied", || {
        site.cluster
            .exists("configmaps", &format!("{name}/settings"))
    })
}

#[test]
fn a_kubeconfig_may_lead_back_to_this_cluster() -> Result<()> {
    let (site, _pool, _flux) = fleet(&[("known", TENANT), ("unknown", TENANT)])?;
    for (name, server) in [
        ("known", "https://kubernetes.default.svc"),
        ("unknown", "https://proxy.example.test"),
    ] {
        let kubeconfig = format!(
            "clusters: [{{cluster: {{server: '{server}'}}}}]\nusers: [{{user: {{token: hunter2}}}}]"
        );
        let metadata = json!({"namespace": "fleet", "name": name});
        site.cluster.apply_json(&json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": {"value": kubeconfig}}))?;
        kustomization(
            &site,
            name,
            json!({"kubeConfig": {"secretRef": {"name": name}}}),
        )?;
    }
    let clean = site
        .command(&["clean", "--data", "keep", "--yes"])?
        .succeeds()?;
    clean
        .mentions(&["nothing proves", "fleet/unknown"])
        .omits(&["cluster known", "came back", "hunter2"]);
    assert_eq!(site.cluster.names("services", "")?, ["kubernetes"]);
    assert_eq!(site.cluster.names("configmaps", "known")?, NOTHING);
    assert_eq!(site.cluster.names("configmaps", "unknown")?, ["settings"]);
    Ok(())
}

#[test]
fn a_reconciliation_gets_its_time_and_what_is_not_pruned_is_reported() -> Result<()> {
    let spared = TENANT.replace(
        "name: web,",
        "name: web, annotations: {kustomize.toolkit.fluxcd.io/prune: disabled},",
    );
    let (site, _pool, _flux) = fleet(&[("shop", &spared)])?;
    let cluster = &site.cluster;
    kustomization(&site, "shop", json!({"timeout": "2m"}))?;
    cluster.patch_status(
        "services",
        "shop/web",
        &json!({"loadBalancer": {"ingress": [{"hostname": "web.example.test"}]}}),
    )?;
    let set_ready = |status| {
        cluster.patch(
            KUSTOMIZATIONS,
            "fleet/shop",
            &json!({"status": {"conditions": [{"type": "Ready", "status": status}]}}),
        )
    };
    set_ready("Unknown")?;

    let recipe = site.command(&["run", "--recipe", "flux", "--yes"])?;
    let mut run = recipe
        .env("TEARDOWN_TIMEOUT", "1s")
        .env("TEARDOWN_FORCE_FINALIZERS", "*")
        .spawn()?;
    crate::repairs::fixtures::until_terminating(cluster, KUSTOMIZATIONS, "fleet/shop")?;
    site.command(&["why"])?
        .fails()?
        .mentions(&["waits for a sync"]);
    std::thread::sleep(seconds(4));
    set_ready("False")?;
    run.succeeds()?
        .mentions(&["0 forced", "shop/web", "web.example.test"]);
    assert_eq!(cluster.names("configmaps", "shop")?, NOTHING);
    Ok(())
}

#[test]
fn a_releases_hook_keeps_its_claim_until_flux_has_uninstalled_it() -> Result<()> {
    let (site, _pool, _flux) = fleet(&[])?;
    let (cluster, cloud) = (&site.cluster, Cloud::new()?);
    let _helm = flux::start_helm(cluster, "fleet/flux", &["fleet"], &cloud);
    let templates = "
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data, labels: {helm.toolkit.fluxcd.io/name: shop, helm.toolkit.fluxcd.io/namespace: fleet}}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: v1
kind: Pod
metadata: {name: backup, annotations: {helm.sh/hook: pre-delete}}
spec: {containers: [{name: main, image: none}], volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]}
";
    let chart = Chart::new()?.file("templates/all.yaml", templates)?;
    cluster
        .tool("helm")?
        .args(["install", "shop", "-n", "fleet"])
        .arg(chart.path())
        .succeeds()?;
    cluster.apply_in(
        "fleet",
        "{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: shop}}",
    )?;
    cloud.wait_for(1)?;
    site.command(&["clean", "--data", "delete", "--yes"])?
        .succeeds()?;
    assert_eq!(site.written("delete")?, ["shop", "data"]);
    assert_eq!(cloud.resources()?, NOTHING);
    Ok(())
}
