//! Why a release is not ready.

use std::fmt;

use teardown_support::words::{first_few, join as join_words};

use crate::api::Span;
use crate::cluster::ApiError;
use crate::helm::record::Status;
use crate::helm::storage::StorageError;

pub const MOST_SHOWN: usize = 20;

/// Something of a release, and what is the matter with it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NotReady {
    pub subject: String,
    pub why: String,
}

impl fmt::Display for NotReady {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.subject, self.why)
    }
}

#[derive(Debug, thiserror::Error)]
pub enum ReadyError {
    #[error("its status is {status}{}; `helm history` says why", hooks(.failed_hooks))]
    Failed {
        status: Status,
        failed_hooks: Vec<String>,
    },
    #[error("after {waited}, these were not ready:\n{}", lines(.findings))]
    TimedOut {
        waited: Span,
        findings: Vec<NotReady>,
    },
    #[error("{subject} could not be checked: {cause}")]
    Forbidden { subject: String, cause: ApiError },
    #[error(transparent)]
    Record(#[from] StorageError),
}

pub fn hooks(failed: &[String]) -> String {
    match failed {
        [] => String::new(),
        _ => format!(", and these hooks failed: {}", first_few(failed, 5)),
    }
}

pub fn lines(findings: &[NotReady]) -> String {
    let shown = findings.iter().take(MOST_SHOWN).map(|it| format!("- {it}"));
    let more = findings.len().saturating_sub(MOST_SHOWN);
    let rest = (more > 0).then(|| format!("- and {more} more"));
    join_words(shown.chain(rest), "\n")
}
