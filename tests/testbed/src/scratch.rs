//! Temporary folders and unique names.

use std::fs;
use std::ops::Deref;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Child;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering};

use anyhow::{Context, Result};

use crate::process::watchdog;

/// `prefix` with a number that no other call in this process gets. All numbers have one length,
/// so no name is the start of another.
pub fn unique(prefix: &str) -> String {
    static NEXT: AtomicU32 = AtomicU32::new(1);
    format!("{prefix}-{:05}", NEXT.fetch_add(1, Ordering::Relaxed))
}

/// The root of the checkout.
pub fn repository() -> &'static Path {
    let testbed = Path::new(env!("CARGO_MANIFEST_DIR"));
    testbed.ancestors().nth(2).unwrap_or(testbed)
}

fn keep() -> bool {
    std::env::var_os("TEARDOWN_TEST_KEEP").is_some()
}

/// Holds every scratch folder, so that one watchdog can remove those that are never dropped.
static ROOT: LazyLock<(PathBuf, Option<Child>)> = LazyLock::new(|| {
    let root = tempfile::Builder::new().prefix("testbed-").tempdir();
    let root = root.expect("the temporary folder is writable").keep();
    let remove = || watchdog("sleep 1; rm -rf \"$1\"", &root.to_string_lossy()).ok();
    let watchdog = if keep() { None } else { remove() };
    (root, watchdog)
});

/// A temporary folder, removed on drop unless `TEARDOWN_TEST_KEEP` is set.
pub struct Scratch(PathBuf);

impl Scratch {
    /// Makes an empty folder whose name starts with `purpose`.
    pub fn new(purpose: &str) -> Result<Self> {
        let path = ROOT.0.join(unique(purpose));
        fs::create_dir(&path)?;
        Ok(Self(path))
    }

    /// Writes a file and its parent folders, and returns its full path.
    pub fn write(&self, name: impl AsRef<Path>, content: impl AsRef<[u8]>) -> Result<PathBuf> {
        let path = self.0.join(name);
        fs::create_dir_all(path.parent().context("no parent folder")?)?;
        fs::write(&path, content).with_context(|| format!("writing {}", path.display()))?;
        Ok(path)
    }

    /// Writes an executable shell script.
    pub fn script(&self, name: impl AsRef<Path>, body: &str) -> Result<PathBuf> {
        let path = self.write(name, format!("#!/bin/sh\n{body}\n"))?;
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755))?;
        Ok(path)
    }
}

impl Deref for Scratch {
    type Target = Path;

    fn deref(&self) -> &Path {
        &self.0
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        if !keep() {
            let _ = fs::remove_dir_all(&self.0);
        }
    }
}
