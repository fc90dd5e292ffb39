//! `teardown_helm_wait_guard`: what it drains, which records it reads, and its two names.

use std::fs;

use crate::scene::*;
use crate::support::*;

on_both_clis!(
    each_mode_drains_its_share,
    a_rename_needs_moved_and_drains_nothing
);
on_alternate_clis!(reads_helm_4_records_and_keeps_their_secrets);

const NETWORK: &str = "
apiVersion: v1
kind: Service
metadata: { name: public }
spec: { type: LoadBalancer, ports: [{ port: 80 }] }
---
apiVersion: v1
kind: Service
metadata: { name: private }
spec: { ports: [{ port: 80 }] }
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: { name: front }
spec: { defaultBackend: { service: { name: private, port: { number: 80 } } } }
---
apiVersion: v1
kind: Service
metadata: { name: kept, annotations: { helm.sh/resource-policy: keep } }
spec: { type: LoadBalancer, ports: [{ port: 80 }] }
";

fn guard_of(label: &str, lines: &[&str]) -> String {
    let release =
        format!("release = helm_release.{label}.name\nnamespace = helm_release.{label}.namespace");
    guard(label, &[&release, &lines.join("\n")])
}

fn each_mode_drains_its_share(cli: Cli) -> Result<()> {
    use CrdPlacement::{Folder, Kept, Templated};
    // The release, where its CRD is, its `drain`, its own Widgets, and the Widgets that must go.
    let cases: [(_, _, _, &[&str], &[&str]); 6] = [
        ("templated", Templated, "null", &[], &["by-hand"]),
        ("folder", Folder, r#""release""#, &["own"], &["own"]),
        ("kept", Kept, r#""release""#, &[], &[]),
        (
            "folder-all",
            Folder,
            r#""all""#,
            &["own"],
            &["by-hand", "own"],
        ),
        ("kept-all", Kept, r#""all""#, &[], &["by-hand"]),
        ("none", Folder, r#""none""#, &["own"], &[]),
    ];
    let scene = Scene::new(cli)?;
    let Scene {
        home: Home { cluster, namespace },
        stack,
        ..
    } = &scene;
    let elsewhere = cluster.namespace("elsewhere")?;
    let _pool = NodePool::serving(cluster, &[namespace]).start()?;
    scene.put("first-step", &[])?;

    let network = Chart::new()?.file("templates/network.yaml", NETWORK)?;
    let mut hcl = Stack::helm_release("network", "$NS/network", &network, "");
    hcl += &guard_of("network", &[&step("delete", "first", &[])]);
    let mut operators = Vec::new();
    for (name, placement, drain, own, _) in cases {
        let operator = Operator::start(cluster, &scene.key(name))?;
        let chart = operator.chart(placement, own)?;
        hcl += &Stack::helm_release(name, &scene.key(name), &chart, "");
        hcl += &guard_of(name, &[&format!("drain = {drain}")]);
        operators.push((operator, chart));
    }
    scene.apply(&hcl)?;
    for ((operator, _), (.., own, _)) in operators.iter().zip(cases) {
        let widget = operator
            .widgets
            .object(&format!("{elsewhere}/by-hand"), &[]);
        eventually("Widgets are served", || Ok(cluster.create(&widget).is_ok()))?;
        operator.cloud.wait_for(own.len() + 1)?;
    }

    stack.destroy().succeeds()?;
    let writes = cluster.writes()?;
    let deleted = |kind: &str| {
        let of_kind = writes.iter().filter(|write| write.kind == kind);
        let mut names: Vec<_> = of_kind
            .filter_map(|write| write.key.rsplit('/').next())
            .collect();
        names.sort();
        names
    };
    for ((operator, _), (name, .., drained)) in operators.iter().zip(cases) {
        assert_eq!(deleted(&operator.widgets.name()), drained, "{name}");
        let by_hand = format!("{elsewhere}/by-hand");
        let stays = !drained.contains(&"by-hand");
        assert_eq!(
            cluster.exists(&operator.widgets.name(), &by_hand)?,
            stays,
            "{name}"
        );
        assert_eq!(operator.cloud.contains(&by_hand), stays, "{name}");
        assert!(
            !drained.contains(&"own") || !operator.cloud.contains(&scene.key("own")),
            "{name}"
        );
    }
    assert_eq!(deleted("services"), ["public"]);
    assert_eq!(deleted("ingresses.networking.k8s.io"), ["front"]);
    assert_eq!(cluster.names("services", namespace)?, ["kept"]);
    let first = writes
        .iter()
        .find(|write| !write.kind.starts_with("widgets."));
    assert_eq!(
        first.map(|write| &write.key),
        Some(&scene.key("first-step"))
    );
    // Five Widgets and the three above: no CRD, no workload and no force.
    assert_eq!(writes.len(), 8, "{writes:#?}");
    Ok(())
}

const CHART_SECRET: &str = "value-that-must-not-be-seen";

/// Installs a LoadBalancer Service, named after the release, with the `helm` CLI.
fn install(scene: &Scene, release: &str, driver: &str) -> Result<()> {
    let service = "
apiVersion: v1
kind: Service
metadata: { name: {{ .Release.Name }}-balancer }
spec: { type: LoadBalancer, ports: [{ port: 80 }] }
---
apiVersion: v1
kind: Secret
metadata: { name: {{ .Release.Name }} }
stringData: { password: {{ .Values.password }} }
";
    let chart = Chart::new()?.file("templates/service.yaml", service)?;
    let helm = scene
        .cluster
        .tool("helm")?
        .env("HELM_DRIVER", driver)
        .args(["install", release])
        .arg(chart.path());
    helm.args([
        "--namespace",
        &scene.namespace,
        "--disable-openapi-validation",
        "--set",
        &format!("password={CHART_SECRET}"),
    ])
    .succeeds()?;
    Ok(())
}

fn naming(release: &str) -> String {
    format!("release = \"{release}\"\nnamespace = \"$NS\"")
}

fn reads_helm_4_records_and_keeps_their_secrets(cli: Cli) -> Result<()> {
    let scene = Scene::new(cli)?;
    install(&scene, "in-secret", "secret")?;
    install(&scene, "in-map", "configmap")?;
    install(&scene, "unguarded", "secret")?;
    let guards = ["in-secret", "in-map", "already-gone"].map(|name| guard(name, &[&naming(name)]));
    let applied = scene
        .write(&guards.concat())?
        .apply()
        .env("TF_LOG", "TRACE")
        .succeeds()?;
    let state = fs::read_to_string(scene.stack.folder().join("terraform.tfstate"))?;

    let destroyed = scene.destroy().env("TF_LOG", "TRACE").succeeds()?;
    assert_eq!(
        scene.writes()?,
        ["delete in-map-balancer", "delete in-secret-balancer"]
    );
    assert_eq!(
        scene.cluster.names("services", &scene.namespace)?,
        ["unguarded-balancer"]
    );
    let reports = json!(scene.reports()?).to_string();
    for text in [
        applied.to_string(),
        destroyed.to_string(),
        with_private_bytes(&state)?,
        reports,
    ] {
        assert!(!text.contains(CHART_SECRET) && !text.contains(&scene.cluster.provider().token));
    }
    Ok(())
}

fn a_rename_needs_moved_and_drains_nothing(cli: Cli) -> Result<()> {
    let scene = Scene::new(cli)?;
    install(&scene, "app", "secret")?;
    let long = |label| guard(label, &[&naming("app")]);
    let short = block(
        r#"resource "helm_wait_guard" "short""#,
        &["provider = teardown", &naming("app")],
    );
    let moved = |from: &str, to: &str| block("moved", &[&format!("from = {from}\nto = {to}")]);
    scene.apply(&long("old"))?;
    let id = scene.stack.attributes("teardown_helm_wait_guard.old")?["id"].clone();

    scene
        .write(&long("new"))?
        .apply()
        .fails()?
        .error_mentions(&["moved"]);
    let mut from = "teardown_helm_wait_guard.old";
    for (hcl, to) in [
        (long("new"), "teardown_helm_wait_guard.new"),
        (short, "helm_wait_guard.short"),
        (long("back"), "teardown_helm_wait_guard.back"),
    ] {
        scene
            .apply(&(hcl + &moved(from, to)))?
            .mentions(&["0 added", "0 destroyed"]);
        assert_eq!(scene.stack.resources()?, [to]);
        assert_eq!(scene.stack.attributes(to)?["id"], id);
        from = to;
    }
    assert_eq!(scene.writes()?, NOTHING);

    scene.destroy().succeeds()?;
    assert_eq!(scene.writes()?, ["delete app-balancer"]);
    Ok(())
}

/// A state file, followed by its resources' private bytes in the clear.
fn with_private_bytes(state: &str) -> Result<String> {
    use base64::prelude::{BASE64_STANDARD, Engine};
    let mut text = state.to_owned();
    for resource in state.parse::<Value>()?.items("/resources") {
        text += &String::from_utf8_lossy(
            &BASE64_STANDARD.decode(resource.text("/instances/0/private"))?,
        );
    }
    Ok(text)
}
