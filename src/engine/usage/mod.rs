//! Usages: the API server refuses to delete one object while another exists.
//!
//! A policy and its binding cannot be changed together, so neither is ever changed. Each revision
//! of a usage is a new pair, and the old pair goes once the new one is in force.

mod objects;

use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use futures::future::try_join;
use teardown_support::problem::Problem;
use teardown_support::retry::Backoff;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use crate::api::{Builtin, Kind, Span, is_builtin_group};
use crate::cluster::{ApiError, Cluster, Detail, Trouble, Writer};
use crate::model::{Fetched, Object};
use crate::rules::usage::policy::{LABEL, Revision};
use crate::rules::usage::{Unresolved, Usage, UsageSide};
use objects::{ensure, is_denial_by, try_beacon};

const TIME_TO_UNDO: Duration = Duration::from_secs(20);
/// The process exits half a second after a cancellation.
const TIME_TO_UNDO_IF_CANCELLED: Duration = Duration::from_millis(450);

#[derive(Debug, thiserror::Error)]
pub enum UsageError {
    #[error(transparent)]
    Argument(#[from] Problem),
    #[error(
        "this cluster does not serve ValidatingAdmissionPolicy v1, which needs Kubernetes 1.30"
    )]
    Unsupported,
    #[error("after {waited}, {why}")]
    TimedOut { waited: Span, why: String },
    #[error("it was interrupted")]
    Cancelled,
    #[error("{0} was deleted and is still there; look at its finalizers")]
    Stays(String),
    #[error("{cause}\n\nIts policy could not be taken back. Remove it with: {command}")]
    NotUndone { cause: Box<Self>, command: String },
    #[error(transparent)]
    Api(#[from] ApiError),
}

/// A revision that is in force.
pub struct Enforced {
    /// The name of its policy and its binding.
    pub policy: String,
    /// The sides that match nothing yet.
    pub absent: Vec<UsageSide>,
}

/// Never used before, so that a denial cannot come from an earlier policy of the same name.
fn new_policy_name(id: &str) -> String {
    let random = RandomState::new().hash_one(SystemTime::now());
    format!("teardown-usage-{id}-{:08x}", random >> 32)
}

const DELETE_COMMAND: &str =
    "kubectl delete validatingadmissionpolicybindings,validatingadmissionpolicies";

/// What removes a usage by hand.
pub fn removal_command(id: &str) -> String {
    format!("{DELETE_COMMAND} -l {LABEL}={id}")
}

/// Adds a revision, and returns once the API server enforces it. On failure it takes that revision
/// back. Earlier ones stay until [`remove`].
pub async fn enforce(
    writer: Writer<'_>,
    id: &str,
    usage: &Usage,
    limit: Duration,
    cancel: &CancellationToken,
) -> Result<Enforced, UsageError> {
    let policy = new_policy_name(id);
    let mut attempt = Enforcement {
        writer,
        id,
        policy: &policy,
        has_written: false,
        why: "the API server had not answered".into(),
    };
    let outcome = cancel.run_until_cancelled(timeout(limit, attempt.run(usage)));
    let cause = match outcome.await {
        Some(Ok(Ok(absent))) => return Ok(Enforced { policy, absent }),
        Some(Ok(Err(error))) => error,
        Some(Err(_)) => UsageError::TimedOut {
            waited: Span(limit),
            why: attempt.why,
        },
        None => UsageError::Cancelled,
    };
    let time_to_undo = match cause {
        UsageError::Cancelled => TIME_TO_UNDO_IF_CANCELLED,
        _ => TIME_TO_UNDO,
    };
    let undo = objects::delete(writer, id, |name| name.starts_with(&policy));
    if !attempt.has_written || matches!(timeout(time_to_undo, undo).await, Ok(Ok(_))) {
        return Err(cause);
    }
    Err(UsageError::NotUndone {
        cause: Box::new(cause),
        command: format!("{DELETE_COMMAND} --ignore-not-found {policy} {policy}-trial"),
    })
}

/// Removes every revision but `keep`, and returns once they no longer deny. Safe to repeat.
pub async fn remove(writer: Writer<'_>, id: &str, keep: Option<&str>) -> Result<(), UsageError> {
    let policies = objects::delete(writer, id, |name| Some(name) != keep).await?;
    objects::outlast(writer, &policies).await;
    Ok(())
}

/// Whether the cluster has this revision and no other, as it was made, and able to work.
pub async fn is_intact(cluster: &Cluster, id: &str, policy: &str) -> Result<bool, ApiError> {
    let (found, served) = try_join(
        objects::find(cluster, id),
        cluster.served(Duration::from_secs(10)),
    )
    .await?;
    let unedited =
        |it: &Fetched| it.metadata.name == policy && it.body["metadata"]["generation"] == 1;
    let [_binding, policy_object] = &found[..] else {
        return Ok(false);
    };
    // A policy whose parameter's version is no longer served is skipped in silence.
    let parameter = &policy_object.body["spec"]["paramKind"];
    let api_version = parameter["apiVersion"].as_str().unwrap_or_default();
    let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
    let outdated = (served.find(parameter["kind"].as_str().unwrap_or_default(), group))
        .is_some_and(|it| it.version != version && !it.other_versions.iter().any(|v| v == version));
    Ok(found.iter().all(unedited) && !outdated)
}

