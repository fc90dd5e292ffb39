//! The arguments of anchors, guards and `teardown_cluster`, and the plan that they make.

use schemars::JsonSchema;
use serde::Deserialize;
use teardown_plugin::{Block, Diagnostic, Value};
use teardown_support::problem::{self, Place, Problem};

use super::removal::DeletedResource;
use crate::api::{Name, NamespacedName};
use crate::cluster::ClusterPin;
use crate::config::compile::{check, compile};
use crate::config::{
    CleaningArguments, Drain, DrainMode, Plan, Policy, PolicyArguments, StepArguments, WrittenStep,
    keep,
};
use crate::provider::command::Command;
use crate::provider::input::{Input, diagnostics};
use crate::provider::session::Session;

/// A guard is an anchor that also drains a release, and `teardown_cluster` one that also cleans the cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flavor {
    Plain,
    Guard,
    Cluster,
}

/// Holds its place in the destroy order, and runs its steps when it is destroyed.
#[derive(Deserialize, JsonSchema)]
struct AnchorArguments {
    /// What to call this resource in messages, progress and its report, in place of `id`.
    name: Option<String>,
    /// Any value. What it refers to stays alive until this resource is destroyed.
    #[serde(rename = "holds")]
    _holds: Option<serde_json::Value>,
    /// False disarms the resource: its destroy does nothing. Default true.
    enabled: Option<bool>,
    /// Tear down on a replacement too, for use with `replace_triggered_by`. Default false.
    teardown_on_replace: Option<bool>,
    /// Whether to tear down when an apply removes the resource, as when its block is deleted or its `count` is lowered. Unset, a `teardown_cluster` asks, and so does a guard or anchor that would destroy data or reach outside the cluster.
    teardown_on_removal: Option<bool>,
    /// A random identifier, which stands for the resource wherever it has no `name`.
    #[schemars(extend("x-computed" = true))]
    id: Option<String>,
    /// The UID of the cluster's `kube-system` namespace. No other cluster gets a write. Null while the resource needs no cluster.
    #[schemars(extend("x-computed" = true))]
    cluster_uid: Option<String>,
}

/// Only a schema: steps are read one at a time, so that each problem gets its place.
#[derive(JsonSchema)]
struct StepBlocks {
    /// Steps run in order at destroy. A step's filters combine with AND.
    #[schemars(rename = "step")]
    _step: Option<Vec<StepBlock>>,
}

#[derive(JsonSchema)]
struct StepBlock {
    #[schemars(flatten)]
    _arguments: StepArguments,
    #[schemars(flatten)]
    _policy: PolicyArguments,
}

/// Drains a Helm release while its controller still runs, before Helm uninstalls it.
#[derive(Default, Deserialize, JsonSchema)]
struct GuardArguments {
    /// The name of the Helm release.
    #[schemars(extend("x-required" = true))]
    release: Option<Name>,
    /// The namespace of the Helm release.
    #[schemars(extend("x-required" = true))]
    namespace: Option<Name>,
    /// `release`: the release's custom resources, Ingresses and LoadBalancer Services, and every instance of its templated CRDs. `all`: also the instances of its `crds/` and kept CRDs. `none`: only the steps. Unset: like `release`, less backups, snapshots, other clusters and what a pre-delete hook needs.
    drain: Option<DrainMode>,
    /// Delete the top owner of each drained object first. Default false. `TEARDOWN_DELETE_OWNERS` wins over it.
    delete_owners: Option<bool>,
}

/// A resource whose arguments are all known.
pub struct Anchor {
    pub plan: Plan,
    /// Each `keep` that cannot work. State may have one that an earlier release accepted.
    pub idle_keeps: Vec<Problem>,
    pub enabled: bool,
    pub teardown_on_replace: bool,
    pub teardown_on_removal: Option<bool>,
    pub id: String,
    pub name: Option<String>,
    pub pin: Option<ClusterPin>,
}

struct WrittenArguments {
    anchor: AnchorArguments,
    guard: GuardArguments,
    cleaning: CleaningArguments,
    policy: PolicyArguments,
    steps: Vec<WrittenStep>,
}

impl WrittenArguments {
    fn read(input: &Input) -> Result<Self, Vec<Problem>> {
        let (json, top) = (&input.json, &Place::default());
        let own = problem::both(problem::read(json, top), problem::read(json, top));
        let shared = problem::both(
            problem::read(json, top),
            WrittenStep::read_all(json, "step"),
        );
        let (((anchor, guard), cleaning), (policy, steps)) =
            problem::both(problem::both(own, CleaningArguments::read(json)), shared)?;
        Ok(Self {
            cleaning,
            anchor,
            guard,
            policy,
            steps,
        })
    }
}

