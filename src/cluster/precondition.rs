//! What must still be true of an object for a write to it to happen.

use std::time::Duration;

use bytes::Bytes;
use http::{Response, StatusCode};
use serde_json::json;
use tokio::time::Instant;

use super::{ApiError, Trouble};
use crate::plan::object::Fetched;

/// The longest that a read may stand in for a resource version.
const FRESH_FOR: Duration = Duration::from_millis(500);
const MAY_HAVE_CHANGED: &str = "the object may have been modified since it was read";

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
    /// The reply that stands in for the server's once the read is too old. Asked at the last moment,
    /// after any wait for a turn, a pause or a credential.
    pub fn conflict_if_stale(self) -> Option<Response<Bytes>> {
        (self.0.elapsed() > FRESH_FOR).then(|| {
            let status =
                json!({"kind": "Status", "reason": "Conflict", "message": MAY_HAVE_CHANGED});
            let mut reply = Response::new(status.to_string().into());
            *reply.status_mut() = StatusCode::CONFLICT;
            reply
        })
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
        message: MAY_HAVE_CHANGED.into(),
        trouble: Trouble::Conflict,
    }
}

#[cfg(all(test, unix))]
mod tests {
    use http::Request;
    use tokio::net::TcpListener;

    use super::*;
    use crate::cluster::connection::{Connection, Settings};

    #[tokio::test]
    async fn a_write_whose_read_grows_old_during_a_login_is_not_sent() {
        const VERSION: &str = "client.authentication.k8s.io/v1";
        let closed = TcpListener::bind("127.0.0.1:0").await.unwrap().local_addr();
        let credential =
            json!({"apiVersion": VERSION, "kind": "ExecCredential", "status": {"token": "t"}});
        let arguments = serde_json::from_value(json!({
            "host": format!("https://{}", closed.unwrap()),
            "insecure": true,
            "exec": [{
                "api_version": VERSION,
                "command": "sh",
                "args": ["-c", format!("sleep 0.6; echo '{credential}'")],
            }],
        }));
        let settings = Settings::for_provider(&arguments.unwrap(), &|_| None).unwrap();
        let write = Request::delete("/it").extension(RestsOnRead(Instant::now()));
        let connection = Connection::new(settings);
        let reply = connection.send(write.body(Vec::new()).unwrap()).await;
        assert_eq!(reply.unwrap().status(), StatusCode::CONFLICT);
    }
}
