//! The add-ons of an EKS cluster: the load balancer controller, the EBS driver, external-dns and
//! Karpenter. Each serves the whole cluster while its `workload` runs.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::{Value, json};

pub use super::karpenter::start as start_karpenter;
use super::{Keeper, each, ensure_child, kind_of, live};
use crate::{Cloud, Cluster, Controller, Crd, Object, View};

/// The *kind* of Gateways.
pub const GATEWAYS: &str = "gateways.gateway.networking.k8s.io";
/// The *kind* of Ingresses.
pub const INGRESSES: &str = "ingresses.networking.k8s.io";
/// The *kind* of TargetGroupBindings.
pub const BINDINGS: &str = "targetgroupbindings.elbv2.k8s.aws";
/// The *kind* of VolumeAttachments.
pub const ATTACHMENTS: &str = "volumeattachments.storage.k8s.io";
/// The *kind* of NodePools.
pub const NODE_POOLS: &str = "nodepools.karpenter.sh";
/// The *kind* of NodeClaims.
pub const NODE_CLAIMS: &str = "nodeclaims.karpenter.sh";
/// The *kind* of EC2NodeClasses.
pub const NODE_CLASSES: &str = "ec2nodeclasses.karpenter.k8s.aws";

const DRIVER: &str = "ebs.csi.aws.com";

fn bindings() -> Crd {
    Crd::new("elbv2.k8s.aws", "TargetGroupBinding").version("v1beta1")
}

pub(super) fn node_claims() -> Crd {
    Crd::new("karpenter.sh", "NodeClaim").cluster_scoped()
}

/// The custom kinds of these add-ons.
pub fn kinds() -> Vec<Crd> {
    vec![
        bindings(),
        node_claims(),
        Crd::new("gateway.networking.k8s.io", "Gateway"),
        Crd::new("karpenter.sh", "NodePool").cluster_scoped(),
        Crd::new("karpenter.k8s.aws", "EC2NodeClass").cluster_scoped(),
    ]
}

/// Everything that asks for a load balancer, with the finalizer that it gets.
pub fn entrances(view: &View) -> Result<Vec<(Arc<Value>, &'static str)>> {
    let mut found = Vec::new();
    for (kind, finalizer) in [
        (GATEWAYS, "gateway.k8s.aws/alb"),
        (INGRESSES, "ingress.k8s.aws/resources"),
        ("services", "service.k8s.aws/resources"),
    ] {
        let wanted = |object: &Arc<Value>| match kind {
            "services" => object.text("/spec/type") == "LoadBalancer",
            _ => !has_another_class(object) || !object.finalizers().is_empty(),
        };
        found.extend(
            view.watched(kind, "")?
                .into_iter()
                .filter(wanted)
                .map(|object| (object, finalizer)),
        );
    }
    Ok(found)
}

/// The controller lets go of such an Ingress as if it had been deleted (`pkg/ingress/group_loader.go`).
fn has_another_class(ingress: &Value) -> bool {
    !matches!(
        ingress.text("/metadata/annotations/kubernetes.io~1ingress.class"),
        "" | "alb"
    )
}

/// Keeps `load-balancer/<name>` and a binding for each Gateway, Ingress and LoadBalancer Service, and
/// `targets/<name>` for each binding that names a target group.
pub fn start_load_balancers(cluster: &Cluster, workload: &str, cloud: &Cloud) -> Controller {
    let mut keeper = Keeper::new(cloud);
    Controller::start_in(cluster, workload, move |view| {
        let balancers = each(entrances(view)?, |(entrance, finalizer)| {
            let mut entrance = Value::clone(&entrance);
            if has_another_class(&entrance) {
                entrance["metadata"]["deletionTimestamp"] = "now".into();
            }
            let binding = binding_of(&entrance);
            ensure_child(view, &entrance, &binding)?;
            match live(view, &binding)? {
                Some(binding) if entrance.is_terminating() && binding.is_terminating() => Ok(()),
                Some(binding) if entrance.is_terminating() => view.delete(BINDINGS, &binding.key()),
                _ => {
                    let id = format!("load-balancer/{}", entrance.name());
                    keeper.keep(view, &entrance, finalizer, &id)?;
                    publish_hostname(view, &entrance)
                }
            }
        });
        let bindings = view.watched(BINDINGS, "")?;
        let bound = bindings
            .iter()
            .filter(|it| !it.text("/spec/targetGroupARN").is_empty());
        balancers.and(each(bound, |binding| {
            let id = format!("targets/{}", binding.name());
            keeper.keep(view, binding, "elbv2.k8s.aws/resources", &id)
        }))
    })
}

/// An entrance's TargetGroupBinding.
/// Only labels tie it to its entrance, and no owner reference (`pkg/deploy/tracking/provider.go` in
/// <https://github.com/kubernetes-sigs/aws-load-balancer-controller>).
pub fn binding_of(entrance: &Value) -> Value {
    let (namespace, name) = (entrance.namespace(), entrance.name());
    let prefix = match entrance.text("/kind") {
        "Gateway" => "gateway.k8s.aws.alb",
        "Ingress" => "ingress.k8s.aws",
        _ => "service.k8s.aws",
    };
    let mut binding = bindings().object(&format!("{namespace}/k8s-{name}"), &[]);
    binding["metadata"]["labels"] = json!({
        format!("{prefix}/stack-namespace"): namespace,
        format!("{prefix}/stack-name"): name,
    });
    let group =
        format!("arn:aws:elasticloadbalancing:eu-west-1:000000000000:targetgroup/k8s-{name}");
    binding["spec"] = json!({ "targetGroupARN": group });
    binding
}

