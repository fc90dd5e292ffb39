//! `run`: steps from a file or a recipe, on the provider's engine. `clean` is here too.

pub(super) mod clean;
mod display;
mod file;
mod permits;
mod session;
mod signals;

use std::io::Read;
use std::path::{Path, PathBuf};

use serde_json::json;
use teardown_support::text::{self, MAX_INPUT_BYTES};
use teardown_support::words::join;

use super::connect::Format;
use super::status::{ExitStatus, Failure};
use crate::config::Plan;
use session::Work;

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
pub(super) struct RunArgs {
    /// The steps, or - for standard input
    #[arg(required_unless_present = "recipe", conflicts_with = "recipe")]
    file: Option<PathBuf>,
    /// Run a built-in recipe in place of a file; repeat for several, in order
    #[arg(long, value_name = "NAME", value_parser = clap::builder::PossibleValuesParser::new(crate::config::recipes::names()))]
    recipe: Vec<String>,
    /// The namespace for recipes, and for steps that name none
    #[arg(short, long, value_name = "NAME")]
    namespace: Option<String>,
    /// Limit the recipes to objects with these labels
    #[arg(short = 'l', long, value_name = "SELECTOR", conflicts_with = "file")]
    selector: Option<String>,
    /// With json, standard output has only the report, or the preview of a dry run
    #[arg(short, long, value_name = "FORMAT", value_enum, default_value_t)]
    output: Format,
    #[command(flatten)]
    flags: session::RunFlags,
}

pub(super) fn run(args: &RunArgs) -> Result<ExitStatus, Failure> {
    let (subject, plan) = args.plan()?;
    let work = Work {
        subject,
        plan,
        output: args.output.into(),
        stdin_is_taken: args.reads_stdin(),
    };
    session::run(&args.flags, work)
}

impl RunArgs {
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
