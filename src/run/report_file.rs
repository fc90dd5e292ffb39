//! Where a report is written.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use super::json;
use crate::report::Report;

pub struct ReportFile {
    pub path: PathBuf,
    /// Used if `path` exists: two resources with one name may start in the same millisecond.
    if_taken: Option<PathBuf>,
}

impl ReportFile {
    pub fn at(path: &Path) -> Self {
        Self {
            path: path.into(),
            if_taken: None,
        }
    }

    /// Under a name that sorts by time, and that no other teardown has.
    pub fn in_folder(folder: &Path, report: &Report, id: &str, name: Option<&str>) -> Self {
        let started = report.started_at.strftime("%Y%m%dT%H%M%S%.3fZ");
        let path = |label: String| folder.join(format!("teardown-{started}-{label}.json"));
        Self {
            path: path(file_safe(name.unwrap_or(id))),
            if_taken: name.map(|name| path(format!("{}-{}", file_safe(name), file_safe(id)))),
        }
    }

    pub fn write(&self, report: &Report) -> io::Result<()> {
        let mut out = BufWriter::new(self.create()?);
        json::write(&mut out, report)?;
        out.flush()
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
    use jiff::Timestamp;

    use super::*;

    #[test]
    fn namesakes_that_start_at_once_keep_a_file_each_inside_the_folder() {
        let folder = tempfile::tempdir().unwrap();
        let mut report = Report::new("anchor".into(), Timestamp::UNIX_EPOCH);
        for id in ["a", "b"] {
            report.id = Some(id.into());
            let file = ReportFile::in_folder(folder.path(), &report, id, Some("x/../y"));
            file.write(&report).unwrap();
        }
        for (ending, id) in [("", "a"), ("-b", "b")] {
            let name = format!("teardown-19700101T000000.000Z-x----y{ending}.json");
            let text = fs::read_to_string(folder.path().join(name)).unwrap();
            assert_eq!(text.parse::<serde_json::Value>().unwrap()["id"], id);
        }
    }
}
