//! What could not be read is unknown, and never gone.

use crate::repairs::fixtures::node;
use crate::scene::*;
use crate::site::Site;
use crate::support::*;

const DEPLOYMENT: &str = include_str!("../../../examples/demo/chart/templates/operator.yaml");

/// A kubeconfig of a user who may do anything to these resources, and nothing else.
fn limited(cluster: &Cluster, resources: &[&str]) -> Result<std::path::PathBuf> {
    let (user, name) = (cluster.new_user()?, unique("limited"));
    cluster.apply(&format!(
        "apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {{name: {name}}}
rules: [{{apiGroups: ['*'], resources: {resources:?}, verbs: ['*']}}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {{name: {name}}}
roleRef: {{apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {name}}}
subjects: [{{kind: User, name: {}}}]",
        user.name
    ))?;
    let api = cluster.api_as(&user)?;
    eventually("the role is in force", || {
        api.exists("namespaces", "default")
    })?;
    cluster.kubeconfig(&user)
}

#[test]
fn a_forbidden_list_on_the_way_to_the_selection_fails_the_step() -> Result<()> {
    let site = Site::new("link")?;
    let top = site.config_map("top", json!({}))?;
    let deployment = site.cluster.apply_in(
        &site.namespace,
        &DEPLOYMENT.replace("{{ .Release.Name }}", "web"),
    )?;
    site.cluster.patch(
        "deployments.apps",
        &deployment[0].key(),
        &json!({"metadata": {"ownerReferences": owned_by(&top)}}),
    )?;
    eventually("it has a pod", || {
        Ok(site.cluster.list("pods", &site.namespace)?.len() == 1)
    })?;
    let kubeconfig = limited(
        &site.cluster,
        &["pods", "deployments", "configmaps", "namespaces"],
    )?;
    for (action, owner) in [
        ("wait", "deployment/web"),
        ("delete", "deployment/web"),
        ("delete", "configmap/top"),
    ] {
        let run = site.run(&format!(
            "{{steps: [{{action: {action}, kinds: [pods], owned_by: {owner}}}]}}"
        ))?;
        run.env("KUBECONFIG", &kubeconfig)
            .fails()?
            .mentions(&["replicasets.apps", "unknown"]);
    }
    Ok(())
}

#[test]
fn a_release_with_no_stored_inventory_is_not_gone_while_a_pod_terminates() -> Result<()> {
    let scene = Scene::new(Cli::Tofu)?;
    let (cluster, stack, name) = (&scene.cluster, &scene.stack, unique("node"));
    node(cluster, &name, "Unknown")?;
    let on_node = DEPLOYMENT.replace(
        "      containers:",
        &format!("      nodeName: {name}\n      containers:"),
    );
    let chart = Chart::new()?.file("templates/app.yaml", on_node)?;
    let waits = anchor(
        "it",
        &[
            "timeout = \"2s\"\nrepair = [\"dead_node_pods\"]",
            r#"step { helm_releases = ["$NS/app"] }"#,
        ],
    );
    scene.apply(
        &(waits
            + &Stack::helm_release(
                "app",
                "$NS/app",
                &chart,
                "depends_on = [teardown_anchor.it]",
            )),
    )?;
    eventually("it has a pod", || {
        Ok(cluster.list("pods", &scene.namespace)?.len() == 1)
    })?;
    let pod = cluster.list("pods", &scene.namespace)?[0].key();

    // Whoever plans may not read Secrets, and so not Helm's record.
    let admin = std::fs::read(stack.kubeconfig())?;
    std::fs::copy(
        limited(
            cluster,
            &["namespaces", "pods", "deployments", "replicasets"],
        )?,
        stack.kubeconfig(),
    )?;
    stack.plan().args(["-destroy", "-out=saved"]).succeeds()?;
    std::fs::write(stack.kubeconfig(), admin)?;
    let failed = stack.command(["apply", "saved"]).fails()?;
    failed
        .error_mentions(&[&pod, "Nothing proves that it is this step's"])
        .warning_mentions(&["cannot be known"]);
    assert_eq!(scene.writes()?, NOTHING);
    Ok(())
}

/// The server is real, and so is the moment in which it answers and has not loaded its CRDs.
#[test]
fn a_server_that_is_starting_is_not_taken_at_its_word() -> Result<()> {
    let site = Site::on(
        Cluster::builder().without_controller_manager().start()?,
        "starting",
    )?;
    let owner = site.config_map("owner", json!({}))?;
    site.widget(
        "precious",
        json!({"ownerReferences": owned_by(&owner), "labels": {"teardown/protect": "true"}}),
    )?;
    site.widget("plain", json!({}))?;
    let plans = [
        (
            "waits",
            format!("{{timeout: 1s, steps: [{{kinds: [{}]}}]}}", site.crd.name()),
        ),
        (
            "sweeps",
            "{timeout: 1s, steps: [{action: delete, kinds: [configmaps]}]}".into(),
        ),
    ];
    for _ in 0..3 {
        site.cluster.stop_api_server();
        let mut runs = Vec::new();
        // Each retries its connection at a pace of its own.
        for (name, plan) in plans.iter().cycle().take(12) {
            let run = site
                .command(&["run", "--yes", "-n", &site.namespace])?
                .env("TEARDOWN_CONNECT_TIMEOUT", "2m");
            runs.push(run.arg(site.scratch.write(unique(name), plan)?).spawn()?);
            std::thread::sleep(std::time::Duration::from_millis(80));
        }
        site.cluster.restart_api_server()?;
        runs.iter_mut().try_for_each(|run| run.fails().map(drop))?;
    }
    assert_eq!(site.written("delete")?, NOTHING);
    Ok(())
}
