//! Updates, drift, failures and outages.

use std::sync::atomic::{AtomicBool, Ordering};

use super::*;

#[test]
fn updates_leave_no_gap_and_drift_is_restored() -> Result<()> {
    let cluster = Cluster::shared()?;
    let ns = cluster.namespace("update")?;
    let [used, first, second] = ["used", "first", "second"].map(|name| format!("{ns}/{name}"));
    make(&cluster, "ConfigMap", &used, json!({}))?;
    make(&cluster, "Secret", &first, json!({}))?;
    make(&cluster, "ServiceAccount", &second, json!({}))?;
    let held = || is_held(&cluster, "configmaps", &used);
    let stack = stack(Cli::Terraform, &cluster)?;
    let state = || stack.attributes("teardown_usage.it");
    stack.write(&usage("it", ("cm", &used), ("Secret", &first), ""))?;
    stack.apply().succeeds()?;
    let id = state()?["id"].clone();

    let updated = usage("it", ("cm", &used), ("sa", &second), "");
    stack.write(&updated)?;
    let done = AtomicBool::new(false);
    std::thread::scope(|scope| {
        let watcher = scope.spawn(|| {
            while !done.load(Ordering::Relaxed) {
                ensure!(held()?, "the update left a gap");
                std::thread::sleep(seconds(1) / 20);
            }
            Ok(())
        });
        let output = stack.apply().run();
        done.store(true, Ordering::Relaxed);
        output?.mentions(&["0 added, 1 changed, 0 destroyed"]);
        watcher.join().expect("the watcher does not panic")
    })?;
    assert!(refusal(&cluster, "configmaps", &used)?.is_some_and(|why| why.contains(&second)));
    assert_eq!(
        (objects_about(&cluster, &ns)?.len(), &state()?["id"]),
        (2, &id)
    );

    let before = state()?;
    stack.write(&usage("it", ("cm", &used), ("secrats", &first), ""))?;
    stack
        .apply()
        .fails()?
        .error_mentions(&["did you mean \"secrets\""]);
    assert_eq!(state()?, before);
    assert!(held()?);

    stack.write(&updated)?;
    cluster.delete(POLICIES, before.text("/policy"))?;
    eventually("the usage is lifted", || Ok(!held()?))?;
    stack.apply().succeeds()?.mentions(&["0 added, 1 changed"]);
    assert!(held()?);
    let audit_only = json!({"spec": {"validationActions": ["Audit"]}});
    cluster.patch(BINDINGS, state()?.text("/policy"), &audit_only)?;
    stack.apply().succeeds()?.mentions(&["0 added, 1 changed"]);
    stack.plan().succeeds()?.mentions(&["No changes"]);

    stack.apply().arg("-replace=teardown_usage.it").succeeds()?;
    assert!(held()?);
    assert_eq!(objects_about(&cluster, &ns)?.len(), 2);

    for kind in [POLICIES, BINDINGS] {
        cluster.delete(kind, state()?.text("/policy"))?;
    }
    stack.destroy().arg("-refresh=false").succeeds()?;
    Ok(())
}

