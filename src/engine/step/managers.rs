//! What a step does for the GitOps objects that it deletes.

use std::time::Duration;

use crate::rules::StepError;
use jiff::Timestamp;

use super::driver::Driver;
use crate::catalog;
use crate::engine::syncs::{self, RunningSync};
use crate::engine::write;
use crate::model::Object;
use crate::rules::managers::{CONFIRM_DELETE, NEVER_DELETE, time_left, with_delete_option};

/// For Argo CD to see a change of one object before it sees the delete of another.
const CACHE_LAG: Duration = Duration::from_secs(1);
/// For the controller to finish the deletion once its sync has ended.
const FINALIZING: Duration = Duration::from_secs(10);

impl Driver<'_> {
    /// If a patch fails, the delete is no worse off than without it.
    pub(super) async fn spare_projects(&mut self, mut projects: Vec<Object>) {
        projects.retain(|it| self.annotated.insert(it.uid().clone()));
        for Object { id, .. } in &projects {
            match write::change_setting(self.cx, id, |it| with_delete_option(it, NEVER_DELETE)).await {
                Ok(false) => {}
                Ok(true) => self.cx.warn(format!(
                    "{id} is left out of its Application's cascade, since an Application is not finalized without its project"
                )),
                Err(error) => self.cx.warn(format!("a cascade may take {id} too soon, since it could not be patched: {error}")),
            }
        }
        if !projects.is_empty() {
            tokio::time::sleep(CACHE_LAG).await;
        }
    }

    /// Without the annotation, the next survey would take them for free to go.
    pub(super) async fn keep_unapproved(&mut self, objects: Vec<Object>) -> Result<(), StepError> {
        for Object { id, .. } in objects
            .iter()
            .filter(|it| self.annotated.insert(it.uid().clone()))
        {
            let edit = write::edit(self.cx.writer, id, |it| {
                with_delete_option(it, CONFIRM_DELETE)
            });
            edit.await.map_err(|cause| StepError::Refused {
                what: format!("patch {id}"),
                cause,
            })?;
        }
        Ok(())
    }

    pub(super) fn may_await_a_sync(&self) -> bool {
        let mut kinds = self
            .state
            .tracker
            .objects()
            .filter_map(|it| catalog::manager(&it.id.kind));
        kinds.any(|it| it.may_be_in_flight())
    }

    /// Also of those that a cascade has deleted since the last survey.
    async fn syncs_in_the_way(&self) -> Vec<RunningSync> {
        let tracker = &self.state.tracker;
        let mut found =
            syncs::in_flight(&self.cx.writer, tracker.objects().map(|it| &*it.id)).await;
        found.retain(|RunningSync { manager, .. }| {
            manager.metadata.deletion_timestamp.is_some()
                && tracker.history.get(&manager.metadata.uid).is_some()
        });
        found
    }

    pub(super) async fn stop_syncs(&self) {
        if self.step.deletion().is_some() {
            for sync in self.syncs_in_the_way().await {
                sync.stop(self.cx).await;
            }
        }
    }

    /// A sync that ends only by itself gets its time, as a pod gets its grace period.
    pub(super) async fn time_left_for_syncs(&self) -> Option<Duration> {
        if !self.cx.run_policy.waits_for_the_dead
            || self.state.stall.controller_dead_since.is_some()
        {
            return None;
        }
        let (syncs, now) = (self.syncs_in_the_way().await, Timestamp::now());
        let left = syncs
            .iter()
            .filter_map(|it| time_left(&it.manager, it.rule, now));
        Some(left.max()? + FINALIZING)
    }
}
