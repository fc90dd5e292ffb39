//! What `Retry-After` has asked of us. It only delays a request: whether a failed write is sent
//! again stays with its caller, which knows that it may have happened.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::Duration;

use http::HeaderMap;
use http::header::RETRY_AFTER;
use teardown_support::lock::locked;
use tokio::time::{Instant, sleep_until};

pub const LONGEST_PAUSE: Duration = Duration::from_secs(30);

/// On a request whose caller gives up soon after this time. It waits through no pause beyond it,
/// so that a server is not called unreachable without having been asked.
#[derive(Clone, Copy)]
pub(super) struct LastTry(pub Instant);

#[derive(Default)]
pub(super) struct Pauses {
    all: Mutex<Option<Instant>>,
    paths: Mutex<HashMap<String, Instant>>,
}

/// When the pause that a reply asks for ends. As in client-go, only a number of seconds counts.
pub(super) fn asked_until(headers: &HeaderMap) -> Option<Instant> {
    let seconds = headers.get(RETRY_AFTER)?.to_str().ok()?.parse().ok()?;
    Some(Instant::now() + Duration::from_secs(seconds).min(LONGEST_PAUSE))
}

impl Pauses {
    /// Holds back every request, as a 429 asks.
    pub fn hold_all(&self, until: Instant) {
        let mut all = locked(&self.all);
        *all = (*all).max(Some(until));
    }

    /// For a 5xx, which may come from one broken aggregated API among healthy ones.
    pub fn hold_path(&self, path: String, until: Instant) {
        let now = Instant::now();
        let mut paths = locked(&self.paths);
        paths.retain(|_, end| now < *end);
        let end = paths.entry(path).or_insert(until);
        *end = until.max(*end);
    }

    pub fn holds_all(&self) -> bool {
        locked(&self.all).is_some_and(|end| Instant::now() < end)
    }

    pub async fn wait_for_all(&self) {
        let end = *locked(&self.all);
        if let Some(end) = end.filter(|end| Instant::now() < *end) {
            sleep_until(end).await;
        }
    }

    pub async fn wait(&self, path: &str, last_try: Option<LastTry>) {
        let (of_path, now) = (locked(&self.paths).get(path).copied(), Instant::now());
        let end = of_path.max(*locked(&self.all));
        let last_try = last_try.map(|it| it.0).filter(|at| now < *at);
        if let Some(end) = end.filter(|end| now < *end) {
            sleep_until(last_try.map_or(end, |at| at.min(end))).await;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn asked(value: &str) -> Option<Instant> {
        asked_until(&HeaderMap::from_iter([(
            RETRY_AFTER,
            value.parse().unwrap(),
        )]))
    }

    async fn seconds_held(pauses: &Pauses, path: &str, last_try: Option<LastTry>) -> u64 {
        let began = Instant::now();
        pauses.wait(path, last_try).await;
        began.elapsed().as_secs()
    }

    #[tokio::test(start_paused = true)]
    async fn a_pause_is_bounded_and_holds_only_what_it_is_for() {
        let pauses = Pauses::default();
        pauses.hold_path("/a".into(), asked(&u64::MAX.to_string()).unwrap());
        assert_eq!(seconds_held(&pauses, "/b", None).await, 0);
        assert_eq!(seconds_held(&pauses, "/a", None).await, 30);
        pauses.hold_all(asked("2").unwrap());
        assert_eq!(seconds_held(&pauses, "/b", None).await, 2);
        assert_eq!(asked("-1").or(asked("soon")), None);
    }

    #[tokio::test(start_paused = true)]
    async fn a_pause_is_cut_short_for_the_last_try_and_only_once() {
        let pauses = Pauses::default();
        let last_try = Some(LastTry(Instant::now() + Duration::from_secs(5)));
        pauses.hold_all(asked("10").unwrap());
        for expected in [5, 20] {
            pauses.hold_path("/a".into(), asked("20").unwrap());
            assert_eq!(seconds_held(&pauses, "/a", last_try).await, expected);
        }
    }
}
