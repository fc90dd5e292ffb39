//! What real nodes and their images are made of, installed into the tools cache on first use.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::process::output_of;
use crate::tools::{cached, from_conda_forge};

/// The programs, and the libraries of theirs that a small Debian lacks.
const RUNTIME: &str = "containerd runc containernetworking-plugins nftables libseccomp2 \
    libnftables1 libnftnl11 libxtables12 libjansson4 libedit2 libmnl0 libgmp10 libbsd0";

const PYTHON: [(&str, &str); 2] = [("python", "3.12"), ("pip", "*")];

/// A tree with containerd, runc, the CNI plugins and nft.
pub fn runtime() -> Result<PathBuf> {
    from_debian(RUNTIME)
}

/// A tree with the files of these packages. They are unpacked, not installed, so no service starts.
pub fn from_debian(packages: &str) -> Result<PathBuf> {
    let unpack = |tree: &Path| {
        // apt gets lists of its own, to leave the machine's as they are.
        let downloads = tree.join("downloads");
        let lists = downloads.join("lists");
        fs::create_dir_all(lists.join("partial"))?;
        let apt = || {
            let mut command = Command::new("apt-get");
            command.current_dir(&downloads).arg("--quiet");
            command.arg(format!("-oDir::State::Lists={}", lists.display()));
            command.arg(format!("-oDir::Cache={}", lists.display()));
            command
        };
        output_of(apt().arg("update"))?;
        output_of(apt().arg("download").args(packages.split_whitespace()))?;
        fs::remove_dir_all(&lists)?;
        for archive in fs::read_dir(&downloads)? {
            output_of(
                Command::new("dpkg-deb")
                    .arg("--extract")
                    .arg(archive?.path())
                    .arg(tree),
            )?;
        }
        Ok(fs::remove_dir_all(downloads)?)
    };
    cached(&folder_name("debian", packages), unpack)
        .with_context(|| format!("real nodes need Debian's {packages}"))
}

/// A Python with the packages of a `requirements.txt`.
pub fn python(requirements: &Path) -> Result<PathBuf> {
    let name = folder_name("python", (PYTHON, fs::read(requirements)?));
    cached(&name, |prefix| {
        from_conda_forge(prefix, &PYTHON)?;
        let mut pip = Command::new(prefix.join("bin/python"));
        pip.args(["-I", "-m", "pip", "install", "--requirement"]);
        output_of(pip.arg(requirements)).map(drop)
    })
}

fn folder_name(prefix: &str, contents: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    contents.hash(&mut hasher);
    format!("{prefix}-{:016x}", hasher.finish())
}
