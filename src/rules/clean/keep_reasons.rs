//! Why an object may not be deleted, judged by that object alone.

use std::collections::BTreeSet;

use super::afterwards::Afterwards;
use super::analysis::Analysis;
use super::holders::Holders;
use super::profile::AlsoDeleted;
use super::topology::{Index, Topology, Vertex};
use super::traits::KindDetails;
use crate::api::{Builtin, NamespacedName, is_builtin_group};
use crate::catalog::Effect;
use crate::config::Data;
use crate::helm::hooks::{HookPod, PreDelete};
use crate::helm::record::Installed;
use crate::rules::CleanRules;
use crate::rules::drain_rules::is_left_to_hook;
use crate::rules::hazard::DeletedBy;
use crate::rules::leftover::KeepReason;

/// Finds each object's own reason for staying.
pub struct Judge<'t, 'a> {
    rules: &'a CleanRules,
    topology: &'t Topology<'a>,
    holders: &'t Holders,
    afterwards: &'t Afterwards,
    /// Kinds that count as named in `also_delete`, to see what that would change.
    supposed: &'t BTreeSet<String>,
    api_addresses: BTreeSet<&'a str>,
    /// With the roles that the cluster has bound to their accounts.
    hooks: Vec<(&'a NamespacedName, PreDelete)>,
    /// Flux uninstalls these.
    managed_releases: BTreeSet<&'a NamespacedName>,
}

impl<'t, 'a> Judge<'t, 'a> {
    pub fn new(analysis: &'t Analysis<'a>, supposed: &'t BTreeSet<String>) -> Self {
        let Analysis {
            rules,
            topology,
            servers,
            holders,
            afterwards,
            ..
        } = analysis;
        let mut api_addresses: BTreeSet<_> =
            rules.api_addresses.iter().map(String::as_str).collect();
        // An Ingress has the address of the Service in front of its controller.
        let entry_points = topology.vertices.iter().filter_map(Vertex::addresses);
        let ours: Vec<_> = entry_points
            .filter(|it| answers_for(it, &api_addresses))
            .collect();
        api_addresses.extend(ours.into_iter().flatten().map(String::as_str));
        let hook = |(name, installed): (&'a _, &Installed)| {
            let mut hook = installed.pre_delete.clone()?;
            hook.rbac.extend(&servers.rbac);
            Some((name, hook))
        };
        let managed = topology
            .vertices
            .iter()
            .filter(|it| it.object.manager.is_some());
        Self {
            rules,
            topology,
            holders,
            afterwards,
            supposed,
            api_addresses,
            hooks: rules.releases.iter().filter_map(hook).collect(),
            managed_releases: managed
                .filter_map(|it| it.traits.release.as_deref())
                .collect(),
        }
    }

    pub fn keep_reason(&self, index: Index) -> Option<KeepReason> {
        let (cleaning, topology) = (&self.rules.cleaning, self.topology);
        let vertex = &topology[index];
        let is_marked = |it: &Index| {
            matches!(
                topology[*it].details(),
                Some(KindDetails::ProtectedNamespace)
            )
        };
        let is_of_a_node = vertex.is(Builtin::Node) || vertex.is_owned_by(Builtin::Node);
        let effect = vertex.effect();
        Some(if !cleaning.covers(vertex.home) {
            KeepReason::OutsideNamespaces
        } else if vertex.object.protected || vertex.containers.iter().any(is_marked) {
            KeepReason::Protected
        } else if self.runs_this(vertex) {
            KeepReason::RunsThis
        } else if vertex
            .addresses()
            .is_some_and(|it| answers_for(it, &self.api_addresses))
        {
            KeepReason::ServesTheApi
        } else if self.rules.has_given_up_on(&vertex.object.id) {
            KeepReason::Stuck
        } else if vertex.traits.is_system && !is_of_a_node {
            KeepReason::System
        } else if effect == Some(Effect::OutOfBounds) || self.is_bound_to_another_cluster(vertex) {
            KeepReason::OutOfBounds
        } else if let Some(release) = self.hook_for(index) {
            KeepReason::LeftToHook(release.clone())
        } else if let Some(reason) = self.lacking_permission(index) {
            reason
        } else if vertex.has_unread_owner {
            KeepReason::OwnerUnread
        } else {
            match vertex.details()? {
                KindDetails::ReleaseRecord(name) if !self.managed_releases.contains(name) => {
                    KeepReason::ReleaseRecord
                }
                _ => return None,
            }
        })
    }

    pub fn lacking_permission(&self, index: Index) -> Option<KeepReason> {
        let vertex = &self.topology[index];
        let keeps_data = self.rules.cleaning.data == Data::Keep;
        // No permission would help, since it takes a step.
        if vertex.makers.is_empty() && (vertex.object.is_container() || vertex.is(Builtin::Node)) {
            return None;
        }
        let reason = match vertex.effect() {
            Some(Effect::DestroysData) if keeps_data && !self.goes_with_its_database(index) => {
                KeepReason::Data
            }
            Some(Effect::ReachesOutside) if keeps_data && vertex.stakes.may_hold_data => {
                KeepReason::MayHoldData
            }
            Some(Effect::ReachesOutside) if vertex.traits.profile.also_deleted.is_none() => {
                KeepReason::NotPermitted
            }
            _ if vertex.is_unapproved && !vertex.object.is_terminating() => KeepReason::Unapproved,
            _ => return None,
        };
        (!self.is_named(vertex)).then_some(reason)
    }

