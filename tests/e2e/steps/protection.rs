use crate::site::*;
use crate::support::*;

fn protect() -> Value {
    json!({"teardown/protect": "true"})
}

#[test]
fn a_protected_object_is_kept_by_delete_patch_and_force() -> Result<()> {
    let site = Site::new("kept")?;
    site.widget("plain", json!({}))?;
    site.widget("precious", json!({"annotations": protect()}))?;
    site.widget(
        "dying",
        json!({"annotations": protect(), "finalizers": [HOLD]}),
    )?;
    site.cluster.delete(&site.crd.name(), &site.key("dying"))?;

    site.run(
        "timeout: 1s
force_finalizers: ['*']
steps:
  - {action: patch, kinds: [WIDGETS], patch: {spec: {off: true}}}
  - {action: delete, kinds: [WIDGETS]}
  - {action: delete, kinds: [ns], names: [default, kube-system, kube-public, kube-node-lease]}",
    )?
    .succeeds()?;
    let written: Vec<_> = site
        .cluster
        .writes()?
        .into_iter()
        .map(|write| write.key)
        .collect();
    assert_eq!(written, [site.key("plain"), site.key("plain")]);
    assert_eq!(site.reported(1, "kept")?, ["dying", "precious"]);
    assert_eq!(site.reported(2, "kept")?.len(), 4);
    Ok(())
}

#[test]
fn its_owner_namespace_and_crd_are_refused_before_any_write() -> Result<()> {
    let site = Site::new("refused")?;
    let top = site.config_map("top", json!({}))?;
    let middle = site.config_map("middle", json!({"ownerReferences": owned_by(&top)}))?;
    site.config_map("unrelated", json!({}))?;
    let precious = site.widget(
        "precious",
        json!({"annotations": protect(), "ownerReferences": owned_by(&middle)}),
    )?;
    let guardian = site.config_map("guardian", json!({"annotations": protect()}))?;
    site.widget("ward", json!({"ownerReferences": owned_by(&guardian)}))?;

    for (selection, named) in [
        (
            "kinds: [cm], names: [top, unrelated], dependents: false".to_owned(),
            precious.key(),
        ),
        (
            format!(
                "kinds: [ns], names: [{}], propagation: orphan",
                site.namespace
            ),
            precious.key(),
        ),
        ("kinds: [crd], names: [WIDGETS]".to_owned(), precious.key()),
        (
            "kinds: [WIDGETS], names: [ward], delete_owners: true".to_owned(),
            guardian.key(),
        ),
    ] {
        site.run(&format!("steps: [{{action: delete, {selection}}}]"))?
            .fails()?
            .mentions(&["protected", &named]);
    }
    assert!(site.cluster.writes()?.is_empty());
    Ok(())
}

#[test]
fn an_unnarrowed_cluster_scoped_kind_is_never_written() -> Result<()> {
    let site = Site::new("scoped")?;
    let crd = Crd::new(&site.cluster.group(), "Planet").cluster_scoped();
    site.cluster.apply_json(&crd.definition())?;
    site.cluster.create(&crd.object("alive", &[]))?;
    site.cluster.create(&crd.object("dying", &[HOLD]))?;
    site.cluster.delete(&crd.name(), "dying")?;

    site.run(&format!(
        "steps: [{{action: delete, kinds: [{}]}}]",
        crd.name()
    ))?
    .fails()?
    .mentions(&["cluster-scoped", "names"]);
    site.run(&format!(
        "steps: [{{kinds: [{}], timeout: 1s, force_finalizers: ['*']}}]",
        crd.name()
    ))?
    .fails()?
    .mentions(&["dying", "names"]);
    assert!(site.cluster.writes()?.is_empty());
    Ok(())
}
