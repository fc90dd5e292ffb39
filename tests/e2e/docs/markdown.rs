//! The repository's Markdown files, taken apart into prose and fenced code.

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::*;

pub struct Page {
    pub path: PathBuf,
    /// The lines outside fences.
    pub prose: Vec<String>,
    pub snippets: Vec<Snippet>,
}

#[derive(Clone)]
pub struct Snippet {
    /// `file:line` of the opening fence.
    pub place: String,
    pub language: String,
    pub text: String,
}

impl Page {
    pub fn all() -> Result<Vec<Self>> {
        let read = |path: PathBuf| Self::parse(&path, &fs::read_to_string(&path)?);
        files(repository())?.into_iter().map(read).collect()
    }

    pub fn parse(path: &Path, text: &str) -> Result<Self> {
        let (mut prose, mut snippets, mut open) = (Vec::new(), Vec::new(), None::<Snippet>);
        for (index, line) in text.lines().enumerate() {
            match (line.trim_start().strip_prefix("```"), &mut open) {
                (Some(_), Some(_)) => snippets.extend(open.take()),
                (Some(language), None) => {
                    open = Some(Snippet {
                        place: format!("{}:{}", path.display(), index + 1),
                        language: language.to_owned(),
                        text: String::new(),
                    });
                }
                (None, Some(snippet)) => snippet.text += &format!("{line}\n"),
                (None, None) => prose.push(line.to_owned()),
            }
        }
        ensure!(open.is_none(), "{} has an open fence", path.display());
        Ok(Self {
            path: path.to_owned(),
            prose,
            snippets,
        })
    }
}

fn files(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if path.is_dir() && !name.starts_with('.') && !["target", "dist"].contains(&&*name) {
            found.extend(files(&path)?);
        } else if name.ends_with(".md") {
            found.push(path);
        }
    }
    Ok(found)
}
