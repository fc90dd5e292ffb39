//! What a blocked teardown says. The tests in `repairs` cover nodes, webhooks and APIServices.

use crate::repairs::fixtures::*;
use crate::repairs::run::Run;
use crate::support::*;

fn warn(cluster: &Cluster, about: &Value, at: &str, message: &str) -> Result<()> {
    let event = json!({
        "apiVersion": "v1", "kind": "Event", "type": "Warning", "reason": "CleanupFailed",
        "metadata": {"namespace": about.namespace(), "name": unique("event")},
        "involvedObject": {"namespace": about.namespace(), "name": about.name(), "uid": about.uid()},
        "message": message, "lastTimestamp": at,
    });
    cluster.create(&event).map(drop)
}

#[test]
fn the_chain_leads_from_the_selected_object_to_its_cause() -> Result<()> {
    let cluster = Cluster::shared()?;
    let namespace = cluster.namespace("chain")?;
    let finalizer = "service.k8s.aws/resources";
    let top = cluster.create(&config_map(&namespace, "top", &[]))?;
    let middle = cluster.create(&owned(config_map(&namespace, "middle", &[]), &top))?;
    let leaf = cluster.create(&owned(
        config_map(&namespace, "leaf", &[finalizer]),
        &middle,
    ))?;
    warn(&cluster, &leaf, "2020-01-02T00:00:00Z", "access denied")?;
    warn(&cluster, &leaf, "2020-01-01T00:00:00Z", "old news")?;
    cluster.apply_in(
        &namespace,
        "{apiVersion: apps/v1, kind: Deployment, metadata: {name: operator}, spec: {
           selector: {matchLabels: {app: it}},
           template: {metadata: {labels: {app: it}}, spec: {containers: [{name: a, image: none}]}}}}",
    )?;
    let path = cluster.path("configmaps", &top.key())?;
    cluster
        .request(
            "DELETE",
            &path,
            Some(&json!({"propagationPolicy": "Foreground"})),
        )?
        .ok()?;
    until_terminating(&cluster, "configmaps", &leaf.key())?;

    let step = format!(
        "kinds: [configmaps], namespaces: [{namespace}], names: [top], controller: {namespace}/operator"
    );
    let ended = Run::start(&cluster, "timeout: 1s", &step)?.fails()?;
    let chain = ["top", "middle", "leaf"].map(|name| format!("ConfigMap {namespace}/{name}"));
    ended.output.omits(&["old news"]).mentions(&[
        &chain.join(" > "),
        &format!("{finalizer} of AWS Load Balancer Controller"),
        &format!("{namespace}/operator has no ready pod"),
        "CleanupFailed: access denied",
        &format!("TEARDOWN_FORCE_FINALIZERS={finalizer}"),
        "may leak",
    ]);
    let [only] = ended.blockages() else {
        bail!("expected only the root cause:\n{}", ended.output)
    };
    assert_eq!(only["remedy"]["force_finalizers"], json!([finalizer]));
    ended
        .again_with(&["TEARDOWN_FORCE_FINALIZERS"])?
        .succeeds()?;
    Ok(())
}

#[test]
fn deletion_protection_is_named_with_the_way_to_switch_it_off() -> Result<()> {
    let cluster = Cluster::shared()?;
    let namespace = cluster.namespace("guarded")?;
    let key = "service.beta.kubernetes.io/aws-load-balancer-attributes";
    for value in ["true", "false"] {
        cluster.create(&json!({
            "apiVersion": "v1", "kind": "Service", "spec": {"ports": [{"port": 80}]},
            "metadata": {
                "namespace": namespace, "name": format!("is-{value}"), "finalizers": ["service.k8s.aws/resources"],
                "annotations": {key: format!("deletion_protection.enabled={value}")},
            },
        }))?;
    }
    let run = |name| {
        let step = format!(
            "action: delete, kinds: [services], namespaces: [{namespace}], names: [{name}]"
        );
        Run::start(&cluster, "timeout: 1s", &step)?.fails()
    };
    let hint = [
        "deletion protection is on",
        "deletion_protection.enabled=false",
    ];
    run("is-true")?.output.mentions(&hint);
    run("is-false")?.output.omits(&hint);
    Ok(())
}

#[test]
fn a_stuck_pod_does_not_hide_what_its_namespace_waits_for_next() -> Result<()> {
    let cluster = Cluster::shared()?;
    let namespace = cluster.namespace("ordered")?;
    cluster.create(&config_map(&namespace, "next", &["example.test/next"]))?;
    cluster.create(&json!({
        "apiVersion": "v1", "kind": "Pod", "spec": {"containers": [{"name": "a", "image": "none"}]},
        "metadata": {"namespace": namespace, "name": "stuck", "finalizers": [HOLD]},
    }))?;
    cluster.delete("namespaces", &namespace)?;
    until_terminating(&cluster, "pods", &format!("{namespace}/stuck"))?;

    let step = format!("kinds: [namespaces], names: [{namespace}]");
    let ended = Run::start(&cluster, "timeout: 1s", &step)?.fails()?;
    let next = format!("ConfigMap {namespace}/next");
    ended.output.mentions(&[HOLD, &next, "example.test/next"]);
    Ok(())
}

