//! What must be known at destroy and can no longer be read then. The provider stores it in the
//! private bytes, so every later release must be able to read this form.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::helm::inventory::Inventory;
use crate::observe::Scope;
use crate::plan::keys::{Key, first_release_key, is_former_key_of};
use crate::plan::object::Uid;
use crate::plan::selection::Selection;
use crate::plan::step::Plan;

/// The most entries in one remembered list, which keeps the private bytes small.
pub const LONGEST_LIST: usize = 2000;

/// Namespaces and names.
pub type Names = BTreeSet<(Option<String>, String)>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Memory {
    /// By `namespace/name`.
    pub(crate) inventories: BTreeMap<String, Inventory>,
    /// The releases whose record could not be read at the last try, so their inventory may be old.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) unconfirmed: BTreeSet<String>,
    /// By the key of what `owned_by` or `children_of` names.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) descendants: BTreeMap<Key, Descendants>,
    /// What a filtered `refers_to` target has selected, by its key. Labels cannot be checked once
    /// the object is gone.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) selected: BTreeMap<Key, Names>,
    /// By the step's key.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) unfinished: BTreeMap<Key, Unfinished>,
    /// The last three, as release 0.1.0 named and keyed them. Its keys are worked out from today's
    /// recipes, so a step that another refers to must keep its filters.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    families: BTreeMap<String, Descendants>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    referents: BTreeMap<String, Names>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    trails: BTreeMap<String, Unfinished>,
}

/// The descendants of what `owned_by` or `children_of` names. Orphaning erases the references.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Descendants {
    pub roots: BTreeSet<Uid>,
    pub descendants: BTreeSet<Uid>,
    /// Where the descendants are, as `(kind, group, namespace)`.
    pub places: BTreeSet<(String, String, Option<String>)>,
}

/// The owners of the dependents that a step had not seen go. Once those owners are gone, nothing
/// else ties the dependents to the step, and a retry would find nothing to wait for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Unfinished {
    pub owners: BTreeSet<Uid>,
    /// Terminating, and tied to the step by something other than an owner reference.
    pub stuck: BTreeSet<Uid>,
    #[serde(rename = "reach")]
    pub scope: Scope,
    /// All of them were subject to the step's `namespaces`.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub confined: bool,
}

/// Keeps the entries that have one of these keys, each with the key that it had in 0.1.0.
fn rekey<T: Clone>(
    entries: &mut BTreeMap<Key, T>,
    old: &mut BTreeMap<String, T>,
    keys: impl Iterator<Item = (Key, String)>,
) {
    let find = |(key, old_key): (Key, String)| {
        let entry = entries.get(&key).or(old.get(&old_key))?.clone();
        Some((key, entry))
    };
    *entries = keys.filter_map(find).collect();
    old.clear();
}

impl Memory {
    pub(crate) fn note_unfinished(&mut self, key: Option<&Key>, unfinished: Unfinished) {
        let Some(key) = key else { return };
        if unfinished.owners.is_empty() && unfinished.stuck.is_empty() {
            self.unfinished.remove(key);
        } else {
            self.unfinished.insert(key.clone(), unfinished);
        }
    }

    /// Forgets what the plan no longer asks about, and moves what 0.1.0 stored to today's keys.
    pub(crate) fn keep_only(&mut self, plan: &Plan) {
        let releases: Vec<_> = plan.releases().iter().map(ToString::to_string).collect();
        self.inventories.retain(|key, _| releases.contains(key));
        self.unconfirmed.retain(|key| releases.contains(key));
        let keys = |it: &Selection| (Key::of_selection(it), first_release_key(it));
        rekey(
            &mut self.descendants,
            &mut self.families,
            plan.ancestors().into_iter().map(keys),
        );
        let all = plan.selections().flat_map(Selection::with_prerequisites);
        let targets = all.filter_map(|it| Some(&*it.reference.as_ref()?.target));
        rekey(&mut self.selected, &mut self.referents, targets.map(keys));
        self.carry_over_from_replaced_steps(plan);
        let steps = Key::of_steps(plan)
            .into_iter()
            .zip(plan.steps.iter().map(|it| it.memory_key()));
        let drain = plan
            .drain
            .iter()
            .map(|it| (Key::of_drain(&it.release), it.release.to_string()));
        rekey(&mut self.unfinished, &mut self.trails, steps.chain(drain));
    }

    /// Recipes have changed since 0.1.0, and what their old steps left must still be awaited.
    fn carry_over_from_replaced_steps(&mut self, plan: &Plan) {
        for (key, trail) in std::mem::take(&mut self.trails) {
            let steps = || plan.steps.iter();
            let successor = (steps().find(|it| it.memory_key() == key))
                .or_else(|| steps().rfind(|it| is_former_key_of(it, &key)));
            let key = successor.map_or(key, |it| it.memory_key());
            let all = self.trails.entry(key).or_insert_with(|| trail.clone());
            all.owners.extend(trail.owners);
            all.stuck.extend(trail.stuck);
            all.scope.extend(&trail.scope);
            all.confined &= trail.confined;
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::decide::testing::names;
    use crate::plan::compile::testing::plan_of;

    #[test]
    fn what_a_replaced_step_of_a_recipe_left_is_still_awaited() {
        let layers = "delete kustomizations.kustomize.toolkit.fluxcd.io in";
        let trails = json!({
            format!("{layers} a where spec.suspend!=true"): {"stuck": ["one"]},
            "delete helmreleases.helm.toolkit.fluxcd.io in a": {"stuck": ["two"]},
            format!("{layers} ab"): {"stuck": ["elsewhere"]},
            format!("{layers} a labelled team=x"): {"stuck": ["labelled"]},
        });
        let mut memory: Memory = serde_json::from_value(json!({"trails": trails})).unwrap();
        let plan = plan_of(json!([{"recipe": "flux", "namespaces": ["a"]}]));
        memory.keep_only(&plan);
        let last = Key::of_steps(&plan).pop().unwrap();
        assert_eq!(names(&memory.unfinished[&last].stuck), "one two");
        assert_eq!(memory.unfinished.len(), 1);
    }
}
