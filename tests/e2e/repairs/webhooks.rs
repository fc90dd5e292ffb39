//! Admission webhooks.

use super::fixtures::*;
use super::run::Run;
use crate::support::*;

const OPTED_IN: &str = "timeout: 1s, repair: [webhooks]";
const PATIENT: &str = "timeout: 60s, repair: [webhooks]";

#[test]
fn only_a_dead_webhook_is_bypassed_and_only_on_request() -> Result<()> {
    let cluster = Cluster::shared()?;
    let namespace = cluster.namespace("hooks")?;
    let (key, namesake) = (format!("{namespace}/a"), unique("namesake"));
    cluster.create(&config_map(&namespace, "a", &[HOLD]))?;
    backend(&cluster, &namespace, "hook", true)?;
    let name = format!("{namespace}.example.test");
    let hook = |name, kind| webhook(&cluster, name, &namespace, kind, &["UPDATE", "DELETE"]);
    let entries = [
        hook("idle.example.test", "secrets"),
        hook(&name, "configmaps"),
    ];
    cluster.create(&configuration(&namespace, &entries))?;
    cluster.create(&configuration(&namesake, &[hook(&name, "secrets")]))?;
    let before = settings(&cluster, CONFIGURATIONS, &namespace)?;
    let step = format!(
        "action: delete, kinds: [configmaps], namespaces: [{namespace}], force_finalizers: [{HOLD}]"
    );
    let refused = |text| until_refused(&cluster, "DELETE", "configmaps", &key, text);

    let deny = admission(|_| Some("still in use".into()));
    let server = HttpsServer::behind_service(&cluster, &format!("{namespace}/hook"), deny)?;
    refused("still in use")?;
    let denied = Run::start(&cluster, OPTED_IN, &step)?.fails()?;
    let output = &denied.wrote_only_to(&["configmaps"]).output;
    output.mentions(&[&name, "still in use", "never bypassed"]);

    drop(server);
    refused("failed calling webhook")?;
    let unproven = Run::start(&cluster, OPTED_IN, &step)?.fails()?;
    let output = &unproven.wrote_only_to(&["configmaps"]).output;
    output.mentions(&[&name, "has a ready endpoint", "never bypassed"]);

    backend(&cluster, &namespace, "hook", false)?;
    let unasked = Run::start(&cluster, "timeout: 1s", &step)?.fails()?;
    let output = &unasked.wrote_only_to(&["configmaps"]).output;
    output.mentions(&[&name, "has no ready endpoint", r#"repair = ["webhooks"]"#]);
    assert_eq!(unasked.suggested(), ["webhooks"]);

    let repaired = unasked.again_with(&["TEARDOWN_REPAIR"])?.succeeds()?;
    assert_eq!(repaired.repaired(), [format!("webhooks {namespace}")]);
    assert_eq!(repaired.forced(), ["a"]);
    assert!(!cluster.exists("configmaps", &key)?);
    let mut edits = repaired
        .writes
        .iter()
        .filter(|it| it.kind == CONFIGURATIONS);
    let mut expected = before["webhooks"].clone();
    expected[1]["failurePolicy"] = json!("Ignore");
    expected[1]["timeoutSeconds"] = json!(1);
    assert_eq!(edits.next().context("no edit")?.body["webhooks"], expected);
    assert!(edits.all(|it| it.key == namespace));
    assert_eq!(settings(&cluster, CONFIGURATIONS, &namespace)?, before);
    Ok(())
}

#[test]
fn a_webhook_that_comes_back_during_its_repair_still_denies() -> Result<()> {
    let cluster = Cluster::shared()?;
    let namespace = cluster.namespace("hooks")?;
    let key = format!("{namespace}/a");
    let held = cluster.create(&config_map(&namespace, "a", &[HOLD]))?;
    backend(&cluster, &namespace, "hook", false)?;
    let hook = webhook(
        &cluster,
        "back.example.test",
        &namespace,
        "configmaps",
        &["UPDATE"],
    );
    cluster.create(&configuration(&namespace, &[hook]))?;
    until_refused(&cluster, "PATCH", "configmaps", &key, "failed calling")?;
    let before = settings(&cluster, CONFIGURATIONS, &namespace)?;

    let policy = "timeout: 4s, repair: [webhooks], force_finalizers: ['*']";
    let step = format!("action: delete, kinds: [configmaps], namespaces: [{namespace}]");
    let mut run = Run::start(&cluster, policy, &step)?;
    run.process.until("it is switched off", || {
        Ok(settings(&cluster, CONFIGURATIONS, &namespace)? != before)
    })?;
    let deny = admission(|_| Some("still in use".into()));
    let _server = HttpsServer::behind_service(&cluster, &format!("{namespace}/hook"), deny)?;
    run.fails()?.output.mentions(&["still in use"]);
    let now = cluster.get("configmaps", &key)?.context("it was forced")?;
    assert_eq!(now.finalizers(), held.finalizers());
    assert_eq!(settings(&cluster, CONFIGURATIONS, &namespace)?, before);
    Ok(())
}

#[test]
fn a_webhook_that_blocks_only_the_garbage_collector_is_found() -> Result<()> {
    let cluster = Cluster::shared()?;
    let namespace = cluster.namespace("hooks")?;
    let key = format!("{namespace}/child");
    let parent = cluster.apply_in(
        &namespace,
        "{apiVersion: v1, kind: Secret, metadata: {name: parent}}",
    )?;
    cluster.create(&owned(config_map(&namespace, "child", &[]), &parent[0]))?;
    let hook = webhook(
        &cluster,
        "collector.example.test",
        &namespace,
        "configmaps",
        &["DELETE"],
    );
    let mut mutating = configuration(&namespace, &[hook]);
    mutating["kind"] = json!("MutatingWebhookConfiguration");
    cluster.create(&mutating)?;
    until_refused(&cluster, "DELETE", "configmaps", &key, "failed calling")?;
    let step = format!(
        "action: delete, propagation: foreground, kinds: [secrets], namespaces: [{namespace}]"
    );

    let unasked = Run::start(&cluster, "timeout: 1s", &step)?.fails()?;
    let output = &unasked.wrote_only_to(&["secrets"]).output;
    output.mentions(&[&key, "collector.example.test", "is gone"]);
    assert_eq!(unasked.suggested(), ["webhooks"]);

    let repaired = Run::start(&cluster, PATIENT, &step)?.succeeds()?;
    assert_eq!(repaired.repaired(), [format!("webhooks {namespace}")]);
    assert!(!cluster.exists("configmaps", &key)?);
    Ok(())
}

#[test]
fn a_controller_that_a_dead_webhook_blocks_gets_to_finish_unforced() -> Result<()> {
    let cluster = Cluster::shared()?;
    let namespace = cluster.namespace("hooks")?;
    let key = format!("{namespace}/a");
    cluster.create(&config_map(&namespace, "a", &[HOLD]))?;
    let hook = webhook(
        &cluster,
        "update.example.test",
        &namespace,
        "configmaps",
        &["UPDATE"],
    );
    cluster.create(&configuration(&namespace, &[hook]))?;
    until_refused(&cluster, "PATCH", "configmaps", &key, "failed calling")?;
    let step = format!("action: delete, kinds: [configmaps], namespaces: [{namespace}]");

    let unasked = Run::start(&cluster, "timeout: 1s", &step)?.fails()?;
    let output = &unasked.wrote_only_to(&["configmaps"]).output;
    output.mentions(&[HOLD, "update.example.test"]);
    assert_eq!(unasked.suggested(), ["webhooks"]);

    let mut run = Run::start(&cluster, PATIENT, &step)?;
    let release = json!({"metadata": {"finalizers": null}});
    run.process.until("its controller can let go", || {
        Ok(!cluster.exists("configmaps", &key)?
            || cluster.patch("configmaps", &key, &release).is_ok())
    })?;
    let repaired = run.succeeds()?;
    assert_eq!(repaired.repaired(), [format!("webhooks {namespace}")]);
    assert!(repaired.forced().is_empty());
    Ok(())
}
