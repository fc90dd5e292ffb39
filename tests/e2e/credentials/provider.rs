//! The provider's own arguments and variables, under OpenTofu.

use std::fs;

use super::{EXEC_V1, Login};
use crate::support::*;

#[test]
fn a_bare_host_a_certificate_and_a_proxy_work_as_arguments() -> Result<()> {
    let scene = Login::new()?;
    let (authority, user) = (scene.cluster.authority(), unique("certified"));
    let KeyPair { certificate, key } = authority.client(&user, "system:masters")?;
    let proxy = TunnelProxy::start(&scene.cluster, None)?;
    // Nothing listens there, and the certificate does not name it.
    let host = format!("{}:1", scene.cluster.address().ip()).replace(".0.1:", ".0.2:");
    let arguments = format!(
        r#"host = "{host}"
        tls_server_name = "kubernetes"
        proxy_url = "http://{}"
        cluster_ca_certificate = {:?}
        client_certificate = {certificate:?}
        client_key = {key:?}
        ignore_annotations = ["copied"]
        experiments {{ manifest_resource = true }}"#,
        proxy.address(),
        authority.pem(),
    );
    scene.provider_deletes_as(&user, &arguments, &[])?;
    assert_eq!(proxy.targets()[0], host);
    Ok(())
}

#[test]
fn an_exec_block_works_beside_variables() -> Result<()> {
    let scene = Login::new()?;
    let plugin = scene
        .files
        .write("plugin", r#"printf '{"status":{"token":"%s"}}' "$TOKEN""#)?;
    let arguments = format!(
        r#"exec {{
          api_version = "{EXEC_V1}"
          command     = "sh"
          args        = [{plugin:?}]
          env         = {{ TOKEN = {:?} }}
        }}"#,
        scene.token()
    );
    let (host, authority) = (scene.cluster.url(), scene.cluster.authority().pem());
    let variables = [
        ("KUBE_HOST", &*host),
        ("KUBE_CLUSTER_CA_CERT_DATA", &*authority),
    ];
    scene.provider_deletes_as(&scene.cluster.provider().name, &arguments, &variables)
}

#[test]
fn several_files_under_home_are_merged_and_a_context_is_chosen() -> Result<()> {
    let scene = Login::new()?;
    let context =
        |name, user| json!({ "name": name, "context": { "cluster": "testbed", "user": user } });
    let mine = json!({
        "current-context": "wrong",
        "contexts": [context("wrong", "testbed"), context("right", "me")],
        "users": [{ "name": "me", "user": { "tokenFile": "token" } }],
    });
    scene.files.write("mine/config", mine.to_string())?;
    scene.files.write("mine/token", scene.token())?;
    scene.files.write(
        "clusters",
        scene
            .cluster
            .kubeconfig_json(&scene.cluster.new_user()?)
            .to_string(),
    )?;
    let arguments =
        "config_paths = [\"~/mine/config\", \"~/clusters\"]\nconfig_context = \"right\"";
    scene.provider_deletes_as(
        &scene.cluster.provider().name,
        arguments,
        &[("HOME", &scene.files.to_string_lossy())],
    )
}

#[test]
fn a_pods_service_account_is_used_only_when_asked_for() -> Result<()> {
    let scene = Login::new()?;
    let (cluster, namespace) = (&scene.cluster, &scene.namespace);
    cluster.apply_in(
        namespace,
        &format!(
            "{{ apiVersion: v1, kind: ServiceAccount, metadata: {{ name: runner }} }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {{ name: {namespace} }}
roleRef: {{ kind: ClusterRole, name: cluster-admin }}
subjects: [{{ kind: ServiceAccount, namespace: {namespace}, name: runner }}]"
        ),
    )?;
    let path = format!("/api/v1/namespaces/{namespace}/serviceaccounts/runner/token");
    let issued = cluster
        .request("POST", &path, Some(&json!({ "spec": {} })))?
        .ok()?;
    scene.files.write("token", issued.text("/status/token"))?;
    scene.files.write("ca.crt", cluster.authority().pem())?;
    let (host, port) = (
        cluster.address().ip().to_string(),
        cluster.address().port().to_string(),
    );
    let (folder, kubeconfig) = (scene.files.to_string_lossy(), scene.kubeconfig()?);
    let ambient = [
        ("KUBERNETES_SERVICE_HOST", &*host),
        ("KUBERNETES_SERVICE_PORT", &*port),
        ("TEARDOWN_SERVICE_ACCOUNT_DIR", &*folder),
        ("KUBECONFIG", &*kubeconfig.to_string_lossy()),
    ];
    let unasked = scene.stack("")?;
    let apply = ambient
        .iter()
        .fold(unasked.apply(), |run, (name, value)| run.env(name, value));
    apply
        .fails()?
        .error_mentions(&["no cluster is configured", "in_cluster"]);
    scene.provider_deletes_as(
        &format!("system:serviceaccount:{namespace}:runner"),
        "in_cluster = true",
        &ambient,
    )?;
    assert!(cluster.requests()?.is_empty());
    Ok(())
}

