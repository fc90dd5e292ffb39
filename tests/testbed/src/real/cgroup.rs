//! A node's cgroups. Unlike its namespaces, they stay until someone removes them.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{self, Child};

use anyhow::{Context, Result};

use crate::process::watchdog;

const ROOT: &str = "/sys/fs/cgroup";

/// A cgroup cannot be removed until its processes have ended, which takes a moment after a kill.
const REMOVE: &str = r#"printf '%s\n' "$1" | while read -r cgroup; do
  for _ in $(seq 600); do
    [ -d "$cgroup" ] || break
    find "$cgroup" -depth -type d -exec rmdir {} + || sleep 0.1
  done
done"#;

/// A cgroup in each hierarchy, removed with all below it on drop or when this process dies.
pub struct Cgroups {
    folders: Vec<PathBuf>,
    remover: Child,
}

impl Cgroups {
    pub fn new(node: &str) -> Result<Self> {
        let name = format!("testbed-{}-{node}", process::id());
        let folders: Vec<_> = parents()?.iter().map(|parent| parent.join(&name)).collect();
        let lines: Vec<_> = folders.iter().map(|it| it.to_string_lossy()).collect();
        let remover = watchdog(REMOVE, &lines.join("\n"))?;
        let cgroups = Self { folders, remover };
        for folder in &cgroups.folders {
            fs::create_dir(folder).with_context(|| {
                format!("real nodes need to create the cgroup {}", folder.display())
            })?;
            // In version 1 a new cpuset has no CPU or memory, and so admits no process.
            if folder.starts_with(Path::new(ROOT).join("cpuset")) {
                for file in ["cpuset.cpus", "cpuset.mems"] {
                    fs::write(folder.join(file), fs::read(folder.with_file_name(file))?)?;
                }
            }
        }
        Ok(cgroups)
    }

    /// Moves a process in.
    pub fn add(&self, process: &Child) -> Result<()> {
        for folder in &self.folders {
            fs::write(folder.join("cgroup.procs"), process.id().to_string())?;
        }
        Ok(())
    }
}

impl Drop for Cgroups {
    fn drop(&mut self) {
        // This closes its input first.
        let _ = self.remover.wait();
    }
}

/// In version 1, this process's own cgroups, so that its limits hold for nodes too. In version 2 a
/// cgroup with processes cannot pass controllers on, so there it is the root.
fn parents() -> Result<Vec<PathBuf>> {
    let root = Path::new(ROOT);
    if root.join("cgroup.controllers").exists() {
        return Ok(vec![root.to_owned()]);
    }
    let memberships = fs::read_to_string("/proc/self/cgroup")?;
    let folders = memberships.lines().filter_map(|line| {
        let (controllers, path) = line.split_once(':')?.1.split_once(':')?;
        let hierarchy = match controllers {
            "" => "unified",
            named => named.trim_start_matches("name="),
        };
        Some(root.join(hierarchy).join(path.trim_start_matches('/')))
    });
    Ok(folders.filter(|folder| folder.is_dir()).collect())
}
