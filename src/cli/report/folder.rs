//! Reads every `.json` file in a folder and beneath it.

use std::error::Error;
use std::fs;
use std::io;
use std::path::Path;

use crate::decide::receipt::{StoredReport, Unreadable};
use crate::plan::text;

#[derive(Default)]
pub(super) struct Found {
    pub reports: Vec<(String, StoredReport)>,
    pub unreadable: Vec<Unreadable>,
}

pub(super) fn read(folder: &Path) -> io::Result<Found> {
    let mut found = Found::default();
    found.add(folder, folder)?;
    Ok(found)
}

impl Found {
    fn add(&mut self, top: &Path, folder: &Path) -> io::Result<()> {
        let mut entries = fs::read_dir(folder)?.collect::<io::Result<Vec<_>>>()?;
        entries.sort_by_key(fs::DirEntry::file_name);
        for path in entries.iter().map(fs::DirEntry::path) {
            let file = path.strip_prefix(top).unwrap_or(&path);
            let file = file.display().to_string();
            let outcome = if path.is_dir() && path.is_symlink() {
                // It may lead in a circle.
                Err("it is a link to a folder, which is not followed".into())
            } else if path.is_dir() {
                self.add(top, &path).map_err(Box::from)
            } else if path
                .extension()
                .is_some_and(|it| it.eq_ignore_ascii_case("json"))
            {
                report(&path).map(|it| self.reports.push((file.clone(), it)))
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
}

fn report(path: &Path) -> Result<StoredReport, Box<dyn Error>> {
    // A FIFO would never end.
    if !fs::metadata(path)?.is_file() {
        return Err("it is not a regular file".into());
    }
    let bytes = fs::read(path)?;
    // A report may be larger than anything that a person's editor has saved again.
    Ok(match bytes.len() > text::MAX_INPUT_BYTES {
        true => StoredReport::parse(&bytes)?,
        false => StoredReport::parse(text::decode(&bytes)?.as_bytes())?,
    })
}
