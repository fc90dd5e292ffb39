//! Input that is large, deep or endless works or is refused by name, in 2 GB of memory.

use std::fs::{File, OpenOptions};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::write::GzEncoder;

use crate::scene::*;
use crate::support::*;

const NOWHERE: &str = "https://127.0.0.1:1";
const DRY_RUN: [&str; 4] = ["run", "--recipe", "volumes", "--dry-run"];

/// The binary, with the memory that the docs promise to be enough.
fn capped() -> Invocation {
    Invocation::of("sh").args(["-c", r#"ulimit -v 2000000 && exec "$@""#, "sh", BINARY])
}

#[track_caller]
fn refused(invocation: Invocation, facts: &[&str]) -> Result<()> {
    assert_eq!(invocation.run()?.mentions(facts).code, Some(2));
    Ok(())
}

/// Reads and compiles the file, and contacts nothing.
fn run_file(text: impl ToString) -> Invocation {
    let run = capped().args(["run", "-"]).env("TEARDOWN_SKIP", "true");
    run.stdin(text.to_string())
}

fn alias_bomb(levels: usize) -> String {
    let level = |at: usize| format!("a{at}: &a{at} [{}]\n", format!("*a{},", at - 1).repeat(10));
    let text = format!("a0: &a0 {}\n", "x".repeat(100_000));
    text + &String::from_iter((1..=levels).map(level))
}

fn chain(length: usize) -> Value {
    let step = |at: usize| match at {
        0 => json!({"name": "s0", "kinds": ["pv"]}),
        _ => {
            json!({"name": format!("s{at}"), "kinds": ["pv"], "refers_to": format!("s{}", at - 1), "via": "spec.x"})
        }
    };
    json!({"steps": Vec::from_iter((0..=length).rev().map(step))})
}

#[test]
fn steps_are_refused_by_the_limit_that_they_pass() -> Result<()> {
    let one = |key: &str, value: String| json!({"steps": [{"kinds": ["pv"], key: value}]});
    let long = json!({"name": "long", "kinds": ["pv"], "names": ["n".repeat(1 << 20)]});
    let mut copies = vec![json!({"kinds": ["pv"], "refers_to": "long", "via": "spec.x"}); 3000];
    copies.push(long);
    for (file, facts) in [
        (
            chain(1000),
            ["steps[0]", "limit of 256 steps by `refers_to`"],
        ),
        (
            json!({"steps": copies}),
            ["steps[", "limit of 3000000 entries"],
        ),
        (
            one("labels", "a,".repeat(600_000)),
            ["steps[0].labels", "limit of 1 MiB"],
        ),
        (
            one("fields", "a.".repeat(300) + "a=b"),
            ["steps[0].fields", "limit of 256 keys"],
        ),
        (
            one("patch", alias_bomb(9)),
            ["steps[0].patch", "limit of 64 MiB"],
        ),
        (
            one("manifest", "[".repeat(1000)),
            ["steps[0].manifest", "limit of 64 levels"],
        ),
    ] {
        refused(run_file(file), &facts)?;
    }
    run_file(chain(256)).succeeds().map(drop)
}

#[test]
fn each_file_is_refused_by_the_limit_that_it_passes() -> Result<()> {
    let files = Scratch::new("limits")?;
    let as_kubeconfig = |file: &Path| capped().args(DRY_RUN).arg("--kubeconfig").arg(file);
    let deep = format!("users: [{{x: {}", "[".repeat(70) + &"]".repeat(70) + "}]");
    for (file, limit) in [
        (PathBuf::from("/dev/zero"), "limit of 16 MiB"),
        (files.write("deep", deep)?, "limit of 64 levels"),
        (files.write("bomb", alias_bomb(9))?, "limit of 64 MiB"),
    ] {
        let facts = [&*file.to_string_lossy(), limit];
        refused(as_kubeconfig(&file), &facts)?;
        refused(capped().arg("run").arg(&file), &facts)?;
    }
    let catalog = capped().args(["recipes", "--catalog-file", "/dev/zero"]);
    refused(catalog, &["--catalog-file", "limit of 16 MiB"])?;
    let wide = format!(r#"{{"users": [{}{{}}]}}"#, "{},".repeat(5_000_000));
    let wide = as_kubeconfig(&files.write("wide", wide)?);
    refused(wide, &["limit of 2000000 keys and values"])?;

    let reports = Scratch::new("reports")?;
    File::create(reports.join("huge.json"))?.set_len(4 << 30)?;
    let report = capped().arg("report").arg(&*reports).fails()?;
    report.mentions(&["huge.json", "limit of 256 MiB"]);
    Ok(())
}

#[test]
fn a_kubeconfig_may_have_more_nodes_than_the_parser_allows_by_default() -> Result<()> {
    let files = Scratch::new("limits")?;
    let text = format!(
        "current-context: last\npadding:\n{}",
        "- a\n".repeat(260_000)
    );
    let run = capped()
        .args(DRY_RUN)
        .env("KUBECONFIG", files.write("config", text)?);
    refused(run, &[r#"names the context "last""#])
}

#[test]
fn check_keeps_only_what_it_reads_and_bounds_that() -> Result<()> {
    let check = |root: String| {
        let plan =
            format!(r#"{{"format_version": "1.2", "configuration": {{"root_module": {root}}}}}"#);
        capped().args(["check", "-"]).stdin(plan)
    };
    let zeros = "0,".repeat(20_000_000);
    let constant =
        format!(r#"{{"outputs": {{"o": {{"expression": {{"constant_value": [{zeros}0]}}}}}}}}"#);
    check(constant).succeeds()?;
    let blocks = format!(r#"{{"resources": [{}{{}}]}}"#, "{},".repeat(6_000_000));
    refused(check(blocks), &["limit of 768 MiB"])
}

#[test]
fn a_long_chain_gets_one_fix_and_one_arrow_for_each_link() -> Result<()> {
    const LENGTH: usize = 3_000;
    let address = |at: usize| format!("helm_release.r{at}");
    let release = |at: usize| json!({"address": address(at), "depends_on": Vec::from_iter(at.checked_sub(1).map(address))});
    let mut resources = Vec::from_iter((0..LENGTH).map(release));
    resources.push(json!({"address": "aws_eks_node_group.nodes"}));
    let state =
        json!({"format_version": "1.0", "values": {"root_module": {"resources": resources}}});
    let check = |format| {
        capped()
            .args(["check", "-", "-o", format])
            .stdin(state.to_string())
    };
    let text = check("text").fails()?.stdout;
    assert_eq!(text.matches("race:").count(), LENGTH);
    assert_eq!(text.matches("depends_on = ").count(), 1);
    let chart = check("mermaid").fails()?.stdout;
    assert_eq!(chart.matches("-->").count(), LENGTH - 1);
    Ok(())
}

/// Stores this as the record of the release `app`, and waits for that release.
fn wait_for_release(record: &str) -> Result<Invocation> {
    let home = Home::on(Cluster::shared()?, "limits")?;
    let mut packed = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packed.write_all(record.as_bytes())?;
    let mut stored = config_map(&home.namespace, "sh.helm.release.v1.app.v1", &[]);
    stored["metadata"]["labels"] =
        json!({"owner": "helm", "name": "app", "version": "1", "status": "deployed"});
    stored["data"] = json!({"release": BASE64_STANDARD.encode(packed.finish()?)});
    home.cluster.create(&stored)?;
    let steps = json!({"steps": [{"helm_releases": [home.key("app")]}]});
    let run = capped()
        .args(["run", "-", "--yes"])
        .stdin(steps.to_string());
    Ok(run.env(
        "KUBECONFIG",
        home.cluster.kubeconfig(home.cluster.provider())?,
    ))
}

#[test]
fn a_helm_record_that_unpacks_to_too_much_fails_the_step() -> Result<()> {
    let record = format!(
        r#"{{"info": {{}}, "hooks": [{}{{}}]}}"#,
        "{},".repeat(3_000_000)
    );
    let output = wait_for_release(&record)?.fails()?;
    output.mentions(&["/app", "limit of 5000000 keys and values"]);
    Ok(())
}

#[test]
fn a_signal_ends_a_command_that_is_busy_with_a_huge_manifest() -> Result<()> {
    let manifest = format!("---\nitems: [{}]\n", "a,".repeat(1_000_000)).repeat(6);
    let record = json!({"info": {}, "manifest": manifest}).to_string();
    let mut running = wait_for_release(&record)?.spawn()?;
    eventually("it has connected", || {
        Ok(running.output()?.stderr.contains("cluster UID"))
    })?;
    std::thread::sleep(seconds(1));
    running.signal(Signal::TERM)?;
    running
        .fails()?
        .mentions(&["interrupted"])
        .omits(&["limit of"]);
    Ok(())
}

/// Starts it, and returns once it reads the FIFO. While the file is kept, that read does not end.
fn stuck_on(fifo: &Path, invocation: Invocation) -> Result<(Running, File)> {
    let (mut running, mut writer) = (invocation.limit(seconds(60)).spawn()?, None);
    running.until("it opens the FIFO", || {
        let no_wait = rustix::fs::OFlags::NONBLOCK.bits() as i32;
        let open = || {
            OpenOptions::new()
                .write(true)
                .custom_flags(no_wait)
                .open(fifo)
        };
        writer = writer.take().or_else(|| open().ok());
        Ok(writer.is_some())
    })?;
    Ok((running, writer.context("no reader")?))
}

fn fifo_in(folder: &Path) -> Result<PathBuf> {
    let fifo = folder.join("fifo");
    Invocation::of("mkfifo").arg(&fifo).succeeds()?;
    Ok(fifo)
}

#[test]
fn a_signal_ends_a_command_that_is_stuck_in_a_read() -> Result<()> {
    let files = Scratch::new("limits")?;
    let fifo = fifo_in(&files)?;
    let kubeconfig = json!({
        "current-context": "it",
        "contexts": [{"name": "it", "context": {"cluster": "it", "user": "it"}}],
        "clusters": [{"name": "it", "cluster": {"server": NOWHERE, "insecure-skip-tls-verify": true}}],
        "users": [{"name": "it", "user": {"tokenFile": fifo}}],
    });
    let kubeconfig = files.write("config", kubeconfig.to_string())?;
    for (signal, invocation) in [
        (Signal::TERM, capped().arg("run").arg(&fifo)),
        (
            Signal::TERM,
            capped().args(DRY_RUN).env("KUBECONFIG", &fifo),
        ),
        (
            Signal::TERM,
            capped().args(DRY_RUN).env("KUBECONFIG", &kubeconfig),
        ),
        (
            Signal::INT,
            capped().args(DRY_RUN).env("KUBECONFIG", &kubeconfig),
        ),
    ] {
        let (mut running, _writer) = stuck_on(&fifo, invocation)?;
        running.signal(signal)?;
        running.fails()?;
    }
    Ok(())
}

#[test]
fn a_signal_ends_a_provider_that_is_stuck_in_a_read() -> Result<()> {
    let (files, stack) = (Scratch::new("limits")?, Stack::new(Cli::Tofu, BINARY)?);
    let fifo = fifo_in(&files)?;
    let provider = block(
        r#"provider "teardown""#,
        &[&format!("config_path = {fifo:?}")],
    );
    stack.write(&(provider + &anchor("it", &[])))?;

    let (mut plan, _writer) = stuck_on(&fifo, stack.plan())?;
    plan.ctrl_c()?;
    plan.fails()?.error_mentions(&["stopped while it read"]);
    Ok(())
}
