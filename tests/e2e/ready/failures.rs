//! What the error says at each stage of a release that is not ready.

use super::*;

#[test]
fn a_failure_names_each_thing_that_is_not_ready() -> Result<()> {
    let cluster = Cluster::shared()?;
    let (ns, group) = (cluster.namespace("ready")?, cluster.group());
    let stack = stack(Cli::Terraform, &cluster)?;
    stack.write(&ready(&ns, "timeout = \"2s\""))?;
    let fails_with = |facts: &[&str]| {
        stack.apply().fails()?.error_mentions(facts);
        ensure!(stack.resources()?.is_empty(), "a failed create left state");
        Ok(())
    };
    fails_with(&[&format!("{ns}/app"), "no record"])?;

    let (_, definition) = queues(&group);
    let mut converted = Crd::new(&group, "Flavor").definition();
    let client = &webhook(&group, &ns, "")["clientConfig"]["service"];
    converted["spec"]["conversion"] = json!({"strategy": "Webhook", "webhook": {"conversionReviewVersions": ["v1"], "clientConfig": {"service": client}}});
    let mut hook = webhook(&group, &ns, "");
    hook["clientConfig"] = json!({"service": client});
    let chart = Chart::new()?
        .file("templates/queues.yaml", definition)?
        .file("templates/flavors.yaml", converted)?
        .file("templates/workload.yaml", WORKLOAD)?
        .file("templates/service.yaml", service("hook", "other"))?
        .file(
            "templates/hook.yaml",
            configuration("Validating", &group, &[hook]),
        )?;
    helm_install(&cluster, &ns, &chart)?.succeeds()?;
    eventually("the pod exists", || {
        Ok(!cluster.list("pods", &ns)?.is_empty())
    })?;
    fails_with(&[
        &format!("Deployment {ns}/controller: 0 of 1 pods are available; pod controller-"),
        &format!("flavors.{group}: for its conversion webhook, it has no CA bundle"),
    ])?;

    let _pool = NodePool::serving(&cluster, &[&ns]).start()?;
    let definitions = "customresourcedefinitions.apiextensions.k8s.io";
    let plain = json!({"spec": {"conversion": {"strategy": "None", "webhook": null}}});
    cluster.patch(definitions, &format!("flavors.{group}"), &plain)?;
    eventually("the controller runs", || {
        let deployment = cluster.get("deployments.apps", &format!("{ns}/controller"))?;
        Ok(deployment.is_some_and(|it| it["status"]["availableReplicas"] == 1))
    })?;
    fails_with(&[&format!("webhook queues.{group}"), "no CA bundle"])?;

    let bundle = cluster.authority().bundle();
    let inject =
        json!([{"op": "add", "path": "/webhooks/0/clientConfig/caBundle", "value": bundle}]);
    cluster.patch(VALIDATING, &group, &inject)?;
    fails_with(&[&format!("Service {ns}/hook has no ready endpoint")])?;

    let (_server, reviews) = serve(&cluster, &ns, Some("no queues today"))?;
    let endpoint_watches = || {
        let requests = cluster.requests()?.into_iter();
        anyhow::Ok(
            requests
                .filter(|it| it.verb == "watch" && it.kind.starts_with("endpointslices"))
                .count(),
        )
    };
    let before = endpoint_watches()?;
    stack.write(&ready(&ns, ""))?;
    let mut apply = stack.apply().spawn()?;
    apply.until("it watches the endpoints", || {
        Ok(endpoint_watches()? > before)
    })?;
    let selector = json!({"spec": {"selector": {"app": "controller"}}});
    cluster.patch("services", &format!("{ns}/hook"), &selector)?;
    apply.succeeds()?.omits(&["Warning"]);
    assert!(!reviews.lock().unwrap().is_empty(), "a denial is an answer");

    let state = std::fs::read_to_string(stack.folder().join("terraform.tfstate"))?;
    let pin = stack.attributes(ADDRESS)?.text("/cluster_uid").to_owned();
    stack.file("terraform.tfstate", &state.replace(&pin, "another-cluster"))?;
    let sent = dry_runs(&cluster)?.len();
    stack.write(&ready(&ns, "holds = 1"))?;
    stack
        .apply()
        .fails()?
        .error_mentions(&["different cluster"]);
    assert_eq!(dry_runs(&cluster)?.len(), sent);
    Ok(())
}
