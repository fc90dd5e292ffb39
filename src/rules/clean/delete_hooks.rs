//! GitOps managers that run hooks before their delete takes anything. An Application's hooks are in
//! Git, so they may need whatever it applied.

use std::collections::HashSet;

use super::servers::Servers;
use super::topology::{Index, Topology, Vertex};
use crate::api::{Builtin, any_matches};
use crate::rules::CleanRules;

/// By its finalizer, or by the record of the release that Flux made for it.
pub fn runs_delete_hooks(
    rules: &CleanRules,
    topology: &Topology<'_>,
    manager: &Vertex<'_>,
) -> bool {
    let Some(kind) = manager.traits.profile.manager else {
        return false;
    };
    let mut releases = manager
        .applies
        .iter()
        .filter_map(|it| rules.releases.get(topology[*it].traits.release.as_deref()?));
    manager
        .finalizers()
        .any(|it| any_matches(&kind.hook_finalizers, it))
        || (kind.marks.is_some() && manager.cascades && releases.any(|it| !it.hook_pods.is_empty()))
}

/// What is not deleted ahead of this manager. Other managers are, and so is whatever needs a
/// controller that the cascade would take at the same time.
pub fn left_to_hooks(topology: &Topology<'_>, servers: &Servers, manager: Index) -> Vec<Index> {
    let beneath =
        |starts: &[Index]| Topology::reach(starts.iter().copied(), |it| topology[it].owns.clone());
    let taken = HashSet::<_>::from_iter(beneath(&topology[manager].applies));
    let loses_its_controller = |it: &Index| {
        let served_by = servers.of(*it);
        served_by
            .workloads
            .iter()
            .chain(&served_by.suspects)
            .any(|it| taken.contains(it))
    };
    let may_wait = |it: &Index| {
        let profile = &topology[*it].traits.profile;
        profile.manager.is_none()
            && !profile.is_source
            && !profile.makes_nodes
            && !beneath(&[*it]).iter().any(loses_its_controller)
    };
    topology[manager]
        .applies
        .iter()
        .copied()
        .filter(may_wait)
        .collect()
}

/// The claims beside what it applied, which a hook may mount though they are not the manager's own.
pub fn claims_nearby(topology: &Topology<'_>, manager: Index) -> Vec<Index> {
    let namespaces = HashSet::<_>::from_iter(
        topology[manager]
            .applies
            .iter()
            .map(|it| topology[*it].home),
    );
    let is_near = |it: &Index| {
        topology[*it].is(Builtin::PersistentVolumeClaim) && namespaces.contains(&topology[*it].home)
    };
    topology.indices().filter(is_near).collect()
}
