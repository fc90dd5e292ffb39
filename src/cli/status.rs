//! How a command ends.

use std::fmt::Display;
use std::process::ExitCode;

use teardown_support::words;

/// The exit status, which pipelines branch on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExitStatus {
    Done = 0,
    /// Blocked, failed, or there are findings.
    Failed = 1,
    BadInput = 2,
    /// Done, but something may have leaked.
    PossibleLeaks = 3,
}

impl From<ExitStatus> for ExitCode {
    fn from(status: ExitStatus) -> Self {
        Self::from(status as u8)
    }
}

/// Why a command stopped early. The message may have several lines, and is safe to print.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub(super) struct Failure {
    status: ExitStatus,
    message: String,
}

impl Failure {
    pub fn bad_input(message: impl Display) -> Self {
        Self::new(ExitStatus::BadInput, &message)
    }

    pub fn failed(message: impl Display) -> Self {
        Self::new(ExitStatus::Failed, &message)
    }

    pub fn status(&self) -> ExitStatus {
        self.status
    }

    fn new(status: ExitStatus, message: &dyn Display) -> Self {
        let lines: Vec<String> = message
            .to_string()
            .split('\n')
            .map(words::printable)
            .collect();
        Self {
            status,
            message: lines.join("\n"),
        }
    }
}
