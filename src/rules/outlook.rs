//! What a failed step's retry needs, and which blockers the steps after it would meet.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use super::abandoning::Obstacles;
use super::controllers::{Controllers, Death};
use super::explain::{Cause, Symptom};
use super::{PreparedStep, StepError};
use crate::api::{Builtin, KindError, NamespacedName};
use crate::cluster::Trouble;
use crate::config::Plan;
use crate::config::{Permission, Phase, Policy, Repair, permission};
use crate::helm::inventory::is_stamped_by;
use crate::model::{Identity, Object, Uid, Webhook, Workloads};
use crate::observe::pods::BoundPod;
use crate::observe::webhooks::WebhookBackend;
use crate::report::{Blockage, Needs};

/// Gathers from the step that failed, and then from each that did not run.
#[derive(Default)]
pub struct Outlook {
    pub needs: Needs,
    pub foreseen: Vec<Upcoming>,
    pub met_a_dead_controller: bool,
    /// What the steps delete or wait for, and Helm will not meet.
    going: BTreeSet<Uid>,
    /// The objects that have been named as blockers already.
    named: BTreeSet<Uid>,
    /// A finalizer that held one object will hold the next.
    stuck_finalizers: BTreeSet<Box<str>>,
}

/// Objects that would block a step that has not run.
pub struct Upcoming {
    pub step: String,
    pub obstacle: Obstacle,
    pub objects: Vec<Arc<Identity>>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum Obstacle {
    /// The step would fail with this message before it wrote anything.
    Error(String),
    UnavailableGroup(String),
    Finalizer {
        name: Box<str>,
        is_unserved: bool,
    },
    /// On what an uninstall deletes.
    UnservedFinalizers(Vec<Box<str>>),
    DeadNode(String),
    PodsHoldClaims,
    DeadDriver(String),
    DeadWebhook(String),
    /// A dead one that this resource may not switch off for good.
    SharedWebhook(String),
    DeleteHook(NamespacedName),
}

/// What is broken in the cluster. What could not be read is left out.
#[derive(Default)]
pub struct ClusterFaults {
    pub workloads: Option<Workloads>,
    pub webhooks: Vec<WebhookBackend>,
    /// The labels of each.
    pub namespaces: HashMap<String, BTreeMap<String, String>>,
    pub pods: HashMap<Uid, BoundPod>,
    /// The storage driver of each volume that is to go.
    pub drivers: HashMap<Uid, String>,
    pub unavailable_groups: Vec<String>,
}

impl Outlook {
    pub fn note_causes(&mut self, causes: &[Cause]) {
        for cause in causes {
            self.named
                .extend(cause.objects.iter().map(|it| it.object.uid.clone()));
            if let Symptom::Finalizers { finalizers, .. } = &cause.symptom {
                self.stuck_finalizers
                    .extend(finalizers.iter().map(|it| it.0.clone()));
                self.needs.force |= finalizers.iter().any(|it| it.1 == Permission::ForceIsOff);
            }
            self.met_a_dead_controller |= cause.evidence.controller_is_dead == Some(true);
        }
    }

    /// `symptoms` has that of each blockage's first object.
    pub fn note_blockages(
        &mut self,
        blockages: &[Blockage],
        symptoms: &HashMap<Uid, Symptom>,
        policy: &Policy,
    ) {
        for Blockage {
            remedy, objects, ..
        } in blockages
        {
            self.needs
                .force_finalizers
                .extend(remedy.force_finalizers.iter().cloned());
            self.needs.force |= !policy.force && !remedy.force_finalizers.is_empty();
            self.needs.repairs.extend(&remedy.repair);
            let goes_with_the_others = matches!(
                objects.first().and_then(|it| symptoms.get(&it.object.uid)),
                Some(
                    Symptom::NotReached
                        | Symptom::Finalizers { refusal: None, .. }
                        | Symptom::Namespace {
                            has_stuck_contents: true
                        }
                )
            );
            self.needs.to_continue |= remedy.force_finalizers.is_empty()
                && remedy.repair.is_empty()
                && !goes_with_the_others;
        }
    }

    /// Only `TEARDOWN_ABANDON` can help an uninstall, so whatever is found here calls for that.
    pub fn foresee_uninstalls(&mut self, found: Obstacles, faults: &ClusterFaults, plan: &Plan) {
        let mut causes = BTreeMap::<_, Vec<_>>::new();
        // Helm deletes a release's own webhooks last, so those count too.
        for id in found
            .objects
            .iter()
            .map(|it| &it.id)
            .filter(|it| !self.goes(it))
        {
            if let Some(name) = faults.dead_webhook_over(id, &["DELETE"]) {
                let is_own = |it: &WebhookBackend| {
                    it.name == name
                        && plan
                            .drain
                            .iter()
                            .any(|guard| is_stamped_by(&it.home.metadata, &guard.release))
                };
                let obstacle =
                    match plan.is_for_the_whole_cluster() || faults.webhooks.iter().any(is_own) {
                        true => Obstacle::DeadWebhook(name.into()),
                        false => Obstacle::SharedWebhook(name.into()),
                    };
                causes.entry(obstacle).or_default().push(id.clone());
            }
        }
        for (finalizers, mut objects) in found.held {
            objects.retain(|it| !self.goes(it));
            causes.insert(Obstacle::UnservedFinalizers(finalizers), objects);
        }
        causes.insert(Obstacle::PodsHoldClaims, found.pods);
        causes.retain(|_, objects| !objects.is_empty());
        for release in found.hooks {
            causes.insert(Obstacle::DeleteHook(release), Vec::new());
        }
        self.needs.to_abandon |= causes
            .keys()
            .any(|it| !matches!(it, Obstacle::SharedWebhook(_)));
        for (why, objects) in causes {
            self.add(&Phase::Uninstalls.name(), why, objects);
        }
    }

