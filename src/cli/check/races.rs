//! The rule that whatever lives in a cluster goes before its nodes do.

use std::collections::{BTreeMap, HashMap};

use super::clusters::Clusters;
use super::known::PASSIVE_PREFIXES;
use super::problem::{Cause, Doubt, Problem};
use super::stack::{Resource, Role, Stack};

pub fn find<'a>(stack: &'a Stack, clusters: &Clusters<'a>) -> Vec<Problem<'a>> {
    let graph = &stack.graph;
    let holders = clusters.node_holders();
    let pool_needs: HashMap<_, _> = holders
        .iter()
        .map(|it| (it.id, graph.needs(it.id)))
        .collect();
    let mut problems = Vec::new();
    for subject in stack
        .resources
        .iter()
        .filter(|resource| needs_nodes(resource))
    {
        let (needs, may_need) = (graph.needs(subject.id), graph.may_need(subject.id));
        let mut groups: BTreeMap<(bool, Option<Doubt>), Vec<&Resource>> = BTreeMap::new();
        for (pool, doubt) in clusters.pools_of(subject) {
            let after = pool_needs
                .get(&pool.id)
                .is_some_and(|needs| needs.has(subject.id));
            if needs.has(pool.id) || (after && is_passive(subject)) {
                continue;
            }
            let hidden = (!after && may_need.has(pool.id)).then_some(Doubt::Locals);
            groups
                .entry((after, doubt.or(hidden)))
                .or_default()
                .push(pool);
        }
        problems.extend(groups.into_iter().map(|((after, doubt), pools)| {
            let cause = if after {
                Cause::AfterPools(pools)
            } else {
                Cause::Race(pools)
            };
            Problem {
                subject,
                cause,
                doubt,
            }
        }));
    }
    problems
}

fn needs_nodes(resource: &Resource) -> bool {
    match resource.role {
        Role::Release | Role::Object => true,
        Role::Guard | Role::Cleaner => resource.enabled().next().is_some(),
        Role::Anchor => resource.has_steps(),
        Role::Pool | Role::Cluster => false,
    }
}

fn is_passive(resource: &Resource) -> bool {
    PASSIVE_PREFIXES
        .iter()
        .any(|start| resource.block.kind.starts_with(start))
}
