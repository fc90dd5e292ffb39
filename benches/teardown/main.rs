//! Measures a release build beside its rivals on the real control plane: `make bench`.
//! The first argument is the binary; any others name the cases to run.

mod bad_night;
mod blocked;
mod check;
mod contention;
mod crowded;
mod footprint;
mod many_kinds;
mod measure;
mod throughput;
mod whole_cluster;

use std::path::{Path, PathBuf};

use testbed::{Context, Result, ensure};

type Case = fn(&Path) -> Result<()>;

const CASES: &[(&str, Case)] = &[
    ("start", footprint::start),
    ("check", check::run),
    ("shared", footprint::sharing),
    ("state", footprint::state_size),
    ("large", throughput::large_objects),
    ("50000", |binary| throughput::stuck(binary, 50_000, 1)),
    ("10000", |binary| throughput::stuck(binary, 10_000, 1)),
    ("1000", |binary| throughput::stuck(binary, 1_000, 5)),
    ("far", throughput::far_away),
    ("neighbour", contention::neighbour),
    ("throttled", contention::throttled),
    ("hot", contention::hot_object),
    ("kubectl", |_| throughput::kubectl_loops()),
    ("latency", blocked::latency),
    ("idle", blocked::idle_requests),
    ("kinds", many_kinds::run),
    ("plans", crowded::plans),
    ("namespaces", crowded::namespaces),
    ("cluster-plan", crowded::cluster_plan),
    ("cluster", whole_cluster::example),
    ("empty", whole_cluster::empty),
    ("night", bad_night::dead_pool),
    ("balancers", bad_night::one_at_a_time),
];

fn main() -> Result<()> {
    let mut arguments = std::env::args()
        .skip(1)
        .filter(|argument| !argument.starts_with("--"));
    let binary =
        PathBuf::from(arguments.next().context("run this through `make bench`")?).canonicalize()?;
    let chosen: Vec<_> = arguments.collect();
    for name in &chosen {
        ensure!(
            CASES.iter().any(|case| case.0 == name),
            "no case {name}; choose from {:?}",
            Vec::from_iter(CASES.iter().map(|case| case.0))
        );
    }
    println!("| work | teardown | rivals |\n|---|---|---|");
    let mut cases = CASES
        .iter()
        .filter(|(name, _)| chosen.is_empty() || chosen.iter().any(|it| it == name));
    cases.try_for_each(|(name, case)| case(&binary).with_context(|| format!("the case {name}")))
}
