//! What a failed teardown foresees, and the variables with which its retry gets past all of it.

use std::collections::BTreeSet;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use super::object::Identity;
use super::policy::{PolicyArguments, Repair};
use super::words::{first_few, join, printable};

pub(crate) const ABANDON: &str = "TEARDOWN_ABANDON=true";
pub(crate) const DELETE_OWNERS: &str = "TEARDOWN_DELETE_OWNERS=true";

/// A blocker in a step that did not run.
#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Foreseen {
    pub step: String,
    pub why: String,
    pub objects: Vec<Arc<Identity>>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Needs {
    pub force_finalizers: BTreeSet<String>,
    pub force: bool,
    pub repairs: BTreeSet<Repair>,
    pub delete_owners: bool,
    /// Some blocker can only be left behind.
    pub to_continue: bool,
    /// Nothing narrower gets the whole destroy through.
    pub to_abandon: bool,
    /// No variable helps.
    pub is_final: bool,
}

impl Needs {
    /// A variable replaces what the failed run had in it, so that is kept.
    pub fn line(&self, current: &PolicyArguments) -> Option<String> {
        if self.is_final {
            return None;
        } else if self.to_abandon {
            let also = self.delete_owners.then_some(DELETE_OWNERS);
            return Some(join([ABANDON].into_iter().chain(also), " "));
        }
        let mut finalizers = self.force_finalizers.clone();
        let mut repairs = self.repairs.clone();
        finalizers.extend(
            current
                .force_finalizers
                .iter()
                .flatten()
                .map(ToString::to_string),
        );
        repairs.extend(current.repair.iter().flatten());
        let list = |name: &str, values: String| {
            (!values.is_empty()).then(|| format!("{name}={}", quoted(&values)))
        };
        let parts = [
            self.force.then(|| "TEARDOWN_FORCE=true".into()),
            list("TEARDOWN_FORCE_FINALIZERS", join(finalizers, ",")),
            list("TEARDOWN_REPAIR", join(repairs, ",")),
            self.delete_owners.then(|| DELETE_OWNERS.into()),
            self.to_continue
                .then(|| "TEARDOWN_ON_FAILURE=continue".into()),
        ];
        (*self != Self::default()).then(|| join(parts.into_iter().flatten(), " "))
    }
}

fn quoted(text: &str) -> String {
    match text
        .chars()
        .all(|it| it.is_ascii_alphanumeric() || "._/,-".contains(it))
    {
        true => text.to_owned(),
        false => format!("'{}'", printable(text).replace('\'', r"'\''")),
    }
}

/// PowerShell cannot set a variable for one command, so these are statements to put before it.
fn for_powershell(line: &str) -> String {
    const PREFIX: &str = "TEARDOWN_";
    let statement = |assignment: &str| {
        let (name, value) = assignment.split_once('=')?;
        let value = match value.starts_with('\'') {
            true => value.replace(r"'\''", "''"),
            false => format!("'{value}'"),
        };
        Some(format!("$env:{PREFIX}{name} = {value};"))
    };
    let (line, separator) = (format!(" {line}"), format!(" {PREFIX}"));
    join(line.split(&separator).filter_map(statement), " ")
}

/// How a failure's message ends. The line is indented, so that Terraform does not wrap it.
pub(crate) fn outlook(foreseen: &[Foreseen], line: Option<&str>) -> Vec<String> {
    const SHOWN: usize = 20;
    let mut lines = Vec::new();
    if !foreseen.is_empty() {
        lines.extend([
            String::new(),
            "These would block what has not run yet:".into(),
        ]);
    }
    for Foreseen { step, why, objects } in foreseen.iter().take(SHOWN) {
        let objects = objects
            .first()
            .map(|_| format!(": {}", first_few(objects, 5)));
        lines.push(format!("  {step}: {why}{}", objects.unwrap_or_default()));
    }
    lines.extend((foreseen.len() > SHOWN).then(|| "  The JSON report has the rest.".into()));
    if let Some(line) = line {
        let heading = match line {
            _ if line.starts_with(ABANDON) => {
                "If the cluster is going away regardless, this finishes the whole destroy, and reports what may leak:"
            }
            _ if line.ends_with("=continue") => {
                "To get past all of this, and leave behind what cannot be removed, repeat it with:"
            }
            _ => "To get past all of this, at the cost named above, repeat it with:",
        };
        let line = match cfg!(windows) {
            true => for_powershell(line),
            false => line.to_owned(),
        };
        lines.extend([String::new(), heading.into(), format!("  {line}")]);
    }
    lines.iter().map(|it| printable(it)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::names::Glob;

    #[test]
    fn powershell_gets_a_statement_for_each_variable() {
        let line = format!("{ABANDON} TEARDOWN_FORCE_FINALIZERS={}", quoted("a/*,it's"));
        assert_eq!(
            for_powershell(&line),
            "$env:TEARDOWN_ABANDON = 'true'; $env:TEARDOWN_FORCE_FINALIZERS = 'a/*,it''s';"
        );
    }

    #[test]
    fn the_line_has_what_is_needed_and_what_was_set() {
        let forcing = Needs {
            force_finalizers: ["b.test/it".into()].into(),
            ..Needs::default()
        };
        let set = PolicyArguments {
            force_finalizers: Some(vec![Glob::new("a.test/*")]),
            repair: Some(vec![Repair::Webhooks]),
            ..PolicyArguments::default()
        };
        let unset = PolicyArguments::default();
        let with = |change: fn(&mut Needs)| {
            let mut needs = forcing.clone();
            change(&mut needs);
            needs
        };
        let cases = [
            (Needs::default(), &set, None),
            (
                forcing.clone(),
                &unset,
                Some("TEARDOWN_FORCE_FINALIZERS=b.test/it"),
            ),
            (
                forcing.clone(),
                &set,
                Some("TEARDOWN_FORCE_FINALIZERS='a.test/*,b.test/it' TEARDOWN_REPAIR=webhooks"),
            ),
            (with(|it| it.to_abandon = true), &set, Some(ABANDON)),
            (
                with(|it| (it.to_abandon, it.is_final) = (true, true)),
                &set,
                None,
            ),
        ];
        for (needs, current, expected) in cases {
            assert_eq!(needs.line(current).as_deref(), expected);
        }
    }
}
