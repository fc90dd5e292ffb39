//! Runs one wait, delete or patch step to its end.

mod abandoning;
mod controller;
mod driver;
mod giving_up;
mod managers;
mod work;

use std::collections::HashSet;
use std::sync::Mutex;
use std::time::Duration;

use teardown_support::lock::locked;
use tokio::sync::watch;
use tokio::time::timeout;

use super::context::Context;
use super::investigate::investigate;
use super::repair::Repairs;
use super::syncs;
use super::{Event, cloud_ids};
use crate::config::OnFailure;
use crate::model::Object;
use crate::render::advice;
use crate::rules::outlook::Outlook;
use crate::rules::progress::{Gone, Tracker};
use crate::rules::{Facts, Halt, PreparedStep, StepError, explain, leftover};
use driver::Driver;

/// How long a stopped run still reads what its blockers are called in the cloud.
const AFTER_A_HALT: Duration = Duration::from_secs(1);

/// Gives all that was last known, and how the step ended.
pub(super) async fn run(
    cx: Context<'_>,
    step: &PreparedStep,
    facts: &Facts,
) -> (Tracker, Result<(), StepError>) {
    let paused = Mutex::new(Vec::new());
    let events = &|event| {
        if let Event::Patched(id) = &event
            && step.pauses(&id.kind)
        {
            locked(&paused).push(id.clone());
        }
        (cx.events)(event)
    };
    let cx = Context { events, ..cx };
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
    if outcome.is_ok() {
        let paused = std::mem::take(&mut *locked(&paused));
        let _ = cx.bounded(syncs::end_after_pause(cx, &paused)).await;
        let _ = cx
            .bounded(report_not_cascaded(cx, &tracker.not_cascaded))
            .await;
    }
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
        let mut blockages = advice::blockages(causes, step, advice::Audience::Teardown);
        let is_halted = matches!(outcome, Err(StepError::Halted(_)));
        let read = cloud_ids::add_to_blockers(cx.writer.cluster(), &mut blockages);
        // Also after Ctrl-C, since the cluster is the only other record of them.
        match is_halted {
            true => drop(timeout(AFTER_A_HALT, read).await),
            false => drop(cx.bounded(read).await),
        }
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

async fn report_not_cascaded(cx: Context<'_>, objects: &[Object]) {
    let mut left = leftover::not_cascaded(objects.iter().map(|it| it.id.clone()).collect());
    cloud_ids::add_to(cx.writer.cluster(), &mut left).await;
    let costly = HashSet::<_>::from_iter(
        objects
            .iter()
            .filter(|it| leftover::may_bill(it))
            .map(Object::uid),
    );
    for group in &mut left {
        group
            .objects
            .retain(|it| !it.cloud_ids.is_empty() || costly.contains(&it.object.uid));
    }
    left.retain(|it| !it.objects.is_empty());
    cx.emit(Event::LeftBehind(left));
}
