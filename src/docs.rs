//! The generated parts of the manual are current. `make docs` rewrites them.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use teardown_plugin::{Block, Provider};

use crate::catalog::{self, Class, Finalizer};
use crate::config::PolicyArguments;
use crate::provider::TeardownProvider;
use crate::report::Report;

const MARKER: &str = "<!-- `make docs` generates the rest of this page. -->\n";
const LIKE_AN_ANCHOR: &str =
    "\nIt also has all the arguments and attributes of [an anchor](anchor.md), including `step`.\n";
const LIKE_THE_RESOURCE: &str = "\nA step can also override the resource's `timeout`, `force`, \
    `on_failure`, `force_finalizers`, `repair` and `dead_controller_timeout`.\n";
const LIKE_OF: &str = "It has the same arguments as `of`.\n";

/// Keeps what stands above the marker of a Markdown page.
fn check_generated(page: &str, generated: &str) -> Result<()> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("docs")
        .join(page);
    let current = fs::read_to_string(&path).unwrap_or_default();
    let expected = match page.ends_with(".md") {
        true => format!(
            "{}{MARKER}\n{generated}",
            current
                .split_once(MARKER)
                .with_context(|| format!("{page} lacks {MARKER}"))?
                .0
        ),
        false => generated.to_owned(),
    };
    if std::env::var_os("TEARDOWN_WRITE_DOCS").is_some() {
        return Ok(fs::write(path, expected)?);
    }
    ensure!(current == expected, "docs/{page} is stale: run `make docs`");
    Ok(())
}

#[test]
fn the_reference_follows_the_schemas() -> Result<()> {
    let schemas = TeardownProvider::default().schemas();
    check_generated("index.md", &schemas.provider.markdown())?;
    let anchor = schemas.resources.get("teardown_anchor");
    let anchor = anchor.context("no anchor")?.block.markdown();
    let policy = Block::of::<PolicyArguments>().markdown();
    for (name, schema) in &schemas.resources {
        let (name, text) = (
            name.trim_start_matches("teardown_"),
            schema.block.markdown(),
        );
        let text = match name {
            "anchor" => shortened(&text, after(&policy, "Optional")?, LIKE_THE_RESOURCE),
            "usage" => {
                let of = after(&text, "`of`")?.split("\n<a id").next();
                shortened(&text, of.context("no of")?, LIKE_OF)
            }
            _ => shortened(&text, after(&anchor, "Optional")?, LIKE_AN_ANCHOR),
        };
        check_generated(&format!("resources/{name}.md"), &text)?;
    }
    Ok(())
}

/// All that follows the first heading which ends so.
fn after<'a>(text: &'a str, heading: &str) -> Result<&'a str> {
    let parts = text.split_once(&format!(" {heading}\n\n"));
    Ok(parts.with_context(|| format!("no heading {heading}"))?.1)
}

/// Replaces an ending that is printed elsewhere too. One that differs is printed in full.
fn shortened(text: &str, repeated: &str, pointer: &str) -> String {
    match text.strip_suffix(repeated) {
        Some(rest) => format!("{rest}{pointer}"),
        None => text.to_owned(),
    }
}

#[test]
fn the_report_schema_follows_the_report() -> Result<()> {
    let generator = schemars::generate::SchemaSettings::default()
        .for_serialize()
        .into_generator();
    let mut schema = generator.into_root_schema_for::<Report>().to_value();
    // Reports of earlier releases have the same version, and lack these.
    let later = [
        "provider_version",
        "kind",
        "left_behind",
        "detached",
        "foreseen",
        "retry_with",
    ];
    let required = schema["required"].as_array_mut().context("required")?;
    required.retain(|name| !later.iter().any(|it| name == it));
    check_generated("report.schema.json", &format!("{schema:#}\n"))
}

fn with_its_source(entry: &Finalizer) -> String {
    match &entry.source {
        Some(source) => format!("[`{}`]({source})", entry.name),
        None => format!("`{}`", entry.name),
    }
}

/// Neighbours with the same owner and the same leak share a line.
fn list_of(class: Class) -> String {
    let all = catalog::BUILT_IN.finalizers.iter();
    let entries = Vec::from_iter(all.filter(|it| it.class == class));
    let line = |group: &[&Finalizer]| {
        let names = Vec::from_iter(group.iter().copied().map(with_its_source)).join(", ");
        match &group[0].leaks {
            Some(leaks) => format!("- {names} ({}): may leak {leaks}\n", group[0].owner),
            None => format!("- {names} ({})\n", group[0].owner),
        }
    };
    let groups = entries.chunk_by(|a, b| a.owner == b.owner && a.leaks == b.leaks);
    groups.map(line).collect()
}

#[test]
fn the_lists_of_finalizers_follow_the_catalog() -> Result<()> {
    let lists = format!(
        "## Forced by default\n\n{}\n## Never forced\n\n{}",
        list_of(Class::Harmless),
        list_of(Class::Structural)
    );
    check_generated("guides/finalizers.md", &lists)
}
