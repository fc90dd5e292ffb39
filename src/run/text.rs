//! Reports and previews in words, short enough to read whatever the number of objects.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::engine::{CleaningPreview, StepPreview, Waiting};
use crate::plan::arguments::ActionName;
use crate::plan::duration::Span;
use crate::plan::left_behind::Detached;
use crate::plan::object::Identity;
use crate::plan::report::{Blockage, Kept, KeptReason, StepReport};
use crate::plan::words::{count, first_few, join, printable};

const NAMES_SHOWN: usize = 5;
const BLOCKAGES_SHOWN: usize = 8;

/// Something that happened in a step and must not go unnoticed.
pub struct Notice {
    pub title: String,
    pub lines: Vec<String>,
}

pub fn waiting(waiting: &Waiting) -> String {
    match waiting.patience_left {
        Some(left) => format!(
            "waiting for {}; timeout in {}",
            waiting.on,
            Span::whole_seconds(left)
        ),
        None => format!("waiting for {}", waiting.on),
    }
}

/// A line for each kind: `3 Pod: a/x, a/y, a/z`.
pub fn by_kind<'a>(objects: impl IntoIterator<Item = &'a Arc<Identity>>) -> Vec<String> {
    let mut kinds = BTreeMap::<_, Vec<_>>::new();
    objects.into_iter().for_each(|id| {
        kinds
            .entry((&id.kind.kind, &id.kind.group))
            .or_default()
            .push(id.clone())
    });
    let line = |((kind, _), mut ids): ((&String, _), Vec<Arc<Identity>>)| {
        Identity::sort(&mut ids);
        printable(&format!(
            "{} {kind}: {}",
            ids.len(),
            first_few(ids.iter().map(|id| id.path()), NAMES_SHOWN)
        ))
    };
    kinds.into_iter().map(line).collect()
}

pub fn blockages(all: &[Blockage]) -> Vec<String> {
    let mut lines = Vec::new();
    for blockage in all.iter().take(BLOCKAGES_SHOWN) {
        lines.push(String::new());
        match &blockage.objects[..] {
            [only] => lines.push(only.object.to_string()),
            many => lines.extend(by_kind(many.iter().map(|blocker| &blocker.object))),
        }
        if let Some(first) = blockage
            .objects
            .iter()
            .find(|blocker| !blocker.holds_up.is_empty())
        {
            lines.push(format!(
                "  chain: {}",
                join(first.holds_up.iter().chain([&first.object]), " > ")
            ));
        }
        lines.push(format!("  why: {}", blockage.why));
        // The evidence is about the first object alone.
        let seen = match &blockage.objects[..] {
            [first, _, ..] => format!("seen on {}", first.object.name),
            _ => "seen".into(),
        };
        lines.extend(
            blockage
                .evidence
                .iter()
                .map(|evidence| format!("  {seen}: {evidence}")),
        );
        lines.push(format!("  next: {}", blockage.next_step));
    }
    let rest: usize = all
        .iter()
        .skip(BLOCKAGES_SHOWN)
        .map(|blockage| blockage.objects.len())
        .sum();
    if rest > 0 {
        lines.extend([
            String::new(),
            format!(
                "and {} with other causes, which the JSON report lists",
                count(rest, "more object")
            ),
        ]);
    }
    lines.iter().map(|line| printable(line)).collect()
}

pub fn notices(step: &StepReport) -> Vec<Notice> {
    let protected = step
        .kept
        .iter()
        .filter(|kept| kept.reason != KeptReason::HelmKeeps);
    let all = [
        (
            format!(
                "forced the finalizers of {}",
                count(step.forced.len(), "object")
            ),
            forced(step),
        ),
        (
            count(step.possible_leaks.len(), "possible leak"),
            leaks(step),
        ),
        (
            format!("made {}", count(step.repaired.len(), "repair")),
            repairs(step),
        ),
        (
            format!("{} came back", count(step.came_back.len(), "object")),
            by_kind(&step.came_back),
        ),
        (
            format!("kept {}", count(protected.clone().count(), "object")),
            kept(protected),
        ),
    ];
    let notice = |(title, lines): (String, Vec<String>)| Notice {
        title,
        lines: lines.iter().map(|line| printable(line)).collect(),
    };
    all.into_iter()
        .filter(|(_, lines)| !lines.is_empty())
        .map(notice)
        .collect()
}

/// A heading for each key, with its objects beneath it.
fn grouped<'a>(entries: impl Iterator<Item = (String, &'a Arc<Identity>)>) -> Vec<String> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    entries.for_each(|(heading, id)| groups.entry(heading).or_default().push(id));
    let lines = |(heading, ids): (String, Vec<_>)| {
        std::iter::once(format!("{heading}:"))
            .chain(by_kind(ids).into_iter().map(|line| format!("  {line}")))
    };
    groups.into_iter().flat_map(lines).collect()
}

