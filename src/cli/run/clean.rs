//! `clean`: what `teardown_cluster` does, with nothing in any state.

use serde_json::json;
use teardown_support::problem::{Problem, Segment};
use teardown_support::words::join;

use super::session::{self, Output, Work};
use crate::cli::status::{ExitStatus, Failure};
use crate::config::{CleaningArguments, Plan, Policy};

/// Empty a cluster of what bills or would block an uninstall, as teardown_cluster does
///
/// Shows the order that it derives and what it would leave, and asks before it writes. The
/// TEARDOWN_* variables apply.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  {bin} clean --data keep --dry-run
  {bin} clean --data delete --also-delete '*' --yes --report teardown.json
  {bin} clean --data delete -n 'preview-*' -o plan")]
pub(in crate::cli) struct CleanArgs {
    /// Whether claims, and the databases that run on them, are deleted
    #[arg(long, value_name = "WHAT", value_parser = ["keep", "delete"])]
    data: String,

    /// A kind that reaches outside the cluster or is unknown, and may be deleted too; * for all
    #[arg(long, value_name = "KIND", value_delimiter = ',')]
    also_delete: Option<Vec<String>>,

    /// Clean only this namespace or glob, and spare cluster-scoped objects [default: all]
    #[arg(short, long, value_name = "NAME", value_delimiter = ',')]
    namespace: Option<Vec<String>>,

    /// Leave this namespace or glob, and spare cluster-scoped objects
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    except: Option<Vec<String>>,

    /// With json, standard output has only the report or the preview; with plan, nothing is written, and it has a file that `run` takes
    #[arg(short, long, value_name = "FORMAT", value_enum, default_value_t)]
    output: Output,

    #[command(flatten)]
    flags: session::RunFlags,
}

pub(in crate::cli) fn run(args: &CleanArgs) -> Result<ExitStatus, Failure> {
    let arguments = json!({
        "data": args.data,
        "also_delete": args.also_delete,
        "namespaces": args.namespace,
        "except_namespaces": args.except,
    });
    let cleaning = CleaningArguments::read(&arguments)
        .and_then(|it| it.with(Policy::default()))
        .map_err(|problems| Failure::bad_input(join(problems.iter().map(with_its_flag), "\n")))?;
    let work = Work {
        subject: "clean".into(),
        plan: Plan {
            cleaning: Some(cleaning),
            ..Plan::default()
        },
        output: args.output,
        stdin_is_taken: false,
    };
    session::run(&args.flags, work)
}

fn with_its_flag(problem: &Problem) -> String {
    let flag = match problem.place.0.first() {
        Some(Segment::Name(key)) if key == "namespaces" => "--namespace",
        Some(Segment::Name(key)) if key == "except_namespaces" => "--except",
        _ => "--also-delete",
    };
    format!("{flag}: {}", problem.message)
}
