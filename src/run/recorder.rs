//! Folds events into the report, and writes it.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use crate::engine::Event;
use crate::plan::object::Uid;
use crate::plan::report::{FullReport, Report, StepReport};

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
    folder.join(format!(
        "teardown-{}-{id}.json",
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

pub(crate) fn write_full_report(report: &FullReport<'_>, path: &Path) -> io::Result<()> {
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder)?;
    }
    let mut file = BufWriter::new(File::create(path)?);
    serde_json::to_writer_pretty(&mut file, report)?;
    writeln!(file)?;
    file.flush()
}
