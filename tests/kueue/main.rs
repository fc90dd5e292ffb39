//! The cases that `make test` runs on a simulated Kueue, on the real one. `make test-kueue` runs
//! them, as root. See docs/testing.md.

#[macro_use]
#[path = "../e2e/stacks.rs"]
mod support;

mod cases;

use std::path::PathBuf;

use support::*;

fn path_in(variable: &str, what: &str) -> Result<PathBuf> {
    let path = std::env::var_os(variable);
    let path = path.with_context(|| format!("set {variable} to {what}; see docs/testing.md"))?;
    std::fs::canonicalize(&path).with_context(|| format!("{variable} is {path:?}"))
}

fn bed() -> Result<cases::Bed> {
    let chart = path_in("KUEUE_CHART", "Kueue's Helm chart")?;
    let manager = path_in("KUEUE_MANAGER", "a statically linked Kueue manager")?;
    let image = real::Image::of_program("manager", &manager)?;
    let name = image.to_string();
    let (repository, tag) = name.split_once(':').context("no tag")?;
    // The chart's probes allow 1 s, which a busy machine overruns.
    let values = json!({ "controllerManager": {
        "nodeSelector": { "pool": "system" },
        "manager": { "image": { "repository": repository, "tag": tag, "pullPolicy": "Never" } },
        "readinessProbe": { "initialDelaySeconds": 1, "periodSeconds": 2, "timeoutSeconds": 10 },
        "livenessProbe": { "timeoutSeconds": 10 },
    } });
    let cluster = Cluster::builder().for_real_nodes().start()?;
    let system = real::NodePool::named(&cluster, "system").image(&image);
    Ok(cases::Bed {
        _simulator: None,
        system: Box::new(system.managed_by_terraform().start()?),
        workers: Box::new(real::NodePool::named(&cluster, "workers").start()?),
        chart,
        values,
        cluster,
    })
}
