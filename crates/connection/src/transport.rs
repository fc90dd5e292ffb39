//! Builds the HTTP clients.
//!
//! kube's own builder is not used: it cannot set socket options, and it would run exec plugins itself.

use std::convert::Infallible;
use std::future;
use std::sync::Arc;
use std::time::Duration;

use http::header::USER_AGENT;
use http::{HeaderValue, Request, Uri};
use http_body_util::Either;
use hyper_rustls::{
    DefaultServerNameResolver, FixedServerNameResolver, HttpsConnector, ResolveServerName,
};
use hyper_timeout::TimeoutConnector;
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::proxy::{SocksV5, Tunnel};
use hyper_util::client::legacy::connect::{Connect, Connection, HttpConnector};
use hyper_util::rt::{TokioExecutor, TokioTimer};
use kube::client::{Body, ConfigExt};
use tower::{BoxError, Layer, Service, ServiceBuilder, ServiceExt, service_fn};

use crate::Settings;
use crate::dials::Dials;
use crate::endpoint::{Endpoint, Trust, is_https};
use crate::error::SendError;
use crate::failure::AtProxy;
use crate::http1::PinnedConnector;
use crate::multiplexer::Multiplexer;
use crate::pin::{PinCheck, Pins};
use crate::profile::{Identity, User};
use crate::source::Sourced;
use crate::tls;

const PRODUCT: &str = concat!("terraform-provider-teardown/", env!("CARGO_PKG_VERSION"));
/// For the dial, the proxy and the TLS handshake together.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Keeps NAT gateways and load balancers from dropping a quiet watch, and notices when one has.
const KEEPALIVE: Duration = Duration::from_secs(15);

