//! What `teardown_helm_ready` and `teardown_usage` share: both always need their cluster, and
//! both write to it at create and update.

use teardown_plugin::{Diagnostic, PlanRequest, Value};
use tokio_util::sync::CancellationToken;

use super::input::{error, new_id, warning};
use super::reply::interrupted;
use super::session::{NoCluster, Session};
use crate::cluster::{Cluster, ClusterPin, ConnectError, Writer};

/// The proposed state. A create decides `id` and `cluster_uid`, and nothing changes them.
pub(super) fn planned(request: &PlanRequest) -> Value {
    let mut planned = request.proposed.clone();
    if request.prior.is_null() {
        planned.set("id", Value::UNKNOWN);
        planned.set("cluster_uid", Value::UNKNOWN);
    }
    planned
}

fn pin(state: &Value) -> ClusterPin {
    ClusterPin::from_stored(state.get("cluster_uid").as_str().unwrap_or_default())
}

/// The means to write, if the provider reaches the cluster that `state` is pinned to.
pub(super) async fn verify<'a>(
    session: &'a Session,
    state: &Value,
) -> Result<Writer<'a>, NoCluster> {
    let verified = session
        .cluster()?
        .verify(&pin(state), session.connect_timeout())
        .await;
    session.note_unreachable(matches!(verified, Err(ConnectError::Unreachable { .. })));
    verified.map_err(|cause| NoCluster::Connect(Box::new(cause)))
}

/// For a create or an update. A create gets its `id` and `cluster_uid` here.
pub(super) async fn bind<'a>(
    session: &'a Session,
    state: &mut Value,
    home_namespace: Option<&str>,
    cancel: &CancellationToken,
) -> Result<Writer<'a>, Vec<Diagnostic>> {
    let connect = async {
        if state.get("cluster_uid").is_unknown() {
            let (_, pin) = session.identify(home_namespace).await?;
            state.set("cluster_uid", pin.to_string());
            state.set("id", new_id());
        }
        verify(session, state).await
    };
    let outcome = cancel.run_until_cancelled(connect).await;
    outcome.ok_or_else(interrupted)?.map_err(|cause| {
        let advice = if cause.is_mismatch() { REBIND } else { "" };
        vec![error(
            "Cannot use the cluster",
            &format!("{cause}. Nothing was written.{advice}"),
        )]
    })
}

const REBIND: &str = "\n\nTo bind the resource to this cluster, apply with -replace.";

/// For a refresh: the pinned cluster if it answers, or else a warning if another one does.
pub(super) async fn look<'a>(
    session: &'a Session,
    state: &Value,
    subject: &str,
) -> Result<&'a Cluster, Option<Diagnostic>> {
    session.look(&pin(state)).await.map_err(|cause| {
        tracing::info!("the {subject} was not refreshed: {cause}");
        let summary = format!("The {subject} was made for another cluster");
        cause
            .is_mismatch()
            .then(|| warning(&summary, &format!("{cause}.{REBIND}")))
    })
}
