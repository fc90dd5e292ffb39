//! The rule that a guard alone does nothing for most controllers: their objects are other
//! releases', or their CRDs outlive the uninstall.

use std::collections::HashMap;

use super::graph::FirstToNeed;
use super::instance::{Instance, ReleaseName, StepSettings};
use super::known::STORAGE_DRIVER;
use super::problem::{Doubt, OrderFault, Problem};
use super::reach::Id;
use super::releases::StackReleases;
use super::stack::{Stack, StackResource, StackRole};
use crate::api::Glob;
use crate::catalog::{DrainedByGuard, controllers};
use crate::config::DrainMode;

/// The recipe that removes what this controller serves.
pub fn recipe_for(controller: &str) -> Option<&'static str> {
    let known = controllers::all().find(|it| it.name == controller);
    let recipe = known.and_then(|it| it.recipe.as_deref());
    recipe.or((controller == STORAGE_DRIVER).then_some("volumes"))
}

/// The kinds that a controller serves, as globs of `plural.group`.
pub fn kinds_of(controller: &str) -> Vec<String> {
    let known = controllers::all().filter(|it| it.name == controller);
    known
        .flat_map(|it| {
            let others = it.kinds.iter().map(ToString::to_string);
            it.defines.iter().map(ToString::to_string).chain(others)
        })
        .collect()
}

/// The guards and anchors, by what they go before.
pub struct Drainers<'a> {
    stack: &'a Stack,
    /// The guards that name a release and go before it.
    own: HashMap<(Id, &'a ReleaseName), Vec<(&'a StackResource, &'a Instance)>>,
    /// The last that has a step which writes, or else the last of all.
    likeliest: FirstToNeed<&'a StackResource>,
    /// By controller, for those that were asked about.
    after_removal: HashMap<&'a str, FirstToNeed<()>>,
    after_opaque_step: FirstToNeed<()>,
}

fn drainers(stack: &Stack) -> impl Iterator<Item = &StackResource> {
    stack
        .with_role(StackRole::Guard)
        .chain(stack.with_role(StackRole::Anchor))
}

fn after_a_step(stack: &Stack, is_meant: impl Fn(&StepSettings) -> bool) -> FirstToNeed<()> {
    let having = drainers(stack).filter(|by| by.enabled().flat_map(|it| &it.steps).any(&is_meant));
    stack.graph.first_to_need(having.map(|it| (it.id, ())))
}

fn writes(instance: &Instance) -> bool {
    instance.steps.iter().any(|it| !it.only_waits)
}

impl<'a> Drainers<'a> {
    pub fn new(stack: &'a Stack, releases: &StackReleases<'a>) -> Self {
        let mut own: HashMap<_, Vec<(&StackResource, &Instance)>> = HashMap::new();
        for guard in stack.with_role(StackRole::Guard) {
            let needs = stack.graph.needs(guard.id);
            for instance in guard.enabled() {
                let Some(name) = &instance.release else {
                    continue;
                };
                for release in releases.by_full_name.within(name, &needs) {
                    let guards = own.entry((release.id, name)).or_default();
                    // One of each sort is enough, and there may be thousands.
                    let sort = |it: &Instance| (it.drain, it.deletes_owners, writes(it));
                    guards.retain(|(_, other)| sort(other) != sort(instance));
                    guards.push((guard, instance));
                }
            }
        }
        let mut enabled: Vec<_> = drainers(stack)
            .filter(|it| it.enabled().next().is_some())
            .collect();
        enabled.sort_by_cached_key(|it| it.enabled().any(writes));
        Self {
            stack,
            own,
            likeliest: stack
                .graph
                .first_to_need(enabled.into_iter().rev().map(|it| (it.id, it))),
            after_removal: HashMap::new(),
            after_opaque_step: after_a_step(stack, |it| {
                !it.only_waits && it.recipe.is_none() && it.kinds.is_empty()
            }),
        }
    }

    /// The problem of a release that is drained, but not of what its controller serves.
    pub fn lacking(
        &mut self,
        release: &'a StackResource,
        instance: &'a Instance,
        controller: &'a str,
    ) -> Option<Problem<'a>> {
        let recipe = recipe_for(controller);
        let removes = |step: &StepSettings| {
            (recipe.is_some() && step.recipe.as_deref() == recipe)
                || step.kinds.iter().any(|it| is_served(it, controller))
        };
        let removing = self
            .after_removal
            .entry(controller)
            .or_insert_with(|| after_a_step(self.stack, removes));
        let own = instance
            .release
            .as_ref()
            .and_then(|name| self.own.get(&(release.id, name)));
        let own = own.map_or(&[][..], Vec::as_slice);
        let known = controllers::all().find(|it| it.name == controller);
        let by_its_drain = own.iter().any(|(_, it)| match (recipe, it.drain) {
            (_, DrainMode::None) => false,
            (None, mode) => mode == DrainMode::All,
            (Some(_), _) => match known.and_then(|it| it.drained_by_guard) {
                Some(DrainedByGuard::Always) => true,
                Some(DrainedByGuard::WithDeleteOwners) => it.deletes_owners,
                None => false,
            },
        });
        if by_its_drain || removing.of(release.id).is_some() {
            return None;
        }
        let best = own.iter().max_by_key(|(_, it)| writes(it));
        let by = best.map(|it| it.0).or(self.likeliest.of(release.id))?;
        let has_opaque_step = self.after_opaque_step.of(release.id).is_some();
        let (cause, doubt) = match recipe {
            Some(recipe) => (
                OrderFault::LacksRecipe {
                    controller,
                    recipe,
                    by,
                },
                has_opaque_step.then_some(Doubt::WhatAStepDoes),
            ),
            None => (
                OrderFault::MayNotDrain { controller, by },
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