/// Two ways to one address.
#[derive(Clone)]
pub(super) struct Clients {
    /// To whichever cluster is there.
    pub any: kube::Client,
    pub pinned: kube::Client,
    /// The HTTP/1.1 connections that `pinned` is opening.
    pub dials: Arc<Dials>,
    pub multiplexer: Option<Arc<Multiplexer>>,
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
pub(super) fn anonymous(endpoint: &Endpoint) -> Result<kube::Client, BoxError> {
    let mut endpoint = endpoint.clone();
    // It makes one request.
    endpoint.offers_http2 = false;
    Ok(build(&endpoint, &User::default(), None, &Pins::default())?.any)
}

fn build(
    endpoint: &Endpoint,
    user: &User,
    identity: Option<&Identity>,
    pins: &Pins,
) -> Result<Clients, BoxError> {
    let config = config(endpoint, user);
    let mut tls = config.rustls_client_config()?;
    if let Trust::Authorities { certificates, .. } = &endpoint.trust {
        let authorities = tls::Authorities::new(&tls, certificates)?;
        tls.dangerous()
            .set_certificate_verifier(Arc::new(authorities));
    }
    if let Some(identity) = identity {
        tls::present(&mut tls, identity)?;
    }
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    tcp.set_keepalive(Some(KEEPALIVE));
    tcp.set_keepalive_interval(Some(KEEPALIVE));
    tcp.set_keepalive_retries(Some(3));
    let Some(Sourced { value: proxy, .. }) = &endpoint.proxy else {
        return over(&config, &tls, tcp, endpoint, pins);
    };
    let address = proxy.uri().clone();
    if matches!(address.scheme_str(), Some("socks5" | "socks5h")) {
        let mut socks = SocksV5::new(with_socks_port(address), tcp);
        if let Some((user, password)) = proxy.raw_auth() {
            socks = socks.with_auth(user.into(), password.into());
        }
        return over(&config, &tls, socks, endpoint, pins);
    }
    let to_proxy =
        trusting(&address, &endpoint.trust).rustls_https_connector_with_connector(tcp)?;
    let mut tunnel = Tunnel::new(address, to_proxy.map_err(AtProxy));
    if let Some(authorization) = proxy.basic_auth() {
        tunnel = tunnel.with_auth(authorization.clone());
    }
    over(&config, &tls, tunnel, endpoint, pins)
}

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

fn config(endpoint: &Endpoint, user: &User) -> kube::Config {
    let mut config = trusting(&endpoint.url, &endpoint.trust);
    config.tls_server_name = endpoint.tls_server_name.clone();
    config.headers = vec![(USER_AGENT, HeaderValue::from_static(PRODUCT))];
    let auth = &mut config.auth_info;
    let impersonation = user.impersonation.clone();
    auth.impersonate = impersonation.user.filter(|user| !user.is_empty());
    auth.impersonate_uid = impersonation.uid.filter(|uid| !uid.is_empty());
    auth.impersonate_groups = impersonation.groups;
    auth.impersonate_user_extra = impersonation.extra.map(|extra| extra.into_iter().collect());
    config
}

fn over<C>(
    config: &kube::Config,
    tls: &rustls::ClientConfig,
    connector: C,
    endpoint: &Endpoint,
    pins: &Pins,
) -> Result<Clients, BoxError>
where
    C: Service<Uri> + Clone + Send + Sync + 'static,
    C::Response: Connection + hyper::rt::Read + hyper::rt::Write + Send + Unpin + 'static,
    C::Future: Send + 'static,
    C::Error: Into<BoxError>,
{
    let names = server_names(config);
    let offering = |protocols: &[&[u8]]| {
        let mut tls = tls.clone();
        tls.alpn_protocols = protocols.iter().map(|it| it.to_vec()).collect();
        let secured = HttpsConnector::new(connector.clone(), tls, false, names.clone());
        let mut connector = TimeoutConnector::new(secured);
        connector.set_connect_timeout(Some(CONNECT_TIMEOUT));
        connector
    };
    let echo = service_fn(|request: Request<()>| future::ready(Ok::<_, Infallible>(request)));
    let Ok(sample) = config
        .extra_headers_layer()?
        .layer(echo)
        .call(Request::new(()))
        .into_inner();
    let check = PinCheck {
        pins: pins.clone(),
        server: config.cluster_url.clone(),
        headers: sample.headers().clone(),
    };
    let multiplexer = (endpoint.offers_http2)
        .then(|| Multiplexer::new(offering(&[b"h2", b"http/1.1"]), check.clone()))
        .map(Arc::new);
    let dials = Arc::<Dials>::default();
    let pinned = PinnedConnector {
        dials: dials.clone(),
        connector: offering(&[]),
        check,
    };
    Ok(Clients {
        any: client(config, multiplexer.clone(), offering(&[]), false)?,
        pinned: client(config, multiplexer.clone(), pinned, true)?,
        dials,
        multiplexer,
    })
}

fn server_names(config: &kube::Config) -> Arc<dyn ResolveServerName + Send + Sync> {
    // An invalid name was refused with the other settings.
    match (config.tls_server_name.clone()).and_then(|it| it.try_into().ok()) {
        Some(name) => Arc::new(FixedServerNameResolver::new(name)),
        None => Arc::new(DefaultServerNameResolver::default()),
    }
}

fn client(
    config: &kube::Config,
    multiplexer: Option<Arc<Multiplexer>>,
    http1: impl Connect + Clone + Send + Sync + 'static,
    needs_pin: bool,
) -> Result<kube::Client, kube::Error> {
    let pool: Client<_, Body> = Client::builder(TokioExecutor::new())
        .pool_timer(TokioTimer::new())
        .build(http1);
    let send = move |request: Request<Body>| {
        let (multiplexer, pool) = (multiplexer.clone(), pool.clone());
        async move {
            let (head, body) = request.into_parts();
            let request = Request::from_parts(head, body.collect_bytes().await?);
            if let Some(multiplexer) = multiplexer
                && let Some(response) = multiplexer.send(&request, needs_pin).await?
            {
                return Ok::<_, BoxError>(response.map(Either::Left));
            }
            Ok(pool
                .request(request.map(Body::from))
                .await?
                .map(Either::Right))
        }
    };
    let service = ServiceBuilder::new()
        .layer(config.base_uri_layer())
        .layer(config.extra_headers_layer()?)
        .service_fn(send);
    Ok(kube::Client::new(service, "default"))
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
