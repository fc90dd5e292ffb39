//! How a rule asks for what it needs. It gets no further until the snapshot covers its question,
//! so no rule can take "could not read" for "empty".

use super::StepError;
use crate::observe::{Coverage, Listing, Place, Read, Scope};

#[derive(Debug)]
pub enum Undecided {
    /// Read this, and ask again.
    Needs(Read),
    Failed(StepError),
}

impl<E: Into<StepError>> From<E> for Undecided {
    fn from(error: E) -> Self {
        Self::Failed(error.into())
    }
}

/// The lists must have been asked for. Those that failed are left to the blind spots.
pub(super) fn attempt(coverage: &Coverage, places: &[Place]) -> Result<(), Undecided> {
    let is_unasked = |(kind, namespace): &&Place| {
        matches!(
            coverage.listing(kind, namespace.as_deref()),
            Listing::NotAsked
        )
    };
    match places
        .iter()
        .filter(is_unasked)
        .cloned()
        .collect::<Vec<_>>()
    {
        none if none.is_empty() => Ok(()),
        unasked => Err(Undecided::Needs(Read::Lists(unasked))),
    }
}

/// The lists must have been read.
pub(super) fn require(coverage: &Coverage, places: &[Place]) -> Result<(), Undecided> {
    attempt(coverage, places)?;
    places.iter().try_for_each(|(kind, namespace)| {
        match coverage.listing(kind, namespace.as_deref()) {
            Listing::Failed(failure) => Err(failure.clone().into()),
            Listing::Read | Listing::NotAsked => Ok(()),
        }
    })
}

pub(super) fn require_sweep(coverage: &Coverage, scope: &Scope) -> Result<(), Undecided> {
    match coverage.swept().contains(scope) {
        true => Ok(()),
        false => Err(Undecided::Needs(Read::Sweep(scope.clone()))),
    }
}
