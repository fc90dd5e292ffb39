//! What must stay. An object is *barred* if no delete may take it, which bars its owners too. It is
//! *kept* if it must also go on working, which keeps what it owns, needs and is served by.

use std::collections::{HashMap, HashSet};

use super::analysis::Analysis;
use super::holders::{Holders, is_at_rest, makers};
use super::keep_reasons::Judge;
use super::servers::Servers;
use super::storage::System;
use super::topology::{Index, Topology};
use super::traits::KindDetails;
use crate::api::{Builtin, is_builtin_group};
use crate::catalog::Effect;
use crate::config::Data;
use crate::helm::hooks::PreDelete;
use crate::rules::CleanRules;
use crate::rules::leftover::KeepReason;

pub struct Staying<'t, 'a> {
    topology: &'t Topology<'a>,
    servers: &'t Servers,
    rules: &'a CleanRules,
    pub keep_reasons: HashMap<Index, KeepReason>,
    /// For each barred object, the one with a reason that it comes down to.
    origins: Vec<Option<Index>>,
    is_kept: Vec<bool>,
    /// Databases that go though their claims stay.
    given_up: HashSet<Index>,
}

impl<'t, 'a> Staying<'t, 'a> {
    pub fn new(analysis: &'t Analysis<'a>, judge: &Judge<'_, 'a>, keeps_the_network: bool) -> Self {
        let Analysis {
            rules,
            topology,
            servers,
            holders,
            systems,
            ..
        } = analysis;
        let mut staying = Self {
            topology,
            servers,
            rules,
            keep_reasons: HashMap::new(),
            origins: vec![None; topology.vertices.len()],
            is_kept: vec![false; topology.vertices.len()],
            given_up: (holders.users.values().flatten().copied())
                .filter(|it| rules.cleaning.data == Data::Keep && judge.is_given_up(*it))
                .collect(),
        };
        let keep_reasons = topology
            .indices()
            .filter_map(|it| Some((judge.keep_reason(it)?, it)));
        let mut keep_reasons: Vec<_> = keep_reasons.collect();
        // The weightiest ground explains an object that several would hold back.
        keep_reasons.sort();
        staying.keep_reasons.extend(
            keep_reasons
                .iter()
                .map(|(keep_reason, index)| (*index, keep_reason.clone())),
        );
        for (keep_reason, index) in keep_reasons {
            match keep_reason.keeps() {
                true => staying.keep(index, index),
                false => staying.bar(index, index),
            }
            if keep_reason == KeepReason::OutOfBounds {
                let belongings = Topology::reach([index], |it| topology[it].owns.clone());
                belongings.into_iter().for_each(|it| staying.bar(it, index));
            }
        }
        staying.keep_what_hooks_use(judge);
        for &top in holders.tops.values().flatten() {
            if topology[top].object.is_container() || topology[top].is(Builtin::Node) {
                staying.keep_for(top, KeepReason::TakesAStep);
            }
        }
        staying.keep_blocked(holders);
        staying.keep_webhook_backends();
        staying.keep_blocked(holders);
        for System {
            volumes, objects, ..
        } in systems
        {
            if volumes
                .iter()
                .any(|it| staying.is_barred(*it) || is_at_rest(&topology[*it]))
            {
                objects
                    .iter()
                    .for_each(|it| staying.keep_for(*it, KeepReason::StoresAVolume));
            }
        }
        staying.keep_blocked(holders);
        staying.keep_a_node(holders);
        let serves_something = keeps_the_network
            || holders.tops.keys().any(|it| staying.is_kept(*it))
            || staying
                .keep_reasons
                .values()
                .any(|it| matches!(it, KeepReason::Uninstall(_) | KeepReason::RunsThis));
        for index in topology
            .indices()
            .filter(|it| serves_something && topology[*it].is_network())
        {
            staying
                .keep_reasons
                .entry(index)
                .or_insert(KeepReason::Network);
            staying.bar(index, index);
        }
        staying.keep_blocked(holders);
        staying
    }

    pub fn origin(&self, index: Index) -> Option<Index> {
        self.origins[index]
    }

    /// Itself if it has a reason of its own, and else the object for whose sake it stays.
    pub fn explained_by(&self, index: Index) -> Index {
        let other = self.origins[index].filter(|_| !self.keep_reasons.contains_key(&index));
        other.unwrap_or(index)
    }

    pub fn is_barred(&self, index: Index) -> bool {
        self.origins[index].is_some()
    }

    pub fn is_kept(&self, index: Index) -> bool {
        self.is_kept[index]
    }

    fn bar(&mut self, index: Index, origin: Index) {
        let (topology, mut pending) = (self.topology, vec![index]);
        while let Some(index) = pending.pop() {
            if self.origins[index].is_none() {
                self.origins[index] = Some(origin);
                let vertex = &topology[index];
                // A manager that goes with an owner cannot be detached.
                let is_bound = |it: &&Index| {
                    topology[**it].cascades && makers(topology, **it).next().is_some()
                };
                pending.extend(vertex.owners.iter().chain(&vertex.containers));
                pending.extend(vertex.appliers.iter().filter(is_bound));
            }
        }
    }

