//! Which cluster this is, and the check that stands between a connection and any write.

use std::time::Duration;

use http::Method;
use teardown_connection::{Identifying, Shown};
use teardown_support::retry::retry;
use tokio::time::{Instant, timeout_at};

use super::pauses::LastTry;
use super::read::parse;
use super::request::{collect, path, request};
use super::{ApiError, Cluster, Detail, Trouble, Writer};
use crate::api::{Builtin, Span};
use crate::cluster::pin::{ClusterPin, ConnectError, SYSTEM};
use crate::model::Fetched;

impl Cluster {
    /// Finds out which cluster this is, retrying for up to `patience`.
    pub async fn identify(
        &self,
        home: Option<&str>,
        patience: Duration,
    ) -> Result<ClusterPin, ConnectError> {
        let (found, shown) = match (self.pin_by(SYSTEM, patience).await, home) {
            (
                Err(ConnectError::Refused {
                    cause: ApiError::Status { code: 403, .. },
                    ..
                }),
                Some(home),
            ) => self.pin_by(home, patience).await,
            (outcome, _) => outcome,
        }?;
        self.connection
            .pin(&found.namespace, &found.uid, shown)
            .await;
        Ok(found)
    }

    /// Gives the means to write, only if this is the pinned cluster. From then on each new
    /// connection must show the same pin before it is used.
    pub async fn verify(
        &self,
        pin: &ClusterPin,
        patience: Duration,
    ) -> Result<Writer<'_>, ConnectError> {
        let check = self.pin_by(&pin.namespace, patience);
        let (found, shown) = self.asking_early_if_ready(check).await?;
        if found != *pin {
            return Err(ConnectError::Mismatch {
                server: self.settings().server(),
                namespace: found.namespace,
                expected: pin.uid.clone(),
                found: found.uid,
            });
        }
        self.connection.pin(&pin.namespace, &pin.uid, shown).await;
        Ok(Writer::new(self))
    }

    async fn pin_by(
        &self,
        namespace: &str,
        patience: Duration,
    ) -> Result<(ClusterPin, Option<Shown>), ConnectError> {
        let (server, namespace) = (self.settings().server(), namespace.to_owned());
        // A slow credential plugin has its own limit, and says nothing of whether the cluster is there.
        if let Err(cause) = self.connection.authenticate().await {
            return Err(ConnectError::Refused {
                server,
                cause: cause.into(),
            });
        }
        let give_up = Instant::now() + patience;
        let last_try = LastTry(give_up - patience / 4);
        let mut cause = ApiError::no_answer("no answer");
        let attempts = retry(
            || self.probe(&namespace, last_try),
            |error, _| {
                cause = error.clone();
                error.is_transient()
            },
        );
        match timeout_at(give_up, attempts).await {
            Ok(Ok(Some((found, shown)))) => {
                let uid = found.metadata.uid.0.to_string();
                Ok((ClusterPin { namespace, uid }, shown))
            }
            Ok(Ok(None)) => Err(ConnectError::NoNamespace { server, namespace }),
            Ok(Err(cause)) => Err(ConnectError::Refused { server, cause }),
            // Something answers there, so the cluster is not known to be gone.
            Err(_)
                if matches!(cause, ApiError::Status { .. })
                    || matches!(cause.trouble(), Trouble::NoSuchPath | Trouble::Throttled) =>
            {
                Err(ConnectError::Refused { server, cause })
            }
            Err(_) => Err(ConnectError::Unreachable {
                server,
                waited: Span(patience),
                cause,
            }),
        }
    }

    /// One try, which does not queue: a busy client must not pass for a silent cluster.
    async fn probe(
        &self,
        namespace: &str,
        last_try: LastTry,
    ) -> Result<Option<(Fetched, Option<Shown>)>, ApiError> {
        let kind = Builtin::Namespace.kind();
        let request = request(
            Method::GET,
            &path(kind, None, Some(namespace)),
            Detail::Metadata.accept(),
        )
        .extension(Identifying)
        .extension(last_try);
        match self.open(request, Vec::new()).await {
            Ok(reply) => {
                let shown = reply.extensions().get().cloned();
                let body = collect(reply.into_body()).await?;
                Ok(Some((parse(kind, &body, Detail::Metadata)?, shown)))
            }
            Err(error) if *error.trouble() == Trouble::NoSuchObject => Ok(None),
            Err(error) => Err(error),
        }
    }
}
