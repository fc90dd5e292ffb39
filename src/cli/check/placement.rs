//! The rules for guards and anchors: a guard goes before its release, and an anchor after it.

use std::collections::HashSet;

use super::cleaners::Cleaners;
use super::clusters::Clusters;
use super::graph::{Id, Reach};
use super::instance::{Instance, ReleaseName};
use super::known::{STORAGE_DRIVER, STORAGE_DRIVER_CHARTS};
use super::problem::{Cause, Doubt, Problem};
use super::recipes::Drainers;
use super::stack::{Hints, Resource, Role, Stack};
use crate::plan::catalog::controllers;

pub fn find<'a>(stack: &'a Stack, clusters: &Clusters<'a>, hints: &'a Hints) -> Vec<Problem<'a>> {
    let mut rules = Rules {
        stack,
        clusters,
        drainers: Drainers::new(stack),
        guarded: HashSet::new(),
        problems: Vec::new(),
    };
    stack
        .with_role(Role::Guard)
        .for_each(|guard| rules.guard(guard));
    stack
        .with_role(Role::Anchor)
        .for_each(|anchor| rules.anchor(anchor));
    rules.unmatched_entries();
    let mut cleaners = Cleaners::new(stack, clusters);
    stack
        .with_role(Role::Release)
        .for_each(|release| rules.release(release, hints, &mut cleaners));
    rules.problems.extend(cleaners.into_problems());
    rules.problems
}

struct Rules<'a, 'b> {
    stack: &'a Stack,
    clusters: &'b Clusters<'a>,
    /// The addresses of the release instances that something drains, well placed or not.
    guarded: HashSet<&'a str>,
    drainers: Drainers<'a>,
    problems: Vec<Problem<'a>>,
}

