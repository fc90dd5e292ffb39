//! Only a planned destroy tears down.

use crate::scene::*;
use crate::support::*;

on_both_clis!(
    edits_and_replacements_tear_nothing_down,
    create_before_destroy_tears_nothing_down,
    opting_in_and_out,
    a_replacement_that_tears_down_can_still_rebind,
    a_failed_destroy_does_not_arm_a_replacement,
    a_failed_create_leaves_no_state
);

fn edits_and_replacements_tear_nothing_down(cli: Cli) -> Result<()> {
    let scene = Scene::new(cli)?;
    let stack = &scene.stack;
    scene.put("old-one", &[])?;
    scene.put("new-one", &[])?;
    let both = |release: &str, lines: &[&str]| {
        let release = format!("release = \"{release}\"\nnamespace = \"{release}\"");
        anchor("it", lines) + &guard("it", &[&release, &lines.join("\n")])
    };
    scene.apply(&both(
        "$NS-a",
        &["holds = [1]", &step("delete", "old", &[])],
    ))?;
    stack.plan().arg("-detailed-exitcode").succeeds()?;

    let edited = [
        r#"holds = { other = "type" }"#,
        r#"timeout = "1m""#,
        "force = false",
        &step("delete", "new", &[]),
    ];
    scene
        .apply(&both("$NS-b", &edited))?
        .mentions(&["0 added, 2 changed, 0 destroyed"]);

    let replace = [
        "-replace=teardown_anchor.it",
        "-replace=teardown_helm_wait_guard.it",
    ];
    stack
        .apply()
        .args(replace)
        .succeeds()?
        .mentions(&["2 added, 0 changed, 2 destroyed"]);

    for address in stack.resources()? {
        stack.command(["taint", &address]).succeeds()?;
    }
    stack
        .apply()
        .succeeds()?
        .mentions(&["2 added, 0 changed, 2 destroyed"]);
    assert_eq!(scene.writes()?, NOTHING);

    // Removing the blocks is a planned destroy, of the steps as they were last applied.
    scene.apply("")?;
    assert_eq!(scene.left()?, ["old-one"]);
    Ok(())
}

fn create_before_destroy_tears_nothing_down(cli: Cli) -> Result<()> {
    let scene = Scene::new(cli)?;
    scene.put("victim-one", &[])?;
    let lifecycle = "lifecycle { create_before_destroy = true }";
    let steps = step("delete", "victim", &[]);
    scene.apply(
        &(anchor("it", &[lifecycle, &steps])
            + &guard(
                "it",
                &["release = \"app\"\nnamespace = \"$NS\"", lifecycle, &steps],
            )),
    )?;
    let replace = [
        "-replace=teardown_anchor.it",
        "-replace=teardown_helm_wait_guard.it",
    ];
    scene
        .stack
        .apply()
        .args(replace)
        .succeeds()?
        .mentions(&["2 added, 0 changed, 2 destroyed"]);
    assert_eq!(scene.writes()?, NOTHING);

    scene.destroy().succeeds()?;
    assert_eq!(scene.left()?, NOTHING);
    Ok(())
}

fn opting_in_and_out(cli: Cli) -> Result<()> {
    let scene = Scene::new(cli)?;
    for name in ["replaced-one", "disabled-one"] {
        scene.put(name, &[])?;
    }
    let hcl = |generation: u8, enabled: bool| {
        let trigger = "lifecycle { replace_triggered_by = [terraform_data.pool] }";
        block(
            r#"resource "terraform_data" "pool""#,
            &[&format!("input = {generation}")],
        ) + &anchor(
            "replaced",
            &[
                "teardown_on_replace = true",
                trigger,
                &step("delete", "replaced", &[]),
            ],
        ) + &anchor(
            "disabled",
            &[
                &format!("enabled = {enabled}"),
                &step("delete", "disabled", &[]),
            ],
        )
    };
    scene.apply(&hcl(1, true))?;
    scene.apply(&hcl(2, false))?;
    assert_eq!(scene.left()?, ["disabled-one"]);

    scene.destroy().succeeds()?;
    assert_eq!(scene.writes()?, ["delete replaced-one"]);
    assert_eq!(scene.stack.resources()?, NOTHING);
    Ok(())
}

fn a_failed_destroy_does_not_arm_a_replacement(cli: Cli) -> Result<()> {
    let scene = Scene::new(cli)?;
    scene.put("blocker-one", &[])?;
    scene.put("victim-one", &[])?;
    scene.apply(&anchor(
        "it",
        &[
            r#"timeout = "1s""#,
            &step("wait", "blocker", &[]),
            &step("delete", "victim", &[]),
        ],
    ))?;
    scene.destroy().fails()?.error_mentions(&["blocker-one"]);
    assert_eq!(scene.stack.resources()?, ["teardown_anchor.it"]);

    scene
        .cluster
        .delete("configmaps", &scene.key("blocker-one"))?;
    scene
        .stack
        .apply()
        .args(["-replace=teardown_anchor.it", "-refresh=false"])
        .succeeds()?;
    assert_eq!(scene.writes()?, NOTHING);
    Ok(())
}

/// A tainted resource would be replaced by the next apply.
fn a_failed_create_leaves_no_state(cli: Cli) -> Result<()> {
    let scene = Scene::new(cli)?;
    let stranger = User {
        name: "stranger".into(),
        token: "unknown-token".into(),
    };
    std::fs::write(
        scene.stack.kubeconfig(),
        scene.cluster.kubeconfig_json(&stranger).to_string(),
    )?;
    scene
        .write(&anchor("it", &[&step("delete", "victim", &[])]))?
        .apply()
        .fails()?
        .omits(&[&stranger.token]);
    assert_eq!(scene.stack.resources()?, NOTHING);
    Ok(())
}

fn a_replacement_that_tears_down_can_still_rebind(cli: Cli) -> Result<()> {
    let scene = Scene::new(cli)?;
    scene.put("victim-one", &[])?;
    scene.apply(&anchor(
        "it",
        &["teardown_on_replace = true", &step("delete", "victim", &[])],
    ))?;
    let (stack, replace) = (&scene.stack, "-replace=teardown_anchor.it");
    let pin = stack.attributes("teardown_anchor.it")?["cluster_uid"].clone();
    let elsewhere = stack
        .state()?
        .to_string()
        .replace(&pin.to_string(), "\"another\"");
    stack.file("terraform.tfstate", &elsewhere)?;
    stack.apply().arg(replace).succeeds()?;
    assert_eq!(stack.attributes("teardown_anchor.it")?["cluster_uid"], pin);
    assert_eq!(scene.writes()?, NOTHING);
    Ok(())
}

#[test]
fn a_renamed_guard_fails_even_if_its_release_is_not_known_yet() -> Result<()> {
    let scene = Scene::new(Cli::Tofu)?;
    scene.apply(&guard("old", &["release = \"app\"\nnamespace = \"$NS\""]))?;
    let renamed = |namespace: &str| {
        let release = format!("release = terraform_data.name.output\nnamespace = \"{namespace}\"");
        guard("new", &[&release]) + "resource \"terraform_data\" \"name\" { input = \"app\" }\n"
    };
    scene
        .write(&renamed("$NS"))?
        .plan()
        .fails()?
        .error_mentions(&["moved", "not known yet"]);
    scene.write(&renamed("elsewhere"))?.plan().succeeds()?;
    Ok(())
}
