//! Asks each new connection which cluster it leads to, before any other request may use it.
//! An address can be repointed mid-run, and the certificate need not show it.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytes::Bytes;
use http::header::{AUTHORIZATION, CONNECTION};
use http::{HeaderMap, HeaderValue, Request, Response, StatusCode, Uri};
use http_body_util::{BodyExt, Limited};
use hyper::body::Body;
use serde_json::Value;
use teardown_support::lock::locked;
use tokio::time::timeout;
use tower::BoxError;

const LARGEST_NAMESPACE: usize = 4 << 20;
/// Longer than any request waits. A check that outlives its request must still give up its turn to dial.
const LONGEST_CHECK: Duration = Duration::from_secs(40);

/// Marks a request that is itself the check, and so may use any connection.
#[derive(Clone, Copy)]
pub struct Identifying;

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

    pub fn len(&self) -> usize {
        locked(&self.0).uids.len()
    }

    pub fn epoch(&self) -> u64 {
        locked(&self.0).epoch
    }

    pub fn authorize_with(&self, authorization: Option<HeaderValue>) {
        locked(&self.0).authorization = authorization;
    }
}

/// On a response: whether its HTTP/2 connection has shown the pin.
#[derive(Clone, Default)]
pub struct Shown(Arc<AtomicBool>);

impl Shown {
    pub(super) fn set(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    pub(super) fn is_set(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }

    pub fn is_of_same_connection(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

/// One connection, of either protocol.
pub(super) trait Ask: Send {
    fn ask(
        &mut self,
        request: Request<()>,
    ) -> impl Future<Output = Result<Response<Bytes>, BoxError>> + Send;
}

pub(super) async fn collect_namespace<B>(response: Response<B>) -> Result<Response<Bytes>, BoxError>
where
    B: Body<Data = Bytes, Error: Into<BoxError>>,
{
    let (head, body) = response.into_parts();
    let body = Limited::new(body, LARGEST_NAMESPACE).collect().await?;
    Ok(Response::from_parts(head, body.to_bytes()))
}

#[derive(Clone)]
pub(super) struct PinCheck {
    pub pins: Pins,
    /// It may have a path.
    pub server: Uri,
    /// What every request carries, such as impersonation.
    pub headers: HeaderMap,
}

impl PinCheck {
    /// Says whether the connection can be used again.
    pub async fn on(&self, connection: impl Ask) -> Result<bool, BoxError> {
        timeout(LONGEST_CHECK, self.compare(connection)).await?
    }

    /// A pin whose namespace has been deleted says nothing, so one match is enough, and one
    /// mismatch is too many.
    async fn compare(&self, mut connection: impl Ask) -> Result<bool, BoxError> {
        let state = locked(&self.pins.0).clone();
        let server = self.server.to_string();
        let server = server.trim_end_matches('/');
        let (mut matched, mut doubt) = (false, String::new());
        for (namespace, expected) in state.uids.iter().rev() {
            let mut request =
                Request::get(format!("{server}/api/v1/namespaces/{namespace}")).body(())?;
            request.headers_mut().extend(self.headers.clone());
            (request.headers_mut())
                .extend(state.authorization.clone().map(|it| (AUTHORIZATION, it)));
            let (head, body) = connection.ask(request).await?.into_parts();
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
