//! When a `teardown_cluster` cleans, forgets or asks, however the CLI is driven.

use super::lifecycle_scene::{CLEAN, FORGET, Way, Whole, cleaner};
use crate::support::*;

on_both_clis!(
    directly,
    through_variables,
    with_saved_plans,
    under_terragrunt
);

fn directly(cli: Cli) -> Result<()> {
    every_case(cli, Way::Directly)
}

fn through_variables(cli: Cli) -> Result<()> {
    every_case(cli, Way::Variables)
}

fn with_saved_plans(cli: Cli) -> Result<()> {
    every_case(cli, Way::SavedPlans)
}

fn under_terragrunt(cli: Cli) -> Result<()> {
    every_case(cli, Way::Terragrunt)
}

/// Each part starts from the state that the one before it left.
fn every_case(cli: Cli, way: Way) -> Result<()> {
    let it = Whole::new(cli, way)?;
    replacing_it_cleans_nothing(&it)?;
    removing_it_asks(&it)?;
    teardown_on_removal_answers(&it)?;
    a_partial_destroy_asks(&it, cli)?;
    a_whole_destroy_cleans(&it)
}

const ON_RELEASE: &str = "-target=terraform_data.release";
const NO_REFRESH: &str = "-refresh=false";
const FORGOTTEN: [&str; 3] = ["only forgotten", "no protection", "canary"];

/// With stand-ins for what it depends on: the CLIs' calls follow from the graph alone.
fn with_release(hcl: &str) -> String {
    r#"resource "terraform_data" "pool" { triggers_replace = terraform_data.cluster.id }
       resource "terraform_data" "release" { triggers_replace = terraform_data.pool.id }
    "#
    .to_owned()
        + hcl
}

fn root(label: &str, lines: &str) -> String {
    with_release(&cleaner(
        label,
        &format!("depends_on = [terraform_data.release]\n{lines}"),
    ))
}

fn replacing_it_cleans_nothing(it: &Whole) -> Result<()> {
    // The pool takes the release and both instances with it.
    let triggered = "count = 2\nlifecycle { replace_triggered_by = [terraform_data.pool] }";
    it.set_up(&root("this", triggered))?;
    it.spares(it.apply(&["-replace=terraform_data.pool"]))?
        .mentions(&["4 added, 0 changed, 4 destroyed"]);

    it.write(&root(
        "this",
        "count = 2\nlifecycle { create_before_destroy = true }",
    ))?;
    it.spares(it.apply(&["-replace=teardown_cluster.this[0]", NO_REFRESH]))?
        .mentions(&["deposed", "1 destroyed"]);
    Ok(())
}

fn removing_it_asks(it: &Whole) -> Result<()> {
    let named = root("this", "count = 1\nname = \"main\"");
    it.write(&named)?;
    let id = it.asks(it.apply(&[]))?;
    it.spares(it.apply(&[]).with(FORGET, &id))?
        .mentions(&["0 added, 1 changed, 1 destroyed"])
        .warning_mentions(&FORGOTTEN);

    it.write(&root("renamed", ""))?;
    it.spares(it.apply(&["-refresh-only"]))?;
    it.asks(it.apply(&[NO_REFRESH]).with(CLEAN, "main"))?;
    it.spares(it.apply(&[]).with(FORGET, "other,main"))?
        .mentions(&["1 added, 0 changed, 1 destroyed"]);

    let moved = "moved {\n from = teardown_cluster.renamed\n to = teardown_cluster.this\n}";
    it.write(&(root("this", "") + moved))?;
    it.spares(it.apply(&[]))?.mentions(&["0 destroyed"]);

    it.write(&with_release(""))?;
    let id = it.asks(it.apply(&[]).with(CLEAN, &id))?;
    it.cleans(it.apply(&[]).with(CLEAN, &id))
}

fn teardown_on_removal_answers(it: &Whole) -> Result<()> {
    it.set_up(&root("this", "teardown_on_removal = false"))?;
    it.write(&root("renamed", "teardown_on_removal = true"))?;
    it.spares(it.apply(&[]).with(CLEAN, &it.id()?))?
        .warning_mentions(&FORGOTTEN);
    it.asks(it.destroy(&[ON_RELEASE]))?;
    it.write(&with_release(""))?;
    it.cleans(it.apply(&[]))
}

fn a_partial_destroy_asks(it: &Whole, cli: Cli) -> Result<()> {
    let bucket = r#"resource "terraform_data" "bucket" {}"#;
    let module = it.in_module(&cleaner("this", ""))?;
    it.set_up(&(with_release(&module) + bucket))?;
    it.asks(it.destroy(&[NO_REFRESH]))?;
    it.asks(it.destroy(&["-target", "module.inner"]))?;
    if cli == Cli::Tofu {
        it.asks(it.destroy(&["-exclude=terraform_data.bucket"]))?;
    }
    it.spares(it.destroy(&["-target=terraform_data.bucket"]))?;
    let on_it = "-target=module.inner.teardown_cluster.this";
    let id = it.asks(it.destroy(&[on_it]))?;
    it.cleans(it.destroy(&[on_it]).with(CLEAN, &id))?;

    it.set_up(&root("this", ""))?;
    let id = it.asks(
        it.destroy(&[ON_RELEASE])
            .with(CLEAN, &id)
            .with(FORGET, "true"),
    )?;
    it.spares(it.destroy(&[ON_RELEASE]).with(FORGET, &id))?
        .warning_mentions(&FORGOTTEN);
    assert_eq!(
        it.stack.resources()?,
        ["terraform_data.cluster", "terraform_data.pool"]
    );
    Ok(())
}

fn a_whole_destroy_cleans(it: &Whole) -> Result<()> {
    it.set_up(&root("this", "name = \"main\""))?;
    it.cleans(it.destroy(&["-parallelism", "2"]).with(FORGET, "main"))?;
    assert_eq!(it.stack.resources()?, NOTHING);
    Ok(())
}
