//! The receipt says no more, and no less, than was seen, however a run ends.

use testbed::sim::service_controller::{self, FINALIZER};

use super::clean;
use crate::repairs::fixtures::until_terminating;
use crate::support::*;

fn receipt(reports: &Scratch) -> Result<Output> {
    Invocation::of(BINARY).arg("report").arg(&**reports).run()
}

#[test]
fn a_force_is_on_disk_before_it_is_sent() -> Result<()> {
    let (cluster, reports) = (Cluster::shared()?, Scratch::new("reports")?);
    let namespace = cluster.namespace("killed")?;
    let key = format!("{namespace}/web");
    service_controller::create(&cluster, &key)?;
    let claim = "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, finalizers: [example.test/hold]}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}";
    cluster.apply_in(&namespace, claim)?;
    let run = || {
        anyhow::Ok(
            clean(&cluster, &format!("--data=delete -n {namespace}"))?
                .env("TEARDOWN_TIMEOUT", "3s")
                .env("TEARDOWN_FORCE_FINALIZERS", FINALIZER),
        )
    };

    let unwritable = reports.write("file", "")?.join("reports");
    run()?
        .env("TEARDOWN_REPORT_DIR", unwritable)
        .fails()?
        .mentions(&["TEARDOWN_REPORT_DIR", "Nothing was written"]);
    assert!(cluster.writes()?.is_empty());

    let mut running = run()?.env("TEARDOWN_REPORT_DIR", &*reports).spawn()?;
    running.until("the load balancer is forced", || {
        Ok(!cluster.exists("services", &key)?)
    })?;
    running.signal(Signal::KILL)?;
    assert_eq!(running.wait()?.code, None);
    reports.write("._a.json", [0, 5, 22, 7])?;
    reports.write("package.json", r#"{"version": "1.0.0"}"#)?;
    receipt(&reports)?
        .mentions(&[&format!("{namespace}-web.lb.test"), "was interrupted"])
        .omits(&["cannot be read"]);
    Ok(())
}

#[test]
fn every_blocker_has_its_cloud_identifier() -> Result<()> {
    let cluster = Cluster::shared()?;
    // The larger number is read with one list.
    for (count, is_interrupted) in [(3, true), (60, false)] {
        let (namespace, reports) = (cluster.namespace("stuck")?, Scratch::new("reports")?);
        (0..count).try_for_each(|it| {
            service_controller::create(&cluster, &format!("{namespace}/s{it}"))
        })?;
        let run = clean(&cluster, &format!("--data=delete -n {namespace}"))?
            .env("TEARDOWN_REPORT_DIR", &*reports);
        let mut running = run
            .env("TEARDOWN_TIMEOUT", if is_interrupted { "5m" } else { "2s" })
            .spawn()?;
        if is_interrupted {
            until_terminating(&cluster, "services", &format!("{namespace}/s0"))?;
            running.ctrl_c()?;
        }
        running.fails()?;
        let receipt = receipt(&reports)?;
        for it in 0..count {
            receipt.mentions(&[&format!("{namespace}-s{it}.lb.test")]);
        }
    }
    Ok(())
}

#[test]
fn what_an_excepted_namespace_leaves_in_no_namespace_is_listed() -> Result<()> {
    let (kind, reports) = (
        Crd::new("example.test", "Machine").cluster_scoped(),
        Scratch::new("reports")?,
    );
    let cluster = Cluster::builder().crds([kind.definition()]).start()?;
    let mut machine = kind.object("big", &["example.test/terminate"]);
    machine["status"] = json!({"instanceID": "i-0abc"});
    cluster.create(&machine)?;
    let flags = format!("--data=keep --except {}", cluster.namespace("monitoring")?);
    clean(&cluster, &flags)?
        .env("TEARDOWN_REPORT_DIR", &*reports)
        .succeeds()?;
    receipt(&reports)?.mentions(&["Machine big", "i-0abc", "Not clean"]);
    Ok(())
}

#[test]
fn it_names_what_kubernetes_can_only_hint_at() -> Result<()> {
    let (cluster, reports) = (Cluster::start()?, Scratch::new("reports")?);
    for (name, id) in [
        ("control-1", "aws:///r-1a/i-1001"),
        ("burst-5f3a", "hcloud://2002"),
    ] {
        cluster.create(&json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name}, "spec": {"providerID": id}}))?;
    }
    let containers = json!([
{"name": "a", "image": "cluster-autoscaler:v1", "args": ["--cloud-provider=hetzner", "--nodes=1:5:cpx31:fsn1:burst"]},
{"name": "b", "image": "amazon-k8s-cni:v1"}]);
    let labels = json!({"app": "a"});
    let spec = json!({"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": {"containers": containers}}});
    cluster.create(&json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"namespace": "kube-system", "name": "a"}, "spec": spec}))?;
    clean(&cluster, "--data=delete")?
        .env("TEARDOWN_REPORT_DIR", &*reports)
        .succeeds()?;
    receipt(&reports)?
        .mentions(&["hcloud://2002", "VPC CNI", "verify", "Not clean"])
        .omits(&["control-1"]);
    Ok(())
}
