//! `examples/whole-cluster`: ten releases, objects made by hand and an Argo CD, under one block.

use std::fs;
use std::time::Duration;

use sim::argocd::APPLICATIONS;
use sim::aws::{BINDINGS, INGRESSES, NODE_CLAIMS, NODE_CLASSES, NODE_POOLS};
use sim::cnpg::{CLUSTERS, DATABASES};
use sim::kueue::{CLUSTER_QUEUES, FLAVORS};
use sim::snapshots::{CONTENTS, SNAPSHOTS};

use super::example_record::{Named, Report, Writes};
use crate::golden;
use crate::support::*;

const CLAIMS: &str = "persistentvolumeclaims";
const VOLUMES: &str = "persistentvolumes";
const DEPLOYMENTS: &str = "deployments.apps";
const STATEFUL_SETS: &str = "statefulsets.apps";
const BUCKET: Named = ("buckets.s3.services.k8s.aws", "orders/invoices");
const MAILBOX: Named = ("mailboxes.mail.example.test", "orders/support");
const S3_CONTROLLER: Named = (DEPLOYMENTS, "ack-system/ack-s3-controller");

fn start(cli: Cli) -> Result<WholeCluster> {
    let variables = json!({ "helm_timeout": 120 });
    WholeCluster::start(cli, BINARY.as_ref(), variables, Duration::from_millis(200))
}

/// Destroys on the first try. Gives the warnings of the plan, those at the end, and the report.
fn destroy(example: &WholeCluster, record: &str) -> Result<(String, String, Report)> {
    let (stack, reports) = (&example.stack, Scratch::new("reports")?);
    let plan = stack.plan().args(["-destroy", "-out=plan"]).succeeds()?;
    let apply = stack.command(["apply", "plan"]);
    let end = apply.env("TEARDOWN_REPORT_DIR", &*reports).succeeds()?;
    assert_eq!(stack.resources()?, [""; 0]);
    golden::check(record, &reports, &example.cluster)?;
    let report = Report::read(&reports)?;
    report.assert_done_without_force();
    Ok((plan.warnings(), end.warnings(), report))
}

#[track_caller]
fn assert_names(text: &str, names: &[&str]) {
    for name in names {
        assert!(text.contains(name), "{name:?} is not in: {text}");
    }
}

/// What holds in every case: the backup, the second cluster, and what only others may delete.
fn assert_within_bounds(writes: &Writes) {
    let crds = "customresourcedefinitions.apiextensions.k8s.io";
    for kind in [SNAPSHOTS, CONTENTS, crds, "namespaces", "nodes", "secrets"] {
        assert_eq!(writes.touched(kind), [""; 0], "{kind}");
    }
    let argo = (STATEFUL_SETS, "argocd/argocd-application-controller");
    for object in [(SNAPSHOTS, "orders/orders-nightly"), argo] {
        assert_eq!(writes.deleted(object), None, "{object:?}");
    }
    for write in writes.ours().filter(|it| it.patches_finalizers()) {
        assert_eq!(write.kind, APPLICATIONS, "{write:?}");
    }
}

#[test]
fn deleting_everything_leaves_only_the_backup_and_the_second_cluster() -> Result<()> {
    let example = start(Cli::Tofu)?;
    example.apply()?;

    let (plan, end, report) = destroy(&example, "whole-cluster-delete")?;

    assert_eq!(example.cloud.resources()?, WholeCluster::OUT_OF_BOUNDS);
    for warnings in [&plan, &end] {
        assert_names(warnings, &["orders-nightly", "edge.example.test"]);
    }
    report.assert_left_behind(&["VolumeSnapshot/orders-nightly", "Application/edge"]);
    let detached = ["Application/argocd", "Application/edge"];
    assert_eq!(report.objects("detached"), detached);
    let printed = [
        "Ingress: blog/blog",
        "StatefulSet: blog/blog-cache",
        "PersistentVolumeClaim: blog/data-blog-cache-0",
        "NodePool:",
        "EC2NodeClass:",
    ];
    let places = printed.map(|kind| plan.find(kind));
    assert!(
        places[0].is_some() && places.is_sorted(),
        "{places:?} in: {plan}"
    );

    let writes = Writes::of(&example.cluster)?;
    assert_within_bounds(&writes);
    assert_entry_points_then_workloads_then_claims_then_nodes(&writes);
    assert_controllers_outlive_their_objects(&writes);
    Ok(())
}

const DISKS: [Named; 4] = [
    (VOLUMES, "blog-data-blog-cache-0"),
    (VOLUMES, "shop-data-shop-cache-0"),
    (VOLUMES, "telemetry-data-broker-0"),
    (VOLUMES, "orders-orders-1"),
];
const ENTRY_POINTS: [Named; 4] = [
    (INGRESSES, "blog/blog"),
    (INGRESSES, "shop/shop"),
    ("services", "telemetry/mqtt"),
    (INGRESSES, "wiki/wiki"),
];

