//! `run`: steps from a file or a recipe, on the provider's engine.

mod consent;
mod display;
mod file;

use std::io::Read;
use std::num::NonZeroU16;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::connect::{self, Format};
use super::status::{Failure, Status};
use super::style::{self, STRONG, paint};
use crate::cluster::{Cluster, ClusterPin, ConnectError};
use crate::engine::{self, Memory, Preview};
use crate::plan::duration::Limit;
use crate::plan::report::{Outcome, Report};
use crate::plan::step::Plan;
use crate::plan::text::{self, MAX_INPUT_BYTES};
use crate::plan::words::{join, printable};
use crate::run::{Options, RunArguments, Teardown, report_path, unconnected, write_report};

use consent::Keyboard;

/// Tear down what a file or a recipe selects
///
/// Shows what each step matches, and asks before it writes. The file is YAML or JSON with the
/// policy and `steps:`, under the same names as in HCL. The TEARDOWN_* variables apply.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  {bin} run teardown.yaml --dry-run
  {bin} run --recipe load_balancers --recipe volumes --yes --report teardown.json
  {bin} why namespace/shop -o plan | {bin} run -")]
pub(super) struct Args {
    /// The steps, or - for standard input
    #[arg(required_unless_present = "recipe", conflicts_with = "recipe")]
    file: Option<PathBuf>,
    /// Run a built-in recipe in place of a file; repeat for several, in order
    #[arg(long, value_name = "NAME", value_parser = clap::builder::PossibleValuesParser::new(crate::plan::recipes::names()))]
    recipe: Vec<String>,
    /// The namespace for recipes, and for steps that name none
    #[arg(short, long, value_name = "NAME")]
    namespace: Option<String>,
    /// Limit the recipes to objects with these labels
    #[arg(short = 'l', long, value_name = "SELECTOR", conflicts_with = "file")]
    selector: Option<String>,
    /// Only show what would be done
    #[arg(long)]
    dry_run: bool,
    /// Do not ask
    #[arg(short, long)]
    yes: bool,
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
    /// Requests in flight [default: 16]
    #[arg(long, value_name = "N")]
    concurrency: Option<NonZeroU16>,
    /// With json, standard output has only the report, or the preview of a dry run
    #[arg(short, long, value_name = "FORMAT", value_enum, default_value_t)]
    output: Format,
    #[command(flatten)]
    connection: connect::Flags,
}

pub(super) fn run(args: &Args) -> Result<Status, Failure> {
    let arguments = RunArguments {
        deadline: args.deadline,
        concurrency: args.concurrency,
        ..RunArguments::default()
    };
    let options = args.connection.options(arguments)?;
    let (subject, mut plan) = args.plan()?;
    plan.apply_overrides(&options.overrides);
    let asks = !args.yes && !args.dry_run && !options.skip;
    let keyboard = asks
        .then(|| Keyboard::find(args.reads_stdin()))
        .transpose()?;
    let session = Session {
        args,
        options,
        subject,
        plan,
        stop: CancellationToken::new(),
    };
    // Found out now, a report that cannot be written loses nothing.
    if let Some(path) = &args.report {
        save(
            &session.unattempted(Outcome::Interrupted, "it did not end"),
            path,
        )
        .map_err(Failure::bad_input)?;
    }
    connect::block_on(session.run(keyboard))
}

impl Args {
    fn reads_stdin(&self) -> bool {
        self.file.as_deref() == Some(Path::new("-"))
    }

    fn plan(&self) -> Result<(String, Plan), Failure> {
        let namespace = self.namespace.as_deref();
        let Some(path) = &self.file else {
            let steps: Vec<_> = self
                .recipe
                .iter()
                .map(|recipe| match &self.selector {
                    Some(labels) => json!({"recipe": recipe, "labels": labels}),
                    None => json!({"recipe": recipe}),
                })
                .collect();
            let plan = file::plan(json!({"steps": steps}), namespace);
            let plan = plan.map_err(|problems| {
                Failure::bad_input(format!(
                    "--namespace or --selector: {}",
                    problems[0].message
                ))
            })?;
            return Ok((format!("recipe {}", join(&self.recipe, ", ")), plan));
        };
        let name = if self.reads_stdin() {
            "standard input".into()
        } else {
            path.display().to_string()
        };
        let unreadable =
            |cause: &dyn std::fmt::Display| Failure::bad_input(format!("{name}: {cause}"));
        let source: Box<dyn Read> = match self.reads_stdin() {
            true => Box::new(std::io::stdin()),
            false => Box::new(std::fs::File::open(path).map_err(|cause| unreadable(&cause))?),
        };
        let mut bytes = Vec::new();
        source
            .take(MAX_INPUT_BYTES as u64 + 1)
            .read_to_end(&mut bytes)
            .map_err(|cause| unreadable(&cause))?;
        let text = text::decode(&bytes).map_err(|cause| unreadable(&cause))?;
        let plan = file::parse(&name, &text, namespace).map_err(Failure::bad_input)?;
        Ok((name, plan))
    }
}

