//! Whether the API server has finished starting. Until then it serves no CRDs, and says so nowhere
//! but here.
//! <https://kubernetes.io/docs/reference/using-api/health-checks/>

use std::pin::pin;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures::future::{Either, select};
use http::{Method, Response};
use teardown_connection::Shown;
use teardown_support::lock::locked;
use tokio::time::{Instant, timeout};

use super::request::request;
use super::{ApiError, Cluster, Trouble};

/// Less the checks that may fail on a server that has long known all its kinds.
const READYZ: &str =
    "/readyz?exclude=etcd&exclude=etcd-readiness&exclude=kms-providers&exclude=shutdown";
/// No server restarts in this time, behind a proxy that keeps the connection open.
const STILL_READY: Duration = Duration::from_millis(250);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Startup {
    Finished,
    /// We may not ask, or a proxy does not pass the question on. A starting server refuses too,
    /// until it has loaded its roles.
    NotTold,
}

/// The question is first asked beside the pin's check, which saves discovery a round trip.
#[derive(Default)]
pub(super) struct EarlyReadiness {
    was_asked: AtomicBool,
    answer: Mutex<Option<Ready>>,
}

/// That the server behind one HTTP/2 connection has said that it is ready.
pub(super) struct Ready {
    connection: Shown,
    answered: Instant,
}

impl EarlyReadiness {
    /// For a request that is about to be sent.
    pub fn take_if_recent(&self) -> Option<Ready> {
        (locked(&self.answer).take()).filter(|it| it.answered.elapsed() <= STILL_READY)
    }
}

impl Ready {
    /// Another connection may lead to a replica that is starting.
    pub fn holds_for(&self, connection: Option<&Shown>) -> bool {
        connection.is_some_and(|it| it.is_of_same_connection(&self.connection))
    }
}

impl Cluster {
    /// Gives the outcome of `check`, which the early question neither changes nor delays for long.
    pub(super) async fn asking_early_if_ready<T, E>(
        &self,
        check: impl Future<Output = Result<T, E>>,
    ) -> Result<T, E> {
        if (self.early_readiness.was_asked).swap(true, Ordering::Relaxed) {
            return check.await;
        }
        let ask = async {
            let connection = self.readyz().await.ok()?.extensions_mut().remove()?;
            *locked(&self.early_readiness.answer) = Some(Ready {
                connection,
                answered: Instant::now(),
            });
            Some(())
        };
        match select(pin!(check), pin!(ask)).await {
            Either::Left((Ok(checked), ask)) => {
                let _ = timeout(STILL_READY, ask).await;
                Ok(checked)
            }
            Either::Left((failed, _)) => failed,
            Either::Right((_, check)) => check.await,
        }
    }

    async fn readyz(&self) -> Result<Response<Vec<u8>>, ApiError> {
        self.exchange(request(Method::GET, READYZ, "*/*"), Vec::new())
            .await
    }

    pub(super) async fn startup(&self) -> Result<Startup, ApiError> {
        match self.readyz().await {
            Ok(_) => Ok(Startup::Finished),
            Err(error @ ApiError::Send(_)) => Err(error),
            Err(error) if *error.trouble() == Trouble::Throttled => Err(error),
            Err(error) if error.is_inconclusive() => Err(still_starting()),
            Err(_) => Ok(Startup::NotTold),
        }
    }

    /// False while an API server that has just started is still loading its CRDs.
    pub async fn is_ready(&self) -> bool {
        self.startup().await.is_ok()
    }
}

/// Nothing that such a server says about its kinds counts as an answer.
pub fn still_starting() -> ApiError {
    ApiError::no_answer("the API server is not ready yet")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn an_early_answer_counts_once_for_a_moment_and_on_its_own_connection() {
        let (own, other) = (Shown::default(), Shown::default());
        let table = [
            ("at once", 0, Some(&own), true),
            ("just in time", 250, Some(&own), true),
            ("too late", 251, Some(&own), false),
            ("another connection", 0, Some(&other), false),
            ("HTTP/1.1", 0, None, false),
        ];
        for (case, age, connection, expected) in table {
            let early = EarlyReadiness::default();
            *locked(&early.answer) = Some(Ready {
                connection: own.clone(),
                answered: Instant::now(),
            });
            tokio::time::advance(Duration::from_millis(age)).await;
            let holds = || (early.take_if_recent()).is_some_and(|it| it.holds_for(connection));
            assert_eq!((holds(), holds()), (expected, false), "{case}");
        }
    }
}
