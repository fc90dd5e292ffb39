//! The binary as a plugin: whom it serves, and what it logs.

use std::io::{Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};

use crate::scene::*;
use crate::support::*;

on_both_clis!(logs_reach_tf_log_at_their_level);

const COOKIE: &str = "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2";

#[test]
fn only_the_holder_of_the_clis_key_is_served() -> Result<()> {
    let authority = Authority::new()?;
    let (cli, impostor) = (
        authority.server(&["localhost"])?,
        authority.server(&["localhost"])?,
    );
    let plugin = || {
        Invocation::of(BINARY)
            .env("TF_PLUGIN_MAGIC_COOKIE", COOKIE)
            .env("PLUGIN_PROTOCOL_VERSIONS", "5,6")
    };
    plugin().fails()?.omits(&["|grpc|"]);

    let running = plugin()
        .env("PLUGIN_CLIENT_CERT", &cli.certificate)
        .spawn()?;
    eventually("the handshake is printed", || {
        Ok(running.output()?.stdout.ends_with('\n'))
    })?;
    let handshake = running.output()?.stdout;
    let ["1", "5", "unix", socket, "grpc", certificate] =
        handshake.trim().split('|').collect::<Vec<_>>()[..]
    else {
        bail!("a bad handshake: {handshake}")
    };
    let folder = Path::new(socket).parent().context("no folder")?;
    assert_eq!(folder.metadata()?.permissions().mode() & 0o077, 0);

    let server = CertificateDer::from(BASE64_STANDARD_NO_PAD.decode(certificate)?);
    assert!(greet(socket, &server, None).is_err());
    assert!(greet(socket, &server, Some(&impostor)).is_err());
    greet(socket, &server, Some(&cli))
}

/// Connects, and waits for the server's first HTTP/2 frame.
fn greet(socket: &str, server: &CertificateDer<'static>, client: Option<&KeyPair>) -> Result<()> {
    let mut roots = RootCertStore::empty();
    roots.add(server.clone())?;
    #[allow(
        deprecated,
        reason = "a local socket needs no post-quantum key exchange"
    )]
    let crypto = Arc::new(rustls::crypto::ring::default_provider());
    let config = ClientConfig::builder_with_provider(crypto)
        .with_safe_default_protocol_versions()?
        .with_root_certificates(roots);
    let mut config = match client {
        Some(pair) => config.with_client_auth_cert(
            vec![CertificateDer::from_pem_slice(pair.certificate.as_bytes())?],
            PrivateKeyDer::from_pem_slice(pair.key.as_bytes())?,
        )?,
        None => config.with_no_client_auth(),
    };
    config.alpn_protocols = vec![b"h2".to_vec()];
    let socket = UnixStream::connect(socket)?;
    socket.set_read_timeout(Some(seconds(30)))?;
    let mut stream = StreamOwned::new(
        ClientConnection::new(Arc::new(config), "localhost".try_into()?)?,
        socket,
    );
    stream.write_all(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n")?;
    Ok(stream.read_exact(&mut [0; 9])?)
}

fn logs_reach_tf_log_at_their_level(cli: Cli) -> Result<()> {
    let scene = Scene::new(cli)?;
    let Scene {
        home: Home { cluster, .. },
        stack,
        ..
    } = &scene;
    let token = &cluster.provider().token;
    let connection = format!(
        "host = {:?}\ntoken = {token:?}\ncluster_ca_certificate = {:?}",
        cluster.url(),
        cluster.authority().pem()
    );
    let policy = [r#"timeout = "1s""#, r#"force_finalizers = ["*"]"#];
    let hcl = block(r#"provider "teardown""#, &[&connection])
        + &anchor("it", &[&step("delete", "stuck", &policy)]);

    for (level, expected, forbidden) in [
        ("TRACE", &["[INFO]", "[WARN]"][..], &[][..]),
        ("WARN", &["[WARN]"], &["[INFO]", "[DEBUG]"]),
    ] {
        scene.put("stuck-one", &[HOLD])?;
        let applied = scene.write(&hcl)?.apply().env("TF_LOG", level).succeeds()?;
        assert!(!stack.state()?.to_string().contains(token));
        let destroyed = stack.destroy().env("TF_LOG", level).succeeds()?;
        applied.omits(&[token]);
        destroyed.omits(&[token, "@level"]);

        let ours = |line: &&str| line.contains("provider.terraform-provider-teardown");
        let log = destroyed
            .stderr
            .lines()
            .filter(ours)
            .collect::<Vec<_>>()
            .join("\n");
        assert!(expected.iter().all(|level| log.contains(level)), "{log}");
        assert!(!forbidden.iter().any(|level| log.contains(level)), "{log}");
        assert!(log.contains("stuck-one"), "{log}");
    }
    Ok(())
}
