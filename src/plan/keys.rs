//! The keys under which a resource remembers things between runs. They are stored, so the form
//! of one never changes.

use serde_json::{Value, json};

use super::selection::{Origin, Selection};
use super::step::{Plan, Step};
use super::words::join;

/// Stands for a selection, or for a step.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub(crate) struct Key(String);

/// Half a SHA-256, in hexadecimal.
pub(crate) fn digest(value: &Value) -> String {
    let hash = ring::digest::digest(&ring::digest::SHA256, value.to_string().as_bytes());
    join(
        hash.as_ref()[..16].iter().map(|byte| format!("{byte:02x}")),
        "",
    )
}

fn texts<T: ToString>(list: Option<&Vec<T>>) -> Option<Vec<String>> {
    let mut texts: Vec<_> = list?.iter().map(T::to_string).collect();
    texts.sort();
    Some(texts)
}

impl Key {
    /// Changes when the user edits a filter, so nothing remembered outlives that. The filters of a
    /// recipe are ours to improve, so there only its first kind, the user's own limits and the
    /// selections that it goes through count.
    pub fn of_selection(selection: &Selection) -> Self {
        let text = |filter: Option<&dyn ToString>| filter.map(ToString::to_string);
        let limits = json!([
            texts(selection.namespaces.as_ref()),
            text(selection.labels.as_ref().map(|it| it as _)),
        ]);
        let kinds = selection.kinds.as_ref();
        Self(digest(&match selection.origin {
            Origin::BuiltIn | Origin::NarrowedRecipe => {
                let first_kind = text(kinds.and_then(|it| it.first()).map(|it| it as _));
                let target = selection.reference.as_ref().map(|it| &*it.target);
                let through = [selection.ancestors.as_deref(), target]
                    .into_iter()
                    .flatten();
                let parts = [limits, json!(first_kind)].into_iter();
                parts
                    .chain(through.map(|it| json!(Self::of_selection(it))))
                    .collect()
            }
            Origin::Written | Origin::Inspection => json!([
                limits,
                texts(kinds),
                text(selection.names.as_ref().map(|it| it as _)),
                text(selection.fields.as_ref().map(|it| it as _)),
                text(selection.keep.as_ref().map(|it| it as _)),
                texts(selection.finalizers.as_ref()),
                texts(selection.releases.as_ref()),
                selection.terminating,
                selection.ancestors.as_deref().map(Self::of_selection),
                (selection.reference.as_ref())
                    .map(|it| (it.via.to_string(), Self::of_selection(&it.target))),
            ]),
        }))
    }

    /// One for each step, in order. Steps that are otherwise alike are numbered.
    pub fn of_steps(plan: &Plan) -> Vec<Self> {
        let mut alike = std::collections::BTreeMap::<_, u32>::new();
        let key = |step: &Step| {
            let selection = step.selections.first().map(Self::of_selection);
            let base = digest(&json!([step.action.name(), selection]));
            let number = alike.entry(base.clone()).or_default();
            *number += 1;
            Self(format!("{base}-{number}"))
        };
        plan.steps.iter().map(key).collect()
    }

    /// A resource has one drain at the most.
    pub fn of_drain(release: &super::names::NamespacedName) -> Self {
        Self(format!("drain/{release}"))
    }
}

impl Step {
    /// The key under which release 0.1.0 stored what it remembered of this step.
    pub fn memory_key(&self) -> String {
        match &self.draining {
            Some(release) => release.to_string(),
            None => {
                let selections = self.selections.iter().map(first_release_key);
                format!("{} {}", self.action.name(), join(selections, "; "))
            }
        }
    }
}

/// Whether release 0.1.0 stored this key for a recipe's step that `step` has replaced: one with the
/// same action and limits, on one of its kinds, whatever its other filters.
pub(crate) fn is_former_key_of(step: &Step, key: &str) -> bool {
    let built_in = |it: &&Selection| matches!(it.origin, Origin::BuiltIn | Origin::NarrowedRecipe);
    let Some(selection) = step.selections.first().filter(built_in) else {
        return false;
    };
    selection.kinds.iter().flatten().any(|kind| {
        let limits = first_release_key(&Selection {
            kinds: Some(vec![kind.clone()]),
            namespaces: selection.namespaces.clone(),
            labels: selection.labels.clone(),
            ..Selection::default()
        });
        let rest = key.strip_prefix(&format!("{} {limits}", step.action.name()));
        rest.is_some_and(|it| it.is_empty() || it.starts_with(" where ") || it.starts_with("; "))
    })
}

