//! Derives the plan, and gives a survey the part of it that is free to go.

use std::collections::HashSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use super::holders::Holders;
use super::keep_reasons::effect;
use super::leftovers::Leftovers;
use super::order::Rounds;
use super::servers::Servers;
use super::staying::Staying;
use super::topology::{Index, Topology};
use super::units::{Builder, Unit};
use super::wording::Wording;
use super::{Derived, How, Removal, coverage, except_namespaces, managers, storage};
use crate::api::Builtin;
use crate::catalog::{self, Effect};
use crate::model::Uid;
use crate::rules::select::{Graph, Included, Inclusion, Role};
use crate::rules::undecided::require;
use crate::rules::{CleanRules, Undecided};

/// How a clean-up stands at one survey.
#[derive(Debug, Default)]
pub struct CleanUpProgress {
    pub derived: Derived,
    /// All that is to go, sooner or later.
    pub foreseen: HashSet<Uid>,
    /// When part of the step is done, a survey may find more to do.
    pub has_more: bool,
    /// All that is under way waits for controllers that are proven absent.
    pub is_unserved: bool,
}

pub struct CleanUpSurvey<'a> {
    pub progress: CleanUpProgress,
    /// The objects that no write may take along.
    pub barred: HashSet<&'a Uid>,
    pub warnings: Vec<String>,
    pub notes: Vec<String>,
}

pub fn include<'a>(
    rules: &'a CleanRules,
    graph: &Graph<'a>,
    included: &mut Included,
) -> Result<CleanUpSurvey<'a>, Undecided> {
    coverage::require_every_kind(&rules.cleaning, graph.snapshot)?;
    let topology = &Topology::new(graph);
    let servers = &Servers::new(rules, topology);
    let holders = &Holders::new(topology, servers);
    let systems = storage::systems(topology, servers);
    let derive = |keeps_the_network| {
        let staying = Staying::new(
            rules,
            topology,
            servers,
            holders,
            (&systems, keeps_the_network),
        );
        let (units, circle) = Builder {
            topology,
            servers,
            staying: &staying,
            holders,
        }
        .units();
        (staying, units, circle)
    };
    // The network holds nothing outside, so it may stay if it cannot go last.
    let (staying, units, circle) = match derive(false) {
        (.., Some(_)) => derive(true),
        ordered => ordered,
    };
    let staying = &staying;
    let members = || {
        units
            .iter()
            .flat_map(|it| &it.members)
            .map(|it| &topology[*it])
    };
    if members()
        .any(|it| it.is(Builtin::PersistentVolumeClaim) || !it.traits.profile.stores_for.is_empty())
    {
        require(
            &graph.snapshot.coverage,
            &[(Builtin::PersistentVolume.kind().clone(), None)],
        )?;
    }

    let wording = Wording {
        rules,
        topology,
        servers,
        units: &units,
    };
    let leftovers = Leftovers {
        rules,
        topology,
        staying,
        holders,
        units: &units,
    };
    let storage = systems.iter().flat_map(|it| &it.objects).copied().collect();
    let is_collected = |it: &Index| {
        catalog::all(|file| &file.collected).any(|rule| rule.kind.is(&topology[*it].object.id.kind))
    };
    let wanted = if rules.only_looks { usize::MAX } else { 1 };
    let rounds: Vec<_> = Rounds::new(topology, holders, &storage, &units)
        .take(wanted)
        .collect();
    let removals = |round: &Vec<usize>| {
        round
            .iter()
            .map(|it| removal(&wording, holders, &units[*it]))
            .collect()
    };
    let (mut warnings, misspelling) = match rules.only_looks {
        true => except_namespaces::check(&rules.cleaning, topology, &units),
        false => Default::default(),
    };
    warnings.extend(wording.warnings());
    let derived = Derived {
        pauses: managers::pauses(topology, &units),
        rounds: rounds.iter().map(removals).collect(),
        left_behind: leftovers.left_behind(),
        may_be_collected: topology
            .indices()
            .filter(is_collected)
            .any(|it| staying.is_barred(it) && rules.cleaning.covers(topology[it].home)),
        other_clusters: leftovers.other_clusters(),
        refusal: misspelling
            .or_else(|| circle.map(|it| wording.impossible_order(&it)))
            .or_else(|| managers::refusal(&rules.cleaning, topology, &units)),
    };

    let may_begin = derived.pauses.is_empty() && derived.refusal.is_none();
    let free: HashSet<_> = rounds
        .iter()
        .take(usize::from(may_begin))
        .flatten()
        .collect();
    let is_under_way = |(place, unit): &(usize, &Unit)| {
        !rules.only_looks && (free.contains(place) || topology[unit.root].object.is_terminating())
    };
    let under_way: Vec<_> = units
        .iter()
        .enumerate()
        .filter(is_under_way)
        .map(|it| it.1)
        .collect();
    under_way.iter().for_each(|it| add(topology, it, included));
    let awaited = under_way
        .iter()
        .flat_map(|it| &it.members)
        .filter(|it| holders.tops.contains_key(it));
    let is_unserved: HashSet<_> = awaited.map(|it| servers.of(*it).is_unserved).collect();
    Ok(CleanUpSurvey {
        progress: CleanUpProgress {
            derived,
            foreseen: members().map(|it| it.object.uid().clone()).collect(),
            has_more: under_way.len() < units.len() || is_unserved.contains(&true),
            is_unserved: is_unserved == HashSet::from([true]),
        },
        barred: topology
            .indices()
            .filter(|it| staying.is_barred(*it))
            .map(|it| topology[it].object.uid())
            .collect(),
        warnings,
        notes: wording.notes(),
    })
}

