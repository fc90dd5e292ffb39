//! Lines about a blocked step. Terraform shows nothing from a provider during a destroy, so they
//! go straight to the terminal, to a file or to the CLI's standard error.

use std::fs::{File, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;

use jiff::Timestamp;
use teardown_support::lock::locked;
use tokio::time::Instant;

use super::parent_stderr;
use crate::config::StepHeading;
use crate::engine::Event;

const FIRST_LINE: Duration = Duration::from_secs(2);
const EVERY: Duration = Duration::from_secs(10);
const TERMINAL: &str = if cfg!(windows) { "CONOUT$" } else { "/dev/tty" };

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ProgressTarget {
    /// The controlling terminal, if there is one.
    Terminal,
    /// The standard error of Terraform or OpenTofu, or a command's own.
    Stderr,
    File(PathBuf),
    Off,
}

/// Turns events into a line every ten seconds.
pub struct Progress {
    /// The resource. Several are destroyed at once.
    subject: Option<String>,
    /// The running step, and when its next line is due.
    step: Mutex<Option<(String, Instant)>>,
}

impl Default for Progress {
    fn default() -> Self {
        Self::of(None)
    }
}

impl Progress {
    pub fn of(subject: Option<String>) -> Self {
        Self {
            subject,
            step: Mutex::default(),
        }
    }

    pub fn line_for(&self, event: &Event) -> Option<String> {
        let mut step = locked(&self.step);
        match (event, &mut *step) {
            (Event::StepStarted(StepHeading { name, .. }), step) => {
                *step = Some((name.clone(), Instant::now() + FIRST_LINE))
            }
            (Event::Waiting(waiting), Some((name, due))) if Instant::now() >= *due => {
                *due += EVERY;
                *due = (*due).max(Instant::now() + EVERY / 2);
                let subject = self.subject.as_ref().map(|it| format!("{it}: "));
                return Some(teardown_support::words::printable(&format!(
                    "{:.0} {}{name}: {}",
                    Timestamp::now(),
                    subject.unwrap_or_default(),
                    waiting
                )));
            }
            _ => {}
        }
        None
    }
}

impl ProgressTarget {
    pub fn stderr() -> Self {
        parent_stderr::note_parent();
        Self::Stderr
    }

    /// Progress is a courtesy, so a line that cannot be written is only logged.
    pub fn write(&self, line: &str) {
        tracing::info!("{line}");
        self.show(line);
    }

    /// Keeps the line out of the log, and says whether it was written.
    pub fn show(&self, line: &str) -> bool {
        let file = match self {
            Self::Off => return false,
            Self::Terminal => open(Path::new(TERMINAL), false),
            Self::Stderr => parent_stderr::path()
                .and_then(|path| open(&path, false))
                .or_else(|cause| open(Path::new(TERMINAL), false).map_err(|_| cause)),
            Self::File(path) => open(path, true),
        };
        let written =
            file.and_then(|mut file| file.write_all(format!("teardown: {line}\n").as_bytes()));
        if let (Self::Stderr | Self::File(_), Err(error)) = (self, &written) {
            tracing::warn!("TEARDOWN_PROGRESS cannot be written: {error}");
        }
        written.is_ok()
    }
}

fn open(path: &Path, create: bool) -> io::Result<File> {
    let mut options = OpenOptions::new();
    // A pipe that nobody reads, or a stopped terminal, would hold the teardown past its deadline.
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::custom_flags(
        &mut options,
        (rustix::fs::OFlags::NONBLOCK | rustix::fs::OFlags::NOCTTY).bits() as i32,
    );
    // The console of Windows is opened for writing. Appending asks for other rights.
    let is_console = cfg!(windows) && path == Path::new(TERMINAL);
    options.write(true).append(!is_console);
    options.create(create).open(path)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::ActionName;
    use crate::engine::Waiting;

    #[tokio::test(start_paused = true)]
    async fn a_quick_step_is_silent_and_a_blocked_one_speaks_every_ten_seconds() {
        let progress = Progress::of(Some("anchor it".into()));
        progress.line_for(&Event::StepStarted(StepHeading::derived(
            "a",
            ActionName::Wait,
        )));
        let mut spoke_at = Vec::new();
        for second in 0..30 {
            let waiting = Event::Waiting(Waiting {
                on: "b".into(),
                patience_left: None,
            });
            if let Some(line) = progress.line_for(&waiting) {
                let (time, rest) = line.split_once(' ').unwrap();
                time.parse::<Timestamp>().unwrap();
                assert_eq!(rest, "anchor it: a: waiting for b");
                spoke_at.push(second);
            }
            tokio::time::advance(Duration::from_secs(1)).await;
        }
        assert_eq!(spoke_at, [2, 12, 22]);
    }
}
