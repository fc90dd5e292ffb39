//! `make demo`: one stack, destroyed without the provider and with it.

use testbed::{Cli, Cluster, Context, Demo, Operator, Result, ensure};

fn main() -> Result<()> {
    let provider = std::env::args_os()
        .nth(1)
        .context("usage: demo PROVIDER_BINARY")?;
    let provider = std::path::absolute(provider)?;
    let run = |folder: &str| {
        println!("\n== examples/demo/{folder}: a fresh cluster, tofu apply, tofu destroy\n");
        let demo = Demo::run(
            &Cluster::start()?,
            Cli::Tofu,
            &provider,
            folder,
            Operator::EXAMPLE_GROUP,
        )?;
        let output = demo.destroy.to_string();
        let past_the_plan = output.lines().skip_while(|line| !line.starts_with("Plan:"));
        for line in
            past_the_plan.filter(|line| !line.trim().is_empty() && !line.contains("local-exec"))
        {
            println!("   {line}");
        }
        anyhow::Ok(demo)
    };
    let (without, with) = (run("without-provider")?, run("with-provider")?);

    let row = |title: &str, cell: fn(&Demo) -> String| {
        println!("{title:<32}{:<22}{}", cell(&without), cell(&with))
    };
    println!("\n{:<32}{:<22}with it", "", "without the provider");
    row("destroy", |demo| {
        if demo.destroy.code == Some(0) {
            "succeeded"
        } else {
            "failed"
        }
        .into()
    });
    row("time", |demo| {
        format!("{:.1} s", demo.destroy.elapsed.as_secs_f64())
    });
    row("cloud resources leaked", |demo| {
        format!("{} of {}", demo.leaked.len(), demo.created.len())
    });
    row("objects stuck in the cluster", |demo| {
        demo.stuck.len().to_string()
    });
    row("pods cut off with their nodes", |demo| {
        demo.lost_pods.len().to_string()
    });
    row("resources left in the state", |demo| {
        demo.in_state.len().to_string()
    });
    ensure!(
        with.destroy.code == Some(0) && with.leaked.is_empty(),
        "the destroy with the provider was not clean"
    );
    Ok(())
}