fn assert_entry_points_then_workloads_then_claims_then_nodes(writes: &Writes) {
    let sets = ["blog/blog-cache", "shop/shop-cache", "telemetry/broker"];
    for (entry_point, set) in ENTRY_POINTS.into_iter().zip(sets) {
        writes.assert_order(&[entry_point], &[(STATEFUL_SETS, set)]);
        let (pod, claim) = (
            format!("{set}-0"),
            format!("{set}-0").replace('/', "/data-"),
        );
        writes.assert_order(&[(STATEFUL_SETS, set), ("pods", &pod)], &[(CLAIMS, &claim)]);
    }
    let (stateful, general, batch) = (
        (NODE_POOLS, "stateful"),
        (NODE_POOLS, "general"),
        (NODE_POOLS, "batch"),
    );
    writes.assert_order(&ENTRY_POINTS, &[stateful, general]);
    writes.assert_order(&DISKS, &[stateful]);
    writes.assert_order(&[("jobs.batch", "research/train")], &[batch]);
    writes.assert_order(&[(NODE_CLAIMS, "stateful-1")], &[(NODE_CLASSES, "storage")]);
    let claims = [(NODE_CLAIMS, "general-1"), (NODE_CLAIMS, "batch-1")];
    writes.assert_order(&claims, &[(NODE_CLASSES, "default")]);
}

fn assert_controllers_outlive_their_objects(writes: &Writes) {
    let outlives =
        |controller, objects: &[Named]| writes.assert_order(objects, &[(DEPLOYMENTS, controller)]);
    let balancers = "kube-system/aws-load-balancer-controller";
    outlives(balancers, &ENTRY_POINTS);
    outlives(
        balancers,
        &[
            (BINDINGS, "telemetry/legacy"),
            ("services", "orders/orders-external"),
        ],
    );
    outlives("kube-system/ebs-csi-controller", &DISKS);
    outlives(
        "kube-system/karpenter",
        &[(NODE_CLASSES, "default"), (NODE_CLASSES, "storage")],
    );
    outlives(
        "kueue-system/kueue",
        &[(CLUSTER_QUEUES, "research"), (FLAVORS, "standard")],
    );
    outlives(
        "keda/keda-operator",
        &[
            ("scaledobjects.keda.sh", "shop/shop"),
            ("triggerauthentications.keda.sh", "telemetry/queue"),
        ],
    );
    outlives(
        "cert-manager/cert-manager",
        &[("challenges.acme.cert-manager.io", "shop/shop")],
    );
    outlives(
        "cnpg-system/cloudnative-pg",
        &[(CLUSTERS, "orders/orders"), (DATABASES, "orders/ledger")],
    );
    outlives("mail/postmaster", &[MAILBOX]);
    writes.assert_order(
        &[BUCKET],
        &[(APPLICATIONS, "argocd/s3-controller"), S3_CONTROLLER],
    );
}

