//! How a step ends, and whether the run goes on.

use super::Event;
use super::context::Context;
use crate::decide::{Halt, StepError};
use crate::plan::policy::OnFailure;
use crate::plan::report::Outcome;

#[derive(Debug, thiserror::Error)]
#[error("step \"{step}\": {error}")]
pub struct Failure {
    pub step: String,
    pub error: StepError,
}

pub(super) fn end(
    cx: Context<'_>,
    name: &str,
    result: Result<(), StepError>,
    on_failure: OnFailure,
) -> Result<(), Box<Failure>> {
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
        Err(error) if outcome != Outcome::Continued => Err(Box::new(Failure {
            step: name.to_owned(),
            error,
        })),
        _ => Ok(()),
    }
}
