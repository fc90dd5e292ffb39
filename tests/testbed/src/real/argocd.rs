//! The real Argo CD: its application controller, repo server and ApplicationSet controller, as
//! processes in a network namespace. Each is alive only while its workload has a ready pod.

use std::fs::{self, File};
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::Network;
use crate::object::split_key;
use crate::process::{Process, output_of};
use crate::{Cluster, Controller, Scratch, Tools, View, repository};

const VERSION: &str = "3.4.3";
const REDIS: (&str, &str) = ("redis-server", "8.8.0");
const REDIS_PORT: &str = "6379";
const REPO_SERVER: &str = "127.0.0.1:8081";

/// Each program, and its flags.
const COMPONENTS: [(&str, &[&str]); 3] = [
    (
        "argocd-application-controller",
        &[
            "--redis=127.0.0.1:6379",
            "--repo-server-plaintext",
            "--application-namespaces=*",
            "--repo-server",
            REPO_SERVER,
        ],
    ),
    (
        "argocd-repo-server",
        &["--redis=127.0.0.1:6379", "--disable-tls"],
    ),
    (
        "argocd-applicationset-controller",
        &[
            "--enable-progressive-syncs",
            "--probe-addr=127.0.0.1:8091",
            "--repo-server-plaintext",
            "--argocd-repo-server",
            REPO_SERVER,
        ],
    ),
];

/// It stops when it is dropped. `TEARDOWN_TEST_ARGOCD` picks another version.
pub struct ArgoCd {
    _supervisor: Controller,
    _redis: Process,
    host: Arc<Host>,
}

struct Host {
    network: Mutex<Network>,
    folder: Scratch,
    program: PathBuf,
}

impl ArgoCd {
    /// What manifests call the Git repository. See [`ArgoCd::localized`].
    pub const REPOSITORY: &str = "https://git.example.test/platform";

    /// A chart with its CRDs and its three workloads, which are named as the programs are.
    pub fn chart() -> PathBuf {
        repository().join("tests/argocd/chart")
    }

    /// The CRDs of that chart.
    pub fn definitions() -> Result<Vec<Value>> {
        let text = fs::read_to_string(Self::chart().join("crds/crds.yaml"))?;
        Ok(serde_saphyr::from_multiple(&text)?)
    }

    /// For the workloads of [`ArgoCd::chart`] in a namespace. Each `<path>.yaml` in the folder `git`
    /// becomes the directory `<path>` of the repository.
    pub fn start(cluster: &Cluster, namespace: &str, git: &Path) -> Result<Self> {
        Self::start_with(
            cluster,
            COMPONENTS.map(|it| format!("{namespace}/{}", it.0)),
            git,
        )
    }

    /// Like [`ArgoCd::start`], with all three programs in one workload.
    pub fn start_in(cluster: &Cluster, workload: &str, git: &Path) -> Result<Self> {
        Self::start_with(cluster, COMPONENTS.map(|_| workload.to_owned()), git)
    }

    fn start_with(cluster: &Cluster, workloads: [String; 3], git: &Path) -> Result<Self> {
        let version = std::env::var("TEARDOWN_TEST_ARGOCD").unwrap_or(VERSION.into());
        let tools = Tools::with(&[("argocd-cli", &version), REDIS])?;
        let host = Arc::new(Host {
            network: Mutex::new(Network::isolated()?),
            folder: Scratch::new("argocd")?,
            program: tools.program("argocd")?,
        });
        host.network
            .lock()
            .unwrap()
            .reach(cluster.address(), cluster.address())?;
        host.commit(git)?;
        let namespace = split_key(&workloads[0]).0.to_owned();
        let mut kubeconfig = cluster.kubeconfig_json(&cluster.plane().user("simulator"));
        kubeconfig["contexts"][0]["context"]["namespace"] = json!(namespace);
        host.folder.write("kubeconfig", kubeconfig.to_string())?;

        let redis = tools.program(REDIS.0)?;
        let redis = host.launch(&redis, REDIS.0, &["--port", REDIS_PORT, "--save", ""])?;
        let (shared, mut running, mut is_set_up) = (host.clone(), [None, None, None], false);
        let supervisor = Controller::start(cluster, move |view| {
            for (((name, flags), workload), process) in
                COMPONENTS.iter().zip(&workloads).zip(&mut running)
            {
                if !view.is_running(workload)? {
                    *process = None;
                } else if process.is_none() {
                    is_set_up = is_set_up || set_up(view, &namespace).map(|()| true)?;
                    *process = Some(shared.launch(&shared.program, name, flags)?);
                }
            }
            Ok(())
        });
        Ok(Self {
            _supervisor: supervisor,
            _redis: redis,
            host,
        })
    }

