//! Anchors, guards and `teardown_cluster`: refresh, create and update.

mod arguments;
mod binding;
mod changes;
mod destroy;
mod edits;
mod ending;
mod forget;
mod look;
mod messages;
mod plan_change;
mod plan_destroy;
mod questions;
mod removal;

use std::collections::HashSet;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use teardown_plugin::{ApplyRequest, Diagnostic, PlanRequest, ReadRequest, Response, Value};
use teardown_support::lock::locked;

use super::input::{error, new_id, warning};
use super::private::Private;
use super::reply::{Reply, interrupted, or_unchanged};
use super::session::Session;
use crate::cluster::SharedReads;
use crate::engine::{self, Memory};
use arguments::Anchor;
use changes::Changes;
use look::briefly;

pub(super) use arguments::Flavor;

const SKIP_IT: &str = "To destroy it without a teardown, set TEARDOWN_SKIP=true.";

/// What one provider process knows across resources.
#[derive(Default)]
pub(super) struct Anchors {
    has_applied: AtomicBool,
    changes: Changes,
    /// The ids that this process has refreshed.
    refreshed: Mutex<HashSet<String>>,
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

/// What the state says. `None` if it cannot be read and `skip` is set, which must work even then.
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
        let private = Private {
            // In any other command, a change here would show as drift.
            refreshed_by: session.cli_process.filter(|_| session.command.is_destroy()),
            ..Private::unmarked(memory)
        };
        Ok(Response {
            state: request.state.clone(),
            private: private.encode(),
            diagnostics,
            ..Response::default()
        })
    };
    or_unchanged(refresh.await, &request.state, &request.private)
}

impl Anchors {
    pub async fn read(&self, flavor: Flavor, session: &Session, request: ReadRequest) -> Response {
        locked(&self.refreshed).extend(request.state.get("id").as_str().map(String::from));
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

/// Create and update. They need the cluster only to bind a resource that has none yet.
async fn store(flavor: Flavor, session: &Session, request: &ApplyRequest) -> Reply {
    let mut state = request.planned.clone();
    if state.get("id").is_unknown() {
        state.set("id", new_id());
    }
    let mut anchor = flavor.read(&state)?;
    let mut memory = open(&request.private)?.memory;
    let mut diagnostics = Vec::new();
    if state.get("cluster_uid").is_unknown() {
        state.set("cluster_uid", Value::Null);
        if anchor.is_armed() {
            // The plan that comes just before this call has named the cluster.
            binding::check(flavor, session).map_err(|refusal| vec![refusal])?;
            let (cluster, pin) = match request
                .cancel
                .run_until_cancelled(session.identify(anchor.plan.home_namespace()))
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
            anchor.pin = Some(pin);
        }
    }
    if anchor.cleans_a_cluster() && anchor.is_armed() && !session.options.skip {
        let seen = look::preview(&anchor, session, &request.cancel, &mut memory.clone()).await;
        let cleaning = seen.ok().and_then(|it| it.cleaning);
        diagnostics.extend(cleaning.and_then(|it| questions::early_warning(&anchor, &it.forecast)));
    }
    Ok(Response {
        state,
        private: Private::unmarked(memory).encode(),
        diagnostics,
        ..Response::default()
    })
}
