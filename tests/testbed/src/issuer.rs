//! An OpenID Connect issuer whose refresh tokens work once.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use anyhow::{Result, anyhow};
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use bytes::Bytes;
use http::{Request, Response};
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper_util::rt::TokioIo;
use ring::rand::SystemRandom;
use ring::signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair, KeyPair};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::task::{JoinHandle, JoinSet};

use crate::{Authority, Cluster, Scratch, Timestamp, User, eventually, https, runtime, unique};

const CLIENT_ID: &str = "kubectl";
const CLIENT_SECRET: &str = "s3cret&more";
const ENCODED_LOGIN: &str = "kubectl:s3cret%26more";

/// Where an issuer wants the client's name and secret.
#[derive(Clone, Copy, PartialEq)]
pub enum ClientLogin {
    /// In the `Authorization` header.
    Header,
    /// In the form.
    Form,
}

/// An issuer on loopback, with an authority of its own. Its users have every right.
pub struct Issuer {
    state: Arc<State>,
    authority: Authority,
    files: Scratch,
    server: JoinHandle<()>,
}

struct State {
    url: String,
    key: EcdsaKeyPair,
    /// By the refresh token that is good for each now.
    sessions: Mutex<HashMap<String, Session>>,
}

struct Session {
    user: String,
    client_login: ClientLogin,
    refreshes: usize,
}

impl Issuer {
    /// Starts listening.
    pub fn start() -> Result<Self> {
        let listener = runtime().block_on(TcpListener::bind("127.0.0.1:0"))?;
        let authority = Authority::new()?;
        let acceptor = https::acceptor(&authority.server(&["127.0.0.1"])?)?;
        let key = rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)?.serialize_der();
        let key =
            EcdsaKeyPair::from_pkcs8(&ECDSA_P256_SHA256_FIXED_SIGNING, &key, &SystemRandom::new());
        let state = Arc::new(State {
            url: format!("https://{}/realm", listener.local_addr()?),
            key: key.map_err(|error| anyhow!("{error}"))?,
            sessions: Mutex::default(),
        });
        let shared = state.clone();
        let server = runtime().spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((stream, _)) = listener.accept().await {
                let (acceptor, state) = (acceptor.clone(), shared.clone());
                connections.spawn(async move {
                    let stream = TokioIo::new(acceptor.accept(stream).await?);
                    let service = hyper::service::service_fn(|request| state.answer(request));
                    anyhow::Ok(
                        http1::Builder::new()
                            .serve_connection(stream, service)
                            .await?,
                    )
                });
            }
        });
        Ok(Self {
            state,
            authority,
            files: Scratch::new("issuer")?,
            server,
        })
    }

    /// Starts a cluster, and waits until it accepts this issuer's tokens.
    pub fn cluster(&self) -> Result<Cluster> {
        let authority = self.files.write("ca.crt", self.authority.pem())?;
        let cluster = Cluster::builder()
            .without_controller_manager()
            .api_server_flag(&format!("--oidc-issuer-url={}", self.state.url))
            .api_server_flag(&format!("--oidc-client-id={CLIENT_ID}"))
            .api_server_flag(&format!("--oidc-ca-file={}", authority.display()))
            .api_server_flag("--oidc-signing-algs=ES256")
            .api_server_flag("--oidc-username-prefix=-")
            .api_server_flag("--oidc-groups-claim=groups")
            .start()?;
        let (name, token) = ("first".into(), self.id_token("first", 3600)?);
        let api = cluster.api_as(&User { name, token })?;
        eventually("the server has the issuer's key", || {
            Ok(api.request("GET", "/api", None)?.status == 200)
        })?;
        Ok(cluster)
    }

    /// Its certificate authority.
    pub fn authority(&self) -> &Authority {
        &self.authority
    }

    /// A token that expires in `lifetime` seconds, which may be negative.
    pub fn id_token(&self, user: &str, lifetime: i64) -> Result<String> {
        self.state.id_token(user, lifetime)
    }

    /// The `config` of an `auth-provider` whose `id-token` has expired.
    pub fn log_in(&self, user: &str, client_login: ClientLogin) -> Result<Value> {
        let token = unique("refresh/secret+");
        let session = Session {
            user: user.into(),
            client_login,
            refreshes: 0,
        };
        self.state
            .sessions
            .lock()
            .unwrap()
            .insert(token.clone(), session);
        Ok(json!({
            "idp-issuer-url": self.state.url, "idp-certificate-authority-data": self.authority.bundle(),
            "client-id": CLIENT_ID, "client-secret": CLIENT_SECRET,
            "id-token": self.id_token(user, -60)?, "refresh-token": token,
        }))
    }

    /// The refresh token that is good for `user` now, and how many came before it.
    pub fn session(&self, user: &str) -> Option<(String, usize)> {
        let sessions = self.state.sessions.lock().unwrap();
        let (token, session) = sessions.iter().find(|(_, it)| it.user == user)?;
        Some((token.clone(), session.refreshes))
    }
}

