//! Says why each object remains, and what to do about it.

mod advice;
mod evidence;
mod maker;
mod split;
mod symptom;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use super::step::Tracker;
use crate::plan::report::{Blockage, Blocker};
use crate::plan::step::Step;

use evidence::Evidence;
pub(super) use evidence::investigate;
pub(super) use maker::maker;
use symptom::Symptom;

/// The objects that show one symptom.
pub(super) struct Finding {
    symptom: Symptom,
    objects: Vec<Blocker>,
    evidence: Evidence,
}

/// The root causes among what remains: an object that only waits for another is left out, and
/// appears in that one's chain. Pure.
pub(super) fn findings(tracker: &Tracker, step: &Step) -> Vec<Finding> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for (object, symptom) in symptom::root_causes(tracker, step) {
        let mut holds_up: Vec<_> = tracker
            .living_ancestors(object.uid())
            .map(|it| it.object.id.clone())
            .collect();
        holds_up.reverse();
        let key = (symptom, object.id.kind.to_string());
        groups.entry(key).or_default().push(Blocker {
            object: object.id.clone(),
            holds_up,
        });
    }
    let finding = |((symptom, _), mut objects): ((Symptom, String), Vec<Blocker>)| {
        objects.sort_by(|a, b| a.object.sort_key().cmp(&b.object.sort_key()));
        Finding {
            symptom,
            evidence: Evidence::at_hand(tracker, &objects[0].object.uid),
            objects,
        }
    };
    groups.into_iter().map(finding).collect()
}

pub(super) fn blockages(findings: Vec<Finding>, step: &Step) -> Vec<Blockage> {
    // A namespace that reports only its contents adds nothing to them.
    let says_something = |finding: &Finding| {
        finding.symptom
            != Symptom::Namespace {
                has_stuck_contents: true,
            }
            || finding.evidence.has_own_cause()
    };
    findings
        .into_iter()
        .filter(says_something)
        .map(|finding| advice::blockage(finding, step))
        .collect()
}
