//! Only a whole destroy cleans the cluster, however the CLI is driven.

use super::lifecycle_scene::{Way, Whole, cleaner};
use crate::support::*;

on_both_clis!(directly, with_saved_plans);
on_alternate_clis!(under_terragrunt);

fn directly(cli: Cli) -> Result<()> {
    every_case(cli, Way::Directly)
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
    replacing_cleans_nothing(&it)?;
    removing_forgets(&it)?;
    where_it_cannot_tell_it_asks(&it)?;
    a_destroy_cleans(&it, cli)
}

const THIS: &str = "teardown_cluster.this";
const ON_RELEASE: &str = "-target=terraform_data.release";
const NO_REFRESH: &str = "-refresh=false";
const CLEAN: &str = "TEARDOWN_CLEAN";
const FORGET: &str = "TEARDOWN_FORGET";
const FORGOTTEN: [&str; 2] = ["only forgotten", "no protection"];

/// With stand-ins for what it depends on: the CLIs' calls follow from the graph alone.
fn with_release(hcl: &str) -> String {
    r#"resource "terraform_data" "pool" {}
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

fn replacing_cleans_nothing(it: &Whole) -> Result<()> {
    // The pool takes the release and both instances with it.
    let triggered = "count = 2\nlifecycle { replace_triggered_by = [terraform_data.pool] }";
    it.set_up(&root("this", triggered))?;
    it.stack.plan().arg("-detailed-exitcode").succeeds()?;
    it.spares(it.apply(&["-replace=terraform_data.pool"]))?
        .mentions(&["4 added, 0 changed, 4 destroyed"]);
    let replace = "-replace=teardown_cluster.this[0]";
    it.spares(it.apply(&[replace]))?
        .mentions(&["1 added, 0 changed, 1 destroyed"]);

    it.write(&root(
        "this",
        "count = 2\nlifecycle { create_before_destroy = true }",
    ))?;
    for flags in [&[replace][..], &[replace, NO_REFRESH]] {
        it.spares(it.apply(flags))?
            .mentions(&["deposed", "1 destroyed"]);
    }
    Ok(())
}

fn removing_forgets(it: &Whole) -> Result<()> {
    for (hcl, changes) in [
        (root("this", "count = 1"), "0 added, 0 changed, 1 destroyed"),
        (root("renamed", ""), "1 added, 0 changed, 1 destroyed"),
        (with_release(""), "0 added, 0 changed, 1 destroyed"),
    ] {
        // The variable counts only where the provider cannot tell.
        let id = it.id()?;
        it.write(&hcl)?;
        it.spares(it.apply(&[]).with(CLEAN, &id))?
            .mentions(&[changes])
            .warning_mentions(&FORGOTTEN)
            .omits(&[CLEAN, FORGET]);
    }
    Ok(())
}

fn where_it_cannot_tell_it_asks(it: &Whole) -> Result<()> {
    it.set_up(&root("this", ""))?;
    let id = it.id()?;
    it.asks(it.destroy(&[NO_REFRESH]))?;
    it.asks(
        it.destroy(&[ON_RELEASE])
            .with(CLEAN, "another")
            .with(FORGET, "true"),
    )?;
    it.write(&with_release(""))?;
    it.asks(it.apply(&[NO_REFRESH]))?;

    it.write(&root("this", ""))?;
    it.spares(it.destroy(&[ON_RELEASE]).with(FORGET, &id))?
        .warning_mentions(&FORGOTTEN);
    assert_eq!(it.stack.resources()?, ["terraform_data.pool"]);

    it.set_up(&root("this", ""))?;
    // This leaves the note of a run that is over.
    it.spares(it.apply(&["-refresh-only"]))?;
    it.asks(it.destroy(&[ON_RELEASE]).with(CLEAN, &id))?;
    it.cleans(it.destroy(&[ON_RELEASE]).with(CLEAN, &it.id()?))
}

fn a_destroy_cleans(it: &Whole, cli: Cli) -> Result<()> {
    it.set_up(&root("this", ""))?;
    it.cleans(it.destroy(&[&format!("-target={THIS}")]))?;

    it.set_up(&root("this", "teardown_on_removal = true"))?;
    it.write(&with_release(""))?;
    it.cleans(it.apply(&[]))?;

    it.set_up(&with_release(&it.in_module(&cleaner("this", ""))?))?;
    it.cleans(it.destroy(&["-target=module.inner"]))?;

    if cli == Cli::Tofu {
        it.set_up(&(root("this", "") + r#"resource "terraform_data" "bucket" {}"#))?;
        // The refresh leaves out all that depends on what is excluded.
        it.asks(it.destroy(&["-exclude=terraform_data.pool"]))?;
        it.cleans(it.destroy(&["-exclude=terraform_data.bucket"]))?;
        assert_eq!(it.stack.resources()?, ["terraform_data.bucket"]);
    }

    it.set_up(&root("this", ""))?;
    it.cleans(it.destroy(&[]).with(FORGET, &it.id()?))?;
    assert_eq!(it.stack.resources()?, NOTHING);
    Ok(())
}
