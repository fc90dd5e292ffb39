//! What stays when a resource is dropped without its teardown.

use jiff::Timestamp;
use tokio_util::sync::CancellationToken;

use super::Anchor;
use super::look::preview;
use crate::engine::{self, Memory, Preview};
use crate::provider::session::Session;
use crate::report::{LeftBehind, Outcome, Report};

/// All that the teardown would have deleted or left.
pub async fn left_behind(session: &Session, preview: Preview) -> Vec<LeftBehind> {
    match session.cluster() {
        Ok(cluster) => engine::left_if_forgotten(cluster, preview).await,
        Err(_) => Vec::new(),
    }
}

/// It counts as done only if a look shows that the teardown had nothing to do.
pub async fn report(
    anchor: &Anchor,
    session: &Session,
    cancel: &CancellationToken,
    memory: &mut Memory,
) -> Report {
    const FORGOTTEN: &str = "it was forgotten, so nothing was torn down";
    let mut report = Report::new(anchor.subject(), Timestamp::now());
    (report.outcome, report.error) = match preview(anchor, session, cancel, memory).await {
        Ok(preview) => {
            let had_work = !preview.has_nothing_to_do();
            report.cluster_uid = anchor.pin.as_ref().map(ToString::to_string);
            report.left_behind = left_behind(session, preview).await;
            match had_work {
                true => (Outcome::Skipped, Some(FORGOTTEN.into())),
                false => (Outcome::Done, None),
            }
        }
        Err(cause) => (
            Outcome::Skipped,
            Some(format!("{FORGOTTEN}. What is left is unknown: {cause}")),
        ),
    };
    report.finished_at = Timestamp::now();
    report
}
