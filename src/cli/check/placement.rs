//! The rules for guards and anchors: a guard goes before its release, and an anchor after it.

use std::collections::HashSet;

use super::cleaners::Cleaners;
use super::clusters::Clusters;
use super::graph::FirstToNeed;
use super::instance::{Instance, ReleaseName};
use super::known::STORAGE_DRIVER;
use super::node_map::NodeMap;
use super::problem::{Doubt, OrderFault, Problem};
use super::reach::Id;
use super::recipes::Drainers;
use super::releases::StackReleases;
use super::stack::{Hints, Stack, StackResource, StackRole};
use crate::catalog::{self, controllers};

pub fn find<'a>(stack: &'a Stack, clusters: &Clusters<'a>, hints: &'a Hints) -> Vec<Problem<'a>> {
    let (graph, releases) = (&stack.graph, StackReleases::new(stack));
    let guards = || stack.with_role(StackRole::Guard);
    let with_no_name = guards().filter(|it| it.enabled().any(|it| it.release.is_none()));
    let draining = stack.with_role(StackRole::Anchor).filter(|it| drains(it));
    let enabled = guards().filter(|it| it.enabled().next().is_some());
    let mut rules = Rules {
        stack,
        clusters,
        drainers: Drainers::new(stack, &releases),
        releases,
        repeated: stack
            .with_role(StackRole::Release)
            .filter(|it| is_repeated(it))
            .map(|it| it.id)
            .collect(),
        managed: NodeMap::new(graph, stack.managed.iter().map(|id| (*id, *id))),
        guarded: Guarded {
            names: HashSet::new(),
            after_any_drain: graph
                .first_to_need(with_no_name.chain(draining).map(|it| (it.id, ()))),
            after_a_guard: graph.first_to_need(enabled.map(|it| (it.id, ()))),
        },
        problems: Vec::new(),
    };
    stack
        .with_role(StackRole::Guard)
        .for_each(|guard| rules.guard(guard));
    stack
        .with_role(StackRole::Anchor)
        .for_each(|anchor| rules.anchor(anchor));
    rules.unmatched_entries();
    let mut cleaners = Cleaners::new(stack, clusters);
    stack
        .with_role(StackRole::Release)
        .for_each(|release| rules.release(release, hints, &mut cleaners));
    rules.problems.extend(cleaners.into_problems());
    rules.problems
}

struct Rules<'a, 'b> {
    stack: &'a Stack,
    clusters: &'b Clusters<'a>,
    releases: StackReleases<'a>,
    /// The releases that have several instances through their own `count` or `for_each`.
    repeated: HashSet<Id>,
    managed: NodeMap<Id>,
    guarded: Guarded<'a>,
    drainers: Drainers<'a>,
    problems: Vec<Problem<'a>>,
}

/// The release instances that something drains, well placed or not.
struct Guarded<'a> {
    /// A block, a namespace or else any, and a name.
    names: HashSet<(Id, Option<&'a str>, &'a str)>,
    /// With no name to go by, a guard or an anchor may drain any release that it depends on.
    after_any_drain: FirstToNeed<()>,
    /// A release whose own name is not known yet can only be matched by its edge.
    after_a_guard: FirstToNeed<()>,
}

impl Guarded<'_> {
    fn has(&self, block: Id, instance: &Instance) -> bool {
        self.after_any_drain.of(block).is_some()
            || match &instance.release {
                Some(it) => [Some(&*it.namespace), None]
                    .into_iter()
                    .any(|namespace| self.names.contains(&(block, namespace, &*it.name))),
                None => self.after_a_guard.of(block).is_some(),
            }
    }
}

