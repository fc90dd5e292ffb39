//! What must have been read before anything is derived.

use std::collections::{BTreeSet, HashSet};

use teardown_support::words::first_few;

use super::analysis::Analysis;
use super::topology::Index;
use crate::api::{Builtin, KindPattern, Served};
use crate::cluster::Trouble;
use crate::config::{Cleaning, Data, Repair};
use crate::observe::{Coverage, Listing, Place, Scope};
use crate::rules::select::Snapshot;
use crate::rules::undecided::{attempt, require, require_sweep};
use crate::rules::{StepError, Undecided};

/// Every kind within the namespaces. The rest of the cluster is read as far as the rights go,
/// since controllers and managers live there.
pub fn require_every_kind(cleaning: &Cleaning, snapshot: &Snapshot) -> Result<(), Undecided> {
    let coverage = &snapshot.coverage;
    let named = cleaning.exact_namespaces();
    let mut scope = Scope {
        whole_cluster: true,
        namespaces: named.iter().flatten().map(|it| it.to_string()).collect(),
    };
    require_sweep(coverage, &scope)?;
    let mut places = Vec::new();
    let mut served = Served::clone(&coverage.served);
    // With that repair, what such a server stores is given up. The sweep warns of it.
    if cleaning.policy.repairs(Repair::ApiServices) {
        served.unavailable.clear();
    }
    for kind in served.resolve(&KindPattern::AllNamespaced)? {
        match &named {
            Some(_) => places.extend(
                scope
                    .namespaces
                    .iter()
                    .map(|it| (kind.clone(), Some(it.clone()))),
            ),
            None => places.push((kind, None)),
        }
    }
    if cleaning.covers(None) {
        let kinds = coverage.served.kinds.iter();
        let wide = kinds.filter(|it| it.stored && !it.namespaced);
        places.extend(wide.map(|it| (it.clone(), None)));
    }
    attempt(coverage, &places)?;
    refuse_missing_rights(coverage, &places)?;
    // A kind with no such path has just lost its CRD.
    places.retain(|it| failure(coverage, it) != Some(&Trouble::NoSuchPath));
    require(coverage, &places)?;
    // It costs no request, and spares the rules that follow a second run.
    let namespaces = snapshot
        .iter()
        .filter_map(|it| it.object.id.namespace.as_deref());
    namespaces
        .filter(|it| cleaning.covers(Some(it)))
        .for_each(|it| scope.include(Some(it)));
    require_sweep(coverage, &scope)
}

/// Only a claim's volume shows what its delete takes, and what must be retained.
pub fn require_volumes(analysis: &Analysis<'_>, going: &HashSet<Index>) -> Result<(), Undecided> {
    let (topology, keeps_data) = (
        &analysis.topology,
        analysis.rules.cleaning.data == Data::Keep,
    );
    let needs_them = |it: Index| {
        let is_claim = topology[it].is(Builtin::PersistentVolumeClaim);
        match going.contains(&it) {
            true => is_claim || !topology[it].traits.profile.stores_for.is_empty(),
            false => is_claim && keeps_data && analysis.covers(it),
        }
    };
    match topology.indices().any(needs_them) {
        true => require(
            &topology.snapshot.coverage,
            &[(Builtin::PersistentVolume.kind().clone(), None)],
        ),
        false => Ok(()),
    }
}

fn failure<'a>(coverage: &'a Coverage, (kind, namespace): &Place) -> Option<&'a Trouble> {
    match coverage.listing(kind, namespace.as_deref()) {
        Listing::Failed(it) => Some(it.cause.trouble()),
        Listing::Read | Listing::NotAsked => None,
    }
}

/// Names them all, so that they need not be granted one at a time.
fn refuse_missing_rights(coverage: &Coverage, places: &[Place]) -> Result<(), StepError> {
    let is_forbidden = |it: &&Place| failure(coverage, it) == Some(&Trouble::Forbidden);
    let forbidden: Vec<_> = places.iter().filter(is_forbidden).collect();
    let first = forbidden.first();
    let Some(Listing::Failed(first)) = first.map(|it| coverage.listing(&it.0, it.1.as_deref()))
    else {
        return Ok(());
    };
    let kinds: BTreeSet<_> = forbidden.iter().map(|it| it.0.to_string()).collect();
    Err(StepError::Unlisted {
        what: first_few(kinds, 100),
        kind: None,
        cause: first.cause.clone(),
    })
}
