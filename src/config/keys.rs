//! The keys under which a resource remembers things between runs. They are stored, so the form
//! of one never changes.

use super::arguments::Propagation;
use super::arguments::Until;
use serde_json::{Value, json};
use teardown_support::words::join;

use super::selection::{Origin, Selection};
use super::step::{Plan, Step};
use crate::api::NamespacedName;

/// Stands for a selection, or for a step.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub struct Key(String);

/// Half a SHA-256, in hexadecimal.
pub fn digest(value: &Value) -> String {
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

    /// For the report. It also changes with all else that decides what the step waits for, so that
    /// a retry which waits for less is not taken for the same step.
    pub fn in_report(&self, step: &Step) -> Self {
        let selections = Vec::from_iter(step.selections.iter().map(Self::of_selection));
        let deletion = step
            .deletion()
            .map(|it| (it.owners, it.propagation == Propagation::Orphan));
        let waits_until_gone = step.until == Until::Gone;
        Self(digest(&json!([
            self,
            selections,
            deletion,
            waits_until_gone,
            step.dependents
        ])))
    }

    /// A resource has one drain at the most.
    pub fn of_drain(release: &NamespacedName) -> Self {
        Self(format!("drain/{release}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::compile::testing::plan_of;
    use crate::config::recipes;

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
    fn a_step_that_waits_for_less_has_another_key_in_the_report() {
        let in_report = |more: Value| {
            let mut step = json!({"action": "delete", "kinds": ["pods"], "namespaces": ["a"]});
            step.as_object_mut()
                .unwrap()
                .extend(more.as_object().unwrap().clone());
            let plan = plan_of(
                json!([step, {"name": "top", "kinds": ["jobs.batch"], "namespaces": ["a"]}]),
            );
            Key::of_steps(&plan)[0].in_report(&plan.steps[0])
        };
        assert_eq!(in_report(json!({})), in_report(json!({"timeout": "1s"})));
        for more in [
            json!({"dependents": false}),
            json!({"children_of": "top"}),
            json!({"delete_owners": true}),
        ] {
            assert_ne!(in_report(json!({})), in_report(more.clone()), "{more}");
        }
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
