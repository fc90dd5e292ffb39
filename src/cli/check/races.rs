//! The rule that whatever lives in a cluster goes before its nodes do.

use std::collections::BTreeMap;

use super::clusters::Clusters;
use super::input::InputError;
use super::known::PASSIVE_PREFIXES;
use super::problem::{Doubt, OrderFault, Problem};
use super::report::MAX_FINDINGS_MIB;
use super::stack::{Hints, Stack, StackResource, StackRole};

pub fn find<'a>(
    stack: &'a Stack,
    clusters: &Clusters<'a>,
    hints: &Hints,
) -> Result<Vec<Problem<'a>>, InputError> {
    let graph = &stack.graph;
    let (mut problems, mut bytes) = (Vec::new(), 0);
    for subject in stack
        .resources
        .iter()
        .filter(|resource| needs_nodes(resource) && !hints.ignores(&resource.block))
    {
        let needs = graph.needs(subject.id);
        let mut groups: BTreeMap<(bool, Option<Doubt>), Vec<&StackResource>> = BTreeMap::new();
        for (pool, doubt) in clusters.pools_of(subject) {
            let after = graph.needs(pool.id).has(subject.id);
            if needs.has(pool.id) || (after && is_passive(subject)) {
                continue;
            }
            let hidden = (!after && graph.may_need(subject.id, pool.id)).then_some(Doubt::Locals);
            // A finding names each pool twice.
            bytes += 2 * (pool.block.kind.len() + pool.block.name.len());
            if bytes > MAX_FINDINGS_MIB << 20 {
                return Err(InputError::TooManyFindings);
            }
            groups
                .entry((after, doubt.or(hidden)))
                .or_default()
                .push(pool);
        }
        problems.extend(groups.into_iter().map(|((after, doubt), pools)| {
            let cause = if after {
                OrderFault::AfterPools(pools)
            } else {
                OrderFault::Race(pools)
            };
            Problem {
                subject,
                cause,
                doubt,
            }
        }));
    }
    Ok(problems)
}

pub fn needs_nodes(resource: &StackResource) -> bool {
    match resource.role {
        StackRole::Release | StackRole::Object => true,
        StackRole::Guard | StackRole::Cleaner => resource.enabled().next().is_some(),
        StackRole::Anchor => resource.has_steps(),
        StackRole::Pool | StackRole::Cluster | StackRole::Cloud => false,
    }
}

fn is_passive(resource: &StackResource) -> bool {
    PASSIVE_PREFIXES
        .iter()
        .any(|start| resource.block.kind.starts_with(start))
}
