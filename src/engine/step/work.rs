//! The inner loop of a step: does what its schedule says, and follows the watches, until a survey is due.

use std::collections::HashMap;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures::stream::{FuturesUnordered, Stream, StreamExt, select_all};
use tokio::time::{Instant, sleep_until};

use super::driver::Driver;
use crate::cluster::{ApiError, Change, Fate, Trouble};
use crate::decide::StepError;
use crate::decide::gate::Permit;
use crate::decide::progress::{
    Next, Purpose, Queue, Schedule, Situation, Task, actions, write_for,
};
use crate::decide::select::{Matcher, Observed, Verdict};
use crate::engine::context::REFUSAL_PATIENCE;
use crate::engine::throttling::THROTTLED;
use crate::engine::write::{Written, perform};
use crate::engine::{Event, Waiting};
use crate::observe::{Marker, Source};
use crate::plan::arguments::Until;
use crate::plan::kinds::Kind;
use crate::plan::object::{Identity, Object, Uid};
use crate::plan::words::{count, first_few};

const BETWEEN_REPORTS: Duration = Duration::from_secs(1);
const SLOW_DIAGNOSIS: Duration = Duration::from_secs(2);
const BULK: usize = 100;
/// About three seconds of tries, which is enough for a repair to take effect.
const FORCE_ATTEMPTS: u8 = 7;

