//! What stays and what goes, under one `also_delete`.

use std::collections::{BTreeSet, HashSet};

use super::analysis::Analysis;
use super::keep_reasons::Judge;
use super::staying::Staying;
use super::topology::Index;
use super::units::{Builder, Circle, Unit};
use crate::api::Builtin;

pub struct Decision<'t, 'a> {
    pub judge: Judge<'t, 'a>,
    pub staying: Staying<'t, 'a>,
    pub units: Vec<Unit>,
    pub circle: Option<Circle>,
    /// The members of all units.
    pub going: HashSet<Index>,
}

impl<'t, 'a> Decision<'t, 'a> {
    /// `supposed` are kinds that count as named in `also_delete`.
    pub fn new(analysis: &'t Analysis<'a>, supposed: &'t BTreeSet<String>) -> Self {
        let judge = Judge::new(analysis, supposed);
        let derive = |keeps_the_network| {
            let staying = Staying::new(analysis, &judge, keeps_the_network);
            let builder = Builder {
                rules: analysis.rules,
                topology: &analysis.topology,
                servers: &analysis.servers,
                staying: &staying,
                holders: &analysis.holders,
                // An owner would make its budget again.
                budgets: (stray_budgets(analysis, &staying).into_iter())
                    .filter(|it| analysis.topology[*it].owners.is_empty())
                    .collect(),
            };
            let (units, circle) = builder.units();
            (staying, units, circle)
        };
        // The network holds nothing outside, so it may stay if it cannot go last.
        let (staying, units, circle) = match derive(false) {
            (.., Some(_)) => derive(true),
            ordered => ordered,
        };
        Self {
            going: units.iter().flat_map(|it| &it.members).copied().collect(),
            judge,
            staying,
            units,
            circle,
        }
    }
}

/// The budgets that nothing else deletes before Terraform's node pools are drained, and that guard
/// nothing that stays. A vendor's own never block that.
pub fn stray_budgets(analysis: &Analysis<'_>, staying: &Staying<'_, '_>) -> BTreeSet<Index> {
    let topology = &analysis.topology;
    let nodes = topology
        .indices()
        .filter(|it| topology[*it].is(Builtin::Node) && analysis.covers(*it));
    let is_stray = |it: &Index| {
        topology[*it].is(Builtin::PodDisruptionBudget)
            && topology[*it].home != Some("kube-system")
            && !staying.is_barred(*it)
            && analysis.afterwards.deleted_by(*it).is_none()
    };
    nodes
        .flat_map(|it| &topology[it].blocked_by)
        .copied()
        .filter(is_stray)
        .collect()
}
