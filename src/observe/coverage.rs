//! What a snapshot has read, and what it could not.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use teardown_support::words::first_few;

use crate::api::{Builtin, Kind, Served, is_builtin_group};
use crate::cluster::{ApiError, Query, Trouble};
use crate::model::{Manager, Object};

/// Where a sweep lists every kind. It is stored in the private bytes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Scope {
    pub whole_cluster: bool,
    /// Also where to look if the whole cluster is forbidden.
    pub namespaces: BTreeSet<String>,
}

impl Scope {
    /// A cluster-scoped object may have dependents anywhere.
    pub fn include(&mut self, namespace: Option<&str>) {
        match namespace {
            Some(namespace) if self.namespaces.contains(namespace) => {}
            Some(namespace) => drop(self.namespaces.insert(namespace.to_owned())),
            None => self.whole_cluster = true,
        }
    }

    pub fn include_dependents_of(&mut self, object: &Object) {
        self.include(object.id.namespace.as_deref());
        self.whole_cluster |= Manager::is_gitops(&object.id.kind);
        if object.is(Builtin::Namespace) {
            self.include(Some(&object.id.name));
        }
    }

    pub fn extend(&mut self, other: &Self) {
        self.whole_cluster |= other.whole_cluster;
        self.namespaces.extend(other.namespaces.iter().cloned());
    }

    pub fn contains(&self, other: &Self) -> bool {
        (self.whole_cluster || !other.whole_cluster)
            && self.namespaces.is_superset(&other.namespaces)
    }

    pub fn is_empty(&self) -> bool {
        !self.whole_cluster && self.namespaces.is_empty()
    }
}

/// A list that was read, and the point from which to watch it.
#[derive(Clone, Debug)]
pub struct Source {
    pub query: Query,
    pub resource_version: String,
}

/// A list that failed.
#[derive(Clone, Debug)]
pub struct Unlisted {
    pub query: Query,
    pub cause: ApiError,
}

/// How it stands with one kind in one namespace.
pub enum Listing<'a> {
    Read,
    Failed(&'a Unlisted),
    NotAsked,
}

/// By namespace, or by `""` for all. Each has its place in `failures` if it failed.
type Outcomes = HashMap<String, Option<usize>>;

pub struct Coverage {
    pub served: Arc<Served>,
    sources: Vec<Source>,
    failures: Vec<Unlisted>,
    /// By group, then by kind.
    outcomes: HashMap<String, HashMap<String, Outcomes>>,
    swept: Scope,
}

impl Coverage {
    pub fn new(served: Arc<Served>) -> Self {
        Self {
            served,
            sources: Vec::new(),
            failures: Vec::new(),
            outcomes: HashMap::new(),
            swept: Scope::default(),
        }
    }

    pub fn record(&mut self, outcome: Result<Source, Unlisted>) {
        let query = outcome.as_ref().map_or_else(|it| &it.query, |it| &it.query);
        let kinds = self.outcomes.entry(query.kind.group.clone()).or_default();
        kinds.entry(query.kind.kind.clone()).or_default().insert(
            query.namespace.clone().unwrap_or_default(),
            outcome.is_err().then_some(self.failures.len()),
        );
        match outcome {
            Ok(source) => self.sources.push(source),
            Err(failure) => self.failures.push(failure),
        }
    }

    /// Every kind in `scope` has been asked for, whatever came of it.
    pub fn record_sweep(&mut self, scope: &Scope) {
        self.swept.extend(scope);
    }

    pub fn swept(&self) -> &Scope {
        &self.swept
    }

    pub fn sources(&self) -> &[Source] {
        &self.sources
    }

    /// Of a kind as an owner reference names it. With no namespace, of all of them.
    pub fn listing_of(&self, kind: &str, group: &str, namespace: Option<&str>) -> Listing<'_> {
        let outcomes = self.outcomes.get(group).and_then(|it| it.get(kind));
        let at = |namespace: &str| Some(outcomes?.get(namespace)?.map(|it| &self.failures[it]));
        match (at(""), namespace.and_then(at)) {
            (Some(None), _) | (_, Some(None)) => Listing::Read,
            (_, Some(Some(failure))) => Listing::Failed(failure),
            // Whoever may not list all namespaces may still list one.
            (Some(Some(failure)), None)
                if namespace.is_none()
                    || !failure.query.kind.namespaced
                    || *failure.cause.trouble() != Trouble::Forbidden =>
            {
                Listing::Failed(failure)
            }
            _ => Listing::NotAsked,
        }
    }

    pub fn listing(&self, kind: &Kind, namespace: Option<&str>) -> Listing<'_> {
        self.listing_of(&kind.kind, &kind.group, namespace)
    }

    /// Names what the sweeps could not see.
    pub fn blind_spots(&self) -> Vec<String> {
        if self.swept.is_empty() {
            return Vec::new();
        }
        let mut by_cause = BTreeMap::<_, Vec<_>>::new();
        for Unlisted { query, cause } in &self.failures {
            let cause = match cause.trouble() {
                // Its CRD has just gone, and discovery lags.
                Trouble::NoSuchPath => continue,
                Trouble::Forbidden => "forbidden".to_owned(),
                _ => cause.to_string(),
            };
            by_cause
                .entry(cause)
                .or_default()
                .push(query.kind.to_string());
        }
        if !self.served.unavailable.is_empty() {
            by_cause.insert(
                "the API group is unavailable".into(),
                self.served.unavailable.clone(),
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
}