/// What lasts from one survey to the next.
struct Round<'a> {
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
            self.tracker.outdated = true;
        }
        let mut watches = select_all(
            watched
                .into_iter()
                .map(|it| cluster.watch(it.query, it.resource_version)),
        );
        let beneath = &*self.beneath.clone();
        let mut writes = FuturesUnordered::new();
        let mut round = Round {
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
                    if let Some(permit) = self.permit_for(&task, situation.now) {
                        let id = permit.object().id.clone();
                        let detail = matcher.detail(&id.kind);
                        let precondition = self.churn.precondition(&permit);
                        writes.push(async move {
                            (
                                perform(cx, permit, precondition, events, detail, beneath).await,
                                id,
                                task,
                            )
                        });
                    }
                }
                Next::ResumeActions => {
                    round.schedule.queue = Queue::new(actions(&self.tracker, self.step))
                }
                Next::Repair => {
                    changes = changes_during(self.repair(&mut round), &mut watches).await
                }
                Next::Inspect => changes = changes_during(self.inspect(), &mut watches).await,
                Next::Diagnose => {
                    changes = changes_during(self.diagnose(), &mut watches).await;
                    // No watch was heeded meanwhile, so an outage may have begun with it.
                    if situation.now.elapsed() > SLOW_DIAGNOSIS {
                        self.stall.lost_sight(situation.now);
                        self.tracker.outdated = true;
                    }
                }
                Next::Report => self.report(situation.now, round.schedule.settled_at),
                Next::Survey => return Ok(()),
                Next::Wait(until) => tokio::select! {
                    Some((written, id, task)) = writes.next() => self.written(written, &id, task, &mut round)?,
                    Some(change) = watches.next() => self.changed(change, &mut round)?,
                    Ok(()) = self.controller_dead_since.changed() => {
                        self.stall.controller_dead_since = *self.controller_dead_since.borrow();
                    }
                    () = sleep_until(until) => {}
                },
            }
        }
    }

    fn situation(&mut self, in_flight: usize, round: &Round<'_>) -> Situation {
        let now = Instant::now();
        if self.tracker.made_progress() {
            self.stall.progress(now);
        }
        Situation {
            now,
            in_flight,
            concurrency: self.cx.writer.pace(),
            stall_due: self.stall.due(),
            wave: self.tracker.wave(),
            outdated: self.tracker.outdated,
            repair_pending: round.to_repair.is_some(),
            next_inspection: self.next_inspection,
            next_diagnosis: self.diagnoses.next(&self.stall),
            next_report: self.next_report,
        }
    }

    /// A watch would make the server report each of our own writes back. One survey afterwards is
    /// cheaper, and enough if there is no dependent to look out for and nothing to retry.
    fn is_bulk(&self, queue: &Queue) -> bool {
        queue.untried() >= BULK
            && self
                .tracker
                .iter()
                .all(|(tracked, it)| it.is_root() && tracked.refusal.is_none())
    }

    fn permit_for(&mut self, task: &Task, now: Instant) -> Option<Permit> {
        let write = write_for(&self.tracker, self.step, &self.stall, task, now)?;
        let (tracked, _) = self.tracker.get(&task.uid)?;
        // Noted now, since a watch may show it gone before the answer to its delete comes.
        self.expects_returns |= tracked.has_outside_maker
            && self.step.deletion().is_some()
            && task.purpose == Purpose::Act;
        let permit = self.tracker.gate.permit(&tracked.object, write);
        // Whatever the gate has not cleared, the next survey will clear or refuse.
        self.tracker.outdated |= permit.is_err();
        permit.ok()
    }

    async fn repair(&mut self, round: &mut Round<'_>) {
        if let Some((kind, cause)) = round.to_repair.take()
            && self.repairs.cure(&kind, &cause).await
        {
            self.stall.intervened(Instant::now());
        }
    }

    async fn inspect(&mut self) {
        self.tracker.outdated |= self.repairs.lacks_clearance(&self.tracker);
        if self.repairs.inspect(&self.tracker).await {
            self.stall.intervened(Instant::now());
        }
        if self.cx.abandons {
            self.look_for_the_dead().await;
        }
        self.next_inspection =
            Some(Instant::now() + self.inspections.next_pause().max(BETWEEN_REPORTS));
    }

    fn changed(
        &mut self,
        change: Result<Change, ApiError>,
        round: &mut Round<'_>,
    ) -> Result<(), StepError> {
        match change {
            Ok(Change::Gone(uid)) => self.gone(&uid),
            Ok(Change::Present(fetched)) => {
                self.observe(Observed::new(&fetched, round.matcher.mark(&fetched)), round)?
            }
            Err(error) => {
                tracing::debug!(%error, "a watch ended");
                if matches!(error.trouble(), Trouble::NoAnswer | Trouble::ServerFault)
                    || matches!(error, ApiError::Send(_))
                {
                    self.stall.lost_sight(Instant::now());
                }
                round
                    .schedule
                    .watch_failed(Instant::now(), || self.watch_backoff.next_pause());
            }
        }
        Ok(())
    }

    fn gone(&mut self, uid: &Uid) {
        self.tracker.gone(uid);
        self.churn.forget(uid);
    }

    fn observe(&mut self, observed: Observed, round: &Round<'_>) -> Result<(), StepError> {
        let now = Instant::now();
        self.churn.observe(&observed, now);
        let is_selected = matches!(observed.mark.verdict, Verdict::Selected { .. });
        if round.schedule.settled_at.is_some() && is_selected && !self.step.is_patch() {
            self.disturb_settling(now)?;
        }
        self.tracker.observe(
            observed,
            self.step.until == Until::Gone && !self.step.is_patch(),
            now,
        );
        Ok(())
    }

    fn written(
        &mut self,
        written: Written,
        id: &Identity,
        task: Task,
        round: &mut Round<'_>,
    ) -> Result<(), StepError> {
        let now = Instant::now();
        match written {
            Written::Done(fate) => {
                round.refused_since = None;
                self.churn.forget(&task.uid);
                self.accepted(&task, now);
                if round.is_bulk && fate == Fate::Removed {
                    self.gone(&task.uid);
                }
                return Ok(());
            }
            Written::Gone => {
                self.gone(&task.uid);
                return Ok(());
            }
            Written::Outdated(fetched, read_at, events) => {
                let observed = Observed::new(&fetched, round.matcher.mark(&fetched));
                self.observe(observed.clone(), round)?;
                if self.churn.conflict(&observed, *fetched, read_at) {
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
                self.tracker.outdated |= *cause.trouble() == Trouble::NoSuchPath;
                self.tracker.set_refusal(&task.uid, Some(cause));
            }
        }
        if task.purpose == Purpose::Act || task.failures < FORCE_ATTEMPTS {
            round.schedule.queue.retry(task, now);
        }
        Ok(())
    }

    fn accepted(&mut self, Task { uid, purpose, .. }: &Task, now: Instant) {
        if *purpose != Purpose::Act {
            self.stall.intervened(now);
            return self.tracker.set_refusal(uid, None);
        }
        // A stream of new objects to delete must not put off the timeout of one that is stuck.
        if self
            .tracker
            .get(uid)
            .is_some_and(|(tracked, _)| tracked.original)
        {
            self.stall.progress(now);
        }
        match self.step.is_patch() {
            true => self.tracker.finish(uid),
            false => self.tracker.deleted(uid, now),
        }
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
                let some = first_few(self.tracker.objects().take(3).map(describe), 3);
                let more = if self.tracker.len() > 3 { ", ..." } else { "" };
                Waiting {
                    on: format!("{}: {some}{more}", count(self.tracker.len(), "object")),
                    patience_left: Some(self.stall.due().saturating_duration_since(now)),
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
