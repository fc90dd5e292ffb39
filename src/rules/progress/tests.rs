use tokio::time::Instant;

use super::*;
use crate::rules::gate::Refusal;
use crate::rules::testing::{Sample, names, resurvey, step, tracking, uid};

fn remaining(tracker: &Tracker) -> String {
    names(tracker.objects().map(|it| it.uid()))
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
        tracker.observe(change.observed(), true, Instant::now());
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
        Sample::new("dying").terminating().observed(),
        true,
        Instant::now(),
    );
    tracker.observe(Sample::new("live").observed(), true, Instant::now());
    resurvey(
        &mut tracker,
        [Sample::new("dying").terminating(), Sample::new("live")],
    );
    assert_eq!(remaining(&tracker), "dying");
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

    let mut retry = Tracker::resuming(Some(&first.unfinished()));
    assert_eq!(
        retry.unfinished(),
        first.unfinished(),
        "an attempt that saw nothing forgets nothing"
    );
    resurvey(&mut retry, [pod()]);
    assert_eq!(retry.len(), 1);
}

#[test]
fn a_retry_finds_what_was_stuck_in_a_namespace_that_was_forced() {
    let stuck = || Sample::new("stuck").within("space").terminating();
    let first = tracking([
        Sample::of("Namespace", "space").selected().terminating(),
        stuck(),
    ]);
    let mut retry = Tracker::resuming(Some(&first.unfinished()));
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
    let delete = step(serde_json::json!({"action": "delete"}));
    assert_eq!(actions(&tracker, &delete).len(), 1);
    resurvey(&mut tracker, [owner(), pod("2")]);
    assert_eq!((tracker.len(), actions(&tracker, &delete).len()), (2, 0));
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
    assert_eq!(remaining(&tracker), "pod");
}

#[test]
fn a_namespace_does_not_hold_up_the_kustomization_inside_that_applied_it() {
    let namespace = || {
        Sample::of("Namespace", "home")
            .terminating()
            .applied_by("flux")
    };
    let flux = || Sample::kustomization("flux").terminating();
    for samples in [
        [namespace().selected(), flux()],
        [namespace(), flux().selected()],
        [namespace().selected(), flux().selected()],
    ] {
        assert_eq!(tracking(samples).ancestors(&uid("home")).count(), 0);
    }
}

#[test]
fn a_return_under_a_new_name_is_held_against_the_top_owner() {
    let round = |number: u32, deployment: Sample| {
        let pod = format!("pod-{number}");
        [
            deployment,
            Sample::of("ReplicaSet", "web-1").owned_by(&["Deployment/web"]),
            Sample::of("Pod", &pod).owned_by(&["ReplicaSet/web-1"]),
            Sample::of("Workload", &format!("workload-{number}"))
                .selected()
                .owned_by(&[&format!("Pod/{pod}")]),
        ]
    };
    let web = || Sample::of("Deployment", "web");
    for (deployment, fails) in [(web(), true), (web().terminating(), false)] {
        let mut tracker = tracking(round(0, deployment.clone()));
        for number in 1..=3 {
            let returns = resurvey(&mut tracker, round(number, deployment.clone()));
            let found: Vec<_> = returns
                .iter()
                .map(|it| (&*it.owner.as_ref().unwrap().name, it.keeps_coming_back))
                .collect();
            assert_eq!(found, [("web", fails && number == 3)]);
        }
    }
}

#[test]
fn many_returns_at_once_are_one_round() {
    let pods = |round: u32| {
        let pod = move |it| {
            Sample::of("Pod", &format!("pod-{round}-{it}"))
                .selected()
                .owned_by(&["ReplicaSet/set"])
        };
        (0..50).map(pod).chain([Sample::of("ReplicaSet", "set")])
    };
    let mut tracker = tracking(pods(0));
    for (round, too_many) in [(1, 0), (2, 0), (3, 50)] {
        let returns = resurvey(&mut tracker, pods(round));
        assert_eq!(
            returns.iter().filter(|it| it.keeps_coming_back).count(),
            too_many
        );
    }
}

#[test]
fn a_child_that_must_stay_closes_the_gate_until_the_next_survey() {
    let parent = || Sample::new("parent").selected().terminating();
    let child = || Sample::new("child").owned_by(&["parent"]);
    for (before, after) in [
        (None, child().protected()),
        (Some(child()), child().protected()),
        (Some(child()), child().kept()),
    ] {
        let mut tracker = tracking([parent()].into_iter().chain(before));
        assert_eq!(tracker.gate.refusal_to_remove(&parent().0.object()), None);
        tracker.observe(after.observed(), true, Instant::now());
        assert_eq!(
            tracker.gate.refusal_to_remove(&parent().0.object()),
            Some(Refusal::Unchecked)
        );
        assert!(tracker.outdated);
    }
}

#[test]
fn owners_are_deleted_before_what_they_own_at_any_depth() {
    let link = |it: u32| {
        Sample::new(&format!("m{it}"))
            .selected()
            .owned_by(&[&format!("m{}", it - 1)])
    };
    let tracker = tracking((1..400).map(link).chain([Sample::new("m0").selected()]));
    let mut tasks = actions(&tracker, &step(serde_json::json!({"action": "delete"})));
    tasks.sort_by_key(|it| it.rank);
    assert!(
        tasks
            .iter()
            .map(|it| it.uid.clone())
            .eq((0..400).map(|it| uid(&format!("m{it}"))))
    );
}
