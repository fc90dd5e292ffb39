//! Sends requests over as few HTTP/2 connections as will hold them. Far from the server, a new
//! connection costs three round trips, and a new stream costs none.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use futures::future::BoxFuture;
use h2::Reason;
use http::{Request, Response, Uri};
use hyper::rt::{Read, Write};
use hyper_util::client::legacy::connect::Connection;
use hyper_util::rt::TokioIo;
use teardown_support::lock::locked;
use tower::{BoxError, Service, ServiceExt};

use crate::http2::{Failure, Http2, Slot, StreamBody, USUAL_STREAMS};
use crate::pin::{Ask, PinCheck, Shown, collect_namespace};
use crate::shared_attempt::SharedAttempt;

/// A server may close each connection after one request, as it does for an anonymous user.
const TRIES: usize = 3;

/// Takes the likely limit on streams. Gives nothing if the server chose HTTP/1.1.
type Dial = dyn Fn(usize) -> BoxFuture<'static, Result<Option<Http2>, BoxError>> + Send + Sync;

pub(super) struct Multiplexer {
    dial: Box<Dial>,
    dialling: SharedAttempt,
    check: PinCheck,
    connections: Mutex<Vec<Arc<Multiplexed>>>,
    /// What the server last allowed on one connection. A new one says so only after a round trip.
    most_streams: AtomicUsize,
    has_answered: AtomicBool,
    is_declined: AtomicBool,
}

struct Multiplexed {
    http2: Http2,
    shown: Shown,
    checking: SharedAttempt,
}

impl Multiplexer {
    /// `connector` must offer HTTP/2 in its TLS handshake.
    pub fn new<C>(connector: C, check: PinCheck) -> Self
    where
        C: Service<Uri, Error = BoxError, Future: Send> + Clone + Send + Sync + 'static,
        C::Response: Connection + Read + Write + Send + Unpin + 'static,
    {
        let server = check.server.clone();
        let dial = move |streams| {
            let connecting = connector.clone().oneshot(server.clone());
            Box::pin(async move {
                let io = connecting.await?;
                if !io.connected().is_negotiated_h2() {
                    return Ok(None);
                }
                Ok(Some(Http2::over(TokioIo::new(io), streams).await?))
            }) as _
        };
        Self {
            dial: Box::new(dial),
            dialling: SharedAttempt::default(),
            check,
            connections: Mutex::default(),
            most_streams: AtomicUsize::new(USUAL_STREAMS),
            has_answered: AtomicBool::new(false),
            is_declined: AtomicBool::new(false),
        }
    }

    /// Gives nothing if the request is for HTTP/1.1 to carry. It has then had no effect.
    pub async fn send(
        self: &Arc<Self>,
        request: &Request<Bytes>,
        needs_pin: bool,
    ) -> Result<Option<Response<StreamBody>>, BoxError> {
        for _ in 0..TRIES {
            let Some((connection, slot)) = self.slot().await? else {
                break;
            };
            if needs_pin && !connection.shown.is_set() {
                let check = self.clone().check_pin(connection.clone());
                connection.checking.join(check).await?;
                if !connection.shown.is_set() {
                    continue;
                }
            }
            match connection.http2.send(request.clone(), slot).await {
                Ok(mut response) => {
                    self.has_answered.store(true, Ordering::Relaxed);
                    (self.most_streams).store(connection.http2.most_streams(), Ordering::Relaxed);
                    response.extensions_mut().insert(connection.shown.clone());
                    return Ok(Some(response));
                }
                Err(Failure::Unprocessed(_)) => {}
                Err(failure) => return Err(self.noted(failure.into())),
            }
        }
        Ok(None)
    }

    /// Later requests get new connections, which may lead to another replica of the server.
    pub fn retire_connections(&self) {
        locked(&self.connections).clear();
    }

    async fn slot(self: &Arc<Self>) -> Result<Option<(Arc<Multiplexed>, Slot)>, BoxError> {
        while !self.is_declined.load(Ordering::Relaxed) {
            if let Some(free) = self.free_slot() {
                return Ok(Some(free));
            }
            self.dialling.join(self.clone().connect()).await?;
            // It closed as soon as it opened, and so may the next.
            if !locked(&self.connections)
                .iter()
                .any(|it| it.http2.is_open())
            {
                break;
            }
        }
        Ok(None)
    }

    fn free_slot(&self) -> Option<(Arc<Multiplexed>, Slot)> {
        let mut connections = locked(&self.connections);
        connections.retain(|it| it.http2.is_open());
        (connections.iter()).find_map(|it| Some((it.clone(), it.http2.slot()?)))
    }

    async fn connect(self: Arc<Self>) -> Result<(), BoxError> {
        // Another dial may have ended since the caller looked.
        if self.free_slot().is_some() {
            return Ok(());
        }
        match (self.dial)(self.most_streams.load(Ordering::Relaxed)).await? {
            None => self.is_declined.store(true, Ordering::Relaxed),
            Some(http2) => locked(&self.connections).push(Arc::new(Multiplexed {
                http2,
                shown: Shown::default(),
                checking: SharedAttempt::default(),
            })),
        }
        Ok(())
    }

    /// Succeeds with the pin not shown if the server would take no request on this connection.
    async fn check_pin(self: Arc<Self>, connection: Arc<Multiplexed>) -> Result<(), BoxError> {
        match self.check.on(&connection.http2).await {
            Ok(_) => connection.shown.set(),
            Err(error) if matches!(error.downcast_ref(), Some(Failure::Unprocessed(_))) => {}
            Err(error) => {
                locked(&self.connections).retain(|it| !Arc::ptr_eq(it, &connection));
                return Err(self.noted(error));
            }
        }
        Ok(())
    }

    /// Gives up HTTP/2 with a server that offers it and does not seem to speak it. The request may
    /// have had its effect, so only the caller's next try goes over HTTP/1.1.
    fn noted(&self, error: BoxError) -> BoxError {
        if let Some(Failure::Other(cause)) = error.downcast_ref()
            && (!self.has_answered.load(Ordering::Relaxed)
                || cause.reason() == Some(Reason::HTTP_1_1_REQUIRED))
        {
            tracing::debug!(%cause, "HTTP/2 failed, so HTTP/1.1 is used from now on");
            self.is_declined.store(true, Ordering::Relaxed);
        }
        error
    }
}

impl Ask for &Http2 {
    async fn ask(&mut self, request: Request<()>) -> Result<Response<Bytes>, BoxError> {
        let request = request.map(|()| Bytes::new());
        collect_namespace(self.send(request, self.spare_slot()).await?).await
    }
}
