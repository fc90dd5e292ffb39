//! Random objects, plans and faults, judged from the audit log and the final state.
//!
//! Each seed makes up steps, objects and rights (`scenario`). A proxy breaks some of the requests,
//! and some seeds restart the API server. A model that shares no code with the provider then applies
//! the checks in `verdict`. Faults depend on timing, so a repeated seed is similar, not identical.
//!
//! It does not cover repairs, Helm releases, pods, objects that own each other, or requests that
//! hang. It allows the loss of an object whose kind the user may not list. Run `make chaos-sabotage`
//! on an idle machine, since on a busy one even a faulty build forces late.

mod cases;
mod history;
mod model;
mod play;
mod scenario;
mod verdict;
mod world;

use std::collections::BTreeMap;
use std::env;
use std::sync::Mutex;
use std::thread::{ScopedJoinHandle, scope};

use history::History;
use play::Play;
use scenario::Scenario;
use world::World;

use crate::support::*;

const AT_ONCE: usize = 12;
const DEFAULT_SEEDS: usize = 8;
const SEEDS_OF_A_CASE: usize = 4;
const ACTIVITY: [&str; 6] = [
    "runs that succeeded",
    "runs that failed",
    "runs that met a restart",
    "deletes",
    "forces",
    "faults",
];

type Results = Vec<(u64, Result<History>)>;

/// The seeds, and the counts that they prove nothing without.
fn seeds() -> Result<(Vec<u64>, Vec<&'static str>)> {
    let names = cases::names();
    if let Ok(case) = env::var("TEARDOWN_CHAOS_CASE") {
        let turn = names.iter().position(|it| *it == case);
        let seeds = (turn.context("no such case")? as u64..).step_by(cases::ROUND as usize);
        return Ok((seeds.take(SEEDS_OF_A_CASE).collect(), Vec::new()));
    }
    let range = env::var("TEARDOWN_CHAOS_SEEDS").unwrap_or(format!("0..{DEFAULT_SEEDS}"));
    let (first, end) = range
        .split_once("..")
        .context("TEARDOWN_CHAOS_SEEDS must look like 0..200")?;
    let seeds: Vec<u64> = (first.parse()?..end.parse()?).collect();
    let turns = seeds.iter().map(|seed| (seed % cases::ROUND) as usize);
    let mut needed: Vec<_> = turns.filter_map(|turn| names.get(turn).copied()).collect();
    if names[..DEFAULT_SEEDS].iter().all(|it| needed.contains(it)) {
        needed.extend(ACTIVITY);
    }
    Ok((seeds, needed))
}

#[test]
fn no_promise_breaks_under_random_faults() -> Result<()> {
    let (seeds, needed) = seeds()?;
    let world = World::start()?;
    let scenarios = seeds.into_iter().map(cases::scenario);
    let (mut restarting, calm): (Vec<_>, Vec<_>) = scenarios.partition(|it| it.restarts);
    let mut results = play_each(&world, calm);
    while !restarting.is_empty() {
        let batch = restarting.split_off(restarting.len().saturating_sub(AT_ONCE));
        results.extend(play_through_a_restart(&world, batch)?);
    }

    let (mut totals, mut broken) = (BTreeMap::<_, usize>::new(), Vec::new());
    for (seed, history) in results {
        let history = match history {
            Ok(history) => history,
            Err(error) => {
                eprintln!("seed {seed} could not be judged: {error:#}\n");
                broken.push(seed);
                continue;
            }
        };
        let checks = verdict::broken(&history);
        for check in &checks {
            eprintln!("seed {seed} broke {check}");
        }
        if !checks.is_empty() {
            eprintln!("{history}\n");
            broken.push(seed);
        }
        let mut counts = history.counts();
        counts.push(("steps that lag excused", verdict::excused(&history)));
        let cases = cases::of(&history.scenario).into_iter();
        counts.extend(cases.map(|(case, is)| (case, is.into())));
        for (what, count) in counts {
            *totals.entry(what).or_default() += count;
        }
    }
    println!("{totals:#?}");
    ensure!(broken.is_empty(), "these seeds broke a promise: {broken:?}");
    for what in needed {
        ensure!(totals[what] > 0, "the seeds prove nothing without {what}");
    }
    Ok(())
}

fn play_each(world: &World, scenarios: Vec<Scenario>) -> Results {
    let (queue, results) = (Mutex::new(scenarios.into_iter()), Mutex::new(Vec::new()));
    let next = || queue.lock().unwrap().next();
    let play = |scenario| {
        let play = Play::prepare(world, scenario)?;
        let ran = play.run()?;
        play.history(ran)
    };
    scope(|scope| {
        for _ in 0..AT_ONCE {
            scope.spawn(|| {
                while let Some(scenario) = next() {
                    let (seed, result) = (scenario.seed, play(scenario));
                    results.lock().unwrap().push((seed, result));
                }
            });
        }
    });
    results.into_inner().unwrap()
}

/// The seeds share one restart, which comes once each has begun to write or to wait.
fn play_through_a_restart(world: &World, batch: Vec<Scenario>) -> Result<Results> {
    let prepare = |scenario| Play::prepare(world, scenario);
    let plays: Vec<_> = batch.into_iter().map(prepare).collect::<Result<_>>()?;
    let runs = scope(|scope| {
        let runs = Vec::from_iter(plays.iter().map(|play| scope.spawn(|| play.run())));
        let has_begun = |(play, run): (&Play, &ScopedJoinHandle<_>)| {
            let calls = play.proxy.calls();
            run.is_finished() || calls.iter().any(|it| it.is_watch() || it.is_write())
        };
        eventually_within(seconds(180), "every run has begun", || {
            Ok(plays.iter().zip(&runs).all(has_begun))
        })?;
        world.restart()?;
        Result::<Vec<_>>::Ok(runs.into_iter().map(|it| it.join().unwrap()).collect())
    })?;
    let finish = |(play, ran): (Play, Result<_>)| {
        (play.scenario.seed, ran.and_then(|ran| play.history(ran)))
    };
    Ok(plays.into_iter().zip(runs).map(finish).collect())
}
