//! The record, on the object itself, of what a patch overwrote. Later releases must read it.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::clean::DISARMED_ANNOTATION;
use crate::api::Kind;
use crate::cluster::json_patch::without_nulls;
use crate::model::{Change, Fetched, UNDO_ANNOTATION};

#[derive(Serialize, Deserialize)]
struct Overwritten {
    path: Vec<String>,
    was: Value,
    set: Value,
}

/// Whether this merge patch is one of a teardown's own changes, and has no record in it yet.
pub fn is_to_be_recorded(kind: &Kind, merge: &Value) -> bool {
    let annotation = |key| merge["metadata"]["annotations"].get(key);
    annotation(UNDO_ANNOTATION).is_none()
        && match Change::of(kind) {
            Some(Change::Paused | Change::Spared) => merge.get("status").is_none(),
            Some(Change::Retained) => merge["spec"]["persistentVolumeReclaimPolicy"] == "Retain",
            Some(Change::Disarmed) => annotation(DISARMED_ANNOTATION).is_some(),
            Some(Change::NotAggregated) => merge.get("aggregationRule") == Some(&Value::Null),
            // A copy of their webhooks might not fit in an annotation, so they have records of their own.
            Some(Change::WebhookOff | Change::Other) | None => false,
        }
}

fn read(object: &Fetched) -> Vec<Overwritten> {
    let text = object.metadata.annotation(UNDO_ANNOTATION);
    text.and_then(|it| serde_json::from_str(it).ok())
        .unwrap_or_default()
}

fn at<'a>(body: &'a Value, path: &[String]) -> &'a Value {
    path.iter().fold(body, |value, key| &value[key])
}

/// The API server drops an empty list.
fn is_same(a: &Value, b: &Value) -> bool {
    let is_empty = |it: &Value| it.is_null() || it.as_array().is_some_and(Vec::is_empty);
    a == b || (is_empty(a) && is_empty(b))
}

/// A map that the patch adds is one entry, so that undoing it leaves no empty one.
fn overwritten(path: Vec<String>, before: &Value, merge: &Value, found: &mut Vec<Overwritten>) {
    let is_shared = path.first().is_some_and(|it| it == "metadata");
    if let Some(fields) = merge
        .as_object()
        .filter(|_| before.is_object() || is_shared)
    {
        for (key, merge) in fields {
            let path = [&path[..], std::slice::from_ref(key)].concat();
            overwritten(path, &before[key], merge, found);
        }
    } else if !is_same(before, merge) {
        let (was, set) = (before.clone(), without_nulls(merge));
        found.push(Overwritten { path, was, set });
    }
}

/// Adds to `patch` the record of what `merge` would overwrite.
pub fn record(patch: &mut Value, before: &Fetched, merge: &Value) {
    let (mut entries, mut new) = (read(before), Vec::new());
    overwritten(Vec::new(), &before.body, merge, &mut new);
    for mut entry in new {
        let earlier = entries.extract_if(.., |it| it.path == entry.path).last();
        // What we set ourselves is not what was there.
        if let Some(earlier) = earlier.filter(|it| is_same(&it.set, &entry.was)) {
            entry.was = earlier.was;
        }
        entries.push(entry);
    }
    if !entries.is_empty() {
        patch["metadata"]["annotations"][UNDO_ANNOTATION] = json!(entries).to_string().into();
    }
}

/// The merge patch that restores the object, if it has a record. Someone who has set a field
/// since knows better, so that one stays.
pub fn restoration(object: &Fetched) -> Option<Value> {
    object.metadata.annotation(UNDO_ANNOTATION)?;
    let (mut patch, change) = (json!({}), Change::of(&object.kind));
    let entries = read(object).into_iter();
    for entry in entries.filter(|it| is_same(at(&object.body, &it.path), &it.set)) {
        // Whoever may annotate an object must not be able to have anything else set with an admin's rights.
        if change.is_some_and(|it| may_restore(it, &entry.path)) {
            merge_in(&mut patch, &entry.path, entry.was);
        }
    }
    let record = ["metadata", "annotations", UNDO_ANNOTATION].map(String::from);
    merge_in(&mut patch, &record, Value::Null);
    Some(patch)
}

