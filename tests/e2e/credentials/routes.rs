//! Gateways that serve a cluster under a path, and proxies other than plain HTTP.

use super::Login;
use crate::support::*;

#[test]
fn every_request_stays_under_the_servers_path_prefix() -> Result<()> {
    // The API's own paths start as the second does.
    for (prefix, slash) in [("/k8s/clusters/c%3Aone", ""), ("/api", "/")] {
        let mut scene = Login::new()?;
        let gateway = FaultProxy::start(&scene.cluster)?;
        gateway.serve_under(prefix);
        scene.server("server", gateway.url() + slash);
        scene.finishes_as(&scene.cluster.provider().name, || {
            eventually("it watches", || {
                Ok(gateway.calls().iter().any(Call::is_watch))
            })
        })?;
        assert!(scene.left()?.is_empty());
        for Call { uri, .. } in gateway.calls() {
            let inner = uri.strip_prefix(prefix).unwrap_or_default();
            assert!(
                inner.starts_with("/api") || inner.starts_with("/readyz"),
                "{uri}"
            );
        }
    }
    Ok(())
}

#[test]
fn the_providers_host_may_have_a_path_prefix_and_no_scheme() -> Result<()> {
    let scene = Login::new()?;
    let gateway = FaultProxy::start(&scene.cluster)?;
    gateway.serve_under("/k8s/clusters/one");
    let arguments = format!(
        "host = {:?}\ntoken = {:?}\ncluster_ca_certificate = {:?}",
        gateway.url().trim_start_matches("https://"),
        scene.token(),
        scene.cluster.authority().pem()
    );
    scene.provider_deletes_as(&scene.cluster.provider().name, &arguments, &[])
}

#[test]
fn a_socks5_proxy_is_used_with_its_password() -> Result<()> {
    let mut scene = Login::new()?;
    let proxy = TunnelProxy::socks5(&scene.cluster, Some("ops:p@ss"))?;
    for login in ["", "ops:mistyped@"] {
        scene.server("proxy-url", format!("socks5://{login}{}", proxy.address()));
        let run = scene.run()?.env("TEARDOWN_ON_UNREACHABLE", "skip");
        run.fails()?
            .mentions(&["no access", "proxy-url"])
            .omits(&["mistyped"]);
    }
    scene.server(
        "proxy-url",
        format!("socks5://ops:p%40ss@{}", proxy.address()),
    );
    scene.deletes(scene.run()?)?;
    assert_eq!(proxy.targets()[0], scene.cluster.address().to_string());
    Ok(())
}

#[test]
fn a_socks5_proxy_resolves_the_servers_name() -> Result<()> {
    let mut scene = Login::new()?;
    let proxy = TunnelProxy::socks5(&scene.cluster, None)?;
    // This spelling of the cluster's address passes for a name, and needs no DNS.
    let std::net::SocketAddr::V4(address) = scene.cluster.address() else {
        bail!("not IPv4")
    };
    let host = format!("{}:{}", address.ip().to_bits(), address.port());
    scene
        .server("server", format!("https://{host}"))
        .server("tls-server-name", "kubernetes")
        .server("proxy-url", format!("socks5://{}", proxy.address()));
    scene.deletes(scene.run()?)?;
    assert_eq!(proxy.targets()[0], host);
    Ok(())
}

#[test]
fn an_https_proxy_is_verified_under_its_own_name() -> Result<()> {
    let mut scene = Login::new()?;
    let authority = Authority::new()?;
    let proxy = TunnelProxy::https(&scene.cluster, Some("ops:s3cret"), &authority)?;
    scene.server("tls-server-name", "kubernetes").server(
        "proxy-url",
        format!("https://ops:s3cret@{}", proxy.address()),
    );
    scene
        .run()?
        .env("TEARDOWN_ON_UNREACHABLE", "skip")
        .fails()?
        .mentions(&["TLS with the proxy", "certificate-authority-data"])
        .omits(&["s3cret", "another cluster"]);
    assert!(proxy.targets().is_empty());

    let both = scene.cluster.authority().pem() + &authority.pem();
    let both = scene.files.write("both.crt", both)?;
    scene
        .server("certificate-authority-data", Value::Null)
        .server("certificate-authority", json!(both));
    scene.deletes(scene.run()?)?;
    assert_eq!(proxy.targets()[0], scene.cluster.address().to_string());
    Ok(())
}
