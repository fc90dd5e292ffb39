//! The APIServices that keep a namespace from being deleted.

use crate::api::Builtin;
use crate::cluster::{ApiError, Backend, Cluster, Detail, Query};
use crate::model::{Fetched, Object};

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
