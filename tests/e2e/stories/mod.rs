//! The stories under `examples`, and the recipes, against simulated controllers.

mod application_cascade;
mod argocd_hub;
mod eks;
mod flux_tenant;
mod kueue;
mod pre_delete_hook;
mod recipes;
mod record;

use std::fs;
use std::path::PathBuf;
use std::sync::LazyLock;

use crate::golden;
use crate::support::*;
use record::{History, Reports};

/// These tests use real API groups and fixed names, so they share a cluster among themselves only.
fn cluster() -> Result<Cluster> {
    static CLUSTER: LazyLock<Result<Cluster>> = LazyLock::new(own_cluster);
    CLUSTER
        .as_ref()
        .map_err(|error| anyhow::anyhow!("{error:#}"))?
        .with_new_provider()
}

/// For a story with a golden report, which another's nodes or workloads would change.
fn own_cluster() -> Result<Cluster> {
    Cluster::builder().crds(sim::definitions()).start()
}

fn example_path(name: &str, file: &str) -> PathBuf {
    repository().join("examples").join(name).join(file)
}

/// A copy of an example that points at `cluster`. Helm too acts as the cluster's provider.
fn example(cli: Cli, name: &str, cluster: &Cluster, mut variables: Value) -> Result<Stack> {
    variables["kubeconfig"] = json!(cluster.kubeconfig(cluster.provider())?);
    Stack::new(cli, BINARY)?.example(name, &variables)
}

/// Creates what exists outside the example's Terraform.
fn populate(cluster: &Cluster, name: &str) -> Result<()> {
    cluster
        .apply(&fs::read_to_string(example_path(name, "cluster.yaml"))?)
        .map(drop)
}

fn wait_for_names(cluster: &Cluster, kind: &str, namespace: &str, names: &[&str]) -> Result<()> {
    eventually(&format!("the {kind} are {names:?}"), || {
        Ok(cluster.names(kind, namespace)? == names)
    })
}
