//! Controllers with no finalizer get their time, and that is no stall.

use std::time::Instant;

use testbed::sim::aws;

use super::manifests::*;
use crate::support::*;

/// What the clean-up printed, and the records that were left when it ended.
fn clean_with_external_dns(policy: &str) -> Result<(Output, Vec<String>)> {
    let cluster = Cluster::builder()
        .crds(aws::kinds().iter().map(Crd::definition))
        .start()?;
    let (home, cloud) = (Home::on(cluster, "dns")?, Cloud::new()?);
    let cluster = &home.cluster;
    let _pool = NodePool::serving(cluster, &[""]).start()?;
    let container = json!({"name": "main", "image": "external-dns", "args": ["--interval=6s", "--policy", policy]});
    cluster.create(&workload(
        "Deployment",
        "default/dns",
        "",
        json!({"containers": [container]}),
    ))?;
    let spec = json!({"rules": [{"host": "shop.example.test"}]});
    cluster.create(&object(
        "networking.k8s.io/v1",
        "Ingress",
        &home.key("web"),
        spec,
    ))?;
    let status = json!({"loadBalancer": {"ingress": [{"hostname": "lb.example.test"}]}});
    cluster.patch_status(aws::INGRESSES, &home.key("web"), &status)?;
    let _controller = aws::start_external_dns(cluster, "default/dns", seconds(6), &cloud);
    cloud.wait_for(1)?;
    let output = clean(&home)?.env("TEARDOWN_TIMEOUT", "3s").succeeds()?;
    Ok((output, cloud.resources()?))
}

#[test]
fn external_dns_gets_one_sync() -> Result<()> {
    assert_eq!(clean_with_external_dns("sync")?.1, NOTHING);
    Ok(())
}

#[test]
fn the_records_that_it_never_removes_are_named() -> Result<()> {
    let (output, _) = clean_with_external_dns("upsert-only")?;
    output
        .mentions(&["shop.example.test", "never removes"])
        .omits(&["wait for the DNS"]);
    Ok(())
}

#[test]
fn a_claim_waits_for_the_disk_that_is_being_made() -> Result<()> {
    let home = Home::on(Cluster::shared()?, "provisioning")?;
    let (cluster, namespace) = (&home.cluster, home.namespace.clone());
    let mut uids = Vec::new();
    for name in ["slow", "never"] {
        // With a class that does not exist, Kubernetes itself would report a failed attempt.
        let mut claim = claim(&home.key(name));
        claim["spec"]["storageClassName"] = "".into();
        let claim = cluster.create(&claim)?;
        cluster.create(&json!({
            "apiVersion": "v1", "kind": "Event", "metadata": {"namespace": namespace, "name": name}, "reason": "Provisioning",
            "involvedObject": {"kind": "PersistentVolumeClaim", "namespace": namespace, "name": name, "uid": claim.uid()},
        }))?;
        uids.push(claim.uid().to_owned());
    }
    cluster.create(&claim(&home.key("unserved")))?;
    let spec = json!({
        "accessModes": ["ReadWriteOnce"], "capacity": {"storage": "1Gi"},
        "persistentVolumeReclaimPolicy": "Retain",
        "claimRef": {"namespace": namespace, "name": "slow", "uid": uids[0]},
        "csi": {"driver": "disk.zork.test", "volumeHandle": "made-late"},
    });
    let (mut volume, mut begun) = (
        Some(object("v1", "PersistentVolume", &namespace, spec)),
        None,
    );
    // The disk is ready a second after the clean-up's first delete.
    let _provisioner = Controller::start(cluster, move |view| {
        if view.watched("persistentvolumeclaims", &namespace)?.len() < 3
            && begun.get_or_insert_with(Instant::now).elapsed() > seconds(1)
            && let Some(volume) = volume.take()
        {
            view.create(&volume)?;
        }
        Ok(())
    });
    let output = clean(&home)?.env("TEARDOWN_TIMEOUT", "20s").succeeds()?;
    output
        .mentions(&["made-late", &format!("pvc-{}", uids[1])])
        .omits(&[&uids[0]]);
    cluster.delete("persistentvolumes", &home.namespace)
}
