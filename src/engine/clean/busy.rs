//! Waits for the controllers whose work no finalizer shows: a provisioner, and external-dns.
//! Such a wait is no stall.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use teardown_support::words::first_few;
use tokio::time::{Instant, sleep};

use crate::api::{Builtin, Span};
use crate::cluster::{Cluster, Detail, Query};
use crate::config::{ActionName, OnFailure};
use crate::engine::context::{Context, StepFailure, end};
use crate::engine::{Event, Waiting};
use crate::model::{Identity, Uid};
use crate::report::Leak;
use crate::rules::clean::provisioning;

const POLL: Duration = Duration::from_secs(1);

/// Those of the claims that are unbound, and whose disks are being made. What cannot be read is left out.
pub async fn being_provisioned(cluster: &Cluster, claims: &[Arc<Identity>]) -> Vec<Arc<Identity>> {
    let namespaces: HashSet<_> = claims.iter().map(|it| it.namespace.as_deref()).collect();
    let mut under_way = HashSet::<Uid>::new();
    for namespace in namespaces {
        let events = Query::new(Builtin::Event.kind(), namespace, Detail::Whole)
            .with_fields("involvedObject.kind=PersistentVolumeClaim");
        let events = cluster.list_all(&events).await.unwrap_or_default();
        under_way.extend(provisioning::under_way(&events));
    }
    let mut found = Vec::new();
    for claim in claims.iter().filter(|it| under_way.contains(&it.uid)) {
        let whole = cluster.refresh(claim, Detail::Whole).await.ok().flatten();
        if whole.is_some_and(|it| it.text("/spec/volumeName").is_none()) {
            found.push(claim.clone());
        }
    }
    found
}

/// A disk that has no volume by then is reported, since nothing would show that it has gone.
pub async fn await_disks(
    cx: Context<'_>,
    mut claims: Vec<Arc<Identity>>,
    until: Instant,
) -> Result<(), Box<StepFailure>> {
    let name = "wait for the disks that are being made";
    cx.start_step(name, ActionName::Wait);
    let work = async {
        loop {
            claims = being_provisioned(cx.writer.cluster(), &claims).await;
            if claims.is_empty() || Instant::now() >= until {
                break;
            }
            say_waiting(cx, format!("the disks of {}", first_few(&claims, 3)));
            sleep(POLL).await;
        }
    };
    let outcome = cx.bounded(work).await;
    for claim in claims {
        cx.emit(Event::PossibleLeak(Leak {
            cloud_ids: vec![format!("pvc-{}", claim.uid.0)],
            object: claim,
            finalizer: "".into(),
            what: "the disk that its provisioner was still making",
        }));
    }
    end(cx, name, outcome.map_err(Into::into), OnFailure::Fail)
}

pub async fn await_dns(
    cx: Context<'_>,
    waits: &[(Arc<Identity>, Duration)],
    since: Instant,
) -> Result<(), Box<StepFailure>> {
    let Some((controller, time)) = waits.iter().max_by_key(|it| it.1) else {
        return Ok(());
    };
    let name = "wait for the DNS records to be removed";
    cx.start_step(name, ActionName::Wait);
    let work = async {
        while let Some(left) = time.checked_sub(since.elapsed()) {
            let at_most = Span::whole_seconds(left);
            say_waiting(
                cx,
                format!("the next sync of {controller}, within {at_most}"),
            );
            sleep(left.min(POLL)).await;
        }
    };
    end(
        cx,
        name,
        cx.bounded(work).await.map_err(Into::into),
        OnFailure::Fail,
    )
}

fn say_waiting(cx: Context<'_>, on: String) {
    cx.emit(Event::Waiting(Waiting {
        on,
        patience_left: None,
    }));
}
