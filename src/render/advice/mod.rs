//! Puts a cause into words: why it blocks, and the next step.
//!
//! A destroy reads its arguments from the state, so advice gives the variable, or says to apply.

use std::collections::BTreeSet;
use std::time::Duration;

use teardown_support::words::{first_few, join};
use teardown_support::{hcl, shell};

use super::text::{helm, kubectl};
use crate::api::{Builtin, NamespacedName, Span};
use crate::catalog;
use crate::config::{Permission, Repair, Step};
use crate::model::PROTECT_ANNOTATION;
use crate::observe::pods::NodeState;
use crate::report::{Blockage, Blocker, Remedy};
use crate::rules::explain::{Cause, Evidence, Server, Symptom, WriteFailure};
use crate::rules::gate::{MustStay, Refusal};
use crate::rules::select::WaitOnly;

struct Advice<'a> {
    pub step: &'a Step,
    pub audience: Audience,
    pub objects: &'a [Blocker],
    pub evidence: &'a Evidence,
    pub remedy: Remedy,
    pub needs_a_person: bool,
}

fn explain_one(
    Cause {
        symptom,
        objects,
        evidence,
    }: Cause,
    step: &Step,
    audience: Audience,
) -> Explained {
    let mut advice = Advice {
        audience,
        step,
        objects: &objects,
        evidence: &evidence,
        remedy: Remedy::default(),
        needs_a_person: false,
    };
    let (why, next_step) = advice.on(&symptom);
    let Advice {
        remedy,
        needs_a_person,
        ..
    } = advice;
    let in_the_cloud = cloud_line(&evidence.cloud_ids).filter(|_| audience == Audience::Teardown);
    let blockage = Blockage {
        why,
        next_step,
        remedy,
        evidence: in_the_cloud.into_iter().chain(evidence.lines).collect(),
        cloud_ids: evidence.cloud_ids,
        objects,
    };
    Explained {
        blockage,
        needs_a_person,
    }
}

