//! `why`, and the rescue that it writes.

use crate::advice::{hook, install, obey};
use crate::repairs::fixtures::*;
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
        "`-o plan`",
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
    let next = json.text("/blocking/0/next_step");
    assert!(
        next.contains("with the rescue") && !next.contains("TEARDOWN_"),
        "{next}"
    );
    assert!(!next.contains("repeat this"), "{next}");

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

    let plan = || Ok::<_, anyhow::Error>(why("cm/a")?.args(["-o", "plan"]));
    let refused = plan()?.fails()?;
    assert_eq!(refused.mentions(&["no plan could succeed"]).stdout, "");
    obey(&site.cluster, &refused, "kubectl annotate")?;
    rescue(&site, plan()?)?;
    assert_eq!(site.left()?, NOTHING);
    Ok(())
}

/// Runs the plan that `why` prints.
fn rescue(site: &Site, why: Invocation) -> Result<Output> {
    let run = site.command(&["run", "-", "--yes"])?;
    (run.stdin(why.succeeds()?.stdout))
        .env("TEARDOWN_TIMEOUT", "1s")
        .succeeds()
}

#[test]
fn every_object_has_its_own_cloud_id_and_its_place_in_the_plan() -> Result<()> {
    let site = Site::new("whyeach")?;
    for name in ["a", "b"] {
        let service = format!(
            "{{apiVersion: v1, kind: Service, metadata: {{name: {name}, finalizers: [service.k8s.aws/resources]}},
              spec: {{type: LoadBalancer, ports: [{{port: 80}}]}}}}"
        );
        site.cluster.apply_in(&site.namespace, &service)?;
        let status =
            json!({"loadBalancer": {"ingress": [{"hostname": format!("{name}.lb.test")}]}});
        site.cluster
            .patch_status("services", &site.key(name), &status)?;
        site.cluster.delete("services", &site.key(name))?;
    }
    let roles = "roles.rbac.authorization.k8s.io";
    site.cluster.create(&json!({
        "apiVersion": "rbac.authorization.k8s.io/v1", "kind": "Role",
        "metadata": {"namespace": site.namespace, "name": "glob*", "finalizers": [HOLD]},
    }))?;
    site.cluster.delete(roles, &site.key("glob*"))?;

    let why = || site.command(&["why", "-n", &site.namespace]);
    why()?.fails()?.mentions(&[
        &format!("{} is a.lb.test", site.key("a")),
        &format!("{} is b.lb.test", site.key("b")),
    ]);
    rescue(&site, why()?.args(["-o", "plan"]))?;
    assert_eq!(site.cluster.names(roles, &site.namespace)?, NOTHING);
    assert_eq!(site.cluster.names("services", &site.namespace)?, NOTHING);

    let nobody = site.cluster.kubeconfig(&site.cluster.new_user()?)?;
    let blind = site.command(&["why", "-o", "json", "--kubeconfig"])?;
    let blind: Value = blind.arg(nobody).fails()?.stdout.parse()?;
    assert_eq!(
        (&blind["stuck"], &blind["complete"]),
        (&json!(false), &json!(false))
    );
    Ok(())
}

#[test]
fn sees_hooks_and_dead_webhooks_and_its_ways_out_work() -> Result<()> {
    let site = Site::new("whyhelm")?;
    let (cluster, namespace) = (&site.cluster, &site.namespace);
    let why =
        |more: &[&str]| Ok::<_, anyhow::Error>(site.command(&["why", "-n", namespace])?.args(more));
    let chart = Chart::new()?
        .file("values.yaml", "password: hunter2")?
        .file("templates/map.yaml", config_map(namespace, "map", &[]))?
        .file("templates/hook.yaml", hook("precheck", "pre-delete"))?;
    install(&site, &chart)?.succeeds()?;
    let uninstall =
        cluster
            .tool("helm")?
            .args(["uninstall", "app", "--timeout=1s", "-n", namespace]);
    uninstall.fails()?;

    let pod = || Ok::<_, anyhow::Error>(cluster.list("pods", namespace)?.pop());
    eventually("the hook has a pod", || Ok(pod()?.is_some()))?;
    let unscheduled = json!({"conditions": [{"type": "PodScheduled", "status": "False", "message": "0/0 nodes are available"}]});
    cluster.patch_status("pods", &pod()?.context("no pod")?.key(), &unscheduled)?;
    why(&["cm/map"])?.fails()?.mentions(&[
        &format!("{} is uninstalling", site.key("app")),
        "pre-delete hook Job precheck",
        "0/0 nodes are available",
    ]);

    let pool = NodePool::serving(cluster, &[namespace]);
    let _pool = pool
        .run_to_completion(|_, _| Ok(PodOutcome::Failed("still in use".into())))
        .start()?;
    eventually("the hook fails", || {
        Ok(pod()?.is_some_and(|it| it["status"]["phase"] == "Failed"))
    })?;
    let name = format!("{namespace}.example.test");
    let dead = webhook(cluster, &name, namespace, "configmaps", &["DELETE"]);
    cluster.create(&configuration(namespace, &[dead]))?;
    until_refused(cluster, "DELETE", "configmaps", &site.key("map"), &name)?;
    let stuck = why(&[])?.fails()?;
    stuck
        .mentions(&["still in use", &format!("{name} is dead")])
        .omits(&["hunter2"]);
    assert_eq!(
        why(&["cm/map", "-o", "plan"])?
            .fails()?
            .mentions(&[&name])
            .stdout,
        ""
    );
    assert!(
        cluster
            .requests()?
            .iter()
            .all(|it| ["get", "list"].contains(&&*it.verb))
    );

    obey(cluster, &stuck, "kubectl delete")?;
    let dry_run = cluster.path("configmaps", &site.key("map"))? + "?dryRun=All";
    eventually("a delete passes", || {
        Ok(cluster.request("DELETE", &dry_run, None)?.ok().is_ok())
    })?;
    obey(cluster, &stuck, "helm uninstall")?;
    why(&["cm/map"])?.succeeds()?.mentions(&["does not exist"]);
    Ok(())
}
