//! A step that is blocked: what it costs meanwhile, and how soon it notices the end.

use std::path::Path;
use std::time::Duration;

use testbed::*;

use crate::measure::*;

const RUNS: usize = 15;

fn delete_step(crd: &Crd, namespace: &str, dependents: bool) -> Value {
    json!({"action": "delete", "kinds": [crd.name()], "namespaces": [namespace], "dependents": dependents})
}

pub fn latency(binary: &Path) -> Result<()> {
    let crd = Crd::new("bench.example.test", "Widget");
    let cluster = quiet_cluster([crd.definition()])?;
    let (namespace, home) = (cluster.namespace("bench")?, Scratch::new("home")?);
    let key = format!("{namespace}/last");
    // Gives the time at which the object went, once the tool has settled into its wait.
    let let_go = || {
        eventually("the delete", || {
            Ok(cluster
                .get(&crd.name(), &key)?
                .is_some_and(|it| it.is_terminating()))
        })?;
        std::thread::sleep(Duration::from_millis(300));
        cluster.patch(
            &crd.name(),
            &key,
            &json!({"metadata": {"finalizers": null}}),
        )?;
        Ok::<_, anyhow::Error>(Timestamp::now())
    };
    let since = |gone: Timestamp, end: Timestamp| {
        Duration::try_from(end.duration_since(gone)).unwrap_or_default()
    };
    let ours = |dependents| {
        median_of(RUNS, || {
            cluster.create(&crd.object(&key, &[HOLD]))?;
            let mut run =
                run_step(binary, &cluster, &delete_step(&crd, &namespace, dependents))?.spawn()?;
            let gone = let_go()?;
            let report: Value = serde_json::from_str(&run.succeeds()?.stdout)?;
            Ok(since(gone, report.text("/finished_at").parse()?))
        })
    };
    let kubectl = median_of(RUNS, || {
        cluster.create(&crd.object(&key, &[HOLD]))?;
        let mut delete = bare(&Tools::get()?.program("kubectl")?, &cluster, &home)?;
        let mut delete = delete
            .args(["delete", &crd.name(), "last", "-n", &namespace])
            .stdout(std::process::Stdio::null())
            .spawn()?;
        let gone = let_go()?;
        ensure!(delete.wait()?.success(), "kubectl delete failed");
        Ok(since(gone, Timestamp::now()))
    })?;
    row(
        "last object gone, to the step's end",
        &format!(
            "{}; {} with `dependents = false`",
            show(ours(true)?),
            show(ours(false)?)
        ),
        &format!("`kubectl delete` {}", show(kubectl)),
    );
    Ok(())
}

pub fn idle_requests(binary: &Path) -> Result<()> {
    let crd = Crd::new("bench.example.test", "Widget");
    let cluster = Cluster::builder()
        .crds([crd.definition()])
        .without_controller_manager()
        .start()?;
    let namespace = cluster.namespace("bench")?;
    cluster.create(&crd.object(&format!("{namespace}/stuck"), &[HOLD]))?;
    let mut run = run_step(binary, &cluster, &delete_step(&crd, &namespace, true))?.spawn()?;
    run.until("the delete", || Ok(!cluster.writes()?.is_empty()))?;
    let from = Timestamp::now() + seconds(1);
    std::thread::sleep(seconds(62));
    ensure!(run.is_running()?, "the step ended");
    let requests = cluster
        .requests()?
        .into_iter()
        .filter(|it| (from..from + seconds(60)).contains(&it.time));
    let (watches, others): (Vec<_>, Vec<_>) = requests.partition(|request| request.verb == "watch");
    row(
        "requests while blocked for a minute",
        &format!("{} watch renewals, {} others", watches.len(), others.len()),
        "",
    );
    Ok(())
}
