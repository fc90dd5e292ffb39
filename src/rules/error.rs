//! Why a step did not finish.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use teardown_support::problem::Problem;
use teardown_support::words::{count, excerpt, first_few, join};

use super::hazard::consent_to_loss;
use crate::api::NamespacedName;
use crate::api::{Kind, KindError, Span};
use crate::catalog::CatalogError;
use crate::cluster::{ApiError, Trouble};
use crate::config::{ScopeError, Step};
use crate::helm::storage::StorageError;
use crate::model::{Identity, Manager, Object, Owner};
use crate::observe::Unlisted;

pub const READ_THE_OWNER: &str = "Grant `list` on that owner's kind or bring its API back";
const DELETE_OWNERS: &str = "repeat this with TEARDOWN_DELETE_OWNERS=true. For later destroys, set delete_owners = true on the guard and apply";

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
    Catalog(#[from] CatalogError),
    #[error(
        "except_namespaces has {entry:?}, and there is no such namespace. The data in {close} would be deleted. Correct it or, if it is right, write it as a glob, such as \"{entry}*\" (in Terraform, apply that first)"
    )]
    MisspelledNamespace { entry: String, close: String },
    #[error(transparent)]
    Scope(#[from] ScopeError),
    #[error(
        "could not list {what}, so it is unknown whether any remain: {cause}{}",
        advice(cause)
    )]
    Unlisted {
        what: String,
        kind: Option<Arc<Kind>>,
        cause: ApiError,
    },
    /// It has been tried for long enough already, and is not tried again.
    #[error(transparent)]
    Exhausted(Box<StepError>),
    #[error(transparent)]
    Record(Arc<StorageError>),
    #[error("its release cannot be read")]
    NoRecord,
    #[error("nothing is deleted, since these rights are missing: {}. Grant them, and repeat this", join(.0, "; "))]
    MissingRights(Vec<String>),
    #[error(
        "nothing is deleted, since the rest of the destroy would lose the data of {}, which its plan could not see. To accept that, repeat the destroy with TEARDOWN_CLEAN={}",
        first_few(objects, 10),
        consent_to_loss(resource_id)
    )]
    WouldLoseData {
        objects: Vec<Arc<Identity>>,
        resource_id: String,
    },
    #[error(
        "no answer from {} ({}), and for {watched} no ready pod of {}. The clean-up needs those, so it has not begun. Bring the nodes back, and repeat this",
        count(nodes.len(), "node"), first_few(nodes, 3), first_few(controllers, 8))]
    ControllersDown {
        nodes: Vec<String>,
        controllers: BTreeSet<NamespacedName>,
        watched: Span,
    },
    #[error("something keeps resuming {}. Stop that first", first_few(.0, 5))]
    KeepsResuming(Vec<Arc<Identity>>),
    #[error("{}", join(.0, "; "))]
    CannotPause(Vec<Problem>),
    #[error("{found}. {remedy}")]
    WouldTakeAlong { found: String, remedy: Narrowing },
    #[error(
        "keep = \"{keep}\" would not keep {object}, which has that as a label and not as a field. Write `{as_labels}`"
    )]
    KeepIsALabel {
        keep: String,
        object: Arc<Identity>,
        as_labels: String,
    },
    #[error(
        "it is unknown whether the step selects {object}, since its owners could not be followed: {cause}"
    )]
    OwnersUnread {
        object: Arc<Identity>,
        cause: String,
    },
    /// Managers, each with what it would restore.
    #[error(
        "nothing is deleted, since a manager outside the namespaces would put it back: {}. Delete or pause that manager first, by hand or with a step",
        first_few(.0.iter().map(|(manager, object)| format!("{manager} would restore {object}")), 5)
    )]
    WouldBeRestored(Vec<(Arc<Identity>, Arc<Identity>)>),
    #[error(
        "nothing is deleted, since no order is safe: {}. Move that controller elsewhere, or annotate one of them with teardown/protect=true, which leaves it and what it needs",
        circle(.0)
    )]
    NoSafeOrder(Vec<Arc<Identity>>),
    #[error(
        "the drain cannot finish, so it deletes nothing: {controller} would make {} again for {}. To delete those owners too, {DELETE_OWNERS}",
        count(*number, kind), first_few(owners, 5)
    )]
    WouldBeRecreated {
        controller: &'static str,
        kind: String,
        number: usize,
        owners: BTreeSet<String>,
    },
    #[error("could not {what}: {cause}{}", advice_on_request(cause))]
    Refused { what: String, cause: ApiError },
    #[error("{}, after {waited} with no progress", match remaining { 1 => "1 object remains".into(), many => format!("{} remain", count(*many, "object")) })]
    Stalled { remaining: usize, waited: Span },
    #[error(
        "{0}. Remove its teardown/protect annotation or label if it may go, or narrow what is deleted (in Terraform, apply that first)"
    )]
    Protected(String),
    #[error(transparent)]
    Endless(#[from] Endless),
    #[error(
        "order_by: the annotation {annotation} of {object} is not an integer. Correct or remove it, and repeat this"
    )]
    BadWave { object: String, annotation: String },
    #[error("{0}")]
    Job(String),
}