impl<'a> Rules<'a, '_> {
    fn guard(&mut self, guard: &'a StackResource) {
        let needs = self.stack.graph.needs(guard.id);
        let (mut reported, mut seen) = (HashSet::new(), HashSet::new());
        let names = guard.enabled().flat_map(|it| &it.release);
        for name in names.filter(|name| seen.insert(*name)) {
            let in_order = self.releases.by_full_name.within(name, &needs);
            let Some(release) = self.release_named(name, guard, in_order) else {
                let namesakes = self.releases.by_name.within(&name.name, &needs);
                if let Some(&release) = namesakes.first().filter(|it| reported.insert(it.id)) {
                    self.guarded.names.insert((release.id, None, &name.name));
                    self.report(guard, OrderFault::WrongNamespace(release), None);
                }
                continue;
            };
            self.guarded
                .names
                .insert((release.id, Some(&name.namespace), &name.name));
            let is_repeated = self.repeated.contains(&release.id);
            if needs.has(release.id) && is_repeated && reported.insert(release.id) {
                self.report(
                    guard,
                    OrderFault::SharedGuard(release),
                    Some(Doubt::Targeting),
                );
            }
            if !needs.has(release.id) && reported.insert(release.id) {
                self.report(
                    guard,
                    OrderFault::LateGuard(release),
                    self.doubt(guard.id, release.id),
                );
            }
        }
    }

    /// Such a step waits for nothing. A name that is not known yet may be any.
    fn unmatched_entries(&mut self) {
        let instances = self
            .stack
            .with_role(StackRole::Release)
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
                self.report(resource, OrderFault::NoSuchRelease, None);
            }
        }
    }

    fn anchor(&mut self, anchor: &'a StackResource) {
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
                let goes_first = |release: &StackResource| graph.needs(release.id).has(anchor.id);
                let named = self.releases.by_full_name.all(name).iter().copied();
                let in_order = named.filter(|it| goes_first(it)).collect();
                let release = self.release_named(name, anchor, in_order);
                if let Some(release) =
                    release.filter(|it| !goes_first(it) && reported.insert(it.id))
                {
                    let doubt = self.doubt(release.id, anchor.id);
                    self.report(anchor, OrderFault::EarlyAnchor(release), doubt);
                }
            }
        }
    }

    /// An anchor with no steps is only an edge, so it needs something at both ends.
    fn bare_anchor(&mut self, anchor: &'a StackResource) {
        let graph = &self.stack.graph;
        let is_other = |id: &Id| *id != anchor.id && self.managed.get(*id).is_some();
        let upstream = || graph.upstream(anchor.id).filter(is_other);
        if !self
            .managed
            .within(&graph.needs(anchor.id))
            .any(|id| id != anchor.id)
        {
            let possible = graph.possible_needs(anchor.id);
            let is_hidden = self.managed.within(&possible).any(|id| id != anchor.id);
            self.report(
                anchor,
                OrderFault::HoldsNothing,
                is_hidden.then_some(Doubt::Locals),
            );
        } else if !upstream().any(|id| graph.needs(id).has(anchor.id)) {
            let doubt = upstream().find_map(|id| self.doubt(id, anchor.id));
            self.report(anchor, OrderFault::HoldsForNobody, doubt);
        }
    }

    fn release(
        &mut self,
        release: &'a StackResource,
        hints: &'a Hints,
        cleaners: &mut Cleaners<'a, '_>,
    ) {
        let (guarded, instances): (Vec<_>, Vec<_>) =
            (release.instances.iter()).partition(|it| self.guarded.has(release.id, it));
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
                OrderFault::Unguarded {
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
        name: &'a ReleaseName,
        user: &StackResource,
        in_order: Vec<&'a StackResource>,
    ) -> Option<&'a StackResource> {
        let nearness = |it: &&StackResource| it.block.module.shared_depth(&user.block.module);
        in_order.into_iter().max_by_key(nearness).or_else(|| {
            let named = self.releases.by_full_name.all(name).iter().copied();
            named
                .filter(|it| !self.clusters.are_apart(user, it))
                .max_by_key(nearness)
        })
    }

    /// Whether the edge that seems to be missing could be hidden. Its reverse rules that out.
    fn doubt(&self, from: Id, to: Id) -> Option<Doubt> {
        let graph = &self.stack.graph;
        (graph.may_need(from, to) && !graph.needs(to).has(from)).then_some(Doubt::Locals)
    }

    fn report(&mut self, subject: &'a StackResource, cause: OrderFault<'a>, doubt: Option<Doubt>) {
        self.problems.push(Problem {
            subject,
            cause,
            doubt,
        });
    }
}

fn is_repeated(release: &StackResource) -> bool {
    let own_keys = release.instances.iter().filter_map(|it| it.keys.last());
    own_keys.flatten().count() > 1
}

fn drains(anchor: &StackResource) -> bool {
    let mut steps = anchor.enabled().flat_map(|it| &it.steps);
    steps.any(|it| !it.only_waits)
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
                .any(|it| catalog::all(|file| &file.driver_charts).any(|chart| chart == it))
                .then_some(STORAGE_DRIVER)
        })
}
