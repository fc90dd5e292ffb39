//! Random objects, plans and faults, judged from the audit log and the final state. See docs/faults.md.

mod scenario;
mod verdict;

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use scenario::{SERVED, Scenario};
use verdict::{History, Release};

use crate::support::*;

const AT_ONCE: usize = 16;
const DEFAULT_SEEDS: Range<u64> = 0..8;

/// `TEARDOWN_CHAOS_SEEDS=17..18` repeats one seed.
fn seeds() -> Result<Range<u64>> {
    let Ok(seeds) = std::env::var("TEARDOWN_CHAOS_SEEDS") else {
        return Ok(DEFAULT_SEEDS);
    };
    let (first, end) = seeds
        .split_once("..")
        .context("TEARDOWN_CHAOS_SEEDS must look like 0..200")?;
    Ok(first.parse()?..end.parse()?)
}

#[test]
fn no_promise_breaks_under_random_faults() -> Result<()> {
    let widgets = Cluster::shared()?.crd("Widget")?;
    let (queue, results) = (Mutex::new(seeds()?), Mutex::new(BTreeMap::new()));
    let next = || queue.lock().unwrap().next();
    std::thread::scope(|scope| {
        for _ in 0..AT_ONCE {
            scope.spawn(|| {
                while let Some(seed) = next() {
                    let result = play(seed, &widgets);
                    results.lock().unwrap().insert(seed, result);
                }
            });
        }
    });
    let (mut totals, mut broken) = (BTreeMap::<_, usize>::new(), Vec::new());
    for (seed, result) in results.into_inner()? {
        match result {
            Ok(counts) => counts
                .into_iter()
                .for_each(|(what, count)| *totals.entry(what).or_default() += count),
            Err(error) => {
                eprintln!("seed {seed}: {error:#}\n");
                broken.push(seed);
            }
        }
    }
    println!("{totals:#?}");
    ensure!(broken.is_empty(), "these seeds broke a promise: {broken:?}");
    if seeds()?.count() >= DEFAULT_SEEDS.count() {
        for what in [
            "runs that succeeded",
            "runs that failed",
            "deletes",
            "forces",
            "faults",
        ] {
            ensure!(totals[what] > 0, "the seeds prove nothing without {what}");
        }
    }
    Ok(())
}

fn play(seed: u64, widgets: &Crd) -> Result<Vec<(&'static str, usize)>> {
    let cluster = Cluster::shared()?;
    let scenario = Scenario::create(seed, &cluster, widgets)?;
    let proxy = FaultProxy::start(&cluster)?;
    proxy.inject_randomly(seed, scenario.fault_rate);
    let releases = Arc::<Mutex<Vec<Release>>>::default();
    let operator = operator(&cluster, &scenario, releases.clone());

    let files = Scratch::new("chaos")?;
    let (plan, report) = (
        files.write("plan.json", scenario.plan().to_string())?,
        files.join("report.json"),
    );
    let run = Invocation::of(BINARY)
        .args(["run", "--yes"])
        .arg(plan)
        .arg("--report")
        .arg(&report);
    let run = run
        .arg("--kubeconfig")
        .arg(proxy.kubeconfig()?)
        .limit(seconds(180));
    let started = Timestamp::now();
    let output = run.run()?;
    let ended = Timestamp::now();
    drop(operator);

    let mut remaining = Vec::new();
    for (kind, namespace) in scenario.collections() {
        remaining.extend(cluster.list(&kind, &namespace)?);
    }
    let history = History {
        started,
        ended,
        code: output.code,
        report: serde_json::from_slice(
            &std::fs::read(report).with_context(|| format!("no report:\n{output}"))?,
        )?,
        writes: cluster.writes()?,
        releases: releases.lock().unwrap().clone(),
        remaining,
    };
    history
        .judge(&scenario)
        .with_context(|| format!("{}\n{output}\n{:?}", scenario.plan(), proxy.faults()))?;
    let granted = |verb| {
        history
            .writes
            .iter()
            .filter(|write| write.verb == verb && write.status < 300)
            .count()
    };
    Ok(vec![
        ("runs that succeeded", usize::from(output.code == Some(0))),
        ("runs that failed", usize::from(output.code != Some(0))),
        ("objects", scenario.things.len()),
        ("requests", proxy.calls().len()),
        ("faults", proxy.faults().len()),
        ("deletes", granted("delete")),
        ("forces", granted("patch")),
    ])
}

/// Clears [`SERVED`] from each object once that has been terminating for the object's own delay.
fn operator(
    cluster: &Cluster,
    scenario: &Scenario,
    releases: Arc<Mutex<Vec<Release>>>,
) -> Controller {
    let collections = scenario.collections();
    let delays: BTreeMap<_, _> = scenario
        .things
        .iter()
        .map(|thing| (thing.uid.clone(), thing.cleanup))
        .collect();
    let mut due = BTreeMap::new();
    Controller::start(cluster, move |view| {
        for (kind, namespace) in &collections {
            for object in view.watched(kind, namespace)? {
                if !object.is_terminating() || !object.finalizers().contains(&SERVED) {
                    continue;
                }
                let (uid, began) = (object.uid().to_owned(), Timestamp::now());
                if began >= *due.entry(uid.clone()).or_insert(began + delays[&uid]) {
                    view.remove_finalizer(&object, SERVED)?;
                    releases.lock().unwrap().push(Release {
                        uid,
                        began,
                        ended: Timestamp::now(),
                    });
                }
            }
        }
        Ok(())
    })
}
