//! A server that throttles, an object that keeps changing, and a neighbour who must not suffer.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use testbed::*;

use crate::measure::*;

const WIDGETS: &str = "widgets.bench.example.test";

fn with_widgets(builder: ClusterBuilder) -> Result<(Cluster, Crd)> {
    let crd = Crd::new("bench.example.test", "Widget");
    let builder = builder.without_controller_manager().without_audit();
    Ok((builder.crds([crd.definition()]).start()?, crd))
}

/// A new namespace with this many.
fn widgets(cluster: &Cluster, crd: &Crd, count: usize) -> Result<String> {
    let namespace = cluster.namespace("bench")?;
    in_parallel(CONNECTIONS, count, |index| {
        let object = crd.object(&format!("{namespace}/w{index}"), &[]);
        cluster.create(&object).map(drop)
    })?;
    Ok(namespace)
}

fn by_run(
    binary: &Path,
    cluster: &Cluster,
    kubeconfig: &Path,
    namespace: &str,
    flags: &[&str],
) -> Result<Duration> {
    let step = json!({"action": "delete", "kinds": [WIDGETS], "namespaces": [namespace]});
    let run = run_step(binary, cluster, &step)?.env("KUBECONFIG", kubeconfig);
    let elapsed = run.args(flags).succeeds()?.elapsed;
    ensure!(
        cluster.list(WIDGETS, namespace)?.is_empty(),
        "objects remain"
    );
    Ok(elapsed)
}

fn by_kubectl(cluster: &Cluster, kubeconfig: &Path, namespace: &str) -> Result<Duration> {
    let kubectl = cluster.tool("kubectl")?.env("KUBECONFIG", kubeconfig);
    let delete = kubectl.args(["-n", namespace, "delete", WIDGETS, "--all"]);
    Ok(delete.succeeds()?.elapsed)
}

/// Calls `repeated` with this pause until `work` has ended.
fn alongside<T, U: Send>(
    pause: Duration,
    repeated: impl Fn(usize) -> U + Sync,
    work: impl FnOnce() -> Result<T>,
) -> Result<(T, Vec<U>)> {
    let has_ended = AtomicBool::new(false);
    std::thread::scope(|scope| {
        let repeating = scope.spawn(|| {
            let turns = (0..).take_while(|_| !has_ended.load(Ordering::Relaxed));
            let once = |turn| (repeated(turn), std::thread::sleep(pause)).0;
            turns.map(once).collect()
        });
        let outcome = work();
        has_ended.store(true, Ordering::Relaxed);
        Ok((outcome?, repeating.join().expect("it does not panic")))
    })
}

pub fn throttled(binary: &Path) -> Result<()> {
    let (cluster, crd) = with_widgets(Cluster::builder().with_priority_and_fairness())?;
    for (response, does) in [
        (LimitResponse::Reject, "rejects"),
        (LimitResponse::Queue, "queues"),
    ] {
        let kubeconfig = cluster.kubeconfig(&cluster.user_with_three_seats(response)?)?;
        let namespace = widgets(&cluster, &crd, 20)?;
        let ours = by_run(binary, &cluster, &kubeconfig, &namespace, &[])?;
        let kubectl = by_kubectl(&cluster, &kubeconfig, &widgets(&cluster, &crd, 20)?)?;
        row(
            &format!("20 objects under a priority level of 3 seats that {does}"),
            &show(ours),
            &format!("`kubectl delete` {}", show(kubectl)),
        );
    }
    Ok(())
}

pub fn hot_object(binary: &Path) -> Result<()> {
    let (cluster, crd) = with_widgets(Cluster::builder())?;
    let proxy = DelayProxy::start(&cluster, Duration::from_millis(120))?;
    let kubeconfig = proxy.kubeconfig()?;
    let time = |delete: &dyn Fn(&str) -> Result<Duration>| {
        let namespace = widgets(&cluster, &crd, 1)?;
        let key = format!("{namespace}/w0");
        let beat = |turn| {
            cluster
                .patch(WIDGETS, &key, &json!({"status": {"beat": turn}}))
                .is_ok()
        };
        anyhow::Ok(alongside(Duration::from_millis(100), beat, || delete(&namespace))?.0)
    };
    let ours = time(&|namespace| by_run(binary, &cluster, &kubeconfig, namespace, &[]))?;
    let kubectl = time(&|namespace| by_kubectl(&cluster, &kubeconfig, namespace))?;
    row(
        "an object whose status changes 10 times a second, 120 ms away",
        &show(ours),
        &format!("`kubectl delete`, with no precondition, {}", show(kubectl)),
    );
    Ok(())
}

