//! Helm charts written on the spot.

use std::fmt;
use std::path::Path;

use anyhow::Result;

use crate::Scratch;

/// A chart in a temporary folder. It displays as its path.
pub struct Chart(Scratch);

impl Chart {
    /// A chart with nothing in it.
    pub fn new() -> Result<Self> {
        Self(Scratch::new("chart")?)
            .file("Chart.yaml", "apiVersion: v2\nname: test\nversion: 1.0.0\n")
    }

    /// Adds or replaces a file, such as `templates/app.yaml` or `crds/widgets.yaml`. JSON will do.
    pub fn file(self, name: &str, content: impl ToString) -> Result<Self> {
        self.0.write(name, content.to_string())?;
        Ok(self)
    }

    /// The chart's folder.
    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl fmt::Display for Chart {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.display().fmt(f)
    }
}
