//! What is known about controllers: one file for each under `data`, and the questions asked of them.

mod added;
mod cloud_commands;
pub mod clouds;
pub mod controllers;
mod file;
mod format;
pub mod kinds;
mod managers;

use serde_json::Value;

use crate::api::{FieldPath, Kind, any_matches};

pub use added::{CatalogError, built_in_recipe, check_added, parse_added};
pub use cloud_commands::CloudCommands;
pub use file::{BUILT_IN, File, Section, add, all, has};
pub use format::{
    Class, Collected, Controller, DeletionProtection, Disarming, DrainedByGuard, Effect, Finalizer,
    KindEntry, Ordered, Orphaning, Recipe, TieKind, TieRule, includes,
};
pub use managers::{Detachment, InFlight, ManagerKind};

pub const FOREGROUND_DELETION: &str = "foregroundDeletion";
pub const CLAIM_PROTECTION: &str = "kubernetes.io/pvc-protection";

pub fn look_up(name: &str) -> Option<&'static Finalizer> {
    first_match(file::files(), name)
}

/// The first file's entry wins, unless a later file calls the finalizer structural.
fn first_match<'a>(files: impl Iterator<Item = &'a File>, name: &str) -> Option<&'a Finalizer> {
    let mut found =
        files.filter_map(|file| file.finalizers.iter().find(|it| it.name.matches(name)));
    let first = found.next()?;
    found
        .find(|it| it.class == Class::Structural)
        .or(Some(first))
}

/// The states in which its controller lets an object go without cleaning up.
pub fn orphaning(finalizer: &str) -> &'static [Orphaning] {
    look_up(finalizer).map_or(&[], |it| &it.leaks_if_deleted)
}

/// Where an object refers to those that are deleted with it.
pub fn takes_along(finalizer: &str) -> &'static [FieldPath] {
    look_up(finalizer).map_or(&[], |it| &it.takes_along)
}

/// Whether a manager means by this name or address the cluster that it runs in.
pub fn is_own_cluster(address: &str) -> bool {
    // A query only gives the cluster a second name. A path may be a proxy to another one.
    let address = address
        .split('?')
        .next()
        .unwrap_or_default()
        .trim_end_matches('/');
    has(
        |file| &file.own_cluster,
        address.trim_end_matches(":443").trim_end_matches('.'),
    )
}

pub fn manager(kind: &Kind) -> Option<&'static ManagerKind> {
    all(|file| &file.managers).find(|it| it.kind.is(kind))
}

pub fn deletion_protections(kind: &Kind) -> impl Iterator<Item = &'static DeletionProtection> {
    all(|file| &file.refusals).filter(|it| includes(&it.kinds, kind))
}

pub fn ordered(kind: &Kind) -> Option<&'static Ordered> {
    all(|file| &file.ordered).find(|it| it.kind.is(kind))
}

/// The address or name of the cluster to which a manager applies, unless that is its own.
pub fn other_cluster(manager: &ManagerKind, body: &Value) -> Option<String> {
    let mut targets = manager.target.iter().flat_map(|it| it.texts(body));
    let other = targets.find(|it| !it.is_empty() && !is_own_cluster(it));
    other.map(String::from)
}

/// The annotation by which a person must approve the object's deletion, unless that has been done.
pub fn missing_approval(kind: &Kind, body: &Value) -> Option<&'static str> {
    let mut rules = all(|file| &file.approved);
    let rule = rules.find(|it| it.kind.is(kind) && it.fields.matches(body))?;
    let time = |value: &Value| value.as_str()?.parse::<jiff::Timestamp>().ok();
    let metadata = &body["metadata"];
    let times =
        time(&metadata["annotations"][&rule.annotation]).zip(time(&metadata["deletionTimestamp"]));
    times
        .is_none_or(|(given, deleted)| given < deleted)
        .then_some(&rule.annotation)
}

pub fn is_source(kind: &Kind) -> bool {
    includes(all(|file| &file.sources), kind)
}

/// Those of a manager's finalizers that must go for it to leave what it applied.
pub fn detached_finalizers(detachment: &Detachment, finalizers: &[Box<str>]) -> Vec<Box<str>> {
    let goes = |it: &str| any_matches(&detachment.finalizers, it) && !is_structural(it, true);
    finalizers.iter().filter(|it| goes(it)).cloned().collect()
}

/// The first entry that fits a cloud's identifier, and its commands.
pub fn cloud_commands(id: &str) -> Option<(&'static CloudCommands, Vec<String>)> {
    all(|file| &file.cloud_commands).find_map(|entry| Some((entry, entry.for_id(id)?)))
}

/// Whether the text names a resource in a cloud. An address may be anybody's, so it does not count.
pub fn is_cloud_id(text: &str) -> bool {
    text.starts_with("arn:")
        || cloud_commands(text).is_some_and(|(entry, _)| !entry.r#type.starts_with("load_balancer"))
}

pub fn is_structural(finalizer: &str, claim_in_use: bool) -> bool {
    (claim_in_use && finalizer == CLAIM_PROTECTION)
        || look_up(finalizer).is_some_and(|entry| entry.class == Class::Structural)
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
    let mut ids: Vec<_> = found
        .map(|id| teardown_support::words::excerpt(&id))
        .collect();
    ids.dedup();
    ids
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_added_entry_wins_over_all_but_a_structural_one() {
        let added: File = serde_json::from_value(
            json!({"finalizers": [{"name": "*", "class": "harmless", "owner": "us"}]}),
        )
        .unwrap();
        let class = |name| {
            first_match([&added, &*BUILT_IN].into_iter(), name)
                .unwrap()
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
    fn every_entry_is_reachable_and_says_what_it_guards() {
        for entry in &BUILT_IN.finalizers {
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
