//! What a step does when it gets no further: repair, force, or fail and say why.

use std::time::Duration;

use jiff::Timestamp;
use tokio::time::Instant;

use super::driver::Driver;
use crate::decide::StepError;
use crate::decide::explain::{self, LASTING, Proof};
use crate::decide::progress::{
    AtStall, Purpose, Return, StallClock, Task, at_stall, pods_in_grace,
};
use crate::engine::investigate::{field_manager, investigate};
use crate::observe::pods;
use crate::plan::duration::Span;
use crate::plan::object::{Object, Owner};

const FIRST_DIAGNOSIS: Duration = Duration::from_secs(5);
const BETWEEN_DIAGNOSES: Duration = Duration::from_secs(10);

/// The looks at whether all that remains is stuck for good.
#[derive(Default)]
pub struct Diagnoses {
    last: Option<Instant>,
    proven_since: Option<Instant>,
    /// The last one said so, and a survey must confirm it.
    is_hopeless: bool,
}

impl Diagnoses {
    pub fn next(&self, clock: &StallClock) -> Instant {
        let progress = clock.last_progress();
        match self.last.filter(|it| *it > progress) {
            Some(last) => last + BETWEEN_DIAGNOSES,
            // After a force, the same blocker must not cost a second timeout.
            None if clock.has_timed_out => progress + Duration::from_secs(1),
            None => progress + FIRST_DIAGNOSIS,
        }
    }
}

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
            AtStall::EndlessStream(latest) => Err(match self.tracker.get(&latest) {
                Some((latest, _)) => {
                    let latest = &latest.object;
                    let advice = self
                        .about_returns(latest, latest.owners.iter().max_by_key(|it| it.controller))
                        .await;
                    StepError::Unknown(format!(
                        "new objects keep appearing, so the step cannot finish, and forces no more. The latest is {}: {advice}",
                        latest.id
                    ))
                }
                None => self.no_progress(),
            }),
            AtStall::Fail => Err(self.no_progress()),
        }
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
        let (now, state) = (Instant::now(), &mut self.diagnoses);
        let earlier = state
            .proven_since
            .filter(|it| *it > self.stall.last_progress());
        (state.last, state.proven_since) = (Some(now), proof.map(|_| earlier.unwrap_or(now)));
        state.is_hopeless = proof.is_some_and(|proof| {
            let has_lasted = earlier.is_some_and(|since| now >= since + LASTING);
            self.stall.has_timed_out
                || proof == Proof::Lasted
                || (proof == Proof::IfItLasts && has_lasted)
        });
        self.tracker.outdated |= state.is_hopeless;
    }

    /// Only straight after a survey, as every failure is.
    pub(super) async fn fail_if_stuck_for_good(&mut self) -> Result<(), StepError> {
        if self.diagnoses.is_hopeless {
            self.diagnose().await;
        }
        match self.diagnoses.is_hopeless {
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
