//! An apply that replaces, updates or removes the cluster itself.

use super::lifecycle_scene::{CLEAN, FORGET, Way, Whole, cleaner};
use crate::support::*;

on_both_clis!(
    a_replacement_stops_and_the_way_on_binds_to_the_new_cluster,
    an_update_behind_a_data_source_only_warns,
    a_removed_cluster_that_is_out_of_reach_gets_a_command,
);

const HOLDS: &str = "holds = [terraform_data.cluster.id]";
const REPLACE: &str = "-replace=terraform_data.cluster";

fn a_replacement_stops_and_the_way_on_binds_to_the_new_cluster(cli: Cli) -> Result<()> {
    let it = Whole::new(cli, Way::SavedPlans)?;
    let triggered = "teardown_on_replace = true\nlifecycle { replace_triggered_by = [terraform_data.cluster.id] }";
    for lines in [triggered, HOLDS] {
        it.set_up(&cleaner("this", lines))?;
        let old = it.id()?;
        let stop = it.stops(it.apply(&[REPLACE]).with(CLEAN, &old))?;
        let errors = stop.errors();
        assert!(
            errors.find(FORGET) < errors.find("If the plan does replace"),
            "{stop}"
        );
        it.clean_as_offered(&stop)?;
        it.spares(
            it.apply(&[REPLACE])
                .with(FORGET, &stop.offered_value(FORGET)),
        )?
        .mentions(&["2 added, 0 changed, 2 destroyed"]);
        assert_ne!(it.id()?, old);
    }

    it.write(&cleaner("this", HOLDS).replace("delete", "keep"))?;
    it.stops(it.apply(&[REPLACE]))?
        .error_mentions(&["clean --data keep"]);
    it.write(&cleaner("this", HOLDS))?;

    // A replacement that is pending never stops a destroy.
    it.stack
        .command(["taint", "terraform_data.cluster"])
        .succeeds()?;
    it.cleans(it.destroy(&[]))
}

fn an_update_behind_a_data_source_only_warns(cli: Cli) -> Result<()> {
    let it = Whole::new(cli, Way::Directly)?;
    let address = format!(
        "{{apiVersion: v1, kind: ConfigMap, metadata: {{name: address}}, data: {{path: {:?}}}}}",
        it.stack.kubeconfig()
    );
    it.cluster.apply_in(&it.namespace, &address)?;
    let hcl = r#"
variable "kubernetes_version" { default = 1 }
resource "terraform_data" "cluster" { input = var.kubernetes_version }
data "kubernetes_config_map_v1" "cluster" {
  metadata {
    name      = "address"
    namespace = "$NS"
  }
  depends_on = [terraform_data.cluster]
}
provider "teardown" { config_path = data.kubernetes_config_map_v1.cluster.data.path }
"#;
    it.set_up(&(cleaner("this", HOLDS) + hcl))?;
    it.spares(it.apply(&["-var=kubernetes_version=2"]))?
        .mentions(&["0 added, 1 changed, 0 destroyed"])
        .warning_mentions(&["if this plan replaces its cluster"]);
    it.stops(it.apply(&[REPLACE]))?
        .error_mentions(&["may replace the cluster"]);

    // The way on must not itself replace a resource that tears down when it is replaced.
    let lines = "teardown_on_replace = true\nlifecycle { create_before_destroy = true }";
    it.write(&(cleaner("this", lines) + hcl))?;
    it.spares(it.apply(&["-var=kubernetes_version=2"]))?;
    let id = it.stops(it.apply(&[]))?.offered_value(FORGET);
    it.spares(it.apply(&[]).with(FORGET, &id))?;
    it.cleans(it.destroy(&[]))
}

fn a_removed_cluster_that_is_out_of_reach_gets_a_command(cli: Cli) -> Result<()> {
    let it = Whole::new(cli, Way::Directly)?;
    let hcl = r#"
variable "copies" { default = 1 }
resource "terraform_data" "preview" {
  count = var.copies
  input = "$KUBECONFIG"
}
provider "teardown" { config_path = one(terraform_data.preview[*].output) }
"#;
    let remove = || it.apply(&["-var=copies=0"]);
    for lines in ["", "teardown_on_removal = true"] {
        let lines = format!("count = var.copies\nalso_delete = [\"*\"]\n{lines}");
        it.set_up(&(cleaner("this", &lines) + hcl))?;
        let stop = it.stops(remove().with(CLEAN, &it.id()?))?;
        stop.error_mentions(&[
            "cannot reach its cluster",
            "--also-delete '*'",
            &it.namespace,
        ])
        .omits(&[CLEAN]);
        it.clean_as_offered(&stop)?;
        it.spares(remove().with(FORGET, &stop.offered_value(FORGET)))?;
        assert_eq!(it.stack.resources()?, NOTHING);
    }
    Ok(())
}
