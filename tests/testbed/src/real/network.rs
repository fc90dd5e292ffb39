//! A network namespace, for a control plane or for servers that listen on every address. It has no name and no link to this machine, so it leaves
//! nothing to clean up: the kernel removes it with its last user.

use std::ffi::OsStr;
use std::fs::File;
use std::net::SocketAddr;
use std::os::fd::{AsFd, AsRawFd};
use std::process::{self, Command, Stdio};
use std::sync::atomic::{AtomicU8, Ordering};
use std::thread;

use anyhow::{Context, Result, anyhow, ensure};
use rustix::thread::{LinkNameSpaceType, move_into_link_name_space};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::oneshot;

use super::packages;
use crate::process::output_of;

/// The control plane's address, and each node's default route.
pub const GATEWAY: &str = "10.77.0.1";

pub struct Network {
    namespace: File,
    next_host: AtomicU8,
    /// Dropping one ends its forwarding.
    forwarding: Vec<oneshot::Sender<()>>,
}

impl Network {
    /// It has only its own loopback.
    pub fn isolated() -> Result<Self> {
        ensure!(
            rustix::process::geteuid().is_root(),
            "these tests need root, for namespaces and cgroups; see docs/testing.md"
        );
        let network = Self {
            namespace: new_namespace()?,
            next_host: AtomicU8::new(2),
            forwarding: Vec::new(),
        };
        network.within(|| output_of(Command::new("ip").args(["link", "set", "lo", "up"])))?;
        Ok(network)
    }

    /// One that nodes can join.
    pub fn new() -> Result<Self> {
        let network = Self::isolated()?;
        // Here an error reaches the test. A node that Terraform starts could only print it.
        packages::runtime()?;
        // A bridge without an address of its own changes it as nodes come and go.
        let script = format!(
            "ip link add nodes address 02:00:00:00:00:01 up type bridge
             ip address add {GATEWAY}/24 dev nodes
             echo 1 >/proc/sys/net/ipv4/ip_forward"
        );
        output_of(network.command("sh").args(["-ec", &script]))?;
        Ok(network)
    }

    /// The last byte of an address that no node has had.
    pub fn next_host(&self) -> u8 {
        self.next_host.fetch_add(1, Ordering::Relaxed)
    }

    /// A command that runs in the namespace.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new("nsenter");
        let descriptor = self.namespace.as_raw_fd();
        command.arg(format!("--net=/proc/{}/fd/{descriptor}", process::id()));
        command.arg(program);
        command
    }

    /// Runs `work` on a thread in the namespace.
    pub fn within<T: Send>(&self, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
        let entered = || {
            move_into_link_name_space(self.namespace.as_fd(), Some(LinkNameSpaceType::Network))?;
            work()
        };
        thread::scope(|scope| scope.spawn(entered).join())
            .map_err(|_| anyhow!("a thread panicked"))?
    }

    /// Passes connections to this loopback address on to the same one in the namespace, so that
    /// tests and the programs they run need not enter it.
    pub fn forward(&mut self, address: SocketAddr) -> Result<()> {
        let outside = std::net::TcpListener::bind(address)?;
        outside.set_nonblocking(true)?;
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_io()
            .build()?;
        let listener = runtime.block_on(async { TcpListener::from_std(outside) })?;
        let (forwarding, dropped) = oneshot::channel();
        // A thread starts in its parent's namespace, and a socket stays in the one it was made in.
        self.within(|| {
            thread::spawn(move || {
                runtime.spawn(relay(listener, address));
                runtime.block_on(dropped)
            });
            Ok(())
        })?;
        self.forwarding.push(forwarding);
        Ok(())
    }

    /// The other way round: a connection to `inside` in the namespace reaches this machine's `outside`.
    pub fn reach(&mut self, inside: SocketAddr, outside: SocketAddr) -> Result<()> {
        let listener = self.within(|| Ok(std::net::TcpListener::bind(inside)?))?;
        listener.set_nonblocking(true)?;
        let (forwarding, dropped) = oneshot::channel();
        crate::runtime().spawn(async move {
            tokio::select! {
                () = relay(TcpListener::from_std(listener)?, outside) => {}
                _ = dropped => {}
            }
            anyhow::Ok(())
        });
        self.forwarding.push(forwarding);
        Ok(())
    }
}

async fn relay(listener: TcpListener, address: SocketAddr) {
    while let Ok((mut client, _)) = listener.accept().await {
        tokio::spawn(async move {
            let mut server = TcpStream::connect(address).await?;
            client.set_nodelay(true)?;
            server.set_nodelay(true)?;
            tokio::io::copy_bidirectional(&mut client, &mut server).await
        });
    }
}

/// A child makes the namespace, since that call is unsafe in a process with threads.
fn new_namespace() -> Result<File> {
    let mut child = Command::new("unshare")
        .args(["--net", "sh", "-c", "echo; read -r _"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .context("real nodes need util-linux's unshare; see docs/testing.md")?;
    let mut said = child.stdout.take().context("no pipe")?;
    let namespace = std::io::Read::read_exact(&mut said, &mut [0])
        .and_then(|()| File::open(format!("/proc/{}/ns/net", child.id())));
    child.wait()?;
    namespace.context("real nodes need the right to make a network namespace (CAP_SYS_ADMIN)")
}
