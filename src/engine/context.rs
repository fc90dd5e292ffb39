//! What every part of a run shares.

use std::collections::HashSet;
use std::sync::Mutex;
use std::time::Duration;

use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;

use super::{Event, Halt, StepError};
use crate::cluster::{Trouble, Writer, retry};
use crate::decide::foresight::Foresight;
use crate::lock::locked;
use crate::plan::duration::Span;
use crate::plan::left_behind::LeftBehind;
use crate::plan::names::NamespacedName;
use crate::plan::object::Uid;

/// An API server that has just started refuses requests until it has loaded its roles.
pub(super) const REFUSAL_PATIENCE: Duration = Duration::from_secs(2);

#[derive(Clone, Copy)]
pub(super) struct Context<'a> {
    pub writer: Writer<'a>,
    pub events: &'a (dyn Fn(Event) + Sync),
    pub stop: &'a CancellationToken,
    pub began: Instant,
    pub deadline: Duration,
    /// The release that is uninstalled next, whose dead webhooks need no opt-in.
    pub guarded: Option<&'a NamespacedName>,
    pub resource_id: Option<&'a str>,
    /// `TEARDOWN_ABANDON` is set.
    pub abandons: bool,
    pub findings: &'a Mutex<Findings>,
}

/// What the steps have found, and an [`Event`] has no room for.
#[derive(Default)]
pub(super) struct Findings {
    pub foresight: Foresight,
    pub abandoned: Vec<LeftBehind>,
    /// Noted only when abandoning.
    pub kept: HashSet<Uid>,
}

impl Context<'_> {
    /// How long a read is tried. What is down stays down on a cluster that is abandoned.
    pub fn patience(&self, timeout: Duration) -> Duration {
        match self.abandons {
            true => timeout.min(Duration::from_secs(15)),
            false => timeout,
        }
    }

    pub fn emit(&self, event: Event) {
        event.log();
        if let (Event::Kept(it), true) = (&event, self.abandons) {
            locked(self.findings).kept.insert(it.object.uid.clone());
        }
        (self.events)(event);
    }

    pub fn warn(&self, text: impl Into<String>) {
        self.emit(Event::Warning(text.into()));
    }

    /// Drops the work at a stop or at the deadline. Nothing in the engine is spawned, so no
    /// request follows.
    pub fn bounded<T>(
        &self,
        work: impl Future<Output = T>,
    ) -> impl Future<Output = Result<T, Halt>> {
        // Each layer around an unboxed future copies it, which overflows the stack.
        let work = Box::pin(work);
        async move {
            tokio::select! {
                biased;
                () = self.stop.cancelled() => Err(Halt::Interrupted),
                () = sleep_until(self.began + self.deadline) => Err(Halt::Deadline(Span(self.deadline))),
                output = work => Ok(output),
            }
        }
    }
}

/// Decides whether a failed request is tried again.
pub(super) struct Persistence {
    patience: Duration,
    failing_since: Option<Instant>,
    refused_since: Option<Instant>,
}

impl Persistence {
    pub fn new(patience: Duration) -> Self {
        Self {
            patience,
            failing_since: None,
            refused_since: None,
        }
    }

    pub fn tries_again(&mut self, error: &StepError) -> bool {
        let refused = error
            .api_error()
            .is_some_and(|cause| *cause.trouble() == Trouble::Forbidden);
        self.refused_since = refused.then(|| self.refused_since.unwrap_or_else(Instant::now));
        let failing_for = self
            .failing_since
            .get_or_insert_with(Instant::now)
            .elapsed();
        tracing::debug!(%error, "a read failed");
        error.may_pass()
            && failing_for < self.patience
            && (self.refused_since).is_none_or(|since| since.elapsed() < REFUSAL_PATIENCE)
    }
}

pub(super) async fn persist<T, F: Future<Output = Result<T, StepError>>>(
    patience: Duration,
    attempt: impl Fn() -> F,
) -> Result<T, StepError> {
    let mut persistence = Persistence::new(patience);
    retry(
        || Box::pin(attempt()),
        |error, _| persistence.tries_again(error),
    )
    .await
}
