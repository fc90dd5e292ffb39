//! When a guard or an anchor asks before it tears down.

use super::lifecycle_scene::{CLEAN, FORGET, Way, Whole};
use crate::scene::{anchor, block, guard, step};
use crate::support::*;

on_both_clis!(
    removing_one_asks_only_if_data_would_go,
    an_edit_that_spares_more_stops_its_destroy
);

fn deletes_claims() -> String {
    block(
        "step",
        &[
            r#"action = "delete""#,
            r#"kinds = ["pvc"]"#,
            r#"namespaces = ["$NS"]"#,
        ],
    )
}

fn removing_one_asks_only_if_data_would_go(cli: Cli) -> Result<()> {
    let it = Whole::new(cli, Way::Directly)?;
    let release = "release = \"app\"\nnamespace = \"$NS\"";
    it.set_up(&guard("it", &[release, &deletes_claims()]))?;
    it.write("")?;
    let id = it.asks(it.apply(&[]))?;
    it.spares(it.apply(&[]).with(FORGET, &id))?
        .warning_mentions(&["only forgotten", "canary"]);

    // The claim goes only as a dependent, which this step does not even wait for.
    let owner = it.put("owner", &[])?;
    it.set_up(&anchor(
        "it",
        &[&step("delete", "owner", &["dependents = false"])],
    ))?;
    let own = |owners: Value| {
        let patch = json!({"metadata": {"ownerReferences": owners}});
        it.cluster
            .patch("persistentvolumeclaims", &it.key("canary"), &patch)
    };
    own(owned_by(&owner))?;
    it.write("")?;
    it.stops(it.apply(&[]))?
        .error_mentions(&["takes along 1 PersistentVolumeClaim", "canary"]);
    own(Value::Null)?;
    it.carry_out(it.apply(&[]))?;
    assert_eq!(it.left()?, NOTHING);

    it.set_up(&anchor("it", &[&deletes_claims()]))?;
    it.write("")?;
    let id = it.asks(it.apply(&[]))?;
    it.cleans(it.apply(&[]).with(CLEAN, &id))?;

    it.set_up(&anchor(
        "it",
        &["teardown_on_removal = true", &deletes_claims()],
    ))?;
    it.write("")?;
    it.cleans(it.apply(&[]))
}

fn an_edit_that_spares_more_stops_its_destroy(cli: Cli) -> Result<()> {
    let it = Whole::new(cli, Way::Directly)?;
    let applied = anchor("it", &[&deletes_claims()]);
    it.set_up(&applied)?;
    let keeps = applied.replace("kinds =", "keep = \"metadata.name=canary\"\nkinds =");
    for edited in [
        keeps,
        anchor("it", &["enabled = false", &deletes_claims()]),
        String::new(),
    ] {
        it.write(&edited)?;
        it.asks(it.destroy(&[]))?;
    }
    it.write(&anchor("it", &[r#"timeout = "1m""#, &deletes_claims()]))?;
    it.cleans(it.destroy(&["-target=teardown_anchor.it"]))
}
