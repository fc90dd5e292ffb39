//! Every write. Each names the UID that it is meant for, and none touches a protected object.

use std::ops::Deref;
use std::sync::Arc;

use http::{Method, header};
use serde_json::{Value, json};
use teardown_connection::{RestsOnRead, SendError};

use super::pace::RequestClass;
use super::precondition::failed_test_as_conflict;
use super::read::parse;
use super::redaction::about_a_secret;
use super::request::{JSON, path, request};
use super::{ApiError, Cluster, Detail, Existence, Precondition, json_patch};
use crate::api::{Builtin, Kind};
use crate::config::Propagation;
use crate::model::{Fetched, Object};

const MERGE_PATCH: &str = "application/merge-patch+json";
const JSON_PATCH: &str = "application/json-patch+json";

struct Payload {
    content_type: &'static str,
    bytes: Vec<u8>,
    rests_on: Option<RestsOnRead>,
}

impl Payload {
    fn of(content_type: &'static str, body: &Value) -> Self {
        Self {
            content_type,
            bytes: body.to_string().into_bytes(),
            rests_on: None,
        }
    }
}

/// A cluster that has been verified to be the pinned one.
#[derive(Clone, Copy)]
pub struct Writer<'a> {
    cluster: &'a Cluster,
    /// The pin epoch at which the cluster was verified.
    epoch: u64,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct DeleteOptions {
    pub propagation: Propagation,
    /// Skips a pod's grace period.
    pub at_once: bool,
    /// Goes through admission, and deletes nothing.
    pub dry_run: bool,
}

impl Deref for Writer<'_> {
    type Target = Cluster;

    fn deref(&self) -> &Cluster {
        self.cluster
    }
}

impl<'a> Writer<'a> {
    pub(super) fn new(cluster: &'a Cluster) -> Self {
        Self {
            cluster,
            epoch: cluster.connection.pin_epoch(),
        }
    }

