use crate::site::*;
use crate::support::*;

#[test]
fn filters_combine_with_and() -> Result<()> {
    let site = Site::new("filters")?;
    let widget = |name, team, size: u8, finalizers: &[&str]| {
        site.widget(name, json!({"labels": {"team": team}, "spec": {"disks": [{"size": size}]}, "finalizers": finalizers}))
    };
    let harmless = ["finalizer.keda.sh"];
    widget("web-match", "a", 1, &harmless)?;
    widget("db-name", "a", 1, &harmless)?;
    widget("web-label", "b", 1, &harmless)?;
    widget("web-field", "a", 2, &harmless)?;
    widget("web-finalizer", "a", 1, &[])?;

    site.run(
        "steps: [{action: delete, kinds: [WIDGETS], names: [web-*], labels: team=a, fields: 'spec.disks.*.size=1',
                  finalizers: ['*.keda.sh'], timeout: 1s}]",
    )?
    .succeeds()?;
    assert_eq!(
        site.widgets()?,
        ["db-name", "web-field", "web-finalizer", "web-label"]
    );
    assert_eq!(site.reported(0, "forced")?, ["web-match"]);
    Ok(())
}

#[test]
fn terminating_leaves_the_living_alone() -> Result<()> {
    let site = Site::new("terminating")?;
    site.widget("dying", json!({"finalizers": [HOLD]}))?;
    site.widget("living", json!({"finalizers": [HOLD]}))?;
    site.cluster.delete(&site.crd.name(), &site.key("dying"))?;

    site.run("{timeout: 1s, force_finalizers: ['*'], steps: [{action: delete, kinds: [WIDGETS], terminating: true}]}")?.succeeds()?;
    assert_eq!(site.widgets()?, ["living"]);
    assert!(
        site.written("delete")?.is_empty(),
        "what is terminating is not deleted again"
    );
    Ok(())
}

#[test]
fn owned_by_is_resolved_before_its_owner_is_orphaned() -> Result<()> {
    let site = Site::new("owned")?;
    let parent = site.config_map("parent", json!({}))?;
    let child = site.config_map("child", json!({"ownerReferences": owned_by(&parent)}))?;
    site.config_map("grandchild", json!({"ownerReferences": owned_by(&child)}))?;
    site.config_map("stranger", json!({}))?;

    site.run(
        "steps:
           - {action: delete, kinds: [cm], names: [parent], propagation: orphan}
           - {action: delete, kinds: [cm], owned_by: cm/parent}",
    )?
    .succeeds()?;
    assert_eq!(site.left()?, ["stranger"]);
    assert!(site.reported(1, "deleted")?.contains(&"child".to_owned()));
    Ok(())
}

#[test]
fn refers_to_follows_another_steps_selection_and_keep_sets_aside() -> Result<()> {
    let site = Site::new("refers")?;
    site.config_map("mine", json!({"labels": {"team": "a"}}))?;
    site.config_map("theirs", json!({}))?;
    for (name, config, retain) in [
        ("user", "mine", false),
        ("retained", "mine", true),
        ("other", "theirs", false),
        ("dangling", "none", false),
    ] {
        site.widget(name, json!({"spec": {"config": config, "retain": retain}}))?;
    }

    site.run(
        "steps:
           - {action: delete, kinds: [WIDGETS], refers_to: configs, via: spec.config, keep: spec.retain=true}
           - {name: configs, action: delete, kinds: [cm], labels: team=a}",
    )?
    .succeeds()?;
    assert_eq!(site.widgets()?, ["dangling", "other", "retained"]);
    assert_eq!(site.reported(0, "kept")?, ["retained"]);
    Ok(())
}

#[test]
fn a_group_wildcard_takes_only_that_group() -> Result<()> {
    let site = Site::new("group")?;
    site.widget("a", json!({}))?;
    site.config_map("b", json!({}))?;
    let group = site.crd.name().replacen("widgets", "*", 1);
    site.run(&format!("steps: [{{action: delete, kinds: ['{group}']}}]"))?
        .succeeds()?;
    assert_eq!(
        (site.widgets()?, site.left()?),
        (vec![], vec!["b".to_owned()])
    );
    Ok(())
}

#[test]
fn keep_reads_the_kind_of_built_in_objects_and_keys_with_dots() -> Result<()> {
    let site = Site::new("keep")?;
    site.config_map("by-kind", json!({}))?;
    site.widget(
        "by-label",
        json!({"labels": {"app.kubernetes.io/name": "db"}}),
    )?;
    site.widget("plain", json!({}))?;
    site.run("steps: [{action: delete, kinds: [cm, WIDGETS], keep: kind=ConfigMap, fields: metadata.labels.app.kubernetes.io/name!=db}]")?
        .succeeds()?;
    assert_eq!(site.written("delete")?, ["plain"]);
    Ok(())
}

#[test]
fn a_reference_to_another_tenants_departed_object_is_not_awaited() -> Result<()> {
    let site = Site::new("tenants")?;
    site.widget(
        "theirs",
        json!({"spec": {"config": "long-gone"}, "finalizers": [HOLD]}),
    )?;
    site.cluster.delete(&site.crd.name(), &site.key("theirs"))?;
    let steps = |filter: &str| {
        format!(
            "steps: [{{name: configs, kinds: [cm], names: [long-*], {filter}}},
                     {{kinds: [WIDGETS], refers_to: configs, via: spec.config, timeout: 1s}}]"
        )
    };
    site.run(&steps("labels: team=a"))?.succeeds()?;
    site.run(&steps(""))?
        .fails()?
        .mentions(&[&site.key("theirs")]);
    Ok(())
}
