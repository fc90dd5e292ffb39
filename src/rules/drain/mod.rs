//! What a guard drains of its release.

mod default;
mod recreated;
#[cfg(test)]
mod tests;

pub(super) use default::{leave_what_has_no_finalizer, spare};
pub(super) use recreated::recreated;
pub use recreated::{Recreated, cannot_finish};

use teardown_support::words::first_few;

use super::{DrainRules, PreparedStep, Selector};
use crate::api::{Builtin, Glob, KindPattern, NamespacedName, is_builtin_group};
use crate::config::{
    Action, Deletion, Drain, DrainMode, Edit, Key, MergePatch, Origin, Selection, Step,
};
use crate::helm::manifest::DefinedKind;
use crate::helm::record::{Installed, Release, Status};

/// The release's own workloads.
pub fn controllers(release: &Release) -> Vec<NamespacedName> {
    let workloads = release
        .objects
        .iter()
        .filter(|object| object.is_long_running());
    workloads
        .filter_map(|it| format!("{}/{}", it.namespace, it.name).parse().ok())
        .collect()
}

pub fn definitions(release: &Release, mode: DrainMode) -> Vec<&DefinedKind> {
    let all = mode == DrainMode::All;
    let templated = release
        .objects
        .iter()
        .filter(|crd| all || !crd.kept)
        .filter_map(|crd| crd.defines.as_ref());
    templated
        .chain(release.static_crds.iter().filter(|_| all))
        .collect()
}

/// What Helm's uninstall will do, as a step that is only surveyed.
pub fn uninstall(drain: &Drain) -> PreparedStep {
    Step::new(
        Action::Delete(Deletion::default()),
        vec![owned_by(drain)],
        drain.policy.clone(),
    )
    .into()
}

pub fn warnings_about(name: &NamespacedName, release: &Release) -> Vec<String> {
    let mut warnings = Vec::new();
    if release.status != Status::Deployed {
        warnings.push(format!("the Helm release {name} is in the status \"{}\", so an earlier operation on it did not finish", release.status));
    }
    if !release.failed_hooks.is_empty() {
        warnings.push(format!(
            "the Helm release {name} has a failed hook: {}. If it is a delete hook, the uninstall runs it again; disable_webhooks = true on the helm_release skips hooks",
            first_few(&release.failed_hooks, 5)
        ));
    }
    warnings
}

pub fn step(drain: &Drain, release: &Release, rules: DrainRules) -> PreparedStep {
    let deletion = Deletion {
        owners: drain.delete_owners,
        ..Deletion::default()
    };
    let selections = selections(drain, release, &rules.defined);
    PreparedStep {
        step: Step {
            name: drain.name(),
            controllers: controllers(release),
            draining: Some(drain.release.clone()),
            ..Step::new(Action::Delete(deletion), selections, drain.policy.clone())
        },
        key: Some(Key::of_drain(&drain.release)),
        selector: Selector::Drain(rules),
        inherits_controllers: true,
    }
}

/// When Helm deletes a chart's ClusterRoles all at once, Kubernetes often creates an aggregated one
/// again, since it updates them by server-side apply from a cache. Helm then waits for ever. Without
/// its `aggregationRule` the role keeps its rights, and is left alone.
/// <https://github.com/kubernetes/kubernetes/blob/master/pkg/controller/clusterroleaggregation/clusterroleaggregation_controller.go>
pub fn end_aggregation(drain: &Drain, installed: &Installed) -> Option<PreparedStep> {
    let goes = |name: &&String| {
        let mut objects = installed.release.objects.iter();
        objects.any(|it| it.kind == "ClusterRole" && it.name == **name && !it.kept)
    };
    let names: Vec<_> = installed.aggregated_roles.iter().filter(goes).collect();
    let roles = Builtin::ClusterRole.kind();
    let selection = Selection {
        kinds: Some(vec![KindPattern::exactly(&roles.plural, &roles.group)]),
        names: Some(
            names
                .iter()
                .map(|it| Glob::literal(it))
                .collect::<Vec<_>>()
                .into(),
        ),
        ..owned_by(drain)
    };
    let edit = Edit {
        merge: Some(MergePatch(serde_json::json!({"aggregationRule": null}))),
        ..Edit::default()
    };
    let step = Step {
        name: format!(
            "remove the aggregationRule of the ClusterRoles {}",
            first_few(&names, 5)
        ),
        ..Step::new(Action::Patch(edit), vec![selection], drain.policy.clone())
    };
    (!names.is_empty()).then(|| step.into())
}

fn owned_by(drain: &Drain) -> Selection {
    Selection {
        releases: Some(vec![drain.release.clone()]),
        origin: Origin::BuiltIn,
        ..Selection::default()
    }
}

fn selections(drain: &Drain, release: &Release, defined: &[DefinedKind]) -> Vec<Selection> {
    let own_kinds = |keep: fn(&str, &str) -> bool| {
        let mut kinds = Vec::new();
        for object in release
            .objects
            .iter()
            .filter(|object| keep(&object.group, &object.kind))
        {
            let kind = KindPattern::exactly(&object.kind, &object.group);
            if !kinds.contains(&kind) {
                kinds.push(kind);
            }
        }
        Some(kinds)
    };
    let everything = || Some(vec![Glob::new("*")]);
    vec![
        Selection {
            kinds: own_kinds(|group, kind| {
                !is_builtin_group(group) || (group, kind) == ("networking.k8s.io", "Ingress")
            }),
            ..owned_by(drain)
        },
        Selection {
            kinds: own_kinds(|group, kind| (group, kind) == ("", "Service")),
            fields: Some("spec.type=LoadBalancer".parse().expect("a valid filter")),
            ..owned_by(drain)
        },
        Selection {
            kinds: Some(
                defined
                    .iter()
                    .map(|it| KindPattern::exactly(&it.plural, &it.group))
                    .collect(),
            ),
            namespaces: everything(),
            names: everything().map(Into::into),
            origin: Origin::BuiltIn,
            ..Selection::default()
        },
    ]
}
