//! Watches the controller that should clear a step's finalizers.

use std::convert::Infallible;

use futures::future::{FutureExt, pending, select_all};
use teardown_support::retry::Backoff;
use tokio::sync::watch;
use tokio::time::Instant;

use crate::config::Step;
use crate::engine::context::Context;
use crate::model::Health;
use crate::observe::controllers::read_health;

/// Publishes since when none of the step's controllers has had a ready pod. One that cannot be
/// read is not dead.
pub async fn monitor(
    cx: Context<'_>,
    step: &Step,
    dead_since: watch::Sender<Option<Instant>>,
) -> Infallible {
    if step.policy.dead_controller_timeout.is_none() || step.controllers.is_empty() {
        return pending().await;
    }
    let cluster = cx.writer.cluster();
    let mut backoff = Backoff::up_to(std::time::Duration::from_secs(10));
    loop {
        let (mut dead, mut changes) = (true, Vec::new());
        for controller in &step.controllers {
            match read_health(cluster, controller).await {
                Ok((health, sources)) => {
                    if health == Health::Absent {
                        cx.warn(format!(
                            "the controller {controller} does not exist, so it counts as dead"
                        ));
                    }
                    dead &= health.is_dead();
                    changes.extend(
                        sources
                            .into_iter()
                            .map(|(query, from)| cluster.changed(query, from).boxed()),
                    );
                }
                Err(error) => {
                    if !error.is_transient() {
                        cx.warn(format!("the controller {controller} could not be read, so it counts as alive: {error}"));
                    }
                    dead = false;
                    changes.push(tokio::time::sleep(backoff.next_pause()).boxed());
                }
            }
        }
        dead_since.send_modify(|since| *since = dead.then(|| since.unwrap_or_else(Instant::now)));
        select_all(changes).await;
    }
}
