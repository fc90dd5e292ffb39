//! Asks each new connection which cluster it leads to, before any other request may use it.
//! An address can be repointed mid-run, and the certificate need not show it.

use std::sync::{Arc, Mutex};
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::Bytes;
use futures::future::{BoxFuture, try_join};
use http::header::{AUTHORIZATION, CONNECTION, HOST};
use http::{HeaderMap, HeaderValue, Request, Response, StatusCode, Uri};
use http_body_util::{BodyExt, Empty, Limited};
use hyper::client::conn::http1::{SendRequest, handshake};
use hyper::rt::{Read, Write};
use serde_json::Value;
use tokio::time::timeout;
use tower::{BoxError, Service};

use super::dials::Dials;
use crate::lock::locked;

const LARGEST_NAMESPACE: usize = 4 << 20;
/// Longer than any request waits. A check that outlives its request must still give up its turn to dial.
const LONGEST_CHECK: Duration = Duration::from_secs(40);

/// Marks a request that is itself the check, and so may use any connection.
#[derive(Clone, Copy)]
pub(in crate::cluster) struct Identifying;

/// The namespaces, with their UIDs, by which this process knows its cluster.
#[derive(Clone, Default)]
pub(super) struct Pins(Arc<Mutex<State>>);

#[derive(Clone, Default)]
struct State {
    uids: Vec<(String, String)>,
    /// Rises when the address is found to lead to another cluster.
    epoch: u64,
    authorization: Option<HeaderValue>,
}

/// Why a new connection was not used.
#[derive(Debug, thiserror::Error)]
pub(super) enum Rejection {
    #[error("{0}")]
    OtherCluster(String),
    /// The check failed as any request could have, so its reply stands for that request's.
    #[error("HTTP {}", .0.status())]
    Reply(Box<Response<Bytes>>),
}

impl Pins {
    /// True if this replaces the pins of another cluster, whose connections must then be dropped.
    pub fn add(&self, namespace: &str, uid: &str) -> bool {
        let mut state = locked(&self.0);
        let replaces = (state.uids.iter()).any(|it| it.0 == namespace && it.1 != uid);
        if replaces {
            state.uids.clear();
            state.epoch += 1;
        }
        if !state.uids.iter().any(|it| it.0 == namespace) {
            state.uids.push((namespace.into(), uid.into()));
        }
        replaces
    }

    pub fn is_empty(&self) -> bool {
        locked(&self.0).uids.is_empty()
    }

    pub fn epoch(&self) -> u64 {
        locked(&self.0).epoch
    }

    pub fn authorize_with(&self, authorization: Option<HeaderValue>) {
        locked(&self.0).authorization = authorization;
    }
}

/// A connector that hands out only connections to the pinned cluster.
#[derive(Clone)]
pub(super) struct PinnedConnector<C> {
    pub connector: C,
    pub dials: Arc<Dials>,
    pub pins: Pins,
    /// The server's URL may have a path.
    pub path_prefix: String,
    /// What every request carries, such as impersonation.
    pub headers: HeaderMap,
}

impl<C> Service<Uri> for PinnedConnector<C>
where
    C: Service<Uri, Error = BoxError, Future: Send> + Clone + Send + Sync + 'static,
    C::Response: Read + Write + Send + Unpin + 'static,
{
    type Response = C::Response;
    type Error = BoxError;
    type Future = BoxFuture<'static, Result<C::Response, BoxError>>;

    fn poll_ready(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), BoxError>> {
        self.connector.poll_ready(cx)
    }

    fn call(&mut self, server: Uri) -> Self::Future {
        let (connecting, mut this) = (self.connector.call(server.clone()), self.clone());
        let dials = self.dials.clone();
        Box::pin(async move {
            let _turn = dials.turn().await?;
            let (sender, connection) = handshake(connecting.await?).await?;
            let kept_open = async { Ok(connection.without_shutdown().await?) };
            let checked = try_join(this.check(sender, &server), kept_open);
            let (stays_open, parts) = timeout(LONGEST_CHECK, checked).await??;
            // A proxy that closes after each reply leaves no way to ask on the same connection.
            match stays_open {
                true => Ok(parts.io),
                false => this.connector.call(server).await,
            }
        })
    }
}

impl<C> PinnedConnector<C> {
    /// Says whether the connection can be used again. A pin whose namespace has been deleted says
    /// nothing, so one match is enough, and one mismatch is too many.
    async fn check(
        &self,
        mut sender: SendRequest<Empty<Bytes>>,
        server: &Uri,
    ) -> Result<bool, BoxError> {
        let state = locked(&self.pins.0).clone();
        let (mut matched, mut doubt) = (false, String::new());
        for (namespace, expected) in state.uids.iter().rev() {
            let mut request = Request::get(format!(
                "{}/api/v1/namespaces/{namespace}",
                self.path_prefix
            ))
            .header(HOST, server.authority().map_or("", |it| it.as_str()))
            .body(Empty::new())?;
            request.headers_mut().extend(self.headers.clone());
            (request.headers_mut())
                .extend(state.authorization.clone().map(|it| (AUTHORIZATION, it)));
            sender.ready().await?;
            let (head, body) = sender.send_request(request).await?.into_parts();
            let body = Limited::new(body, LARGEST_NAMESPACE)
                .collect()
                .await?
                .to_bytes();
            let object: Value = serde_json::from_slice(&body).unwrap_or_default();
            let closes = head.headers.get(CONNECTION).is_some_and(|it| it == "close");
            match (head.status, object["metadata"]["uid"].as_str()) {
                (StatusCode::OK, Some(found)) if found == expected => matched = true,
                (StatusCode::OK, Some(_)) => {
                    let why = format!(
                        "a different cluster: its namespace {namespace} does not have the UID {expected}"
                    );
                    return Err(Rejection::OtherCluster(why).into());
                }
                (StatusCode::FORBIDDEN | StatusCode::NOT_FOUND, _)
                    if object["kind"] == "Status" =>
                {
                    doubt = format!(
                        "a cluster that cannot be identified: reading its namespace {namespace} gave HTTP {}",
                        head.status
                    );
                }
                (status, _) if status.is_success() => {
                    return Err("the answer was not a namespace".into());
                }
                _ => {
                    return Err(Rejection::Reply(Box::new(Response::from_parts(head, body))).into());
                }
            }
            if closes && matched {
                return Ok(false);
            }
        }
        match matched {
            true => Ok(true),
            false => Err(Rejection::OtherCluster(doubt).into()),
        }
    }
}
