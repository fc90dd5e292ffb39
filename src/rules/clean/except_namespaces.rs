//! Finds the entries of `except_namespaces` that spare nothing.

use std::collections::BTreeSet;

use teardown_support::words::closest;

use super::topology::Topology;
use super::units::Unit;
use crate::api::{Builtin, Glob};
use crate::catalog::Effect;
use crate::config::Cleaning;
use crate::rules::StepError;

/// Gives warnings, and why nothing may be deleted if an entry looks misspelled.
pub fn check(
    cleaning: &Cleaning,
    topology: &Topology<'_>,
    units: &[Unit],
) -> (Vec<String>, Option<StepError>) {
    let exists = |name: &str| {
        topology
            .vertices
            .iter()
            .any(|it| match it.is(Builtin::Namespace) {
                true => *it.object.id.name == *name,
                false => it.object.id.namespace.as_deref() == Some(name),
            })
    };
    let losing_data = || -> BTreeSet<_> {
        let going = units
            .iter()
            .flat_map(|it| &it.members)
            .map(|it| &topology[*it]);
        let with_data = going.filter(|it| it.effect() >= Some(Effect::DestroysData));
        with_data.filter_map(|it| it.home).collect()
    };
    let (mut warnings, mut refusal) = (Vec::new(), None);
    let literal = cleaning.except_namespaces.iter().filter_map(Glob::exact);
    for entry in literal.filter(|name| !exists(name)) {
        match close_to(entry, &losing_data()) {
            Some(close) if !cleaning.tolerates_misspelling => {
                refusal.get_or_insert(StepError::MisspelledNamespace {
                    entry: entry.into(),
                    close: close.into(),
                });
            }
            _ => warnings.push(format!(
                "except_namespaces has {entry:?}, and there is no such namespace, so it spares nothing"
            )),
        }
    }
    (warnings, refusal)
}

/// A slip of the fingers, or of the memory, as `prod` for `production`.
fn close_to<'a>(entry: &str, namespaces: &BTreeSet<&'a str>) -> Option<&'a str> {
    let is_part = |short: &str, long: &str| {
        short.len() >= 3 && (long.starts_with(short) || long.ends_with(short))
    };
    let all = || namespaces.iter().copied();
    closest(entry, all()).or_else(|| all().find(|it| is_part(entry, it) || is_part(it, entry)))
}
