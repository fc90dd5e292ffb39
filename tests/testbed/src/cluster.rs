//! A test's handle on a control plane.

use std::cell::RefCell;
use std::net::SocketAddr;
use std::ops::Deref;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, PoisonError, Weak};

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use crate::control_plane::{API_PORT, ControlPlane, IDENTITIES};
use crate::real::Network;
use crate::{Api, Authority, Crd, Invocation, Request, Tools, audit, unique};

/// Someone whom the API server knows.
#[derive(Clone)]
pub struct User {
    /// The name in RBAC bindings and in the audit log.
    pub name: String,
    /// The bearer token.
    pub token: String,
}

/// Options for a cluster of one's own.
#[derive(Default)]
#[must_use]
pub struct ClusterBuilder {
    crds: Vec<Value>,
    api_server_flags: Vec<String>,
    controllers: Vec<String>,
    no_controller_manager: bool,
    no_audit: bool,
    real_nodes: bool,
}

impl ClusterBuilder {
    /// Installs definitions before the garbage collector starts. It takes 30 s to notice later ones.
    pub fn crds(mut self, definitions: impl IntoIterator<Item = Value>) -> Self {
        self.crds.extend(definitions);
        self
    }

    /// Adds a flag, or overrides one, for kube-apiserver.
    pub fn api_server_flag(mut self, flag: &str) -> Self {
        self.api_server_flags.push(flag.to_owned());
        self
    }

    /// Enables one more of kube-controller-manager's controllers, such as `podgc`.
    pub fn controller(mut self, name: &str) -> Self {
        self.controllers.push(name.to_owned());
        self
    }

    /// Starts sooner, but nothing collects garbage, empties namespaces or makes pods.
    pub fn without_controller_manager(self) -> Self {
        Self {
            no_controller_manager: true,
            ..self
        }
    }

    /// Keeps no audit log, for benchmarks.
    pub fn without_audit(self) -> Self {
        Self {
            no_audit: true,
            ..self
        }
    }

    /// Puts the control plane in a network namespace that a [`crate::real::NodePool`] can join, and
    /// adds the scheduler and the controllers that watch nodes. It needs root.
    pub fn for_real_nodes(self) -> Self {
        Self {
            real_nodes: true,
            ..self
        }
    }

    /// Starts the cluster and waits until it is ready.
    pub fn start(mut self) -> Result<Cluster> {
        if !self.no_audit {
            let flags = [
                "--audit-policy-file=audit-policy.json",
                "--audit-log-path=audit.log",
                "--audit-log-maxsize=10000",
            ];
            self.api_server_flags.extend(flags.map(String::from));
        }
        let plane = ControlPlane::new(self.real_nodes.then(Network::new).transpose()?)?;
        let admin = Api::connect(plane.kubeconfig(&plane.user("admin")))?;
        let simulator = Api::connect(plane.kubeconfig(&plane.user("simulator")))?;
        let provider = plane.user("provider-0");
        let shared = Shared {
            plane,
            admin,
            simulator,
            options: self,
            identities: AtomicU32::new(1),
        };
        let cluster = Cluster {
            shared: Arc::new(shared),
            provider,
        };
        cluster.restart_api_server()?;
        for crd in &cluster.shared.options.crds {
            cluster.apply_json(crd)?;
        }
        if !cluster.shared.options.no_controller_manager {
            cluster.restart_controller_manager()?;
        }
        if cluster.shared.options.real_nodes {
            cluster.shared.plane.start_scheduler()?;
        }
        Ok(cluster)
    }
}

struct Shared {
    plane: ControlPlane,
    admin: Api,
    simulator: Api,
    options: ClusterBuilder,
    identities: AtomicU32,
}

/// A running control plane. It derefs to the [`Api`] of the user `admin`, and stops with its last clone.
#[derive(Clone)]
pub struct Cluster {
    shared: Arc<Shared>,
    provider: User,
}

impl Deref for Cluster {
    type Target = Api;

    fn deref(&self) -> &Api {
        &self.shared.admin
    }
}

impl Cluster {
    /// A cluster that other tests share, with a provider identity, and so an audit trail, for this
    /// caller alone. Stay within [`Cluster::namespace`] and [`Cluster::group`], and break nothing.
    /// One thread keeps getting the same cluster for as long as it holds a handle.
    pub fn shared() -> Result<Self> {
        /// Each leaves CRDs behind, which every later sweep must list.
        const TESTS_PER_CLUSTER: usize = 40;
        static CURRENT: Mutex<Option<(Cluster, usize)>> = Mutex::new(None);
        thread_local! {
            static OWN: RefCell<Weak<Shared>> = const { RefCell::new(Weak::new()) };
        }
        if let Some(shared) = OWN.with_borrow(Weak::upgrade) {
            let provider = shared.plane.user("admin");
            return Self { shared, provider }.with_new_provider();
        }
        let mut current = CURRENT.lock().unwrap_or_else(PoisonError::into_inner);
        let (cluster, tests) = match current.take() {
            Some((cluster, tests)) if tests < TESTS_PER_CLUSTER => (cluster, tests),
            _ => (Self::start()?, 0),
        };
        OWN.set(Arc::downgrade(&cluster.shared));
        current.insert((cluster, tests + 1)).0.with_new_provider()
    }

