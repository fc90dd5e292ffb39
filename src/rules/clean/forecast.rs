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
        let mut offers = BTreeMap::new();
        for &index in holders
            .tops
            .keys()
            .filter(|it| !decision.going.contains(it))
        {
            let lacking = self.lacks_permission(index);
            let cure = lacking.filter(|it| {
                let kind = topology[*it].object.id.kind.to_string();
                *offers.entry(kind).or_insert_with(|| self.may_offer(*it))
            });
            let hang = self.hang(index, cure.is_some());
            let bills = lacking.filter(|it| self.bills_for(index, *it));
            kinds.extend(
                cure.filter(|_| hang.is_some() || bills.is_some())
                    .map(|it| topology[it].object.id.kind.to_string()),
            );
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

    /// The object that `also_delete` would have to name, if that is why this one stays.
    fn lacks_permission(&self, index: Index) -> Option<Index> {
        use KeepReason::*;
        let staying = &self.decision.staying;
        let origin = staying.explained_by(index);
        let vertex = &self.analysis.topology[origin];
        let is_storage = vertex.is_storage() || vertex.is(Builtin::PersistentVolumeClaim);
        let reason = staying.keep_reasons.get(&origin)?;
        (matches!(reason, NotPermitted | MayHoldData | Data) && !is_storage).then_some(origin)
    }

    /// Under `keep`, a line names a kind with data only if Terraform deletes all of it in any case.
    fn may_offer(&self, index: Index) -> bool {
        let Analysis {
            topology,
            afterwards,
            ..
        } = self.analysis;
        let mut of_its_kind = topology.indices().filter(|it| {
            topology[*it]
                .object
                .id
                .kind
                .is(&topology[index].object.id.kind)
                && self.analysis.covers(*it)
        });
        of_its_kind.all(|it| {
            let reason = self.decision.judge.lacking_permission(it);
            matches!(reason, None | Some(KeepReason::NotPermitted))
                || afterwards.deleted_by(it).is_some()
        })
    }

    /// What is kept for a database's data is kept on purpose.
    fn bills_for(&self, index: Index, origin: Index) -> bool {
        let vertex = &self.analysis.topology[index];
        let has_load_balancer = vertex.addresses().is_some()
            && (vertex.is(Builtin::Service) || vertex.finalizers().next().is_some());
        let has_nodes = vertex.traits.profile.makes_nodes && !vertex.is(Builtin::Node);
        (has_load_balancer || has_nodes)
            && self.analysis.covers(index)
            && self.decision.staying.keep_reasons.get(&origin) != Some(&KeepReason::Data)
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
