//! The pods that keep a step's claims from going.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use super::{Included, Role, Snapshot};
use crate::api::Builtin;
use crate::catalog::CLAIM_PROTECTION;
use crate::model::{Identity, Object, Uid};
use crate::observe::Read;
use crate::rules::step::Awaited;
use crate::rules::{PreparedStep, Undecided};

/// Each claim that is in use, with a pod that uses it if the pods could be read.
pub type ClaimsInUse = HashMap<Uid, Option<Arc<Identity>>>;

/// Includes those pods too, if the step waits for dependents.
pub fn include_claim_users(
    step: &PreparedStep,
    snapshot: &Snapshot,
    included: &mut Included,
    warnings: &mut Vec<String>,
) -> Result<ClaimsInUse, Undecided> {
    let is_claim =
        |it: &&Object| it.is(Builtin::PersistentVolumeClaim) && it.has_finalizer(CLAIM_PROTECTION);
    let claims: Vec<_> = included
        .keys()
        .filter_map(|uid| snapshot.object(uid))
        .filter(is_claim)
        .collect();
    let namespaces = claims.iter().filter_map(|claim| claim.id.namespace.clone());
    let unread: BTreeSet<_> = namespaces
        .filter(|it| !snapshot.claim_users.contains_key(it))
        .collect();
    if !unread.is_empty() {
        return Err(Undecided::Needs(Read::ClaimUsers(unread)));
    }
    let mut in_use = ClaimsInUse::new();
    for claim in claims {
        let namespace = claim.id.namespace.as_deref().unwrap_or_default();
        let users = match snapshot.claim_users.get(namespace) {
            Some(Ok(users)) => users.get(&*claim.id.name),
            Some(Err(cause)) => {
                warnings.push(format!(
                    "the claims in {namespace} are taken to be in use: {cause}"
                ));
                in_use.insert(claim.uid().clone(), None);
                continue;
            }
            None => continue,
        };
        for pod in users
            .into_iter()
            .flatten()
            .filter_map(|uid| snapshot.object(uid))
        {
            in_use.insert(claim.uid().clone(), Some(pod.id.clone()));
            let user = included
                .get(claim.uid())
                .map(|it| it.child(Role::ClaimUser, claim.uid()));
            if let Some(user) = user.filter(|_| step.awaited() != Awaited::None) {
                included.entry(pod.uid().clone()).or_insert(user);
            }
        }
    }
    Ok(in_use)
}
