//! Reads and writes that are throttled, fail or go unanswered.

use super::*;

#[test]
fn retry_after_is_honoured() -> Result<()> {
    for (fault, matches) in [
        (Fault::Throttle(2), Call::is_write as fn(&Call) -> bool),
        (Fault::Busy(2), Call::is_write),
        (Fault::Busy(2), is_list),
    ] {
        let scene = Proxied::new(&[("a", &[])])?;
        scene.proxy.inject(fault, 1, matches);
        scene.run(json!({}))?.succeeds()?;
        let tries: Vec<_> = scene.proxy.calls().into_iter().filter(matches).collect();
        assert!(tries[1].time - tries[0].time >= seconds(2), "{fault:?}");
        assert_eq!(tries.iter().filter(|it| it.is_write()).skip(2).count(), 0);
        assert!(scene.left()?.is_empty());
    }
    Ok(())
}

/// A dry run has no patience of its own, so it shows what one read does.
#[test]
fn a_read_is_repeated_ten_times_only_under_retry_after() -> Result<()> {
    let mut runs = Vec::new();
    for (fault, succeeds) in [
        (Fault::Busy(0), true),
        (Fault::Throttle(0), true),
        (Fault::Status(503), false),
    ] {
        let scene = Proxied::new(&[("a", &[])])?;
        scene.proxy.inject(fault, 10, is_list);
        let running = scene.run_with("--dry-run", json!({}))?.spawn()?;
        runs.push((fault, succeeds, running, scene));
    }
    for (fault, succeeds, mut running, scene) in runs {
        let output = running.wait()?;
        assert_eq!(output.code == Some(0), succeeds, "{fault:?}: {output}");
        assert_eq!(scene.proxy.faults().len() == 10, succeeds, "{fault:?}");
    }
    Ok(())
}

#[test]
fn a_sweep_is_quiet_about_a_kind_that_has_just_gone_and_no_other() -> Result<()> {
    let scene = Proxied::new(&[("a", &[])])?;
    let (gone, down) = (scene.cluster.crd("Departed")?, scene.cluster.crd("Broken")?);
    for (fault, plural) in [(404, "departeds"), (503, "brokens")] {
        let matches = move |call: &Call| call.concerns(plural);
        scene.proxy.inject(Fault::Status(fault), ALWAYS, matches);
    }
    scene
        .run(json!({ "dependents": true }))?
        .succeeds()?
        .mentions(&[&down.name()])
        .omits(&[&gone.name()]);
    assert!(scene.proxy.faults().contains(&Fault::Status(404)));
    Ok(())
}

#[test]
fn a_force_that_happened_despite_its_retry_after_is_made_once_and_reported() -> Result<()> {
    let scene = Proxied::new(&[("a", &[HARMLESS])])?;
    scene.proxy.inject(Fault::Overdue(1), 1, method("PATCH"));
    scene
        .run(json!({ "timeout": "1s" }))?
        .succeeds()?
        .mentions(&["1 forced"]);
    assert_eq!(scene.proxy.faults(), [Fault::Overdue(1)]);
    // A second try may be on its way before the watch shows the object gone, and is refused.
    let writes = scene.cluster.writes()?;
    let granted = writes
        .iter()
        .filter(|it| it.verb == "patch" && it.status < 300);
    assert_eq!((granted.count(), scene.left()?.len()), (1, 0));
    Ok(())
}

#[test]
fn a_retry_after_beyond_the_connect_timeout_does_not_skip_a_cluster_that_is_back() -> Result<()> {
    let scene = Proxied::new(&[("a", &[])])?;
    scene.proxy.inject(Fault::Busy(3600), 1, |_| true);
    scene
        .run(json!({}))?
        .env("TEARDOWN_ON_UNREACHABLE", "skip")
        .env("TEARDOWN_CONNECT_TIMEOUT", "20s")
        .succeeds()?;
    assert!(scene.left()?.is_empty());
    Ok(())
}

