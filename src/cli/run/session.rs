//! One teardown from the command line: identify the cluster, show, ask, run and report.

use std::num::NonZeroU16;
use std::path::PathBuf;

use jiff::Timestamp;
use teardown_support::words::printable;
use tokio_util::sync::CancellationToken;

use super::display;
use super::signals::cancel_on_signal;
use crate::api::Limit;
use crate::cli::connect::{self, Format};
use crate::cli::consent::Keyboard;
use crate::cli::status::{ExitStatus, Failure};
use crate::cli::style::{self, STRONG, paint};
use crate::cluster::{Cluster, ClusterPin, ConnectError};
use crate::config::Plan;
use crate::engine::{self, Memory, Preview};
use crate::report::{Outcome, Report};
use crate::run::{Options, ReportFile, RunArguments, Teardown, json, unconnected};

#[derive(clap::Args)]
#[group(skip)]
pub(super) struct RunFlags {
    /// Only show what would be done
    #[arg(long)]
    dry_run: bool,
    /// Do not ask
    #[arg(short, long)]
    yes: bool,
    /// For a cluster that is going away regardless: permit every force and repair, and go on past what remains [env: TEARDOWN_ABANDON]
    #[arg(long)]
    abandon: bool,

    /// Refuse any cluster whose kube-system namespace has another UID
    #[arg(long, value_name = "UID", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    cluster_uid: Option<String>,
    /// Write the JSON report here, also after a failure or Ctrl-C
    #[arg(long, value_name = "FILE", conflicts_with = "dry_run")]
    report: Option<PathBuf>,
    /// Exit with 3 if something may have leaked
    #[arg(long)]
    fail_on_leak: bool,
    /// The most that the run may take [default: 1h]
    #[arg(long, value_name = "DURATION")]
    deadline: Option<Limit>,
    /// Requests in flight [default: found from the server, up to 128]
    #[arg(long, value_name = "N")]
    concurrency: Option<NonZeroU16>,
    #[command(flatten)]
    connection: connect::ConnectionFlags,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum Output {
    #[default]
    Text,
    Json,
    Plan,
}

impl From<Format> for Output {
    fn from(format: Format) -> Self {
        match format {
            Format::Text => Self::Text,
            Format::Json => Self::Json,
        }
    }
}

pub(super) struct Work {
    pub subject: String,
    pub plan: Plan,
    pub output: Output,
    pub stdin_is_taken: bool,
}

pub(super) fn run(args: &RunFlags, mut work: Work) -> Result<ExitStatus, Failure> {
    let arguments = RunArguments {
        deadline: args.deadline,
        concurrency: args.concurrency,
        ..RunArguments::default()
    };
    let mut options = args.connection.options(arguments)?;
    options.overrides.abandons |= args.abandon;
    work.plan.apply_overrides(&options.overrides);
    work.plan.also_delete(&options.also_delete);
    let is_dry_run = args.dry_run || work.output == Output::Plan;
    let asks = !args.yes && !is_dry_run && !options.skip;
    let keyboard = asks
        .then(|| Keyboard::find(work.stdin_is_taken))
        .transpose()?;
    let in_folder = |folder: &PathBuf| {
        ReportFile::in_folder(
            folder,
            &std::process::id().to_string(),
            None,
            Timestamp::now(),
        )
    };
    let files = args
        .report
        .as_deref()
        .map(ReportFile::at)
        .into_iter()
        .chain(options.report_dir.as_ref().map(in_folder));
    let session = CommandRun {
        files: files.filter(|_| !is_dry_run).collect(),
        args,
        options,
        work,
        is_dry_run,
        stop: CancellationToken::new(),
    };
    // Found out now, a report that cannot be written loses nothing.
    if let Some(file) = args.report.as_ref().and(session.files.first()) {
        let ending = session.unattempted(Outcome::Interrupted, "it did not end");
        file.write(&ending).map_err(Failure::bad_input)?;
    }
    connect::block_on(session.run(keyboard))
}

struct CommandRun<'a> {
    args: &'a RunFlags,
    options: Options,
    work: Work,
    is_dry_run: bool,
    files: Vec<ReportFile>,
    stop: CancellationToken,
}

