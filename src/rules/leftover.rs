//! What outlives a teardown, and why.

use std::collections::VecDeque;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde_json::Value;
use teardown_support::words::excerpt;

use super::hazard::{DataLoss, DeletedBy};
use super::uninstall::{Tie, Tied, Uninstall};
use crate::api::is_builtin_group;
use crate::api::{Builtin, NamespacedName};
use crate::catalog::{self, Effect, kinds};
use crate::model::{Fetched, Identity, Object};
use crate::report::{CloudId, LeftObject};

/// Objects of one kind that are left for the same cause.
#[derive(Debug)]
pub struct Leftover {
    pub cause: LeftFor,
    pub effect: Option<Effect>,
    pub objects: Vec<LeftObject>,
}

#[derive(Debug)]
pub enum LeftFor {
    /// A step of this name gave up on them.
    Failure(String),
    /// Their resource was dropped without its teardown.
    Forgetting,
    ReclaimPolicy,
    /// An autoscaler made their servers, in no group.
    Autoscaled,
    /// The GitOps object that applied them was deleted, and did not take them along.
    NoCascade,
    /// The clean-up leaves them, and the rest of the destroy loses their data.
    NotKept(DataLoss),
    /// They go, and this controller leaves their records.
    DnsRecords(Arc<Identity>, RecordsStay),
    /// They are managers that apply to this cluster. They go, and what they applied stays.
    OtherCluster(String),
    CleanUp(KeptByCleanUp),
    Release(TiedToRelease),
}

#[derive(Clone, Copy, Debug)]
pub enum RecordsStay {
    Policy,
    NotRunning,
    Interval,
}

#[derive(Debug)]
pub struct KeptByCleanUp {
    pub keep_reason: KeepReason,
    /// The objects whose reason it is, if it is not their own.
    pub for_the_sake_of: Vec<Arc<Identity>>,
    /// What deletes them all the same, after the clean-up.
    pub deleted_by: Option<DeletedBy>,
    pub are_claims: bool,
    pub first_finalizer: Option<String>,
    /// Every kind that holds something back, so that one edit is enough.
    pub also_delete: BTreeSet<String>,
    pub are_nodes: bool,
}

#[derive(Debug)]
pub struct TiedToRelease {
    pub release: NamespacedName,
    pub tie: Tie,
    pub has_pre_delete_hook: bool,
    /// What the catalog says that the hook does.
    pub hook_does: Option<&'static str>,
    /// What to delete in order to remove each, and whether a controller owns it.
    pub targets: Vec<(Arc<Identity>, bool)>,
}

/// By its kind or, failing that, by its finalizers.
pub fn cloud_ids(whole: &Fetched) -> Vec<CloudId> {
    let mut ids = Vec::new();
    for field in kinds::entries_for(&whole.kind).flat_map(|it| &it.cloud_ids) {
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
    if ids.is_empty() && !is_builtin_group(&whole.kind.group) {
        ids.extend(ids_in_status(&whole.body).into_iter().map(|id| CloudId {
            r#type: "other",
            id,
        }));
    }
    ids
}

/// For a kind that the catalog does not know: what has the name or the form of an identifier.
pub fn ids_in_status(body: &Value) -> Vec<String> {
    const FORMS: [&str; 5] = [
        "arn:",
        "/subscriptions/",
        "projects/",
        "https://www.googleapis.com/",
        "ocid1.",
    ];
    const KEYS: [&str; 6] = [
        "id",
        "providerid",
        "resourceid",
        "externalid",
        "instanceid",
        "selflink",
    ];
    const MOST: usize = 5;
    let (mut found, mut pending) = (Vec::new(), VecDeque::from([("", &body["status"])]));
    while let Some((key, value)) = pending.pop_front().filter(|_| found.len() < MOST) {
        match value {
            Value::Object(fields) => {
                pending.extend(fields.iter().map(|(key, value)| (key.as_str(), value)))
            }
            Value::Array(items) if key != "conditions" => {
                pending.extend(items.iter().map(|it| (key, it)))
            }
            Value::String(text)
                if !text.is_empty()
                    && !found.contains(&excerpt(text))
                    && (FORMS.iter().any(|it| text.starts_with(it))
                        || KEYS.iter().any(|it| key.eq_ignore_ascii_case(it))) =>
            {
                found.push(excerpt(text))
            }
            _ => {}
        }
    }
    found
}

/// One for each kind and tie.
pub fn of_uninstall(uninstall: &Uninstall<'_>, found: Vec<Tied>) -> Vec<Leftover> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for it in found {
        groups
            .entry((it.tie.clone(), it.object.id.kind.to_string()))
            .or_default()
            .push(it);
    }
    let leftover = |((tie, _), mut group): ((Tie, String), Vec<Tied>)| {
        group.sort_by(|a, b| a.object.id.sort_key().cmp(&b.object.id.sort_key()));
        group.dedup_by(|a, b| a.object.id == b.object.id);
        let target = |it: &Tied| {
            Some((
                it.target.clone()?,
                it.object.owners.iter().any(|it| it.controller),
            ))
        };
        let cause = LeftFor::Release(TiedToRelease {
            release: uninstall.name.clone(),
            tie,
            has_pre_delete_hook: uninstall.installed.pre_delete.is_some(),
            hook_does: uninstall
                .controllers()
                .find_map(|it| it.pre_delete_hook.as_deref()),
            targets: group.iter().filter_map(target).collect(),
        });
        Leftover {
            cause,
            effect: group
                .first()
                .and_then(|it| kinds::effect(&it.object.id.kind)),
            objects: group
                .iter()
                .map(|it| LeftObject::of(&it.object.id))
                .collect(),
        }
    };
    groups.into_iter().map(leftover).collect()
}

