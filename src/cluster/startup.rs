//! Whether the API server has finished starting. Until then it serves no CRDs, and says so nowhere
//! but here.
//! <https://kubernetes.io/docs/reference/using-api/health-checks/>

use http::Method;

use super::request::request;
use super::{ApiError, Cluster, Trouble};

/// Less the checks that may fail on a server that has long known all its kinds.
const READYZ: &str =
    "/readyz?exclude=etcd&exclude=etcd-readiness&exclude=kms-providers&exclude=shutdown";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Startup {
    Finished,
    /// We may not ask, or a proxy does not pass the question on. A starting server refuses too,
    /// until it has loaded its roles.
    NotTold,
}

impl Cluster {
    pub(super) async fn startup(&self) -> Result<Startup, ApiError> {
        match self
            .exchange(request(Method::GET, READYZ, "*/*"), Vec::new())
            .await
        {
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
pub(crate) fn still_starting() -> ApiError {
    ApiError::no_answer("the API server is not ready yet")
}
