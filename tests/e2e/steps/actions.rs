use crate::site::*;
use crate::support::*;

#[test]
fn a_patch_merges_edits_finalizers_and_reports_removal_as_a_force() -> Result<()> {
    let site = Site::new("patch")?;
    site.widget(
        "a",
        json!({"finalizers": [HOLD, "example.test/stays"], "spec": {"keep": 1, "drop": 2}}),
    )?;
    site.run(&format!(
        r#"steps: [{{action: patch, kinds: [WIDGETS], patch: '{{"spec": {{"drop": null, "suspend": true}}}}',
                    add_finalizers: [example.test/new], remove_finalizers: [{HOLD}]}}]"#
    ))?
    .succeeds()?
    .mentions(&["forced", HOLD]);
    let patched = site
        .cluster
        .get(&site.crd.name(), &site.key("a"))?
        .context("it stays")?;
    assert_eq!(patched["spec"], json!({"keep": 1, "suspend": true}));
    assert_eq!(
        patched.finalizers(),
        ["example.test/stays", "example.test/new"]
    );
    assert_eq!(site.written("patch")?, ["a"]);
    assert_eq!(site.reported(0, "possible_leaks")?, ["a"]);
    Ok(())
}

#[test]
fn a_job_runs_to_its_end_is_removed_and_never_replaces_a_strangers() -> Result<()> {
    let site = Site::new("job")?;
    let _pool = NodePool::serving(&site.cluster, &[&site.namespace])
        .run_to_completion(|_, pod| {
            Ok(match pod.text("/spec/containers/0/image") {
                "good" => PodOutcome::Succeeded,
                "bad" => PodOutcome::Failed("first line\n\x1b[2Jdisk is full".into()),
                _ => PodOutcome::Running,
            })
        })
        .start()?;
    let job = |image: &str| {
        json!({
            "apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "hook", "namespace": site.namespace},
            "spec": {"backoffLimit": 0, "template": {"spec": {"restartPolicy": "Never", "containers": [{"name": "main", "image": image}]}}},
        })
    };
    let run = |image, timeout| {
        site.run(
            &json!({"steps": [{"action": "job", "manifest": job(image), "timeout": timeout}]})
                .to_string(),
        )
    };
    let is_clean = || {
        Ok::<_, anyhow::Error>(
            site.cluster.list("jobs.batch", &site.namespace)?.is_empty()
                && site.cluster.list("pods", &site.namespace)?.is_empty(),
        )
    };

    run("bad", "1m")?
        .fails()?
        .mentions(&["first line", "disk is full"])
        .omits(&["\x1b"]);
    assert!(is_clean()?);

    run("endless", "1m")?.args(["--deadline", "2s"]).fails()?;
    run("good", "1m")?.succeeds()?;
    assert!(is_clean()?, "what an interrupted attempt left is replaced");

    let strangers = site.cluster.create(&job("endless"))?;
    run("good", "1m")?.fails()?.mentions(&["already exists"]);
    assert_eq!(
        site.cluster
            .get("jobs.batch", &strangers.key())?
            .context("it stays")?
            .uid(),
        strangers.uid()
    );
    Ok(())
}

#[test]
fn a_refused_patch_gives_the_reason_and_not_the_object() -> Result<()> {
    let site = Site::new("refusedpatch")?;
    site.cluster.apply_in(
        &site.namespace,
        "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {password: hunter2}}",
    )?;
    let output = site
        .run("steps: [{action: patch, kinds: [cm], names: [a], patch: {immutable: maybe}}]")?
        .fails()?;
    output.mentions(&["immutable", "bool"]).omits(&["hunter2"]);
    assert!(!site.report()?.to_string().contains("hunter2"));
    Ok(())
}
