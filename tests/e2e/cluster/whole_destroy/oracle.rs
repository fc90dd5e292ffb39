//! Promises 10 and 11 of docs/guides/safety.md, against Terraform alone: each stack is destroyed with
//! the block and without it.
//!
//! With it, the destroy must pass where the other did, or stop before any write with a line that
//! then works. It must leak nothing more, kept data aside, and under `keep` lose no data.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;

use super::scenario::{App, Scenario, Terraform};
use super::world::{World, block};
use crate::cluster::seeded::seeds;
use crate::support::*;

/// How one destroy went, with the line that it offered if it failed.
struct Destroyed {
    passed: bool,
    /// If it offered a line: whether it had written anything by then.
    stopped_after_writing: Option<bool>,
    before: BTreeSet<String>,
    left: BTreeSet<String>,
    output: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Breach {
    FailsWhereTerraformPasses,
    StopsAfterAWrite,
    LeaksMore,
    LosesData,
}

fn destroy(cli: Cli, scenario: &Scenario, block: Option<&str>) -> Result<Destroyed> {
    let world = World::apply(cli, scenario, block)?;
    let before = world.cloud.resources()?;
    let mut last = world.stack.destroy().env("TEARDOWN_TIMEOUT", "20s").run()?;
    let (mut output, mut stopped_after_writing) = (last.to_string(), None);
    if let Some(retry) = world.follow(&last) {
        stopped_after_writing = Some(!world.cluster.writes()?.is_empty());
        last = retry.env("TEARDOWN_TIMEOUT", "20s").run()?;
        output += &last.to_string();
    }
    Ok(Destroyed {
        passed: last.code == Some(0),
        stopped_after_writing,
        before: before.into_iter().collect(),
        left: world.cloud.resources()?.into_iter().collect(),
        output,
    })
}

fn breaches(scenario: &Scenario, alone: &Destroyed, with: &Destroyed) -> Vec<Breach> {
    let is_disk = |it: &str| it.starts_with("disk/");
    let is_data = |it: &&String| is_disk(it) || it.starts_with("gizmo/");
    let mut leaks = with
        .left
        .difference(&alone.left)
        .filter(|it| !(scenario.keeps_data && is_data(it)));
    // A line says that it gives up the Gizmos. None gives up a disk.
    let has_consent = with.stopped_after_writing.is_some();
    let mut lost = with.before.difference(&with.left).filter(is_data);
    [
        (
            Breach::FailsWhereTerraformPasses,
            alone.passed && !with.passed,
        ),
        (
            Breach::StopsAfterAWrite,
            alone.passed && with.stopped_after_writing == Some(true),
        ),
        (Breach::LeaksMore, leaks.next().is_some()),
        (
            Breach::LosesData,
            scenario.keeps_data && lost.any(|it| is_disk(it) || !has_consent),
        ),
    ]
    .into_iter()
    .filter_map(|(breach, happened)| happened.then_some(breach))
    .collect()
}

#[test]
fn the_block_is_never_worse_than_terraform_alone() -> Result<()> {
    let (totals, broken) = (
        Mutex::new(BTreeMap::<_, usize>::new()),
        Mutex::new(Vec::new()),
    );
    let seeds = seeds("0..3")?;
    in_parallel(3, seeds.len(), |index| {
        let (seed, cli) = (seeds[index], [Cli::Tofu, Cli::Terraform][index % 2]);
        let (scenario, about) = (&Scenario::drawn(seed), || format!("seed {seed}"));
        let alone = destroy(cli, scenario, None).with_context(about)?;
        let with = destroy(cli, scenario, Some(&block(scenario, ""))).with_context(about)?;
        let breaches = breaches(scenario, &alone, &with);
        if !breaches.is_empty() || !with.passed {
            eprintln!(
                "seed {seed}: {breaches:?} in {scenario:?}\nleft {:?}, and alone {:?}\n{}",
                with.left, alone.left, with.output
            );
        }
        broken
            .lock()
            .unwrap()
            .extend(breaches.first().map(|_| seed));
        let is_clean = |it: &Destroyed| it.passed && (scenario.keeps_data || it.left.is_empty());
        println!(
            "seed {seed}: with the block, passed: {}, left: {:?}",
            with.passed, with.left
        );
        for (what, happened) in [
            ("stacks", true),
            ("passed with nothing leaked, alone", is_clean(&alone)),
            (
                "passed with nothing leaked, with the block",
                is_clean(&with),
            ),
            ("stopped first", with.stopped_after_writing.is_some()),
        ] {
            *totals.lock().unwrap().entry(what).or_default() += usize::from(happened);
        }
        Ok(())
    })?;
    println!("{:#?}", totals.lock().unwrap());
    assert_eq!(
        *broken.lock().unwrap(),
        [0; 0],
        "these seeds broke a promise"
    );
    Ok(())
}

/// An anchor takes the block's place, and does what the block must not.
#[test]
fn each_check_of_the_oracle_can_fail() -> Result<()> {
    use Breach::*;
    let scenario = &Scenario {
        keeps_data: true,
        app: App {
            load_balancer: true,
            helm_waits: true,
            depends_on_addons: true,
            ..App::default()
        },
        terraform: Terraform {
            claim: true,
            ingress: true,
            depends_on_addons: true,
            block_depends_on_ingress: true,
            ..Terraform::default()
        },
        ..Scenario::default()
    };
    let delete = |kind: &str, namespace: &str, name: &str| {
        format!(
            "step {{\naction = \"delete\"\nkinds = [{kind:?}]\nnamespaces = [{namespace:?}]\nnames = [{name:?}]\n}}\n"
        )
    };
    let anchor = |steps: &[String]| {
        format!(
            "resource \"teardown_anchor\" \"this\" {{\n{}",
            steps.concat()
        )
    };
    let (ingress, volumes) = (
        delete("ingresses", "default", "own"),
        "step { recipe = \"volumes\" }\n",
    );
    let alone = destroy(Cli::Tofu, scenario, None)?;
    let with = destroy(
        Cli::Tofu,
        scenario,
        Some(&anchor(&[ingress.clone(), volumes.into()])),
    )?;
    assert_eq!(
        breaches(scenario, &alone, &with),
        [FailsWhereTerraformPasses, LosesData],
        "{}",
        with.output
    );
    let steps = [
        ingress,
        delete("deployments", "kube-system", "lbc"),
        delete("services", "shop", "app"),
    ];
    let found = breaches(
        scenario,
        &alone,
        &destroy(Cli::Tofu, scenario, Some(&anchor(&steps)))?,
    );
    assert!(
        found.contains(&StopsAfterAWrite) && found.contains(&LeaksMore),
        "{found:?}"
    );
    Ok(())
}
