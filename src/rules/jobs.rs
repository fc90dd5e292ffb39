//! Whose a Job is that a `job` step finds already there.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::model::Metadata;

/// Marks what a teardown created. Its value is unique to one attempt.
pub const LABEL: &str = "teardown/job";
pub const ANNOTATION: &str = "teardown/created-by";

/// The value of [`ANNOTATION`], as JSON. Later releases must read it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct JobCreator {
    /// A digest of the step's manifest.
    pub manifest: String,
    /// The `id` of the resource. The command line has none.
    pub resource: Option<String>,
    /// `host/pid/number`.
    pub process: String,
    /// By then it has given up on the Job, and has removed it if it still runs.
    pub until: Timestamp,
}

#[derive(Debug, PartialEq, Eq)]
pub enum ExistingJob {
    /// An interrupted attempt left it.
    Abandoned,
    /// A parallel teardown may need it for this much longer.
    InUse(Duration),
    Unrelated,
}

/// `name` is that of our own manifest, unless it has `generateName`.
pub fn judge(
    found: &Metadata,
    name: Option<&str>,
    us: &JobCreator,
    now: Timestamp,
    has_crashed: impl Fn(&str) -> bool,
) -> ExistingJob {
    let has_our_name = name == Some(&found.name);
    let creator = found
        .annotation(ANNOTATION)
        .and_then(|it| serde_json::from_str::<JobCreator>(it).ok());
    // Release 0.1.0 did not say who it was.
    let Some(creator) = creator else {
        return if has_our_name && found.label(LABEL).is_some() {
            ExistingJob::Abandoned
        } else {
            ExistingJob::Unrelated
        };
    };
    let is_our_resource = us.resource.is_some() && creator.resource == us.resource;
    let is_over = is_our_resource || has_crashed(&creator.process);
    match Duration::try_from(creator.until.duration_since(now))
        .ok()
        .filter(|_| !is_over)
    {
        Some(left) if has_our_name => ExistingJob::InUse(left),
        None if has_our_name || creator.manifest == us.manifest => ExistingJob::Abandoned,
        _ => ExistingJob::Unrelated,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_nobody_waits_for_is_replaced() {
        let (now, minute) = (Timestamp::UNIX_EPOCH, Duration::from_secs(60));
        let creator = |manifest: &str, resource: Option<&str>, process: &str, until| JobCreator {
            manifest: manifest.into(),
            resource: resource.map(String::from),
            process: process.into(),
            until,
        };
        let us = creator("ours", Some("a"), "here", now);
        for (name, by, expected) in [
            (
                Some("job"),
                Some(creator("ours", Some("a"), "live", now + minute)),
                ExistingJob::Abandoned,
            ),
            (
                Some("job"),
                Some(creator("ours", Some("b"), "live", now + minute)),
                ExistingJob::InUse(minute),
            ),
            (
                Some("job"),
                Some(creator("other", None, "live", now + minute)),
                ExistingJob::InUse(minute),
            ),
            (
                Some("job"),
                Some(creator("other", None, "dead", now + minute)),
                ExistingJob::Abandoned,
            ),
            (
                Some("job"),
                Some(creator("other", None, "live", now - minute)),
                ExistingJob::Abandoned,
            ),
            (Some("job"), None, ExistingJob::Abandoned),
            (Some("another"), None, ExistingJob::Unrelated),
            (
                None,
                Some(creator("ours", Some("a"), "live", now + minute)),
                ExistingJob::Abandoned,
            ),
            (
                None,
                Some(creator("ours", None, "dead", now + minute)),
                ExistingJob::Abandoned,
            ),
            (
                None,
                Some(creator("ours", Some("b"), "live", now + minute)),
                ExistingJob::Unrelated,
            ),
            (
                None,
                Some(creator("other", None, "dead", now + minute)),
                ExistingJob::Unrelated,
            ),
            (None, None, ExistingJob::Unrelated),
        ] {
            let found = Metadata {
                name: "job".into(),
                labels: [(LABEL.into(), "1".into())].into(),
                annotations: by
                    .iter()
                    .map(|it| (ANNOTATION.into(), serde_json::to_string(it).unwrap()))
                    .collect(),
                ..Metadata::default()
            };
            assert_eq!(
                judge(&found, name, &us, now, |it| it == "dead"),
                expected,
                "{name:?} {by:?}"
            );
        }
    }
}
