//! Why a request failed, and what that means for the caller.

use serde::Deserialize;
use teardown_connection::SendError;
use teardown_support::words::excerpt;

#[derive(Clone, Debug, thiserror::Error)]
pub enum ApiError {
    #[error(transparent)]
    Send(#[from] SendError),
    #[error("{message}")]
    Status {
        code: u16,
        message: String,
        trouble: Trouble,
        has_retry_after: bool,
    },
    /// From a proxy or a load balancer, or for a path that the API server does not have.
    #[error("HTTP {code}, with no Kubernetes status")]
    Foreign {
        code: u16,
        trouble: Trouble,
        has_retry_after: bool,
    },
    #[error("the answer was not what a Kubernetes API server sends ({0})")]
    Malformed(&'static str),
    #[error("{0} is protected")]
    Protected(String),
    #[error("the gateway's quota has no room for another watch")]
    NoStream,
    /// Holds why.
    #[error("it was not sent, since {0}")]
    Unreported(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Trouble {
    /// The API server says that this object does not exist.
    NoSuchObject,
    /// Any other 404: the kind may have gone, or a proxy may be answering. It proves nothing.
    NoSuchPath,
    /// The object is not the one that was read, or already exists.
    Conflict,
    /// The list or watch must start again.
    Expired,
    /// The credentials are refused, or lack the right.
    Forbidden,
    /// A live admission webhook or policy said no.
    Denied,
    /// The API server could not call this admission webhook.
    WebhookDown(String),
    ConversionDown,
    /// The kind's storage is starting, or cannot start because of its conversion webhook.
    Initializing,
    Throttled,
    ServerFault,
    /// No answer came, so a write may or may not have happened.
    NoAnswer,
    /// Repeating the request cannot help.
    Invalid,
}

#[derive(Deserialize)]
pub(super) struct StatusReply {
    kind: String,
    #[serde(default)]
    pub code: u16,
    #[serde(default)]
    message: String,
    details: Option<Details>,
}

#[derive(Deserialize)]
struct Details {
    name: Option<String>,
}

impl ApiError {
    pub(super) fn from_reply(code: u16, body: &[u8]) -> Self {
        let status = serde_json::from_slice::<StatusReply>(body).ok();
        match status.filter(|status| status.kind == "Status") {
            Some(status) => Self::from_status(code, status),
            None => Self::Foreign {
                code,
                trouble: classify(code, "", false),
                has_retry_after: false,
            },
        }
    }

    pub(super) fn from_status(code: u16, status: StatusReply) -> Self {
        let names_object = status.details.is_some_and(|details| details.name.is_some());
        let trouble = classify(code, &status.message, names_object);
        Self::Status {
            code,
            message: excerpt(&without_the_object(&status.message)),
            trouble,
            has_retry_after: false,
        }
    }

    pub(super) fn note_retry_after(&mut self) {
        if let Self::Status {
            has_retry_after, ..
        }
        | Self::Foreign {
            has_retry_after, ..
        } = self
        {
            *has_retry_after = true;
        }
    }

    /// Whether the server said when to come back.
    pub(super) fn has_retry_after(&self) -> bool {
        matches!(
            self,
            Self::Status {
                has_retry_after: true,
                ..
            } | Self::Foreign {
                has_retry_after: true,
                ..
            }
        )
    }

    pub(super) fn no_answer(why: impl ToString) -> Self {
        Self::Send(SendError::Unreachable(why.to_string()))
    }

    pub fn trouble(&self) -> &Trouble {
        match self {
            Self::Status { trouble, .. } | Self::Foreign { trouble, .. } => trouble,
            Self::Send(SendError::Unreachable(_)) | Self::Malformed(_) => &Trouble::NoAnswer,
            Self::Send(SendError::Tls(_) | SendError::Credentials(_)) => &Trouble::Forbidden,
            Self::Protected(_) | Self::NoStream | Self::Unreported(_) => &Trouble::Invalid,
        }
    }

    /// Worth repeating as it is, soon.
    pub fn is_transient(&self) -> bool {
        use Trouble::*;
        matches!(
            self.trouble(),
            NoAnswer | ServerFault | Throttled | Initializing | Expired | NoSuchPath
        )
    }

    /// Whether a write that failed so may still have happened.
    pub fn is_inconclusive(&self) -> bool {
        matches!(self.trouble(), Trouble::NoAnswer | Trouble::ServerFault)
    }
}

/// A refused patch quotes the whole patched object, which may hold anything, before the reason.
fn without_the_object(message: &str) -> String {
    match message.split_once("patch: Invalid value: \"") {
        Some((before, rest)) => format!(
            "{before}patch: {}",
            rest.rsplit_once("}\": ").map_or("invalid", |it| it.1)
        ),
        None => message.to_owned(),
    }
}

fn classify(code: u16, message: &str, names_object: bool) -> Trouble {
    // A denial may quote anything and carry any code, so it is recognised first.
    let by_policy = message.contains("ValidatingAdmissionPolicy '");
    if by_policy
        || (message.contains("admission webhook \"") && message.contains("denied the request"))
    {
        return Trouble::Denied;
    }
    let webhook = message
        .split_once("failed calling webhook \"")
        .and_then(|it| it.1.split_once('"'));
    match (code, webhook) {
        (500.., Some((name, _))) => Trouble::WebhookDown(name.to_owned()),
        _ if message.contains("conversion webhook for") => Trouble::ConversionDown,
        (401 | 403, _) => Trouble::Forbidden,
        (404, _) if names_object => Trouble::NoSuchObject,
        (404, _) => Trouble::NoSuchPath,
        (409, _) => Trouble::Conflict,
        (410, _) => Trouble::Expired,
        (429, _) if message.contains("initializing") => Trouble::Initializing,
        (429, _) => Trouble::Throttled,
        (408 | 500.., _) => Trouble::ServerFault,
        _ => Trouble::Invalid,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_the_api_servers_own_404_says_that_an_object_is_gone() {
        let status = |details| json!({"kind": "Status", "details": details}).to_string();
        for (body, expected) in [
            (status(json!({"name": "a"})), Trouble::NoSuchObject),
            (status(json!({})), Trouble::NoSuchPath),
            ("<html>Not Found</html>".into(), Trouble::NoSuchPath),
            (
                json!({"kind": "Other", "details": {"name": "a"}}).to_string(),
                Trouble::NoSuchPath,
            ),
        ] {
            assert_eq!(
                ApiError::from_reply(404, body.as_bytes()).trouble(),
                &expected,
                "{body}"
            );
        }
    }

    #[test]
    fn a_live_denial_is_never_taken_for_a_dead_webhook() {
        let dead = r#"Internal error occurred: failed calling webhook "v.example.com": refused"#;
        assert_eq!(
            classify(500, dead, false),
            Trouble::WebhookDown("v.example.com".into())
        );
        let live = format!(r#"admission webhook "w.example.com" denied the request: {dead}"#);
        assert_eq!(classify(500, &live, false), Trouble::Denied);
    }
}
