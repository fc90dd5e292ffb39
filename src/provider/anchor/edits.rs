//! Edits that were never applied. A destroy goes by the state, but first makes an ordinary plan,
//! which shows them.

use serde_json::Value;

use crate::api::Glob;
use crate::config::{PolicyArguments, keys_of};

/// A destroy reads none of these.
const INERT: [&str; 5] = [
    "holds",
    "id",
    "cluster_uid",
    "teardown_on_removal",
    "teardown_on_replace",
];

/// The names of the edited arguments.
#[derive(Debug, Default, PartialEq)]
pub struct Edits {
    /// The edited arguments that might make the destroy delete less, once they are applied.
    pub sparing: Vec<String>,
    pub others: Vec<String>,
}

impl Edits {
    pub fn between(stored: &Value, edited: &Value) -> Self {
        let names = [stored, edited].into_iter().filter_map(Value::as_object);
        let mut names: Vec<_> = names.flat_map(|it| it.keys().cloned()).collect();
        names.sort();
        names.dedup();
        names.retain(|it| !INERT.contains(&it.as_str()) && stored[it] != edited[it]);
        let (sparing, others) =
            (names.into_iter()).partition(|name| spares_more(name, &stored[name], &edited[name]));
        Self { sparing, others }
    }
}

fn spares_more(argument: &str, old: &Value, new: &Value) -> bool {
    let breadth = |drain: &Value| match drain.as_str() {
        Some("none") => 0,
        None => 1,
        Some("release") => 2,
        Some(_) => 3,
    };
    match argument {
        "enabled" => *new == false,
        "data" => *new == "keep",
        "also_delete" => !covers(new, old),
        "namespaces" => !new.is_null() && (old.is_null() || !covers(new, old)),
        "except_namespaces" => !covers(old, new),
        "release" | "namespace" => true,
        "drain" => breadth(new) < breadth(old),
        "delete_owners" => *old == true,
        "step" => drops_a_write(entries(old), entries(new)),
        _ => false,
    }
}

fn entries(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// Whether the globs of `wide` are sure to match all that those of `narrow` do.
fn covers(wide: &Value, narrow: &Value) -> bool {
    let globs = |list| {
        entries(list)
            .iter()
            .filter_map(Value::as_str)
            .map(Glob::new)
    };
    globs(narrow).all(|narrow| {
        let matches = |wide: &Glob| narrow.exact().is_some_and(|name| wide.matches(name));
        globs(wide).any(|wide| wide == narrow || wide.is_everything() || matches(&wide))
    })
}

/// Whether a step that writes, or one that such a step selects by, is changed or gone.
fn drops_a_write(old: &[Value], new: &[Value]) -> bool {
    let policy = keys_of::<PolicyArguments>();
    let selects = |name: &String| {
        !policy.contains(name) && !["name", "controller", "settle"].contains(&name.as_str())
    };
    let selection = |step: &Value| {
        let mut arguments = step.as_object().cloned().unwrap_or_default();
        arguments.retain(|name, _| selects(name));
        arguments
    };
    let is_referred_to = |step: &Value| {
        let references = old
            .iter()
            .flat_map(|it| [&it["refers_to"], &it["children_of"]]);
        references
            .filter(|it| !it.is_null())
            .any(|it| *it == step["name"])
    };
    let new: Vec<_> = new.iter().map(selection).collect();
    let mut matter = old.iter().filter(|it| writes(it) || is_referred_to(it));
    matter.any(|step| !new.contains(&selection(step)))
}

/// Takes a `step` block.
pub fn writes(step: &Value) -> bool {
    !step["recipe"].is_null() || step["action"].as_str().is_some_and(|it| it != "wait")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_edit_spares_more_only_if_less_might_be_deleted() {
        let (unset, delete) = (Value::Null, json!({"action": "delete", "kinds": ["pvc"]}));
        let with = |name: &str, value: &str| {
            let mut step = delete.clone();
            step[name] = value.into();
            json!([step])
        };
        let following = |labels| json!([{"name": "a", "labels": labels}, {"action": "delete", "children_of": "a"}]);
        // From the first value to the second, and then back.
        for (argument, one, other, expected) in [
            ("data", json!("delete"), json!("keep"), [true, false]),
            ("enabled", unset.clone(), json!(false), [true, false]),
            ("enabled", unset.clone(), json!(true), [false, false]),
            ("also_delete", json!(["a"]), unset.clone(), [true, false]),
            ("also_delete", json!(["*"]), json!(["a"]), [true, false]),
            ("namespaces", unset.clone(), json!(["*"]), [true, false]),
            ("namespaces", json!(["a-*"]), json!(["a-1"]), [true, false]),
            ("namespaces", json!(["a-*"]), json!(["a-?"]), [true, true]),
            (
                "namespaces",
                json!(["a", "b"]),
                json!(["b", "a"]),
                [false, false],
            ),
            (
                "except_namespaces",
                unset.clone(),
                json!(["a"]),
                [true, false],
            ),
            (
                "except_namespaces",
                json!(["a"]),
                json!(["b"]),
                [true, true],
            ),
            ("drain", json!("release"), unset.clone(), [true, false]),
            ("drain", unset.clone(), json!("none"), [true, false]),
            ("delete_owners", json!(true), unset.clone(), [true, false]),
            ("release", json!("a"), json!("b"), [true, true]),
            ("timeout", unset.clone(), json!("1m"), [false, false]),
            ("step", json!([delete]), json!([]), [true, false]),
            ("step", json!([delete]), with("keep", "a=b"), [true, true]),
            (
                "step",
                json!([delete]),
                with("timeout", "1m"),
                [false, false],
            ),
            (
                "step",
                json!([{"kinds": ["pods"]}]),
                json!([]),
                [false, false],
            ),
            ("step", following("a"), following("a,b"), [true, true]),
        ] {
            let (one, other) = (json!({argument: one}), json!({argument: other}));
            let found = [(&one, &other), (&other, &one)].map(|(stored, edited)| {
                let edits = Edits::between(stored, edited);
                assert_eq!(edits.sparing.len() + edits.others.len(), 1);
                !edits.sparing.is_empty()
            });
            assert_eq!(found, expected, "{one} {other}");
        }
    }

    #[test]
    fn what_a_destroy_never_reads_is_no_edit() {
        let edits = Edits::between(&json!({"holds": 1}), &json!({"holds": 2}));
        assert_eq!(edits, Edits::default());
    }
}
