//! A kubeconfig's `oidc` auth-provider. Many issuers accept a refresh token only once, so the file
//! is the only store: it is read before each refresh, and written after it.

mod edit;
mod issuer;
mod store;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use jiff::{SignedDuration, Timestamp};

use crate::error::{ISSUER_TIMEOUT, RefreshError};
use crate::profile::{Login, Tokens};
use store::Store;

/// As in client-go, for a server whose clock is ahead.
pub(super) const EXPIRY_MARGIN: SignedDuration = SignedDuration::from_secs(10);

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

pub(super) fn jwt_expiry(token: &str) -> Option<Timestamp> {
    let claims = BASE64_URL_SAFE_NO_PAD
        .decode(token.split('.').nth(1)?)
        .ok()?;
    let claims: serde_json::Value = serde_json::from_slice(&claims).ok()?;
    Timestamp::from_second(claims.get("exp")?.as_f64()? as i64).ok()
}
