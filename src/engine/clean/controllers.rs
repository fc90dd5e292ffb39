//! Before the first write: whether dead nodes have taken down the controllers that the clean-up needs.

use std::collections::BTreeSet;
use std::time::Duration;

use teardown_support::words::first_few;
use tokio::time::{Instant, sleep};

use crate::api::{NamespacedName, Span};
use crate::config::{OnFailure, Policy};
use crate::engine::context::Context;
use crate::engine::event::{Event, Waiting};
use crate::observe::controllers::are_all_dead;
use crate::observe::nodes;
use crate::rules::StepError;
use crate::rules::explain::proof::LASTING;

const POLL: Duration = Duration::from_secs(2);

/// With every node Ready, a controller that is down may only be in its back-off, and gets the whole timeout.
pub(super) async fn await_restart(
    cx: Context<'_>,
    down: &BTreeSet<Vec<NamespacedName>>,
    policy: &Policy,
) -> Result<(), StepError> {
    let (cluster, patience) = (cx.writer.cluster(), LASTING.min(policy.timeout));
    let (mut down, until) = (Vec::from_iter(down), Instant::now() + patience);
    while !down.is_empty() && policy.on_failure == OnFailure::Fail {
        let nodes = nodes::read(cluster)
            .await
            .map(|it| it.not_ready)
            .unwrap_or_default();
        let controllers = BTreeSet::from_iter(down.iter().copied().flatten().cloned());
        if nodes.is_empty() {
            break;
        } else if Instant::now() >= until {
            return Err(StepError::ControllersDown {
                nodes,
                controllers,
                watched: Span(patience),
            });
        }
        cx.emit(Event::Waiting(Waiting {
            on: format!("a ready pod of {}", first_few(&controllers, 3)),
            patience_left: Some(until.saturating_duration_since(Instant::now())),
        }));
        sleep(POLL).await;
        for workloads in std::mem::take(&mut down) {
            down.extend(are_all_dead(cluster, workloads).await.then_some(workloads));
        }
    }
    Ok(())
}
