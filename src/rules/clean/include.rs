//! Derives the plan, and gives a survey the part of it that is free to go.

use std::collections::{BTreeSet, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use tokio::time::Instant;

use super::analysis::Analysis;
use super::callers::Callers;
use super::decision::{Decision, stray_budgets};
use super::derived::{Derived, Disarm, How, Removal};
use super::forecast::forecast;
use super::leftovers::Leftovers;
use super::order::Rounds;
use super::records::Records;
use super::topology::{Index, Topology, Vertex};
use super::units::Unit;
use super::wording::Wording;
use super::{coverage, except_namespaces, managers, patches};
use crate::api::Builtin;
use crate::catalog::{self, Effect};
use crate::model::Uid;
use crate::rules::hazard::Forecast;
use crate::rules::managers::{RemoteManager, with_remote_managers};
use crate::rules::select::{Graph, Included, Inclusion, Role};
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
    /// Since when no survey has found anything that is to go and may have a DNS record.
    pub dns_sources_gone_at: Option<Instant>,
}

pub struct CleanUpSurvey<'a> {
    pub progress: CleanUpProgress,
    /// The objects that no write may take along.
    pub barred: HashSet<&'a Uid>,
    pub warnings: Vec<String>,
}

/// Once a step `has_stalled`, the gentle ways give way: a guessed order, and a wait for a disarmed object.
pub fn include<'a>(
    rules: &'a CleanRules,
    graph: &Graph<'a>,
    has_stalled: bool,
    included: &mut Included,
) -> Result<CleanUpSurvey<'a>, Undecided> {
    coverage::require_every_kind(&rules.cleaning, graph.snapshot)?;
    let (analysis, nothing) = (&Analysis::new(rules, graph), BTreeSet::new());
    let Analysis {
        topology,
        servers,
        holders,
        ..
    } = analysis;
    let decision = &Decision::new(analysis, &nothing);
    let Decision {
        staying,
        units,
        going,
        ..
    } = decision;
    coverage::require_volumes(analysis, going)?;

    let wanted = if rules.only_looks { usize::MAX } else { 1 };
    let rounds: Vec<_> = Rounds::new(analysis, units, has_stalled)
        .take(wanted)
        .collect();
    let (derived, warnings) = derive(analysis, decision, &rounds, has_stalled);

    let may_begin = !derived.has_patches() && derived.refusal.is_none();
    let free: HashSet<_> = rounds
        .iter()
        .take(usize::from(may_begin))
        .flatten()
        .collect();
    let busy = rules.busy.iter().filter_map(|it| topology.index_of(it));
    let busy: HashSet<_> = Topology::reach(busy, |it| topology.requirements(it))
        .into_iter()
        .collect();
    let is_under_way = |(place, unit): &(usize, &Unit)| {
        let is_free = free.contains(place) && !unit.members.iter().any(|it| busy.contains(it));
        !rules.only_looks && (is_free || topology[unit.root].object.is_terminating())
    };
    let under_way: Vec<_> = units
        .iter()
        .enumerate()
        .filter(is_under_way)
        .map(|it| it.1)
        .collect();
    for unit in &under_way {
        add(
            topology,
            unit,
            patches::is_released(analysis, unit.root, has_stalled),
            included,
        );
    }
    let awaited = under_way
        .iter()
        .flat_map(|it| &it.members)
        .filter(|it| holders.tops.contains_key(it));
    let is_unserved: HashSet<_> = awaited.map(|it| servers.of(*it).is_unserved).collect();
    Ok(CleanUpSurvey {
        progress: CleanUpProgress {
            derived,
            foreseen: going
                .iter()
                .map(|it| topology[*it].object.uid().clone())
                .collect(),
            has_more: under_way.len() < units.len() || is_unserved.contains(&true),
            is_unserved: is_unserved == HashSet::from([true]),
            dns_sources_gone_at: None,
        },
        barred: topology
            .indices()
            .filter(|it| staying.is_barred(*it))
            .map(|it| topology[it].object.uid())
            .collect(),
        warnings,
    })
}

