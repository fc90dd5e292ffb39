//! Holds back a write whose read has grown old while it waited to be sent.

use std::time::Duration;

use bytes::Bytes;
use http::{Response, StatusCode};
use serde_json::json;
use tokio::time::Instant;

/// The longest that a read may stand in for a resource version.
const FRESH_FOR: Duration = Duration::from_millis(500);

pub const MAY_HAVE_CHANGED: &str = "the object may have been modified since it was read";

/// On a request that rests on a read which was answered at this time.
#[derive(Clone, Copy)]
pub struct RestsOnRead(pub Instant);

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

#[cfg(all(test, unix))]
mod tests {
    use http::Request;
    use tokio::net::TcpListener;

    use super::*;
    use crate::{Connection, Settings};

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
