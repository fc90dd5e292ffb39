//! Consistent reads: one object, or a paged list.

use std::sync::Arc;

use http::Method;
use http::header;
use kube::client::Body;
use serde::Deserialize;
use serde_json::Value;
use teardown_support::lock::locked;
use tokio::sync::SemaphorePermit;

use super::gzip::Gunzip;
use super::items::ItemSplitter;
use super::request::{JSON, next_chunk, path, request, with_retries};
use super::{ApiError, Cluster, Trouble, sharing};
use crate::api::Kind;
use crate::cluster::query::{Detail, ENDLESS, LIST_METADATA, Listed, Query};
use crate::model::{Fetched, Identity, Metadata};

const PAGE: &str = "1000";

#[derive(Deserialize)]
struct Envelope {
    kind: String,
    metadata: ListMetadata,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ListMetadata {
    resource_version: String,
    r#continue: String,
}

/// One page of a list, while it arrives. It is not generic, so that all callers share its code.
struct Page<'a> {
    query: &'a Query,
    body: Body,
    gzip: Option<Gunzip>,
    splitter: ItemSplitter,
    _turn: SemaphorePermit<'a>,
}

impl<'a> Page<'a> {
    async fn open(
        cluster: &'a Cluster,
        query: &'a Query,
        token: Option<&str>,
    ) -> Result<Self, ApiError> {
        let from_cache = (query.may_be_stale && token.is_none()).then_some("0");
        let url = query.url(&[
            ("limit", Some(PAGE)),
            ("continue", token),
            ("resourceVersion", from_cache),
        ]);
        let accept = match query.detail {
            Detail::Metadata => LIST_METADATA,
            Detail::Whole => JSON,
        };
        let request = request(Method::GET, &url, accept).header(header::ACCEPT_ENCODING, "gzip");
        let turn = cluster.turn_for(&request).await;
        let (head, body) = cluster.open(request, Vec::new()).await?.into_parts();
        Ok(Self {
            query,
            body,
            gzip: Gunzip::for_reply(&head.headers),
            splitter: ItemSplitter::default(),
            _turn: turn,
        })
    }

    /// Those that end in the next chunk of the reply.
    async fn next_objects(&mut self) -> Result<Option<Vec<Fetched>>, ApiError> {
        let Some(chunk) = next_chunk(&mut self.body).await? else {
            return Ok(None);
        };
        let chunk = match &mut self.gzip {
            Some(gzip) => gzip.feed(&chunk)?.into(),
            None => chunk,
        };
        let mut objects = Vec::new();
        self.splitter.feed(&chunk, |item| {
            objects.push(parse(&self.query.kind, item, self.query.detail)?);
            Ok(())
        })?;
        Ok(Some(objects))
    }

    fn end(self) -> Result<ListMetadata, ApiError> {
        serde_json::from_slice::<Envelope>(self.splitter.envelope())
            .ok()
            .filter(|envelope| envelope.kind != "Status")
            .map(|envelope| envelope.metadata)
            .ok_or(ApiError::Malformed("not a complete list"))
    }
}

/// Errors never quote the object, which may be a Secret.
pub(super) fn parse(kind: &Arc<Kind>, json: &[u8], detail: Detail) -> Result<Fetched, ApiError> {
    #[derive(Deserialize)]
    struct Head {
        metadata: Metadata,
    }
    let malformed = |_| ApiError::Malformed("an object that cannot be read");
    let Head { metadata } = serde_json::from_slice(json).map_err(malformed)?;
    let body = match detail {
        Detail::Metadata => Value::Null,
        Detail::Whole => {
            // The items of a built-in list lack these, and a filter may ask for them.
            let mut whole: serde_json::Map<_, _> =
                serde_json::from_slice(json).map_err(malformed)?;
            whole
                .entry("kind")
                .or_insert_with(|| kind.kind.clone().into());
            whole
                .entry("apiVersion")
                .or_insert_with(|| kind.api_version().into());
            Value::Object(whole)
        }
    };
    Ok(Fetched {
        kind: kind.clone(),
        metadata,
        body,
    })
}

impl Cluster {
    /// Nothing only if the API server itself says that there is no such object.
    pub async fn get(
        &self,
        kind: &Arc<Kind>,
        namespace: Option<&str>,
        name: &str,
        detail: Detail,
    ) -> Result<Option<Fetched>, ApiError> {
        if detail == Detail::Metadata
            && let Some(listed) = sharing::listed_metadata(kind, namespace, name)
        {
            return Ok(listed);
        }
        let get = |kind: Arc<Kind>| async move {
            let request = request(
                Method::GET,
                &path(&kind, namespace, Some(name)),
                detail.accept(),
            );
            match self.exchange(request, Vec::new()).await {
                Ok(reply) => parse(&kind, reply.body(), detail).map(Some),
                Err(error) if *error.trouble() == Trouble::NoSuchObject => Ok(None),
                Err(error) => Err(error),
            }
        };
        with_retries(|| self.at_a_working_version(kind, detail, get)).await
    }

