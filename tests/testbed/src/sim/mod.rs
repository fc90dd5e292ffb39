//! Simulated third-party controllers. They use the real groups, kinds and finalizers, and follow
//! the real ones in what matters to a teardown: what they recreate, and when they let go.
//!
//! Only Kueue and Argo CD have been compared with the running controller. Each works only while
//! its pod is ready on a live node.

pub mod argocd;
pub mod aws;
pub mod cert_manager;
pub mod cnpg;
pub mod crossplane;
pub mod external;
pub mod flux;
pub mod gke;
mod karpenter;
pub mod keda;
pub mod kueue;
pub mod policy;
pub mod service_controller;
pub mod snapshots;

use std::collections::HashMap;
use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;
use serde_json::{Value, json};

use crate::{Cloud, Crd, Object, View};

/// The CRDs of the simulators that run without an example's chart.
pub fn definitions() -> Vec<Value> {
    let kinds = [
        argocd::kinds,
        aws::kinds,
        cert_manager::kinds,
        flux::kinds,
        gke::kinds,
        keda::kinds,
        policy::kinds,
    ];
    let plain = kinds
        .iter()
        .flat_map(|kinds| kinds())
        .map(|crd| crd.definition());
    plain.chain(crossplane::definitions()).collect()
}

/// Keeps cloud resources behind finalizers.
struct Keeper {
    cloud: Cloud,
    cleaning_since: HashMap<String, Instant>,
}

impl Keeper {
    fn new(cloud: &Cloud) -> Self {
        Self {
            cloud: cloud.clone(),
            cleaning_since: HashMap::new(),
        }
    }

    /// Adds the finalizer, then creates the resource `id`. At deletion it undoes both.
    fn keep(&mut self, view: &View, object: &Value, finalizer: &str, id: &str) -> Result<()> {
        match (
            object.is_terminating(),
            object.finalizers().contains(&finalizer),
        ) {
            (false, false) => view.add_finalizer(object, finalizer),
            (false, true) => self.cloud.create(id),
            (true, true) if self.has_cleaned_up(object, id) => {
                self.cloud.remove(id)?;
                view.remove_finalizer(object, finalizer)
            }
            (true, _) => Ok(()),
        }
    }

    fn has_cleaned_up(&mut self, object: &Value, id: &str) -> bool {
        let since = self
            .cleaning_since
            .entry(object.uid().to_owned())
            .or_insert_with(Instant::now);
        since.elapsed() >= self.cloud.clean_up(id)
    }
}

/// Like `try_for_each`, but one object's error does not starve the others.
fn each<T>(items: impl IntoIterator<Item = T>, work: impl FnMut(T) -> Result<()>) -> Result<()> {
    let outcomes: Vec<_> = items.into_iter().map(work).collect();
    outcomes.into_iter().collect()
}

/// Keeps a finalizer on the object until it is being deleted and no longer in use.
fn hold(view: &View, object: &Value, finalizer: &str, in_use: bool) -> Result<()> {
    match (object.is_terminating(), in_use) {
        (false, _) => view.add_finalizer(object, finalizer),
        (true, false) => view.remove_finalizer(object, finalizer),
        (true, true) => Ok(()),
    }
}

/// The *kind* of an object, as [`crate::Api`] spells it.
fn kind_of(object: &Value) -> String {
    Crd::new(group_of(object), object.text("/kind"))
        .name()
        .trim_end_matches('.')
        .to_owned()
}

fn group_of(object: &Value) -> &str {
    object
        .text("/apiVersion")
        .split_once('/')
        .map_or("", |(group, _)| group)
}

/// What the cache has under this object's kind and key.
fn live(view: &View, object: &Value) -> Result<Option<Arc<Value>>> {
    let candidates = view.watched(&kind_of(object), object.namespace())?;
    Ok(candidates
        .into_iter()
        .find(|candidate| candidate.name() == object.name()))
}

/// Creates `child` if it is missing. The parent is read afresh first, so that a cache that lags
/// does not bring back the child of a parent that has changed or gone.
fn ensure_child(view: &View, parent: &Value, child: &Value) -> Result<()> {
    if !parent.is_terminating() && live(view, child)?.is_none() && is_current(view, parent)? {
        view.create(child)?;
    }
    Ok(())
}

fn is_current(view: &View, object: &Value) -> Result<bool> {
    let version = |object: &Value| object.text("/metadata/resourceVersion").to_owned();
    Ok(view
        .get(&kind_of(object), &object.key())?
        .is_some_and(|fresh| version(&fresh) == version(object)))
}

fn owned_by(owner: &Value, mut child: Value) -> Value {
    child["metadata"]["ownerReferences"] = json!([{
        "apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": owner.name(), "uid": owner.uid(),
        "controller": true, "blockOwnerDeletion": true,
    }]);
    child
}

/// Writes the status of a kind that has no status subresource.
fn set_status(view: &View, object: &Value, status: Value) -> Result<()> {
    if object["status"] != status {
        view.patch(
            &kind_of(object),
            &object.key(),
            &json!({ "status": status }),
        )?;
    }
    Ok(())
}

/// A Git repository: the objects of each `<path>.yaml` in a folder.
struct Repository(HashMap<String, Vec<Value>>);

impl Repository {
    fn read(folder: &Path) -> Result<Self> {
        let mut paths = HashMap::new();
        for entry in fs::read_dir(folder)? {
            let file = entry?.path();
            let name = file
                .file_stem()
                .unwrap_or_default()
                .to_string_lossy()
                .into_owned();
            paths.insert(
                name,
                serde_saphyr::from_multiple(&fs::read_to_string(file)?)?,
            );
        }
        Ok(Self(paths))
    }

    fn at(&self, path: &str) -> Vec<Value> {
        self.0.get(path).cloned().unwrap_or_default()
    }
}
