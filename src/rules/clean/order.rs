//! Which units are free to go.

use std::collections::{HashMap, HashSet};

use super::analysis::Analysis;
use super::profile::Position;
use super::units::Unit;
use crate::api::{Builtin, any_matches, is_builtin_group};
use crate::catalog::{self, Class};
use crate::rules::select::dependency_rounds;

/// The usual order, where nothing stronger says otherwise.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Tier {
    EntryPoint,
    Other,
    /// What stores the volumes.
    Storage,
    /// A GitOps manager, with its sync wave.
    Manager(i64),
    Source,
    Nodes,
}

struct OrderState<'a> {
    tier: Tier,
    namespace: Option<&'a str>,
    group: &'a str,
    has_pods_or_claims: bool,
    /// For an object that runs nothing itself, as a topic or a role: the namespaces of the servers
    /// that its controller may have to reach in order to finish it.
    server_namespaces: Option<Vec<&'a str>>,
    /// The recipes' steps that have one of its holders, each with that holder's namespace.
    positions: Vec<(&'a Position, Option<&'a str>)>,
}

impl<'a> OrderState<'a> {
    /// For each recipe, the earliest of them.
    fn earliest(&self) -> impl Iterator<Item = &(&'a Position, Option<&'a str>)> {
        let of_recipes = self.positions.chunk_by(|a, b| a.0.recipe == b.0.recipe);
        of_recipes.filter_map(<[_]>::first)
    }
}

/// Gives one round after another. Each has the places of its units.
pub struct Rounds<'u, 'a> {
    units: &'u [Unit],
    standings: Vec<OrderState<'a>>,
    left: Vec<usize>,
    is_gone: Vec<bool>,
}

impl<'u, 'a> Rounds<'u, 'a> {
    /// Once a step `has_stalled`, nothing waits any longer for the sake of a mere guess.
    pub fn new(analysis: &Analysis<'a>, units: &'u [Unit], has_stalled: bool) -> Self {
        let Analysis {
            topology,
            holders,
            servers,
            systems,
            ..
        } = analysis;
        let storage: HashSet<_> = systems.iter().flat_map(|it| &it.objects).collect();
        let managers = units
            .iter()
            .map(|it| &topology[it.root])
            .filter(|it| it.manager().is_some());
        let managers: Vec<_> = managers.map(|it| it.observed).collect();
        let rounds: HashMap<_, _> = managers
            .iter()
            .map(|it| it.object.uid())
            .zip(dependency_rounds(&managers))
            .collect();
        let standing = |unit: &Unit| {
            let root = &topology[unit.root];
            let members = || unit.members.iter().map(|it| &topology[*it]);
            let mut positions = Vec::new();
            for holder in unit
                .members
                .iter()
                .filter(|it| holders.tops.contains_key(it))
                .map(|it| &topology[*it])
            {
                let all = holder.traits.profile.positions.iter();
                let has_it = |it: &&Position| {
                    (it.finalizers)
                        .is_none_or(|globs| holder.finalizers().any(|it| any_matches(globs, it)))
                };
                positions.extend(all.filter(has_it).map(|it| (it, holder.home)));
            }
            positions.sort_by_key(|(it, home)| (it.recipe, it.rank, *home));
            positions.dedup_by_key(|(it, home)| (it.recipe, it.rank, *home));
            let tier = match root.manager() {
                Some(state)
                    if root
                        .traits
                        .profile
                        .manager
                        .is_some_and(|it| it.wave.is_some()) =>
                {
                    Tier::Manager(state.wave.saturating_neg())
                }
                _ if root
                    .traits
                    .profile
                    .manager
                    .is_some_and(|it| it.detach.orphans) =>
                {
                    Tier::Manager(i64::MIN)
                }
                Some(_) => Tier::Manager(rounds[root.object.uid()]),
                None if members().any(|it| it.traits.profile.makes_nodes) => Tier::Nodes,
                None if storage.contains(&unit.root) => Tier::Storage,
                None if root.traits.profile.is_source => Tier::Source,
                None if root.addresses().is_some() => Tier::EntryPoint,
                None => Tier::Other,
            };
            let has_pods_or_claims = members().any(|it| {
                it.is(Builtin::Pod)
                    || it.is(Builtin::PersistentVolumeClaim)
                    || it.installation().is_some()
            });
            let (group, served_by) = (&*root.object.id.kind.group, servers.of(unit.root));
            let has_work = |it| catalog::look_up(it).is_none_or(|it| it.class != Class::Harmless);
            let may_need_a_server = tier == Tier::Other
                && !(has_pods_or_claims
                    || has_stalled
                    || served_by.seems_dead
                    || is_builtin_group(group))
                && root.finalizers().any(has_work);
            let controllers = served_by.workloads.iter().chain(&served_by.others);
            let namespaces = controllers.map(|it| topology[*it].home).chain([root.home]);
            OrderState {
                tier,
                namespace: root.home,
                group,
                has_pods_or_claims,
                server_namespaces: may_need_a_server.then(|| namespaces.flatten().collect()),
                positions,
            }
        };
        Self {
            units,
            standings: units.iter().map(standing).collect(),
            left: (0..units.len()).collect(),
            is_gone: vec![false; units.len()],
        }
    }

