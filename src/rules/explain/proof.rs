//! Whether all that remains is stuck for good, so that more waiting is of no use.

use std::time::Duration;

use jiff::Timestamp;
use tokio::time::Instant;

use super::symptom::{Symptom, WriteFailure};
use super::{Cause, Evidence};
use crate::api::Builtin;
use crate::config::{Permission, Repair};
use crate::observe::pods::NodeState;
use crate::rules::PreparedStep;
use crate::rules::progress::StallClock;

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

/// Whether a cause only waits for the other causes.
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
            Some(by_absence(
                evidence.controller_is_missing || !evidence.dead_nodes.is_empty(),
            ))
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
            None if clock.has_timed_out() => progress + Duration::from_secs(1),
            None => progress + FIRST_DIAGNOSIS,
        }
    }

    pub fn note(&mut self, proof: Option<Proof>, clock: &StallClock, now: Instant) {
        let earlier = self.proven_since.filter(|it| *it > clock.last_progress());
        (self.last, self.proven_since) = (Some(now), proof.map(|_| earlier.unwrap_or(now)));
        self.is_hopeless = proof.is_some_and(|proof| {
            let has_lasted = earlier.is_some_and(|since| now >= since + LASTING);
            clock.has_timed_out()
                || proof == Proof::Lasted
                || (proof == Proof::IfItLasts && has_lasted)
        });
    }

    pub fn is_hopeless(&self) -> bool {
        self.is_hopeless
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Policy;

    #[test]
    fn a_proof_ends_a_step_only_once_it_has_lasted_without_progress() {
        let start = Instant::now();
        let at = |seconds| start + Duration::from_secs(seconds);
        let (lasted, lasts) = (Some(Proof::Lasted), Some(Proof::IfItLasts));
        let slow = Some(Proof::AfterTimeout);
        for (proofs, progress, expected) in [
            (&[(5, lasted)][..], 0, true),
            (&[(5, lasts), (64, lasts)], 0, false),
            (&[(5, lasts), (65, lasts)], 0, true),
            (&[(5, lasts), (65, lasts)], 30, false),
            (&[(5, lasts), (15, None), (65, lasts)], 0, false),
            (&[(5, slow), (200, slow)], 0, false),
        ] {
            let mut diagnoses = Diagnoses::default();
            let clock = StallClock::new(&Policy::default(), at(progress));
            for (second, proof) in proofs {
                diagnoses.note(*proof, &clock, at(*second));
            }
            assert_eq!(diagnoses.is_hopeless(), expected, "{proofs:?} {progress}");
        }
    }
}
