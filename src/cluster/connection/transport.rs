//! Builds the pooled HTTP client, and sorts its failures.
//!
//! kube's own builder is not used: it cannot set socket options, and it would run exec plugins itself.

use std::{convert::Infallible, error::Error, future, io, sync::Arc, time::Duration};

use base64::{Engine, prelude::BASE64_STANDARD};
use http::{HeaderValue, Request, Response, Uri, header::USER_AGENT};
use hyper_timeout::TimeoutConnector;
use hyper_util::{
    client::legacy::{
        Client,
        connect::{
            Connect, Connection, HttpConnector,
            proxy::{SocksV5, Tunnel},
        },
    },
    rt::{TokioExecutor, TokioTimer},
};
use kube::client::{Body, ConfigExt};
use tower::{BoxError, Layer, Service, ServiceBuilder, ServiceExt, service_fn};

use super::{
    SendError, Settings,
    credential::Identity,
    dials::Dials,
    endpoint::{Endpoint, Trust, is_https},
    pin::{PinnedConnector, Pins, Rejection},
    profile::User,
    source::Sourced,
};

const PRODUCT: &str = concat!("terraform-provider-teardown/", env!("CARGO_PKG_VERSION"));
/// For the dial, the proxy and the TLS handshake together.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Keeps NAT gateways and load balancers from dropping a quiet watch, and notices when one has.
const KEEPALIVE: Duration = Duration::from_secs(15);

/// Two pools of connections to one address.
#[derive(Clone)]
pub(super) struct Clients {
    /// To whichever cluster is there.
    pub any: kube::Client,
    pub pinned: kube::Client,
    /// Of `pinned`.
    pub dials: Arc<Dials>,
}

pub(super) fn clients(
    settings: &Settings,
    identity: Option<&Sourced<Identity>>,
    pins: &Pins,
) -> Result<Clients, SendError> {
    let Settings { endpoint, user, .. } = settings;
    build(endpoint, user, identity.map(|identity| &identity.value), pins).map_err(|error| match identity {
        Some(identity) if build(endpoint, user, None, pins).is_ok() => SendError::Credentials(format!(
            "cannot use the client certificate from {}: it needs a PEM certificate and the matching, unencrypted PEM key",
            identity.origin
        )),
        _ => SendError::Tls(format!("cannot set up the connection: {error}")),
    })
}

/// A client for another server than the cluster's, which carries nothing of who we are.
pub(super) fn anonymous(endpoint: &Endpoint) -> Result<kube::Client, kube::Error> {
    Ok(build(endpoint, &User::default(), None, &Pins::default())?.any)
}

fn build(
    endpoint: &Endpoint,
    user: &User,
    identity: Option<&Identity>,
    pins: &Pins,
) -> Result<Clients, kube::Error> {
    let config = config(endpoint, user, identity);
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    tcp.set_keepalive(Some(KEEPALIVE));
    tcp.set_keepalive_interval(Some(KEEPALIVE));
    tcp.set_keepalive_retries(Some(3));
    let Some(Sourced { value: proxy, .. }) = &endpoint.proxy else {
        return over(&config, tcp, pins);
    };
    let address = proxy.uri().clone();
    if matches!(address.scheme_str(), Some("socks5" | "socks5h")) {
        let mut socks = SocksV5::new(with_socks_port(address), tcp);
        if let Some((user, password)) = proxy.raw_auth() {
            socks = socks.with_auth(user.into(), password.into());
        }
        return over(&config, socks, pins);
    }
    let to_proxy =
        trusting(&address, &endpoint.trust).rustls_https_connector_with_connector(tcp)?;
    let mut tunnel = Tunnel::new(address, to_proxy.map_err(AtProxy));
    if let Some(authorization) = proxy.basic_auth() {
        tunnel = tunnel.with_auth(authorization.clone());
    }
    over(&config, tunnel, pins)
}

/// A failure on the way to the proxy, before the server had any part in it.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct AtProxy(#[source] BoxError);

