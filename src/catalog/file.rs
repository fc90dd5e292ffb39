//! A catalog file, the built-in ones, and the one that a user may add.

use std::sync::{LazyLock, OnceLock};

use include_dir::{Dir, include_dir};
use serde::Deserialize;
use teardown_support::problem::Invalid;
use teardown_support::yaml::{self, Dialect};

use super::cloud_commands::CloudCommands;
use super::format::{
    Approved, Collected, Controller, DeletionProtection, Disarming, Finalizer, KindEntry, Ordered,
    Recipe, Storage, TieRule,
};
use super::format::{Autoscaler, CloudSetting};
use super::managers::ManagerKind;
use crate::api::{FieldPath, Glob, LabelSelector};

/// Every key of a file is a list, so that files merge.
macro_rules! lists {
    ($($(#[$doc:meta])* $name:ident: $item:ty,)*) => {
        /// docs/guides/catalog.md describes the common keys.
        #[derive(Debug, Default, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        pub struct File {
            $($(#[$doc])* pub $name: Vec<$item>,)*
        }

        impl File {
            fn merged(mut self, other: Self) -> Self {
                $(self.$name.extend(other.$name);)*
                self
            }
        }
    };
}

lists! {
    controllers: Controller,
    finalizers: Finalizer,
    kinds: KindEntry,
    ties: TieRule,
    refusals: DeletionProtection,
    left_to_terraform: Disarming,
    storage: Storage,
    managers: ManagerKind,
    ordered: Ordered,
    approved: Approved,
    collected: Collected,
    cloud_commands: CloudCommands,
    recipes: Recipe,
    /// Kinds that get a load balancer.
    entry_points: Glob,
    /// The paths to an entry point's addresses.
    addresses: FieldPath,
    /// The paths to the names that are to point at it.
    dns_names: FieldPath,
    /// Kinds that hold something outside the cluster, though they have no finalizer.
    holders: Glob,
    /// They only say that an object is in use, and so are no reason to delete it.
    in_use_finalizers: Glob,
    /// Kinds that only describe their owner. They may be large, and their bodies are not read.
    inert: Glob,
    /// Kinds whose finalizer may erase a backup.
    backups: Glob,
    /// Kinds that GitOps managers work from, which go after them.
    sources: Glob,
    /// Kinds that make nodes, which go after all that may run on them.
    node_kinds: Glob,
    /// The images of network plugins.
    network_images: Glob,
    /// The images of CSI sidecars.
    storage_images: Glob,
    /// The images that make disks.
    provisioner_images: Glob,
    /// The images of whatever keeps DNS records.
    dns_images: Glob,
    cloud_settings: CloudSetting,
    groupless_autoscalers: Autoscaler,
    /// The charts of CSI drivers, for `check`.
    driver_charts: String,
    /// CSI drivers whose controller the vendor runs outside the cluster.
    vendor_drivers: Glob,
    /// Their objects are a cloud vendor's, which puts them back.
    vendor_namespaces: Glob,
    /// Cluster roles that show a managed cluster, whose vendor may run controllers outside it.
    vendor_roles: Glob,
    /// They mark a vendor's objects in any namespace.
    vendor_labels: LabelSelector,
    /// The destinations by which a GitOps manager means this cluster.
    own_cluster: Glob,
    /// Each `Kind.group` that costs nothing. A receipt lists it only if it was stuck or forced.
    free_kinds: Glob,
}

static DATA: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/src/catalog/data");

pub static BUILT_IN: LazyLock<File> = LazyLock::new(|| {
    let read = |file: &include_dir::File<'_>| {
        let parsed = File::parse(file.contents_utf8().unwrap_or_default());
        parsed.unwrap_or_else(|cause| panic!("{}: {cause}", file.path().display()))
    };
    DATA.files().map(read).fold(File::default(), File::merged)
});

/// Terraform starts a process for each provider configuration, so one for each process is enough.
static ADDED: OnceLock<File> = OnceLock::new();

pub fn added() -> Option<&'static File> {
    ADDED.get()
}

/// Only the first call of a process counts.
pub fn add(file: File) {
    ADDED.get_or_init(|| file);
}

/// The user's file comes first.
pub fn files() -> impl Iterator<Item = &'static File> + Clone {
    added().into_iter().chain([&*BUILT_IN])
}

/// Picks one key of a file.
pub type Section<T> = fn(&'static File) -> &'static Vec<T>;

/// The entries under one key of every file, as in `all(|file| &file.ties)`.
pub fn all<T: 'static>(key: Section<T>) -> impl Iterator<Item = &'static T> + Clone {
    files().flat_map(key)
}

/// Whether a glob under this key matches the text.
pub fn has(key: Section<Glob>, text: &str) -> bool {
    all(key).any(|glob| glob.matches(text))
}

impl File {
    pub fn parse(text: &str) -> Result<Self, Invalid> {
        let file: Option<Self> = serde_saphyr::from_str_with_options(text, Dialect::Own.options())
            .map_err(|cause| Invalid(yaml::explain(&cause)))?;
        Ok(file.unwrap_or_default())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bad_file_gets_its_line_and_the_cause() {
        for (text, line, cause) in [
            ("# mine\nfinalisers: []", 2, "finalisers"),
            (
                "finalizers:\n- name: a/b\n  class: safe\n  owner: me",
                3,
                "harmless",
            ),
            ("finalizers:\n- name: a/b\n  owner: me", 3, "class"),
            (
                "kinds:\n- kinds: [a.b]\n  effect: destroys_data\n  cloud_ids: [{type: t, at: 'a[0]'}]",
                4,
                "is not a path",
            ),
            (
                "ties:\n- {kinds: [a.b], tie: uses, targets: [pods]}",
                2,
                "needed_by",
            ),
            ("kinds: []\nkinds: []", 2, "kinds"),
        ] {
            let Invalid(message) = File::parse(text).unwrap_err();
            assert!(
                message.contains(&format!("line {line}")) && message.contains(cause),
                "{message}"
            );
        }
        assert!(File::parse("# nothing yet\n").unwrap().kinds.is_empty());
    }
}
