//! Finds the real programs that the tests run, installing them on first use.

use std::env;
use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use anyhow::{Context, Result, anyhow, bail, ensure};

/// conda-forge packages. `TEARDOWN_TEST_VERSIONS="terraform=1.5.7 opentofu=1.6.2"` replaces versions.
const PINNED: [(&str, &str); 8] = [
    ("opentofu", "1.11.5"),
    ("terraform", "1.15.5"),
    ("kubernetes-server", "1.34.3"),
    ("kubernetes-client", "1.34.3"),
    ("etcd", "3.4.16"),
    ("kubernetes-helm", "4.2.0"),
    ("terraform-provider-helm", "3.1.2"),
    ("terraform-provider-kubernetes", "3.1.0"),
];

/// Its package needs a Terraform, which the tests do not run.
pub(crate) const TERRAGRUNT: [(&str, &str); 2] = [("terragrunt", "1.0.6"), PINNED[1]];

/// A folder with programs in `bin`, and providers in `plugins`, laid out as a filesystem mirror.
pub struct Tools(PathBuf);

impl Tools {
    /// The folder named by `TEARDOWN_TEST_TOOLS`, or else an installation in the user's cache.
    pub fn get() -> Result<&'static Self> {
        static TOOLS: LazyLock<Result<Tools>> = LazyLock::new(|| {
            Tools::with(&versions(
                &env::var("TEARDOWN_TEST_VERSIONS").unwrap_or_default(),
            )?)
        });
        TOOLS.as_ref().map_err(|error| anyhow!("{error:#}"))
    }

    /// Like [`Tools::get`], for other packages and versions, which few tests need.
    pub fn with(packages: &[(&str, &str)]) -> Result<Self> {
        match env::var_os("TEARDOWN_TEST_TOOLS") {
            Some(folder) => Ok(Self(std::path::absolute(folder)?)),
            None => install(packages).map(Self),
        }
    }

    /// The path of a program such as `kubectl` or `helm`.
    pub fn program(&self, name: &str) -> Result<PathBuf> {
        let path = self.0.join("bin").join(name);
        ensure!(
            path.is_file(),
            "{} is missing; see docs/testing.md",
            path.display()
        );
        Ok(path)
    }

    /// The version and the executable of the provider `hashicorp/<name>`.
    pub fn provider(&self, name: &str) -> Result<(String, PathBuf)> {
        let version = only_entry(
            &self
                .0
                .join("plugins/registry.terraform.io/hashicorp")
                .join(name),
        )?;
        let executable = only_entry(&version.join(platform()))?;
        let version = version.file_name().context("no version folder")?;
        Ok((version.to_string_lossy().into_owned(), executable))
    }
}

/// This machine, as Terraform spells it.
pub fn platform() -> String {
    let arch = if cfg!(target_arch = "aarch64") {
        "arm64"
    } else {
        "amd64"
    };
    format!("{}_{arch}", env::consts::OS)
}

fn only_entry(folder: &Path) -> Result<PathBuf> {
    let missing = || {
        format!(
            "{} is missing or empty; see docs/testing.md",
            folder.display()
        )
    };
    Ok(fs::read_dir(folder)
        .with_context(missing)?
        .next()
        .with_context(missing)??
        .path())
}

fn versions(overrides: &str) -> Result<Vec<(&str, &str)>> {
    let mut packages = PINNED.to_vec();
    for entry in overrides
        .split([' ', ','])
        .filter(|entry| !entry.is_empty())
    {
        let wrong = || {
            format!(
                "TEARDOWN_TEST_VERSIONS: {entry:?} is not package=version for one of {PINNED:?}"
            )
        };
        let (name, version) = entry.split_once('=').with_context(wrong)?;
        packages
            .iter_mut()
            .find(|package| package.0 == name)
            .with_context(wrong)?
            .1 = version;
    }
    Ok(packages)
}

/// Where the tests keep what they install.
pub fn tools_cache() -> PathBuf {
    env::var_os("XDG_CACHE_HOME")
        .map(PathBuf::from)
        .or_else(|| Some(env::home_dir()?.join(".cache")))
        .unwrap_or_else(env::temp_dir)
        .join("terraform-provider-teardown")
}

/// The folder `name` in the cache. `fill` makes it, unless an earlier run did so to the end.
pub(crate) fn cached(name: &str, fill: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
    let cache = tools_cache();
    fs::create_dir_all(&cache)?;
    let prefix = cache.join(name);
    let complete = prefix.join(".complete");

    let lock = File::create(cache.join("lock"))?;
    lock.lock()?;
    if !complete.exists() {
        if prefix.exists() {
            fs::remove_dir_all(&prefix)?;
        }
        fill(&prefix)?;
        File::create(complete)?;
    }
    Ok(prefix)
}

fn install(packages: &[(&str, &str)]) -> Result<PathBuf> {
    let name: Vec<_> = packages.iter().map(|package| package.1).collect();
    cached(&name.join("_"), |prefix| from_conda_forge(prefix, packages))
}

pub(crate) fn from_conda_forge(prefix: &Path, packages: &[(&str, &str)]) -> Result<()> {
    let specs: Vec<_> = packages
        .iter()
        .map(|(name, version)| format!("{name}={version}"))
        .collect();
    for installer in ["micromamba", "mamba", "conda"] {
        let mut command = Command::new(installer);
        command.args([
            "create",
            "--yes",
            "--quiet",
            "--override-channels",
            "--channel",
            "conda-forge",
            "--prefix",
        ]);
        let output = match command.arg(prefix).args(&specs).output() {
            Err(error) if error.kind() == ErrorKind::NotFound => continue,
            output => output?,
        };
        let said = String::from_utf8_lossy(&output.stderr);
        ensure!(
            output.status.success(),
            "{installer} could not install {}:\n{said}",
            specs.join(" ")
        );
        return Ok(());
    }
    bail!(
        "the tests need real tools: put micromamba, mamba or conda on PATH, or set TEARDOWN_TEST_TOOLS \
         to a folder that has {} (see docs/testing.md)",
        specs.join(" ")
    )
}
