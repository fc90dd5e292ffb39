//! What a clean-up has worked out from one snapshot.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::{Value, json};

use super::DISARMED_ANNOTATION;
use super::callers::Callers;
use super::records::Records;
use super::topology::Vertex;
use crate::api::NamespacedName;
use crate::catalog::{Detachment, Disarming};
use crate::model::{Identity, Object};
use crate::rules::StepError;
use crate::rules::hazard::Forecast;
use crate::rules::leftover::Leftover;
use crate::rules::managers::Pause;

#[derive(Debug, Default)]
pub struct Derived {
    /// Parents come in an earlier group than what they apply.
    pub pauses: Vec<Vec<Pause>>,
    /// Volumes whose reclaim policy is to become `Retain`.
    pub retains: Vec<Arc<Identity>>,
    pub disarms: Vec<Disarm>,
    /// The workloads of each controller that is needed, and has no ready pod.
    pub controllers_down: BTreeSet<Vec<NamespacedName>>,
    /// Terraform's objects that must be put back if they are deleted after all.
    pub stand_ins: Vec<Disarm>,
    /// What is free to go once the rounds before it have gone. While a step works, only the first.
    pub rounds: Vec<Vec<Removal>>,
    /// These are seen to last.
    pub callers: Callers,
    pub left_behind: Vec<Leftover>,
    /// These go, and leave something in another cluster or in DNS.
    pub left_outside: Vec<Leftover>,
    pub records: Records,
    /// The claims that are to go and have no volume, so that a provisioner may be making one.
    pub unbound_claims: Vec<Arc<Identity>>,
    /// What is to go, may bill, and has the mark of a GitOps manager that is not here. Only a first look finds these.
    pub without_manager: Vec<Arc<Identity>>,
    /// Only a first look makes one.
    pub forecast: Forecast,
    /// Something that stays is of a kind that a collector deletes once it is out of use.
    pub may_be_collected: bool,
    /// Why nothing may be written.
    pub refusal: Option<StepError>,
}

/// An object whose Terraform resource fails if it has gone. A patch takes the place of its delete.
#[derive(Clone, Debug)]
pub struct Disarm {
    pub object: Object,
    rule: &'static Disarming,
    pub is_done: bool,
}

impl Disarm {
    pub(super) fn of(vertex: &Vertex<'_>) -> Option<Self> {
        Some(Self {
            object: vertex.object.clone(),
            rule: vertex.disarming()?,
            is_done: vertex.traits.is_disarmed,
        })
    }

    pub fn patch(&self) -> Value {
        let mut patch = self.rule.patch.clone();
        patch["metadata"]["annotations"][DISARMED_ANNOTATION] = "true".into();
        patch
    }

    /// An object of the same name that holds nothing.
    pub fn stand_in(&self) -> Value {
        let (id, mut body) = (&self.object.id, self.patch());
        body["apiVersion"] = json!(id.kind.api_version());
        body["kind"] = json!(id.kind.kind);
        body["metadata"]["name"] = json!(id.name);
        if let Some(spec) = body["spec"].as_object_mut() {
            spec.extend(self.rule.stand_in.clone());
        }
        body
    }
}

#[derive(Debug)]
pub struct Removal {
    pub object: Arc<Identity>,
    pub how: How,
    /// How many objects go with it.
    pub dependents: usize,
    /// The dependents that no owner reference leads to: volumes and their attachments.
    pub volumes: Vec<Arc<Identity>>,
    /// Of it and its dependents, those whose delete destroys data or reaches outside the cluster.
    pub destructive: Vec<Arc<Identity>>,
    /// Of the same, those that hold something outside the cluster or would block an uninstall.
    pub holders: Vec<Arc<Identity>>,
}

#[derive(Debug)]
pub enum How {
    Delete,
    /// Only its driver may delete a volume or an attachment.
    Await,
    /// It is disarmed, and stays once its controller has removed its finalizer.
    AwaitRelease,
    Detach {
        detachment: &'static Detachment,
        finalizers: Vec<Box<str>>,
        why: String,
    },
}

impl Derived {
    /// Nothing is deleted before these are made.
    pub fn has_patches(&self) -> bool {
        !(self.pauses.is_empty() && self.retains.is_empty() && self.disarms.is_empty())
    }

    pub fn removals(&self) -> impl Iterator<Item = &Removal> {
        self.rounds.iter().flatten()
    }

    /// Each verb, and an object that it will be used on.
    pub fn writes(&self) -> impl Iterator<Item = (&'static str, &Identity)> {
        let patched = self
            .pauses
            .iter()
            .flatten()
            .map(|it| &it.object)
            .chain(&self.retains);
        let removals = self.removals().flat_map(|it| {
            let verbs: &[_] = match it.how {
                How::Delete => &["delete"],
                How::Await | How::AwaitRelease => &[],
                How::Detach { .. } => &["patch", "delete"],
            };
            verbs.iter().map(|verb| (*verb, &*it.object))
        });
        patched.map(|it| ("patch", &**it)).chain(removals)
    }
}
