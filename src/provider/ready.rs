//! `teardown_helm_ready`: a create or an update that returns once a release can be used.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use teardown_plugin::{ApplyRequest, Block, Diagnostic, PlanRequest, ReadRequest, Response, Value};
use teardown_support::problem::{self, Place};

use super::input::{Input, diagnostics, error, warning};
use super::pinned;
use super::reply::{Reply, interrupted, or_unchanged};
use super::session::Session;
use crate::api::{Limit, Name, NamespacedName};
use crate::helm::readiness;
use crate::helm::readiness::error::NotReady;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(300);

/// Waits until a Helm release can be used: it is deployed, its workloads are rolled out, its CRDs and APIServices are served, and its webhooks answer. Its destroy does nothing.
#[derive(Deserialize, JsonSchema)]
struct ReadyArguments {
    /// The name of the Helm release.
    #[schemars(extend("x-required" = true))]
    release: Option<Name>,
    /// The namespace of the Helm release.
    #[schemars(extend("x-required" = true))]
    namespace: Option<Name>,
    /// What to call this resource in messages, in place of `id`.
    name: Option<String>,
    /// Any value. The wait comes after what it refers to, and is repeated when it changes.
    #[serde(rename = "holds")]
    _holds: Option<serde_json::Value>,
    /// With `false`, it waits for nothing, and only passes on the order. Default `true`.
    enabled: Option<bool>,
    /// How long to wait, as a Go duration such as `90s` or `1h30m`. Default `5m`.
    timeout: Option<Limit>,
    /// A random identifier.
    #[serde(rename = "id")]
    #[schemars(extend("x-computed" = true))]
    _id: Option<String>,
    /// The UID of the cluster's `kube-system` namespace. No other cluster gets a dry run.
    #[serde(rename = "cluster_uid")]
    #[schemars(extend("x-computed" = true))]
    _cluster_uid: Option<String>,
}

impl ReadyArguments {
    fn read(value: &Value) -> Result<Self, Vec<Diagnostic>> {
        problem::read(&Input::of(value).json, &Place::default()).map_err(diagnostics)
    }

    fn release(&self) -> Result<NamespacedName, Vec<Diagnostic>> {
        let required = |key, name: &Option<Name>| {
            name.clone()
                .ok_or_else(|| vec![Place::default().name(key).problem("must be set")])
        };
        let both = problem::both(
            required("release", &self.release),
            required("namespace", &self.namespace),
        );
        let (name, namespace) = both.map_err(diagnostics)?;
        Ok(NamespacedName { namespace, name })
    }
}

pub(super) fn block() -> Block {
    Block::of::<ReadyArguments>()
}

pub(super) fn validate(config: &Value) -> Vec<Diagnostic> {
    ReadyArguments::read(config).err().unwrap_or_default()
}

/// It stands for a wait that is over, so there is nothing to refresh but the cluster's identity.
pub(super) async fn read(session: &Session, request: ReadRequest) -> Response {
    let text = |key| request.state.get(key).as_str().unwrap_or_default();
    let subject = format!(
        "readiness wait {} for {}/{}",
        Some(text("name"))
            .filter(|it| !it.is_empty())
            .unwrap_or(text("id")),
        text("namespace"),
        text("release")
    );
    let look = pinned::look(session, &request.state, &subject);
    let mismatch = request
        .cancel
        .run_until_cancelled(look)
        .await
        .and_then(|it| it.err()?);
    Response {
        state: request.state,
        diagnostics: Vec::from_iter(mismatch),
        ..Response::default()
    }
}

pub(super) fn plan(request: &PlanRequest) -> Response {
    Response {
        state: pinned::planned(request),
        ..Response::default()
    }
}

pub(super) async fn apply(session: &Session, request: ApplyRequest) -> Response {
    let mut same_wait = request.prior.clone();
    for key in ["timeout", "name"] {
        same_wait.set(key, request.planned.get(key).clone());
    }
    if request.planned.is_null() || request.planned == same_wait {
        return Response {
            state: request.planned,
            ..Response::default()
        };
    }
    or_unchanged(wait(session, &request).await, &request.prior, &[])
}

async fn wait(session: &Session, request: &ApplyRequest) -> Reply {
    let mut state = request.planned.clone();
    let arguments = ReadyArguments::read(&state)?;
    let release = arguments.release()?;
    let limit = arguments.timeout.map_or(DEFAULT_TIMEOUT, |limit| limit.0);
    let writer = pinned::bind(
        session,
        &mut state,
        Some(release.namespace.as_str()),
        &request.cancel,
    )
    .await?;
    if arguments.enabled == Some(false) {
        return Ok(Response {
            state,
            ..Response::default()
        });
    }
    let outcome = request
        .cancel
        .run_until_cancelled(readiness::wait(writer, &release, limit))
        .await;
    let name = arguments.name.iter().find(|it| !it.is_empty());
    let waiter = name.map_or(String::new(), |it| format!(" (readiness wait {it})"));
    let unproven = outcome.ok_or_else(interrupted)?.map_err(|cause| {
        vec![error(
            &format!("The Helm release {release} is not ready{waiter}"),
            &cause.to_string(),
        )]
    })?;
    let doubt = |NotReady { subject, why }| {
        let detail = format!(
            "Its configuration and its backend are in place, so it counts as ready. Whether it answers is unknown: {why}."
        );
        warning(&format!("No dry run reached the {subject}"), &detail)
    };
    Ok(Response {
        state,
        diagnostics: unproven.into_iter().map(doubt).collect(),
        ..Response::default()
    })
}
