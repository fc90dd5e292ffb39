//! Folds events into the report, and writes it.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::Serialize;

use super::json;
use crate::engine::Event;
use crate::plan::object::Uid;
use crate::plan::report::{Author, FullReport, Report, StepReport};

pub(super) struct Recorder {
    pub report: Report,
    /// A write whose answer was lost is reported again when it is repeated.
    listed: HashSet<(List, Uid)>,
}

#[derive(PartialEq, Eq, Hash)]
enum List {
    Deleted,
    Patched,
    Forced,
    Leaked,
}

impl Recorder {
    pub fn new(report: Report) -> Self {
        Self {
            report,
            listed: HashSet::new(),
        }
    }

    pub fn record(&mut self, event: Event, now: Timestamp) {
        let mut is_new = |list, uid: &Uid| self.listed.insert((list, uid.clone()));
        match (event, self.report.steps.last_mut()) {
            (Event::StepStarted { name, action }, _) => {
                self.listed.clear();
                self.report.steps.push(StepReport::new(name, action, now));
            }
            (Event::Warning(warning), _) if !self.report.warnings.contains(&warning) => {
                self.report.warnings.push(warning)
            }
            (Event::Deleted(id), Some(step)) if is_new(List::Deleted, &id.uid) => {
                step.deleted.push(id)
            }
            (Event::Patched(id), Some(step)) if is_new(List::Patched, &id.uid) => {
                step.patched.push(id)
            }
            (Event::Forced { forced, leaks }, Some(step)) => {
                if !is_new(List::Forced, &forced.object.uid) {
                    let uid = &forced.object.uid;
                    step.forced
                        .retain(|it| it.object.uid != *uid || it.finalizers != forced.finalizers);
                    step.possible_leaks.retain(|it| {
                        it.object.uid != *uid || !forced.finalizers.contains(&it.finalizer)
                    });
                }
                step.forced.push(forced);
                step.possible_leaks.extend(leaks);
            }
            (Event::PossibleLeak(leak), Some(step)) if is_new(List::Leaked, &leak.object.uid) => {
                step.possible_leaks.push(leak)
            }
            (Event::Kept(kept), Some(step)) => step.kept.push(kept),
            (Event::CameBack(id), Some(step)) => step.came_back.push(id),
            (Event::Repaired(repaired), Some(step)) => step.repaired.push(repaired),
            (Event::Blocked(blocking), Some(step)) => step.blocking = blocking,
            (Event::StepEnded { outcome, error }, Some(step)) => {
                (step.outcome, step.error) = (outcome, error);
                step.seconds = now.duration_since(step.started_at).as_millis() as f64 / 1000.0;
            }
            _ => {}
        }
    }
}

/// A name in `folder` that sorts by time and that no other destroy has.
pub fn report_path(folder: &Path, report: &Report, id: &str) -> PathBuf {
    let id: String = id.chars().filter(char::is_ascii_alphanumeric).collect();
    path_in(folder, report, &id)
}

fn path_in(folder: &Path, report: &Report, label: &str) -> PathBuf {
    folder.join(format!(
        "teardown-{}-{label}.json",
        report.started_at.strftime("%Y%m%dT%H%M%S%.3fZ")
    ))
}

pub fn write_report(report: &Report, path: &Path) -> io::Result<()> {
    write_full_report(
        &FullReport {
            report,
            extras: &Default::default(),
        },
        path,
    )
}

/// Where a report goes, and whose it is.
#[derive(Clone)]
pub(crate) struct ReportFile {
    path: PathBuf,
    /// Used if `path` exists: two resources with one name may start in the same millisecond.
    if_taken: Option<PathBuf>,
    author: Author,
}

impl ReportFile {
    pub fn of_resource(folder: &Path, report: &Report, id: &str, name: Option<&str>) -> Self {
        let named = |name| path_in(folder, report, &file_safe(name));
        let named_with_id = |name| {
            path_in(
                folder,
                report,
                &format!("{}-{}", file_safe(name), file_safe(id)),
            )
        };
        Self {
            path: name.map_or_else(|| report_path(folder, report, id), named),
            if_taken: name.map(named_with_id),
            author: Author {
                id: Some(id.to_owned()),
            },
        }
    }

    pub fn display(&self) -> std::path::Display<'_> {
        self.path.display()
    }

    fn create(&self) -> io::Result<File> {
        if let Some(folder) = self.path.parent() {
            fs::create_dir_all(folder)?;
        }
        let Some(other) = &self.if_taken else {
            return File::create(&self.path);
        };
        match File::create_new(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => File::create(other),
            outcome => outcome,
        }
    }
}

impl From<&Path> for ReportFile {
    fn from(path: &Path) -> Self {
        Self {
            path: path.into(),
            if_taken: None,
            author: Author::default(),
        }
    }
}

impl From<&ReportFile> for ReportFile {
    fn from(file: &ReportFile) -> Self {
        file.clone()
    }
}

fn file_safe(name: &str) -> String {
    const LONGEST: usize = 80;
    let safe = |it: char| match it.is_ascii_alphanumeric() || it == '_' {
        true => it,
        false => '-',
    };
    name.chars().take(LONGEST).map(safe).collect()
}

pub(crate) fn write_full_report(
    report: &FullReport<'_>,
    file: impl Into<ReportFile>,
) -> io::Result<()> {
    #[derive(Serialize)]
    struct Signed<'a> {
        #[serde(flatten)]
        report: &'a FullReport<'a>,
        #[serde(flatten)]
        author: &'a Author,
    }
    let file = file.into();
    let author = &file.author;
    let mut out = BufWriter::new(file.create()?);
    json::write(&mut out, &Signed { report, author })?;
    out.flush()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn namesakes_that_start_at_once_keep_a_file_each_inside_the_folder() {
        let folder = tempfile::tempdir().unwrap();
        let report = &Report::new("anchor".into(), Timestamp::UNIX_EPOCH);
        let extras = &Default::default();
        for id in ["a", "b"] {
            let file = ReportFile::of_resource(folder.path(), report, id, Some("x/../y"));
            write_full_report(&FullReport { report, extras }, file).unwrap();
        }
        for (ending, id) in [("", "a"), ("-b", "b")] {
            let name = format!("teardown-19700101T000000.000Z-x----y{ending}.json");
            let text = fs::read_to_string(folder.path().join(name)).unwrap();
            assert_eq!(text.parse::<serde_json::Value>().unwrap()["id"], id);
        }
    }
}
