//! What an earlier run leaves behind, and what the next one makes of it.

use super::lifecycle_scene::{CLEAN, FORGET, Way, Whole, cleaner};
use crate::support::*;

on_both_clis!(
    a_retry_gets_past_a_data_source_that_reads_what_was_cleaned,
    an_earlier_decision_never_counts,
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
    let id = it.asks(it.destroy(&["-refresh=false"]))?;
    it.cleans(it.destroy(&["-refresh=false"]).with(CLEAN, &id))?;
    assert_eq!(it.stack.resources()?, NOTHING);
    Ok(())
}

/// It needs no `terraform_data`, so the oldest CLIs run it too.
fn an_earlier_decision_never_counts(cli: Cli) -> Result<()> {
    let it = Whole::new(cli, Way::Directly)?;
    let provider = r#"provider "teardown" { config_path = "$KUBECONFIG" }"#;
    let hcl = cleaner("this", "") + provider;
    it.set_up(&hcl)?;
    it.asks(it.destroy(&["-target=teardown_cluster.this"]))?;

    it.fail_a_destroy()?;
    it.write(provider)?;
    it.asks(it.apply(&["-refresh=false", ""]))?;
    it.write(&hcl.replace("delete", "keep"))?;
    it.asks(it.destroy(&[]))?;
    it.write(&hcl)?;
    it.spares(it.apply(&["-replace=teardown_cluster.this", "-refresh=false"]))?;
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
        Cli::Terraform => {
            let id = it.asks(it.destroy(&[]))?;
            it.spares(it.destroy(&[]).with(FORGET, &id)).map(drop)
        }
        Cli::Tofu => it.cleans(it.destroy(&[])),
    }
}