fn publish_hostname(view: &View, entrance: &Value) -> Result<()> {
    let is_served = !entrance.finalizers().is_empty() && !entrance.is_terminating();
    if is_served && entrance["status"]["loadBalancer"] == json!({}) {
        let hostname = format!("{}.elb.example.test", entrance.name());
        let status = json!({ "loadBalancer": { "ingress": [{ "hostname": hostname }] } });
        view.patch_status(&kind_of(entrance), &entrance.key(), &status)?;
    }
    Ok(())
}

/// Keeps `dns/<name>` for each load balancer. It has no finalizer and looks once an `interval`.
pub fn start_external_dns(
    cluster: &Cluster,
    workload: &str,
    interval: Duration,
    cloud: &Cloud,
) -> Controller {
    let (cloud, mut records, mut last_sync) = (cloud.clone(), BTreeSet::new(), Instant::now());
    Controller::start_in(cluster, workload, move |view| {
        if last_sync.elapsed() >= interval {
            last_sync = Instant::now();
            let wanted: BTreeSet<_> = entrances(view)?
                .iter()
                .map(|(it, _)| format!("dns/{}", it.name()))
                .collect();
            records
                .difference(&wanted)
                .try_for_each(|record| cloud.remove(record))?;
            wanted.iter().try_for_each(|record| cloud.create(record))?;
            records = wanted;
        }
        Ok(())
    })
}

/// Keeps `disk/<volume>` for each claim, and `attachment/<volume>` while a pod
/// mounts it. The class `gp3-retain` retains its volumes, and any other deletes them.
pub fn start_ebs(cluster: &Cluster, workload: &str, cloud: &Cloud) -> Controller {
    let mut keeper = Keeper::new(cloud);
    Controller::start_in(cluster, workload, move |view| {
        for claim in view.watched("persistentvolumeclaims", "")? {
            provision(view, &claim)?;
        }
        let attachments = view.watched(ATTACHMENTS, "")?;
        for volume in view.watched("persistentvolumes", "")? {
            let attachment = attachments
                .iter()
                .find(|attachment| attachment.name() == volume.name());
            attach(view, &volume, attachment.map(Arc::as_ref))?;
            let released = volume.text("/status/phase") == "Released" && !volume.is_terminating();
            if released
                && attachment.is_none()
                && volume.text("/spec/persistentVolumeReclaimPolicy") == "Delete"
            {
                view.delete("persistentvolumes", volume.name())?;
            }
            let finalizer = "external-provisioner.volume.kubernetes.io/finalizer";
            keeper.keep(view, &volume, finalizer, &format!("disk/{}", volume.name()))?;
        }
        attachments.iter().try_for_each(|attachment| {
            keeper.keep(
                view,
                attachment,
                "external-attacher/ebs-csi-aws-com",
                &format!("attachment/{}", attachment.name()),
            )
        })
    })
}

fn provision(view: &View, claim: &Value) -> Result<()> {
    let class = claim.text("/spec/storageClassName");
    let volume = json!({
        "apiVersion": "v1",
        "kind": "PersistentVolume",
        "metadata": {
            "name": format!("{}-{}", claim.namespace(), claim.name()),
            "annotations": { "pv.kubernetes.io/provisioned-by": DRIVER },
        },
        "spec": {
            "storageClassName": class,
            "accessModes": claim["spec"]["accessModes"],
            "capacity": claim["spec"]["resources"]["requests"],
            "claimRef": { "namespace": claim.namespace(), "name": claim.name(), "uid": claim.uid() },
            "persistentVolumeReclaimPolicy": if class == "gp3-retain" { "Retain" } else { "Delete" },
            "csi": { "driver": DRIVER, "volumeHandle": format!("vol-{}", claim.name()) },
        },
    });
    ensure_child(view, claim, &volume)
}

fn attach(view: &View, volume: &Value, attachment: Option<&Value>) -> Result<()> {
    let claim = volume.text("/spec/claimRef/name");
    let mounts = |pod: &&Arc<Value>| {
        pod.items("/spec/volumes").iter().any(|mount| {
            mount.text("/persistentVolumeClaim/claimName") == claim
                || format!("{}-{}", pod.name(), mount.text("/name")) == claim
        })
    };
    let pods = view.watched("pods", volume.text("/spec/claimRef/namespace"))?;
    // The attach-detach controller counts only the pods that have a node.
    let is_scheduled = |pod: &&Arc<Value>| !pod.text("/spec/nodeName").is_empty();
    match (pods.iter().filter(is_scheduled).find(mounts), attachment) {
        (Some(pod), None) => {
            let source = json!({ "persistentVolumeName": volume.name() });
            let attachment = json!({
                "apiVersion": "storage.k8s.io/v1",
                "kind": "VolumeAttachment",
                "metadata": { "name": volume.name() },
                "spec": { "attacher": DRIVER, "nodeName": pod["spec"]["nodeName"], "source": source },
            });
            ensure_child(view, pod, &attachment)
        }
        (None, Some(attachment)) if !attachment.is_terminating() => {
            view.delete(&kind_of(attachment), attachment.name())
        }
        _ => Ok(()),
    }
}
