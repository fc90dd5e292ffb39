//! The GitOps managers that would put back what is deleted.

use std::collections::{BTreeMap, HashSet};

use super::topology::{Index, Topology};
use super::units::Unit;
use crate::config::Cleaning;
use crate::rules::CleanRules;
use crate::rules::StepError;
use crate::rules::managers::Pause;

/// The managers that applied an object, or own it as a set does.
fn parents(topology: &Topology<'_>, index: Index) -> impl Iterator<Item = Index> {
    let all = topology[index]
        .appliers
        .iter()
        .chain(&topology[index].makers);
    all.copied().filter(|it| topology[*it].manager().is_some())
}

fn unbegun(topology: &Topology<'_>, units: &[Unit]) -> impl Iterator<Item = Index> {
    units
        .iter()
        .map(|it| it.root)
        .filter(|it| !topology[*it].object.is_terminating())
}

/// In groups, the outermost first, since a parent would undo its child's pause.
pub fn pauses(rules: &CleanRules, topology: &Topology<'_>, units: &[Unit]) -> Vec<Vec<Pause>> {
    let going: HashSet<_> = units.iter().flat_map(|it| &it.members).collect();
    let direct = unbegun(topology, units).flat_map(|it| parents(topology, it));
    let direct = direct.chain(unbegun(topology, units).filter(|_| rules.pauses_all));
    let mut by_depth = BTreeMap::<_, Vec<_>>::new();
    for index in Topology::reach(direct, |it| parents(topology, it)) {
        let vertex = &topology[index];
        if let Some(kind) = vertex.traits.profile.manager
            && vertex.manager().is_some_and(|it| it.syncs)
            && !vertex.object.is_terminating()
            && going.contains(&index)
        {
            let depth = Topology::reach([index], |it| parents(topology, it)).len();
            let object = vertex.object.id.clone();
            by_depth
                .entry(depth)
                .or_default()
                .push(Pause { object, kind });
        }
    }
    by_depth.into_values().collect()
}

/// A manager outside the namespaces is not ours to pause.
pub fn refusal(cleaning: &Cleaning, topology: &Topology<'_>, units: &[Unit]) -> Option<StepError> {
    let restores = |it: &Index| {
        let manager = &topology[*it];
        !cleaning.covers(manager.home)
            && !manager.object.is_terminating()
            && manager.manager().is_some_and(|it| it.restores)
    };
    let describe = |root: Index| {
        let manager = parents(topology, root).find(restores)?;
        Some((
            topology[manager].object.id.clone(),
            topology[root].object.id.clone(),
        ))
    };
    let found: Vec<_> = unbegun(topology, units).filter_map(describe).collect();
    (!found.is_empty()).then_some(StepError::WouldBeRestored(found))
}
