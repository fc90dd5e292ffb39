//! Reads that the resources of one plan share. A teardown shares none: "gone" needs a fresh read.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::Value;
use teardown_support::lock::locked;
use tokio::sync::OnceCell;
use tokio::time::Instant;

use super::query::ENDLESS;
use super::{ApiError, Cluster, ClusterPin, ConnectError, Detail, Listed, Query, Trouble};
use crate::api::Kind;
use crate::model::Fetched;

/// A look that begins later than this starts afresh.
const LIFETIME: Duration = Duration::from_secs(30);
/// Of all the lists that are kept. Beyond it, each look reads for itself.
const MOST_BYTES: usize = 24 << 20;
/// With more looks than this, a list of one namespace is first tried for all.
const FEW_LOOKS: usize = 2;

tokio::task_local! {
    static SHARED: Arc<Generation>;
}

/// For one cluster.
#[derive(Default)]
pub struct SharedReads(Mutex<Option<Arc<Generation>>>);

impl SharedReads {
    /// Lets `look` use what other looks have just read. It must lead to no write.
    pub async fn during<T>(&self, look: impl Future<Output = T>) -> T {
        let generation = {
            let mut current = locked(&self.0);
            current.take_if(|it| it.began.elapsed() > LIFETIME);
            current.get_or_insert_with(Generation::new).clone()
        };
        generation.looks.fetch_add(1, Ordering::Relaxed);
        SHARED.scope(generation, Box::pin(look)).await
    }
}

struct Generation {
    began: Instant,
    looks: AtomicUsize,
    bytes: AtomicUsize,
    /// Discovery from before this is out of date.
    discovered_since: Mutex<Instant>,
    confirmed: Once<String, Result<(), ConnectError>>,
    /// By URL. Nothing for one that failed or is too long.
    lists: Once<(String, bool), Option<Arc<Listed<Fetched>>>>,
}

/// Those who ask for one key together get one answer.
struct Once<K, V>(Mutex<HashMap<K, Arc<OnceCell<V>>>>);

impl<K: Eq + Hash, V: Clone> Once<K, V> {
    async fn get_or_make(&self, key: K, make: impl Future<Output = V>) -> V {
        let cell = locked(&self.0).entry(key).or_default().clone();
        cell.get_or_init(|| make).await.clone()
    }

    fn get(&self, key: &K) -> Option<V> {
        locked(&self.0).get(key)?.get().cloned()
    }
}

fn key(query: &Query) -> (String, bool) {
    (query.url(&[]), query.detail == Detail::Whole)
}

impl Generation {
    fn new() -> Arc<Self> {
        let began = Instant::now();
        Arc::new(Self {
            began,
            looks: AtomicUsize::new(0),
            bytes: AtomicUsize::new(0),
            discovered_since: Mutex::new(began),
            confirmed: Once(Mutex::default()),
            lists: Once(Mutex::default()),
        })
    }

    fn current() -> Option<Arc<Self>> {
        SHARED.try_with(Arc::clone).ok()
    }

    fn has_room_for(&self, object: &Fetched) -> bool {
        let size = size_of_object(object);
        self.bytes.fetch_add(size, Ordering::Relaxed) + size <= MOST_BYTES
    }

    /// The same list for all namespaces, if it is worth a try and fits on one page.
    async fn widened(&self, cluster: &Cluster, query: &Query) -> Option<Arc<Listed<Fetched>>> {
        query.namespace.as_ref()?;
        let wide = Query {
            namespace: None,
            ..query.clone()
        };
        let is_worth_a_try = self.looks.load(Ordering::Relaxed) > FEW_LOOKS
            && self.bytes.load(Ordering::Relaxed) < MOST_BYTES;
        if !is_worth_a_try {
            return self.lists.get(&key(&wide))?;
        }
        let read = async {
            let keep = |it| Some((None::<()>, self.has_room_for(&it).then(|| Box::new(it))));
            unzip(cluster.list_if_short(&wide, 1, keep).await.ok()??).1
        };
        self.lists.get_or_make(key(&wide), read).await
    }
}

impl Cluster {
    /// Whether this runs within [`SharedReads::during`].
    pub fn shares_reads(&self) -> bool {
        Generation::current().is_some()
    }

    /// Like [`Self::verify`], for a look.
    pub async fn confirm(&self, pin: &ClusterPin, patience: Duration) -> Result<(), ConnectError> {
        let verify = async { self.verify(pin, patience).await.map(drop) };
        match Generation::current() {
            Some(it) => it.confirmed.get_or_make(pin.to_string(), verify).await,
            None => verify.await,
        }
    }

    /// Like [`Self::list`], but shared within [`SharedReads::during`].
    pub async fn list_shared<T: Send>(
        &self,
        query: &Query,
        pick: impl Fn(&Fetched) -> Option<T> + Sync,
    ) -> Result<Listed<T>, ApiError> {
        let listed = self.list_shared_if_short(query, usize::MAX, pick).await?;
        listed.ok_or(ENDLESS)
    }

