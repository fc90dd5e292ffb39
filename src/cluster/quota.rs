//! GKE's Connect Gateway allows a project 2,400 requests a minute and 10 streams. Going over would
//! also fail its other users. <https://cloud.google.com/kubernetes-engine/fleet-management/docs/quotas>

use std::sync::Mutex;
use std::time::Duration;

use teardown_support::lock::locked;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::{Instant, sleep_until};

/// 2,000 a minute.
const SPACING: Duration = Duration::from_millis(30);
/// So that one sweep need not wait.
const BURST: u32 = 200;
const STREAMS: usize = 8;

pub(super) struct Quota {
    /// When the requests so far would have left, evenly spaced.
    booked_until: Mutex<Instant>,
    streams: Semaphore,
}

impl Quota {
    pub fn of(server: &str) -> Option<Self> {
        let address = server.parse::<http::Uri>().ok()?;
        let service = address.host()?.strip_suffix(".googleapis.com")?;
        service.contains("connectgateway").then(|| Self {
            booked_until: Mutex::new(Instant::now()),
            streams: Semaphore::new(STREAMS),
        })
    }

    pub async fn wait_for_a_turn(&self) {
        let now = Instant::now();
        let ahead = {
            let mut booked_until = locked(&self.booked_until);
            *booked_until = now.max(*booked_until) + SPACING;
            *booked_until - now
        };
        sleep_until(now + ahead.saturating_sub(SPACING * BURST)).await;
    }

    pub fn stream(&self) -> Option<SemaphorePermit<'_>> {
        self.streams.try_acquire().ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn no_minute_goes_over_the_gateways_quota() {
        assert!(Quota::of("https://connectgateway.example.test/v1").is_none());
        let quota =
            Quota::of("https://us-east1-connectgateway.googleapis.com/v1/projects/1").unwrap();
        let mut sent = Vec::new();
        for _ in 0..6000 {
            quota.wait_for_a_turn().await;
            sent.push(Instant::now());
        }
        assert!(
            sent.windows(2401)
                .all(|it| it[2400] - it[0] > Duration::from_secs(60))
        );
        assert!(sent[5999] - sent[0] < Duration::from_secs(180));
        let streams = Vec::from_iter(std::iter::from_fn(|| quota.stream()));
        assert!((1..10).contains(&streams.len()));
    }
}
