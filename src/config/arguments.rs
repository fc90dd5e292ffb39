//! A step as people write it. These declarations are the Terraform schema, the keys of a `run`
//! file and the reference docs.

use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use teardown_support::problem::{self, Invalid, MOST_PROBLEMS, Place, Problem};

use super::document::{self, JobManifest, MergePatch};
use super::policy::PolicyArguments;
use super::size::Size;
use crate::api::{FieldFilter, FieldPath, Glob, KindPattern, LabelSelector, NamespacedName, Span};

const MOST_STEPS: usize = 100_000;

#[derive(Clone, Default, Deserialize, JsonSchema)]
pub struct StepArguments {
    /// Shown in progress and reports.
    pub name: Option<String>,
    /// `wait` (default), `delete`, `patch` or `job`.
    pub action: Option<ActionName>,
    /// Kinds as kubectl spells them (`pvc`, `Service`, `jobs.batch`), `*.group`, `category:name`, or `*` for all namespaced kinds.
    pub kinds: Option<Vec<KindPattern>>,
    /// Names or globs. Required for namespaced kinds; `["*"]` means all.
    pub namespaces: Option<Vec<Glob>>,
    /// Object names or globs.
    pub names: Option<Vec<Glob>>,
    /// A label selector, such as `app=web,tier in (a,b)`.
    pub labels: Option<LabelSelector>,
    /// Comparisons on any path, such as `spec.type=LoadBalancer,status.phase!=Failed`. `~=` takes a glob. A missing field reads as empty.
    pub fields: Option<FieldFilter>,
    /// Globs: only objects that carry such a finalizer.
    pub finalizers: Option<Vec<Glob>>,
    /// If true, only objects that are already being deleted.
    pub terminating: Option<bool>,
    /// `kind/name`: only that object's descendants by `ownerReferences`, resolved before the first step.
    pub owned_by: Option<KindAndName>,
    /// `namespace/name` entries: only what those releases own, less what Helm keeps. Needs no `kinds` or `namespaces`.
    pub helm_releases: Option<Vec<NamespacedName>>,
    /// The `name` of another step: only objects whose field `via` names an object which that step selects.
    pub refers_to: Option<String>,
    /// The path that `refers_to` follows, such as `spec.claimRef`.
    pub via: Option<FieldPath>,
    /// The `name` of another step: also select, whatever their labels, the descendants of what that step selects.
    pub children_of: Option<String>,
    /// Comparisons like `fields`. What matches is listed as kept, and neither written nor awaited.
    pub keep: Option<FieldFilter>,
    /// `gone` (default), or `no_finalizers`: the objects stay, and lose the finalizers that `finalizers` names, or all.
    pub until: Option<Until>,
    /// Whether `gone` includes descendants, such as terminating pods. Default true, and false with `orphan`.
    pub dependents: Option<bool>,
    /// Delete the top owner of each match first, such as the Job behind a Workload. Default false.
    pub delete_owners: Option<bool>,
    /// `background` (default), `foreground` or `orphan`.
    pub propagation: Option<Propagation>,
    /// An annotation that holds an integer. The highest go first, each wave gone before the next; missing is 0. Or `@dependencies`, for the order among Flux objects.
    pub order_by: Option<String>,
    /// For `action = "patch"`: a JSON merge patch. It may not touch finalizers.
    #[serde(default)]
    #[schemars(schema_with = "document::schema")]
    pub patch: Option<MergePatch>,
    /// For `action = "patch"`: exact names of finalizers to add.
    pub add_finalizers: Option<Vec<Glob>>,
    /// For `action = "patch"`: exact names of finalizers to remove. Reported like a force.
    pub remove_finalizers: Option<Vec<Glob>>,
    /// For `action = "job"`: a Job or Pod as YAML or JSON. It runs to success and is then removed.
    #[serde(default)]
    #[schemars(schema_with = "document::schema")]
    pub manifest: Option<JobManifest>,
    /// `namespace/name` of the Deployment, StatefulSet or DaemonSet that clears these finalizers.
    pub controller: Option<NamespacedName>,
    /// The selection must stay empty this long, even if it began empty.
    pub settle: Option<Span>,
    /// Expands to built-in steps, to which `namespaces`, `labels` and the policy apply.
    pub recipe: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ActionName {
    #[default]
    Wait,
    Delete,
    Patch,
    Job,
}

impl std::fmt::Display for ActionName {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Until {
    #[default]
    Gone,
    NoFinalizers,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Propagation {
    #[default]
    Background,
    Foreground,
    Orphan,
}

/// `kind/name`.
#[derive(Clone, Debug, PartialEq)]
pub struct KindAndName {
    pub kind: KindPattern,
    pub name: Glob,
}

text_argument!(KindAndName);

impl FromStr for KindAndName {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let malformed = || Invalid(format!("{text:?} must be written as \"kind/name\""));
        let (kind, name) = text.split_once('/').ok_or_else(malformed)?;
        match kind.parse()? {
            kind @ KindPattern::Named { .. } if !name.is_empty() && !name.contains('/') => {
                Ok(Self {
                    kind,
                    name: name.parse()?,
                })
            }
            _ => Err(malformed()),
        }
    }
}

/// One step, read but not yet checked as a whole.
#[derive(Clone)]
pub struct WrittenStep {
    pub place: Place,
    pub arguments: StepArguments,
    pub policy: PolicyArguments,
    /// The keys that were set.
    pub keys: Vec<String>,
}

impl WrittenStep {
    pub fn read(input: &Value, place: Place) -> Result<Self, Vec<Problem>> {
        let Some(entries) = input.as_object() else {
            return Err(vec![place.problem("a step must be a mapping of arguments")]);
        };
        let (arguments, policy) =
            problem::both(problem::read(input, &place), problem::read(input, &place))?;
        let set = entries.iter().filter(|(_, value)| !value.is_null());
        Ok(Self {
            place,
            arguments,
            policy,
            keys: set.map(|(key, _)| key.clone()).collect(),
        })
    }

