//! What every part of a run shares, and how a step of it ends.

use std::time::Duration;

use teardown_support::retry::retry;
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;

use super::write_ahead::WriteAhead;
use super::{Event, Halt, StepError};
use crate::api::{NamespacedName, Span};
use crate::cluster::ApiError;
use crate::cluster::{Trouble, Writer};
use crate::config::{ActionName, OnFailure, RunPolicy, StepHeading};
use crate::model::Uid;
use crate::report::{Needs, Outcome};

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
    pub run_policy: RunPolicy,
    /// If the report is stored anywhere.
    pub write_ahead: Option<&'a WriteAhead<'a>>,
}

impl Context<'_> {
    /// How long a read is tried in a step with this timeout.
    pub fn patience(&self, timeout: Duration) -> Duration {
        timeout.min(self.run_policy.longest_read)
    }

    pub fn emit(&self, event: Event) {
        event.log();
        (self.events)(event);
    }

    /// Before a write that forces or leaks: puts what it will report on disk, if the report is stored anywhere.
    pub async fn store_ahead(&self, uid: &Uid, events: &[Event]) -> Result<(), ApiError> {
        match self.write_ahead {
            Some(ahead) => ahead.store(uid, events).await.map_err(ApiError::Unreported),
            None => Ok(()),
        }
    }

    /// That write has had its answer.
    pub fn settle(&self, uid: &Uid) {
        self.write_ahead.inspect(|it| it.settle(uid));
    }

    pub fn start_step(&self, name: impl Into<String>, action: ActionName) {
        self.emit(Event::StepStarted(StepHeading::derived(name, action)));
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

#[derive(Debug, thiserror::Error)]
#[error("step \"{step}\": {error}")]
pub struct StepFailure {
    pub step: String,
    pub error: StepError,
    /// What a retry needs, to get past this and all that was foreseen after it.
    pub needs: Needs,
}

impl StepFailure {
    pub(super) fn new(step: &str, error: StepError) -> Box<Self> {
        Box::new(Self {
            step: step.to_owned(),
            error,
            needs: Needs::default(),
        })
    }
}

pub(super) fn end(
    cx: Context<'_>,
    name: &str,
    result: Result<(), StepError>,
    on_failure: OnFailure,
) -> Result<(), Box<StepFailure>> {
    let outcome = match (&result, on_failure) {
        (Ok(()), _) => Outcome::Done,
        (Err(StepError::Halted(Halt::Interrupted)), _) => Outcome::Interrupted,
        (Err(StepError::Halted(_)), _) | (Err(_), OnFailure::Fail) => Outcome::Failed,
        (Err(_), OnFailure::Continue) => Outcome::Continued,
    };
    cx.emit(Event::StepEnded {
        outcome,
        error: result.as_ref().err().map(ToString::to_string),
    });
    match result {
        Err(error) if outcome != Outcome::Continued => Err(StepFailure::new(name, error)),
        _ => Ok(()),
    }
}
