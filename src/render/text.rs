//! Reports in words, short enough to read whatever the number of objects.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use teardown_support::shell::word;
use teardown_support::words::{count, first_few, join, printable};

use crate::api::NamespacedName;
use crate::model::Identity;
use crate::report::{Blockage, Detached, Kept, KeptReason, StepReport};

const NAMES_SHOWN: usize = 5;
/// With its other parts, a failure then fits in 40 lines. The first blockage is always shown whole.
const LINES_OF_BLOCKAGES: usize = 21;

/// Something that happened in a step and must not go unnoticed.
pub struct Notice {
    pub title: String,
    pub lines: Vec<String>,
}

/// Each kind's name, with its objects sorted.
pub fn kinds<'a>(
    objects: impl IntoIterator<Item = &'a Arc<Identity>>,
) -> impl Iterator<Item = (&'a str, Vec<Arc<Identity>>)> {
    let mut kinds = BTreeMap::<_, Vec<_>>::new();
    for id in objects {
        kinds
            .entry((&id.kind.kind, &id.kind.group))
            .or_default()
            .push(id.clone());
    }
    kinds.into_iter().map(|((kind, _), mut ids)| {
        Identity::sort(&mut ids);
        (kind.as_str(), ids)
    })
}

/// A line for each kind: `3 Pod: a/x, a/y, a/z`.
pub fn by_kind<'a>(objects: impl IntoIterator<Item = &'a Arc<Identity>>) -> Vec<String> {
    let line = |(kind, ids): (&str, Vec<Arc<Identity>>)| {
        let names = first_few(ids.iter().map(|id| id.path()), NAMES_SHOWN);
        printable(&format!("{} {kind}: {names}", ids.len()))
    };
    kinds(objects).map(line).collect()
}

fn paragraph(blockage: &Blockage) -> Vec<String> {
    let mut lines = vec![String::new()];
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
    lines
}

/// The first in full, and then as many as fit with a line each.
pub fn blockages(all: &[Blockage]) -> Vec<String> {
    const BRIEF: usize = 3;
    let (mut lines, mut rest) = (Vec::new(), all);
    while let Some((next, others)) = rest.split_first() {
        let paragraph = paragraph(next);
        let reserved = others.first().map_or(0, |_| 1 + others.len().min(BRIEF));
        if !lines.is_empty() && lines.len() + paragraph.len() + reserved > LINES_OF_BLOCKAGES {
            break;
        }
        lines.extend(paragraph);
        rest = others;
    }
    lines.extend(rest.first().map(|_| String::new()));
    let room = LINES_OF_BLOCKAGES
        .saturating_sub(lines.len() + 1)
        .max(BRIEF);
    for it in rest.iter().take(room) {
        lines.push(format!(
            "  {}: {}",
            first_few(it.objects.iter().map(|it| &it.object), 3),
            it.why
        ));
    }
    let hidden: usize = rest.iter().skip(room).map(|it| it.objects.len()).sum();
    lines.extend((hidden > 0).then(|| {
        format!(
            "  and {} with other causes, which the JSON report lists",
            count(hidden, "more object")
        )
    }));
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

pub fn kept<'a>(kept: impl Iterator<Item = &'a Kept>) -> Vec<String> {
    let reason = |kept: &Kept| match kept.reason {
        KeptReason::Protected => "Kept, as protected",
        KeptReason::HelmKeeps => "Kept, as Helm keeps it",
        KeptReason::KeepFilter => "Kept, as the step's `keep` says",
    };
    grouped(kept.map(|kept| (reason(kept).to_owned(), &kept.object)))
}

pub fn detached(all: &[Detached]) -> Vec<String> {
    let lines = grouped(
        all.iter()
            .map(|it| (format!("Detached, since {}", it.why), &it.object)),
    );
    lines.iter().map(|line| printable(line)).collect()
}

/// `rest` is empty, or begins with a space.
pub fn kubectl(verb: &str, id: &Identity, rest: &str) -> String {
    let namespace = id.namespace.as_ref().map(|it| format!(" -n {}", word(it)));
    let object = word(&format!("{}/{}", id.kind, id.name));
    format!(
        "`kubectl {verb} {object}{}{rest}`",
        namespace.unwrap_or_default()
    )
}

pub fn helm(verb: &str, release: &NamespacedName, rest: &str) -> String {
    let [name, namespace] = [&release.name, &release.namespace].map(|it| word(it.as_str()));
    format!("`helm {verb} {name} -n {namespace}{rest}`")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::testing::Sample;

    #[test]
    fn a_name_stays_one_word() {
        let command = |name| kubectl("get", &Sample::new(name).0.object().id, "");
        assert_eq!(command("a.b"), "`kubectl get configmaps/a.b -n home`");
        assert_eq!(
            command("a'; $(b)"),
            r#"`kubectl get "configmaps/a'; "'$(b)' -n home`"#
        );
    }
}
