//! The built-in catalog, and the one file that a user may add to it.

use std::sync::{LazyLock, OnceLock};

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::format::File;
use crate::plan::problem::Invalid;
use crate::plan::yaml::{self, Dialect};

pub(super) static BUILT_IN: LazyLock<File> = LazyLock::new(|| {
    let text = concat!(
        include_str!("../data/controllers.yaml"),
        include_str!("../data/finalizers.yaml"),
        include_str!("../data/kinds.yaml"),
    );
    parse(text).expect("the catalog is tested")
});

/// Terraform starts a process for each provider configuration, so one for each process is enough.
static ADDED: OnceLock<File> = OnceLock::new();

/// A built-in file that users cannot add to. It goes through a `Value`, since each type that is
/// read straight from YAML puts another copy of the reader in the binary.
pub(super) fn embedded<T: DeserializeOwned>(text: &str) -> T {
    let value: Value = serde_saphyr::from_str(text).expect("the catalog is tested");
    serde_json::from_value(value).expect("the catalog is tested")
}

/// The user's entries come first.
pub(super) fn all() -> impl Iterator<Item = &'static File> {
    ADDED.get().into_iter().chain([&*BUILT_IN])
}

/// Only the first call of a process counts.
pub(crate) fn add(text: &str) -> Result<(), Invalid> {
    let file = parse(text)?;
    ADDED.get_or_init(|| file);
    Ok(())
}

fn parse(text: &str) -> Result<File, Invalid> {
    let file: Option<File> = serde_saphyr::from_str_with_options(text, Dialect::Own.options())
        .map_err(|cause| Invalid(yaml::explain(&cause)))?;
    Ok(file.unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bad_file_gets_its_line_and_the_cause() {
        for (text, line, cause) in [
            ("# mine\nfinalisers: []", 2, "finalisers"),
            (
                "finalizers:\n- name: a/b\n  class: safe\n  owner: me",
                3,
                "harmless",
            ),
            ("finalizers:\n- name: a/b\n  owner: me", 3, "class"),
            (
                "kinds:\n- kinds: [a.b]\n  effect: destroys_data\n  cloud_ids: [{type: t, at: 'a[0]'}]",
                4,
                "is not a path",
            ),
            (
                "controllers:\n- name: x\n  finalizers: []\n  recipe: volume",
                4,
                "did you mean",
            ),
            ("kinds: []\nkinds: []", 2, "kinds"),
        ] {
            let Invalid(message) = parse(text).unwrap_err();
            assert!(
                message.contains(&format!("line {line}")) && message.contains(cause),
                "{message}"
            );
        }
        assert!(parse("# nothing yet\n").unwrap().kinds.is_empty());
    }
}
