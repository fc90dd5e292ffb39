//! Turns a diagnosis into a file for `run`. It only waits and forces: nothing new is deleted.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;

use crate::engine::Diagnosis;
use crate::plan::catalog::{self, Permission, permission};
use crate::plan::names::Glob;
use crate::plan::object::Object;
use crate::plan::policy::Policy;
use crate::plan::words::printable;

/// What is already stuck need not wait the usual five minutes.
const TIMEOUT: &str = "15s";

/// JSON values are valid YAML, and need no thought about quoting.
pub fn plan(diagnosis: &Diagnosis) -> String {
    let mut steps = BTreeMap::<_, [BTreeSet<&str>; 3]>::new();
    for (top, rest) in &diagnosis.families {
        // Beneath a live object, only what is already terminating needs a rescue.
        let stuck: Vec<&Object> = match top.is_terminating() {
            true => vec![top],
            false => rest
                .iter()
                .filter(|object| object.is_terminating())
                .collect(),
        };
        for object in stuck.into_iter().filter(|object| is_exact(&object.id.name)) {
            // Each step waits out its own timeout, so there is one a kind and not one a namespace.
            let [namespaces, names, finalizers] =
                steps.entry(object.id.kind.to_string()).or_default();
            namespaces.extend(object.id.namespace.as_deref());
            names.insert(&object.id.name);
            let awaited = rest
                .iter()
                .filter(|_| top.is_terminating())
                .chain([object])
                .flat_map(|it| &it.finalizers);
            finalizers.extend(awaited.map(|it| &**it).filter(|it| needs_permission(it)));
        }
    }
    let repairs: BTreeSet<_> = diagnosis
        .blockages
        .iter()
        .flat_map(|blockage| &blockage.remedy.repair)
        .collect();
    let mut out = format!(
        "# Read this before you run it: forcing a finalizer skips its cleanup.\ntimeout: {TIMEOUT}\n"
    );
    if !repairs.is_empty() {
        out += &format!("repair: {}\n", json!(repairs));
    }
    out += if steps.is_empty() {
        "steps: []\n"
    } else {
        "steps:\n"
    };
    for (kind, [namespaces, names, finalizers]) in steps {
        out += &format!(
            "  - name: {}\n    kinds: {}\n",
            json!(format!("rescue {kind}")),
            json!([kind])
        );
        if !namespaces.is_empty() {
            out += &format!("    namespaces: {}\n", json!(namespaces));
        }
        out += &format!("    names: {}\n    terminating: true\n", json!(names));
        if !finalizers.is_empty() {
            out += "    force_finalizers:\n";
        }
        for finalizer in finalizers {
            let leak = catalog::leak(finalizer).map(|what| format!("  # may leak {what}"));
            out += &format!("      - {}{}\n", json!(finalizer), leak.unwrap_or_default());
        }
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
