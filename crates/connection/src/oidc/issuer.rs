//! Trades a refresh token for new tokens: OpenID Connect discovery, then section 6 of RFC 6749.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE};
use http::request::Builder;
use http::{Request, StatusCode, Uri};
use http_body_util::{BodyExt, Limited};
use serde_json::Value;

use crate::endpoint::Endpoint;
use crate::error::RefreshError;
use crate::failure::root_cause;
use crate::profile::{Login, Profile, Tokens};
use crate::source::Sourced;
use crate::transport;

const LARGEST_REPLY: usize = 1 << 20;
const ERROR_CODES: [&str; 6] = [
    "invalid_request",
    "invalid_client",
    "invalid_grant",
    "invalid_scope",
    "unauthorized_client",
    "unsupported_grant_type",
];

pub(super) async fn refresh(login: &Login, token: &str) -> Result<Tokens, RefreshError> {
    let issuer = login.issuer.trim_end_matches('/');
    let discovery = format!("{issuer}/.well-known/openid-configuration");
    let discovery = Target::new(login, &discovery, "`idp-issuer-url`")?;
    let (status, metadata) = discovery.ask(Request::builder(), String::new()).await?;
    let url = text(&metadata, "token_endpoint").filter(|_| status.is_success());
    let url = url.ok_or(RefreshError::Discovery(status.as_u16()))?;
    let target = Target::new(login, &url, "the issuer's `token_endpoint`")?;

    let (status, reply) = redeem(&target, login, token).await?;
    if !status.is_success() || text(&reply, "error").is_some() {
        let code = ERROR_CODES.into_iter().find(|code| reply["error"] == *code);
        return Err(RefreshError::Refused {
            status: status.as_u16(),
            code: code.unwrap_or("no standard error code"),
        });
    }
    Ok(Tokens {
        id: text(&reply, "id_token"),
        refresh: text(&reply, "refresh_token").unwrap_or_else(|| token.to_owned()),
    })
}

/// Issuers want the client's name in a header or in the form. Like client-go, this tries both.
async fn redeem(
    target: &Target,
    login: &Login,
    token: &str,
) -> Result<(StatusCode, Value), RefreshError> {
    let encode = |text: &str| form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>();
    let id = encode(&login.client_id);
    let secret = encode(login.client_secret.as_deref().unwrap_or_default());
    let post = || Request::post("/").header(CONTENT_TYPE, "application/x-www-form-urlencoded");
    let mut form = format!("grant_type=refresh_token&refresh_token={}", encode(token));
    let basic = format!("Basic {}", BASE64_STANDARD.encode(format!("{id}:{secret}")));
    let first = target
        .ask(post().header(AUTHORIZATION, basic), form.clone())
        .await?;
    if !first.0.is_client_error() {
        return Ok(first);
    }
    form += &format!("&client_id={id}");
    if !secret.is_empty() {
        form += &format!("&client_secret={secret}");
    }
    let second = target.ask(post(), form).await?;
    // A refusal of the form itself would hide why the token was refused.
    let first_says_more = !second.0.is_success() && first.1["error"] == "invalid_grant";
    Ok(if first_says_more { first } else { second })
}

fn text(reply: &Value, field: &str) -> Option<String> {
    let text = reply[field].as_str().filter(|text| !text.is_empty());
    text.map(str::to_owned)
}

/// One of the issuer's URLs. None of the cluster's settings apply to it.
struct Target {
    endpoint: Endpoint,
    path: String,
}

impl Target {
    fn new(login: &Login, url: &str, name: &'static str) -> Result<Self, RefreshError> {
        let url: Uri = url.parse().map_err(|_| RefreshError::NotHttps(name))?;
        let (Some(scheme), Some(host), Some(path)) =
            (url.scheme(), url.authority(), url.path_and_query())
        else {
            return Err(RefreshError::NotHttps(name));
        };
        let profile = Profile {
            authority: login.authority.clone(),
            ..Profile::default()
        };
        let server = Sourced::new(format!("{scheme}://{host}"), name);
        let env = |name: &str| login.proxy_variables.get(name).cloned();
        let endpoint = Endpoint::resolve(&server, &profile, &env)
            .map_err(|error| RefreshError::Route(error.to_string()))?;
        match endpoint.is_private() {
            true => Ok(Self {
                endpoint,
                path: path.to_string(),
            }),
            false => Err(RefreshError::NotHttps(name)),
        }
    }

    async fn ask(
        &self,
        request: Builder,
        body: String,
    ) -> Result<(StatusCode, Value), RefreshError> {
        let exchange = async {
            let request = request.uri(&self.path).header(ACCEPT, "application/json");
            let request = request.body(body.into_bytes().into())?;
            let reply = transport::anonymous(&self.endpoint)?.send(request).await?;
            let status = reply.status();
            let body = Limited::new(reply.into_body(), LARGEST_REPLY)
                .collect()
                .await?;
            Ok((
                status,
                serde_json::from_slice(&body.to_bytes()).unwrap_or_default(),
            ))
        };
        exchange.await.map_err(|error: tower::BoxError| {
            let (server, cause) = (self.endpoint.server(), root_cause(&*error));
            let advice = match cause.is::<rustls::Error>() {
                true => ". Check `idp-certificate-authority`",
                false => "",
            };
            RefreshError::Route(format!(
                "cannot reach the issuer at {server}: {cause}{advice}"
            ))
        })
    }
}
