//! Stuck namespaces. A stale APIService holds all of them, so these need a cluster of their own.

use super::fixtures::*;
use super::run::Run;
use crate::support::*;

const API_SERVICES: &str = "apiservices.apiregistration.k8s.io";
const METRICS: &str = "v1beta1.metrics.k8s.io";

/// Served by the Service `default/metrics`, behind which nothing listens.
fn dead_metrics_server(cluster: &Cluster) -> Result<()> {
    cluster.apply(&format!(
        "
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {{ name: {METRICS} }}
spec:
  group: metrics.k8s.io
  version: v1beta1
  groupPriorityMinimum: 100
  versionPriority: 100
  insecureSkipTLSVerify: true
  service: {{ namespace: default, name: metrics, port: 9443 }}
"
    ))?;
    eventually("the group is listed", || {
        let groups = cluster.request("GET", "/apis", None)?.ok()?;
        Ok(groups.to_string().contains("metrics.k8s.io"))
    })
}

fn waiting_for(namespace: &str) -> String {
    format!("kinds: [namespaces], names: [{namespace}]")
}

#[test]
fn a_stale_api_service_is_a_warning_an_unknown_or_a_repair() -> Result<()> {
    let cluster = Cluster::start()?;
    backend(&cluster, "default", "metrics", true)?;
    dead_metrics_server(&cluster)?;
    let (empty, full) = (cluster.namespace("empty")?, cluster.namespace("full")?);
    cluster.create(&config_map(&full, "held", &[HOLD]))?;
    cluster.delete("namespaces", &empty)?;
    cluster.delete("namespaces", &full)?;

    a_dead_group_is_a_warning_unless_selected(&cluster)?;
    for namespace in [&empty, &full] {
        until_condition(&cluster, namespace, "NamespaceDeletionDiscoveryFailure")?;
    }
    only_an_empty_namespace_is_finalized(&cluster, &empty, &full)?;
    only_an_api_service_with_no_service_is_deleted(&cluster, &full)
}

fn a_dead_group_is_a_warning_unless_selected(cluster: &Cluster) -> Result<()> {
    cluster.create(&config_map("default", "a", &[]))?;
    let step = "action: delete, kinds: [configmaps], namespaces: [default], names: [a]";
    let swept = Run::start(cluster, "timeout: 30s, repair: [api_services]", step)?.succeeds()?;
    let output = &swept.wrote_only_to(&["configmaps"]).output;
    output.mentions(&["metrics.k8s.io could not be searched"]);

    let step = "kinds: [pods.metrics.k8s.io], namespaces: [default]";
    let selected = Run::start(cluster, "timeout: 1s", step)?.fails()?;
    let output = &selected.wrote_only_to(&[]).output;
    output.mentions(&["metrics.k8s.io is unavailable", "unknown"]);
    Ok(())
}

fn only_an_empty_namespace_is_finalized(cluster: &Cluster, empty: &str, full: &str) -> Result<()> {
    let everything = "timeout: 1s, force_finalizers: ['*']";
    let unasked = Run::start(cluster, everything, &waiting_for(empty))?.fails()?;
    let output = &unasked.wrote_only_to(&[]).output;
    output.mentions(&[METRICS, r#"repair = ["namespaces"]"#]);

    let opted_in = "timeout: 1s, repair: [namespaces]";
    let occupied = Run::start(cluster, opted_in, &waiting_for(full))?.fails()?;
    occupied.wrote_only_to(&[]).output.mentions(&[HOLD]);

    let repaired = unasked.again_with(&["TEARDOWN_REPAIR"])?.succeeds()?;
    assert_eq!(repaired.repaired(), [format!("namespaces {empty}")]);
    repaired.output.mentions(&["metrics.k8s.io", "stranded"]);
    let [write] = &repaired.writes[..] else {
        bail!("expected one write: {:?}", repaired.writes)
    };
    assert_eq!(write.subresource, "finalize");
    let began: Timestamp = repaired.report.text("/steps/0/started_at").parse()?;
    assert!(write.time >= began + seconds(1));
    assert!(!cluster.exists("namespaces", empty)?);
    Ok(())
}

fn only_an_api_service_with_no_service_is_deleted(cluster: &Cluster, full: &str) -> Result<()> {
    let step = waiting_for(full);
    let unproven = Run::start(cluster, "timeout: 1s, repair: [api_services]", &step)?.fails()?;
    let output = &unproven.wrote_only_to(&[]).output;
    output.mentions(&[METRICS, "default/metrics still exists"]);

    cluster.delete("services", "default/metrics")?;
    let unasked = Run::start(cluster, "timeout: 1s", &step)?.fails()?;
    let output = &unasked.wrote_only_to(&[]).output;
    output.mentions(&[METRICS, "is gone", r#"repair = ["api_services"]"#]);

    let advised = ["TEARDOWN_REPAIR", "TEARDOWN_FORCE_FINALIZERS"];
    let repaired = unasked.again_with(&advised)?.succeeds()?;
    // The line permits `namespaces` too, which acts if Kubernetes is slower than the timeout.
    assert_eq!(repaired.repaired()[0], format!("api_services {METRICS}"));
    assert!(!cluster.exists(API_SERVICES, METRICS)? && !cluster.exists("namespaces", full)?);
    Ok(())
}

#[test]
fn a_namespace_held_by_everything_at_once_goes_with_nothing_stranded() -> Result<()> {
    let things = Crd::new("example.test", "Thing");
    let cluster = Cluster::builder().crds([things.definition()]).start()?;
    let (namespace, kind) = (cluster.namespace("everything")?, things.name());
    let key = format!("{namespace}/held");
    cluster.create(&things.object(&key, &[HOLD]))?;
    node(&cluster, "dead", "Unknown")?;
    cluster.create(&pod(&namespace, "lost", "dead", 1))?;
    let hook = webhook(
        &cluster,
        "dead.example.test",
        &namespace,
        &kind,
        &["UPDATE", "DELETE"],
    );
    cluster.create(&configuration("dead", &[hook]))?;
    let before = settings(&cluster, CONFIGURATIONS, "dead")?;
    dead_metrics_server(&cluster)?;
    until_refused(&cluster, "DELETE", &kind, &key, "failed calling")?;

    let stack = stack(Cli::Tofu, &cluster)?;
    stack.write(&format!(
        r#"resource "teardown_anchor" "it" {{
             timeout          = "2s"
             repair           = ["api_services", "webhooks", "dead_node_pods"]
             force_finalizers = ["{HOLD}"]
             step {{
               action = "delete"
               kinds  = ["namespaces"]
               names  = ["{namespace}"]
             }}
           }}"#
    ))?;
    stack.apply().succeeds()?;
    let destroyed = stack.destroy().succeeds()?;
    destroyed.warning_mentions(&[METRICS, "dead.example.test", "/lost", HOLD]);

    assert!(!cluster.exists("namespaces", &namespace)?);
    // A list reads storage, whether or not the namespace exists.
    assert!(cluster.list(&kind, "")?.is_empty() && cluster.list("pods", "")?.is_empty());
    assert!(cluster.writes()?.iter().all(|it| it.subresource.is_empty()));
    assert_eq!(settings(&cluster, CONFIGURATIONS, "dead")?, before);
    Ok(())
}