/// The connector would dial port 80.
fn with_socks_port(proxy: Uri) -> Uri {
    match (proxy.host(), proxy.port()) {
        (Some(host), None) => format!("socks5://{host}:1080").parse().unwrap_or(proxy),
        _ => proxy,
    }
}

fn trusting(url: &Uri, trust: &Trust) -> kube::Config {
    let mut config = kube::Config::new(url.clone());
    config.accept_invalid_certs = matches!(trust, Trust::Anyone);
    config.root_cert = match trust {
        Trust::Authorities { certificates, .. } => Some(certificates.clone()),
        Trust::System if is_https(url) => None,
        // `None` would load the system's roots, which is slow, and fails where there are none.
        Trust::System | Trust::Anyone => Some(Vec::new()),
    };
    config
}

fn config(endpoint: &Endpoint, user: &User, identity: Option<&Identity>) -> kube::Config {
    let mut config = trusting(&endpoint.url, &endpoint.trust);
    config.tls_server_name = endpoint.tls_server_name.clone();
    config.headers = vec![(USER_AGENT, HeaderValue::from_static(PRODUCT))];
    let auth = &mut config.auth_info;
    let impersonation = user.impersonation.clone();
    auth.impersonate = impersonation.user.filter(|user| !user.is_empty());
    auth.impersonate_uid = impersonation.uid.filter(|uid| !uid.is_empty());
    auth.impersonate_groups = impersonation.groups;
    auth.impersonate_user_extra = impersonation.extra.map(|extra| extra.into_iter().collect());
    if let Some(Identity { certificate, key }) = identity {
        let encode = |pem| BASE64_STANDARD.encode(format!("{pem}\n"));
        auth.client_certificate_data = Some(encode(certificate));
        auth.client_key_data = Some(encode(key).into());
    }
    config
}

fn over<C>(config: &kube::Config, connector: C, pins: &Pins) -> Result<Clients, kube::Error>
where
    C: Service<Uri> + Clone + Send + Sync + 'static,
    C::Response: Connection + hyper::rt::Read + hyper::rt::Write + Send + Unpin + 'static,
    C::Future: Send + 'static,
    C::Error: Into<BoxError>,
{
    let mut connector =
        TimeoutConnector::new(config.rustls_https_connector_with_connector(connector)?);
    connector.set_connect_timeout(Some(CONNECT_TIMEOUT));
    let echo = service_fn(|request: Request<()>| future::ready(Ok::<_, Infallible>(request)));
    let Ok(sample) = config
        .extra_headers_layer()?
        .layer(echo)
        .call(Request::new(()))
        .into_inner();
    let dials = Arc::<Dials>::default();
    let pinned = PinnedConnector {
        dials: dials.clone(),
        connector: connector.clone(),
        pins: pins.clone(),
        path_prefix: config.cluster_url.path().trim_end_matches('/').into(),
        headers: sample.headers().clone(),
    };
    Ok(Clients {
        any: pooled(config, connector)?,
        pinned: pooled(config, pinned)?,
        dials,
    })
}

fn pooled(
    config: &kube::Config,
    connector: impl Connect + Clone + Send + Sync + 'static,
) -> Result<kube::Client, kube::Error> {
    let pool: Client<_, Body> = Client::builder(TokioExecutor::new())
        .pool_timer(TokioTimer::new())
        .build(connector);
    let service = ServiceBuilder::new()
        .layer(config.base_uri_layer())
        .layer(config.extra_headers_layer()?)
        .service(pool);
    Ok(kube::Client::new(service, "default"))
}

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
        (AlertReceived(_), _) => {
            ". The server ended the handshake; check the client certificate".into()
        }
        _ => String::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_socks_proxy_without_a_port_is_at_1080() {
        for (given, dialled) in [
            ("socks5://bastion", "bastion:1080"),
            ("socks5h://[::1]", "[::1]:1080"),
            ("socks5://bastion:9050", "bastion:9050"),
        ] {
            let address = with_socks_port(given.parse().unwrap());
            assert_eq!(address.authority().unwrap(), dialled);
        }
    }
}
