//! `why`, and the rescue that it writes.

use crate::site::*;
use crate::support::*;

#[test]
fn draws_the_tree_never_writes_and_its_plan_rescues() -> Result<()> {
    let site = Site::new("why")?;
    site.widget(
        "database",
        json!({"finalizers": ["finalizer.managedresource.crossplane.io"]}),
    )?;
    for name in ["a", "b", "c"] {
        site.config_map(name, json!({"finalizers": [HOLD]}))?;
    }
    let target = format!("namespace/{}", site.namespace);
    site.command(&["why", &target])?
        .succeeds()?
        .mentions(&["not being deleted"]);
    let bystander = Site::new("bystander")?;
    // With a finalizer of its own, it is not folded in with what other tests leave stuck.
    let own_hold = format!("example.test/{}", bystander.namespace);
    bystander.config_map("stuck", json!({"finalizers": [own_hold]}))?;
    bystander
        .cluster
        .delete("configmaps", &bystander.key("stuck"))?;

    site.cluster.delete("namespaces", &site.namespace)?;
    eventually("the contents to be terminating", || {
        let contents = [
            site.cluster.list("configmaps", &site.namespace)?,
            site.cluster.list(&site.crd.name(), &site.namespace)?,
        ];
        Ok(contents.concat().iter().all(Value::is_terminating))
    })?;
    let tree = site.command(&["why", &target])?.run()?;
    assert_eq!(tree.code, Some(1));
    assert!(
        tree.stdout
            .starts_with(&format!("Namespace {}, terminating for", site.namespace)),
        "{tree}"
    );
    tree.mentions(&[
        "─ 3 ConfigMap",
        &format!("─ Widget {}", site.key("database")),
        "Crossplane",
        "leak",
        "next:",
    ]);
    tree.omits(&["\x1b", &bystander.namespace]);
    site.command(&["why"])?
        .fails()?
        .mentions(&[&site.key("database"), &bystander.key("stuck")]);
    let json: Value = serde_json::from_str(
        &site
            .command(&["why", "-n", &bystander.namespace, "-o", "json"])?
            .fails()?
            .stdout,
    )?;
    assert_eq!(
        json["blocking"][0]["remedy"]["force_finalizers"],
        json!([own_hold])
    );
    assert_eq!(json.items("/blocking").len(), 1);

    let plan = site
        .command(&["why", &target, "-o", "plan"])?
        .succeeds()?
        .stdout;
    assert!(site.cluster.writes()?.is_empty());
    site.command(&["run", "-", "--yes"])?
        .stdin(plan)
        .env("TEARDOWN_TIMEOUT", "2s")
        .succeeds()?;
    site.command(&["why", &target])?
        .succeeds()?
        .mentions(&["does not exist"]);
    assert_eq!(bystander.left()?, ["stuck"]);
    Ok(())
}

#[test]
fn explains_a_protected_object_and_suggests_a_kind() -> Result<()> {
    let site = Site::new("whyprotected")?;
    site.config_map(
        "a",
        json!({"finalizers": [HOLD], "annotations": {"teardown/protect": "true"}}),
    )?;
    site.cluster.delete("configmaps", &site.key("a"))?;
    let why = |object| {
        Ok::<_, anyhow::Error>(
            site.command(&["why", object, "-n", &site.namespace])?
                .env("TERM", "xterm"),
        )
    };

    assert!(
        why("cm/a")?
            .on_terminal()
            .fails()?
            .mentions(&["protected", HOLD])
            .stdout
            .contains('\x1b')
    );
    assert!(
        !why("cm/a")?
            .on_terminal()
            .env("NO_COLOR", "1")
            .fails()?
            .stdout
            .contains('\x1b')
    );
    assert_eq!(
        why("configmpa/a")?.run()?.mentions(&["configmaps"]).code,
        Some(2)
    );
    Ok(())
}
