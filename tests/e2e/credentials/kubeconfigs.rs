//! What a kubeconfig can say.

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};

use super::Login;
use crate::support::*;

#[test]
fn a_token_works_and_requests_name_the_product() -> Result<()> {
    let scene = Login::new()?;
    scene.deletes(scene.run()?)?;
    let agent = format!("terraform-provider-teardown/{}", env!("CARGO_PKG_VERSION"));
    assert!(
        scene
            .cluster
            .requests()?
            .iter()
            .all(|request| request.user_agent == agent)
    );
    Ok(())
}

#[test]
fn a_client_certificate_works_inline() -> Result<()> {
    let mut scene = Login::new()?;
    let user = unique("certified");
    let pair = scene.cluster.authority().client(&user, "system:masters")?;
    let [certificate, key] =
        [pair.certificate, pair.key].map(|pem| BASE64_STANDARD.encode(pem.trim_end()));
    scene.user(json!({ "client-certificate-data": certificate, "client-key-data": key }));
    scene.deletes_as(&user, scene.run()?)
}

#[test]
fn a_client_certificate_of_version_1_works() -> Result<()> {
    let (mut scene, user) = (Login::new()?, unique("certified"));
    let authority = scene.cluster.authority();
    let pair = authority.as_version_1(&authority.client(&user, "system:masters")?)?;
    let [certificate, key] = [pair.certificate, pair.key].map(|it| BASE64_STANDARD.encode(it));
    scene.user(json!({ "client-certificate-data": certificate, "client-key-data": key }));
    scene.deletes_as(&user, scene.run()?)
}

#[test]
fn the_servers_own_certificate_serves_as_the_authority_and_no_other_does() -> Result<()> {
    let mut scene = Login::new()?;
    let sibling = scene
        .cluster
        .authority()
        .server(&["127.0.0.1"])?
        .certificate;
    scene.server(
        "certificate-authority-data",
        BASE64_STANDARD.encode(sibling),
    );
    scene.run()?.fails()?.mentions(&["certificate"]);
    let own = scene.cluster.serving_certificate()?;
    scene.server("certificate-authority-data", BASE64_STANDARD.encode(own));
    scene.deletes(scene.run()?)
}

#[test]
fn a_kubeconfig_saved_on_windows_works_with_its_relative_paths() -> Result<()> {
    let scene = Login::new()?;
    let user = unique("certified");
    let pair = scene.cluster.authority().client(&user, "system:masters")?;
    let windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    scene
        .files
        .write("pki/ca.crt", windows(&scene.cluster.authority().pem()))?;
    scene
        .files
        .write("pki/my user.crt", windows(&pair.certificate))?;
    scene.files.write("pki/my user.key", windows(&pair.key))?;
    let kubeconfig = format!(
        "current-context: c
preferences: null
contexts:
- name: c
  context: {{ cluster: c, user: u, extensions: null }}
clusters:
- name: c
  cluster:
    server: {}/
    certificate-authority: ../pki/ca.crt
    extensions:
    - name: cluster_info
      extension: {{ provider: by-hand }}
users:
- name: u
  user:
    client-certificate: ../pki/my user.crt
    client-key: ../pki/my user.key
",
        scene.cluster.url()
    );
    let utf16: Vec<_> = windows(&kubeconfig)
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let path = scene.files.write("kube/config", utf16)?;
    scene.deletes_as(&user, scene.run()?.arg("--kubeconfig").arg(path))
}

#[test]
fn impersonation_is_kept() -> Result<()> {
    let mut scene = Login::new()?;
    let (token, nobody) = (scene.token().to_owned(), unique("nobody"));
    scene
        .user(json!({ "token": token, "as": nobody }))
        .run()?
        .fails()?
        .mentions(&[&nobody]);
    assert_eq!(scene.left()?.len(), 1);
    scene.user(json!({ "token": token, "as": nobody, "as-groups": ["system:masters"] }));
    scene.deletes(scene.run()?)
}

