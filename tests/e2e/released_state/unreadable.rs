//! `TEARDOWN_SKIP` on state that cannot be read. The fixture has one resource of each type, just applied.

use super::fixture::{Fixture, pack};
use crate::support::*;

const WITH_MEMORY: [&str; 3] = [
    "teardown_anchor",
    "teardown_helm_wait_guard",
    "helm_wait_guard",
];

on_both_clis!(damaged_private_bytes);
on_alternate_clis!(
    private_bytes_of_a_newer_format,
    attributes_of_an_anchor_or_a_guard_that_do_not_parse,
    a_destroy_needs_no_skip_for_what_it_does_not_read
);

/// Leaves only the resource of this type in the state, spoiled.
fn restore_one(fixture: &Fixture, type_name: &str, spoil: fn(&mut Value)) -> Result<()> {
    fixture.restore()?;
    let mut state = fixture.stack.state()?;
    let resources = state["resources"].as_array_mut().context("resources")?;
    resources.retain(|it| it["type"] == type_name);
    assert_eq!(resources.len(), 1, "{type_name}");
    fixture.store(state)?;
    fixture.edit(spoil)
}

fn needs_skip(cli: Cli, spoil: fn(&mut Value), cause: &str) -> Result<()> {
    let fixture = Fixture::new(cli, Cluster::shared()?, "every-type")?;
    let (stack, cluster) = (&fixture.stack, &fixture.cluster);
    let selected = "{apiVersion: v1, kind: ConfigMap, metadata: {name: db}}";
    cluster.apply_in(&fixture.namespace, selected)?;
    for type_name in WITH_MEMORY {
        restore_one(&fixture, type_name, spoil)?;
        let refusal = stack.destroy().fails()?;
        stack.destroy().env("TEARDOWN_SKIP", "true").succeeds()?;
        assert_eq!(stack.resources()?, [""; 0]);
        refusal.error_mentions(&[cause, "TEARDOWN_SKIP"]);
    }
    assert_eq!(cluster.writes()?.len(), 0);
    Ok(())
}

fn damage(instance: &mut Value) {
    // The first bytes of a gzip stream, and no more.
    instance["private"] = json!("H4sI");
}

fn misspell_the_timeout(instance: &mut Value) {
    instance["attributes"]["timeout"] = json!("soon");
}

fn damaged_private_bytes(cli: Cli) -> Result<()> {
    needs_skip(cli, damage, "damaged")
}

fn private_bytes_of_a_newer_format(cli: Cli) -> Result<()> {
    let spoil = |it: &mut Value| it["private"] = json!(pack(&json!({"version": 999, "data": []})));
    needs_skip(cli, spoil, "newer release")
}

fn attributes_of_an_anchor_or_a_guard_that_do_not_parse(cli: Cli) -> Result<()> {
    needs_skip(cli, misspell_the_timeout, "soon")
}

fn a_destroy_needs_no_skip_for_what_it_does_not_read(cli: Cli) -> Result<()> {
    let fixture = Fixture::new(cli, Cluster::shared()?, "every-type")?;
    let cases: [(_, fn(&mut Value)); 4] = [
        ("teardown_helm_ready", misspell_the_timeout),
        ("teardown_helm_ready", damage),
        ("teardown_usage", damage),
        ("teardown_usage", misspell_the_timeout),
    ];
    for (type_name, spoil) in cases {
        for skip in ["false", "true"] {
            restore_one(&fixture, type_name, spoil)?;
            let destroy = fixture.stack.destroy().env("TEARDOWN_SKIP", skip);
            destroy.succeeds()?;
            assert_eq!(fixture.stack.resources()?, [""; 0]);
        }
    }
    Ok(())
}
