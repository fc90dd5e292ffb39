//! A user's catalog file can say all that a built-in one does.

use super::command::{claim, go, left_behind, load_balancer};
use crate::site::Site;
use crate::support::*;

fn clean(site: &Site, catalog: &Value) -> Result<Invocation> {
    let file = site.scratch.write("catalog.yaml", catalog.to_string())?;
    Ok(go(site, &["--data", "keep"])?
        .arg("--catalog-file")
        .arg(file))
}

#[test]
fn a_tie_keeps_what_a_kept_object_needs_and_a_misspelled_one_deletes_nothing() -> Result<()> {
    let site = Site::new("ties")?;
    load_balancer(&site, "front", &[])?;
    load_balancer(&site, "other", &[])?;
    site.widget(
        "db",
        json!({"finalizers": [HOLD], "labels": {"front": "front"}}),
    )?;
    let tied_to = |target: &str| {
        let tie = json!({"kinds": [site.crd.name()], "tie": "needs", "targets": [target], "label": "front"});
        clean(&site, &json!({"ties": [tie]}))
    };

    tied_to("Service")?
        .fails()?
        .mentions(&["ties", "write \"services\""]);
    assert_eq!(site.written("delete")?, NOTHING);

    tied_to("services")?.succeeds()?;
    assert_eq!(site.written("delete")?, ["other"]);
    assert!(left_behind(&site)?.contains(&"needed: front".into()));
    Ok(())
}

#[test]
fn a_manager_is_paused_and_then_detached_from_the_data_that_it_applied() -> Result<()> {
    let site = Site::new("managers")?;
    site.widget(
        "app",
        json!({"finalizers": [HOLD], "labels": {"sync": "on"}}),
    )?;
    let marks = json!({"metadata": {"labels": {"by": "app", "in": site.namespace}}});
    claim(&site, "data")?;
    load_balancer(&site, "web", &[])?;
    site.cluster
        .patch("persistentvolumeclaims", &site.key("data"), &marks)?;
    site.cluster.patch("services", &site.key("web"), &marks)?;
    let manager = json!({
        "kind": site.crd.name(),
        "syncs": "metadata.labels.sync",
        "pause": {"metadata": {"labels": {"sync": null}}},
        "marks": {"kind": "Widget", "name": "by", "namespace": "in"},
        "detach": {"finalizers": [HOLD]},
    });

    clean(&site, &json!({"managers": [manager]}))?.succeeds()?;
    assert_eq!(site.written("patch")?, ["app", "app"]);
    assert_eq!(site.widgets()?, NOTHING);
    assert_eq!(site.report()?.text("/detached/0/object/name"), "app");
    assert_eq!(left_behind(&site)?, ["data: data"]);
    Ok(())
}

#[test]
fn a_recipe_is_printed_and_a_cloud_command_reaches_the_receipt() -> Result<()> {
    let site = Site::new("recipes")?;
    load_balancer(&site, "web", &[HOLD])?;
    let status = json!({"loadBalancer": {"ingress": [{"hostname": "web.lb.example.test"}]}});
    site.cluster
        .patch_status("services", &site.key("web"), &status)?;
    let catalog = json!({
        "recipes": [{"name": "mine", "file": "steps:\n# First.\n- {kinds: [pods], namespaces: [a], fields: 'spec.a=${x}'}"}],
        "cloud_commands": [{"type": "balancer", "shapes": ["{name}.lb.example.test"], "commands": ["cloud show {name}"]}],
    });
    clean(&site, &catalog)?
        .env("TEARDOWN_TIMEOUT", "1s")
        .env("TEARDOWN_ON_FAILURE", "continue")
        .succeeds()?;
    let with_catalog = |arguments: &[&str]| {
        let command = Invocation::of(BINARY).args(arguments);
        command.env("TEARDOWN_CATALOG_FILE", site.scratch.join("catalog.yaml"))
    };

    let printed = with_catalog(&["recipes", "mine", "-o", "hcl"]).succeeds()?;
    printed.mentions(&["# First.", r#""spec.a=$${x}""#]);
    let receipt = with_catalog(&["report"]).arg(site.scratch.join("")).run()?;
    receipt.mentions(&["cloud show web"]);
    Ok(())
}
