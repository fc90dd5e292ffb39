//! `clean` on random clusters, judged by a model that shares no code with the product.
//!
//! `draw` has all that a seed can choose, `verdict` has the checks, and `doctored` shows that each
//! can fail. It does not cover Argo CD, Flux, nodes, Helm's records, faults or missing rights.

mod cases;
mod doctored;
mod draw;
mod history;
mod manifests;
mod model;
mod operators;
mod scenario;
mod verdict;
mod world;

use std::collections::BTreeMap;
use std::{env, fs};

use model::Model;
use scenario::Scenario;
use world::World;

use crate::support::*;

/// Each seed reads the whole audit log, so a cluster is not used for ever.
const SEEDS_OF_A_CLUSTER: usize = 50;

pub fn seeds(default: &str) -> Result<Vec<u64>> {
    let range = env::var("TEARDOWN_TEST_SEEDS").unwrap_or(default.into());
    let (first, end) = range
        .split_once("..")
        .context("TEARDOWN_TEST_SEEDS must look like 0..200")?;
    let seeds = Vec::from_iter(first.parse()?..end.parse()?);
    ensure!(!seeds.is_empty(), "there is no seed in {range}");
    Ok(seeds)
}

fn clean(cluster: &Cluster, scenario: &Scenario) -> Result<(Output, Value)> {
    let files = Scratch::new("seeded")?;
    let output = Invocation::of(BINARY)
        .args(["clean", "--yes"])
        .env("TEARDOWN_TIMEOUT", "45s")
        .args(scenario.arguments.words())
        .arg("--catalog-file")
        .arg(files.write("catalog.yaml", manifests::catalog(scenario).to_string())?)
        .arg("--report")
        .arg(files.join("report.json"))
        .arg("--kubeconfig")
        .arg(cluster.kubeconfig(cluster.provider())?)
        .run()?;
    let report = match fs::read(files.join("report.json")) {
        Err(_) if output.code != Some(0) => Value::Null,
        read => serde_json::from_slice(&read.context("no report")?)?,
    };
    Ok((output, report))
}

#[test]
fn no_promise_breaks_on_random_clusters() -> Result<()> {
    let (mut totals, mut broken) = (BTreeMap::<_, usize>::new(), Vec::new());
    for seeds in seeds("0..4")?.chunks(SEEDS_OF_A_CLUSTER) {
        let world = World::start()?;
        doctored::assert_is_reckless(&world.play(doctored::scenario(), doctored::reckless_run)?);
        for seed in seeds {
            let scenario = cases::scenario(*seed);
            let about = format!("seed {seed}: {scenario}");
            let history = world.play(scenario, clean).context(about)?;
            let checks = verdict::broken(&history);
            for (check, why) in &checks {
                eprintln!("seed {seed} broke {check}: {why}");
            }
            if !checks.is_empty() {
                eprintln!("{history}\n");
                broken.push(*seed);
            }
            let is_avoidable = Model::of(&history.scenario).circle().is_empty();
            let refusal = (
                "runs that failed for a circle of top owners alone",
                !history.succeeded() && is_avoidable && checks.is_empty(),
            );
            let facts = cases::of(&history.scenario).chain([refusal]);
            for (what, count) in (facts.map(|(what, is)| (what, is.into()))).chain(history.counts())
            {
                *totals.entry(what).or_default() += count;
            }
        }
    }
    println!("{totals:#?}");
    ensure!(broken.is_empty(), "these seeds broke a promise: {broken:?}");
    Ok(())
}
