//! The API server's own record of who asked for what.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::Object;
use crate::object::key;

const WRITES: [&str; 5] = ["create", "update", "patch", "delete", "deletecollection"];

/// Every write but the API server's own, and the reads of all but the test bed's own users.
pub(crate) fn policy() -> Value {
    json!({
        "apiVersion": "audit.k8s.io/v1",
        "kind": "Policy",
        "omitStages": ["RequestReceived"],
        "rules": [
            { "level": "None", "users": ["system:apiserver"] },
            { "level": "Metadata", "verbs": ["create", "update"], "users": ["admin", "simulator", "controller-manager"] },
            { "level": "Request", "verbs": WRITES },
            { "level": "None", "users": ["admin", "simulator", "controller-manager"] },
            { "level": "Metadata" },
        ],
    })
}

/// One request in the audit log.
#[derive(Clone, Debug)]
pub struct Request {
    /// Who sent it.
    pub user: String,
    /// `get`, `list`, `watch`, `create`, `update`, `patch`, `delete` or `deletecollection`.
    pub verb: String,
    /// `plural.group`, `plural` for a core kind, or empty for discovery.
    pub kind: String,
    /// `namespace/name` or `name`. A collection has an empty name.
    pub key: String,
    /// Such as `status` or `finalize`, or empty.
    pub subresource: String,
    /// The path and query.
    pub uri: String,
    /// The `User-Agent` header.
    pub user_agent: String,
    /// When the server received it.
    pub time: Timestamp,
    /// The HTTP status of the answer.
    pub status: u16,
    /// The patch, the delete options or the new object.
    pub body: Value,
}

impl Request {
    /// Whether it asked for a change, granted or not. Dry runs and access reviews do not.
    pub fn is_write(&self) -> bool {
        let dry_run = self.uri.contains("dryRun=") || !self.body.items("/dryRun").is_empty();
        WRITES.contains(&self.verb.as_str()) && !dry_run && !self.kind.starts_with("selfsubject")
    }

    /// Whether it is a patch that mentions finalizers.
    pub fn patches_finalizers(&self) -> bool {
        self.verb == "patch" && self.body.to_string().contains("finalizers")
    }
}

pub(crate) fn read(log: &Path, user: &str) -> Result<Vec<Request>> {
    let log = fs::read(log).context("this cluster keeps no audit log")?;
    // Skipping other users' lines unparsed keeps queries on the shared cluster cheap.
    let by_user = format!("\"user\":{{\"username\":\"{user}\"");
    let mut requests = Vec::new();
    for line in String::from_utf8_lossy(&log).split_inclusive('\n') {
        if !line.ends_with('\n') || !line.contains(&by_user) {
            continue;
        }
        let event: Value = serde_json::from_str(line)?;
        if event["verb"] == "watch" && event["stage"] != "ResponseStarted" {
            continue;
        }
        let text = |pointer| event.text(pointer).to_owned();
        let kind = format!(
            "{}.{}",
            event.text("/objectRef/resource"),
            event.text("/objectRef/apiGroup")
        );
        let namespace = if kind == "namespaces." {
            ""
        } else {
            event.text("/objectRef/namespace")
        };
        requests.push(Request {
            user: user.to_owned(),
            verb: text("/verb"),
            kind: kind.trim_end_matches('.').to_owned(),
            key: key(namespace, event.text("/objectRef/name")),
            subresource: text("/objectRef/subresource"),
            uri: text("/requestURI"),
            user_agent: text("/userAgent"),
            time: event.text("/requestReceivedTimestamp").parse()?,
            status: event["responseStatus"]["code"]
                .as_u64()
                .unwrap_or_default()
                .try_into()?,
            body: event["requestObject"].clone(),
        });
    }
    requests.sort_by_key(|request| request.time);
    Ok(requests)
}
