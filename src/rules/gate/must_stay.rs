//! What no write may take along: the protected, the kept, and whatever is outside the step's
//! namespaces.

use std::collections::{HashMap, HashSet};

use crate::model::{Object, Owner, Uid};
use crate::observe::{Listing, Presence, Walk};
use crate::report::KeptReason;
use crate::rules::select::{Graph, Included, NamedByKeep, Observed, Verdict};
use crate::rules::{PreparedStep, workload_kinds};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum MustStay {
    Protected,
    Kept,
    OutsideNamespaces,
}

/// An object that must stay, and would not.
#[derive(Clone, Copy)]
pub struct Loss<'a> {
    pub object: &'a Object,
    pub why: MustStay,
    /// An owner above it that could not be read, and so leaves it in doubt.
    pub unread_owner: Option<&'a Owner>,
}

/// What is true of the object itself, wherever it is.
pub fn must_stay(observed: &Observed) -> Option<MustStay> {
    match observed.mark.verdict {
        _ if observed.object.protected => Some(MustStay::Protected),
        Verdict::Kept(KeptReason::KeepFilter | KeptReason::HelmKeeps) => Some(MustStay::Kept),
        _ => (observed.mark.named_by_keep == NamedByKeep::Always).then_some(MustStay::Kept),
    }
}

pub fn is_outside(step: &PreparedStep, object: &Object) -> bool {
    object
        .id
        .namespace
        .as_deref()
        .is_some_and(|it| !step.covers_namespace(it))
}

/// What one survey of a step must not lose.
pub struct AtStake<'s, 'a> {
    pub step: &'s PreparedStep,
    pub graph: &'s Graph<'a>,
    pub included: &'s Included,
    /// What only the survey can tell must stay, such as the owners that `delete_owners` left for `keep`.
    pub kept: HashSet<&'s Uid>,
}

impl<'a> AtStake<'_, 'a> {
    pub fn must_stay(&self, observed: &Observed) -> Option<MustStay> {
        must_stay(observed).or(self
            .kept
            .contains(observed.object.uid())
            .then_some(MustStay::Kept))
    }

    /// For each object in the fallout: something that must stay and would go with it.
    pub fn losses(&self, fallout: &Walk<'a>) -> HashMap<&'a Uid, Loss<'a>> {
        let Self {
            step,
            graph,
            included,
            ..
        } = *self;
        let snapshot = graph.snapshot;
        // What is terminating already is no loss of ours.
        let at_stake = snapshot.iter().filter(|it| !it.object.is_terminating());
        let mut at_stake: Vec<_> = at_stake
            .filter_map(|it| Some((self.must_stay(it)?, &it.object)))
            .collect();
        at_stake.sort_by_key(|(why, object)| (*why, object.id.sort_key()));
        let (mut direct, mut suspected) = (Vec::new(), HashSet::new());
        for (why, object) in at_stake {
            let loss = Loss {
                object,
                why,
                unread_owner: None,
            };
            if fallout.reached.contains(object.uid()) {
                direct.push((object.uid(), loss));
            } else if let Some(owner) = unread_owner_above(graph, object)
                && suspected.insert((&object.id.namespace, &owner.kind, owner.group()))
            {
                let may_own_it = |it: &&Object| {
                    (it.id.namespace.is_none() || it.id.namespace == object.id.namespace)
                        && workload_kinds::may_own(&it.id.kind, &owner.kind, owner.group())
                };
                let suspects = fallout
                    .reached
                    .iter()
                    .filter_map(|uid| snapshot.object(uid))
                    .filter(may_own_it);
                direct.extend(suspects.map(|it| {
                    (
                        it.uid(),
                        Loss {
                            unread_owner: Some(owner),
                            ..loss
                        },
                    )
                }));
            }
        }
        let mut losses = fallout.above(direct);
        if step.is_narrowed() {
            // What a GitOps object applied is not confined to that object's namespace.
            let confined = fallout.only(|edge| !edge.link.is_gitops());
            let outside = confined
                .edges
                .iter()
                .map(|edge| edge.child)
                .filter(|it| !it.is_terminating() && is_outside(step, it));
            let loss = |object: &'a Object| {
                (
                    object.uid(),
                    Loss {
                        object,
                        why: MustStay::OutsideNamespaces,
                        unread_owner: None,
                    },
                )
            };
            for (uid, loss) in confined.above(outside.map(loss)) {
                if included.get(uid).is_some_and(|it| it.confined) {
                    losses.entry(uid).or_insert(loss);
                }
            }
        }
        losses
    }

    /// What must stay and would not, each with the root that would take it.
    pub fn lost_with(
        &self,
        roots: &[&'a Object],
        fallout: &Walk<'a>,
    ) -> Vec<(&'a Object, Loss<'a>)> {
        let losses = self.losses(fallout);
        let mut lost: Vec<_> = roots
            .iter()
            .filter_map(|root| Some((*root, *losses.get(root.uid())?)))
            .collect();
        let mut root_of: HashMap<_, _> = lost.iter().map(|(root, _)| (root.uid(), *root)).collect();
        for edge in &fallout.first_edges {
            if let Some(&root) = root_of.get(edge.parent) {
                root_of.insert(edge.child.uid(), root);
                lost.extend(losses.get(edge.child.uid()).map(|loss| (root, *loss)));
            }
        }
        lost
    }
}

fn unread_owner_above<'a>(graph: &Graph<'a>, object: &'a Object) -> Option<&'a Owner> {
    let snapshot = graph.snapshot;
    let (mut pending, mut visited) = (vec![object], HashSet::new());
    while let Some(below) = pending.pop() {
        for owner in snapshot.owners(below) {
            let is_down = || {
                snapshot
                    .coverage
                    .served
                    .unavailable
                    .iter()
                    .any(|it| it == owner.group())
            };
            // A kind that is forbidden everywhere is not tried again in each namespace.
            let has_failed = || {
                let everywhere = snapshot
                    .coverage
                    .listing_of(&owner.kind, owner.group(), None);
                [snapshot.listing_of(owner, below), everywhere]
                    .iter()
                    .any(|it| matches!(it, Listing::Failed(_)))
            };
            match snapshot.presence(owner, below) {
                Presence::Present(it) if visited.insert(&owner.uid) => pending.push(&it.object),
                // A list that nobody asked for is outside the sweep, which covers all the fallout.
                Presence::Unknown if is_down() || has_failed() => {
                    return Some(owner);
                }
                _ => {}
            }
        }
    }
    None
}
