//! What the destroy takes away too early, and a token that it outlasts.

use super::stand_in::StandIns;
use super::{check, findings, plan_json};
use crate::support::*;

on_both_clis!(
    the_printed_lines_keep_access_rights_and_routes,
    a_token_shows_in_the_real_helm_providers_plan,
);

const ROOT: &str = r#"
module "vpc" { source = "./vpc" }
resource "aws_eks_cluster" "c" {}
resource "aws_eks_node_group" "p" {
  input      = { subnet_ids = ["private"] }
  depends_on = [aws_eks_cluster.c]
}
resource "aws_eks_access_entry" "ci" { depends_on = [aws_eks_cluster.c] }
resource "aws_eks_pod_identity_association" "dns" {
  input = { service_account = "external-dns", role_arn = "arn:aws:iam::1:role/dns" }
}
resource "aws_iam_role_policy_attachment" "dns" { input = { role = "dns" } }
resource "aws_iam_role_policy_attachment" "shop" { input = { role = "shop" } }
resource "helm_release" "dns" {
  input      = { name = "external-dns", namespace = "ns" }
  depends_on = [aws_eks_node_group.p]
}
"#;

const VPC: &str = r#"
resource "aws_route_table_association" "private" {
  input = { subnet_id = "private", route_table_id = "rtb" }
}
resource "aws_route" "nat" {
  input = { route_table_id = "rtb", destination_cidr_block = "0.0.0.0/0" }
}
"#;

fn the_printed_lines_keep_access_rights_and_routes(cli: Cli) -> Result<()> {
    let stack = StandIns::new(cli, &[("", ROOT), ("vpc", VPC)])?;
    let state = stack.apply()?;
    assert_eq!(
        findings(check(&state))?,
        [
            "cut_off helm_release.dns aws_eks_pod_identity_association.dns aws_iam_role_policy_attachment.dns",
            "cut_off helm_release.dns module.vpc.aws_route.nat module.vpc.aws_route_table_association.private",
            "maybe cut_off helm_release.dns aws_eks_access_entry.ci",
        ]
    );
    let ignored = ["aws_*", "module.vpc.*"].map(|it| format!("--ignore={it}"));
    check(&state).args(ignored).arg("--strict").succeeds()?;

    stack.edit(&check(&state).fails()?.stdout)?;
    check(&stack.apply()?).arg("--strict").succeeds()?;
    Ok(())
}

fn a_token_shows_in_the_real_helm_providers_plan(cli: Cli) -> Result<()> {
    let chart = Chart::new()?;
    let cluster = Cluster::shared()?;
    let kubeconfig = cluster.kubeconfig(&cluster.admin())?;
    let provider = format!(
        r#"
variable "token" {{ default = "hunter2" }}
provider "helm" {{
  kubernetes = {{
    config_path = {kubeconfig:?}
    token       = var.token
  }}
}}
"#
    );
    let hcl = provider + &Stack::helm_release("app", "ns/app", &chart, "");
    let plan = plan_json(Stack::new(cli, BINARY)?.write(&hcl)?)?;
    let printed = check(&plan).succeeds()?;
    printed
        .mentions(&["maybe static token: helm_release.app", "exec"])
        .omits(&["hunter2"]);
    Ok(())
}
