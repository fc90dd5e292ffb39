//! A cluster with 300 CRDs.

use std::path::Path;

use testbed::*;

use crate::measure::*;

const RUNS: usize = 11;

pub fn run(binary: &Path) -> Result<()> {
    let crds: Vec<_> = (0..300)
        .map(|index| {
            Crd::new(
                &format!("g{}.example.test", index / 10),
                &format!("Kind{index}x"),
            )
        })
        .collect();
    let cluster = quiet_cluster(crds.iter().map(Crd::definition))?;
    let (namespace, home) = (cluster.namespace("bench")?, Scratch::new("home")?);
    let program = Tools::get()?.program("kubectl")?;
    let kubectl = |arguments: &[&str]| {
        wall_time(
            bare(&program, &cluster, &home)?
                .args(["-n", &namespace])
                .args(arguments),
        )
    };
    let ours = |kind: &str, flag: &str| {
        let step =
            json!({"steps": [{"action": "delete", "kinds": [kind], "namespaces": [namespace]}]});
        let file = home.write("steps.json", step.to_string())?;
        wall_time(bare(binary, &cluster, &home)?.args(["run", flag]).arg(file))
    };
    // Fills kubectl's discovery cache, and starts each kind's storage.
    kubectl(&["get", "pods"])?;
    crds.iter()
        .try_for_each(|crd| cluster.list(&crd.name(), &namespace).map(drop))?;
    std::thread::sleep(seconds(5));

    let kind = crds[150].name();
    row(
        "a step that matches nothing, with 300 CRDs (whole process)",
        &show(median_of(RUNS, || ours(&kind, "--yes"))?),
        &format!(
            "`kubectl get` {}",
            show(median_of(RUNS, || kubectl(&["get", &kind]))?)
        ),
    );

    // A dry run that finds one object makes exactly one sweep.
    cluster.create(&crds[150].object(&format!("{namespace}/owner"), &[]))?;
    let sweep = median_of(RUNS, || ours(&kind, "--dry-run"))?;
    let kinds = cluster
        .tool("kubectl")?
        .args([
            "api-resources",
            "--namespaced",
            "--verbs=list,delete",
            "-o",
            "name",
        ])
        .succeeds()?
        .stdout;
    let each = timed(|| {
        kinds
            .lines()
            .try_for_each(|kind| kubectl(&["get", kind]).map(drop))
    })?;
    row(
        "the sweep for dependents, with 300 CRDs (whole process)",
        &format!(
            "{}, {:.0}x faster",
            show(sweep),
            each.div_duration_f64(sweep)
        ),
        &format!(
            "a `kubectl get` for each of {} kinds {}",
            kinds.lines().count(),
            show(each)
        ),
    );
    Ok(())
}
