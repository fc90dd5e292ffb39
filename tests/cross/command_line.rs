//! The commands, as a user on that platform would run them.

use crate::support::*;

#[test]
fn it_prints_its_version_and_installs_itself() -> Result<()> {
    let version = command_line()?.arg("--version").succeeds()?;
    version.mentions(&[env!("CARGO_PKG_VERSION")]);

    let plugins = Scratch::new("plugins")?;
    let install = || anyhow::Ok(command_line()?.args(["install", "--dir"]).arg(&*plugins));
    install()?.succeeds()?.mentions(&["Installed"]);
    install()?.succeeds()?.mentions(&["Already installed"]);
    let (platform, suffix) = match is_windows()? {
        true => ("windows_amd64", ".exe"),
        false => ("linux_arm64", ""),
    };
    let version = env!("CARGO_PKG_VERSION");
    let installed = plugins.join(format!(
        "terraform.local/local/teardown/{version}/{platform}/terraform-provider-teardown_v{version}{suffix}"
    ));
    assert!(installed.is_file(), "{installed:?}");
    Ok(())
}

#[test]
fn check_finds_a_release_that_does_not_depend_on_its_pool() -> Result<()> {
    let resource = |kind: &str, depends_on: &[&str]| {
        json!({"address": format!("{kind}.it"), "mode": "managed", "type": kind, "name": "it",
            "values": {}, "depends_on": depends_on})
    };
    let resources = [
        resource("aws_eks_cluster", &[]),
        resource("aws_eks_node_group", &["aws_eks_cluster.it"]),
        resource("helm_release", &["aws_eks_cluster.it"]),
    ];
    let state =
        json!({"format_version": "1.0", "values": {"root_module": {"resources": resources}}});
    let check = command_line()?.args(["check", "-"]);
    let output = check.stdin(state.to_string()).run()?;
    output.mentions(&["helm_release.it", "aws_eks_node_group.it"]);
    assert_eq!(output.code, Some(1), "{output}");
    Ok(())
}

/// `run --yes`, with one step that deletes the ConfigMaps.
pub fn run(home: &Home, files: &Scratch, kubeconfig: &Value) -> Result<Invocation> {
    let steps = "steps:\n  - action: delete\n    kinds: [configmaps]\n";
    Ok(command_line()?
        .args(["run", "--yes", "-n", &home.namespace, "--kubeconfig"])
        .arg(files.write("kubeconfig", kubeconfig.to_string())?)
        .arg("--report")
        .arg(files.join("report.json"))
        .arg(files.write("steps.yaml", steps)?))
}

fn outcome(files: &Scratch) -> Result<Value> {
    let report: Value = std::fs::read_to_string(files.join("report.json"))?.parse()?;
    Ok(report["outcome"].clone())
}

#[test]
fn run_stops_at_ctrl_c_and_finishes_when_repeated() -> Result<()> {
    let (home, files) = (Home::on(Cluster::shared()?, "run")?, Scratch::new("run")?);
    let kubeconfig = home.cluster.kubeconfig_json(home.cluster.provider());
    home.put("stuck", &[HOLD])?;
    let mut running = run(&home, &files, &kubeconfig)?.on_terminal().spawn()?;
    running.until("the delete", || Ok(home.get("stuck")?.is_terminating()))?;
    running.ctrl_c()?;
    running.fails()?;
    assert_eq!(outcome(&files)?, "interrupted");

    home.let_go("stuck")?;
    home.put("plain", &[])?;
    run(&home, &files, &kubeconfig)?.succeeds()?;
    assert_eq!(home.left()?, NOTHING);
    Ok(())
}
