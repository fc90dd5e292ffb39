//! One HTTP/2 connection, and the streams on it.

use std::convert::Infallible;
use std::pin::Pin;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::Bytes;
use futures::FutureExt;
use h2::client::{Builder, SendRequest};
use h2::{Ping, PingPong, Reason, RecvStream};
use http::header::CONTENT_LENGTH;
use http::{Request, Response, Version};
use hyper::body::{Body, Frame};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::time::{Instant, sleep, timeout};

use super::Sent;

/// What one list may have on its way.
const STREAM_WINDOW: u32 = 1 << 20;
/// Until the server has said how many it takes. The protocol recommends no fewer.
pub(super) const USUAL_STREAMS: usize = 100;
const MOST_STREAMS: usize = 1000;
/// Room for all streams, so that one which nobody reads holds up no other.
const CONNECTION_WINDOW: u32 = STREAM_WINDOW * MOST_STREAMS as u32;
const BETWEEN_PINGS: Duration = Duration::from_secs(5);
/// As in client-go.
const PING_PATIENCE: Duration = Duration::from_secs(15);

/// It closes once it and its streams are dropped.
pub(super) struct Http2 {
    sender: SendRequest<Bytes>,
    streams: Arc<AtomicUsize>,
    round_trip: Arc<OnceLock<Duration>>,
}

/// A place among the streams that the server allows at once.
pub(super) struct Slot(Arc<AtomicUsize>);

pub(super) struct StreamBody {
    stream: RecvStream,
    _slot: Slot,
}

#[derive(Debug, thiserror::Error)]
pub(super) enum Failure {
    /// The server has not acted on the request, so even a write can be sent again.
    #[error(transparent)]
    Unprocessed(h2::Error),
    #[error(transparent)]
    Other(h2::Error),
}

impl Http2 {
    pub async fn over<Io>(io: Io, streams: usize) -> Result<Self, h2::Error>
    where
        Io: AsyncRead + AsyncWrite + Send + Unpin + 'static,
    {
        let (sender, mut connection) = Builder::new()
            .enable_push(false)
            .initial_window_size(STREAM_WINDOW)
            .initial_connection_window_size(CONNECTION_WINDOW)
            .initial_max_send_streams(streams)
            // A step drops all its watches at once.
            .max_concurrent_reset_streams(MOST_STREAMS)
            .max_local_error_reset_streams(None)
            .handshake(io)
            .await?;
        let round_trip = Arc::<OnceLock<_>>::default();
        let pings = keep_pinging(connection.ping_pong(), round_trip.clone());
        tokio::spawn(async move {
            tokio::select! {
                biased;
                None = pings => tracing::debug!("a connection stopped answering pings"),
                outcome = connection => tracing::debug!(?outcome, "a connection ended"),
            }
        });
        Ok(Self {
            sender,
            streams: Arc::default(),
            round_trip,
        })
    }

    /// False once it has failed, or the server has asked for no more requests on it.
    pub fn is_open(&self) -> bool {
        !matches!(self.sender.clone().ready().now_or_never(), Some(Err(_)))
    }

    pub fn most_streams(&self) -> usize {
        (self.sender.current_max_send_streams()).clamp(1, MOST_STREAMS)
    }

    /// Beyond the server's limit a request would wait for a watch to end.
    pub fn slot(&self) -> Option<Slot> {
        let most = self.most_streams();
        let one_more = |taken| (taken < most).then_some(taken + 1);
        (self.streams)
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, one_more)
            .ok()
            .map(|_| Slot(self.streams.clone()))
    }

    /// For a request on behalf of others, which hold slots and wait for it.
    pub fn spare_slot(&self) -> Slot {
        self.streams.fetch_add(1, Ordering::Relaxed);
        Slot(self.streams.clone())
    }

    pub async fn send(
        &self,
        request: Request<Bytes>,
        slot: Slot,
    ) -> Result<Response<StreamBody>, Failure> {
        let (mut head, body) = request.into_parts();
        head.version = Version::HTTP_2;
        if !body.is_empty() {
            head.headers.insert(CONTENT_LENGTH, body.len().into());
        }
        let at = Instant::now();
        let (response, mut stream) = (self.sender.clone())
            .send_request(Request::from_parts(head, ()), body.is_empty())
            .map_err(Failure::Unprocessed)?;
        if !body.is_empty() {
            // If the stream has ended already, the response says why.
            let _ = stream.send_data(body, true);
        }
        let mut response = response.await.map_err(|error| {
            // A GOAWAY fails only the streams after the last one that the server took.
            let is_refused = error.reason() == Some(Reason::REFUSED_STREAM)
                || (error.is_go_away() && error.reason() == Some(Reason::NO_ERROR));
            match error.is_remote() && is_refused {
                true => Failure::Unprocessed(error),
                false => Failure::Other(error),
            }
        })?;
        let round_trip = self.round_trip.get().copied();
        response.extensions_mut().insert(Sent { at, round_trip });
        Ok(response.map(|stream| StreamBody {
            stream,
            _slot: slot,
        }))
    }
}

/// Ends if a ping goes unanswered. Without that, a connection that a NAT gateway has dropped would
/// take every later request with it.
async fn keep_pinging(
    pings: Option<PingPong>,
    round_trip: Arc<OnceLock<Duration>>,
) -> Option<Infallible> {
    let mut pings = pings?;
    loop {
        let sent = Instant::now();
        let answer = timeout(PING_PATIENCE, pings.ping(Ping::opaque())).await;
        answer.ok()?.ok()?;
        round_trip.get_or_init(|| sent.elapsed());
        sleep(BETWEEN_PINGS).await;
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::Relaxed);
    }
}

impl Body for StreamBody {
    type Data = Bytes;
    type Error = h2::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, h2::Error>>> {
        let data = ready!(self.stream.poll_data(cx));
        if let Some(Ok(data)) = &data {
            self.stream.flow_control().release_capacity(data.len())?;
        }
        Poll::Ready(data.map(|it| it.map(Frame::data)))
    }
}
