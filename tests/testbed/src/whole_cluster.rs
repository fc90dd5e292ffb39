//! `examples/whole-cluster` on a cluster of its own, with a simulator for each of its controllers.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::real::ArgoCd;
use crate::sim::{argocd, aws, cert_manager, cnpg, external, keda, kueue, snapshots};
use crate::{Cli, Cloud, Cluster, Controller, NodePool, Object, Stack, eventually, repository};

/// The cloud resources behind what is made outside Terraform.
const BY_HAND: [&str; 24] = [
    "attachment/orders-orders-1",
    "attachment/telemetry-data-broker-0",
    "bucket/invoices",
    "cluster/edge.example.test/Deployment/storefront",
    "cluster/edge.example.test/Service/storefront",
    "disk/orders-orders-1",
    "disk/telemetry-data-broker-0",
    "disk/telemetry-scratch",
    "instance-profile/default",
    "instance-profile/storage",
    "instance/batch-1",
    "instance/general-1",
    "instance/stateful-1",
    "load-balancer/mqtt",
    "load-balancer/orders-external",
    "load-balancer/wiki",
    "mailbox/support",
    "scaledjobs.keda.sh/ingest",
    "snapshot/orders-nightly",
    "targets/k8s-mqtt",
    "targets/k8s-orders-external",
    "targets/k8s-wiki",
    "targets/legacy",
    "triggerauthentications.keda.sh/queue",
];

/// The example, initialised and not yet applied. Helm too acts as the cluster's provider identity.
pub struct WholeCluster {
    _controllers: Vec<Controller>,
    argo_cd: GitOps,
    /// The pool that Terraform owns, where the controllers run.
    pub pool: NodePool,
    /// The copy of the example.
    pub stack: Stack,
    /// What the controllers have made. It sets their clean-up times too.
    pub cloud: Cloud,
    /// The control plane.
    pub cluster: Cluster,
}

enum GitOps {
    Simulated { _controller: Controller },
    Real(ArgoCd),
}

impl WholeCluster {
    /// The backup, and what Argo CD deploys to the second cluster. No teardown may remove these.
    pub const OUT_OF_BOUNDS: [&str; 3] = [
        "cluster/edge.example.test/Deployment/storefront",
        "cluster/edge.example.test/Service/storefront",
        "snapshot/orders-nightly",
    ];

    /// Starts the cluster and the simulators. `variables` are the example's own, and any deleted pod
    /// takes `termination` to end.
    pub fn start(
        cli: Cli,
        provider: &Path,
        mut variables: Value,
        termination: Duration,
    ) -> Result<Self> {
        let (cluster, cloud) = (Cluster::start()?, Cloud::new()?);
        cloud.set_clean_up("pod", termination);
        let pool = NodePool::serving(&cluster, &[""])
            .termination(termination)
            .managed_by_terraform()
            .start()?;
        variables["kubeconfig"] = json!(cluster.kubeconfig(cluster.provider())?);
        variables["pool_folder"] = json!(pool.folder());
        Ok(Self {
            _controllers: controllers(&cluster, &cloud)?,
            argo_cd: GitOps::Simulated {
                _controller: argocd::start_hub(
                    &cluster,
                    "argocd/argocd-application-controller",
                    &path("git"),
                    &cloud,
                )?,
            },
            stack: Stack::new(cli, provider)?.example("whole-cluster", &variables)?,
            pool,
            cloud,
            cluster,
        })
    }

    /// Puts the real Argo CD in the simulator's place. It has no second cluster to deploy to.
    pub fn with_real_argo_cd(mut self) -> Result<Self> {
        for definition in ArgoCd::definitions()? {
            self.cluster.apply_json(&definition)?;
        }
        self.argo_cd = GitOps::Real(ArgoCd::start(&self.cluster, "argocd", &path("git"))?);
        Ok(self)
    }

    /// Takes the `teardown_cluster` block out of the configuration.
    pub fn remove_block(&self) -> Result<()> {
        Ok(fs::remove_file(self.stack.folder().join("teardown.tf"))?)
    }

