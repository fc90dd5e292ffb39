//! What a guard does about its release: check the uninstall, and work out what to drain.

use std::time::Duration;

use super::StepError;
use super::context::persist;
use super::select::{Facts, Lineage, Surveyor};
use crate::cluster::{Cluster, Detail};
use crate::helm::inventory::{is_stamped_by, stamped_release};
use crate::helm::manifest::DefinedKind;
use crate::helm::record::{Release, Status};
use crate::plan::builtin::{Builtin, is_builtin_group};
use crate::plan::kinds::{KindPattern, qualified};
use crate::plan::names::{Glob, NamespacedName};
use crate::plan::report::KeptReason;
use crate::plan::selection::{Origin, Selection};
use crate::plan::step::{Action, Deletion, Drain, DrainMode, Step};
use crate::plan::words::first_few;

/// Nothing if the release is already gone.
pub(super) fn installed<'a>(
    drain: &Drain,
    facts: &'a Facts,
) -> Result<Option<&'a Release>, StepError> {
    facts.require(&drain.release.to_string())?;
    Ok(facts
        .releases
        .get(&drain.release)
        .filter(|release| release.status != Status::Uninstalled))
}

/// The release's own workloads.
pub(super) fn controllers(release: &Release) -> Vec<NamespacedName> {
    let workloads = release
        .objects
        .iter()
        .filter(|object| object.is_long_running());
    workloads
        .filter_map(|it| format!("{}/{}", it.namespace, it.name).parse().ok())
        .collect()
}

fn owned_by(drain: &Drain) -> Selection {
    Selection {
        releases: Some(vec![drain.release.clone()]),
        origin: Origin::BuiltIn,
        ..Selection::default()
    }
}

/// Fails if the uninstall would take a protected object. Gives warnings about the release's state.
pub(super) async fn check_uninstall(
    cluster: &Cluster,
    drain: &Drain,
    release: &Release,
    facts: &Facts,
    patience: Duration,
) -> Result<Vec<String>, StepError> {
    let name = &drain.release;
    let uninstall = Step::new(
        Action::Delete(Deletion::default()),
        vec![owned_by(drain)],
        drain.policy.clone(),
    );
    let surveyor = Surveyor {
        lenient: true,
        ..Surveyor::new(cluster, &uninstall, facts)
    };
    let lineage = Lineage::default();
    let (survey, _) = persist(patience, || surveyor.survey(&lineage, &[])).await?;
    let protected = survey
        .kept()
        .filter(|kept| kept.reason == KeptReason::Protected);
    let threats: Vec<_> = protected
        .map(|kept| format!("{} is part of it", kept.object))
        .chain(survey.threat.clone())
        .collect();
    if !threats.is_empty() {
        return Err(StepError::Protected(format!(
            "uninstalling {name} would delete a protected object: {}",
            first_few(threats, 5)
        )));
    }
    let mut warnings = survey.warnings;
    if release.status != Status::Deployed {
        warnings.push(format!("the Helm release {name} is in the status \"{}\", so an earlier operation on it did not finish", release.status));
    }
    if !release.failed_hooks.is_empty() {
        warnings.push(format!(
            "the Helm release {name} has a failed hook: {}. If it is a delete hook, the uninstall runs it again; disable_webhooks = true on the helm_release skips hooks",
            first_few(&release.failed_hooks, 5)
        ));
    }
    Ok(warnings)
}

/// The step that drains the release, and warnings about what it leaves out.
pub(super) async fn step(
    cluster: &Cluster,
    drain: &Drain,
    release: &Release,
    patience: Duration,
) -> Result<(Step, Vec<String>), StepError> {
    let mut warnings = Vec::new();
    let mut defined = Vec::new();
    for kind in drained_definitions(release, drain.mode) {
        let name = qualified(&kind.plural, &kind.group);
        let read = || async {
            let crd = cluster
                .get(
                    Builtin::CustomResourceDefinition.kind(),
                    None,
                    &name,
                    Detail::Metadata,
                )
                .await;
            crd.map_err(|cause| StepError::Refused {
                what: format!("read the CRD {name}"),
                cause,
            })
        };
        let Some(crd) = persist(patience, read).await? else {
            continue;
        };
        match stamped_release(&crd.metadata)
            .filter(|_| !is_stamped_by(&crd.metadata, &drain.release))
        {
            Some((namespace, other)) if drain.mode == DrainMode::Release => {
                warnings.push(format!("the instances of {name} were not drained: that CRD now belongs to the release {namespace}/{other}"));
            }
            _ => defined.push(KindPattern::exactly(&kind.plural, &kind.group)),
        }
    }
    let deletion = Deletion {
        owners: drain.delete_owners,
        ..Deletion::default()
    };
    let step = Step {
        name: format!("drain {}", drain.release),
        controllers: controllers(release),
        draining: Some(drain.release.clone()),
        ..Step::new(
            Action::Delete(deletion),
            selections(drain, release, defined),
            drain.policy.clone(),
        )
    };
    Ok((step, warnings))
}

fn drained_definitions(release: &Release, mode: DrainMode) -> Vec<&DefinedKind> {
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

fn selections(drain: &Drain, release: &Release, defined: Vec<KindPattern>) -> Vec<Selection> {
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
            kinds: Some(defined),
            namespaces: everything(),
            names: everything().map(Into::into),
            origin: Origin::BuiltIn,
            ..Selection::default()
        },
    ]
}
