use crate::site::*;
use crate::support::*;

#[test]
fn each_wave_is_gone_before_the_next() -> Result<()> {
    let site = Site::new("waves")?;
    let wave = |number: &str| json!({"annotations": {"wave": number}, "finalizers": [HOLD]});
    site.widget("last", wave("-1"))?;
    site.widget("first", wave("10"))?;
    site.widget("second", wave("9"))?;
    site.widget("third", json!({"finalizers": [HOLD]}))?;

    let mut run = site
        .run("steps: [{action: delete, kinds: [WIDGETS], order_by: wave}]")?
        .spawn()?;
    let order = ["first", "second", "third", "last"];
    for (index, name) in order.iter().enumerate() {
        run.until(
            "the next wave",
            || Ok(site.written("delete")?.len() > index),
        )?;
        assert_eq!(site.written("delete")?, order[..=index]);
        site.cluster.patch(
            &site.crd.name(),
            &site.key(name),
            &json!({"metadata": {"finalizers": []}}),
        )?;
    }
    run.succeeds()?;
    Ok(())
}

#[test]
fn a_wave_that_is_no_integer_deletes_nothing() -> Result<()> {
    let site = Site::new("badwave")?;
    site.widget("good", json!({}))?;
    site.widget("bad", json!({"annotations": {"wave": "soon"}}))?;
    site.run("steps: [{action: delete, kinds: [WIDGETS], order_by: wave}]")?
        .fails()?
        .mentions(&["order_by", &site.key("bad")]);
    assert!(site.cluster.writes()?.is_empty());
    Ok(())
}

#[test]
fn what_keeps_coming_back_names_its_owner_and_goes_with_delete_owners() -> Result<()> {
    let site = Site::new("returns")?;
    let top = site.config_map("top", json!({}))?;
    let maker = site.config_map("maker", json!({"ownerReferences": owned_by(&top)}))?;
    let mut made = site.crd.object(&site.key("made"), &[]);
    made["metadata"]["ownerReferences"] = owned_by(&maker);
    let (kind, key, top_key) = (site.crd.name(), site.key("made"), site.key("top"));
    let _controller = Controller::start(&site.cluster, move |view| {
        if !view.exists(&kind, &key)? && view.exists("configmaps", &top_key)? {
            view.create(&made)?;
        }
        Ok(())
    });
    eventually("the widget", || Ok(site.widgets()? == ["made"]))?;

    // The timeout is longer than the test may take, so only failing at once passes.
    let failure = site
        .run("steps: [{action: delete, kinds: [WIDGETS], timeout: 1h}]")?
        .fails()?;
    failure.mentions(&["keeps coming back", "ConfigMap maker", "delete_owners"]);
    assert_eq!(site.reported(0, "came_back")?, ["made"; 3]);
    assert_eq!(site.left()?, ["maker", "top"]);

    let before = site.written("delete")?.len();
    site.run("steps: [{action: delete, kinds: [WIDGETS], delete_owners: true}]")?
        .succeeds()?;
    assert_eq!(site.written("delete")?[before], "top");
    assert!(site.widgets()?.is_empty() && site.left()?.is_empty());
    Ok(())
}

#[test]
fn foreground_deletion_is_waited_out_through_its_dependent() -> Result<()> {
    let site = Site::new("foreground")?;
    let parent = site.config_map("parent", json!({}))?;
    let mut owners = owned_by(&parent);
    owners[0]["blockOwnerDeletion"] = json!(true);
    site.config_map(
        "child",
        json!({"ownerReferences": owners, "finalizers": [HOLD]}),
    )?;

    site.run("steps: [{action: delete, kinds: [cm], names: [parent], propagation: foreground, dependents: false, timeout: 4s, force_finalizers: ['*']}]")?
        .succeeds()?;
    assert_eq!(site.written("patch")?, ["child"]);
    assert!(site.left()?.is_empty());
    Ok(())
}

#[test]
fn a_dependent_with_another_living_owner_is_not_awaited() -> Result<()> {
    let site = Site::new("shared")?;
    let (going, staying) = (
        site.config_map("going", json!({}))?,
        site.config_map("staying", json!({}))?,
    );
    let mut owners = json!([owned_by(&going)[0], owned_by(&staying)[0]]);
    owners[1]["controller"] = json!(false);
    site.config_map(
        "shared",
        json!({"ownerReferences": owners, "annotations": {"teardown/protect": "true"}}),
    )?;
    site.run("steps: [{action: delete, kinds: [cm], names: [going]}]")?
        .succeeds()?;
    assert_eq!(site.left()?, ["shared", "staying"]);
    Ok(())
}

#[test]
fn a_cluster_scoped_object_with_a_namespaced_owner_is_not_awaited() -> Result<()> {
    let site = Site::new("uncollected")?;
    let owner = site.config_map("owner", json!({}))?;
    let crd = Crd::new(&site.cluster.group(), "Planet").cluster_scoped();
    site.cluster.apply_json(&crd.definition())?;
    site.cluster.create(&crd.object("selected", &[]))?;
    let mut uncollected = crd.object("uncollected", &[]);
    uncollected["metadata"]["ownerReferences"] = owned_by(&owner);
    site.cluster.create(&uncollected)?;
    site.run(&format!(
        "steps: [{{action: delete, kinds: [cm, {}], names: [owner, selected], timeout: 5s}}]",
        crd.name()
    ))?
    .succeeds()?;
    assert_eq!(site.cluster.names(&crd.name(), "")?, ["uncollected"]);
    Ok(())
}

#[test]
fn a_bulk_of_objects_costs_one_write_each_and_still_gets_its_timeout() -> Result<()> {
    let site = Site::new("bulk")?;
    for index in 0..150 {
        site.config_map(
            &format!("c{index}"),
            json!({"labels": {"bulk": "yes"}, "finalizers": [HOLD]}),
        )?;
    }
    site.run("steps: [{action: delete, kinds: [cm], labels: bulk, timeout: 2s, force_finalizers: ['*']}]")?.succeeds()?;
    assert!(site.left()?.is_empty());
    let writes = site.cluster.writes()?;
    let (deletes, forces) = writes.split_at(150);
    assert_eq!(
        forces
            .iter()
            .filter(|write| write.patches_finalizers())
            .count(),
        writes.len() - 150
    );
    assert_eq!(
        (forces.len(), site.reported(0, "forced")?.len()),
        (150, 150)
    );
    assert!(forces[0].time >= deletes[149].time + seconds(2));
    Ok(())
}
