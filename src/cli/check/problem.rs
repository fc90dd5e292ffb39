//! What the rules find, before it is put into words.

use super::instance::Instance;
use super::lifeline_types::Lifeline;
use super::stack::StackResource;

pub struct Problem<'a> {
    pub subject: &'a StackResource,
    pub cause: OrderFault<'a>,
    pub doubt: Option<Doubt>,
}

pub enum OrderFault<'a> {
    /// Nothing orders the subject and these pools.
    Race(Vec<&'a StackResource>),
    /// These pools depend on the subject.
    AfterPools(Vec<&'a StackResource>),
    Unguarded {
        controller: &'a str,
        instances: Vec<&'a Instance>,
    },
    /// A guard or an anchor goes before the release, and does not remove what its controller serves.
    LacksRecipe {
        controller: &'a str,
        recipe: &'static str,
        by: &'a StackResource,
    },
    /// The same, for a controller that has no recipe.
    MayNotDrain {
        controller: &'a str,
        by: &'a StackResource,
    },
    /// Each instance of the guard depends on every instance of this release.
    SharedGuard(&'a StackResource),
    /// An entry of `helm_releases` matches no release.
    NoSuchRelease,
    /// The guard does not go before this release.
    LateGuard(&'a StackResource),
    /// The anchor waits for this release, and does not go after it.
    EarlyAnchor(&'a StackResource),
    /// The guard depends on this release, and has its name with another namespace.
    WrongNamespace(&'a StackResource),
    /// An anchor with no steps, which depends on nothing.
    HoldsNothing,
    /// An anchor with no steps, on which nothing depends.
    HoldsForNobody,
    /// The `teardown_cluster` does not go before these releases.
    LateCleaner(Vec<&'a StackResource>),
    /// The `teardown_cluster` goes before the release, and leaves its controller's objects.
    Spared {
        controller: &'a str,
        by: &'a StackResource,
        lacking: Consent,
    },
    /// A `teardown_cluster` for every namespace, in a module that has other resources.
    WideInModule,
    /// One for every namespace, in a state that does not own the cluster.
    WideOnForeignCluster,
    /// The subject needs these, and nothing orders them after it.
    CutOff {
        lifeline: Lifeline,
        resources: Vec<&'a StackResource>,
        /// They depend on the subject.
        goes_first: bool,
    },
    /// The release's provider has a token that it cannot renew, perhaps from this data source.
    StaticToken(Option<&'a StackResource>),
}

/// What a `teardown_cluster` must say before it deletes some objects.
#[derive(Clone, Copy)]
pub enum Consent {
    DeleteData,
    AlsoDelete,
}

/// Why the JSON cannot settle it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Doubt {
    /// The missing edge may run through a local value.
    Locals,
    /// The access may be someone else's.
    WhoRuns,
    /// No controller may use the right or the route.
    WhatItUses,
    /// The token may last, or serve something else.
    WhichToken,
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
