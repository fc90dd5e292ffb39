//! Puts a cause into words: why it blocks, and the next step.

use super::{Cause, Evidence, Symptom, WriteFailure};
use crate::decide::gate::{MustStay, Refusal};
use crate::decide::select::WaitOnly;
use crate::observe::pods::NodeState;
use crate::plan::catalog::{self, Permission};
use crate::plan::object::{Object, Owner};
use crate::plan::policy::Repair;
use crate::plan::report::{Blockage, Remedy};
use crate::plan::step::Step;
use crate::plan::words::{excerpt, join};

struct Advice<'a> {
    step: &'a Step,
    evidence: &'a Evidence,
    remedy: Remedy,
}

pub fn blockage(
    Cause {
        symptom,
        objects,
        evidence,
    }: Cause,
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
            Symptom::Finalizers { finalizers, refusal } => {
                if self.evidence.is_on_dead_node() {
                    steps.push(self.pod(*refusal));
                }
                let mut why = format!("terminating, held by {}", held_by(finalizers.iter().map(|it| &*it.0)));
                if self.evidence.missing_approval.is_some() {
                    why += ", which waits for the deletion to be approved";
                }
                (why, Some(self.finalizers(finalizers, *refusal)))
            }
            Symptom::StillHasFinalizers(finalizers) => (
                format!("still has {}", held_by(finalizers.iter().map(|it| &**it))),
                unless_explained("find out why its controller keeps it; an object that is not terminating is never forced"),
            ),
            Symptom::PodNotStopped { refusal } => ("terminating, and its node has not confirmed that it stopped".into(), Some(self.pod(*refusal))),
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
            Symptom::NotDeleted if self.step.selections.iter().all(|it| it.terminating) => (
                "it is no longer in use, and its controller has not collected it".into(),
                Some("raise `timeout`, since a collector runs only every few minutes; else look for what still uses it in the cloud".into()),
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

    fn failed_write(&mut self, how: &WriteFailure) -> String {
        match how {
            WriteFailure::WebhookDown(_) => {
                self.or_repair("bring the webhook back", Repair::Webhooks)
            }
            WriteFailure::ConversionDown => self.or_repair(
                "bring the conversion webhook back",
                Repair::ConversionWebhooks,
            ),
            WriteFailure::Denied => {
                "remove what it objects to first; a live denial is never bypassed".into()
            }
            WriteFailure::Forbidden => "grant that right, and repeat the destroy".into(),
            WriteFailure::Other => {
                "repeat the destroy once the API server accepts the write".into()
            }
        }
    }

    fn finalizers(
        &mut self,
        finalizers: &[(Box<str>, Permission)],
        refusal: Option<Refusal>,
    ) -> String {
        let first = match (
            self.evidence.controller_is_dead,
            self.evidence.missing_approval,
        ) {
            (Some(true), _) => "bring the controller back".into(),
            (_, Some(annotation)) => format!(
                "if its resources may go, annotate it with {annotation} set to the current time, in RFC 3339"
            ),
            (Some(false), None) => "fix what stops the controller, or raise `timeout`".into(),
            (None, None) => "check that its controller is running".into(),
        };
        let with = |wanted| {
            finalizers
                .iter()
                .filter(move |it| it.1 == wanted)
                .map(|it| &*it.0)
        };
        let unlisted: Vec<_> = with(Permission::NotListed).collect();
        let otherwise = match refusal {
            Some(refusal) => never_forced(refusal).into(),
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

    fn pod(&mut self, refusal: Option<Refusal>) -> String {
        match self.evidence.node {
            Some(NodeState::Ready) if self.evidence.grace_is_over => {
                "look at the kubelet of that node".into()
            }
            Some(NodeState::Ready) => "wait for its grace period to end".into(),
            Some(_) if !self.evidence.grace_is_over && refusal.is_none() => {
                self.or_repair("bring the node back", Repair::DeadNodePods)
                    + "; the repair waits for the grace period to end"
            }
            Some(_) => match refusal {
                Some(refusal) => format!(
                    "bring the node back, or delete the pod by hand. {}",
                    never_forced(refusal)
                ),
                None => self.or_repair("bring the node back", Repair::DeadNodePods),
            },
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

fn never_forced(refusal: Refusal) -> &'static str {
    match refusal {
        Refusal::Itself(MustStay::Protected) => "It is protected, so it is never forced",
        Refusal::Itself(MustStay::Kept) => "It is kept, so it is never forced",
        Refusal::Itself(MustStay::OutsideNamespaces) => {
            "It is outside the step's namespaces, so it is never forced"
        }
        Refusal::Dependent(MustStay::Protected) => {
            "It is not forced, since that would delete a protected dependent"
        }
        Refusal::Dependent(MustStay::Kept) => {
            "It is not forced, since that would delete a kept dependent"
        }
        Refusal::Dependent(MustStay::OutsideNamespaces) => {
            "It is not forced, since that would delete a dependent outside the step's namespaces"
        }
        Refusal::WaitOnly(WaitOnly::Unqualified) => {
            "To allow force on cluster-scoped objects, give the step `names` or `labels`"
        }
        Refusal::WaitOnly(WaitOnly::Unattributed) => {
            "It may not be the release's, so it is never forced"
        }
        Refusal::Unchecked => "It is not forced until all that would go with it is known",
    }
}

/// Who makes an object again and again, and what to do about it. `field_manager` is the last resort.
pub fn about_returns(
    step: &Step,
    object: &Object,
    top_owner: Option<&Owner>,
    field_manager: Option<&str>,
) -> String {
    let could_delete_owners = step.deletion().is_some_and(|it| !it.owners);
    match (top_owner, &object.manager) {
        (Some(Owner { kind, name, .. }), _) => {
            let next = match (could_delete_owners, step.draining.is_some()) {
                (true, true) => {
                    "To delete that too, repeat this with TEARDOWN_DELETE_OWNERS=true. For later destroys, set delete_owners = true on the guard and apply"
                }
                (true, false) => "Set delete_owners = true, or delete that in an earlier step",
                (false, _) => "Stop that in an earlier step",
            };
            let direct = object
                .owners
                .iter()
                .find(|it| it.controller && (&it.kind, &it.name) != (kind, name));
            let through = direct.map(|it| format!(", through {} {}", it.kind, it.name));
            format!(
                "its owner is {kind} {name}{}. {next}",
                through.unwrap_or_default()
            )
        }
        (None, Some(manager)) => {
            format!("{manager} applies it. Suspend or delete that in an earlier step")
        }
        (None, None) => {
            let name = excerpt(field_manager.unwrap_or("unknown"));
            format!("its field manager is \"{name}\". Stop that in an earlier step")
        }
    }
}

fn held_by<'a>(finalizers: impl Iterator<Item = &'a str>) -> String {
    let describe = |finalizer: &str| match catalog::look_up(finalizer) {
        Some(entry) => format!("the finalizer {finalizer} of {}", entry.owner),
        None => format!("the finalizer {finalizer}"),
    };
    join(finalizers.map(describe), " and ")
}
