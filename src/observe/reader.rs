//! Fills a snapshot from fresh, consistent reads.

use std::collections::HashMap;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use futures::stream::{self, StreamExt};

use super::destinations::Destinations;
use super::snapshot::ClaimUsers;
use super::{Applied, Coverage, Listing, Observed, Scope, Snapshot, Source, Unlisted};
use crate::api::{Builtin, Kind, Served, is_builtin_group};
use crate::catalog;
use crate::cluster::{ApiError, Cluster, Detail, Query, Trouble, still_starting};
use crate::model::{Fetched, Identity, Uid};

/// A kind is listed once for all namespaces if that takes no more than one page for this many of them.
const NAMESPACES_PER_PAGE: usize = 3;

/// Makes a small mark of each object as it streams past, so that no body is kept.
pub trait Marker: Sync {
    type Mark: Send;

    fn detail(&self, kind: &Kind) -> Detail;
    fn mark(&self, object: &Fetched) -> Self::Mark;
    /// One object may be served as two kinds, as OpenShift's Projects are Namespaces. The one that
    /// matters is kept.
    fn matters(mark: &Self::Mark) -> bool;
}

/// A kind, in one namespace or in all.
pub type Place = (Arc<Kind>, Option<String>);

/// Something that a snapshot lacks.
#[derive(Debug)]
pub enum Read {
    Lists(Vec<Place>),
    /// Every kind.
    Sweep(Scope),
    /// In these namespaces.
    ClaimUsers(BTreeSet<Box<str>>),
    Applied(Vec<Arc<Identity>>),
    ProtectedVolumes,
}

pub struct Reader<'a, K: Marker> {
    cluster: &'a Cluster,
    marker: &'a K,
    /// If not, a path that is not found may only mean that discovery is out of date.
    discovery_is_fresh: bool,
    destinations: Destinations,
    pub snapshot: Snapshot<K::Mark>,
}

impl<'a, K: Marker> Reader<'a, K> {
    pub fn new(
        cluster: &'a Cluster,
        marker: &'a K,
        served: Arc<Served>,
        discovery_is_fresh: bool,
    ) -> Self {
        Self {
            cluster,
            marker,
            discovery_is_fresh,
            destinations: Destinations::default(),
            snapshot: Snapshot::new(Coverage::new(served)),
        }
    }

    /// A kind that is down or forbidden is recorded in the coverage. Trouble with the API server
    /// as a whole is an error, or a passing fault could hide a protected object.
    pub async fn read(&mut self, read: Read) -> Result<(), Unlisted> {
        match read {
            Read::Lists(places) => self.list(places).await?,
            Read::Sweep(scope) => self.sweep(&scope).await?,
            Read::ClaimUsers(namespaces) => {
                for namespace in namespaces {
                    self.claim_users(namespace).await?;
                }
            }
            Read::Applied(ids) => self.applied(ids).await,
            Read::ProtectedVolumes => self.protected_volumes().await?,
        }
        for applied in self.snapshot.applied.values_mut() {
            Box::pin(self.destinations.resolve(self.cluster, applied)).await?;
        }
        Ok(())
    }

    async fn sweep(&mut self, scope: &Scope) -> Result<(), Unlisted> {
        let served = self.snapshot.coverage.served.clone();
        let kinds = || {
            served
                .kinds
                .iter()
                .filter(|kind| kind.stored && !kind.is_event())
        };
        if scope.whole_cluster {
            self.list(kinds().map(|kind| (kind.clone(), None)).collect())
                .await?;
        }
        let mut narrow = Vec::new();
        for kind in kinds().filter(|kind| kind.namespaced) {
            if !matches!(self.snapshot.coverage.listing(kind, None), Listing::Read) {
                narrow.extend(
                    scope
                        .namespaces
                        .iter()
                        .map(|it| (kind.clone(), Some(it.clone()))),
                );
            }
        }
        self.list(narrow).await?;
        self.snapshot.coverage.record_sweep(scope);
        Ok(())
    }

