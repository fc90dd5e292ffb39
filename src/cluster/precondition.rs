//! What must still be true of an object for a write to it to happen.

use teardown_connection::MAY_HAVE_CHANGED;
use tokio::time::Instant;

use super::{ApiError, Trouble};
use crate::model::Fetched;

#[derive(Default)]
pub enum Precondition {
    /// The object is exactly as it was read.
    #[default]
    ResourceVersion,
    /// For a patch: it is as it was read, but for its status and what differs between these reads.
    Unchanged(Box<Rereads>),
    /// For a delete, of which the server can check no more: it is the object that was read at this time.
    Uid(Instant),
}

/// Two consistent reads in a row.
pub struct Rereads {
    pub earlier: Fetched,
    pub latest: Fetched,
    pub read_at: Instant,
}

/// The API server gives a failed `test` the code of an invalid object, and only this message.
pub(super) fn failed_test_as_conflict(error: ApiError) -> ApiError {
    match &error {
        ApiError::Status {
            code: 422, message, ..
        } if message.starts_with("the server rejected our request") => may_have_changed(),
        _ => error,
    }
}

fn may_have_changed() -> ApiError {
    ApiError::Status {
        code: 409,
        message: MAY_HAVE_CHANGED.into(),
        trouble: Trouble::Conflict,
        has_retry_after: false,
    }
}