impl CommandRun<'_> {
    async fn run(&self, keyboard: Option<Keyboard>) -> Result<ExitStatus, Failure> {
        if self.options.skip {
            return self.finish(&self.unattempted(
                Outcome::Skipped,
                "TEARDOWN_SKIP is set, so nothing was torn down",
            ));
        }
        let cluster = Cluster::new(self.args.connection.settings()?, self.options.concurrency);
        cancel_on_signal(self.stop.clone())?;
        let interrupted =
            || self.finish(&self.unattempted(Outcome::Interrupted, "nothing was written"));
        let pin = match self.stop.run_until_cancelled(self.identify(&cluster)).await {
            Some(Ok(pin)) => pin,
            Some(Err(error)) => {
                let (outcome, why) = unconnected(&error, self.options.on_unreachable);
                return self.finish(&self.unattempted(outcome, &why));
            }
            None => return interrupted(),
        };
        let settings = cluster.settings();
        let name = printable(settings.context().unwrap_or("this cluster"));
        style::eprint(&format!(
            "Context {} at {}, cluster UID {}\n",
            paint(STRONG, &name),
            printable(&settings.server()),
            printable(&pin.to_string())
        ));

        let mut memory = Memory::default();
        if self.is_dry_run || keyboard.is_some() {
            let Some(preview) = self
                .stop
                .run_until_cancelled(Box::pin(engine::preview(
                    &cluster,
                    &self.work.plan,
                    &mut memory,
                )))
                .await
            else {
                return interrupted();
            };
            let Some(keyboard) = keyboard else {
                return self.finish_dry_run(&preview);
            };
            style::eprint(&format!(
                "\n{}",
                display::preview(&preview, self.options.lists_all)
            ));
            style::eprint(&super::permits::text(&self.work.plan));
            if self.stop.run_until_cancelled(keyboard.agrees(&name)).await != Some(true) {
                return interrupted();
            }
        }
        let live = display::Live::new(self.options.progress.clone());
        let teardown = Teardown {
            subject: self.work.subject.clone(),
            cluster: &cluster,
            pin: &pin,
            plan: &self.work.plan,
            options: &self.options,
            connect_timeout: self.options.connect_timeout,
            stop: &self.stop,
            files: &self.files,
            observer: &|event| live.show(event),
        };
        self.finish(&teardown.run(&mut memory).await)
    }

    async fn identify(&self, cluster: &Cluster) -> Result<ClusterPin, ConnectError> {
        match self
            .args
            .cluster_uid
            .as_deref()
            .map(ClusterPin::from_stored)
        {
            Some(pin) => cluster
                .verify(&pin, self.options.connect_timeout)
                .await
                .map(|_| pin),
            None => {
                cluster
                    .identify(
                        self.work.plan.home_namespace(),
                        self.options.connect_timeout,
                    )
                    .await
            }
        }
    }

    fn unattempted(&self, outcome: Outcome, why: &str) -> Report {
        Report::unattempted(self.work.subject.clone(), outcome, Some(why))
    }

    fn finish_dry_run(&self, preview: &Preview) -> Result<ExitStatus, Failure> {
        let refusal = preview.cleaning.as_ref().and_then(|it| it.error.as_ref());
        if let Some(error) = refusal.filter(|_| self.work.output == Output::Plan) {
            return Err(Failure::failed(error));
        }
        style::print(&match self.work.output {
            Output::Text => format!(
                "\n{}\nThis was a dry run: nothing was written.\n",
                display::preview(preview, self.options.lists_all)
            ),
            Output::Json => json::pretty(preview).map_err(Failure::failed)?,
            Output::Plan => display::derived_steps(preview),
        })?;
        Ok(
            if refusal.is_some() || preview.steps.iter().any(|step| step.error.is_some()) {
                ExitStatus::Failed
            } else {
                ExitStatus::Done
            },
        )
    }

    fn finish(&self, report: &Report) -> Result<ExitStatus, Failure> {
        let saved = Vec::from_iter(self.files.iter().map(|it| it.write(report)));
        style::print(&match self.work.output {
            Output::Text => display::report(report),
            Output::Json => json::pretty(report).map_err(Failure::failed)?,
            Output::Plan => {
                return Err(Failure::failed(report.error.as_deref().unwrap_or_default()));
            }
        })?;
        saved
            .into_iter()
            .try_for_each(|it| it.map_err(Failure::failed))?;
        Ok(match report.outcome {
            Outcome::Failed | Outcome::Interrupted => ExitStatus::Failed,
            _ if self.args.fail_on_leak
                && (report.has_possible_leaks() || !report.left_behind.is_empty()) =>
            {
                ExitStatus::PossibleLeaks
            }
            Outcome::Done | Outcome::Continued | Outcome::Skipped => ExitStatus::Done,
        })
    }
}
