//! Fresh, consistent lists, gathered into one picture.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use futures::stream::{self, StreamExt};

use super::{Matcher, Seen, Verdict};
use crate::cluster::{ApiError, Cluster, Query, Trouble};
use crate::engine::StepError;
use crate::engine::memory::Reach;
use crate::plan::builtin::is_builtin_group;
use crate::plan::kinds::{Kind, Served};
use crate::plan::object::Uid;
use crate::plan::words::first_few;

/// Up to here a sweep goes namespace by namespace; beyond, one list a kind is cheaper.
const FEW_NAMESPACES: usize = 2;

/// A list that was read, and the point from which to watch it.
#[derive(Clone, Debug)]
pub struct Source {
    pub query: Query,
    pub resource_version: String,
}

impl Source {
    pub fn covers(&self, kind: &Kind, namespace: Option<&str>) -> bool {
        covers(&self.query, kind, namespace)
    }
}

fn covers(query: &Query, kind: &Kind, namespace: Option<&str>) -> bool {
    query.kind.is(kind)
        && query
            .namespace
            .as_deref()
            .is_none_or(|own| Some(own) == namespace)
}

pub struct Listing<'a> {
    cluster: &'a Cluster,
    matcher: &'a Matcher<'a>,
    /// Boxed, since the table's spare room would otherwise double what a large step holds.
    pub seen: HashMap<Uid, Box<Seen>>,
    pub sources: Vec<Source>,
    /// What a sweep tried and could not list.
    failed: Vec<(Query, ApiError)>,
}

impl<'a> Listing<'a> {
    pub fn new(cluster: &'a Cluster, matcher: &'a Matcher<'a>) -> Self {
        Self {
            cluster,
            matcher,
            seen: HashMap::new(),
            sources: Vec::new(),
            failed: Vec::new(),
        }
    }

    pub fn query(&self, kind: &Arc<Kind>, namespace: Option<&str>) -> Query {
        Query::new(kind, namespace, self.matcher.detail(kind))
    }

    pub fn has_read(&self, kind: &Kind, namespace: Option<&str>) -> bool {
        self.sources
            .iter()
            .any(|source| source.covers(kind, namespace))
    }

    /// Any failure is an error: what these hold would be unknown.
    pub async fn require(&mut self, queries: Vec<Query>) -> Result<(), StepError> {
        match self.read(queries).await.into_iter().next() {
            Some((query, cause)) => Err(unlisted(query, cause)),
            None => Ok(()),
        }
    }

    /// A kind that is down or forbidden becomes a warning. Trouble with the API server as a whole
    /// is still an error, or a passing fault could hide a protected object.
    pub async fn attempt(&mut self, mut queries: Vec<Query>) -> Result<(), StepError> {
        queries.retain(|query| !self.failed.iter().any(|(failed, _)| failed == query));
        for (query, cause) in self.read(queries).await {
            let is_the_kinds_own = match (&cause, cause.trouble()) {
                (ApiError::Send(_), _)
                | (_, Trouble::NoAnswer | Trouble::Throttled | Trouble::Expired) => false,
                (_, Trouble::ServerFault | Trouble::NoSuchPath) => {
                    !is_builtin_group(&query.kind.group)
                }
                _ => true,
            };
            if !is_the_kinds_own {
                return Err(unlisted(query, cause));
            }
            self.failed.push((query, cause));
        }
        Ok(())
    }