impl GuardArguments {
    fn release(&self) -> Result<NamespacedName, Vec<Problem>> {
        let required = |key, name: &Option<Name>| {
            name.clone()
                .ok_or_else(|| vec![Place::default().name(key).problem("must be set")])
        };
        let (name, namespace) = problem::both(
            required("release", &self.release),
            required("namespace", &self.namespace),
        )?;
        Ok(NamespacedName { namespace, name })
    }
}

impl Flavor {
    pub fn block(self) -> Block {
        let own = match self {
            Self::Plain => Block::of::<AnchorArguments>(),
            Self::Cluster => Block::of::<CleaningArguments>().merge(Block::of::<AnchorArguments>()),
            Self::Guard => Block::of::<GuardArguments>().merge(Block::of::<AnchorArguments>()),
        };
        own.merge(Block::of::<PolicyArguments>())
            .merge(Block::of::<StepBlocks>())
    }

    /// Checks all that is known. Terraform validates again once the rest is.
    pub fn validate(self, config: &Value) -> Vec<Diagnostic> {
        let input = Input::of(config);
        if input.is_known() {
            return self
                .read(config)
                .map_or_else(|errors| errors, |it| diagnostics(it.idle_keeps));
        }
        diagnostics(match WrittenArguments::read(&input) {
            Ok(written) => written
                .steps
                .iter()
                .filter(|step| input.is_known_at(&step.place))
                .flat_map(check)
                .chain(keep::problems(&written.steps))
                .collect(),
            Err(problems) => problems,
        })
    }

    pub(super) fn read(self, value: &Value) -> Result<Anchor, Vec<Diagnostic>> {
        let WrittenArguments {
            cleaning,
            anchor,
            guard,
            policy,
            steps,
        } = WrittenArguments::read(&Input::of(value)).map_err(diagnostics)?;
        let (policy, idle_keeps) = (Policy::default().with(&policy), keep::problems(&steps));
        let release = (self == Self::Guard).then(|| guard.release()).transpose();
        let (steps, release) =
            problem::both(compile(&steps, &policy), release).map_err(diagnostics)?;
        let cleaning = (self == Self::Cluster).then(|| cleaning.with(policy.clone()));
        let cleaning = cleaning.transpose().map_err(diagnostics)?;
        let drain = release.map(|release| Drain {
            release,
            mode: guard.drain.unwrap_or_default(),
            is_default: guard.drain.is_none(),
            delete_owners: guard.delete_owners.unwrap_or_default(),
            policy,
        });
        Ok(Anchor {
            plan: Plan {
                steps,
                drain,
                cleaning,
                resource_id: anchor.id.clone(),
                ..Plan::default()
            },
            idle_keeps,
            enabled: anchor.enabled.unwrap_or(true),
            teardown_on_replace: anchor.teardown_on_replace.unwrap_or_default(),
            teardown_on_removal: anchor.teardown_on_removal,
            id: anchor.id.unwrap_or_default(),
            name: anchor.name.filter(|it| !it.is_empty()),
            pin: anchor.cluster_uid.as_deref().map(ClusterPin::from_stored),
        })
    }

    /// Also true if that cannot be told yet.
    pub(super) fn may_need_cluster(self, value: &Value) -> bool {
        let has_steps = !matches!(value.get("step"), Value::Null)
            && *value.get("step") != Value::List(Vec::new());
        value.get("enabled").as_bool() != Some(false) && (self != Self::Plain || has_steps)
    }
}

impl Anchor {
    /// With the variables of this run applied.
    pub fn overridden(mut self, session: &Session) -> Self {
        self.plan.apply_overrides(&session.options.overrides);
        if let Some(cleaning) = &mut self.plan.cleaning {
            cleaning.tolerates_misspelling = session.command == Command::Test;
        }
        self
    }

    pub fn cleans_a_cluster(&self) -> bool {
        self.plan.cleaning.is_some()
    }

    pub fn resource(&self) -> DeletedResource<'_> {
        DeletedResource {
            id: &self.id,
            name: self.name.as_deref(),
            cleans_a_cluster: self.cleans_a_cluster(),
            teardown_on_removal: self.teardown_on_removal,
        }
    }

    pub fn is_armed(&self) -> bool {
        self.enabled && !self.plan.is_empty()
    }

    /// Whether its steps or its drain delete anything, whatever the cluster holds.
    pub fn may_delete(&self) -> bool {
        self.plan.steps.iter().any(|step| step.deletion().is_some())
            || self
                .plan
                .drain
                .iter()
                .any(|drain| drain.mode != DrainMode::None)
    }

    /// A provider is not told a resource's address, so this stands for it.
    pub fn subject(&self) -> String {
        let name = self.name.as_ref().unwrap_or(&self.id);
        match &self.plan.drain {
            Some(drain) => format!("guard {name} of {}", drain.release),
            None if self.plan.cleaning.is_some() => format!("cluster clean-up {name}"),
            None => format!("anchor {name}"),
        }
    }
}
