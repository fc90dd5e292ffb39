//! How many connections a run takes, and what it does when one ends, goes silent or leads elsewhere.

use std::time::Duration;

use crate::repairs::fixtures::until_terminating;
use crate::site::Site;
use crate::support::*;

const DELETE: &str = "steps: [{action: delete, kinds: [configmaps], timeout: 60s}]";
/// The values of `DISABLE_HTTP2`.
const BOTH_PROTOCOLS: [&str; 2] = ["", "1"];

fn near(site: &Site) -> Result<DelayProxy> {
    DelayProxy::start(&site.cluster, Duration::ZERO)
}

fn through(site: &Site, proxy: &DelayProxy, steps: &str) -> Result<Invocation> {
    Ok(site.run(steps)?.env("KUBECONFIG", proxy.kubeconfig()?))
}

#[test]
fn one_connection_carries_a_whole_run_unless_http2_is_disabled() -> Result<()> {
    for disabled in BOTH_PROTOCOLS {
        let site = Site::new("connections")?;
        (0..20).try_for_each(|it| site.put(&format!("c{it}"), &[]).map(drop))?;
        let proxy = near(&site)?;
        (through(&site, &proxy, DELETE)?.env("DISABLE_HTTP2", disabled)).succeeds()?;
        assert_eq!(site.left()?, NOTHING);
        assert_eq!(proxy.connections() == 1, disabled.is_empty());
    }
    Ok(())
}

/// Over HTTP/1.1 the answer beside the pin's check may be another replica's.
#[test]
fn an_early_answer_that_the_server_is_ready_counts_only_over_http2() -> Result<()> {
    let questions = |disabled| {
        let site = Site::new("ready")?;
        (site.run(DELETE)?.env("DISABLE_HTTP2", disabled)).succeeds()?;
        let requests = site.cluster.requests()?.into_iter();
        let is_question = |it: &Request| it.uri.starts_with("/readyz");
        anyhow::Ok(requests.filter(is_question).count())
    };
    // On a busy machine an answer may come too late, or grow old.
    let usual = |disabled| {
        (0..3)
            .map(|_| questions(disabled))
            .collect::<Result<Vec<_>>>()
    };
    assert_eq!(usual("")?.iter().min(), Some(&1));
    assert_eq!(usual("1")?.iter().max(), Some(&2));
    Ok(())
}

/// A server sends GOAWAY to spread its clients over its replicas, and before it shuts down.
#[test]
fn few_streams_and_frequent_goaways_lose_and_repeat_no_write() -> Result<()> {
    const OBJECTS: usize = 90;
    const KINDS: &str = "configmaps, secrets, services, pods, roles, leases, jobs, deployments";
    let cluster = (Cluster::builder().without_controller_manager())
        .api_server_flag("--http2-max-streams-per-connection=4")
        .api_server_flag("--goaway-chance=0.02");
    let site = Site::on(cluster.start()?, "goaway")?;
    let names: Vec<_> = (0..OBJECTS).map(|it| format!("c{it:02}")).collect();
    (names.iter()).try_for_each(|it| site.put(it, &[]).map(drop))?;
    // With a delay, requests are on their way when a GOAWAY is sent.
    let proxy = DelayProxy::start(&site.cluster, Duration::from_millis(40))?;
    // Its watches alone would fill a connection.
    through(&site, &proxy, &DELETE.replace("configmaps", KINDS))?.succeeds()?;
    assert_eq!(site.left()?, NOTHING);
    assert_eq!(site.reported(0, "deleted")?, names);
    assert_eq!(site.cluster.writes()?.len(), OBJECTS);
    assert!(proxy.connections() > 2);
    Ok(())
}