impl Drop for Issuer {
    fn drop(&mut self) {
        self.server.abort();
    }
}

impl State {
    fn id_token(&self, user: &str, lifetime: i64) -> Result<String> {
        let expiry = Timestamp::now().as_second() + lifetime;
        let claims = json!({ "iss": self.url, "aud": CLIENT_ID, "sub": user, "groups": ["system:masters"], "exp": expiry });
        let parts = [json!({ "alg": "ES256" }), claims];
        let signed = parts
            .map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string()))
            .join(".");
        let signature = self.key.sign(&SystemRandom::new(), signed.as_bytes());
        let signature = signature.map_err(|error| anyhow!("{error}"))?;
        Ok(format!(
            "{signed}.{}",
            BASE64_URL_SAFE_NO_PAD.encode(signature)
        ))
    }

    async fn answer(&self, request: Request<Incoming>) -> Result<Response<Full<Bytes>>> {
        let (head, body) = request.into_parts();
        let body = body.collect().await?.to_bytes();
        let url = &self.url;
        let (status, reply) = match head.uri.to_string().as_str() {
            "/realm/.well-known/openid-configuration" => {
                let token = format!("{url}/token?policy=one");
                (
                    200,
                    json!({ "issuer": url, "jwks_uri": format!("{url}/keys"), "token_endpoint": token }),
                )
            }
            "/realm/keys" => {
                let (x, y) = self.key.public_key().as_ref()[1..].split_at(32);
                let [x, y] = [x, y].map(|it| BASE64_URL_SAFE_NO_PAD.encode(it));
                (
                    200,
                    json!({ "keys": [{ "kty": "EC", "crv": "P-256", "x": x, "y": y }] }),
                )
            }
            "/realm/token?policy=one" if head.method == "POST" => {
                self.refresh(&head.headers, &body)?
            }
            _ => (404, Value::Null),
        };
        let response = Response::builder()
            .status(status)
            .header("content-type", "application/json");
        Ok(response.body(reply.to_string().into())?)
    }

    fn refresh(&self, headers: &http::HeaderMap, body: &[u8]) -> Result<(u16, Value)> {
        let form: HashMap<_, _> = form_urlencoded::parse(body).collect();
        let field = |name: &str| form.get(name).map_or("", |it| it.as_ref());
        let basic = format!("Basic {}", BASE64_STANDARD.encode(ENCODED_LOGIN));
        let used = match headers.get("authorization") {
            Some(header) => (*header == basic).then_some(ClientLogin::Header),
            None => ((field("client_id"), field("client_secret")) == (CLIENT_ID, CLIENT_SECRET))
                .then_some(ClientLogin::Form),
        };
        let (token, mut sessions) = (field("refresh_token"), self.sessions.lock().unwrap());
        if sessions
            .get(token)
            .is_some_and(|it| Some(it.client_login) != used)
        {
            return Ok((401, json!({ "error": "invalid_client" })));
        }
        let Some(mut session) = sessions
            .remove(token)
            .filter(|_| field("grant_type") == "refresh_token")
        else {
            return Ok((
                400,
                json!({ "error": "invalid_grant", "error_description": format!("{token} is unknown") }),
            ));
        };
        let (id, next) = (
            self.id_token(&session.user, 3600)?,
            unique("refresh/secret+"),
        );
        session.refreshes += 1;
        sessions.insert(next.clone(), session);
        Ok((
            200,
            json!({ "access_token": "unused", "token_type": "Bearer", "id_token": id, "refresh_token": next }),
        ))
    }
}
