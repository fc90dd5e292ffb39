//! Under `TEARDOWN_ABANDON`, a step looks every second for what it need not wait for.

use std::time::Duration;

use tokio::time::Instant;

use super::driver::Driver;
use crate::api::Builtin;
use crate::cluster::Detail;
use crate::observe::api_services::unavailable_api_services;
use crate::observe::controllers::{are_all_dead, read_all};
use crate::observe::volumes;
use crate::rules::progress::{Deaths, Purpose, Task, forces_for_the_dead};
use crate::rules::{StepError, explain};

/// A controller that comes back is noticed this late, at the most.
const FRESH: Duration = Duration::from_secs(5);

impl Driver<'_> {
    /// Notes what is dead, and asks for a survey if that lets the step force or give up.
    pub(super) async fn look_for_the_dead(&mut self) {
        let cluster = self.cx.writer.cluster();
        if self.state.tracker.is_empty() {
            return;
        }
        if self
            .abandoning
            .read
            .as_ref()
            .is_none_or(|it| it.0.elapsed() > FRESH)
        {
            let are_dead = are_all_dead(cluster, &self.step.controllers).await;
            self.abandoning.read = Some((Instant::now(), read_all(cluster).await, are_dead));
        }
        let drivers =
            volumes::drivers(cluster, &Vec::from_iter(self.state.tracker.objects())).await;
        let Some((_, workloads, own_controllers_are_dead)) = &self.abandoning.read else {
            return;
        };
        let deaths = Deaths {
            step: self.step,
            workloads: workloads.as_ref(),
            own_controllers_are_dead: *own_controllers_are_dead,
            drivers: &drivers,
        };
        let (causes, now) = (
            explain::causes(&self.state.tracker, self.step),
            Instant::now(),
        );
        self.abandoning.is_lost = deaths.is_all_that_remains(&self.state.tracker, &causes, now);
        self.state.tracker.unserved = deaths.finalizers(&self.state.tracker, now);
        self.state.tracker.outdated |=
            self.abandoning.is_lost || !self.state.tracker.unserved.is_empty();
        if self.is_held_by_a_dead_api_service().await
            && self.repairs.finalize_namespaces(&self.state.tracker).await
        {
            self.state.stall.intervened(now);
        }
    }

    /// Only straight after a survey, as every force and failure is.
    pub(super) async fn give_up_on_the_dead(&mut self) -> Result<Vec<Task>, StepError> {
        if !self.abandoning.is_lost && self.state.tracker.unserved.is_empty() {
            return Ok(Vec::new());
        }
        self.look_for_the_dead().await;
        self.state.tracker.outdated = false;
        if self.abandoning.is_lost && !self.has_untried_actions() {
            return Err(self.no_progress());
        }
        let uids = forces_for_the_dead(&self.state.tracker, &self.step.policy);
        Ok(uids.map(|it| Task::new(it, Purpose::Abandon, 0)).collect())
    }

    /// One of them holds up every namespace, so the first tells.
    async fn is_held_by_a_dead_api_service(&self) -> bool {
        let cluster = self.cx.writer.cluster();
        let first = self.state.tracker.terminating(Builtin::Namespace).next();
        let Some(id) = first.map(|it| it.id.clone()) else {
            return false;
        };
        let Ok(Some(namespace)) = cluster.refresh(&id, Detail::Whole).await else {
            return false;
        };
        unavailable_api_services(cluster, &namespace)
            .await
            .is_ok_and(|it| !it.is_empty())
    }
}
