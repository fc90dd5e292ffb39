//! The inner loop of a step: make the queued writes and follow the watches, until a survey is due.

use std::sync::Arc;
use std::time::Duration;

use futures::stream::{FuturesUnordered, StreamExt, select_all};
use tokio::time::{Instant, sleep_until};

use super::{Driver, Round};
use crate::cluster::{ApiError, Change, Trouble};
use crate::engine::context::REFUSAL_PATIENCE;
use crate::engine::select::Verdict;
use crate::engine::step::force;
use crate::engine::step::queue::{Purpose, Queue, Task};
use crate::engine::step::write::{Write, Written, perform};
use crate::engine::{Event, StepError, Waiting};
use crate::plan::arguments::Until;
use crate::plan::catalog::is_structural;
use crate::plan::kinds::Kind;
use crate::plan::object::{Fetched, Object, Uid};
use crate::plan::step::Action;
use crate::plan::words::{count, first_few};

const TICK: Duration = Duration::from_secs(1);
const BULK: usize = 100;
/// About three seconds of tries, which is enough for a repair to take effect.
const FORCE_ATTEMPTS: u8 = 7;

/// What the inner loop has noticed and not yet dealt with.
#[derive(Default)]
struct Pending {
    watch_failed: bool,
    /// A failure that a repair may cure.
    to_mend: Option<(Arc<Kind>, ApiError)>,
    refused_since: Option<Instant>,
}

