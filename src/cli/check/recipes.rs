//! The rule that a guard alone does nothing for most controllers: their objects are other
//! releases', or their CRDs outlive the uninstall.

use super::graph::Reach;
use super::instance::{Instance, Step};
use super::known::{DRAINED_BY_ITS_GUARD, DRAINED_WITH_OWNERS, STORAGE_DRIVER};
use super::problem::{Cause, Doubt, Problem};
use super::stack::{Resource, Role, Stack};
use crate::plan::catalog::controllers;
use crate::plan::names::Glob;
use crate::plan::step::DrainMode;

/// The recipe that removes what this controller serves.
pub fn recipe_for(controller: &str) -> Option<&'static str> {
    let known = controllers::all().find(|it| it.name == controller);
    let recipe = known.and_then(|it| Some(&*it.recipe.as_ref()?.0));
    recipe.or((controller == STORAGE_DRIVER).then_some("volumes"))
}

/// As globs of `plural.group`.
pub fn kinds_of(controller: &str) -> Vec<String> {
    let known = controllers::all().filter(|it| it.name == controller);
    known
        .flat_map(|it| {
            let others = it.kinds.iter().map(ToString::to_string);
            it.defines.iter().map(ToString::to_string).chain(others)
        })
        .collect()
}

/// The guards and anchors, each with all that it goes before.
pub struct Drainers<'a>(Vec<(&'a Resource, Reach)>);

impl<'a> Drainers<'a> {
    pub fn new(stack: &'a Stack) -> Self {
        let ours = stack
            .with_role(Role::Guard)
            .chain(stack.with_role(Role::Anchor));
        Self(ours.map(|it| (it, stack.graph.needs(it.id))).collect())
    }

    /// For a release that something drains.
    pub fn lacking(
        &self,
        release: &'a Resource,
        instance: &Instance,
        controller: &'a str,
    ) -> Option<Problem<'a>> {
        let recipe = recipe_for(controller);
        let guards_it = |by: &Resource, it: &Instance| {
            by.role == Role::Guard && it.release.is_some() && it.release == instance.release
        };
        let earlier = self
            .0
            .iter()
            .filter(|it| it.1.has(release.id))
            .map(|it| it.0);
        let all = || {
            earlier
                .clone()
                .flat_map(|by| by.enabled().map(move |it| (by, it)))
        };
        let suffices = |(by, it): (&Resource, &Instance)| {
            let by_its_drain = match (recipe, it.drain) {
                (_, DrainMode::None) => false,
                (None, mode) => mode == DrainMode::All,
                (Some(recipe), _) => {
                    recipe == DRAINED_BY_ITS_GUARD
                        || (recipe == DRAINED_WITH_OWNERS && it.deletes_owners)
                }
            };
            (by_its_drain && guards_it(by, it))
                || it.steps.iter().any(|it| {
                    (recipe.is_some() && it.recipe.as_deref() == recipe)
                        || it.kinds.iter().any(|it| is_served(it, controller))
                })
        };
        if all().any(suffices) {
            return None;
        }
        let (by, _) = all()
            .max_by_key(|(by, it)| (guards_it(by, it), it.steps.iter().any(|it| !it.only_waits)))?;
        let is_opaque = |it: &Step| !it.only_waits && it.recipe.is_none() && it.kinds.is_empty();
        let has_opaque_step = all().any(|it| it.1.steps.iter().any(is_opaque));
        let (cause, doubt) = match recipe {
            Some(recipe) => (
                Cause::LacksRecipe {
                    controller,
                    recipe,
                    by,
                },
                has_opaque_step.then_some(Doubt::WhatAStepDoes),
            ),
            None => (
                Cause::MayNotDrain { controller, by },
                Some(Doubt::WhereCrdsAre),
            ),
        };
        Some(Problem {
            subject: release,
            cause,
            doubt,
        })
    }
}

/// Whether a kind, as a step spells it, may be one that the controller serves, or contain those.
fn is_served(spelling: &str, controller: &str) -> bool {
    let (name, group) = spelling.split_once('.').unwrap_or((spelling, ""));
    let name = match name {
        "svc" => "services",
        "pvc" => "persistentvolumeclaims",
        other => other,
    };
    let mut kinds = kinds_of(controller);
    kinds.extend((controller == STORAGE_DRIVER).then(|| "persistentvolumeclaims".into()));
    let is_it = |kind: &String| {
        let (plural, its_group) = kind.split_once('.').unwrap_or((kind, ""));
        (group.is_empty() || Glob::new(its_group).matches(group))
            && (name == "*" || plural.starts_with(name) || (plural == "*" && !group.is_empty()))
    };
    ["*", "ns", "namespace", "namespaces"].contains(&spelling)
        || spelling.starts_with("category:")
        || kinds.iter().any(is_it)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_step_counts_only_if_its_kinds_may_be_the_controllers() {
        let balancers = "the AWS Load Balancer Controller";
        for (spelling, controller, expected) in [
            ("ingress", balancers, true),
            ("svc", balancers, true),
            ("configmaps", balancers, false),
            ("namespaces", balancers, true),
            ("nodepools.karpenter.sh", "Karpenter", true),
            ("jobs.batch", "Karpenter", false),
            ("pvc", STORAGE_DRIVER, true),
            ("services", STORAGE_DRIVER, false),
        ] {
            assert_eq!(is_served(spelling, controller), expected, "{spelling}");
        }
    }
}
