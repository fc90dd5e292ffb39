//! Every wait is bounded, a healthy teardown is never forced, and no force is silent.

use std::time::Duration;

use crate::scene::*;
use crate::support::*;

on_both_clis!(an_unserved_finalizer_fails_by_name_until_permitted);
on_alternate_clis!(
    a_slow_controller_is_never_forced,
    force_spares_what_it_may_not_touch,
    the_deadline_fails_and_forces_nothing,
    a_wait_ends_when_the_cluster_is_done
);

fn an_unserved_finalizer_fails_by_name_until_permitted(cli: Cli) -> Result<()> {
    let scene = Scene::new(cli)?;
    let stuck = [
        scene.put("left-one", &[HOLD])?,
        scene.put("right-one", &[HOLD])?,
    ];
    let hcl = |policy| {
        ["left", "right"]
            .map(|side| {
                anchor(
                    side,
                    &[r#"timeout = "2s""#, policy, &step("delete", side, &[])],
                )
            })
            .concat()
    };
    scene.apply(&hcl(""))?;
    let plan = scene.stack.plan().arg("-destroy").succeeds()?;
    plan.warning_mentions(&["1 ConfigMap", "left-one", "right-one"]);
    assert_eq!(scene.writes()?, NOTHING);

    scene
        .destroy()
        .fails()?
        .error_mentions(&["left-one", "right-one", HOLD, "force_finalizers"]);
    assert_eq!(scene.writes()?, ["delete left-one", "delete right-one"]);
    assert_eq!(scene.stack.resources()?.len(), 2);

    scene.apply(&hcl(r#"force_finalizers = ["example.test/*"]"#))?;
    let output = scene.destroy().succeeds()?;
    assert_eq!(scene.left()?, NOTHING);
    let (reports, writes) = (scene.reports()?, scene.cluster.writes()?);
    let outcomes: Vec<_> = reports
        .iter()
        .map(|report| report.text("/outcome"))
        .collect();
    assert_eq!(outcomes, ["failed", "failed", "done", "done"]);
    // Terraform folds warnings that have one summary, which would hide the second force.
    let after_the_plan =
        &output.stdout[output.stdout.find("Destroying...").context("no destroy")?..];
    for object in &stuck {
        assert!(
            after_the_plan.contains(object.name()) && after_the_plan.contains(HOLD),
            "{output}"
        );
        let mut steps = reports.iter().map(|report| (report, &report["steps"][0]));
        let (report, step) = steps
            .find(|(_, step)| step["forced"][0]["object"]["uid"] == object.uid())
            .context("a force is not reported")?;
        assert_eq!(step["forced"][0]["finalizers"], json!([HOLD]));

        let force = writes
            .iter()
            .find(|write| write.key == object.key() && write.patches_finalizers())
            .context("no force")?;
        assert!(
            force.body.to_string().contains(object.uid()),
            "no UID precondition: {force:?}"
        );
        assert!(force.time >= report.text("/started_at").parse::<Timestamp>()? + seconds(2));
    }
    Ok(())
}

fn a_slow_controller_is_never_forced(cli: Cli) -> Result<()> {
    let scene = Scene::new(cli)?;
    let Scene {
        home: Home { cluster, namespace },
        ..
    } = &scene;
    let _pool = NodePool::serving(cluster, &[namespace]).start()?;
    // Sixteen Widgets take 8 s in all, and the timeout is 5 s.
    let operator = Operator::start_with(
        cluster,
        &scene.key("slow"),
        &cluster.group(),
        Duration::from_millis(500),
    )?;
    let names: Vec<_> = (0..16).map(|number| format!("widget-{number}")).collect();
    let chart = operator.chart(
        CrdPlacement::Folder,
        &names.iter().map(String::as_str).collect::<Vec<_>>(),
    )?;
    let policy = [
        "release = helm_release.slow.name",
        r#"namespace = "$NS""#,
        r#"timeout = "5s""#,
        r#"force_finalizers = ["*"]"#,
    ];
    scene
        .apply(&(Stack::helm_release("slow", "$NS/slow", &chart, "") + &guard("slow", &policy)))?;
    operator.cloud.wait_for(names.len())?;

    scene.destroy().succeeds()?;
    assert_eq!(operator.cloud.resources()?, NOTHING);
    let writes = cluster.writes()?;
    assert!(
        writes.len() == names.len() && writes.iter().all(|write| write.verb == "delete"),
        "{writes:#?}"
    );
    Ok(())
}

fn force_spares_what_it_may_not_touch(cli: Cli) -> Result<()> {
    const GUARDS_SOMETHING: &str = "service.kubernetes.io/load-balancer-cleanup";
    let scene = Scene::new(cli)?;
    scene.put("alive-one", &[HOLD])?;
    scene.put("mixed-one", &[HOLD, "other.example/hold"])?;
    scene.put("harmless-one", &[HARMLESS])?;
    scene.put("real-one", &[GUARDS_SOMETHING])?;
    scene.put("unforced-one", &[HARMLESS])?;
    let timeout = r#"timeout = "1s""#;
    let anchors = [
        anchor(
            "alive",
            &[
                timeout,
                r#"force_finalizers = ["*"]"#,
                &step("wait", "alive", &[]),
            ],
        ),
        anchor(
            "mixed",
            &[
                timeout,
                &step(
                    "delete",
                    "mixed",
                    &[&format!("force_finalizers = [{HOLD:?}]")],
                ),
            ],
        ),
        anchor("harmless", &[timeout, &step("delete", "harmless", &[])]),
        anchor("real", &[timeout, &step("delete", "real", &[])]),
        anchor(
            "unforced",
            &[timeout, &step("delete", "unforced", &["force = false"])],
        ),
    ];
    scene.apply(&anchors.concat())?;

    scene.destroy().fails()?.error_mentions(&[
        "alive-one",
        "other.example/hold",
        GUARDS_SOMETHING,
        "unforced-one",
    ]);
    assert_eq!(
        scene.left()?,
        ["alive-one", "mixed-one", "real-one", "unforced-one"]
    );
    assert_eq!(scene.get("mixed-one")?.finalizers(), ["other.example/hold"]);
    let mut patches = scene.writes()?;
    patches.retain(|write| !write.starts_with("delete"));
    assert_eq!(patches, ["patch harmless-one", "patch mixed-one"]);
    assert!(!scene.get("alive-one")?.is_terminating());
    Ok(())
}

fn the_deadline_fails_and_forces_nothing(cli: Cli) -> Result<()> {
    let scene = Scene::new(cli)?;
    scene.put("stuck-one", &[HOLD])?;
    let provider = block(
        r#"provider "teardown""#,
        &[
            &format!("config_path = {:?}", scene.stack.kubeconfig()),
            r#"deadline = "12s""#,
        ],
    );
    let policy = [
        r#"timeout = "1h""#,
        r#"force_finalizers = ["*"]"#,
        r#"on_failure = "continue""#,
    ];
    scene
        .apply(&(provider + &anchor("it", &[&policy.join("\n"), &step("delete", "stuck", &[])])))?;

    scene
        .destroy()
        .fails()?
        .error_mentions(&["deadline", "stuck-one"]);
    assert_eq!(scene.writes()?, ["delete stuck-one"]);
    assert_eq!(scene.stack.resources()?, ["teardown_anchor.it"]);

    let destroy = scene.destroy().env("TEARDOWN_DEADLINE", "250ms");
    destroy.fails()?.error_mentions(&["deadline", "250ms"]);
    Ok(())
}

/// Meanwhile, progress goes to the terminal or to a file.
fn a_wait_ends_when_the_cluster_is_done(cli: Cli) -> Result<()> {
    let log = Scratch::new("progress")?;
    let log = log.write("progress.log", "earlier line\n")?;
    let start = |progress: &std::ffi::OsStr| {
        let scene = Scene::new(cli)?;
        scene.put("slow-one", &[HOLD])?;
        scene.apply(&anchor(
            "it",
            &[
                r#"timeout = "1h""#,
                &step("delete", "slow", &[r#"name = "the slow part""#]),
            ],
        ))?;
        let running = scene.destroy_until_blocked(
            scene
                .destroy()
                .env("TEARDOWN_PROGRESS", progress)
                .on_terminal(),
            "slow-one",
        )?;
        anyhow::Ok((scene, running))
    };
    let mut destroys = [start(log.as_os_str())?, start("auto".as_ref())?];
    let shows_progress = |running: &Running| {
        let screen = running.output()?.stdout;
        anyhow::Ok(
            screen
                .split_once("Destroying...")
                .is_some_and(|(_, since)| since.contains("the slow part")),
        )
    };

    eventually("the terminal shows progress", || {
        shows_progress(&destroys[1].1)
    })?;
    eventually("the file shows progress", || {
        Ok(std::fs::read_to_string(&log)?.contains("slow-one"))
    })?;
    assert!(std::fs::read_to_string(&log)?.starts_with("earlier line\n"));
    assert!(!shows_progress(&destroys[0].1)?);

    for (scene, running) in &mut destroys {
        scene.let_go("slow-one")?;
        running.succeeds()?;
        assert_eq!(scene.writes()?, ["delete slow-one"]);
    }
    Ok(())
}
