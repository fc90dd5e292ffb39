//! An exec plugin that waits for a person to log in.

use std::fs;

use super::Login;
use crate::support::*;

const PROMPT: &str = "Enter the code WXYZ-1234";
const TRACED_TOKEN: &str = "eyJhbGciOiJub25lIn0.e30.c2ln";

/// The plugin has printed its credential, and ends only once the file `logged-in` exists.
fn waiting_login() -> Result<Login> {
    let mut scene = Login::new()?;
    let credential = json!({ "status": { "token": scene.token() } });
    scene.script(&format!(
        "echo '{credential}'; echo '+ old={TRACED_TOKEN}' >&2; printf '{PROMPT}: ' >&2
        until [ -e logged-in ]; do sleep 0.1; done"
    ))?;
    Ok(scene)
}

/// Logs in once `screen` shows the prompt, and gives all that the run printed.
fn log_in(
    scene: &Login,
    run: Invocation,
    screen: impl Fn(&Running) -> Result<String>,
) -> Result<Output> {
    let mut running = run.spawn()?;
    eventually("the prompt is shown", || {
        Ok(screen(&running)?.contains(PROMPT))
    })?;
    let done = scene.files.write("logged-in", "")?;
    let output = running.succeeds()?;
    fs::remove_file(done)?;
    let seen = screen(&running)? + &output.text();
    assert!(!seen.contains(scene.token()) && !seen.contains(TRACED_TOKEN));
    Ok(output)
}

#[test]
fn the_command_line_shows_a_prompt_on_standard_error() -> Result<()> {
    let scene = waiting_login()?;
    let why = Invocation::of(BINARY)
        .args(["why", "configmap/target", "-n", &scene.namespace])
        .env("KUBECONFIG", scene.kubeconfig()?);
    for run in [why, scene.run()?] {
        let output = log_in(&scene, run, |running| Ok(running.output()?.stderr))?;
        assert!(!output.stdout.contains(PROMPT));
    }
    assert!(scene.left()?.is_empty());
    Ok(())
}

on_both_clis!(the_provider_shows_a_prompt_where_progress_goes);

fn the_provider_shows_a_prompt_where_progress_goes(cli: Cli) -> Result<()> {
    let scene = waiting_login()?;
    let stack = scene.stack_for(cli, &format!("config_path = {:?}", scene.kubeconfig()?))?;
    let apply = stack.apply().env("TEARDOWN_PROGRESS", "auto").on_terminal();
    log_in(&scene, apply, |running| Ok(running.output()?.stdout))?;

    let file = scene.files.write("progress", "")?;
    let destroy = (stack.destroy().env("TEARDOWN_PROGRESS", &file)).env("TF_LOG_PROVIDER", "trace");
    let output = log_in(&scene, destroy, |_| Ok(fs::read_to_string(&file)?))?;
    assert!(output.stderr.contains("loading credentials") && !output.stderr.contains(PROMPT));
    assert!(scene.left()?.is_empty());
    Ok(())
}