/// An applied anchor that reaches its cluster through a proxy, and skips an unreachable one.
fn skipping_stack(scene: &mut Login) -> Result<(Stack, FaultProxy)> {
    let proxy = FaultProxy::start(&scene.cluster)?;
    let path = scene.server("server", proxy.url()).kubeconfig()?;
    let stack = scene.stack(&format!(
        "config_path = {path:?}\non_unreachable = \"skip\"\nconnect_timeout = \"1s\""
    ))?;
    stack
        .apply()
        .env("TEARDOWN_CONNECT_TIMEOUT", "30s")
        .succeeds()?;
    Ok((stack, proxy))
}

#[test]
fn an_unreachable_cluster_fails_the_destroy_or_is_skipped() -> Result<()> {
    let mut scene = Login::new()?;
    let (stack, proxy) = skipping_stack(&mut scene)?;
    proxy.go_away();
    stack
        .destroy()
        .env("TEARDOWN_ON_UNREACHABLE", "fail")
        .fails()?
        .error_mentions(&[&proxy.url(), "on_unreachable"]);
    assert_eq!(stack.resources()?, ["teardown_anchor.this"]);
    stack
        .destroy()
        .succeeds()?
        .warning_mentions(&[&proxy.url(), "on_unreachable"]);
    assert!(stack.resources()?.is_empty());
    assert_eq!(scene.left()?.len(), 1);
    Ok(())
}

#[test]
fn a_server_that_never_answers_is_unreachable_too() -> Result<()> {
    let mut scene = Login::new()?;
    let (stack, proxy) = skipping_stack(&mut scene)?;
    proxy.inject(Fault::Hang, usize::MAX, |_| true);
    stack
        .destroy()
        .limit(seconds(45))
        .succeeds()?
        .warning_mentions(&["on_unreachable"]);
    Ok(())
}

#[test]
fn a_cluster_that_returns_within_connect_timeout_is_torn_down() -> Result<()> {
    let mut scene = Login::new()?;
    let (stack, proxy) = skipping_stack(&mut scene)?;
    stack
        .plan()
        .args(["-destroy", "-out=plan"])
        .env("TEARDOWN_CONNECT_TIMEOUT", "30s")
        .succeeds()?;
    proxy.inject(Fault::Reset, 4, |_| true);
    scene.deletes(
        stack
            .command(["apply", "plan"])
            .env("TEARDOWN_CONNECT_TIMEOUT", "60s"),
    )?;
    assert_eq!(proxy.faults().len(), 4);
    Ok(())
}

#[test]
fn a_refusal_or_another_cluster_is_not_unreachable() -> Result<()> {
    let mut scene = Login::new()?;
    let (stack, _proxy) = skipping_stack(&mut scene)?;
    let destroy = || {
        stack
            .destroy()
            .env("TEARDOWN_CONNECT_TIMEOUT", "5s")
            .fails()
    };
    let token = scene.token().to_owned();

    scene.user(json!({ "token": "revoked" })).kubeconfig()?;
    destroy()?.error_mentions(&["401"]);
    let powerless = scene.cluster.new_user()?;
    scene
        .user(json!({ "token": powerless.token }))
        .kubeconfig()?;
    destroy()?.error_mentions(&[&powerless.name]);

    // Another cluster shows in its certificate or, behind the same gateway, in its UID.
    scene
        .user(json!({ "token": token }))
        .server("certificate-authority-data", Authority::new()?.bundle())
        .kubeconfig()?;
    destroy()?.error_mentions(&["TLS"]);
    let ours = scene.cluster.authority().bundle();
    scene
        .server("certificate-authority-data", ours)
        .kubeconfig()?;
    let (pinned, other) = (
        stack.attributes("teardown_anchor.this")?,
        "00000000-0000-4000-8000-000000000000",
    );
    let state = stack
        .state()?
        .to_string()
        .replace(pinned.text("/cluster_uid"), other);
    fs::write(stack.folder().join("terraform.tfstate"), state)?;
    destroy()?.error_mentions(&[other]);

    assert_eq!(stack.resources()?, ["teardown_anchor.this"]);
    assert!(scene.cluster.writes()?.is_empty());
    Ok(())
}

#[test]
fn a_server_that_answers_with_errors_is_not_unreachable() -> Result<()> {
    for fault in [Fault::Status(500), Fault::Throttle(20)] {
        let mut scene = Login::new()?;
        let (stack, proxy) = skipping_stack(&mut scene)?;
        proxy.inject(fault, usize::MAX, |_| true);
        stack.destroy().arg("-refresh=false").fails()?;
        assert_eq!(stack.resources()?, ["teardown_anchor.this"]);
    }
    Ok(())
}