/// How to keep a delete from taking along what must stay.
#[derive(Clone, Copy, Debug, thiserror::Error)]
pub enum Narrowing {
    #[error("{READ_THE_OWNER}, or narrow what is deleted")]
    ReadTheOwner,
    #[error(
        "Narrow what is deleted, or set propagation = \"orphan\" to leave what it owns, and apply"
    )]
    Orphan,
    #[error("Add that namespace to `namespaces` if it may go, or narrow what is deleted")]
    AddTheNamespace,
}

/// New objects arrive for as long as the step deletes or forces them.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Endless {
    #[error("{0} keeps coming back: {1}")]
    ComesBack(Arc<Identity>, Creator),
    #[error(
        "new objects keep appearing, so the step cannot finish, and forces no more. The latest is {0}: {1}"
    )]
    KeepsAppearing(Arc<Identity>, Creator),
    #[error(
        "matching objects kept appearing, so the selection never stayed empty for {0}. Stop what creates them or, to go on regardless, repeat this with TEARDOWN_ON_FAILURE=continue"
    )]
    NeverSettles(Span),
}

/// What makes an object again and again.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Creator {
    /// Each is `Kind name`.
    #[error("its owner is {top}{}. {remedy}", through.as_ref().map(|it| format!(", through {it}")).unwrap_or_default())]
    Owner {
        top: String,
        through: Option<String>,
        remedy: OwnerRemedy,
    },
    #[error(
        "{0} applies it. Suspend or delete that, and repeat this. For later destroys, do so in an earlier step, and apply"
    )]
    Manager(Box<Manager>),
    #[error(
        "{0} applies it, and is not in this cluster. Pause or delete that in the cluster that has it, and repeat this"
    )]
    RemoteManager(Box<Manager>),
    #[error("its field manager is \"{}\". {}", excerpt(.0.as_deref().unwrap_or("unknown")), OwnerRemedy::Stop)]
    FieldManager(Option<String>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum OwnerRemedy {
    #[error("To delete that too, {DELETE_OWNERS}")]
    DrainIt,
    #[error(
        "Delete that, and repeat this. For later destroys, set delete_owners = true or delete that in an earlier step, and apply"
    )]
    DeleteIt,
    #[error(
        "Stop that, and repeat this. For later destroys, stop it in an earlier step, and apply"
    )]
    Stop,
}

impl Creator {
    /// `field_manager` is the last resort.
    pub fn of(
        step: &Step,
        object: &Object,
        top_owner: Option<&Owner>,
        field_manager: Option<String>,
    ) -> Self {
        let Some(top) = top_owner else {
            let manager = object.manager.clone();
            return manager.map_or(Self::FieldManager(field_manager), Self::Manager);
        };
        let name = |owner: &Owner| format!("{} {}", owner.kind, owner.name);
        let direct = object
            .owners
            .iter()
            .find(|it| it.controller && (&it.kind, &it.name) != (&top.kind, &top.name));
        let could_delete_owners = step.deletion().is_some_and(|it| !it.owners);
        Self::Owner {
            top: name(top),
            through: direct.map(name),
            remedy: match (could_delete_owners, step.draining.is_some()) {
                (true, true) => OwnerRemedy::DrainIt,
                (true, false) => OwnerRemedy::DeleteIt,
                (false, _) => OwnerRemedy::Stop,
            },
        }
    }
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
    pub fn undiscovered(cause: ApiError) -> Self {
        Self::Unlisted {
            what: "the cluster's kinds".into(),
            kind: None,
            cause,
        }
    }

    pub fn api_error(&self) -> Option<&ApiError> {
        match self {
            Self::Unlisted { cause, .. } | Self::Refused { cause, .. } => Some(cause),
            _ => None,
        }
    }

    /// Whether `TEARDOWN_DELETE_OWNERS` gets past it.
    pub fn needs_owners_deleted(&self) -> bool {
        match self {
            Self::Endless(Endless::ComesBack(_, creator) | Endless::KeepsAppearing(_, creator)) => {
                matches!(
                    creator,
                    Creator::Owner {
                        remedy: OwnerRemedy::DrainIt,
                        ..
                    }
                )
            }
            other => matches!(other, Self::WouldBeRecreated { .. }),
        }
    }

    /// Whether reading again could give an answer.
    pub fn may_pass(&self) -> bool {
        matches!(self, Self::Kind(KindError::Unavailable { .. }))
            || self
                .api_error()
                .is_some_and(|cause| *cause.trouble() != Trouble::Invalid)
    }
}

fn circle(objects: &[Arc<Identity>]) -> String {
    match objects {
        [only] => format!("{only} runs the controller that must finish its deletion"),
        _ => format!(
            "each of these has or runs the controller of the next, and must outlive it: {}",
            join(objects.iter().chain(objects.first()), " > ")
        ),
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
