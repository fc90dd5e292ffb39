//! The entries of a catalog file. docs/guides/catalog.md describes the common fields.

use std::collections::BTreeMap;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use teardown_support::problem::Invalid;

use crate::api::{FieldFilter, FieldPath, Glob, Kind, KindPattern, LabelSelector};

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Controller {
    pub name: String,
    pub finalizers: Vec<Glob>,
    #[serde(default)]
    pub charts: Vec<String>,
    #[serde(default)]
    pub images: Vec<Glob>,
    /// Recognises it by the `spec.controller` of an ingress class in its chart.
    #[serde(default)]
    pub ingress_controllers: Vec<String>,
    #[serde(default)]
    pub defines: Vec<Glob>,
    #[serde(default)]
    pub kinds: Vec<KindPattern>,
    /// Those that it registers at run time, if its chart does not declare them.
    #[serde(default)]
    pub csi_drivers: Vec<String>,
    /// The built-in recipe that removes its objects.
    pub recipe: Option<String>,
    pub drained_by_guard: Option<DrainedByGuard>,
    #[serde(default)]
    pub may_run_outside: bool,
    /// Kubernetes itself clears its finalizers, so they are no reason to delete an object.
    #[serde(default)]
    pub part_of_kubernetes: bool,
    /// What its chart's hook does. Messages print it after the words "The hook".
    pub pre_delete_hook: Option<String>,
    #[serde(rename = "source")]
    _source: Option<String>,
}

/// When a guard's default drain removes all that the controller's recipe would.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DrainedByGuard {
    Always,
    WithDeleteOwners,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KindEntry {
    pub kinds: Vec<KindOrGlob>,
    pub effect: Effect,
    fields: Option<FieldFilter>,
    #[serde(default)]
    unless: Vec<FieldFilter>,
    pub holds_data: Option<bool>,
    #[serde(default)]
    pub erases_volumes: bool,
    #[serde(default)]
    pub cloud_ids: Vec<CloudIdField>,
    /// Whether the chart's pre-delete hook removes these objects, whatever its role allows.
    pub left_to_hook: Option<bool>,
    /// A finalizer that marks objects like Kueue's Workloads. Deleting one deletes the pods that
    /// own it, and with any other owner it comes back.
    pub job_record: Option<String>,
    #[serde(rename = "source")]
    _source: Option<String>,
}

impl KindEntry {
    pub fn depends_on_fields(&self) -> bool {
        self.fields.is_some() || !self.unless.is_empty()
    }

    pub fn applies_to(&self, object: &Value) -> bool {
        passes(self.fields.as_ref(), &self.unless, object)
    }
}

fn passes(fields: Option<&FieldFilter>, unless: &[FieldFilter], object: &Value) -> bool {
    fields.is_none_or(|it| it.matches(object)) && !unless.iter().any(|it| it.matches(object))
}

/// A setting under which a controller or its webhook never lets an object go.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DeletionProtection {
    pub kinds: Vec<Glob>,
    fields: FieldFilter,
    #[serde(default)]
    unless: Vec<FieldFilter>,
    pub remedy: String,
    #[serde(rename = "source")]
    _source: Option<String>,
}

impl DeletionProtection {
    pub fn applies_to(&self, object: &Value) -> bool {
        passes(Some(&self.fields), &self.unless, object)
    }
}

/// For a kind whose Terraform resource fails its delete if the object has gone.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Disarming {
    pub kind: KindName,
    /// After it, the object holds and makes nothing.
    pub patch: Value,
    /// More of the `spec`, for an object that is put back after its delete.
    #[serde(default)]
    pub stand_in: serde_json::Map<String, Value>,
    #[serde(rename = "source")]
    _source: Option<String>,
}

/// A kind as a step spells it, or a glob of `plural.group`.
#[derive(Debug)]
pub enum KindOrGlob {
    Kind(KindPattern),
    Glob(Glob),
}

text_argument!(KindOrGlob);

impl FromStr for KindOrGlob {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let glob: Glob = text.to_lowercase().parse()?;
        match glob.exact() {
            Some(name) => name.parse().map(Self::Kind),
            None => Ok(Self::Glob(glob)),
        }
    }
}

impl KindOrGlob {
    pub fn matches(&self, kind: &Kind) -> bool {
        match self {
            Self::Kind(pattern) => pattern.may_mean(kind),
            Self::Glob(glob) => glob.matches(&kind.to_string()),
        }
    }
}

