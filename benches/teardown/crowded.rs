//! Plans and steps on clusters with many kinds, namespaces and objects.

use std::path::Path;
use std::time::Duration;

use testbed::*;

use crate::measure::*;

const RUNS: usize = 5;

/// The time of one metadata list of every kind, over 16 raw connections.
fn list_every_kind(cluster: &Cluster) -> Result<Duration> {
    let arguments = ["api-resources", "--verbs=list,delete", "-o", "name"];
    let kinds = cluster.tool("kubectl")?.args(arguments).succeeds()?.stdout;
    let paths: Vec<_> = kinds
        .lines()
        .map(|it| cluster.path(it, ""))
        .collect::<Result<_>>()?;
    let once = || {
        timed(|| {
            in_parallel(CONNECTIONS, paths.len(), |it| {
                cluster.download_metadata(&paths[it])
            })
        })
    };
    // This starts each kind's storage.
    once()?;
    median_of(RUNS, once)
}

/// Less that of the same plan when the provider is told to skip its work.
fn time_of_plan(stack: &Stack, arguments: &[&str]) -> Result<Duration> {
    let with_skip = |skip| {
        median_of(RUNS, || {
            let plan = stack.plan().args(arguments).env("TEARDOWN_SKIP", skip);
            Ok(plan.succeeds()?.elapsed)
        })
    };
    Ok(with_skip("false")?.saturating_sub(with_skip("true")?))
}

pub fn plans(binary: &Path) -> Result<()> {
    let crowd = Crowd::start(Cluster::builder(), 60, 20)?;
    crowd.fill(0..1500, &[], 2)?;
    let cases = [
        (
            "`plan -destroy` of 20 guards; 60 CRDs, 4,500 objects",
            crowd.guards()?,
            &["-destroy"][..],
        ),
        (
            "a `plan` with 20 `owned_by` anchors, on the same",
            crowd.owned_by_anchors(),
            &[],
        ),
    ];
    for (work, hcl, arguments) in cases {
        let stack = crowd.stack(binary, &hcl)?;
        let requests = crowd.requests_in(|| stack.plan().args(arguments).succeeds().map(drop))?;
        let (lists, time) = (
            list_every_kind(&crowd.cluster)?,
            time_of_plan(&stack, arguments)?,
        );
        row(
            work,
            &format!(
                "{requests} requests, {}: {:.1}x the lists",
                show(time),
                time.div_duration_f64(lists)
            ),
            &format!("one list of every kind {}", show(lists)),
        );
    }
    Ok(())
}

pub fn namespaces(binary: &Path) -> Result<()> {
    let crowd = Crowd::start(Cluster::builder(), 60, 500)?;
    let (cluster, home) = (&crowd.cluster, Scratch::new("home")?);
    crowd.fill(0..1500, &[], 0)?;
    let lists = list_every_kind(cluster)?;
    let file = home.write("steps.json", crowd.emptying_step())?;
    let mut time = Duration::ZERO;
    let requests = crowd.requests_in(|| {
        time = wall_time(
            bare(binary, cluster, &home)?
                .args(["run", "--yes"])
                .arg(&file),
        )?;
        Ok(())
    })?;
    ensure!(cluster.writes()?.len() == 1500, "not all were deleted");
    crowd.fill(0..1500, &[], 0)?;
    let deletes = timed(|| {
        in_parallel(CONNECTIONS, 1500, |it| {
            cluster.delete(&crowd.crds[it % 60].name(), &format!("n{}/o{it}", it % 500))
        })
    })?;
    row(
        "`kinds = [\"*\"]` in 500 namespaces given by name; 60 CRDs, 1,500 objects",
        &format!("{requests} requests, {}", show(time)),
        &format!(
            "one list of every kind and the raw deletes {}",
            show(lists + deletes)
        ),
    );
    Ok(())
}

pub fn cluster_plan(binary: &Path) -> Result<()> {
    let crowd = Crowd::start(Cluster::builder().without_audit(), 300, 100)?;
    let hcl =
        "resource \"teardown_cluster\" \"this\" {\n data = \"delete\"\n also_delete = [\"*\"]\n}";
    let stack = crowd.stack(binary, hcl)?;
    let mut earlier = None;
    for owners in [0..1000, 1000..10_000] {
        crowd.fill(owners.clone(), &[HOLD], 4)?;
        let (lists, time) = (
            list_every_kind(&crowd.cluster)?,
            time_of_plan(&stack, &["-destroy"])?,
        );
        let (output, memory) = with_peak_memory(&stack, stack.plan().arg("-destroy"))?;
        output.mentions(&[&format!("{} objects", owners.end)]);
        let growth = earlier
            .replace(time)
            .map(|it| format!(", {:.1}x the time of a tenth", time.div_duration_f64(it)));
        row(
            &format!(
                "`plan -destroy` of `teardown_cluster`; 300 CRDs, {} objects",
                owners.end * 5
            ),
            &format!(
                "{}: {:.2}x the lists, {}{}",
                show(time),
                time.div_duration_f64(lists),
                megabytes(memory),
                growth.unwrap_or_default()
            ),
            &format!("one list of every kind {}", show(lists)),
        );
    }
    Ok(())
}