    /// A cluster of one's own. It costs several seconds of CPU, so prefer [`Cluster::shared`].
    pub fn start() -> Result<Self> {
        Self::builder().start()
    }

    /// A cluster of one's own, with options.
    pub fn builder() -> ClusterBuilder {
        ClusterBuilder::default()
    }

    /// The same cluster with a fresh provider identity, whose audit trail is empty.
    pub fn with_new_provider(&self) -> Result<Self> {
        Ok(Self {
            shared: self.shared.clone(),
            provider: self.next_identity("provider")?,
        })
    }

    /// The identity for the code under test. It has every right.
    pub fn provider(&self) -> &User {
        &self.provider
    }

    /// The identity of the test itself and of Helm.
    pub fn admin(&self) -> User {
        self.shared.plane.user("admin")
    }

    /// A fresh user with no rights.
    pub fn new_user(&self) -> Result<User> {
        self.next_identity("user")
    }

    /// The API server's own, as PEM.
    pub fn serving_certificate(&self) -> Result<String> {
        Ok(std::fs::read_to_string(
            self.plane().folder.join("serving.crt"),
        )?)
    }

    pub(crate) fn plane(&self) -> &ControlPlane {
        &self.shared.plane
    }

    fn next_identity(&self, prefix: &str) -> Result<User> {
        let number = self.shared.identities.fetch_add(1, Ordering::Relaxed);
        ensure!(
            number < IDENTITIES,
            "all {IDENTITIES} identities of this cluster are taken"
        );
        Ok(self.shared.plane.user(&format!("{prefix}-{number}")))
    }

    /// A connection as `user`.
    pub fn api_as(&self, user: &User) -> Result<Api> {
        Api::connect(self.kubeconfig_json(user))
    }

    /// The connection of the user `simulator`, which nodes and simulated controllers use.
    pub fn simulator(&self) -> &Api {
        &self.shared.simulator
    }

    /// The API server's URL.
    pub fn url(&self) -> String {
        self.shared.plane.url()
    }

    /// Where the API server listens. Its certificate also names `127.0.0.1`, `localhost` and `kubernetes`.
    pub fn address(&self) -> SocketAddr {
        (self.shared.plane.address, API_PORT).into()
    }

    /// Signs the API server's certificate, and the client certificates that it accepts.
    pub fn authority(&self) -> &Authority {
        &self.shared.plane.authority
    }

    /// A kubeconfig whose one cluster, user and context are all called `testbed`.
    pub fn kubeconfig_json(&self, user: &User) -> Value {
        self.shared.plane.kubeconfig(user)
    }

    /// Writes [`Cluster::kubeconfig_json`] to a new file.
    pub fn kubeconfig(&self, user: &User) -> Result<PathBuf> {
        self.shared
            .plane
            .folder
            .write(unique("kubeconfig"), self.kubeconfig_json(user).to_string())
    }

    /// `kubectl` or `helm`, pointed at this cluster as `admin`.
    pub fn tool(&self, program: &str) -> Result<Invocation> {
        Ok(Invocation::of(Tools::get()?.program(program)?)
            .env("KUBECONFIG", self.kubeconfig(&self.admin())?))
    }

    /// Creates a namespace with a unique name that starts with `prefix`.
    pub fn namespace(&self, prefix: &str) -> Result<String> {
        let name = unique(prefix);
        self.create(
            &json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": { "name": name } }),
        )?;
        Ok(name)
    }

    /// A unique API group.
    pub fn group(&self) -> String {
        format!("{}.teardown.test", unique("group"))
    }

    /// Installs a namespaced kind in a unique group.
    pub fn crd(&self, kind: &str) -> Result<Crd> {
        let crd = Crd::new(&self.group(), kind);
        self.apply_json(&crd.definition())?;
        Ok(crd)
    }

    /// Every request of this handle's provider, oldest first.
    pub fn requests(&self) -> Result<Vec<Request>> {
        self.requests_by(&self.provider.name)
    }

    /// Every write that this handle's provider attempted, oldest first.
    pub fn writes(&self) -> Result<Vec<Request>> {
        Ok(self
            .requests()?
            .into_iter()
            .filter(Request::is_write)
            .collect())
    }

    /// Every request of a user. For `admin`, `simulator` and `controller-manager`, only writes are kept.
    pub fn requests_by(&self, user: &str) -> Result<Vec<Request>> {
        audit::read(&self.shared.plane.folder.join("audit.log"), user)
    }

    /// Kills the API server. Not for the shared cluster.
    pub fn stop_api_server(&self) {
        self.shared.plane.stop_api_server();
    }

    /// Kills the API server if it runs, and starts it on the same address. Not for the shared cluster.
    pub fn restart_api_server(&self) -> Result<()> {
        self.shared
            .plane
            .start_api_server(self, &self.shared.options.api_server_flags)
    }

    /// Makes the garbage collector learn of new CRDs now, not within 30 s. On the shared cluster
    /// this only delays the others by a second or two.
    pub fn restart_controller_manager(&self) -> Result<()> {
        self.shared
            .plane
            .start_controller_manager(self, &self.shared.options.controllers)
    }
}
