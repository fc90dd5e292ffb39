//! `make demo`: `examples/whole-cluster`, destroyed without its `teardown_cluster` block and with it.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use testbed::{Cli, Context, Output, Result, WholeCluster, ensure, json};

struct Destroyed {
    output: Output,
    /// How many cloud resources the destroy should have removed.
    created: usize,
    leaked: Vec<String>,
    spared: usize,
    in_state: usize,
}

fn destroy(provider: &Path, with_block: bool) -> Result<Destroyed> {
    let variables = json!({ "helm_timeout": 30 });
    let example = WholeCluster::start(Cli::Tofu, provider, variables, Duration::from_millis(200))?;
    if !with_block {
        example.remove_block()?;
    }
    example.apply()?;
    let created = example.cloud.resources()?.len() - WholeCluster::OUT_OF_BOUNDS.len();
    let output = example.stack.destroy().run()?;
    let (spared, leaked): (Vec<_>, _) = (example.cloud.resources()?.into_iter())
        .partition(|id| WholeCluster::OUT_OF_BOUNDS.contains(&id.as_str()));
    let in_state = example
        .stack
        .command(["state", "list"])
        .run()?
        .stdout
        .lines()
        .count();
    Ok(Destroyed {
        output,
        created,
        leaked,
        spared: spared.len(),
        in_state,
    })
}

/// Prints each different headline of the destroy, and the leaks by family.
fn summarise(destroyed: &Destroyed) {
    let output = destroyed.output.to_string();
    let starts = ["Warning: ", "Error: ", "Destroy complete"];
    let mut headlines: Vec<_> = (output.lines())
        .filter(|line| starts.iter().any(|start| line.starts_with(start)))
        .collect();
    headlines.dedup();
    headlines.iter().for_each(|line| println!("   {line}"));
    let mut families = BTreeMap::<_, usize>::new();
    for id in &destroyed.leaked {
        *families
            .entry(id.split(['/', '.']).next().unwrap_or(id))
            .or_default() += 1;
    }
    if !families.is_empty() {
        let counts = Vec::from_iter(
            families
                .iter()
                .map(|(family, count)| format!("{family} {count}")),
        );
        println!("   Leaked: {}", counts.join(", "));
    }
}

fn main() -> Result<()> {
    let provider = std::env::args_os()
        .nth(1)
        .context("usage: demo PROVIDER_BINARY")?;
    let provider = std::path::absolute(provider)?;
    let run = |title: &str, with_block| {
        println!("\n== examples/whole-cluster {title}: a fresh cluster, tofu apply, tofu destroy");
        destroy(&provider, with_block).inspect(summarise)
    };
    let (without, with) = (run("without teardown.tf", false)?, run("with it", true)?);

    let row = |title: &str, cell: fn(&Destroyed) -> String| {
        println!("{title:<34}{:<20}{}", cell(&without), cell(&with))
    };
    println!("\n{:<34}{:<20}with it", "", "without the block");
    row("destroy", |it| match it.output.code {
        Some(0) => "succeeded".into(),
        _ => "failed".into(),
    });
    row("time", |it| {
        format!("{:.1} s", it.output.elapsed.as_secs_f64())
    });
    row("cloud resources leaked", |it| {
        format!("{} of {}", it.leaked.len(), it.created)
    });
    row("backup and second cluster, intact", |it| {
        format!("{} of {}", it.spared, WholeCluster::OUT_OF_BOUNDS.len())
    });
    row("resources left in the state", |it| it.in_state.to_string());
    ensure!(
        with.output.code == Some(0)
            && with.leaked.is_empty()
            && with.spared == WholeCluster::OUT_OF_BOUNDS.len(),
        "the destroy with the block was not clean:\n{}",
        with.output
    );
    Ok(())
}
