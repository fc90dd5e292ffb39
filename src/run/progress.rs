//! Lines about a blocked step. Terraform shows nothing from a provider during a destroy, so they
//! go straight to the terminal or to a file.

use std::fs::OpenOptions;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;

use tokio::time::Instant;

use super::text;
use crate::engine::Event;
use crate::lock::locked;

const FIRST_LINE: Duration = Duration::from_secs(2);
const EVERY: Duration = Duration::from_secs(10);
const TERMINAL: &str = if cfg!(windows) { "CONOUT$" } else { "/dev/tty" };

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ProgressTarget {
    /// The controlling terminal, if there is one.
    Terminal,
    File(PathBuf),
    Off,
}

/// Turns events into a line every ten seconds.
#[derive(Default)]
pub struct Progress {
    /// The running step, and when its next line is due.
    step: Mutex<Option<(String, Instant)>>,
}

impl Progress {
    pub fn line_for(&self, event: &Event) -> Option<String> {
        let mut step = locked(&self.step);
        match (event, &mut *step) {
            (Event::StepStarted { name, .. }, step) => {
                *step = Some((name.clone(), Instant::now() + FIRST_LINE))
            }
            (Event::Waiting(waiting), Some((name, due))) if Instant::now() >= *due => {
                *due += EVERY;
                *due = (*due).max(Instant::now() + EVERY / 2);
                return Some(crate::plan::words::printable(&format!(
                    "{name}: {}",
                    text::waiting(waiting)
                )));
            }
            _ => {}
        }
        None
    }
}

impl ProgressTarget {
    /// Progress is a courtesy, so a line that cannot be written is only logged.
    pub fn write(&self, line: &str) {
        tracing::info!("{line}");
        self.show(line);
    }

    /// Keeps the line out of the log, and says whether it was written.
    pub(crate) fn show(&self, line: &str) -> bool {
        let (path, is_file) = match self {
            Self::Terminal => (Path::new(TERMINAL), false),
            Self::File(path) => (path.as_path(), true),
            Self::Off => return false,
        };
        let mut options = OpenOptions::new();
        // A FIFO with no reader, or a stopped terminal, would hold the teardown past its deadline.
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::custom_flags(
            &mut options,
            rustix::fs::OFlags::NONBLOCK.bits() as i32,
        );
        let file = options.append(true).create(is_file).open(path);
        let written =
            file.and_then(|mut file| file.write_all(format!("teardown: {line}\n").as_bytes()));
        if is_file && let Err(error) = &written {
            tracing::warn!("TEARDOWN_PROGRESS cannot be written: {error}");
        }
        written.is_ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::Waiting;
    use crate::plan::arguments::ActionName;

    #[tokio::test(start_paused = true)]
    async fn a_quick_step_is_silent_and_a_blocked_one_speaks_every_ten_seconds() {
        let progress = Progress::default();
        progress.line_for(&Event::StepStarted {
            name: "a".into(),
            action: ActionName::Wait,
        });
        let mut spoke_at = Vec::new();
        for second in 0..30 {
            let waiting = Event::Waiting(Waiting {
                on: "b".into(),
                patience_left: None,
            });
            spoke_at.extend(progress.line_for(&waiting).map(|_| second));
            tokio::time::advance(Duration::from_secs(1)).await;
        }
        assert_eq!(spoke_at, [2, 12, 22]);
    }
}
