//! Rules that tie one step's arguments together. They need no cluster, so they run at validate time.

use std::sync::LazyLock;

use teardown_support::problem::Problem;

use super::own_selection;
use crate::api::{Served, namespace_flaw};
use crate::catalog;
use crate::config::arguments::{
    ActionName, Propagation, StepArguments, Until, WrittenStep, keys_of,
};
use crate::config::selection::ScopeError;

const WITH_RECIPE: [&str; 6] = [
    "recipe",
    "name",
    "namespaces",
    "labels",
    "controller",
    "settle",
];
const WITH_JOB: [&str; 3] = ["action", "name", "manifest"];
const FOR_ONE_ACTION: [(ActionName, &[&str]); 3] = [
    (
        ActionName::Delete,
        &["delete_owners", "propagation", "order_by"],
    ),
    (
        ActionName::Patch,
        &["patch", "add_finalizers", "remove_finalizers"],
    ),
    (ActionName::Job, &["manifest"]),
];

pub fn check(step: &WrittenStep) -> Vec<Problem> {
    let arguments = &step.arguments;
    let mut problems = Vec::new();
    let mut refuse =
        |key: &str, message: &str| problems.push(step.place.name(key).problem(message));
    let action = arguments.action.unwrap_or_default();
    if arguments.recipe.is_some() {
        for key in set_beyond(step, &WITH_RECIPE) {
            refuse(
                key,
                "cannot be combined with `recipe`, which brings its own steps",
            );
        }
    } else if action == ActionName::Job {
        for key in set_beyond(step, &WITH_JOB) {
            refuse(
                key,
                "does not apply to action = \"job\"; use a step of its own",
            );
        }
        if arguments.manifest.is_none() {
            refuse("manifest", "is required with action = \"job\"");
        }
    } else {
        for (needed, keys) in FOR_ONE_ACTION
            .iter()
            .filter(|(needed, _)| *needed != action)
        {
            for key in step.keys.iter().filter(|key| keys.contains(&key.as_str())) {
                refuse(key, &format!("needs action = \"{needed}\""));
            }
        }
        check_action(arguments, action, &mut refuse);
        check_selection(arguments, action != ActionName::Wait, &mut refuse);
    }
    check_names(arguments, &mut refuse);
    problems
}

/// The step's arguments, policy aside, that are set and not in `allowed`.
fn set_beyond<'a>(step: &'a WrittenStep, allowed: &[&str]) -> Vec<&'a String> {
    static DECLARED: LazyLock<Vec<String>> = LazyLock::new(keys_of::<StepArguments>);
    let beyond = |key: &&String| DECLARED.contains(key) && !allowed.contains(&key.as_str());
    step.keys.iter().filter(beyond).collect()
}

fn check_action(
    arguments: &StepArguments,
    action: ActionName,
    refuse: &mut impl FnMut(&str, &str),
) {
    let edits = [
        ("add_finalizers", &arguments.add_finalizers),
        ("remove_finalizers", &arguments.remove_finalizers),
    ];
    if action == ActionName::Patch
        && arguments.patch.is_none()
        && edits.iter().all(|it| it.1.is_none())
    {
        refuse(
            "patch",
            "action = \"patch\" needs `patch`, `add_finalizers` or `remove_finalizers`",
        );
    }
    for (key, finalizers) in edits {
        for finalizer in finalizers.iter().flatten() {
            match finalizer.exact() {
                None => refuse(
                    key,
                    &format!("takes exact names, and \"{finalizer}\" is a glob"),
                ),
                Some(name) if catalog::is_structural(name, false) => refuse(
                    key,
                    &format!(
                        "{name:?} belongs to Kubernetes itself; deal with the objects that hold it instead"
                    ),
                ),
                Some(_) => {}
            }
        }
    }
    if action == ActionName::Delete && arguments.until == Some(Until::NoFinalizers) {
        refuse(
            "until",
            "\"no_finalizers\" is for objects that stay, so not for action = \"delete\"",
        );
    }
    if arguments.dependents == Some(true) && arguments.propagation == Some(Propagation::Orphan) {
        refuse(
            "dependents",
            "orphaned dependents stay, so they cannot be awaited",
        );
    }
    if arguments
        .order_by
        .as_ref()
        .is_some_and(|annotation| annotation.trim().is_empty())
    {
        refuse("order_by", "must name an annotation");
    }
}

fn check_selection(arguments: &StepArguments, writes: bool, refuse: &mut impl FnMut(&str, &str)) {
    if arguments.kinds.is_none()
        && arguments.helm_releases.is_none()
        && arguments.owned_by.is_none()
    {
        refuse(
            "kinds",
            "a step needs `kinds`, `helm_releases`, `owned_by` or `recipe`",
        );
    }
    match (&arguments.refers_to, &arguments.via) {
        (Some(_), None) => refuse("via", "is required with `refers_to`"),
        (None, Some(_)) => refuse("via", "needs `refers_to`"),
        _ => {}
    }
    if arguments.children_of.is_some() && arguments.owned_by.is_some() {
        refuse("children_of", "cannot be combined with `owned_by`");
    }
    let selection = own_selection(arguments);
    // Other kinds are checked the same way once the cluster has said what they are.
    let scope_error = (std::iter::once(&selection).chain(selection.ancestors.as_deref()))
        .filter(|selection| !selection.selects_nothing())
        .flat_map(|selection| {
            selection
                .kinds
                .iter()
                .flatten()
                .map(move |kind| (selection, kind))
        })
        .flat_map(|(selection, pattern)| {
            let kinds = Served::builtin().resolve(pattern).unwrap_or_default();
            kinds.into_iter().map(move |kind| (selection, kind))
        })
        .find_map(|(it, kind)| {
            it.check_scope(&kind, writes && arguments.refers_to.is_none())
                .err()
        });
    match scope_error {
        Some(error @ ScopeError::NeedsNamespaces(_)) => refuse("namespaces", &error.to_string()),
        Some(error @ ScopeError::Unqualified(_)) => refuse("kinds", &error.to_string()),
        None => {}
    }
}

/// Names that could never match would read as "gone".
fn check_names(arguments: &StepArguments, refuse: &mut impl FnMut(&str, &str)) {
    if let Some(name) = arguments
        .names
        .iter()
        .flatten()
        .map(ToString::to_string)
        .find(|it| it.contains('/'))
    {
        refuse(
            "names",
            &format!(
                "{name:?} cannot be a name; the kind goes in `kinds` and the namespace in `namespaces`"
            ),
        );
    }
    if let Some(flaw) = namespace_flaw(arguments.namespaces.as_deref().unwrap_or_default()) {
        refuse("namespaces", &flaw);
    }
}
