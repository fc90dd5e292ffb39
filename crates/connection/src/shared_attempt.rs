//! Lets those who need one thing at the same time share one attempt to get it.

use std::error::Error;
use std::fmt;
use std::sync::{Arc, Mutex};

use futures::future::{BoxFuture, WeakShared};
use futures::{FutureExt, TryFutureExt};
use teardown_support::lock::locked;
use tower::BoxError;

#[derive(Clone, Debug)]
pub(super) struct SharedFailure(Arc<dyn Error + Send + Sync>);

impl fmt::Display for SharedFailure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.0)
    }
}

/// A derived `source` would be the `Arc`, which hides the error's type.
impl Error for SharedFailure {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        Some(&*self.0)
    }
}

type Attempt = BoxFuture<'static, Result<(), SharedFailure>>;

/// Any of them drives it, so one that is not polled holds up no other. It is dropped with the last.
#[derive(Default)]
pub(super) struct SharedAttempt(Mutex<Option<WeakShared<Attempt>>>);

impl SharedAttempt {
    pub async fn join(
        &self,
        attempt: impl Future<Output = Result<(), BoxError>> + Send + 'static,
    ) -> Result<(), SharedFailure> {
        let shared = {
            let mut current = locked(&self.0);
            let running = current.as_ref().and_then(WeakShared::upgrade);
            running.filter(|it| it.peek().is_none()).unwrap_or_else(|| {
                let attempt = attempt.map_err(|it| SharedFailure(it.into()));
                let shared = attempt.boxed().shared();
                *current = shared.downgrade();
                shared
            })
        };
        shared.await
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use tokio::time::sleep;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn those_who_wait_together_share_a_failure_and_a_later_one_tries_again() {
        let shared = SharedAttempt::default();
        let fail = |message: &'static str| {
            shared.join(async move {
                sleep(Duration::from_secs(1)).await;
                Err(message.into())
            })
        };
        let mut unpolled = Box::pin(fail("first"));
        assert!((&mut unpolled).now_or_never().is_none());
        assert_eq!(fail("second").await.unwrap_err().to_string(), "first");
        assert_eq!(fail("third").await.unwrap_err().to_string(), "third");
        assert_eq!(unpolled.await.unwrap_err().to_string(), "first");
    }

    #[tokio::test]
    async fn a_failure_keeps_its_type() {
        let shared = SharedAttempt::default();
        let failure = shared.join(async { Err(fmt::Error.into()) }).await;
        assert!(failure.unwrap_err().source().unwrap().is::<fmt::Error>());
    }
}
