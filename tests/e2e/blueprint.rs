//! Turns an example blueprint into the root module that gcluster would write, with stand-ins for
//! Cluster Toolkit's own modules.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use crate::support::*;

/// One entry of a blueprint's `modules`.
pub struct Entry {
    id: String,
    /// The last part of its `source`.
    pub module: String,
    uses: Vec<String>,
    /// Only our own modules get them.
    pub settings: Value,
}

/// The modules of `examples/gcluster/<file>`.
pub fn example(file: &str) -> Result<Vec<Entry>> {
    let blueprint = yaml(&repository().join("examples/gcluster").join(file))?;
    let [group] = blueprint.items("/deployment_groups") else {
        bail!("expected one group")
    };
    let entry = |module: &Value| Entry {
        id: module.text("/id").into(),
        module: module
            .text("/source")
            .rsplit('/')
            .next()
            .unwrap_or_default()
            .into(),
        uses: module
            .items("/use")
            .iter()
            .map(|id| id.text("").into())
            .collect(),
        settings: module["settings"].clone(),
    };
    Ok(group.items("/modules").iter().map(entry).collect())
}

/// Writes the modules and the root into `stack`. `google` replaces what the Google data sources
/// give, and `test` goes to the stand-ins that ask for it.
pub fn write(stack: &Stack, entries: &[Entry], google: &Value, test: &Value) -> Result<()> {
    copy(
        stack,
        &repository().join("examples/simulated-node-pool"),
        "simulated-node-pool",
    )?;
    let (mut root, mut used, mut must_be_used) = (json!({}), BTreeSet::new(), BTreeSet::new());
    for entry in entries {
        let ours = repository().join("modules").join(&entry.module);
        let mut settings = Value::Null;
        if ours.exists() {
            settings = entry.settings.clone();
            copy(stack, &ours, &entry.module)?;
            without_google(stack, &entry.module, google)?;
            if yaml(&ours.join("metadata.yaml"))?["ghpc"]["has_to_be_used"] == true {
                must_be_used.insert(&entry.id);
            }
        } else {
            copy(
                stack,
                &repository()
                    .join("tests/e2e/fixtures/cluster-toolkit")
                    .join(&entry.module),
                &entry.module,
            )?;
        }

        let variables = blocks(stack, &entry.module, "variable")?;
        settings["source"] = format!("./{}", entry.module).into();
        if variables.iter().any(|(name, _)| name == "test") {
            settings["test"] = test.clone();
        }
        for id in &entry.uses {
            let other = entries
                .iter()
                .find(|other| other.id == *id)
                .context("`use` names no module")?;
            let supplied = wire(
                &mut settings,
                &variables,
                id,
                &blocks(stack, &other.module, "output")?,
            );
            ensure!(
                supplied,
                "gcluster would refuse: {} takes nothing from {id}",
                entry.id
            );
            used.insert(id);
        }
        root[&entry.id] = settings;
    }
    ensure!(
        must_be_used.is_subset(&used),
        "gcluster would refuse: one of {must_be_used:?} is not used"
    );
    stack.file("main.tf.json", &json!({ "module": root }).to_string())?;
    Ok(())
}

/// An output fills the variable of its name. The first module wins, but a list collects from all.
fn wire(
    settings: &mut Value,
    variables: &[(String, String)],
    id: &str,
    outputs: &[(String, String)],
) -> bool {
    let mut supplied = false;
    for (name, body) in variables
        .iter()
        .filter(|(name, _)| outputs.iter().any(|(output, _)| output == name))
    {
        let reference = format!("module.{id}.{name}");
        let expression = match (settings[name].as_str(), body.contains("= list(")) {
            (None, false) => reference,
            (Some(_), false) => continue,
            (None, true) => format!("flatten([{reference}])"),
            (Some(earlier), true) => format!(
                "flatten([{reference}, {}])",
                earlier.trim_matches(['$', '{', '}'])
            ),
        };
        settings[name] = format!("${{{expression}}}").into();
        supplied = true;
    }
    supplied
}

/// The name and the body of each `variable` or `output` of a module.
fn blocks(stack: &Stack, module: &str, keyword: &str) -> Result<Vec<(String, String)>> {
    let mut text = String::new();
    for file in fs::read_dir(stack.folder().join(module))? {
        text = text + "\n" + &fs::read_to_string(file?.path())?;
    }
    let block = |rest: &str| {
        let (name, rest) = rest.split_once('"')?;
        Some((name.to_owned(), rest.split_once("\n}")?.0.to_owned()))
    };
    Ok(text
        .split(&format!("\n{keyword} \""))
        .skip(1)
        .filter_map(block)
        .collect())
}

/// gcluster copies each local module on its own, so one cannot reach a sibling.
fn copy(stack: &Stack, from: &Path, to: &str) -> Result<()> {
    for file in fs::read_dir(from)? {
        let file = file?;
        if file
            .path()
            .extension()
            .is_some_and(|extension| extension == "tf")
        {
            stack.file(
                &format!("{to}/{}", file.file_name().display()),
                &fs::read_to_string(file.path())?,
            )?;
        }
    }
    Ok(())
}

fn without_google(stack: &Stack, module: &str, google: &Value) -> Result<()> {
    stack.file(
        &format!("{module}/google.tf"),
        &format!("locals {{\n  google = {google}\n}}\n"),
    )?;
    let versions = format!("{module}/versions.tf");
    let text = fs::read_to_string(stack.folder().join(&versions))?;
    stack.file(
        &versions,
        &text
            .split_inclusive('\n')
            .filter(|line| !line.contains("google"))
            .collect::<String>(),
    )?;
    Ok(())
}

fn yaml(path: &Path) -> Result<Value> {
    Ok(serde_saphyr::from_str(&fs::read_to_string(path)?)?)
}
