//! The pods that keep a step's claims from going.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use super::lineage::Placements;
use super::{Listing, Matcher, Role, Source};
use crate::cluster::{Cluster, Detail, Query};
use crate::engine::StepError;
use crate::plan::builtin::Builtin;
use crate::plan::catalog::CLAIM_PROTECTION;
use crate::plan::object::{Fetched, Identity, Uid};

/// Gives each claim that is in use, with a pod that uses it. If `awaited`, those pods are placed too.
pub async fn place_holders(
    cluster: &Cluster,
    awaited: bool,
    listing: &mut Listing<'_>,
    placed: &mut Placements,
    matcher: &Matcher<'_>,
    warnings: &mut Vec<String>,
) -> Result<HashMap<Uid, Option<Arc<Identity>>>, StepError> {
    let objects = placed
        .keys()
        .filter_map(|uid| listing.seen.get(uid))
        .map(|seen| &seen.object);
    let claims: HashMap<_, _> = objects
        .filter(|object| {
            object.is(Builtin::PersistentVolumeClaim) && object.has_finalizer(CLAIM_PROTECTION)
        })
        .filter_map(|claim| {
            Some((
                (claim.id.namespace.clone()?, claim.id.name.to_string()),
                claim.uid().clone(),
            ))
        })
        .collect();
    let mut in_use = HashMap::new();
    for namespace in claims
        .keys()
        .map(|(namespace, _)| namespace)
        .collect::<BTreeSet<_>>()
    {
        let users = |pod: Fetched| {
            let used = claim_names(&pod).filter_map(|name| claims.get(&(namespace.clone(), name)));
            let used: Vec<_> = used.cloned().collect();
            (!used.is_empty()).then(|| (matcher.judge(&pod), used))
        };
        let query = Query::new(Builtin::Pod.kind(), Some(namespace), Detail::Whole);
        let listed = match cluster.list(&query, users).await {
            Ok(listed) => listed,
            Err(cause) if cause.is_transient() => {
                return Err(StepError::Unlisted {
                    what: format!("pods in {namespace}"),
                    kind: None,
                    cause,
                });
            }
            Err(cause) => {
                warnings.push(format!(
                    "the claims in {namespace} are taken to be in use: {cause}"
                ));
                in_use.extend(
                    claims
                        .iter()
                        .filter(|(key, _)| key.0 == *namespace)
                        .map(|(_, uid)| (uid.clone(), None)),
                );
                continue;
            }
        };
        if !listing.has_read(&query.kind, Some(namespace)) {
            let query = listing.query(&query.kind, Some(namespace));
            listing.sources.push(Source {
                query,
                resource_version: listed.resource_version,
            });
        }
        for (pod, used) in listed.items {
            in_use.extend(
                used.iter()
                    .map(|claim| (claim.clone(), Some(pod.object.id.clone()))),
            );
            let holder = placed
                .get(&used[0])
                .map(|claim| claim.child(Role::Holder, &used[0]));
            if let Some(holder) = holder.filter(|_| awaited) {
                placed.entry(pod.object.uid().clone()).or_insert(holder);
                listing
                    .seen
                    .entry(pod.object.uid().clone())
                    .or_insert(Box::new(pod));
            }
        }
    }
    Ok(in_use)
}

fn claim_names(pod: &Fetched) -> impl Iterator<Item = String> {
    pod.items("/spec/volumes")
        .iter()
        .filter_map(|volume| match volume.get("ephemeral") {
            Some(_) => Some(format!(
                "{}-{}",
                pod.metadata.name,
                volume["name"].as_str()?
            )),
            None => volume["persistentVolumeClaim"]["claimName"]
                .as_str()
                .map(String::from),
        })
}
