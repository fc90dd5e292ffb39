//! What `run` shows. Results go to standard output; progress goes to standard error, as one line
//! that rewrites itself on a terminal and as plain lines elsewhere.

use std::io::{IsTerminal, Write};
use std::sync::Mutex;

use tokio::time::Instant;

use crate::cli::style::{self, BAD, GOOD, STRONG, WARN, notes, paint};
use crate::engine::{Event, FullPreview};
use crate::lock::locked;
use crate::plan::duration::Span;
use crate::plan::left_behind::{LeftBehind, ReportExtras};
use crate::plan::report::{Outcome, Report};
use crate::plan::words::{count, printable, printable_lines};
use crate::run::{Progress, ProgressTarget, json, text};

pub fn preview(
    FullPreview {
        preview,
        cleaning,
        left_behind,
    }: &FullPreview,
) -> String {
    let mut out = String::new();
    for (index, step) in preview.steps.iter().enumerate() {
        out += &format!(
            "{}\n",
            paint(STRONG, format!("{}. {}", index + 1, printable(&step.name)))
        );
        out.extend(
            text::preview(step)
                .iter()
                .map(|line| format!("   {line}\n")),
        );
    }
    out.extend(
        cleaning
            .iter()
            .flat_map(text::cleaning)
            .map(|line| line + "\n"),
    );
    out + &left("Would be left behind:", left_behind) + &notes(&preview.warnings)
}

fn left(heading: &str, all: &[LeftBehind]) -> String {
    let heading = all.first().map(|_| format!("\n{}\n", paint(WARN, heading)));
    heading
        .into_iter()
        .chain(all.iter().map(|it| format!("\n{}\n", it.text())))
        .collect()
}

/// YAML, with each step as one line of JSON.
pub fn derived_steps(preview: &FullPreview) -> String {
    let steps = preview.cleaning.iter().flat_map(|it| &it.steps);
    let lines: String = steps
        .map(|it| format!("\n  - {}", json::one_line(it)))
        .collect();
    format!("steps:{}\n", if lines.is_empty() { " []" } else { &lines })
}

pub fn report(report: &Report, extras: &ReportExtras) -> String {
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
    if !extras.detached.is_empty() {
        out += &format!("\n{}\n", text::detached(&extras.detached).join("\n"));
    }
    out += &left("Left behind:", &extras.left_behind);
    if !report.warnings.is_empty() {
        out += &format!("\n{}", notes(&report.warnings));
    }
    let total = |of: fn(&crate::plan::report::StepReport) -> usize| {
        report.steps.iter().map(of).sum::<usize>()
    };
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
    let outlook = extras.outlook().into_iter().map(|line| line + "\n");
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
            (Some(line), target) if target.is_stderr() => style::eprint(&format!("{line}\n")),
            (Some(line), ProgressTarget::File(_)) => self.target.write(&line),
            _ => {}
        }
        match event {
            Event::StepStarted { name, .. } => *step = (printable(name), Instant::now()),
            Event::Waiting(waiting) => {
                self.rewrite(&format!(
                    "{}  {}",
                    Span::whole_seconds(step.1.elapsed()),
                    printable(&text::waiting(waiting))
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
