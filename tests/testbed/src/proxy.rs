//! An HTTPS proxy in front of the real API server that records requests and injects faults.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU16, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use anyhow::Result;
use http::{HeaderMap, Request, Response};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper_util::rt::TokioIo;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::task::{JoinHandle, JoinSet};
use tokio_rustls::TlsAcceptor;

use crate::proxy_fault::Body;
use crate::{Api, Cluster, Fault, Scratch, https, runtime};

/// A request as the proxy saw it.
#[derive(Clone, Debug)]
pub struct Call {
    /// The HTTP method.
    pub method: String,
    /// The path and query.
    pub uri: String,
    /// The request's headers.
    pub headers: HeaderMap,
    /// When it arrived.
    pub time: Instant,
    /// What was done to it.
    pub fault: Option<Fault>,
}

impl Call {
    /// Whether it opens a watch.
    pub fn is_watch(&self) -> bool {
        self.uri.contains("watch=")
    }

    /// Whether it is anything but a GET.
    pub fn is_write(&self) -> bool {
        self.method != "GET"
    }

    /// Whether it lists or watches `plural`, or addresses one of its objects.
    pub fn concerns(&self, plural: &str) -> bool {
        self.uri.split(['/', '?']).any(|segment| segment == plural)
    }
}

type Hook = Box<dyn FnOnce() -> Result<()> + Send>;
type Matcher = Box<dyn Fn(&Call) -> bool + Send>;

#[derive(Default)]
struct Script {
    rules: Vec<(Matcher, Fault, usize)>,
    hooks: Vec<(Matcher, Hook)>,
    random: Option<(fastrand::Rng, f64)>,
    prefix: String,
    calls: Vec<Call>,
}

impl Script {
    /// Records `call`, and says what happens to it.
    fn decide(&mut self, mut call: Call) -> (Option<Hook>, Option<Fault>) {
        let hook = self.hooks.iter().position(|(matches, _)| matches(&call));
        let rule = self
            .rules
            .iter_mut()
            .find(|(matches, _, left)| *left > 0 && matches(&call));
        if let Some((_, fault, left)) = rule {
            *left -= 1;
            call.fault = Some(*fault);
        } else if let Some((rng, rate)) = &mut self.random
            // Watches and writes are few beside the reads of a sweep, and matter more.
            && rng.f64() < *rate * if call.is_watch() || call.is_write() { 3.0 } else { 1.0 }
        {
            call.fault = Some(Fault::random(&call, rng));
        }
        let fault = call.fault;
        self.calls.push(call);
        (hook.map(|index| self.hooks.remove(index).1), fault)
    }
}

/// Forwards requests with their own `Authorization`, so the audit log shows who sent them.
pub struct FaultProxy {
    cluster: Cluster,
    address: SocketAddr,
    upstream: kube::Client,
    acceptor: TlsAcceptor,
    script: Arc<Mutex<Script>>,
    server: Mutex<Option<JoinHandle<()>>>,
    files: Scratch,
}

impl FaultProxy {
    /// Starts a proxy that forwards everything, until it is told otherwise.
    pub fn start(cluster: &Cluster) -> Result<Self> {
        Self::with_handshake(cluster, TlsAcceptor::clone)
    }

    /// It offers HTTP/2, and then understands only HTTP/1.1.
    pub fn claiming_http2(cluster: &Cluster) -> Result<Self> {
        Self::with_handshake(cluster, https::offering_http2)
    }

    fn with_handshake(cluster: &Cluster, alter: fn(&TlsAcceptor) -> TlsAcceptor) -> Result<Self> {
        // Below the ephemeral range, so that nobody takes the port of a proxy that has gone away.
        static NEXT_PORT: AtomicU16 = AtomicU16::new(17000);
        let address = SocketAddr::new(
            cluster.address().ip(),
            NEXT_PORT.fetch_add(1, Ordering::Relaxed),
        );
        let mut anonymous = cluster.kubeconfig_json(cluster.provider());
        anonymous["users"][0]["user"] = json!({});
        let identity = cluster.authority().server(&[&address.ip().to_string()])?;
        let proxy = Self {
            cluster: cluster.clone(),
            address,
            upstream: Api::connect(anonymous)?.client,
            acceptor: alter(&https::acceptor(&identity)?),
            script: Arc::default(),
            server: Mutex::default(),
            files: Scratch::new("proxy")?,
        };
        proxy.come_back()?;
        Ok(proxy)
    }

    /// Its URL.
    pub fn url(&self) -> String {
        format!(
            "https://{}{}",
            self.address,
            self.script.lock().unwrap().prefix
        )
    }

