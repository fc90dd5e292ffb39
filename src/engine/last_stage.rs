//! The end of a guard: it waits for what its release still serves, and names what that leaves behind.

use std::time::Duration;

use super::context::{Context, persist};
use super::ending::{Failure, end};
use super::uninstall::{add_cloud_ids, some_workload_runs, tied_objects};
use super::{Event, step};
use crate::cluster::Trouble;
use crate::decide::uninstall::{self, Tied, Uninstall};
use crate::decide::{Facts, PreparedStep, StepError};
use crate::plan::arguments::ActionName;
use crate::plan::left_behind::LeftBehind;
use crate::plan::policy::OnFailure;
use crate::plan::step::Drain;

/// If an earlier step `has_given_up`, what held that one would only cost a second timeout.
pub(super) async fn run(
    cx: Context<'_>,
    guard: &Drain,
    facts: &Facts,
    has_given_up: bool,
) -> Result<Vec<LeftBehind>, Box<Failure>> {
    // The check before the steps has reported a record that cannot be read.
    let Ok(Some(installed)) = facts.installed(&guard.release) else {
        return Ok(Vec::new());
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
        cx.emit(Event::StepStarted {
            name: step.name.clone(),
            action: ActionName::Wait,
        });
        let mut outcome = wait(cx, &step, facts, uninstall).await;
        // Other uninstalls that keep on making progress are no reason to fail.
        if let Err(StepError::Unsettled(_)) = outcome {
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
    let _ = cx.bounded(add_cloud_ids(cluster, &mut found)).await;
    Ok(uninstall::left_behind(uninstall, found))
}

/// It appears among the steps only if it fails.
async fn read(
    cx: Context<'_>,
    guard: &Drain,
    uninstall: &Uninstall<'_>,
) -> Result<Vec<Tied>, Box<Failure>> {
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
            let name = format!("look for what {} serves", guard.release);
            cx.emit(Event::StepStarted {
                name: name.clone(),
                action: ActionName::Wait,
            });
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
