//! What `TEARDOWN_ABANDON` takes out of an uninstall's way, and what it never touches.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use super::StepError;
use super::controllers::{Controllers, Death};
use crate::api::NamespacedName;
use crate::catalog::{Effect, controllers, is_structural, kinds};
use crate::config::{Cleaning, Data};
use crate::model::{Identity, Installation, Object, Uid, Workloads};
use crate::observe::nodes::Nodes;
use crate::report::left_behind::Reason;
use crate::report::{LeftBehind, Report};

/// What would keep Helm from uninstalling some releases, on a cluster whose controllers are dead.
#[derive(Default)]
pub struct Obstacles {
    /// All that the uninstalls would delete.
    pub objects: Vec<Object>,
    /// By the finalizers that nobody is left to clear.
    pub held: BTreeMap<Vec<Box<str>>, Vec<Arc<Identity>>>,
    /// They have such a finalizer too, and must stay as they are.
    pub spared: Vec<Arc<Identity>>,
    /// They are on dead nodes, and keep a release's claim from going.
    pub pods: Vec<Arc<Identity>>,
    /// These have a delete hook that has no node to run on, or no controller to work with.
    pub hooks: Vec<NamespacedName>,
    /// These have such a hook too, and their uninstall would take data that is kept.
    pub spared_hooks: Vec<NamespacedName>,
    /// These cannot be read, or would take a protected object along. Nothing of them is in the rest.
    pub refused: Vec<(NamespacedName, StepError)>,
}

/// What stays as it is, even if an uninstall then hangs on it.
#[derive(Default)]
pub struct Bounds<'a> {
    cleaning: Option<&'a Cleaning>,
    kept: HashSet<Uid>,
}

impl<'a> Bounds<'a> {
    /// `report` has what the steps have kept so far, and what the clean-up has left.
    pub fn new(report: &Report, cleaning: Option<&'a Cleaning>) -> Self {
        let keeps_data = cleaning.is_some_and(|it| it.data == Data::Keep);
        let must_stay = |it: &&LeftBehind| match it.reason {
            Reason::Data | Reason::NotKept | Reason::Protected | Reason::OutOfBounds => true,
            Reason::Needed => keeps_data,
            _ => false,
        };
        let by_steps = report.steps.iter().flat_map(|step| &step.kept);
        let mut kept: HashSet<_> = by_steps.map(|it| it.object.uid.clone()).collect();
        let objects = report
            .left_behind
            .iter()
            .filter(must_stay)
            .flat_map(|it| &it.objects);
        kept.extend(objects.map(|it| it.object.uid.clone()));
        Self { cleaning, kept }
    }

    /// A chart's delete hook may be all that keeps its uninstall from taking this.
    pub fn keeps_data_in(&self, id: &Identity) -> bool {
        self.kept.contains(&id.uid)
            && kinds::effect(&id.kind).is_none_or(|it| it >= Effect::DestroysData)
    }

    pub fn spare(&self, id: &Identity) -> bool {
        self.kept.contains(&id.uid)
            || kinds::effect(&id.kind) == Some(Effect::OutOfBounds)
            || (self.cleaning).is_some_and(|it| !it.covers(id.namespace.as_deref()))
    }
}

/// Whether a release's delete hooks have no node to run on, or no controller to work with.
pub fn hooks_cannot_work(release: &Installation, is_dead: bool, nodes: Option<&Nodes>) -> bool {
    let is_a_controller =
        !release.defines.is_empty() || controllers::all().any(|it| release.is(it));
    let has_no_node = |nodes: &Nodes| nodes.are_all_dead() || (is_dead && nodes.ready.is_empty());
    (is_dead && is_a_controller) || nodes.is_some_and(has_no_node)
}

/// The finalizers to remove from an object that an uninstall will delete. It is not terminating
/// yet, so a controller outside the cluster cannot have shown itself, and only proof counts.
pub fn dead_finalizers(
    object: &Object,
    workloads: Option<&Workloads>,
    crd_release_is_dead: bool,
) -> Vec<Box<str>> {
    let is_dead = |finalizer: &str| {
        let death = workloads.and_then(|it| {
            Controllers::of(it)
                .of_finalizer(finalizer, &object.id)
                .death()
        });
        !is_structural(finalizer, true)
            && (death == Some(Death::Proven)
                || (crd_release_is_dead && controllers::clearing(finalizer).is_none()))
    };
    object
        .finalizers
        .iter()
        .filter(|it| is_dead(it))
        .cloned()
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::testing::Sample;

    #[test]
    fn only_a_finalizer_whose_controller_is_proven_dead_is_removed() {
        let none_runs = Workloads {
            installations: Vec::new(),
            rbac: Default::default(),
            has_all_roles: true,
        };
        for (finalizer, workloads, crd_release_is_dead, expected) in [
            ("finalizer.keda.sh", Some(&none_runs), false, true),
            ("finalizer.keda.sh", None, true, false),
            ("karpenter.sh/termination", Some(&none_runs), true, false),
            ("example.com/it", Some(&none_runs), false, false),
            ("example.com/it", None, true, true),
            ("foregroundDeletion", Some(&none_runs), true, false),
        ] {
            let object = Sample::of("Widget", "w")
                .finalizers(&[finalizer])
                .0
                .object();
            let dead = dead_finalizers(&object, workloads, crd_release_is_dead);
            assert_eq!(
                !dead.is_empty(),
                expected,
                "{finalizer} {crd_release_is_dead}"
            );
        }
    }

    #[test]
    fn a_hook_is_skipped_only_with_no_node_or_a_dead_controller() {
        let nodes = |ready: &[&str], not_ready: &[&str]| Nodes {
            ready: ready.iter().map(|it| it.to_string()).collect(),
            not_ready: not_ready.iter().map(|it| it.to_string()).collect(),
        };
        let plain = Installation::default();
        let operator = Installation {
            defines: ["widgets.example.com".into()].into(),
            ..plain.clone()
        };
        for (release, is_dead, nodes, expected) in [
            (&operator, true, None, true),
            (&operator, false, Some(nodes(&["a"], &["b"])), false),
            (&plain, true, Some(nodes(&["a"], &[])), false),
            (&plain, false, Some(nodes(&[], &["a"])), true),
            (&plain, false, Some(nodes(&[], &[])), false),
            (&plain, true, Some(nodes(&[], &[])), true),
        ] {
            assert_eq!(
                hooks_cannot_work(release, is_dead, nodes.as_ref()),
                expected
            );
        }
    }
}
