//! What a step that abandons its cluster does not wait for.

use std::collections::HashMap;
use std::time::Duration;

use tokio::time::Instant;

use super::{Tracked, Tracker};
use crate::catalog::controllers;
use crate::model::{Object, Uid, Workloads};
use crate::rules::PreparedStep;
use crate::rules::controllers::{Controllers, Death};
use crate::rules::explain::{Cause, Symptom};

/// What a controller outside the cluster gets, to show itself.
const BENEFIT_OF_THE_DOUBT: Duration = Duration::from_secs(10);

/// Who is dead, as of one read.
pub struct Deaths<'a> {
    pub step: &'a PreparedStep,
    /// Every workload of the cluster, or `None` if they could not be listed.
    pub workloads: Option<&'a Workloads>,
    /// Whether all the controllers that the step names are dead.
    pub own_controllers_are_dead: bool,
    /// The storage driver of each volume and attachment that remains.
    pub drivers: &'a HashMap<Uid, String>,
}

impl Deaths<'_> {
    fn of(&self, object: &Object, finalizer: Option<&str>) -> Option<Death> {
        let by_cluster = self
            .workloads
            .and_then(|it| match self.drivers.get(object.uid()) {
                Some(driver) if finalizer.is_none_or(|it| !it.starts_with("kubernetes.io/")) => {
                    Controllers::of(it).of_driver(driver).death()
                }
                _ => Controllers::of(it)
                    .of_finalizer(finalizer?, &object.id)
                    .death(),
            });
        let may_be_anothers = self.drivers.contains_key(object.uid())
            || finalizer.is_some_and(|it| controllers::clearing(it).is_some());
        let by_step = self.own_controllers_are_dead
            && self.step.controllers_serve(&object.id.kind)
            && !may_be_anothers;
        by_step.then_some(Death::Proven).or(by_cluster)
    }

    fn counts(&self, tracked: &Tracked, finalizer: Option<&str>, now: Instant) -> bool {
        match self.of(&tracked.object, finalizer) {
            Some(Death::Proven) => true,
            Some(Death::Presumed) => now >= tracked.since + BENEFIT_OF_THE_DOUBT,
            None => false,
        }
    }

    fn finalizers_of(&self, tracked: &Tracked, now: Instant) -> Vec<Box<str>> {
        let all = tracked.object.finalizers.iter();
        all.filter(|it| self.counts(tracked, Some(it), now))
            .cloned()
            .collect()
    }

    /// The finalizers of terminating objects that nobody is left to clear.
    pub fn finalizers(&self, tracker: &Tracker, now: Instant) -> HashMap<Uid, Vec<Box<str>>> {
        let terminating = tracker
            .iter()
            .map(|it| it.0)
            .filter(|it| it.object.is_terminating());
        let entries = terminating.map(|it| (it.object.uid().clone(), self.finalizers_of(it, now)));
        entries.filter(|it| !it.1.is_empty()).collect()
    }

    /// Whether all that remains waits for a dead controller, and cannot be forced.
    pub fn is_all_that_remains(&self, tracker: &Tracker, causes: &[Cause], now: Instant) -> bool {
        let is_lost = |cause: &Cause| {
            let mut objects = cause
                .objects
                .iter()
                .filter_map(|it| tracker.get(&it.object.uid));
            let has_dead_finalizer = |it: &Tracked| !self.finalizers_of(it, now).is_empty();
            match &cause.symptom {
                Symptom::Finalizers { refusal, .. } => {
                    refusal.is_some() && objects.all(|it| has_dead_finalizer(it.0))
                }
                Symptom::StillHasFinalizers(_) => objects.all(|it| has_dead_finalizer(it.0)),
                Symptom::NotDeleted | Symptom::NotCollected => objects.all(|(it, _)| {
                    // The garbage collector lives, and Helm may yet delete what has a finalizer.
                    let is_storage = self.drivers.contains_key(it.object.uid());
                    (is_storage
                        || (cause.symptom == Symptom::NotDeleted
                            && it.object.owners.is_empty()
                            && !self.step.inherits_controllers))
                        && self.counts(it, None, now)
                }),
                _ => false,
            }
        };
        let is_derived = |it: &&Cause| {
            matches!(
                it.symptom,
                Symptom::NotReached
                    | Symptom::Namespace {
                        has_stuck_contents: true
                    }
            )
        };
        let mut own = causes.iter().filter(|it| !is_derived(it)).peekable();
        own.peek().is_some() && own.all(is_lost)
    }
}
