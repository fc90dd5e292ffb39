//! Looks ahead at the rest of the destroy, and finds the narrowest `also_delete` that gets it through.

use std::collections::{BTreeMap, BTreeSet};

use super::analysis::Analysis;
use super::decision::Decision;
use super::losses::losses;
use super::topology::Index;
use crate::api::Builtin;
use crate::rules::hazard::{Danger, DeletedBy, Forecast, Hazard};
use crate::rules::leftover::KeepReason;

pub fn forecast(analysis: &Analysis<'_>, decision: &Decision<'_, '_>) -> Forecast {
    let (hazards, mut more) = Foresight { analysis, decision }.hazards();
    let (mut unavoidable, mut kinds) = (hazards.clone(), BTreeSet::new());
    // What one kind held back may be held back by a second.
    while !more.is_subset(&kinds) {
        kinds.append(&mut more);
        let decision = &Decision::new(analysis, &kinds);
        (unavoidable, more) = Foresight { analysis, decision }.hazards();
    }
    if !kinds.is_empty() {
        kinds.extend(
            analysis
                .rules
                .cleaning
                .also_delete
                .iter()
                .map(ToString::to_string),
        );
    }
    Forecast {
        hazards,
        also_delete: kinds,
        unavoidable,
    }
}

struct Foresight<'t, 'a> {
    analysis: &'t Analysis<'a>,
    decision: &'t Decision<'t, 'a>,
}

impl Foresight<'_, '_> {
    /// With the kinds to name next.
    fn hazards(&self) -> (Vec<Hazard>, BTreeSet<String>) {
        let (
            Analysis {
                topology, holders, ..
            },
            decision,
        ) = (self.analysis, self.decision);
        let (mut found, mut kinds) = (BTreeMap::new(), BTreeSet::new());
        let mut add = |danger: Danger, index: Index, billing: Option<Index>| {
            let id = &topology[index].object.id;
            let hazard = found
                .entry((danger.clone(), id.kind.to_string()))
                .or_insert(Hazard {
                    danger,
                    objects: BTreeSet::new(),
                    billing: BTreeSet::new(),
                });
            hazard.objects.insert(id.clone());
            hazard
                .billing
                .extend(billing.map(|it| topology[it].object.id.clone()));
        };
        for (index, loss) in losses(self.analysis, decision) {
            add(Danger::LosesData(loss), index, None);
        }
        for &index in holders
            .tops
            .keys()
            .filter(|it| !decision.going.contains(it))
        {
            let origin = decision.staying.explained_by(index);
            let reason = decision.staying.keep_reasons.get(&origin);
            // Under `keep`, a line never names a kind that may hold data.
            let has_a_cure = reason.is_some_and(KeepReason::asks_for_also_delete);
            let hang = self.hang(index, has_a_cure);
            let bills = reason
                .is_some_and(|it| self.bills(index, it))
                .then_some(origin);
            if has_a_cure && (hang.is_some() || bills.is_some()) {
                kinds.insert(topology[origin].object.id.kind.to_string());
            }
            hang.into_iter().for_each(|it| add(it, index, None));
            bills
                .into_iter()
                .for_each(|it| add(Danger::KeepsBilling, it, Some(index)));
        }
        for &index in &decision.going {
            if let Some(refusal) = topology[index].traits.refusal {
                add(Danger::Refused(&refusal.remedy), index, None);
            }
        }
        (found.into_values().collect(), kinds)
    }

    /// Whether it is a load balancer or a node that stays, though nobody asked for that.
    fn bills(&self, index: Index, reason: &KeepReason) -> bool {
        let vertex = &self.analysis.topology[index];
        let has_load_balancer = vertex.addresses().is_some()
            && (vertex.is(Builtin::Service) || vertex.finalizers().next().is_some());
        let has_nodes = vertex.traits.profile.makes_nodes && !vertex.is(Builtin::Node);
        self.analysis.covers(index)
            && match reason {
                KeepReason::NotPermitted | KeepReason::MayHoldData => {
                    has_load_balancer || has_nodes
                }
                KeepReason::Unapproved => !vertex.is_storage(),
                KeepReason::UsedByHook(_) => {
                    has_load_balancer && self.analysis.afterwards.deleted_by(index).is_none()
                }
                _ => false,
            }
    }

    /// Terraform's edges cannot be seen. Where a line can settle it, the doubt is enough.
    fn hang(&self, index: Index, has_a_cure: bool) -> Option<Danger> {
        let Analysis {
            topology,
            servers,
            afterwards,
            ..
        } = self.analysis;
        let (vertex, served_by) = (&topology[index], servers.of(index));
        let by = afterwards.deleted_by(index)?;
        let finalizer = vertex
            .finalizers()
            .next()
            .filter(|_| !vertex.is_storage())?;
        let is_namespace = matches!(by, DeletedBy::Resource(it) if Builtin::Namespace.is(&it.kind));
        let controllers = served_by.workloads.iter().chain(&served_by.suspects);
        let mut controllers_go = controllers.filter_map(|it| afterwards.deleted_by(*it));
        let is_left_to_hook = self.decision.judge.hook_for(index).is_some();
        let hangs = served_by.is_unserved
            || controllers_go.any(|it| has_a_cure || is_namespace || it == by);
        (hangs && !is_left_to_hook).then(|| Danger::Hangs {
            by: by.clone(),
            finalizer: finalizer.into(),
        })
    }
}
