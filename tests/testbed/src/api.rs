//! A small blocking client for the API server.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, ensure};
use http_body_util::BodyExt;
use kube::config::{KubeConfigOptions, Kubeconfig};
use serde_json::{Value, json};

use crate::discovery::Resource;
use crate::object::split_key;
use crate::{Object, eventually, runtime, seconds};

/// The API server's answer.
#[derive(Debug)]
pub struct Response {
    /// The HTTP status.
    pub status: u16,
    /// The body: JSON, or else one string.
    pub body: Value,
}

impl Response {
    /// The body of a success, or else an error with the server's message.
    pub fn ok(self) -> Result<Value> {
        ensure!(
            self.status < 300,
            "status {}: {}",
            self.status,
            self.body.get("message").unwrap_or(&self.body)
        );
        Ok(self.body)
    }
}

/// A connection as one user. See the crate's documentation for *kind* and *key*.
#[derive(Clone)]
pub struct Api {
    pub(crate) client: kube::Client,
    pub(crate) resources: Arc<Mutex<HashMap<String, Resource>>>,
}

impl Api {
    pub(crate) fn connect(kubeconfig: Value) -> Result<Self> {
        let kubeconfig: Kubeconfig = serde_json::from_value(kubeconfig)?;
        let client = runtime().block_on(async {
            let mut config =
                kube::Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default())
                    .await?;
            config.proxy_url = None;
            config.default_retry = false;
            anyhow::Ok(kube::Client::try_from(config)?)
        })?;
        Ok(Self {
            client,
            resources: Arc::default(),
        })
    }

    /// Sends any request. A PATCH is a JSON patch if its body is a list, a server-side apply if
    /// its path names a `fieldManager`, and else a merge patch.
    pub fn request(&self, method: &str, path: &str, body: Option<&Value>) -> Result<Response> {
        let content_type = match method {
            "PATCH" if body.is_some_and(Value::is_array) => "application/json-patch+json",
            "PATCH" if path.contains("fieldManager=") => "application/apply-patch+yaml",
            "PATCH" => "application/merge-patch+json",
            _ => "application/json",
        };
        let body = body
            .map(serde_json::to_vec)
            .transpose()?
            .unwrap_or_default();
        let request = http::Request::builder()
            .method(method)
            .uri(path)
            .header("content-type", content_type)
            .body(body.into())?;
        let exchange = async {
            let (head, body) = self.client.send(request).await?.into_parts();
            let bytes = body.collect().await?.to_bytes();
            let body = serde_json::from_slice(&bytes)
                .unwrap_or_else(|_| String::from_utf8_lossy(&bytes).into());
            anyhow::Ok(Response {
                status: head.status.as_u16(),
                body,
            })
        };
        let response =
            runtime().block_on(async { tokio::time::timeout(seconds(90), exchange).await? });
        response.with_context(|| format!("{method} {path}"))
    }

    /// Downloads a collection's metadata in one piece, without parsing it.
    pub fn download_metadata(&self, path: &str) -> Result<()> {
        let accept = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1";
        let request = http::Request::get(path)
            .header("accept", accept)
            .body(Vec::new().into())?;
        runtime().block_on(async {
            let response = self.client.send(request).await?;
            ensure!(
                response.status().is_success(),
                "{path}: {}",
                response.status()
            );
            response.into_body().collect().await?;
            Ok(())
        })
    }

    fn send(&self, method: &str, path: &str, body: Option<&Value>) -> Result<Value> {
        self.request(method, path, body)?
            .ok()
            .with_context(|| format!("{method} {path}"))
    }

    /// A GET for which 404 is an answer.
    pub(crate) fn find(&self, path: &str) -> Result<Option<Value>> {
        let response = self.request("GET", path, None)?;
        (response.status != 404)
            .then(|| response.ok().with_context(|| format!("GET {path}")))
            .transpose()
    }

    /// Creates or updates every object in a YAML or JSON text, and returns them as stored. A CRD
    /// is served when this returns.
    pub fn apply(&self, manifests: &str) -> Result<Vec<Value>> {
        self.apply_in("default", manifests)
    }

    /// [`Api::apply`], with a namespace for the objects that name none.
    pub fn apply_in(&self, namespace: &str, manifests: &str) -> Result<Vec<Value>> {
        let objects: Vec<Value> = serde_saphyr::from_multiple(manifests)?;
        objects
            .iter()
            .filter(|object| !object.is_null())
            .map(|object| self.apply_one(namespace, object))
            .collect()
    }

    /// [`Api::apply`] for one object.
    pub fn apply_json(&self, object: &Value) -> Result<Value> {
        self.apply_one("default", object)
    }

    fn apply_one(&self, default_namespace: &str, object: &Value) -> Result<Value> {
        let namespace = if object.namespace().is_empty() {
            default_namespace
        } else {
            object.namespace()
        };
        let path = self.resource_of(object)?.path(namespace, object.name());
        let stored = self.send(
            "PATCH",
            &format!("{path}?fieldManager=testbed&force=true"),
            Some(object),
        )?;
        if object["kind"] == "CustomResourceDefinition" {
            eventually(&format!("{} is served", object.name()), || {
                Ok(self.send("GET", &path, None)?.has_condition("Established")
                    && self.discover(object.name())?.is_some())
            })?;
        }
        Ok(stored)
    }

    /// Creates an object, and fails if it exists.
    pub fn create(&self, object: &Value) -> Result<Value> {
        self.send(
            "POST",
            &self.resource_of(object)?.path(object.namespace(), ""),
            Some(object),
        )
    }

    /// The object, or `None` if it or its kind does not exist.
    pub fn get(&self, kind: &str, key: &str) -> Result<Option<Value>> {
        let (namespace, name) = split_key(key);
        let Some(resource) = self.resource(kind)? else {
            return Ok(None);
        };
        ensure!(
            resource.namespaced != namespace.is_empty(),
            "{key:?} is not a key for {kind}"
        );
        self.find(&resource.path(namespace, name))
    }

    /// Whether the object exists.
    pub fn exists(&self, kind: &str, key: &str) -> Result<bool> {
        Ok(self.get(kind, key)?.is_some())
    }

    /// The objects in a namespace, or in all for `""`. A custom kind that is not served has none.
    pub fn list(&self, kind: &str, namespace: &str) -> Result<Vec<Value>> {
        Ok(self
            .list_at(kind, namespace)?
            .map(|(_, list)| list.items("/items").to_vec())
            .unwrap_or_default())
    }

    /// The names of [`Api::list`]'s objects, in order.
    pub fn names(&self, kind: &str, namespace: &str) -> Result<Vec<String>> {
        Ok(self
            .list(kind, namespace)?
            .iter()
            .map(|object| object.name().to_owned())
            .collect())
    }

    /// A collection's path and its list. Unlike the server, this gives every item its type.
    pub(crate) fn list_at(&self, kind: &str, namespace: &str) -> Result<Option<(String, Value)>> {
        let Some(resource) = self.resource(kind)? else {
            return Ok(None);
        };
        let path = resource.path(namespace, "");
        let Some(mut list) = self.find(&path)? else {
            return Ok(None);
        };
        let (version, kind) = (
            list["apiVersion"].clone(),
            json!(list.text("/kind").strip_suffix("List")),
        );
        for item in list["items"].as_array_mut().into_iter().flatten() {
            item["apiVersion"] = version.clone();
            item["kind"] = kind.clone();
        }
        Ok(Some((path, list)))
    }

    /// Applies a merge patch, or a JSON patch if `patch` is a list.
    pub fn patch(&self, kind: &str, key: &str, patch: &Value) -> Result<Value> {
        self.send("PATCH", &self.path(kind, key)?, Some(patch))
    }

    /// Merges `status` into the status subresource.
    pub fn patch_status(&self, kind: &str, key: &str, status: &Value) -> Result<Value> {
        self.send(
            "PATCH",
            &format!("{}/status", self.path(kind, key)?),
            Some(&json!({ "status": status })),
        )
    }

    /// Adds a finalizer unless it is there. Fails if the object has changed since it was read.
    pub fn add_finalizer(&self, object: &Value, finalizer: &str) -> Result<()> {
        let mut finalizers = object.finalizers();
        if !finalizers.contains(&finalizer) {
            finalizers.push(finalizer);
        }
        self.set_finalizers(object, &finalizers)
    }

    /// Removes a finalizer if it is there. Fails if the object has changed since it was read.
    pub fn remove_finalizer(&self, object: &Value, finalizer: &str) -> Result<()> {
        let mut finalizers = object.finalizers();
        finalizers.retain(|other| *other != finalizer);
        self.set_finalizers(object, &finalizers)
    }

    fn set_finalizers(&self, object: &Value, finalizers: &[&str]) -> Result<()> {
        if finalizers != object.finalizers() {
            let version = object.text("/metadata/resourceVersion");
            let patch =
                json!({ "metadata": { "resourceVersion": version, "finalizers": finalizers } });
            self.send(
                "PATCH",
                &self
                    .resource_of(object)?
                    .path(object.namespace(), object.name()),
                Some(&patch),
            )?;
        }
        Ok(())
    }

    /// Starts a background deletion. An object that is already gone is no error.
    pub fn delete(&self, kind: &str, key: &str) -> Result<()> {
        let options = json!({ "propagationPolicy": "Background" });
        let response = self.request("DELETE", &self.path(kind, key)?, Some(&options))?;
        if response.status != 404 {
            response
                .ok()
                .with_context(|| format!("deleting {kind} {key}"))?;
        }
        Ok(())
    }

    /// The URL path of an object, for [`Api::request`]. The key `namespace/` gives a collection's.
    pub fn path(&self, kind: &str, key: &str) -> Result<String> {
        let (namespace, name) = split_key(key);
        Ok(self
            .resource(kind)?
            .with_context(|| format!("{kind} is not served"))?
            .path(namespace, name))
    }
}
