use std::sync::Arc;

use tokio::time::Instant;

use super::*;
use crate::cluster::{ApiError, Trouble};
use crate::engine::select::testing::{Sample, survey, uid};
use crate::plan::builtin::Builtin;
use crate::plan::policy::Policy;
use crate::plan::step::Action;

const MANY: usize = 5000;

fn tracking(samples: impl IntoIterator<Item = Sample>) -> Tracker {
    let mut tracker = Tracker::default();
    let survey = survey(&tracker.lineage, samples);
    tracker.absorb(survey, Instant::now());
    tracker
}

fn explained(tracker: &Tracker) -> Vec<Blockage> {
    let step = Step::new(Action::Wait, Vec::new(), Policy::default());
    blockages(findings(tracker, &step), &step)
}

fn sizes(tracker: &Tracker) -> Vec<usize> {
    explained(tracker)
        .iter()
        .map(|it| it.objects.len())
        .collect()
}

fn names() -> impl Iterator<Item = String> {
    (0..MANY).map(|number| format!("object-{number}"))
}

#[test]
fn thousands_under_one_finalizer_are_one_blockage() {
    let child = |name: String| {
        let child = Sample::new(&name).owned_by(&["top"]);
        child.terminating().finalizers(&["example.com/x"])
    };
    let top = Sample::new("top").selected().terminating();
    assert_eq!(sizes(&tracking(names().map(child).chain([top]))), [MANY]);
}

#[test]
fn refusals_that_differ_only_in_names_and_numbers_are_one_blockage() {
    let mut tracker = tracking(names().map(|name| Sample::new(&name).selected()));
    for (number, name) in names().enumerate() {
        let message = match number {
            0 => "denied: another reason".into(),
            _ => format!("denied: home/{name} is used by {number} others"),
        };
        let (code, trouble) = (400, Trouble::Denied);
        let refusal = ApiError::Status {
            code,
            message,
            trouble,
        };
        tracker.set_refusal(&uid(&name), Some(refusal));
    }
    assert_eq!(sizes(&tracker), [1, MANY - 1]);
    assert!(
        explained(&tracker)[1]
            .why
            .ends_with("home/object-1 is used by 1 others")
    );
}

#[test]
fn claims_in_use_by_different_pods_are_one_blockage() {
    let claim = |name: String| {
        let claim = Sample::of(Builtin::PersistentVolumeClaim, &name);
        claim.within("home").selected().terminating()
    };
    let mut tracker = tracking(names().map(claim));
    for name in names() {
        let pod = Sample::of(Builtin::Pod, &name).within("home").seen();
        tracker
            .claims_in_use
            .insert(uid(&name), Some(Arc::clone(&pod.object.id)));
    }
    assert_eq!(sizes(&tracker), [MANY]);
    assert_eq!(
        explained(&tracker)[0].evidence,
        ["it is in use by Pod home/object-0"]
    );
}
