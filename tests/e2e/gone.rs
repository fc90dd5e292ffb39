//! Gone means gone: success needs a fresh read that finds nothing.

use crate::scene::*;
use crate::support::*;

on_alternate_clis!(
    a_forbidden_list_is_not_an_empty_one,
    an_object_that_comes_back_is_reported,
    dependents_count_unless_excused
);

fn a_forbidden_list_is_not_an_empty_one(cli: Cli) -> Result<()> {
    let scene = Scene::new(cli)?;
    let Scene {
        home: Home { cluster, .. },
        stack,
        ..
    } = &scene;
    scene.put("unseen-one", &[])?;
    scene.apply(&anchor(
        "it",
        &[r#"timeout = "2s""#, &step("wait", "unseen", &[])],
    ))?;

    // This user can tell which cluster it is, and nothing else.
    let user = cluster.new_user()?;
    let name = &user.name;
    cluster.apply(&format!(
        "
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {{ name: {name} }}
rules: [{{ apiGroups: [''], resources: [namespaces], verbs: [get] }}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {{ name: {name} }}
roleRef: {{ apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {name} }}
subjects: [{{ kind: User, name: {name} }}]
"
    ))?;
    let api = cluster.api_as(&user)?;
    eventually("the role is in effect", || {
        api.exists("namespaces", "kube-system")
    })?;
    std::fs::write(
        stack.kubeconfig(),
        cluster.kubeconfig_json(&user).to_string(),
    )?;

    stack
        .destroy()
        .env("TEARDOWN_ON_UNREACHABLE", "skip")
        .fails()?
        .error_mentions(&["configmaps", "forbidden"]);
    assert_eq!(stack.resources()?, ["teardown_anchor.it"]);
    Ok(())
}

fn an_object_that_comes_back_is_reported(cli: Cli) -> Result<()> {
    let scene = Scene::new(cli)?;
    let first = scene.put("phoenix-one", &[])?;
    let namespace = scene.namespace.clone();
    let _manager = Controller::start(&scene.cluster, move |view| {
        if view.watched("configmaps", &namespace)?.is_empty() {
            view.create(&config_map(&namespace, "phoenix-one", &[]))?;
        }
        Ok(())
    });
    scene.apply(&anchor(
        "it",
        &[&step("delete", "phoenix", &[r#"settle = "30s""#])],
    ))?;

    scene.destroy().fails()?.error_mentions(&["phoenix-one"]);
    let report = &scene.reports()?[0];
    let came_back = &report["steps"][0]["came_back"][0];
    assert_eq!(came_back["name"], "phoenix-one", "{report:#}");
    assert_ne!(came_back["uid"], first.uid());
    let writes = scene.cluster.writes()?;
    assert_eq!(writes[0].body["preconditions"]["uid"], first.uid());
    Ok(())
}

fn dependents_count_unless_excused(cli: Cli) -> Result<()> {
    let scene = Scene::new(cli)?;
    let mut hcl = String::new();
    for (family, dependents) in [("awaited", "null"), ("excused", "false")] {
        let mut owner = scene.put(&format!("{family}-parent"), &[])?;
        for (generation, finalizers) in [("child", &[][..]), ("grandchild", &[HOLD])] {
            let mut object = config_map(
                &scene.namespace,
                &format!("{generation}-of-{family}"),
                finalizers,
            );
            let reference = json!({ "apiVersion": "v1", "kind": "ConfigMap", "name": owner.name(), "uid": owner.uid() });
            object["metadata"]["ownerReferences"] = json!([reference]);
            owner = scene.cluster.create(&object)?;
        }
        hcl += &anchor(
            family,
            &[
                r#"timeout = "3s""#,
                &step("delete", family, &[&format!("dependents = {dependents}")]),
            ],
        );
    }
    scene.apply(&hcl)?;

    // Which generation blocks at the timeout is up to the garbage collector.
    scene
        .destroy()
        .fails()?
        .error_mentions(&["child-of-awaited"]);
    assert_eq!(scene.stack.resources()?, ["teardown_anchor.awaited"]);

    // With only the grandchild left, nothing in the cluster ties it to the step.
    eventually("the grandchild is collected", || {
        Ok(scene.get("grandchild-of-awaited")?.is_terminating())
    })?;
    scene
        .destroy()
        .fails()?
        .error_mentions(&["grandchild-of-awaited"]);
    scene.let_go("grandchild-of-awaited")?;
    scene.destroy().succeeds()?;
    assert_eq!(
        scene.writes()?,
        ["delete awaited-parent", "delete excused-parent"]
    );
    Ok(())
}
