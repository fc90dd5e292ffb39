//! Says why each object remains, and what to do about it.

mod advice;
mod approval;
mod diagnoses;
mod proof;
mod symptom;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

pub use advice::about_returns;
pub use approval::missing_approval;
pub use diagnoses::Diagnoses;
pub use proof::{has_lasted, may_be_proven, proof};
pub use symptom::{Symptom, WriteFailure};

use super::progress::Tracker;
use crate::observe::pods::NodeState;
use crate::plan::builtin::Builtin;
use crate::plan::object::Uid;
use crate::plan::report::{Blockage, Blocker};
use crate::plan::step::Step;

/// The objects that show one symptom.
pub struct Cause {
    pub symptom: Symptom,
    pub objects: Vec<Blocker>,
    pub evidence: Evidence,
}

/// What the cluster says about the first object of a cause. What could not be read is left out.
#[derive(Clone, Default)]
pub struct Evidence {
    pub lines: Vec<String>,
    /// Of the step's controllers, if it names any and all could be read.
    pub controller_is_dead: Option<bool>,
    pub controller_is_missing: bool,
    /// The annotation by which a person must approve its deletion.
    pub missing_approval: Option<&'static str>,
    /// What the API server said to our write.
    pub refusal: String,
    /// Of an admission webhook that is in the way.
    pub webhook_is_dead: Option<bool>,
    pub webhook_service_is_gone: bool,
    pub conversion_is_dead: Option<bool>,
    pub node: Option<NodeState>,
    pub grace_is_over: bool,
    /// For a pod: it would stay even with no finalizer.
    pub awaits_kubelet: bool,
    /// For a namespace: an APIService that it blames, and whether that one's Service is gone.
    pub api_service_is_orphaned: Option<bool>,
    pub has_contents: bool,
    /// For a namespace: its `spec.finalizers` other than `kubernetes`.
    pub foreign_finalizers: Vec<String>,
}

impl Evidence {
    /// What the step already knows, with no request.
    fn at_hand(tracker: &Tracker, uid: &Uid) -> Self {
        let refusal = tracker
            .get(uid)
            .and_then(|(tracked, _)| tracked.refusal.as_ref());
        let user = tracker.claims_in_use.get(uid).map(|pod| match pod {
            Some(pod) => format!("it is in use by {pod}"),
            None => "its namespace's pods could not be listed, so it counts as in use".into(),
        });
        Self {
            lines: user.into_iter().collect(),
            refusal: refusal.map(ToString::to_string).unwrap_or_default(),
            ..Self::default()
        }
    }

    fn is_on_dead_node(&self) -> bool {
        self.awaits_kubelet && self.node.is_some_and(|it| it != NodeState::Ready)
    }
}

impl Cause {
    pub fn is(&self, kind: Builtin) -> bool {
        self.objects
            .first()
            .is_some_and(|it| kind.is(&it.object.kind))
    }

    /// A namespace that reports only its contents adds nothing to them.
    fn says_something(&self) -> bool {
        let evidence = &self.evidence;
        let own = [
            evidence.api_service_is_orphaned,
            evidence.webhook_is_dead,
            evidence.conversion_is_dead,
        ];
        self.symptom
            != (Symptom::Namespace {
                has_stuck_contents: true,
            })
            || own.iter().any(Option::is_some)
            || !evidence.foreign_finalizers.is_empty()
    }
}

/// The root causes among what remains: an object that only waits for another is left out, and
/// appears in that one's chain.
pub fn causes(tracker: &Tracker, step: &Step) -> Vec<Cause> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for (object, symptom) in symptom::root_causes(tracker, step) {
        let mut holds_up: Vec<_> = tracker
            .ancestors(object.uid())
            .map(|it| it.object.id.clone())
            .collect();
        holds_up.reverse();
        let key = (symptom, object.id.kind.to_string());
        groups.entry(key).or_default().push(Blocker {
            object: object.id.clone(),
            holds_up,
        });
    }
    let cause = |((symptom, _), mut objects): ((Symptom, String), Vec<Blocker>)| {
        objects.sort_by(|a, b| a.object.sort_key().cmp(&b.object.sort_key()));
        Cause {
            symptom,
            evidence: Evidence::at_hand(tracker, &objects[0].object.uid),
            objects,
        }
    };
    groups.into_iter().map(cause).collect()
}

pub fn blockages(causes: Vec<Cause>, step: &Step) -> Vec<Blockage> {
    let telling = causes.into_iter().filter(Cause::says_something);
    telling.map(|cause| advice::blockage(cause, step)).collect()
}
