//! Where the API server is, how it is recognised, and the way there.

use std::collections::BTreeMap;
use std::net::IpAddr;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http::Uri;
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName};
use serde_json::{Value, json};

use crate::SettingsError;
use crate::profile::Profile;
use crate::source::{Env, Material, Sourced, variable};

/// As in client-go, any value counts.
const DISABLE_HTTP2: &str = "DISABLE_HTTP2";

#[derive(Clone)]
pub(super) struct Endpoint {
    pub url: Uri,
    pub trust: Trust,
    pub tls_server_name: Option<String>,
    pub proxy: Option<Sourced<Intercept>>,
    pub offers_http2: bool,
    exec_extension: Option<Value>,
}

/// Whose word is taken for the server's identity.
#[derive(Clone)]
pub(super) enum Trust {
    System,
    Anyone,
    Authorities {
        pem: Sourced<String>,
        certificates: Vec<Vec<u8>>,
    },
}

impl Endpoint {
    pub fn resolve(
        server: &Sourced<String>,
        profile: &Profile,
        env: Env,
    ) -> Result<Self, SettingsError> {
        let trust = match (&profile.authority, &profile.insecure) {
            (Some(authority), Some(insecure)) => {
                let problem = format!(
                    "and {} cannot be used together; remove one",
                    authority.origin
                );
                return Err(SettingsError::invalid(insecure, problem));
            }
            (Some(authority), None) => authorities(authority)?,
            (None, Some(_)) => Trust::Anyone,
            (None, None) => Trust::System,
        };
        if let Some(name) = &profile.tls_server_name
            && ServerName::try_from(name.value.as_str()).is_err()
        {
            return Err(SettingsError::invalid(
                &name.origin,
                "is not a host name or an IP address",
            ));
        }
        let implies_tls = !matches!(trust, Trust::System)
            || profile.user.has_static_credential()
            || profile.user.exec.is_some();
        let url = server_url(server, if implies_tls { "https" } else { "http" })?;
        Ok(Self {
            proxy: proxy(&url, profile.proxy.clone(), env)?,
            offers_http2: is_https(&url) && variable(env, DISABLE_HTTP2).is_none(),
            url,
            trust,
            tls_server_name: profile.tls_server_name.clone().map(|name| name.value),
            exec_extension: profile.exec_extension.clone(),
        })
    }

    pub fn server(&self) -> String {
        self.url.to_string().trim_end_matches('/').to_owned()
    }

    /// Whether credentials can be sent without crossing a network in clear text.
    pub fn is_private(&self) -> bool {
        is_https(&self.url) || (is_loopback(&self.url) && self.proxy.is_none())
    }

    /// The `spec.cluster` of an `ExecCredential`.
    pub fn describe_to_plugin(&self) -> Value {
        let mut cluster = json!({ "server": self.server(), "config": self.exec_extension });
        match &self.trust {
            Trust::System => {}
            Trust::Anyone => cluster["insecure-skip-tls-verify"] = true.into(),
            Trust::Authorities { pem, .. } => {
                cluster["certificate-authority-data"] = BASE64_STANDARD.encode(&pem.value).into();
            }
        }
        if let Some(name) = &self.tls_server_name {
            cluster["tls-server-name"] = name.as_str().into();
        }
        if let Some(proxy) = &self.proxy {
            cluster["proxy-url"] = proxy.value.uri().to_string().into();
        }
        cluster
    }
}

pub(super) fn is_https(url: &Uri) -> bool {
    url.scheme_str() == Some("https")
}

fn is_loopback(url: &Uri) -> bool {
    let host = url.host().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost"
        || host
            .parse()
            .is_ok_and(|address: IpAddr| address.is_loopback())
}