struct Enforcement<'a> {
    writer: Writer<'a>,
    id: &'a str,
    policy: &'a str,
    has_written: bool,
    /// What it is waiting for.
    why: String,
}

impl Enforcement<'_> {
    async fn run(&mut self, usage: &Usage) -> Result<Vec<UsageSide>, UsageError> {
        let mut backoff = Backoff::default();
        loop {
            match self.once(usage).await {
                Err(UsageError::Api(error)) if error.is_transient() => {
                    self.why = format!("the API server still failed: {error}");
                    backoff.pause().await;
                }
                outcome => return outcome,
            }
        }
    }

    async fn once(&mut self, usage: &Usage) -> Result<Vec<UsageSide>, UsageError> {
        let usage = self.resolve(usage).await?;
        let revision = Revision {
            id: self.id,
            name: self.policy,
            usage: &usage,
        };
        // Read first, so that a missing right is found before anything is written.
        self.sides(&usage).await?;
        for document in revision.keeper() {
            ensure(self.writer, &document).await?;
        }
        self.has_written = true;
        ensure(self.writer, &revision.policy()).await?;
        ensure(self.writer, &revision.binding()).await?;
        let absent = self.await_denial(&revision).await?;
        let is_trial = |name: &str| name != self.policy && name.starts_with(self.policy);
        objects::delete(self.writer, self.id, is_trial).await?;
        Ok(absent)
    }

    async fn resolve(&mut self, usage: &Usage) -> Result<Usage<Arc<Kind>>, UsageError> {
        let mut backoff = Backoff::default();
        loop {
            let served = self.writer.served(Duration::ZERO).await?;
            let policies = Builtin::ValidatingAdmissionPolicy.kind();
            if !(served.kinds.iter()).any(|it| it.is(policies) && it.version == policies.version) {
                return Err(UsageError::Unsupported);
            }
            match usage.resolve(&served) {
                Ok(resolved) => return Ok(resolved),
                Err(Unresolved::Wrong(problem)) => return Err(problem.into()),
                Err(Unresolved::NotServed(problem)) => self.why = problem.to_string(),
            }
            backoff.pause().await;
        }
    }

    /// The objects that `of` and `by` select now.
    async fn sides(&self, usage: &Usage<Arc<Kind>>) -> Result<[Vec<Object>; 2], ApiError> {
        let (of, by) = (usage.of.query(), usage.by.query());
        let list = |query| self.writer.list(query, |it| Some(it.object()));
        let (of, by) = try_join(list(&of), list(&by)).await?;
        Ok([of.items, by.items])
    }

    /// Gives the sides that match nothing.
    async fn await_denial(
        &mut self,
        revision: &Revision<'_>,
    ) -> Result<Vec<UsageSide>, UsageError> {
        let usage = revision.usage;
        let may_rehearse = self.honours_dry_runs(&usage.of.kind).await;
        let (mut backoff, mut on_trial) = (objects::backoff(), false);
        loop {
            let [used, users] = self.sides(usage).await?;
            if users.is_empty() && !on_trial {
                ensure(self.writer, &revision.trial_binding()).await?;
                on_trial = true;
            }
            let is_also_a_user = |it: &Object| users.iter().any(|user| user.uid() == it.uid());
            let held = (used.iter().filter(|_| may_rehearse && !users.is_empty()))
                .find(|it| !it.protected && !it.is_terminating() && !is_also_a_user(it));
            if self.denies(held).await? {
                let sides = [(&usage.of, used), (&usage.by, users)].into_iter();
                let absent = sides.filter(|(_, found)| found.is_empty());
                return Ok(absent.map(|(side, _)| side.clone()).collect());
            }
            self.why = format!(
                "the API server still did not enforce the policy. It can take 30s to learn of a new CRD. \
                 If another policy with {} as its parameter was deleted earlier, it may not see new ones until it restarts",
                usage.by.kind
            );
            backoff.pause().await;
        }
    }

    /// An aggregated API server has its own storage code, which may ignore `dryRun` and delete.
    async fn honours_dry_runs(&self, kind: &Kind) -> bool {
        let (definitions, name) = (Builtin::CustomResourceDefinition.kind(), kind.to_string());
        let definition = self.writer.get(definitions, None, &name, Detail::Metadata);
        is_builtin_group(&kind.group) || matches!(definition.await, Ok(Some(_)))
    }

    async fn denies(&self, held: Option<&Object>) -> Result<bool, ApiError> {
        if let Some(held) = held {
            match super::write::dry_run_delete(self.writer, held).await {
                Ok(()) => return Ok(false),
                Err(error) if is_denial_by(&error, self.policy) => return Ok(true),
                // Only the first refusal is told, and that may be another usage's.
                Err(_) => {}
            }
        }
        match try_beacon(self.writer, self.policy).await {
            Ok(()) => Ok(false),
            Err(error) if is_denial_by(&error, self.policy) => Ok(true),
            Err(error) if *error.trouble() == Trouble::Denied => Ok(false),
            Err(error) => Err(error),
        }
    }
}