    /// The manifests, with [`ArgoCd::REPOSITORY`] replaced by the address at which it is.
    pub fn localized(&self, manifests: &str) -> String {
        self.host.localized(manifests)
    }

    /// Lets it reach a cluster at this loopback address.
    pub fn reach(&self, at: SocketAddr, cluster: &Cluster) -> Result<()> {
        self.host
            .network
            .lock()
            .unwrap()
            .reach(at, cluster.address())
    }
}

impl Host {
    fn localized(&self, manifests: &str) -> String {
        manifests.replace(
            ArgoCd::REPOSITORY,
            &format!("file://{}", self.folder.join("git").display()),
        )
    }

    fn commit(&self, source: &Path) -> Result<()> {
        for entry in fs::read_dir(source)? {
            let file = entry?.path();
            let path = Path::new("git").join(file.file_stem().context("no name")?);
            self.folder.write(
                path.join("all.yaml"),
                self.localized(&fs::read_to_string(&file)?),
            )?;
        }
        let script = "git init --quiet . && git add . && git -c user.name=test -c user.email=test@example.test commit --quiet -m all";
        let mut git = Command::new("sh");
        git.args(["-ec", script])
            .current_dir(self.folder.join("git"));
        output_of(git.env("GIT_CONFIG_GLOBAL", "/dev/null")).map(drop)
    }

    fn launch(&self, program: &Path, name: &str, flags: &[&str]) -> Result<Process> {
        let log = File::options()
            .create(true)
            .append(true)
            .open(self.folder.join(format!("{name}.log")))?;
        let mut command = self.network.lock().unwrap().command(program);
        command.args(flags).current_dir(&*self.folder).env_clear();
        command.env("PATH", std::env::var_os("PATH").unwrap_or_default());
        command.env("KUBECONFIG", self.folder.join("kubeconfig"));
        command.envs(["HOME", "TMPDIR"].map(|it| (it, &*self.folder)));
        command.envs([
            ("ARGOCD_BINARY_NAME", name),
            ("ARGOCD_FAKE_IN_CLUSTER", "true"),
            ("ARGOCD_GPG_ENABLED", "false"),
            ("GOGC", "400"),
        ]);
        Process::spawn(
            command
                .stdin(Stdio::null())
                .stdout(log.try_clone()?)
                .stderr(log),
        )
    }
}

/// What an installation has, and what Argo CD's own API server makes at its first start.
fn set_up(view: &View, namespace: &str) -> Result<()> {
    let manifests = "
apiVersion: v1
kind: ConfigMap
metadata: { name: argocd-cm, labels: { app.kubernetes.io/part-of: argocd } }
---
apiVersion: v1
kind: Secret
metadata: { name: argocd-secret, labels: { app.kubernetes.io/part-of: argocd } }
stringData: { server.secretkey: for-tests }
---
apiVersion: argoproj.io/v1alpha1
kind: AppProject
metadata: { name: default }
spec:
  sourceRepos: ['*']
  destinations: [{ server: '*', namespace: '*' }]
  clusterResourceWhitelist: [{ group: '*', kind: '*' }]
";
    view.apply_in(namespace, manifests).map(drop)
}
