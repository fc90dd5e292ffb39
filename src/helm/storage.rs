//! Finds the releases and their latest records, in Secrets or ConfigMaps.

use std::collections::BTreeMap;
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::record::{self, Installed, RecordError, Status, UnfinishedHook};
use crate::api::{Builtin, NamespacedName};
use crate::cluster::{ApiError, Cluster, Detail, Query, Trouble};
use crate::model::{Fetched, Identity};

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

pub async fn latest_record(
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
    .labelled(match cluster.shares_reads() {
        true => "owner=helm".to_owned(),
        false => format!("owner=helm,name={}", release.name),
    });
    let own = |record: &Fetched| {
        let metadata = &record.metadata;
        let revision = metadata
            .label("version")
            .and_then(|it| it.parse::<u64>().ok());
        (metadata.label("name") == Some(release.name.as_str()))
            .then(|| (revision, record.object().id))
    };
    let records = cluster.list_shared(&query, own).await?.items;
    match records.into_iter().max_by_key(|it| it.0) {
        Some((_, latest)) => cluster.refresh(&latest, Detail::Whole).await,
        None => Ok(None),
    }
}

fn decode(record: &Fetched, namespace: &str) -> Result<Installed, RecordError> {
    record::decode(&payload(record)?, namespace)
}

fn payload(record: &Fetched) -> Result<Vec<u8>, RecordError> {
    let stored = record
        .text("/data/release")
        .ok_or(RecordError::NotARelease)?;
    match Builtin::Secret.is(&record.kind) {
        true => BASE64_STANDARD
            .decode(stored)
            .map_err(|_| RecordError::NotBase64),
        false => Ok(stored.into()),
    }
}

/// What the labels of a release's latest record say.
#[derive(Clone)]
pub struct Head {
    pub name: NamespacedName,
    pub status: Status,
    pub record: Arc<Identity>,
    revision: u64,
}

impl Head {
    fn of(record: &Fetched) -> Option<Self> {
        let metadata = &record.metadata;
        let (namespace, name) = (metadata.namespace.as_ref()?, metadata.label("name")?);
        let revision = metadata.label("version").and_then(|it| it.parse().ok());
        Some(Self {
            name: format!("{namespace}/{name}").parse().ok()?,
            status: serde_json::from_value(metadata.label("status").into()).unwrap_or_default(),
            record: record.object().id,
            revision: revision.unwrap_or_default(),
        })
    }

    /// `None` if the record cannot be read.
    pub async fn unfinished_hooks(&self, cluster: &Cluster) -> Option<Vec<UnfinishedHook>> {
        let whole = cluster.refresh(&self.record, Detail::Whole).await.ok()??;
        record::unfinished_hooks(&payload(&whole).ok()?, self.name.namespace.as_str()).ok()
    }
}

#[derive(Default)]
pub struct Releases {
    pub latest: BTreeMap<NamespacedName, Head>,
    /// A list that was forbidden, so that there may be more.
    pub refusal: Option<ApiError>,
}

/// The releases in these namespaces. `None` is all of them, and if it can be read the rest are not.
pub async fn releases(
    cluster: &Cluster,
    namespaces: &[Option<&str>],
) -> Result<Releases, (Query, ApiError)> {
    let (mut heads, mut found) = (Vec::new(), Releases::default());
    for store in [Builtin::Secret, Builtin::ConfigMap] {
        for &namespace in namespaces {
            let query =
                Query::new(store.kind(), namespace, Detail::Metadata).labelled("owner=helm");
            match cluster.list_shared(&query, Head::of).await {
                Ok(listed) => heads.extend(listed.items),
                Err(cause) if *cause.trouble() == Trouble::Forbidden => {
                    found.refusal = Some(cause);
                    continue;
                }
                Err(cause) => return Err((query, cause)),
            }
            if namespace.is_none() {
                break;
            }
        }
    }
    heads.sort_by_key(|it| it.revision);
    (found.latest).extend(heads.into_iter().map(|it| (it.name.clone(), it)));
    Ok(found)
}