fn forced(step: &StepReport) -> Vec<String> {
    grouped(step.forced.iter().map(|forced| {
        let verb = if forced.confirmed {
            "Removed"
        } else {
            "Sent, with no answer, the removal of"
        };
        (
            format!("{verb} {}", join(&forced.finalizers, ", ")),
            &forced.object,
        )
    }))
}

fn leaks(step: &StepReport) -> Vec<String> {
    let mut lines = grouped(
        step.possible_leaks
            .iter()
            .map(|leak| (format!("May be left behind: {}", leak.what), &leak.object)),
    );
    let ids: BTreeSet<_> = step
        .possible_leaks
        .iter()
        .flat_map(|leak| &leak.cloud_ids)
        .collect();
    lines.extend(
        (!ids.is_empty()).then(|| format!("Look in the cloud for: {}", first_few(ids, 20))),
    );
    lines
}

fn repairs(step: &StepReport) -> Vec<String> {
    grouped(
        step.repaired
            .iter()
            .map(|it| (format!("Repair {}: {}", it.repair, it.detail), &it.object)),
    )
}

fn kept<'a>(kept: impl Iterator<Item = &'a Kept>) -> Vec<String> {
    let reason = |kept: &Kept| match kept.reason {
        KeptReason::Protected => "Kept, as protected",
        KeptReason::HelmKeeps => "Kept, as Helm keeps it",
        KeptReason::KeepFilter => "Kept, as the step's `keep` says",
    };
    grouped(kept.map(|kept| (reason(kept).to_owned(), &kept.object)))
}

pub(crate) fn detached(all: &[Detached]) -> Vec<String> {
    let lines = grouped(
        all.iter()
            .map(|it| (format!("Detached, since {}", it.why), &it.object)),
    );
    lines.iter().map(|line| printable(line)).collect()
}

/// The derived order, one numbered paragraph after another.
pub(crate) fn cleaning(preview: &CleaningPreview) -> Vec<String> {
    let with = |verb: &str, objects: &[Arc<Identity>]| -> Vec<_> {
        by_kind(objects)
            .iter()
            .map(|it| format!("{verb} {it}"))
            .collect()
    };
    let pauses = Some(with("pauses", &preview.pauses)).filter(|it| !it.is_empty());
    let rounds = preview.rounds.iter().map(|round| {
        let mut lines = [
            with("deletes", &round.deletes),
            with("waits for", &round.awaits),
        ]
        .concat();
        for Detached { object, why } in round.detaches.iter().take(BLOCKAGES_SHOWN) {
            lines.push(printable(&format!("detaches {object}, since {why}")));
        }
        let more = round.detaches.len().saturating_sub(BLOCKAGES_SHOWN);
        lines.extend((more > 0).then(|| format!("detaches {more} more")));
        lines.extend(
            (round.dependents > 0)
                .then(|| format!("waits for {}", count(round.dependents, "dependent"))),
        );
        lines
    });
    let mut lines = Vec::new();
    for (index, paragraph) in pauses.into_iter().chain(rounds).enumerate() {
        let number = format!("{}.", index + 1);
        let labels = std::iter::once(number.as_str()).chain(std::iter::repeat(""));
        lines.extend(
            labels
                .zip(paragraph)
                .map(|(label, line)| format!("{label:3} {line}")),
        );
    }
    if preview.rounds.len() > 1 {
        lines.push("Each begins as soon as what it depends on has gone.".into());
    }
    match &preview.error {
        Some(error) => lines = vec![printable(&format!("would fail as things stand: {error}"))],
        None if lines.is_empty() => lines.push("finds nothing to remove".into()),
        None => {}
    }
    lines
}

/// What a step would do, beneath its name.
pub fn preview(step: &StepPreview) -> Vec<String> {
    let verb = match step.action {
        ActionName::Wait => "waits for",
        ActionName::Delete => "deletes",
        ActionName::Patch => "patches",
        ActionName::Job => return vec!["runs to success, and is then removed".into()],
    };
    let mut lines: Vec<_> = by_kind(&step.objects)
        .iter()
        .map(|line| format!("{verb} {line}"))
        .collect();
    lines.extend(
        (step.dependents > 0).then(|| format!("waits for {}", count(step.dependents, "dependent"))),
    );
    lines.extend(kept(step.kept.iter()));
    lines.extend(
        step.error
            .as_ref()
            .map(|error| printable(&format!("would fail as things stand: {error}"))),
    );
    if lines.is_empty() {
        lines.push("matches nothing now".into());
    }
    lines
}
