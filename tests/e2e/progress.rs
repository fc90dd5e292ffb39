//! A step judges progress as a person would.

use crate::repairs::fixtures::{node, pod, until_terminating};
use crate::scene::{Scene, anchor, step};
use crate::site::Site;
use crate::support::*;

#[test]
fn what_returns_under_a_new_name_fails_the_step_and_names_its_top_owner() -> Result<()> {
    let site = Site::new("renamed")?;
    let deployment = include_str!("../../examples/demo/chart/templates/operator.yaml")
        .replace("{{ .Release.Name }}", "web");
    site.cluster.apply_in(&site.namespace, &deployment)?;
    // As Kueue does: one Widget for each pod, and a pod whose Widget is deleted is deleted too.
    let (widgets, namespace) = (site.crd.clone(), site.namespace.clone());
    let mut served = std::collections::HashSet::new();
    let _operator = Controller::start(&site.cluster, move |view| {
        for pod in view.watched("pods", &namespace)? {
            let mut widget = widgets.object(&pod.key(), &[]);
            widget["metadata"]["ownerReferences"] = owned_by(&pod);
            if served.insert(pod.uid().to_owned()) {
                view.create(&widget)?;
            } else if !view.exists(&widgets.name(), &pod.key())?
                && view.exists("pods", &pod.key())?
            {
                view.delete("pods", &pod.key())?;
            }
        }
        Ok(())
    });
    eventually("the pod has its Widget", || Ok(site.widgets()?.len() == 1))?;

    let step = "{steps: [{action: delete, kinds: [WIDGETS], settle: 30s}]}";
    site.run(step)?
        .fails()?
        .mentions(&["keeps coming back", "Deployment web", "delete_owners"]);
    // A return does not count if its pod was made between a survey's list of pods and that of Widgets.
    assert!(site.written("delete")?.len() >= 3);
    Ok(())
}

#[test]
fn an_endless_stream_ends_the_step_and_is_not_forced_over_and_over() -> Result<()> {
    let site = Site::new("stream")?;
    let stuck = json!({"finalizers": [HARMLESS]});
    site.widget("first", stuck.clone())?;
    let mut run = site
        .run("{timeout: 3s, steps: [{action: delete, kinds: [WIDGETS]}]}")?
        .spawn()?;
    let mut made = vec![String::from("first")];
    // Each new one follows the delete of the last, so the stream keeps pace with any machine.
    while run.is_running()? {
        let last = site
            .cluster
            .get(&site.crd.name(), &site.key(&made[made.len() - 1]))?;
        if last.is_none_or(|it| it.is_terminating()) {
            made.push(
                site.widget(&unique("new"), stuck.clone())?
                    .name()
                    .to_owned(),
            );
        }
        ensure!(made.len() < 2000, "it does not end");
        std::thread::sleep(std::time::Duration::from_millis(100));
    }
    run.fails()?.mentions(&["new objects keep appearing"]);
    assert_eq!(site.written("patch")?, NOTHING);
    Ok(())
}

/// A pod with a harmless finalizer, on a node of its own that no kubelet serves.
fn held_pod(site: &Site, ready: &str, grace: u32) -> Result<String> {
    let name = unique("node");
    node(&site.cluster, &name, ready)?;
    let mut pod = pod(&site.namespace, "slow", &name, grace);
    pod["metadata"]["finalizers"] = json!(["kueue.x-k8s.io/managed"]);
    site.cluster.create(&pod)?;
    Ok(name)
}

