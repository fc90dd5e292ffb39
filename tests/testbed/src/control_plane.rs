//! The processes behind a cluster: etcd, kube-apiserver, kube-controller-manager and, for real
//! nodes, kube-scheduler.

use std::fs::{self, File};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::process::{Command, Stdio};
use std::sync::Mutex;

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};

use crate::pki::new_key;
use crate::process::Process;
use crate::real::{self, Network};
use crate::{
    Api, Authority, Scratch, Tools, User, audit, eventually, eventually_within, seconds, unique,
};

// Each cluster has an address of its own, so fixed ports below the ephemeral range cannot race.
const CLAIM_PORT: u16 = 16442;
pub(crate) const API_PORT: u16 = 16443;
const ETCD_PORT: u16 = 16444;
const ETCD_PEER_PORT: u16 = 16445;

/// How many numbered providers and users the token file holds.
pub(crate) const IDENTITIES: u32 = 1000;

/// Short names, since older versions know no others. The node lifecycle and pod collection
/// controllers are left out: their timers would end a dead node's pods in the middle of a test.
const CONTROLLERS: &str = "garbagecollector,namespace,deployment,replicaset,statefulset,daemonset,job,\
    endpoint,endpointslice,persistentvolume-binder,pvc-protection,pv-protection";

pub(crate) struct ControlPlane {
    scheduler: Mutex<Option<Process>>,
    controller_manager: Mutex<Option<Process>>,
    api_server: Mutex<Option<Process>>,
    etcd: Option<Process>,
    /// Where the servers run, if not on this machine's loopback.
    pub network: Option<Network>,
    pub address: Ipv4Addr,
    pub authority: Authority,
    pub folder: Scratch,
    secret: u64,
    _claim: TcpListener,
}

impl ControlPlane {
    /// Starts etcd and writes the files that the rest needs.
    pub fn new(network: Option<Network>) -> Result<Self> {
        let (address, claim) = claim_address()?;
        let mut plane = Self {
            scheduler: Mutex::default(),
            controller_manager: Mutex::default(),
            api_server: Mutex::default(),
            etcd: None,
            network,
            address,
            authority: Authority::new()?,
            folder: Scratch::new("cluster")?,
            secret: fastrand::u64(..),
            _claim: claim,
        };
        plane.write_files()?;
        if let Some(network) = &mut plane.network {
            network.forward((address, API_PORT).into())?;
            real::control_plane::write_files(&plane.folder)?;
        }
        let (clients, peers) = (
            format!("http://{address}:{ETCD_PORT}"),
            format!("http://{address}:{ETCD_PEER_PORT}"),
        );
        let flags = format!(
            "--data-dir=etcd --unsafe-no-fsync --heartbeat-interval=20 --election-timeout=100 \
             --listen-client-urls={clients} --advertise-client-urls={clients} --listen-peer-urls={peers} \
             --initial-advertise-peer-urls={peers} --initial-cluster=default={peers}"
        );
        plane.etcd = Some(plane.launch("etcd", &flags, &[], || {
            let connect = || Ok(TcpStream::connect((address, ETCD_PORT)).is_ok());
            match &plane.network {
                Some(network) => network.within(connect),
                None => connect(),
            }
        })?);
        Ok(plane)
    }

    pub fn user(&self, name: &str) -> User {
        User {
            name: name.to_owned(),
            token: format!("{:016x}-{name}", self.secret),
        }
    }

    pub fn url(&self) -> String {
        format!("https://{}:{API_PORT}", self.address)
    }