    /// Applies the example, and then [`WholeCluster::populate`]s it.
    pub fn apply(&self) -> Result<()> {
        self.stack.apply().succeeds()?;
        self.populate(&["blog", "shop"])
    }

    /// Makes what exists outside Terraform, and waits until the controllers have made everything
    /// for that and for the releases of these apps.
    pub fn populate(&self, apps: &[&str]) -> Result<()> {
        let files = ["argocd", "snapshots", "nodes", "queues", "teams"];
        let files = files.map(|name| format!("by-hand/{name}.yaml"));
        for file in ["git/argocd.yaml".to_owned()].iter().chain(&files) {
            let mut manifests = fs::read_to_string(path(file))?;
            if let GitOps::Real(real) = &self.argo_cd {
                manifests = real.localized(&manifests);
            }
            // Kueue's webhook answers some time after its pod is ready.
            eventually(&format!("{file} is applied"), || {
                self.cluster.apply(&manifests).map(|_| true)
            })?;
        }
        // The garbage collector must know every CRD, as on a cluster that is older than 30 s.
        self.cluster.restart_controller_manager()?;

        let mut expected: Vec<_> = apps.iter().flat_map(|app| resources_of(app)).collect();
        expected.extend(BY_HAND.map(String::from));
        expected
            .retain(|it| !(it.starts_with("cluster/") && matches!(self.argo_cd, GitOps::Real(_))));
        expected.sort();
        eventually("the controllers have made everything", || {
            let found = self.cloud.resources()?;
            ensure!(found == expected, "the cloud has {found:?}");
            self.is_settled()
        })
    }

    /// Whether all that leaves no trace in the cloud has happened too.
    fn is_settled(&self) -> Result<bool> {
        let all = |kind, is_done: fn(&Value) -> bool| {
            let objects = self.cluster.list(kind, "")?;
            objects
                .first()
                .with_context(|| format!("there are no {kind}"))?;
            match objects.iter().find(|it| !is_done(it)) {
                Some(late) => anyhow::bail!("{} of the {kind} is not ready", late.key()),
                None => Ok(true),
            }
        };
        all(kueue::WORKLOADS, |it| it.has_condition("Admitted"))?;
        all("jobs.batch", |it| it["status"]["ready"] == 1)?;
        all("pods", |it| it.has_condition("Ready"))?;
        all("persistentvolumeclaims", |it| {
            it["status"]["phase"] == "Bound"
        })?;
        all(cnpg::DATABASES, |it| !it.finalizers().is_empty())?;
        all(argocd::APPLICATIONS, |it| it["status"].is_object())
    }
}

fn path(file: &str) -> PathBuf {
    repository().join("examples/whole-cluster").join(file)
}

fn resources_of(app: &str) -> [String; 6] {
    [
        format!("attachment/{app}-data-{app}-cache-0"),
        format!("disk/{app}-data-{app}-cache-0"),
        format!("load-balancer/{app}"),
        format!("scaledobjects.keda.sh/{app}"),
        format!("targets/k8s-{app}"),
        format!("txt/{app}"),
    ]
}

fn controllers(cluster: &Cluster, cloud: &Cloud) -> Result<Vec<Controller>> {
    Ok(vec![
        aws::start_load_balancers(cluster, "kube-system/aws-load-balancer-controller", cloud),
        aws::start_ebs(cluster, "kube-system/ebs-csi-controller", cloud),
        aws::start_karpenter(cluster, "kube-system/karpenter", cloud),
        kueue::start(cluster),
        keda::start_in(cluster, "keda/keda-operator", cloud),
        cert_manager::start_in(cluster, "cert-manager/cert-manager", cloud),
        cnpg::start(cluster, "cnpg-system/cloudnative-pg"),
        external::start(
            cluster,
            "mail/postmaster",
            "mailboxes.mail.example.test",
            "mail.example.test/close",
            cloud,
        ),
        external::start(
            cluster,
            "ack-system/ack-s3-controller",
            "buckets.s3.services.k8s.aws",
            "finalizers.s3.services.k8s.aws/Bucket",
            cloud,
        ),
        snapshots::start(cluster, "kube-system/snapshot-controller", cloud),
    ])
}
