//! Deleting and forcing many stuck custom resources.
//!
//! Three surveys put the provider behind raw requests: the plan's preview, the one before the first
//! delete, and the one before the first force. Each backs a promise, so none is dropped.

use std::path::Path;
use std::time::Duration;

use testbed::*;

use crate::measure::*;

const TIMEOUT: Duration = seconds(1);
const NO_FINALIZERS: &str = r#"{"metadata":{"finalizers":null}}"#;

struct Stuck {
    cluster: Cluster,
    crd: Crd,
    namespace: String,
    count: usize,
    distance: Option<DelayProxy>,
}

impl Stuck {
    /// A cluster of its own each time, since etcd slows as its history grows.
    fn new(count: usize, padding: usize) -> Result<Self> {
        let crd = Crd::new("bench.example.test", "Widget");
        let cluster = quiet_cluster([crd.definition()])?;
        let namespace = cluster.namespace("bench")?;
        in_parallel(CONNECTIONS, count, |index| {
            let mut object = crd.object(&format!("{namespace}/w{index}"), &[HOLD]);
            object["metadata"]["annotations"] = json!({"padding": "x".repeat(padding)});
            cluster.create(&object).map(drop)
        })?;
        Ok(Self {
            cluster,
            crd,
            namespace,
            count,
            distance: None,
        })
    }

    fn away(mut self, round_trip: Duration) -> Result<Self> {
        self.distance = Some(DelayProxy::start(&self.cluster, round_trip)?);
        Ok(self)
    }

    fn ensure_gone(&self) -> Result<()> {
        ensure!(
            self.cluster
                .list(&self.crd.name(), &self.namespace)?
                .is_empty(),
            "objects remain"
        );
        Ok(())
    }

    /// A whole `tofu destroy`, less the timeout and a destroy with nothing to do. With the
    /// provider's peak memory.
    fn by_provider(self, binary: &Path) -> Result<(Duration, u64)> {
        let stack = Stack::new(Cli::Tofu, binary)?.on(&self.cluster)?;
        if let Some(proxy) = &self.distance {
            std::fs::write(stack.kubeconfig(), proxy.kubeconfig_json().to_string())?;
        }
        stack.write(r#"resource "teardown_anchor" "it" {}"#)?;
        let empty = median_of(3, || {
            stack.apply().succeeds()?;
            Ok(stack.destroy().succeeds()?.elapsed)
        })?;
        stack.write(&format!(
            "resource \"teardown_anchor\" \"it\" {{\n timeout = \"{}s\"\n force_finalizers = [{HOLD:?}]\n step {{\n action = \"delete\"\n kinds = [{:?}]\n namespaces = [{:?}]\n }}\n}}",
            TIMEOUT.as_secs(),
            self.crd.name(),
            self.namespace
        ))?;
        stack.apply().succeeds()?;
        let (destroy, peak) = with_peak_memory(&stack, stack.destroy().limit(seconds(1800)))?;
        self.ensure_gone()?;
        Ok((destroy.elapsed.saturating_sub(empty + TIMEOUT), peak))
    }

    /// The least that any tool must do: no list, no precondition, no check.
    fn by_raw_connections(self) -> Result<Duration> {
        let collection = self
            .cluster
            .path(&self.crd.name(), &format!("{}/", self.namespace))?;
        let api = match &self.distance {
            Some(proxy) => proxy.api()?,
            None => self.cluster.api_as(self.cluster.provider())?,
        };
        let patch: Value = serde_json::from_str(NO_FINALIZERS)?;
        let each = |method, body| {
            in_parallel(CONNECTIONS, self.count, |index| {
                api.request(
                    method,
                    &format!("{}/w{index}", collection.trim_end_matches('/')),
                    body,
                )?
                .ok()
                .map(drop)
            })
        };
        let elapsed = timed(|| each("DELETE", None).and_then(|()| each("PATCH", Some(&patch))))?;
        self.ensure_gone().map(|()| elapsed)
    }

    fn by_kubectl(self, processes: usize) -> Result<Duration> {
        let (program, home) = (Tools::get()?.program("kubectl")?, Scratch::new("home")?);
        let kubectl = |arguments: &[&str]| {
            wall_time(
                bare(&program, &self.cluster, &home)?
                    .args(["-n", &self.namespace])
                    .args(arguments),
            )
            .map(drop)
        };
        let kind = self.crd.name();
        let elapsed = timed(|| {
            kubectl(&["delete", &kind, "--all", "--wait=false"])?;
            in_parallel(processes, self.count, |index| {
                kubectl(&[
                    "patch",
                    &kind,
                    &format!("w{index}"),
                    "--type=merge",
                    "-p",
                    NO_FINALIZERS,
                ])
            })
        })?;
        self.ensure_gone().map(|()| elapsed)
    }
}

pub fn stuck(binary: &Path, count: usize, runs: usize) -> Result<()> {
    let (mut ours, mut raw, mut peak) = (Vec::new(), Vec::new(), 0);
    for _ in 0..runs {
        let (time, memory) = Stuck::new(count, 0)?.by_provider(binary)?;
        ours.push(time);
        peak = peak.max(memory);
        raw.push(Stuck::new(count, 0)?.by_raw_connections()?);
    }
    let (ours, raw) = (median(ours), median(raw));
    row(
        &format!("delete and force {count} stuck custom resources"),
        &format!(
            "{}, {:.2}x raw; {}",
            show(ours),
            ours.div_duration_f64(raw),
            megabytes(peak)
        ),
        &format!("{CONNECTIONS} raw connections {}", show(raw)),
    );
    Ok(())
}

pub fn far_away(binary: &Path) -> Result<()> {
    let stuck = || Stuck::new(1000, 0)?.away(Duration::from_millis(80));
    let ours = median_of(3, || Ok(stuck()?.by_provider(binary)?.0))?;
    // The round trip sets its time, which therefore hardly varies.
    let raw = stuck()?.by_raw_connections()?;
    row(
        "delete and force 1000 at an 80 ms round trip",
        &format!("{}, {:.2}x faster", show(ours), raw.div_duration_f64(ours)),
        &format!("{CONNECTIONS} raw connections {}", show(raw)),
    );
    Ok(())
}

pub fn kubectl_loops() -> Result<()> {
    let (serial, parallel) = (
        Stuck::new(1000, 0)?.by_kubectl(1)?,
        Stuck::new(1000, 0)?.by_kubectl(4)?,
    );
    row(
        "the same 1000 with `kubectl patch`",
        "",
        &format!("a loop {}; four at a time {}", show(serial), show(parallel)),
    );
    Ok(())
}

pub fn large_objects(binary: &Path) -> Result<()> {
    let (_, peak) = Stuck::new(1000, 200_000)?.by_provider(binary)?;
    row(
        "memory for 1000 objects of 200 kB each",
        &megabytes(peak),
        "",
    );
    Ok(())
}
