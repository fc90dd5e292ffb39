//! The report, for people.

use std::collections::{HashMap, HashSet};

use teardown_support::words::printable;

use super::report::{CheckReport, Flaw, InputKind, SourceEdit};
use super::wording::nothing_drains;
use crate::cli::style::{BAD, GOOD, STRONG, WARN, code_block, paint, wrap};

const WIDTH: usize = 80;
const NAMES_SHOWN: usize = 3;
/// Advice that is longer than this is printed once.
const SHORT_ADVICE: usize = 2 * WIDTH;

pub fn render(report: &CheckReport) -> String {
    let mut text = String::new();
    let mut listed = vec![false; report.findings.len()];
    let mut without_edits: HashMap<_, Vec<usize>> = HashMap::new();
    for (index, finding) in report.findings.iter().enumerate() {
        if finding.edits.is_empty() {
            without_edits.entry(gist(finding)).or_default().push(index);
        }
    }
    let mut advised = HashMap::new();
    for (index, finding) in report.findings.iter().enumerate() {
        if listed[index] {
            continue;
        }
        let mut group = vec![finding];
        let alike = without_edits.remove(&gist(finding)).unwrap_or_default();
        for other in alike.into_iter().filter(|other| *other > index) {
            group.push(&report.findings[other]);
            listed[other] = true;
        }
        text.extend(group.iter().map(|it| heading(it)));
        text += &paragraph(2, &message(finding, &group));
        text += &body(finding, &mut advised);
    }
    for note in &report.notes {
        text += &format!(
            "{} {}",
            paint(STRONG, "note:"),
            paragraph(6, note).trim_start()
        );
    }
    if !report.notes.is_empty() {
        text.push('\n');
    }
    text + &summary(report)
}

/// All that is said of it. A later finding with the same, and no edits, needs only a heading.
fn gist(finding: &Flaw) -> [Option<&String>; 4] {
    let cure = if finding.edits.is_empty() {
        finding.cured_with.as_ref()
    } else {
        Some(&finding.address)
    };
    [
        cure,
        Some(&finding.message).filter(|_| finding.undrained.is_none()),
        finding.doubt.as_ref(),
        finding.advice.as_ref(),
    ]
}

fn heading(finding: &Flaw) -> String {
    let colour = if finding.doubt.is_some() { WARN } else { BAD };
    let label = paint(colour, format!("{}:", finding.label()));
    let names = &finding.releases;
    let detail = match (names.len(), finding.instances.len()) {
        (0, 1) => String::new(),
        (0, instances) => format!(" ({instances} instances)"),
        (1..=NAMES_SHOWN, _) => format!(" ({})", names.join(", ")),
        (all, _) => format!(
            " ({} and {} more)",
            names[..NAMES_SHOWN].join(", "),
            all - NAMES_SHOWN
        ),
    };
    format!(
        "{label} {}{}\n",
        paint(STRONG, printable(&finding.address)),
        printable(&detail)
    )
}

/// What holds for all of the group that `first` begins.
fn message(first: &Flaw, group: &[&Flaw]) -> String {
    if first.undrained.is_none() {
        return first.message.clone();
    }
    let mut seen = HashSet::new();
    let controllers = group.iter().filter_map(|it| it.undrained.as_ref());
    let controllers = controllers.filter(|it| seen.insert(*it)).cloned();
    nothing_drains(&Vec::from_iter(controllers))
}

/// `advised` has the address under which each long advice was printed.
fn body<'a>(finding: &'a Flaw, advised: &mut HashMap<&'a str, &'a str>) -> String {
    let mut text = String::from_iter(finding.doubt.iter().map(|it| paragraph(2, it)));
    if let Some(advice) = &finding.advice {
        text += &match advised.get(advice.as_str()) {
            Some(earlier) => paragraph(2, &format!("The advice for {earlier} holds here too.")),
            None => paragraph(2, advice),
        };
        if advice.len() > SHORT_ADVICE {
            advised.entry(advice).or_insert(&finding.address);
        }
    }
    if let Some(other) = &finding.cured_with {
        text += &paragraph(2, &format!("The lines for {other} cure this too."));
    }
    let mut places: Vec<(String, String)> = Vec::new();
    let mut positions = HashMap::new();
    for edit in &finding.edits {
        let lines: Vec<String> = edit.lines.split('\n').map(printable).collect();
        let (place, code) = (printable(&place(edit)), code_block(4, &lines.join("\n")));
        let position = *positions.entry(place.clone()).or_insert(places.len());
        match places.get_mut(position) {
            Some((_, earlier)) => *earlier += &code,
            None => places.push((place, code)),
        }
    }
    text.extend(
        places
            .iter()
            .map(|(place, code)| format!("\n  {place}\n{code}")),
    );
    text + "\n"
}

fn place(edit: &SourceEdit) -> String {
    let verb = if edit.replaces {
        "Replace the depends_on of"
    } else {
        "Add to"
    };
    match (&edit.block, edit.module.as_str()) {
        (Some(block), "") => format!("{verb} {block}:"),
        (Some(block), module) => format!("{verb} {block}, inside {module}:"),
        (None, "") => "Add to the root module:".into(),
        (None, module) => format!("Add inside {module}:"),
    }
}

fn summary(report: &CheckReport) -> String {
    let certain = report.count_certain();
    let unsure = report.findings.len() - certain;
    let verdict = match (certain, unsure) {
        (0, 0) => paint(GOOD, "No findings."),
        (0, _) => paint(WARN, format!("{}.", counted(unsure, "possible finding"))),
        (_, 0) => paint(BAD, format!("{}.", counted(certain, "finding"))),
        _ => paint(
            BAD,
            format!("{}, and {unsure} possible.", counted(certain, "finding")),
        ),
    };
    format!(
        "{verdict} Checked {} and {} in the {}.\n",
        counted(report.checked, "Kubernetes resource"),
        counted(report.pools.len(), "node pool"),
        if report.input == InputKind::Plan {
            "plan"
        } else {
            "state"
        }
    )
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Breaks between words only, so that an address can be copied whole.
fn paragraph(indent: usize, sentence: &str) -> String {
    let lines = wrap(&printable(sentence), WIDTH - indent);
    lines
        .iter()
        .map(|line| format!("{:indent$}{line}\n", ""))
        .collect()
}
