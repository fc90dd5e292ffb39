//! Makes, finds and removes a usage's objects in the cluster.

use std::time::Duration;

use futures::future::try_join;
use teardown_support::retry::Backoff;
use tokio::time::{sleep, timeout};

use crate::api::Builtin;
use crate::cluster::{ApiError, Cluster, Detail, Query, Trouble, Writer};
use crate::engine::write;
use crate::model::Fetched;
use crate::rules::gate::Gate;
use crate::rules::usage::policy::{BEACON, LABEL, PolicyObject, beacon};

/// The API server reloads its policies once a second.
const RELOAD: Duration = Duration::from_millis(1500);
const LONGEST_LINGER: Duration = Duration::from_secs(10);
const ATTEMPTS: usize = 8;

pub fn backoff() -> Backoff {
    Backoff::up_to(Duration::from_millis(250))
}

pub fn is_denial_by(error: &ApiError, policy: &str) -> bool {
    *error.trouble() == Trouble::Denied && error.to_string().contains(&format!("'{policy}'"))
}

pub async fn try_beacon(writer: Writer<'_>, policy: &str) -> Result<(), ApiError> {
    let body = beacon(policy);
    writer.create(BEACON.kind(), None, &body, true).await?;
    Ok(())
}

/// A name is either this revision's alone or a keeper's, so one that is taken is already done.
pub async fn ensure(writer: Writer<'_>, document: &PolicyObject) -> Result<(), ApiError> {
    let created = writer.create(document.kind.kind(), None, &document.body, false);
    match created.await {
        Err(error) if *error.trouble() != Trouble::Conflict => Err(error),
        _ => Ok(()),
    }
}

/// A usage's bindings, then its policies.
pub async fn find(cluster: &Cluster, id: &str) -> Result<Vec<Fetched>, ApiError> {
    let list = |kind: Builtin| async move {
        let query = Query::new(kind.kind(), None, Detail::Whole).labelled(format!("{LABEL}={id}"));
        cluster.list_all(&query).await
    };
    let (bindings, policies) = try_join(
        list(Builtin::ValidatingAdmissionPolicyBinding),
        list(Builtin::ValidatingAdmissionPolicy),
    )
    .await?;
    Ok([bindings, policies].concat())
}

/// Deletes a usage's objects whose names are `doomed`, until a fresh list has none. Gives the
/// names of the policies among them.
pub async fn delete(
    writer: Writer<'_>,
    id: &str,
    doomed: impl Fn(&str) -> bool,
) -> Result<Vec<String>, super::UsageError> {
    let (mut policies, mut last_error) = (Vec::new(), None);
    let mut backoff = Backoff::default();
    for attempt in 0.. {
        let mut found = find(&writer, id).await?;
        found.retain(|it| doomed(&it.metadata.name));
        let Some(first) = found.first() else { break };
        if attempt == ATTEMPTS {
            let stays = || super::UsageError::Stays(first.object().id.to_string());
            return Err(last_error.map_or_else(stays, Into::into));
        }
        if attempt > 0 {
            backoff.pause().await;
        }
        for object in found.iter().map(Fetched::object) {
            let name = object.id.name.to_string();
            if object.is(Builtin::ValidatingAdmissionPolicy) && !policies.contains(&name) {
                policies.push(name);
            }
            let permit = Gate::permit_deleting_own(&object)
                .map_err(|_| ApiError::Protected(object.id.to_string()))?;
            last_error = match write::send(writer, permit).await {
                Ok(()) => None,
                Err(error) if *error.trouble() == Trouble::NoSuchObject => None,
                // The controller manager writes a policy's status.
                Err(error) if error.is_transient() || *error.trouble() == Trouble::Conflict => {
                    Some(error)
                }
                Err(error) => return Err(error.into()),
            };
        }
    }
    Ok(policies)
}

/// A deleted policy denies for a moment longer, which would fail a Helm uninstall that follows.
pub async fn outlast(writer: Writer<'_>, policies: &[String]) {
    let all_lifted = async {
        for policy in policies {
            let mut backoff = backoff();
            loop {
                match try_beacon(writer, policy).await {
                    Ok(()) => break,
                    Err(error) if is_denial_by(&error, policy) => backoff.pause().await,
                    Err(_) => return sleep(RELOAD).await,
                }
            }
        }
    };
    if timeout(LONGEST_LINGER, all_lifted).await.is_err() {
        tracing::warn!("the API server still applies a deleted usage policy");
    }
}
