//! Others who change the same objects at the worst moment.

use super::*;

#[test]
fn conflicts_are_retried() -> Result<()> {
    let scene = Proxied::new(&[("a", &[HARMLESS])])?;
    scene.proxy.inject(Fault::Status(409), 2, method("DELETE"));
    scene.proxy.inject(Fault::Status(409), 2, method("PATCH"));
    scene.run(json!({ "timeout": "1s" }))?.succeeds()?;
    assert_eq!((scene.left()?.len(), scene.proxy.faults().len()), (0, 4));
    Ok(())
}

#[test]
fn a_force_that_races_a_controller_removes_only_its_own_finalizer() -> Result<()> {
    let scene = Proxied::new(&[("a", &["teardown.test/first", HARMLESS, HOLD])])?;
    let (cluster, key) = (scene.cluster.clone(), scene.get("a")?.key());
    scene.proxy.before(method("PATCH"), move || {
        cluster
            .patch(
                "configmaps",
                &key,
                &json!({ "metadata": { "finalizers": [HARMLESS, HOLD] } }),
            )
            .map(drop)
    });
    scene
        .run(json!({ "timeout": "1s" }))?
        .fails()?
        .mentions(&[HOLD]);
    assert_eq!(scene.get("a")?.finalizers(), [HOLD]);
    Ok(())
}

#[test]
fn a_force_whose_reply_is_lost_is_still_reported() -> Result<()> {
    let guarding = "karpenter.sh/termination";
    let scene = Proxied::new(&[("a", &[guarding])])?;
    scene.proxy.inject(Fault::LoseReply, 1, method("DELETE"));
    scene.proxy.inject(Fault::LoseReply, 1, method("PATCH"));
    let output = scene
        .run(json!({ "timeout": "1s", "force_finalizers": [guarding] }))?
        .arg("--fail-on-leak")
        .run()?;
    assert_eq!(output.mentions(&[guarding]).code, Some(3), "{output}");
    assert_eq!((scene.left()?.len(), scene.proxy.faults().len()), (0, 2));
    Ok(())
}

#[test]
fn an_object_recreated_between_read_and_write_is_left_alone() -> Result<()> {
    for write in ["DELETE", "PATCH"] {
        let scene = Proxied::new(&[("a", &[HARMLESS])])?;
        let (cluster, old) = (scene.cluster.clone(), scene.get("a")?);
        let old_uid = old.uid().to_owned();
        scene.proxy.before(method(write), move || {
            cluster.delete("configmaps", &old.key())?;
            cluster.patch(
                "configmaps",
                &old.key(),
                &json!({ "metadata": { "finalizers": null } }),
            )?;
            let mut unselected = doomed(old.namespace(), "a", &[HARMLESS]);
            unselected["metadata"]["labels"] = json!({});
            cluster.create(&unselected).map(drop)
        });
        scene.run(json!({ "timeout": "1s" }))?.succeeds()?;
        let new = scene.get("a")?;
        assert!(
            new.uid() != old_uid && !new.is_terminating(),
            "{write}: {new}"
        );
        assert_eq!(new.finalizers(), [HARMLESS], "{write}");
    }
    Ok(())
}

#[test]
fn a_wait_ends_when_its_crd_is_removed() -> Result<()> {
    let scene = Proxied::new(&[])?;
    // The lookalike must not make the removed kind pass for a misspelling.
    let group = scene.cluster.group();
    let widgets = Crd::new(&group, "Widget");
    for crd in [&widgets, &Crd::new(&format!("{group}.twin"), "Widget")] {
        scene.cluster.apply_json(&crd.definition())?;
    }
    let mut widget = widgets.object(&format!("{}/a", scene.namespace), &[]);
    widget["metadata"]["labels"] = json!({ "doomed": "yes" });
    scene.cluster.create(&widget)?;
    // With the watch held back, the run learns of the removal only from 404s.
    let (cluster, name, path) = (
        scene.cluster.clone(),
        widgets.name(),
        scene
            .cluster
            .path(&widgets.name(), &format!("{}/", scene.namespace))?,
    );
    scene.proxy.before(Call::is_watch, move || {
        cluster.delete("customresourcedefinitions.apiextensions.k8s.io", &name)?;
        eventually("the kind is gone", || {
            Ok(cluster.request("GET", &path, None)?.status == 404)
        })
    });
    let step = json!({ "action": "wait", "kinds": [widgets.name()], "timeout": "10m" });
    scene.run(step.clone())?.limit(seconds(90)).succeeds()?;
    // A step that never saw the kind cannot tell it from a misspelling.
    scene.run(step)?.fails()?.mentions(&["did you mean"]);
    assert!(!scene.cluster.exists(&widgets.name(), &widget.key())?);
    assert!(scene.cluster.writes()?.is_empty());
    Ok(())
}

#[test]
fn two_anchors_on_the_same_objects_both_finish() -> Result<()> {
    let scene = Proxied::new(&[("bystander", &[])])?;
    let namespace = &scene.namespace;
    for number in 0..20 {
        scene
            .cluster
            .create(&doomed(namespace, &format!("shared-{number}"), &[HARMLESS]))?;
    }
    let stack = stack(Cli::Tofu, &scene.cluster)?;
    stack.write(&format!(
        r#"resource "teardown_anchor" "twin" {{
          count   = 2
          timeout = "1s"
          step {{
            action     = "delete"
            kinds      = ["configmaps"]
            namespaces = ["{namespace}"]
            names      = ["shared-*"]
          }}
        }}"#
    ))?;
    stack.apply().succeeds()?;
    stack.destroy().succeeds()?.warning_mentions(&[HARMLESS]);
    assert_eq!(scene.left()?, ["bystander"]);
    Ok(())
}
