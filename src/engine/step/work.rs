//! The inner loop of a step: does what its schedule says, and follows the watches, until a survey is due.

use std::collections::HashMap;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures::stream::{FuturesUnordered, Stream, StreamExt, select_all};
use teardown_support::words::{count, first_few};
use tokio::time::{Instant, sleep_until};

use super::driver::Driver;
use crate::api::Kind;
use crate::cluster::{ApiError, Change, Existence, Trouble};
use crate::engine::context::REFUSAL_PATIENCE;
use crate::engine::throttling::THROTTLED;
use crate::engine::write::{Written, perform};
use crate::engine::{Event, Waiting};
use crate::model::{Identity, Object, Uid};
use crate::observe::{Marker, Source};
use crate::report::Leak;
use crate::rules::StepError;
use crate::rules::managers::RemoteManager;
use crate::rules::progress::{Next, Purpose, Queue, Schedule, Situation, StepState, Task};
use crate::rules::select::{Matcher, Observed};

const BETWEEN_REPORTS: Duration = Duration::from_secs(1);
const SLOW_DIAGNOSIS: Duration = Duration::from_secs(2);
const BULK: usize = 100;

/// What lasts from one survey to the next.
struct BetweenSurveys<'a> {
    matcher: &'a Matcher<'a>,
    schedule: Schedule,
    /// Nothing is watched, so the replies to the writes tell what has gone.
    is_bulk: bool,
    /// A failure that a repair may cure.
    to_repair: Option<(Arc<Kind>, ApiError)>,
    refused_since: Option<Instant>,
    /// For a write that must follow its read at once, and has no time to read what it may leak.
    unsent: HashMap<Uid, Vec<Event>>,
}

