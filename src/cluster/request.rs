//! One request: its path, its place in the queue and its time limit.

use std::time::Duration;

use bytes::Bytes;
use http::{Method, Request, Response, StatusCode, header};
use http_body_util::BodyExt;
use kube::client::Body;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use teardown_connection::{SendError, Sent};
use teardown_support::retry::retry;
use tokio::sync::SemaphorePermit;
use tokio::time::{Instant, timeout};

use super::gzip::Gunzip;
use super::pace::{Answer, RequestClass};
use super::pauses::{LastTry, asked_until};
use super::{ApiError, Cluster, Trouble};
use crate::api::Kind;

/// Above the 30 s that an admission or conversion webhook may take to fail.
const SILENCE: Duration = Duration::from_secs(35);
pub(super) const LARGEST_REPLY: usize = 64 << 20;
const READ_ATTEMPTS: usize = 4;
/// As in client-go, for a server that says when to come back.
const INVITED_RETRIES: usize = 10;
const UNSAFE_IN_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

pub(super) const JSON: &str = "application/json";

pub(super) fn path(kind: &Kind, namespace: Option<&str>, name: Option<&str>) -> String {
    let root = if kind.group.is_empty() { "api" } else { "apis" };
    let mut path = format!("/{root}/{}", kind.api_version());
    let namespace = namespace.filter(|_| kind.namespaced);
    let segments = [
        namespace.map(|_| "namespaces"),
        namespace,
        Some(&kind.plural),
        name,
    ];
    for segment in segments.into_iter().flatten() {
        path.push('/');
        path.extend(utf8_percent_encode(segment, UNSAFE_IN_PATH));
    }
    path
}

pub(super) fn request(method: Method, path: &str, accept: &str) -> http::request::Builder {
    Request::builder()
        .method(method)
        .uri(path)
        .header(header::ACCEPT, accept)
}

/// Repeats a read a few times while its failure looks passing.
pub(super) async fn with_retries<T, F: Future<Output = Result<T, ApiError>>>(
    attempt: impl Fn() -> F,
) -> Result<T, ApiError> {
    let (began, mut first_rejection) = (Instant::now(), None);
    let again = |error: &ApiError, tries| {
        let most = match error.has_retry_after() {
            true => 1 + INVITED_RETRIES,
            false => READ_ATTEMPTS,
        };
        // A throttled client's reads may wait long for their first turn.
        let since = match error.trouble() {
            Trouble::Throttled => *first_rejection.get_or_insert_with(Instant::now),
            _ => began,
        };
        error.is_transient() && tries < most && since.elapsed() < SILENCE
    };
    retry(attempt, again).await
}

impl Cluster {
    /// Sends a request, and gives the response only if it is a success.
    pub(super) async fn open(
        &self,
        request: http::request::Builder,
        body: Vec<u8>,
    ) -> Result<Response<Body>, ApiError> {
        let request = request
            .body(body)
            .map_err(|_| ApiError::Malformed("an invalid path"))?;
        let path = request.uri().path().to_owned();
        let last_try = request.extensions().get::<LastTry>().copied();
        let operation = request.extensions().get::<RequestClass>().cloned();
        let pauses = &self.in_flight.pauses;
        pauses.wait(&path, last_try).await;
        if let Some(quota) = &self.quota {
            quota.wait_for_a_turn().await;
        }
        tracing::trace!(method = %request.method(), path, "request");
        let asked = Instant::now();
        let response = self.connection.send_within(request, SILENCE).await?;
        let status = response.status();
        let answered = Instant::now();
        let sent = response.extensions().get::<Sent>();
        if let Some(round_trip) = sent.and_then(|it| it.round_trip) {
            self.in_flight.note_round_trip(round_trip);
        }
        let sent = sent.map_or(asked, |it| it.at);
        if status.is_success() || status == StatusCode::NOT_MODIFIED {
            let served = Answer::Served(operation.unwrap_or(RequestClass::Read));
            self.in_flight.note(served, sent, answered);
            return Ok(response);
        }
        let pause = asked_until(response.headers());
        let (head, body) = response.into_parts();
        let mut body = collect(body).await?;
        if let Some(mut gzip) = Gunzip::for_reply(&head.headers) {
            body = gzip.feed(&body)?;
        }
        let mut error = ApiError::from_reply(status.as_u16(), &body);
        let is_throttled = *error.trouble() == Trouble::Throttled;
        if is_throttled {
            self.in_flight.note(Answer::TooManyRequests, sent, answered);
        }
        if let Some(until) = pause.filter(|_| is_throttled || status.is_server_error()) {
            match is_throttled {
                true => pauses.hold_all(until),
                false => pauses.hold_path(path, until),
            }
            error.note_retry_after();
        }
        tracing::debug!(%status, trouble = ?error.trouble(), "a request failed");
        Err(error)
    }

    /// Like [`Self::open`], within the limit on requests in flight, and with the whole reply.
    pub(super) async fn exchange(
        &self,
        request: http::request::Builder,
        body: Vec<u8>,
    ) -> Result<Response<Vec<u8>>, ApiError> {
        let _turn = self.turn_for(&request).await;
        let (head, body) = self.open(request, body).await?.into_parts();
        Ok(Response::from_parts(head, collect(body).await?))
    }

    pub(super) async fn turn_for(&self, request: &http::request::Builder) -> SemaphorePermit<'_> {
        // One broken API's pause must not keep a turn from the others.
        let path = request.uri_ref().map_or("", |it| it.path());
        self.in_flight.pauses.wait(path, None).await;
        let turn = self.in_flight.acquire().await;
        if request.method_ref() != Some(&Method::GET) {
            self.in_flight.wait_for_departure().await;
        }
        turn
    }
}

pub(super) async fn next_chunk(body: &mut Body) -> Result<Option<Bytes>, ApiError> {
    match timeout(SILENCE, body.frame()).await.map_err(silent)? {
        Some(frame) => Ok(Some(
            frame
                .map_err(ApiError::no_answer)?
                .into_data()
                .unwrap_or_default(),
        )),
        None => Ok(None),
    }
}

pub(super) async fn collect(mut body: Body) -> Result<Vec<u8>, ApiError> {
    let mut all = Vec::new();
    while let Some(chunk) = next_chunk(&mut body).await? {
        if all.len() + chunk.len() > LARGEST_REPLY {
            return Err(ApiError::Malformed("a reply of over 64 MiB"));
        }
        all.extend_from_slice(&chunk);
    }
    Ok(all)
}

fn silent(_: tokio::time::error::Elapsed) -> ApiError {
    SendError::silent_for(SILENCE).into()
}