fn may_restore(change: Change, path: &[String]) -> bool {
    let path = Vec::from_iter(path.iter().map(String::as_str));
    matches!(
        (change, &path[..]),
        (
            Change::Paused,
            ["spec", ..] | ["operation"] | ["metadata", "finalizers"] | ["metadata", "labels", _]
        ) | (
            Change::Paused | Change::Spared | Change::Disarmed,
            ["metadata", "annotations", _]
        ) | (Change::Disarmed, ["spec", ..])
            | (Change::Retained, ["spec", "persistentVolumeReclaimPolicy"])
            | (Change::NotAggregated, ["aggregationRule"])
    )
}

fn merge_in(patch: &mut Value, path: &[String], value: Value) {
    let Some((key, rest)) = path.split_first() else {
        return *patch = value;
    };
    if !patch.is_object() {
        *patch = json!({});
    }
    merge_in(&mut patch[key], rest, value);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::testing::Sample;

    fn merged(body: &mut Value, patch: &Value) {
        let Some(fields) = patch.as_object() else {
            return *body = patch.clone();
        };
        if !body.is_object() {
            *body = json!({});
        }
        for (key, value) in fields {
            match value {
                Value::Null => drop(body.as_object_mut().unwrap().remove(key)),
                _ => merged(&mut body[key], value),
            }
        }
    }

    fn apply(object: &mut Fetched, patch: &Value) {
        merged(&mut object.body, patch);
        object.metadata = serde_json::from_value(object.body["metadata"].clone()).unwrap();
    }

    fn change(object: &mut Fetched, merge: Value) {
        let mut patch = merge.clone();
        record(&mut patch, object, &merge);
        apply(object, &patch);
    }

    fn restored_spec(mut object: Fetched) -> Value {
        let patch = restoration(&object).unwrap();
        apply(&mut object, &patch);
        assert_eq!(restoration(&object), None);
        object.body["spec"].take()
    }

    #[test]
    fn any_series_of_patches_is_undone() {
        let spec = json!({"a": {"b": 1, "c": [1]}, "d": {"e": {"f": true}}});
        for patches in [
            vec![json!({"a": {"b": 2}})],
            vec![json!({"a": {"b": 2}}), json!({"a": {"b": 3, "c": [2]}})],
            vec![json!({"d": {"e": null}}), json!({"d": {"e": null}})],
            vec![json!({"new": {"x": {"y": 1, "z": null}}})],
        ] {
            let mut object = Sample::of("Application", "it").with("spec", spec.clone()).0;
            patches
                .iter()
                .for_each(|it| change(&mut object, json!({"spec": it})));
            assert_eq!(restored_spec(object), spec, "{patches:?}");
        }
    }

    #[test]
    fn what_someone_has_set_since_stays() {
        let mut object = Sample::of("Application", "it")
            .with("spec", json!({"a": 1, "b": 1}))
            .0;
        change(&mut object, json!({"spec": {"a": 2, "b": 2}}));
        apply(&mut object, &json!({"spec": {"a": 7}}));
        assert_eq!(restored_spec(object), json!({"a": 7, "b": 1}));
    }

    #[test]
    fn a_forged_record_sets_no_other_field() {
        let mut object = Sample::of("ClusterRole", "it").0;
        let forged = json!([{"path": ["rules"], "was": [{"verbs": ["*"]}], "set": null}]);
        apply(
            &mut object,
            &json!({"metadata": {"annotations": {UNDO_ANNOTATION: forged.to_string()}}}),
        );
        assert_eq!(restoration(&object).unwrap().get("rules"), None);
    }
}
