//! A plain HTTP CONNECT proxy.

use std::net::SocketAddr;
use std::sync::{Arc, Mutex};

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::{JoinHandle, JoinSet};

use crate::{Cluster, runtime};

/// Tunnels to the cluster's API server, whatever target a client names, so no test can leave loopback.
pub struct TunnelProxy {
    address: SocketAddr,
    targets: Arc<Mutex<Vec<String>>>,
    server: JoinHandle<()>,
}

impl TunnelProxy {
    /// Starts a proxy. With a `login` of the form `user:password`, it answers 407 to anyone else.
    pub fn start(cluster: &Cluster, login: Option<&str>) -> Result<Self> {
        let listener = runtime().block_on(TcpListener::bind("127.0.0.1:0"))?;
        let (address, upstream) = (listener.local_addr()?, cluster.address());
        let required = login.map(|login| format!("Basic {}", BASE64_STANDARD.encode(login)));
        let targets = Arc::<Mutex<Vec<String>>>::default();
        let seen = targets.clone();
        let server = runtime().spawn(async move {
            let mut tunnels = JoinSet::new();
            while let Ok((client, _)) = listener.accept().await {
                tunnels.spawn(tunnel(client, upstream, required.clone(), seen.clone()));
            }
        });
        Ok(Self {
            address,
            targets,
            server,
        })
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// The `host:port` that each tunnel so far asked for.
    pub fn targets(&self) -> Vec<String> {
        self.targets.lock().unwrap().clone()
    }
}

impl Drop for TunnelProxy {
    fn drop(&mut self) {
        self.server.abort();
    }
}

async fn tunnel(
    client: TcpStream,
    upstream: SocketAddr,
    required: Option<String>,
    targets: Arc<Mutex<Vec<String>>>,
) -> Result<()> {
    let mut client = BufReader::new(client);
    let mut head = String::new();
    while client.read_line(&mut head).await? > "\r\n".len() {}
    let target = head
        .strip_prefix("CONNECT ")
        .and_then(|rest| rest.split(' ').next());
    let Some(target) = target.filter(|_| required.is_none_or(|login| head.contains(&login))) else {
        return Ok(client
            .write_all(b"HTTP/1.1 407 Proxy Authentication Required\r\n\r\n")
            .await?);
    };
    targets.lock().unwrap().push(target.to_owned());
    let mut server = TcpStream::connect(upstream).await?;
    client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
    tokio::io::copy_bidirectional(&mut client, &mut server).await?;
    Ok(())
}
