//! `check`: finds faults in the destroy order of a state or a plan, with no cluster.
//!
//! `input` reads the JSON and `stack` makes a graph of it. The rules in `races`, `placement`,
//! `cleaners`, `cut_offs` and `tokens` find problems, `fix` writes their cure, `wording` describes
//! them, and `analysis` joins all that into a `report`, which `text` and `mermaid` draw. Only this
//! file does I/O.

mod address;
mod allowance;
mod analysis;
mod cleaners;
mod cloud_attributes;
mod clusters;
mod config;
mod cut_offs;
mod document;
mod fix;
mod graph;
mod input;
mod instance;
mod known;
mod lifeline_types;
mod lifelines;
mod mermaid;
mod node_map;
mod placement;
mod problem;
mod races;
mod reach;
mod recipes;
mod releases;
mod report;
mod runs;
mod sparse;
mod stack;
#[cfg(test)]
mod tests;
mod text;
mod tokens;
mod walk;
mod wording;

use std::fs::File;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use teardown_support::words;

use super::status::{ExitStatus, Failure};
use super::style;
use crate::run::json;
use input::InputError;
use report::CheckReport;
use stack::{Hints, Stack};

/// Find races in the destroy order of a state or a plan
///
/// Lists the Helm releases and Kubernetes resources that can be destroyed with or after their node
/// pools, well-known controllers that have no guard, guards or anchors in a place where they do
/// nothing, access, rights and routes that go too early, a Helm token that can expire, and a
/// teardown_cluster that could empty someone else's cluster. Each finding comes with
/// the lines to add. It needs no cluster, and knows the pools of GKE, EKS, AKS and OKE.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  terraform show -json | {bin} check -
  tofu plan -out=plan && tofu show -json plan > plan.json
  {bin} check plan.json -o mermaid
  {bin} check plan.json --pool aws_autoscaling_group

Exit status: 0 no findings, 1 findings, 2 bad input.")]
pub struct CheckArgs {
    /// What `terraform show -json` or `tofu show -json` wrote, or - for standard input
    #[arg(value_hint = clap::ValueHint::FilePath)]
    file: PathBuf,
    /// How to print the result
    #[arg(short, long, value_enum, value_name = "FORMAT", default_value_t = CheckFormat::Text)]
    output: CheckFormat,
    /// Exit with 1 also for findings that the JSON cannot confirm, and if races could not be checked
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    hints: Hints,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum CheckFormat {
    Text,
    Json,
    Mermaid,
}

pub fn run(args: &CheckArgs) -> Result<ExitStatus, Failure> {
    let (stack, report) = examine(&args.file, &args.hints)?;
    style::print(&match args.output {
        CheckFormat::Text => text::render(&report),
        CheckFormat::Json => json::pretty(&report).map_err(Failure::failed)?,
        CheckFormat::Mermaid => mermaid::render(&stack, &report),
    })?;
    let count = if args.strict {
        report.findings.len() + usize::from(report.skipped_races())
    } else {
        report.count_certain()
    };
    Ok(if count == 0 {
        ExitStatus::Done
    } else {
        ExitStatus::Failed
    })
}

fn examine(file: &Path, hints: &Hints) -> Result<(Stack, CheckReport), Failure> {
    let (name, document) = if file != Path::new("-") {
        let document = File::open(file)
            .map_err(InputError::from)
            .and_then(input::read);
        (words::printable(&file.to_string_lossy()), document)
    } else if io::stdin().is_terminal() {
        return Err(Failure::bad_input(
            "FILE is -, but nothing is piped in\nPipe `terraform show -json` into it.",
        ));
    } else {
        ("standard input".to_owned(), input::read(io::stdin().lock()))
    };
    document
        .and_then(|document| Stack::load(document, hints))
        .and_then(|stack| analysis::analyse(&stack, hints).map(|report| (stack, report)))
        .map_err(|error| Failure::bad_input(format!("cannot check {name}: {error}")))
}
