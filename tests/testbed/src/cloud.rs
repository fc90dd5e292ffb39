//! A stand-in for a cloud account.

use std::collections::HashMap;
use std::fs;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::Result;

use crate::{Scratch, eventually};

/// Long enough that a step which does not wait for a clean-up overtakes it.
pub(crate) const CLEAN_UP: Duration = Duration::from_millis(200);

/// A folder with a file for each cloud resource, so that a leak can be seen. Clones share it.
#[derive(Clone)]
pub struct Cloud {
    folder: Arc<Scratch>,
    clean_ups: Arc<Mutex<HashMap<String, Duration>>>,
}

impl Cloud {
    /// An empty cloud.
    pub fn new() -> Result<Self> {
        Ok(Self {
            folder: Arc::new(Scratch::new("cloud")?),
            clean_ups: Arc::default(),
        })
    }

    /// Sets how long a simulator takes to remove each resource `<family>/...`, such as `disk`.
    pub fn set_clean_up(&self, family: &str, time: Duration) {
        self.clean_ups
            .lock()
            .unwrap()
            .insert(family.to_owned(), time);
    }

    /// How long it takes to remove this resource, or one of this family. The default is 200 ms.
    pub fn clean_up(&self, id: &str) -> Duration {
        let family = id.split_once('/').map_or(id, |(family, _)| family);
        *self
            .clean_ups
            .lock()
            .unwrap()
            .get(family)
            .unwrap_or(&CLEAN_UP)
    }

    /// The folder, for an operator in a real pod to mount. In a file's name, `%` stands for `/`.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Creates a resource unless it exists. Its id may be a key.
    pub fn create(&self, id: &str) -> Result<()> {
        if !self.contains(id) {
            self.folder.write(file_name(id), "")?;
        }
        Ok(())
    }

    /// Removes a resource if it exists.
    pub fn remove(&self, id: &str) -> Result<()> {
        if self.contains(id) {
            fs::remove_file(self.folder.join(file_name(id)))?;
        }
        Ok(())
    }

    /// Whether the resource exists.
    pub fn contains(&self, id: &str) -> bool {
        self.folder.join(file_name(id)).exists()
    }

    /// The ids of all resources, sorted.
    pub fn resources(&self) -> Result<Vec<String>> {
        let id = |entry: fs::DirEntry| entry.file_name().to_string_lossy().replace('%', "/");
        let mut ids = fs::read_dir(&**self.folder)?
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