#[test]
fn a_failed_or_interrupted_create_leaves_nothing() -> Result<()> {
    let cluster = Cluster::shared()?;
    let ns = cluster.namespace("failed")?;
    let user = format!("{ns}/user");
    make(&cluster, "Secret", &user, json!({}))?;
    // Admission policies never apply to bindings, so no denial can come.
    let binding = format!("{ns}-binding");
    cluster.create(&json!({
        "apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingAdmissionPolicyBinding",
        "metadata": {"name": binding}, "spec": {"policyName": "absent", "validationActions": ["Audit"]},
    }))?;
    let hopeless = |extra| usage("it", (BINDINGS, &binding), ("Secret", &user), extra);
    let stack = stack(Cli::Tofu, &cluster)?;

    stack.write(&hopeless("timeout = \"2s\""))?;
    stack
        .apply()
        .fails()?
        .error_mentions(&["after 2s", "did not enforce"]);
    assert!(stack.resources()?.is_empty() && objects_about(&cluster, &ns)?.is_empty());

    stack.write(&hopeless(""))?;
    let mut apply = stack.apply().spawn()?;
    apply.until("the pair exists", || {
        Ok(objects_about(&cluster, &ns)?.len() == 2)
    })?;
    apply.ctrl_c()?;
    let output = apply.fails()?;
    assert!(stack.resources()?.is_empty());
    if !objects_about(&cluster, &ns)?.is_empty() {
        output.error_mentions(&["kubectl delete"]);
    }
    assert!(
        cluster.exists(BINDINGS, &binding)?,
        "a dry run deletes nothing"
    );

    let unserved = ("absentees.nowhere.test", "a");
    stack.write(&usage(
        "it",
        unserved,
        ("Secret", &user),
        "timeout = \"1s\"",
    ))?;
    stack
        .apply()
        .fails()?
        .error_mentions(&["of.kind", "is not served"]);

    stack.write(&usage(
        "it",
        ("*", "a"),
        ("Secret", "user"),
        "timeout = \"soon\"",
    ))?;
    stack
        .command(["validate"])
        .fails()?
        .error_mentions(&["timeout = \"soon\"", "not a duration"]);
    stack.write(&usage("it", ("*", "a"), ("Secret", "user"), ""))?;
    stack
        .command(["validate"])
        .fails()?
        .error_mentions(&["kind = \"*\"", "by.namespace"]);
    Ok(())
}

#[test]
fn only_the_pinned_cluster_is_written_and_state_outlasts_an_outage() -> Result<()> {
    let cluster = Cluster::shared()?;
    let ns = cluster.namespace("pin")?;
    let [used, user] = ["used", "user"].map(|name| format!("{ns}/{name}"));
    make(&cluster, "ConfigMap", &used, json!({}))?;
    make(&cluster, "Secret", &user, json!({}))?;
    let proxy = FaultProxy::start(&cluster)?;
    let stack = stack(Cli::Terraform, &cluster)?;
    std::fs::write(stack.kubeconfig(), proxy.kubeconfig_json().to_string())?;
    let unknown_name = usage("it", ("cm", &used), ("Secret", &user), "")
        .replace("\"user\"", "terraform_data.name.output")
        + "resource \"terraform_data\" \"name\" {\n  input = \"user\"\n}\n";
    stack.write(&unknown_name)?;
    stack.apply().succeeds()?;
    let state_file = stack.folder().join("terraform.tfstate");
    let (state, writes) = (
        std::fs::read_to_string(&state_file)?,
        cluster.writes()?.len(),
    );
    let restore = |state: &str| std::fs::write(&state_file, state);
    let pin = stack
        .attributes("teardown_usage.it")?
        .text("/cluster_uid")
        .to_owned();

    restore(&state.replace(&pin, "another-cluster"))?;
    stack
        .destroy()
        .fails()?
        .error_mentions(&["different cluster"]);
    stack.write(&unknown_name.replace("\"used\"", "\"other\""))?;
    stack
        .apply()
        .fails()?
        .error_mentions(&["different cluster"]);

    stack.write(&unknown_name)?;
    restore(&state)?;
    proxy.go_away();
    let impatient = |run: Invocation| run.env("TEARDOWN_CONNECT_TIMEOUT", "200ms");
    impatient(stack.destroy())
        .fails()?
        .error_mentions(&["unreachable"]);
    assert!(stack.resources()?.contains(&"teardown_usage.it".to_owned()));
    for (variable, value) in [
        ("TEARDOWN_ON_UNREACHABLE", "skip"),
        ("TEARDOWN_SKIP", "true"),
    ] {
        restore(&state)?;
        let output = impatient(stack.destroy()).env(variable, value).succeeds()?;
        output.warning_mentions(&["kubectl delete"]);
    }
    assert_eq!(cluster.writes()?.len(), writes);
    assert!(is_held(&cluster, "configmaps", &used)?);

    proxy.come_back()?;
    restore(&state.replace(&pin, "another-cluster"))?;
    stack.apply().arg("-replace=teardown_usage.it").succeeds()?;
    assert_eq!(stack.attributes("teardown_usage.it")?["cluster_uid"], pin);
    assert!(cluster.writes()?.iter().all(|write| write.verb == "create"));
    Ok(())
}