#[test]
fn keeping_data_frees_what_no_kept_object_needs() -> Result<()> {
    let example = start(Cli::Terraform)?;
    let block = fs::read_to_string(example.stack.folder().join("teardown.tf"))?;
    let keep = block
        .replace(r#""delete""#, r#""keep""#)
        .replace(r#"also_delete = ["*"]"#, "");
    example.stack.file("teardown.tf", &keep)?;
    example.apply()?;

    let (plan, end, report) = destroy(&example, "whole-cluster-keep")?;

    let mut left = example.cloud.resources()?;
    // Helm uninstalls the apps' StatefulSets, and whether their disks detach in time is its race.
    left.retain(|id| !id.ends_with("-cache-0") || id.starts_with("disk/"));
    let kept = [
        "attachment/orders-orders-1",
        "attachment/telemetry-data-broker-0",
        "bucket/invoices",
        "cluster/edge.example.test/Deployment/storefront",
        "cluster/edge.example.test/Service/storefront",
        "disk/blog-data-blog-cache-0",
        "disk/orders-orders-1",
        "disk/shop-data-shop-cache-0",
        "disk/telemetry-data-broker-0",
        "disk/telemetry-scratch",
        "instance-profile/storage",
        "instance/stateful-1",
        "load-balancer/orders-external",
        "mailbox/support",
        "snapshot/orders-nightly",
        "targets/k8s-orders-external",
    ];
    assert_eq!(left, kept);

    let writes = Writes::of(&example.cluster)?;
    assert_within_bounds(&writes);
    for kind in [CLAIMS, CLUSTERS, DATABASES, BUCKET.0, MAILBOX.0] {
        assert_eq!(writes.touched(kind), [""; 0], "{kind}");
    }
    for object in [
        S3_CONTROLLER,
        ("pods", "orders/orders-1"),
        (VOLUMES, "orders-orders-1"),
        (DATABASES, "orders/ledger"),
    ] {
        assert_eq!(writes.deleted(object), None, "{object:?}");
    }
    report.assert_left_behind(&[
        "Bucket/invoices",
        "Cluster/orders",
        "Database/ledger",
        "EC2NodeClass/storage",
        "Mailbox/support",
        "NodePool/stateful",
        "PersistentVolumeClaim/data-broker-0",
        "PersistentVolumeClaim/scratch",
        "Service/orders-external",
        "VolumeSnapshot/orders-nightly",
    ]);
    for warnings in [&plan, &end] {
        assert_names(
            warnings,
            &[
                "invoices",
                "support",
                "scratch",
                "stateful",
                "orders-external",
            ],
        );
    }
    assert_names(&plan, &["also_delete", "may hold data", "Retain"]);
    assert!(!plan.contains("also_delete = "), "{plan}");
    Ok(())
}

#[test]
fn clean_then_destroy_leaks_nothing_after_an_apply_that_failed() -> Result<()> {
    let example = start(Cli::Tofu)?;
    let (cluster, stack) = (&example.cluster, &example.stack);
    // Helm refuses to take over a Service that is not its own.
    cluster.apply(
        "{apiVersion: v1, kind: Namespace, metadata: {name: blog}}
---
{apiVersion: v1, kind: Service, metadata: {name: blog, namespace: blog}, spec: {ports: [{port: 80}]}}",
    )?;
    stack
        .apply()
        .fails()?
        .error_mentions(&[r#"module.app["blog"]"#]);
    assert_eq!(stack.attributes("teardown_cluster.this")?, Value::Null);
    example.populate(&["shop"])?;

    Invocation::of(BINARY)
        .args(["clean", "--data", "delete", "--also-delete", "*", "--yes"])
        .env("KUBECONFIG", cluster.kubeconfig(cluster.provider())?)
        .succeeds()?
        .mentions(&["orders-nightly", "edge.example.test"]);
    stack.destroy().succeeds()?;

    assert_eq!(example.cloud.resources()?, WholeCluster::OUT_OF_BOUNDS);
    assert_eq!(stack.resources()?, [""; 0]);
    assert_within_bounds(&Writes::of(cluster)?);
    Ok(())
}

#[test]
fn replacing_or_removing_its_cluster_stops_or_cleans() -> Result<()> {
    let example = start(Cli::Terraform)?;
    let stack = &example.stack;
    example.apply()?;
    let before = (stack.resources()?, example.cloud.resources()?);

    let replace = stack
        .apply()
        .arg("-replace=module.pool.terraform_data.nodes");
    replace
        .fails()?
        .error_mentions(&["may replace the cluster"]);
    example.remove_block()?;
    stack.file("main.tf", "")?;
    let providers = fs::read_to_string(stack.folder().join("providers.tf"))?;
    stack.file(
        "providers.tf",
        &providers.replace("module.pool.kubeconfig", "var.kubeconfig"),
    )?;
    let id = stack.apply().fails()?.offered_value("TEARDOWN_CLEAN");
    assert_eq!((stack.resources()?, example.cloud.resources()?), before);

    stack.apply().env("TEARDOWN_CLEAN", id).succeeds()?;
    assert_eq!(stack.resources()?, NOTHING);
    assert_eq!(example.cloud.resources()?, WholeCluster::OUT_OF_BOUNDS);
    Ok(())
}

#[test]
fn terraform_test_cleans_it() -> Result<()> {
    let example = start(Cli::Terraform)?;
    let folder = example.stack.folder();
    // It keeps the run open while the objects that Terraform does not know are made.
    let pause = r#"resource "terraform_data" "pause" {
      depends_on = [module.app]
      provisioner "local-exec" { command = "touch applied; until [ -e populated ]; do sleep 0.1; done" }
    }"#;
    example.stack.file("pause.tf", pause)?;
    example.stack.file("it.tftest.hcl", "run \"up\" {}\n")?;
    let mut test = example
        .stack
        .command(["test"])
        .limit(seconds(600))
        .spawn()?;
    eventually_within(seconds(300), "the run has applied", || {
        Ok(folder.join("applied").exists())
    })?;
    example.populate(&["blog", "shop"])?;
    example.stack.file("populated", "")?;
    test.succeeds()?;
    assert_eq!(example.cloud.resources()?, WholeCluster::OUT_OF_BOUNDS);
    Ok(())
}
