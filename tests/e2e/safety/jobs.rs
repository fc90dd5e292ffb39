//! A `job` step replaces what an interrupted attempt left, and never a parallel destroy's Job.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::scene::*;
use crate::support::*;

/// Pods run until the flag is set.
fn pool(scene: &Scene) -> Result<(NodePool, Arc<AtomicBool>)> {
    let may_finish = Arc::new(AtomicBool::new(false));
    let flag = may_finish.clone();
    let outcome = move |_: &View, _: &Value| {
        Ok(if flag.load(Ordering::SeqCst) {
            PodOutcome::Succeeded
        } else {
            PodOutcome::Running
        })
    };
    Ok((
        NodePool::serving(&scene.cluster, &[&scene.namespace])
            .run_to_completion(outcome)
            .start()?,
        may_finish,
    ))
}

fn apply_job(scene: &Scene, naming: &str) -> Result<()> {
    let pod = "{restartPolicy: Never, containers: [{name: main, image: backup}]}";
    let job = format!(
        "{{apiVersion: batch/v1, kind: Job, metadata: {{{naming}, namespace: $NS}}, spec: {{template: {{spec: {pod}}}}}}}"
    );
    scene
        .apply(&anchor(
            "it",
            &[&block(
                "step",
                &["action = \"job\"", &format!("manifest = {job:?}")],
            )],
        ))
        .map(drop)
}

fn jobs(scene: &Scene) -> Result<Vec<String>> {
    let found = scene.cluster.list("jobs.batch", &scene.namespace)?;
    Ok(found.iter().map(|it| it.uid().to_owned()).collect())
}

#[test]
fn two_destroys_with_one_job_name_take_turns() -> Result<()> {
    let one = Scene::new(Cli::Tofu)?;
    let two = one.beside(Cli::Terraform)?;
    let (_pool, may_finish) = pool(&one)?;
    apply_job(&one, "name: backup")?;
    apply_job(&two, "name: backup")?;
    let mut first = one.destroy().spawn()?;
    first.until("its Job runs", || Ok(jobs(&one)?.len() == 1))?;
    let mut second = two.destroy().spawn()?;
    second.until("it waits", || {
        Ok(two
            .cluster
            .requests()?
            .iter()
            .any(|it| it.verb == "watch" && it.kind == "jobs.batch"))
    })?;
    assert_eq!(two.writes()?, NOTHING);

    may_finish.store(true, Ordering::SeqCst);
    first.succeeds()?;
    second.succeeds()?;
    for scene in [&one, &two] {
        let writes = scene
            .cluster
            .writes()?
            .into_iter()
            .filter(|it| it.status < 300);
        assert_eq!(
            writes.map(|it| it.verb).collect::<Vec<_>>(),
            ["create", "delete"]
        );
    }
    Ok(())
}

#[test]
fn a_retry_removes_the_generated_job_of_its_interrupted_attempt() -> Result<()> {
    let scene = Scene::new(Cli::Tofu)?;
    let (_pool, may_finish) = pool(&scene)?;
    apply_job(&scene, "generateName: backup-")?;
    let mut interrupted = scene.destroy().spawn()?;
    interrupted.until("its Job runs", || Ok(jobs(&scene)?.len() == 1))?;
    interrupted.ctrl_c()?;
    interrupted.fails()?;
    let left = jobs(&scene)?;

    let mut retry = scene.destroy().spawn()?;
    retry.until("it has its own Job", || {
        Ok(jobs(&scene)?.iter().any(|it| !left.contains(it)))
    })?;
    assert_eq!(jobs(&scene)?.len(), 1);
    may_finish.store(true, Ordering::SeqCst);
    retry.succeeds()?;
    assert_eq!(jobs(&scene)?, NOTHING);
    Ok(())
}