impl Advice<'_> {
    /// Why, and the next steps in order: webhooks first, since nothing else works until they do.
    fn on(&mut self, symptom: &Symptom) -> (String, String) {
        let (evidence, go_on) = (self.evidence, self.go_on());
        let mut steps = self.webhooks();
        let is_explained = !steps.is_empty();
        let (why, step) = match symptom {
            Symptom::WriteFailed { how, .. } => (
                format!("the write failed: {}", evidence.refusal),
                (!is_explained).then(|| self.failed_write(how)),
            ),
            Symptom::Finalizers { finalizers, refusal } => {
                if evidence.is_on_dead_node() {
                    steps.push(self.pod(*refusal));
                }
                let mut why = format!("terminating, held by {}", held_by(finalizers.iter().map(|it| &*it.0)));
                if evidence.sync_in_flight.is_some() {
why += ", which waits for a sync to end";
} else if evidence.missing_approval.is_some() {
                    why += ", which waits for the deletion to be approved";
                }
                if evidence.deletion_protection.is_some() {
                    why += ", which refuses while deletion protection is on";
                }
                (why, Some(self.finalizers(finalizers, *refusal)))
            }
            Symptom::StillHasFinalizers(finalizers) => (
                format!("still has {}", held_by(finalizers.iter().map(|it| &**it))),
                (!is_explained).then(|| {
                    format!("{}. An object that is not terminating is never forced; to leave it, {go_on}", self.revive("its controller"))
                }),
            ),
            Symptom::PodNotStopped { refusal } => (
                "terminating, and its node has not confirmed that it stopped".into(),
                Some(self.pod(*refusal)),
            ),
            Symptom::ClaimInUse => (
                "a pod still uses the claim".into(),
                Some(self.by_hand("delete that pod or its workload first, as recipe = \"volumes\" does; a claim in use is never forced")),
            ),
            Symptom::Namespace { .. } => {
                let why = match &evidence.foreign_finalizers[..] {
                    [] => "terminating, and the namespace controller has not finished".into(),
                    foreign => format!("terminating, held by {} in spec.finalizers", join(foreign, " and ")),
                };
                (why, self.namespace(is_explained))
            }
            Symptom::Cleanup(finalizers) => self.cleanup(finalizers, is_explained),
            Symptom::NotCollected | Symptom::NotDeleted => self.undeleted(symptom, is_explained),
            Symptom::NotReached => (
                "its turn had not come".into(),
                Some("clear the other blockers, and repeat the destroy".into()),
            ),
        };
        steps.extend(step);
        // Once it is deleted, it will not stop.
        if self.node_is_dead()
            && matches!(
                symptom,
                Symptom::NotCollected | Symptom::NotDeleted | Symptom::Cleanup(_)
            )
        {
            steps.push(self.pod(None));
        }
        (why, steps.join(". Then "))
    }

    fn repeat(&self) -> &'static str {
        match self.audience {
            Audience::Teardown => "repeat this",
            Audience::Why => "repeat the destroy",
        }
    }

    fn go_on(&self) -> String {
        match self.audience {
            Audience::Teardown => "repeat this with TEARDOWN_ON_FAILURE=continue".into(),
            Audience::Why => "take what waits for it out of Terraform's state".into(),
        }
    }

    fn first(&self) -> Option<&Blocker> {
        self.objects.first()
    }

    fn is(&self, kind: Builtin) -> bool {
        self.first().is_some_and(|it| kind.is(&it.object.kind))
    }

    fn awaits(&self, release: &NamespacedName) -> bool {
        let named = self.step.selections.iter().flat_map(|it| &it.releases);
        named.flatten().any(|it| it == release)
    }

    fn node_is_dead(&self) -> bool {
        self.evidence.node.is_some_and(|it| it != NodeState::Ready)
    }

    /// Twice the timeout, and at least what the cause is known to take.
    fn more_time(&self, seconds: u64) -> String {
        let doubled = self.step.policy.timeout.saturating_mul(2);
        let timeout = Span(doubled.max(Duration::from_secs(seconds)));
        match self.audience {
            Audience::Teardown => format!("repeat this with TEARDOWN_TIMEOUT={timeout}"),
            Audience::Why => "wait".into(),
        }
    }

    fn by_hand(&mut self, step: &str) -> String {
        self.needs_a_person = true;
        step.into()
    }

    /// The fix by hand, and the setting that would do instead, unless that is already set.
    fn or_repair(&mut self, by_hand: &str, repair: Repair) -> String {
        if self.step.policy.repairs(repair) {
            return format!("{by_hand} (the {repair} repair is on, and was not enough)");
        }
        self.remedy.repair.push(repair);
        if self.audience == Audience::Why {
            return format!("{by_hand}, or run the rescue, which makes the repair {repair}");
        }
        // With those before it, since the variable can be set only once.
        let all: Vec<_> = self.remedy.repair.iter().map(Repair::to_string).collect();
        format!(
            "{by_hand}, or {} with TEARDOWN_REPAIR={} (as an argument, repair = {all:?})",
            self.repeat(),
            join(&all, ",")
        )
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
                false => self.by_hand(&format!(
                    "find out why the API server cannot call the {what}; it is not proven dead, so it is never bypassed"
                )),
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
                self.by_hand("remove what it objects to first; a live denial is never bypassed")
            }
            WriteFailure::Forbidden => self.by_hand("grant that right, and repeat the destroy"),
            WriteFailure::Other => {
                "repeat the destroy once the API server accepts the write".into()
            }
        }
    }

    fn undeleted(&mut self, symptom: &Symptom, is_explained: bool) -> (String, Option<String>) {
        let (evidence, go_on) = (self.evidence, self.go_on());
        if let Some(volume) = evidence.volume.as_ref().filter(|it| it.awaits_reclaim) {
            let driver = volume.driver_in_words();
            let delete = self
                .first()
                .map(|it| kubectl("delete", &it.object, " --wait=false"));
            let step = format!(
                "{}. A driver must outlive its volumes. Or delete the disk in the cloud yourself, and then each volume, as with {}. To leave the disk, which may go on billing, {go_on}",
                self.revive(&driver),
                delete.unwrap_or_default()
            );
            return (
                format!("it is released, and {driver} has not deleted it"),
                Some(self.by_hand(&step)),
            );
        }
        if let Some(release) = &evidence.release {
            return (
                format!("its {}", release.why()),
                Some(self.by_hand(&release.way_out())),
            );
        }
        if let Some(release) = (evidence.deployed_release.as_ref()).filter(|it| self.awaits(it)) {
            let step = format!(
                "if Terraform's state has the release, make it depend on this resource, and apply. If not, as when the Helm provider drops it from a cluster that is to be replaced, run {}, and {}. To leave it, {go_on}",
                helm("uninstall", release, ""),
                self.repeat()
            );
            return (
                format!(
                    "nothing has asked for its deletion: its Helm release {release} is still installed"
                ),
                Some(self.by_hand(&step)),
            );
        }
        let (why, step) = match symptom {
            _ if self.is(Builtin::VolumeAttachment) => (
                "its volume is still attached",
                format!("stop the pod that uses the volume, and check its node and its storage driver. To leave it attached, {go_on}"),
            ),
            Symptom::NotCollected if self.is(Builtin::PersistentVolume) => (
                "its claim has not been released",
                format!("if its claim is gone, {}", self.more_time(60)),
            ),
            Symptom::NotCollected => {
                let why = "its owner was deleted, and the garbage collector has not deleted it";
                let step = format!(
                    "{}, since the collector learns of a new CRD only every 30s; else look for a webhook or policy that refuses its deletion",
                    self.more_time(60)
                );
                return (why.into(), (!is_explained && !self.node_is_dead()).then_some(step));
            }
            _ if !self.step.selections.is_empty() && self.step.selections.iter().all(|it| it.terminating) => (
                "it is no longer in use, and its controller has not collected it",
                format!(
                    "{}, since a collector runs only every few minutes; else look for what still uses it in the cloud",
                    self.more_time(600)
                ),
            ),
            _ => (
                "nothing has asked for its deletion",
                self.by_hand(&format!(
                    "make what deletes it depend on this resource, so that it is destroyed first, or set action = \"delete\", and apply. To leave it, {go_on}"
                )),
            ),
        };
        (why.into(), Some(step))
    }

    fn cleanup(&mut self, finalizers: &[Box<str>], is_explained: bool) -> (String, Option<String>) {
        if self.is(Builtin::CustomResourceDefinition) {
            let why = "terminating, and the API server deletes its instances first".into();
            return (why, (!is_explained).then(|| self.contents()));
        }
        let (why, step) = match finalizers {
            [] => (
                "terminating, with no finalizer".into(),
                "repeat the destroy",
            ),
            _ => (
                format!(
                    "terminating, held by {}",
                    held_by(finalizers.iter().map(|it| &**it))
                ),
                "check that kube-controller-manager runs, and that no webhook or policy refuses to delete what it waits for; Kubernetes' own finalizers are never forced",
            ),
        };
        self.needs_a_person |= !is_explained && !finalizers.is_empty() && !self.evidence.is_recent;
        (why, (!is_explained).then(|| step.into()))
    }

    /// For a namespace or a CRD that waits for what is in it.
    fn contents(&mut self) -> String {
        let finalizers: Vec<_> = self.evidence.contents.finalizers.iter().cloned().collect();
        let wait = format!(
            "{}, so that what it contains has time to go",
            self.more_time(20)
        );
        match self.permission_to_force(&finalizers) {
            Some(permission) => {
                format!("{wait}. If no controller clears those finalizers, also {permission}")
            }
            None => wait,
        }
    }

    fn pod(&mut self, refusal: Option<Refusal>) -> String {
        match (self.evidence.node, refusal) {
            (Some(NodeState::Ready), _) if self.evidence.grace_is_over => {
                self.needs_a_person |= !self.evidence.is_recent;
                "look at the kubelet of that node".into()
            }
            (Some(NodeState::Ready), _) => format!("{} once its grace period has ended", self.repeat()),
            (Some(_), Some(refusal)) => format!(
                "bring the node back, or delete the pod by hand. {}",
                self.never_forced(refusal)
            ),
            (Some(_), None) if self.evidence.grace_is_over => {
                self.or_repair("bring the node back", Repair::DeadNodePods)
            }
            (Some(_), None) => {
                self.or_repair("bring the node back", Repair::DeadNodePods)
                    + "; the repair waits for the grace period to end"
            }
            (None, _) => self.by_hand(
                match self.audience { Audience::Teardown => "check its node; if that is dead, and nodes may be read, TEARDOWN_REPAIR=dead_node_pods removes the pod", Audience::Why => "check its node", },
            ),
        }
    }

    fn namespace(&mut self, is_explained: bool) -> Option<String> {
        let is_empty = !self.evidence.has_contents && !is_explained;
        let revive = "revive or delete the APIService";
        Some(match self.evidence.api_service_is_orphaned {
            Some(true) => self.or_repair("delete the APIService", Repair::ApiServices),
            Some(false) if is_empty => self.or_repair(revive, Repair::Namespaces),
            Some(false) => self.by_hand(revive),
            None if !self.evidence.foreign_finalizers.is_empty() => self.by_hand(
                "start the controller that added it; what is in spec.finalizers is never forced, and changes only through the namespace's /finalize",
            ),
            None if is_explained => return None,
            None if !is_empty => self.contents(),
            None if self.evidence.is_recent => {
                format!("{}, since a namespace takes at least 5s", self.more_time(20))
            }
            None => self.or_repair("check that kube-controller-manager runs", Repair::Namespaces),
        })
    }
}

