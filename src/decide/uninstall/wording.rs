//! Says why each object is left.

use std::collections::BTreeMap;

use super::removal::removal;
use super::{Tie, Tied, Uninstall};
use crate::decide::serving::Basis;
use crate::plan::catalog::{self, kinds};
use crate::plan::left_behind::{CloudId, LeftBehind, LeftObject, Reason};
use crate::plan::object::Fetched;
use crate::plan::words::{excerpt, first_few};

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
        let effect = kinds::effect(&kind);
        let (next_step, remove_with) = removal(&tie, effect, &group);
        let object = |it: Tied| LeftObject {
            object: it.object.id,
            cloud_ids: it.cloud_ids,
        };
        LeftBehind {
            reason,
            why,
            effect,
            next_step,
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
            format!(
                "the uninstall of {release} leaves their CRD, and so leaves them. Other releases may use them"
            ),
        ),
        Tie::Volume {
            is_retained: true, ..
        } => (
            Reason::Volume,
            "their reclaim policy keeps their disks".into(),
        ),
        Tie::Volume { driver, .. } => (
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
