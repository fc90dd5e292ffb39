//! Admits the CLI's connections, and notices when they close.

use std::convert::Infallible;
use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use futures::{Stream, StreamExt, future, stream};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::server::TlsStream;
use tonic::transport::server::Connected;

use super::lifetime::{Attachment, Lifetime};
use super::socket::{self, Listener};

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(30);
const CONCURRENT_HANDSHAKES: usize = 64;
const ACCEPT_RETRY: Duration = Duration::from_millis(50);

/// The connections that pass mutual TLS. Any other is dropped, and neither delays nor ends the server.
pub(super) fn authenticated(
    listener: Listener,
    acceptor: TlsAcceptor,
    lifetime: Lifetime,
) -> impl Stream<Item = Result<Connection, Infallible>> {
    stream::unfold(listener, |listener| async {
        Some((accept(&listener).await, listener))
    })
    .map(move |stream| timeout(HANDSHAKE_TIMEOUT, acceptor.accept(stream)))
    .buffer_unordered(CONCURRENT_HANDSHAKES)
    .filter_map(move |handshake| {
        future::ready(
            match handshake.unwrap_or_else(|elapsed| Err(elapsed.into())) {
                Ok(stream) => Some(Ok(Connection {
                    stream,
                    _attachment: lifetime.attach(),
                })),
                Err(error) => {
                    tracing::warn!(%error, "refused a connection");
                    None
                }
            },
        )
    })
}

async fn accept(listener: &Listener) -> socket::Stream {
    loop {
        match listener.accept().await {
            Ok(stream) => return stream,
            Err(error) => tracing::warn!(%error, "cannot accept a connection"),
        }
        sleep(ACCEPT_RETRY).await;
    }
}

pub(super) struct Connection {
    stream: TlsStream<socket::Stream>,
    _attachment: Attachment,
}

impl Connected for Connection {
    type ConnectInfo = ();

    fn connect_info(&self) {}
}

impl AsyncRead for Connection {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_read(cx, buffer)
    }
}

impl AsyncWrite for Connection {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write(cx, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(cx)
    }
}
