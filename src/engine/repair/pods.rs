//! Pods that cannot end because their node is dead.

use jiff::Timestamp;

use super::Repairs;
use crate::cluster::ApiError;
use crate::config::Repair;
use crate::engine::write;
use crate::observe::pods::{self, BoundPod, NodeState};
use crate::rules::gate::Write;
use crate::rules::progress::Tracker;
use crate::rules::repair;

impl Repairs<'_> {
    pub(super) async fn remove_dead_node_pods(&self, tracker: &Tracker) -> Result<bool, ApiError> {
        let writer = self.cx.writer;
        let grace_ended_by = self.cx.run_policy.waits_for_the_dead.then(Timestamp::now);
        let overdue = repair::overdue_pods(tracker, grace_ended_by);
        let mut repaired = false;
        for BoundPod {
            pod,
            node,
            node_state,
            awaits_kubelet,
        } in pods::read(&writer, overdue).await?.into_values()
        {
            let state = node_state?;
            let permit = tracker.gate.permit(&pod, Write::DeleteAtOnce).ok();
            let Some(permit) = permit.filter(|_| awaits_kubelet && state != NodeState::Ready)
            else {
                continue;
            };
            let outcome = write::send(writer, permit).await;
            if write::may_have_happened(&outcome) {
                let detail = format!(
                    "it was terminating and its node {node} is {state}, so it was removed at once; its process may still be running"
                );
                self.report(Repair::DeadNodePods, &pod.id, detail);
            }
            repaired |= match outcome {
                Err(cause) if self.may_cure(&cause) => self.cure(&pod.id.kind, &cause).await,
                outcome => self.or_warn(outcome.map(|()| true)),
            };
        }
        Ok(repaired)
    }
}
