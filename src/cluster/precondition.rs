//! What must still be true of an object for a write to it to happen.

use std::time::Duration;

use tokio::time::Instant;

use super::{ApiError, Trouble};
use crate::plan::object::Fetched;

/// The longest that a read may stand in for a resource version.
const FRESH_FOR: Duration = Duration::from_millis(500);

#[derive(Default)]
pub(crate) enum Precondition {
    /// The object is exactly as it was read.
    #[default]
    ResourceVersion,
    /// For a patch: it is as it was read, but for its status and what differs between these reads.
    Unchanged(Box<Rereads>),
    /// For a delete, of which the server can check no more: it is the object that was read at this time.
    Uid(Instant),
}

/// Two consistent reads in a row.
pub(crate) struct Rereads {
    pub earlier: Fetched,
    pub latest: Fetched,
    pub read_at: Instant,
}

/// On a request that rests on a read which was answered at this time.
#[derive(Clone, Copy)]
pub(super) struct RestsOnRead(pub Instant);

impl RestsOnRead {
    /// Asked at the last moment, after any wait for a turn or through a pause.
    pub fn check(self) -> Result<(), ApiError> {
        match self.0.elapsed() <= FRESH_FOR {
            true => Ok(()),
            false => Err(may_have_changed()),
        }
    }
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
        message: "the object may have been modified since it was read".into(),
        trouble: Trouble::Conflict,
    }
}
