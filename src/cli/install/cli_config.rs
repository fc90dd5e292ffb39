//! Where the CLIs keep their own files, and whether their configuration hides a plugin folder.

use std::path::{Path, PathBuf};
use std::{env, fs};

use serde_json::json;
use teardown_support::hcl;
use teardown_support::words::printable;

use crate::cli::style::{self, WARN, code_block, paint};

/// Any `provider_installation` block turns off the search of the usual folders.
pub fn warn_if_hidden(plugins: &Path, default: Option<&Path>) {
    let configs: Vec<(PathBuf, String)> = cli_config_files()
        .into_iter()
        .filter_map(|path| {
            Some((
                path.clone(),
                without_comments(&fs::read_to_string(path).ok()?),
            ))
        })
        .filter(|(_, config)| config.contains("provider_installation"))
        .collect();
    // Forward slashes need no escape in HCL, and work on Windows too.
    let folder = shown(plugins).replace('\\', "/");
    let mirror = hcl::block(
        "filesystem_mirror",
        &hcl::arguments([("path", json!(folder)), ("include", json!([SOURCE]))]),
    );
    for (path, _) in configs
        .iter()
        .filter(|(_, config)| !names_folder(config, &folder))
    {
        warn(&format!(
            "{} has a provider_installation block, so `init` will not look in this folder.\n\
             Add this to that block, and exclude = [\"{SOURCE}\"] to `direct` if it is there:\n\n{}",
            shown(path),
            code_block(2, &mirror)
        ));
    }
    let searched = Some(plugins) == default || plugins.ends_with("terraform.d/plugins");
    if configs.is_empty() && !searched {
        let direct = hcl::block("direct", &hcl::arguments([("exclude", json!([SOURCE]))]));
        warn(&format!(
            "`init` may not look in this folder by itself. Name it in your CLI configuration:\n\n{}",
            code_block(2, &hcl::block("provider_installation", &(mirror + &direct)))
        ));
    }
}

fn names_folder(config: &str, folder: &str) -> bool {
    let mut strings = config.split('"').skip(1).step_by(2);
    strings.any(|text| Path::new(&text.replace("\\\\", "/")) == Path::new(folder))
}

fn without_comments(config: &str) -> String {
    let mut kept = String::new();
    let mut rest = config;
    let mut quoted = false;
    while let Some(next) = rest.chars().next() {
        let comment_end = match rest.as_bytes() {
            _ if quoted => None,
            [b'#', ..] | [b'/', b'/', ..] => Some("\n"),
            [b'/', b'*', ..] => Some("*/"),
            _ => None,
        };
        if let Some(end) = comment_end {
            rest = rest.split_once(end).map_or("", |(_, after)| after);
        } else {
            quoted ^= next == '"';
            kept.push(next);
            rest = &rest[next.len_utf8()..];
        }
    }
    kept
}

/// The files that either CLI reads its own configuration from.
fn cli_config_files() -> Vec<PathBuf> {
    if let Some(named) = variable("TF_CLI_CONFIG_FILE").or_else(|| variable("TERRAFORM_CONFIG")) {
        return vec![named];
    }
    let names = if cfg!(windows) {
        ["terraform.rc", "tofu.rc"]
    } else {
        [".terraformrc", ".tofurc"]
    };
    let mut files: Vec<PathBuf> = home()
        .iter()
        .flat_map(|home| names.map(|name| home.join(name)))
        .collect();
    if !files.iter().any(|file| file.exists()) {
        files.extend(variable("XDG_CONFIG_HOME").map(|xdg| xdg.join("opentofu/tofurc")));
    }
    if let Some(folder) = user_folder() {
        files.extend(entries(&folder).filter(|path| {
            let name = path.to_string_lossy();
            name.ends_with(".tfrc") || name.ends_with(".tfrc.json")
        }));
    }
    files
}

/// OpenTofu uses these only for as long as `~/.terraform.d` does not exist.
pub fn opentofu_xdg_folder() -> Option<PathBuf> {
    ["XDG_CONFIG_HOME", "XDG_DATA_HOME"]
        .into_iter()
        .filter_map(|name| Some(variable(name)?.join("opentofu")))
        .find(|folder| entries(folder).any(|path| !path.ends_with("tofurc")))
}

fn home() -> Option<PathBuf> {
    if cfg!(windows) {
        variable("APPDATA")
    } else {
        env::home_dir()
    }
}

pub fn user_folder() -> Option<PathBuf> {
    Some(home()?.join(if cfg!(windows) {
        "terraform.d"
    } else {
        ".terraform.d"
    }))
}

fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name)
        .filter(|value| !value.is_empty())
        .map(PathBuf::from)
}

pub const SOURCE: &str = include_str!("../../../provider-address").trim_ascii();

pub fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
}

pub fn shown(path: &Path) -> String {
    printable(&path.to_string_lossy())
}

pub fn warn(text: &str) {
    style::eprint(&format!("\n{} {text}", paint(WARN, "warning:")));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comments_go_and_strings_stay() {
        let config = "# a\n// b\n/* c\n */include = [\"x/*/*\", \"https://y#z\"] # d";
        assert_eq!(
            without_comments(config),
            "include = [\"x/*/*\", \"https://y#z\"] "
        );
    }

    #[test]
    fn a_mirror_must_name_the_whole_folder() {
        assert!(names_folder(r#"path = "/a/plugins/""#, "/a/plugins"));
        assert!(names_folder(r#"path = "C:\\a\\plugins""#, "C:/a/plugins"));
        assert!(!names_folder(r#"path = "/a/plugins-old""#, "/a/plugins"));
    }
}
