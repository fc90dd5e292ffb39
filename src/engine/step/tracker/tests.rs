use super::*;
use crate::engine::select::testing::{Sample, survey, uid};

fn tracking(samples: impl IntoIterator<Item = Sample>) -> Tracker {
    let mut tracker = Tracker::default();
    resurvey(&mut tracker, samples);
    tracker
}

fn resurvey(tracker: &mut Tracker, samples: impl IntoIterator<Item = Sample>) -> Vec<Return> {
    let survey = survey(&tracker.lineage, samples);
    tracker.absorb(survey, Instant::now())
}

#[test]
fn each_stage_on_the_way_out_is_progress_and_nothing_else_is() {
    let sample = |finalizers| Sample::new("a").selected().finalizers(finalizers);
    let mut tracker = tracking([sample(&["x", "y"])]);
    for (change, expected) in [
        (sample(&["x", "y"]), false),
        (sample(&["x", "y"]).terminating(), true),
        (sample(&["x", "y"]).terminating(), false),
        (sample(&["x"]).terminating(), true),
    ] {
        tracker.observe(change.seen(), true, Instant::now());
        assert_eq!(tracker.made_progress(), expected);
    }
}

#[test]
fn churn_is_no_progress_and_hides_none() {
    let selected = |name| Sample::new(name).selected();
    let mut tracker = tracking([selected("a"), selected("b")]);
    resurvey(
        &mut tracker,
        [
            selected("a"),
            selected("b"),
            selected("late"),
            selected("later"),
        ],
    );
    tracker.gone(&uid("late"));
    assert!(!tracker.made_progress());
    tracker.gone(&uid("a"));
    assert!(tracker.made_progress());
}

#[test]
fn a_terminating_object_stays_when_it_loses_its_labels_and_a_live_one_leaves() {
    let mut tracker = tracking([
        Sample::new("dying").selected().terminating(),
        Sample::new("live").selected(),
    ]);
    tracker.observe(
        Sample::new("dying").terminating().seen(),
        true,
        Instant::now(),
    );
    tracker.observe(Sample::new("live").seen(), true, Instant::now());
    resurvey(
        &mut tracker,
        [Sample::new("dying").terminating(), Sample::new("live")],
    );
    assert_eq!(tracker.members.keys().collect::<Vec<_>>(), [&uid("dying")]);
}

#[test]
fn every_return_is_reported_and_the_third_is_too_many() {
    let mut tracker = tracking([Sample::new("a").selected()]);
    for (generation, expected) in [("1", false), ("2", false), ("3", true)] {
        let returns = resurvey(
            &mut tracker,
            [Sample::new("a").selected().with_uid(generation)],
        );
        assert_eq!(
            returns
                .iter()
                .map(|it| it.keeps_coming_back)
                .collect::<Vec<_>>(),
            [expected]
        );
    }
}

#[test]
fn a_retry_finds_dependents_whose_owners_went_in_the_first_attempt() {
    let pod = || Sample::new("pod").owned_by(&["set"]).terminating();
    let mut first = tracking([
        Sample::new("top").selected(),
        Sample::new("set").owned_by(&["top"]),
        pod(),
    ]);
    resurvey(&mut first, [pod()]);

    let mut retry = Tracker::new(Some(&first.trail()));
    assert_eq!(
        retry.trail(),
        first.trail(),
        "an attempt that saw nothing forgets nothing"
    );
    resurvey(&mut retry, [pod()]);
    assert_eq!(retry.len(), 1);
}

#[test]
fn a_retry_finds_what_was_stuck_in_a_namespace_that_was_forced() {
    let stuck = || Sample::new("stuck").within("space").terminating();
    let first = tracking([
        Sample::of(Builtin::Namespace, "space")
            .selected()
            .terminating(),
        stuck(),
    ]);
    let mut retry = Tracker::new(Some(&first.trail()));
    resurvey(&mut retry, [stuck()]);
    assert_eq!(retry.len(), 1);
}

#[test]
fn what_a_doomed_owner_recreates_is_left_to_go_with_it() {
    let owner = || Sample::new("owner").selected().terminating();
    let pod = |generation| {
        Sample::new("pod")
            .selected()
            .owned_by(&["owner"])
            .with_uid(generation)
    };
    let mut tracker = tracking([owner(), pod("1")]);
    assert!(!tracker.waits_for_its_maker(tracker.get(&uid("1")).unwrap().0));
    resurvey(&mut tracker, [owner(), pod("2")]);
    assert!(tracker.waits_for_its_maker(tracker.get(&uid("2")).unwrap().0));
}

#[test]
fn the_pods_of_what_flux_applied_count_once_it_is_gone() {
    let pod = || Sample::new("pod").owned_by(&["deployment"]);
    let mut tracker = tracking([
        Sample::kustomization("app").selected(),
        Sample::new("deployment").applied_by("app"),
        pod(),
    ]);
    assert_eq!(tracker.len(), 1);
    resurvey(&mut tracker, [pod().terminating()]);
    assert_eq!(tracker.members.keys().collect::<Vec<_>>(), [&uid("pod")]);
}

#[test]
fn a_namespace_does_not_hold_up_the_kustomization_inside_that_applied_it() {
    let namespace = || {
        Sample::of(Builtin::Namespace, "home")
            .terminating()
            .applied_by("flux")
    };
    let flux = || Sample::kustomization("flux").terminating();
    for samples in [
        [namespace().selected(), flux()],
        [namespace(), flux().selected()],
        [namespace().selected(), flux().selected()],
    ] {
        assert_eq!(tracking(samples).living_ancestors(&uid("home")).count(), 0);
    }
}
