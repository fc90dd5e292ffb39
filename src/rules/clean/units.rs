//! What is deleted, what goes with each delete, and which must come before which.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::delete_hooks::{claims_nearby, left_to_hooks, runs_delete_hooks};
use super::holders::{Holders, makers, top_owners};
use super::servers::Servers;
use super::staying::Staying;
use super::topology::{Index, Topology};
use crate::api::Builtin;
use crate::rules::CleanRules;

/// Why a GitOps manager is removed without what it applied.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detach {
    OtherCluster,
    /// Its cascade would take this.
    WouldTake(Index),
    /// Its cascade would stop what must finish it.
    Itself,
    Unapproved,
    /// It is a set, whose Applications go one by one.
    Set,
}

pub struct Unit {
    pub root: Index,
    /// The root first. Another unit's root is not among them.
    pub members: Vec<Index>,
    pub detach: Option<Detach>,
    /// The units that must have gone before it, by their places.
    pub after: BTreeSet<usize>,
    /// The units that should go before it, unless that makes a circle.
    pub better_after: BTreeSet<usize>,
}

/// Units of which each must outlive the next, and the last the first.
pub struct Circle(pub Vec<Index>);

pub struct Builder<'t, 'a> {
    pub rules: &'a CleanRules,
    pub topology: &'t Topology<'a>,
    pub servers: &'t Servers,
    pub staying: &'t Staying<'t, 'a>,
    pub holders: &'t Holders,
    /// Budgets that are to go though their nodes are Terraform's.
    pub budgets: Vec<Index>,
}

impl Builder<'_, '_> {
    /// Detaches managers until an order exists, or none is left to detach.
    pub fn units(&self) -> (Vec<Unit>, Option<Circle>) {
        let going = self
            .holders
            .tops
            .iter()
            .filter(|it| !self.staying.is_barred(*it.0));
        let roots = going.flat_map(|(holder, tops)| {
            tops.iter()
                .chain(self.holders.users.get(holder).into_iter().flatten())
        });
        let mut roots: BTreeMap<_, _> = roots.chain(&self.budgets).map(|it| (*it, None)).collect();
        let blockers = self.blockers(roots.keys().copied());
        roots.extend(blockers.into_iter().map(|it| (it, None)));
        for root in roots.keys().copied().collect::<Vec<_>>() {
            roots.insert(root, self.reason_to_detach(root, &roots));
        }
        loop {
            let units = self.link(&self.without_what_hooks_need(&roots));
            let may_detach = |it: &&Unit| it.detach.is_none() && self.topology[it.root].cascades;
            let own = units
                .iter()
                .enumerate()
                .filter(|(place, it)| it.after.contains(place));
            let mut to_detach: Vec<_> = own.map(|it| it.1).filter(may_detach).collect();
            if to_detach.is_empty() {
                let Some(circle) = find_circle(&units) else {
                    return (units, None);
                };
                to_detach.extend(circle.iter().map(|it| &units[*it]).find(may_detach));
                if to_detach.is_empty() {
                    let circle = Circle(circle.iter().map(|it| units[*it].root).collect());
                    return (units, Some(circle));
                }
            }
            roots.extend(to_detach.iter().map(|it| (it.root, Some(Detach::Itself))));
        }
    }

    fn runs_hooks(&self, root: Index, detach: Option<Detach>) -> bool {
        detach.is_none() && runs_delete_hooks(self.rules, self.topology, &self.topology[root])
    }

    /// Those go with their manager. Whatever that leaves is a root again at the next survey.
    fn without_what_hooks_need(
        &self,
        roots: &BTreeMap<Index, Option<Detach>>,
    ) -> BTreeMap<Index, Option<Detach>> {
        let managers = roots
            .iter()
            .filter(|(root, detach)| self.runs_hooks(**root, **detach));
        let left = managers.flat_map(|it| left_to_hooks(self.topology, self.servers, *it.0));
        let mut roots = roots.clone();
        for it in left.filter(|it| !self.topology[*it].object.is_terminating()) {
            roots.remove(&it);
        }
        roots
    }

