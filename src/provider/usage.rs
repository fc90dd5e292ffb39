//! `teardown_usage`: the API server refuses to delete one object while another exists.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use teardown_plugin::{ApplyRequest, Block, Diagnostic, PlanRequest, ReadRequest, Response, Value};
use teardown_support::problem::{self, Place};
use tokio::time::timeout;

use super::input::{Input, diagnostics, error, warning};
use super::pinned;
use super::private::Private;
use super::reply::{Reply, interrupted, or_unchanged};
use super::session::{NoCluster, Session};
use crate::api::{Limit, Span};
use crate::cluster::ConnectError;
use crate::engine::usage::{self, UsageError};
use crate::rules::usage::{Usage, UsageSide, UsageSideArguments};
use crate::run::OnUnreachable;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(120);
const SIDES: [&str; 2] = ["of", "by"];

/// Makes the API server refuse to delete `of` while `by` exists. Its destroy lifts that.
#[derive(Deserialize, JsonSchema)]
struct UsageArguments {
    /// What is in use, and cannot be deleted.
    #[schemars(extend("x-required" = true))]
    of: Option<UsageSideArguments>,
    /// What uses it. `of` is free once nothing matches this.
    #[schemars(extend("x-required" = true))]
    by: Option<UsageSideArguments>,
    /// What to call this resource in messages, in place of `id`.
    #[serde(rename = "name")]
    _name: Option<String>,
    /// How long a create or an update waits for both kinds to be served and the policy to take effect, as a Go duration. Default `2m`.
    timeout: Option<Limit>,
    /// A random identifier. The policy and its binding have it in the label `teardown/usage`.
    #[serde(rename = "id")]
    #[schemars(extend("x-computed" = true))]
    _id: Option<String>,
    /// The name of the ValidatingAdmissionPolicy and of its binding. Null if a refresh found either removed or edited.
    #[serde(rename = "policy")]
    #[schemars(extend("x-computed" = true))]
    _policy: Option<String>,
    /// The UID of the cluster's `kube-system` namespace. No other cluster gets a write.
    #[serde(rename = "cluster_uid")]
    #[schemars(extend("x-computed" = true))]
    _cluster_uid: Option<String>,
}

impl UsageArguments {
    /// A side with anything unknown in it reads as unset.
    fn read(value: &Value) -> Result<Self, Vec<Diagnostic>> {
        let mut json = Input::of(value).json;
        for side in SIDES
            .into_iter()
            .filter(|side| value.get(side).contains_unknown())
        {
            json[side] = serde_json::Value::Null;
        }
        problem::read(&json, &Place::default()).map_err(diagnostics)
    }

    fn usage(&self) -> Result<Usage, Vec<Diagnostic>> {
        let missing = |side| {
            Err(vec![
                Place::default()
                    .name(side)
                    .problem("this block is required"),
            ])
        };
        let usage = match (&self.of, &self.by) {
            (Some(of), Some(by)) => Usage::new(of, by),
            (None, _) => missing("of"),
            (_, None) => missing("by"),
        };
        usage.map_err(diagnostics)
    }
}

fn id(state: &Value) -> &str {
    state.get("id").as_str().unwrap_or_default()
}

fn name(state: &Value) -> &str {
    let name = state.get("name").as_str().filter(|it| !it.is_empty());
    name.unwrap_or(id(state))
}

pub(super) fn block() -> Block {
    Block::of::<UsageArguments>()
}

/// Checks all that is known. Terraform validates again once the rest is.
pub(super) fn validate(config: &Value) -> Vec<Diagnostic> {
    let arguments = match UsageArguments::read(config) {
        Ok(arguments) => arguments,
        Err(problems) => return problems,
    };
    if !SIDES.iter().any(|side| config.get(side).contains_unknown()) {
        return arguments.usage().err().unwrap_or_default();
    }
    let sides = SIDES.into_iter().zip([arguments.of, arguments.by]);
    let problems = sides.filter_map(|(name, side)| side?.check(&Place::default().name(name)).err());
    diagnostics(problems.flatten().collect())
}

/// Never reports the resource gone: what is left of it must still be removed by its destroy.
pub(super) async fn read(session: &Session, request: ReadRequest) -> Response {
    let (id, policy) = (id(&request.state), request.state.get("policy").as_str());
    let subject = format!("usage {}", name(&request.state));
    let look = async {
        let cluster = pinned::look(session, &request.state, &subject).await?;
        let intact = usage::is_intact(cluster, id, policy.unwrap_or_default()).await;
        intact.map_err(|cause| {
            Some(warning(
                &format!("The {subject} could not be refreshed"),
                &format!("{cause}."),
            ))
        })
    };
    let mut response = Response {
        state: request.state.clone(),
        ..Response::default()
    };
    match request.cancel.run_until_cancelled(look).await {
        Some(Ok(false)) => response.state.set("policy", Value::Null),
        Some(Err(diagnostic)) => response.diagnostics.extend(diagnostic),
        Some(Ok(true)) | None => {}
    }
    response
}