    pub fn cluster(&self) -> &'a Cluster {
        self.cluster
    }

    /// With the usual precondition, a label or a protection that was changed since the read gives a conflict.
    pub async fn delete(
        &self,
        object: &Object,
        options: DeleteOptions,
        precondition: &Precondition,
    ) -> Result<Existence, ApiError> {
        let exact = json!({"uid": object.uid(), "resourceVersion": object.resource_version});
        let (preconditions, rests_on) = match precondition {
            Precondition::Uid(read_at) => {
                (json!({"uid": object.uid()}), Some(RestsOnRead(*read_at)))
            }
            _ => (exact, None),
        };
        let body = json!({
            "apiVersion": "v1",
            "kind": "DeleteOptions",
            "preconditions": preconditions,
            "propagationPolicy": match options.propagation {
                Propagation::Background => "Background",
                Propagation::Foreground => "Foreground",
                Propagation::Orphan => "Orphan",
            },
            "gracePeriodSeconds": options.at_once.then_some(0),
            "dryRun": options.dry_run.then_some(["All"]),
        });
        let body = Payload {
            rests_on,
            ..Payload::of(JSON, &body)
        };
        let reply = self.change(object, Method::DELETE, "", &body, Detail::Metadata);
        Ok(Existence::after_delete(object.uid(), &reply.await?))
    }

    /// Applies a JSON merge patch.
    pub async fn patch(
        &self,
        object: &Object,
        patch: Value,
        precondition: &Precondition,
    ) -> Result<Existence, ApiError> {
        let reply = self.patch_with_reply(object, patch, precondition).await?;
        Ok(Existence::after_patch(&object.id.kind, &reply))
    }

    /// Like [`Self::patch`], and gives the object as that left it.
    pub async fn patch_and_read(
        &self,
        object: &Object,
        patch: Value,
        precondition: &Precondition,
    ) -> Result<Object, ApiError> {
        let reply = self.patch_with_reply(object, patch, precondition).await?;
        Ok(parse(&object.id.kind, &reply, Detail::Metadata)?.object())
    }

    async fn patch_with_reply(
        &self,
        object: &Object,
        mut patch: Value,
        precondition: &Precondition,
    ) -> Result<Vec<u8>, ApiError> {
        let only_metadata = patch
            .as_object()
            .is_some_and(|it| it.keys().all(|key| key == "metadata"));
        let touches = if only_metadata {
            Detail::Metadata
        } else {
            Detail::Whole
        };
        let Precondition::Unchanged(reads) = precondition else {
            patch["metadata"]["uid"] = json!(object.uid());
            patch["metadata"]["resourceVersion"] = json!(object.resource_version);
            let patch = Payload::of(MERGE_PATCH, &patch);
            return self
                .change(object, Method::PATCH, "", &patch, touches)
                .await;
        };
        let patch = Payload {
            content_type: JSON_PATCH,
            bytes: json_patch::conditional(&reads.earlier, &reads.latest, &patch),
            rests_on: Some(RestsOnRead(reads.read_at)),
        };
        self.change(object, Method::PATCH, "", &patch, touches)
            .await
            .map_err(failed_test_as_conflict)
    }

    /// Sends an update that changes nothing through admission, and stores nothing.
    pub async fn dry_run_update(&self, object: &Object) -> Result<(), ApiError> {
        let patch = Payload::of(MERGE_PATCH, &json!({"metadata": {"uid": object.uid()}}));
        self.change(object, Method::PATCH, "?dryRun=All", &patch, Detail::Whole)
            .await
            .map(drop)
    }

    /// Removes a namespace's `kubernetes` finalizer, and no other.
    pub async fn finalize_namespace(&self, namespace: &Fetched) -> Result<(), ApiError> {
        let others = namespace
            .items("/spec/finalizers")
            .iter()
            .filter(|it| *it != "kubernetes");
        let mut body = namespace.body.clone();
        body["spec"] = json!({"finalizers": others.collect::<Vec<_>>()});
        self.change(
            &namespace.object(),
            Method::PUT,
            "/finalize",
            &Payload::of(JSON, &body),
            Detail::Whole,
        )
        .await
        .map(drop)
    }

    pub async fn create(
        &self,
        kind: &Arc<Kind>,
        namespace: Option<&str>,
        body: &Value,
        dry_run: bool,
    ) -> Result<Fetched, ApiError> {
        let url = path(kind, namespace, None) + if dry_run { "?dryRun=All" } else { "" };
        let reply = self
            .send(kind, Method::POST, &url, &Payload::of(JSON, body))
            .await?;
        parse(kind, &reply, Detail::Whole)
    }

    async fn change(
        &self,
        object: &Object,
        method: Method,
        suffix: &str,
        body: &Payload,
        touches: Detail,
    ) -> Result<Vec<u8>, ApiError> {
        let id = &object.id;
        if object.protected {
            return Err(ApiError::Protected(id.to_string()));
        }
        let send = |kind: Arc<Kind>| {
            let method = method.clone();
            async move {
                let url = path(&kind, id.namespace.as_deref(), Some(&id.name)) + suffix;
                self.send(&kind, method, &url, body).await
            }
        };
        self.cluster
            .at_a_working_version(&id.kind, touches, send)
            .await
    }

    async fn send(
        &self,
        kind: &Kind,
        method: Method,
        url: &str,
        body: &Payload,
    ) -> Result<Vec<u8>, ApiError> {
        if self.cluster.connection.pin_epoch() != self.epoch {
            let server = self.cluster.settings().server();
            return Err(
                SendError::Tls(format!("{server} now leads to a different cluster")).into(),
            );
        }
        let operation = RequestClass::Write(format!("{method} {kind}"));
        // Asking for only the metadata in the reply costs the server more than it saves.
        let mut request = request(method, url, JSON)
            .header(header::CONTENT_TYPE, body.content_type)
            .extension(operation);
        if let Some(read) = body.rests_on {
            request = request.extension(read);
        }
        match self.cluster.exchange(request, body.bytes.clone()).await {
            Ok(reply) => Ok(reply.into_body()),
            Err(error) if Builtin::Secret.is(kind) => Err(about_a_secret(error)),
            Err(error) => Err(error),
        }
    }
}
