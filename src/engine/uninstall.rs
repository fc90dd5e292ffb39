//! Reads what is tied to a guard's release.

use std::collections::BTreeSet;
use std::time::Duration;

use teardown_support::words::first_few;

use crate::api::Builtin;
use crate::cluster::{Cluster, Detail, Trouble};
use crate::observe::controllers::are_all_dead;
use crate::observe::{Reader, Unlisted};
use crate::rules::uninstall::{TieSearch, Tied, Uninstall};
use crate::rules::{StepError, Undecided};

/// How old discovery may be. The guard's own steps have just read it.
const RECENT: Duration = Duration::from_secs(30);

/// With a warning about the kinds that could not be listed.
pub async fn tied_objects(
    cluster: &Cluster,
    uninstall: &Uninstall<'_>,
) -> Result<(Vec<Tied>, Option<String>), StepError> {
    let is_not_found = |it: &StepError| {
        it.api_error()
            .is_some_and(|it| *it.trouble() == Trouble::NoSuchPath)
    };
    let (found, failures) = match search(cluster, uninstall, RECENT).await {
        // The kind's CRD may have gone, or moved to another version.
        Err(error) if is_not_found(&error) => search(cluster, uninstall, Duration::ZERO).await,
        outcome => outcome,
    }?;
    let mut unread = BTreeSet::new();
    for failure in failures {
        if !has_lost_its_crd(cluster, &failure).await {
            unread.insert(failure.query.kind.to_string());
        }
    }
    let warning = (!unread.is_empty()).then(|| {
        format!("it is unknown what the uninstall of {} leaves among {}, which could not be listed everywhere", uninstall.name, first_few(unread, 10))
    });
    Ok((found, warning))
}

/// Lists what is tied to the release, with discovery no older than `max_age`.
async fn search(
    cluster: &Cluster,
    uninstall: &Uninstall<'_>,
    max_age: Duration,
) -> Result<(Vec<Tied>, Vec<Unlisted>), StepError> {
    let served = cluster.served(max_age).await;
    let served = served.map_err(StepError::undiscovered)?;
    let search = TieSearch::new(uninstall, &served);
    let mut reader = Reader::new(cluster, &search, served, max_age.is_zero());
    loop {
        match search.found(&reader.snapshot) {
            Ok(found) => return Ok(found),
            Err(Undecided::Failed(error)) => return Err(error),
            Err(Undecided::Needs(read)) => reader.read(read).await?,
        }
    }
}

/// Discovery lags behind a CRD that has just gone, and a 404 alone may be a proxy's.
async fn has_lost_its_crd(cluster: &Cluster, Unlisted { query, cause }: &Unlisted) -> bool {
    let (crds, name) = (
        Builtin::CustomResourceDefinition.kind(),
        query.kind.to_string(),
    );
    *cause.trouble() == Trouble::NoSuchPath
        && matches!(
            cluster.get(crds, None, &name, Detail::Metadata).await,
            Ok(None)
        )
}

/// One that cannot be read is taken to run.
pub async fn some_workload_runs(cluster: &Cluster, uninstall: &Uninstall<'_>) -> bool {
    let workloads = &uninstall.installed.footprint.installation.workloads;
    !workloads.is_empty() && !are_all_dead(cluster, workloads).await
}