    /// A kubeconfig that reaches the cluster through this proxy, as the cluster handle's provider.
    pub fn kubeconfig_json(&self) -> Value {
        let mut kubeconfig = self.cluster.kubeconfig_json(self.cluster.provider());
        kubeconfig["clusters"][0]["cluster"]["server"] = self.url().into();
        kubeconfig
    }

    /// Writes [`FaultProxy::kubeconfig_json`] to a file.
    pub fn kubeconfig(&self) -> Result<PathBuf> {
        self.files
            .write("kubeconfig", self.kubeconfig_json().to_string())
    }

    /// Serves the cluster only under a path such as `/clusters/one`, as multi-cluster gateways do.
    pub fn serve_under(&self, prefix: &str) {
        self.script.lock().unwrap().prefix = prefix.to_owned();
    }

    /// Gives the next `times` matching requests this fault. Earlier rules come first.
    pub fn inject(
        &self,
        fault: Fault,
        times: usize,
        matches: impl Fn(&Call) -> bool + Send + 'static,
    ) {
        self.script
            .lock()
            .unwrap()
            .rules
            .push((Box::new(matches), fault, times));
    }

    /// Gives a random fault to this share of reads, and to three times that of watches and writes.
    pub fn inject_randomly(&self, seed: u64, rate: f64) {
        self.script.lock().unwrap().random = Some((fastrand::Rng::with_seed(seed), rate));
    }

    /// Runs `hook` once, just before the next matching request is forwarded.
    pub fn before(
        &self,
        matches: impl Fn(&Call) -> bool + Send + 'static,
        hook: impl FnOnce() -> Result<()> + Send + 'static,
    ) {
        self.script
            .lock()
            .unwrap()
            .hooks
            .push((Box::new(matches), Box::new(hook)));
    }

    /// Every request so far, oldest first.
    pub fn calls(&self) -> Vec<Call> {
        self.script.lock().unwrap().calls.clone()
    }

    /// The faults injected so far, oldest first.
    pub fn faults(&self) -> Vec<Fault> {
        self.calls().iter().filter_map(|call| call.fault).collect()
    }

    /// Closes every connection, and refuses new ones.
    pub fn go_away(&self) {
        if let Some(server) = self.server.lock().unwrap().take() {
            server.abort();
            let _ = runtime().block_on(server);
        }
    }

    /// Listens again after [`FaultProxy::go_away`].
    pub fn come_back(&self) -> Result<()> {
        let listener = runtime().block_on(TcpListener::bind(self.address))?;
        let shared = (
            self.acceptor.clone(),
            self.script.clone(),
            self.upstream.clone(),
        );
        *self.server.lock().unwrap() = Some(runtime().spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((stream, _)) = listener.accept().await {
                let (acceptor, script, upstream) = shared.clone();
                connections.spawn(async move {
                    stream.set_nodelay(true)?;
                    let stream = TokioIo::new(acceptor.accept(stream).await?);
                    let service =
                        hyper::service::service_fn(|request| answer(&script, &upstream, request));
                    anyhow::Ok(
                        http1::Builder::new()
                            .serve_connection(stream, service)
                            .await?,
                    )
                });
            }
        }));
        Ok(())
    }
}

impl Drop for FaultProxy {
    fn drop(&mut self) {
        self.go_away();
    }
}

async fn answer(
    script: &Mutex<Script>,
    upstream: &kube::Client,
    request: Request<Incoming>,
) -> Result<Response<Body>> {
    let (mut head, body) = request.into_parts();
    let body = body.collect().await?.to_bytes();
    let uri = head.uri.to_string();
    let inner = uri.strip_prefix(&script.lock().unwrap().prefix);
    let (hook, fault) = script.lock().unwrap().decide(Call {
        method: head.method.to_string(),
        uri: uri.clone(),
        headers: head.headers.clone(),
        time: Instant::now(),
        fault: None,
    });
    if let Some(hook) = hook {
        let outcome = tokio::task::spawn_blocking(hook).await?;
        outcome.inspect_err(|error| eprintln!("a proxy hook failed: {error:#}"))?;
    }
    let forward = async {
        head.uri = inner.unwrap_or_default().parse()?;
        head.headers.remove("host");
        let response = upstream
            .send(Request::from_parts(head, body.into()))
            .await?;
        Ok(response.map(|body| body.map_err(Into::into).boxed_unsync()))
    };
    match fault.or(inner.is_none().then_some(Fault::Html(404))) {
        Some(fault) => fault.answer(forward).await,
        None => forward.await,
    }
}
