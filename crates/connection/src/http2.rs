//! One HTTP/2 connection, and the streams on it.

use std::convert::Infallible;
use std::pin::{Pin, pin};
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

/// What one list may have on its way.
const STREAM_WINDOW: u32 = 1 << 20;
/// Until the server has said how many it takes. The protocol recommends no fewer.
pub(super) const USUAL_STREAMS: usize = 100;
const MOST_STREAMS: usize = 1000;
/// Room for all streams, so that one which nobody reads holds up no other.
const CONNECTION_WINDOW: u32 = STREAM_WINDOW * MOST_STREAMS as u32;
const BETWEEN_PINGS: Duration = Duration::from_secs(5);
/// With nothing else heard either. On a slow route the answer waits behind long lists.
const PING_PATIENCE: Duration = Duration::from_secs(15);

/// It closes once it and its streams are dropped.
pub(super) struct Http2 {
    sender: SendRequest<Bytes>,
    activity: Arc<Activity>,
}

#[derive(Default)]
struct Activity {
    streams: AtomicUsize,
    /// Counts responses and the chunks of their bodies.
    heard: AtomicUsize,
    round_trip: OnceLock<Duration>,
}

/// A place among the streams that the server allows at once.
pub(super) struct Slot(Arc<Activity>);

pub(super) struct StreamBody {
    stream: RecvStream,
    slot: Slot,
}

#[derive(Debug, thiserror::Error)]
pub(super) enum Failure {
    /// The server has not acted on the request, so even a write can be sent again.
    #[error("{0}")]
    Unprocessed(#[source] h2::Error),
    #[error("{0}")]
    Other(#[source] h2::Error),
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
        let activity = Arc::<Activity>::default();
        let pings = keep_pinging(connection.ping_pong(), activity.clone());
        tokio::spawn(async move {
            tokio::select! {
                biased;
                None = pings => tracing::debug!("a connection stopped answering pings"),
                outcome = connection => tracing::debug!(?outcome, "a connection ended"),
            }
        });
        Ok(Self { sender, activity })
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
        (self.activity.streams)
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, one_more)
            .ok()
            .map(|_| Slot(self.activity.clone()))
    }

    /// For a request on behalf of others, which hold slots and wait for it.
    pub fn spare_slot(&self) -> Slot {
        self.activity.streams.fetch_add(1, Ordering::Relaxed);
        Slot(self.activity.clone())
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
        let mut response = response.await?;
        self.activity.heard.fetch_add(1, Ordering::Relaxed);
        let round_trip = self.activity.round_trip.get().copied();
        response.extensions_mut().insert(Sent { at, round_trip });
        Ok(response.map(|stream| StreamBody { stream, slot }))
    }
}

impl From<h2::Error> for Failure {
    fn from(error: h2::Error) -> Self {
        // A GOAWAY fails only the streams after the last one that the server took.
        let is_refused = error.reason() == Some(Reason::REFUSED_STREAM)
            || (error.is_go_away() && error.reason() == Some(Reason::NO_ERROR));
        match error.is_remote() && is_refused {
            true => Self::Unprocessed(error),
            false => Self::Other(error),
        }
    }
}

/// Ends if a ping goes unanswered. Without that, a connection that a NAT gateway has dropped would
/// take every later request with it.
async fn keep_pinging(pings: Option<PingPong>, activity: Arc<Activity>) -> Option<Infallible> {
    let mut pings = pings?;
    loop {
        let sent = Instant::now();
        let answer = unless_silent(pings.ping(Ping::opaque()), &activity.heard);
        answer.await?.ok()?;
        activity.round_trip.get_or_init(|| sent.elapsed());
        sleep(BETWEEN_PINGS).await;
    }
}

async fn unless_silent<T>(answer: impl Future<Output = T>, heard: &AtomicUsize) -> Option<T> {
    let mut answer = pin!(answer);
    loop {
        let before = heard.load(Ordering::Relaxed);
        match timeout(PING_PATIENCE, &mut answer).await {
            Err(_) if heard.load(Ordering::Relaxed) != before => {}
            outcome => return outcome.ok(),
        }
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        self.0.streams.fetch_sub(1, Ordering::Relaxed);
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
            self.slot.0.heard.fetch_add(1, Ordering::Relaxed);
            self.stream.flow_control().release_capacity(data.len())?;
        }
        Poll::Ready(data.map(|it| it.map(Frame::data)))
    }
}

/// On a response.
#[derive(Clone, Copy)]
pub struct Sent {
    /// When its request had a connection. What came before is not the server's latency.
    pub at: tokio::time::Instant,
    /// The round trip of the route alone, which only HTTP/2 can measure.
    pub round_trip: Option<Duration>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_late_answer_to_a_ping_is_awaited_only_while_data_arrives() {
        for (chunks, expected) in [(0, None), (2, None), (5, Some(()))] {
            let heard = AtomicUsize::new(0);
            let data = async {
                for _ in 0..chunks {
                    sleep(Duration::from_secs(11)).await;
                    heard.fetch_add(1, Ordering::Relaxed);
                }
            };
            let answer = unless_silent(sleep(Duration::from_secs(65)), &heard);
            assert_eq!(tokio::join!(answer, data).0, expected, "{chunks}");
        }
    }
}
