//! Whether all that remains is stuck for good, so that more waiting is of no use.

use std::time::Duration;

use jiff::Timestamp;

use super::symptom::{Symptom, WriteFailure};
use super::{Cause, Evidence};
use crate::decide::PreparedStep;
use crate::observe::pods::NodeState;
use crate::plan::builtin::Builtin;
use crate::plan::catalog::Permission;
use crate::plan::policy::Repair;

/// Longer than a node or a Deployment is away when it restarts.
pub const LASTING: Duration = Duration::from_secs(60);

/// How sure it is that a cause will not pass by itself, the surest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Proof {
    /// It has lasted already.
    Lasted,
    /// It counts once it has lasted.
    IfItLasts,
    /// Such things do recover, so it counts only once the step has had a whole timeout.
    AfterTimeout,
}

/// These only wait for the other causes.
fn is_derived(cause: &Cause) -> bool {
    cause.symptom == Symptom::NotReached || !cause.says_something()
}

/// Whether any evidence could make [`proof`] find one. If not, the cluster need not be asked.
pub fn may_be_proven(causes: &[Cause], step: &PreparedStep) -> bool {
    let could = |cause: &Cause| match &cause.symptom {
        Symptom::PodNotStopped { .. } | Symptom::Namespace { .. } => true,
        Symptom::Finalizers { .. } => cause.is(Builtin::Pod) || needs_its_controller(cause, step),
        Symptom::WriteFailed { how, .. } => matches!(how, WriteFailure::WebhookDown(_)),
        _ => false,
    };
    let mut own = causes
        .iter()
        .filter(|it| it.symptom != Symptom::NotReached)
        .peekable();
    own.peek().is_some() && own.all(could)
}

/// The weakest proof among the causes, if each has one and nothing that the step may do can help.
pub fn proof(causes: &[Cause], step: &PreparedStep, now: Timestamp) -> Option<Proof> {
    let proofs = causes
        .iter()
        .filter(|it| !is_derived(it))
        .map(|it| proof_of(it, step, now));
    proofs.collect::<Option<Vec<_>>>()?.into_iter().max()
}

fn proof_of(cause: &Cause, step: &PreparedStep, now: Timestamp) -> Option<Proof> {
    let (evidence, may) = (&cause.evidence, |repair| step.policy.repairs(repair));
    let by_absence = |is_gone| {
        if is_gone {
            Proof::IfItLasts
        } else {
            Proof::AfterTimeout
        }
    };
    match &cause.symptom {
        Symptom::PodNotStopped { refusal } | Symptom::Finalizers { refusal, .. }
            if evidence.is_on_dead_node() =>
        {
            (!may(Repair::DeadNodePods) || refusal.is_some()).then(|| dead_node(evidence, now))
        }
        Symptom::Finalizers { .. }
            if needs_its_controller(cause, step) && evidence.controller_is_dead == Some(true) =>
        {
            Some(by_absence(evidence.controller_is_missing))
        }
        Symptom::WriteFailed {
            how: WriteFailure::WebhookDown(_),
            ..
        } if evidence.webhook_is_dead == Some(true) => {
            (!may(Repair::Webhooks)).then(|| by_absence(evidence.webhook_service_is_gone))
        }
        Symptom::Namespace { .. } if evidence.api_service_is_orphaned == Some(true) => {
            (!may(Repair::ApiServices) && !may(Repair::Namespaces)).then_some(Proof::IfItLasts)
        }
        _ => None,
    }
}

/// It has a finalizer that will never be forced, and the step knows whose that is.
fn needs_its_controller(cause: &Cause, step: &PreparedStep) -> bool {
    let Symptom::Finalizers {
        finalizers,
        refusal,
    } = &cause.symptom
    else {
        return false;
    };
    (refusal.is_some() || finalizers.iter().any(|it| it.1 != Permission::Granted))
        && !step.controllers.is_empty()
        && cause
            .objects
            .first()
            .is_some_and(|it| step.controllers_serve(&it.object.kind))
}

fn dead_node(evidence: &Evidence, now: Timestamp) -> Proof {
    match evidence.node {
        Some(
            state @ NodeState::NotReady {
                is_out_of_service: false,
                ..
            },
        ) if has_lasted(state, now) => Proof::Lasted,
        Some(NodeState::NotReady {
            is_out_of_service: false,
            ..
        }) => Proof::IfItLasts,
        // The pod garbage collector removes the pods of the others, if it runs.
        // https://github.com/kubernetes/kubernetes/blob/master/pkg/controller/podgc/gc_controller.go
        _ => Proof::AfterTimeout,
    }
}

pub fn has_lasted(state: NodeState, now: Timestamp) -> bool {
    matches!(state, NodeState::NotReady { since: Some(since), .. } if now.duration_since(since).as_secs() >= LASTING.as_secs() as i64)
}
