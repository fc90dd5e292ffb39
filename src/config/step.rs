//! A plan as the engine runs it: checked, with recipes expanded and the policy inherited.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use teardown_support::words::{excerpt, join};

use super::arguments::{ActionName, Propagation, Until};
use super::cleaning::Cleaning;
use super::document::{JobManifest, MergePatch};
use super::policy::{Overrides, Policy, PolicyArguments, RunPolicy};
use super::selection::{Reference, Selection};
use crate::api::{Builtin, KindPattern, NamespacedName};

#[derive(Clone, Default)]
pub struct Plan {
    pub steps: Vec<Step>,
    /// What a guard does after its steps.
    pub drain: Option<Drain>,
    /// What a `teardown_cluster` does after its steps.
    pub cleaning: Option<Cleaning>,
    pub run_policy: RunPolicy,
    /// The `id` of the resource. Terraform never runs two destroys of one at a time.
    pub resource_id: Option<String>,
}

#[derive(Clone)]
pub struct Step {
    pub name: String,
    pub action: Action,
    /// An object is selected if any of these selects it.
    pub selections: Vec<Selection>,
    pub until: Until,
    pub dependents: bool,
    pub controllers: Vec<NamespacedName>,
    pub settle: Duration,
    pub policy: Policy,
    /// For a drain: the release whose uninstall follows, and which must be left able to run.
    pub draining: Option<NamespacedName>,
}

#[derive(Clone)]
pub enum Action {
    Wait,
    Delete(Deletion),
    Patch(Edit),
    Job(Box<JobManifest>),
}

#[derive(Clone, Debug, Default)]
pub struct Deletion {
    pub propagation: Propagation,
    pub owners: bool,
    pub order_by: Option<String>,
}

