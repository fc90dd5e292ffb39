//! Waits whose connection breaks, stalls or expires.

use std::time::Duration;

use super::*;

#[test]
fn a_wait_outlives_a_restart_of_the_api_server() -> Result<()> {
    let cluster = Cluster::builder().without_controller_manager().start()?;
    let scene = Proxied::on(cluster, &[("a", &[HARMLESS])])?;
    let mut running = scene
        .run(json!({ "timeout": "3m" }))?
        .env("TEARDOWN_CONNECT_TIMEOUT", "3m")
        .spawn()?;
    scene.until_waiting(&mut running, "a")?;
    scene.proxy.go_away();
    scene.cluster.restart_api_server()?;
    scene.release("a", HARMLESS)?;
    assert!(running.is_running()?, "{}", running.output()?);
    scene.proxy.come_back()?;
    running.succeeds()?;
    assert_eq!(scene.forces()?, 0);
    Ok(())
}

#[test]
fn a_server_that_stays_away_is_never_taken_for_an_empty_one() -> Result<()> {
    let scene = Proxied::new(&[("a", &[HOLD])])?;
    let mut running = scene
        .run(json!({ "timeout": "3s" }))?
        .env("TEARDOWN_CONNECT_TIMEOUT", "2s")
        .limit(seconds(60))
        .spawn()?;
    scene.until_waiting(&mut running, "a")?;
    scene.proxy.go_away();
    running
        .fails()?
        .mentions(&["cannot reach", &scene.proxy.url()]);
    Ok(())
}

#[test]
fn a_broken_watch_is_opened_again_and_misses_nothing() -> Result<()> {
    let cut = Fault::Cut(Duration::from_millis(50));
    for fault in [
        cut,
        Fault::Expire,
        Fault::Status(410),
        Fault::Status(500),
        Fault::Html(404),
        Fault::Reset,
    ] {
        let scene = Proxied::new(&[("early", &[HARMLESS]), ("late", &[HARMLESS])])?;
        scene.proxy.inject(fault, 2, Call::is_watch);
        // The limit is far below the timeout, so only a working watch can end the run in time.
        let mut running = scene
            .run(json!({ "timeout": "10m" }))?
            .limit(seconds(60))
            .spawn()?;
        scene.until_waiting(&mut running, "early")?;
        scene.release("early", HARMLESS)?;
        running.until("a watch works", || {
            Ok(scene
                .proxy
                .calls()
                .iter()
                .any(|call| call.is_watch() && call.fault.is_none()))
        })?;
        scene.release("late", HARMLESS)?;
        running.succeeds().with_context(|| format!("{fault:?}"))?;
        assert_eq!(
            (scene.proxy.faults().len(), scene.forces()?),
            (2, 0),
            "{fault:?}"
        );
    }
    Ok(())
}

#[test]
fn progress_that_a_stalled_watch_hides_still_prevents_a_force() -> Result<()> {
    let scene = Proxied::new(&[("a", &[HARMLESS]), ("b", &[HARMLESS])])?;
    scene.proxy.inject(Fault::Stall, ALWAYS, Call::is_watch);
    let mut running = scene
        .run(json!({ "timeout": "4s" }))?
        .limit(seconds(60))
        .spawn()?;
    scene.until_waiting(&mut running, "a")?;
    // Together longer than the timeout, but each well within it.
    for name in ["a", "b"] {
        std::thread::sleep(Duration::from_millis(2300));
        scene.release(name, HARMLESS)?;
    }
    running.succeeds()?;
    assert_eq!(scene.forces()?, 0);
    Ok(())
}

#[test]
fn a_stalled_watch_does_not_cost_the_whole_timeout() -> Result<()> {
    let scene = Proxied::new(&[("a", &[HOLD])])?;
    scene.proxy.inject(Fault::Stall, 1, Call::is_watch);
    let mut running = scene
        .run(json!({ "timeout": "30m" }))?
        .limit(seconds(120))
        .spawn()?;
    scene.until_waiting(&mut running, "a")?;
    scene.release("a", HOLD)?;
    running.succeeds()?;
    Ok(())
}

#[test]
fn one_list_in_place_of_three_is_watched_while_it_settles() -> Result<()> {
    let scene = Proxied::new(&[])?;
    let namespaces = [&scene.namespace, "absent-1", "absent-2"];
    let step = json!({ "namespaces": namespaces, "settle": "1s" });
    scene.run(step)?.succeeds()?;
    let is_wide = |call: &Call| call.is_watch() && call.uri.starts_with("/api/v1/configmaps");
    assert!(scene.proxy.calls().iter().any(is_wide));
    Ok(())
}
