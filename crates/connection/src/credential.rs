//! What proves who we are: loading it, when to load it again, and what to say when it is refused.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http::HeaderValue;
use jiff::{SignedDuration, Timestamp};

use crate::Settings;
use crate::oidc::{self, jwt_expiry};
use crate::profile::{Identity, Login, User};
use crate::source::{Material, Sourced};

const FILE_LIFETIME: SignedDuration = SignedDuration::from_secs(60);
const EXPIRY_MARGIN: SignedDuration = SignedDuration::from_secs(60);
/// Keeps a plugin that hands out expired credentials from being run for every request.
const SHORTEST_USE: SignedDuration = SignedDuration::from_secs(1);

#[derive(Default)]
pub(super) struct Credential {
    pub authorization: Option<HeaderValue>,
    pub identity: Option<Sourced<Identity>>,
    pub renew_at: Option<Timestamp>,
    token_expiry: Option<Timestamp>,
}

impl Credential {
    pub async fn load(settings: &Settings) -> Result<Self, String> {
        if let Some(login) = &settings.user.oidc {
            return Self::read_aside(&settings.user)
                .await?
                .with_id_token(login)
                .await;
        }
        let Some(plugin) = &settings.user.exec else {
            return Self::read_aside(&settings.user).await;
        };
        let issued = plugin.run(settings).await?;
        let mut credential = match issued.token {
            Some(token) => Self::bearer(&token, &plugin.name())?,
            None => Self::default(),
        };
        credential.identity = (issued.client_certificate_data.zip(issued.client_key_data))
            .map(|(certificate, key)| Sourced::new(Identity { certificate, key }, plugin.name()));
        credential.renew_at = issued
            .expiration_timestamp
            .map(|expiry| renewal_time(Timestamp::now(), expiry));
        Ok(credential)
    }

    async fn with_id_token(self, login: &Login) -> Result<Self, String> {
        let origin = &login.origin;
        let token = (login.id_token().await)
            .map_err(|error| format!("cannot refresh the token of {origin}: {error}"))?;
        let bearer = Self::bearer(&token, origin)?;
        let due = bearer.token_expiry.map(|expiry| {
            let earliest = Timestamp::now() + SHORTEST_USE;
            expiry.max(earliest + oidc::EXPIRY_MARGIN) - oidc::EXPIRY_MARGIN
        });
        Ok(Self {
            identity: self.identity,
            renew_at: due.into_iter().chain(self.renew_at).min(),
            ..bearer
        })
    }

    /// A read that never ends, as of a FIFO or a dead mount, must not hold up a timeout or a stop.
    async fn read_aside(user: &User) -> Result<Self, String> {
        if !has_files(user) {
            return Self::read(user);
        }
        let user = user.clone();
        let read = tokio::task::spawn_blocking(move || Self::read(&user)).await;
        read.map_err(|_| "the credentials' files could not be read".to_owned())?
    }

    fn read(user: &User) -> Result<Self, String> {
        let mut credential = Self::default();
        if let Some(token) = &user.token {
            credential = Self::bearer(&token.read()?, &token.origin)?;
        } else if let Some(username) = &user.username {
            let password = user
                .password
                .as_ref()
                .map_or("", |password| &password.value);
            let pair = BASE64_STANDARD.encode(format!("{}:{password}", username.value));
            credential.authorization = secret_header(format!("Basic {pair}"));
        }
        if let (Some(certificate), Some(key)) = (&user.certificate, &user.key) {
            let origin = format!("{} and {}", certificate.origin, key.origin);
            let identity = Identity {
                certificate: certificate.read()?,
                key: key.read()?,
            };
            credential.identity = Some(Sourced::new(identity, origin));
        }
        credential.renew_at = has_files(user).then(|| Timestamp::now() + FILE_LIFETIME);
        Ok(credential)
    }

    fn bearer(token: &str, origin: &str) -> Result<Self, String> {
        let token = token.trim();
        let header = secret_header(format!("Bearer {token}"))
            .filter(|_| !token.is_empty())
            .ok_or_else(|| format!("the token from {origin} is empty or not a single line"))?;
        Ok(Self {
            authorization: Some(header),
            token_expiry: jwt_expiry(token),
            ..Self::default()
        })
    }

    /// Explains a final 401.
    pub fn refusal(&self, user: &User, now: Timestamp) -> String {
        let use_exec = "Use an `exec` plugin, which is run again whenever its token expires";
        let expired = self.token_expiry.filter(|expiry| *expiry <= now);
        if let Some(plugin) = &user.exec {
            format!(
                "{} was run again, and its new credential was refused too. Check which account it logs in to",
                plugin.name()
            )
        } else if let Some(login) = &user.oidc {
            format!(
                "it does not accept the token of {}. Check that the cluster trusts this issuer and client",
                login.origin
            )
        } else if let (Some(token), Some(expiry)) = (&user.token, expired) {
            format!(
                "the token from {} expired at {expiry}. {use_exec}",
                token.origin
            )
        } else if let Some(token) = &user.token {
            format!(
                "the token from {} has expired or is not valid for this cluster. {use_exec}",
                token.origin
            )
        } else if let Some(username) = &user.username {
            format!("it does not accept {} with this password", username.origin)
        } else if let Some(certificate) = &user.certificate {
            format!(
                "the certificate from {} has expired or is not signed for this cluster",
                certificate.origin
            )
        } else {
            "no credentials were sent. Set a token, a client certificate or `exec`, and use https"
                .into()
        }
    }
}

/// Whether loading again can give another credential.
pub(super) fn is_renewable(user: &User) -> bool {
    user.exec.is_some() || user.oidc.is_some() || has_files(user)
}

fn has_files(user: &User) -> bool {
    [&user.token, &user.certificate, &user.key]
        .into_iter()
        .flatten()
        .any(Sourced::<Material>::is_file)
}

fn secret_header(value: String) -> Option<HeaderValue> {
    let mut header = HeaderValue::try_from(value).ok()?;
    header.set_sensitive(true);
    Some(header)
}

fn renewal_time(now: Timestamp, expiry: Timestamp) -> Timestamp {
    let lifetime = expiry.duration_since(now);
    now + (lifetime - EXPIRY_MARGIN)
        .max(lifetime / 2)
        .max(SHORTEST_USE)
}

#[cfg(test)]
mod tests {
    use base64::prelude::BASE64_URL_SAFE_NO_PAD;

    use super::*;

    fn at(second: i64) -> Timestamp {
        Timestamp::from_second(second).unwrap()
    }

    #[test]
    fn renewal_comes_before_expiry_but_not_at_every_request() {
        for (expiry, renewal) in [(900, 840), (120, 60), (10, 5), (0, 1), (-500, 1)] {
            assert_eq!(
                renewal_time(at(0), at(expiry)),
                at(renewal),
                "expiry {expiry}"
            );
        }
    }

    #[test]
    fn a_refused_jwt_is_called_expired_only_once_it_is() {
        let token = format!("h.{}.s", BASE64_URL_SAFE_NO_PAD.encode(r#"{"exp":60}"#));
        let user = User {
            token: Some(Sourced::new(Material::Text(token.clone()), "`token`")),
            ..User::default()
        };
        let credential = Credential::read(&user).unwrap();
        let late = credential.refusal(&user, at(61));
        assert!(
            late.contains("`token` expired at 1970-01-01T00:01:00Z"),
            "{late}"
        );
        assert!(late.contains("`exec`") && !late.contains(&token), "{late}");
        assert!(!credential.refusal(&user, at(59)).contains("expired at"));
    }
}