    fn is_named(&self, vertex: &Vertex<'_>) -> bool {
        vertex.traits.profile.also_deleted == Some(AlsoDeleted::ByName)
            || (!self.supposed.is_empty()
                && self.supposed.contains(&vertex.object.id.kind.to_string()))
    }

    /// Whether it is a claim that only named databases own. Its volume is retained.
    fn goes_with_its_database(&self, index: Index) -> bool {
        let tops = self.holders.tops.get(&index);
        self.topology[index].is(Builtin::PersistentVolumeClaim)
            && tops.is_some_and(|tops| tops.iter().all(|it| *it != index && self.is_given_up(*it)))
    }

    /// Whether it holds data, and `also_delete` names its kind.
    pub fn is_given_up(&self, index: Index) -> bool {
        self.topology[index].stakes.may_hold_data && self.is_named(&self.topology[index])
    }

    /// Flux runs the hooks of its own releases when their HelmRelease is deleted.
    pub fn hook_pods(&self) -> impl Iterator<Item = (&'a NamespacedName, &'a HookPod)> {
        let releases = self.rules.releases.iter();
        releases
            .filter(|(name, _)| !self.managed_releases.contains(name))
            .flat_map(|(name, installed)| installed.hook_pods.iter().map(move |it| (name, it)))
    }

    fn runs_this(&self, vertex: &Vertex<'_>) -> bool {
        /// The kubelet cuts a pod's host name to this length.
        const LONGEST: usize = 63;
        let name = &*vertex.object.id.name;
        let is_it = |host: &String| {
            let short = name
                .get(..LONGEST)
                .unwrap_or(name)
                .trim_end_matches(['-', '.']);
            host == name || host == short || name.split('.').next() == Some(host)
        };
        (vertex.is(Builtin::Pod) || vertex.is(Builtin::Node))
            && self.rules.hostname.as_ref().is_some_and(is_it)
    }

    /// A manager with no owner is detached instead.
    fn is_bound_to_another_cluster(&self, vertex: &Vertex<'_>) -> bool {
        vertex.destination.other_cluster().is_some()
            && vertex
                .makers
                .iter()
                .any(|it| self.topology[*it].manager().is_none())
    }

    /// Of the objects that a guard of the hook's release would drain, or whose CRD it ships.
    pub fn hook_for(&self, index: Index) -> Option<&'a NamespacedName> {
        let vertex = &self.topology[index];
        let kind = &vertex.object.id.kind;
        if self.hooks.is_empty() || (is_builtin_group(&kind.group) && vertex.addresses().is_none())
        {
            return None;
        }
        let name = kind.to_string();
        let concerns = |(release, hook): &&(&NamespacedName, PreDelete)| {
            let defines = &self.rules.releases[*release].footprint.installation.defines;
            let is_its_own = vertex.traits.release.as_deref() == Some(release);
            (is_its_own || defines.contains(&name))
                && !(defines.contains(&name) && self.would_hang_despite(index, release, hook))
                // Flux's release would be detached for it, and never uninstalled.
                && !(vertex.addresses().is_some() && self.managed_releases.contains(release))
                && is_left_to_hook(hook, kind)
        };
        self.hooks.iter().find(concerns).map(|it| it.0)
    }

    /// A hook that may not delete an object only checks that none is left, or races the controller
    /// to strip its finalizer. It may back up the release's own, so those stay unless the user is asked.
    fn would_hang_despite(&self, index: Index, release: &NamespacedName, hook: &PreDelete) -> bool {
        let (vertex, kind) = (&self.topology[index], &self.topology[index].object.id.kind);
        vertex.finalizers().next().is_some()
            && matches!(self.afterwards.deleted_by(index), Some(DeletedBy::Uninstall(it)) if it == release)
            && !hook
                .rbac
                .may_delete(&hook.accounts, &kind.plural, &kind.group)
            && vertex
                .traits
                .profile
                .entries
                .iter()
                .all(|it| it.left_to_hook.is_none())
            && (vertex.traits.release.as_deref() != Some(release)
                || (vertex.effect() == Some(Effect::ReachesOutside)
                    && vertex.traits.profile.also_deleted != Some(AlsoDeleted::WithOthers)))
    }
}

fn answers_for(addresses: &[String], wanted: &BTreeSet<&str>) -> bool {
    addresses
        .iter()
        .any(|address| match address.strip_prefix('*') {
            Some(suffix) => wanted.iter().any(|it| it.ends_with(suffix)),
            None => wanted.contains(address.as_str()),
        })
}
