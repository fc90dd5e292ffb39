//! Anchors, guards and `teardown_cluster`: refresh, plan, create and update.

mod arguments;
mod changes;
mod destroy;
mod messages;
mod refreshes;
mod removal;

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use arguments::Anchor;
pub(super) use arguments::Flavor;
use changes::Changes;
use refreshes::Refreshes;

use super::input::{error, new_id, warning};
use super::outcome::{Outcome, interrupted, or_unchanged};
use super::private::Private;
use super::session::Session;
use crate::cluster::SharedReads;
use crate::engine::{self, Memory};
use crate::plugin::{ApplyRequest, Diagnostic, PlanRequest, ReadRequest, Response, Value};

/// The most that a refresh, a create or a destroy plan spends reading the cluster.
const LOOK_LIMIT: Duration = Duration::from_secs(120);

const SKIP_IT: &str = "To destroy it without a teardown, set TEARDOWN_SKIP=true.";

/// What one provider process knows across resources.
#[derive(Default)]
pub(super) struct Anchors {
    has_applied: AtomicBool,
    changes: Changes,
    refreshes: Refreshes,
    reads: SharedReads,
}

fn open(bytes: &[u8]) -> Result<Private, Vec<Diagnostic>> {
    Private::decode(bytes).map_err(|cause| {
        vec![error(
            "Cannot read this resource's private state",
            &format!("The stored bytes are unusable: {cause}. {SKIP_IT}"),
        )]
    })
}

/// What the state says. Nothing if it cannot be read and `skip` is set, which must work even then.
fn stored(
    flavor: Flavor,
    session: &Session,
    state: &Value,
    private: &[u8],
) -> Result<Option<(Anchor, Private)>, Vec<Diagnostic>> {
    let with_a_way_out = |mut errors: Vec<Diagnostic>| {
        errors.push(error("Cannot read this resource's state", SKIP_IT));
        errors
    };
    match flavor
        .read(state)
        .map_err(with_a_way_out)
        .and_then(|anchor| Ok((anchor, open(private)?)))
    {
        Err(_) if session.options.skip => Ok(None),
        outcome => outcome.map(Some),
    }
}

async fn briefly<T>(cancel: &CancellationToken, work: impl Future<Output = T>) -> Option<T> {
    cancel
        .run_until_cancelled(timeout(LOOK_LIMIT, Box::pin(work)))
        .await?
        .ok()
}

/// Never reports the resource gone, and never binds it to another cluster.
async fn refresh(flavor: Flavor, session: &Session, request: ReadRequest) -> Response {
    let refresh = async {
        let Some((anchor, Private { mut memory, .. })) =
            stored(flavor, session, &request.state, &request.private)?
        else {
            return Err(Vec::new());
        };
        let mut diagnostics = Vec::new();
        if let Some(pin) = anchor.pin.as_ref().filter(|_| anchor.is_armed()) {
            let look = async {
                Ok(engine::remember(session.look(pin).await?, &anchor.plan, &memory).await)
            };
            match briefly(&request.cancel, look).await {
                Some(Ok(fresh)) => memory = fresh,
                Some(Err(cause)) => diagnostics.extend(messages::unrefreshed(&anchor, &cause)),
                None => {}
            }
        }
        Ok(Response {
            state: request.state.clone(),
            private: Private::unmarked(memory).encode(),
            diagnostics,
        })
    };
    or_unchanged(refresh.await, &request.state, &request.private)
}

impl Anchors {
    pub async fn read(&self, flavor: Flavor, session: &Session, request: ReadRequest) -> Response {
        if let (Flavor::Cluster, Some(id)) = (flavor, request.state.get("id").as_str()) {
            self.refreshes.note(id);
        }
        self.sharing(refresh(flavor, session, request)).await
    }

    /// Once this process has changed something, what another resource read is out of date.
    async fn sharing<T>(&self, look: impl Future<Output = T>) -> T {
        match self.has_applied.load(Ordering::SeqCst) {
            true => Box::pin(look).await,
            false => self.reads.during(look).await,
        }
    }

    pub async fn plan(&self, flavor: Flavor, session: &Session, request: PlanRequest) -> Response {
        let outcome = match request.proposed.is_null() {
            true => {
                self.sharing(self.plan_destroy(flavor, session, &request))
                    .await
            }
            false => self.plan_change(flavor, session, &request),
        };
        or_unchanged(outcome, &request.proposed, &request.private)
    }

    /// Every argument updates in place. The marker is always cleared, since it survives a failed
    /// delete and a replacement's delete gets these bytes.
    fn plan_change(&self, flavor: Flavor, session: &Session, request: &PlanRequest) -> Outcome {
        let mut planned = request.proposed.clone();
        if !self.has_applied.load(Ordering::SeqCst) {
            self.changes.note_plan(flavor, &request.prior, &planned)?;
        }
        if request.prior.is_null() {
            planned.set("id", Value::UNKNOWN);
        }
        let pin = request.prior.get("cluster_uid");
        planned.set(
            "cluster_uid",
            if pin.is_null() && flavor.may_need_cluster(&planned) {
                Value::UNKNOWN
            } else {
                pin.clone()
            },
        );
        let private = match open(&request.private) {
            Ok(private) => Private::unmarked(private.memory).encode(),
            // A destroy first makes an ordinary plan.
            Err(_) if session.options.skip => request.private.clone(),
            Err(errors) => return Err(errors),
        };
        Ok(Response {
            state: planned,
            private,
            diagnostics: Vec::new(),
        })
    }

    pub async fn apply(
        &self,
        flavor: Flavor,
        session: &Session,
        request: ApplyRequest,
    ) -> Response {
        self.has_applied.store(true, Ordering::SeqCst);
        let outcome = match request.planned.is_null() {
            true => self.delete(flavor, session, &request).await,
            false => store(flavor, session, &request).await,
        };
        // A create that fails leaves the null prior state, so nothing is tainted.
        or_unchanged(outcome, &request.prior, &request.private)
    }
}

/// Create and update. The cluster is contacted only to bind a resource that has none yet.
async fn store(flavor: Flavor, session: &Session, request: &ApplyRequest) -> Outcome {
    let mut state = request.planned.clone();
    if state.get("id").is_unknown() {
        state.set("id", new_id());
    }
    let anchor = flavor.read(&state)?;
    let mut memory = open(&request.private)?.memory;
    let mut diagnostics = Vec::new();
    if state.get("cluster_uid").is_unknown() {
        state.set("cluster_uid", Value::Null);
        if anchor.is_armed() {
            let (cluster, pin) = match request
                .cancel
                .run_until_cancelled(session.identify(anchor.home_namespace()))
                .await
            {
                Some(identified) => identified.map_err(|cause| vec![messages::unbound(&cause)])?,
                None => return Err(interrupted()),
            };
            // What a replaced resource remembered may be of another cluster.
            let nothing = Memory::default();
            let look = async {
                (
                    engine::remember(cluster, &anchor.plan, &nothing).await,
                    engine::check_kinds(cluster, &anchor.plan).await,
                )
            };
            let problems;
            (memory, problems) = briefly(&request.cancel, look).await.unwrap_or_default();
            diagnostics.extend(problems.iter().map(|(step, problem)| {
                warning(
                    &format!(
                        "Step \"{step}\" of {} would fail on this cluster",
                        anchor.subject()
                    ),
                    &format!("{problem}."),
                )
            }));
            state.set("cluster_uid", pin.to_string());
        }
    }
    Ok(Response {
        state,
        private: Private::unmarked(memory).encode(),
        diagnostics,
    })
}
