//! The settings that are read afresh on each run, and `on_failure`.

use crate::scene::*;
use crate::support::*;

on_both_clis!(skip_contacts_nothing);
on_alternate_clis!(
    variables_override_the_state,
    on_failure_decides_whether_later_steps_run
);

fn skip_contacts_nothing(cli: Cli) -> Result<()> {
    let scene = Scene::new(cli)?;
    scene.put("first-one", &[])?;
    scene.put("second-one", &[])?;
    scene.put("third-one", &[])?;
    let anchors = ["first", "second", "third"]
        .map(|name| anchor(name, &[&step("delete", name, &[])]))
        .concat();
    scene.apply(&anchors)?;
    let before = scene.cluster.requests()?.len();

    scene
        .destroy()
        .arg("-target=teardown_anchor.first")
        .env("TEARDOWN_SKIP", "true")
        .succeeds()?
        .warning_mentions(&["skip"]);
    let provider = block(
        r#"provider "teardown""#,
        &[
            &format!("config_path = {:?}", scene.stack.kubeconfig()),
            "skip = true",
        ],
    );
    scene.write(&(provider + &anchors))?;
    scene
        .destroy()
        .arg("-target=teardown_anchor.second")
        .succeeds()?
        .warning_mentions(&["skip"]);
    assert_eq!(scene.cluster.requests()?.len(), before);
    assert_eq!(scene.stack.resources()?, ["teardown_anchor.third"]);

    scene.destroy().env("TEARDOWN_SKIP", "false").succeeds()?;
    assert_eq!(scene.left()?, ["first-one", "second-one"]);
    Ok(())
}

fn variables_override_the_state(cli: Cli) -> Result<()> {
    let scene = Scene::new(cli)?;
    scene.put(
        "stuck-one",
        &[HOLD, "second.example/hold", "third.example/hold"],
    )?;
    let policy = [
        r#"timeout = "1h""#,
        r#"on_failure = "continue""#,
        &format!("force_finalizers = [{HOLD:?}]"),
    ];
    scene.apply(&anchor("it", &[&step("delete", "stuck", &policy)]))?;

    scene
        .destroy()
        .env("TEARDOWN_TIMEOUT", "soon")
        .fails()?
        .error_mentions(&["TEARDOWN_TIMEOUT", "soon"]);
    assert_eq!(scene.writes()?, NOTHING);

    let destroy = || {
        scene
            .destroy()
            .env("TEARDOWN_TIMEOUT", "1s")
            .env("TEARDOWN_ON_FAILURE", "fail")
            .env(
                "TEARDOWN_FORCE_FINALIZERS",
                "second.example/*,third.example/hold",
            )
    };
    destroy()
        .env("TEARDOWN_FORCE", "false")
        .fails()?
        .error_mentions(&["stuck-one"]);
    assert_eq!(scene.writes()?, ["delete stuck-one"]);

    destroy().succeeds()?;
    assert_eq!(scene.left()?, NOTHING);
    Ok(())
}

fn on_failure_decides_whether_later_steps_run(cli: Cli) -> Result<()> {
    let scene = Scene::new(cli)?;
    scene.put("blocker-one", &[])?;
    let mut hcl = String::new();
    for (name, on_step) in [("lenient", "null"), ("strict", r#""fail""#)] {
        scene.put(&format!("{name}-one"), &[])?;
        let blocked = step("wait", "blocker", &[&format!("on_failure = {on_step}")]);
        hcl += &anchor(
            name,
            &[
                r#"timeout = "1s""#,
                r#"on_failure = "continue""#,
                &blocked,
                &step("delete", name, &[]),
            ],
        );
    }
    scene.apply(&hcl)?;

    scene
        .destroy()
        .fails()?
        .warning_mentions(&["blocker-one"])
        .error_mentions(&["blocker-one"]);
    assert_eq!(scene.writes()?, ["delete lenient-one"]);
    assert_eq!(scene.stack.resources()?, ["teardown_anchor.strict"]);

    scene
        .destroy()
        .env("TEARDOWN_ON_FAILURE", "continue")
        .succeeds()?;
    assert_eq!(scene.left()?, ["blocker-one"]);
    Ok(())
}
