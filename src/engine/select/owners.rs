//! The top owners of a step's matches, for `delete_owners`.

use std::collections::HashSet;

use super::lineage::Placements;
use super::{Listing, Placement, Role, Seen};
use crate::engine::StepError;
use crate::plan::builtin::Builtin;
use crate::plan::kinds::{KindPattern, Served};
use crate::plan::object::{Object, Owner, Uid};

/// Lists the owners' kinds one level at a time, and places each top owner.
pub async fn place_top_owners(
    listing: &mut Listing<'_>,
    served: &Served,
    placed: &mut Placements,
) -> Result<(), StepError> {
    let targets = placed
        .iter()
        .filter(|(_, placement)| placement.role == Role::Target);
    let mut level: Vec<(Uid, i64)> = targets
        .map(|(uid, placement)| (uid.clone(), placement.wave))
        .collect();
    let mut visited: HashSet<Uid> = level.iter().map(|(uid, _)| uid.clone()).collect();
    while !level.is_empty() {
        let mut queries = Vec::new();
        for object in level
            .iter()
            .filter_map(|(uid, _)| listing.seen.get(uid))
            .map(|seen| &seen.object)
        {
            for owner in deciding_owners(object) {
                for kind in served.resolve(&KindPattern::exactly(&owner.kind, owner.group()))? {
                    let query = listing.query(&kind, object.id.namespace.as_deref());
                    if !queries.contains(&query) {
                        queries.push(query);
                    }
                }
            }
        }
        listing.require(queries).await?;
        for (uid, wave) in std::mem::take(&mut level) {
            let Some(seen) = listing.seen.get(&uid) else {
                continue;
            };
            let living =
                deciding_owners(&seen.object).filter_map(|owner| listing.seen.get(&owner.uid));
            let above: Vec<_> = living
                .filter(|owner| may_be_deleted_as_owner(owner))
                .collect();
            if above.is_empty() && !placed.get(&uid).is_some_and(Placement::is_root) {
                placed.insert(uid, Placement::root(Role::Owner, wave, true));
            }
            let unvisited = above
                .iter()
                .map(|owner| owner.object.uid())
                .filter(|it| visited.insert((*it).clone()));
            level.extend(unvisited.map(|owner| (owner.clone(), wave)));
        }
    }
    Ok(())
}

/// The controller if there is one: other owners do not recreate the object.
fn deciding_owners(object: &Object) -> impl Iterator<Item = &Owner> {
    let has_controller = object.owners.iter().any(|owner| owner.controller);
    object
        .owners
        .iter()
        .filter(move |owner| owner.controller || !has_controller)
}

/// A Node owns its mirror pods, and nobody who selects those means the Node.
fn may_be_deleted_as_owner(owner: &Seen) -> bool {
    !owner.spared && !owner.object.is_container() && !owner.object.is(Builtin::Node)
}