/// What another client saw during some deletes, and how long those took.
#[derive(Default)]
struct Tally {
    latencies: Vec<Duration>,
    deletes: usize,
    time: Duration,
}

impl Tally {
    fn add(
        &mut self,
        deletes: usize,
        get: impl Fn(usize) -> Result<Duration> + Sync,
        work: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let (time, latencies) = alongside(Duration::from_millis(20), get, || timed(work))?;
        (self.latencies).extend(latencies.into_iter().collect::<Result<Vec<_>>>()?);
        self.deletes += deletes;
        self.time += time;
        Ok(())
    }

    fn beside(self, idle: Duration) -> String {
        let latency = median(self.latencies);
        format!(
            "{}, {:.2}x idle, at {:.0} deletes/s",
            show(latency),
            latency.div_duration_f64(idle),
            self.deletes as f64 / self.time.as_secs_f64()
        )
    }
}

/// The median latency of one GET every 20 ms, while 2,000 objects are deleted.
pub fn neighbour(binary: &Path) -> Result<()> {
    const COUNT: usize = 2000;
    const ROUNDS: usize = 3;
    const NEAR: bool = false;
    const FAR: bool = true;
    let (cluster, crd) = with_widgets(Cluster::builder())?;
    let proxy = DelayProxy::start(&cluster, Duration::from_millis(80))?;
    let connect = |is_far| match is_far {
        true => proxy.api(),
        false => cluster.api_as(cluster.provider()),
    };
    let cases: [(_, _, _, &[&str]); 4] = [
        ("both 80 ms away", FAR, FAR, &[]),
        ("on loopback, with teardown 80 ms away", NEAR, FAR, &[]),
        ("both on loopback", NEAR, NEAR, &[]),
        (
            "both on loopback, with `concurrency = 6`",
            NEAR,
            NEAR,
            &["--concurrency=6"],
        ),
    ];
    for (place, is_neighbour_far, are_deletes_far, flags) in cases {
        let (neighbour, raw) = (connect(is_neighbour_far)?, connect(are_deletes_far)?);
        let kubeconfig = match are_deletes_far {
            true => proxy.kubeconfig()?,
            false => cluster.kubeconfig(cluster.provider())?,
        };
        let get = |_| {
            timed(|| {
                neighbour
                    .request("GET", "/api/v1/namespaces/default", None)?
                    .ok()
                    .map(drop)
            })
        };
        let (mut idle, mut ours, mut theirs) = <(Tally, Tally, Tally)>::default();
        // In turns, since the machine's speed drifts.
        for _ in 0..ROUNDS {
            idle.add(0, get, || {
                std::thread::sleep(seconds(1));
                Ok(())
            })?;
            let namespace = widgets(&cluster, &crd, COUNT)?;
            let run = || by_run(binary, &cluster, &kubeconfig, &namespace, flags).map(drop);
            ours.add(COUNT, get, run)?;
            let namespace = widgets(&cluster, &crd, COUNT / 4)?;
            let delete = |index| {
                let path = cluster.path(WIDGETS, &format!("{namespace}/w{index}"))?;
                raw.request("DELETE", &path, None)?.ok().map(drop)
            };
            let by_raw = || in_parallel(CONNECTIONS, COUNT / 4, delete);
            theirs.add(COUNT / 4, get, by_raw)?;
        }
        let idle = median(idle.latencies);
        row(
            &format!("another client's latency meanwhile, {place}"),
            &ours.beside(idle),
            &format!(
                "{CONNECTIONS} raw connections {}; idle {}",
                theirs.beside(idle),
                show(idle)
            ),
        );
    }
    Ok(())
}
