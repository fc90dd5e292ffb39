//! Adds a user's file to the catalog.

use std::path::{Path, PathBuf};

use crate::cluster::connection::read_text;
use crate::plan::catalog;
use crate::plan::problem::Invalid;

const VARIABLE: &str = "TEARDOWN_CATALOG_FILE";

/// The variable wins over the argument or flag, which `given` has with its name.
pub(crate) fn add_catalog_file(
    given: (&str, Option<&Path>),
    env: &dyn Fn(&str) -> Option<String>,
) -> Result<(), Invalid> {
    let (name, path) = match env(VARIABLE).filter(|it| !it.trim().is_empty()) {
        Some(path) => (VARIABLE, PathBuf::from(path)),
        None => (given.0, given.1.map(PathBuf::from).unwrap_or_default()),
    };
    if path.as_os_str().is_empty() {
        return Ok(());
    }
    let text = read_text(&path).map_err(|cause| Invalid(cause.to_string()));
    text.and_then(|text| catalog::add(&text))
        .map_err(|cause| Invalid(format!("{name}: {}: {cause}", path.display())))
}
