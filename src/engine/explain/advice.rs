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
    fn on(&mut self, symptom: &Symptom) -> (String, String) {
        let fixed = |why: &str, next: &str| (why.to_owned(), next.to_owned());
        match symptom {
            Symptom::WriteFailed { how, message } => (format!("the write failed: {message}"), self.failed_write(how)),
            Symptom::Finalizers { finalizers, shield } => {
                (format!("terminating, held by {}", held_by(finalizers.iter().map(|it| &*it.0))), self.finalizers(finalizers, *shield))
            }
            Symptom::StillHasFinalizers(finalizers) => (
                format!("still has {}", held_by(finalizers.iter().map(|it| &**it))),
                "find out why its controller keeps it; an object that is not terminating is never forced".into(),
            ),
            Symptom::PodNotStopped => ("terminating, and its node has not confirmed that it stopped".into(), self.pod()),
            Symptom::ClaimInUse { pod } => (
                format!("the claim is in use by {}", pod.as_ref().map_or("a pod, as far as can be told".into(), |it| format!("Pod {it}"))),
                "delete that pod or its workload first, as recipe = \"volumes\" does; a claim in use is never forced".into(),
            ),
            Symptom::Namespace { .. } => ("terminating, and the namespace controller has not finished".into(), self.namespace()),
            Symptom::Cleanup(finalizers) if finalizers.is_empty() => fixed("terminating, with no finalizer", "repeat the destroy"),
            Symptom::Cleanup(finalizers) => (
                format!("terminating, held by {}", held_by(finalizers.iter().map(|it| &**it))),
                "these are never forced; check that kube-controller-manager runs and that no webhook or policy refuses the deletion of what they wait for".into(),
            ),
            Symptom::NotCollected => fixed(
                "its owner is gone, and the garbage collector has not deleted it",
                "raise `timeout`, since the collector learns of a new CRD only every 30s; else look for a webhook or policy that refuses its deletion",
            ),
            Symptom::NotDeleted => fixed(
                "nothing has asked for its deletion",
                "make what deletes it depend on this resource, so that it is destroyed first, or set action = \"delete\"",
            ),
            Symptom::NotReached => fixed("its turn had not come", "clear the other blockers, and repeat the destroy"),
        }
    }

    /// Names the setting, unless it is already set.
    fn repair(&mut self, repair: Repair) -> String {
        if self.step.policy.repairs(repair) {
            return format!("see the warnings for why the {repair} repair did not help");
        }
        self.remedy.repair.push(repair);
        format!("set repair = [\"{repair}\"] (or TEARDOWN_REPAIR={repair})")
    }

    fn failed_write(&mut self, how: &Failure) -> String {
        match how {
            Failure::WebhookDown(_) if self.evidence.webhook_is_dead == Some(false) => {
                "the webhook's backend is not proven dead, so it is never bypassed; find out why the API server cannot call it".into()
            }
            Failure::WebhookDown(_) => format!("bring the webhook back, or {}", self.repair(Repair::Webhooks)),
            Failure::ConversionDown => format!("bring the conversion webhook back, or {}", self.repair(Repair::ConversionWebhooks)),
            Failure::Denied => "a live denial is never bypassed; remove what it objects to first".into(),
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
            Some(_) => format!(
                "bring the node back, or {}; the process may then still be running",
                self.repair(Repair::DeadNodePods)
            ),
            None => {
                "check its node; if that is dead, repair = [\"dead_node_pods\"] removes the pod"
                    .into()
            }
        }
    }

    fn namespace(&mut self) -> String {
        let mut steps = Vec::new();
        match self.evidence.api_service_is_orphaned {
            Some(true) => steps.push(format!(
                "delete the APIService, or {}",
                self.repair(Repair::ApiServices)
            )),
            Some(false) => steps.push(
                "bring the APIService's backend back, or delete its Service and the APIService"
                    .into(),
            ),
            None => {}
        }
        if self.evidence.contents_hit_webhook {
            steps.push(format!(
                "bring the webhook back, or {}",
                self.repair(Repair::Webhooks)
            ));
        }
        if steps.is_empty() && self.evidence.has_contents {
            steps.push("raise `timeout`, or delete what its conditions name".into());
        } else if steps.is_empty() {
            steps.push(format!(
                "raise `timeout`, as a namespace takes at least 5s; if it stays though empty, {}",
                self.repair(Repair::Namespaces)
            ));
        }
        steps.join("; and ")
    }
}

fn held_by<'a>(finalizers: impl Iterator<Item = &'a str>) -> String {
    let describe = |finalizer: &str| match catalog::look_up(finalizer) {
        Some(entry) => format!("the finalizer {finalizer} of {}", entry.owner),
        None => format!("the finalizer {finalizer}"),
    };
    join(finalizers.map(describe), " and ")
}
