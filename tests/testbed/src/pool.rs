//! What simulated and real node pools have in common.

use std::fs;
use std::path::Path;

use anyhow::Result;

use crate::repository;

/// A [`crate::NodePool`] or a [`crate::real::NodePool`], for a test that runs on either.
pub trait Pool {
    /// The names of its nodes.
    fn nodes(&self) -> &[String];

    /// The nodes stop. It returns once the cluster has them as NotReady.
    fn fail(&self) -> Result<()>;

    /// The keys of the pods that were still on a node when it stopped.
    fn lost_pods(&self) -> Vec<String>;

    /// A block `module "pool"` that creates and destroys this pool. Hold `module.pool.id`.
    fn hcl(&self) -> String;
}

pub(crate) fn module(folder: &Path) -> String {
    let source = repository().join("examples/simulated-node-pool");
    format!("module \"pool\" {{\n  source = {source:?}\n  folder = {folder:?}\n}}\n")
}

/// Calls `resize` with whether the module wants nodes, if that has changed, and then answers it.
pub(crate) fn follow_module(folder: &Path, resize: impl FnOnce(bool) -> Result<()>) -> Result<()> {
    let running = folder.join("running");
    match (folder.join("wanted").exists(), running.exists()) {
        (true, false) => {
            resize(true)?;
            fs::write(running, "")?;
        }
        (false, true) => {
            resize(false)?;
            fs::remove_file(running)?;
        }
        _ => {}
    }
    Ok(())
}
