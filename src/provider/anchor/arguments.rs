//! The arguments of anchors, guards and `teardown_cluster`, and the plan that they make.

use std::path::Path;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::cluster::ClusterPin;
use crate::plan::arguments::{StepArguments, WrittenStep};
use crate::plan::cleaning::CleaningArguments;
use crate::plan::compile::{check, compile};
use crate::plan::extras::PlanExtras;
use crate::plan::keep;
use crate::plan::names::{Name, NamespacedName};
use crate::plan::policy::{Policy, PolicyArguments};
use crate::plan::problem::{self, Place, Problem};
use crate::plan::report::Report;
use crate::plan::step::{Drain, DrainMode, Plan};
use crate::plugin::{Block, Diagnostic, Value};
use crate::provider::input::{Input, diagnostics};
use crate::provider::session::Session;
use crate::run::ReportFile;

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

#[derive(Deserialize, JsonSchema)]
struct RemovalArguments {
    /// Also tear down when the block is removed or renamed, or its `count` is lowered. Default false: only `destroy` does.
    teardown_on_removal: Option<bool>,
}

/// A resource whose arguments are all known.
pub struct Anchor {
    pub plan: Plan,
    pub extras: PlanExtras,
    /// Each `keep` that cannot work. State may have one that an earlier release accepted.
    pub idle_keeps: Vec<Problem>,
    pub enabled: bool,
    pub teardown_on_replace: bool,
    pub teardown_on_removal: bool,
    pub id: String,
    name: Option<String>,
    pub pin: Option<ClusterPin>,
}

struct Written {
    anchor: AnchorArguments,
    guard: GuardArguments,
    cleaning: CleaningArguments,
    removal: RemovalArguments,
    policy: PolicyArguments,
    steps: Vec<WrittenStep>,
}

impl Written {
    fn read(input: &Input) -> Result<Self, Vec<Problem>> {
        let (json, top) = (&input.json, &Place::default());
        let own = problem::both(problem::read(json, top), problem::read(json, top));
        let shared = problem::both(
            problem::read(json, top),
            WrittenStep::read_all(json, "step"),
        );
        let cluster = problem::both(CleaningArguments::read(json), problem::read(json, top));
        let (((anchor, guard), (cleaning, removal)), (policy, steps)) =
            problem::both(problem::both(own, cluster), shared)?;
        Ok(Self {
            cleaning,
            removal,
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
            Self::Cluster => Block::of::<CleaningArguments>()
                .merge(Block::of::<RemovalArguments>())
                .merge(Block::of::<AnchorArguments>()),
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
        diagnostics(match Written::read(&input) {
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
        let Written {
            cleaning,
            removal,
            anchor,
            guard,
            policy,
            steps,
        } = Written::read(&Input::of(value)).map_err(diagnostics)?;
        let (policy, idle_keeps) = (Policy::default().with(&policy), keep::problems(&steps));
        let release = (self == Self::Guard).then(|| guard.release()).transpose();
        let (steps, release) =
            problem::both(compile(&steps, &policy), release).map_err(diagnostics)?;
        let cleaning = (self == Self::Cluster).then(|| cleaning.with(policy.clone()));
        let cleaning = cleaning.transpose().map_err(diagnostics)?;
        let drain = release.map(|release| Drain {
            release,
            mode: guard.drain.unwrap_or_default(),
            delete_owners: guard.delete_owners.unwrap_or_default(),
            policy,
        });
        Ok(Anchor {
            plan: Plan { steps, drain },
            extras: PlanExtras {
                drain_is_default: guard.drain.is_none(),
                resource_id: anchor.id.clone(),
                cleaning,
                abandons: false,
            },
            idle_keeps,
            enabled: anchor.enabled.unwrap_or(true),
            teardown_on_replace: anchor.teardown_on_replace.unwrap_or_default(),
            teardown_on_removal: removal.teardown_on_removal.unwrap_or(self != Self::Cluster),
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
        let overrides = &session.options.overrides;
        (self.extras).apply_overrides(&mut self.plan, overrides, session.abandons);
        if let Some((drain, delete_owners)) = self.plan.drain.as_mut().zip(session.delete_owners) {
            drain.delete_owners = delete_owners;
        }
        self
    }

    pub fn is_armed(&self) -> bool {
        self.enabled && (!self.plan.is_empty() || self.extras.cleaning.is_some())
    }

    pub fn home_namespace(&self) -> Option<&str> {
        self.plan.home_namespace().or(self.extras.home_namespace())
    }

    /// A provider is not told a resource's address, so this stands for it.
    pub fn subject(&self) -> String {
        let name = self.name.as_ref().unwrap_or(&self.id);
        match &self.plan.drain {
            Some(drain) => format!("guard {name} of {}", drain.release),
            None if self.extras.cleaning.is_some() => format!("cluster clean-up {name}"),
            None => format!("anchor {name}"),
        }
    }

    pub fn report_file(&self, folder: &Path, report: &Report) -> ReportFile {
        ReportFile::of_resource(folder, report, &self.id, self.name.as_deref())
    }
}
