//! Does to a stack's files what the printed report tells a person to do.

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::*;

/// `module.a.module.b` must have its source in the folder `a/b`.
pub fn apply(root: &Path, printed: &str) -> Result<()> {
    let merges = printed.contains("already has a depends_on, add to its list");
    let is_edit = |text: &&str| text.starts_with("  Add ") || text.starts_with("  Replace ");
    for paragraph in printed.split("\n\n").filter(is_edit) {
        let (heading, lines) = paragraph.trim().split_once(":\n").context("no lines")?;
        let (action, module) = heading.split_once(" inside ").unwrap_or((heading, ""));
        let folder = root.join(module.split('.').skip(1).step_by(2).collect::<PathBuf>());
        match action.trim_end_matches(',') {
            "Add" | "Add to the root module" => {
                let path = folder.join("main.tf");
                let indent = &lines[..lines.len() - lines.trim_start().len()];
                let lines = format!("\n{lines}").replace(&format!("\n{indent}"), "\n");
                fs::write(&path, format!("{}{lines}\n", fs::read_to_string(&path)?))?;
            }
            action => match action.strip_prefix("Replace the depends_on of ") {
                Some(header) => edit_block(&folder, header, |body| {
                    let (before, _, after) = around_depends_on(body).expect("a list to replace");
                    format!("{before}{lines}{after}")
                })?,
                None => edit_block(&folder, &action["Add to ".len()..], |body| {
                    match (around_depends_on(body), around_depends_on(lines)) {
                        (Some((before, old, after)), Some((_, new, _))) if merges => {
                            format!(
                                "{before}depends_on = [{}]{after}",
                                [new.trim().trim_end_matches(','), old].join(", ")
                            )
                        }
                        _ => format!("\n{lines}{body}"),
                    }
                })?,
            },
        }
    }
    Ok(())
}

fn edit_block(folder: &Path, header: &str, edit: impl Fn(&str) -> String) -> Result<()> {
    for path in ["main.tf", "providers.tf"].map(|name| folder.join(name)) {
        let text = fs::read_to_string(&path).unwrap_or_default();
        if let Some((before, rest)) = text.split_once(&format!("{header} {{")) {
            let (body, after) = rest.split_at(rest.find("\n}").context("the block never ends")?);
            return Ok(fs::write(
                path,
                format!("{before}{header} {{{}{after}", edit(body)),
            )?);
        }
    }
    bail!("no {header} in {}", folder.display())
}

/// What precedes the argument, what is between its brackets, and what follows it.
fn around_depends_on(body: &str) -> Option<(&str, &str, &str)> {
    let (before, rest) = body.split_once("depends_on = [")?;
    let (list, after) = rest.rsplit_once(']')?;
    Some((before, list, after))
}
