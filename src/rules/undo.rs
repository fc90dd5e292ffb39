//! The record, on the object itself, of what a patch overwrote. Later releases must read it.

use crate::api::LabelSelector;
use crate::catalog;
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
        if change.is_some_and(|it| may_restore(it, &object.kind, &entry.path))
            && !is_outdated_sync(object, &entry)
        {
            merge_in(&mut patch, &entry.path, entry.was);
        }
    }
    let record = ["metadata", "annotations", UNDO_ANNOTATION].map(String::from);
    merge_in(&mut patch, &record, Value::Null);
    Some(patch)
}

/// To repeat the sync of an older revision would roll the Application back.
fn is_outdated_sync(object: &Fetched, entry: &Overwritten) -> bool {
    let differs = |key: &&str| {
        let pinned = &entry.was["sync"][*key];
        !pinned.is_null() && *pinned != object.body["status"]["sync"][*key]
    };
    entry.path == ["operation"] && ["revision", "revisions"].iter().any(differs)
}

fn may_restore(change: Change, kind: &Kind, path: &[String]) -> bool {
    let path = Vec::from_iter(path.iter().map(String::as_str));
    if let (Change::Disarmed, ["spec", field, ..]) = (change, &path[..]) {
        let mut all = catalog::all(|file| &file.left_to_terraform);
        return all.any(|it| it.kind.is(kind) && it.patch["spec"].get(field).is_some());
    }
    matches!(
        (change, &path[..]),
        (
            Change::Paused,
            ["spec", ..] | ["operation"] | ["metadata", "finalizers"] | ["metadata", "labels", _]
        ) | (
            Change::Paused | Change::Spared | Change::Disarmed,
            ["metadata", "annotations", _]
        ) | (Change::Retained, ["spec", "persistentVolumeReclaimPolicy"])
            | (Change::NotAggregated, ["aggregationRule"])
    )
}

/// Whether a restoration's `aggregationRule` would give `role` a rule that it lacks. The API server
/// asks for the `escalate` verb to set that field, and for nothing to write the record.
pub fn would_escalate(role: &Fetched, all_roles: &[Fetched]) -> bool {
    let patch = restoration(role).unwrap_or_default();
    let selectors = patch["aggregationRule"]["clusterRoleSelectors"]
        .as_array()
        .into_iter()
        .flatten();
    let selectors = Vec::from_iter(selectors.map(LabelSelector::from_structured));
    let is_selected = |it: &&Fetched| {
        selectors.iter().any(|selector| {
            selector
                .as_ref()
                .is_none_or(|selector| selector.matches(&it.metadata.labels))
        })
    };
    let mut rules = all_roles
        .iter()
        .filter(is_selected)
        .flat_map(|it| it.items("/rules"));
    rules.any(|it| !role.items("/rules").contains(it))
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

    fn recorded(kind: &str, record: Value) -> Fetched {
        let mut object = Sample::of(kind, "it").0;
        apply(
            &mut object,
            &json!({"metadata": {"annotations": {UNDO_ANNOTATION: record.to_string()}}}),
        );
        object
    }

    #[test]
    fn only_the_sync_of_the_current_revision_is_repeated() {
        let record =
            json!([{"path": ["operation"], "was": {"sync": {"revision": "a"}}, "set": null}]);
        for (current, is_repeated) in [("a", true), ("b", false)] {
            let mut object = recorded("Application", record.clone());
            object.body["status"] = json!({"sync": {"revision": current}});
            assert_eq!(
                restoration(&object).unwrap().get("operation").is_some(),
                is_repeated
            );
        }
    }

    #[test]
    fn an_aggregation_rule_gives_no_new_right() {
        let record = json!([{"path": ["aggregationRule"], "was": {"clusterRoleSelectors": [{}]}, "set": null}]);
        let (mut role, rules) = (recorded("ClusterRole", record), json!([{"verbs": ["*"]}]));
        let others = [Sample::of("ClusterRole", "admin")
            .with("rules", rules.clone())
            .0];
        assert!(would_escalate(&role, &others));
        role.body["rules"] = rules;
        assert!(!would_escalate(&role, &others));
    }

    #[test]
    fn a_forged_record_sets_no_other_field() {
        let role = recorded(
            "ClusterRole",
            json!([{"path": ["rules"], "was": [{"verbs": ["*"]}], "set": null}]),
        );
        assert_eq!(restoration(&role).unwrap().get("rules"), None);
        let ingress = recorded(
            "Ingress",
            json!([{"path": ["spec", "ingressClassName"], "was": "a", "set": null}]),
        );
        assert_eq!(restoration(&ingress).unwrap().get("spec"), None);
    }
}
