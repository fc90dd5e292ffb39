//! Conversion webhooks. A dead one shows in every sweep, so these need a cluster of their own.

use super::fixtures::*;
use super::run::Run;
use crate::support::*;

const OPTED_IN: &str = "timeout: 2s, repair: [conversion_webhooks]";
const PATIENT: &str = "timeout: 60s, repair: [conversion_webhooks]";

#[derive(Clone, Copy, PartialEq)]
enum Stored {
    AtOneVersion,
    AtBoth,
}

/// A kind whose preferred version, v2, needs the Service `default/hook`.
fn unconvertible(cluster: &Cluster, namespace: &str, stored: Stored) -> Result<String> {
    let crd = Crd::new(&cluster.group(), "Thing");
    let name = crd.name();
    let mut definition = crd.definition();
    cluster.apply_json(&definition)?;
    cluster.create(&crd.object(&format!("{namespace}/old"), &[HOLD]))?;

    let mut v1 = definition["spec"]["versions"][0].clone();
    let mut v2 = v1.clone();
    v1["storage"] = json!(stored == Stored::AtOneVersion);
    (v2["name"], v2["storage"]) = (json!("v2"), json!(stored == Stored::AtBoth));
    definition["spec"]["versions"] = json!([v1, v2]);
    cluster.apply_json(&definition)?;
    let new = crd.version("v2").object(&format!("{namespace}/new"), &[]);
    eventually("v2 is served", || Ok(cluster.create(&new).is_ok()))?;

    definition["spec"]["conversion"] = json!({"strategy": "Webhook", "webhook": {
        "conversionReviewVersions": ["v1"], "clientConfig": client_config(cluster, "default"),
    }});
    cluster.apply_json(&definition)?;
    let path = format!("/apis/{}/things?limit=9", new.text("/apiVersion"));
    eventually("v2 cannot be read", || {
        Ok(cluster.request("GET", &path, None)?.status >= 429)
    })?;
    Ok(name)
}

fn deleting(kind: &str) -> String {
    format!("action: delete, kinds: [{kind}], namespaces: [default], force_finalizers: [{HOLD}]")
}

#[test]
fn conversion_is_switched_off_only_if_no_version_gets_round_it() -> Result<()> {
    let cluster = Cluster::builder().without_controller_manager().start()?;
    backend(&cluster, "default", "hook", false)?;

    let kind = unconvertible(&cluster, "default", Stored::AtOneVersion)?;
    let around = Run::start(&cluster, OPTED_IN, &deleting(&kind))?.succeeds()?;
    assert_eq!(around.wrote_only_to(&[&kind]).forced(), ["old"]);
    assert!(cluster.list(&kind.replacen('.', ".v1.", 1), "")?.is_empty());

    let kind = unconvertible(&cluster, "default", Stored::AtBoth)?;
    let before = settings(&cluster, DEFINITIONS, &kind)?;
    let unasked = Run::start(&cluster, "timeout: 1s", &deleting(&kind))?.fails()?;
    let output = &unasked.wrote_only_to(&[]).output;
    output.mentions(&[&kind, "unknown", r#"repair = ["conversion_webhooks"]"#]);

    backend(&cluster, "default", "hook", true)?;
    let unproven = Run::start(&cluster, OPTED_IN, &deleting(&kind))?.fails()?;
    let output = &unproven.wrote_only_to(&[]).output;
    output.mentions(&["default/hook has a ready endpoint"]);

    backend(&cluster, "default", "hook", false)?;
    let repaired = unasked.again_with(&["TEARDOWN_REPAIR"])?.succeeds()?;
    assert_eq!(repaired.repaired(), [format!("conversion_webhooks {kind}")]);
    assert_eq!(settings(&cluster, DEFINITIONS, &kind)?, before);
    assert!(cluster.list(&kind, "")?.is_empty());
    Ok(())
}

#[test]
fn conversion_that_blocks_a_namespace_or_its_own_definition_is_repaired() -> Result<()> {
    let cluster = Cluster::start()?;
    let namespace = cluster.namespace("convert")?;
    let doomed = unconvertible(&cluster, "default", Stored::AtBoth)?;
    let staying = unconvertible(&cluster, &namespace, Stored::AtOneVersion)?;
    let before = settings(&cluster, DEFINITIONS, &staying)?;
    let release = json!({"metadata": {"finalizers": null}});
    let at_v1 = staying.replacen('.', ".v1.", 1);
    cluster.patch(&at_v1, &format!("{namespace}/old"), &release)?;
    cluster.delete("namespaces", &namespace)?;

    let step = format!("action: delete, kinds: [crd], names: [{doomed}]");
    let unasked = Run::start(&cluster, "timeout: 1s", &step)?.fails()?;
    assert_eq!(unasked.suggested(), ["conversion_webhooks"]);
    let policy = format!("{OPTED_IN}, force_finalizers: [{HOLD}]");
    let definition = Run::start(&cluster, &policy, &step)?;

    until_condition(&cluster, &namespace, "NamespaceDeletionContentFailure")?;
    let step = format!("kinds: [namespaces], names: [{namespace}]");
    let unasked = Run::start(&cluster, "timeout: 1s", &step)?.fails()?;
    assert_eq!(unasked.suggested(), ["conversion_webhooks"]);
    let repaired = Run::start(&cluster, PATIENT, &step)?.succeeds()?;
    assert_eq!(
        repaired.repaired(),
        [format!("conversion_webhooks {staying}")]
    );
    assert_eq!(settings(&cluster, DEFINITIONS, &staying)?, before);

    let repaired = definition.succeeds()?;
    assert_eq!(
        repaired.repaired(),
        [format!("conversion_webhooks {doomed}")]
    );
    assert_eq!(repaired.forced(), ["old"]);
    assert!(!cluster.exists(DEFINITIONS, &doomed)?);
    Ok(())
}
