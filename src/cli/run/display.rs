//! What `run` shows. Results go to standard output; progress goes to standard error, as one line
//! that rewrites itself on a terminal and as plain lines elsewhere.

use std::io::{IsTerminal, Write};
use std::sync::Mutex;

use teardown_support::lock::locked;
use teardown_support::words::{count, printable, printable_lines};
use tokio::time::Instant;

use crate::api::Span;
use crate::cli::style::{self, BAD, GOOD, STRONG, WARN, notes, paint};
use crate::config::StepHeading;
use crate::engine::{Event, Preview};
use crate::render::left_behind;
use crate::render::text;
use crate::render::upcoming::outlook;
use crate::report::{LeftBehind, Outcome, Report};
use crate::run::{PreviewText, Progress, ProgressTarget, json};

pub fn preview(preview: &Preview, lists_all: bool) -> String {
    let (mut out, mut text) = (String::new(), PreviewText::new(lists_all));
    for (index, step) in preview.steps.iter().enumerate() {
        out += &format!(
            "{}\n",
            paint(STRONG, format!("{}. {}", index + 1, printable(&step.name)))
        );
        out.extend(text.step(step).iter().map(|line| format!("   {line}\n")));
    }
    out.extend(
        preview
            .cleaning
            .iter()
            .flat_map(|it| text.cleaning(it))
            .map(|line| line + "\n"),
    );
    let hazards = preview.cleaning.iter().flat_map(|it| &it.forecast.hazards);
    out.extend(hazards.map(|it| format!("\n{} {it}\n", paint(WARN, "In a destroy that follows:"))));
    if text.has_counts {
        out += "To list them all, set TEARDOWN_LIST_ALL=true and add --dry-run.\n";
    }
    out + &left("Would be left behind:", &preview.left_behind) + &notes(&preview.warnings)
}

fn left(heading: &str, all: &[LeftBehind]) -> String {
    let heading = all.first().map(|_| format!("\n{}\n", paint(WARN, heading)));
    heading
        .into_iter()
        .chain(left_behind::texts(all).iter().map(|it| format!("\n{it}\n")))
        .collect()
}

/// YAML, with each step as one line of JSON.
pub fn derived_steps(preview: &Preview) -> String {
    let steps = preview.cleaning.iter().flat_map(|it| &it.steps);
    let lines: String = steps
        .map(|it| format!("\n  - {}", json::one_line(it)))
        .collect();
    format!("steps:{}\n", if lines.is_empty() { " []" } else { &lines })
}

pub fn report(report: &Report) -> String {
    let mut out = String::new();
    for (index, step) in report.steps.iter().enumerate() {
        for notice in text::notices(step) {
            out += &format!(
                "\n{}\n",
                paint(WARN, format!("Step {}: {}", index + 1, notice.title))
            );
            out.extend(notice.lines.iter().map(|line| format!("  {line}\n")));
        }
        if let Some(error) = &step.error {
            let heading = paint(BAD, format!("Step {} did not finish:", index + 1));
            out += &format!("\n{heading} {}\n", printable_lines(error));
            out.extend(
                text::blockages(&step.blocking)
                    .iter()
                    .map(|line| format!("{}\n", format!("  {line}").trim_end())),
            );
        }
    }
    if !report.detached.is_empty() {
        out += &format!("\n{}\n", text::detached(&report.detached).join("\n"));
    }
    out += &left("Left behind:", &report.left_behind);
    if !report.warnings.is_empty() {
        out += &format!("\n{}", notes(&report.warnings));
    }
    let total =
        |of: fn(&crate::report::StepReport) -> usize| report.steps.iter().map(of).sum::<usize>();
    let totals = format!(
        "{} deleted, {} forced, {}",
        total(|step| step.deleted.len()),
        total(|step| step.forced.len()),
        count(total(|step| step.possible_leaks.len()), "possible leak")
    );
    let explained_above = report.steps.last().is_some_and(|step| step.error.is_some());
    let why = report
        .error
        .as_deref()
        .filter(|_| !explained_above)
        .map_or(totals, printable_lines);
    let outlook = outlook(report).into_iter().map(|line| line + "\n");
    format!("{out}\n{} {why}.\n", verdict(report.outcome, true)) + &outlook.collect::<String>()
}

fn verdict(outcome: Outcome, is_final: bool) -> String {
    let (style, word) = match outcome {
        Outcome::Done => (GOOD, "Done"),
        Outcome::Continued if is_final => (WARN, "Done, with failed steps"),
        Outcome::Continued => (WARN, "Failed, continuing"),
        Outcome::Failed => (BAD, "Failed"),
        Outcome::Interrupted => (BAD, "Interrupted"),
        Outcome::Skipped => (WARN, "Skipped"),
    };
    paint(style, format!("{word}:"))
}

pub struct Live {
    target: ProgressTarget,
    rewrites: bool,
    lines: Progress,
    step: Mutex<(String, Instant)>,
}

impl Live {
    pub fn new(target: ProgressTarget) -> Self {
        let is_smart = std::io::stderr().is_terminal()
            && std::env::var("TERM").is_ok_and(|term| term != "dumb");
        Self {
            rewrites: is_smart && target == ProgressTarget::Terminal,
            target,
            lines: Progress::default(),
            step: Mutex::new((String::new(), Instant::now())),
        }
    }

    pub fn show(&self, event: &Event) {
        let mut step = locked(&self.step);
        match (self.lines.line_for(event), &self.target) {
            (Some(line), ProgressTarget::Terminal) if !self.rewrites => {
                style::eprint(&format!("{line}\n"))
            }
            (Some(line), ProgressTarget::Stderr) => style::eprint(&format!("{line}\n")),
            (Some(line), ProgressTarget::File(_)) => self.target.write(&line),
            _ => {}
        }
        match event {
            Event::StepStarted(StepHeading { name, .. }) => {
                *step = (printable(name), Instant::now())
            }
            Event::Waiting(waiting) => {
                self.rewrite(&format!(
                    "{}  {}",
                    Span::whole_seconds(step.1.elapsed()),
                    printable(&waiting.to_string())
                ));
            }
            Event::StepEnded { outcome, .. } => {
                self.rewrite("");
                style::eprint(&format!(
                    "{} {} ({:.1}s)\n",
                    verdict(*outcome, false),
                    step.0,
                    step.1.elapsed().as_secs_f32()
                ));
            }
            _ => {}
        }
    }

    /// With wrapping off, so that a long line is cut and the next one can replace it.
    fn rewrite(&self, line: &str) {
        if self.rewrites {
            let _ = write!(std::io::stderr(), "\r\x1b[2K\x1b[?7l{line}\x1b[?7h");
        }
    }
}
