//! Turns a diagnosis into a file for `run`. It only waits and forces: nothing new is deleted.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;

use crate::engine::Findings;
use crate::plan::catalog::{self, Permission, permission};
use crate::plan::names::Glob;
use crate::plan::object::{Identity, Object};
use crate::plan::policy::Policy;
use crate::plan::report::Blockage;
use crate::plan::words::{first_few, join, printable};
use crate::run::text;

/// What is already stuck need not wait the usual five minutes.
const TIMEOUT: &str = "15s";

/// The file, or why none could succeed. JSON values are valid YAML, and need no thought about quoting.
pub fn plan(findings: &Findings) -> Result<String, String> {
    let stuck = stuck(findings);
    refuse_the_hopeless(findings, &stuck)?;
    let mut out =
        "# Read this before you run it: forcing a finalizer skips its cleanup.\n".to_owned();
    if !findings.standing.is_empty() {
        let lines = text::blockages(&findings.standing).into_iter();
        let lines = lines.map(|it| format!("# {it}").trim_end().to_owned());
        out += &format!(
            "# These are not terminating, so no step is for them:\n{}\n",
            join(lines, "\n")
        );
    }
    out += &format!("timeout: {TIMEOUT}\n");
    let blockages = findings.diagnosis.blockages.iter();
    let repairs: BTreeSet<_> = blockages.flat_map(|it| &it.remedy.repair).collect();
    if !repairs.is_empty() {
        out += &format!("repair: {}\n", json!(repairs));
    }
    // For all steps, since one may wait for what a later one names.
    let finalizers = findings.going.iter().flat_map(|it| &it.finalizers);
    let finalizers: BTreeSet<_> = finalizers.filter(|it| needs_permission(it)).collect();
    if !finalizers.is_empty() {
        out += "force_finalizers:\n";
    }
    for finalizer in finalizers {
        let leak = catalog::leak(finalizer).map(|what| format!("  # may leak {}", printable(what)));
        out += &format!("  - {}{}\n", json!(finalizer), leak.unwrap_or_default());
    }
    out += if stuck.is_empty() {
        "steps: []\n"
    } else {
        "steps:\n"
    };
    Ok(out + &steps(&stuck))
}

/// Beneath a live object, only what is already terminating needs a rescue.
fn stuck(findings: &Findings) -> Vec<&Object> {
    let mut stuck = Vec::new();
    for (top, rest) in &findings.diagnosis.families {
        match top.is_terminating() {
            true => stuck.push(top),
            false => stuck.extend(rest.iter().filter(|it| it.is_terminating())),
        }
    }
    stuck
}

fn refuse_the_hopeless(findings: &Findings, stuck: &[&Object]) -> Result<(), String> {
    let refusal = |blockages: &[Blockage]| {
        let lines = join(text::blockages(blockages), "\n");
        Err(format!(
            "no plan could succeed, since waits, forces and repairs do not get past this:\n{lines}"
        ))
    };
    if !findings.need_a_person.is_empty() {
        return refusal(&findings.need_a_person);
    } else if stuck.is_empty() && !findings.standing.is_empty() {
        return refusal(&findings.standing);
    }
    // A step passes over a protected object, and never forces one.
    let held =
        (findings.going.iter()).filter(|it| it.finalizers.iter().any(|it| needs_permission(it)));
    let protected = stuck.iter().copied().chain(held).filter(|it| it.protected);
    let protected: BTreeSet<_> = protected.map(|it| printable(&it.id.to_string())).collect();
    match protected.is_empty() {
        true => Ok(()),
        false => Err(format!(
            "no plan could succeed while this is protected: {}. If it may go, remove its teardown/protect annotation or label",
            first_few(protected, 5)
        )),
    }
}

fn steps(stuck: &[&Object]) -> String {
    let mut groups = BTreeMap::<_, Vec<&Identity>>::new();
    for Object { id, .. } in stuck {
        // Each step waits out its own timeout, so there is one a kind and not one a namespace.
        let uid = (!is_exact(&id.name)).then_some(&id.uid.0);
        groups
            .entry((id.kind.to_string(), uid))
            .or_default()
            .push(id);
    }
    let mut out = String::new();
    for ((kind, uid), ids) in groups {
        out += &format!(
            "  - name: {}\n    kinds: {}\n",
            json!(format!("rescue {kind}")),
            json!([kind])
        );
        let namespaces: BTreeSet<_> = ids
            .iter()
            .filter_map(|it| it.namespace.as_deref())
            .collect();
        if !namespaces.is_empty() {
            out += &format!("    namespaces: {}\n", json!(namespaces));
        }
        let names: BTreeSet<_> = ids.iter().map(|it| &it.name).collect();
        out += &match uid {
            Some(uid) => format!(
                "    names: [\"*\"]\n    fields: {}\n",
                json!(format!("metadata.uid={uid}"))
            ),
            None => format!("    names: {}\n", json!(names)),
        };
        out += "    terminating: true\n";
    }
    out
}

/// A name that would read as a pattern could select others too.
fn is_exact(name: &str) -> bool {
    name.parse::<Glob>()
        .is_ok_and(|glob| glob.exact().is_some())
        && printable(name) == name
}

fn needs_permission(finalizer: &str) -> bool {
    is_exact(finalizer) && permission(finalizer, &Policy::default(), false) == Permission::NotListed
}
