//! `cli`, `provider` and `run`.

use std::ffi::OsString;
use std::fmt::{Debug, Display};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use teardown::cli::Status;
use teardown::cluster::{Cluster, ClusterPin, ConnectError};
use teardown::engine::{Event, Memory, StepPreview, Waiting};
use teardown::plan::duration::Limit;
use teardown::plan::object::Identity;
use teardown::plan::policy::PolicyArguments;
use teardown::plan::report::{Blockage, Outcome, Report, StepReport};
use teardown::plan::step::Plan;
use teardown::plugin::Provider;
use teardown::provider::TeardownProvider;
use teardown::run::text::Notice;
use teardown::run::{
    OnUnreachable, Options, OptionsError, Progress, ProgressTarget, RunArguments, Teardown, text,
};
use teardown::{cli, run};
use tokio_util::sync::CancellationToken;

structs! {
    Notice { title: String, lines: Vec<String> }
    Options { skip: bool, on_unreachable: OnUnreachable, connect_timeout: Duration, report_dir: Option<PathBuf>,
        deadline: Duration, concurrency: usize, overrides: PolicyArguments, progress: ProgressTarget }
    RunArguments { skip: Option<bool>, on_unreachable: Option<OnUnreachable>, connect_timeout: Option<Limit>,
        report_dir: Option<PathBuf>, deadline: Option<Limit>, concurrency: Option<std::num::NonZeroU16> }
    Teardown<'static> { subject: String, cluster: &'static Cluster, pin: &'static ClusterPin, plan: &'static Plan,
        options: &'static Options, connect_timeout: Duration, stop: &'static CancellationToken,
        observer: &'static (dyn Fn(&Event) + Sync) }
}

enums! {
    Status { Done, Failed, BadInput, PossibleLeaks }
    OnUnreachable { Fail, Skip }
    ProgressTarget { Terminal, File { 0: PathBuf }, Off }
}

typed! {
    cli::main: fn(Vec<OsString>) -> Status;
    text::waiting: fn(&Waiting) -> String;
    text::by_kind: fn(Vec<&'static Arc<Identity>>) -> Vec<String>;
    text::blockages: fn(&[Blockage]) -> Vec<String>;
    text::notices: fn(&StepReport) -> Vec<Notice>;
    text::preview: fn(&StepPreview) -> Vec<String>;
    Options::resolve: fn(&RunArguments, &dyn Fn(&str) -> Option<String>) -> Result<Options, OptionsError>;
    Progress::line_for: fn(&Progress, &Event) -> Option<String>;
    ProgressTarget::write: fn(&ProgressTarget, &str);
    run::report_path: fn(&std::path::Path, &Report, &str) -> PathBuf;
    run::write_report: fn(&Report, &std::path::Path) -> std::io::Result<()>;
    run::unconnected: fn(&ConnectError, OnUnreachable) -> (Outcome, String);
}

asynchronous! {
    Teardown::run: (Teardown<'_>, &mut Memory) -> Report;
}

implemented! {
    Clone => Status, OnUnreachable, Options, OptionsError, RunArguments, ProgressTarget;
    Copy => Status, OnUnreachable;
    Debug => Status, OnUnreachable, Options, OptionsError, RunArguments, ProgressTarget;
    Default => TeardownProvider, OnUnreachable, RunArguments, Progress;
    DeserializeOwned => OnUnreachable, RunArguments;
    Display => OptionsError;
    Eq => Status, OnUnreachable, ProgressTarget;
    From<Status> => ExitCode;
    JsonSchema => OnUnreachable, RunArguments;
    PartialEq => Status, OnUnreachable, ProgressTarget;
    Provider => TeardownProvider;
    Send => Status, TeardownProvider, Notice, OnUnreachable, Options, OptionsError, RunArguments, Progress,
        ProgressTarget, Teardown<'static>;
    Sync => Status, TeardownProvider, Notice, OnUnreachable, Options, OptionsError, RunArguments, Progress,
        ProgressTarget, Teardown<'static>;
    std::error::Error => OptionsError;
}
