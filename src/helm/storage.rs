//! Finds a release's latest record, in Secrets or ConfigMaps.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::record::{self, Installed, RecordError, Release};
use crate::cluster::{ApiError, Cluster, Detail, Query};
use crate::plan::builtin::Builtin;
use crate::plan::names::NamespacedName;
use crate::plan::object::Fetched;

#[derive(Debug, thiserror::Error)]
pub enum StorageError {
    #[error("the records of the Helm release {release} could not be read: {cause}")]
    Unreadable {
        release: NamespacedName,
        cause: ApiError,
    },
    #[error("the record of the Helm release {release} is unusable: {cause}")]
    Unusable {
        release: NamespacedName,
        cause: RecordError,
    },
}

/// Nothing only if both of Helm's stores say that there is no such release.
pub async fn latest(
    cluster: &Cluster,
    release: &NamespacedName,
) -> Result<Option<Release>, StorageError> {
    Ok(latest_in_full(cluster, release).await?.map(|it| it.release))
}

pub(crate) async fn latest_in_full(
    cluster: &Cluster,
    release: &NamespacedName,
) -> Result<Option<Installed>, StorageError> {
    let record = latest_record(cluster, release).await?;
    let decoded = record
        .map(|record| decode(&record, release.namespace.as_str()))
        .transpose();
    decoded.map_err(|cause| StorageError::Unusable {
        release: release.clone(),
        cause,
    })
}

pub(crate) async fn latest_record(
    cluster: &Cluster,
    release: &NamespacedName,
) -> Result<Option<Fetched>, StorageError> {
    let unreadable = |cause| StorageError::Unreadable {
        release: release.clone(),
        cause,
    };
    Ok(match latest_in(cluster, Builtin::Secret, release).await {
        Ok(Some(record)) => Some(record),
        in_secrets => match latest_in(cluster, Builtin::ConfigMap, release).await {
            Ok(Some(record)) => Some(record),
            in_config_maps => in_secrets.and(in_config_maps).map_err(unreadable)?,
        },
    })
}

async fn latest_in(
    cluster: &Cluster,
    store: Builtin,
    release: &NamespacedName,
) -> Result<Option<Fetched>, ApiError> {
    let query = Query::new(
        store.kind(),
        Some(release.namespace.as_str()),
        Detail::Metadata,
    )
    .labelled(format!("owner=helm,name={}", release.name));
    let revision = |record: &Fetched| record.metadata.label("version")?.parse::<u64>().ok();
    match cluster
        .list_all(&query)
        .await?
        .into_iter()
        .max_by_key(revision)
    {
        Some(latest) => cluster.refresh(&latest.object().id, Detail::Whole).await,
        None => Ok(None),
    }
}

fn decode(record: &Fetched, namespace: &str) -> Result<Installed, RecordError> {
    let stored = record
        .text("/data/release")
        .ok_or(RecordError::NotARelease)?;
    if !Builtin::Secret.is(&record.kind) {
        return record::decode_in_full(stored.as_bytes(), namespace);
    }
    record::decode_in_full(
        &BASE64_STANDARD
            .decode(stored)
            .map_err(|_| RecordError::NotBase64)?,
        namespace,
    )
}
