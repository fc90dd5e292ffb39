//! What the cases share.

use std::path::Path;
use std::time::{Duration, Instant};

use testbed::{Cluster, Invocation, Output, Result, Stack, Value};

pub const HOLD: &str = "example.test/hold";
pub const CONNECTIONS: usize = 16;

pub fn row(work: &str, ours: &str, rivals: &str) {
    println!("| {work} | {ours} | {rivals} |");
}

pub fn show(time: Duration) -> String {
    match time.as_secs_f64() {
        seconds if seconds < 0.02 => format!("{:.1} ms", seconds * 1000.0),
        seconds if seconds < 1.0 => format!("{:.0} ms", seconds * 1000.0),
        seconds => format!("{seconds:.2} s"),
    }
}

pub fn megabytes(bytes: u64) -> String {
    format!("{:.1} MB", bytes as f64 / 1e6)
}

pub fn timed(work: impl FnOnce() -> Result<()>) -> Result<Duration> {
    let began = Instant::now();
    work()?;
    Ok(began.elapsed())
}

pub fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times[times.len() / 2]
}

pub fn median_of(runs: usize, mut once: impl FnMut() -> Result<Duration>) -> Result<Duration> {
    Ok(median((0..runs).map(|_| once()).collect::<Result<_>>()?))
}

/// The most memory that a process has held, in bytes.
pub fn peak_memory(pid: u32) -> Option<u64> {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let kibibytes: u64 = status
        .split_once("VmHWM:")?
        .1
        .split_whitespace()
        .next()?
        .parse()
        .ok()?;
    Some(kibibytes * 1024)
}

/// Runs one of a stack's commands to success, and gives the most that its provider has held.
pub fn with_peak_memory(stack: &Stack, command: Invocation) -> Result<(Output, u64)> {
    let (mut running, mut peak, mut providers) = (command.spawn()?, 0, Vec::new());
    while running.is_running()? {
        // Finding the processes costs more than reading them, so it is done only when they change.
        providers.retain(|pid| {
            peak_memory(*pid)
                .inspect(|bytes| peak = peak.max(*bytes))
                .is_some()
        });
        if providers.is_empty() {
            providers = stack.provider_processes()?;
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    Ok((running.succeeds()?, peak))
}

pub fn quiet_cluster(crds: impl IntoIterator<Item = Value>) -> Result<Cluster> {
    Cluster::builder()
        .crds(crds)
        .without_controller_manager()
        .without_audit()
        .start()
}

/// `run` with one step, printing its report.
pub fn run_step(binary: &Path, cluster: &Cluster, step: &Value) -> Result<Invocation> {
    let run = Invocation::of(binary).args(["run", "-", "--yes", "-o", "json"]);
    Ok(run
        .env("KUBECONFIG", cluster.kubeconfig(cluster.provider())?)
        .stdin(format!("{{\"steps\": [{step}]}}")))
}

/// Exact to the moment at which the process ends, which the test bed's polling is not.
pub fn wall_time(command: &mut std::process::Command) -> Result<Duration> {
    timed(|| {
        let output = command.output()?;
        testbed::ensure!(
            output.status.success(),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
        Ok(())
    })
}

/// A program that sees this cluster and nothing of the caller's, with a home for kubectl's cache.
pub fn bare(program: &Path, cluster: &Cluster, home: &Path) -> Result<std::process::Command> {
    let mut command = std::process::Command::new(program);
    command
        .env_clear()
        .env("HOME", home)
        .env("KUBECONFIG", cluster.kubeconfig(cluster.provider())?);
    Ok(command)
}

/// Under `TEARDOWN_BENCH_OUTPUT`, for the manual.
pub fn show_output(text: &str) {
    if std::env::var_os("TEARDOWN_BENCH_OUTPUT").is_some() {
        eprintln!("{text}");
    }
}
