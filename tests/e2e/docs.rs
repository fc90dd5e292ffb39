//! The generated parts of the manual are current, and its links lead somewhere. `make docs`
//! rewrites the generated parts.

use std::fs;
use std::path::{Path, PathBuf};

use teardown::plan::catalog;
use teardown::plan::report::Report;
use teardown::plugin::Provider;
use teardown::provider::TeardownProvider;

use crate::support::*;

const MARKER: &str = "<!-- `make docs` generates the rest of this page. -->\n";

/// Keeps what stands above the marker of a Markdown page.
fn check_generated(page: &str, generated: &str) -> Result<()> {
    let path = repository().join("docs").join(page);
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
    for (name, schema) in &schemas.resources {
        check_generated(
            &format!("resources/{}.md", name.trim_start_matches("teardown_")),
            &schema.block.markdown(),
        )?;
    }
    Ok(())
}

#[test]
fn the_report_schema_follows_the_report() -> Result<()> {
    let generator = schemars::generate::SchemaSettings::default()
        .for_serialize()
        .into_generator();
    check_generated(
        "report.schema.json",
        &format!(
            "{:#}\n",
            generator.into_root_schema_for::<Report>().as_value()
        ),
    )
}

#[test]
fn the_finalizer_table_follows_the_catalog() -> Result<()> {
    let mut table =
        "| finalizer | class | cleared by | forcing it may leak |\n|---|---|---|---|\n".to_owned();
    for entry in catalog::entries() {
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

fn pages(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if path.is_dir() && !name.starts_with('.') && !["target", "dist"].contains(&&*name) {
            found.extend(pages(&path)?);
        } else if name.ends_with(".md") {
            found.push(path);
        }
    }
    Ok(found)
}

#[test]
fn every_relative_link_leads_to_a_file() -> Result<()> {
    let pages = pages(repository())?;
    assert!(pages.len() > 10);
    for page in pages {
        for link in fs::read_to_string(&page)?.split("](").skip(1) {
            let target = link.split([')', '#']).next().unwrap_or_default();
            let exists = target.contains("://")
                || page
                    .parent()
                    .is_some_and(|folder| folder.join(target).exists());
            assert!(exists, "{} links to {target}", page.display());
        }
    }
    Ok(())
}