    /// For an error that has no blockers of its own.
    pub fn note_error(&mut self, error: &StepError, is_a_clean_up: bool) {
        match (error, error.api_error().map(|it| it.trouble())) {
            (StepError::Stalled { .. } | StepError::WouldLoseData { .. }, _) => {}
            (StepError::ControllersDown { .. }, _) => self.needs.to_abandon = true,
            (StepError::Kind(KindError::Unavailable { .. }), _) if is_a_clean_up => {
                self.needs.repairs.insert(Repair::ApiServices);
            }
            // A new token, a right or a moment's patience mends these, and loses nothing.
            (
                _,
                Some(
                    Trouble::Forbidden
                    | Trouble::NoAnswer
                    | Trouble::ServerFault
                    | Trouble::Throttled,
                ),
            ) => {}
            (_, Some(Trouble::ConversionDown)) => {
                self.needs.repairs.insert(Repair::ConversionWebhooks);
            }
            (_, Some(Trouble::WebhookDown(_))) => {
                self.needs.repairs.insert(Repair::Webhooks);
            }
            _ if error.needs_owners_deleted() => self.needs.delete_owners = true,
            _ => self.needs.to_continue = true,
        }
    }

    pub fn add(&mut self, step: &str, obstacle: Obstacle, mut objects: Vec<Arc<Identity>>) {
        Identity::sort(&mut objects);
        self.foreseen.push(Upcoming {
            step: step.into(),
            obstacle,
            objects,
        });
    }

    pub fn goes(&self, id: &Identity) -> bool {
        self.going.contains(&id.uid)
    }

    /// `objects` are all that the step would write to or wait for.
    pub fn foresee(&mut self, step: &PreparedStep, objects: &[&Object], faults: &ClusterFaults) {
        let mut by_cause = BTreeMap::<_, Vec<_>>::new();
        for object in objects {
            self.going
                .extend((!step.is_patch()).then(|| object.uid().clone()));
            let causes = self.causes_of(step, object, faults);
            if !causes.is_empty() && self.named.insert(object.uid().clone()) {
                causes
                    .into_iter()
                    .for_each(|why| by_cause.entry(why).or_default().push(object.id.clone()));
            }
        }
        by_cause
            .into_iter()
            .for_each(|(why, objects)| self.add(&step.name, why, objects));
    }

    fn causes_of(
        &mut self,
        step: &PreparedStep,
        object: &Object,
        faults: &ClusterFaults,
    ) -> Vec<Obstacle> {
        let (policy, workloads, mut causes) = (&step.policy, faults.workloads.as_ref(), Vec::new());
        let mut repair = |repair: Repair, why: Obstacle| {
            if !policy.repairs(repair) {
                self.needs.repairs.insert(repair);
                causes.push(why);
            }
        };
        if let Some(name) = faults.dead_webhook_over(&object.id, &["DELETE", "UPDATE"]) {
            repair(Repair::Webhooks, Obstacle::DeadWebhook(name.into()));
        }
        if step.is_patch() {
            return causes;
        }
        if let Some(pod) = faults
            .pods
            .get(object.uid())
            .filter(|it| it.is_on_dead_node())
        {
            repair(
                Repair::DeadNodePods,
                Obstacle::DeadNode(pod.node.to_string()),
            );
        }
        if let Some(group) = faults
            .unavailable_groups
            .first()
            .filter(|_| object.is(Builtin::Namespace))
        {
            repair(
                Repair::Namespaces,
                Obstacle::UnavailableGroup(group.clone()),
            );
        }
        if let Some(driver) = faults.drivers.get(object.uid())
            && workloads.is_some_and(|it| Controllers::of(it).of_driver(driver).death().is_some())
        {
            self.needs.to_continue = true;

            causes.push(Obstacle::DeadDriver(driver.clone()));
        }
        for finalizer in &object.finalizers {
            let death = workloads.and_then(|it| {
                Controllers::of(it)
                    .of_finalizer(finalizer, &object.id)
                    .death()
            });
            self.met_a_dead_controller |= death == Some(Death::Proven);
            if death.is_none() && !self.stuck_finalizers.contains(finalizer) {
                continue;
            }
            match permission(finalizer, policy, false) {
                Permission::Granted | Permission::Never => continue,
                Permission::NotListed => {
                    self.needs.force_finalizers.insert(finalizer.to_string());
                }
                Permission::ForceIsOff => {}
            }
            self.needs.force |= !policy.force;
            causes.push(Obstacle::Finalizer {
                name: finalizer.clone(),
                is_unserved: death.is_some(),
            });
        }
        causes
    }
}

impl ClusterFaults {
    /// Its `objectSelector` is taken to match.
    pub fn dead_webhook_over(&self, object: &Identity, operations: &[&str]) -> Option<&str> {
        let own = Builtin::Namespace.is(&object.kind).then_some(&*object.name);
        let labels = (object.namespace.as_deref().or(own)).and_then(|it| self.namespaces.get(it));
        let covers = |backend: &&WebhookBackend| {
            let mut rules = Webhook::all_in(&backend.home)
                .filter(|it| it.name() == backend.name)
                .filter(|it| labels.is_none_or(|labels| it.selects_namespace(labels)))
                .flat_map(Webhook::rules);
            rules.any(|rule| {
                rule.matches_kind(&object.kind)
                    && operations.iter().any(|it| rule.matches_operation(it))
            })
        };
        self.webhooks.iter().find(covers).map(|it| it.name.as_str())
    }
}
