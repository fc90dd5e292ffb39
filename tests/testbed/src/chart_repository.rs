//! A private Helm chart repository on loopback.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use http::header::AUTHORIZATION;

use crate::{Authority, Chart, HttpsServer, Invocation, Scratch, Tools, https};

/// Serves one chart over HTTPS, to a client that has both its certificate and its password.
pub struct ChartRepository {
    server: HttpsServer,
    files: Scratch,
}

impl ChartRepository {
    /// Packages `chart`, and starts listening.
    pub fn private(chart: &Chart, user: &str, password: &str) -> Result<Self> {
        let (files, authority) = (Scratch::new("charts")?, Authority::new()?);
        let client = authority.client(user, "readers")?;
        files.write("ca.crt", authority.pem())?;
        files.write("client.crt", client.certificate)?;
        files.write("client.key", client.key)?;

        let (helm, served) = (Tools::get()?.program("helm")?, files.join("served"));
        fs::create_dir(&served)?;
        let helm = || Invocation::of(&helm).current_dir(&served);
        helm().arg("package").arg(chart.path()).succeeds()?;
        helm().args(["repo", "index", "."]).succeeds()?;

        let login = format!(
            "Basic {}",
            BASE64_STANDARD.encode(format!("{user}:{password}"))
        );
        let acceptor = https::acceptor_for(&authority.server(&["127.0.0.1"])?, Some(&authority))?;
        let server = HttpsServer::answering("127.0.0.1:0".parse()?, acceptor, move |request| {
            let name = request.uri().path().rsplit('/').next().unwrap_or_default();
            let (status, body) = match request.headers().get(AUTHORIZATION) {
                Some(given) if *given == login => match fs::read(served.join(name)) {
                    Ok(file) => (200, Bytes::from(file)),
                    Err(_) => (404, Bytes::new()),
                },
                _ => (401, Bytes::new()),
            };
            async move { Ok(http::Response::builder().status(status).body(body.into())?) }
        })?;
        Ok(Self { server, files })
    }

    /// The `repository` of a release.
    pub fn url(&self) -> String {
        format!("https://{}", self.server.address())
    }

    /// The path of `ca.crt`, `client.crt` or `client.key`.
    pub fn file(&self, name: &str) -> PathBuf {
        self.files.join(name)
    }
}
