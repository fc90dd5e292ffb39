//! What a destroy makes of edits that were never applied, and the commands that are not a plain destroy.

use super::lifecycle_scene::{CLEAN, FORGET, Way, Whole, cleaner};
use crate::support::*;

on_both_clis!(
    an_edit_that_spares_more_stops_a_destroy,
    another_edit_gets_a_warning,
    a_plan_that_skips_is_skipped_wherever_it_is_applied,
    a_test_cleans_in_any_of_its_runs,
    behind_a_wrapper_it_asks,
    the_three_steps_of_the_eks_blueprints,
);
on_alternate_clis!(forgetting_reports_what_is_left_and_needs_no_answer_if_nothing_is);

fn an_edit_that_spares_more_stops_a_destroy(cli: Cli) -> Result<()> {
    let it = Whole::new(cli, Way::SavedPlans)?;
    let applied = cleaner("this", "name = \"main\"");
    let keep = applied.replace("delete", "keep");
    it.set_up(&applied)?;
    for edited in [
        cleaner("this", "enabled = false"),
        cleaner("this", r#"except_namespaces = ["$NS"]"#),
        applied.replace(r#"["$NS"]"#, "[]"),
        cleaner(
            "this",
            r#"except_namespaces = ["a", terraform_data.new.id]"#,
        ) + r#"resource "terraform_data" "new" {}"#,
        String::new(),
        keep.clone(),
    ] {
        it.write(&edited)?;
        it.asks(it.destroy(&[]).with(FORGET, "main"))?;
    }
    let id = it.asks(it.destroy(&[]))?;
    it.cleans(it.destroy(&[]).with(CLEAN, &id))?;

    it.set_up(&applied)?;
    it.write(&keep)?;
    let id = it.asks(it.destroy(&[]))?;
    it.spares(it.destroy(&[]).with(FORGET, &id))?;

    it.set_up(&applied)?;
    it.set_up(&keep)?;
    // An unknown value is no edit.
    let unknown = r#"resource "terraform_data" "new" { input = "$NS" }"#;
    it.write(&(keep.replace(r#"["$NS"]"#, "[terraform_data.new.output]") + unknown))?;
    it.spares(it.destroy(&[])).map(drop)
}

fn another_edit_gets_a_warning(cli: Cli) -> Result<()> {
    let it = Whole::new(cli, Way::Directly)?;
    it.set_up(&cleaner("this", "").replace("delete", "keep"))?;
    let destroy = || it.stack.destroy().on_terminal();
    it.stack
        .plan()
        .arg("-destroy")
        .on_terminal()
        .succeeds()?
        .omits(&["not applied"]);
    it.write(&cleaner("this", "timeout = \"1m\"\nholds = [1]"))?;
    destroy()
        .succeeds()?
        .mentions(&["an edit to `data`, `timeout` that is not applied"]);
    it.canary_lives()
}

fn a_plan_that_skips_is_skipped_wherever_it_is_applied(cli: Cli) -> Result<()> {
    let it = Whole::new(cli, Way::SavedPlans)?;
    it.set_up(&cleaner("this", "teardown_on_replace = true"))?;
    let replace = it.apply(&["-replace=teardown_cluster.this"]);
    it.spares(replace.with("TEARDOWN_SKIP", "true"))?;
    it.spares(it.destroy(&[]).with("TEARDOWN_SKIP", "true"))?
        .warning_mentions(&["tear nothing down", "its plan skipped it"]);

    it.set_up(&cleaner("this", ""))?;
    it.stack.plan().args(["-destroy", "-out=plan"]).succeeds()?;
    let apply = it.stack.command(["apply", "plan"]);
    apply.env("TEARDOWN_SKIP", "true").succeeds()?;
    it.canary_lives()
}

fn a_test_cleans_in_any_of_its_runs(cli: Cli) -> Result<()> {
    let it = Whole::new(cli, Way::Directly)?;
    let lines =
        "count = var.copies\nholds = [terraform_data.cluster.id]\nexcept_namespaces = [\"$NS-\"]";
    let hcl = r#"
variable "copies" { default = 1 }
variable "generation" { default = 1 }
resource "terraform_data" "cluster" {
  input            = "$KUBECONFIG"
  triggers_replace = var.generation
}
provider "teardown" { config_path = terraform_data.cluster.output }
"#;
    it.write(&(cleaner("this", lines) + hcl))?;
    // A removal, a replaced cluster and a misspelled namespace would each stop another command.
    for later_run in ["", "copies = 0", "generation = 2"] {
        let later = format!("run \"later\" {{\n variables {{ {later_run} }}\n}}\n");
        let runs = if later_run.is_empty() { "" } else { &later };
        it.stack
            .file("it.tftest.hcl", &format!("run \"up\" {{}}\n{runs}"))?;
        let output = it.stack.command(["test"]).succeeds()?;
        let claims = it.cluster.names("persistentvolumeclaims", &it.namespace)?;
        assert_eq!(claims, NOTHING, "{later_run}: {output}");
        it.plant_canary()?;
    }
    Ok(())
}

fn behind_a_wrapper_it_asks(cli: Cli) -> Result<()> {
    let (mut it, scripts) = (Whole::new(cli, Way::Directly)?, Scratch::new("wrapper")?);
    // With no `exec`, the shell stays between the CLI and the provider.
    let wrapper = scripts.script("wrapper", &format!("{BINARY:?}\nexit"))?;
    it.stack = Stack::new(cli, wrapper)?.on(&it.cluster)?;
    it.set_up(&cleaner("this", ""))?;
    let id = it.asks(it.destroy(&[]))?;
    it.cleans(it.destroy(&[]).with(CLEAN, &id))?;

    it.set_up(&cleaner("this", "teardown_on_removal = true"))?;
    it.cleans(it.destroy(&[]))
}

/// Runs the recipe of docs/guides/lifecycle.md, read from that page.
fn the_three_steps_of_the_eks_blueprints(cli: Cli) -> Result<()> {
    let it = Whole::new(cli, Way::Directly)?;
    let page = std::fs::read_to_string(repository().join("docs/guides/lifecycle.md"))?;
    let (_, recipe) = page
        .split_once("### Destroy in three steps")
        .context("no recipe")?;
    let snippet = |language: &str| {
        let rest = recipe.split(&format!("```{language}\n")).nth(1);
        rest.and_then(|it| it.split("```").next())
            .context("no snippet")
    };
    let eks = r#"variable "kubeconfig" {}
        resource "terraform_data" "this" { input = var.kubeconfig }
        output "kubeconfig" { value = terraform_data.this.output }
        output "cluster_arn" { value = terraform_data.this.id }"#;
    it.stack.file("eks/main.tf", eks)?;
    it.stack.file(
        "addons/main.tf",
        r#"resource "terraform_data" "release" {}"#,
    )?;
    let stack = r#"
resource "terraform_data" "vpc" {}
module "eks" {
  source     = "./eks"
  kubeconfig = "$KUBECONFIG"
  depends_on = [terraform_data.vpc]
}
module "eks_blueprints_addons" {
  source     = "./addons"
  depends_on = [module.eks]
}
provider "teardown" { config_path = module.eks.kubeconfig }
"#;
    let ours = snippet("terraform")?.replacen("  data ", "  namespaces = [\"$NS\"]\n  data ", 1);
    it.set_up(&(ours + stack))?;

    let script = snippet("sh")?.replace("terraform ", "\"$CLI\" ");
    let output = it.stack.shell(&script).succeeds()?;
    assert_eq!(it.stack.resources()?, NOTHING);
    assert_eq!(
        it.cluster.names("persistentvolumeclaims", &it.namespace)?,
        NOTHING,
        "{output}"
    );
    Ok(())
}

fn forgetting_reports_what_is_left_and_needs_no_answer_if_nothing_is(cli: Cli) -> Result<()> {
    let it = Whole::new(cli, Way::Directly)?;
    let forget = |id: &str| {
        let reports = Scratch::new("reports")?;
        let apply = it.write("")?.apply().env(FORGET, id);
        apply.env("TEARDOWN_REPORT_DIR", &*reports).succeeds()?;
        let receipt = Invocation::of(BINARY)
            .args(["report", "-o", "json"])
            .arg(&*reports);
        anyhow::Ok(receipt.run()?.stdout.parse::<Value>()?)
    };
    it.set_up(&cleaner("this", ""))?;
    let receipt = forget(&it.id()?)?;
    assert_eq!(receipt["clean"], false);
    assert_eq!(
        receipt.text("/clusters/0/may_bill/0/objects/0/name"),
        "canary"
    );
    assert_eq!(
        receipt.text("/clusters/0/may_bill/0/findings/0/reason"),
        "forgotten"
    );

    let empty = it.cluster.namespace("empty")?;
    it.set_up(&cleaner("this", "").replace("$NS", &empty))?;
    assert_eq!(forget("")?["clean"], true);
    assert_eq!(it.cluster.writes()?.len(), 0);
    Ok(())
}
