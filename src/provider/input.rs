//! Terraform values as the plain data that the rules read, and their problems as diagnostics.

use teardown_plugin::{Diagnostic, Path, Step, Value};
use teardown_support::problem::{Place, Problem, Segment};
use teardown_support::words::{printable, printable_lines};

/// A block's arguments, less those that are not known yet.
pub(super) struct Input {
    pub json: serde_json::Value,
    unknown: Vec<Path>,
}

impl Input {
    pub fn of(value: &Value) -> Self {
        let (json, mut unknown) = value.to_known_json();
        // Nothing reads these: `holds` only makes edges, and the others are computed.
        let is_inert = |path: &Path| {
            ["holds", "id", "cluster_uid"]
                .iter()
                .any(|name| starts_with(path, &Path::new(*name)))
        };
        unknown.retain(|path| !is_inert(path));
        Self { json, unknown }
    }

    pub fn is_known(&self) -> bool {
        self.unknown.is_empty()
    }

    /// Whether nothing at or beneath this place is unknown.
    pub fn is_known_at(&self, place: &Place) -> bool {
        let place = path(place);
        !self
            .unknown
            .iter()
            .any(|unknown| starts_with(unknown, &place) || starts_with(&place, unknown))
    }
}

fn starts_with(path: &Path, prefix: &Path) -> bool {
    path.steps().starts_with(prefix.steps())
}

fn path(place: &Place) -> Path {
    let step = |segment: &Segment| match segment {
        Segment::Name(name) => Step::Name(name.clone()),
        Segment::Index(index) => Step::Index(*index),
    };
    place.0.iter().map(step).collect()
}

pub(super) fn diagnostics(problems: Vec<Problem>) -> Vec<Diagnostic> {
    let diagnostic = |problem: Problem| {
        error(
            &format!("Invalid {}", problem.place),
            &format!("{problem}."),
        )
        .at(path(&problem.place))
    };
    problems.into_iter().map(diagnostic).collect()
}

/// Any text may come from the cluster, so these two are the way to make a diagnostic.
pub(super) fn error(summary: &str, detail: &str) -> Diagnostic {
    Diagnostic::error(printable(summary), printable_lines(detail))
}

/// Terraform folds warnings that have the same summary, so each must name its resource.
pub(super) fn warning(summary: &str, detail: &str) -> Diagnostic {
    Diagnostic::warning(printable(summary), printable_lines(detail))
}

/// A fresh value for `id`.
pub(super) fn new_id() -> String {
    use std::hash::{BuildHasher, RandomState};
    format!(
        "{:012x}",
        RandomState::new().hash_one(std::time::SystemTime::now()) >> 16
    )
}