    /// The top owners of what blocks these roots or their dependents, unless it must stay.
    fn blockers(&self, roots: impl Iterator<Item = Index>) -> Vec<Index> {
        let topology = self.topology;
        let going = Topology::reach(roots, |it| topology[it].owns.clone());
        let blockers: BTreeSet<_> = going
            .iter()
            .flat_map(|it| &topology[*it].blocked_by)
            .collect();
        let may_go = |it: &Index| {
            !self.staying.is_barred(*it)
                && !topology[*it].object.is_container()
                && !topology[*it].is(Builtin::Node)
        };
        let tops = blockers
            .into_iter()
            .map(|it| top_owners(topology, self.servers, *it));
        tops.filter(|it| it.iter().all(may_go)).flatten().collect()
    }

    fn reason_to_detach(
        &self,
        root: Index,
        roots: &BTreeMap<Index, Option<Detach>>,
    ) -> Option<Detach> {
        let vertex = &self.topology[root];
        if vertex.traits.profile.manager?.detach.orphans {
            return (!vertex.object.is_terminating()).then_some(Detach::Set);
        }
        // Once a cascade has begun, it can only be awaited.
        if !vertex.cascades || vertex.object.is_terminating() {
            return None;
        }
        if vertex.destination.other_cluster().is_some() {
            return Some(Detach::OtherCluster);
        }
        let (members, _) = self.contents(root, None, roots);
        let barred = members.iter().find_map(|it| self.staying.origin(*it));
        let has_network = members.iter().any(|it| self.topology[*it].is_network());
        barred
            .map(Detach::WouldTake)
            .or(has_network.then_some(Detach::Itself))
            .or(vertex.awaits_approval.then_some(Detach::Unapproved))
    }

    /// The members of a unit, and the other roots that its delete would take.
    fn contents(
        &self,
        root: Index,
        detach: Option<Detach>,
        roots: &BTreeMap<Index, Option<Detach>>,
    ) -> (Vec<Index>, Vec<Index>) {
        let is_inner = |it: &Index| *it != root && roots.contains_key(it);
        let taken = |index: Index| {
            let vertex = &self.topology[index];
            let is_set = vertex
                .traits
                .profile
                .manager
                .is_some_and(|it| it.detach.orphans);
            if is_inner(&index) || (index == root && is_set) {
                return Vec::new();
            }
            let cascades = vertex.cascades && (index != root || detach.is_none());
            let applied = vertex.applies.iter().filter(|_| cascades);
            // What another root owns goes with that, and first.
            let or_its_root = |it: &Index| {
                let above = Topology::reach([*it], |it| makers(self.topology, it));
                above
                    .into_iter()
                    .find(|it| roots.contains_key(it))
                    .filter(is_inner)
                    .unwrap_or(*it)
            };
            let others = vertex.contains.iter().chain(applied).map(or_its_root);
            vertex.owns.iter().copied().chain(others).collect()
        };
        Topology::reach([root], taken)
            .into_iter()
            .partition(|it| !is_inner(it))
    }