/// What deleting an object does, the gravest last.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    FreesInfrastructure,
    DestroysData,
    ReachesOutside,
    OutOfBounds,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CloudIdField {
    pub r#type: String,
    pub at: FieldPath,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Finalizer {
    pub name: Glob,
    pub class: Class,
    pub owner: String,
    pub leaks: Option<String>,
    #[serde(default)]
    pub cloud_id: Vec<FieldPath>,
    /// The states in which its controller lets an object go without cleaning up.
    #[serde(default)]
    pub leaks_if_deleted: Vec<Orphaning>,
    /// Fields that give the `apiVersion`, `kind` and `name` of objects that go with this one.
    #[serde(default)]
    pub takes_along: Vec<FieldPath>,
    /// Where the entry was checked.
    #[cfg_attr(not(test), expect(dead_code, reason = "only the manual shows it"))]
    pub source: Option<String>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Orphaning {
    fields: FieldFilter,
    #[serde(default)]
    unless: Vec<FieldFilter>,
    /// If the object lacks the first annotation, the second is read from its Namespace. There,
    /// `{group}` stands for the object's API group.
    #[serde(default)]
    pub inherits: BTreeMap<String, String>,
    pub leaks: String,
    /// A protected object among what this manager applied then does not block its delete.
    #[serde(default)]
    pub spares_what_it_applied: bool,
}

impl Orphaning {
    pub fn applies_to(&self, object: &Value) -> bool {
        passes(Some(&self.fields), &self.unless, object)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Class {
    /// Bookkeeping inside the cluster.
    Harmless,
    /// Stands for something that outlives the object if it is forced.
    Guarding,
    /// Held by other objects, which are the ones to deal with.
    Structural,
}

/// `plural.group`, or the plural alone in the core group.
#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct KindName(pub String);

impl TryFrom<String> for KindName {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        match name.contains(['*', '?', ':']) {
            true => Err(format!("{name:?} must name one kind, as plural.group")),
            false => Ok(Self(name)),
        }
    }
}

impl KindName {
    pub fn plural_and_group(&self) -> (&str, &str) {
        self.0.split_once('.').unwrap_or((&self.0, ""))
    }

    pub fn is(&self, kind: &Kind) -> bool {
        self.plural_and_group() == (&kind.plural, &kind.group)
    }
}

/// A kind that never turns terminating. A collector deletes an object with these `labels` once the
/// `user` that its `user_label` names stops listing it, at `names` in the JSON of an `annotation`.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Collected {
    pub kind: KindName,
    pub labels: LabelSelector,
    pub user: KindName,
    pub user_label: String,
    pub annotation: String,
    pub names: FieldPath,
    #[serde(rename = "source")]
    _source: Option<String>,
}

/// What `order_by = "@dependencies"` reads of a kind: what it `depends_on`, its `inventory`, which
/// go `early`, and by core kind what it `needs` for its clean-up, without which it `leaks`.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Ordered {
    pub kind: KindName,
    pub depends_on: FieldPath,
    pub needs: BTreeMap<String, FieldPath>,
    pub inventory: Option<FieldPath>,
    pub early: Option<FieldFilter>,
    pub leaks: String,
    #[serde(rename = "source")]
    _source: Option<String>,
}

/// If `fields` match, a deletion waits for an `annotation` with a time no earlier than the delete.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Approved {
    pub kind: KindName,
    pub fields: FieldFilter,
    pub annotation: String,
    #[serde(rename = "source")]
    _source: Option<String>,
}

/// Whether one of the globs matches the kind's `plural.group`, or one of its categories.
pub fn includes<'a>(globs: impl IntoIterator<Item = &'a Glob> + Clone, kind: &Kind) -> bool {
    let categories = kind.categories.iter().map(|it| format!("category:{it}"));
    let mut names = std::iter::once(kind.to_string()).chain(categories);
    names.any(|name| globs.clone().into_iter().any(|glob| glob.matches(&name)))
}

/// A tie between objects that no owner reference shows.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TieRule {
    pub kinds: Vec<Glob>,
    pub tie: TieKind,
    pub targets: Vec<Glob>,
    /// Paths to a target's `name` or `namespace/name`, or to a mapping with those keys.
    #[serde(default)]
    pub at: Vec<FieldPath>,
    /// In place of `at`: the label that has the target's name.
    pub label: Option<String>,
    /// The label that has the target's namespace, if that is another.
    pub namespace: Option<String>,
    /// The target's name if the object gives none. `*` means every target in its namespace.
    pub default: Option<String>,
    /// Only the objects that match have the tie.
    pub fields: Option<FieldFilter>,
    /// An object whose target is not in this cluster works on something outside it.
    #[serde(default)]
    pub else_reaches_outside: bool,
    /// A target that is not in the object's own namespace may be in any.
    #[serde(default)]
    pub in_any_namespace: bool,
    #[serde(rename = "source")]
    _source: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TieKind {
    Needs,
    NeedsToFinish,
    NeededBy,
    KeptWith,
    MadeBy,
    Blocks,
}

/// The kinds in which a storage system keeps the volumes of its drivers.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Storage {
    pub drivers: Vec<Glob>,
    pub kinds: Vec<Glob>,
    #[serde(rename = "source")]
    _source: Option<String>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Recipe {
    pub name: String,
    /// A file for `run`. It stays text, since `recipes` prints its comments too.
    pub file: String,
    /// A clean-up deletes kinds in the order of its steps.
    #[serde(default)]
    pub orders_kinds: bool,
    /// This and `deletes` only change advice.
    #[serde(default)]
    pub removes_nodes: bool,
    pub deletes: Option<String>,
    #[serde(rename = "source")]
    _source: Option<String>,
}

/// Where a controller is told something about its cluster's place in the cloud.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CloudSetting {
    pub image: Glob,
    /// Each is a flag or a variable.
    pub cluster_name: Option<String>,
    pub network: Option<String>,
    /// It makes network interfaces, which no object shows.
    #[serde(default)]
    pub makes_interfaces: bool,
}

/// An autoscaler that makes servers one by one, in no group that Terraform could delete.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Autoscaler {
    pub image: Glob,
    pub with_flag: String,
    /// Its value ends with the name of a pool, after a colon. That pool's nodes are named after it.
    pub pool_flag: String,
}
