//! The route to a server: a TCP proxy that holds every byte for a while, as distance does.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::Result;
use serde_json::Value;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::tcp::{ReadHalf, WriteHalf};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::mpsc::unbounded_channel;
use tokio::sync::watch;
use tokio::task::{JoinHandle, JoinSet};
use tokio::time::{Instant, sleep_until};

use crate::{Api, Cluster, Scratch, runtime};

/// Puts the API server a round trip away. TLS passes through it, and only TCP's own handshake is not delayed.
pub struct DelayProxy {
    cluster: Cluster,
    address: SocketAddr,
    upstream: Arc<Mutex<SocketAddr>>,
    /// For the connections that are open when it is sent.
    breaks: watch::Sender<Break>,
    connections: Arc<AtomicUsize>,
    server: JoinHandle<()>,
    files: Scratch,
}

#[derive(Clone, Copy)]
enum Break {
    Close,
    Silence,
}

impl DelayProxy {
    /// Delays each direction by half of `round_trip`.
    pub fn start(cluster: &Cluster, round_trip: Duration) -> Result<Self> {
        let listener = runtime().block_on(TcpListener::bind("127.0.0.1:0"))?;
        let (address, upstream) = (
            listener.local_addr()?,
            Arc::new(Mutex::new(cluster.address())),
        );
        let breaks = watch::Sender::new(Break::Close);
        let connections = Arc::<AtomicUsize>::default();
        let (accepted, target, breaking) = (connections.clone(), upstream.clone(), breaks.clone());
        let server = runtime().spawn(async move {
            let mut links = JoinSet::new();
            while let Ok((client, _)) = listener.accept().await {
                accepted.fetch_add(1, Ordering::Relaxed);
                links.spawn(link(
                    client,
                    *target.lock().unwrap(),
                    round_trip / 2,
                    breaking.subscribe(),
                ));
            }
        });
        Ok(Self {
            cluster: cluster.clone(),
            address,
            upstream,
            breaks,
            connections,
            server,
            files: Scratch::new("delay")?,
        })
    }

    /// A kubeconfig that reaches the cluster through this proxy, as the cluster handle's provider.
    pub fn kubeconfig_json(&self) -> Value {
        let mut kubeconfig = self.cluster.kubeconfig_json(self.cluster.provider());
        kubeconfig["clusters"][0]["cluster"]["server"] = format!("https://{}", self.address).into();
        kubeconfig
    }

    /// Writes [`DelayProxy::kubeconfig_json`] to a file.
    pub fn kubeconfig(&self) -> Result<PathBuf> {
        self.files
            .write("kubeconfig", self.kubeconfig_json().to_string())
    }

    /// A client with that kubeconfig.
    pub fn api(&self) -> Result<Api> {
        Api::connect(self.kubeconfig_json())
    }

    /// Closes every connection, and leads new ones to this cluster, as a tunnel that is opened anew does.
    pub fn repoint(&self, cluster: &Cluster) {
        *self.upstream.lock().unwrap() = cluster.address();
        self.breaks.send_replace(Break::Close);
    }

    /// The open connections carry nothing more and stay open, as when a NAT gateway forgets them.
    pub fn silence_connections(&self) {
        self.breaks.send_replace(Break::Silence);
    }

    /// How many it has accepted.
    pub fn connections(&self) -> usize {
        self.connections.load(Ordering::Relaxed)
    }
}

impl Drop for DelayProxy {
    fn drop(&mut self) {
        self.server.abort();
    }
}

async fn link(
    mut client: TcpStream,
    upstream: SocketAddr,
    delay: Duration,
    mut breaks: watch::Receiver<Break>,
) -> Result<()> {
    let mut server = TcpStream::connect(upstream).await?;
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    let ((from_client, to_client), (from_server, to_server)) = (client.split(), server.split());
    let both_ways = futures::future::try_join(
        carry(from_client, to_server, delay),
        carry(from_server, to_client, delay),
    );
    tokio::select! {
        outcome = both_ways => return outcome.map(drop),
        outcome = breaks.changed() => outcome?,
    }
    let how = *breaks.borrow();
    match how {
        Break::Close => Ok(()),
        Break::Silence => std::future::pending().await,
    }
}

async fn carry(mut from: ReadHalf<'_>, mut to: WriteHalf<'_>, delay: Duration) -> Result<()> {
    let (sender, mut under_way) = unbounded_channel();
    let read = async move {
        let mut buffer = vec![0; 64 << 10];
        while let Ok(length @ 1..) = from.read(&mut buffer).await {
            sender.send((Instant::now() + delay, buffer[..length].to_vec()))?;
        }
        anyhow::Ok(())
    };
    let write = async move {
        while let Some((due, bytes)) = under_way.recv().await {
            sleep_until(due).await;
            to.write_all(&bytes).await?;
        }
        anyhow::Ok(to.shutdown().await?)
    };
    tokio::try_join!(read, write).map(drop)
}
