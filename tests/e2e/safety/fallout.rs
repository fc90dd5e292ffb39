//! Nothing that goes with a write is protected, kept, or outside the step's namespaces.

use crate::site::Site;
use crate::support::*;

fn protected() -> Value {
    json!({"teardown/protect": "true"})
}

#[test]
fn delete_owners_leaves_a_kept_owner_and_all_beneath_it() -> Result<()> {
    let site = Site::new("kept")?;
    for name in ["db", "web"] {
        let owner = site.config_map(name, json!({}))?;
        site.widget(
            &format!("of-{name}"),
            json!({"ownerReferences": owned_by(&owner)}),
        )?;
    }
    // The owner is kept whether or not the step selects its kind.
    for kinds in ["WIDGETS", "WIDGETS, configmaps"] {
        let step = format!(
            "{{steps: [{{action: delete, kinds: [{kinds}], keep: metadata.name=db, delete_owners: true}}]}}"
        );
        site.run(&step)?.succeeds()?;
        assert_eq!(site.reported(0, "kept")?, ["db", "of-db"]);
        assert_eq!(
            (site.left()?, site.widgets()?),
            (vec!["db".into()], vec!["of-db".into()])
        );
    }
    Ok(())
}

#[test]
fn a_delete_that_would_take_a_kept_child_fails_before_any_write() -> Result<()> {
    let site = Site::new("kept")?;
    let owner = site.config_map("owner", json!({}))?;
    site.config_map("data", json!({"ownerReferences": owned_by(&owner)}))?;
    let step = |more| {
        format!(
            "{{steps: [{{action: delete, kinds: [configmaps], keep: metadata.name=data, {more}}}]}}"
        )
    };
    site.run(&step("dependents: false"))?
        .fails()?
        .mentions(&["the kept ConfigMap", "orphan"]);
    assert_eq!(site.written("delete")?, NOTHING);
    site.run(&step("propagation: orphan"))?.succeeds()?;
    assert_eq!(site.left()?, ["data"]);
    Ok(())
}

#[test]
fn keep_holds_for_a_child_of_another_kind_and_a_label_selector_is_refused() -> Result<()> {
    let site = Site::new("kept")?;
    let owner = site.widget("owner", json!({"labels": {"tier": "web"}}))?;
    let child = json!({"ownerReferences": owned_by(&owner), "labels": {"app": "db"}});
    site.config_map("data", child)?;
    for (keep, expected) in [
        ("metadata.labels.app=db", "the kept ConfigMap"),
        ("tier=web", "Write `metadata.labels.tier=web`"),
    ] {
        let step = format!("{{steps: [{{action: delete, kinds: [WIDGETS], keep: {keep}}}]}}");
        site.run(&step)?.fails()?.mentions(&[expected]);
    }
    assert_eq!(site.written("delete")?, NOTHING);
    Ok(())
}

#[test]
fn a_service_does_not_take_its_protected_endpoints() -> Result<()> {
    let site = Site::new("endpoints")?;
    let manifests = "{apiVersion: v1, kind: Service, metadata: {name: db}, spec: {clusterIP: None}}
---
{apiVersion: v1, kind: Endpoints, metadata: {name: db, annotations: {teardown/protect: 'true'}}}";
    site.cluster.apply_in(&site.namespace, manifests)?;
    for propagation in ["background", "orphan"] {
        let step = format!(
            "{{steps: [{{action: delete, kinds: [services], dependents: false, propagation: {propagation}}}]}}"
        );
        site.run(&step)?
            .fails()?
            .mentions(&["the protected Endpoints"]);
    }
    assert_eq!(site.written("delete")?, NOTHING);
    Ok(())
}

