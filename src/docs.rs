//! The generated parts of the manual are current. `make docs` rewrites them.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use teardown_plugin::Provider;

use crate::catalog;
use crate::provider::TeardownProvider;
use crate::report::Report;

const MARKER: &str = "<!-- `make docs` generates the rest of this page. -->\n";
const STEP_SCHEMA: &str = "\n<a id=\"nestedblock--step\">";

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
    let page = |name: &str| format!("resources/{}.md", name.trim_start_matches("teardown_"));
    let anchor = (schemas.resources.iter()).find(|it| page(it.0) == "resources/anchor.md");
    let anchor = anchor.context("no anchor")?.1.block.markdown();
    let step = &anchor[anchor.find(STEP_SCHEMA).context("no step")?..];
    for (name, schema) in &schemas.resources {
        let mut text = schema.block.markdown();
        if text != anchor {
            text = link_to_the_anchors(step, text);
        }
        check_generated(&page(name), &text)?;
    }
    Ok(())
}

/// A `step` that differed from the anchor's would be printed in full.
fn link_to_the_anchors(step: &str, text: String) -> String {
    match text.strip_suffix(step) {
        Some(rest) => rest.replace(
            "[below for nested schema](#nestedblock--step)",
            "[its arguments](anchor.md#nestedblock--step)",
        ),
        None => text,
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

#[test]
fn the_finalizer_table_follows_the_catalog() -> Result<()> {
    let mut table =
        "| finalizer | class | cleared by | forcing it may leak |\n|---|---|---|---|\n".to_owned();
    for entry in &catalog::BUILT_IN.finalizers {
        let name = entry
            .source
            .as_ref()
            .map_or(format!("`{}`", entry.name), |source| {
                format!("[`{}`]({source})", entry.name)
            });
        let class = format!("{:?}", entry.class).to_lowercase();
        table += &format!(
            "| {name} | {class} | {} | {} |\n",
            entry.owner,
            entry.leaks.as_deref().unwrap_or_default()
        );
    }
    check_generated("guides/finalizers.md", &table)
}
