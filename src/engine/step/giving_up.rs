//! What a step does when it gets no further: repair, force, or fail and say why.

use std::time::Duration;

use jiff::Timestamp;
use tokio::time::Instant;

use super::driver::Driver;
use crate::decide::StepError;
use crate::decide::explain;
use crate::decide::progress::{AtStall, Purpose, Return, Task, actions, at_stall, pods_in_grace};
use crate::engine::investigate::{field_manager, investigate};
use crate::observe::pods;
use crate::plan::duration::Span;
use crate::plan::object::{Object, Owner};

impl Driver<'_> {
    /// A fresh survey shows no progress for the whole timeout. Gives the forces to make.
    pub(super) async fn stalled(&mut self) -> Result<Vec<Task>, StepError> {
        if self.repairs.inspect(&self.tracker).await
            || self.repairs.finalize_namespaces(&self.tracker).await
        {
            self.stall.intervened(Instant::now());
            return Ok(Vec::new());
        }
        let ids = pods_in_grace(&self.tracker, Timestamp::now())
            .map(|it| it.id.clone())
            .collect();
        let pods = pods::read(&self.cx.writer, ids).await.ok();
        let now = (Instant::now(), Timestamp::now());
        match at_stall(
            &self.tracker,
            &self.step.policy,
            &mut self.stall,
            pods.as_ref(),
            now,
        ) {
            AtStall::Force(uids) => Ok(uids
                .into_iter()
                .map(|uid| Task::new(uid, Purpose::Force, 0))
                .collect()),
            AtStall::Wait => Ok(Vec::new()),
            AtStall::EndlessStream => Err(match self.tracker.latest_arrival() {
                Some(latest) => self.endless_stream(latest).await,
                None => self.no_progress(),
            }),
            AtStall::Fail => Err(self.no_progress()),
        }
    }

    pub(super) async fn endless_stream(&self, latest: &Object) -> StepError {
        let owner = latest.owners.iter().max_by_key(|it| it.controller);
        StepError::Unknown(format!(
            "new objects keep appearing, so the step cannot finish, and forces no more. The latest is {}: {}",
            latest.id,
            self.about_returns(latest, owner).await
        ))
    }

    fn no_progress(&self) -> StepError {
        StepError::Stalled {
            remaining: self.tracker.len(),
            waited: Span::whole_seconds(
                self.stall
                    .idle_for(Instant::now())
                    .max(Duration::from_secs(1)),
            ),
        }
    }

    pub(super) async fn diagnose(&mut self) {
        let mut causes = explain::causes(&self.tracker, self.step);
        let mut proof = None;
        if explain::may_be_proven(&causes, self.step) {
            investigate(&self.cx.writer, self.step, &mut causes).await;
            proof = explain::proof(&causes, self.step, Timestamp::now());
        }
        self.diagnoses.note(proof, &self.stall, Instant::now());
        self.tracker.outdated |= self.diagnoses.is_hopeless();
    }

    /// Only straight after a survey, as every failure is.
    pub(super) async fn fail_if_stuck_for_good(&mut self) -> Result<(), StepError> {
        // What has only now become free to go is still worth its try.
        let is_untried = |it: &Task| {
            self.tracker
                .get(&it.uid)
                .is_some_and(|it| it.0.refusal.is_none())
        };
        if self.step.clean.is_some() && actions(&self.tracker, self.step).iter().any(is_untried) {
            return Ok(());
        }
        if self.diagnoses.is_hopeless() {
            self.diagnose().await;
        }
        match self.diagnoses.is_hopeless() {
            true => Err(self.no_progress()),
            false => Ok(()),
        }
    }

    pub(super) async fn keeps_coming_back(
        &self,
        Return { object, owner, .. }: &Return,
    ) -> StepError {
        StepError::KeepsComingBack {
            object: object.id.to_string(),
            maker: self.about_returns(object, owner.as_ref()).await,
        }
    }

    async fn about_returns(&self, object: &Object, owner: Option<&Owner>) -> String {
        let manager = match owner.is_none() && object.manager.is_none() {
            true => field_manager(&self.cx.writer, &object.id).await,
            false => None,
        };
        explain::about_returns(self.step, object, owner, manager.as_deref())
    }
}
