//! The command line: the same binary, started by a person.

mod check;
mod connect;
mod consent;
mod install;
mod recipes;
mod report;
mod resume;
mod run;
mod status;
mod style;
mod verify;
mod why;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::run::add_catalog_file;
use status::Failure;
use style::{BAD, paint};

pub use status::ExitStatus;

const BINARY: &str = env!("CARGO_PKG_NAME");
const KUBECTL_PLUGIN: &str = "kubectl-teardown";

/// Makes the destroy of a Kubernetes stack finish and leave nothing behind.
///
/// Terraform and OpenTofu start this binary as a provider. These commands are for people and
/// pipelines.
#[derive(Parser)]
#[command(
    version,
    arg_required_else_help = true,
    max_term_width = 100,
    after_help = "\
Examples:
  {bin} install
  {bin} why namespace/shop
  {bin} clean --data keep --dry-run
  {bin} run --recipe load_balancers
  {bin} report teardown-reports
  terraform show -json | {bin} check -

Exit status:
  0  done
  1  blocked, failed, or findings
  2  bad input
  3  done with possible leaks, under --fail-on-leak"
)]
struct Cli {
    #[command(subcommand)]
    command: CliCommand,
    /// Add your own controllers, finalizers and kinds to the catalog [env: TEARDOWN_CATALOG_FILE, which wins]
    #[arg(long, global = true, value_name = "FILE")]
    catalog_file: Option<PathBuf>,
}

/// In `after_help`, `{bin}` stands for the name that the binary was started under.
#[derive(Subcommand)]
enum CliCommand {
    Install(install::InstallArgs),
    Why(why::WhyArgs),
    Run(run::RunArgs),
    Clean(run::clean::CleanArgs),
    Resume(resume::ResumeArgs),
    Report(report::ReportArgs),
    Verify(verify::VerifyArgs),
    Check(check::CheckArgs),
    Recipes(recipes::RecipesArgs),
    /// Print a completion script for a shell
    #[command(after_help = "\
Examples:
  source <({bin} completions bash)
  {bin} completions fish | source")]
    Completions {
        /// The shell to write it for
        shell: clap_complete::Shell,
    },
}

/// Runs the command that `args` names. The first of them is the program's own path.
pub fn main(args: impl IntoIterator<Item = OsString>) -> ExitStatus {
    let args: Vec<OsString> = args.into_iter().collect();
    let program = program_name(args.first());
    let parsed = definition(program)
        .try_get_matches_from(args)
        .and_then(|matches| Cli::from_arg_matches(&matches));
    match parsed {
        Ok(cli) => dispatch(cli, program).unwrap_or_else(|failure| {
            style::eprint(&format!("{} {failure}\n", paint(BAD, "error:")));
            failure.status()
        }),
        Err(usage) => {
            // Nobody is left to tell when the help itself cannot be written.
            let _ = usage.print();
            if usage.use_stderr() {
                ExitStatus::BadInput
            } else {
                ExitStatus::Done
            }
        }
    }
}

fn dispatch(cli: Cli, program: &'static str) -> Result<ExitStatus, Failure> {
    let flag = ("--catalog-file", cli.catalog_file.as_deref());
    add_catalog_file(flag, &|name| std::env::var(name).ok()).map_err(Failure::bad_input)?;
    match cli.command {
        CliCommand::Install(args) => install::run(&args),
        CliCommand::Why(args) => why::run(&args),
        CliCommand::Run(args) => run::run(&args),
        CliCommand::Clean(args) => run::clean::run(&args),
        CliCommand::Resume(args) => resume::run(&args),
        CliCommand::Report(args) => report::run(&args),
        CliCommand::Verify(args) => verify::run(&args),
        CliCommand::Check(args) => check::run(&args),
        CliCommand::Recipes(args) => recipes::run(&args),
        CliCommand::Completions { shell } => completions(shell, program),
    }
}

fn program_name(path: Option<&OsString>) -> &'static str {
    match path.and_then(|path| Path::new(path).file_stem()) {
        Some(stem) if stem == KUBECTL_PLUGIN => KUBECTL_PLUGIN,
        _ => BINARY,
    }
}

fn definition(program: &'static str) -> clap::Command {
    let typed = if program == KUBECTL_PLUGIN {
        "kubectl teardown"
    } else {
        program
    };
    let name_examples = |command: clap::Command| match command.get_after_help() {
        Some(help) => {
            let help = help.to_string().replace("{bin}", typed);
            command.after_help(help)
        }
        None => command,
    };
    name_examples(Cli::command())
        .bin_name(typed)
        .mut_subcommands(name_examples)
}

fn completions(shell: clap_complete::Shell, program: &'static str) -> Result<ExitStatus, Failure> {
    // The generator panics when a write fails, so it gets a buffer and not the pipe.
    let mut script = Vec::new();
    clap_complete::generate(
        shell,
        &mut Cli::command().name(program),
        program,
        &mut script,
    );
    style::print(&String::from_utf8_lossy(&script))?;
    Ok(ExitStatus::Done)
}