    /// Reads the list under `key`, which is `step` in HCL and `steps` in a file.
    pub fn read_all(input: &Value, key: &str) -> Result<Vec<Self>, Vec<Problem>> {
        let place = Place::default().name(key);
        match &input[key] {
            Value::Null => Ok(Vec::new()),
            Value::Array(steps) if steps.len() > MOST_STEPS => {
                Err(vec![place.problem(format!(
                    "has more than the limit of {MOST_STEPS} steps"
                ))])
            }
            Value::Array(steps) => Self::read_each(steps, &place),
            _ => Err(vec![place.problem("must be a list of steps")]),
        }
    }

    fn read_each(inputs: &[Value], list: &Place) -> Result<Vec<Self>, Vec<Problem>> {
        let (size, mut results, mut failures) = (Size::default(), Vec::new(), 0);
        for (index, input) in inputs.iter().enumerate() {
            let place = list.index(index);
            let add = |value: &Value| size.add_value(value, &place).map_err(|it| vec![it]);
            add(input)?;
            let result = Self::read(input, place.clone());
            // One that came as text has grown by its aliases.
            if let Ok(Self { arguments, .. }) = &result {
                let patch = arguments.patch.iter().map(|it| &it.0);
                patch
                    .chain(arguments.manifest.iter().map(|it| &it.body))
                    .try_for_each(add)?;
            }
            failures += usize::from(result.is_err());
            // Finding that out took as long as the limit allows, and may again for each step.
            let mut documents = ["patch", "manifest"]
                .iter()
                .filter_map(|key| input[key].as_str());
            let passed_a_limit = result.is_err() && documents.any(super::document::exceeds_a_limit);
            results.push(result);
            if passed_a_limit || failures > MOST_PROBLEMS {
                break;
            }
        }
        problem::all(results)
    }
}

/// The names of the arguments that a type declares.
pub fn keys_of<T: JsonSchema>() -> Vec<String> {
    let schema = schemars::schema_for!(T);
    let properties = schema.get("properties").and_then(Value::as_object);
    properties
        .into_iter()
        .flat_map(|properties| properties.keys().cloned())
        .collect()
}