struct Session<'a> {
    args: &'a Args,
    options: Options,
    subject: String,
    plan: Plan,
    stop: CancellationToken,
}

impl Session<'_> {
    async fn run(&self, keyboard: Option<Keyboard>) -> Result<Status, Failure> {
        if self.options.skip {
            return self.finish(&self.unattempted(
                Outcome::Skipped,
                "TEARDOWN_SKIP is set, so nothing was torn down",
            ));
        }
        tokio::spawn(cancel_on_signal(self.stop.clone()));
        let cluster = Cluster::new(self.args.connection.settings()?, self.options.concurrency);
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
        if self.args.dry_run || keyboard.is_some() {
            let Some(preview) = self
                .stop
                .run_until_cancelled(engine::preview(&cluster, &self.plan, &mut memory))
                .await
            else {
                return interrupted();
            };
            let Some(keyboard) = keyboard else {
                return self.finish_dry_run(&preview);
            };
            style::eprint(&format!("\n{}", display::preview(&preview)));
            if self.stop.run_until_cancelled(keyboard.agrees(&name)).await != Some(true) {
                return interrupted();
            }
        }
        let live = display::Live::new(self.options.progress.clone());
        let teardown = Teardown {
            subject: self.subject.clone(),
            cluster: &cluster,
            pin: &pin,
            plan: &self.plan,
            options: &self.options,
            connect_timeout: self.options.connect_timeout,
            stop: &self.stop,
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
                    .identify(self.plan.home_namespace(), self.options.connect_timeout)
                    .await
            }
        }
    }

    fn unattempted(&self, outcome: Outcome, why: &str) -> Report {
        Report {
            outcome,
            error: Some(why.into()),
            ..Report::new(self.subject.clone(), Timestamp::now())
        }
    }

    fn finish_dry_run(&self, preview: &Preview) -> Result<Status, Failure> {
        style::print(&match self.args.output {
            Format::Text => format!(
                "\n{}\nThis was a dry run: nothing was written.\n",
                display::preview(preview)
            ),
            Format::Json => format!("{:#}\n", json!(preview)),
        })?;
        Ok(if preview.steps.iter().any(|step| step.error.is_some()) {
            Status::Failed
        } else {
            Status::Done
        })
    }

    fn finish(&self, report: &Report) -> Result<Status, Failure> {
        let in_folder = self
            .options
            .report_dir
            .as_ref()
            .map(|folder| report_path(folder, report, &std::process::id().to_string()));
        let saved = self
            .args
            .report
            .iter()
            .chain(&in_folder)
            .filter(|_| !self.args.dry_run)
            .try_for_each(|path| save(report, path));
        style::print(&match self.args.output {
            Format::Text => display::report(report),
            Format::Json => format!("{:#}\n", json!(report)),
        })?;
        saved.map_err(Failure::failed)?;
        Ok(match report.outcome {
            Outcome::Failed | Outcome::Interrupted => Status::Failed,
            _ if self.args.fail_on_leak && report.has_possible_leaks() => Status::PossibleLeaks,
            Outcome::Done | Outcome::Continued | Outcome::Skipped => Status::Done,
        })
    }
}

fn save(report: &Report, path: &Path) -> Result<(), String> {
    write_report(report, path)
        .map_err(|cause| format!("--report: cannot write {}: {cause}", path.display()))
}

/// CI systems end a job with SIGTERM.
async fn cancel_on_signal(stop: CancellationToken) {
    #[cfg(unix)]
    let terminated = async {
        tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate())
            .ok()?
            .recv()
            .await
    };
    #[cfg(not(unix))]
    let terminated = std::future::pending::<Option<()>>();
    tokio::select! {
        Ok(()) = tokio::signal::ctrl_c() => stop.cancel(),
        Some(()) = terminated => stop.cancel(),
        else => {}
    }
}
