//! The decisions against a small model of Kubernetes, on seeded random clusters. The model shares
//! no code with them.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use tokio::time::Instant;

use super::gate::Write;
use super::progress::Tracker;
use super::select::History;
use super::testing::{Sample, World, step};
use crate::config::Propagation;

const SEEDS: u64 = 1500;
const KINDS: [&str; 4] = ["ConfigMap", "Widget", "Widget", "Fleet"];

#[derive(Debug)]
struct Thing {
    kind: &'static str,
    name: String,
    namespace: Option<&'static str>,
    owners: Vec<usize>,
    labelled: bool,
    marked_to_keep: bool,
    protected: bool,
    terminating: bool,
}

#[derive(Debug)]
struct Case {
    things: Vec<Thing>,
    kinds: Vec<&'static str>,
    only_in_a: bool,
    arguments: Value,
}

impl Case {
    fn draw(seed: u64) -> Self {
        let mut dice = fastrand::Rng::with_seed(seed);
        let mut things = Vec::new();
        for number in 0..dice.usize(4..12) {
            let kind = if number < 2 {
                "Namespace"
            } else {
                KINDS[dice.usize(..4)]
            };
            things.push(Thing {
                kind,
                name: if number < 2 {
                    ["a", "b"][number].into()
                } else {
                    format!("t{number}")
                },
                namespace: ["ConfigMap", "Widget"]
                    .contains(&kind)
                    .then(|| ["a", "a", "b"][dice.usize(..3)]),
                owners: Vec::new(),
                labelled: dice.u8(..if number < 2 { 8 } else { 2 }) == 0,
                marked_to_keep: dice.u8(..8) == 0,
                protected: dice.u8(..10) == 0,
                terminating: dice.u8(..4) == 0,
            });
        }
        // Any valid owner will do, so there are circles too.
        for child in 2..things.len() {
            let may_own = |it: &usize| {
                *it != child && [None, things[child].namespace].contains(&things[*it].namespace)
            };
            let owners: BTreeSet<_> = (0..dice.usize(..3))
                .map(|_| dice.usize(2..things.len()))
                .filter(may_own)
                .collect();
            things[child].owners = owners.into_iter().collect();
        }
        let kinds = ["ConfigMap", "Widget", "Fleet", "Namespace"].into_iter();
        let kinds: Vec<_> = kinds
            .filter(|it| *it == "ConfigMap" || dice.u8(..3) > 0)
            .collect();
        let only_in_a = dice.bool();
        let mut arguments = json!({"kinds": kinds, "namespaces": [if only_in_a { "a" } else { "*" }], "dependents": dice.bool()});
        if dice.u8(..4) > 0 {
            arguments["action"] = "delete".into();
            arguments["delete_owners"] = dice.bool().into();
            if dice.u8(..4) == 0 {
                (arguments["propagation"], arguments["dependents"]) =
                    ("orphan".into(), false.into());
            }
        }
        Self {
            things,
            kinds,
            only_in_a,
            arguments,
        }
    }

    fn world(&self) -> World {
        let sample = |it: &Thing| {
            let owners: Vec<_> = it
                .owners
                .iter()
                .map(|it| format!("{}/{}", self.things[*it].kind, self.things[*it].name))
                .collect();
            let mut sample = Sample::of(it.kind, &it.name)
                .owned_by(&owners.iter().map(|it| &**it).collect::<Vec<_>>());
            sample.0.metadata.namespace = it.namespace.map(String::from);
            for (is_set, key) in [
                (it.labelled, "selected"),
                (it.marked_to_keep, "kept"),
                (it.protected, "teardown/protect"),
            ] {
                sample = if is_set {
                    sample.labelled(key, "yes")
                } else {
                    sample
                };
            }
            if it.terminating {
                sample.terminating().finalizers(&["x"])
            } else {
                sample
            }
        };
        World::of(self.things.iter().map(sample))
    }

    fn is_outside(&self, it: &Thing) -> bool {
        self.only_in_a && it.namespace == Some("b")
    }

    fn matches(&self, it: &Thing) -> bool {
        it.labelled && self.kinds.contains(&it.kind) && !self.is_outside(it)
    }

    fn must_stay(&self, it: &Thing) -> bool {
        it.protected || self.is_outside(it) || it.marked_to_keep
    }

