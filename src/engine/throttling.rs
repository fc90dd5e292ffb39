//! Says that the API server is rejecting requests for being too many.

use std::convert::Infallible;
use std::time::Duration;

use tokio::time::sleep;

use super::context::Context;
use super::{Event, Waiting};

pub(super) const THROTTLED: &str = "throttled by the API server";

/// Reports throttling during a wait in which nothing else would.
pub(super) async fn keep_reporting(cx: Context<'_>) -> Infallible {
    loop {
        sleep(Duration::from_secs(1)).await;
        if cx.writer.is_throttled() {
            cx.emit(Event::Waiting(Waiting {
                on: format!("an answer ({THROTTLED})"),
                patience_left: None,
            }));
        }
    }
}

pub(super) fn warn_if_throttled(cx: Context<'_>) {
    if cx.writer.was_throttled_since(cx.began) {
        let advice = match cx.writer.has_fixed_concurrency() {
            true => "Unset `concurrency`, so that the pace follows the server",
            false => "To go faster, give this user a priority level with more seats",
        };
        cx.warn(format!(
            "the teardown was {THROTTLED} (429 Too Many Requests), and had to wait. {advice}"
        ));
    }
}
