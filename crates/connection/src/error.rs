//! Why settings are unusable, or a request got no answer.

use std::path::PathBuf;
use std::time::Duration;
use std::{fmt, io};

/// Why a request got no usable answer. Each message stands alone.
#[derive(Clone, Debug, thiserror::Error)]
pub enum SendError {
    /// The dial, the name look-up or the connection failed.
    #[error("{0}")]
    Unreachable(String),
    /// Something answered, but it is not the server that we trust, or it refused our certificate.
    #[error("{0}")]
    Tls(String),
    /// Our credentials could not be had, or were refused.
    #[error("{0}")]
    Credentials(String),
}

impl SendError {
    pub fn silent_for(silence: Duration) -> Self {
        Self::Unreachable(format!(
            "the API server was silent for {}s",
            silence.as_secs()
        ))
    }
}

/// Why the connection settings are unusable.
#[derive(Clone, Debug, thiserror::Error)]
pub enum SettingsError {
    #[error("no cluster is configured: {0}")]
    NoCluster(&'static str),
    #[error("{origin}: cannot use {}: {problem}", path.display())]
    Kubeconfig {
        origin: String,
        path: PathBuf,
        problem: String,
    },
    /// The message names the argument, variable or kubeconfig field.
    #[error("{0}")]
    Invalid(String),
}

impl SettingsError {
    pub(super) fn invalid(origin: impl fmt::Display, problem: impl fmt::Display) -> Self {
        Self::Invalid(format!("{origin} {problem}"))
    }
}

pub const ISSUER_TIMEOUT: Duration = Duration::from_secs(30);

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
