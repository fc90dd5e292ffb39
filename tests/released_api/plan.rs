//! `plan`: steps, their arguments, and wording.

use std::collections::BTreeSet;
use std::fmt::{Debug, Display};
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use teardown::engine::StepError;
use teardown::engine::usage::UsageError;
use teardown::helm::record::RecordError;
use teardown::plan::arguments::{
    ActionName, KindAndName, Propagation, StepArguments, Until, WrittenStep,
};
use teardown::plan::document::{JobManifest, MergePatch};
use teardown::plan::duration::{Limit, Span};
use teardown::plan::fields::{FieldFilter, FieldPath};
use teardown::plan::kinds::{Kind, KindPattern};
use teardown::plan::labels::LabelSelector;
use teardown::plan::names::{Glob, Name, NameSet, NamespacedName};
use teardown::plan::object::{Fetched, Metadata};
use teardown::plan::policy::{OnFailure, Policy, PolicyArguments, Repair};
use teardown::plan::problem::{Invalid, Place, Problem, Segment};
use teardown::plan::recipes::Recipe;
use teardown::plan::selection::{Origin, Reference, ScopeError, Selection};
use teardown::plan::step::{Action, Deletion, Drain, DrainMode, Edit, Plan, Step};
use teardown::plan::text::TextError;
use teardown::plan::{arguments, compile, document, problem, recipes, text, words};

structs! {
    StepArguments { name: Option<String>, action: Option<ActionName>, kinds: Option<Vec<KindPattern>>,
        namespaces: Option<Vec<Glob>>, names: Option<Vec<Glob>>, labels: Option<LabelSelector>,
        fields: Option<FieldFilter>, finalizers: Option<Vec<Glob>>, terminating: Option<bool>,
        owned_by: Option<KindAndName>, helm_releases: Option<Vec<NamespacedName>>, refers_to: Option<String>,
        via: Option<FieldPath>, children_of: Option<String>, keep: Option<FieldFilter>, until: Option<Until>,
        dependents: Option<bool>, delete_owners: Option<bool>, propagation: Option<Propagation>,
        order_by: Option<String>, patch: Option<MergePatch>, add_finalizers: Option<Vec<Glob>>,
        remove_finalizers: Option<Vec<Glob>>, manifest: Option<JobManifest>, controller: Option<NamespacedName>,
        settle: Option<Span>, recipe: Option<String> }
    KindAndName { kind: KindPattern, name: Glob }
    WrittenStep { place: Place, arguments: StepArguments, policy: PolicyArguments, keys: Vec<String> }
    MergePatch { 0: serde_json::Value }
    JobManifest { kind: Arc<Kind>, namespace: Name, name: Option<Name>, body: serde_json::Value }
    Span { 0: Duration }
    Limit { 0: Duration }
    PolicyArguments { timeout: Option<Limit>, force: Option<bool>, on_failure: Option<OnFailure>,
        force_finalizers: Option<Vec<Glob>>, repair: Option<Vec<Repair>>, dead_controller_timeout: Option<Limit> }
    Policy { timeout: Duration, force: bool, on_failure: OnFailure, force_finalizers: Vec<Glob>,
        repair: BTreeSet<Repair>, dead_controller_timeout: Option<Duration> }
    Invalid { 0: String }
    Place { 0: Vec<Segment> }
    Problem { place: Place, message: String }
    Recipe { description: String, steps: Vec<WrittenStep> }
    Selection { kinds: Option<Vec<KindPattern>>, namespaces: Option<Vec<Glob>>, names: Option<NameSet>,
        labels: Option<LabelSelector>, fields: Option<FieldFilter>, finalizers: Option<Vec<Glob>>,
        terminating: bool, releases: Option<Vec<NamespacedName>>, ancestors: Option<Box<Selection>>,
        reference: Option<Reference>, keep: Option<FieldFilter>, origin: Origin }
    Reference { via: FieldPath, target: Box<Selection> }
    Plan { steps: Vec<Step>, drain: Option<Drain> }
    Step { name: String, action: Action, selections: Vec<Selection>, until: Until, dependents: bool,
        controllers: Vec<NamespacedName>, settle: Duration, policy: Policy, draining: Option<NamespacedName> }
    Deletion { propagation: Propagation, owners: bool, order_by: Option<String> }
    Edit { merge: Option<MergePatch>, add_finalizers: Vec<String>, remove_finalizers: Vec<String> }
    Drain { release: NamespacedName, mode: DrainMode, delete_owners: bool, policy: Policy }
}

