//! The rule that access, controllers' rights and the way out outlive whatever needs them.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};

use super::clusters::Clusters;
use super::graph::FirstToNeed;
use super::input::InputError;
use super::known::CLOUD_CONTROLLERS;
use super::lifeline_types::Lifeline;
use super::lifelines::{Reliance, cloud_controllers};
use super::problem::{Doubt, OrderFault, Problem};
use super::races::needs_nodes;
use super::reach::Reach;
use super::report::MAX_FINDINGS_MIB;
use super::stack::{Hints, Stack, StackResource, StackRole};

/// The controllers that must reach the cloud while a resource is destroyed.
enum CloudWork {
    OfAll,
    Of(HashSet<&'static str>),
}

impl CloudWork {
    fn new(subject: &StackResource, after_clean_up: &FirstToNeed<()>) -> Self {
        match subject.role {
            StackRole::Cleaner => Self::OfAll,
            // The clean-up leaves the controllers nothing to do.
            _ if after_clean_up.of(subject.id).is_some() => Self::Of(HashSet::new()),
            StackRole::Release => Self::Of(run_by(subject).collect()),
            _ => {
                let steps = subject.enabled().flat_map(|it| &it.steps);
                let recipes: HashSet<_> = steps.filter_map(|it| it.recipe.as_deref()).collect();
                let busy = CLOUD_CONTROLLERS
                    .iter()
                    .filter(|it| it.1.is_some_and(|recipe| recipes.contains(recipe)));
                Self::Of(busy.map(|it| it.0).collect())
            }
        }
    }

    fn has(&self, reliance: &Reliance) -> bool {
        match (self, reliance.lifeline) {
            (Self::OfAll, _) | (_, Lifeline::Access) => true,
            (Self::Of(some), Lifeline::Egress) => !some.is_empty(),
            (Self::Of(some), Lifeline::Controller) => {
                reliance.controller.is_some_and(|it| some.contains(it))
            }
        }
    }
}

fn run_by(release: &StackResource) -> impl Iterator<Item = &'static str> {
    let charts = release.instances.iter().flat_map(|it| &it.charts);
    charts.flat_map(|chart| cloud_controllers(chart))
}

pub fn find<'a>(
    stack: &'a Stack,
    clusters: &Clusters<'a>,
    reliances: &[Reliance<'a>],
    hints: &Hints,
) -> Result<Vec<Problem<'a>>, InputError> {
    let graph = &stack.graph;
    let cleaners = stack.with_role(StackRole::Cleaner);
    let after_clean_up =
        graph.first_to_need(cleaners.filter(|it| needs_nodes(it)).map(|it| (it.id, ())));
    let guards = stack.with_role(StackRole::Guard);
    let guards: BTreeMap<_, _> = guards.map(|it| (it.id, it)).collect();
    let lifelines: HashSet<_> = reliances.iter().map(|it| it.on.id).collect();
    // The cloud's own controllers run outside the nodes, and need no way out.
    let pods_call_out = reliances.iter().any(|it| it.controller.is_some())
        || (stack.with_role(StackRole::Release)).any(|it| run_by(it).next().is_some());

    let (mut problems, mut bytes) = (Vec::new(), 0);
    for subject in stack.resources.iter().filter(|it| {
        !lifelines.is_empty()
            && !lifelines.contains(&it.id)
            && needs_nodes(it)
            && !hints.ignores(&it.block)
    }) {
        let work = CloudWork::new(subject, &after_clean_up);
        let needs = graph.needs(subject.id);
        // Once its guard is done, a controller has no more work in the cloud.
        let is_controller = subject.role == StackRole::Release && run_by(subject).next().is_some();
        let guard =
            is_controller.then(|| graph.upstream(subject.id).find_map(|id| guards.get(&id)));
        let guard = guard.flatten().map(|it| graph.needs(it.id));

        let mut missing = BTreeMap::new();
        for reliance in reliances.iter().filter(|it| work.has(it)) {
            let Reliance { on, lifeline, .. } = *reliance;
            let guard_has_it = guard.as_ref().is_some_and(|it| it.has(on.id));
            if needs.has(on.id)
                || (guard_has_it && lifeline != Lifeline::Access)
                || clusters.are_apart(subject, reliance.origin)
            {
                continue;
            }
            let is_idle = lifeline == Lifeline::Egress && !pods_call_out;
            let doubt = (!clusters.are_together(subject, reliance.origin))
                .then_some(Doubt::WhichCluster)
                .or(reliance.doubt)
                .or(is_idle.then_some(Doubt::WhatItUses));
            let surest = missing.entry(on.id).or_insert((doubt, lifeline, on));
            if doubt < surest.0 {
                *surest = (doubt, lifeline, on);
            }
        }

        let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (doubt, lifeline, on) in missing.into_values() {
            let goes_first = graph.needs(on.id).has(subject.id);
            let hidden =
                (!goes_first && graph.may_need(subject.id, on.id)).then_some(Doubt::Locals);
            // A finding names each twice.
            bytes += 2 * (on.block.kind.len() + on.block.name.len());
            if bytes > MAX_FINDINGS_MIB << 20 {
                return Err(InputError::TooManyFindings);
            }
            let key = (lifeline, goes_first, doubt.or(hidden));
            groups.entry(key).or_default().push(on);
        }
        for ((lifeline, goes_first, doubt), resources) in groups {
            problems.push(Problem {
                subject,
                cause: OrderFault::CutOff {
                    lifeline,
                    resources: foremost(stack, resources),
                    goes_first,
                },
                doubt,
            });
        }
    }
    Ok(problems)
}

/// Less those that outlive another of them anyway, as a gateway does its route.
fn foremost<'a>(stack: &Stack, mut all: Vec<&'a StackResource>) -> Vec<&'a StackResource> {
    all.sort_by_cached_key(|it| Reverse(stack.graph.needs(it.id).count()));
    let (mut kept, mut reaches) = (Vec::new(), Vec::<Reach>::new());
    for resource in all {
        if !reaches.iter().any(|it| it.has(resource.id)) {
            reaches.push(stack.graph.needs(resource.id));
            kept.push(resource);
        }
    }
    kept.sort_by_key(|it| &it.block);
    kept
}
