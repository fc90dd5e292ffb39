//! Keep means keep, and a hook keeps what it needs.

use super::manifests::*;
use super::scenario::{App, ByHand, Scenario, Terraform};
use super::world::{World, block};
use crate::support::*;

on_alternate_clis!(
    kept_volumes_outlive_the_release_and_the_namespace,
    a_loss_that_retaining_cannot_avert_stops_the_plan,
    a_hook_keeps_its_claim_until_it_has_run,
);

fn receipt(folder: &Scratch) -> Result<Output> {
    Invocation::of(BINARY)
        .arg("report")
        .arg(&**folder)
        .succeeds()
}

fn kept_volumes_outlive_the_release_and_the_namespace(cli: Cli) -> Result<()> {
    let scenario = Scenario {
        keeps_data: true,
        operator: Some(CrdPlacement::Folder),
        app: App {
            claim: true,
            depends_on_addons: true,
            ..App::default()
        },
        terraform: Terraform {
            namespace: true,
            depends_on_addons: true,
            ..Terraform::default()
        },
        by_hand: ByHand {
            claim: true,
            ..ByHand::default()
        },
        ..Scenario::default()
    };
    let world = World::apply(
        cli,
        &scenario,
        Some(&block(&scenario, r#"also_delete = ["*"]"#)),
    )?;
    world
        .cluster
        .create(&gizmos().object("default/orders", &[]))?;
    world.cloud.wait_for(4)?;
    let reports = Scratch::new("reports")?;
    world
        .stack
        .destroy()
        .env("TEARDOWN_REPORT_DIR", &*reports)
        .succeeds()?;
    assert_eq!(
        world.cloud.resources()?,
        ["disk/shop-app", "disk/shop-by-hand", "gizmo/orders"]
    );
    let volume = world
        .cluster
        .get("persistentvolumes", "shop-app")?
        .context("no volume")?;
    assert_eq!(volume.text("/status/phase"), "Released");
    assert!(
        volume
            .text("/metadata/annotations/teardown~1undo")
            .contains(r#""was":"Delete""#)
    );
    receipt(&reports)?.mentions(&["vol-app", "vol-by-hand"]);
    Ok(())
}

fn a_loss_that_retaining_cannot_avert_stops_the_plan(cli: Cli) -> Result<()> {
    let cluster = Cluster::start()?;
    let group =
        |name: &str| format!("/subscriptions/0/resourceGroups/{name}/providers/Microsoft.Compute");
    let machine = format!("azure://{}/virtualMachines/a", group("mc_shop"));
    cluster.create(&object(
        "v1",
        "Node",
        "node",
        json!({"providerID": machine}),
    ))?;
    let add_disk = |name: &str, its_group: &str| {
        let claim = cluster.create(&claim(&format!("default/{name}")))?;
        let spec = json!({
            "storageClassName": "gp3", "accessModes": ["ReadWriteOnce"], "capacity": {"storage": "1Gi"},
            "claimRef": {"namespace": "default", "name": name, "uid": claim.uid()},
            "csi": {"driver": "disk.csi.azure.com", "volumeHandle": format!("{}/disks/{name}", group(its_group))},
        });
        cluster.create(&object("v1", "PersistentVolume", name, spec))
    };
    add_disk("safe", "archive")?;
    let (stack, reports) = (stack(cli, &cluster)?, Scratch::new("reports")?);
    stack
        .write(r#"resource "teardown_cluster" "this" { data = "keep" }"#)?
        .apply()
        .succeeds()?;
    stack.plan().args(["-destroy", "-out=plan"]).succeeds()?;
    add_disk("doomed", "MC_shop")?;
    stack
        .command(["apply", "plan"])
        .fails()?
        .error_mentions(&["default/doomed", "TEARDOWN_CLEAN="]);
    assert!(cluster.writes()?.is_empty());
    // Only a consent accepts a loss.
    let stop = stack
        .destroy()
        .env("TEARDOWN_ON_FAILURE", "continue")
        .fails()?;
    stop.error_mentions(&["default/doomed", "mc_shop"])
        .omits(&["default/safe"]);
    let consent = stop.offered_value("TEARDOWN_CLEAN");
    let targeted = stack.destroy().arg("-target=teardown_cluster.this");
    let answer = stack.attributes("teardown_cluster.this")?["id"]
        .text("")
        .to_owned();
    targeted
        .env("TEARDOWN_CLEAN", answer)
        .fails()?
        .error_mentions(&["default/doomed", ":lose-data"]);
    stack
        .destroy()
        .env("TEARDOWN_CLEAN", consent)
        .env("TEARDOWN_REPORT_DIR", &*reports)
        .succeeds()?;
    let receipt = Invocation::of(BINARY)
        .args(["report", "-o", "json"])
        .arg(&*reports)
        .succeeds()?;
    let receipt: Value = serde_json::from_str(&receipt.stdout)?;
    let things = receipt.items("/clusters/0/may_bill").iter();
    let reasons = Vec::from_iter(
        things.map(|it| [it.text("/objects/0/name"), it.text("/findings/0/reason")]),
    );
    assert_eq!(
        reasons,
        [["doomed", "not_kept"], ["safe", "data"]],
        "{receipt:#}"
    );
    Ok(())
}

fn a_hook_keeps_its_claim_until_it_has_run(cli: Cli) -> Result<()> {
    let app = App {
        claim: true,
        hook: true,
        ..App::default()
    };
    let world = World::with_the_block(
        cli,
        &Scenario {
            app,
            ..Scenario::default()
        },
    )?;
    let facts = [
        "a delete hook of shop/app",
        "by the uninstall of shop/app",
        "driver must outlive",
    ];
    world.stack.destroy().succeeds()?.warning_mentions(&facts);
    assert_eq!(world.cloud.resources()?, NOTHING);
    Ok(())
}

#[test]
fn a_hook_keeps_the_database_that_it_calls() -> Result<()> {
    let home = Home::on(Cluster::shared()?, "dump")?;
    let (cluster, namespace) = (&home.cluster, home.namespace.as_str());
    let _pool = NodePool::serving(cluster, &[namespace]).start()?;
    let mut objects = vec![pre_delete_hook(
        json!({"containers": [{"name": "dump", "image": "dump", "args": ["--host=orders:5432"]}]}),
    )];
    for name in ["orders", "cache"] {
        cluster.create(&claim(&home.key(name)))?;
        objects.push(workload("StatefulSet", name, "db", mounting(name)));
        objects.push(object(
            "v1",
            "Service",
            name,
            json!({"selector": {"app": name}, "ports": [{"port": 5432}]}),
        ));
    }
    let chart = chart("db", objects)?;
    cluster
        .tool("helm")?
        .args(["install", "db", "-n", namespace])
        .arg(chart.path())
        .succeeds()?;
    eventually("the Services have pods", || {
        let slices = cluster.list("endpointslices.discovery.k8s.io", namespace)?;
        Ok(slices
            .iter()
            .filter(|it| !it.items("/endpoints").is_empty())
            .count()
            == 2)
    })?;
    clean(&home)?
        .succeeds()?
        .mentions(&["nothing deletes them afterwards", "teardown_anchor"]);
    assert_eq!(
        cluster.names("persistentvolumeclaims", namespace)?,
        ["orders"]
    );
    assert_eq!(cluster.names("statefulsets.apps", namespace)?, ["orders"]);
    Ok(())
}

#[test]
fn a_protected_workload_with_no_pod_keeps_its_claims() -> Result<()> {
    let home = Home::on(Cluster::shared()?, "idle")?;
    let (cluster, rollouts) = (&home.cluster, home.cluster.crd("Carousel")?);
    let mut set = workload("StatefulSet", &home.key("db"), "db", json!({}));
    (set["spec"]["replicas"], set["spec"]["volumeClaimTemplates"]) =
        (0.into(), json!([claim("data")]));
    let mut pod = mounting("dumps");
    pod["restartPolicy"] = "Never".into();
    let job = json!({"schedule": "0 3 1 6 *", "jobTemplate": {"spec": {"template": template("dump", "dump", pod)}}});
    let mut custom = rollouts.object(&home.key("web"), &[]);
    custom["spec"] = json!({"stages": [{"template": template("web", "web", mounting("uploads"))}]});
    for mut it in [
        set,
        object("batch/v1", "CronJob", &home.key("dump"), job),
        custom,
    ] {
        it["metadata"]["labels"] = json!({"teardown/protect": "true"});
        cluster.create(&it)?;
    }
    for name in ["data-db-0", "data-db-old", "dumps", "uploads"] {
        cluster.create(&claim(&home.key(name)))?;
    }
    clean(&home)?.succeeds()?;
    assert_eq!(
        cluster.names("persistentvolumeclaims", &home.namespace)?,
        ["data-db-0", "dumps", "uploads"]
    );
    Ok(())
}

#[test]
fn a_protected_volume_is_not_reclaimed_through_its_claim() -> Result<()> {
    let home = Home::on(Cluster::start()?, "reclaim")?;
    let claim = home.cluster.create(&claim(&home.key("data")))?;
    let spec = json!({
        "accessModes": ["ReadWriteOnce"], "capacity": {"storage": "1Gi"}, "persistentVolumeReclaimPolicy": "Delete",
        "claimRef": {"namespace": home.namespace, "name": "data", "uid": claim.uid()},
        "csi": {"driver": "ebs.csi.aws.com", "volumeHandle": "vol-1"},
    });
    let mut volume = object("v1", "PersistentVolume", "ledger", spec);
    volume["metadata"]["labels"] = json!({"teardown/protect": "true"});
    home.cluster.create(&volume)?;
    let kubeconfig = home.cluster.kubeconfig(home.cluster.provider())?;
    let delete = |kind: &str, filter: &str| {
        let step = json!({"action": "delete", "kinds": [kind], filter: [home.namespace]});
        let run = Invocation::of(BINARY)
            .args(["run", "-", "--yes"])
            .env("KUBECONFIG", &kubeconfig);
        run.stdin(json!({"steps": [step]}).to_string())
    };
    for step in [delete("pvc", "namespaces"), delete("namespaces", "names")] {
        step.fails()?
            .mentions(&["would also delete the protected PersistentVolume ledger"]);
    }
    clean(&home)?.succeeds()?;
    assert!(home.cluster.writes()?.is_empty());

    let held = json!({"metadata": {"finalizers": [HOLD]}});
    home.cluster
        .patch("persistentvolumeclaims", &claim.key(), &held)?;
    home.cluster
        .delete("persistentvolumeclaims", &claim.key())?;
    let force = || {
        delete("pvc", "namespaces")
            .env("TEARDOWN_TIMEOUT", "1s")
            .env("TEARDOWN_FORCE_FINALIZERS", "*")
    };
    force().fails()?;
    assert!(home.cluster.writes()?.is_empty());

    let retain = json!({"spec": {"persistentVolumeReclaimPolicy": "Retain"}});
    home.cluster.patch("persistentvolumes", "ledger", &retain)?;
    force().succeeds().map(drop)
}

#[test]
fn a_rollout_that_reports_a_load_balancer_does_not_keep_its_claim() -> Result<()> {
    let rollouts = Crd::new("argoproj.io", "Rollout");
    let home = Home::on(
        Cluster::builder().crds([rollouts.definition()]).start()?,
        "canary",
    )?;
    let mut rollout = rollouts.object(&home.key("web"), &[]);
    rollout["spec"] = json!({"template": template("web", "web", mounting("uploads"))});
    let arn = "arn:aws:elasticloadbalancing:eu-west-1:111122223333:loadbalancer/app/web/1";
    rollout["status"] = json!({"alb": {"loadBalancer": {"arn": arn}}});
    home.cluster.create(&rollout)?;
    home.cluster.create(&claim(&home.key("uploads")))?;
    clean(&home)?.succeeds()?;
    assert_eq!(
        home.cluster
            .names("persistentvolumeclaims", &home.namespace)?,
        [""; 0]
    );
    Ok(())
}

#[test]
fn volumes_are_retained_even_if_the_clean_up_fails_and_the_destroy_goes_on() -> Result<()> {
    let app = App {
        claim: true,
        depends_on_addons: true,
        ..App::default()
    };
    let world = World::with_the_block(
        Cli::Tofu,
        &Scenario {
            keeps_data: true,
            app,
            ..Scenario::default()
        },
    )?;
    world.cluster.create(&api_service("default", "absent"))?;
    let destroy = world.stack.destroy().env("TEARDOWN_ON_FAILURE", "continue");
    destroy
        .env("TEARDOWN_TIMEOUT", "3s")
        .succeeds()?
        .warning_mentions(&["api.zork.test"]);
    let volume = world
        .cluster
        .get("persistentvolumes", "shop-app")?
        .context("no volume")?;
    assert_eq!(volume.text("/spec/persistentVolumeReclaimPolicy"), "Retain");
    Ok(())
}
