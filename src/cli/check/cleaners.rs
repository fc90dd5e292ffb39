//! The rules for `teardown_cluster`: it goes before the releases, and empties only a cluster that
//! goes with it.

use std::collections::{BTreeMap, HashMap};

use super::clusters::Clusters;
use super::graph::FirstToNeed;
use super::instance::{CleanerScope, CleanerSettings};
use super::known::STORAGE_DRIVER;
use super::problem::{Consent, Doubt, OrderFault, Problem};
use super::reach::Reach;
use super::recipes::kinds_of;
use super::stack::{Stack, StackResource, StackRole};
use crate::api::{Glob, Kind, qualified};
use crate::catalog::{self, Effect, kinds};

pub struct Cleaners<'a, 'b> {
    stack: &'a Stack,
    clusters: &'b Clusters<'a>,
    /// Any other spares objects in the namespaces left out, and those in none, so it guards nothing.
    of_whole_clusters: Vec<Cleaner<'a>>,
    /// The place of the last of these that goes before each node.
    last_before: FirstToNeed<usize>,
    /// The place of the last that may be in each cluster. `None` is for those that may be in any.
    last_in: HashMap<Option<usize>, usize>,
    problems: Vec<Problem<'a>>,
}

struct Cleaner<'a> {
    resource: &'a StackResource,
    needs: Reach,
    /// The releases that it does not go before. Those that depend on it are apart: no edge helps them.
    missed: BTreeMap<(bool, Option<Doubt>), Vec<&'a StackResource>>,
}

impl<'a, 'b> Cleaners<'a, 'b> {
    pub fn new(stack: &'a Stack, clusters: &'b Clusters<'a>) -> Self {
        let all = || stack.with_role(StackRole::Cleaner);
        let whole = all().filter(|it| whole_cleanings(it).next().is_some());
        let whole = Vec::from_iter(whole);
        let places = whole.iter().enumerate().map(|(place, it)| (it.id, place));
        let mut last_in = HashMap::new();
        for (place, cleaner) in whole.iter().enumerate() {
            let homes = clusters.homes(cleaner);
            let homes = homes
                .iter()
                .copied()
                .map(Some)
                .chain(homes.is_empty().then_some(None));
            last_in.extend(homes.map(|home| (home, place)));
        }
        Self {
            last_in,
            stack,
            clusters,
            last_before: stack.graph.first_to_need(places.rev()),
            of_whole_clusters: whole
                .into_iter()
                .map(|resource| Cleaner {
                    resource,
                    needs: stack.graph.needs(resource.id),
                    missed: BTreeMap::new(),
                })
                .collect(),
            problems: all()
                .filter_map(|it| too_wide(it, stack, clusters))
                .collect(),
        }
    }

    /// Takes a release that has no guard, with its well-known controllers. True if a
    /// `teardown_cluster` stands in for the guard, well placed or not.
    pub fn answer_for(&mut self, release: &'a StackResource, controllers: &[&'a str]) -> bool {
        let graph = &self.stack.graph;
        let all = &mut self.of_whole_clusters;
        let is_nearby = |place: &usize| !self.clusters.are_apart(all[*place].resource, release);
        let place = match self.last_before.of(release.id) {
            Some(place) if is_nearby(&place) => Some(place),
            Some(_) => (0..all.len())
                .filter(is_nearby)
                .max_by_key(|it| all[*it].needs.has(release.id)),
            None => match self.clusters.homes(release) {
                homes if homes.is_empty() => all.len().checked_sub(1),
                homes => {
                    let homes = homes.iter().copied().map(Some).chain([None]);
                    homes.filter_map(|it| self.last_in.get(&it).copied()).max()
                }
            },
        };
        let Some(cleaner) = place.map(|place| &mut all[place]) else {
            return false;
        };
        let by = cleaner.resource;
        if !cleaner.needs.has(release.id) {
            if !self.clusters.are_together(by, release) {
                return false;
            }
            let reversed = graph.needs(release.id).has(by.id);
            let hidden = !reversed && graph.may_need(by.id, release.id);
            let doubt = (hidden.then_some(Doubt::Locals))
                .or(controllers.is_empty().then_some(Doubt::WhatItRuns));
            let missed = cleaner.missed.entry((reversed, doubt));
            missed.or_default().push(release);
        }
        for controller in controllers {
            if let Some(lacking) = whole_cleanings(by).find_map(|it| lacking(it, controller)) {
                self.problems.push(Problem {
                    subject: release,
                    cause: OrderFault::Spared {
                        controller,
                        by,
                        lacking,
                    },
                    doubt: Some(Doubt::WhatExists),
                });
            }
        }
        true
    }

    pub fn go_before(&self, release: &StackResource) -> bool {
        self.last_before.of(release.id).is_some()
    }

    pub fn into_problems(mut self) -> Vec<Problem<'a>> {
        for cleaner in self.of_whole_clusters {
            for ((_, doubt), releases) in cleaner.missed {
                self.problems.push(Problem {
                    subject: cleaner.resource,
                    cause: OrderFault::LateCleaner(releases),
                    doubt,
                });
            }
        }
        self.problems
    }
}

fn whole_cleanings(cleaner: &StackResource) -> impl Iterator<Item = &CleanerSettings> {
    let cleanings = cleaner.enabled().map(|instance| &instance.cleaning);
    cleanings.filter(|it| it.scope == CleanerScope::WholeCluster)
}

fn too_wide<'a>(
    cleaner: &'a StackResource,
    stack: &Stack,
    clusters: &Clusters,
) -> Option<Problem<'a>> {
    (cleaner.enabled()).find(|it| it.cleaning.scope != CleanerScope::SomeNamespaces)?;
    let (cause, doubt) = match clusters.is_owned(cleaner) {
        Some(false) => (OrderFault::WideOnForeignCluster, None),
        // To destroy a module that has nothing else is to ask for the clean-up, as in the root.
        _ if stack.shares_a_module(cleaner) => (OrderFault::WideInModule, None),
        None => (OrderFault::WideOnForeignCluster, Some(Doubt::Owner)),
        Some(true) => return None,
    };
    Some(Problem {
        subject: cleaner,
        cause,
        doubt,
    })
}

/// What `cleaning` would have to say before it deleted the controller's objects.
fn lacking(cleaning: &CleanerSettings, controller: &str) -> Option<Consent> {
    if controller == STORAGE_DRIVER {
        return (!cleaning.deletes_data).then_some(Consent::DeleteData);
    }
    let its_kinds = kinds_of(controller);
    let is_gitops = catalog::all(|file| &file.managers).any(|manager| {
        let (plural, group) = manager.kind.plural_and_group();
        its_kinds
            .iter()
            .any(|kind| Glob::new(kind).matches(&qualified(plural, group)))
    });
    // A manager is deleted or detached, whatever the arguments say.
    if is_gitops {
        return None;
    }
    let is_named = cleaning
        .also_delete
        .iter()
        .any(|named| named == "*" || its_kinds.iter().any(|kind| Glob::new(kind).matches(named)));
    match its_kinds
        .iter()
        .filter_map(|kind| kinds::effect(&Kind::named(kind)))
        .max()
    {
        Some(Effect::FreesInfrastructure) => None,
        Some(Effect::DestroysData) => (!cleaning.deletes_data).then_some(Consent::DeleteData),
        _ => (!is_named).then_some(Consent::AlsoDelete),
    }
}