enums! {
    ActionName { Wait, Delete, Patch, Job }
    Until { Gone, NoFinalizers }
    Propagation { Background, Foreground, Orphan }
    OnFailure { Fail, Continue }
    Repair { Webhooks, ApiServices, ConversionWebhooks, DeadNodePods, Namespaces }
    Segment { Name { 0: String }, Index { 0: usize } }
    Origin { Written, BuiltIn, Inspection, NarrowedRecipe }
    ScopeError { NeedsNamespaces { 0: String }, Unqualified { 0: String } }
    Action { Wait, Delete { 0: Deletion }, Patch { 0: Edit }, Job { 0: Box<JobManifest> } }
    DrainMode { Release, All, None }
    TextError { TooLarge, Encoding { line: usize } }
}

typed! {
    WrittenStep::read: fn(&serde_json::Value, Place) -> Result<WrittenStep, Vec<Problem>>;
    WrittenStep::read_all: fn(&serde_json::Value, &str) -> Result<Vec<WrittenStep>, Vec<Problem>>;
    arguments::keys_of::<StepArguments>: fn() -> Vec<String>;
    compile::check: fn(&WrittenStep) -> Vec<Problem>;
    compile::compile: fn(&[WrittenStep], &Policy) -> Result<Vec<Step>, Vec<Problem>>;
    document::parse_yaml: fn(&str) -> Result<serde_json::Value, Invalid>;
    document::schema: fn(&mut schemars::SchemaGenerator) -> schemars::Schema;
    Span::whole_seconds: fn(Duration) -> Span;
    Policy::with: fn(&Policy, &PolicyArguments) -> Policy;
    Policy::overridden: fn(&Policy, &PolicyArguments) -> Policy;
    Policy::repairs: fn(&Policy, Repair) -> bool;
    Place::name: fn(&Place, &str) -> Place;
    Place::index: fn(&Place, usize) -> Place;
    Place::problem: fn(&Place, &'static str) -> Problem;
    problem::read: fn(&serde_json::Value, &Place) -> Result<u8, Vec<Problem>>;
    problem::both: fn(Result<u8, Vec<Problem>>, Result<bool, Vec<Problem>>) -> Result<(u8, bool), Vec<Problem>>;
    problem::all: fn(Vec<Result<u8, Vec<Problem>>>) -> Result<Vec<u8>, Vec<Problem>>;
    recipes::find: fn(&str) -> Option<Recipe>;
    Selection::selects_nothing: fn(&Selection) -> bool;
    Selection::is_qualified: fn(&Selection) -> bool;
    Selection::check_scope: fn(&Selection, &Kind, bool) -> Result<(), ScopeError>;
    Selection::with_prerequisites: fn(&Selection) -> Vec<&Selection>;
    Selection::needs_whole_objects: fn(&Selection) -> bool;
    Selection::exact_namespaces: fn(&Selection) -> Option<Vec<&str>>;
    Selection::covers_namespace: fn(&Selection, Option<&str>) -> bool;
    Selection::admits: fn(&Selection, &Fetched) -> bool;
    Selection::wildcard_spares: fn(&Selection, &Kind, &Metadata) -> bool;
    Plan::is_empty: fn(&Plan) -> bool;
    Plan::apply_overrides: fn(&mut Plan, &PolicyArguments);
    Plan::ancestors: fn(&Plan) -> Vec<&Selection>;
    Plan::releases: fn(&Plan) -> Vec<&NamespacedName>;
    Plan::home_namespace: fn(&Plan) -> Option<&str>;
    Step::new: fn(Action, Vec<Selection>, Policy) -> Step;
    Step::looking_at: fn(Vec<Selection>) -> Step;
    Step::deletion: fn(&Step) -> Option<&Deletion>;
    Step::writes: fn(&Step) -> bool;
    Step::memory_key: fn(&Step) -> String;
    Action::name: fn(&Action) -> ActionName;
    text::MAX_INPUT_BYTES: usize;
    text::decode: fn(&[u8]) -> Result<String, TextError>;
    words::is_unprintable: fn(char) -> bool;
    words::printable: fn(&str) -> String;
    words::printable_lines: fn(&str) -> String;
    words::excerpt: fn(&str) -> String;
    words::first_few: fn(Vec<u8>, usize) -> String;
    words::join: fn(Vec<u8>, &str) -> String;
    words::count: fn(usize, &str) -> String;
    words::closest: fn(&str, Vec<&'static str>) -> Option<&'static str>;
}

opaque! {
    recipes::names: () -> impl Iterator<Item = &'static str>;
    Plan::selections: (&Plan) -> impl Iterator<Item = &Selection>;
}

implemented! {
    Clone => StepArguments, ActionName, Until, Propagation, KindAndName, WrittenStep, MergePatch, JobManifest, Span,
        Limit, PolicyArguments, OnFailure, Repair, Policy, Invalid, Segment, Place, Problem, Selection, Reference,
        Origin, ScopeError, Plan, Step, Action, Deletion, Edit, Drain, DrainMode, TextError;
    Copy => ActionName, Until, Propagation, Span, Limit, OnFailure, Repair, Origin, DrainMode;
    Debug => ActionName, Until, Propagation, KindAndName, Span, Limit, PolicyArguments, OnFailure, Repair, Policy,
        Invalid, Segment, Place, Problem, Selection, Reference, Origin, ScopeError, Deletion, Drain, DrainMode,
        TextError;
    Default => StepArguments, ActionName, Until, Propagation, PolicyArguments, Policy, Place, Selection, Origin,
        Plan, Deletion, Edit, DrainMode;
    DeserializeOwned => StepArguments, ActionName, Until, Propagation, KindAndName, MergePatch, JobManifest, Span,
        Limit, PolicyArguments, OnFailure, Repair, DrainMode;
    Display => ActionName, Span, Repair, Invalid, Place, Problem, Selection, ScopeError, TextError;
    Eq => ActionName, Until, Propagation, Span, Limit, OnFailure, Repair, Invalid, Segment, Place, Problem, Origin,
        ScopeError, DrainMode, TextError;
    From<Invalid> => RecordError;
    From<Problem> => UsageError;
    From<ScopeError> => StepError;
    FromStr => KindAndName, Span, Limit;
    JsonSchema => StepArguments, ActionName, Until, Propagation, KindAndName, MergePatch, Span, Limit,
        PolicyArguments, OnFailure, Repair, DrainMode;
    Ord => Repair;
    PartialEq => ActionName, Until, Propagation, KindAndName, MergePatch, JobManifest, Span, Limit, OnFailure,
        Repair, Policy, Invalid, Segment, Place, Problem, Selection, Reference, Origin, ScopeError, DrainMode,
        TextError;
    PartialOrd => Repair;
    Send => StepArguments, ActionName, Until, Propagation, KindAndName, WrittenStep, MergePatch, JobManifest, Span,
        Limit, PolicyArguments, OnFailure, Repair, Policy, Invalid, Segment, Place, Problem, Recipe, Selection,
        Reference, Origin, ScopeError, Plan, Step, Action, Deletion, Edit, Drain, DrainMode, TextError;
    Serialize => ActionName, Repair;
    Sync => StepArguments, ActionName, Until, Propagation, KindAndName, WrittenStep, MergePatch, JobManifest, Span,
        Limit, PolicyArguments, OnFailure, Repair, Policy, Invalid, Segment, Place, Problem, Recipe, Selection,
        Reference, Origin, ScopeError, Plan, Step, Action, Deletion, Edit, Drain, DrainMode, TextError;
    std::error::Error => Invalid, Problem, ScopeError, TextError;
}
