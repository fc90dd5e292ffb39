//! The queue in which requests wait their turn. Its limit is the user's, or follows the [`Pace`].

use std::sync::Mutex;
use std::time::Duration;

use teardown_support::lock::locked;
use tokio::sync::{MutexGuard, Semaphore, SemaphorePermit};
use tokio::time::{Instant, sleep_until, timeout};

use super::pace::{self, Answer, Exchange, Pace};
use super::pauses::Pauses;

/// For this long after a 429, the client counts as throttled.
const THROTTLED_FOR: Duration = Duration::from_secs(10);
/// The watch ahead may hang while it opens.
const WATCH_PATIENCE: Duration = Duration::from_secs(5);

pub(super) struct InFlight {
    pub pauses: Pauses,
    permits: Semaphore,
    state: Mutex<State>,
    opening_a_watch: tokio::sync::Mutex<()>,
}

struct State {
    limit: InFlightLimit,
    /// Free or held. A permit that is held cannot be taken back, so this lags a limit that falls.
    permits: usize,
    last_rejection: Option<Instant>,
}

enum InFlightLimit {
    Fixed(usize),
    Paced(Pace),
}

impl InFlightLimit {
    fn now(&self) -> usize {
        match self {
            Self::Fixed(limit) => *limit,
            Self::Paced(pace) => pace.limit(),
        }
    }
}

impl InFlight {
    pub fn new(concurrency: Option<usize>) -> Self {
        let limit = concurrency.map_or_else(
            || InFlightLimit::Paced(Pace::default()),
            InFlightLimit::Fixed,
        );
        Self {
            pauses: Pauses::default(),
            permits: Semaphore::new(limit.now()),
            state: Mutex::new(State {
                permits: limit.now(),
                limit,
                last_rejection: None,
            }),
            opening_a_watch: Default::default(),
        }
    }

    pub fn limit(&self) -> usize {
        locked(&self.state).limit.now()
    }

    pub fn is_fixed(&self) -> bool {
        matches!(locked(&self.state).limit, InFlightLimit::Fixed(_))
    }

    pub fn highest_limit(&self) -> usize {
        match self.is_fixed() {
            true => self.limit(),
            false => pace::MOST,
        }
    }

    /// A turn is not held through a pause, since the limit may fall meanwhile.
    pub async fn acquire(&self) -> SemaphorePermit<'_> {
        loop {
            self.pauses.wait_for_all().await;
            let permit = self.permits.acquire().await.expect("it is never closed");
            let mut state = locked(&self.state);
            if state.permits > state.limit.now() {
                state.permits -= 1;
                permit.forget();
            } else if !self.pauses.holds_all() {
                return permit;
            }
        }
    }

    /// Spaces the writes that have their turn over one round trip.
    pub async fn wait_for_departure(&self) {
        let now = Instant::now();
        let at = match &mut locked(&self.state).limit {
            InFlightLimit::Fixed(_) => now,
            InFlightLimit::Paced(pace) => pace.book_departure(now),
        };
        if at > now {
            sleep_until(at).await;
        }
    }

    /// A watch takes a seat of its priority level until it is open. It does not wait in the queue,
    /// behind thousands of writes.
    pub async fn turn_to_open_a_watch(&self) -> Option<MutexGuard<'_, ()>> {
        let was_rejected = locked(&self.state).last_rejection.is_some();
        if !was_rejected || self.limit() >= pace::USUAL {
            return None;
        }
        self.pauses.wait_for_all().await;
        let turn = timeout(WATCH_PATIENCE, self.opening_a_watch.lock());
        turn.await.ok()
    }

    pub fn note(&self, answer: Answer, sent: Instant, answered: Instant) {
        let state = &mut *locked(&self.state);
        if matches!(answer, Answer::TooManyRequests) {
            state.last_rejection = Some(answered);
        }
        let exchange = Exchange {
            answer,
            sent,
            answered,
            in_flight: (state.permits).saturating_sub(self.permits.available_permits()),
        };
        self.follow(state, |pace| pace.note(&exchange));
    }

    pub fn note_round_trip(&self, round_trip: Duration) {
        self.follow(&mut locked(&self.state), |pace| pace.start_for(round_trip));
    }

    fn follow(&self, state: &mut State, change: impl FnOnce(&mut Pace)) {
        let InFlightLimit::Paced(pace) = &mut state.limit else {
            return;
        };
        let before = pace.limit();
        change(pace);
        let limit = pace.limit();
        if limit != before {
            tracing::trace!(limit, "the pace changed");
        }
        self.permits
            .add_permits(limit.saturating_sub(state.permits));
        state.permits = state.permits.max(limit);
    }

    pub fn was_rejected_since(&self, then: Instant) -> bool {
        locked(&self.state).last_rejection >= Some(then)
    }

    pub fn is_throttled(&self) -> bool {
        let last = locked(&self.state).last_rejection;
        self.pauses.holds_all() || last.is_some_and(|it| it.elapsed() < THROTTLED_FOR)
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    fn take_all(queue: &InFlight) -> Vec<SemaphorePermit<'_>> {
        std::iter::from_fn(|| queue.acquire().now_or_never()).collect()
    }

    #[tokio::test(start_paused = true)]
    async fn a_429_lowers_the_limit_of_turns_that_are_taken_unless_it_is_fixed() {
        for (concurrency, expected) in [(None, 8), (Some(16), 16)] {
            let queue = InFlight::new(concurrency);
            let taken = take_all(&queue);
            assert_eq!(taken.len(), 16);
            queue.note(Answer::TooManyRequests, Instant::now(), Instant::now());
            drop(taken);
            assert_eq!(take_all(&queue).len(), expected);
            assert!(queue.is_throttled());
        }
    }
}