    fn free(&self) -> Vec<usize> {
        let left = || self.left.iter().map(|it| &self.standings[*it]);
        let mut first_ranks = HashMap::new();
        for (it, home) in left().flat_map(|it| &it.positions) {
            for scope in [None, *home] {
                let first = first_ranks.entry((it.recipe, scope)).or_insert(it.rank);
                *first = it.rank.min(*first);
            }
        }
        let entry_points: HashSet<_> = left()
            .filter(|it| it.tier == Tier::EntryPoint)
            .map(|it| it.namespace)
            .collect();
        let first_tier = left().map(|it| it.tier).min();

        let may = |place: &usize| self.units[*place].after.iter().all(|it| self.is_gone[*it]);
        let should = |place: &usize| {
            self.units[*place]
                .better_after
                .iter()
                .all(|it| self.is_gone[*it])
                && self.standings[*place].earliest().all(|(it, home)| {
                    first_ranks[&(it.recipe, home.filter(|_| it.is_per_namespace))] == it.rank
                })
        };
        let possible: Vec<_> = self.left.iter().copied().filter(may).collect();
        let advisable: Vec<_> = possible.iter().copied().filter(should).collect();
        let (mut server_namespaces, mut server_groups) = (HashSet::new(), HashSet::new());
        for it in advisable.iter().map(|it| &self.standings[*it]) {
            if let Some(namespaces) = &it.server_namespaces {
                server_namespaces.extend(namespaces.iter().copied().map(Some));
                server_groups.insert(it.group);
            }
        }
        let is_in_use = |it: &OrderState<'a>| {
            entry_points.contains(&it.namespace)
                || server_namespaces.contains(&it.namespace)
                || server_groups.contains(it.group)
        };
        let is_its_turn = |place: &usize| match &self.standings[*place] {
            OrderState {
                tier: Tier::EntryPoint,
                ..
            } => true,
            it @ OrderState {
                tier: Tier::Other, ..
            } => !it.has_pods_or_claims || !is_in_use(it),
            it => Some(it.tier) == first_tier,
        };
        let due: Vec<_> = advisable.iter().copied().filter(is_its_turn).collect();
        if !due.is_empty() {
            return due;
        }
        // The weaker rules contradict the stronger, so they give way, for as few as will do.
        let is_next = |it: &usize| {
            self.units[*it]
                .better_after
                .iter()
                .all(|it| self.is_gone[*it])
        };
        let next = possible.iter().copied().filter(is_next).collect();
        let mut choices = [advisable, next, possible].into_iter();
        let mut some = choices.find(|it| !it.is_empty()).unwrap_or_default();
        let first = some.iter().map(|it| self.standings[*it].tier).min();
        some.retain(|it| Some(self.standings[*it].tier) == first);
        some
    }
}

impl Iterator for Rounds<'_, '_> {
    type Item = Vec<usize>;

    fn next(&mut self) -> Option<Vec<usize>> {
        let round = self.free();
        round.iter().for_each(|it| self.is_gone[*it] = true);
        self.left.retain(|it| !self.is_gone[*it]);
        (!round.is_empty()).then_some(round)
    }
}