    /// The same object as it is now: nothing if it is gone, even if another has taken its name.
    pub async fn refresh(
        &self,
        id: &Identity,
        detail: Detail,
    ) -> Result<Option<Fetched>, ApiError> {
        let found = self
            .get(&id.kind, id.namespace.as_deref(), &id.name, detail)
            .await?;
        Ok(found.filter(|found| found.metadata.uid == id.uid))
    }

    /// Lists every page, and keeps what `pick` makes of each object.
    pub async fn list<T>(
        &self,
        query: &Query,
        pick: impl Fn(Fetched) -> Option<T> + Sync,
    ) -> Result<Listed<T>, ApiError> {
        let listed = self.list_if_short(query, usize::MAX, pick).await?;
        listed.ok_or(ENDLESS)
    }

    /// A list, or `None` if it has more than the given number of pages.
    pub async fn list_if_short<T>(
        &self,
        query: &Query,
        most_pages: usize,
        pick: impl Fn(Fetched) -> Option<T> + Sync,
    ) -> Result<Option<Listed<T>>, ApiError> {
        let list = |kind| {
            self.list_once(
                Query {
                    kind,
                    ..query.clone()
                },
                most_pages,
                &pick,
            )
        };
        with_retries(|| self.at_a_working_version(&query.kind, query.detail, list)).await
    }

    /// For lists that are known to be short.
    pub async fn list_all(&self, query: &Query) -> Result<Vec<Fetched>, ApiError> {
        Ok(self.list(query, Some).await?.items)
    }

    async fn list_once<T>(
        &self,
        query: Query,
        most_pages: usize,
        pick: &(impl Fn(Fetched) -> Option<T> + Sync),
    ) -> Result<Option<Listed<T>>, ApiError> {
        let mut items = Vec::new();
        let mut token = None;
        for _ in 0..most_pages {
            let mut page = Page::open(self, &query, token.as_deref()).await?;
            while let Some(arrived) = page.next_objects().await? {
                items.extend(arrived.into_iter().filter_map(pick));
            }
            let metadata = page.end()?;
            if metadata.r#continue.is_empty() {
                return Ok(Some(Listed {
                    items,
                    query,
                    resource_version: metadata.resource_version,
                }));
            }
            token = Some(metadata.r#continue);
        }
        Ok(None)
    }

    /// Gets round a dead conversion webhook: the stored version needs no conversion. Only
    /// metadata means the same at every version, so whole objects stay at the one asked for.
    pub(super) async fn at_a_working_version<T, F: Future<Output = Result<T, ApiError>>>(
        &self,
        kind: &Arc<Kind>,
        detail: Detail,
        attempt: impl Fn(Arc<Kind>) -> F,
    ) -> Result<T, ApiError> {
        if detail == Detail::Whole || kind.other_versions.is_empty() {
            return attempt(kind.clone()).await;
        }
        let remembered = || locked(&self.working_versions);
        let mut versions: Vec<_> = [&kind.version]
            .into_iter()
            .chain(&kind.other_versions)
            .collect();
        let known = remembered().get(&kind.to_string()).cloned();
        versions.sort_by_key(|version| Some(*version) != known.as_ref());
        let at = |version: &String| {
            let mut moved = Kind::clone(kind);
            moved.other_versions = versions
                .iter()
                .filter(|it| **it != version)
                .map(|it| it.to_string())
                .collect();
            moved.version = version.clone();
            if *version == kind.version {
                kind.clone()
            } else {
                Arc::new(moved)
            }
        };
        let unconverted = |error: &ApiError| {
            matches!(
                error.trouble(),
                Trouble::ConversionDown | Trouble::Initializing
            )
        };
        let first_error = match attempt(at(versions[0])).await {
            Err(error) if unconverted(&error) => error,
            outcome => return outcome,
        };
        for version in &versions[1..] {
            match attempt(at(version)).await {
                Err(error) if unconverted(&error) => {}
                outcome => {
                    remembered().insert(kind.to_string(), version.to_string());
                    return outcome;
                }
            }
        }
        Err(first_error)
    }

    /// The end of a container's log.
    pub async fn log_tail(
        &self,
        pod: &Identity,
        container: &str,
        lines: usize,
    ) -> Result<String, ApiError> {
        let query = form_urlencoded::Serializer::new(String::new())
            .extend_pairs([
                ("container", container),
                ("tailLines", &lines.to_string()),
                ("limitBytes", "16384"),
            ])
            .finish();
        let url = format!(
            "{}/log?{query}",
            path(&pod.kind, pod.namespace.as_deref(), Some(&pod.name))
        );
        let reply = self
            .exchange(request(Method::GET, &url, "*/*"), Vec::new())
            .await?;
        Ok(String::from_utf8_lossy(reply.body()).into_owned())
    }
}
