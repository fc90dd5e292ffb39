//! What a [`crate::FaultProxy`] can do to a request.

use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use http::{Response, StatusCode};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::body::Frame;
use serde_json::{Value, json};

use crate::Call;

pub(crate) type Body = UnsyncBoxBody<Bytes, anyhow::Error>;

/// A way in which a request goes wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// The API server's form of this status, such as 409, 410 or 503. Nothing is forwarded.
    Status(u16),
    /// 429, with a `Retry-After` of this many seconds.
    Throttle(u64),
    /// A gateway's 503, with a `Retry-After` of this many seconds.
    Busy(u64),
    /// The request takes effect, and the answer is 504 with a `Retry-After` of this many seconds.
    Overdue(u64),
    /// A gateway's HTML page with this status.
    Html(u16),
    /// A watch opens, and its first event says 410.
    Expire,
    /// A watch breaks off after this long.
    Cut(Duration),
    /// A watch opens, and stays open and silent.
    Stall,
    /// The answer breaks off half way through its body.
    Truncate,
    /// The connection closes before the request is forwarded.
    Reset,
    /// The request takes effect, and the connection closes without an answer.
    LoseReply,
    /// The request is neither forwarded nor answered.
    Hang,
}

impl Fault {
    /// Any fault that can befall `call`, except [`Fault::Hang`], which takes long to notice.
    pub(crate) fn random(call: &Call, rng: &mut fastrand::Rng) -> Self {
        use Fault::*;
        let mut faults = vec![
            Status(500),
            Status(503),
            Throttle(1),
            Html(404),
            Html(502),
            Reset,
        ];
        if call.is_watch() {
            let cut = Cut(Duration::from_millis(rng.u64(..800)));
            faults.extend([Status(410), Expire, Expire, Stall, Stall, cut, cut]);
        } else if call.is_write() {
            faults.extend([Status(409), Status(409), LoseReply, LoseReply, LoseReply]);
        } else {
            faults.extend([Truncate, Truncate]);
        }
        faults[rng.usize(..faults.len())]
    }

    /// The answer under this fault. An error closes the connection.
    pub(crate) async fn answer(
        self,
        forward: impl Future<Output = Result<Response<Body>>>,
    ) -> Result<Response<Body>> {
        match self {
            Self::Status(code) => reply(code, "application/json", status(code)?),
            Self::Throttle(seconds) => {
                retry_after(seconds, reply(429, "application/json", status(429)?)?)
            }
            Self::Busy(seconds) => retry_after(seconds, reply(503, "text/plain", "busy")?),
            Self::Overdue(seconds) => {
                forward.await?;
                retry_after(seconds, reply(504, "application/json", status(504)?)?)
            }
            Self::Html(code) => reply(code, "text/html", format!("<html><h1>{code}</h1></html>")),
            Self::Expire => reply(
                200,
                "application/json",
                json!({ "type": "ERROR", "object": status(410)? }),
            ),
            Self::Cut(after) => Ok(forward.await?.map(|body| {
                let events = body
                    .into_data_stream()
                    .take_until(tokio::time::sleep(after));
                streamed(events.chain(stream::iter([Err(anyhow!("cut"))])))
            })),
            Self::Stall => Ok(forward.await?.map(|_| streamed(stream::pending()))),
            Self::Truncate => {
                let (head, body) = forward.await?.into_parts();
                let whole = body.collect().await?.to_bytes();
                let half = stream::iter([Ok(whole.slice(..whole.len() / 2))]);
                // The pause lets the first half reach the client.
                let end = stream::once(async {
                    tokio::time::sleep(Duration::from_millis(10)).await;
                    bail!("truncated")
                });
                Ok(Response::from_parts(head, streamed(half.chain(end))))
            }
            Self::Reset => bail!("reset"),
            Self::LoseReply => bail!("lost the reply {}", forward.await?.status()),
            Self::Hang => std::future::pending().await,
        }
    }
}

fn status(code: u16) -> Result<Value> {
    let reason = match code {
        410 => "Expired".into(),
        500 => "InternalError".into(),
        _ => StatusCode::from_u16(code)?
            .canonical_reason()
            .unwrap_or_default()
            .replace(' ', ""),
    };
    let message = format!("injected {reason}");
    Ok(
        json!({ "apiVersion": "v1", "kind": "Status", "status": "Failure", "code": code, "reason": reason, "message": message }),
    )
}

fn reply(code: u16, content_type: &str, body: impl std::fmt::Display) -> Result<Response<Body>> {
    let body = Full::from(format!("{body}\n"))
        .map_err(Into::into)
        .boxed_unsync();
    Ok(Response::builder()
        .status(code)
        .header("content-type", content_type)
        .body(body)?)
}

fn retry_after(seconds: u64, mut response: Response<Body>) -> Result<Response<Body>> {
    response.headers_mut().insert("retry-after", seconds.into());
    Ok(response)
}

fn streamed(chunks: impl futures::Stream<Item = Result<Bytes>> + Send + 'static) -> Body {
    StreamBody::new(chunks.map_ok(Frame::data)).boxed_unsync()
}
