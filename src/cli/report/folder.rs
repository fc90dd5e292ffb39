//! Reads every `.json` file in a folder and beneath it.

use std::collections::BTreeMap;
use std::error::Error;
use std::fs;
use std::io::{self, Read};
use std::path::Path;

use serde::de::IgnoredAny;
use teardown_support::{json_size, text};

use crate::report::receipt::stored::NotAReport;
use crate::report::receipt::{StoredReport, Unreadable};
use crate::upgrade;

/// For all the reports together, since the receipt needs them at once.
const MOST_MIB: usize = 256;
const MOST_NODES: usize = 16_000_000;

#[derive(Default)]
pub(super) struct ReportFolder {
    pub reports: Vec<(String, StoredReport)>,
    pub unreadable: Vec<Unreadable>,
    bytes: usize,
    nodes: usize,
}

pub(super) fn read(folder: &Path) -> io::Result<ReportFolder> {
    let mut found = ReportFolder::default();
    found.add(folder, folder)?;
    Ok(found)
}

impl ReportFolder {
    fn add(&mut self, top: &Path, folder: &Path) -> io::Result<()> {
        let mut entries = fs::read_dir(folder)?.collect::<io::Result<Vec<_>>>()?;
        entries.sort_unstable_by_key(fs::DirEntry::file_name);
        for path in entries.iter().map(fs::DirEntry::path) {
            let file = path.strip_prefix(top).unwrap_or(&path);
            let file = file.display().to_string();
            let outcome = if path.is_dir() && path.is_symlink() {
                // It may lead in a circle.
                Err("it is a link to a folder, which is not followed".into())
            } else if path.is_dir() {
                self.add(top, &path).map_err(Box::from)
            } else if may_be_a_report(&path) {
                self.report(&path)
                    .map(|it| self.reports.extend(it.map(|it| (file.clone(), it))))
            } else {
                Ok(())
            };
            if let Err(error) = outcome {
                let error = error.to_string();
                self.unreadable.push(Unreadable { file, error });
            }
        }
        Ok(())
    }

    fn report(&mut self, path: &Path) -> Result<Option<StoredReport>, Box<dyn Error>> {
        // A FIFO would never end.
        if !fs::metadata(path)?.is_file() {
            return Err("it is not a regular file".into());
        }
        let (room, mut bytes) = ((MOST_MIB << 20) - self.bytes, Vec::new());
        fs::File::open(path)?
            .take(room as u64 + 1)
            .read_to_end(&mut bytes)?;
        let exceeds = |limit| format!("with it, the reports have more than the limit of {limit}");
        if bytes.len() > room {
            return Err(exceeds(format!("{MOST_MIB} MiB")).into());
        }
        let nodes = self.nodes + json_size::nodes(&bytes);
        if nodes > MOST_NODES {
            return Err(exceeds(format!("{MOST_NODES} keys and values")).into());
        }
        // A report may be larger than anything that a person's editor has saved again.
        let decoded = (bytes.len() <= text::MAX_INPUT_BYTES)
            .then(|| text::decode(&bytes))
            .transpose()?;
        let json = decoded.as_ref().map_or(&bytes[..], String::as_bytes);
        let report = match upgrade::report(json) {
            Err(NotAReport::Malformed(_))
                if !name_begins(path, "teardown-") && is_of_another_shape(json) =>
            {
                return Ok(None);
            }
            report => report?,
        };
        (self.bytes, self.nodes) = (self.bytes + bytes.len(), nodes);
        Ok(Some(report))
    }
}

fn name_begins(path: &Path, start: &str) -> bool {
    path.file_name()
        .is_some_and(|it| it.as_encoded_bytes().starts_with(start.as_bytes()))
}

/// macOS keeps a file's attributes beside it, under its name with `._` in front.
fn may_be_a_report(path: &Path) -> bool {
    path.extension()
        .is_some_and(|it| it.eq_ignore_ascii_case("json"))
        && !name_begins(path, "._")
}

/// A file that is cut short may have been a report, so only whole JSON counts.
fn is_of_another_shape(json: &[u8]) -> bool {
    let keys = serde_json::from_slice::<BTreeMap<String, IgnoredAny>>(json).unwrap_or_default();
    serde_json::from_slice::<IgnoredAny>(json).is_ok()
        && !keys.contains_key("subject")
        && !keys.contains_key("steps")
}
