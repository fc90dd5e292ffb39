use crate::site::*;
use crate::support::*;

fn is_watching(site: &Site) -> Result<bool> {
    Ok(site
        .cluster
        .requests()?
        .iter()
        .any(|request| request.verb == "watch"))
}

#[test]
fn settle_catches_what_appears_in_an_empty_selection() -> Result<()> {
    let site = Site::new("settle")?;
    let mut run = site
        .run("steps: [{action: delete, kinds: [WIDGETS], settle: 4s}]")?
        .spawn()?;
    run.until("the step to watch", || is_watching(&site))?;
    site.widget("late", json!({}))?;
    let appeared = Timestamp::now();
    run.succeeds()?;
    assert_eq!(site.written("delete")?, ["late"]);
    let finished: Timestamp = site.report()?.text("/finished_at").parse()?;
    assert!(
        finished >= appeared + seconds(4),
        "the settle time starts again"
    );
    Ok(())
}

#[test]
fn no_finalizers_waits_for_the_named_ones_and_never_forces_the_living() -> Result<()> {
    let site = Site::new("nofinalizers")?;
    let widget = site.widget(
        "policy",
        json!({"finalizers": [HOLD, "example.test/other"]}),
    )?;
    let steps = |timeout| {
        format!(
            "steps: [{{kinds: [WIDGETS], until: no_finalizers, finalizers: [{HOLD}], force_finalizers: ['*'], timeout: {timeout}}}]"
        )
    };
    site.run(&steps("1s"))?
        .fails()?
        .mentions(&[&widget.key(), HOLD]);

    let mut run = site.run(&steps("1h"))?.spawn()?;
    site.cluster.remove_finalizer(&widget, HOLD)?;
    run.succeeds()?;
    assert_eq!(site.widgets()?, ["policy"]);
    assert!(site.cluster.writes()?.is_empty());
    Ok(())
}

#[test]
fn a_dependent_of_a_new_kind_made_during_the_deletion_is_awaited() -> Result<()> {
    let site = Site::new("latechild")?;
    let parent = site.config_map("parent", json!({"finalizers": [HOLD]}))?;
    let mut run = site
        .run("steps: [{action: delete, kinds: [cm], names: [parent], timeout: 5s}]")?
        .spawn()?;
    run.until("the delete", || Ok(!site.written("delete")?.is_empty()))?;
    site.widget(
        "cleanup",
        json!({"ownerReferences": owned_by(&parent), "finalizers": [HOLD]}),
    )?;
    site.cluster.patch(
        "configmaps",
        &parent.key(),
        &json!({"metadata": {"finalizers": []}}),
    )?;
    run.fails()?.mentions(&[&site.key("cleanup")]);
    Ok(())
}

#[test]
fn the_timeout_comes_early_only_while_the_controller_is_dead() -> Result<()> {
    let site = Site::new("controller")?;
    let pool = NodePool::serving(&site.cluster, &[&site.namespace]).start()?;
    site.cluster.apply_in(
        &site.namespace,
        "{apiVersion: apps/v1, kind: Deployment, metadata: {name: operator}, spec: {selector: {matchLabels: {a: b}},
          template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: none}]}}}}",
    )?;
    let operator = site.key("operator");
    eventually("the controller", || {
        Ok(site
            .cluster
            .get("deployments.apps", &operator)?
            .is_some_and(|it| it["status"]["readyReplicas"] == 1))
    })?;
    site.widget("stuck", json!({"finalizers": [HOLD]}))?;
    let steps = format!(
        "steps: [{{action: delete, kinds: [WIDGETS], controller: {operator}, timeout: 1h, dead_controller_timeout: 1s, force_finalizers: [{HOLD}]}}]"
    );

    site.run(&steps)?
        .args(["--deadline", "8s"])
        .fails()?
        .mentions(&["deadline", &site.key("stuck")]);
    assert!(site.written("patch")?.is_empty());

    let mut run = site.run(&steps)?.spawn()?;
    pool.fail()?;
    run.succeeds()?;
    assert_eq!(site.reported(0, "forced")?, ["stuck"]);
    Ok(())
}

#[test]
fn a_blocked_step_only_watches() -> Result<()> {
    let site = Site::new("quiet")?;
    site.widget("stuck", json!({"finalizers": [HOLD]}))?;
    site.run("steps: [{action: delete, kinds: [WIDGETS]}]")?
        .args(["--deadline", "8s"])
        .fails()?;
    let after_delete = site
        .cluster
        .requests()?
        .into_iter()
        .skip_while(|request| request.verb != "delete")
        .skip(1);
    let polls: Vec<_> = after_delete
        .filter(|request| request.verb != "watch" && request.kind == site.crd.name())
        .collect();
    // At the deadline it reads what the object is called in the cloud.
    assert_eq!(
        Vec::from_iter(polls.iter().map(|it| &it.verb)),
        ["get"],
        "{polls:?}"
    );
    Ok(())
}
