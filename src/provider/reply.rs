//! How a call on any resource ends.

use teardown_plugin::{Diagnostic, Response, Value};

use super::input::error;

pub(super) type Reply = Result<Response, Vec<Diagnostic>>;

/// On an error, what Terraform had stays as it was.
pub(super) fn or_unchanged(outcome: Reply, state: &Value, private: &[u8]) -> Response {
    outcome.unwrap_or_else(|diagnostics| Response {
        state: state.clone(),
        private: private.to_vec(),
        diagnostics,
        ..Response::default()
    })
}

pub(super) fn interrupted() -> Vec<Diagnostic> {
    vec![error("Interrupted", "The resource was not changed.")]
}