impl<'a> Rules<'a, '_> {
    fn guard(&mut self, guard: &'a Resource) {
        let needs = self.stack.graph.needs(guard.id);
        let mut reported = HashSet::new();
        for instance in guard.enabled() {
            let Some(name) = &instance.release else {
                self.mark_all_guarded(&needs);
                continue;
            };
            let Some(release) = self.release_named(name, guard, |it| needs.has(it.id)) else {
                let namesake = self.stack.with_role(Role::Release).find(|release| {
                    needs.has(release.id) && names(release).any(|other| other.name == name.name)
                });
                if let Some(release) = namesake.filter(|release| reported.insert(release.id)) {
                    self.mark_guarded(release, |other| other.name == name.name);
                    self.report(guard, Cause::WrongNamespace(release), None);
                }
                continue;
            };
            self.mark_guarded(release, |other| other == name);
            let has_keys = |it: &Resource| {
                it.instances
                    .iter()
                    .filter(|it| it.keys.last().is_some_and(Option::is_some))
                    .count()
                    > 1
            };
            if needs.has(release.id) && has_keys(release) && reported.insert(release.id) {
                self.report(guard, Cause::SharedGuard(release), Some(Doubt::Targeting));
            }
            if !needs.has(release.id) && reported.insert(release.id) {
                self.report(
                    guard,
                    Cause::LateGuard(release),
                    self.doubt(guard.id, release.id),
                );
            }
        }
        // A release whose own name is not known yet can only be matched by its edge.
        let unnamed = self
            .releases_in(&needs)
            .filter(|instance| instance.release.is_none());
        if guard.enabled().next().is_some() {
            self.guarded
                .extend(unnamed.map(|instance| instance.address.as_str()));
        }
    }

    /// Such a step waits for nothing. A name that is not known yet may be any.
    fn unmatched_entries(&mut self) {
        let instances = self
            .stack
            .with_role(Role::Release)
            .flat_map(|it| &it.instances);
        let names = instances.map(|it| it.release.as_ref().map(|it| (&it.namespace, &it.name)));
        let Some(names) = names.collect::<Option<HashSet<_>>>() else {
            return;
        };
        for resource in &self.stack.resources {
            let mut entries = resource
                .enabled()
                .flat_map(|it| &it.steps)
                .flat_map(|it| &it.releases);
            if entries.any(|it| !names.contains(&(&it.namespace, &it.name))) {
                self.report(resource, Cause::NoSuchRelease, None);
            }
        }
    }

    fn mark_guarded(&mut self, release: &'a Resource, is_meant: impl Fn(&ReleaseName) -> bool) {
        let meant = release
            .instances
            .iter()
            .filter(|it| it.release.as_ref().is_some_and(&is_meant));
        self.guarded
            .extend(meant.map(|instance| instance.address.as_str()));
    }

    /// With no name to go by, any release that it depends on may be the one that it drains.
    fn mark_all_guarded(&mut self, needs: &Reach) {
        let instances = self.releases_in(needs);
        self.guarded
            .extend(instances.map(|instance| instance.address.as_str()));
    }

    fn anchor(&mut self, anchor: &'a Resource) {
        let graph = &self.stack.graph;
        if anchor
            .instances
            .iter()
            .all(|instance| instance.steps.is_empty())
        {
            return self.bare_anchor(anchor);
        }
        let mut reported = HashSet::new();
        let mut drained = false;
        for step in anchor.enabled().flat_map(|instance| &instance.steps) {
            drained |= !step.only_waits;
            // After a step that deletes, a wait has something to wait for in either place.
            for name in step.releases.iter().filter(|_| !drained) {
                let goes_first = |release: &Resource| graph.needs(release.id).has(anchor.id);
                let release = self.release_named(name, anchor, goes_first);
                if let Some(release) =
                    release.filter(|it| !goes_first(it) && reported.insert(it.id))
                {
                    let doubt = self.doubt(release.id, anchor.id);
                    self.report(anchor, Cause::EarlyAnchor(release), doubt);
                }
            }
        }
        if drained {
            self.mark_all_guarded(&graph.needs(anchor.id));
        }
    }

    /// An anchor with no steps is only an edge, so it needs something at both ends.
    fn bare_anchor(&mut self, anchor: &'a Resource) {
        let graph = &self.stack.graph;
        let others = || {
            self.stack
                .managed
                .iter()
                .copied()
                .filter(|id| *id != anchor.id)
        };
        let (needs, may_need) = (graph.needs(anchor.id), graph.may_need(anchor.id));
        if !others().any(|id| needs.has(id)) {
            let doubt = others().any(|id| may_need.has(id)).then_some(Doubt::Locals);
            self.report(anchor, Cause::HoldsNothing, doubt);
        } else if !others().any(|id| graph.needs(id).has(anchor.id)) {
            let doubt = others().find_map(|id| self.doubt(id, anchor.id));
            self.report(anchor, Cause::HoldsForNobody, doubt);
        }
    }

    fn release(
        &mut self,
        release: &'a Resource,
        hints: &'a Hints,
        cleaners: &mut Cleaners<'a, '_>,
    ) {
        let (guarded, instances): (Vec<_>, Vec<_>) =
            (release.instances.iter()).partition(|it| self.guarded.contains(it.address.as_str()));
        let mut seen = HashSet::new();
        for instance in guarded {
            if let Some(controller) = controller(instance, hints)
                && let Some(problem) = self.drainers.lacking(release, instance, controller)
                && seen.insert(controller)
            {
                match cleaners.go_before(release) {
                    true => _ = cleaners.answer_for(release, &[controller]),
                    false => self.problems.push(problem),
                }
            }
        }
        if instances.is_empty() {
            return;
        }
        let unguarded: Vec<(&str, &Instance)> = instances
            .into_iter()
            .filter_map(|instance| Some((controller(instance, hints)?, instance)))
            .collect();
        let mut controllers: Vec<&str> = unguarded.iter().map(|(name, _)| *name).collect();
        controllers.sort_unstable();
        controllers.dedup();
        if cleaners.answer_for(release, &controllers) {
            return;
        }
        for controller in controllers {
            let of_it = unguarded.iter().filter(|(name, _)| *name == controller);
            let instances = of_it.map(|(_, instance)| *instance).collect();
            self.report(
                release,
                Cause::Unguarded {
                    controller,
                    instances,
                },
                None,
            );
        }
    }

    /// Several clusters may each have a release of this name: take the one that is `in_order`,
    /// or else the one nearest in the module tree.
    fn release_named(
        &self,
        name: &ReleaseName,
        user: &Resource,
        in_order: impl Fn(&Resource) -> bool,
    ) -> Option<&'a Resource> {
        self.stack
            .with_role(Role::Release)
            .filter(|release| names(release).any(|other| other == name))
            .filter(|release| in_order(release) || !self.clusters.are_apart(user, release))
            .max_by_key(|it| {
                (
                    in_order(it),
                    it.block.module.shared_depth(&user.block.module),
                )
            })
    }

    fn releases_in<'r>(
        &self,
        reach: &'r Reach,
    ) -> impl Iterator<Item = &'a Instance> + use<'a, 'r> {
        let releases = self.stack.with_role(Role::Release);
        releases
            .filter(|release| reach.has(release.id))
            .flat_map(|release| &release.instances)
    }

    /// Whether the edge that seems to be missing could be hidden. Its reverse rules that out.
    fn doubt(&self, from: Id, to: Id) -> Option<Doubt> {
        let graph = &self.stack.graph;
        (graph.may_need(from).has(to) && !graph.needs(to).has(from)).then_some(Doubt::Locals)
    }

    fn report(&mut self, subject: &'a Resource, cause: Cause<'a>, doubt: Option<Doubt>) {
        self.problems.push(Problem {
            subject,
            cause,
            doubt,
        });
    }
}

fn names(release: &Resource) -> impl Iterator<Item = &ReleaseName> {
    release
        .instances
        .iter()
        .filter_map(|instance| instance.release.as_ref())
}

fn controller<'a>(release: &Instance, hints: &'a Hints) -> Option<&'a str> {
    let added = hints
        .controllers
        .iter()
        .map(|chart| (chart.as_str(), chart.as_str()));
    let known =
        controllers::all().flat_map(|it| it.charts.iter().map(|chart| (&**chart, &*it.name)));
    let mut all = known.chain(added);
    all.find(|(chart, _)| release.charts.iter().any(|name| name == chart))
        .map(|(_, name)| name)
        .or_else(|| {
            release
                .charts
                .iter()
                .any(|it| STORAGE_DRIVER_CHARTS.contains(&it.as_str()))
                .then_some(STORAGE_DRIVER)
        })
}