#[test]
fn a_cluster_scoped_owner_takes_nothing_from_another_namespace() -> Result<()> {
    let site = Site::new("narrow")?;
    let elsewhere = site.cluster.namespace("elsewhere")?;
    let role = json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": {"name": site.namespace}});
    let role = site.cluster.create(&role)?;
    site.config_map("near", json!({"ownerReferences": owned_by(&role)}))?;
    let mut far = config_map(&elsewhere, "far", &[]);
    far["metadata"]["ownerReferences"] = owned_by(&role);
    site.cluster.create(&far)?;

    let named = format!(
        "{{steps: [{{action: delete, kinds: [clusterroles], names: [{}]}}]}}",
        site.namespace
    );
    site.run(&named)?
        .fails()?
        .mentions(&[&format!("{elsewhere}/far, which is outside")]);
    site.run("{steps: [{action: delete, kinds: [configmaps], delete_owners: true}]}")?
        .succeeds()?;
    assert_eq!(site.written("delete")?, ["near"]);
    Ok(())
}

#[test]
fn no_force_collects_a_protected_object_at_any_depth() -> Result<()> {
    let site = Site::new("deep")?;
    let mut owner = site.config_map("top", json!({"finalizers": [HARMLESS]}))?;
    for depth in 1..40 {
        owner = site.config_map(
            &format!("link-{depth}"),
            json!({"ownerReferences": owned_by(&owner)}),
        )?;
    }
    site.config_map(
        "precious",
        json!({"ownerReferences": owned_by(&owner), "annotations": protected()}),
    )?;
    site.cluster.delete("configmaps", &site.key("top"))?;
    let patch = format!("action: patch, remove_finalizers: [{HARMLESS}]");
    for arguments in [
        "dependents: true",
        "dependents: false",
        "until: no_finalizers",
        &patch,
    ] {
        let step =
            format!("{{timeout: 1s, steps: [{{kinds: [configmaps], names: [top], {arguments}}}]}}");
        site.run(&step)?.fails()?.mentions(&["protected"]);
    }
    assert_eq!(site.written("patch")?, NOTHING);
    Ok(())
}

#[test]
fn a_ring_of_owners_is_forced_if_permitted_and_otherwise_named() -> Result<()> {
    let site = Site::new("ring")?;
    let mut ring = vec![site.config_map("m0", json!({"finalizers": [HOLD]}))?];
    for name in ["m1", "m2"] {
        let owners = owned_by(&ring[ring.len() - 1]);
        ring.push(site.config_map(
            name,
            json!({"finalizers": [HOLD], "ownerReferences": owners}),
        )?);
    }
    site.cluster.patch(
        "configmaps",
        &site.key("m0"),
        &json!({"metadata": {"ownerReferences": owned_by(&ring[2])}}),
    )?;
    let run = || site.run("{timeout: 1s, steps: [{action: delete, kinds: [configmaps]}]}");
    run()?.fails()?.mentions(&["why:", HOLD]);
    run()?.env("TEARDOWN_FORCE_FINALIZERS", HOLD).succeeds()?;
    assert_eq!(site.left()?, NOTHING);
    Ok(())
}

/// These kinds are known by their API groups, so they need a cluster of their own.
#[test]
fn argo_cds_label_protects_and_labels_never_widen_a_recipe() -> Result<()> {
    let (applications, pools) = (
        Crd::new("argoproj.io", "Application"),
        Crd::new("karpenter.sh", "NodePool").cluster_scoped(),
    );
    let cluster = Cluster::builder()
        .without_controller_manager()
        .crds([applications.definition(), pools.definition()]);
    let site = Site::on(cluster.start()?, "argo")?;
    site.cluster.create(&applications.object(
        &site.key("shop"),
        &["resources-finalizer.argocd.argoproj.io"],
    ))?;
    let mut data = config_map("default", "data", &[]);
    data["metadata"]["labels"] =
        json!({"app.kubernetes.io/instance": "shop", "teardown/protect": "1"});
    site.cluster.create(&data)?;
    site.run("{steps: [{action: delete, kinds: [applications.argoproj.io]}]}")?
        .fails()?
        .mentions(&["protected ConfigMap default/data"]);

    site.cluster.create(&pools.object("default", &[]))?;
    site.run("{steps: [{recipe: karpenter, labels: env!=prod}]}")?
        .succeeds()?
        .mentions(&["left alone"]);
    assert_eq!(site.written("delete")?, NOTHING);
    Ok(())
}