/// API servers dropped basic authentication, but gateways in front of them still take it.
#[test]
fn a_user_name_and_password_are_sent() -> Result<()> {
    let mut scene = Login::new()?;
    let gateway = FaultProxy::start(&scene.cluster)?;
    scene
        .server("server", gateway.url())
        .user(json!({ "username": "ops", "password": "s3cret" }));
    scene.run()?.fails()?.omits(&["s3cret"]);
    assert_eq!(
        gateway.calls()[0].headers["authorization"],
        format!("Basic {}", BASE64_STANDARD.encode("ops:s3cret"))
    );
    Ok(())
}

#[test]
fn the_servers_certificate_is_verified_unless_that_is_turned_off() -> Result<()> {
    let mut scene = Login::new()?;
    scene
        .server("tls-server-name", "another")
        .run()?
        .fails()?
        .mentions(&["TLS", "tls_server_name"]);
    scene.server("tls-server-name", "kubernetes");
    scene.server("certificate-authority-data", Authority::new()?.bundle());
    scene
        .run()?
        .fails()?
        .mentions(&["TLS", "certificate-authority-data"]);
    scene
        .server("certificate-authority-data", Value::Null)
        .run()?
        .fails()?
        .mentions(&["TLS"]);
    assert!(scene.cluster.requests()?.is_empty());
    scene.server("insecure-skip-tls-verify", true);
    scene.deletes(scene.run()?)
}

#[test]
fn a_kubeconfigs_proxy_is_used_with_its_password() -> Result<()> {
    let mut scene = Login::new()?;
    let proxy = TunnelProxy::start(&scene.cluster, Some("ops:p@ss"))?;
    scene.server(
        "proxy-url",
        format!("http://ops:mistyped@{}", proxy.address()),
    );
    scene
        .run()?
        .fails()?
        .mentions(&["no access", "proxy-url"])
        .omits(&["mistyped"]);
    scene.server(
        "proxy-url",
        format!("http://ops:p%40ss@{}", proxy.address()),
    );
    scene.deletes(scene.run()?)?;
    assert_eq!(proxy.targets()[0], scene.cluster.address().to_string());
    Ok(())
}

#[test]
fn the_environments_proxy_is_used_unless_the_host_is_excepted() -> Result<()> {
    let mut scene = Login::new()?;
    let proxy = TunnelProxy::start(&scene.cluster, None)?;
    // Loopback addresses skip the proxy. This spelling of one passes for a name, and needs no DNS.
    let std::net::SocketAddr::V4(address) = scene.cluster.address() else {
        bail!("not IPv4")
    };
    let host = format!("{}:{}", address.ip().to_bits(), address.port());
    scene
        .server("server", format!("https://{host}"))
        .server("tls-server-name", "kubernetes");
    let run = || anyhow::Ok(scene.run()?.env("HTTPS_PROXY", proxy.address().to_string()));
    scene.deletes(run()?.env("NO_PROXY", &host))?;
    assert!(proxy.targets().is_empty());
    scene.deletes(run()?)?;
    assert_eq!(proxy.targets()[0], host);
    Ok(())
}

#[test]
fn an_expired_token_says_so_and_points_to_exec() -> Result<()> {
    let mut scene = Login::new()?;
    let claims = BASE64_URL_SAFE_NO_PAD.encode(r#"{"iss":"testbed","exp":1700000000}"#);
    scene.user(json!({ "token": format!("eyJhbGciOiJFUzI1NiJ9.{claims}.c2ln") }));
    scene
        .run()?
        .fails()?
        .mentions(&["401", "expired at 2023-11-14T22:13:20Z", "`exec`"])
        .omits(&[&claims]);
    Ok(())
}

#[test]
fn an_unusable_key_or_token_file_is_named() -> Result<()> {
    let mut scene = Login::new()?;
    let authority = scene.cluster.authority();
    scene
        .files
        .write("user.crt", authority.client("one", "users")?.certificate)?;
    scene
        .files
        .write("user.key", authority.client("other", "users")?.key)?;
    scene.user(json!({ "client-certificate": "user.crt", "client-key": "user.key" }));
    scene
        .run()?
        .fails()?
        .mentions(&["`client-key`", "matching"]);
    scene
        .user(json!({ "tokenFile": "absent" }))
        .run()?
        .fails()?
        .mentions(&["`tokenFile`", "absent"]);
    Ok(())
}
