//! Adds a user's file to the catalog.

use std::path::{Path, PathBuf};

use teardown_support::problem::Invalid;
use teardown_support::text::read_text;
use teardown_support::words::join;

use crate::catalog;
use crate::config::compile::compile;
use crate::config::{Policy, recipes};

const VARIABLE: &str = "TEARDOWN_CATALOG_FILE";

/// The variable wins over the argument or flag, which `given` has with its name. Gives the file
/// that was added.
pub fn add_catalog_file(
    given: (&str, Option<&Path>),
    env: &dyn Fn(&str) -> Option<String>,
) -> Result<Option<PathBuf>, Invalid> {
    let (name, path) = match env(VARIABLE).filter(|it| !it.trim().is_empty()) {
        Some(path) => (VARIABLE, PathBuf::from(path)),
        None => (given.0, given.1.map(PathBuf::from).unwrap_or_default()),
    };
    if path.as_os_str().is_empty() {
        return Ok(None);
    }
    let text = read_text(&path).map_err(|cause| Invalid(cause.to_string()));
    text.and_then(|text| add(&text))
        .map_err(|cause| Invalid(format!("{name}: {}: {cause}", path.display())))?;
    Ok(Some(path))
}

fn add(text: &str) -> Result<(), Invalid> {
    let file = catalog::parse_added(text)?;
    for recipe in &file.recipes {
        let check = || {
            let steps = recipes::steps(recipe)?;
            compile(&steps, &Policy::default())?;
            recipes::unknown_argument(&steps).map_or(Ok(()), |it| Err(vec![it]))
        };
        check().map_err(|it| Invalid(format!("recipes: {}: {}", recipe.name, join(it, "; "))))?;
    }
    catalog::add(file);
    Ok(())
}
