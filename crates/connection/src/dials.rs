//! Keeps a burst of requests from opening more connections than it needs. The pool dials for each
//! request that finds none idle, and goes on dialling after another connection has served that request.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use tokio::sync::{Semaphore, SemaphorePermit};

/// Also the most by which the pool overshoots.
const AT_ONCE: usize = 48;

pub(super) struct Dials {
    turns: Semaphore,
    unconnected: AtomicUsize,
}

/// A request that has no connection yet.
pub(super) struct Unconnected(Arc<Dials>);

#[derive(Debug, thiserror::Error)]
#[error("no request needs another connection")]
pub(super) struct Unneeded;

impl Default for Dials {
    fn default() -> Self {
        Self {
            turns: Semaphore::new(AT_ONCE),
            unconnected: AtomicUsize::new(0),
        }
    }
}

impl Dials {
    pub fn expect_one(self: &Arc<Self>) -> Unconnected {
        self.unconnected.fetch_add(1, Ordering::Relaxed);
        Unconnected(self.clone())
    }

    pub async fn turn(&self) -> Result<SemaphorePermit<'_>, Unneeded> {
        if let Ok(turn) = self.turns.try_acquire() {
            return Ok(turn);
        }
        let turn = self.turns.acquire().await.ok();
        turn.filter(|_| self.unconnected.load(Ordering::Relaxed) > 0)
            .ok_or(Unneeded)
    }
}

impl Drop for Unconnected {
    fn drop(&mut self) {
        self.0.unconnected.fetch_sub(1, Ordering::Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    #[tokio::test]
    async fn a_dial_that_had_to_wait_goes_ahead_only_while_a_request_lacks_a_connection() {
        for is_needed in [true, false] {
            let dials = Arc::new(Dials::default());
            let _request = Some(dials.expect_one()).filter(|_| is_needed);
            let first: Vec<_> = std::iter::from_fn(|| dials.turn().now_or_never()).collect();
            assert_eq!(first.len(), AT_ONCE);
            let mut late = Box::pin(dials.turn());
            assert!((&mut late).now_or_never().is_none());
            drop(first);
            assert_eq!(late.await.is_ok(), is_needed);
        }
    }
}
