//! What a step that failed and went on leaves behind.

use std::collections::BTreeMap;

use crate::plan::builtin::Builtin;
use crate::plan::catalog::{self, kinds};
use crate::plan::left_behind::{LeftBehind, LeftObject, Reason};
use crate::plan::object::Object;

/// Only what may bill: a pod or a ConfigMap goes with the cluster.
pub fn left_behind<'a>(step: &str, remaining: impl Iterator<Item = &'a Object>) -> Vec<LeftBehind> {
    let mut by_kind = BTreeMap::<_, Vec<_>>::new();
    for object in remaining {
        let kind = object.id.kind.to_string();
        let has_cloud_id = kinds::entries_for(&kind).any(|it| !it.cloud_ids.is_empty());
        let may_leak = object
            .finalizers
            .iter()
            .any(|it| catalog::leak(it).is_some());
        // Few Services are load balancers, and those have a finalizer.
        if may_leak || (has_cloud_id && !object.is(Builtin::Service)) {
            by_kind.entry(kind).or_default().push(LeftObject {
                object: object.id.clone(),
                cloud_ids: Vec::new(),
            });
        }
    }
    let entry = |(kind, mut objects): (String, Vec<LeftObject>)| {
        objects.sort_by(|a, b| a.object.sort_key().cmp(&b.object.sort_key()));
        LeftBehind {
            reason: Reason::Abandoned,
            why: format!("the step \"{step}\" gave up on them"),
            effect: kinds::effect(&kind),
            next_step: "look for them in the cloud, and remove them there".into(),
            remove_with: String::new(),
            objects,
        }
    };
    by_kind.into_iter().map(entry).collect()
}