    async fn list(&mut self, mut places: Vec<Place>) -> Result<(), Unlisted> {
        // Wide lists first, so that each narrow one can be dropped if a wide one covers it.
        places.sort_by_key(|(_, namespace)| namespace.is_some());
        let (mut asked, mut queries) = (HashSet::new(), Vec::new());
        for (kind, namespace) in &places {
            let query = Query::new(kind, namespace.as_deref(), self.marker.detail(kind));
            if matches!(
                self.snapshot
                    .coverage
                    .listing(kind, query.namespace.as_deref()),
                Listing::NotAsked
            ) && !asked.contains(&(&kind.plural, &kind.group, None))
                && asked.insert((&kind.plural, &kind.group, query.namespace.clone()))
            {
                queries.push(query);
            }
        }
        self.widen(&mut queries).await?;
        let mut failures = self.list_each(unlimited(queries)).await?;
        // On a server that is starting, a kind fails as one that is down or forbidden does.
        if let Some(first) = failures.first()
            && !self.cluster.is_ready().await
        {
            let query = first.query.clone();
            return Err(Unlisted {
                query,
                cause: still_starting(),
            });
        }
        let may_have_started_since = failures.extract_if(.., |it| it.cause.is_transient());
        let again = may_have_started_since.map(|it| it.query).collect();
        failures.extend(self.list_each(unlimited(again)).await?);
        failures
            .into_iter()
            .for_each(|it| self.snapshot.coverage.record(Err(it)));
        Ok(())
    }

    /// Takes out the queries that one list for all namespaces has answered. If that fails or is
    /// long, they remain.
    async fn widen(&mut self, queries: &mut Vec<Query>) -> Result<(), Unlisted> {
        let mut by_kind = BTreeMap::<_, (&Query, usize)>::new();
        for query in queries.iter().filter(|it| it.namespace.is_some()) {
            let kind = (&query.kind.group, &query.kind.plural);
            by_kind.entry(kind).or_insert((query, 0)).1 += 1;
        }
        let coverage = &self.snapshot.coverage;
        let wide = by_kind
            .into_values()
            .filter(|(it, _)| matches!(coverage.listing(&it.kind, None), Listing::NotAsked))
            .map(|(it, count)| {
                (
                    Query::new(&it.kind, None, it.detail),
                    count / NAMESPACES_PER_PAGE,
                )
            })
            .filter(|(_, pages)| *pages > 0)
            .map(|(query, pages)| (query, Some(pages)))
            .collect();
        self.list_each(wide).await?;
        let coverage = &self.snapshot.coverage;
        queries.retain(|it| !matches!(coverage.listing(&it.kind, None), Listing::Read));
        Ok(())
    }

    /// Each with the most pages that it may have. Gives the failures that are a kind's own.
    async fn list_each(
        &mut self,
        queries: Vec<(Query, Option<usize>)>,
    ) -> Result<Vec<Unlisted>, Unlisted> {
        let (cluster, marker) = (self.cluster, self.marker);
        let list = |(query, most_pages): (Query, Option<usize>)| async move {
            let tells_what_it_applied =
                query.detail == Detail::Whole && catalog::manager(&query.kind).is_some();
            let observe = |it: &Fetched| {
                let applied = tells_what_it_applied.then(|| Box::new(Applied::of(it)));
                Some((Box::new(Observed::new(it, marker.mark(it))), applied))
            };
            let listed = match most_pages {
                Some(pages) => cluster.list_shared_if_short(&query, pages, observe).await,
                None => cluster.list_shared(&query, observe).await.map(Some),
            };
            listed.map_err(|cause| Unlisted { query, cause })
        };
        let mut lists = stream::iter(queries)
            .map(list)
            .buffer_unordered(cluster.concurrency());
        let mut failures = Vec::new();
        while let Some(outcome) = lists.next().await {
            match outcome {
                Ok(None) => {}
                Ok(Some(listed)) => {
                    for (observed, applied) in listed.items {
                        let applied = applied.map(|it| (observed.object.uid().clone(), *it));
                        self.snapshot.applied.extend(applied);
                        self.insert(observed);
                    }
                    let (query, resource_version) = (listed.query, listed.resource_version);
                    self.snapshot.coverage.record(Ok(Source {
                        query,
                        resource_version,
                    }));
                }
                Err(failure) if self.is_the_kinds_own(&failure) => failures.push(failure),
                Err(failure) => return Err(failure),
            }
        }
        Ok(failures)
    }

    fn is_the_kinds_own(&self, Unlisted { query, cause }: &Unlisted) -> bool {
        let is_custom = !is_builtin_group(&query.kind.group);
        match (cause, cause.trouble()) {
            (ApiError::Send(_), _)
            | (_, Trouble::NoAnswer | Trouble::Throttled | Trouble::Expired) => false,
            (_, Trouble::NoSuchPath) => is_custom && self.discovery_is_fresh,
            (_, Trouble::ServerFault) => is_custom,
            _ => true,
        }
    }

