//! Commit 5928dac keyed what a resource remembers by descriptions. Later ones use digests.

use std::collections::BTreeMap;

use teardown_support::words::join;

use crate::config::{Key, Origin, Plan, Selection, Step};
use crate::rules::{Memory, Unfinished};

/// Moves each old entry to the key that it has today.
pub fn memory(mut memory: Memory, plan: &Plan) -> Memory {
    let old = std::mem::take(&mut memory.old);
    rekey(&old.families, plan.ancestors(), &mut memory.descendants);
    rekey(
        &old.referents,
        plan.reference_targets(),
        &mut memory.selected,
    );
    let steps = || plan.steps.iter().zip(Key::of_steps(plan));
    let mut unfinished = BTreeMap::new();
    for (old_key, trail) in &old.trails {
        // Recipes have changed since, and what their old steps left must still be awaited.
        let successor = (plan.steps.iter().find(|it| step_key(it) == *old_key))
            .or_else(|| plan.steps.iter().rfind(|it| is_former_key_of(it, old_key)))
            .map(step_key);
        let alike = steps().filter(|(step, _)| Some(step_key(step)) == successor);
        let drained = plan
            .drain
            .iter()
            .filter(|it| it.release.to_string() == *old_key);
        for key in alike
            .map(|(_, key)| key)
            .chain(drained.map(|it| Key::of_drain(&it.release)))
        {
            let all: &mut Unfinished = unfinished.entry(key).or_insert_with(|| trail.clone());
            all.owners.extend(trail.owners.iter().cloned());
            all.stuck.extend(trail.stuck.iter().cloned());
            all.scope.extend(&trail.scope);
            all.confined &= trail.confined;
        }
    }
    unfinished.append(&mut memory.unfinished);
    Memory {
        unfinished,
        ..memory
    }
}

fn rekey<T: Clone>(
    old: &BTreeMap<String, T>,
    selections: Vec<&Selection>,
    new: &mut BTreeMap<Key, T>,
) {
    for selection in selections {
        if let Some(entry) = old.get(&selection_key(selection)) {
            new.entry(Key::of_selection(selection))
                .or_insert_with(|| entry.clone());
        }
    }
}

fn step_key(step: &Step) -> String {
    let selections = step.selections.iter().map(selection_key);
    format!("{} {}", step.action.name(), join(selections, "; "))
}

/// Whether 5928dac stored this key for a recipe's step that `step` has replaced: one with the
/// same action and limits, on one of its kinds, whatever its other filters.
fn is_former_key_of(step: &Step, key: &str) -> bool {
    let built_in = |it: &&Selection| matches!(it.origin, Origin::BuiltIn | Origin::NarrowedRecipe);
    let Some(selection) = step.selections.first().filter(built_in) else {
        return false;
    };
    selection.kinds.iter().flatten().any(|kind| {
        let limits = selection_key(&Selection {
            kinds: Some(vec![kind.clone()]),
            namespaces: selection.namespaces.clone(),
            labels: selection.labels.clone(),
            ..Selection::default()
        });
        let rest = key.strip_prefix(&format!("{} {limits}", step.action.name()));
        rest.is_some_and(|it| it.is_empty() || it.starts_with(" where ") || it.starts_with("; "))
    })
}

/// The key that 5928dac stored for a selection, which was its description at the time.
fn selection_key(it: &Selection) -> String {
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
    add("owned by", it.ancestors.as_deref().map(selection_key));
    let reference = it.reference.as_ref();
    add(
        "whose",
        reference.map(|it| format!("{} names {}", it.via, selection_key(&it.target))),
    );
    key
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::config::compile::testing::plan_of;
    use crate::rules::testing::names;

    #[test]
    fn what_a_replaced_step_of_a_recipe_left_is_still_awaited() {
        let layers = "delete kustomizations.kustomize.toolkit.fluxcd.io in";
        let trails = json!({
            format!("{layers} a where spec.suspend!=true"): {"stuck": ["one"]},
            "delete helmreleases.helm.toolkit.fluxcd.io in a": {"stuck": ["two"]},
            format!("{layers} ab"): {"stuck": ["elsewhere"]},
            format!("{layers} a labelled team=x"): {"stuck": ["labelled"]},
        });
        let stored: Memory = serde_json::from_value(json!({"trails": trails})).unwrap();
        let plan = plan_of(json!([{"recipe": "flux", "namespaces": ["a"]}]));
        let memory = memory(stored, &plan);
        let last = Key::of_steps(&plan).pop().unwrap();
        assert_eq!(names(&memory.unfinished[&last].stuck), "one two");
        assert_eq!(memory.unfinished.len(), 1);
    }

    /// A recipe's keys follow from its steps, so an edit could lose what a release has stored. If
    /// this fails, undo the edit or move the old key in [`memory`]. The file only ever grows.
    #[test]
    fn every_key_that_a_recipe_was_released_with_still_opens() {
        let released: Vec<(serde_json::Value, Memory)> =
            serde_json::from_str(include_str!("released_recipes.json")).unwrap();
        let sizes = |it: &Memory| {
            let old = &it.old;
            [
                it.descendants.len() + old.families.len(),
                it.selected.len() + old.referents.len(),
                it.unfinished.len() + old.trails.len(),
            ]
        };
        assert!(released.len() >= 18);
        for (step, stored) in released {
            let plan = plan_of(json!([step]));
            let mut opened = memory(stored.clone(), &plan);
            opened.keep_only(&plan);
            let is_whole = sizes(&opened)
                .into_iter()
                .zip(sizes(&stored))
                .all(|(now, then)| now >= then);
            assert!(is_whole && opened.old == Default::default(), "{step}");
        }
    }
}
