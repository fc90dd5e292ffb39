//! Puts a finding into words: why it blocks, and the next step. Pure.

use super::Finding;
use super::evidence::Evidence;
use super::symptom::{Failure, Shield, Symptom};
use crate::engine::repair::NodeState;
use crate::plan::catalog::{self, Permission};
use crate::plan::policy::Repair;
use crate::plan::report::{Blockage, Remedy};
use crate::plan::step::Step;
use crate::plan::words::join;

struct Advice<'a> {
    step: &'a Step,
    evidence: &'a Evidence,
    remedy: Remedy,
}

pub fn blockage(
    Finding {
        symptom,
        objects,
        evidence,
    }: Finding,
    step: &Step,
) -> Blockage {
    let mut advice = Advice {
        step,
        evidence: &evidence,
        remedy: Remedy::default(),
    };
    let (why, next_step) = advice.on(&symptom);
    Blockage {
        why,
        next_step,
        remedy: advice.remedy,
        evidence: evidence.lines,
        objects,
    }
}

impl Advice<'_> {
    /// Why, and the next steps in order: webhooks first, since nothing else works until they do.
    fn on(&mut self, symptom: &Symptom) -> (String, String) {
        let mut steps = self.webhooks();
        let is_explained = !steps.is_empty();
        let unless_explained = |step: &str| (!is_explained).then(|| step.to_owned());
        let (why, step) = match symptom {
            Symptom::WriteFailed { how, .. } => (
                format!("the write failed: {}", self.evidence.refusal),
                (!is_explained).then(|| self.failed_write(how)),
            ),
            Symptom::Finalizers { finalizers, shield } => {
                if self.evidence.awaits_kubelet && self.evidence.grace_is_over && self.evidence.node.is_some_and(|it| it != NodeState::Ready) {
                    steps.push(self.pod());
                }
                let why = format!("terminating, held by {}", held_by(finalizers.iter().map(|it| &*it.0)));
                (why, Some(self.finalizers(finalizers, *shield)))
            }
            Symptom::StillHasFinalizers(finalizers) => (
                format!("still has {}", held_by(finalizers.iter().map(|it| &**it))),
                unless_explained("find out why its controller keeps it; an object that is not terminating is never forced"),
            ),
            Symptom::PodNotStopped => ("terminating, and its node has not confirmed that it stopped".into(), Some(self.pod())),
            Symptom::ClaimInUse => (
                "a pod still uses the claim".into(),
                Some("delete that pod or its workload first, as recipe = \"volumes\" does; a claim in use is never forced".into()),
            ),
            Symptom::Namespace { .. } => {
                let why = match &self.evidence.foreign_finalizers[..] {
                    [] => "terminating, and the namespace controller has not finished".into(),
                    foreign => format!("terminating, held by {} in spec.finalizers", join(foreign, " and ")),
                };
                (why, self.namespace(is_explained))
            }
            Symptom::Cleanup(finalizers) if finalizers.is_empty() => ("terminating, with no finalizer".into(), unless_explained("repeat the destroy")),
            Symptom::Cleanup(finalizers) => (
                format!("terminating, held by {}", held_by(finalizers.iter().map(|it| &**it))),
                unless_explained("check that kube-controller-manager runs, and that no webhook or policy refuses to delete what it waits for; Kubernetes' own finalizers are never forced"),
            ),
            Symptom::NotCollected => (
                "its owner was deleted, and the garbage collector has not deleted it".into(),
                unless_explained("raise `timeout`, since the collector learns of a new CRD only every 30s; else look for a webhook or policy that refuses its deletion"),
            ),
            Symptom::NotDeleted => (
                "nothing has asked for its deletion".into(),
                Some("make what deletes it depend on this resource, so that it is destroyed first, or set action = \"delete\"".into()),
            ),
            Symptom::NotReached => ("its turn had not come".into(), Some("clear the other blockers, and repeat the destroy".into())),
        };
        steps.extend(step);
        (why, steps.join(". Then "))
    }

    /// The fix by hand, and the setting that would do instead, unless that is already set.
    fn or_repair(&mut self, by_hand: &str, repair: Repair) -> String {
        if self.step.policy.repairs(repair) {
            return format!("{by_hand} (the {repair} repair is on, and was not enough)");
        }
        self.remedy.repair.push(repair);
        format!("{by_hand}, or set repair = [\"{repair}\"] (or TEARDOWN_REPAIR={repair})")
    }

    fn webhooks(&mut self) -> Vec<String> {
        let found = [
            (self.evidence.webhook_is_dead, "webhook", Repair::Webhooks),
            (
                self.evidence.conversion_is_dead,
                "conversion webhook",
                Repair::ConversionWebhooks,
            ),
        ];
        let advise = |(is_dead, what, repair): (Option<bool>, &str, Repair)| {
            Some(match is_dead? {
                true => self.or_repair(&format!("bring the {what} back"), repair),
                false => format!(
                    "find out why the API server cannot call the {what}; it is not proven dead, so it is never bypassed"
                ),
            })
        };
        found.into_iter().filter_map(advise).collect()
    }

    fn failed_write(&mut self, how: &Failure) -> String {
        match how {
            Failure::WebhookDown(_) => self.or_repair("bring the webhook back", Repair::Webhooks),
            Failure::ConversionDown => self.or_repair(
                "bring the conversion webhook back",
                Repair::ConversionWebhooks,
            ),
            Failure::Denied => {
                "remove what it objects to first; a live denial is never bypassed".into()
            }
            Failure::Forbidden => "grant that right, and repeat the destroy".into(),
            Failure::Other => "repeat the destroy once the API server accepts the write".into(),
        }
    }

    fn finalizers(
        &mut self,
        finalizers: &[(Box<str>, Permission)],
        shield: Option<Shield>,
    ) -> String {
        let first = match self.evidence.controller_is_dead {
            Some(true) => "bring the controller back",
            Some(false) => "fix what stops the controller, or raise `timeout`",
            None => "check that its controller is running",
        };
        let with = |wanted| {
            finalizers
                .iter()
                .filter(move |it| it.1 == wanted)
                .map(|it| &*it.0)
        };
        let unlisted: Vec<_> = with(Permission::NotListed).collect();
        let otherwise = match shield {
            Some(Shield::Protected) => "It is protected, so it is never forced".into(),
            Some(Shield::ProtectedDescendant) => {
                "It is not forced, since that would delete a protected dependent".into()
            }
            Some(Shield::Unqualified) => {
                "To allow force on cluster-scoped objects, give the step `names` or `labels`".into()
            }
            None if !unlisted.is_empty() => {
                self.remedy.force_finalizers = unlisted.iter().map(ToString::to_string).collect();
                let leaks: Vec<_> = unlisted
                    .iter()
                    .filter_map(|it| catalog::leak(it))
                    .collect::<std::collections::BTreeSet<_>>()
                    .into_iter()
                    .collect();
                format!(
                    "Or permit force with {}force_finalizers = {unlisted:?} (or TEARDOWN_FORCE_FINALIZERS={}), which may leak {}",
                    if self.step.policy.force {
                        ""
                    } else {
                        "force = true and "
                    },
                    join(&unlisted, ","),
                    join(leaks, "; "),
                )
            }
            None if with(Permission::ForceIsOff).count() > 0 => {
                "Or set force = true (or TEARDOWN_FORCE=true)".into()
            }
            None => "Otherwise a teardown forces it once it has stalled for `timeout`".into(),
        };
        format!("{first}. {otherwise}")
    }

    fn pod(&mut self) -> String {
        match self.evidence.node {
            Some(NodeState::Ready) if self.evidence.grace_is_over => {
                "look at the kubelet of that node".into()
            }
            Some(_) if !self.evidence.grace_is_over => {
                "raise `timeout` above the pod's grace period".into()
            }
            Some(_) => self.or_repair("bring the node back", Repair::DeadNodePods),
            None => {
                "check its node; if that is dead, repair = [\"dead_node_pods\"] removes the pod"
                    .into()
            }
        }
    }

    fn namespace(&mut self, is_explained: bool) -> Option<String> {
        let is_empty = !self.evidence.has_contents && !is_explained;
        let revive = "revive or delete the APIService";
        Some(match self.evidence.api_service_is_orphaned {
            Some(true) => self.or_repair("delete the APIService", Repair::ApiServices),
            Some(false) if is_empty => self.or_repair(revive, Repair::Namespaces),
            Some(false) => revive.into(),
            None if !self.evidence.foreign_finalizers.is_empty() => {
                "check that its controller is running; what is in spec.finalizers is never forced, and changes only through the namespace's /finalize".into()
            }
            None if is_explained => return None,
            None if is_empty => self.or_repair("raise `timeout`, since a namespace takes at least 5s", Repair::Namespaces),
            None => "raise `timeout`, or delete what its conditions name".into(),
        })
    }
}

fn held_by<'a>(finalizers: impl Iterator<Item = &'a str>) -> String {
    let describe = |finalizer: &str| match catalog::look_up(finalizer) {
        Some(entry) => format!("the finalizer {finalizer} of {}", entry.owner),
        None => format!("the finalizer {finalizer}"),
    };
    join(finalizers.map(describe), " and ")
}
