//! Whether a `teardown_cluster` was refreshed in this run of Terraform, and by which process.
//!
//! The note is a file, and not in the private bytes: a change to those makes every
//! `plan -refresh-only -detailed-exitcode` report drift.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Mutex;

use serde_json::json;

use crate::lock::locked;
use crate::plan::keys::digest;
use crate::process::parent_identity;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refreshed {
    ByThisProcess,
    EarlierInThisRun,
    /// Or the note could not be kept.
    NotInThisRun,
}

/// The ids that this process has refreshed.
#[derive(Default)]
pub struct Refreshes(Mutex<HashSet<String>>);

impl Refreshes {
    pub fn note(&self, id: &str) {
        locked(&self.0).insert(id.into());
        if let Some((path, run)) = note_for(id)
            && let Err(error) = std::fs::write(&path, run)
        {
            tracing::warn!("{} could not be written: {error}", path.display());
        }
    }

    pub fn of(&self, id: &str) -> Refreshed {
        let is_of_this_run =
            |(path, run)| std::fs::read_to_string::<PathBuf>(path).is_ok_and(|it| it == run);
        if locked(&self.0).contains(id) {
            Refreshed::ByThisProcess
        } else if note_for(id).is_some_and(is_of_this_run) {
            Refreshed::EarlierInThisRun
        } else {
            Refreshed::NotInThisRun
        }
    }

    pub fn forget(id: &str) {
        let _ = note_for(id).map(|it| std::fs::remove_file(it.0));
    }
}

/// Where the note is, and what stands for this run of the CLI and for no other.
fn note_for(id: &str) -> Option<(PathBuf, String)> {
    let run = digest(&parent_identity()?);
    Some((private_folder()?.join(digest(&json!(id))), run))
}

/// Whoever could write there could turn a targeted destroy into a clean-up.
#[cfg(unix)]
fn private_folder() -> Option<PathBuf> {
    use std::os::unix::fs::{DirBuilderExt, MetadataExt};

    let user = rustix::process::geteuid().as_raw();
    let folder = std::env::temp_dir().join(format!("teardown-refreshes-{user}"));
    let _ = std::fs::DirBuilder::new().mode(0o700).create(&folder);
    let found = std::fs::symlink_metadata(&folder).ok()?;
    let is_private = found.is_dir() && found.uid() == user && found.mode() & 0o077 == 0;
    is_private.then_some(folder)
}

/// Windows keeps other users out of a profile. `TEMP` may be shared, as it is by services.
#[cfg(windows)]
fn private_folder() -> Option<PathBuf> {
    let profile = PathBuf::from(std::env::var_os("LOCALAPPDATA")?);
    let folder = (profile.is_absolute()).then(|| profile.join("teardown-refreshes"))?;
    let _ = std::fs::create_dir(&folder);
    let found = std::fs::symlink_metadata(&folder).ok()?;
    found.is_dir().then_some(folder)
}
