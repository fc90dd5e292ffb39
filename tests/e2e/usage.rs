//! `teardown_usage`: what the API server refuses.

mod lifecycle;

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
fn a_delete_step_takes_a_denial_as_not_yet() -> Result<()> {
    let cluster = Cluster::shared()?;
    let ns = cluster.namespace("step")?;
    let [used, user] = ["used", "user"].map(|name| format!("{ns}/{name}"));
    make(&cluster, "ConfigMap", &used, json!({}))?;
    make(
        &cluster,
        "Secret",
        &user,
        json!({"finalizers": ["test/hold"]}),
    )?;
    let anchor = format!(
        r#"resource "teardown_anchor" "it" {{
  holds = [teardown_usage.it.id]
  step {{
    action     = "delete"
    kinds      = ["cm", "secret"]
    namespaces = ["{ns}"]
  }}
}}"#
    );
    let stack = stack(Cli::Tofu, &cluster)?;
    stack.write(&(usage("it", ("cm", &used), ("Secret", &user), "") + &anchor))?;
    stack.apply().succeeds()?;

    let mut destroy = stack.destroy().spawn()?;
    destroy.until("the step has been denied twice", || {
        let writes = cluster.writes()?.into_iter();
        Ok(writes
            .filter(|it| it.key == used && it.status == 403)
            .count()
            >= 2)
    })?;
    cluster.patch("secrets", &user, &json!({"metadata": {"finalizers": []}}))?;
    destroy.succeeds()?;
    assert!(!cluster.exists("configmaps", &used)? && objects_about(&cluster, &ns)?.is_empty());
    Ok(())
}
