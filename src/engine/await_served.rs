//! The end of a guard: it waits for what its release still serves, and names what that leaves behind.

use std::time::Duration;

use super::context::{Context, StepFailure, end, persist};
use super::uninstall::{some_workload_runs, tied_objects};
use super::{Event, cloud_ids, step};
use crate::cluster::Trouble;
use crate::config::{ActionName, Drain, OnFailure, Phase};
use crate::rules::uninstall::{self, Tied, Uninstall};
use crate::rules::{Endless, Facts, PreparedStep, StepError, leftover};

/// If an earlier step `has_given_up`, what held that one would only cost a second timeout.
pub(super) async fn run(
    cx: Context<'_>,
    guard: &Drain,
    facts: &Facts,
    has_given_up: bool,
) -> Result<(), Box<StepFailure>> {
    // The check before the steps has reported a record that cannot be read.
    let Ok(Some(installed)) = facts.installed(&guard.release) else {
        return Ok(());
    };
    let (uninstall, cluster) = (
        &Uninstall::new(&guard.release, installed),
        cx.writer.cluster(),
    );
    let mut found = read(cx, guard, uninstall).await?;
    if let Some(mut step) =
        uninstall::awaited(uninstall, &found, &guard.policy).filter(|_| !has_given_up)
        && cx.bounded(some_workload_runs(cluster, uninstall)).await != Ok(false)
    {
        cx.start_step(step.name.clone(), ActionName::Wait);
        let mut outcome = wait(cx, &step, facts, uninstall).await;
        // Other uninstalls that keep on making progress are no reason to fail.
        if let Err(StepError::Endless(Endless::NeverSettles(_))) = outcome {
            step.step.settle = Duration::ZERO;
            outcome = wait(cx, &step, facts, uninstall).await;
        }
        // A guard has never needed the right to list these.
        let refusal = outcome.as_ref().err().and_then(StepError::api_error);
        let on_failure = match refusal.is_some_and(|it| *it.trouble() == Trouble::Forbidden) {
            true => OnFailure::Continue,
            false => step.policy.on_failure,
        };
        end(cx, &step.name, outcome, on_failure)?;
        found = read(cx, guard, uninstall).await?;
    }
    let mut left = leftover::of_uninstall(uninstall, found);
    let _ = cx.bounded(cloud_ids::add_to(cluster, &mut left)).await;
    cx.emit(Event::LeftBehind(left));
    Ok(())
}

/// It appears among the steps only if it fails.
async fn read(
    cx: Context<'_>,
    guard: &Drain,
    uninstall: &Uninstall<'_>,
) -> Result<Vec<Tied>, Box<StepFailure>> {
    let attempts = persist(cx.patience(guard.policy.timeout), || {
        tied_objects(cx.writer.cluster(), uninstall)
    });
    match cx
        .bounded(attempts)
        .await
        .unwrap_or_else(|halt| Err(halt.into()))
    {
        Ok((found, warning)) => {
            warning.into_iter().for_each(|it| cx.warn(it));
            Ok(found)
        }
        Err(error) => {
            let name = Phase::AwaitServed(guard).name();
            cx.start_step(name.clone(), ActionName::Wait);
            end(cx, &name, Err(error), guard.policy.on_failure).map(|()| Vec::new())
        }
    }
}

async fn wait(
    cx: Context<'_>,
    step: &PreparedStep,
    facts: &Facts,
    uninstall: &Uninstall<'_>,
) -> Result<(), StepError> {
    let events = &|mut event| {
        if let Event::Blocked(blockages) = &mut event {
            for it in blockages {
                (it.next_step, it.remedy) = (uninstall::next_step(uninstall), Default::default());
            }
        }
        (cx.events)(event)
    };
    // Not even the release's own webhooks are repaired for another's objects.
    Box::pin(step::run(
        Context {
            events,
            guarded: None,
            ..cx
        },
        step,
        facts,
    ))
    .await
    .1
}
