//! What a step does when it gets no further: repair, force, or fail and say why.

use std::time::Duration;

use jiff::Timestamp;
use tokio::time::Instant;

use super::driver::Driver;
use crate::api::Span;
use crate::engine::investigate::{field_manager, gather_for_proof};
use crate::model::{Object, Owner};
use crate::observe::pods;
use crate::rules::progress::{AtStall, Purpose, Return, Task, at_stall, pods_in_grace};
use crate::rules::{Creator, Endless, StepError, explain};

impl Driver<'_> {
    /// Straight after a survey that found objects: the forces to make now, or why the step ends.
    pub(super) async fn forces(&mut self, is_stalled: bool) -> Result<Vec<Task>, StepError> {
        self.fail_if_stuck_for_good().await?;
        let forces = match is_stalled {
            true => self.stalled().await?,
            false => Vec::new(),
        };
        match forces.is_empty() {
            true => self.give_up_on_the_dead().await,
            false => Ok(forces),
        }
    }

    /// A fresh survey shows no progress for the whole timeout. Gives the forces to make.
    async fn stalled(&mut self) -> Result<Vec<Task>, StepError> {
        if self.repairs.inspect(&self.state.tracker).await
            || self.repairs.finalize_namespaces(&self.state.tracker).await
        {
            self.state.stall.intervened(Instant::now());
            return Ok(Vec::new());
        }
        if let Some(left) = self.time_left_for_syncs().await
            && self.state.stall.extend(Instant::now() + left)
        {
            return Ok(Vec::new());
        }
        let ids = pods_in_grace(&self.state.tracker, Timestamp::now())
            .map(|it| it.id.clone())
            .collect();
        let pods = pods::read(&self.cx.writer, ids).await.ok();
        let now = (Instant::now(), Timestamp::now());
        let untried = self.state.untried();
        match at_stall(
            &mut self.state.tracker,
            untried,
            &self.step.policy,
            &mut self.state.stall,
            pods.as_ref(),
            now,
        ) {
            AtStall::Force(uids) => Ok(uids
                .into_iter()
                .map(|uid| Task::new(uid, Purpose::Force, 0))
                .collect()),
            AtStall::Wait => Ok(Vec::new()),
            AtStall::EndlessStream => Err(self.endless_stream().await),
            AtStall::Fail => Err(self.no_progress()),
        }
    }

    pub(super) async fn endless_stream(&self) -> StepError {
        let Some(latest) = self.state.tracker.latest_arrival() else {
            return self.no_progress();
        };
        let owner = latest.owners.iter().max_by_key(|it| it.controller);
        Endless::KeepsAppearing(latest.id.clone(), self.creator(latest, owner).await).into()
    }

    pub(super) fn no_progress(&self) -> StepError {
        StepError::Stalled {
            remaining: self.state.tracker.len(),
            waited: Span::whole_seconds(
                self.state
                    .stall
                    .idle_for(Instant::now())
                    .max(Duration::from_secs(1)),
            ),
        }
    }

    pub(super) async fn diagnose(&mut self) {
        let mut causes = explain::causes(&self.state.tracker, self.step);
        let mut proof = None;
        if explain::may_be_proven(&causes, self.step) {
            gather_for_proof(&self.cx.writer, self.step, &mut causes).await;
            proof = explain::proof(&causes, self.step, Timestamp::now());
        }
        self.diagnoses
            .note(proof, &self.state.stall, Instant::now());
        self.state.tracker.outdated |= self.diagnoses.is_hopeless();
    }

    /// What has only now become free to go in a clean-up is still worth its try.
    pub(super) fn has_untried_actions(&self) -> bool {
        self.step.cleaning().is_some() && !self.state.untried().is_empty()
    }

    async fn fail_if_stuck_for_good(&mut self) -> Result<(), StepError> {
        if self.has_untried_actions() {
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
        Endless::ComesBack(
            object.id.clone(),
            self.creator(object, owner.as_ref()).await,
        )
        .into()
    }

    async fn creator(&self, object: &Object, owner: Option<&Owner>) -> Creator {
        let is_remote = self
            .state
            .tracker
            .remote_managers
            .contains_key(object.uid());
        if let Some(manager) = object.manager.clone().filter(|_| is_remote) {
            return Creator::RemoteManager(manager);
        }
        let manager = match owner.is_none() && object.manager.is_none() {
            true => field_manager(&self.cx.writer, &object.id).await,
            false => None,
        };
        Creator::of(self.step, object, owner, manager)
    }
}