/// The key that release 0.1.0 stored for a selection, which was its description at the time.
pub(crate) fn first_release_key(it: &Selection) -> String {
    let mut key = String::from(if it.terminating { "terminating " } else { "" });
    key += &(it.kinds.as_ref()).map_or("objects".into(), |kinds| join(kinds, ", "));
    let mut add = |word: &str, part: Option<String>| {
        key.extend(part.map(|part| format!(" {word} {part}")));
    };
    add("named", it.names.as_ref().map(ToString::to_string));
    add("of release", it.releases.as_ref().map(|it| join(it, ", ")));
    add("in", it.namespaces.as_ref().map(|it| join(it, ", ")));
    add("labelled", it.labels.as_ref().map(ToString::to_string));
    add("where", it.fields.as_ref().map(ToString::to_string));
    add(
        "with finalizer",
        it.finalizers.as_ref().map(|it| join(it, ", ")),
    );
    add("except", it.keep.as_ref().map(ToString::to_string));
    add("owned by", it.ancestors.as_deref().map(first_release_key));
    let reference = it.reference.as_ref();
    add(
        "whose",
        reference.map(|it| format!("{} names {}", it.via, first_release_key(&it.target))),
    );
    key
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::compile::testing::plan_of;
    use crate::plan::recipes;

    fn keys(steps: Value) -> Vec<Key> {
        Key::of_steps(&plan_of(steps))
    }

    #[test]
    fn stored_keys_never_change() {
        let written = json!({
            "action": "delete", "kinds": ["pods", "jobs.batch"], "namespaces": ["a"], "names": ["x*", "y"],
            "labels": "app=web,tier in (a,b)", "fields": "spec.a!=b", "keep": "metadata.name~=db*",
            "finalizers": ["f/*"], "terminating": true, "owned_by": "deployment/web", "helm_releases": ["a/r"],
        });
        let found = keys(json!([written, {"recipe": "keda", "namespaces": ["a"]}]));
        assert_eq!(
            json!(found),
            json!([
                "4d30a8298ad248110a531adadfaf5dc9-1",
                "cd09b7ad5dbae2484f4787b390ad1514-1",
                "6b8af6a1de52632aecfebd3117f38c96-1"
            ])
        );
    }

    #[test]
    fn a_key_follows_the_users_filters_and_nothing_else() {
        let step =
            |name, namespaces| json!({"name": name, "kinds": ["pods"], "namespaces": namespaces});
        let first = keys(json!([step("one", ["a", "b"])]));
        assert_eq!(first, keys(json!([step("renamed", ["b", "a"])])));
        assert_ne!(first, keys(json!([step("one", ["a", "c"])])));

        let mut improved = plan_of(json!([{"recipe": "volumes"}]));
        let before = Key::of_steps(&improved);
        for step in &mut improved.steps {
            step.name = "reworded".into();
            step.selections[0].fields = Some("spec.more=precise".parse().unwrap());
        }
        assert_eq!(Key::of_steps(&improved), before);
        assert_ne!(
            keys(json!([{"recipe": "volumes", "namespaces": ["a"]}])),
            before
        );
    }

    #[test]
    fn no_two_selections_that_recipes_refer_to_share_a_key() {
        let uses = |it| {
            let labelled = |labels| json!({"recipe": it, "labels": labels});
            [
                json!({"recipe": it}),
                labelled("team=a"),
                labelled("team=b"),
            ]
        };
        let plan = plan_of(recipes::names().flat_map(uses).collect());
        let referred = plan.selections().flat_map(|it| {
            let mut prerequisites = it.with_prerequisites();
            prerequisites.pop();
            prerequisites
        });
        let mut known = std::collections::BTreeMap::new();
        for selection in referred {
            let first = known
                .entry(Key::of_selection(selection))
                .or_insert(selection);
            assert_eq!(*first, selection);
        }
        assert!(known.len() > 4);
    }
}
