//! Sorts and words the failures of the HTTP client.

use std::error::Error;
use std::io;

use http::Response;
use kube::client::Body;
use tower::BoxError;

use crate::endpoint::{Endpoint, Trust};
use crate::error::SendError;
use crate::pin::Rejection;
use crate::source::Sourced;

const ENDED_HANDSHAKE: &str = ". The server ended the handshake; check the client certificate";

/// A failure on the way to the proxy, before the server had any part in it.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(super) struct AtProxy(#[source] pub BoxError);

/// Tells a server that is not there from one that is there and refuses, or is not the one we trust.
/// If the check of a new connection got an ordinary failure, gives that as the reply.
pub(super) fn classify(
    error: &kube::Error,
    endpoint: &Endpoint,
) -> Result<Response<Body>, SendError> {
    let mut target = endpoint.server();
    if let Some(proxy) = &endpoint.proxy {
        target += &format!(
            " through the proxy {} ({})",
            proxy.value.uri(),
            proxy.origin
        );
    }
    let mut cause: &(dyn Error + 'static) = error;
    let mut failed_proxy = None;
    while let Some(deeper) = cause_of(cause) {
        cause = deeper;
        if cause.is::<AtProxy>() {
            failed_proxy = endpoint.proxy.as_ref();
        }
        if let Some(tls) = cause.downcast_ref::<rustls::Error>() {
            if let Some(Sourced { value, origin }) = failed_proxy {
                return Err(SendError::Tls(format!(
                    "TLS with the proxy {} ({origin}) failed: {tls}{}",
                    value.uri(),
                    proxy_advice(tls, &endpoint.trust)
                )));
            }
            let advice = tls_advice(tls, &endpoint.trust);
            return Err(SendError::Tls(format!(
                "TLS with {target} failed: {tls}{advice}"
            )));
        }
        // h2 keeps only the kind and the text of rustls's error.
        if let Some(tls) = (cause.downcast_ref().and_then(h2::Error::get_io))
            .filter(|it| it.kind() == io::ErrorKind::InvalidData)
        {
            return Err(SendError::Tls(format!(
                "TLS with {target} failed: {tls}{ENDED_HANDSHAKE}"
            )));
        }
        match cause.downcast_ref() {
            Some(Rejection::Reply(reply)) => return Ok(Response::clone(reply).map(Body::from)),
            Some(Rejection::OtherCluster(what)) => {
                return Err(SendError::Tls(format!(
                    "{target} now leads to {what}. Nothing was sent there"
                )));
            }
            None => {}
        }
    }
    let cause = cause.to_string();
    // hyper-util keeps the types of its proxy errors private.
    let refusals = [
        "proxy authorization required",
        "credentials not accepted",
        "authentication",
    ];
    if endpoint.proxy.is_some() && refusals.iter().any(|refusal| cause.contains(refusal)) {
        return Err(SendError::Credentials(format!(
            "no access to {target}: {cause}"
        )));
    }
    Err(SendError::Unreachable(format!(
        "cannot reach {target}: {cause}"
    )))
}

pub(super) fn root_cause<'a>(error: &'a (dyn Error + 'static)) -> &'a (dyn Error + 'static) {
    cause_of(error).map_or(error, root_cause)
}

/// `io::Error::source` skips the error that it wraps.
fn cause_of<'a>(error: &'a (dyn Error + 'static)) -> Option<&'a (dyn Error + 'static)> {
    match error.downcast_ref::<io::Error>() {
        Some(error) => error.get_ref().map(|inner| inner as _),
        None => error.source(),
    }
}

fn proxy_advice(error: &rustls::Error, trust: &Trust) -> String {
    use rustls::{CertificateError::UnknownIssuer, Error::InvalidCertificate};
    match (error, trust) {
        (InvalidCertificate(UnknownIssuer), Trust::Authorities { pem, .. }) => {
            format!(". Add the proxy's authority to {}", pem.origin)
        }
        _ => String::new(),
    }
}

fn tls_advice(error: &rustls::Error, trust: &Trust) -> String {
    use rustls::{
        CertificateError::{NotValidForName, NotValidForNameContext},
        Error::{AlertReceived, InvalidCertificate},
    };
    match (error, trust) {
        (InvalidCertificate(NotValidForName | NotValidForNameContext { .. }), _) => {
            ". Set `tls_server_name` to a name that the certificate has".into()
        }
        (InvalidCertificate(_), Trust::Authorities { pem, .. }) => {
            format!(
                ". Check {}: another cluster may have this address now",
                pem.origin
            )
        }
        (InvalidCertificate(_), _) => {
            ". Set `cluster_ca_certificate` to the cluster's authority".into()
        }
        (AlertReceived(_), _) => ENDED_HANDSHAKE.into(),
        _ => String::new(),
    }
}