type FinalizerPermission = (Box<str>, Permission);

impl Advice<'_> {
    fn finalizers(
        &mut self,
        finalizers: &[FinalizerPermission],
        refusal: Option<Refusal>,
    ) -> String {
        let may_run = self.evidence.controller_is_dead != Some(true);
        let first = match (
            self.evidence.missing_approval,
            self.evidence.deletion_protection,
        ) {
            _ if may_run && let Some(remedy) = self.evidence.sync_in_flight => {
                return format!("{remedy}, and {}", self.repeat());
            }
            (_, Some(remedy)) if may_run => format!("if it may go, {remedy}"),
            (Some(annotation), _) if may_run => format!(
                "if its resources may go, annotate it with {annotation} set to the current time, in RFC 3339"
            ),
            _ => self.revive("its controller"),
        };
        match (refusal, self.permission_to_force(finalizers)) {
            (Some(refusal @ Refusal::Itself(MustStay::Protected)), permission) => {
                // The variables are of no use until a person has done the first part.
                self.remedy.force_finalizers.clear();
                let then = permission.unwrap_or(self.repeat().into());
                format!("{first}. {}, and {then}", self.never_forced(refusal))
            }
            (Some(refusal), _) => {
                self.remedy.force_finalizers.clear();
                format!("{first}. {}", self.never_forced(refusal))
            }
            (None, Some(permission)) => format!("{first}. Or {permission}"),
            (None, None) => {
                format!("{first}. Otherwise a teardown forces it once it has stalled for `timeout`")
            }
        }
    }

    /// Advice on how to permit a force, or `None` if the step may force them all already.
    fn permission_to_force(&mut self, finalizers: &[FinalizerPermission]) -> Option<String> {
        let unlisted = finalizers.iter().filter(|it| it.1 == Permission::NotListed);
        let unlisted: Vec<_> = unlisted.map(|it| it.0.to_string()).collect();
        let (mut variables, mut arguments) = (Vec::new(), Vec::new());
        if !self.step.policy.force && !finalizers.is_empty() {
            variables.push("TEARDOWN_FORCE=true".to_owned());
            arguments.push("force = true".to_owned());
        }
        if !unlisted.is_empty() {
            variables.push(shell::assignments(&[(
                "TEARDOWN_FORCE_FINALIZERS",
                join(&unlisted, ","),
            )]));
            arguments.push(format!(
                "force_finalizers = {}",
                hcl::literal(unlisted.clone())
            ));
        }
        variables.first()?;
        self.remedy.force_finalizers = unlisted;
        let leaks: BTreeSet<_> = finalizers
            .iter()
            .filter_map(|it| catalog::leak(&it.0))
            .collect();
        let cost = (!leaks.is_empty()).then(|| format!(", which may leak {}", join(leaks, "; ")));
        if self.audience == Audience::Why {
            return Some(format!(
                "force {} with the rescue{}",
                join(&self.remedy.force_finalizers, " and "),
                cost.unwrap_or_default()
            ));
        }
        Some(format!(
            "permit force: {} with {} (as an argument, {}){}",
            self.repeat(),
            join(variables, " "),
            join(arguments, " and "),
            cost.unwrap_or_default()
        ))
    }

    /// How to get whoever should act to do so. `unknown` is its name if nothing tells.
    fn revive(&self, unknown: &str) -> String {
        let evidence = self.evidence;
        let named = first_few(&self.step.controllers, 3);
        let read_the_log = |of: &str| match self.node_is_dead() {
            // More time does not bring a node back.
            true => format!("read the log of {of}"),
            false => format!(
                "read the log of {of}; if it is only slow, {}",
                self.more_time(600)
            ),
        };
        let mut above = self.first().into_iter().flat_map(|it| &it.holds_up);
        let home = above.find(|it| Builtin::Namespace.is(&it.kind));
        let elsewhere =
            home.map(|it| format!(" (not in {}, where no pod can start any more)", it.name));
        let again = format!("install it again{}", elsewhere.unwrap_or_default());
        match (&evidence.server, evidence.controller_is_dead) {
            (
                Some(Server::Found {
                    workloads,
                    is_running,
                    is_certain,
                }),
                named_is_dead,
            ) if *is_certain || named_is_dead.is_none() => {
                let workloads = first_few(workloads, 3);
                let doubt = if *is_certain {
                    ""
                } else {
                    "if that is its controller, "
                };
                match is_running {
                    true => format!("{doubt}{}", read_the_log(&workloads)),
                    false => format!("{doubt}bring {workloads} back"),
                }
            }
            (Some(Server::Uninstalled(release)), None | Some(true)) => {
                format!("the release {release} is uninstalled, so {unknown} is gone: {again}")
            }
            (_, Some(true)) if evidence.controller_is_missing => {
                format!("the controller {named} is gone: {again}")
            }
            (_, Some(true)) => format!("bring the controller {named} back"),
            (Some(Server::Absent(name)), Some(false)) => {
                format!(
                    "if {name} is uninstalled, {again}. If not, {}",
                    read_the_log("it")
                )
            }
            (Some(Server::Absent(name)), None) => {
                format!("{name} seems to be uninstalled: {again}")
            }
            (Some(Server::MaybeOutside(name)), _) => format!(
                "if {name} runs outside the cluster, as a cloud vendor's does, {}. If it was installed in the cluster, {again}",
                read_the_log("it there")
            ),
            (_, Some(false)) => read_the_log(&named),
            (_, None) => format!(
                "nothing tells where {unknown} runs: start it or, if it is uninstalled, {again}"
            ),
        }
    }

    fn never_forced(&mut self, refusal: Refusal) -> String {
        self.needs_a_person = true;
        let why = match refusal {
            Refusal::Itself(MustStay::Protected) => return self.unprotect(),
            Refusal::Itself(MustStay::Kept) => "It is kept, so it is never forced",
            Refusal::Itself(MustStay::OutsideNamespaces) => {
                "It is outside the step's namespaces, so it is never forced"
            }
            Refusal::Dependent(MustStay::Protected) => {
                "It is not forced, since that would delete a protected dependent. If that may go, remove its teardown/protect annotation or label"
            }
            Refusal::Dependent(MustStay::Kept) => {
                "It is not forced, since that would delete a kept dependent"
            }
            Refusal::Dependent(MustStay::OutsideNamespaces) => {
                "It is not forced, since that would delete a dependent outside the step's namespaces"
            }
            Refusal::WaitOnly(WaitOnly::Unqualified) => {
                "To allow force on cluster-scoped objects, give the step `names` or `labels`, and apply"
            }
            Refusal::WaitOnly(WaitOnly::Unattributed) => {
                "Nothing proves that it is this step's to remove, so it is never forced"
            }
            Refusal::Unchecked => "It is not forced until all that would go with it is known",
        };
        format!("{why}. To leave it, {}", self.go_on())
    }

    fn unprotect(&self) -> String {
        let mark = format!(" {PROTECT_ANNOTATION}-");
        let command = |verb: &&str| Some(kubectl(verb, &self.first()?.object, &mark));
        let commands: Vec<_> = self
            .evidence
            .protection
            .iter()
            .filter_map(command)
            .collect();
        let how = match (commands.is_empty(), self.objects.len()) {
            (true, _) => String::new(),
            (false, 1) => format!(" with {}", join(commands, " and ")),
            (false, _) => format!(" from each, as with {}", join(commands, " and ")),
        };
        format!(
            "It is protected, so it is never forced. If it may go, remove the mark {PROTECT_ANNOTATION}{how}"
        )
    }
}