    /// What is left of the cluster once these have gone, and Kubernetes has cleaned up after them.
    fn collect_garbage(
        &self,
        mut gone: BTreeSet<usize>,
        orphaning: &BTreeSet<usize>,
    ) -> BTreeSet<usize> {
        loop {
            let goes = |(number, it): &(usize, &Thing)| {
                let namespace_went = it
                    .namespace
                    .is_some_and(|it| gone.contains(&usize::from(it == "b")));
                let owners_went = !it.owners.is_empty()
                    && it
                        .owners
                        .iter()
                        .all(|it| gone.contains(it) && !orphaning.contains(it));
                !gone.contains(number) && (namespace_went || owners_went)
            };
            match self.things.iter().enumerate().find(goes) {
                Some((number, _)) => gone.insert(number),
                None => return gone,
            };
        }
    }
}

#[test]
fn no_permit_takes_anything_protected_kept_or_out_of_scope() {
    let (mut deletes, mut forces, mut refused) = (0, 0, 0);
    for seed in 0..SEEDS {
        let case = Case::draw(seed);
        let (world, step) = (case.world(), step(case.arguments.clone()));
        let (survey, _) = world.survey(&step, &History::default()).unwrap();
        let how = step
            .deletion()
            .map_or(Propagation::Background, |it| it.propagation);
        let permitted = |terminating: bool| -> BTreeSet<_> {
            let force = || Write::Patch {
                merge: None,
                add: Vec::new(),
                remove: vec!["x".into()],
            };
            let has_permit = |it: &usize| {
                let write = if terminating {
                    force()
                } else {
                    Write::Delete(how)
                };
                case.things[*it].terminating == terminating
                    && survey
                        .gate
                        .permit(&world.samples[*it].0.object(), write)
                        .is_ok()
            };
            (0..case.things.len()).filter(has_permit).collect()
        };
        let (deleted, forced) = (permitted(false), permitted(true));
        let orphaning = if how == Propagation::Orphan {
            deleted.clone()
        } else {
            BTreeSet::new()
        };
        for number in case.collect_garbage(&deleted | &forced, &orphaning) {
            let it = &case.things[number];
            let is_our_doing = !it.terminating || forced.contains(&number);
            assert!(
                !(is_our_doing && case.must_stay(it)),
                "seed {seed} takes {it:?}: {case:#?}"
            );
        }
        let is_at_stake = case.things.iter().any(|it| case.must_stay(it));
        assert!(
            survey.refusal.is_none() || is_at_stake,
            "seed {seed} refuses for nothing"
        );
        (deletes, forces, refused) = (
            deletes + deleted.len(),
            forces + forced.len(),
            refused + usize::from(survey.refusal.is_some()),
        );
    }
    assert!(
        deletes > 500 && forces > 300 && refused > 50,
        "{deletes} {forces} {refused}"
    );
}

/// `None` if that is unknown.
fn is_gone(case: &Case, world: &World) -> Option<bool> {
    let mut tracker = Tracker::default();
    let (survey, snapshot) = world
        .survey(&step(case.arguments.clone()), &tracker.history)
        .ok()?;
    Some(tracker.absorb(survey, snapshot, Instant::now()).1.is_some())
}

#[test]
fn removing_coverage_never_turns_blocked_into_gone() {
    let (mut gone, mut blocked, mut unknown) = (0, 0, 0);
    for seed in 0..SEEDS {
        let case = Case::draw(seed);
        let remains = case
            .things
            .iter()
            .any(|it| case.matches(it) && !case.must_stay(it));
        let with_every_right = is_gone(&case, &case.world()).unwrap();
        // What is beneath a kept owner is kept too.
        if case.arguments["delete_owners"] != true {
            assert_eq!(with_every_right, !remains, "seed {seed}: {case:#?}");
        }
        for kind in ["ConfigMap", "Widget", "Fleet", "Namespace"] {
            match is_gone(&case, &case.world().forbidding(kind)) {
                Some(true) => {
                    assert!(
                        with_every_right && !case.kinds.contains(&kind),
                        "seed {seed} without {kind}: {case:#?}"
                    );
                    gone += 1;
                }
                Some(false) => blocked += 1,
                None => unknown += 1,
            }
        }
    }
    assert!(
        gone > 100 && blocked > 100 && unknown > 100,
        "{gone} {blocked} {unknown}"
    );
}
