//! Why a step did not finish.

use std::time::Duration;

use crate::cluster::{ApiError, Trouble};
use crate::observe::Unlisted;
use crate::plan::duration::Span;
use crate::plan::kinds::{Kind, KindError};
use crate::plan::selection::ScopeError;
use crate::plan::words::count;

/// The whole run must end, whatever `on_failure` says.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Halt {
    #[error("it was interrupted, and is safe to repeat")]
    Interrupted,
    #[error("the deadline of {} passed. Repeat it with TEARDOWN_DEADLINE={}, or raise `deadline`", .0, longer(.0))]
    Deadline(Span),
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum StepError {
    #[error(transparent)]
    Halted(#[from] Halt),
    #[error(transparent)]
    Kind(#[from] KindError),
    #[error(transparent)]
    Scope(#[from] ScopeError),
    #[error(
        "could not list {what}, so it is unknown whether any remain: {cause}{}",
        advice(cause)
    )]
    Unlisted {
        what: String,
        kind: Option<std::sync::Arc<Kind>>,
        cause: ApiError,
    },
    /// Any other cause, in words.
    #[error("{0}")]
    Unknown(String),
    #[error("could not {what}: {cause}{}", advice_on_request(cause))]
    Refused { what: String, cause: ApiError },
    #[error("{}, after {waited} with no progress", match remaining { 1 => "1 object remains".into(), many => format!("{} remain", count(*many, "object")) })]
    Stalled { remaining: usize, waited: Span },
    #[error(
        "{0}. Remove its teardown/protect annotation or label if it may go, or narrow what is deleted (in Terraform, apply that first)"
    )]
    Protected(String),
    #[error("{object} keeps coming back: {maker}")]
    KeepsComingBack { object: String, maker: String },
    #[error(
        "matching objects kept appearing, so the selection never stayed empty for {0}. Stop what creates them or, to go on regardless, repeat this with TEARDOWN_ON_FAILURE=continue"
    )]
    Unsettled(Span),
    #[error(
        "order_by: the annotation {annotation} of {object} is not an integer. Correct or remove it, and repeat this"
    )]
    BadWave { object: String, annotation: String },
    #[error("{0}")]
    Job(String),
}

impl serde::Serialize for StepError {
    fn serialize<S: serde::Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        output.collect_str(self)
    }
}

impl From<Unlisted> for StepError {
    fn from(Unlisted { query, cause }: Unlisted) -> Self {
        let what = match &query.namespace {
            Some(namespace) => format!("{} in {namespace}", query.kind),
            None => query.kind.to_string(),
        };
        Self::Unlisted {
            what,
            kind: Some(query.kind),
            cause,
        }
    }
}

impl StepError {
    pub(crate) fn undiscovered(cause: ApiError) -> Self {
        Self::Unlisted {
            what: "the cluster's kinds".into(),
            kind: None,
            cause,
        }
    }

    pub(crate) fn api_error(&self) -> Option<&ApiError> {
        match self {
            Self::Unlisted { cause, .. } | Self::Refused { cause, .. } => Some(cause),
            _ => None,
        }
    }

    /// Whether reading again could give an answer.
    pub(crate) fn may_pass(&self) -> bool {
        matches!(self, Self::Kind(KindError::Unavailable { .. }))
            || self
                .api_error()
                .is_some_and(|cause| *cause.trouble() != Trouble::Invalid)
    }
}

fn longer(limit: &Span) -> Span {
    Span(limit.0.saturating_mul(2).max(Duration::from_secs(300)))
}

fn advice(cause: &ApiError) -> &'static str {
    match cause {
        ApiError::Status {
            trouble: Trouble::Forbidden,
            ..
        } => ". Grant that right, or narrow the step (in Terraform, apply that first)",
        ApiError::Status {
            trouble: Trouble::ConversionDown,
            ..
        } => {
            ". Bring the conversion webhook back or, if it is gone for good, repeat this with TEARDOWN_REPAIR=conversion_webhooks (as an argument, repair = [\"conversion_webhooks\"])"
        }
        _ => "",
    }
}

/// No repair is made for such a request, as the one that creates a step's Job.
fn advice_on_request(cause: &ApiError) -> &'static str {
    match cause.trouble() {
        Trouble::WebhookDown(_) => {
            ". Bring the webhook back or, if it is gone for good, remove it from its configuration"
        }
        Trouble::ConversionDown => ". Bring the conversion webhook back",
        _ => advice(cause),
    }
}
