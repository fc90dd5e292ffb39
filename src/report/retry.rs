//! What a failed teardown foresees, and the variables with which its retry gets past all of it.

use std::collections::BTreeSet;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;
use teardown_support::shell;
use teardown_support::words::join;

use crate::api::any_matches;
use crate::config::Repair;
use crate::config::{OnFailure, Overrides};
use crate::model::Identity;

/// A blocker in a step that did not run.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Foreseen {
    pub step: String,
    pub why: String,
    pub objects: Vec<Arc<Identity>>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Needs {
    pub force_finalizers: BTreeSet<String>,
    pub force: bool,
    pub repairs: BTreeSet<Repair>,
    pub delete_owners: bool,
    /// Some blocker can only be left behind.
    pub to_continue: bool,
    /// Nothing narrower gets the whole destroy through.
    pub to_abandon: bool,
    /// No variable helps.
    pub is_final: bool,
}

/// The variables for a retry. In the report, they are one line for a POSIX shell.
#[derive(Debug)]
pub struct Retry {
    pub variables: Vec<(&'static str, String)>,
    pub cost: Cost,
}

#[derive(Clone, Copy, Debug)]
pub enum Cost {
    AsNamed,
    LeavesBlockers,
    AbandonsTheCluster,
}

impl Serialize for Retry {
    fn serialize<S: serde::Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        output.serialize_str(&shell::assignments(&self.variables))
    }
}

impl Needs {
    /// To offer again what the failed run had would only send the user round.
    fn are_met_by(
        &self,
        Overrides {
            policy,
            delete_owners,
            abandons,
        }: &Overrides,
    ) -> bool {
        let may_force = |it: &String| {
            policy
                .force_finalizers
                .as_ref()
                .is_some_and(|globs| any_matches(globs, it))
        };
        let may_repair = |it: &Repair| policy.repair.as_ref().is_some_and(|all| all.contains(it));
        let by_policy = !self.to_abandon
            && (!self.force || policy.force == Some(true))
            && (!self.to_continue || policy.on_failure == Some(OnFailure::Continue))
            && self.force_finalizers.iter().all(may_force)
            && self.repairs.iter().all(may_repair);
        (*abandons || by_policy) && (!self.delete_owners || *delete_owners == Some(true))
    }

    /// A variable replaces what the failed run had in it, so that is kept.
    pub fn retry(&self, overrides: &Overrides) -> Option<Retry> {
        if self.is_final || self.are_met_by(overrides) {
            return None;
        }
        let current = &overrides.policy;
        let set = |is_needed: bool, value: &str| {
            if is_needed {
                value.to_owned()
            } else {
                String::new()
            }
        };
        let delete_owners = ("TEARDOWN_DELETE_OWNERS", set(self.delete_owners, "true"));
        let (mut finalizers, mut repairs) = (self.force_finalizers.clone(), self.repairs.clone());
        finalizers.extend(
            current
                .force_finalizers
                .iter()
                .flatten()
                .map(ToString::to_string),
        );
        repairs.extend(current.repair.iter().flatten());
        let mut variables = match self.to_abandon {
            true => vec![("TEARDOWN_ABANDON", "true".into()), delete_owners],
            false => vec![
                ("TEARDOWN_FORCE", set(self.force, "true")),
                ("TEARDOWN_FORCE_FINALIZERS", join(finalizers, ",")),
                ("TEARDOWN_REPAIR", join(repairs, ",")),
                delete_owners,
                ("TEARDOWN_ON_FAILURE", set(self.to_continue, "continue")),
            ],
        };
        variables.retain(|(_, value)| !value.is_empty());
        let cost = match (self.to_abandon, self.to_continue) {
            (true, _) => Cost::AbandonsTheCluster,
            (false, true) => Cost::LeavesBlockers,
            (false, false) => Cost::AsNamed,
        };
        Some(Retry { variables, cost })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::api::Glob;
    use crate::config::PolicyArguments;

    #[test]
    fn the_line_has_what_is_needed_and_what_was_set() {
        let forcing = Needs {
            force_finalizers: ["b.test/it".into()].into(),
            ..Needs::default()
        };
        let set = PolicyArguments {
            force_finalizers: Some(vec![Glob::new("a.test/*")]),
            repair: Some(vec![Repair::Webhooks]),
            ..PolicyArguments::default()
        };
        let unset = PolicyArguments::default();
        let with = |change: fn(&mut Needs)| {
            let mut needs = forcing.clone();
            change(&mut needs);
            needs
        };
        let cases = [
            (Needs::default(), &set, None),
            (
                Needs {
                    force_finalizers: ["a.test/it".into()].into(),
                    repairs: [Repair::Webhooks].into(),
                    ..Needs::default()
                },
                &set,
                None,
            ),
            (
                forcing.clone(),
                &unset,
                Some("TEARDOWN_FORCE_FINALIZERS=b.test/it"),
            ),
            (
                forcing.clone(),
                &set,
                Some("TEARDOWN_FORCE_FINALIZERS='a.test/*,b.test/it' TEARDOWN_REPAIR=webhooks"),
            ),
            (
                with(|it| it.to_abandon = true),
                &set,
                Some("TEARDOWN_ABANDON=true"),
            ),
            (
                with(|it| (it.to_abandon, it.is_final) = (true, true)),
                &set,
                None,
            ),
        ];
        for (needs, current, expected) in cases {
            let mut current = Overrides {
                policy: current.clone(),
                delete_owners: None,
                abandons: false,
            };
            assert_eq!(serde_json::json!(needs.retry(&current)).as_str(), expected);
            current.abandons = true;
            assert!(needs.retry(&current).is_none());
        }
    }
}
