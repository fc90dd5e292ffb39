//! An example on a cluster of its own, for a person to apply and destroy by hand.

use std::any::Any;
use std::env;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::rc::Rc;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use crate::sim::{self, argocd, aws, crossplane, flux, kueue, policy};
use crate::{
    Cli, Cloud, Cluster, Crd, NodePool, Operator, Scratch, Stack, Tools, WholeCluster, eventually,
    repository, seconds,
};

/// Starts an example's cluster and simulators, given its name and the provider's binary.
type SetUp = fn(&str, &Path) -> Result<Scene>;

const EXAMPLES: [(&str, SetUp); 9] = [
    ("application-cascade", application_cascade),
    ("argocd-hub", argocd_hub),
    ("demo/with-provider", demo),
    ("demo/without-provider", demo),
    ("eks-addons", eks_addons),
    ("flux-tenant", flux_tenant),
    ("kueue", kueue),
    ("pre-delete-hook", pre_delete_hook),
    ("whole-cluster", whole_cluster),
];

/// An initialised copy of an example, with the cluster and the simulators that it needs.
pub struct Playground {
    scene: Scene,
    /// The shell's home, with the playground's own commands in `bin`.
    home: Scratch,
}

impl Playground {
    /// The folders under `examples` that it can run.
    pub fn examples() -> [&'static str; EXAMPLES.len()] {
        EXAMPLES.map(|(name, _)| name)
    }

    /// `provider` is the absolute path of the built `terraform-provider-teardown`.
    pub fn start(example: &str, provider: &Path) -> Result<Self> {
        let (_, set_up) = (EXAMPLES.iter().find(|it| it.0 == example)).with_context(|| {
            let known = Self::examples().join(", ");
            format!("there is no playground for {example:?}; choose one of {known}")
        })?;
        let (scene, home) = (set_up(example, provider)?, Scratch::new("playground")?);
        let list = format!("ls {:?} | tr % /", scene.cloud.folder());
        home.script("bin/cloud", &list)?;
        let ask = format!(
            "cd {:?} && touch request\nwhile [ -e request ]; do sleep 0.1; done\n! grep . error >&2",
            &*home
        );
        home.script("bin/populate", &ask)?;
        symlink(provider, home.join("bin/terraform-provider-teardown"))?;
        Ok(Self { scene, home })
    }

    /// Reaches this cluster from any other terminal too.
    pub fn kubeconfig(&self) -> &Path {
        &self.scene.kubeconfig
    }

    /// Runs bash in the example's folder, and answers its `populate` until it exits.
    ///
    /// It reads no start-up file and inherits almost nothing, so that a command which empties a
    /// cluster cannot find the user's own.
    pub fn shell(&self, arguments: &[&str]) -> Result<ExitStatus> {
        let tofu = Tools::get()?.program("tofu")?;
        let ours = [self.home.join("bin"), tofu.with_file_name("")];
        let theirs = env::var_os("PATH").unwrap_or_default();
        let path = env::join_paths(ours.into_iter().chain(env::split_paths(&theirs)))?;
        let kept = ["TERM", "LANG", "EDITOR"].map(|name| Some((name, env::var_os(name)?)));
        let mut shell = Command::new("bash")
            .args(["--noprofile", "--norc"])
            .args(arguments)
            .current_dir(&self.scene.folder)
            .env_clear()
            .envs(kept.into_iter().flatten())
            .env("PATH", path)
            .env("HOME", &*self.home)
            .env("TMPDIR", &*self.home)
            .env("PS1", "playground$ ")
            .env("CHECKPOINT_DISABLE", "1")
            .env("KUBECONFIG", self.kubeconfig())
            .env("TF_CLI_CONFIG_FILE", &self.scene.cli_config)
            .spawn()
            .context("starting bash")?;
        let request = self.home.join("request");
        loop {
            if let Some(status) = shell.try_wait()? {
                return Ok(status);
            }
            if request.exists() {
                let error = (self.scene.populate)().err();
                let error = error.map(|it| format!("populate, which follows `tofu apply`: {it:#}"));
                self.home.write("error", error.unwrap_or_default())?;
                fs::remove_file(&request)?;
            }
            thread::sleep(Duration::from_millis(50));
        }
    }
}

