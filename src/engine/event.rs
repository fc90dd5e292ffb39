//! What the engine tells its caller as it goes.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use crate::api::Span;
use crate::config::StepHeading;
use crate::model::Identity;
use crate::model::cloud::CloudFacts;
use crate::report::{Blockage, Detached, Forced, Kept, Leak, Outcome, Repaired};
use crate::rules::leftover::Leftover;
use crate::rules::outlook::Outlook;

pub enum Event {
    StepStarted(StepHeading),
    Deleted(Arc<Identity>),
    Patched(Arc<Identity>),
    /// It has a change that `resume` undoes, by this teardown or by an earlier one.
    Changed(Arc<Identity>),
    Kept(Kept),
    CameBack(Arc<Identity>),
    /// One that is not confirmed may be followed by another for the same object.
    Forced {
        forced: Forced,
        leaks: Vec<Leak>,
    },
    /// From a plain delete.
    PossibleLeak(Leak),
    Repaired(Repaired),
    Warning(String),
    /// About once a second while a step runs.
    Waiting(Waiting),
    /// What remains, just before a step ends badly.
    Blocked(Vec<Blockage>),
    /// What the retry of a step that is about to fail would need.
    Stalled(Box<Outlook>),
    LeftBehind(Vec<Leftover>),
    Detached(Vec<Detached>),
    CloudSeen(Box<CloudFacts>),
    StepEnded {
        outcome: Outcome,
        error: Option<String>,
    },
}

impl Event {
    /// A destroy that is killed gives no diagnostics and no report, so the log is its only record.
    pub(super) fn log(&self) {
        match self {
            Self::StepStarted(StepHeading { name, .. }) => {
                tracing::info!(step = name, "a step began")
            }
            Self::StepEnded { outcome, .. } => tracing::info!(?outcome, "a step ended"),
            Self::Deleted(object) => tracing::debug!(%object, "deleted"),
            Self::Patched(object) => tracing::debug!(%object, "patched"),
            Self::Forced { forced, .. } => {
                let Forced {
                    object,
                    finalizers,
                    confirmed,
                } = forced;
                tracing::warn!(%object, finalizers = finalizers.join(","), confirmed, "forced");
            }
            Self::Repaired(Repaired { repair, object, .. }) => {
                tracing::warn!(%object, ?repair, "repaired")
            }
            _ => {}
        }
    }
}

#[derive(Debug)]
pub struct Waiting {
    /// Such as `3 objects (Pod a/b, ...)`.
    pub on: String,
    /// How long the step may still go without progress.
    pub patience_left: Option<Duration>,
}

impl fmt::Display for Waiting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "waiting for {}", self.on)?;
        match self.patience_left {
            Some(left) => write!(f, "; timeout in {}", Span::whole_seconds(left)),
            None => Ok(()),
        }
    }
}