#[test]
fn a_pod_inside_its_grace_period_on_a_live_node_is_neither_forced_nor_failed() -> Result<()> {
    let site = Site::new("grace")?;
    held_pod(&site, "True", 600)?;
    let mut run = site
        .run("{timeout: 1s, steps: [{action: delete, kinds: [pods]}]}")?
        .spawn()?;
    // The node is read at each stall.
    let stalls = || {
        anyhow::Ok(
            site.cluster
                .requests()?
                .iter()
                .filter(|it| it.kind == "nodes")
                .count(),
        )
    };
    run.until("several timeouts have passed", || Ok(stalls()? >= 4))?;

    let pod = site
        .cluster
        .get("pods", &site.key("slow"))?
        .context("it is gone")?;
    site.cluster
        .remove_finalizer(&pod, "kueue.x-k8s.io/managed")?;
    let path = site.cluster.path("pods", &site.key("slow"))?;
    site.cluster
        .request("DELETE", &format!("{path}?gracePeriodSeconds=0"), None)?
        .ok()?;
    run.succeeds()?;
    assert_eq!(site.written("patch")?, NOTHING);
    Ok(())
}

#[test]
fn a_node_that_has_long_been_dead_fails_the_step_without_a_timeout() -> Result<()> {
    let site = Site::new("dead")?;
    let name = held_pod(&site, "Unknown", 1)?;
    let dead = json!({"conditions": [{"type": "Ready", "status": "Unknown", "lastTransitionTime": "2020-01-01T00:00:00Z"}]});
    site.cluster.patch_status("nodes", &name, &dead)?;

    let run = || site.run("{timeout: 1h, steps: [{action: delete, kinds: [pods]}]}");
    run()?.fails()?.mentions(&[
        &format!("{name} is not Ready"),
        "TEARDOWN_REPAIR=dead_node_pods",
    ]);
    assert_eq!(site.written("patch")?, NOTHING);
    let advised = run()?.env("TEARDOWN_REPAIR", "dead_node_pods");
    advised.env("TEARDOWN_TIMEOUT", "1s").succeeds()?;
    Ok(())
}

#[test]
fn a_controller_that_is_gone_fails_the_step_after_a_minute_and_not_a_timeout() -> Result<()> {
    let site = Site::new("absent")?;
    site.widget("held", json!({"finalizers": [HOLD]}))?;
    let step = format!(
        "{{timeout: 1h, steps: [{{action: delete, kinds: [WIDGETS], controller: {}}}]}}",
        site.key("operator")
    );
    site.run(&step)?
        .limit(seconds(240))
        .fails()?
        .mentions(&["does not exist", "with no progress"]);
    Ok(())
}

#[test]
fn the_endpoints_of_a_terminating_service_do_not_fail_a_wildcard() -> Result<()> {
    let site = Site::new("endpoints")?;
    let service = format!(
        "{{apiVersion: v1, kind: Service, metadata: {{name: web, finalizers: [{HARMLESS}]}}, spec: {{selector: {{a: b}}, ports: [{{port: 80}}]}}}}"
    );
    site.cluster.apply_in(&site.namespace, &service)?;
    eventually("it has Endpoints", || {
        site.cluster.exists("endpoints", &site.key("web"))
    })?;

    let mut run = site
        .run("{timeout: 5s, steps: [{action: delete, kinds: ['*']}]}")?
        .spawn()?;
    until_terminating(&site.cluster, "services", &site.key("web"))?;
    run.succeeds()?;
    assert!(!site.cluster.exists("endpoints", &site.key("web"))?);
    assert!(
        !site.report()?["steps"][0]["came_back"]
            .to_string()
            .contains("Endpoints")
    );
    Ok(())
}

#[test]
fn a_fifo_that_nobody_reads_does_not_hold_a_destroy() -> Result<()> {
    let scene = Scene::new(Cli::Tofu)?;
    scene.put("stuck", &[HOLD])?;
    scene.apply(&anchor("it", &[&step("delete", "stuck", &[])]))?;
    let fifo = scene.stack.folder().join("progress");
    Invocation::of("mkfifo").arg(&fifo).succeeds()?;
    let destroy = scene
        .destroy()
        .env("TEARDOWN_PROGRESS", &fifo)
        .env("TEARDOWN_DEADLINE", "5s");
    destroy
        .fails()?
        .error_mentions(&["the deadline of 5s passed"]);
    Ok(())
}