fn add(topology: &Topology<'_>, unit: &Unit, included: &mut Included) {
    let root = &topology[unit.root];
    let id = &root.object.id;
    // No wave waits for another here. They only tell when a survey is worth its cost.
    let wave = BuildHasherDefault::<DefaultHasher>::new().hash_one((&id.kind.plural, root.home));
    let role = if root.is_storage() {
        Role::Dependent
    } else {
        Role::Selected
    };
    let inclusion = Inclusion {
        detachment: unit
            .detach
            .and(root.traits.profile.manager)
            .map(|it| &it.detach),
        committed: included.get(&id.uid).is_some_and(|it| it.committed),
        ..Inclusion::root(role, wave.cast_signed())
    };
    included.insert(id.uid.clone(), inclusion);
}

fn removal(wording: &Wording<'_, '_>, holders: &Holders, unit: &Unit) -> Removal {
    let root = &wording.topology[unit.root];
    let how = match (unit.detach, root.traits.profile.manager) {
        (Some(reason), Some(kind)) => How::Detach {
            detachment: &kind.detach,
            finalizers: catalog::detached_finalizers(&kind.detach, &root.object.finalizers),
            why: wording.why_detached(root, reason),
        },
        _ if root.is_storage() || root.object.is_terminating() => How::Await,
        _ => How::Delete,
    };
    let dependents = unit.members.iter().skip(1).map(|it| &wording.topology[*it]);
    let volumes = dependents.filter(|it| it.volume().is_some());
    let members = |is_wanted: &dyn Fn(&Index) -> bool| {
        let wanted = unit.members.iter().filter(|it| is_wanted(it));
        wanted
            .map(|it| wording.topology[*it].object.id.clone())
            .collect()
    };
    Removal {
        destructive: members(&|it| effect(&wording.topology[*it]) >= Some(Effect::DestroysData)),
        holders: members(&|it| holders.tops.contains_key(it)),
        object: root.object.id.clone(),
        how,
        dependents: unit.members.len() - 1,
        volumes: volumes.map(|it| it.object.id.clone()).collect(),
    }
}
