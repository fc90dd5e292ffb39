//! `recipes`: lists the built-in recipes, and prints one to copy and change.

use serde_json::Value;

use super::status::{Failure, Status};
use super::style::{self, STRONG, paint, wrap};
use crate::plan::document::parse_yaml;
use crate::plan::recipes;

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
pub(super) struct Args {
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
    output: Format,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Plan,
    Hcl,
}

pub(super) fn run(args: &Args) -> Result<Status, Failure> {
    let text = match &args.name {
        None => list(),
        Some(name) => {
            let file =
                recipes::file(name).ok_or_else(|| Failure::bad_input(recipes::no_such(name)))?;
            match args.output {
                Format::Plan => file.to_owned(),
                Format::Hcl => hcl(file),
            }
        }
    };
    style::print(&text)?;
    Ok(Status::Done)
}

fn list() -> String {
    let column = recipes::names().map(str::len).max().unwrap_or_default() + 2;
    let row = |name: &str| {
        let lines = wrap(&recipes::find(name)?.description, WIDTH - column);
        let name = paint(STRONG, format!("{name:column$}"));
        Some(format!(
            "{name}{}\n",
            lines.join(&format!("\n{:column$}", ""))
        ))
    };
    recipes::names().filter_map(row).collect()
}

/// The lines give the order of the arguments and the comments, which the parsed file has lost.
fn hcl(file: &str) -> String {
    let steps = parse_yaml(file).unwrap_or_default()["steps"].take();
    let (mut blocks, mut comments) = (Vec::<Block>::new(), String::new());
    for line in file.lines() {
        if line.trim_start().starts_with('#') {
            comments += &format!("{}\n", line.trim_start());
            continue;
        }
        let first = line.strip_prefix("  - ");
        blocks.extend(first.map(|_| Block::default()));
        let step = &steps[blocks.len().saturating_sub(1)];
        let key = first
            .or(line.strip_prefix("    "))
            .and_then(|it| it.split(':').next());
        if let (Some(block), Some(key)) = (blocks.last_mut(), key)
            && let Some(value) = step.get(key)
        {
            block.comments += &std::mem::take(&mut comments);
            block.arguments.push((key.to_owned(), value.clone()));
        }
    }
    Vec::from_iter(blocks.iter().map(Block::text)).join("\n")
}

#[derive(Default)]
struct Block {
    comments: String,
    arguments: Vec<(String, Value)>,
}

impl Block {
    /// As `terraform fmt` leaves it.
    fn text(&self) -> String {
        let column = self
            .arguments
            .iter()
            .map(|(key, _)| key.len())
            .max()
            .unwrap_or_default();
        let line =
            |(key, value): &(String, Value)| format!("  {key:column$} = {}\n", literal(value));
        let lines: String = self.arguments.iter().map(line).collect();
        format!("{}step {{\n{lines}}}\n", self.comments)
    }
}

fn literal(value: &Value) -> String {
    match value {
        Value::Array(items) => {
            format!("[{}]", Vec::from_iter(items.iter().map(literal)).join(", "))
        }
        other => other.to_string().replace("${", "$${").replace("%{", "%%{"),
    }
}
