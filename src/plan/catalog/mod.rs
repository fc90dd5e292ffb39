//! What is known about controllers, their finalizers and their kinds. Here, which finalizers may be
//! forced and what that may leak.

pub(crate) mod behaviour;
pub(crate) mod billing;
pub(crate) mod controllers;
mod files;
mod format;
pub(crate) mod kinds;
pub(crate) mod relations;

use std::sync::LazyLock;

use serde_json::Value;

pub(crate) use files::add;
pub use format::{Class, Entry, LeakOnDelete};
pub(crate) use format::{Controller, Effect, Orphaning};
use format::{File, Finalizer};

use super::fields::FieldPath;
use super::names::any_matches;
use super::policy::Policy;

pub const FOREGROUND_DELETION: &str = "foregroundDeletion";
pub const CLAIM_PROTECTION: &str = "kubernetes.io/pvc-protection";

/// The built-in ones.
pub fn entries() -> &'static [Entry] {
    static ENTRIES: LazyLock<Vec<Entry>> = LazyLock::new(|| {
        files::BUILT_IN
            .finalizers
            .iter()
            .map(|it| it.entry.clone())
            .collect()
    });
    &ENTRIES
}

fn finalizer_named(name: &str) -> Option<&'static Finalizer> {
    first_match(files::all(), name)
}

/// No earlier file makes a structural finalizer forceable.
fn first_match<'a>(files: impl Iterator<Item = &'a File>, name: &str) -> Option<&'a Finalizer> {
    let mut found = files.filter_map(|file| {
        file.finalizers
            .iter()
            .find(|it| it.entry.name.matches(name))
    });
    let first = found.next()?;
    found
        .find(|it| it.entry.class == Class::Structural)
        .or(Some(first))
}

pub fn look_up(finalizer: &str) -> Option<&'static Entry> {
    finalizer_named(finalizer).map(|it| &it.entry)
}

/// The states in which its controller lets an object go without cleaning up.
pub(crate) fn orphaning(finalizer: &str) -> &'static [Orphaning] {
    finalizer_named(finalizer).map_or(&[], |it| &it.orphaning)
}

/// Where an object refers to those that are deleted with it.
pub(crate) fn takes_along(finalizer: &str) -> &'static [FieldPath] {
    finalizer_named(finalizer).map_or(&[], |it| &it.takes_along)
}

/// How Argo CD names the cluster that it runs in.
pub(crate) fn is_own_cluster(address: &str) -> bool {
    address == "in-cluster" || address.starts_with("https://kubernetes.default.svc")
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
pub fn cloud_ids(finalizer: &str, object: &Value) -> Vec<String> {
    let paths = look_up(finalizer)
        .into_iter()
        .flat_map(|entry| &entry.cloud_id);
    let found = paths
        .flat_map(|path| path.texts(object))
        .filter(|id| !id.is_empty() && !is_own_cluster(id));
    let mut ids: Vec<_> = found.map(|id| super::words::excerpt(&id)).collect();
    ids.dedup();
    ids
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::plan::names::Glob;

    #[test]
    fn an_added_entry_wins_over_all_but_a_structural_one() {
        let added: File = serde_json::from_value(
            json!({"finalizers": [{"name": "*", "class": "harmless", "owner": "us"}]}),
        )
        .unwrap();
        let class = |name| {
            first_match([&added, &*files::BUILT_IN].into_iter(), name)
                .unwrap()
                .entry
                .class
        };
        assert_eq!(class("longhorn.io"), Class::Harmless);
        assert_eq!(class("foregroundDeletion"), Class::Structural);
    }

    #[test]
    fn a_delete_orphans_as_the_controllers_do() {
        let (flux, crossplane) = (
            "finalizers.fluxcd.io",
            "finalizer.managedresource.crossplane.io",
        );
        let (ack, azure) = (
            "finalizers.s3.services.k8s.aws/Bucket",
            "serviceoperator.azure.com/finalizer",
        );
        let spec = |spec| json!({"spec": spec});
        let policies = |deletion: Value, management: Value| {
            spec(json!({"deletionPolicy": deletion, "managementPolicies": management}))
        };
        let annotated = |key: &str, value: &str| json!({"metadata": {"annotations": {key: value}}});
        for (finalizer, object, expected) in [
            (flux, spec(json!({})), false),
            (flux, spec(json!({"prune": true})), false),
            (flux, spec(json!({"prune": false})), true),
            (
                flux,
                spec(json!({"prune": false, "deletionPolicy": "MirrorPrune"})),
                true,
            ),
            (
                flux,
                spec(json!({"prune": false, "deletionPolicy": "Delete"})),
                false,
            ),
            (
                flux,
                spec(json!({"prune": true, "deletionPolicy": "Orphan"})),
                true,
            ),
            (
                flux,
                spec(json!({"suspend": true, "deletionPolicy": "Delete"})),
                true,
            ),
            (crossplane, spec(json!({})), false),
            (crossplane, policies(json!("Delete"), json!(["*"])), false),
            (crossplane, policies(json!("Orphan"), json!(["*"])), true),
            (
                crossplane,
                policies(json!("Orphan"), json!(["Observe", "Delete"])),
                false,
            ),
            (
                crossplane,
                policies(json!("Delete"), json!(["Observe", "Create"])),
                true,
            ),
            (crossplane, policies(Value::Null, json!(["Observe"])), true),
            (crossplane, policies(Value::Null, json!([])), false),
            (ack, spec(json!({})), false),
            (
                ack,
                annotated("services.k8s.aws/deletion-policy", "delete"),
                false,
            ),
            (
                ack,
                annotated("services.k8s.aws/deletion-policy", "retain"),
                true,
            ),
            (ack, annotated("services.k8s.aws/read-only", "true"), true),
            (
                azure,
                annotated("serviceoperator.azure.com/reconcile-policy", "manage"),
                false,
            ),
            (
                azure,
                annotated("serviceoperator.azure.com/reconcile-policy", "skip"),
                true,
            ),
        ] {
            let found = orphaning(finalizer).iter().any(|it| it.applies_to(&object));
            assert_eq!(found, expected, "{finalizer} {object}");
        }
    }

    #[test]
    fn the_clusters_own_address_is_no_cloud_id() {
        let ids = |destination| {
            cloud_ids(
                "resources-finalizer.argocd.argoproj.io",
                &json!({"spec": {"destination": destination}}),
            )
        };
        assert_eq!(
            ids(json!({"server": "https://kubernetes.default.svc"})),
            [""; 0]
        );
        assert_eq!(ids(json!({"name": "in-cluster"})), [""; 0]);
        assert_eq!(ids(json!({"name": "spoke"})), ["spoke"]);
    }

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
                found.name == entry.name,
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
