//! A destroy on a broken cluster, and one that waits for many slow clean-ups.

use std::path::Path;
use std::time::Duration;

use testbed::sim::service_controller;
use testbed::{Cli, Cluster, Crd, Invocation, Result, Scratch, WholeCluster, json, seconds};

use crate::measure::show_output;
use crate::measure::{row, show};

pub fn dead_pool(binary: &Path) -> Result<()> {
    let example = WholeCluster::start(Cli::Tofu, binary, json!({}), Duration::ZERO)?;
    example.apply()?;
    example.pool.fail()?;
    let reports = Scratch::new("reports")?;
    let destroy = || {
        example
            .stack
            .destroy()
            .env("TEARDOWN_REPORT_DIR", &*reports)
            .limit(seconds(1800))
    };
    let first = destroy().fails()?;
    first.error_mentions(&["TEARDOWN_ABANDON=true"]);
    let second = destroy().env("TEARDOWN_ABANDON", "true").succeeds()?;
    show_output(&first.stderr);
    show_output(&second.stdout);
    row(
        "`examples/whole-cluster` with its pool dead, at default timeouts",
        &format!(
            "fails after {} in {} lines; its line finishes in {}",
            show(first.elapsed),
            first.stderr.lines().count(),
            show(second.elapsed)
        ),
        "",
    );
    Ok(())
}

pub fn one_at_a_time(binary: &Path) -> Result<()> {
    let kinds = (0..60).map(|it| {
        Crd::new(&format!("g{}.example.test", it / 10), &format!("Kind{it}x")).definition()
    });
    let cluster = Cluster::builder().crds(kinds).start()?;
    service_controller::populate(&cluster, 100)?;
    let _controller = service_controller::start(&cluster, Duration::from_millis(700));
    let clean = Invocation::of(binary).args(["clean", "--data", "delete", "--yes"]);
    let output = clean
        .env("KUBECONFIG", cluster.kubeconfig(cluster.provider())?)
        .succeeds()?;
    row(
        "100 load balancers that go one at a time, with 60 CRDs",
        &format!(
            "{} requests in {}",
            cluster.requests()?.len(),
            show(output.elapsed)
        ),
        "",
    );
    Ok(())
}
