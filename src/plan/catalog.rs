//! What is known about finalizers, and so which may be forced.

use std::sync::LazyLock;

use serde::Deserialize;

use super::fields::{FieldFilter, FieldPath};
use super::names::{Glob, any_matches};
use super::policy::Policy;

pub const FOREGROUND_DELETION: &str = "foregroundDeletion";
pub const CLAIM_PROTECTION: &str = "kubernetes.io/pvc-protection";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Class {
    /// Bookkeeping inside the cluster.
    Harmless,
    /// Stands for something that outlives the object if it is forced.
    Guarding,
    /// Held by other objects, which are the ones to deal with.
    Structural,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    pub name: Glob,
    pub class: Class,
    pub owner: String,
    pub leaks: Option<String>,
    #[serde(default)]
    pub cloud_id: Vec<FieldPath>,
    pub leaks_if_deleted: Option<LeakOnDelete>,
    /// Where the entry was checked.
    pub source: Option<String>,
}

/// A state in which the controller lets the object go without cleaning up.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LeakOnDelete {
    pub fields: FieldFilter,
    pub leaks: String,
}

static ENTRIES: LazyLock<Vec<Entry>> = LazyLock::new(|| {
    serde_saphyr::from_str(include_str!("data/finalizers.yaml")).expect("the catalog is tested")
});

pub fn entries() -> &'static [Entry] {
    &ENTRIES
}

pub fn look_up(finalizer: &str) -> Option<&'static Entry> {
    ENTRIES.iter().find(|entry| entry.name.matches(finalizer))
}

/// What a policy says about forcing one finalizer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Permission {
    Granted,
    ForceIsOff,
    NotListed,
    Never,
}

pub fn is_structural(finalizer: &str, claim_in_use: bool) -> bool {
    (claim_in_use && finalizer == CLAIM_PROTECTION)
        || look_up(finalizer).is_some_and(|entry| entry.class == Class::Structural)
}

pub fn permission(finalizer: &str, policy: &Policy, claim_in_use: bool) -> Permission {
    let harmless = || look_up(finalizer).is_some_and(|entry| entry.class == Class::Harmless);
    if is_structural(finalizer, claim_in_use) {
        Permission::Never
    } else if !any_matches(&policy.force_finalizers, finalizer) && !harmless() {
        Permission::NotListed
    } else if policy.force {
        Permission::Granted
    } else {
        Permission::ForceIsOff
    }
}

/// What may be left behind if this finalizer is removed before its controller is done.
pub fn leak(finalizer: &str) -> Option<&'static str> {
    match look_up(finalizer) {
        Some(entry) => entry.leaks.as_deref(),
        None => Some(
            "whatever its controller would have cleaned up (the finalizer is not in the catalog)",
        ),
    }
}

/// The identifiers, in the cloud, of what a finalizer on this object stands for.
pub fn cloud_ids(finalizer: &str, object: &serde_json::Value) -> Vec<String> {
    let paths = look_up(finalizer)
        .into_iter()
        .flat_map(|entry| &entry.cloud_id);
    let found = paths
        .flat_map(|path| path.texts(object))
        .filter(|id| !id.is_empty());
    found.map(|id| super::words::excerpt(&id)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_harmless_and_listed_finalizers_are_forced() {
        use Permission::*;
        let policy = |force, globs: &[&str]| Policy {
            force,
            force_finalizers: globs.iter().map(|glob| Glob::new(glob)).collect(),
            ..Policy::default()
        };
        for (finalizer, policy, claim_in_use, expected) in [
            (
                "kueue.x-k8s.io/resource-in-use",
                policy(true, &[]),
                false,
                Granted,
            ),
            (
                "kueue.x-k8s.io/resource-in-use",
                policy(false, &["*"]),
                false,
                ForceIsOff,
            ),
            (
                "service.k8s.aws/resources",
                policy(true, &[]),
                false,
                NotListed,
            ),
            (
                "service.k8s.aws/resources",
                policy(true, &["*.k8s.aws/*"]),
                false,
                Granted,
            ),
            (
                "example.com/x",
                policy(true, &["example.com/y"]),
                false,
                NotListed,
            ),
            ("foregroundDeletion", policy(true, &["*"]), false, Never),
            ("orphan", policy(true, &["orphan"]), false, Never),
            ("kubernetes", policy(true, &["*"]), false, Never),
            (
                "customresourcecleanup.apiextensions.k8s.io",
                policy(true, &["*"]),
                false,
                Never,
            ),
            (CLAIM_PROTECTION, policy(true, &["*"]), true, Never),
            (CLAIM_PROTECTION, policy(true, &["*"]), false, Granted),
        ] {
            assert_eq!(
                permission(finalizer, &policy, claim_in_use),
                expected,
                "{finalizer}"
            );
        }
    }

    #[test]
    fn every_entry_is_reachable_and_says_what_it_guards() {
        for entry in entries() {
            let found = look_up(&entry.name.to_string()).unwrap();
            assert!(
                std::ptr::eq(found, entry),
                "{} is hidden by {}",
                entry.name,
                found.name
            );
            assert!(
                entry.class != Class::Guarding || entry.leaks.is_some(),
                "{}",
                entry.name
            );
        }
    }
}
