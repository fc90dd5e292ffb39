//! What has its own code on Windows.

use std::fs;
use std::path::{Path, PathBuf};

use crate::command_line::run;
use crate::lifecycle_scene::cleaner;
use crate::scene::*;
use crate::support::*;

/// Started straight from Linux, a provider has no parent that Windows knows.
#[test]
fn with_no_known_parent_a_destroy_asks() -> Result<()> {
    let home = Home::on(Cluster::shared()?, "orphan")?;
    let stack = stack_through("env".into(), Cli::Tofu, &home.cluster)?;
    stack.write(&cleaner("it", "").replace("$NS", &home.namespace))?;
    stack.apply().succeeds()?;
    let refused = stack.destroy().fails()?;
    refused.error_mentions(&["Cannot tell", "TEARDOWN_CLEAN="]);
    assert!(home.cluster.writes()?.is_empty());
    Ok(())
}

/// The CLI outside Wine keeps its connection open, so only the parent's end can stop the provider.
#[test]
fn the_provider_exits_when_its_parent_is_killed() -> Result<()> {
    let (scene, temporary) = (Scene::new(Cli::Tofu)?, Scratch::new("tmp")?);
    scene.put("gate", &[HOLD])?;
    scene.put("victim-one", &[])?;
    let steps = ["gate", "victim"].map(|name| step("delete", name, &[]));
    scene.apply(&anchor("it", &[r#"timeout = "1h""#, &steps[0], &steps[1]]))?;

    let destroy = scene.stack.destroy().env("TMPDIR", &*temporary);
    let mut destroy = scene.destroy_until_blocked(destroy, "gate")?;
    let folder = temporary.join(format!("parent-{}", destroy.pid()));
    let is_handshake =
        |it: PathBuf| it.starts_with(&folder) && it.extension() == Some("out".as_ref());
    let has_provider = || has_process(|it| fs::read_link(it.join("fd/1")).is_ok_and(is_handshake));
    assert!(has_provider()?);
    let parent = fs::read_to_string(folder.join("pid"))?;
    let kill = Invocation::of("sh").args(["-c", &format!("kill -KILL {parent}")]);
    kill.succeeds()?;
    eventually_within(seconds(10), "the provider exits", || Ok(!has_provider()?))?;

    scene.let_go("gate")?;
    destroy.fails()?;
    assert_eq!(scene.writes()?, ["delete gate"]);
    Ok(())
}

#[test]
fn a_credential_plugin_that_hangs_is_killed_with_what_it_started() -> Result<()> {
    let (home, files) = (Home::on(Cluster::shared()?, "exec")?, Scratch::new("exec")?);
    let hangs = binary()?.with_file_name("stand-in-parent.exe");
    let [hangs, folder] = [&*hangs, &*files].map(|it| format!("Z:{}", it.display()));
    let mut kubeconfig = home.cluster.kubeconfig_json(home.cluster.provider());
    kubeconfig["users"][0]["user"] = json!({"exec": {
        "apiVersion": "client.authentication.k8s.io/v1",
        "interactiveMode": "Never",
        "command": "cmd",
        "args": ["/c", hangs.replace('/', "\\"), "nothing", folder],
        "env": [{"name": "STAND_IN_PROVIDER", "value": "nothing"}, {"name": "STAND_IN_FOLDER", "value": folder}],
    }});
    let run = run(&home, &files, &kubeconfig)?.env("TEARDOWN_EXEC_TIMEOUT", "10s");
    let mut running = run.spawn()?;
    let is_hanging = || has_process(|it| arguments(it).contains(&format!("nothing\0{folder}")));
    running.until("the plugin's child runs", || {
        Ok(files.join("started").exists() && is_hanging()?)
    })?;
    running.fails()?.mentions(&["was killed"]);
    eventually_within(seconds(10), "it is gone", || Ok(!is_hanging()?))
}

#[test]
fn a_credential_plugin_needs_no_extension() -> Result<()> {
    const VERSION: &str = "client.authentication.k8s.io/v1";
    let (home, files) = (Home::on(Cluster::shared()?, "exec")?, Scratch::new("exec")?);
    let status = json!({"token": home.cluster.provider().token});
    let credential = json!({"apiVersion": VERSION, "kind": "ExecCredential", "status": status});
    files.write("login.cmd", format!("@echo {credential}\r\n"))?;
    let command = format!("Z:{}/login", files.display()).replace('/', "\\");
    let mut kubeconfig = home.cluster.kubeconfig_json(home.cluster.provider());
    kubeconfig["users"][0]["user"] =
        json!({"exec": {"apiVersion": VERSION, "interactiveMode": "Never", "command": command}});
    home.put("plain", &[])?;
    run(&home, &files, &kubeconfig)?.succeeds()?;
    assert_eq!(home.left()?, NOTHING);
    Ok(())
}

/// A Windows process is a Linux process too, and this gets its folder in `/proc`.
fn has_process(is_it: impl Fn(&Path) -> bool) -> Result<bool> {
    Ok(fs::read_dir("/proc")?.flatten().any(|it| is_it(&it.path())))
}

fn arguments(process: &Path) -> String {
    String::from_utf8_lossy(&fs::read(process.join("cmdline")).unwrap_or_default()).into_owned()
}
