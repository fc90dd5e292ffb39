//! HTTPS servers that the API server calls: webhooks, aggregated APIs and kubelets.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper_util::rt::TokioIo;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::task::{JoinHandle, JoinSet};
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::rustls::server::WebPkiClientVerifier;
use tokio_rustls::{TlsAcceptor, rustls};

use crate::object::split_key;
use crate::{Authority, Cluster, KeyPair, Object, runtime};

type Handler = Arc<dyn Fn(&str, Value) -> Value + Send + Sync>;

/// A server whose handler maps a path with its query, and a JSON body, to an answer: JSON, plain
/// text for a string, or 404 for null. Dropping it closes its connections too.
#[must_use = "a server stops when it is dropped"]
pub struct HttpsServer {
    address: SocketAddr,
    task: JoinHandle<()>,
}

impl HttpsServer {
    /// Listens on the cluster IP and first port of the Service `namespace/name`, which must exist.
    /// Its `caBundle` is `cluster.authority().bundle()`. Use a port above 1023, such as 9443.
    pub fn behind_service(
        cluster: &Cluster,
        service: &str,
        handler: impl Fn(&str, Value) -> Value + Send + Sync + 'static,
    ) -> Result<Self> {
        let found = cluster
            .get("services", service)?
            .with_context(|| format!("no Service {service}"))?;
        let address = format!(
            "{}:{}",
            found.text("/spec/clusterIP"),
            found["spec"]["ports"][0]["port"]
        );
        let (namespace, name) = split_key(service);
        Self::start(
            address.parse()?,
            &cluster
                .authority()
                .server(&[&format!("{name}.{namespace}.svc")])?,
            handler,
        )
    }

    /// Listens on a loopback address. Port 0 picks a free one.
    pub fn start(
        address: SocketAddr,
        identity: &KeyPair,
        handler: impl Fn(&str, Value) -> Value + Send + Sync + 'static,
    ) -> Result<Self> {
        let handler: Handler = Arc::new(handler);
        Self::answering(address, acceptor(identity)?, move |request| {
            answer(handler.clone(), request)
        })
    }

    /// A static site on 127.0.0.1.
    pub fn of_folder(folder: PathBuf, authority: &Authority) -> Result<Self> {
        let acceptor = acceptor(&authority.server(&["127.0.0.1"])?)?;
        Self::answering(([127, 0, 0, 1], 0).into(), acceptor, move |request| {
            let path = folder.join(request.uri().path().trim_start_matches('/'));
            let is_json = path.extension().is_some_and(|it| it == "json");
            let kind = if is_json {
                "application/json"
            } else {
                "application/octet-stream"
            };
            let (status, body) = std::fs::read(path).map_or((404, Vec::new()), |it| (200, it));
            let reply = http::Response::builder()
                .status(status)
                .header("content-type", kind);
            async move { Ok(reply.body(body.into())?) }
        })
    }

    /// It offers HTTP/2, and demands a client certificate that nobody has.
    pub fn refusing_every_client(authority: &Authority) -> Result<Self> {
        let acceptor = acceptor_for(&authority.server(&["127.0.0.1"])?, Some(&Authority::new()?))?;
        Self::answering(
            ([127, 0, 0, 1], 0).into(),
            offering_http2(&acceptor),
            |_| async { Ok(http::Response::default()) },
        )
    }

    /// Like [`HttpsServer::start`], for a server that needs headers or sends more than text.
    pub(crate) fn answering<F>(
        address: SocketAddr,
        acceptor: TlsAcceptor,
        answer: impl Fn(http::Request<Incoming>) -> F + Clone + Send + Sync + 'static,
    ) -> Result<Self>
    where
        F: Future<Output = Result<http::Response<Full<Bytes>>>> + Send,
    {
        let listener = runtime()
            .block_on(TcpListener::bind(address))
            .with_context(|| format!("listening on {address}"))?;
        let address = listener.local_addr()?;
        let task = runtime().spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((stream, _)) = listener.accept().await {
                let (acceptor, answer) = (acceptor.clone(), answer.clone());
                connections.spawn(async move {
                    let stream = TokioIo::new(acceptor.accept(stream).await?);
                    let service = hyper::service::service_fn(answer);
                    anyhow::Ok(
                        hyper::server::conn::http1::Builder::new()
                            .serve_connection(stream, service)
                            .await?,
                    )
                });
            }
        });
        Ok(Self { address, task })
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.address
    }
}