impl Driver<'_> {
    pub(super) async fn work(&mut self, mut round: Round<'_>) -> Result<(), StepError> {
        let (cx, cluster) = (self.cx, self.cx.writer.cluster());
        if self.is_bulk(&round.queue) {
            round.watched.clear();
            self.tracker.outdated = true;
        }
        let mut watches = select_all(
            round
                .watched
                .drain(..)
                .map(|it| cluster.watch(it.query, it.resource_version)),
        );
        let mut writes = FuturesUnordered::new();
        let mut pending = Pending::default();
        let mut forcing = round.queue.is_forcing();
        let wave = self.tracker.wave();
        loop {
            let now = Instant::now();
            if self.tracker.made_progress() {
                self.stall.progress(now);
            }
            if self.tracker.alarmed {
                round.queue = Queue::default();
            }
            if forcing && round.queue.is_empty() && writes.is_empty() {
                forcing = false;
                round.queue = Queue::new(self.actions());
            }
            let stalled = round.settled_at.is_none() && now >= self.stall.due() && !forcing;
            // Repairs and surveys need places among the requests in flight, so writes drain first.
            while writes.len() < cluster.concurrency() && pending.to_mend.is_none() && !stalled {
                let Some(task) = round.queue.pop(now, writes.len()) else {
                    break;
                };
                if let Some((object, write)) = self.write_for(&task) {
                    let detail = round.matcher.detail(&object.id.kind);
                    writes.push(async move {
                        (perform(cx, &object, write, detail).await, object, task)
                    });
                }
            }

            let mut wake = self.next_tick;
            if writes.is_empty() {
                if let Some((kind, cause)) = pending.to_mend.take() {
                    if self.mender.mend(&kind, &cause).await {
                        self.intervene();
                    }
                    continue;
                }
                if forcing && round.queue.is_empty() {
                    continue;
                }
                let wants_survey = (self.tracker.outdated || pending.watch_failed)
                    && !forcing
                    && round.queue.untried() == 0;
                let due = [
                    wants_survey.then_some(round.next_survey),
                    round.settled_at.or((!forcing).then(|| self.stall.due())),
                ];
                if self.tracker.wave() != wave || due.iter().flatten().any(|at| *at <= now) {
                    return Ok(());
                }
                if self.mender.inspects() && now >= self.next_inspection {
                    if self.mender.inspect(&self.tracker).await {
                        self.intervene();
                    }
                    self.next_inspection = Instant::now() + self.inspections.next_pause().max(TICK);
                    continue;
                }
                wake = due.into_iter().flatten().fold(wake, Instant::min);
            }
            if writes.len() < cluster.concurrency() && pending.to_mend.is_none() && !stalled {
                wake = round.queue.next_retry().map_or(wake, |at| at.min(wake));
            }
            if now >= self.next_tick {
                self.tick(now, round.settled_at);
                continue;
            }

            tokio::select! {
                Some((written, object, task)) = writes.next() => {
                    self.written(written, object, task, &mut round, &mut pending)?;
                }
                Some(change) = watches.next() => self.changed(change, &mut round, &mut pending)?,
                Ok(()) = self.controller_dead_since.changed() => {
                    self.stall.controller_dead_since = *self.controller_dead_since.borrow();
                }
                () = sleep_until(wake) => {}
            }
        }
    }

    /// A watch would make the server report each of our own writes back. One survey afterwards is
    /// cheaper, and enough if there is no dependent to look out for and nothing to retry.
    fn is_bulk(&self, queue: &Queue) -> bool {
        queue.untried() >= BULK
            && self
                .tracker
                .iter()
                .all(|(member, it)| it.is_root() && member.refusal.is_none())
    }

    fn changed(
        &mut self,
        change: Result<Change, ApiError>,
        round: &mut Round<'_>,
        pending: &mut Pending,
    ) -> Result<(), StepError> {
        match change {
            Ok(Change::Gone(uid)) => self.tracker.gone(&uid),
            Ok(Change::Present(fetched)) => self.observe(&fetched, round)?,
            Err(error) => {
                tracing::debug!(%error, "a watch ended");
                if !std::mem::replace(&mut pending.watch_failed, true) {
                    round.next_survey = round
                        .next_survey
                        .max(Instant::now() + self.watch_backoff.next_pause());
                }
            }
        }
        Ok(())
    }

    fn observe(&mut self, fetched: &Fetched, round: &mut Round<'_>) -> Result<(), StepError> {
        let (seen, now) = (round.matcher.judge(fetched), Instant::now());
        let is_patch = matches!(self.step.action, Action::Patch(_));
        if round.settled_at.is_some()
            && matches!(seen.verdict, Verdict::Selected { .. })
            && !is_patch
        {
            self.disturb_settling(now)?;
        }
        self.tracker
            .observe(seen, self.step.until == Until::Gone && !is_patch, now);
        Ok(())
    }

    fn written(
        &mut self,
        written: Written,
        object: Object,
        task: Task,
        round: &mut Round<'_>,
        pending: &mut Pending,
    ) -> Result<(), StepError> {
        let now = Instant::now();
        match written {
            Written::Done => {
                pending.refused_since = None;
                self.accepted(&object, task.purpose, now);
                return Ok(());
            }
            Written::Outdated(None) => {
                self.tracker.gone(&task.uid);
                return Ok(());
            }
            Written::Outdated(Some(fetched)) => self.observe(&fetched, round)?,
            Written::Failed(cause) => {
                let is_final = match cause.trouble() {
                    Trouble::Forbidden => {
                        now >= *pending.refused_since.get_or_insert(now) + REFUSAL_PATIENCE
                    }
                    trouble => *trouble == Trouble::Invalid,
                };
                if is_final && task.purpose == Purpose::Act {
                    return Err(StepError::Refused {
                        what: format!("{} {}", self.step.action.name(), object.id),
                        cause,
                    });
                }
                if self.mender.may_mend(&cause) {
                    pending.to_mend = Some((object.id.kind.clone(), cause.clone()));
                }
                // The kind may be gone, which only a survey can tell.
                self.tracker.outdated |= *cause.trouble() == Trouble::NoSuchPath;
                self.tracker.set_refusal(&task.uid, Some(cause));
            }
        }
        if task.purpose == Purpose::Act || task.failures < FORCE_ATTEMPTS {
            round.queue.retry(task, now);
        }
        Ok(())
    }

    fn accepted(&mut self, object: &Object, purpose: Purpose, now: Instant) {
        // A stream of new objects to delete must not put off the timeout of one that is stuck.
        let is_original = self
            .tracker
            .get(object.uid())
            .is_some_and(|(member, _)| member.original);
        if purpose == Purpose::Force || is_original {
            self.stall.progress(now);
        }
        match (purpose, &self.step.action) {
            (Purpose::Force, _) => {
                self.intervened = true;
                self.tracker.set_refusal(object.uid(), None);
            }
            (Purpose::Act, Action::Patch(_)) => self.tracker.finish(object.uid()),
            (Purpose::Act, _) => {
                self.expects_returns |= self.tracker.has_outside_maker(object);
                self.tracker.deleted(object.uid(), now);
            }
        }
    }

    /// Decided at the last moment, from the latest that is known of the object.
    fn write_for(&self, task: &Task) -> Option<(Object, Write)> {
        let (member, _) = self.tracker.get(&task.uid)?;
        let write = match task.purpose {
            Purpose::Act => self.action_for(&task.uid)?,
            // Its controller has moved it on since the stall, so it gets its time again.
            Purpose::Force if self.stall.ripe_at(member.since) > Instant::now() => return None,
            Purpose::Force => {
                let remove = force::permitted(&self.tracker, &task.uid, &self.step.policy);
                (!remove.is_empty()).then_some(Write::Patch {
                    merge: None,
                    add: Vec::new(),
                    remove,
                })?
            }
        };
        Some((member.object.clone(), write))
    }

    pub(super) fn action_for(&self, uid: &Uid) -> Option<Write> {
        let (member, _) = self
            .tracker
            .get(uid)
            .filter(|(member, it)| it.is_root() && !member.object.protected)?;
        let object = &member.object;
        match &self.step.action {
            // A second delete would rewrite the finalizers that the first one's propagation set.
            Action::Delete(deletion)
                if !member.deleted
                    && !object.is_terminating()
                    && !self.tracker.waits_for_its_maker(member) =>
            {
                Some(Write::Delete(deletion.propagation))
            }
            Action::Patch(edit) => {
                let add = edit
                    .add_finalizers
                    .iter()
                    .filter(|it| !object.has_finalizer(it) && !object.is_terminating());
                let remove = || {
                    edit.remove_finalizers
                        .iter()
                        .filter(|it| object.has_finalizer(it))
                };
                let claim_in_use = self.tracker.claims_in_use.contains_key(uid);
                (!remove().any(|it| is_structural(it, claim_in_use))).then(|| Write::Patch {
                    merge: edit.merge.as_ref().map(|merge| merge.0.clone()),
                    add: add.map(|it| it.as_str().into()).collect(),
                    remove: remove().map(|it| it.as_str().into()).collect(),
                })
            }
            _ => None,
        }
    }

    fn tick(&mut self, now: Instant, settled_at: Option<Instant>) {
        self.next_tick = now + TICK;
        let waiting = match settled_at {
            Some(at) => Waiting {
                on: format!(
                    "the selection to stay empty for {}s more",
                    at.saturating_duration_since(now).as_secs() + 1
                ),
                patience_left: None,
            },
            None => {
                let some = self
                    .tracker
                    .iter()
                    .take(3)
                    .map(|(member, _)| describe(&member.object));
                let more = if self.tracker.len() > 3 { ", ..." } else { "" };
                Waiting {
                    on: format!(
                        "{}: {}{more}",
                        count(self.tracker.len(), "object"),
                        first_few(some, 3)
                    ),
                    patience_left: Some(self.stall.due().saturating_duration_since(now)),
                }
            }
        };
        self.cx.emit(Event::Waiting(waiting));
    }
}

fn describe(object: &Object) -> String {
    match object.finalizers.first() {
        Some(finalizer) if object.is_terminating() => format!("{} ({finalizer})", object.id),
        _ => object.id.to_string(),
    }
}