    fn insert(&mut self, observed: Box<Observed<K::Mark>>) {
        let earlier = self.snapshot.get(observed.object.uid());
        if earlier.is_none_or(|it| !K::matters(&it.mark) && K::matters(&observed.mark)) {
            self.snapshot
                .objects
                .insert(observed.object.uid().clone(), observed);
        }
    }

    async fn claim_users(&mut self, namespace: Box<str>) -> Result<(), Unlisted> {
        let (pods, marker) = (Builtin::Pod.kind(), self.marker);
        let query = Query::new(pods, Some(&namespace), Detail::Whole);
        let observe = |pod: &Fetched| {
            Some((
                Box::new(Observed::new(pod, marker.mark(pod))),
                claim_names(pod),
            ))
        };
        let users = match self.cluster.list_shared(&query, observe).await {
            Err(cause) if cause.is_transient() => return Err(Unlisted { query, cause }),
            Err(cause) => Err(cause),
            Ok(listed) => {
                let mut users = ClaimUsers::new();
                for (pod, claims) in listed.items {
                    for claim in claims {
                        users
                            .entry(claim)
                            .or_default()
                            .push(pod.object.uid().clone());
                    }
                    self.insert(pod);
                }
                if !matches!(
                    self.snapshot.coverage.listing(pods, Some(&namespace)),
                    Listing::Read
                ) {
                    self.snapshot.coverage.record(Ok(Source {
                        query: Query::new(pods, Some(&namespace), marker.detail(pods)),
                        resource_version: listed.resource_version,
                    }));
                }
                Ok(users)
            }
        };
        self.snapshot.claim_users.insert(namespace, users);
        Ok(())
    }

    /// Whoever has rights only in a namespace may still delete its claims.
    async fn protected_volumes(&mut self) -> Result<(), Unlisted> {
        let (query, marker) = (
            Query::new(Builtin::PersistentVolume.kind(), None, Detail::Whole),
            self.marker,
        );
        let observe = |it: &Fetched| {
            let is_at_stake = it.is_protected()
                && it.text("/spec/persistentVolumeReclaimPolicy") == Some("Delete");
            let claim = it.text("/spec/claimRef/uid").filter(|_| is_at_stake)?;
            Some((
                Uid(claim.into()),
                Box::new(Observed::new(it, marker.mark(it))),
            ))
        };
        let found = match self.cluster.list_shared(&query, observe).await {
            Err(cause) if *cause.trouble() == Trouble::Forbidden => Vec::new(),
            listed => listed.map_err(|cause| Unlisted { query, cause })?.items,
        };
        let mut by_claim = HashMap::new();
        for (claim, volume) in found {
            by_claim.insert(claim, volume.object.uid().clone());
            self.insert(volume);
        }
        self.snapshot.protected_volumes = Some(by_claim);
        Ok(())
    }

    /// One that cannot be read is taken to delete all that carries its mark.
    async fn applied(&mut self, ids: Vec<Arc<Identity>>) {
        let cluster = self.cluster;
        let read = |id: Arc<Identity>| async move {
            let whole = cluster.refresh(&id, Detail::Whole).await.ok().flatten();
            (
                id.uid.clone(),
                whole.as_ref().map(Applied::of).unwrap_or_default(),
            )
        };
        let found: Vec<_> = stream::iter(ids)
            .map(read)
            .buffer_unordered(cluster.concurrency())
            .collect()
            .await;
        self.snapshot.applied.extend(found);
    }
}

fn unlimited(queries: Vec<Query>) -> Vec<(Query, Option<usize>)> {
    queries.into_iter().map(|it| (it, None)).collect()
}

/// A pod does not name the claim of a generic ephemeral volume, whose name follows from its own.
/// <https://kubernetes.io/docs/concepts/storage/ephemeral-volumes/#persistentvolumeclaim-naming>
fn claim_names(pod: &Fetched) -> Vec<String> {
    let name = |volume: &serde_json::Value| match volume.get("ephemeral") {
        Some(_) => Some(format!(
            "{}-{}",
            pod.metadata.name,
            volume["name"].as_str()?
        )),
        None => volume["persistentVolumeClaim"]["claimName"]
            .as_str()
            .map(String::from),
    };
    pod.items("/spec/volumes").iter().filter_map(name).collect()
}
