//! Says why each object is left, and writes the steps that would remove it.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;

use super::{Tie, Tied, Uninstall};
use crate::decide::serving::Basis;
use crate::plan::catalog::{self, Effect, controllers, kinds};
use crate::plan::left_behind::{CloudId, LeftBehind, LeftObject, Reason};
use crate::plan::object::Fetched;
use crate::plan::words::{excerpt, first_few, join};

/// By its kind or, failing that, by its finalizers.
pub fn cloud_ids(whole: &Fetched) -> Vec<CloudId> {
    let (kind, mut ids) = (whole.kind.to_string(), Vec::new());
    for field in kinds::entries_for(&kind).flat_map(|it| &it.cloud_ids) {
        let found = field
            .at
            .texts(&whole.body)
            .into_iter()
            .filter(|it| !it.is_empty());
        ids.extend(found.map(|it| CloudId {
            r#type: &field.r#type,
            id: excerpt(&it),
        }));
    }
    if ids.is_empty() {
        let found = whole
            .metadata
            .finalizers
            .iter()
            .flat_map(|it| catalog::cloud_ids(it, &whole.body));
        ids.extend(found.map(|id| CloudId {
            r#type: "other",
            id,
        }));
    }
    ids
}

/// One entry for each kind and cause.
pub fn left_behind(uninstall: &Uninstall<'_>, found: Vec<Tied>) -> Vec<LeftBehind> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for it in found {
        groups
            .entry((it.tie.clone(), it.object.id.kind.to_string()))
            .or_default()
            .push(it);
    }
    let entry = |((tie, kind), mut group): ((Tie, String), Vec<Tied>)| {
        group.sort_by(|a, b| a.object.id.sort_key().cmp(&b.object.id.sort_key()));
        group.dedup_by(|a, b| a.object.id == b.object.id);
        let (reason, why) = why(uninstall, &tie);
        let (effect, remove_with) = (kinds::effect(&kind), steps(&group));
        let object = |it: Tied| LeftObject {
            object: it.object.id,
            cloud_ids: it.cloud_ids,
        };
        LeftBehind {
            reason,
            why,
            effect,
            next_step: next_step(&tie, effect, remove_with.is_empty()),
            remove_with,
            objects: group.into_iter().map(object).collect(),
        }
    };
    groups.into_iter().map(entry).collect()
}

fn why(uninstall: &Uninstall<'_>, tie: &Tie) -> (Reason, String) {
    let release = uninstall.name;
    let (reason, mut why) = match tie {
        Tie::Served { finalizer, basis } => {
            let doubt = if *basis < Basis::Role {
                ""
            } else {
                " probably"
            };
            (
                Reason::Finalizer,
                format!(
                    "{release} is{doubt} what clears their finalizer {finalizer}, so without it their deletion hangs"
                ),
            )
        }
        Tie::Instance => (
            Reason::Instance,
            format!("the uninstall of {release} leaves their CRD, and so leaves them"),
        ),
        Tie::Volume { driver } => (
            Reason::Volume,
            format!("without the driver {driver} of {release}, nothing deletes their disks"),
        ),
        Tie::Claim => (
            Reason::Claim,
            format!("a StatefulSet of {release} made them, and they and their disks outlive it"),
        ),
        Tie::Hook => {
            return (
                Reason::Hook,
                format!("they are hooks of {release}, which an uninstall does not delete"),
            );
        }
        Tie::Caller { webhooks } if webhooks.is_empty() => (
            Reason::ApiService,
            format!(
                "they point at a Service of {release}, and without it no namespace can be deleted"
            ),
        ),
        Tie::Caller { webhooks } => {
            let names = first_few(webhooks, 5);
            (
                Reason::Webhook,
                format!(
                    "a Service of {release} answers for {names}, and without it the writes that this checks may fail"
                ),
            )
        }
    };
    if uninstall.installed.pre_delete.is_some() {
        let known = uninstall
            .controllers()
            .find_map(|it| it.pre_delete_hook.as_deref());
        why += &format!(
            ". The chart's pre-delete hook {}",
            known.unwrap_or("may yet remove them")
        );
    }
    (reason, why)
}

fn next_step(tie: &Tie, effect: Option<Effect>, has_no_steps: bool) -> String {
    if has_no_steps {
        return "no claim holds them, so delete their disks in the cloud".into();
    }
    let place = match tie {
        Tie::Served { .. } | Tie::Instance | Tie::Volume { .. } => "the release's guard",
        Tie::Claim | Tie::Hook | Tie::Caller { .. } => {
            "a teardown_anchor that the helm_release depends on"
        }
    };
    let cost = match effect {
        Some(Effect::DestroysData) => " and their data",
        Some(Effect::ReachesOutside) => " and what they stand for outside the cluster",
        Some(Effect::OutOfBounds) => " and the backups, snapshots or clusters that they stand for",
        Some(Effect::FreesInfrastructure) | None => "",
    };
    let recipe = match tie {
        Tie::Served { finalizer, .. } => {
            controllers::clearing(finalizer).and_then(|it| it.recipe.as_ref())
        }
        _ => None,
    };
    let or_recipe = recipe.map(|it| format!(". The recipe {} does so whatever their names", it.0));
    format!(
        "to remove them{cost}, add these steps to {place} and apply before the destroy{}",
        or_recipe.unwrap_or_default()
    )
}

/// One for each namespace, so that no name is looked for in another.
fn steps(group: &[Tied]) -> String {
    let mut names = BTreeMap::<_, BTreeSet<_>>::new();
    for id in group.iter().filter_map(|it| it.target.as_deref()) {
        names
            .entry((id.kind.to_string(), &id.namespace))
            .or_default()
            .insert(&id.name);
    }
    let step = |((kind, namespace), names): ((String, &Option<Box<str>>), BTreeSet<_>)| {
        let within = namespace
            .as_ref()
            .map(|it| format!("  namespaces = [{}]\n", json!(it)));
        format!(
            "step {{\n  action     = \"delete\"\n  kinds      = [{}]\n{}  names      = [{}]\n}}\n",
            json!(kind),
            within.unwrap_or_default(),
            join(names.iter().map(|it| json!(it)), ", ")
        )
    };
    names.into_iter().map(step).collect()
}
