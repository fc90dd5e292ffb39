//! `teardown_usage`: what the API server refuses, and the resource's life.

use std::sync::atomic::{AtomicBool, Ordering};

use crate::support::*;

const POLICIES: &str = "validatingadmissionpolicies.admissionregistration.k8s.io";
const BINDINGS: &str = "validatingadmissionpolicybindings.admissionregistration.k8s.io";

/// Each side is `(kind, key)`, and a name with `=` in it is a label selector.
fn usage(label: &str, of: (&str, &str), by: (&str, &str), extra: &str) -> String {
    let block = |(kind, key): (&str, &str)| {
        let (namespace, pick) = match key.split_once('/') {
            Some((namespace, pick)) => (format!("namespace = {namespace:?}"), pick),
            None => (String::new(), key),
        };
        let argument = if pick.contains('=') { "labels" } else { "name" };
        format!("{{\n    kind = {kind:?}\n    {namespace}\n    {argument} = {pick:?}\n  }}")
    };
    let (of, by) = (block(of), block(by));
    format!("resource \"teardown_usage\" \"{label}\" {{\n  of {of}\n  by {by}\n  {extra}\n}}\n")
}

fn make(cluster: &Cluster, kind: &str, key: &str, mut metadata: Value) -> Result<Value> {
    let (namespace, name) = key.split_once('/').context("a namespaced key")?;
    (metadata["namespace"], metadata["name"]) = (json!(namespace), json!(name));
    let pod = json!({"containers": [{"name": "main", "image": "none"}]});
    let mut object = json!({"apiVersion": "v1", "kind": kind, "metadata": metadata});
    match kind {
        "Pod" => object["spec"] = pod,
        "PodTemplate" => object["template"] = json!({"spec": pod}),
        _ => {}
    }
    cluster.create(&object)
}

/// Why a delete would be refused now, or nothing. The key `namespace/` is the whole collection.
fn refusal(cluster: &Cluster, kind: &str, key: &str) -> Result<Option<String>> {
    let options = json!({"dryRun": ["All"]});
    let response = cluster.request("DELETE", &cluster.path(kind, key)?, Some(&options))?;
    match response.status {
        403 => Ok(Some(response.body.text("/message").to_owned())),
        _ => response.ok().map(|_| None),
    }
}

fn is_held(cluster: &Cluster, kind: &str, key: &str) -> Result<bool> {
    Ok(refusal(cluster, kind, key)?.is_some_and(|why| why.contains("is in use by")))
}

/// The policies and bindings of the usages whose description has `word`.
fn objects_about(cluster: &Cluster, word: &str) -> Result<Vec<Value>> {
    let mut all = [cluster.list(POLICIES, "")?, cluster.list(BINDINGS, "")?].concat();
    all.retain(|it| it["metadata"]["annotations"].to_string().contains(word));
    Ok(all)
}

#[test]
fn usages_order_the_deletion_of_a_network() -> Result<()> {
    let cluster = Cluster::shared()?;
    let (ns, elsewhere) = (cluster.namespace("net")?, cluster.namespace("net")?);
    let group = cluster.group();
    let [addresses, subnets] = ["Address", "Subnet"].map(|kind| Crd::new(&group, kind));
    let gateways = Crd::new(&group, "Gateway").cluster_scoped();
    let [address, subnet, gateway] = [&addresses, &subnets, &gateways].map(Crd::name);
    for crd in [&addresses, &subnets, &gateways] {
        cluster.apply_json(&crd.definition())?;
    }
    let key = |name: &str| format!("{ns}/{name}");
    for key in [key("ip"), key("spare"), format!("{elsewhere}/ip")] {
        cluster.create(&addresses.object(&key, &[]))?;
    }
    for (name, labels) in [
        ("a", json!({"net": "main"})),
        ("b", json!({"net": "main", "spare": "yes"})),
        ("c", json!(null)),
    ] {
        let mut object = subnets.object(&key(name), &[]);
        object["metadata"]["labels"] = labels;
        cluster.create(&object)?;
    }
    cluster.create(&gateways.object("nat", &["test/hold"]))?;
    let in_use = key("net=main,!spare");
    let stack = stack(Cli::Tofu, &cluster)?;
    stack.write(
        &[
            usage("ip", (&address, &key("ip")), (&gateway, "nat"), ""),
            usage("subnets", (&subnet, &in_use), (&gateway, "nat"), ""),
            // Only one of two denials of one delete is ever told.
            usage("twice", (&subnet, &in_use), (&address, &key("spare")), ""),
            usage("later", (&subnet, &key("d")), (&gateway, "role=edge"), ""),
        ]
        .concat(),
    )?;
    stack
        .apply()
        .succeeds()?
        .warning_mentions(&["role=edge", "matches nothing"]);
    assert_eq!(objects_about(&cluster, &group)?.len(), 8);

    let why = refusal(&cluster, &address, &key("ip"))?.unwrap_or_default();
    assert!(
        why.contains(&format!("Address {ns}/ip is in use by Gateway nat")),
        "{why}"
    );
    for (kind, key, held) in [
        (&address, key(""), true),
        (&address, key("spare"), false),
        (&address, format!("{elsewhere}/ip"), false),
        (&subnet, key("a"), true),
        (&subnet, key("b"), false),
        (&subnet, key("c"), false),
    ] {
        assert_eq!(is_held(&cluster, kind, &key)?, held, "{kind} {key}");
    }

    cluster.create(&subnets.object(&key("d"), &[]))?;
    assert!(!is_held(&cluster, &subnet, &key("d"))?);
    let mut edge = gateways.object("edge", &[]);
    edge["metadata"]["labels"] = json!({"role": "edge"});
    cluster.create(&edge)?;
    eventually("objects made later are held", || {
        is_held(&cluster, &subnet, &key("d"))
    })?;

    cluster.delete(&gateway, "nat")?;
    assert!(
        is_held(&cluster, &address, &key("ip"))?,
        "a terminating user still holds"
    );
    cluster.patch(&gateway, "nat", &json!({"metadata": {"finalizers": []}}))?;
    eventually("the address is free", || {
        Ok(!is_held(&cluster, &address, &key("ip"))?)
    })?;

    let definitions = "customresourcedefinitions.apiextensions.k8s.io";
    cluster.delete(definitions, &gateway)?;
    eventually("the CRD of by is gone", || {
        Ok(!cluster.exists(definitions, &gateway)?)
    })?;
    eventually("it holds no more", || {
        Ok(!is_held(&cluster, &subnet, &key("d"))?)
    })?;
    cluster.delete(&subnet, &key("c"))?;
    assert!(is_held(&cluster, &subnet, &key("a"))?);
    for policy in objects_about(&cluster, &group)?
        .iter()
        .filter(|it| it["spec"]["paramKind"].is_object())
    {
        assert_eq!(policy["spec"]["failurePolicy"], "Ignore");
    }
    cluster.delete(definitions, &subnet)?;
    eventually("deleting the CRD of `of` bypasses the usage", || {
        Ok(!cluster.exists(definitions, &subnet)?)
    })?;

    stack.destroy().succeeds()?;
    assert_eq!(objects_about(&cluster, &group)?, [] as [Value; 0]);
    Ok(())
}

