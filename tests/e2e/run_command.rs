//! `run`: consent, dry runs, the pin, signals, input files and the report.

use crate::site::*;
use crate::support::*;

const DELETE: &str = "steps:\n  - action: delete\n    kinds: [WIDGETS]\n";

#[test]
fn nothing_is_written_without_consent_or_on_another_cluster() -> Result<()> {
    let site = Site::new("consent")?;
    site.widget("a", json!({}))?;
    let run = || {
        Ok::<_, anyhow::Error>(
            site.command(&["run", "-n", &site.namespace])?
                .arg(site.file(DELETE)?),
        )
    };

    assert_eq!(run()?.run()?.mentions(&["--yes"]).code, Some(2));
    run()?.args(["--dry-run", "--yes"]).succeeds()?.mentions(&[
        "testbed",
        "deletes 1 Widget",
        &site.key("a"),
    ]);
    let preview: Value =
        serde_json::from_str(&run()?.args(["--dry-run", "-o", "json"]).succeeds()?.stdout)?;
    assert_eq!(preview.text("/steps/0/objects/0/name"), "a");
    let declined = run()?
        .env("TEARDOWN_FORCE_FINALIZERS", "service.k8s.aws/resources")
        .env("TEARDOWN_REPAIR", "dead_node_pods")
        .on_terminal()
        .stdin("n\n")
        .fails()?;
    let text = declined.text();
    let (before, _) = text.split_once("[y/N]").context("it did not ask")?;
    for fact in [
        &site.key("a"),
        "force service.k8s.aws/resources, which may leak",
        "repair dead_node_pods",
    ] {
        assert!(before.contains(fact), "{fact}: {declined}");
    }
    let clean = site.command(&["clean", "--data", "keep", "-n", &site.namespace])?;
    (clean.env("TEARDOWN_REPAIR", "webhooks").on_terminal())
        .stdin("n\n")
        .fails()?
        .mentions(&["repair webhooks", "[y/N]"]);
    run()?
        .args(["--yes", "--cluster-uid", "another"])
        .fails()?
        .mentions(&["different cluster"]);
    assert!(site.cluster.writes()?.is_empty());

    let system = site
        .cluster
        .get("namespaces", "kube-system")?
        .context("kube-system")?;
    run()?
        .args(["--cluster-uid", system.uid()])
        .on_terminal()
        .stdin("y\n")
        .succeeds()?;
    assert!(site.widgets()?.is_empty());
    Ok(())
}

#[test]
fn ctrl_c_and_sigterm_stop_cleanly_with_the_report_written() -> Result<()> {
    for signal in [Signal::INT, Signal::TERM] {
        let site = Site::new("interrupt")?;
        site.widget("stuck", json!({"finalizers": [HOLD]}))?;
        let mut run = site.run(DELETE)?.spawn()?;
        run.until("the delete", || Ok(!site.written("delete")?.is_empty()))?;
        run.signal(signal)?;
        assert_eq!(run.wait()?.code, Some(1));
        assert_eq!(site.report()?["outcome"], "interrupted");
        assert_eq!(site.reported(0, "deleted")?, ["stuck"]);
        assert_eq!(
            site.report()?
                .text("/steps/0/blocking/0/objects/0/object/name"),
            "stuck"
        );
    }
    Ok(())
}

#[test]
fn a_leak_has_its_cloud_id_and_can_fail_the_pipeline() -> Result<()> {
    let site = Site::new("leak")?;
    site.cluster.apply_in(
        &site.namespace,
        "{apiVersion: v1, kind: Service, metadata: {name: web, finalizers: [service.k8s.aws/resources]},
          spec: {type: LoadBalancer, ports: [{port: 80}]}}",
    )?;
    site.cluster.patch_status(
        "services",
        &site.key("web"),
        &json!({"loadBalancer": {"ingress": [{"hostname": "lb.example.test"}]}}),
    )?;

    let run = site.command(&[
        "run",
        "--recipe",
        "load_balancers",
        "-n",
        &site.namespace,
        "--yes",
        "--fail-on-leak",
        "-o",
        "json",
    ])?;
    let output = run
        .env("TEARDOWN_TIMEOUT", "2s")
        .env("TEARDOWN_FORCE_FINALIZERS", "*.k8s.aws/*")
        .run()?;
    assert_eq!(output.code, Some(3), "{output}");
    let report: Value = serde_json::from_str(&output.stdout)?;
    let leaks: Vec<_> = report
        .items("/steps")
        .iter()
        .flat_map(|step| step.items("/possible_leaks"))
        .collect();
    assert_eq!(
        (&report["version"], &report["outcome"], leaks.len()),
        (&json!(1), &json!("done"), 1)
    );
    assert_eq!(leaks[0]["cloud_ids"], json!(["lb.example.test"]));
    Ok(())
}

#[test]
fn files_as_people_save_them_give_the_same_preview() -> Result<()> {
    let site = Site::new("saved")?;
    site.widget("a", json!({}))?;
    let clean = DELETE.replace("WIDGETS", &site.crd.name());
    let preview = |bytes: Vec<u8>| {
        let file = site.scratch.write("saved.yaml", bytes)?;
        Ok::<_, anyhow::Error>(
            site.command(&["run", "--dry-run", "-n", &site.namespace])?
                .arg(file)
                .succeeds()?
                .stdout,
        )
    };
    let expected = preview(clean.clone().into_bytes())?;
    let windows = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
    for variant in [
        windows.clone().into_bytes(),
        windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        format!("# comment\n---\n{clean}\n\n...\n").into_bytes(),
        format!(
            "{{\n\t\"steps\": [{{\"action\": \"delete\", \"kinds\": [\"{}\"]}}]\n}}",
            site.crd.name()
        )
        .into_bytes(),
    ] {
        assert_eq!(preview(variant)?, expected);
    }
    Ok(())
}

#[test]
fn bad_input_is_refused_before_the_cluster_is_contacted() -> Result<()> {
    let site = Site::new("badinput")?;
    let bomb = (1..30).fold("a0: &a0 [x, x]\n".to_owned(), |text, n| {
        format!("{text}a{n}: &a{n} [*a{}, *a{}]\n", n - 1, n - 1)
    });
    for (text, expected) in [
        (
            format!("{DELETE}    lables: a=b\n"),
            "steps.yaml:4: steps[0].lables: unknown key; did you mean `labels`?",
        ),
        (format!("steps: {}", "[".repeat(10_000)), "steps.yaml"),
        (bomb, "steps.yaml"),
        ("#".repeat(17 << 20), "16 MiB"),
    ] {
        assert_eq!(site.run(&text)?.run()?.mentions(&[expected]).code, Some(2));
    }
    let unwritable = site
        .command(&[
            "run",
            "--yes",
            "-n",
            "a",
            "--report",
            "/dev/null/report.json",
        ])?
        .arg(site.file(DELETE)?);
    assert_eq!(unwritable.run()?.mentions(&["--report"]).code, Some(2));
    assert!(site.cluster.requests()?.is_empty());
    Ok(())
}
