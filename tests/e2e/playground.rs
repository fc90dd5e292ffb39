//! `make playground`, which is how the examples' READMEs say to run them.

use std::fs;

use crate::support::*;

fn readme(example: &str) -> Result<String> {
    let folder = example.split('/').next().unwrap_or(example);
    let path = repository().join("examples").join(folder).join("README.md");
    Ok(fs::read_to_string(path)?)
}

#[test]
fn each_example_says_how_to_start_its_playground() -> Result<()> {
    for example in Playground::examples() {
        let command = format!("make playground EXAMPLE={example}");
        assert!(readme(example)?.contains(&command), "{command}");
    }
    Ok(())
}

/// The cheapest example stands for all. `stories` has each one's own behaviour.
#[test]
fn the_commands_of_a_readme_work_in_its_playground() -> Result<()> {
    let page = readme("flux-tenant")?;
    let (_, rest) = (page.split_once("EXAMPLE=flux-tenant\n")).context("no playground")?;
    let (commands, _) = rest.split_once("```").context("no end")?;
    let out = Scratch::new("out")?;
    let (log, left) = (out.join("log"), out.join("left"));
    let script = format!(
        "exec >{log:?} 2>&1 </dev/null
         export TF_CLI_ARGS_apply=-auto-approve TF_CLI_ARGS_destroy=-auto-approve
         {commands}
         cloud >{left:?}"
    );

    let status = Playground::start("flux-tenant", BINARY.as_ref())?.shell(&["-ec", &script])?;

    assert!(status.success(), "{}", fs::read_to_string(log)?);
    assert_eq!(
        fs::read_to_string(left)?,
        "tenants/blue-shop\ntenants/green-shop\ntenants/grey-shop\n"
    );
    Ok(())
}