    pub fn kubeconfig(&self, user: &User) -> Value {
        let cluster =
            json!({ "server": self.url(), "certificate-authority-data": self.authority.bundle() });
        json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "testbed",
            "clusters": [{ "name": "testbed", "cluster": cluster }],
            "users": [{ "name": "testbed", "user": { "token": user.token } }],
            "contexts": [{ "name": "testbed", "context": { "cluster": "testbed", "user": "testbed" } }],
        })
    }

    fn write_files(&self) -> Result<()> {
        let line =
            |name: &str, group: &str| format!("{},{name},{name},{group}\n", self.user(name).token);
        let mut tokens = ["admin", "simulator", "controller-manager", "node"]
            .map(|name| line(name, "system:masters"))
            .concat();
        for number in 0..IDENTITIES {
            tokens += &line(&format!("provider-{number}"), "system:masters");
            tokens += &line(&format!("user-{number}"), "users");
        }
        let serving = self.authority.server(&[
            &self.address.to_string(),
            "127.0.0.1",
            "localhost",
            "kubernetes",
            real::GATEWAY,
            real::control_plane::API_SERVICE,
        ])?;
        let signing = new_key()?;
        for (name, content) in [
            ("tokens.csv", tokens),
            ("ca.crt", self.authority.pem()),
            ("serving.crt", serving.certificate),
            ("serving.key", serving.key),
            ("accounts.key", signing.serialize_pem()),
            ("accounts.pub", signing.public_key_pem()),
            ("audit-policy.json", audit::policy().to_string()),
            (
                "manager.kubeconfig",
                self.kubeconfig(&self.user("controller-manager"))
                    .to_string(),
            ),
        ] {
            self.folder.write(name, content)?;
        }
        Ok(())
    }

    pub fn stop_api_server(&self) {
        self.api_server.lock().unwrap().take();
    }

    pub fn start_api_server(&self, admin: &Api, extra_flags: &[String]) -> Result<()> {
        let mut slot = self.api_server.lock().unwrap();
        slot.take();
        let (address, block) = (self.address, self.address.octets()[1]);
        let for_nodes = match self.network {
            Some(_) => real::control_plane::api_server_flags(),
            // The server dials webhooks at their cluster IPs, which this range keeps on loopback.
            None => format!(
                "--bind-address={address} --advertise-address={address} \
                 --service-cluster-ip-range=127.{block}.128.0/17 --endpoint-reconciler-type=none \
                 --disable-admission-plugins=ServiceAccount,TaintNodesByCondition"
            ),
        };
        let flags = format!(
            "--etcd-servers=http://{address}:{ETCD_PORT} --secure-port={API_PORT} {for_nodes} \
             --cert-dir=. --tls-cert-file=serving.crt --tls-private-key-file=serving.key --client-ca-file=ca.crt \
             --token-auth-file=tokens.csv --authorization-mode=RBAC --service-account-issuer=testbed \
             --service-account-key-file=accounts.pub --service-account-signing-key-file=accounts.key \
             --kubelet-preferred-address-types=InternalIP \
             --enable-priority-and-fairness=false --profiling=false"
        );
        let ready = || {
            Ok(admin.request("GET", "/readyz", None)?.status == 200
                && admin.exists("namespaces", "default")?)
        };
        *slot = Some(self.launch("kube-apiserver", &flags, extra_flags, ready)?);
        Ok(())
    }

    /// Returns once the garbage collector has removed an orphan, and so knows every kind.
    pub fn start_controller_manager(
        &self,
        admin: &Api,
        extra_controllers: &[String],
    ) -> Result<()> {
        let mut slot = self.controller_manager.lock().unwrap();
        slot.take();
        let probe = unique("collector-probe");
        let owner =
            json!({ "apiVersion": "v1", "kind": "ConfigMap", "name": "absent", "uid": "absent" });
        let metadata =
            json!({ "namespace": "kube-public", "name": probe, "ownerReferences": [owner] });
        admin.create(&json!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata }))?;
        let for_nodes = match self.network {
            Some(_) => real::control_plane::CONTROLLER_MANAGER_FLAGS,
            None => "",
        };
        let flags = format!(
            "--kubeconfig=manager.kubeconfig --secure-port=0 --leader-elect=false --profiling=false \
             --kube-api-qps=1000 --kube-api-burst=1000 --controllers={CONTROLLERS} {for_nodes}"
        );
        let extra: Vec<_> = extra_controllers
            .iter()
            .map(|name| format!("--controllers={name}"))
            .collect();
        let collected = || Ok(!admin.exists("configmaps", &format!("kube-public/{probe}"))?);
        *slot = Some(self.launch("kube-controller-manager", &flags, &extra, collected)?);
        Ok(())
    }

    /// Pods wait for the scheduler, so nothing else has to.
    pub fn start_scheduler(&self) -> Result<()> {
        let flags = "--kubeconfig=manager.kubeconfig --secure-port=0 --leader-elect=false";
        *self.scheduler.lock().unwrap() =
            Some(self.launch("kube-scheduler", flags, &[], || Ok(true))?);
        Ok(())
    }

    fn launch(
        &self,
        program: &str,
        flags: &str,
        extra: &[String],
        ready: impl Fn() -> Result<bool>,
    ) -> Result<Process> {
        let log_path = self.folder.join(format!("{program}.log"));
        let log = File::options().create(true).append(true).open(&log_path)?;
        let path = Tools::get()?.program(program)?;
        let mut command = match &self.network {
            Some(network) => network.command(path),
            None => Command::new(path),
        };
        command
            .args(flags.split_whitespace())
            .args(extra)
            .current_dir(&*self.folder);
        // Trades memory for the CPU that Go's collector would take.
        command
            .env_clear()
            .env("GOGC", "400")
            .env("GOMEMLIMIT", "2GiB");
        let mut process = Process::spawn(
            command
                .stdin(Stdio::null())
                .stdout(log.try_clone()?)
                .stderr(log),
        )?;
        let outcome = eventually_within(seconds(180), &format!("{program} is ready"), || {
            Ok(process.child.try_wait()?.is_some() || ready()?)
        });
        if outcome.is_err() || process.child.try_wait()?.is_some() {
            let log = fs::read_to_string(log_path)?;
            let tail = &log.lines().collect::<Vec<_>>()[log.lines().count().saturating_sub(15)..];
            bail!(
                "{program} did not start ({outcome:?}):\n{}",
                tail.join("\n")
            );
        }
        Ok(process)
    }
}

/// Claims all of `127.N.0.0/16` among this machine's test processes, by listening on `127.N.0.1`.
fn claim_address() -> Result<(Ipv4Addr, TcpListener)> {
    let mut claimed = None;
    eventually("a loopback address is free", || {
        let address = Ipv4Addr::new(127, fastrand::u8(100..250), 0, 1);
        let claim = TcpListener::bind((address, CLAIM_PORT))?;
        // The servers of a test process that was just killed may still be there.
        for port in [API_PORT, ETCD_PORT] {
            if TcpStream::connect((address, port)).is_ok() {
                return Ok(false);
            }
        }
        claimed = Some((address, claim));
        Ok(true)
    })?;
    claimed.context("no loopback address")
}