    fn keep(&mut self, index: Index, origin: Index) {
        let mut pending = vec![index];
        while let Some(index) = pending.pop() {
            if !std::mem::replace(&mut self.is_kept[index], true) {
                self.bar(index, origin);
                let (vertex, service) = (&self.topology[index], self.servers.of(index));
                // The network's own workloads find other nodes.
                let may_move = self.keep_reasons.get(&origin) == Some(&KeepReason::Network);
                let needed = self.topology.requirements(index);
                pending.extend(
                    needed.filter(|it| !(may_move && self.topology[*it].is(Builtin::Node))),
                );
                pending.extend(&vertex.keeps);
                pending.extend(service.workloads.iter().chain(&service.suspects));
                // What a manager in another namespace applied is ours to delete, or to refuse.
                if self.rules.cleaning.covers(vertex.home) {
                    pending.extend(&vertex.applies);
                }
            }
        }
    }

    fn keep_for(&mut self, index: Index, keep_reason: KeepReason) {
        self.keep_reasons.entry(index).or_insert(keep_reason);
        self.keep(index, index);
    }

    /// A holder stays if anything that must go with it stays, and may then keep others.
    fn keep_blocked(&mut self, holders: &Holders) {
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for (&holder, tops) in &holders.tops {
                let users = holders.users.get(&holder).into_iter().flatten();
                let sets = self.topology[holder]
                    .makers
                    .iter()
                    .filter(|it| self.topology[**it].manager().is_some());
                // An owner that runs its controller is no top, and would still make it again.
                let above = Topology::reach(tops.iter().copied(), |it| makers(self.topology, it));
                let mut all = [&holder].into_iter().chain(&above).chain(users).chain(sets);
                let Some(origin) = all.find_map(|it| self.origins[*it]) else {
                    continue;
                };
                let is_only_for_data = self.keep_reasons.get(&origin) == Some(&KeepReason::Data);
                // An operator may delete the claims of a database that it is told to delete.
                let is_database = |it: &&Index| match self.topology[**it].effect() {
                    Some(effect) => effect > Effect::FreesInfrastructure,
                    None => !is_builtin_group(&self.topology[**it].object.id.kind.group),
                };
                let databases: Vec<_> = holders
                    .users
                    .get(&holder)
                    .into_iter()
                    .flatten()
                    .filter(is_database)
                    .filter(|it| !(is_only_for_data && self.given_up.contains(it)))
                    .collect();
                for &index in tops.iter().chain([&holder]).chain(databases) {
                    has_changed |= !self.is_kept[index];
                    self.keep(index, origin);
                }
            }
        }
    }

    fn keep_what_hooks_use(&mut self, judge: &Judge<'_, '_>) {
        let topology = self.topology;
        for (release, pod) in judge.hook_pods() {
            let is_used = |it: &Index| {
                let id = &topology[*it].object.id;
                let namespace = id.namespace.as_deref().unwrap_or_default();
                let is_mounted =
                    || pod.namespace == namespace && pod.claims.iter().any(|it| **it == *id.name);
                (topology[*it].is(Builtin::Service) && pod.may_call(namespace, &id.name))
                    || (topology[*it].is(Builtin::PersistentVolumeClaim) && is_mounted())
            };
            for index in topology.indices().filter(is_used) {
                self.keep_for(index, KeepReason::UsedByHook(release.clone()));
            }
        }
    }

    fn keep_webhook_backends(&mut self) {
        let topology = self.topology;
        for vertex in &topology.vertices {
            // Nothing that an uninstall does asks for metrics.
            let details = vertex
                .details()
                .filter(|_| !vertex.object.id.name.ends_with("metrics.k8s.io"));
            let Some(KindDetails::Calls(calls)) = details else {
                continue;
            };
            for index in calls
                .iter()
                .flat_map(|it| topology.named(&it.namespace, &it.service))
            {
                let service = &topology[index];
                if let Some(release) = service.traits.release.as_deref()
                    && service.is(Builtin::Service)
                    && service.appliers.is_empty()
                {
                    self.keep_for(index, KeepReason::Uninstall(release.clone()));
                }
            }
        }
    }

    /// If no node that takes any pod would be left, hooks could not run and DNS could not move.
    fn keep_a_node(&mut self, holders: &Holders) {
        let topology = self.topology;
        let runs_a_hook =
            |it: &Option<PreDelete>| it.as_ref().is_some_and(|it| !it.accounts.is_empty());
        let hooked = self
            .rules
            .releases
            .iter()
            .find(|it| runs_a_hook(&it.1.pre_delete));
        let is_open = |it: &Index| {
            matches!(
                topology[*it].details(),
                Some(KindDetails::Node {
                    takes_any_pod: true,
                    ..
                })
            ) && !topology[*it].object.is_terminating()
        };
        let open: Vec<_> = topology.indices().filter(is_open).collect();
        let stays = |it: &Index| self.is_barred(*it) || topology[*it].makers.is_empty();
        if open.iter().any(stays) {
            return;
        }
        let network = topology.indices().filter(|it| topology[*it].is_network());
        let beneath = Topology::reach(network, |it| topology.requirements(it));
        if let Some(node) = beneath.into_iter().find(|it| open.contains(it)) {
            self.keep_for(node, KeepReason::Network);
        } else if let (Some((release, _)), Some(node)) = (hooked, open.first()) {
            self.keep_for(*node, KeepReason::Uninstall(release.clone()));
        }
        self.keep_blocked(holders);
    }
}
