//! Runs one wait, delete or patch step to its end.

mod abandoning;
mod controller;
mod driver;
mod giving_up;
mod work;

use tokio::sync::watch;

use super::context::Context;
use super::investigate::investigate;
use super::repair::Repairs;
use super::{Event, cloud_ids};
use crate::config::OnFailure;
use crate::render::advice;
use crate::rules::outlook::Outlook;
use crate::rules::progress::{Gone, Tracker};
use crate::rules::{Facts, Halt, PreparedStep, StepError, explain, leftover};
use driver::Driver;

/// Gives all that was last known, and how the step ended.
pub(super) async fn run(
    cx: Context<'_>,
    step: &PreparedStep,
    facts: &Facts,
) -> (Tracker, Result<(), StepError>) {
    let repairs = Repairs::new(cx, &step.policy);
    let (publish, dead_since) = watch::channel(None);
    let mut driver = Driver::new(cx, step, facts, &repairs, dead_since);
    let work = async {
        tokio::select! {
            outcome = driver.run() => outcome,
            never = controller::monitor(cx, step, publish) => match never {},
            never = repairs.keep_leases() => match never {},
        }
    };
    let outcome: Result<Gone, _> = cx
        .bounded(work)
        .await
        .unwrap_or_else(|halt| Err(halt.into()));
    let tracker = driver.into_tracker();
    if !tracker.is_empty()
        && matches!(
            outcome,
            Err(StepError::Stalled { .. } | StepError::Halted(_))
        )
    {
        let mut causes = explain::causes(&tracker, step);
        // Cut short, the explanation only lacks evidence.
        let _ = cx
            .bounded(investigate(cx.writer.cluster(), step, &mut causes))
            .await;
        let first = |it: &explain::Cause| {
            Some((it.objects.first()?.object.uid.clone(), it.symptom.clone()))
        };
        let symptoms = causes.iter().filter_map(first).collect();
        let mut outlook = Outlook::default();
        outlook.note_causes(&causes);
        let blockages = advice::blockages(causes, step, advice::Audience::Teardown);
        outlook.note_blockages(&blockages, &symptoms, &step.policy);
        // What a step gives up on blocks no retry.
        if step.policy.on_failure == OnFailure::Fail {
            cx.emit(Event::Stalled(Box::new(outlook)));
        }
        cx.emit(Event::Blocked(blockages));
    }
    // A clean-up names them itself, and so does a guard after its last wait.
    if outcome.is_err()
        && step.policy.on_failure == OnFailure::Continue
        && step.cleaning().is_none()
        && step.key.is_some()
    {
        let mut left = leftover::of_failed_step(&step.name, tracker.objects());
        let _ = cx
            .bounded(cloud_ids::add_to(cx.writer.cluster(), &mut left))
            .await;
        cx.emit(Event::LeftBehind(left));
    }
    if !cx.run_policy.restores_webhooks {
        return (tracker, outcome.map(drop));
    }
    if !matches!(outcome, Err(StepError::Halted(Halt::Interrupted))) {
        cx.stop.run_until_cancelled(repairs.restore()).await;
    }
    repairs.warn_of_unrestored();
    (tracker, outcome.map(drop))
}