fn held_by<'a>(finalizers: impl Iterator<Item = &'a str>) -> String {
    let describe = |finalizer: &str| match catalog::look_up(finalizer) {
        Some(entry) => format!("the finalizer {finalizer} of {}", entry.owner),
        None => format!("the finalizer {finalizer}"),
    };
    join(finalizers.map(describe), " and ")
}

/// Who reads the advice.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Audience {
    /// A teardown has failed, and can be repeated.
    Teardown,
    /// It offers no variable, since the stack may have no teardown resource left to read one.
    /// It shows each object's cloud identifiers by itself.
    Why,
}

pub fn cloud_line(ids: &[String]) -> Option<String> {
    (!ids.is_empty()).then(|| format!("in the cloud it is {}", first_few(ids, 3)))
}

pub struct Explained {
    pub blockage: Blockage,
    /// No wait, force or repair gets past it.
    pub needs_a_person: bool,
}

pub fn blockages(causes: Vec<Cause>, step: &Step, audience: Audience) -> Vec<Blockage> {
    let all = explain(causes, step, audience).into_iter();
    all.map(|it| it.blockage).collect()
}

pub fn explain(causes: Vec<Cause>, step: &Step, audience: Audience) -> Vec<Explained> {
    let telling = causes.into_iter().filter(Cause::says_something);
    telling
        .map(|cause| explain_one(cause, step, audience))
        .collect()
}

#[cfg(test)]
mod tests;
