//! The gRPC server that the CLI starts, talks to and stops.

mod calls;
mod connection;
mod control;
mod grpc;
mod handshake;
mod lifetime;
mod socket;
#[cfg(test)]
mod tests;
mod tls;
mod wire;

use std::io::{self, Write};

use tokio_rustls::TlsAcceptor;

use crate::{Provider, log, panic};
use control::Control;
use grpc::Service;
use lifetime::Lifetime;
use socket::Listener;
use wire::go_plugin::grpc_controller_server::GrpcControllerServer;
use wire::go_plugin::grpc_stdio_server::GrpcStdioServer;
use wire::pb::provider_server::ProviderServer;

pub use handshake::launched_by_cli;

const MAX_MESSAGE_BYTES: usize = 256 << 20;

#[derive(Debug, thiserror::Error)]
pub enum ServeError {
    #[error("this provider speaks plugin protocol 5, and the CLI offers only {0}")]
    Protocol(String),
    #[error(
        "PLUGIN_CLIENT_CERT is not set, and this provider serves only a CLI that proves who it is; unset TF_DISABLE_PLUGIN_TLS"
    )]
    NoClientCertificate,
    #[error("PLUGIN_CLIENT_CERT is not a PEM certificate")]
    BadClientCertificate,
    #[error("cannot make the server's certificate")]
    Certificate(#[from] rcgen::Error),
    #[error("cannot set up TLS")]
    Tls(#[from] rustls::Error),
    #[error("cannot open a socket for the CLI")]
    Listen(#[source] io::Error),
    #[error("cannot watch for signals")]
    Signals(#[source] io::Error),
    #[error("cannot send the handshake to the CLI")]
    Handshake(#[source] io::Error),
    #[error("the gRPC server failed")]
    Transport(#[from] tonic::transport::Error),
}

/// Serves the CLI that started this process, until it says to shut down or goes away.
///
/// Takes over logging, the panic hook and signals. Exit as soon as it returns, without waiting for
/// the runtime's blocking tasks.
pub async fn serve(provider: impl Provider) -> Result<(), ServeError> {
    log::install();
    panic::install_hook();
    let variable = |name| std::env::var(name).unwrap_or_default();
    handshake::check_protocol(&variable("PLUGIN_PROTOCOL_VERSIONS"))?;
    let (acceptor, certificate) = tls::acceptor(&variable("PLUGIN_CLIENT_CERT"))?;

    let lifetime = Lifetime::default();
    lifetime.watch_process().map_err(ServeError::Signals)?;
    let listener = Listener::open().map_err(ServeError::Listen)?;
    let line = handshake::line(socket::NETWORK, listener.address(), &certificate);
    writeln!(io::stdout(), "{line}")
        .and_then(|()| io::stdout().flush())
        .map_err(ServeError::Handshake)?;
    run(provider, listener, acceptor, lifetime).await
}

async fn run(
    provider: impl Provider,
    listener: Listener,
    acceptor: TlsAcceptor,
    lifetime: Lifetime,
) -> Result<(), ServeError> {
    let provider = ProviderServer::new(Service::new(provider, lifetime.clone()))
        .max_decoding_message_size(MAX_MESSAGE_BYTES)
        .max_encoding_message_size(MAX_MESSAGE_BYTES);
    let server = tonic::transport::Server::builder()
        .add_service(provider)
        .add_service(GrpcControllerServer::new(Control(lifetime.clone())))
        .add_service(GrpcStdioServer::new(Control(lifetime.clone())))
        .serve_with_incoming(connection::authenticated(
            listener,
            acceptor,
            lifetime.clone(),
        ));
    tokio::select! {
        result = server => Ok(result?),
        () = lifetime.ended() => Ok(()),
    }
}
