//! Keeps a Secret's data out of messages. The API server and its webhooks may quote the object that
//! they refuse.

use super::{ApiError, Trouble};

const WITHHELD: &str = "(its message is withheld, since it may quote a Secret)";

/// The error of a write to a Secret, with all that it says of who refused, and nothing of why.
pub(super) fn about_a_secret(error: ApiError) -> ApiError {
    let ApiError::Status {
        code,
        message,
        trouble,
        has_retry_after,
    } = error
    else {
        return error;
    };
    let message = match &trouble {
        Trouble::Invalid => format!("the change is invalid (HTTP {code})"),
        Trouble::Denied => {
            without_refusal(&message).unwrap_or_else(|| format!("it was denied {WITHHELD}"))
        }
        Trouble::WebhookDown(name) => format!("failed calling webhook \"{name}\" {WITHHELD}"),
        // An admission plugin refuses with 403 too. Only the authoriser's words are known to be safe.
        Trouble::Forbidden if !message.contains(" cannot ") => {
            format!("it is forbidden {WITHHELD}")
        }
        _ => message,
    };
    ApiError::Status {
        code,
        message,
        trouble,
        has_retry_after,
    }
}

/// A message up to where a webhook's or a policy's own words begin. `None` if it has none.
pub fn without_refusal(message: &str) -> Option<String> {
    let ends = ["denied the request", "denied request"]
        .iter()
        .filter_map(|marker| Some(message.find(marker)? + marker.len()));
    Some(format!("{} {WITHHELD}", &message[..ends.min()?]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn who_refused_stays_and_what_they_said_goes() {
        for (message, trouble, stays) in [
            (
                "admission webhook \"a.b\" denied the request: hunter2",
                Trouble::Denied,
                "\"a.b\" denied",
            ),
            (
                "ValidatingAdmissionPolicy 'p' with binding 'b' denied request: hunter2",
                Trouble::Denied,
                "'p'",
            ),
            (
                "ValidatingAdmissionPolicy 'p' failed on hunter2",
                Trouble::Denied,
                "denied",
            ),
            (
                "failed calling webhook \"a.b\": 500 hunter2",
                Trouble::WebhookDown("a.b".into()),
                "\"a.b\"",
            ),
            ("data: Invalid value: hunter2", Trouble::Invalid, "invalid"),
            (
                "secrets \"s\" is forbidden: hunter2",
                Trouble::Forbidden,
                "forbidden",
            ),
            (
                "User \"u\" cannot delete resource \"secrets\"",
                Trouble::Forbidden,
                "cannot delete",
            ),
        ] {
            let error = ApiError::Status {
                code: 400,
                message: message.into(),
                trouble,
                has_retry_after: false,
            };
            let shown = about_a_secret(error).to_string();
            assert!(
                shown.contains(stays) && !shown.contains("hunter2"),
                "{shown}"
            );
        }
    }
}