#[test]
fn collectors_wait_for_a_usage_and_never_deadlock_on_it() -> Result<()> {
    let cluster = Cluster::shared()?;
    let ns = cluster.namespace("pair")?;
    let key = |name: &str| format!("{ns}/{name}");
    let owner = make(&cluster, "Secret", &key("owner"), json!({}))?;
    let owned = json!({"ownerReferences": [{"apiVersion": "v1", "kind": "Secret", "name": "owner", "uid": owner.uid()}]});
    let in_team = json!({"labels": {"team": "a"}});
    for (kind, name, metadata) in [
        ("ConfigMap", "child", &owned),
        ("Secret", "user", &json!({})),
        ("ConfigMap", "a-first", &in_team),
        ("ConfigMap", "z-last", &in_team),
        ("Pod", "pod", &json!({})),
    ] {
        make(&cluster, kind, &key(name), metadata.clone())?;
    }
    let quoted = format!("{ns}:\"||true||'");
    for name in [&quoted, &ns] {
        cluster.create(&json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": {"name": name}}))?;
    }
    let stack = stack(Cli::Terraform, &cluster)?;
    stack.write(
        &[
            usage("child", ("cm", &key("child")), ("Secret", &key("user")), ""),
            usage("pair", ("cm", &key("team=a")), ("cm", &key("z-last")), ""),
            usage("pod", ("pod", &key("pod")), ("cm", &key("z-last")), ""),
            usage(
                "quoted",
                ("ClusterRole", &quoted),
                ("cm", &key("z-last")),
                "",
            ),
        ]
        .concat(),
    )?;
    stack.apply().succeeds()?.omits(&["Warning"]);

    let roles = "clusterroles.rbac.authorization.k8s.io";
    assert!(is_held(
        &cluster,
        roles,
        &format!("{ns}:%22%7C%7Ctrue%7C%7C%27")
    )?);
    assert!(!is_held(&cluster, roles, &ns)?);
    assert!(is_held(&cluster, "configmaps", &key("a-first"))?);
    assert!(
        is_held(&cluster, "pods", &key(""))?,
        "only a dying namespace is let through"
    );
    assert!(
        !is_held(&cluster, "configmaps", &key("z-last"))?,
        "nothing holds itself"
    );

    cluster.delete("secrets", &key("owner"))?;
    eventually("the garbage collector is refused", || {
        let requests = cluster.requests_by("controller-manager")?;
        Ok(requests
            .iter()
            .any(|it| it.key == key("child") && it.status == 403))
    })?;
    assert!(cluster.exists("configmaps", &key("child"))?);
    cluster.delete("secrets", &key("user"))?;
    eventually("it tries again", || {
        Ok(!cluster.exists("configmaps", &key("child"))?)
    })?;

    cluster.delete("namespaces", &ns)?;
    eventually("the namespace goes", || {
        Ok(!cluster.exists("namespaces", &ns)?)
    })?;
    stack.destroy().succeeds()?;
    Ok(())
}

/// No other test has a policy on PodTemplates, which would keep the API server watching them.
#[test]
fn a_later_usage_of_a_built_in_kind_does_not_see_it_frozen() -> Result<()> {
    let cluster = Cluster::shared()?;
    let ns = cluster.namespace("frozen")?;
    let used = format!("{ns}/used");
    make(&cluster, "ConfigMap", &used, json!({}))?;
    let stack = stack(Cli::Tofu, &cluster)?;
    for name in ["first", "second"] {
        let user = format!("{ns}/{name}");
        make(&cluster, "PodTemplate", &user, json!({}))?;
        stack.write(&usage(
            "it",
            ("cm", &used),
            ("PodTemplate", &user),
            "timeout = \"30s\"",
        ))?;
        stack.apply().succeeds()?;
        assert!(is_held(&cluster, "configmaps", &used)?);
        stack.destroy().succeeds()?;
        assert!(
            !is_held(&cluster, "configmaps", &used)?,
            "a destroy ends the denial"
        );
    }
    Ok(())
}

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
