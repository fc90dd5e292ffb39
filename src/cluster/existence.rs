//! What the reply to a write says of the object's existence.

use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::api::{Builtin, Kind};
use crate::model::Uid;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Existence {
    /// The write removed it from storage, as a watch would report.
    Removed,
    MayRemain,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct DeletionMetadata {
    deletion_timestamp: Option<IgnoredAny>,
    deletion_grace_period_seconds: Option<i64>,
    finalizers: Vec<IgnoredAny>,
}

impl Existence {
    /// The API server's own registry gives a `Status` with the UID once the object is out of
    /// storage. An aggregated API may answer "Success" while the object is still terminating.
    pub(super) fn after_delete(uid: &Uid, reply: &[u8]) -> Self {
        #[derive(Deserialize)]
        struct StatusReply<'a> {
            kind: &'a str,
            status: &'a str,
            details: Details,
        }
        #[derive(Deserialize)]
        struct Details {
            uid: Uid,
        }
        match serde_json::from_slice(reply) {
            Ok(StatusReply {
                kind: "Status",
                status: "Success",
                details,
            }) if details.uid == *uid => Self::Removed,
            _ => Self::MayRemain,
        }
    }

    /// Follows `ShouldDeleteDuringUpdate` in the API server's registry. A namespace has more
    /// finalizers in its spec.
    pub(super) fn after_patch(kind: &Kind, reply: &[u8]) -> Self {
        #[derive(Deserialize)]
        struct Patched {
            metadata: DeletionMetadata,
        }
        match serde_json::from_slice(reply) {
            Ok(Patched { metadata: it })
                if it.deletion_timestamp.is_some()
                    && it.deletion_grace_period_seconds == Some(0)
                    && it.finalizers.is_empty()
                    && !Builtin::Namespace.is(kind) =>
            {
                Self::Removed
            }
            _ => Self::MayRemain,
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::Existence::{MayRemain, Removed};
    use super::*;

    #[test]
    fn a_delete_has_removed_the_object_only_if_a_status_says_so() {
        for (kind, status, uid, expected) in [
            ("Status", json!("Success"), Some("ours"), Removed),
            ("Status", json!("Success"), Some("another"), MayRemain),
            ("Status", json!("Success"), None, MayRemain),
            ("Status", json!("Failure"), Some("ours"), MayRemain),
            ("Widget", json!("Success"), Some("ours"), MayRemain),
            ("Status", json!({}), Some("ours"), MayRemain),
        ] {
            let reply = json!({"kind": kind, "status": status, "details": {"uid": uid}});
            let existence =
                Existence::after_delete(&Uid("ours".into()), reply.to_string().as_bytes());
            assert_eq!(existence, expected, "{reply}");
        }
    }

    #[test]
    fn a_patch_has_removed_the_object_only_if_nothing_else_held_it() {
        let terminating = |grace: i64, finalizers: &[&str]| {
            json!({
                "deletionTimestamp": "2026-01-01T00:00:00Z",
                "deletionGracePeriodSeconds": grace,
                "finalizers": finalizers,
            })
        };
        for (kind, metadata, expected) in [
            (Builtin::Pod, terminating(0, &[]), Removed),
            (Builtin::Pod, terminating(30, &[]), MayRemain),
            (Builtin::Pod, terminating(0, &["put.back/again"]), MayRemain),
            (Builtin::Namespace, terminating(0, &[]), MayRemain),
            (Builtin::Pod, json!({}), MayRemain),
            (Builtin::Pod, Value::Null, MayRemain),
        ] {
            let reply = json!({"metadata": metadata}).to_string();
            let existence = Existence::after_patch(kind.kind(), reply.as_bytes());
            assert_eq!(existence, expected, "{reply}");
        }
    }
}
