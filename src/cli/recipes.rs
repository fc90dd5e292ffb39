//! `recipes`: lists the built-in recipes, and prints one to copy and change.

use serde::Deserialize;
use serde_json::Value;
use serde_saphyr::Spanned;
use teardown_support::hcl;
use teardown_support::words::join;
use teardown_support::yaml::Dialect;

use super::status::{ExitStatus, Failure};
use super::style::{self, STRONG, paint, wrap};
use crate::catalog::{self, Recipe};
use crate::config::recipes;

const WIDTH: usize = 100;

/// List the built-in recipes, or print the steps of one to copy and change
///
/// The steps delete in every namespace until you narrow them. It never contacts a cluster.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  {bin} recipes
  {bin} recipes volumes > volumes.yaml
  {bin} recipes flux -o hcl")]
pub(super) struct RecipesArgs {
    /// The recipe to print [default: list them all]
    name: Option<String>,
    /// With plan, print a file that `run` takes; with hcl, `step` blocks for an anchor or a guard
    #[arg(
        short,
        long,
        value_name = "FORMAT",
        value_enum,
        default_value_t,
        requires = "name"
    )]
    output: RecipeFormat,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum RecipeFormat {
    #[default]
    Plan,
    Hcl,
}

pub(super) fn run(args: &RecipesArgs) -> Result<ExitStatus, Failure> {
    let text = match &args.name {
        None => list(),
        Some(name) => {
            let added = catalog::all(|file| &file.recipes).find(|it| it.name == *name);
            let recipe = added.map_or_else(|| catalog::built_in_recipe(name), Ok);
            let file = &recipe.map_err(Failure::bad_input)?.file;
            match args.output {
                RecipeFormat::Plan => file.clone(),
                RecipeFormat::Hcl => as_hcl(file),
            }
        }
    };
    style::print(&text)?;
    Ok(ExitStatus::Done)
}

fn list() -> String {
    let all = catalog::all(|file| &file.recipes);
    let column = all
        .clone()
        .map(|it| it.name.len())
        .max()
        .unwrap_or_default()
        + 2;
    let row = |recipe: &Recipe| {
        let lines = wrap(
            &recipes::description(recipe),
            WIDTH.saturating_sub(column).max(20),
        );
        let name = paint(STRONG, format!("{:column$}", recipe.name));
        format!("{name}{}\n", lines.join(&format!("\n{:column$}", "")))
    };
    all.map(row).collect()
}

/// Each step keeps the comments that stand above its first line, or in it.
fn as_hcl(file: &str) -> String {
    #[derive(Deserialize)]
    struct Steps {
        steps: Vec<Spanned<Value>>,
    }
    let parsed = serde_saphyr::from_str_with_options(file, Dialect::Manifest.options());
    let steps = parsed.map_or(Vec::new(), |Steps { steps }| steps);
    let line_of = |step: &Spanned<Value>| step.referenced.line() as usize;
    let lines: Vec<_> = file.lines().map(str::trim_start).collect();
    let is_comment = |line: &&&str| line.starts_with('#');
    let mut from = 0;
    let block = |(index, step): (usize, &Spanned<Value>)| {
        let next = steps
            .get(index + 1)
            .map_or(lines.len(), |it| line_of(it) - 1);
        let end = next - lines[..next].iter().rev().take_while(is_comment).count();
        let own = lines
            .get(std::mem::replace(&mut from, end)..end)
            .unwrap_or_default();
        let comments: String = own
            .iter()
            .filter(is_comment)
            .map(|it| format!("{it}\n"))
            .collect();
        let arguments = step.value.as_object().into_iter().flatten();
        comments + &hcl::step(arguments.map(|(name, value)| (&**name, value.clone())))
    };
    join(steps.iter().enumerate().map(block), "\n")
}
