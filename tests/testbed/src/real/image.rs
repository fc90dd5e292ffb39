//! Container images made from local files, since nodes can reach no registry.

use std::fmt;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, LazyLock};

use anyhow::{Context, Result, anyhow};
use serde_json::{Value, json};

use super::packages;
use crate::process::output_of;
use crate::{Scratch, platform};

/// What a Python needs only to build extensions or to be a desktop's. Each node unpacks the rest.
const UNUSED_BY_PYTHON: [&str; 8] = [
    "./include",
    "./share",
    "./conda-meta",
    "./*-conda*",
    "*.a",
    "libicu*",
    "libpython*",
    "pip",
];

/// An image for a [`super::NodePool`]. It displays as the name that a pod gives it.
#[derive(Clone)]
pub struct Image {
    name: String,
    folder: Arc<Scratch>,
}

impl Image {
    /// `testbed.invalid/busybox:1`, which every node has. It offers `sh`, `sleep` and `busybox`.
    pub fn busybox() -> Result<Self> {
        static BUSYBOX: LazyLock<Result<Image>> = LazyLock::new(|| {
            let root = Scratch::new("root")?;
            fs::create_dir(root.join("bin"))?;
            let program = packages::from_debian("busybox-static")?.join("bin/busybox");
            fs::copy(program, root.join("bin/busybox"))?;
            for applet in ["sh", "sleep"] {
                symlink("busybox", root.join("bin").join(applet))?;
            }
            // With this command it serves as the pause container too.
            let config = json!({ "Cmd": ["/bin/sleep", "2147483647"], "User": "65534" });
            Image::build("busybox", &[(&root, &[])], config)
        });
        BUSYBOX
            .as_ref()
            .cloned()
            .map_err(|error| anyhow!("{error:#}"))
    }

    /// `testbed.invalid/python:1`: `python`, with the packages of a `requirements.txt`.
    pub fn python(requirements: &Path) -> Result<Self> {
        let (libc, python) = (
            packages::from_debian("libc6")?,
            packages::python(requirements)?,
        );
        let layers = [(&*libc, &["./usr"][..]), (&*python, &UNUSED_BY_PYTHON[..])];
        Self::build(
            "python",
            &layers,
            json!({ "Env": ["PATH=/bin", "PYTHONHOME=/"] }),
        )
    }

    /// `testbed.invalid/<name>:1`: a statically linked `program` at `/<name>`, not run as root.
    pub fn of_program(name: &str, program: &Path) -> Result<Self> {
        let root = Scratch::new("root")?;
        fs::copy(program, root.join(name))
            .with_context(|| format!("reading {}", program.display()))?;
        let config = json!({ "Entrypoint": [format!("/{name}")], "User": "65534" });
        Self::build(name, &[(&root, &[])], config)
    }

    /// Writes the format of `docker save`. A layer is a folder, and the patterns to leave out of it.
    fn build(name: &str, layers: &[(&Path, &[&str])], config: Value) -> Result<Self> {
        let (name, folder) = (format!("testbed.invalid/{name}:1"), Scratch::new("image")?);
        let run = |program: &str| {
            let mut command = Command::new(program);
            command.current_dir(&*folder);
            command
        };
        let (mut files, mut digests) = (Vec::new(), Vec::new());
        for (number, (root, excluded)) in layers.iter().enumerate() {
            let file = format!("{number}.tar");
            let mut tar = run("tar");
            tar.args(["--create", "--mode=a+rX", "--file", &file]);
            tar.args(
                excluded
                    .iter()
                    .map(|pattern| format!("--exclude={pattern}")),
            );
            output_of(tar.arg("--directory").arg(root).arg("."))?;
            let sum = output_of(run("sha256sum").arg(&file))?;
            digests.push(format!(
                "sha256:{}",
                sum.split(' ').next().unwrap_or_default()
            ));
            files.push(file);
        }
        let description = json!({
            "os": "linux",
            "architecture": platform().trim_start_matches("linux_"),
            "config": config,
            "rootfs": { "type": "layers", "diff_ids": digests },
        });
        let manifest = json!([{ "Config": "config.json", "RepoTags": [name], "Layers": files }]);
        folder.write("config.json", description.to_string())?;
        folder.write("manifest.json", manifest.to_string())?;
        let mut tar = run("tar");
        tar.args(["--create", "--remove-files", "--file", "image.tar"]);
        output_of(tar.args(["manifest.json", "config.json"]).args(files))?;
        Ok(Self {
            name,
            folder: Arc::new(folder),
        })
    }

    pub(super) fn archive(&self) -> PathBuf {
        self.folder.join("image.tar")
    }
}

impl fmt::Display for Image {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.name.fmt(f)
    }
}