fn server_url(server: &Sourced<String>, default_scheme: &str) -> Result<Uri, SettingsError> {
    let text = server.value.trim();
    let url = match text.contains("://") {
        true => text.parse(),
        false => format!("{default_scheme}://{text}").parse(),
    };
    let is_server = |url: &Uri| {
        let host = url.host().unwrap_or_default();
        // This leaves out a user name, and a port that is no number, which would be taken for 443.
        let plain_authority = url.authority().is_some_and(|authority| {
            authority.as_str() == host
                || (authority.port().is_some() && !authority.as_str().contains('@'))
        });
        matches!(url.scheme_str(), Some("http" | "https"))
            && !host.is_empty()
            && plain_authority
            && url.query().is_none()
    };
    url.ok().filter(is_server).ok_or_else(|| {
        SettingsError::invalid(
            &server.origin,
            "must look like https://host:6443 or host:6443",
        )
    })
}

fn authorities(source: &Sourced<Material>) -> Result<Trust, SettingsError> {
    let pem = source.read().map_err(SettingsError::Invalid)?;
    let certificates: Vec<_> = CertificateDer::pem_slice_iter(pem.as_bytes())
        .flatten()
        .filter(|certificate| {
            rustls::RootCertStore::empty()
                .add(certificate.clone())
                .is_ok()
        })
        .map(|certificate| certificate.to_vec())
        .collect();
    if certificates.is_empty() {
        let problem = "holds no PEM certificate; if it is base64, decode it first";
        return Err(SettingsError::invalid(&source.origin, problem));
    }
    Ok(Trust::Authorities {
        pem: Sourced::new(pem, &source.origin),
        certificates,
    })
}

/// What [`Endpoint::resolve`] reads of the environment to find a proxy.
pub(super) fn proxy_variables(env: Env) -> BTreeMap<String, String> {
    ["HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY"]
        .into_iter()
        .flat_map(|name| [name.to_owned(), name.to_lowercase()])
        .filter_map(|name| env(&name).map(|value| (name, value)))
        .collect()
}

/// A configured proxy always applies. The environment's skips `NO_PROXY` and loopback, as in Go.
fn proxy(
    server: &Uri,
    configured: Option<Sourced<String>>,
    env: Env,
) -> Result<Option<Sourced<Intercept>>, SettingsError> {
    let either_case =
        |name: &str| variable(env, name).or_else(|| variable(env, &name.to_lowercase()));
    let (url, exceptions) = match configured {
        Some(url) => (Some(url), None),
        None if is_loopback(server) => (None, None),
        None if is_https(server) => (either_case("HTTPS_PROXY"), either_case("NO_PROXY")),
        None => (either_case("HTTP_PROXY"), either_case("NO_PROXY")),
    };
    let Some(url) = url else { return Ok(None) };
    if exceptions.is_some_and(|exceptions| is_excepted(server, &exceptions.value)) {
        return Ok(None);
    }
    let proxy = Matcher::builder()
        .all(url.value.trim())
        .build()
        .intercept(server);
    let supported = |proxy: &Intercept| {
        matches!(
            proxy.uri().scheme_str(),
            Some("http" | "https" | "socks5" | "socks5h")
        )
    };
    match proxy.filter(supported) {
        Some(proxy) => Ok(Some(Sourced::new(proxy, url.origin))),
        None => Err(SettingsError::invalid(
            url.origin,
            "must be an http, https or socks5 URL",
        )),
    }
}

fn is_excepted(server: &Uri, no_proxy: &str) -> bool {
    // The matcher lacks Go's `host:port` and `*.domain` entries, and `*` for addresses.
    let port = format!(
        ":{}",
        server
            .port_u16()
            .unwrap_or(if is_https(server) { 443 } else { 80 })
    );
    no_proxy.split(',').map(str::trim).any(|entry| {
        let host = entry
            .strip_suffix(&port)
            .unwrap_or(entry)
            .trim_start_matches('*');
        let matcher = Matcher::builder().all("http://proxy").no(host).build();
        entry == "*" || matcher.intercept(server).is_none()
    })
}
