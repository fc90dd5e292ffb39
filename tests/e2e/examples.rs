//! Everything under `examples` and `modules` is valid and formatted.

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::*;

/// Only ever asked to validate, which configures no provider and contacts nothing.
const CLOUD_PROVIDERS: [(&str, &str); 3] = [
    ("terraform-provider-aws", "6.46.0"),
    ("terraform-provider-azurerm", "4.74.0"),
    ("terraform-provider-google", "7.33.0"),
];

#[test]
fn every_folder_validates() -> Result<()> {
    let cloud = Tools::with(&CLOUD_PROVIDERS)?;
    let stack = Stack::new(Cli::Terraform, BINARY)?;
    for name in ["aws", "azurerm", "google"] {
        stack.offer_provider(&cloud, name)?;
    }
    let folders = [
        configurations(&repository().join("examples"))?,
        configurations(&repository().join("modules"))?,
    ];
    assert!(folders.iter().all(|found| !found.is_empty()));
    let copy = stack.copy_examples()?;
    for folder in folders.concat() {
        let folder = copy.join(folder.strip_prefix(repository())?);
        for command in ["init", "validate"] {
            let run = stack.command([command]).current_dir(&folder).succeeds();
            run.with_context(|| folder.display().to_string())?
                .omits(&["Deprecated", "deprecated"]);
        }
    }
    Ok(())
}

#[test]
fn every_file_is_formatted() -> Result<()> {
    for tree in ["examples", "modules"] {
        let fmt =
            Invocation::of(Tools::get()?.program("tofu")?).args(["fmt", "-check", "-recursive"]);
        fmt.current_dir(repository().join(tree)).succeeds()?;
    }
    Ok(())
}

#[test]
fn the_ci_jobs_keep_the_reports_of_a_failed_destroy() -> Result<()> {
    let job = |file: &str, path: &str| {
        let pipeline: Value = serde_saphyr::from_str(&fs::read_to_string(
            repository().join("examples/ci").join(file),
        )?)?;
        pipeline.pointer(path).cloned().context("no destroy job")
    };
    let github = job("github-actions.yml", "/jobs/destroy")?;
    let upload = github.items("/steps").last().context("no steps")?;
    assert_eq!(upload["if"], "always()");
    assert_eq!(
        github["env"]["TEARDOWN_REPORT_DIR"],
        format!("${{{{ github.workspace }}}}/{}", upload.text("/with/path"))
    );

    let gitlab = job("gitlab-ci.yml", "/destroy")?;
    assert_eq!(gitlab["artifacts"]["when"], "always");
    assert_eq!(
        gitlab["variables"]["TEARDOWN_REPORT_DIR"],
        format!("$CI_PROJECT_DIR/{}", gitlab.text("/artifacts/paths/0"))
    );
    Ok(())
}

/// The folders at or under `folder` that hold a `.tf` file.
fn configurations(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() && !path.ends_with(".terraform") {
            found.extend(configurations(&path)?);
        } else if path.extension().is_some_and(|extension| extension == "tf") {
            found.push(folder.to_owned());
        }
    }
    found.sort();
    found.dedup();
    Ok(found)
}