struct Scene {
    /// First, so that the simulators stop before `populate` lets go of their cluster.
    _running: Box<dyn Any>,
    folder: PathBuf,
    cli_config: PathBuf,
    kubeconfig: PathBuf,
    cloud: Cloud,
    /// Makes what exists outside Terraform, and waits until the controllers have answered.
    populate: Box<dyn Fn() -> Result<()>>,
}

/// What each example but the whole cluster starts from.
struct Ground {
    cluster: Cluster,
    cloud: Cloud,
}

impl Ground {
    fn new(crds: impl IntoIterator<Item = Value>) -> Result<Self> {
        Ok(Self {
            cluster: Cluster::builder().crds(crds).start()?,
            cloud: Cloud::new()?,
        })
    }

    /// Its `populate` applies the example's `cluster.yaml`, if there is one, and then calls `settle`.
    fn scene(
        self,
        (example, provider): (&str, &Path),
        mut variables: Value,
        simulators: impl Any,
        settle: fn(&Cluster, &Cloud) -> Result<()>,
    ) -> Result<Scene> {
        let Self { cluster, cloud } = self;
        let kubeconfig = cluster.kubeconfig(cluster.provider())?;
        variables["kubeconfig"] = json!(kubeconfig);
        let stack = Stack::new(Cli::Tofu, provider)?.example(example, &variables)?;
        let manifests = stack.folder().join("cluster.yaml");
        Ok(Scene {
            folder: stack.folder().to_owned(),
            cli_config: stack.cli_config(),
            kubeconfig,
            cloud: cloud.clone(),
            _running: Box::new((simulators, stack)),
            populate: Box::new(move || {
                if manifests.exists() {
                    cluster.apply(&fs::read_to_string(&manifests)?)?;
                }
                settle(&cluster, &cloud)
            }),
        })
    }
}

fn git(example: &str) -> PathBuf {
    repository().join("examples").join(example).join("git")
}

fn application_cascade(example: &str, provider: &Path) -> Result<Scene> {
    let ground = Ground::new(sim::definitions())?;
    let simulators = (
        NodePool::serving(&ground.cluster, &["gitops"]).start()?,
        argocd::start(&ground.cluster, "gitops/argocd", &git(example))?,
    );
    ground.scene((example, provider), json!({}), simulators, |api, cloud| {
        eventually("Argo CD has deployed the Service", || {
            api.exists("services", "shop/checkout")
        })?;
        let ingress = json!([{ "hostname": "checkout.elb.example.test" }]);
        let status = json!({ "loadBalancer": { "ingress": ingress } });
        api.patch_status("services", "shop/checkout", &status)?;
        cloud.create("load-balancer/checkout")
    })
}

fn argocd_hub(example: &str, provider: &Path) -> Result<Scene> {
    let ground = Ground::new(sim::definitions())?;
    let simulators = (
        NodePool::serving(&ground.cluster, &["argocd"]).start()?,
        argocd::start(&ground.cluster, "argocd/argocd", &git(example))?,
        crossplane::start_network(&ground.cluster, &ground.cloud),
    );
    ground.scene((example, provider), json!({}), simulators, |api, cloud| {
        eventually("Argo CD has deployed the add-ons", || {
            Ok(api.names("configmaps", "argocd")?.len() == 4)
        })?;
        cloud.wait_for(11)
    })
}