    /// Lists every kind within reach.
    pub async fn sweep(&mut self, served: &Served, reach: &Reach) -> Result<(), StepError> {
        let kinds = || {
            served
                .kinds
                .iter()
                .filter(|kind| kind.stored && !kind.is_event())
        };
        if reach.whole_cluster || reach.namespaces.len() > FEW_NAMESPACES {
            let wide = kinds().filter(|kind| kind.namespaced || reach.whole_cluster);
            self.attempt(wide.map(|kind| self.query(kind, None)).collect())
                .await?;
        }
        let is_down = |kind: &Kind| {
            self.failed
                .iter()
                .any(|(query, cause)| query.kind.is(kind) && *cause.trouble() != Trouble::Forbidden)
        };
        let rest =
            kinds().filter(|kind| kind.namespaced && !self.has_read(kind, None) && !is_down(kind));
        let narrow = rest.flat_map(|kind| {
            reach
                .namespaces
                .iter()
                .map(move |namespace| (kind, namespace))
        });
        self.attempt(
            narrow
                .map(|(kind, namespace)| self.query(kind, Some(namespace)))
                .collect(),
        )
        .await
    }

    /// Names what the sweeps could not see.
    pub fn blind_spots(&self, served: &Served) -> Vec<String> {
        let mut by_cause = BTreeMap::<_, Vec<_>>::new();
        for (query, cause) in &self.failed {
            let cause = match cause.trouble() {
                Trouble::Forbidden => "forbidden".to_owned(),
                _ => cause.to_string(),
            };
            by_cause
                .entry(cause)
                .or_default()
                .push(query.kind.to_string());
        }
        if !served.unavailable.is_empty() {
            by_cause.insert(
                "the API group is unavailable".into(),
                served.unavailable.clone(),
            );
        }
        let describe = |(cause, mut kinds): (String, Vec<String>)| {
            // Custom kinds first: the built-in ones are the same everywhere.
            kinds.sort_by_key(|kind| {
                (
                    is_builtin_group(kind.split_once('.').map_or("", |it| it.1)),
                    kind.clone(),
                )
            });
            kinds.dedup();
            format!(
                "{} could not be searched for dependents or protected objects: {cause}",
                first_few(kinds, 60)
            )
        };
        by_cause.into_iter().map(describe).collect()
    }

    async fn read(&mut self, mut queries: Vec<Query>) -> Vec<(Query, ApiError)> {
        // Wide queries first, so that each narrow one can be dropped if a wide one covers it.
        queries.sort_by_key(|query| query.namespace.is_some());
        let mut needed: Vec<Query> = Vec::new();
        for query in queries {
            let (kind, namespace) = (&query.kind, query.namespace.as_deref());
            if !self.has_read(kind, namespace)
                && !needed.iter().any(|it| covers(it, kind, namespace))
            {
                needed.push(query);
            }
        }
        let (cluster, matcher) = (self.cluster, self.matcher);
        let list = |query: Query| async move {
            let listed = cluster
                .list(&query, |fetched| Some(Box::new(matcher.judge(&fetched))))
                .await;
            listed.map_err(|cause| (query, cause))
        };
        let mut lists = stream::iter(needed)
            .map(list)
            .buffer_unordered(cluster.concurrency());
        let mut failures = Vec::new();
        while let Some(outcome) = lists.next().await {
            match outcome {
                Ok(listed) => {
                    // One object may be served as two kinds, as OpenShift's Projects are Namespaces.
                    for seen in listed.items {
                        let earlier = self.seen.get(seen.object.uid());
                        if earlier.is_none_or(|it| {
                            it.verdict == Verdict::Other && seen.verdict != Verdict::Other
                        }) {
                            self.seen.insert(seen.object.uid().clone(), seen);
                        }
                    }
                    self.sources.push(Source {
                        query: listed.query,
                        resource_version: listed.resource_version,
                    });
                }
                // The rest would each wait as long, to the same end.
                Err(failure @ (_, ApiError::Send(_))) => return vec![failure],
                Err(failure) => failures.push(failure),
            }
        }
        failures
    }
}

fn unlisted(query: Query, cause: ApiError) -> StepError {
    let what = match &query.namespace {
        Some(namespace) => format!("{} in {namespace}", query.kind),
        None => query.kind.to_string(),
    };
    StepError::Unlisted {
        what,
        kind: Some(query.kind),
        cause,
    }
}
