//! Reading the cluster for a refresh, a create or a plan, none of which may take long.

use std::time::Duration;

use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::Anchor;
use crate::engine::{self, Memory, Preview};
use crate::provider::session::{NoCluster, Session};

const LOOK_LIMIT: Duration = Duration::from_secs(120);

#[derive(Debug, thiserror::Error)]
pub enum Unseen {
    #[error(transparent)]
    NoCluster(#[from] NoCluster),
    #[error("the cluster took too long to read")]
    TooSlow,
    #[error("its state has no cluster_uid; apply once to bind it to a cluster")]
    Unbound,
}

pub async fn briefly<T>(cancel: &CancellationToken, work: impl Future<Output = T>) -> Option<T> {
    let work = timeout(LOOK_LIMIT, Box::pin(work));
    cancel.run_until_cancelled(work).await?.ok()
}

/// What the teardown would do now. `memory` gains what will be unreadable by the time it runs.
pub async fn preview(
    anchor: &Anchor,
    session: &Session,
    cancel: &CancellationToken,
    memory: &mut Memory,
) -> Result<Preview, Unseen> {
    let pin = anchor.pin.as_ref().ok_or(Unseen::Unbound)?;
    let look = async {
        let cluster = session.look(pin).await?;
        Ok(engine::preview(cluster, &anchor.plan, memory).await)
    };
    briefly(cancel, look).await.unwrap_or(Err(Unseen::TooSlow))
}
