//! Turns a diagnosis into a file for `run`. It only waits and forces: nothing new is deleted.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;
use teardown_support::words::{first_few, join, printable};

use crate::api::reads_as_itself;
use crate::catalog;
use crate::config::{Permission, Policy, permission};
use crate::engine::Diagnosis;
use crate::model::{Identity, Object};
use crate::render::text;
use crate::report::Blockage;

/// What is already stuck need not wait the usual five minutes.
const TIMEOUT: &str = "15s";

/// The file, or why none could succeed. JSON values are valid YAML, and need no thought about quoting.
pub fn plan(diagnosis: &Diagnosis) -> Result<String, String> {
    let stuck = stuck(diagnosis);
    refuse_the_hopeless(diagnosis, &stuck)?;
    let mut out =
        "# Read this before you run it: forcing a finalizer skips its cleanup.\n".to_owned();
    if !diagnosis.standing.is_empty() {
        let lines = text::blockages(&diagnosis.standing).into_iter();
        let lines = lines.map(|it| format!("# {it}").trim_end().to_owned());
        out += &format!(
            "# These are not terminating, so no step is for them:\n{}\n",
            join(lines, "\n")
        );
    }
    out += &format!("timeout: {TIMEOUT}\n");
    let blockages = diagnosis.terminating.iter();
    let repairs: BTreeSet<_> = blockages.flat_map(|it| &it.remedy.repair).collect();
    if !repairs.is_empty() {
        out += &format!("repair: {}\n", json!(repairs));
    }
    // For all steps, since one may wait for what a later one names.
    let finalizers = diagnosis.going.iter().flat_map(|it| &it.finalizers);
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
fn stuck(diagnosis: &Diagnosis) -> Vec<&Object> {
    let mut stuck = Vec::new();
    for (top, rest) in &diagnosis.families {
        match top.is_terminating() {
            true => stuck.push(top),
            false => stuck.extend(rest.iter().filter(|it| it.is_terminating())),
        }
    }
    stuck
}

fn refuse_the_hopeless(diagnosis: &Diagnosis, stuck: &[&Object]) -> Result<(), String> {
    let refusal = |blockages: &[Blockage]| {
        let lines = join(text::blockages(blockages), "\n");
        Err(format!(
            "no plan could succeed, since waits, forces and repairs do not get past this:\n{lines}"
        ))
    };
    if !diagnosis.need_a_person.is_empty() {
        return refusal(&diagnosis.need_a_person);
    } else if stuck.is_empty() && !diagnosis.standing.is_empty() {
        return refusal(&diagnosis.standing);
    }
    // A step passes over a protected object, and never forces one.
    let held =
        (diagnosis.going.iter()).filter(|it| it.finalizers.iter().any(|it| needs_permission(it)));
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
        groups
            .entry((id.kind.to_string(), id.uid_filter()))
            .or_default()
            .push(id);
    }
    let mut out = String::new();
    for ((kind, uid_filter), ids) in groups {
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
        out += &match uid_filter {
            Some(fields) => format!("    names: [\"*\"]\n    fields: {}\n", json!(fields)),
            None => format!("    names: {}\n", json!(names)),
        };
        out += "    terminating: true\n";
    }
    out
}

fn needs_permission(finalizer: &str) -> bool {
    reads_as_itself(finalizer)
        && permission(finalizer, &Policy::default(), false) == Permission::NotListed
}
