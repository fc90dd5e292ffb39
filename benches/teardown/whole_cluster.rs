//! `teardown_cluster`: how close it comes to the controllers' own time, and its cost with nothing to do.

use std::fs;
use std::path::Path;
use std::time::Duration;

use testbed::*;

use crate::measure::show_output;
use crate::measure::*;

const POD: Duration = seconds(2);

/// An Application's cascade waits for its Namespace, which Kubernetes starts to empty after this long.
const CASCADE: Duration = seconds(5);

/// Each of these can begin only when the one before has ended. The cascades follow.
const CHAIN: [(&str, Duration); 7] = [
    ("targets", seconds(2)),
    ("load-balancer", seconds(6)),
    ("pod", POD),
    ("attachment", seconds(2)),
    ("disk", seconds(4)),
    ("instance", seconds(8)),
    ("instance-profile", seconds(2)),
];

/// Nothing in the chain needs these, so they add to the time only if they are taken in turn.
const BESIDE: [(&str, Duration); 4] = [
    ("bucket", seconds(10)),
    ("mailbox", seconds(10)),
    ("scaledobjects.keda.sh", seconds(4)),
    ("txt", seconds(6)),
];

/// Destroys the stack, and gives the time of its one teardown as the report has it.
fn teardown_time(stack: &Stack) -> Result<Duration> {
    let reports = Scratch::new("reports")?;
    let destroy = stack.destroy().env("TEARDOWN_REPORT_DIR", &*reports);
    show_output(&destroy.succeeds()?.stdout);
    let file = fs::read_dir(&*reports)?.next().context("no report")??;
    let report: Value = serde_json::from_slice(&fs::read(file.path())?)?;
    ensure!(report["outcome"] == "done", "{report:#}");
    let at = |field| report.text(field).parse::<Timestamp>();
    Ok(at("/finished_at")?
        .duration_since(at("/started_at")?)
        .try_into()?)
}

pub fn example(binary: &Path) -> Result<()> {
    let example = WholeCluster::start(Cli::Tofu, binary, json!({}), POD)?;
    for (family, time) in CHAIN.into_iter().chain(BESIDE) {
        example.cloud.set_clean_up(family, time);
    }
    example.apply()?;
    let time = teardown_time(&example.stack)?;
    let left = example.cloud.resources()?;
    ensure!(left == WholeCluster::OUT_OF_BOUNDS, "{left:?} are left");
    let chain = CHAIN.iter().map(|link| link.1).sum::<Duration>() + CASCADE;
    row(
        "`teardown_cluster` on `examples/whole-cluster`",
        &format!(
            "{}: {:.2} times the chain",
            show(time),
            time.div_duration_f64(chain)
        ),
        &format!("the slowest chain of clean-ups {}", show(chain)),
    );
    Ok(())
}

pub fn empty(binary: &Path) -> Result<()> {
    let cluster = Cluster::builder().without_audit().start()?;
    let stack = Stack::new(Cli::Tofu, binary)?.on(&cluster)?;
    stack.write(r#"resource "teardown_cluster" "this" { data = "delete" }"#)?;
    let resource = median_of(5, || {
        stack.apply().succeeds()?;
        teardown_time(&stack)
    })?;
    let home = Scratch::new("home")?;
    let command = median_of(5, || {
        wall_time(bare(binary, &cluster, &home)?.args(["clean", "--data", "delete", "--yes"]))
    })?;
    row(
        "`teardown_cluster` on an empty cluster",
        &format!(
            "{}; `clean`, from start to exit, {}",
            show(resource),
            show(command)
        ),
        "",
    );
    Ok(())
}
