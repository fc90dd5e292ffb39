//! `install`: puts this binary where Terraform and OpenTofu look for local providers.

pub mod cli_config;

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use super::status::{ExitStatus, Failure};
use super::style::{self, GOOD, code_block, paint};
use crate::cli::install::cli_config::{SOURCE, entries, shown, warn};
use cli_config::{opentofu_xdg_folder, user_folder, warn_if_hidden};

const VERSION: &str = env!("CARGO_PKG_VERSION");
/// A release's zip has it too, and a lock file's checksum covers both files.
const LICENSE: &str = include_str!("../../LICENSE");

/// Put this binary where Terraform and OpenTofu find it
///
/// After this, a plain `init` finds it. It is safe to repeat, and to run over an older build.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  {bin} install
  {bin} install --dir terraform.d/plugins    # this project only")]
pub struct InstallArgs {
    /// The plugin folder [default: ~/.terraform.d/plugins, on Windows
    /// %APPDATA%\terraform.d\plugins]
    #[arg(long, value_name = "FOLDER", value_hint = clap::ValueHint::DirPath)]
    dir: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq)]
enum Placement {
    Installed,
    Unchanged,
    Replaced,
}

pub fn run(args: &InstallArgs) -> Result<ExitStatus, Failure> {
    let default = user_folder().map(|folder| folder.join("plugins"));
    let plugins = args.dir.as_ref().or(default.as_ref()).ok_or_else(|| {
        Failure::bad_input("cannot find your home folder: name the plugin folder with --dir")
    })?;
    let plugins = std::path::absolute(plugins)
        .map_err(|error| Failure::bad_input(format!("--dir: {error}")))?;
    let versions = SOURCE
        .split('/')
        .fold(plugins.clone(), |path, part| path.join(part));
    let target = versions
        .join(VERSION)
        .join(platform(env::consts::OS, env::consts::ARCH))
        .join(format!(
            "{}_v{VERSION}{}",
            super::BINARY,
            env::consts::EXE_SUFFIX
        ));

    let binary = env::current_exe()
        .and_then(fs::read)
        .map_err(|error| Failure::failed(format!("cannot read this binary: {error}")))?;
    let hides_xdg = user_folder()
        .filter(|folder| plugins.starts_with(folder) && !folder.exists())
        .zip(opentofu_xdg_folder());
    let outcome = place(&binary, &plugins, &target)
        .and_then(|outcome| fs::write(target.with_file_name("LICENSE"), LICENSE).map(|()| outcome));
    let outcome = outcome.map_err(|error| {
        Failure::failed(format!(
            "cannot write {}: {error}\nName another plugin folder with --dir.",
            shown(&target)
        ))
    })?;

    style::print(&summary(outcome, &target, has_other_versions(&versions)))?;
    if let Some((created, xdg)) = hides_xdg {
        warn(&format!(
            "now that {} exists, OpenTofu reads it in place of {}.\nMove what you keep there.\n",
            shown(&created),
            shown(&xdg)
        ));
    }
    warn_if_hidden(&plugins, default.as_deref());
    Ok(ExitStatus::Done)
}

/// Swaps the file in one rename, so a running provider or `init` never sees half of it.
fn place(binary: &[u8], plugins: &Path, target: &Path) -> io::Result<Placement> {
    let outcome = match fs::read(target) {
        Ok(old) if old == binary => return make_executable(target).map(|()| Placement::Unchanged),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Placement::Installed,
        _ => Placement::Replaced,
    };
    fs::create_dir_all(plugins)?;
    // Staged outside the package folder: the lock file's checksum covers all that is in there.
    let mut staged = tempfile::NamedTempFile::new_in(plugins)?;
    io::Write::write_all(&mut staged, binary)?;
    staged.as_file().sync_all()?;
    let staged = staged.into_temp_path();
    make_executable(&staged)?;
    fs::create_dir_all(target.parent().unwrap_or(plugins))?;
    staged.persist(target)?;
    Ok(outcome)
}

#[cfg(unix)]
fn make_executable(path: &Path) -> io::Result<()> {
    use std::os::unix::fs::PermissionsExt;
    if fs::metadata(path)?.permissions().mode() & 0o100 != 0 {
        return Ok(());
    }
    fs::set_permissions(path, fs::Permissions::from_mode(0o755))
}

#[cfg(not(unix))]
fn make_executable(_: &Path) -> io::Result<()> {
    Ok(())
}

fn has_other_versions(versions: &Path) -> bool {
    entries(versions).any(|path| path.is_dir() && !path.ends_with(VERSION))
}

fn summary(outcome: Placement, target: &Path, other_versions: bool) -> String {
    let did = match outcome {
        Placement::Installed => "Installed",
        Placement::Unchanged => "Already installed:",
        Placement::Replaced => "Replaced another build of",
    };
    let block = format!(
        "terraform {{\n  required_providers {{\n    teardown = {{ source = \"{SOURCE}\" }}\n  }}\n}}"
    );
    let mut text = format!(
        "{} teardown {VERSION}\n  {}\n\nAdd this to each module that uses it, then run `terraform init` or `tofu init`:\n\n{}",
        paint(GOOD, did),
        shown(target),
        code_block(2, &block)
    );
    if outcome == Placement::Replaced {
        text += &format!(
            "\nA project that used the old build has its checksum in .terraform.lock.hcl.\n\
             Delete the block for {SOURCE} there, then run `init` again.\n"
        );
    } else if outcome == Placement::Installed && other_versions {
        text += "\nA project whose .terraform.lock.hcl names another version keeps it until you run `init -upgrade`.\n";
    }
    text
}

/// The platform as Go spells it.
fn platform(os: &str, arch: &str) -> String {
    let os = if os == "macos" { "darwin" } else { os };
    let arch = match arch {
        "x86_64" => "amd64",
        "aarch64" => "arm64",
        "x86" => "386",
        other => other,
    };
    format!("{os}_{arch}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn platforms_have_their_go_names() {
        assert_eq!(platform("macos", "aarch64"), "darwin_arm64");
        assert_eq!(platform("windows", "x86_64"), "windows_amd64");
        assert_eq!(platform("linux", "x86"), "linux_386");
        assert_eq!(platform("freebsd", "arm"), "freebsd_arm");
    }
}