fn needs_revision(prior: &Value, wanted: &Value) -> bool {
    prior.get("policy").is_null() || SIDES.iter().any(|side| prior.get(side) != wanted.get(side))
}

pub(super) fn plan(request: &PlanRequest) -> Response {
    let mut state = pinned::planned(request);
    if needs_revision(&request.prior, &state) {
        state.set("policy", Value::UNKNOWN);
    }
    let private = if state.is_null() {
        Private::marked(Default::default())
    } else {
        Private::default()
    }
    .encode();
    Response {
        state,
        private,
        ..Response::default()
    }
}

pub(super) async fn apply(session: &Session, request: ApplyRequest) -> Response {
    let outcome = if request.planned.is_null() {
        let outcome = request
            .cancel
            .run_until_cancelled(delete(session, &request))
            .await;
        outcome.unwrap_or_else(|| Err(interrupted()))
    } else {
        store(session, &request).await
    };
    or_unchanged(outcome, &request.prior, &[])
}

/// Create and update.
async fn store(session: &Session, request: &ApplyRequest) -> Reply {
    let (mut state, cancel) = (request.planned.clone(), &request.cancel);
    if !state.get("policy").is_unknown() {
        return Ok(Response {
            state,
            ..Response::default()
        });
    }
    let arguments = UsageArguments::read(&state)?;
    let usage = arguments.usage()?;
    let limit = arguments.timeout.map_or(DEFAULT_TIMEOUT, |limit| limit.0);
    let writer = pinned::bind(session, &mut state, None, cancel).await?;
    let (id, name) = (id(&state).to_owned(), name(&state).to_owned());
    let failure = |summary: String, cause| match cause {
        UsageError::Argument(problem) => diagnostics(vec![problem]),
        cause => vec![error(&summary, &cause.to_string())],
    };
    let enforced = usage::enforce(writer, &id, &usage, limit, cancel).await;
    let enforced =
        enforced.map_err(|cause| failure(format!("Cannot enforce the {usage}"), cause))?;
    if !request.prior.is_null() {
        let retire = cancel.run_until_cancelled(usage::remove(writer, &id, Some(&enforced.policy)));
        (retire.await.unwrap_or(Err(UsageError::Cancelled))).map_err(|cause| {
            failure(
                format!("Cannot remove the earlier policy of the {usage}"),
                cause,
            )
        })?;
    }
    state.set("policy", enforced.policy);
    let absent = |side: &UsageSide| {
        let detail = format!(
            "The {usage} is in force, and holds nothing until both sides exist. If this one should exist by now, check its name."
        );
        warning(
            &format!("In the usage {name}, {side} matches nothing"),
            &detail,
        )
    };
    Ok(Response {
        state,
        diagnostics: enforced.absent.iter().map(absent).collect(),
        ..Response::default()
    })
}

/// A replacement removes its policy too: nothing else ever would, and no user's object is deleted.
async fn delete(session: &Session, request: &ApplyRequest) -> Reply {
    let (id, options) = (id(&request.prior), &session.options);
    let name = name(&request.prior);
    let left = |cause: &NoCluster| {
        let detail = format!(
            "{cause}.\n\nIf its cluster still exists, its policy still refuses deletes. Remove it with: {}",
            usage::removal_command(id)
        );
        let diagnostics = vec![warning(
            &format!("The usage {name} was not removed from its cluster"),
            &detail,
        )];
        Ok(Response {
            diagnostics,
            ..Response::default()
        })
    };
    let failed = |why: String| {
        Err(vec![error(
            &format!("Cannot remove the usage {name}"),
            &format!("{why}."),
        )])
    };
    if options.skip {
        return left(&NoCluster::Skipped);
    }
    let is_replacement = !Private::decode(&request.private).is_ok_and(|it| it.is_planned_destroy());
    let may_skip = |cause: &NoCluster| {
        options.on_unreachable == OnUnreachable::Skip
            && matches!(cause, NoCluster::Connect(cause) if matches!(**cause, ConnectError::Unreachable { .. }))
    };
    let writer = match pinned::verify(session, &request.prior).await {
        Ok(writer) => writer,
        // Replacing is how a resource is bound to another cluster.
        Err(cause) if may_skip(&cause) || (cause.is_mismatch() && is_replacement) => {
            return left(&cause);
        }
        Err(cause) => return failed(cause.to_string()),
    };
    match timeout(options.deadline, usage::remove(writer, id, None)).await {
        Ok(Ok(())) => Ok(Response::default()),
        Ok(Err(cause)) => failed(cause.to_string()),
        Err(_) => failed(format!("the deadline of {} passed", Span(options.deadline))),
    }
}
