//! What a teardown would do, in words. It names every object whose delete destroys data or reaches
//! outside the cluster, and only the first few of the others.

use std::collections::HashSet;
use std::sync::Arc;

use teardown_support::words::{count, printable};

use crate::config::ActionName;
use crate::engine::{CleaningPreview, StepPreview};
use crate::model::Identity;
use crate::render::text::{by_kind, kept, kinds};
use crate::report::Detached;

const DETACHES_SHOWN: usize = 8;

/// With more of one kind than this, a namespace that has many is only counted.
const MOST_NAMES: usize = 1000;
const FEW: usize = 3;
const LINE_WIDTH: usize = 90;

pub struct PreviewText {
    /// `TEARDOWN_LIST_ALL`.
    lists_all: bool,
    /// Some objects were counted and not named, so the reader must be told how to list them.
    pub has_counts: bool,
}

impl PreviewText {
    pub fn new(lists_all: bool) -> Self {
        Self {
            lists_all,
            has_counts: false,
        }
    }

    /// What a step would do, beneath its name.
    pub fn step(&mut self, step: &StepPreview) -> Vec<String> {
        let verb = match step.action {
            ActionName::Wait => "waits for",
            ActionName::Delete => "deletes",
            ActionName::Patch => "patches",
            ActionName::Job => return vec!["runs to success, and is then removed".into()],
        };
        let mut lines = self.objects(verb, &step.objects, &step.destructive);
        lines.extend(self.taken_along(&step.objects, &step.destructive));
        lines.extend(dependents(step.dependents));
        lines.extend(kept(step.kept.iter()));
        lines.extend(step.error.as_ref().map(would_fail));
        if lines.is_empty() {
            lines.push("matches nothing now".into());
        }
        lines
    }

    /// The derived order, one numbered paragraph after another.
    pub fn cleaning(&mut self, preview: &CleaningPreview) -> Vec<String> {
        if let Some(error) = &preview.error {
            return vec![would_fail(error)];
        }
        let mut paragraphs = vec![
            self.objects("pauses", &preview.pauses, &[]),
            self.objects("sets the reclaim policy Retain on", &preview.retains, &[]),
            self.objects("disarms, and leaves to Terraform,", &preview.disarms, &[]),
        ];
        for round in &preview.rounds {
            let mut lines = self.objects("deletes", &round.deletes, &round.destructive);
            lines.extend(self.objects("waits for", &round.awaits, &round.destructive));
            for Detached { object, why } in round.detaches.iter().take(DETACHES_SHOWN) {
                lines.push(printable(&format!("detaches {object}, since {why}")));
            }
            let more = round.detaches.len().saturating_sub(DETACHES_SHOWN);
            lines.extend((more > 0).then(|| format!("detaches {more} more")));
            let named = round.deletes.iter().chain(&round.awaits);
            lines.extend(self.taken_along(named, &round.destructive));
            lines.extend(dependents(round.dependents));
            paragraphs.push(lines);
        }
        paragraphs.push(self.objects(
            "sets the failure policy Ignore on",
            &preview.fails_open,
            &[],
        ));
        paragraphs.retain(|it| !it.is_empty());
        let mut lines = Vec::new();
        for (index, paragraph) in paragraphs.into_iter().enumerate() {
            let number = format!("{}.", index + 1);
            let labels = std::iter::once(number.as_str()).chain(std::iter::repeat(""));
            lines.extend(
                labels
                    .zip(paragraph)
                    .map(|(label, line)| format!("{label:3} {line}")),
            );
        }
        match preview.rounds.len() {
            _ if lines.is_empty() => lines.push("finds nothing to remove".into()),
            0 | 1 => {}
            _ => lines.push("Each begins as soon as what it depends on has gone.".into()),
        }
        lines
    }

    fn taken_along<'a>(
        &mut self,
        named: impl IntoIterator<Item = &'a Arc<Identity>>,
        destructive: &[Arc<Identity>],
    ) -> Vec<String> {
        let named: HashSet<_> = named.into_iter().map(|id| &id.uid).collect();
        let others = destructive.iter().filter(|id| !named.contains(&id.uid));
        self.objects("takes along", &Vec::from_iter(others.cloned()), destructive)
    }

    fn objects(
        &mut self,
        verb: &str,
        objects: &[Arc<Identity>],
        destructive: &[Arc<Identity>],
    ) -> Vec<String> {
        let destructive: HashSet<_> = destructive.iter().map(|id| &id.uid).collect();
        let mut lines = Vec::new();
        for (kind, ids) in kinds(objects) {
            if ids.iter().any(|id| destructive.contains(&id.uid)) {
                let heading = format!("{verb} {} {kind}:", ids.len());
                lines.extend(wrapped(heading, &self.names_or_counts(&ids)));
            } else {
                lines.extend(by_kind(&ids).iter().map(|line| format!("{verb} {line}")));
            }
        }
        lines
    }

    fn names_or_counts(&mut self, sorted: &[Arc<Identity>]) -> Vec<String> {
        let names_all = self.lists_all || sorted.len() <= MOST_NAMES;
        let mut entries = Vec::new();
        for group in sorted.chunk_by(|a, b| a.namespace == b.namespace) {
            if names_all || group.len() <= FEW {
                entries.extend(group.iter().map(|id| id.path()));
            } else {
                let namespace = group[0].namespace.as_deref().unwrap_or("no namespace");
                entries.push(format!("{} in {namespace}", group.len()));
                self.has_counts = true;
            }
        }
        entries
    }
}

fn dependents(number: usize) -> Option<String> {
    (number > 0).then(|| format!("waits for {}", count(number, "dependent")))
}

fn would_fail(error: impl std::fmt::Display) -> String {
    printable(&format!("would fail as things stand: {error}"))
}

/// Terraform does not wrap a line that is indented.
fn wrapped(heading: String, entries: &[String]) -> Vec<String> {
    let (mut lines, mut line) = (Vec::new(), heading);
    for (index, entry) in entries.iter().enumerate() {
        if index > 0 {
            line.push(',');
            if line.len() + entry.len() > LINE_WIDTH {
                lines.push(std::mem::replace(&mut line, " ".into()));
            }
        }
        line = line + " " + entry;
    }
    lines
        .into_iter()
        .chain([line])
        .map(|it| printable(&it))
        .collect()
}
