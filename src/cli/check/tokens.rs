//! The rule that the Helm provider renews its token. Version 3 reports a release destroyed when
//! the cluster refuses the token, and a teardown's waits give a token the time to expire.

use std::collections::HashSet;

use super::config::HelmLogin;
use super::known::TOKEN_TYPES;
use super::node_map::NodeMap;
use super::problem::{Doubt, OrderFault, Problem};
use super::stack::{Hints, Stack, StackResource, StackRole};

/// One problem for each provider configuration, or in a state for each source of a token.
pub fn find<'a>(stack: &'a Stack, hints: &Hints) -> Vec<Problem<'a>> {
    let graph = &stack.graph;
    let is_source = |it: &&StackResource| TOKEN_TYPES.contains(&it.block.kind.as_str());
    let sources = stack.resources.iter().filter(is_source);
    let sources = NodeMap::new(graph, sources.map(|it| (it.id, it)));
    let (mut problems, mut seen) = (Vec::new(), HashSet::new());
    for release in stack.with_role(StackRole::Release) {
        let provider = stack.provider_of(release);
        let login = (stack.code.as_ref().zip(provider)).and_then(|(code, id)| code.logins.get(&id));
        let source = sources
            .within(&graph.needs(release.id))
            .find(|source| provider.is_none_or(|id| graph.may_need(id, source.id)));
        let doubt = match (login, source) {
            (Some(HelmLogin::ExpiringToken), _) => None,
            (Some(HelmLogin::Token), _) | (None, Some(_)) => Some(Doubt::WhichToken),
            (Some(HelmLogin::Other), _) | (None, None) => continue,
        };
        let mut named = [Some(release), source].into_iter().flatten();
        if !named.any(|it| hints.ignores(&it.block))
            && seen.insert(provider.or(source.map(|it| it.id)))
        {
            problems.push(Problem {
                subject: release,
                cause: OrderFault::StaticToken(source),
                doubt,
            });
        }
    }
    problems
}
