//! `engine`.

use std::fmt::{Debug, Display};
use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use teardown::cluster::{ApiError, Cluster, Query, Writer};
use teardown::engine;
use teardown::engine::usage::{Enforced, Target, TargetArguments, Usage, UsageError};
use teardown::engine::{
    Diagnosis, Event, Failure, Halt, Limits, Memory, Preview, StepError, StepPreview, Waiting,
    usage,
};
use teardown::plan::arguments::ActionName;
use teardown::plan::duration::Span;
use teardown::plan::kinds::{Kind, KindError, KindPattern};
use teardown::plan::labels::LabelSelector;
use teardown::plan::names::Name;
use teardown::plan::object::{Identity, Object};
use teardown::plan::problem::{Place, Problem};
use teardown::plan::report::{Blockage, Forced, Kept, Leak, Outcome, Repaired};
use teardown::plan::selection::{ScopeError, Selection};
use teardown::plan::step::Plan;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

structs! {
    Target { kind: Arc<Kind>, namespace: Option<Name>, pick: _ }
    TargetArguments { kind: KindPattern, namespace: Option<Name>, name: Option<String>,
        labels: Option<LabelSelector> }
    Usage<KindPattern> { of: Target<KindPattern>, by: Target<KindPattern> }
    Enforced { policy: String, absent: Vec<Target> }
    Diagnosis { families: Vec<(Object, Vec<Object>)>, blockages: Vec<Blockage>, warnings: Vec<String> }
    Waiting { on: String, patience_left: Option<Duration> }
    Failure { step: String, error: StepError }
    Limits<'static> { stop: &'static CancellationToken, began: Instant, deadline: Duration }
    Preview { steps: Vec<StepPreview>, warnings: Vec<String> }
    StepPreview { name: String, action: ActionName, objects: Vec<Arc<Identity>>, dependents: usize, kept: Vec<Kept>,
        error: Option<StepError> }
}

enums! {
    UsageError { Argument { 0: Problem }, Unsupported, TimedOut { waited: Span, why: String }, Cancelled,
        Stays { 0: String }, NotUndone { cause: Box<UsageError>, command: String }, Api { 0: ApiError } }
    Halt { Interrupted, Deadline { 0: Span } }
    StepError { Halted { 0: Halt }, Kind { 0: KindError }, Scope { 0: ScopeError }, Unlisted { what: String,
        kind: Option<Arc<Kind>>, cause: ApiError }, Unknown { 0: String }, Refused { what: String,
        cause: ApiError }, Stalled { remaining: usize, waited: Span }, Protected { 0: String },
        KeepsComingBack { object: String, maker: String }, Unsettled { 0: Span }, BadWave { object: String,
        annotation: String }, Job { 0: String } }
    Event { StepStarted { name: String, action: ActionName }, Deleted { 0: Arc<Identity> },
        Patched { 0: Arc<Identity> }, Kept { 0: Kept }, CameBack { 0: Arc<Identity> }, Forced { forced: Forced,
        leaks: Vec<Leak> }, PossibleLeak { 0: Leak }, Repaired { 0: Repaired }, Warning { 0: String },
        Waiting { 0: Waiting }, Blocked { 0: Vec<Blockage> }, StepEnded { outcome: Outcome,
        error: Option<String> } }
}

typed! {
    Target::query: fn(&Target) -> Query;
    TargetArguments::check: fn(&TargetArguments, &Place) -> Result<Target<KindPattern>, Vec<Problem>>;
    Usage::new: fn(&TargetArguments, &TargetArguments) -> Result<Usage, Vec<Problem>>;
    usage::removal_command: fn(&str) -> String;
}

asynchronous! {
    usage::enforce: (Writer<'_>, &str, &Usage, Duration, &CancellationToken) -> Result<Enforced, UsageError>;
    usage::remove: (Writer<'_>, &str, Option<&str>) -> Result<(), UsageError>;
    usage::is_intact: (&Cluster, &str, &str) -> Result<bool, ApiError>;
    engine::diagnose: (&Cluster, Vec<Selection>) -> Result<Diagnosis, StepError>;
    engine::execute: (Writer<'_>, &Plan, &mut Memory, Limits<'_>, &(dyn Fn(Event) + Sync)) -> Result<(),
        Box<Failure>>;
    engine::check_kinds: (&Cluster, &Plan) -> Vec<(String, StepError)>;
    engine::preview: (&Cluster, &Plan, &mut Memory) -> Preview;
    engine::remember: (&Cluster, &Plan, &Memory) -> Memory;
}

implemented! {
    Clone => Target, TargetArguments, Usage<KindPattern>, Halt, StepError, Limits<'static>, Memory;
    Copy => Halt, Limits<'static>;
    Debug => Target, TargetArguments, Usage<KindPattern>, UsageError, Halt, StepError, Event, Waiting,
        Failure, Memory;
    Default => Memory;
    DeserializeOwned => TargetArguments, Memory;
    Display => Target, Usage<KindPattern>, UsageError, Halt, StepError, Failure;
    Eq => Halt;
    From<ApiError> => UsageError;
    From<Halt> => StepError;
    From<KindError> => StepError;
    From<Problem> => UsageError;
    From<ScopeError> => StepError;
    JsonSchema => TargetArguments;
    PartialEq => Target, Usage<KindPattern>, Halt, Memory;
    Send => Target, TargetArguments, Usage<KindPattern>, UsageError, Enforced, Diagnosis, Halt,
        StepError, Event, Waiting, Failure, Limits<'static>, Preview, StepPreview, Memory;
    Serialize => StepError, Preview, StepPreview, Memory;
    Sync => Target, TargetArguments, Usage<KindPattern>, UsageError, Enforced, Diagnosis, Halt,
        StepError, Event, Waiting, Failure, Limits<'static>, Preview, StepPreview, Memory;
    std::error::Error => UsageError, Halt, StepError, Failure;
}
