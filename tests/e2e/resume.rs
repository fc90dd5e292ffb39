//! What a teardown leaves changed, and the command that undoes it. `make test-argocd` has Argo CD's part.

use sim::flux::KUSTOMIZATIONS;

use crate::repairs::fixtures::{
    CONFIGURATIONS, backend, configuration, settings, until_refused, webhook,
};
use crate::site::Site;
use crate::support::*;

const VOLUMES: &str = "persistentvolumes";
const ROLES: &str = "clusterroles.rbac.authorization.k8s.io";

const ROLE: &str = "
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: combined}
aggregationRule: {clusterRoleSelectors: [{matchLabels: {part: 'true'}}]}
";

fn bound_claim(site: &Site, name: &str) -> Result<()> {
    let size = json!({"storage": "1Gi"});
    let spec = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": size}, "volumeName": name});
    let metadata = json!({"namespace": site.namespace, "name": name});
    let claim = site.cluster.create(&json!({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": metadata, "spec": spec}))?;
    let spec = json!({
        "accessModes": ["ReadWriteOnce"],
        "capacity": size,
        "persistentVolumeReclaimPolicy": "Delete",
        "csi": {"driver": "disk.example.test", "volumeHandle": name},
        "claimRef": {"namespace": site.namespace, "name": name, "uid": claim.uid()},
    });
    site.cluster.create(&json!({"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": name}, "spec": spec})).map(drop)
}

#[test]
fn it_restores_all_but_the_volume_that_would_then_be_deleted() -> Result<()> {
    let site = Site::on(
        Cluster::builder().crds(sim::definitions()).start()?,
        "resume",
    )?;
    let (cluster, namespace) = (&site.cluster, &site.namespace);
    let chart = Chart::new()?.file("templates/role.yaml", ROLE)?;
    cluster
        .tool("helm")?
        .args(["install", "roles", "-n", namespace])
        .arg(chart.path())
        .succeeds()?;
    bound_claim(&site, "stays")?;
    bound_claim(&site, "loses-its-claim")?;
    site.command(&["clean", "--data", "keep", "--yes"])?
        .succeeds()?;
    cluster.delete("persistentvolumeclaims", &site.key("loses-its-claim"))?;

    // A pause, and then a repair that is killed while it holds a webhook off.
    cluster.apply_in(
        namespace,
        "
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: tenant}
spec: {sourceRef: {name: git, namespace: sources}}",
    )?;
    site.put("held", &[HOLD])?;
    backend(cluster, namespace, "hook", false)?;
    cluster.apply_json(&configuration(
        "dead",
        &[webhook(
            cluster,
            "dead.example.test",
            namespace,
            "configmaps",
            &["DELETE"],
        )],
    ))?;
    until_refused(
        cluster,
        "DELETE",
        "configmaps",
        &site.key("held"),
        "failed calling",
    )?;
    let webhooks = settings(cluster, CONFIGURATIONS, "dead")?;
    let steps = "
repair: [webhooks]
steps:
- {action: patch, kinds: [kustomizations], patch: {spec: {sourceRef: {namespace: stopped.by.teardown}}}}
- {action: delete, kinds: [configmaps]}";
    let mut run = site.run(steps)?.spawn()?;
    run.until("the delete has passed", || {
        Ok(site.get("held")?.is_terminating())
    })?;
    run.signal(Signal::KILL)?;
    run.wait()?;

    let changed = [
        "still paused",
        "tenant",
        "Retain",
        "stays",
        "aggregationRule",
        "combined",
        "webhook switched off",
    ];
    site.command(&["why"])?.fails()?.mentions(&changed);
    site.command(&["resume"])?.fails()?.mentions(&["--yes"]);
    site.command(&["resume", "--yes"])?
        .succeeds()?
        .mentions(&["Restored 4 of 5", "would delete the disk"]);

    let get = |kind, key: &str| cluster.get(kind, key)?.context("it is gone");
    assert_eq!(
        get(KUSTOMIZATIONS, &site.key("tenant"))?.text("/spec/sourceRef/namespace"),
        "sources"
    );
    assert_eq!(
        get(VOLUMES, "stays")?.text("/spec/persistentVolumeReclaimPolicy"),
        "Delete"
    );
    assert_eq!(
        get(VOLUMES, "loses-its-claim")?.text("/spec/persistentVolumeReclaimPolicy"),
        "Retain"
    );
    assert!(get(ROLES, "combined")?["aggregationRule"].is_object());
    assert_eq!(settings(cluster, CONFIGURATIONS, "dead")?, webhooks);
    Ok(())
}