    fn link(&self, roots: &BTreeMap<Index, Option<Detach>>) -> Vec<Unit> {
        let topology = self.topology;
        let places: HashMap<_, _> = roots
            .keys()
            .enumerate()
            .map(|(place, root)| (*root, place))
            .collect();
        let (mut units, mut units_of) = (Vec::new(), HashMap::<_, Vec<_>>::new());
        for (&root, &detach) in roots {
            let (members, inner) = self.contents(root, detach, roots);
            members
                .iter()
                .for_each(|it| units_of.entry(*it).or_default().push(units.len()));
            let sets = topology[root].makers.iter().filter(|it| {
                topology[**it]
                    .manager()
                    .is_some_and(|it| it.steps.is_empty())
            });
            // Owners that form a ring go together.
            let ring = self.holders.tops.get(&root).filter(|it| it.contains(&root));
            let inner = inner
                .iter()
                .filter(|it| !ring.is_some_and(|ring| ring.contains(it)));
            units.push(Unit {
                root,
                members,
                detach,
                after: inner
                    .chain(sets)
                    .filter_map(|it| places.get(it).copied())
                    .collect(),
                better_after: BTreeSet::new(),
            });
        }
        let containing = |objects: Vec<Index>| -> BTreeSet<usize> {
            objects
                .iter()
                .filter_map(|it| units_of.get(it))
                .flatten()
                .copied()
                .collect()
        };
        let mut under_workload = HashMap::new();
        let has_network = |it: &Unit| it.members.iter().any(|it| topology[*it].is_network());
        let network: Vec<_> = (0..units.len())
            .filter(|it| has_network(&units[*it]))
            .collect();
        for place in 0..units.len() {
            let Unit {
                root,
                members,
                detach,
                ..
            } = &units[place];
            let served = members.iter().filter(|it| *it != root || detach.is_none());
            let services: Vec<_> = served.map(|it| self.servers.of(*it)).collect();
            let mut outliving = |workloads: BTreeSet<&Index>| {
                let mut found = BTreeSet::<usize>::new();
                for &workload in workloads {
                    let reach =
                        || containing(Topology::reach([workload], |it| topology.requirements(it)));
                    found.extend(&*under_workload.entry(workload).or_insert_with(reach));
                }
                found
            };
            let mut must = outliving(services.iter().flat_map(|it| &it.workloads).collect());
            let is_finalized = |it: &&Index| {
                topology[**it].finalizers().next().is_some() && (*it != root || detach.is_none())
            };
            let needed = members
                .iter()
                .filter(is_finalized)
                .flat_map(|it| &topology[*it].needs_to_finish);
            must.extend(containing(needed.copied().collect()));
            let possible = services
                .iter()
                .flat_map(|it| it.suspects.iter().chain(&it.others));
            let mut should = outliving(possible.collect());
            if self.runs_hooks(*root, *detach) {
                should.extend(containing(claims_nearby(topology, *root)));
            }
            let blockers = members.iter().flat_map(|it| &topology[*it].blocked_by);
            let mut blockers = containing(blockers.copied().collect());
            blockers.remove(&place);
            should.extend(containing(Topology::reach(members.iter().copied(), |it| {
                topology.requirements(it)
            })));
            // An owner goes before what it owns, so its controller may be among that. A cascade and
            // a drain do their work first.
            let vertex = &topology[*root];
            if vertex.object.is_terminating()
                || !(vertex.cascades || vertex.traits.profile.makes_nodes)
            {
                must.remove(&place);
            }
            should.retain(|it| *it != place && !units[place].after.contains(it));
            must.extend(network.iter().filter(|_| !network.contains(&place)));
            for later in must {
                units[later].after.insert(place);
            }
            for later in should {
                units[later].better_after.insert(place);
            }
            units[place].better_after.extend(blockers);
        }
        order_by_steps(topology, &places, &mut units);
        units
    }
}

/// The members of a set that deletes in reverse go by its steps, the last first. The set follows
/// them, so that a retry still finds its steps.
fn order_by_steps(topology: &Topology<'_>, places: &HashMap<Index, usize>, units: &mut [Unit]) {
    for (set, state) in places
        .keys()
        .filter_map(|it| Some((*it, topology[*it].manager()?)))
    {
        let mut by_step = BTreeMap::<_, Vec<_>>::new();
        for member in topology[set]
            .owns
            .iter()
            .filter(|_| !state.steps.is_empty())
        {
            if let Some((place, it)) = places.get(member).zip(topology[*member].manager()) {
                let step = state.steps.iter().position(|step| step.matches(&it.labels));
                by_step
                    .entry(step.unwrap_or_default())
                    .or_default()
                    .push(*place);
            }
        }
        let mut later_steps = Vec::new();
        for members in by_step.into_values().rev() {
            members
                .iter()
                .for_each(|it| units[*it].better_after.extend(&later_steps));
            later_steps.extend(members);
        }
        for member in &later_steps {
            units[*member].better_after.remove(&places[&set]);
        }
        units[places[&set]].after.extend(later_steps);
    }
}

fn find_circle(units: &[Unit]) -> Option<Vec<usize>> {
    let mut waits_for: Vec<_> = units.iter().map(|it| it.after.len()).collect();
    let mut later = vec![Vec::new(); units.len()];
    for (place, unit) in units.iter().enumerate() {
        unit.after.iter().for_each(|it| later[*it].push(place));
    }
    let mut free: Vec<_> = (0..units.len()).filter(|it| waits_for[*it] == 0).collect();
    while let Some(place) = free.pop() {
        for &next in &later[place] {
            waits_for[next] -= 1;
            free.extend((waits_for[next] == 0).then_some(next));
        }
    }
    // Each unit that is left waits for another, so going back from any leads into a circle.
    let mut place = waits_for.iter().position(|it| *it > 0)?;
    let (mut path, mut positions) = (Vec::new(), HashMap::new());
    while !positions.contains_key(&place) {
        positions.insert(place, path.len());
        path.push(place);
        place = *units[place].after.iter().find(|it| waits_for[**it] > 0)?;
    }
    Some(path.split_off(positions[&place]))
}