#[test]
fn a_huge_retry_after_does_not_outlast_the_deadline() -> Result<()> {
    let scene = Proxied::new(&[("a", &[])])?;
    scene
        .proxy
        .inject(Fault::Throttle(86400), ALWAYS, method("DELETE"));
    scene
        .run(json!({}))?
        .env("TEARDOWN_DEADLINE", "2s")
        .limit(seconds(40))
        .fails()?
        .mentions(&["deadline"]);
    assert_eq!(scene.left()?, ["a"]);
    Ok(())
}

#[test]
fn a_late_delete_still_gets_the_whole_timeout_before_a_force() -> Result<()> {
    let scene = Proxied::new(&[("a", &[HARMLESS])])?;
    scene.proxy.inject(Fault::Throttle(2), 1, method("DELETE"));
    scene.run(json!({ "timeout": "1s" }))?.succeeds()?;
    let writes = scene.cluster.writes()?;
    assert_eq!(
        writes.iter().map(|write| &write.verb).collect::<Vec<_>>(),
        ["delete", "patch"]
    );
    assert!(writes[0].time + seconds(1) <= writes[1].time, "{writes:#?}");
    Ok(())
}

#[test]
fn nothing_is_forced_while_a_delete_is_throttled() -> Result<()> {
    let scene = Proxied::new(&[("a", &[HARMLESS]), ("b", &[])])?;
    let is_to_b = |call: &Call| call.is_write() && call.uri.ends_with("/b");
    scene.proxy.inject(Fault::Throttle(3), 1, is_to_b);
    scene.run(json!({ "timeout": "1s" }))?.succeeds()?;
    let writes = scene.cluster.writes()?;
    let verbs = Vec::from_iter(writes.iter().map(|write| &write.verb));
    assert_eq!(verbs, ["delete", "delete", "patch"]);
    Ok(())
}

#[test]
fn every_kind_of_request_is_repeated_after_a_passing_fault() -> Result<()> {
    let faults = [
        Fault::Status(500),
        Fault::Status(503),
        Fault::Html(502),
        Fault::Html(404),
        Fault::Reset,
        Fault::Truncate,
    ];
    for fault in faults {
        let scene = Proxied::new(&[("a", &[]), ("b", &[HARMLESS])])?;
        scene
            .proxy
            .inject(fault, 1, |call| call.uri.contains("kube-system"));
        scene.proxy.inject(fault, 1, is_discovery);
        scene.proxy.inject(fault, 1, is_list);
        scene.proxy.inject(fault, 1, method("DELETE"));
        scene.proxy.inject(fault, 1, method("PATCH"));
        scene
            .run(json!({ "timeout": "1s" }))?
            .succeeds()
            .with_context(|| format!("{fault:?}"))?;
        assert_eq!(
            (scene.left()?.len(), scene.proxy.faults().len()),
            (0, 5),
            "{fault:?}"
        );
    }
    Ok(())
}

#[test]
fn a_lasting_fault_is_never_taken_for_gone() -> Result<()> {
    let cases = [
        (Fault::Html(404), is_list as fn(&Call) -> bool),
        (Fault::Html(404), Call::is_write),
        (Fault::Html(404), is_discovery),
        (Fault::Html(200), is_list),
        (Fault::Status(503), is_list),
        (Fault::Hang, is_list),
    ];
    let mut runs = Vec::new();
    for (fault, matches) in cases {
        let scene = Proxied::new(&[("a", &[])])?;
        scene.proxy.inject(fault, ALWAYS, matches);
        let run = scene
            .run(json!({ "timeout": "1s" }))?
            .env("TEARDOWN_DEADLINE", "5s");
        runs.push((fault, run.limit(seconds(60)).spawn()?, scene));
    }
    for (fault, mut running, scene) in runs {
        let output = running.wait()?;
        assert_eq!(output.code, Some(1), "{fault:?}: {output}");
        assert_eq!(scene.left()?, ["a"], "{fault:?}");
        assert!(scene.proxy.faults().contains(&fault));
    }
    Ok(())
}
