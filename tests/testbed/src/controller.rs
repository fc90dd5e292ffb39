//! The base of simulated controllers: a reconcile loop over watched caches.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::ops::Deref;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle, Thread};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use futures::{AsyncBufReadExt, TryStreamExt};
use serde_json::Value;

use crate::object::split_key;
use crate::{Api, Cluster, Object, runtime};

const TICK: Duration = Duration::from_millis(100);
const BATCH: Duration = Duration::from_millis(10);
const RELIST: Duration = Duration::from_millis(400);

type Objects = Arc<Mutex<BTreeMap<String, Arc<Value>>>>;

struct Cache {
    objects: Objects,
    listed: Instant,
    watch: Option<tokio::task::JoinHandle<Result<()>>>,
}

impl Cache {
    fn start(api: &Api, kind: &str, namespace: &str) -> Result<Self> {
        let objects = Objects::default();
        let watch = api.list_at(kind, namespace)?.map(|(path, list)| {
            let items = list
                .items("/items")
                .iter()
                .map(|item| (item.key(), Arc::new(item.clone())));
            objects.lock().unwrap().extend(items);
            let uri = format!(
                "{path}?watch=true&resourceVersion={}",
                list.text("/metadata/resourceVersion")
            );
            runtime().spawn(watch(
                api.client.clone(),
                uri,
                objects.clone(),
                thread::current(),
            ))
        });
        Ok(Self {
            objects,
            listed: Instant::now(),
            watch,
        })
    }

    fn needs_relist(&self) -> bool {
        self.watch.as_ref().is_none_or(|watch| watch.is_finished())
            && self.listed.elapsed() > RELIST
    }
}

impl Drop for Cache {
    fn drop(&mut self) {
        if let Some(watch) = &self.watch {
            watch.abort();
        }
    }
}

async fn watch(
    client: kube::Client,
    uri: String,
    objects: Objects,
    reconciler: Thread,
) -> Result<()> {
    let stream = client
        .request_stream(http::Request::get(uri).body(Vec::new())?)
        .await?;
    let mut lines = std::pin::pin!(stream.lines());
    while let Some(line) = lines.try_next().await? {
        let mut event: Value = serde_json::from_str(&line)?;
        ensure!(event["type"] != "ERROR", "the watch expired");
        let object = event["object"].take();
        if event["type"] == "DELETED" {
            objects.lock().unwrap().remove(&object.key());
        } else {
            objects
                .lock()
                .unwrap()
                .insert(object.key(), Arc::new(object));
        }
        reconciler.unpark();
    }
    Ok(())
}

/// What a controller sees. It derefs to the [`Api`] of the user `simulator`, for writes.
pub struct View {
    api: Api,
    caches: RefCell<HashMap<(String, String), Cache>>,
}

impl Deref for View {
    type Target = Api;

    fn deref(&self) -> &Api {
        &self.api
    }
}

impl View {
    /// The objects in a namespace, or in all for `""`, from a watch that starts on first use. It
    /// costs no request and may lag a little. A kind that is not served yet has none.
    pub fn watched(&self, kind: &str, namespace: &str) -> Result<Vec<Arc<Value>>> {
        let mut caches = self.caches.borrow_mut();
        let key = (kind.to_owned(), namespace.to_owned());
        if caches.get(&key).is_none_or(Cache::needs_relist) {
            caches.insert(key.clone(), Cache::start(&self.api, kind, namespace)?);
        }
        Ok(caches[&key]
            .objects
            .lock()
            .unwrap()
            .values()
            .cloned()
            .collect())
    }

    /// Whether the workload `namespace/name` has a ready pod that is not terminating. A
    /// [`crate::NodePool`] keeps pods ready only on live nodes.
    pub fn is_running(&self, workload: &str) -> Result<bool> {
        let (namespace, name) = split_key(workload);
        Ok(self.watched("pods", namespace)?.iter().any(|pod| {
            let owner = pod.text("/metadata/ownerReferences/0/name");
            let hash = pod.text("/metadata/labels/pod-template-hash");
            let belongs = pod.name() == name || owner == name || owner == format!("{name}-{hash}");
            belongs && pod.has_condition("Ready") && !pod.is_terminating()
        }))
    }
}

/// A thread that reconciles whenever something that it watches changes, and ten times a second.
#[must_use = "a controller stops when it is dropped"]
pub struct Controller {
    stop: Arc<AtomicBool>,
    thread: Option<JoinHandle<()>>,
}

impl Controller {
    /// Starts the loop. An error is printed, and the next round tries again.
    pub fn start(
        cluster: &Cluster,
        mut reconcile: impl FnMut(&View) -> Result<()> + Send + 'static,
    ) -> Self {
        let stop = Arc::new(AtomicBool::new(false));
        let (api, stopped) = (cluster.simulator().clone(), stop.clone());
        let thread = thread::spawn(move || {
            let view = View {
                api,
                caches: RefCell::default(),
            };
            let mut last_error = String::new();
            while !stopped.load(Ordering::Relaxed) {
                let mut pause = BATCH;
                if let Err(error) = reconcile(&view) {
                    let error = format!("{error:#}");
                    // Conflicts and vanished objects come with a cache that lags.
                    if error != last_error
                        && !error.contains("status 409")
                        && !error.contains("status 404")
                    {
                        eprintln!("simulated controller: {error}");
                    }
                    (last_error, pause) = (error, TICK);
                }
                thread::sleep(pause);
                thread::park_timeout(TICK);
            }
        });
        Self {
            stop,
            thread: Some(thread),
        }
    }

    /// Like [`Controller::start`], but it works only while [`View::is_running`] holds for `workload`.
    pub fn start_in(
        cluster: &Cluster,
        workload: &str,
        mut reconcile: impl FnMut(&View) -> Result<()> + Send + 'static,
    ) -> Self {
        let workload = workload.to_owned();
        Self::start(cluster, move |view| {
            if view.is_running(&workload)? {
                reconcile(view)
            } else {
                Ok(())
            }
        })
    }
}

impl Drop for Controller {
    fn drop(&mut self) {
        self.stop.store(true, Ordering::Relaxed);
        if let Some(thread) = self.thread.take() {
            thread.thread().unpark();
            let panicked = thread.join().is_err();
            assert!(
                !panicked || thread::panicking(),
                "a simulated controller panicked"
            );
        }
    }
}
