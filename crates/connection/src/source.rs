//! Values that remember where they were set, so that an error can name the culprit.

use std::path::PathBuf;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use teardown_support::text::{self, read_text};

/// Looks up an environment variable.
pub(super) type Env<'a> = &'a dyn Fn(&str) -> Option<String>;

/// A variable's value. An empty one counts as unset.
pub(super) fn variable(env: Env, name: &str) -> Option<Sourced<String>> {
    let value = env(name).filter(|value| !value.is_empty())?;
    Some(Sourced::new(value, name))
}

/// A value, and the argument, variable or kubeconfig field that set it.
#[derive(Clone, PartialEq)]
pub(super) struct Sourced<T> {
    pub value: T,
    pub origin: String,
}

impl<T> Sourced<T> {
    pub fn new(value: T, origin: impl Into<String>) -> Self {
        Self {
            value,
            origin: origin.into(),
        }
    }

    pub fn map<U>(self, convert: impl FnOnce(T) -> U) -> Sourced<U> {
        Sourced::new(convert(self.value), self.origin)
    }
}

/// A token, key or certificate. No `Debug`, since it may be secret.
#[derive(Clone, PartialEq)]
pub(super) enum Material {
    Text(String),
    Base64(String),
    File(PathBuf),
}

impl Sourced<Material> {
    pub fn is_file(&self) -> bool {
        matches!(self.value, Material::File(_))
    }

    /// The text as it is now. The error names the origin.
    pub fn read(&self) -> Result<String, String> {
        let origin = &self.origin;
        match &self.value {
            Material::Text(text) => Ok(text.clone()),
            Material::Base64(encoded) => BASE64_STANDARD
                .decode(encoded.split_whitespace().collect::<String>())
                .ok()
                .and_then(|bytes| text::decode(&bytes).ok())
                .ok_or_else(|| format!("{origin} is not PEM in base64")),
            Material::File(path) => read_text(path)
                .map_err(|error| format!("{origin}: cannot read {}: {error}", path.display())),
        }
    }
}
