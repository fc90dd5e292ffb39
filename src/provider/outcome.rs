//! How a call on any resource ends.

use super::input::error;
use crate::plugin::{Diagnostic, Response, Value};

pub(super) type Outcome = Result<Response, Vec<Diagnostic>>;

/// On an error, what Terraform had stays as it was.
pub(super) fn or_unchanged(outcome: Outcome, state: &Value, private: &[u8]) -> Response {
    outcome.unwrap_or_else(|diagnostics| Response {
        state: state.clone(),
        private: private.to_vec(),
        diagnostics,
    })
}

pub(super) fn interrupted() -> Vec<Diagnostic> {
    vec![error("Interrupted", "The resource was not changed.")]
}
