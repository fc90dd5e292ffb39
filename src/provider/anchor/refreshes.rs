//! Whether a `teardown_cluster` was refreshed in this run of Terraform, and by which process.
//!
//! The note is a file, and not in the private bytes: a change to those makes every
//! `plan -refresh-only -detailed-exitcode` report drift.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Mutex;

use crate::lock::locked;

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
#[cfg(target_os = "linux")]
fn note_for(id: &str) -> Option<(PathBuf, String)> {
    use std::os::unix::fs::{DirBuilderExt, MetadataExt};

    use serde_json::json;

    use crate::plan::keys::digest;

    /// Counted from the field after the command's name. See proc_pid_stat(5).
    const START_TIME: usize = 19;
    let parent = std::os::unix::process::parent_id();
    let stat = std::fs::read_to_string(format!("/proc/{parent}/stat")).ok()?;
    let started = stat
        .rsplit_once(')')?
        .1
        .split_whitespace()
        .nth(START_TIME)?;
    let boot = std::fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?;
    // Containers on one machine count their processes apart.
    let container = std::fs::read_link("/proc/self/ns/pid").unwrap_or_default();
    let run = digest(&json!([boot, container.to_string_lossy(), parent, started]));

    // Whoever could write there could turn a targeted destroy into a clean-up.
    let user = rustix::process::geteuid().as_raw();
    let folder = std::env::temp_dir().join(format!("teardown-refreshes-{user}"));
    let _ = std::fs::DirBuilder::new().mode(0o700).create(&folder);
    let found = std::fs::symlink_metadata(&folder).ok()?;
    let is_private = found.is_dir() && found.uid() == user && found.mode() & 0o077 == 0;
    is_private.then(|| (folder.join(digest(&json!(id))), run))
}

#[cfg(not(target_os = "linux"))]
fn note_for(_: &str) -> Option<(PathBuf, String)> {
    None
}
