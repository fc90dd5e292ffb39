//! Terraform's own objects, whose resources fail their delete if the object has gone.

use super::manifests::*;
use super::scenario::{Scenario, Terraform};
use super::world::World;
use crate::support::*;
use testbed::sim::aws::INGRESSES;

on_alternate_clis!(
    an_ingress_loses_its_load_balancer_and_stays_for_terraform,
    what_a_controller_does_not_let_go_of_is_deleted_and_put_back,
);

fn an_ingress_loses_its_load_balancer_and_stays_for_terraform(cli: Cli) -> Result<()> {
    // Nothing orders the Ingress before its controller, but the block.
    let terraform = Terraform {
        ingress: true,
        block_depends_on_ingress: true,
        ..Terraform::default()
    };
    let world = World::with_the_block(
        cli,
        &Scenario {
            terraform,
            ..Scenario::default()
        },
    )?;
    world.cloud.set_clean_up("load-balancer", seconds(3));
    world
        .stack
        .destroy()
        .succeeds()?
        .warning_mentions(&["disarms", "Ingress: default/own"]);
    assert_eq!(world.cloud.resources()?, NOTHING);
    let writes = world.cluster.writes()?;
    assert!(writes.iter().all(|it| it.verb == "patch"), "{writes:#?}");
    Ok(())
}

fn what_a_controller_does_not_let_go_of_is_deleted_and_put_back(cli: Cli) -> Result<()> {
    let home = Home::on(Cluster::shared()?, "own")?;
    let (cluster, namespace) = (&home.cluster, home.namespace.clone());
    let _pool = NodePool::serving(cluster, &[&namespace]).start()?;
    let hcl = r#"
        resource "kubernetes_ingress_v1" "it" {
          metadata {
            name      = "web"
            namespace = "HOME"
          }
          spec {
            rule { host = "shop.example.test" }
          }
        }
        resource "kubernetes_cron_job_v1" "it" {
          metadata {
            name      = "report"
            namespace = "HOME"
          }
          spec {
            schedule = "0 3 1 6 *"
            job_template {
              metadata {}
              spec {
                template {
                  metadata {}
                  spec {
                    container {
                      name  = "main"
                      image = "report"
                    }
                  }
                }
              }
            }
          }
        }
        resource "teardown_cluster" "this" {
          data       = "delete"
          namespaces = ["HOME"]
          timeout    = "3s"
          depends_on = [kubernetes_ingress_v1.it, kubernetes_cron_job_v1.it]
        }"#;
    let stack = stack(cli, cluster)?;
    stack
        .write(&hcl.replace("HOME", &namespace))?
        .apply()
        .succeeds()?;
    cluster.create(&claim(&home.key("reports")))?;
    let mut pod = mounting("reports");
    pod["restartPolicy"] = "Never".into();
    let mut job = object(
        "batch/v1",
        "Job",
        &home.key("report-1"),
        json!({"template": template("report", "report", pod)}),
    );
    job["metadata"]["ownerReferences"] = owned_by(
        &cluster
            .get("cronjobs.batch", &home.key("report"))?
            .context("no CronJob")?,
    );
    cluster.create(&job)?;
    eventually("the Job has a pod", || {
        Ok(cluster.list("pods", &namespace)?.len() == 1)
    })?;
    // The vendor's controller is outside the cluster. This one heeds only a delete.
    let finalizer = "networking.gke.io/ingress-finalizer-V2";
    cluster.patch(
        INGRESSES,
        &home.key("web"),
        &json!({"metadata": {"finalizers": [finalizer]}}),
    )?;
    let _controller = Controller::start(cluster, move |view| {
        let mut ingresses = view
            .watched(INGRESSES, &namespace)?
            .into_iter()
            .filter(|it| it.is_terminating());
        ingresses.try_for_each(|it| view.remove_finalizer(&it, finalizer))
    });
    stack
        .destroy()
        .succeeds()?
        .warning_mentions(&["put back empty"]);
    for kind in [
        INGRESSES,
        "cronjobs.batch",
        "jobs.batch",
        "persistentvolumeclaims",
    ] {
        assert_eq!(cluster.names(kind, &home.namespace)?, NOTHING, "{kind}");
    }
    Ok(())
}

#[test]
fn an_apply_undoes_the_disarming() -> Result<()> {
    let terraform = Terraform {
        ingress: true,
        ..Terraform::default()
    };
    let world = World::with_the_block(
        Cli::Terraform,
        &Scenario {
            terraform,
            ..Scenario::default()
        },
    )?;
    let before = world.cloud.resources()?;
    clean(&Home {
        cluster: world.cluster.clone(),
        namespace: "default".into(),
    })?
    .succeeds()?;
    assert_eq!(world.cloud.resources()?, NOTHING);
    world.stack.apply().succeeds()?;
    eventually("the load balancer is back", || {
        Ok(world.cloud.resources()? == before)
    })
}
