//! The one loop that repeats a request. Each caller says only when another try is worth it.

use std::time::Duration;

use tokio::time::sleep;

/// Pauses that double from 50 ms up to a limit.
#[derive(Clone, Debug)]
pub struct Backoff {
    next: Duration,
    longest: Duration,
}

impl Backoff {
    pub fn up_to(longest: Duration) -> Self {
        Self {
            next: Duration::from_millis(50),
            longest,
        }
    }

    pub fn next_pause(&mut self) -> Duration {
        let pause = self.next.min(self.longest);
        self.next = pause * 2;
        pause
    }

    pub async fn pause(&mut self) {
        sleep(self.next_pause()).await;
    }
}

impl Default for Backoff {
    fn default() -> Self {
        Self::up_to(Duration::from_secs(1))
    }
}

/// Tries until `again`, which gets the error and the number of tries so far, says no.
pub async fn retry<T, E, F: Future<Output = Result<T, E>>>(
    attempt: impl Fn() -> F,
    mut again: impl FnMut(&E, usize) -> bool,
) -> Result<T, E> {
    let (mut backoff, mut tries) = (Backoff::default(), 0);
    loop {
        tries += 1;
        match attempt().await {
            Err(error) if again(&error, tries) => {}
            outcome => return outcome,
        }
        backoff.pause().await;
    }
}