#[derive(Clone, Default)]
pub struct Edit {
    pub merge: Option<MergePatch>,
    pub add_finalizers: Vec<String>,
    pub remove_finalizers: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Drain {
    pub release: NamespacedName,
    pub mode: DrainMode,
    /// The user chose no mode, so it must do no worse than Helm alone.
    pub is_default: bool,
    pub delete_owners: bool,
    pub policy: Policy,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum DrainMode {
    #[default]
    Release,
    All,
    None,
}

impl Drain {
    pub fn name(&self) -> String {
        format!("drain {}", self.release)
    }
}

impl Action {
    pub fn name(&self) -> ActionName {
        match self {
            Self::Wait => ActionName::Wait,
            Self::Delete(_) => ActionName::Delete,
            Self::Patch(_) => ActionName::Patch,
            Self::Job(_) => ActionName::Job,
        }
    }
}

impl Step {
    /// A step with the defaults of every other argument.
    pub fn new(action: Action, selections: Vec<Selection>, policy: Policy) -> Self {
        let name = match &action {
            Action::Job(job) => match &job.name {
                Some(name) => format!("run {} {}/{name}", job.kind.kind, job.namespace),
                None => format!("run a {} in {}", job.kind.kind, job.namespace),
            },
            Action::Wait => format!("wait for {}", join(&selections, "; ")),
            other => format!("{} {}", other.name(), join(&selections, "; ")),
        };
        Self {
            name: excerpt(&name),
            dependents: !matches!(action, Action::Patch(_)),
            action,
            selections,
            until: Until::Gone,
            controllers: Vec::new(),
            settle: Duration::ZERO,
            policy,
            draining: None,
        }
    }

    /// A step that is only surveyed.
    pub fn looking_at(selections: Vec<Selection>) -> Self {
        Self::new(Action::Wait, selections, Policy::default())
    }

    pub fn deletion(&self) -> Option<&Deletion> {
        match &self.action {
            Action::Delete(deletion) => Some(deletion),
            _ => None,
        }
    }

    /// No annotation can have this name, so it takes nothing from the other use of `order_by`.
    pub fn is_ordered_by_dependencies(&self) -> bool {
        self.deletion().and_then(|it| it.order_by.as_deref()) == Some("@dependencies")
    }

    /// Whether it waits for the volume of every claim that `deleting` selects, or with `None`, of some claims.
    pub fn awaits_volumes_of(&self, deleting: Option<&Self>) -> bool {
        let covers = |wait: &Selection| {
            let mut kinds = wait.kinds.iter().flatten();
            let is_narrowed = wait.names.as_ref().is_some_and(|it| it.to_string() != "*")
                || wait.labels.is_some()
                || wait.fields.is_some()
                || wait.finalizers.is_some()
                || wait.terminating
                || wait.releases.is_some()
                || wait.ancestors.is_some();
            let follows_the_claims = |reference: &Reference| {
                reference.via.to_string() == "spec.claimRef"
                    && deleting.is_none_or(|it| it.selections == [(*reference.target).clone()])
            };
            kinds.any(|it| {
                *it != KindPattern::AllNamespaced && it.may_mean(Builtin::PersistentVolume.kind())
            }) && !is_narrowed
                && wait.reference.as_ref().is_none_or(follows_the_claims)
        };
        !self.writes() && self.until == Until::Gone && self.selections.iter().any(covers)
    }

    pub fn writes(&self) -> bool {
        !matches!(self.action, Action::Wait)
    }
}

impl Plan {
    pub fn is_empty(&self) -> bool {
        self.steps.is_empty() && self.drain.is_none() && self.cleaning.is_none()
    }

    pub fn also_delete(&mut self, kinds: &[KindPattern]) {
        if let Some(cleaning) = &mut self.cleaning {
            cleaning.also_delete.extend_from_slice(kinds);
        }
    }

    pub fn apply_overrides(&mut self, overrides: &Overrides) {
        let abandoning = overrides.abandons.then(PolicyArguments::abandoning);
        let steps = self.steps.iter_mut().map(|step| &mut step.policy);
        let drain = self.drain.iter_mut().map(|drain| &mut drain.policy);
        let cleaning = self.cleaning.iter_mut().map(|it| &mut it.policy);
        for policy in steps.chain(drain).chain(cleaning) {
            for arguments in [&overrides.policy].into_iter().chain(&abandoning) {
                *policy = policy.overridden(arguments);
            }
        }
        if let Some((drain, delete_owners)) = self.drain.as_mut().zip(overrides.delete_owners) {
            drain.delete_owners = delete_owners;
        }
        if overrides.abandons {
            // Others may share a cluster that is not cleaned whole.
            self.run_policy = RunPolicy {
                restores_webhooks: !self.is_for_the_whole_cluster(),
                ..RunPolicy::ABANDONING
            };
        }
    }

    pub fn is_for_the_whole_cluster(&self) -> bool {
        self.cleaning.as_ref().is_some_and(|it| it.covers(None))
    }

    pub fn selections(&self) -> impl Iterator<Item = &Selection> {
        self.steps.iter().flat_map(|step| &step.selections)
    }

    /// What each `owned_by` and `children_of` names.
    pub fn ancestors(&self) -> Vec<&Selection> {
        let all = self.selections().flat_map(Selection::with_prerequisites);
        all.filter_map(|selection| selection.ancestors.as_deref())
            .collect()
    }

    /// What each `refers_to` names.
    pub fn reference_targets(&self) -> Vec<&Selection> {
        let all = self.selections().flat_map(Selection::with_prerequisites);
        all.filter_map(|it| Some(&*it.reference.as_ref()?.target))
            .collect()
    }

    /// Every release that the plan is about, each once.
    pub fn releases(&self) -> Vec<&NamespacedName> {
        let selected = self
            .selections()
            .flat_map(|selection| selection.releases.iter().flatten());
        let mut releases: Vec<_> = self
            .drain
            .iter()
            .map(|it| &it.release)
            .chain(selected)
            .collect();
        releases.sort();
        releases.dedup();
        releases
    }

    /// A namespace that the plan works in, by which a user with rights only there knows the cluster.
    pub fn home_namespace(&self) -> Option<&str> {
        let drained = self
            .drain
            .iter()
            .map(|drain| drain.release.namespace.as_str());
        let named = self
            .selections()
            .flat_map(|it| it.exact_namespaces())
            .flatten();
        let released = self
            .releases()
            .into_iter()
            .map(|release| release.namespace.as_str());
        let jobs = self.steps.iter().filter_map(|step| match &step.action {
            Action::Job(job) => Some(job.namespace.as_str()),
            _ => None,
        });
        let cleaned = self
            .cleaning
            .iter()
            .flat_map(Cleaning::exact_namespaces)
            .flatten();
        drained
            .chain(named)
            .chain(released)
            .chain(jobs)
            .chain(cleaned)
            .next()
    }
}