impl Driver<'_> {
    pub(super) async fn work(
        &mut self,
        schedule: Schedule,
        mut watched: Vec<Source>,
        matcher: &Matcher<'_>,
    ) -> Result<(), StepError> {
        let (cx, cluster) = (self.cx, self.cx.writer.cluster());
        let is_bulk = self.is_bulk(&schedule.queue);
        if is_bulk {
            watched.clear();
            self.state.tracker.outdated = true;
        }
        let mut watches = select_all(
            watched
                .into_iter()
                .map(|it| cluster.watch(it.query, it.resource_version)),
        );
        let cascade = &*self.cascade.clone();
        let mut writes = FuturesUnordered::new();
        let mut round = BetweenSurveys {
            matcher,
            schedule,
            is_bulk,
            to_repair: None,
            refused_since: None,
            unsent: HashMap::new(),
        };
        let mut changes = Vec::new();
        loop {
            for change in changes.drain(..) {
                self.changed(change, &mut round)?;
            }
            let situation = self.situation(writes.len(), &round);
            match round.schedule.next(situation) {
                Next::Write(task) => {
                    let events = round.unsent.remove(&task.uid);
                    if let Some(permit) = self.state.permit_for(&task, situation.now) {
                        let id = permit.object().id.clone();
                        let detail = matcher.detail(&id.kind);
                        let precondition = self.state.churn.precondition(&permit);
                        writes.push(async move {
                            (
                                perform(cx, permit, precondition, events, detail, cascade).await,
                                id,
                                task,
                            )
                        });
                    }
                }
                Next::ResumeActions => round.schedule.queue = Queue::new(self.state.actions()),
                Next::Repair => {
                    changes = changes_during(self.repair(&mut round), &mut watches).await
                }
                Next::Inspect => changes = changes_during(self.inspect(), &mut watches).await,
                Next::Diagnose => {
                    changes = changes_during(self.diagnose(), &mut watches).await;
                    // No watch was heeded meanwhile, so an outage may have begun with it.
                    if situation.now.elapsed() > SLOW_DIAGNOSIS {
                        self.state.stall.lost_sight(situation.now);
                        self.state.tracker.outdated = true;
                    }
                }
                Next::Report => self.report(situation.now, round.schedule.settled_at),
                Next::Survey => return Ok(()),
                Next::Wait(until) => tokio::select! {
                    Some((written, id, task)) = writes.next() => self.written(written, &id, task, &mut round)?,
                    Some(change) = watches.next() => self.changed(change, &mut round)?,
                    Ok(()) = self.controller_dead_since.changed() => {
                        self.state.stall.controller_dead_since = *self.controller_dead_since.borrow();
                    }
                    () = sleep_until(until) => {}
                },
            }
        }
    }

    fn situation(&mut self, in_flight: usize, round: &BetweenSurveys<'_>) -> Situation {
        let now = Instant::now();
        self.state.note_progress(now);
        Situation {
            now,
            in_flight,
            concurrency: self.cx.writer.pace(),
            stall_due: self.state.stall.due(),
            wave: self.state.tracker.wave(),
            outdated: self.state.is_outdated(now),
            repair_pending: round.to_repair.is_some(),
            next_inspection: self.next_inspection,
            next_diagnosis: self.diagnoses.next(&self.state.stall),
            next_report: self.next_report,
        }
    }

    /// A watch would make the server report each of our own writes back. One survey afterwards is
    /// cheaper, and enough if there is no dependent to look out for and nothing to retry.
    fn is_bulk(&self, queue: &Queue) -> bool {
        queue.untried() >= BULK
            && self
                .state
                .tracker
                .iter()
                .all(|(tracked, it)| it.is_root() && tracked.refusal.is_none())
    }

    async fn repair(&mut self, round: &mut BetweenSurveys<'_>) {
        if let Some((kind, cause)) = round.to_repair.take()
            && self.repairs.cure(&kind, &cause).await
        {
            self.state.stall.intervened(Instant::now());
        }
    }

    async fn inspect(&mut self) {
        self.state.tracker.outdated |= self.repairs.lacks_clearance(&self.state.tracker);
        self.stop_syncs().await;
        if self.repairs.inspects() && self.repairs.inspect(&self.state.tracker).await {
            self.state.stall.intervened(Instant::now());
        }
        if !self.cx.run_policy.waits_for_the_dead {
            self.look_for_the_dead().await;
        }
        self.next_inspection =
            Some(Instant::now() + self.inspections.next_pause().max(BETWEEN_REPORTS));
    }

    fn changed(
        &mut self,
        change: Result<Change, ApiError>,
        round: &mut BetweenSurveys<'_>,
    ) -> Result<(), StepError> {
        match change {
            Ok(Change::Gone(uid)) => self.state.gone(&uid),
            Ok(Change::Present(fetched)) => {
                let observed = Observed::new(&fetched, round.matcher.mark(&fetched));
                self.state
                    .observe(observed, &round.schedule, Instant::now())?
            }
            Err(error) => {
                tracing::debug!(%error, "a watch ended");
                if matches!(error.trouble(), Trouble::NoAnswer | Trouble::ServerFault)
                    || matches!(error, ApiError::Send(_))
                {
                    self.state.stall.lost_sight(Instant::now());
                }
                round
                    .schedule
                    .watch_failed(Instant::now(), || self.watch_backoff.next_pause());
            }
        }
        Ok(())
    }

    fn written(
        &mut self,
        written: Written,
        id: &Arc<Identity>,
        task: Task,
        round: &mut BetweenSurveys<'_>,
    ) -> Result<(), StepError> {
        let now = Instant::now();
        match written {
            Written::Done(existence) => {
                round.refused_since = None;
                if task.purpose == Purpose::Act
                    && self.state.tracker.remote_managers.get(&task.uid)
                        == Some(&RemoteManager::Likely)
                {
                    self.cx.emit(Event::PossibleLeak(Leak {
                        object: id.clone(),
                        finalizer: "".into(),
                        what: "whatever a GitOps manager in another cluster makes when it puts this back",
                        cloud_ids: Vec::new(),
                    }));
                }
                self.state.accepted(&task, now);
                if round.is_bulk && existence == Existence::Removed {
                    self.state.gone(&task.uid);
                }
                return Ok(());
            }
            Written::Gone => {
                self.state.gone(&task.uid);
                return Ok(());
            }
            Written::Outdated(fetched, read_at, events) => {
                let observed = Observed::new(&fetched, round.matcher.mark(&fetched));
                self.state.observe(observed.clone(), &round.schedule, now)?;
                if self.state.churn.conflict(&observed, *fetched, read_at) {
                    round.unsent.insert(task.uid.clone(), events);
                    round.schedule.queue.retry_at_once(task, now);
                    return Ok(());
                }
            }
            Written::Failed(cause) => {
                let is_final = match cause.trouble() {
                    Trouble::Forbidden => {
                        now >= *round.refused_since.get_or_insert(now) + REFUSAL_PATIENCE
                    }
                    trouble => *trouble == Trouble::Invalid,
                };
                if is_final && task.purpose == Purpose::Act {
                    let what = format!("{} {id}", self.step.action.name());
                    return Err(StepError::Refused { what, cause });
                }
                if self.repairs.may_cure(&cause) {
                    round.to_repair = Some((id.kind.clone(), cause.clone()));
                }
                // The kind may be gone, which only a survey can tell.
                self.state.tracker.outdated |= *cause.trouble() == Trouble::NoSuchPath;
                self.state.tracker.set_refusal(&task.uid, Some(cause));
            }
        }
        StepState::retry(task, &mut round.schedule, now);
        Ok(())
    }

    fn report(&mut self, now: Instant, settled_at: Option<Instant>) {
        self.next_report = now + BETWEEN_REPORTS;
        let mut waiting = match settled_at {
            Some(at) => Waiting {
                on: format!(
                    "the selection to stay empty for {}s more",
                    at.saturating_duration_since(now).as_secs() + 1
                ),
                patience_left: None,
            },
            None => {
                let some = first_few(self.state.tracker.objects().take(3).map(describe), 3);
                let more = if self.state.tracker.len() > 3 {
                    ", ..."
                } else {
                    ""
                };
                Waiting {
                    on: format!(
                        "{}: {some}{more}",
                        count(self.state.tracker.len(), "object")
                    ),
                    patience_left: Some(self.state.stall.due().saturating_duration_since(now)),
                }
            }
        };
        if self.cx.writer.is_throttled() {
            waiting.on += &format!("; {THROTTLED}");
        }
        self.cx.emit(Event::Waiting(waiting));
    }
}

/// A watch that nobody polls may hold the credential or a turn to dial, which `work` then waits for.
async fn changes_during<S: Stream + Unpin>(
    work: impl Future<Output = ()>,
    watches: &mut S,
) -> Vec<S::Item> {
    let (mut work, mut changes) = (pin!(work), Vec::new());
    loop {
        tokio::select! {
            () = &mut work => return changes,
            Some(change) = watches.next() => changes.push(change),
        }
    }
}

fn describe(object: &Object) -> String {
    match object.finalizers.first() {
        Some(finalizer) if object.is_terminating() => format!("{} ({finalizer})", object.id),
        _ => object.id.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use tokio::sync::Mutex;
    use tokio::time::{sleep, timeout};

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn work_that_needs_what_a_watch_holds_ends_and_no_change_is_lost() {
        let credential = Mutex::new(());
        let held = credential.lock().await;
        let mut watch = pin!(futures::stream::once(async move {
            sleep(Duration::from_secs(1)).await;
            drop(held);
            "a change"
        }));
        let work = async { drop(credential.lock().await) };
        let changes = timeout(Duration::from_secs(60), changes_during(work, &mut watch)).await;
        assert_eq!(changes, Ok(vec!["a change"]));
    }
}