pub fn may_bill(object: &Object) -> bool {
    let has_cloud_id = kinds::entries_for(&object.id.kind).any(|it| !it.cloud_ids.is_empty());
    let may_leak = object
        .finalizers
        .iter()
        .any(|it| catalog::leak(it).is_some());
    // Few Services are load balancers, and those have a finalizer.
    may_leak || (has_cloud_id && !object.is(Builtin::Service))
}

/// What the GitOps objects that a step deleted have left.
pub fn not_cascaded(objects: Vec<Arc<Identity>>) -> Vec<Leftover> {
    by_kind(objects, || LeftFor::NoCascade)
}

pub fn autoscaled(nodes: Vec<Arc<Identity>>) -> Vec<Leftover> {
    by_kind(nodes, || LeftFor::Autoscaled)
}

/// Only what may bill: a pod or a ConfigMap goes with the cluster.
pub fn of_failed_step<'a>(
    step: &str,
    remaining: impl Iterator<Item = &'a Object>,
) -> Vec<Leftover> {
    let objects = remaining.filter(|it| may_bill(it)).map(|it| it.id.clone());
    by_kind(objects.collect(), || LeftFor::Failure(step.to_owned()))
}

/// What a resource that was dropped without its teardown would have deleted.
pub fn forgotten(objects: Vec<Arc<Identity>>) -> Vec<Leftover> {
    by_kind(objects, || LeftFor::Forgetting)
}

fn by_kind(mut objects: Vec<Arc<Identity>>, cause: impl Fn() -> LeftFor) -> Vec<Leftover> {
    Identity::sort(&mut objects);
    objects.dedup();
    let leftover = |ids: &[Arc<Identity>]| Leftover {
        cause: cause(),
        effect: kinds::effect(&ids[0].kind),
        objects: ids.iter().map(LeftObject::of).collect(),
    };
    objects
        .chunk_by(|a, b| a.kind.is(&b.kind))
        .map(leftover)
        .collect()
}

/// Why a clean-up may not delete an object. The weightiest comes first.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum KeepReason {
    OutsideNamespaces,
    Protected,
    RunsThis,
    ServesTheApi,
    Stuck,
    System,
    OutOfBounds,
    LeftToHook(NamespacedName),
    Data,
    /// It reaches outside, `data` is `keep`, and `also_delete` does not name its kind.
    MayHoldData,
    NotPermitted,
    /// Argo CD would delete it only with a person's approval.
    Unapproved,
    OwnerUnread,
    ReleaseRecord,
    /// A Namespace, a CRD or a Node, which only its owner's delete may take.
    TakesAStep,
    /// It is behind a webhook of this release, or is the node for its hook.
    Uninstall(NamespacedName),
    /// A delete hook of this release mounts it or calls it.
    UsedByHook(NamespacedName),
    Network,
    /// It is part of a storage system that has a volume which stays.
    StoresAVolume,
}

impl KeepReason {
    /// Whether naming the object's kind in `also_delete` is the way to have it deleted.
    pub fn asks_for_also_delete(&self) -> bool {
        matches!(self, Self::NotPermitted | Self::Unapproved)
    }

    /// Whether the object must go on working even if it holds nothing.
    pub fn keeps(&self) -> bool {
        *self <= Self::Stuck
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn an_unknown_status_gives_only_what_looks_like_an_identifier() {
        let status = json!({"atProvider": {"ID": "q-1", "name": "q"}, "token": "hunter2", "all": ["arn:aws:sqs:x", "arn:aws:sqs:x"], "conditions": [{"id": "ready"}]});
        let mut found = ids_in_status(&json!({"spec": {"id": "asked"}, "status": status}));
        found.sort();
        assert_eq!(found, ["arn:aws:sqs:x", "q-1"]);
    }
}
