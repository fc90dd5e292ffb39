//! A kubeconfig's `oidc` auth-provider. Many issuers accept a refresh token only once, so the file
//! is the only store: it is read before each refresh, and written after it.

mod edit;
mod issuer;
mod store;

use std::{collections::BTreeMap, io, path::PathBuf, time::Duration};

use jiff::{SignedDuration, Timestamp};

use super::{
    credential::jwt_expiry,
    source::{Material, Sourced},
};
use store::Store;

/// As in client-go, for a server whose clock is ahead.
pub(super) const EXPIRY_MARGIN: SignedDuration = SignedDuration::from_secs(10);
const ISSUER_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub(super) struct Login {
    pub origin: String,
    pub file: PathBuf,
    pub user: String,
    pub issuer: String,
    pub client_id: String,
    pub client_secret: Option<String>,
    pub authority: Option<Sourced<Material>>,
    pub tokens: Tokens,
    /// Kept, since only discovery says which host they must be applied to.
    pub proxy_variables: BTreeMap<String, String>,
}

/// No `Debug`, since both are secret.
#[derive(Clone)]
pub(super) struct Tokens {
    pub id: Option<String>,
    pub refresh: String,
}

/// No message holds a token, or free text from the issuer, which might quote one.
#[derive(Debug, thiserror::Error)]
pub(super) enum RefreshError {
    #[error("the file no longer holds this login")]
    Gone,
    #[error(
        "the file cannot be updated ({0}), and a refresh that is not saved could log kubectl out. Make the file and its folder writable, or log in again"
    )]
    ReadOnly(io::Error),
    #[error("the new tokens could not be saved ({0}). Log in again")]
    NotSaved(io::Error),
    #[error("{0}")]
    Route(String),
    #[error("{0} is not an https URL")]
    NotHttps(&'static str),
    #[error("the issuer's discovery gave HTTP {0}, and no `token_endpoint`")]
    Discovery(u16),
    #[error("the issuer answered HTTP {status} ({code}). Log in again")]
    Refused { status: u16, code: &'static str },
    #[error("the issuer gave no `id_token`. Log in with the scope `openid`")]
    NoIdToken,
    #[error("the issuer did not answer within {ISSUER_TIMEOUT:?}")]
    Silent,
    #[error("it was interrupted")]
    Interrupted,
}

impl Tokens {
    fn unexpired(&self) -> Option<String> {
        let soon = Timestamp::now() + EXPIRY_MARGIN;
        (self.id.clone()).filter(|id| jwt_expiry(id).is_some_and(|expiry| soon < expiry))
    }
}

impl Login {
    pub async fn id_token(&self) -> Result<String, RefreshError> {
        // A pipe cannot be read twice, but its token may still be good.
        let stored = Store::new(self).tokens();
        if let Some(token) = stored.as_ref().unwrap_or(&self.tokens).unexpired() {
            return Ok(token);
        }
        // A caller that gives up must not drop the issuer's answer unsaved.
        let login = self.clone();
        let refresh = tokio::spawn(async move { login.refresh().await });
        refresh.await.map_err(|_| RefreshError::Interrupted)?
    }

    async fn refresh(&self) -> Result<String, RefreshError> {
        let store = Store::new(self);
        let _turn = store.take_turn(ISSUER_TIMEOUT * 2).await;
        let old = store.tokens()?;
        if let Some(token) = old.unexpired() {
            return Ok(token);
        }
        store.rehearse(&old).map_err(RefreshError::ReadOnly)?;
        tracing::debug!("refreshing the OIDC token");
        let asked = tokio::time::timeout(ISSUER_TIMEOUT, issuer::refresh(self, &old.refresh));
        match asked.await.unwrap_or(Err(RefreshError::Silent)) {
            Ok(new) => {
                store
                    .save(&old, &new)
                    .await
                    .map_err(RefreshError::NotSaved)?;
                new.id.ok_or(RefreshError::NoIdToken)
            }
            // kubectl or another provider may have spent the same token first.
            Err(error) => store.tokens()?.unexpired().ok_or(error),
        }
    }
}
