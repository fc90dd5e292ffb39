//! APIServices whose backend is gone. One of them stops every namespace from being deleted.

use super::Mender;
use crate::cluster::{ApiError, Backend, Cluster, DeleteOptions, Detail, Query};
use crate::engine::step::Tracker;
use crate::plan::builtin::Builtin;
use crate::plan::object::{Fetched, Object};
use crate::plan::policy::Repair;

pub struct Unavailable {
    pub object: Object,
    /// `namespace/name`.
    pub service: String,
    pub service_is_gone: bool,
}

/// The unavailable APIServices that a namespace's own conditions blame.
pub async fn unavailable_api_services(
    cluster: &Cluster,
    namespace: &Fetched,
) -> Result<Vec<Unavailable>, ApiError> {
    let Some(blame) = namespace
        .condition("NamespaceDeletionDiscoveryFailure")
        .and_then(|it| it["message"].as_str())
    else {
        return Ok(Vec::new());
    };
    let is_blamed = |api: Fetched| {
        let served = format!(
            "{}/{}:",
            api.text("/spec/group")?,
            api.text("/spec/version")?
        );
        let service = (
            api.text("/spec/service/namespace")?.to_owned(),
            api.text("/spec/service/name")?.to_owned(),
        );
        let blamed = blame.split_whitespace().any(|word| word == served);
        (blamed && api.condition("Available").is_none()).then(|| (api.object(), service))
    };
    let mut found = Vec::new();
    for (object, (namespace, name)) in cluster
        .list(
            &Query::new(Builtin::APIService.kind(), None, Detail::Whole),
            is_blamed,
        )
        .await?
        .items
    {
        let service_is_gone = matches!(cluster.backend(&namespace, &name).await?, Backend::Missing);
        found.push(Unavailable {
            object,
            service: format!("{namespace}/{name}"),
            service_is_gone,
        });
    }
    Ok(found)
}

impl Mender<'_> {
    pub(super) async fn remove_stale_api_services(
        &self,
        tracker: &Tracker,
    ) -> Result<bool, ApiError> {
        /// A stale APIService blocks all namespaces alike, so a few are enough to ask.
        const SAMPLE: usize = 3;
        let writer = self.cx.writer;
        let awaited: Vec<_> = tracker
            .terminating(Builtin::Namespace)
            .take(SAMPLE)
            .collect();
        let mut repaired = false;
        for awaited in awaited {
            let Some(namespace) = writer.refresh(&awaited.id, Detail::Whole).await? else {
                continue;
            };
            for Unavailable {
                object,
                service,
                service_is_gone,
            } in unavailable_api_services(&writer, &namespace).await?
            {
                if service_is_gone && !object.is_terminating() {
                    writer.delete(&object, DeleteOptions::default()).await?;
                    let detail = format!(
                        "it blocked {}, was unavailable, and its Service {service} is gone, so it was deleted",
                        awaited.id
                    );
                    self.report(Repair::ApiServices, &object.id, detail);
                    repaired = true;
                }
            }
        }
        Ok(repaired)
    }
}