fn demo(example: &str, provider: &Path) -> Result<Scene> {
    let cluster = Cluster::start()?;
    let namespace = cluster.namespace("demo")?;
    let pool = NodePool::serving(&cluster, &[&namespace])
        .termination(seconds(2))
        .managed_by_terraform()
        .start()?;
    let operator = Operator::start_with(
        &cluster,
        &format!("{namespace}/widget-operator"),
        Operator::EXAMPLE_GROUP,
        Duration::from_millis(300),
    )?;
    let variables = json!({ "namespace": namespace, "pool_folder": pool.folder() });
    let cloud = operator.cloud.clone();
    Ground { cluster, cloud }.scene(
        (example, provider),
        variables,
        (operator, pool),
        |_, cloud| cloud.wait_for(3),
    )
}

fn eks_addons(example: &str, provider: &Path) -> Result<Scene> {
    let ground = Ground::new(aws::kinds().iter().map(Crd::definition))?;
    let Ground { cluster, cloud } = &ground;
    let pool = NodePool::serving(cluster, &["kube-system"])
        .managed_by_terraform()
        .start()?;
    let variables = json!({ "pool_folder": pool.folder(), "dns_settle": "3s" });
    let simulators = (
        aws::start_load_balancers(cluster, "kube-system/aws-load-balancer-controller", cloud),
        aws::start_ebs(cluster, "kube-system/ebs-csi-controller", cloud),
        aws::start_external_dns(cluster, "kube-system/external-dns", seconds(2), cloud),
        aws::start_karpenter(cluster, "kube-system/karpenter", cloud),
        NodePool::serving(cluster, &["shop"]).start()?,
        pool,
    );
    ground.scene((example, provider), variables, simulators, |_, cloud| {
        cloud.wait_for(13)
    })
}

fn flux_tenant(example: &str, provider: &Path) -> Result<Scene> {
    let ground = Ground::new(flux::kinds().iter().map(Crd::definition))?;
    let Ground { cluster, cloud } = &ground;
    let simulators = (
        flux::start_helm(cluster, "flux-system/helm-controller", &["tenants"], cloud),
        NodePool::serving(cluster, &["flux-system"]).start()?,
    );
    let variables = json!({ "tenant": "red" });
    ground.scene((example, provider), variables, simulators, |_, cloud| {
        cloud.wait_for(4)
    })
}

fn kueue(example: &str, provider: &Path) -> Result<Scene> {
    let ground = Ground::new([])?;
    let pool = NodePool::serving(&ground.cluster, &["kueue-system"])
        .termination(seconds(1))
        .managed_by_terraform()
        .start()?;
    let variables = json!({ "pool_folder": pool.folder() });
    let simulators = (
        kueue::start(&ground.cluster),
        NodePool::serving(&ground.cluster, &["research"]).start()?,
        pool,
    );
    ground.scene((example, provider), variables, simulators, |cluster, _| {
        eventually("both queued Jobs have a Workload", || {
            Ok(cluster.list(kueue::WORKLOADS, "research")?.len() == 2)
        })?;
        // The garbage collector would take up to 30 s to learn of Workloads.
        cluster.restart_controller_manager()
    })
}

fn pre_delete_hook(example: &str, provider: &Path) -> Result<Scene> {
    let ground = Ground::new(policy::kinds().iter().map(Crd::definition))?;
    let Ground { cluster, cloud } = &ground;
    let simulators = (
        policy::start(cluster, "policies/config-policy-controller", cloud),
        NodePool::serving(cluster, &["policies"])
            .run_to_completion(policy::trigger_uninstall)
            .start()?,
    );
    ground.scene((example, provider), json!({}), simulators, |_, cloud| {
        cloud.wait_for(3)
    })
}

fn whole_cluster(_: &str, provider: &Path) -> Result<Scene> {
    let variables = json!({ "helm_timeout": 60 });
    let example = WholeCluster::start(Cli::Tofu, provider, variables, Duration::from_millis(200))?;
    let example = Rc::new(example);
    Ok(Scene {
        folder: example.stack.folder().to_owned(),
        cli_config: example.stack.cli_config(),
        kubeconfig: example.cluster.kubeconfig(example.cluster.provider())?,
        cloud: example.cloud.clone(),
        _running: Box::new(example.clone()),
        populate: Box::new(move || example.populate(&["blog", "shop"])),
    })
}
