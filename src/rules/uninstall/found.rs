//! Finds what is tied to a release in a snapshot.

use super::{Tied, Uninstall};
use crate::api::{Kind, Served};
use crate::cluster::{Detail, Query};
use crate::model::Fetched;
use crate::observe::{Listing, Marker, Place, Snapshot, Unlisted};
use crate::rules::Undecided;
use crate::rules::undecided::attempt;

/// The lists to read for an uninstall, and the judge of their objects.
pub struct TieSearch<'a> {
    uninstall: &'a Uninstall<'a>,
    lists: Vec<Query>,
}

impl<'a> TieSearch<'a> {
    pub fn new(uninstall: &'a Uninstall<'a>, served: &Served) -> Self {
        let lists = uninstall.lists(served);
        Self { uninstall, lists }
    }

    /// What is tied to the release, and the lists that failed.
    pub fn found(
        &self,
        snapshot: &Snapshot<Option<Box<Tied>>>,
    ) -> Result<(Vec<Tied>, Vec<Unlisted>), Undecided> {
        let coverage = &snapshot.coverage;
        let places: Vec<Place> = (self.lists.iter())
            .map(|it| (it.kind.clone(), it.namespace.clone()))
            .collect();
        attempt(coverage, &places)?;
        let failure = |(kind, namespace): &Place| match coverage.listing(kind, namespace.as_deref())
        {
            Listing::Failed(failure) => Some(failure.clone()),
            Listing::Read | Listing::NotAsked => None,
        };
        let failures: Vec<_> = places.iter().filter_map(failure).collect();
        // Whoever may not list every namespace may still list the release's.
        let home = self.uninstall.name.namespace.as_str();
        let near = (failures.iter().map(|it| &it.query))
            .filter(|it| it.kind.namespaced && it.namespace.is_none())
            .map(|it| (it.kind.clone(), Some(home.to_owned())));
        attempt(coverage, &Vec::from_iter(near))?;
        let mut found = self.uninstall.future_hooks(&coverage.served);
        found.extend(snapshot.iter().filter_map(|it| it.mark.as_deref().cloned()));
        Ok((found, failures))
    }
}

impl Marker for TieSearch<'_> {
    type Mark = Option<Box<Tied>>;

    fn detail(&self, kind: &Kind) -> Detail {
        let of_kind = self.lists.iter().filter(|it| it.kind.is(kind));
        of_kind
            .map(|it| it.detail)
            .max()
            .unwrap_or(Detail::Metadata)
    }

    fn mark(&self, object: &Fetched) -> Self::Mark {
        self.uninstall.judge(object).map(Box::new)
    }

    fn matters(mark: &Self::Mark) -> bool {
        mark.is_some()
    }
}
