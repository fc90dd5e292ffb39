//! What the rules find, before it is put into words.

use super::instance::Instance;
use super::stack::Resource;

pub struct Problem<'a> {
    pub subject: &'a Resource,
    pub cause: Cause<'a>,
    pub doubt: Option<Doubt>,
}

pub enum Cause<'a> {
    /// Nothing orders the subject and these pools.
    Race(Vec<&'a Resource>),
    /// These pools depend on the subject.
    AfterPools(Vec<&'a Resource>),
    Unguarded {
        controller: &'a str,
        instances: Vec<&'a Instance>,
    },
    /// A guard or an anchor goes before the release, and does not remove what its controller serves.
    LacksRecipe {
        controller: &'a str,
        recipe: &'static str,
        by: &'a Resource,
    },
    /// The same, for a controller that has no recipe.
    MayNotDrain {
        controller: &'a str,
        by: &'a Resource,
    },
    /// Each instance of the guard depends on every instance of this release.
    SharedGuard(&'a Resource),
    /// An entry of `helm_releases` matches no release.
    NoSuchRelease,
    /// The guard does not go before this release.
    LateGuard(&'a Resource),
    /// The anchor waits for this release, and does not go after it.
    EarlyAnchor(&'a Resource),
    /// The guard depends on this release, and has its name with another namespace.
    WrongNamespace(&'a Resource),
    /// An anchor with no steps, which depends on nothing.
    HoldsNothing,
    /// An anchor with no steps, on which nothing depends.
    HoldsForNobody,
    /// The `teardown_cluster` does not go before these releases.
    LateCleaner(Vec<&'a Resource>),
    /// The `teardown_cluster` goes before the release, and leaves its controller's objects.
    Spared {
        controller: &'a str,
        by: &'a Resource,
        lacking: Consent,
    },
    /// A `teardown_cluster` for every namespace, in a module that has other resources.
    WideInModule,
    /// One for every namespace, in a state that does not own the cluster.
    WideOnForeignCluster,
}

/// What a `teardown_cluster` must say before it deletes some objects.
#[derive(Clone, Copy)]
pub enum Consent {
    DeleteData,
    AlsoDelete,
}

/// Why the JSON cannot settle it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Doubt {
    /// The missing edge may run through a local value.
    Locals,
    WhichCluster,
    /// The state may own the cluster after all.
    Owner,
    /// A chart that the catalog does not know may have no controller.
    WhatItRuns,
    /// It matters only under `-target`.
    Targeting,
    /// There may be no such objects.
    WhatExists,
    /// A job or a patch may do the work.
    WhatAStepDoes,
    /// A guard drains the CRDs that the chart templates.
    WhereCrdsAre,
}
