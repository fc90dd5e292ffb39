//! Which kinds the cluster serves. A group that does not answer is recorded, never dropped.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures::future::{join_all, try_join};
use http::{HeaderValue, Method, StatusCode, header};
use serde::Deserialize;
use teardown_connection::Shown;
use tokio::time::Instant;

use super::request::{JSON, request, with_retries};
use super::startup::{Startup, still_starting};
use super::{ApiError, Cluster, sharing};
use crate::api::{Kind, Served};

const AGGREGATED: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList,application/json";

#[derive(Default)]
pub(super) struct Cache {
    core: Option<CachedDiscovery>,
    groups: Option<CachedDiscovery>,
    /// The served kinds, with the time at which they were asked for.
    served: Option<(Instant, Arc<Served>)>,
}

#[derive(Clone)]
struct CachedDiscovery {
    etag: Option<HeaderValue>,
    served: Arc<Served>,
    /// The one that it came over, if that was HTTP/2.
    connection: Option<Shown>,
}

/// Any of the three replies that `/api` and `/apis` give.
#[derive(Deserialize)]
#[serde(tag = "kind")]
enum Root {
    #[serde(rename = "APIGroupDiscoveryList")]
    Aggregated { items: Option<Vec<ApiGroup>> },
    #[serde(rename = "APIGroupList")]
    Groups { groups: Vec<ApiGroup> },
    #[serde(rename = "APIVersions")]
    Core {},
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ApiGroup {
    metadata: Named,
    name: String,
    versions: Vec<Version>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Named {
    name: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Version {
    version: String,
    resources: Vec<ApiResource>,
    freshness: String,
}

/// A resource in either the aggregated or the older form.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ApiResource {
    #[serde(alias = "name")]
    resource: String,
    #[serde(alias = "singularName")]
    singular_resource: String,
    response_kind: Option<ResponseKind>,
    kind: String,
    scope: String,
    namespaced: bool,
    verbs: Option<Vec<String>>,
    short_names: Vec<String>,
    categories: Vec<String>,
}

#[derive(Deserialize)]
struct ResponseKind {
    kind: String,
}

impl Cluster {
    /// What was served no longer than `max_age` ago. Callers that ask together share one request.
    pub async fn served(&self, max_age: Duration) -> Result<Arc<Served>, ApiError> {
        let asked = Instant::now();
        let max_age = max_age.max(sharing::age_of_discovery());
        let mut cache = self.discovery.lock().await;
        if let Some((at, served)) = &cache.served
            && asked.saturating_duration_since(*at) <= max_age
        {
            return Ok(served.clone());
        }
        let began = Instant::now();
        let core = async {
            match &cache.core {
                Some(unchanging) => Ok(unchanging.clone()),
                None => with_retries(|| self.document("/api", None)).await,
            }
        };
        let groups = with_retries(|| self.groups(cache.groups.as_ref()));
        let (core, groups) = try_join(core, groups).await?;
        let served = Arc::new(Served {
            kinds: [&core.served.kinds[..], &groups.served.kinds].concat(),
            unavailable: groups.served.unavailable.clone(),
        });
        *cache = Cache {
            core: Some(core),
            groups: Some(groups),
            served: Some((began, served.clone())),
        };
        Ok(served)
    }

    /// A server that is starting lists too few groups, so a new list counts only if the server had
    /// finished before it was asked.
    async fn groups(&self, cached: Option<&CachedDiscovery>) -> Result<CachedDiscovery, ApiError> {
        if let Some(cached) = cached {
            let now = self.document("/apis", Some(cached)).await?;
            if (&now.served.kinds, &now.served.unavailable)
                == (&cached.served.kinds, &cached.served.unavailable)
            {
                return Ok(now);
            }
        } else if let Some(ready) = self.early_readiness.take_if_recent() {
            let groups = self.document("/apis", None).await?;
            if ready.holds_for(groups.connection.as_ref()) {
                return Ok(groups);
            }
        }
        let before = self.startup().await?;
        let groups = self.document("/apis", None).await?;
        if before == Startup::NotTold && self.startup().await? != before {
            return Err(still_starting());
        }
        Ok(groups)
    }

    async fn document(
        &self,
        root: &str,
        cached: Option<&CachedDiscovery>,
    ) -> Result<CachedDiscovery, ApiError> {
        let mut ask = request(Method::GET, root, AGGREGATED);
        if let Some(etag) = cached.and_then(|cached| cached.etag.as_ref()) {
            ask = ask.header(header::IF_NONE_MATCH, etag);
        }
        let reply = self.exchange(ask, Vec::new()).await?;
        if let (StatusCode::NOT_MODIFIED, Some(cached)) = (reply.status(), cached) {
            return Ok(cached.clone());
        }
        let mut etag = None;
        let groups = match serde_json::from_slice(reply.body()) {
            Ok(Root::Aggregated { items }) => {
                etag = reply.headers().get(header::ETAG).cloned();
                items.unwrap_or_default()
            }
            Ok(Root::Groups { groups }) => {
                join_all(groups.into_iter().map(|it| self.fill_in(it))).await
            }
            Ok(Root::Core {}) => {
                let resources = self.resources("/api/v1").await?;
                let versions = vec![Version {
                    version: "v1".into(),
                    resources,
                    ..Version::default()
                }];
                vec![ApiGroup {
                    versions,
                    ..ApiGroup::default()
                }]
            }
            Err(_) => Vec::new(),
        };
        if groups.is_empty() {
            return Err(ApiError::Malformed("discovery that lists no groups"));
        }
        Ok(CachedDiscovery {
            etag,
            served: Arc::new(flatten(groups)),
            connection: reply.extensions().get().cloned(),
        })
    }

    /// Before Kubernetes 1.27, each version of each group is a request of its own.
    async fn fill_in(&self, mut group: ApiGroup) -> ApiGroup {
        group.metadata.name = group.name.clone();
        for version in &mut group.versions {
            match self
                .resources(&format!("/apis/{}/{}", group.name, version.version))
                .await
            {
                Ok(resources) => version.resources = resources,
                Err(_) => version.freshness = "Stale".into(),
            }
        }
        group
    }

    async fn resources(&self, path: &str) -> Result<Vec<ApiResource>, ApiError> {
        #[derive(Deserialize)]
        struct List {
            resources: Vec<ApiResource>,
        }
        let reply =
            with_retries(|| self.exchange(request(Method::GET, path, JSON), Vec::new())).await?;
        let list: List = serde_json::from_slice(reply.body())
            .map_err(|_| ApiError::Malformed("discovery that cannot be read"))?;
        Ok(list.resources)
    }
}

/// Versions come in order of preference, so each kind gets the best one that has it.
fn flatten(groups: Vec<ApiGroup>) -> Served {
    let mut served = Served::default();
    for ApiGroup {
        metadata: Named { name: group },
        versions,
        ..
    } in groups
    {
        // Until 1.22 this group serves each Ingress a second time, and an object must have one kind.
        if group == "extensions" {
            continue;
        }
        let mut kinds: Vec<Kind> = Vec::new();
        let mut positions = HashMap::new();
        if versions.iter().any(|version| version.freshness == "Stale") {
            served.unavailable.push(group.clone());
        }
        for Version {
            version, resources, ..
        } in versions.into_iter().filter(|it| it.freshness != "Stale")
        {
            for resource in resources
                .into_iter()
                .filter(|it| !it.resource.contains('/'))
            {
                let position = *positions
                    .entry(resource.resource.clone())
                    .or_insert(kinds.len());
                match kinds.get_mut(position) {
                    Some(kind) => kind.other_versions.push(version.clone()),
                    None => kinds.push(kind(&group, &version, resource)),
                }
            }
        }
        served.kinds.extend(kinds.into_iter().map(Arc::new));
    }
    served
}

fn kind(group: &str, version: &str, resource: ApiResource) -> Kind {
    let verbs = resource.verbs.unwrap_or_default();
    Kind {
        group: group.into(),
        version: version.into(),
        other_versions: Vec::new(),
        kind: resource
            .response_kind
            .map_or(resource.kind, |response| response.kind),
        plural: resource.resource,
        aliases: resource
            .short_names
            .into_iter()
            .chain([resource.singular_resource])
            .collect(),
        categories: resource.categories,
        namespaced: resource.namespaced || resource.scope == "Namespaced",
        stored: ["list", "delete"]
            .iter()
            .all(|needed| verbs.iter().any(|verb| verb == needed)),
    }
}
