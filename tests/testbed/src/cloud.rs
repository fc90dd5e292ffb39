//! A stand-in for a cloud account.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;

use crate::{Scratch, eventually};

/// A folder with a file for each cloud resource, so that a leak can be seen. Clones share it.
#[derive(Clone)]
pub struct Cloud(Arc<Scratch>);

impl Cloud {
    /// An empty cloud.
    pub fn new() -> Result<Self> {
        Ok(Self(Arc::new(Scratch::new("cloud")?)))
    }

    /// The folder, for an operator in a real pod to mount. In a file's name, `%` stands for `/`.
    pub fn folder(&self) -> &Path {
        &self.0
    }

    /// Creates a resource unless it exists. Its id may be a key.
    pub fn create(&self, id: &str) -> Result<()> {
        if !self.contains(id) {
            self.0.write(file_name(id), "")?;
        }
        Ok(())
    }

    /// Removes a resource if it exists.
    pub fn remove(&self, id: &str) -> Result<()> {
        if self.contains(id) {
            fs::remove_file(self.0.join(file_name(id)))?;
        }
        Ok(())
    }

    /// Whether the resource exists.
    pub fn contains(&self, id: &str) -> bool {
        self.0.join(file_name(id)).exists()
    }

    /// The ids of all resources, sorted.
    pub fn resources(&self) -> Result<Vec<String>> {
        let id = |entry: fs::DirEntry| entry.file_name().to_string_lossy().replace('%', "/");
        let mut ids = fs::read_dir(&**self.0)?
            .map(|entry| entry.map(id))
            .collect::<Result<Vec<_>, _>>()?;
        ids.sort();
        Ok(ids)
    }

    /// Waits until there are exactly this many resources.
    pub fn wait_for(&self, count: usize) -> Result<()> {
        eventually(&format!("the cloud has {count} resources"), || {
            Ok(self.resources()?.len() == count)
        })
    }
}

fn file_name(id: &str) -> String {
    id.replace('/', "%")
}
