//! HTTP/1.1, for a server or a proxy that has no HTTP/2.

use std::sync::Arc;
use std::task::{Context, Poll};

use bytes::Bytes;
use futures::future::{BoxFuture, try_join};
use http::header::HOST;
use http::{Request, Response, Uri};
use http_body_util::Empty;
use hyper::client::conn::http1::{SendRequest, handshake};
use hyper::rt::{Read, Write};
use tower::{BoxError, Service};

use crate::dials::Dials;
use crate::pin::{Ask, PinCheck, collect_namespace};

/// A connector that hands out only connections to the pinned cluster.
#[derive(Clone)]
pub(super) struct PinnedConnector<C> {
    pub connector: C,
    pub dials: Arc<Dials>,
    pub check: PinCheck,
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
        Box::pin(async move {
            let _turn = this.dials.turn().await?;
            let (sender, connection) = handshake(connecting.await?).await?;
            let kept_open = async { Ok(connection.without_shutdown().await?) };
            let (stays_open, parts) = try_join(this.check.on(sender), kept_open).await?;
            // A proxy that closes after each reply leaves no way to ask on the same connection.
            match stays_open {
                true => Ok(parts.io),
                false => this.connector.call(server).await,
            }
        })
    }
}

impl Ask for SendRequest<Empty<Bytes>> {
    async fn ask(&mut self, request: Request<()>) -> Result<Response<Bytes>, BoxError> {
        let (mut head, ()) = request.into_parts();
        let url = std::mem::take(&mut head.uri);
        let host = url.authority().map_or("", |it| it.as_str());
        head.headers.insert(HOST, host.parse()?);
        head.uri = url.path().parse()?;
        self.ready().await?;
        let request = Request::from_parts(head, Empty::new());
        collect_namespace(self.send_request(request).await?).await
    }
}
