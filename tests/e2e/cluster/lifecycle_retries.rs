//! What an earlier run leaves behind, and what the next one makes of it.

use super::lifecycle_scene::{Way, Whole, cleaner};
use crate::support::*;

on_both_clis!(
    a_retry_gets_past_a_data_source_that_reads_what_was_cleaned,
    an_earlier_refresh_never_passes,
    a_refresh_shows_no_change,
    a_removed_block_counts_only_once_it_is_applied,
);

const READS_THE_SERVICE: &str = r#"
data "kubernetes_service_v1" "web" {
  metadata {
    name      = "web"
    namespace = "$NS"
  }
}
resource "terraform_data" "dns_record" {
  input = data.kubernetes_service_v1.web.status[0].load_balancer[0].ingress[0].hostname
}
"#;

fn a_retry_gets_past_a_data_source_that_reads_what_was_cleaned(cli: Cli) -> Result<()> {
    let it = Whole::new(cli, Way::Directly)?;
    let service = "{apiVersion: v1, kind: Service, metadata: {name: web},
      spec: {type: LoadBalancer, allocateLoadBalancerNodePorts: false, ports: [{port: 80}]}}";
    it.cluster.apply_in(&it.namespace, service)?;
    let address = json!({ "loadBalancer": { "ingress": [{ "hostname": "web.example.test" }] } });
    it.cluster
        .patch_status("services", &it.key("web"), &address)?;
    let lines = "depends_on = [terraform_data.dns_record]";
    it.set_up(&(cleaner("this", lines) + READS_THE_SERVICE))?;

    it.fail_a_destroy()?;
    assert!(!it.cluster.exists("services", &it.key("web"))?);

    it.stack
        .destroy()
        .fails()?
        .error_mentions(&["kubernetes_service_v1.web"]);
    // The failed destroy's decision is in the state, and must not count again.
    it.asks(it.destroy(&["-refresh=false"]))?;
    it.cleans(
        it.destroy(&["-refresh=false"])
            .with("TEARDOWN_CLEAN", &it.id()?),
    )?;
    assert_eq!(it.stack.resources()?, NOTHING);
    Ok(())
}

/// It needs no `terraform_data`, so the oldest CLIs run it too.
fn an_earlier_refresh_never_passes(cli: Cli) -> Result<()> {
    let it = Whole::new(cli, Way::Directly)?;
    it.set_up(&cleaner("this", ""))?;
    it.write(&cleaner("renamed", ""))?;
    it.spares(it.apply(&[]))?;
    it.spares(it.apply(&["-refresh-only"]))?;
    it.asks(it.destroy(&["-refresh=false"]))?;

    it.fail_a_destroy()?;
    it.write("")?;
    it.asks(it.apply(&["-refresh=false"]))?;
    it.write(&cleaner("renamed", ""))?;
    it.spares(it.apply(&["-replace=teardown_cluster.renamed", "-refresh=false"]))?;
    it.cleans(it.destroy(&[]))
}

fn a_refresh_shows_no_change(cli: Cli) -> Result<()> {
    let it = Whole::new(cli, Way::Directly)?;
    it.set_up(&cleaner("this", ""))?;
    let flags = ["-refresh-only", "-detailed-exitcode"];
    it.stack.plan().args(flags).succeeds().map(drop)
}

fn a_removed_block_counts_only_once_it_is_applied(cli: Cli) -> Result<()> {
    let it = Whole::new(cli, Way::Directly)?;
    it.set_up(&cleaner("this", ""))?;
    it.write("removed {\n from = teardown_cluster.this\n lifecycle { destroy = false }\n}\n")?;
    // Both plan to destroy it. Terraform skips its refresh.
    match cli {
        Cli::Terraform => it.asks(it.destroy(&[])),
        Cli::Tofu => it.cleans(it.destroy(&[])),
    }
}