#[test]
fn alike_blockers_are_grouped() -> Result<()> {
    let cluster = Cluster::shared()?;
    let namespace = cluster.namespace("alike")?;
    for number in 0..60 {
        let finalizer = [HOLD, "example.test/other"][number % 2];
        cluster.create(&config_map(&namespace, &format!("c{number}"), &[finalizer]))?;
    }
    let step = format!("action: delete, kinds: [configmaps], namespaces: [{namespace}]");
    let ended = Run::start(&cluster, "timeout: 1s", &step)?.fails()?;
    let sizes = ended
        .blockages()
        .iter()
        .map(|it| it.items("/objects").len());
    assert_eq!(sizes.collect::<Vec<_>>(), [30, 30]);
    assert!(
        ended.output.stdout.lines().count() <= 24,
        "{}",
        ended.output
    );
    Ok(())
}

#[test]
fn a_wait_says_when_nothing_was_deleted() -> Result<()> {
    let cluster = Cluster::shared()?;
    let namespace = cluster.namespace("idle")?;
    cluster.create(&config_map(&namespace, "a", &[]))?;
    let step = format!("kinds: [configmaps], namespaces: [{namespace}]");
    let ended = Run::start(&cluster, "timeout: 1s", &step)?.fails()?;
    let output = &ended.wrote_only_to(&[]).output;
    output.mentions(&["nothing has asked for its deletion", r#"action = "delete""#]);
    ended.again_with(&["TEARDOWN_ON_FAILURE"])?.succeeds()?;
    Ok(())
}

#[test]
fn a_namespace_names_the_webhook_or_finalizer_that_holds_it() -> Result<()> {
    let cluster = Cluster::shared()?;
    let (hooked, foreign) = (cluster.namespace("hooked")?, unique("foreign"));
    cluster.create(&json!({
        "apiVersion": "v1", "kind": "Namespace",
        "metadata": {"name": foreign}, "spec": {"finalizers": [HOLD]},
    }))?;
    cluster.create(&config_map(&hooked, "a", &[]))?;
    let name = format!("{hooked}.example.test");
    let hook = webhook(&cluster, &name, &hooked, "configmaps", &["DELETE"]);
    cluster.create(&configuration(&hooked, &[hook]))?;
    until_refused(
        &cluster,
        "DELETE",
        "configmaps",
        &format!("{hooked}/a"),
        &name,
    )?;
    cluster.delete("namespaces", &hooked)?;
    cluster.delete("namespaces", &foreign)?;
    until_condition(&cluster, &hooked, "NamespaceDeletionContentFailure")?;
    eventually("the namespace controller lets go", || {
        let it = cluster.get("namespaces", &foreign)?.context("it is gone")?;
        Ok(it["spec"]["finalizers"] == json!([HOLD]))
    })?;

    let step = format!("kinds: [namespaces], names: [{hooked}, {foreign}]");
    let ended = Run::start(&cluster, "timeout: 1s", &step)?.fails()?;
    cluster.delete(CONFIGURATIONS, &hooked)?;
    ended.output.mentions(&[
        "NamespaceDeletionContentFailure",
        &name,
        &format!("{hooked}/hook is gone"),
        HOLD,
    ]);
    assert_eq!(ended.suggested(), ["webhooks"]);
    assert_eq!(ended.blockages().len(), 2);
    Ok(())
}

#[test]
fn no_control_character_from_the_cluster_reaches_the_output() -> Result<()> {
    const HOSTILE: &str = "red\x1b[31m\x07\r\nDone:\u{9b}2J\u{202e}end";
    let cluster = Cluster::shared()?;
    let namespace = cluster.namespace("hostile")?;
    let held = cluster.create(&config_map(&namespace, "held", &[HOLD]))?;
    warn(
        &cluster,
        &held,
        "2020-01-01T00:00:00Z",
        &format!("event {HOSTILE}"),
    )?;
    cluster.create(&json!({
        "apiVersion": "rbac.authorization.k8s.io/v1", "kind": "Role",
        "metadata": {"namespace": namespace, "name": format!("role {HOSTILE}"), "finalizers": [HOLD]},
    }))?;
    cluster.apply_in(
        &namespace,
        "{apiVersion: v1, kind: ServiceAccount, metadata: {name: denied}}",
    )?;
    backend(&cluster, &namespace, "hook", true)?;
    let deny = admission(|_| Some(format!("denial {HOSTILE}")));
    let _server = HttpsServer::behind_service(&cluster, &format!("{namespace}/hook"), deny)?;
    let hook = webhook(
        &cluster,
        "hostile.example.test",
        &namespace,
        "serviceaccounts",
        &["DELETE"],
    );
    cluster.create(&configuration(&namespace, &[hook]))?;
    until_refused(
        &cluster,
        "DELETE",
        "serviceaccounts",
        &format!("{namespace}/denied"),
        "denial",
    )?;

    let step = format!(
        "action: delete, kinds: [configmaps, serviceaccounts, roles], namespaces: [{namespace}]"
    );
    let output = Run::start(&cluster, "timeout: 1s", &step)?.fails()?.output;
    output.mentions(&["event red", "role red", "denial red"]);
    let text = output.to_string();
    let steers = |c: char| (c.is_control() && c != '\n') || c == '\u{202e}';
    assert!(
        !text.contains(steers) && !text.contains("\nDone:"),
        "{text:?}"
    );
    Ok(())
}
