//! Where a report is written. It is written several times, and a reader never sees half of one.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use jiff::Timestamp;

use super::json;
use crate::report::Report;

pub struct ReportFile {
    /// The flag or argument that asks for it.
    setting: &'static str,
    wanted: PathBuf,
    /// Used if `wanted` exists: two resources with one name may start in the same millisecond.
    if_taken: Option<PathBuf>,
    chosen: OnceLock<PathBuf>,
}

#[derive(Debug, thiserror::Error)]
#[error("{setting}: cannot write {}: {cause}", path.display())]
pub struct Unwritable {
    setting: &'static str,
    path: PathBuf,
    cause: io::Error,
}

impl ReportFile {
    pub fn at(path: &Path) -> Self {
        Self {
            setting: "--report",
            wanted: path.into(),
            if_taken: None,
            chosen: OnceLock::new(),
        }
    }

    /// Under a name that sorts by time, and that no other teardown has.
    pub fn in_folder(folder: &Path, id: &str, name: Option<&str>, now: Timestamp) -> Self {
        let started = now.strftime("%Y%m%dT%H%M%S%.3fZ");
        let path = |label: String| folder.join(format!("teardown-{started}-{label}.json"));
        Self {
            setting: "report_dir or TEARDOWN_REPORT_DIR",
            wanted: path(file_safe(name.unwrap_or(id))),
            if_taken: name.map(|name| path(format!("{}-{}", file_safe(name), file_safe(id)))),
            chosen: OnceLock::new(),
        }
    }

    /// A pipe or a device would pass on every version.
    pub fn can_be_replaced(&self) -> bool {
        !fs::metadata(&self.wanted).is_ok_and(|it| !it.is_file())
    }

    pub fn write(&self, report: &Report) -> Result<(), Unwritable> {
        let written = self.choose().and_then(|path| replace(path, report));
        written.map_err(|cause| Unwritable {
            setting: self.setting,
            path: self.wanted.clone(),
            cause,
        })
    }

    fn choose(&self) -> io::Result<&Path> {
        if let Some(folder) = self.wanted.parent() {
            fs::create_dir_all(folder)?;
        }
        Ok(self.chosen.get_or_init(|| {
            let is_taken = || {
                File::create_new(&self.wanted)
                    .is_err_and(|it| it.kind() == io::ErrorKind::AlreadyExists)
            };
            self.if_taken
                .as_ref()
                .filter(|_| is_taken())
                .unwrap_or(&self.wanted)
                .clone()
        }))
    }
}

fn replace(path: &Path, report: &Report) -> io::Result<()> {
    let write = |file: &File| {
        let mut out = BufWriter::new(file);
        json::write(&mut out, report)?;
        out.flush()
    };
    // A rename would put a file in the place of a link or a device.
    if fs::symlink_metadata(path).is_ok_and(|it| !it.is_file()) {
        return write(&File::create(path)?);
    }
    let draft = path.with_added_extension("part");
    let file = File::create(&draft)?;
    let written = write(&file).and_then(|()| file.sync_data());
    drop(file);
    written
        .and_then(|()| fs::rename(&draft, path))
        .inspect_err(|_| drop(fs::remove_file(&draft)))
}

fn file_safe(name: &str) -> String {
    const LONGEST: usize = 80;
    let safe = |it: char| match it.is_ascii_alphanumeric() || it == '_' {
        true => it,
        false => '-',
    };
    name.chars().take(LONGEST).map(safe).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn namesakes_that_start_at_once_keep_a_file_each_inside_the_folder() {
        let folder = tempfile::tempdir().unwrap();
        let mut report = Report::new("anchor".into(), Timestamp::UNIX_EPOCH);
        for id in ["a", "b"] {
            report.id = Some(id.into());
            let file =
                ReportFile::in_folder(folder.path(), id, Some("x/../y"), Timestamp::UNIX_EPOCH);
            file.write(&report).unwrap();
            file.write(&report).unwrap();
        }
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
        for (ending, id) in [("", "a"), ("-b", "b")] {
            let name = format!("teardown-19700101T000000.000Z-x----y{ending}.json");
            let text = fs::read_to_string(folder.path().join(name)).unwrap();
            assert_eq!(text.parse::<serde_json::Value>().unwrap()["id"], id);
        }
    }
}
