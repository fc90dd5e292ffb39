//! Cases that must end the same way on the simulated Kueue and on the real one. The module that
//! includes this one has the `bed()` that says which.

mod behaviour;
mod destroy;
mod jobs;

use std::fs;
use std::path::PathBuf;

use super::bed;
use crate::support::*;

const QUEUES: &str = "
{apiVersion: v1, kind: Namespace, metadata: {name: research}}
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: default}}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: research}
spec:
  namespaceSelector: {}
  resourceGroups:
    - coveredResources: [cpu]
      flavors: [{name: default, resources: [{name: cpu, nominalQuota: 1}]}]
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: main, namespace: research}
spec: {clusterQueue: research}
";

/// A cluster that is ready for Kueue.
pub struct Bed {
    pub _simulator: Option<Controller>,
    /// Runs Kueue, and is Terraform's to create and destroy.
    pub system: Box<dyn Pool>,
    /// Runs the pods of the namespace `research`, and stays.
    pub workers: Box<dyn Pool>,
    pub chart: PathBuf,
    pub values: Value,
    pub cluster: Cluster,
}

impl Bed {
    /// Applies the manual's example with a guard, after `edit`. Its provider block is the README's.
    fn install(&self, cli: Cli, edit: impl FnOnce(String) -> Result<String>) -> Result<Stack> {
        let opening = first_example("README.md")?;
        let (providers, _) = opening.split_once("\nresource ").context("no resource")?;
        let guard = first_example("docs/guides/ordering.md")?;
        self.apply(cli, edit(providers.to_owned() + &guard)?)
    }

    /// Applies the README's opening example, which has a `teardown_cluster`.
    fn install_for_whole_cluster(&self, cli: Cli) -> Result<Stack> {
        self.apply(cli, first_example("README.md")?)
    }

    /// Fills in what the example leaves open, applies it, and makes the queue `research/main`.
    fn apply(&self, cli: Cli, mut example: String) -> Result<Stack> {
        let stack = stack(cli, &self.cluster)?;
        let kubeconfig = self.cluster.kubeconfig_json(self.cluster.provider());
        let outputs = json!({
            "id": "cluster",
            "endpoint": kubeconfig.text("/clusters/0/cluster/server").trim_start_matches("https://"),
            "master_auth": [{"cluster_ca_certificate": kubeconfig.text("/clusters/0/cluster/certificate-authority-data")}],
        });
        let gke = format!("resource \"terraform_data\" \"cluster\" {{ input = {outputs} }}\n");
        example = example.replace(
            "google_container_cluster.this",
            "terraform_data.cluster.output",
        );
        let credential = json!({"apiVersion": "client.authentication.k8s.io/v1beta1",
            "kind": "ExecCredential", "status": {"token": self.cluster.provider().token}});
        let plugin = format!("\"echo\"\nargs = [{:?}]", credential.to_string());
        for (printed, ours) in [
            ("google_container_node_pool.system", "module.pool"),
            ("\"gke-gcloud-auth-plugin\"", &plugin),
            ("# ...", &self.release_arguments()),
        ] {
            example = replace_once(&example, printed, ours)?;
        }
        let admin = self.cluster.kubeconfig(&self.cluster.admin())?;
        let helm = format!(
            "provider \"helm\" {{\n  kubernetes = {{\n    config_path = {admin:?}\n  }}\n}}\n"
        );
        stack.file("main.tf", &example)?;
        stack.file("cluster.tf", &(gke + &helm + &self.system.hcl()))?;
        stack.init().succeeds()?;
        stack.apply().succeeds()?;
        eventually("Kueue accepts its queues", || {
            self.cluster.apply(QUEUES).map(|_| true)
        })?;
        // As on any cluster where Kueue is older than 30 s, the garbage collector knows Workloads.
        self.cluster.restart_controller_manager()?;
        Ok(stack)
    }

    fn release_arguments(&self) -> String {
        format!(
            r#"name             = "kueue"
               namespace        = "kueue-system"
               create_namespace = true
               chart            = {:?}
               values           = [{:?}]"#,
            self.chart,
            self.values.to_string()
        )
    }
}

fn first_example(page: &str) -> Result<String> {
    let text = fs::read_to_string(repository().join(page))?;
    let block = text
        .split("```terraform\n")
        .nth(1)
        .and_then(|rest| rest.split("```").next());
    Ok(block.context("the page lacks an example")?.to_owned())
}

fn replace_once(example: &str, printed: &str, ours: &str) -> Result<String> {
    ensure!(
        example.matches(printed).count() == 1,
        "the manual's example should have {printed:?} once:\n{example}"
    );
    Ok(example.replace(printed, ours))
}