/// With its warnings.
fn derive(
    analysis: &Analysis<'_>,
    decision: &Decision<'_, '_>,
    rounds: &[Vec<usize>],
    has_stalled: bool,
) -> (Derived, Vec<String>) {
    let Analysis {
        rules,
        topology,
        servers,
        ..
    } = analysis;
    let Decision {
        staying,
        units,
        going,
        circle,
        ..
    } = decision;
    let wording = Wording {
        rules,
        topology,
        servers,
        units,
    };
    let (mut warnings, misspelling) = match rules.only_looks {
        true => except_namespaces::check(&rules.cleaning, topology, units),
        false => Default::default(),
    };
    let roots = units
        .iter()
        .filter(|_| rules.only_looks)
        .map(|it| topology[it.root].object);
    let remote = with_remote_managers(
        topology.snapshot,
        roots,
        |it| rules.had_no_manager(it),
        |_| false,
    );
    let remote = remote
        .into_iter()
        .filter(|it| it.1 == RemoteManager::Likely);
    let without_manager = Vec::from_iter(remote.map(|it| it.0));
    warnings.extend(wording.warnings(&without_manager));
    let budgets = stray_budgets(analysis, staying).into_iter();
    warnings.extend(
        wording.budgets_that_stay(budgets.filter(|it| rules.only_looks && !going.contains(it))),
    );
    let is_collected = |it: &Index| {
        catalog::all(|file| &file.collected).any(|rule| rule.kind.is(&topology[*it].object.id.kind))
    };
    let is_unbound = |it: &&Vertex<'_>| {
        it.is(Builtin::PersistentVolumeClaim)
            && !it.object.is_terminating()
            && !it.needs.iter().any(|it| topology[*it].is_storage())
    };
    let removals = |round: &Vec<usize>| {
        let removal = |it: &usize| removal(analysis, &wording, &units[*it], has_stalled);
        round.iter().map(removal).collect()
    };
    let (leftovers, disarmed) = (
        Leftovers::new(analysis, decision),
        patches::to_disarm(analysis, decision),
    );
    let ending = || {
        let all = topology
            .indices()
            .filter(|it| going.contains(it) || disarmed.contains(it));
        all.map(|it| &topology[it])
    };
    let mut records = Records::of(topology, ending());
    let mut left_outside = leftovers.other_clusters();
    left_outside.append(&mut records.left);
    let finalized = units.iter().flat_map(|unit| {
        unit.members
            .iter()
            .filter(|it| **it != unit.root || unit.detach.is_none())
    });
    let names = |workloads: &Vec<Index>| {
        let installations = workloads
            .iter()
            .filter_map(|it| topology[*it].installation());
        installations.flat_map(|it| it.workloads.clone()).collect()
    };
    let derived = Derived {
        controllers_down: finalized
            .flat_map(|it| &servers.of(*it).down)
            .map(names)
            .collect(),
        pauses: managers::pauses(rules, topology, units),
        retains: patches::to_retain(analysis),
        disarms: disarmed
            .iter()
            .filter_map(|it| Disarm::of(&topology[*it]))
            .collect(),
        stand_ins: ending().filter_map(Disarm::of).collect(),
        rounds: rounds.iter().map(removals).collect(),
        callers: Callers::of(analysis, decision),
        left_behind: leftovers.left_behind(),
        left_outside,
        without_manager,
        records,
        unbound_claims: ending()
            .filter(is_unbound)
            .map(|it| it.object.id.clone())
            .collect(),
        may_be_collected: topology
            .indices()
            .filter(is_collected)
            .any(|it| staying.is_barred(it) && analysis.covers(it)),
        forecast: match rules.only_looks {
            true => forecast(analysis, decision),
            false => Forecast::default(),
        },
        refusal: misspelling
            .or_else(|| circle.as_ref().map(|it| wording.impossible_order(it)))
            .or_else(|| managers::refusal(&rules.cleaning, topology, units)),
    };
    (derived, warnings)
}

fn add(topology: &Topology<'_>, unit: &Unit, is_released: bool, included: &mut Included) {
    let root = &topology[unit.root];
    let id = &root.object.id;
    // No wave waits for another here. They only tell when a survey is worth its cost.
    let wave = BuildHasherDefault::<DefaultHasher>::new().hash_one((&id.kind.plural, root.home));
    let role = if root.is_storage() || is_released {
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

fn removal(
    analysis: &Analysis<'_>,
    wording: &Wording<'_, '_>,
    unit: &Unit,
    has_stalled: bool,
) -> Removal {
    let root = &wording.topology[unit.root];
    let how = match (unit.detach, root.traits.profile.manager) {
        (Some(reason), Some(kind)) => How::Detach {
            detachment: &kind.detach,
            finalizers: catalog::detached_finalizers(&kind.detach, &root.object.finalizers),
            why: wording.why_detached(root, reason),
        },
        _ if root.is_storage() || root.object.is_terminating() => How::Await,
        _ if patches::is_released(analysis, unit.root, has_stalled) => How::AwaitRelease,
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
        destructive: members(&|it| wording.topology[*it].effect() >= Some(Effect::DestroysData)),
        holders: members(&|it| analysis.holders.tops.contains_key(it)),
        object: root.object.id.clone(),
        how,
        dependents: unit.members.len() - 1,
        volumes: volumes.map(|it| it.object.id.clone()).collect(),
    }
}
