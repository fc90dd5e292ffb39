//! `report`, and what a CI job sees of a destroy.

use std::fs;
use std::path::Path;

use crate::scene::{Scene, anchor, block, step};
use crate::support::*;

const BALANCER: &str = "service.k8s.aws/resources";
const HOST: &str = "k8s-shop-web-1f-9ab0.elb.eu-west-1.amazonaws.com";
const CONTROLS: [&str; 3] = ["\u{202e}", "\u{9b}", "\u{200f}"];

on_both_clis!(a_job_sees_progress_and_ends_with_one_receipt);

fn report(folder: &Path, format: &str) -> Invocation {
    Invocation::of(BINARY)
        .args(["report", "-o", format])
        .arg(folder)
}

/// The JSON receipt, after checking the exit status under `--fail-on-leak`.
fn receipt(folder: &Path, status: i32) -> Result<Value> {
    let output = report(folder, "json").arg("--fail-on-leak").run()?;
    assert_eq!(output.code, Some(status), "{output}");
    Ok(output.omits(&CONTROLS).stdout.parse()?)
}

fn names(receipt: &Value) -> Vec<&str> {
    let things = receipt.items("/clusters/0/may_bill").iter();
    things.map(|it| it.text("/objects/0/name")).collect()
}

fn a_job_sees_progress_and_ends_with_one_receipt(cli: Cli) -> Result<()> {
    let scene = Scene::new(cli)?;
    scene.put("slow", &[HOLD])?;
    let service = format!(
        "{{apiVersion: v1, kind: Service, metadata: {{name: web, finalizers: [{BALANCER}]}}, spec: {{type: LoadBalancer, allocateLoadBalancerNodePorts: false, ports: [{{port: 80}}]}}}}"
    );
    scene.cluster.apply_in(&scene.namespace, &service)?;
    let status = json!({"loadBalancer": {"ingress": [{"hostname": HOST}]}});
    (scene.cluster).patch_status("services", &scene.key("web"), &status)?;
    let name = r#"name = "edge""#;
    let services = r#"kinds = ["services"]
                      namespaces = ["$NS"]"#;
    let services = block("step", &[r#"action = "delete""#, services]);
    let slow = step("delete", "slow", &[r#"name = "the slow\u202e part""#]);
    scene.apply(&(anchor("a", &[name, &services]) + &anchor("b", &[name, &slow])))?;

    let job = Scratch::new("job")?;
    let reports = job.join("reports");
    let settings = scene.stack.folder().with_file_name("cli.tfrc");
    let destroy = |redirection: &str| {
        let script =
            format!("set -o pipefail; \"$0\" destroy -auto-approve -no-color {redirection}");
        let shell = Invocation::of("bash").args(["-c", &script]);
        anyhow::Ok(
            (shell.arg(Tools::get()?.program(cli.name())?))
                .current_dir(scene.stack.folder())
                .env("TF_CLI_CONFIG_FILE", &settings)
                .env("LOG", job.join("log"))
                .env("TEARDOWN_REPORT_DIR", &reports)
                .env("TEARDOWN_PROGRESS", "stderr")
                .env("TEARDOWN_TIMEOUT", "4s"),
        )
    };
    for (redirection, shows_progress) in [
        (r#"2>&1 >/dev/null | cat >"$LOG""#, true),
        (r#">>"$LOG" 2>&1"#, true),
        (r#">/dev/null 2>"$LOG""#, false),
    ] {
        job.write("log", "")?;
        destroy(redirection)?.fails()?;
        let log = fs::read_to_string(job.join("log"))?;
        assert!(
            log.contains("The teardown of the anchor edge failed"),
            "{log}"
        );
        assert!(!log.contains("timeout in") || shows_progress, "{log}");
        let mut lines = log.lines().filter_map(|it| it.strip_prefix("teardown: "));
        let line = lines.find(|it| it.contains("the slow"));
        assert_eq!(line.is_some(), shows_progress, "{log}");
        if let Some((time, rest)) = line.and_then(|it| it.split_once(' ')) {
            time.parse::<Timestamp>()?;
            assert!(
                rest.starts_with(r"anchor edge: the slow\u{202e} part: waiting"),
                "{rest}"
            );
        }
    }
    let stuck = receipt(&reports, 1)?;
    assert_eq!(names(&stuck), ["slow", "web"]);
    assert_eq!(stuck.text("/clusters/0/may_bill/1/cloud_ids/0/id"), HOST);
    assert_eq!(stuck.items("/clusters/0/unfinished").len(), 2);

    scene.let_go("slow")?;
    let last = destroy("")?.env("TEARDOWN_FORCE_FINALIZERS", BALANCER);
    last.env("TEARDOWN_TIMEOUT", "1s").succeeds()?;
    let end = receipt(&reports, 3)?;
    assert_eq!(names(&end), ["web"]);
    assert_eq!(end["reports"], 8);
    assert_eq!(end["clusters"][0]["cleaned_up"], 1);
    let command = "aws elbv2 describe-load-balancers --region eu-west-1";
    for format in ["text", "markdown"] {
        (report(&reports, format).succeeds()?)
            .mentions(&["1 thing may still bill", "anchor edge", HOST, command])
            .omits(&["slow"]);
    }
    for entry in fs::read_dir(&reports)? {
        let path = entry?.path();
        assert!(path.to_string_lossy().contains("Z-edge"), "{path:?}");
        assert!(!fs::read_to_string(path)?.contains(CONTROLS[0]));
    }
    Ok(())
}

/// With the fields of 0.1.0, and no others.
fn released_report(cluster: &str, ids: &[&str]) -> String {
    let leak = |(index, id)| {
        let object = json!({"api_version": "example.test/v1", "kind": "Disk", "namespace": null, "name": format!("d{index}"), "uid": format!("u{index}")});
        json!({"object": object, "finalizer": HOLD, "what": "the disk", "cloud_ids": [id]})
    };
    let leaks: Vec<_> = ids.iter().enumerate().map(leak).collect();
    let at = "2030-01-01T00:00:00Z";
    let step = json!({"name": "delete disks", "action": "delete", "started_at": at, "seconds": 1.0, "outcome": "done", "error": null,
        "deleted": [], "patched": [], "kept": [], "came_back": [], "forced": [], "possible_leaks": leaks, "repaired": [], "blocking": []});
    json!({"version": 1, "subject": "anchor 0123456789ab", "cluster_uid": cluster, "started_at": at, "finished_at": at,
        "outcome": "done", "error": null, "steps": [step], "warnings": []})
    .to_string()
}

#[test]
fn what_was_kept_on_purpose_is_not_called_unclean() -> Result<()> {
    let folder = Scratch::new("receipt")?;
    let object = json!({"api_version": "velero.io/v1", "kind": "Backup", "namespace": "a", "name": "nightly", "uid": "b"});
    let mut kept: Value = released_report("one", &[]).parse()?;
    kept["left_behind"] = json!([{"reason": "out_of_bounds", "why": "a backup", "objects": [{"object": object, "cloud_ids": []}]}]);
    folder.write("kept.json", kept.to_string())?;

    (report(&folder, "text").succeeds()?)
        .mentions(&["nightly", "only 1 thing kept on purpose may still bill"])
        .omits(&["Not clean"]);
    assert_eq!(receipt(&folder, 3)?["clean"], false);

    folder.write("leak.json", released_report("one", &[HOST]))?;
    (report(&folder, "text").succeeds()?)
        .mentions(&["Not clean: 2 things may still bill, 1 of them kept on purpose"]);
    Ok(())
}

#[test]
fn text_stays_text_and_no_gap_goes_unsaid() -> Result<()> {
    let folder = Scratch::new("receipt")?;
    assert_eq!(receipt(&folder, 1)?["clean"], false);
    assert_eq!(report(&folder.join("none"), "text").run()?.code, Some(2));
    folder.write("progress.log", "not a report")?;
    folder.write("nothing.json", released_report("one", &[]))?;
    assert_eq!(receipt(&folder, 0)?["clean"], true);

    let odd = format!("vol-1`; echo $(id)\n::error::<b>{}", CONTROLS.concat());
    folder.write("a.json", released_report("one", &[HOST, &odd, "--help"]))?;
    fs::create_dir(folder.join("more"))?;
    folder.write("more/b.json", released_report("two", &[HOST]))?;
    let found = receipt(&folder, 3)?;
    assert_eq!(names(&found), ["d0", "d1", "d2"]);
    assert_eq!(found.items("/clusters/1/may_bill").len(), 1);
    let id = |index: usize| &found["clusters"][0]["may_bill"][index]["cloud_ids"][0];
    assert_eq!(id(1)["id"], odd);
    assert_eq!([&id(1)["commands"], &id(2)["commands"]], [&json!([]); 2]);
    let script = format!(
        "aws() {{ printf '%s\\n' \"$@\"; }}; {}",
        id(0).text("/commands/0")
    );
    let words = Invocation::of("sh")
        .args(["-c", &script])
        .succeeds()?
        .stdout;
    assert_eq!(
        words.lines().last(),
        Some("LoadBalancers[?contains(DNSName,'-9ab0.')].LoadBalancerArn")
    );
    let shown = r"vol-1`; echo $(id)\n::error::<b>\u{202e}\u{9b}\u{200f}";
    for (format, line) in [
        ("text", shown.into()),
        ("markdown", format!("`` {shown} ``")),
    ] {
        let output = report(&folder, format).succeeds()?.stdout;
        assert!(output.contains(&format!("cloud: {line}\n")), "{output}");
    }

    let whole = released_report("one", &[]);
    folder.write("cut.json", &whole[..whole.len() / 2])?;
    folder.write("later.json", r#"{"version": 2}"#)?;
    folder.write("short.json", whole.replace("possible_leaks", "leaks"))?;
    Invocation::of("mkfifo")
        .arg(folder.join("fifo.json"))
        .succeeds()?;
    assert_eq!(receipt(&folder, 1)?.items("/unreadable").len(), 4);
    (report(&folder, "text").fails()?).mentions(&["Incomplete", "cut.json", "version 2", HOST]);
    Ok(())
}
