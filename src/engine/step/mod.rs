//! Runs one wait, delete or patch step to its end.

mod clock;
mod controller;
mod driver;
mod force;
mod queue;
mod tracker;
mod write;

use std::time::Duration;

use tokio::sync::watch;
use tokio::time::timeout;

use super::context::Context;
use super::explain;
use super::memory::Trail;
use super::repair::Mender;
use super::select::Facts;
use super::{Event, Halt, StepError};
use crate::plan::step::Step;

pub(super) use controller::{Health, read_health};
use driver::Driver;
pub(super) use tracker::{Member, Tracker};

/// Undoing a repair is worth a moment past the deadline.
const RESTORE_PATIENCE: Duration = Duration::from_secs(10);

/// Gives what a retry must remember, and how the step ended.
pub(super) async fn run(
    cx: Context<'_>,
    step: &Step,
    facts: &Facts,
) -> (Trail, Result<(), StepError>) {
    let mender = Mender::new(cx, &step.policy);
    let (publish, dead_since) = watch::channel(None);
    let mut driver = Driver::new(cx, step, facts, &mender, dead_since);
    let work = async {
        tokio::select! {
            outcome = driver.run() => outcome,
            never = controller::monitor(cx, step, publish) => match never {},
            never = mender.keep_leases() => match never {},
        }
    };
    let outcome = cx
        .bounded(work)
        .await
        .unwrap_or_else(|halt| Err(halt.into()));
    let tracker = driver.into_tracker();
    if outcome.is_err() && !tracker.is_empty() {
        let mut findings = explain::findings(&tracker, step);
        if matches!(outcome, Err(StepError::Stalled { .. })) {
            // Cut short, the explanation only lacks evidence.
            let _ = cx
                .bounded(explain::investigate(
                    cx.writer.cluster(),
                    step,
                    &mut findings,
                ))
                .await;
        }
        if matches!(
            outcome,
            Err(StepError::Stalled { .. } | StepError::Halted(_))
        ) {
            cx.emit(Event::Blocked(explain::blockages(findings, step)));
        }
    }
    if !matches!(outcome, Err(StepError::Halted(Halt::Interrupted))) {
        cx.stop
            .run_until_cancelled(timeout(RESTORE_PATIENCE, mender.restore()))
            .await;
    }
    mender.warn_of_unrestored();
    (tracker.trail(), outcome)
}
