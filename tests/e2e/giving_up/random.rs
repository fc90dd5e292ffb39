//! Breaks a cluster at random, and follows the line that the failure prints.

use testbed::sim::service_controller;

use super::{clean, with_its_last_line};
use crate::repairs::fixtures::{
    CONFIGURATIONS, backend, claim_in_use, configuration, node, until_refused, webhook,
};
use crate::support::*;

type Fault = fn(&Cluster, &str) -> Result<()>;

const FAULTS: [(&str, Fault); 6] = [
    (
        "a load balancer with no controller",
        |cluster, namespace| service_controller::create(cluster, &format!("{namespace}/web")),
    ),
    ("a claim in use on a dead node", |cluster, namespace| {
        node(cluster, "lost", "Unknown")?;
        claim_in_use(cluster, namespace, "lost")
    }),
    ("an unknown finalizer", |cluster, namespace| {
        claim(cluster, namespace, &["example.test/backup"], None)
    }),
    (
        "a volume with no driver, behind a claim",
        |cluster, namespace| {
            let spec = json!({"capacity": {"storage": "1Gi"}, "accessModes": ["ReadWriteOnce"], "persistentVolumeReclaimPolicy": "Delete", "csi": {"driver": "disk.example.test", "volumeHandle": namespace}});
            let metadata = json!({"name": namespace, "annotations": {"pv.kubernetes.io/provisioned-by": "disk.example.test"}, "finalizers": ["external-provisioner.volume.kubernetes.io/finalizer"]});
            cluster.create(&json!({"apiVersion": "v1", "kind": "PersistentVolume", "metadata": metadata, "spec": spec}))?;
            claim(cluster, namespace, &[], Some(namespace))?;
            eventually("the claim is bound", || {
                Ok(
                    cluster.list("persistentvolumeclaims", namespace)?[0]["status"]["phase"]
                        == "Bound",
                )
            })
        },
    ),
    ("a dead webhook", |cluster, namespace| {
        let kind = "persistentvolumeclaims";
        claim(cluster, namespace, &[], None)?;
        backend(cluster, namespace, "hook", false)?;
        cluster.apply_json(&configuration(
            "dead",
            &[webhook(
                cluster,
                "dead.example.test",
                namespace,
                kind,
                &["DELETE"],
            )],
        ))?;
        until_refused(
            cluster,
            "DELETE",
            kind,
            &format!("{namespace}/held"),
            "failed calling",
        )
    }),
    ("an unavailable API group", |cluster, namespace| {
        let spec = json!({"group": "gone.example.test", "version": "v1", "insecureSkipTLSVerify": true, "groupPriorityMinimum": 100, "versionPriority": 100, "service": {"namespace": namespace, "name": "gone"}});
        cluster.create(&json!({"apiVersion": "apiregistration.k8s.io/v1", "kind": "APIService", "metadata": {"name": "v1.gone.example.test"}, "spec": spec}))?;
        eventually("the group is listed", || {
            Ok(cluster
                .request("GET", "/apis", None)?
                .body
                .to_string()
                .contains("gone.example.test"))
        })
    }),
];

fn claim(
    cluster: &Cluster,
    namespace: &str,
    finalizers: &[&str],
    volume: Option<&str>,
) -> Result<()> {
    let spec = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}, "volumeName": volume});
    let metadata = json!({"namespace": namespace, "name": "held", "finalizers": finalizers});
    cluster.create(&json!({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": metadata, "spec": spec})).map(drop)
}

/// `TEARDOWN_TEST_SEEDS` gives how many.
#[test]
fn the_second_attempt_passes() -> Result<()> {
    let seeds = std::env::var("TEARDOWN_TEST_SEEDS").map_or(Ok(3), |it| it.parse())?;
    for seed in 0..seeds {
        let (cluster, mut random) = (Cluster::start()?, fastrand::Rng::with_seed(seed));
        let count = random.usize(1..=4);
        let faults = random.choose_multiple(FAULTS, count);
        for (_, fault) in &faults {
            fault(&cluster, &cluster.namespace("broken")?)?;
        }
        let story = || {
            format!(
                "seed {seed}: {:?}",
                Vec::from_iter(faults.iter().map(|it| it.0))
            )
        };
        let attempt =
            || anyhow::Ok(clean(&cluster, "--data=delete")?.env("TEARDOWN_TIMEOUT", "2s"));
        let failure = attempt()?.fails().with_context(story)?;
        assert!(
            failure.stdout.lines().count() <= 40,
            "{}: {failure}",
            story()
        );
        with_its_last_line(attempt()?, &failure)?
            .succeeds()
            .with_context(|| format!("{}, after {failure}", story()))?;
        failure.omits(&["TEARDOWN_ABANDON"]);
        let webhooks = cluster.list(CONFIGURATIONS, "")?;
        assert!(
            webhooks
                .iter()
                .all(|it| it.text("/webhooks/0/failurePolicy") == "Fail"),
            "{}",
            story()
        );
    }
    Ok(())
}