#[test]
fn a_connection_that_goes_silent_is_replaced() -> Result<()> {
    let site = Site::new("silent")?;
    site.put("stuck", &[HOLD])?;
    let proxy = near(&site)?;
    // With no pings, the watch would be renewed after 22 s, and that request given up 35 s later.
    let run = through(&site, &proxy, DELETE)?.env("TEARDOWN_DEADLINE", "55s");
    let mut run = run.spawn()?;
    until_terminating(&site.cluster, "configmaps", &site.key("stuck"))?;
    proxy.silence_connections();
    let release = json!({"metadata": {"finalizers": null}});
    (site.cluster).patch("configmaps", &site.key("stuck"), &release)?;
    run.succeeds()?;
    assert_eq!(proxy.connections(), 2);
    Ok(())
}

/// As a TLS terminator does that offers HTTP/2 in front of a server without it.
#[test]
fn a_server_that_only_claims_http2_is_reached_without_it() -> Result<()> {
    let site = Site::new("claims")?;
    site.put("plain", &[])?;
    let proxy = FaultProxy::claiming_http2(&site.cluster)?;
    (site.run(DELETE)?.env("KUBECONFIG", proxy.kubeconfig()?)).succeeds()?;
    assert_eq!(site.left()?, NOTHING);
    Ok(())
}

#[test]
fn an_address_that_is_repointed_mid_run_gets_no_write() -> Result<()> {
    let other = Cluster::builder().without_controller_manager().start()?;
    (BOTH_PROTOCOLS.iter()).try_for_each(|disabled| repoint_mid_run(&other, disabled))
}

fn repoint_mid_run(other: &Cluster, disabled: &str) -> Result<()> {
    let site = Site::new("repointed")?;
    other.create(
        &json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": site.namespace}}),
    )?;
    other.create(&config_map(&site.namespace, "stuck", &[]))?;
    site.config_map("stuck", json!({"finalizers": [HOLD]}))?;
    let proxy = near(&site)?;
    let mut kubeconfig = proxy.kubeconfig_json();
    let server = kubeconfig["clusters"][0]["cluster"]["server"].take();
    kubeconfig["clusters"][0]["cluster"] =
        json!({"server": server, "insecure-skip-tls-verify": true});
    let stray = format!("stray{disabled}");
    // Each cluster accepts one half of these credentials.
    let pair = other.authority().client(&stray, "system:masters")?;
    for (key, pem) in [
        ("client-certificate", pair.certificate),
        ("client-key", pair.key),
    ] {
        kubeconfig["users"][0]["user"][key] = json!(site.scratch.write(key, pem)?);
    }

    let run = site.run("{timeout: 3s, steps: [{action: delete, kinds: [configmaps]}]}")?;
    let mut run = run
        .env(
            "KUBECONFIG",
            site.scratch.write("kubeconfig", kubeconfig.to_string())?,
        )
        .env("DISABLE_HTTP2", disabled)
        .spawn()?;
    until_terminating(&site.cluster, "configmaps", &site.key("stuck"))?;
    proxy.repoint(other);
    run.fails()?.mentions(&["now leads to a different cluster"]);
    let strays = other.requests_by(&stray)?;
    assert!(
        !strays.is_empty()
            && strays
                .iter()
                .all(|it| it.verb == "get" && it.key == "kube-system"),
        "{strays:#?}"
    );
    Ok(())
}

/// Under TLS 1.3 the refusal comes after the handshake. To call that unreachable would let
/// `on_unreachable = "skip"` pass over a cluster that is there.
#[test]
fn a_server_that_refuses_our_certificate_is_not_unreachable() -> Result<()> {
    let site = Site::new("refused")?;
    let server = HttpsServer::refusing_every_client(site.cluster.authority())?;
    let mut kubeconfig = site.cluster.kubeconfig_json(site.cluster.provider());
    kubeconfig["clusters"][0]["cluster"]["server"] = format!("https://{}", server.address()).into();
    let kubeconfig = site.scratch.write("kubeconfig", kubeconfig.to_string())?;
    for disabled in BOTH_PROTOCOLS {
        (site.run(DELETE)?.env("KUBECONFIG", &kubeconfig))
            .env("TEARDOWN_ON_UNREACHABLE", "skip")
            .env("DISABLE_HTTP2", disabled)
            .fails()?
            .mentions(&["check the client certificate"]);
    }
    Ok(())
}
