//! An HTTP, HTTPS or SOCKS5 proxy.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Arc, Mutex};

use anyhow::{Result, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::{JoinHandle, JoinSet};
use tokio_rustls::TlsAcceptor;

use crate::{Authority, Cluster, https, runtime};

/// Tunnels to the cluster's API server, whatever target a client names, so no test can leave loopback.
pub struct TunnelProxy {
    address: SocketAddr,
    gate: Arc<Gate>,
    server: JoinHandle<()>,
}

enum Protocol {
    Http,
    Https(TlsAcceptor),
    Socks5,
}

struct Gate {
    protocol: Protocol,
    login: Option<String>,
    upstream: SocketAddr,
    targets: Mutex<Vec<String>>,
}

impl TunnelProxy {
    /// Starts an HTTP proxy. With a `login` of the form `user:password`, it answers 407 to anyone else.
    pub fn start(cluster: &Cluster, login: Option<&str>) -> Result<Self> {
        Self::listen(Protocol::Http, cluster, login)
    }

    /// The same behind TLS, with a certificate from `authority`.
    pub fn https(cluster: &Cluster, login: Option<&str>, authority: &Authority) -> Result<Self> {
        let acceptor = https::acceptor(&authority.server(&["127.0.0.1"])?)?;
        Self::listen(Protocol::Https(acceptor), cluster, login)
    }

    /// Starts a SOCKS5 proxy.
    pub fn socks5(cluster: &Cluster, login: Option<&str>) -> Result<Self> {
        Self::listen(Protocol::Socks5, cluster, login)
    }

    fn listen(protocol: Protocol, cluster: &Cluster, login: Option<&str>) -> Result<Self> {
        let listener = runtime().block_on(TcpListener::bind("127.0.0.1:0"))?;
        let address = listener.local_addr()?;
        let gate = Arc::new(Gate {
            protocol,
            login: login.map(str::to_owned),
            upstream: cluster.address(),
            targets: Mutex::default(),
        });
        let shared = gate.clone();
        let server = runtime().spawn(async move {
            let mut tunnels = JoinSet::new();
            while let Ok((client, _)) = listener.accept().await {
                let gate = shared.clone();
                tunnels.spawn(async move {
                    client.set_nodelay(true)?;
                    gate.serve(client).await
                });
            }
        });
        Ok(Self {
            address,
            gate,
            server,
        })
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// The `host:port` that each tunnel so far asked for.
    pub fn targets(&self) -> Vec<String> {
        self.gate.targets.lock().unwrap().clone()
    }
}

impl Drop for TunnelProxy {
    fn drop(&mut self) {
        self.server.abort();
    }
}

impl Gate {
    async fn serve(&self, client: TcpStream) -> Result<()> {
        match &self.protocol {
            Protocol::Http => self.connect(client).await,
            Protocol::Https(acceptor) => self.connect(acceptor.accept(client).await?).await,
            Protocol::Socks5 => self.socks(client).await,
        }
    }

    async fn connect(&self, client: impl AsyncRead + AsyncWrite + Unpin) -> Result<()> {
        let mut client = BufReader::new(client);
        let mut head = String::new();
        while client.read_line(&mut head).await? > "\r\n".len() {}
        let target = head
            .strip_prefix("CONNECT ")
            .and_then(|rest| rest.split(' ').next());
        let is_known = (self.login.as_ref())
            .is_none_or(|login| head.contains(&format!("Basic {}", BASE64_STANDARD.encode(login))));
        let Some(target) = target.filter(|_| is_known) else {
            return Ok(client
                .write_all(b"HTTP/1.1 407 Proxy Authentication Required\r\n\r\n")
                .await?);
        };
        self.tunnel(client, target, b"HTTP/1.1 200 OK\r\n\r\n")
            .await
    }

    /// RFC 1928, with the login of RFC 1929.
    async fn socks(&self, mut client: TcpStream) -> Result<()> {
        ensure!(client.read_u8().await? == 5, "not SOCKS5");
        let method = if self.login.is_some() { 2 } else { 0 };
        if !counted(&mut client).await?.contains(&method) {
            return Ok(client.write_all(&[5, 0xff]).await?);
        }
        client.write_all(&[5, method]).await?;
        if let Some(login) = &self.login {
            client.read_u8().await?;
            let given = [counted(&mut client).await?, counted(&mut client).await?].join(&b':');
            let is_wrong = given != login.as_bytes();
            client.write_all(&[1, is_wrong.into()]).await?;
            ensure!(!is_wrong, "a wrong login");
        }
        let host = match client.read_u32().await?.to_be_bytes() {
            [5, 1, 0, 1] => Ipv4Addr::from(client.read_u32().await?).to_string(),
            [5, 1, 0, 3] => String::from_utf8(counted(&mut client).await?)?,
            other => bail!("an unknown request {other:?}"),
        };
        let target = format!("{host}:{}", client.read_u16().await?);
        self.tunnel(client, &target, &[5, 0, 0, 1, 0, 0, 0, 0, 0, 0])
            .await
    }

    async fn tunnel(
        &self,
        mut client: impl AsyncRead + AsyncWrite + Unpin,
        target: &str,
        granted: &[u8],
    ) -> Result<()> {
        self.targets.lock().unwrap().push(target.to_owned());
        let mut server = TcpStream::connect(self.upstream).await?;
        server.set_nodelay(true)?;
        client.write_all(granted).await?;
        tokio::io::copy_bidirectional(&mut client, &mut server).await?;
        Ok(())
    }
}

/// Bytes that follow their own count.
async fn counted(client: &mut TcpStream) -> Result<Vec<u8>> {
    let mut bytes = vec![0; client.read_u8().await?.into()];
    client.read_exact(&mut bytes).await?;
    Ok(bytes)
}