impl Drop for HttpsServer {
    fn drop(&mut self) {
        self.task.abort();
        // The address is free again only once the task has let go of the listener.
        let _ = futures::executor::block_on(&mut self.task);
    }
}

pub(crate) fn acceptor(identity: &KeyPair) -> Result<TlsAcceptor> {
    acceptor_for(identity, None)
}

/// Only in the handshake. The servers here speak HTTP/1.1.
pub(crate) fn offering_http2(acceptor: &TlsAcceptor) -> TlsAcceptor {
    let mut config = rustls::ServerConfig::clone(acceptor.config());
    config.alpn_protocols = vec![b"h2".to_vec()];
    Arc::new(config).into()
}

/// With `clients`, it takes only those whose certificate that authority signed.
pub(crate) fn acceptor_for(identity: &KeyPair, clients: Option<&Authority>) -> Result<TlsAcceptor> {
    let certificate = CertificateDer::from_pem_slice(identity.certificate.as_bytes())?;
    let key = PrivateKeyDer::from_pem_slice(identity.key.as_bytes())?;
    #[allow(
        deprecated,
        reason = "loopback tests need no post-quantum key exchange"
    )]
    let crypto = Arc::new(rustls::crypto::ring::default_provider());
    let verifier = match clients {
        None => WebPkiClientVerifier::no_client_auth(),
        Some(authority) => {
            let mut roots = rustls::RootCertStore::empty();
            roots.add(CertificateDer::from_pem_slice(authority.pem().as_bytes())?)?;
            WebPkiClientVerifier::builder_with_provider(roots.into(), crypto.clone()).build()?
        }
    };
    let config = rustls::ServerConfig::builder_with_provider(crypto)
        .with_safe_default_protocol_versions()?
        .with_client_cert_verifier(verifier)
        .with_single_cert(vec![certificate], key)?;
    Ok(TlsAcceptor::from(Arc::new(config)))
}

async fn answer(
    handler: Handler,
    request: http::Request<Incoming>,
) -> Result<http::Response<Full<Bytes>>> {
    let path = request.uri().to_string();
    let body = serde_json::from_slice(&request.collect().await?.to_bytes()).unwrap_or_default();
    let (status, content_type, body) =
        match tokio::task::spawn_blocking(move || handler(&path, body)).await? {
            Value::Null => (404, "text/plain", String::new()),
            Value::String(text) => (200, "text/plain", text),
            json => (200, "application/json", json.to_string()),
        };
    Ok(http::Response::builder()
        .status(status)
        .header("content-type", content_type)
        .body(body.into())?)
}

/// A handler for an admission webhook. `deny` gets the review's `request`, and gives a reason or `None`.
pub fn admission(
    deny: impl Fn(&Value) -> Option<String> + Send + Sync,
) -> impl Fn(&str, Value) -> Value + Send + Sync {
    move |_, review| {
        let denial = deny(&review["request"]);
        let response = json!({ "uid": review["request"]["uid"], "allowed": denial.is_none(), "status": { "message": denial } });
        json!({ "apiVersion": review["apiVersion"], "kind": review["kind"], "response": response })
    }
}

/// A handler for a conversion webhook between versions that differ only in name.
pub fn conversion(_path: &str, review: Value) -> Value {
    let mut objects = review.items("/request/objects").to_vec();
    for object in &mut objects {
        object["apiVersion"] = review["request"]["desiredAPIVersion"].clone();
    }
    let response = json!({ "uid": review["request"]["uid"], "convertedObjects": objects, "result": { "status": "Success" } });
    json!({ "apiVersion": review["apiVersion"], "kind": review["kind"], "response": response })
}
