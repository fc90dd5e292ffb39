//! Reaches the API server and proves who we are, for as long as a teardown takes.
//!
//! `kube` provides the TLS settings, the request layers and the kubeconfig's types. Its credential
//! plugins, discovery and watcher are not used: they run with no time limit, keep an expired token,
//! and fail on one group that does not answer.

mod arguments;
mod credential;
mod dials;
mod endpoint;
mod error;
mod exec;
mod failure;
mod freshness;
mod http1;
mod http2;
mod kubeconfig;
mod multiplexer;
mod oidc;
mod pin;
mod profile;
mod prompt;
mod settings;
mod shared_attempt;
mod source;
#[cfg(test)]
mod tests;
mod tls;
mod transport;

use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use http::header::AUTHORIZATION;
use http::{Request, Response, StatusCode};
use hyper_util::client::legacy::connect::capture_connection;
use jiff::Timestamp;
use kube::client::Body;
use tokio::sync::Mutex;
use tokio::time::timeout;

use credential::Credential;
use pin::Pins;
use transport::Clients;

pub use arguments::{ConnectionArguments, ExecArguments};
pub use error::{SendError, SettingsError};
pub use freshness::{MAY_HAVE_CHANGED, RestsOnRead};
pub use http2::Sent;
pub use pin::{Identifying, Shown};
pub use settings::Settings;

/// One pool of connections and one credential, shared by every request. Both are made on first use.
pub struct Connection {
    settings: Settings,
    state: Mutex<State>,
    pins: Pins,
}

#[derive(Default)]
struct State {
    session: Option<Arc<Session>>,
    /// The last failed renewal, and when it ended.
    failure: Option<(Instant, SendError)>,
}

struct Session {
    clients: Clients,
    credential: Credential,
}

impl Connection {
    pub fn new(settings: Settings) -> Self {
        Self {
            settings,
            state: Mutex::default(),
            pins: Pins::default(),
        }
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// From now on, uses only connections on which this namespace has this UID. The one that
    /// has just `shown` it is not asked again.
    pub async fn pin(&self, namespace: &str, uid: &str, shown: Option<Shown>) {
        let mut state = self.state.lock().await;
        if self.pins.add(namespace, uid) {
            state.session = None;
        } else if let Some(shown) = shown.filter(|_| self.pins.len() == 1) {
            shown.set();
        }
    }

    /// Changes when [`Self::pin`] is given another cluster.
    pub fn pin_epoch(&self) -> u64 {
        self.pins.epoch()
    }

    /// Gets a credential without contacting the server, so that a caller's time limit for the
    /// server need not cover a slow exec plugin.
    pub async fn authenticate(&self) -> Result<(), SendError> {
        self.session(None).await.map(drop)
    }

    /// Makes one attempt, except that a 401 renews a renewable credential once and repeats.
    /// The URI is a path and query. Only connecting has a time limit; the caller bounds the rest.
    pub async fn send(&self, request: Request<Vec<u8>>) -> Result<Response<Body>, SendError> {
        self.send_within(request, Duration::MAX).await
    }

    /// `silence` bounds each wait for the server, and not a renewal, in which a person may log in.
    pub async fn send_within(
        &self,
        request: Request<Vec<u8>>,
        silence: Duration,
    ) -> Result<Response<Body>, SendError> {
        let request = request.map(Bytes::from);
        let user = &self.settings.user;
        let mut session = self.session(None).await?;
        let mut response = self.attempt(&session, request.clone(), silence).await?;
        if response.status() == StatusCode::UNAUTHORIZED && credential::is_renewable(user) {
            session = self.session(Some(&session)).await?;
            response = self.attempt(&session, request, silence).await?;
        }
        if response.status() == StatusCode::UNAUTHORIZED {
            return Err(SendError::Credentials(format!(
                "{} answered 401 Unauthorized: {}",
                self.settings.server(),
                session.credential.refusal(user, Timestamp::now())
            )));
        }
        Ok(response)
    }

    async fn attempt(
        &self,
        session: &Session,
        mut request: Request<Bytes>,
        silence: Duration,
    ) -> Result<Response<Body>, SendError> {
        let read = request.extensions().get::<RestsOnRead>();
        if let Some(conflict) = read.and_then(|it| it.conflict_if_stale()) {
            return Ok(conflict.map(Body::from));
        }
        if let Some(authorization) = &session.credential.authorization {
            request
                .headers_mut()
                .insert(AUTHORIZATION, authorization.clone());
        }
        let is_free = self.pins.is_empty() || request.extensions().get::<Identifying>().is_some();
        let client = if is_free {
            &session.clients.any
        } else {
            &session.clients.pinned
        };
        let unconnected = (!is_free).then(|| session.clients.dials.expect_one());
        let (mut capture, mut sent) = (capture_connection(&mut request), None);
        let note_connection = async {
            capture.wait_for_connection_metadata().await;
            sent = Some(Sent {
                at: tokio::time::Instant::now(),
                round_trip: None,
            });
            drop(unconnected);
            std::future::pending::<Infallible>().await
        };
        let response = tokio::select! {
            biased;
            response = timeout(silence, client.send(request.map(Body::from))) => response,
            never = note_connection => match never {},
        };
        let Ok(response) = response else {
            (session.clients.multiplexer.iter()).for_each(|it| it.retire_connections());
            return Err(SendError::silent_for(silence));
        };
        let mut response =
            response.or_else(|error| failure::classify(&error, &self.settings.endpoint))?;
        if let Some(sent) = sent {
            response.extensions_mut().get_or_insert(sent);
        }
        Ok(response)
    }

    /// The current session, renewed if it is due or is the `refused` one. Requests that wait
    /// for a renewal share its outcome, good or bad.
    async fn session(&self, refused: Option<&Arc<Session>>) -> Result<Arc<Session>, SendError> {
        let asked = Instant::now();
        let mut state = self.state.lock().await;
        if let Some(session) = &state.session
            && !refused.is_some_and(|refused| Arc::ptr_eq(refused, session))
            && session
                .credential
                .renew_at
                .is_none_or(|due| Timestamp::now() < due)
        {
            return Ok(session.clone());
        }
        if let Some((ended, error)) = &state.failure
            && *ended > asked
        {
            return Err(error.clone());
        }
        let renewed = self.renew(state.session.as_deref()).await;
        match &renewed {
            Ok(session) => state.session = Some(session.clone()),
            Err(error) => state.failure = Some((Instant::now(), error.clone())),
        }
        renewed
    }

    async fn renew(&self, previous: Option<&Session>) -> Result<Arc<Session>, SendError> {
        tracing::debug!("loading credentials");
        let credential = Credential::load(&self.settings)
            .await
            .map_err(SendError::Credentials)?;
        // A certificate is part of each open connection, so a new one needs a new pool.
        let clients = match previous {
            Some(previous) if previous.credential.identity == credential.identity => {
                previous.clients.clone()
            }
            _ => transport::clients(&self.settings, credential.identity.as_ref(), &self.pins)?,
        };
        self.pins.authorize_with(credential.authorization.clone());
        Ok(Arc::new(Session {
            clients,
            credential,
        }))
    }
}
