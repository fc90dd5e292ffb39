//! A JSON patch that the server applies only if what decided it is unchanged, whatever the
//! resource version. <https://www.rfc-editor.org/rfc/rfc6902>

use serde_json::{Map, Value, json};

use crate::model::{Fetched, PROTECT_ANNOTATION};

/// Does what the merge patch does, after tests of `latest`. What differs in `earlier` is not tested.
pub(super) fn conditional(earlier: &Fetched, latest: &Fetched, merge: &Value) -> Vec<u8> {
    let metadata = &latest.metadata;
    let finalizers = Some(&metadata.finalizers).filter(|it| !it.is_empty());
    let mut operations = vec![
        test("/metadata/uid", json!(metadata.uid)),
        test("/metadata/finalizers", json!(finalizers)),
    ];
    if metadata.deletion_timestamp.is_none() {
        operations.push(test("/metadata/deletionTimestamp", Value::Null));
    }
    if metadata.owner_references.is_empty() {
        operations.push(test("/metadata/ownerReferences", Value::Null));
    }
    for (index, owner) in metadata.owner_references.iter().enumerate() {
        let path = format!("/metadata/ownerReferences/{index}/uid");
        operations.push(test(&path, json!(owner.uid)));
    }
    for (path, before, now) in [
        (
            "/metadata/labels",
            &earlier.metadata.labels,
            &metadata.labels,
        ),
        (
            "/metadata/annotations",
            &earlier.metadata.annotations,
            &metadata.annotations,
        ),
    ] {
        if now.is_empty() {
            operations.push(test(path, Value::Null));
        } else {
            let protection = json!(now.get(PROTECT_ANNOTATION));
            operations.push(test(&below(path, PROTECT_ANNOTATION), protection));
            test_unchanged(path, &json!(before), &json!(now), &mut operations);
        }
    }
    for (key, now) in content(latest) {
        test_unchanged(&below("", key), &earlier.body[key], now, &mut operations);
    }
    operations.extend(edits(&latest.body, merge));
    encoded_as_by_go(&Value::Array(operations))
}

/// The operations that do to `body` what the merge patch would: none, if that is nothing.
/// A null body stands for one of which only the metadata was read.
pub fn edits(body: &Value, merge: &Value) -> Vec<Value> {
    let only_metadata = json!({"metadata": {}});
    let body = if body.is_null() { &only_metadata } else { body };
    let mut operations = Vec::new();
    edit("", Some(body), merge, &mut operations);
    operations
}

/// The top-level fields but `metadata` and `status`.
pub fn content(object: &Fetched) -> impl Iterator<Item = (&String, &Value)> {
    let fields = object.body.as_object().into_iter().flatten();
    fields.filter(|(key, _)| !["apiVersion", "kind", "metadata", "status"].contains(&key.as_str()))
}

/// The API server takes null to equal a field that is absent.
fn test(path: &str, value: Value) -> Value {
    json!({"op": "test", "path": path, "value": value})
}

fn below(path: &str, key: &str) -> String {
    format!("{path}/{}", key.replace('~', "~0").replace('/', "~1"))
}

fn test_unchanged(path: &str, before: &Value, now: &Value, operations: &mut Vec<Value>) {
    if before == now {
        return operations.push(test(path, now.clone()));
    }
    for (key, now) in now.as_object().into_iter().flatten() {
        test_unchanged(&below(path, key), &before[key], now, operations);
    }
}

fn edit(path: &str, target: Option<&Value>, merge: &Value, operations: &mut Vec<Value>) {
    match (target, merge) {
        (Some(Value::Object(target)), Value::Object(merge)) => {
            for (key, merge) in merge {
                edit(&below(path, key), target.get(key), merge, operations);
            }
        }
        (None, Value::Null) => {}
        (Some(_), Value::Null) => operations.push(json!({"op": "remove", "path": path})),
        (Some(target), _) if target == merge => {}
        _ => {
            // A merge would keep the fields of a map that has appeared since.
            if target.is_none() && merge.is_object() {
                operations.push(test(path, Value::Null));
            }
            operations.push(json!({"op": "add", "path": path, "value": without_nulls(merge)}));
        }
    }
}

/// What a merge patch makes of a field that was absent.
pub fn without_nulls(merge: &Value) -> Value {
    let Value::Object(fields) = merge else {
        return merge.clone();
    };
    let set = fields.iter().filter(|(_, value)| !value.is_null());
    Value::Object(Map::from_iter(
        set.map(|(key, value)| (key.clone(), without_nulls(value))),
    ))
}

/// The API server compares strings in their encoded form, and Go escapes more than it must.
fn encoded_as_by_go(patch: &Value) -> Vec<u8> {
    let mut text = patch.to_string();
    for special in ['<', '>', '&', '\u{2028}', '\u{2029}'] {
        text = text.replace(special, &format!("\\u{:04x}", u32::from(special)));
    }
    text.into_bytes()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::api::Builtin;

    fn fetched(body: Value) -> Fetched {
        Fetched {
            kind: Builtin::Pod.kind().clone(),
            metadata: serde_json::from_value(body["metadata"].clone()).unwrap(),
            body,
        }
    }

    fn lines(operations: &[Value]) -> Vec<String> {
        let line = |it: &Value| format!("{} {} {}", it["op"], it["path"], it["value"]);
        let mut lines = Vec::from_iter(operations.iter().map(|it| line(it).replace('"', "")));
        lines.sort();
        lines
    }

    #[test]
    fn everything_is_tested_but_the_status_and_what_was_seen_to_change() {
        let at = |beat: &str| {
            fetched(json!({
                "metadata": {
                    "uid": "u", "finalizers": ["f"], "ownerReferences": [{"uid": "o"}],
                    "annotations": {"a/beat": beat, "a/same": "x"},
                },
                "spec": {"renewed": beat, "size": 1}, "status": {"phase": "Same"},
            }))
        };
        let patch = conditional(&at("1"), &at("2"), &json!({}));
        assert_eq!(
            lines(&serde_json::from_slice::<Vec<Value>>(&patch).unwrap()),
            [
                "test /metadata/annotations/a~1same x",
                "test /metadata/annotations/teardown~1protect null",
                "test /metadata/deletionTimestamp null",
                "test /metadata/finalizers [f]",
                "test /metadata/labels null",
                "test /metadata/ownerReferences/0/uid o",
                "test /metadata/uid u",
                "test /spec/size 1",
            ]
        );
    }

    #[test]
    fn edits_do_what_a_merge_patch_does() {
        let body = json!({"spec": {"a": 1, "b": {"c": 2}, "list": [1]}});
        for (merge, expected) in [
            (json!({"a": 1, "absent": null, "b": {}}), &[][..]),
            (json!({"b": {"c": null}}), &["remove /spec/b/c null"]),
            (json!({"list": [null]}), &["add /spec/list [null]"]),
            (json!({"a": {"x": null}}), &["add /spec/a {}"]),
            (
                json!({"new": {"x": 1, "y": null}}),
                &["add /spec/new {x:1}", "test /spec/new null"],
            ),
        ] {
            assert_eq!(lines(&edits(&body, &json!({"spec": merge}))), expected);
        }
    }
}
