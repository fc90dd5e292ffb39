//! Runs one wait, delete or patch step to its end.

mod controller;
mod driver;
mod giving_up;
mod work;

use std::time::Duration;

use tokio::sync::watch;
use tokio::time::timeout;

use super::Event;
use super::context::Context;
use super::investigate::investigate;
use super::repair::Repairs;
use crate::decide::progress::{Gone, Tracker};
use crate::decide::{Facts, Halt, PreparedStep, StepError, Unfinished, explain};

use driver::Driver;

/// Undoing a repair is worth a moment past the deadline.
const RESTORE_PATIENCE: Duration = Duration::from_secs(10);

/// Gives what a retry must remember, and how the step ended.
pub(super) async fn run(
    cx: Context<'_>,
    step: &PreparedStep,
    facts: &Facts,
) -> (Unfinished, Result<(), StepError>) {
    let (tracker, outcome) = track(cx, step, facts).await;
    (tracker.unfinished(), outcome)
}

/// Like [`run`], with all that was last known.
pub(super) async fn track(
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
        cx.emit(Event::Blocked(explain::blockages(causes, step)));
    }
    if !matches!(outcome, Err(StepError::Halted(Halt::Interrupted))) {
        cx.stop
            .run_until_cancelled(timeout(RESTORE_PATIENCE, repairs.restore()))
            .await;
    }
    repairs.warn_of_unrestored();
    (tracker, outcome.map(drop))
}
