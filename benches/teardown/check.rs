//! How the time of `check` grows with the stack.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use testbed::*;

use crate::measure::*;

const RUNS: usize = 3;
const POOL: &str = "aws_eks_node_group.nodes";
const FORMATS: [&str; 3] = ["text", "json", "mermaid"];

/// The resources that go with release number `at` of `count`. Every release races with the pool.
type Shape = fn(usize, usize) -> Vec<Value>;

const SHAPES: [(&str, Shape); 6] = [
    ("chained releases", |at, _| vec![chained(at)]),
    ("unrelated releases", |at, _| {
        vec![release(&address(at), at, [])]
    }),
    ("releases that one needs", |at, count| {
        let others = (1..if at == 0 { count } else { 0 }).map(address);
        vec![release(&address(at), at, others)]
    }),
    ("chained releases with guards", |at, _| {
        vec![
            chained(at),
            guard(&format!("helm_wait_guard.g{at}"), at, address(at)),
        ]
    }),
    ("releases and guards under `for_each`", |at, _| {
        let guard = guard(
            &format!("helm_wait_guard.all[\"{at}\"]"),
            at,
            "helm_release.all".into(),
        );
        vec![
            release(&format!("helm_release.all[\"{at}\"]"), at, []),
            guard,
        ]
    }),
    ("releases in modules ten deep", |at, _| {
        let module = format!("module.m{}.{}", at / 10, "module.inner.".repeat(at % 10));
        vec![release(&format!("{module}helm_release.this"), at, [])]
    }),
];

fn address(at: usize) -> String {
    format!("helm_release.r{at}")
}

fn chained(at: usize) -> Value {
    release(&address(at), at, at.checked_sub(1).map(address))
}

fn release(address: &str, at: usize, needs: impl IntoIterator<Item = String>) -> Value {
    let values = json!({"name": format!("r{at}"), "namespace": "apps", "chart": "keda"});
    json!({"address": address, "values": values, "depends_on": Vec::from_iter(needs)})
}

fn guard(address: &str, at: usize, needs: String) -> Value {
    let values = json!({"release": format!("r{at}"), "namespace": "apps"});
    json!({"address": address, "values": values, "depends_on": [needs]})
}

pub fn run(binary: &Path) -> Result<()> {
    for (name, shape) in SHAPES {
        let (small, large) = (times(binary, shape, 1_000)?, times(binary, shape, 10_000)?);
        let figures = (FORMATS.iter().zip(small).zip(large)).map(|((format, small), large)| {
            format!(
                "{format} {}, {:.0}x",
                show(large),
                large.div_duration_f64(small)
            )
        });
        row(
            &format!("`check` of 10,000 {name}, and against 1,000"),
            &Vec::from_iter(figures).join("; "),
            "",
        );
    }
    Ok(())
}

fn times(binary: &Path, shape: Shape, count: usize) -> Result<Vec<Duration>> {
    let mut resources: Vec<_> = (0..count).flat_map(|at| shape(at, count)).collect();
    resources.push(json!({"address": POOL}));
    let state =
        json!({"format_version": "1.0", "values": {"root_module": {"resources": resources}}});
    let folder = Scratch::new("check")?;
    let file = folder.write("state.json", state.to_string())?;
    let once = |format: &str| {
        let mut command = Command::new(binary);
        command.env_clear().args(["check", "-o", format]).arg(&file);
        let status = command.stdout(Stdio::null()).status()?;
        ensure!(status.code() == Some(1), "no findings, but {status}");
        Ok(())
    };
    let median = |format| median_of(RUNS, || timed(|| once(format)));
    FORMATS.into_iter().map(median).collect()
}