    /// Like [`Self::list_if_short`], and shared in the same way.
    pub async fn list_shared_if_short<T: Send>(
        &self,
        query: &Query,
        most_pages: usize,
        pick: impl Fn(&Fetched) -> Option<T> + Sync,
    ) -> Result<Option<Listed<T>>, ApiError> {
        let for_itself = || self.list_if_short(query, most_pages, |it| pick(&it));
        let Some(generation) = Generation::current() else {
            return for_itself().await;
        };
        let namespace = query.namespace.as_deref();
        if let Some(wide) = generation.widened(self, query).await {
            return Ok(Some(part(&wide, namespace, pick)));
        }
        let mut own = None;
        let read_for_all = async {
            let both = |it| {
                Some((
                    pick(&it),
                    generation.has_room_for(&it).then(|| Box::new(it)),
                ))
            };
            let mut listed = self
                .list_if_short(query, most_pages, both)
                .await
                .map(|it| it.map(unzip));
            let shared = listed.iter_mut().flatten().find_map(|it| it.1.take());
            own = Some(listed.map(|it| it.map(|it| it.0)));
            shared
        };
        let shared = generation.lists.get_or_make(key(query), read_for_all).await;
        let outcome = match (own, shared) {
            (Some(own), _) => own,
            (None, Some(shared)) => Ok(Some(part(&shared, namespace, pick))),
            (None, None) => for_itself().await,
        };
        if outcome
            .as_ref()
            .is_err_and(|it| *it.trouble() == Trouble::NoSuchPath)
        {
            *locked(&generation.discovered_since) = Instant::now();
        }
        outcome
    }
}

/// How old discovery may be for the look that is running.
pub(super) fn age_of_discovery() -> Duration {
    Generation::current().map_or(Duration::ZERO, |it| locked(&it.discovered_since).elapsed())
}

/// An object's metadata, or its absence, if a shared list of its whole kind has that.
pub(super) fn listed_metadata(
    kind: &Arc<Kind>,
    namespace: Option<&str>,
    name: &str,
) -> Option<Option<Fetched>> {
    let list =
        (Generation::current()?.lists).get(&key(&Query::new(kind, None, Detail::Metadata)))??;
    let is_it = |it: &&Fetched| {
        it.metadata.name == name
            && (!kind.namespaced || it.metadata.namespace.as_deref() == namespace)
    };
    Some(list.items.iter().find(is_it).cloned())
}

/// What was picked, and the objects themselves if all of them were kept.
fn unzip<T>(
    listed: Listed<(Option<T>, Option<Box<Fetched>>)>,
) -> (Listed<T>, Option<Arc<Listed<Fetched>>>) {
    let Listed {
        items,
        query,
        resource_version,
    } = listed;
    let (picked, kept): (Vec<_>, Vec<_>) = items.into_iter().unzip();
    let all: Option<_> = kept.into_iter().map(|it| it.map(|it| *it)).collect();
    let shared = all.map(|items| {
        Arc::new(Listed {
            items,
            query: query.clone(),
            resource_version: resource_version.clone(),
        })
    });
    let items = picked.into_iter().flatten().collect();
    (
        Listed {
            items,
            query,
            resource_version,
        },
        shared,
    )
}

fn part<T>(
    list: &Listed<Fetched>,
    namespace: Option<&str>,
    pick: impl Fn(&Fetched) -> Option<T>,
) -> Listed<T> {
    let is_within =
        |it: &&Fetched| namespace.is_none() || it.metadata.namespace.as_deref() == namespace;
    Listed {
        items: list
            .items
            .iter()
            .filter(is_within)
            .filter_map(pick)
            .collect(),
        query: Query {
            namespace: namespace.map(String::from),
            ..list.query.clone()
        },
        resource_version: list.resource_version.clone(),
    }
}

/// Roughly what it takes in memory.
fn size_of_object(object: &Fetched) -> usize {
    const OBJECT: usize = 600;
    const MAP: usize = 600;
    const ENTRY: usize = 64;
    fn size_of_value(value: &Value) -> usize {
        match value {
            Value::String(text) => text.len(),
            Value::Array(items) => items.iter().map(|it| ENTRY + size_of_value(it)).sum(),
            Value::Object(map) => {
                MAP + map
                    .values()
                    .map(|it| ENTRY + size_of_value(it))
                    .sum::<usize>()
            }
            _ => 0,
        }
    }
    let maps = [&object.metadata.labels, &object.metadata.annotations];
    let texts = maps
        .iter()
        .flat_map(|it| it.iter())
        .map(|(key, value)| ENTRY + key.len() + value.len());
    OBJECT
        + MAP * maps.iter().filter(|it| !it.is_empty()).count()
        + texts.sum::<usize>()
        + size_of_value(&object.body)
}
