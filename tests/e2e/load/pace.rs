//! How many requests are in flight.

use std::time::Duration;

use crate::site::Site;
use crate::support::*;

const DELETE: &str = "steps: [{action: delete, kinds: [configmaps], timeout: 60s}]";
const THROTTLED: &str = "throttled by the API server";

fn site_with(cluster: Cluster, objects: usize) -> Result<Site> {
    let site = Site::on(cluster, "pace")?;
    for number in 0..objects {
        site.put(&format!("c{number}"), &[])?;
    }
    Ok(site)
}

#[test]
fn a_priority_level_of_three_seats_is_seldom_overrun() -> Result<()> {
    let builder = Cluster::builder().without_controller_manager();
    let cluster = builder.with_priority_and_fairness().start()?;
    for response in [LimitResponse::Reject, LimitResponse::Queue] {
        let user = cluster.user_with_three_seats(response)?;
        let site = site_with(cluster.clone(), 20)?;
        (site.run(DELETE)?)
            .env("KUBECONFIG", cluster.kubeconfig(&user)?)
            .succeeds()?;
        assert_eq!(site.left()?, NOTHING);
        let requests = cluster.requests_by(&user.name)?;
        let rejected = requests.iter().filter(|it| it.status == 429).count();
        assert!(rejected * 2 < requests.len(), "{response:?}: {rejected}");
    }
    Ok(())
}

#[test]
fn throttling_shows_in_the_progress_and_in_a_warning() -> Result<()> {
    let list = |call: &Call| call.concerns("configmaps");
    for (matches, flags, advice) in [
        (list as fn(&Call) -> bool, &[][..], "more seats"),
        (Call::is_write, &["--concurrency=2"], "Unset `concurrency`"),
    ] {
        let site = site_with(Cluster::shared()?, 1)?;
        let proxy = FaultProxy::start(&site.cluster)?;
        // Longer than the gap between two lines of progress.
        proxy.inject(Fault::Throttle(12), 1, matches);
        let output = (site.run(&DELETE.replace("timeout", "dependents: false, timeout"))?)
            .args(flags)
            .env("KUBECONFIG", proxy.kubeconfig()?)
            .env("TEARDOWN_PROGRESS", "stderr")
            .succeeds()?;
        let is_progress = |line: &str| line.contains("waiting for") && line.contains(THROTTLED);
        assert!(output.stderr.lines().any(is_progress), "{output}");
        let warnings = site.report()?["warnings"].to_string();
        assert!(
            warnings.contains(THROTTLED) && warnings.contains(advice),
            "{warnings}"
        );
    }
    Ok(())
}

#[test]
fn a_distant_server_gets_more_at_once_unless_concurrency_is_set() -> Result<()> {
    const ROUND_TRIP: Duration = Duration::from_millis(600);
    let mut runs = Vec::new();
    // The API server takes 100 streams on one connection.
    for (objects, flags, disable_http2, expected, connections) in [
        (200, &[][..], "", 64..=128, 2),
        (200, &[], "1", 17..=128, 184),
        (60, &["--concurrency=12"], "", 1..=12, 1),
    ] {
        let site = site_with(Cluster::shared()?, objects)?;
        let proxy = DelayProxy::start(&site.cluster, ROUND_TRIP)?;
        let running = (site.run(&DELETE.replace("timeout", "dependents: false, timeout"))?)
            .args(flags)
            .env("KUBECONFIG", proxy.kubeconfig()?)
            .env("DISABLE_HTTP2", disable_http2)
            .spawn()?;
        runs.push((site, proxy, running, expected, connections));
    }
    for (site, proxy, mut running, expected, connections) in runs {
        running.succeeds()?.omits(&[THROTTLED]);
        // Two that arrive within one round trip were both in flight.
        let arrivals = Vec::from_iter(site.cluster.writes()?.iter().map(|it| it.time));
        let with = |first: &Timestamp| {
            let window = *first..*first + ROUND_TRIP;
            arrivals.iter().filter(|it| window.contains(it)).count()
        };
        let most = arrivals.iter().map(with).max().unwrap_or_default();
        assert!(expected.contains(&most), "{most}");
        assert!(
            proxy.connections() <= connections,
            "{}",
            proxy.connections()
        );
    }
    Ok(())
}

#[test]
fn a_bulk_delete_lists_once_before_and_once_after() -> Result<()> {
    let site = site_with(Cluster::shared()?, 100)?;
    (site.run(&DELETE.replace("timeout", "dependents: false, timeout"))?).succeeds()?;
    let requests = site.cluster.requests()?;
    let reads = requests
        .iter()
        .filter(|it| it.uri.contains("/configmaps?"))
        .map(|it| it.verb.as_str());
    assert_eq!(Vec::from_iter(reads), ["list", "list"]);
    Ok(())
}
