//! A controller outlives what it serves: the wait that ends a guard.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::{Tie, Tied, Uninstall};
use crate::api::{Builtin, Glob, Kind, KindPattern};
use crate::config::{Action, OnFailure, Origin, Policy, Selection, Step, Until};
use crate::model::Identity;
use crate::rules::PreparedStep;
use crate::rules::controllers::Basis;

/// For an uninstall that runs beside this one to delete what is still live.
const PARALLEL_UNINSTALL: Duration = Duration::from_secs(5);

/// Each costs a list and a watch.
const FEW_NAMESPACES: usize = 10;

/// It only waits: who serves what is never sure enough for a force or a repair.
pub fn awaited(uninstall: &Uninstall<'_>, found: &[Tied], policy: &Policy) -> Option<PreparedStep> {
    let (mut served, mut drivers) = (BTreeMap::<_, Vec<_>>::new(), BTreeSet::new());
    let (mut is_sure, mut some_are_live) = (false, false);
    for Tied { object, tie, .. } in found {
        match tie {
            Tie::Served { finalizer, basis } => {
                served
                    .entry(object.id.kind.to_string())
                    .or_default()
                    .push((&*object.id, &**finalizer));
                is_sure |= *basis < Basis::Role;
            }
            Tie::Volume { driver, .. } => {
                drivers.insert(driver);
                is_sure = true;
            }
            _ => continue,
        }
        some_are_live |= !object.is_terminating();
    }
    // A pre-delete hook may be what clears them, and it runs only after the guard.
    is_sure &= uninstall.installed.pre_delete.is_none();
    let served = served.values().filter_map(|it| terminating_like(it));
    let selections: Vec<_> = served
        .chain(drivers.into_iter().flat_map(|it| work_of_driver(it)))
        .collect();
    selections.first()?;
    let policy = Policy {
        timeout: policy.timeout,
        force: false,
        on_failure: if is_sure {
            policy.on_failure
        } else {
            OnFailure::Continue
        },
        ..Policy::default()
    };
    let step = Step {
        name: format!("wait for what {} serves", uninstall.name),
        until: Until::NoFinalizers,
        controllers: uninstall.installed.footprint.installation.workloads.clone(),
        settle: if some_are_live {
            PARALLEL_UNINSTALL
        } else {
            Duration::ZERO
        },
        ..Step::new(Action::Wait, selections, policy)
    };
    Some(PreparedStep {
        inherits_controllers: true,
        ..step.into()
    })
}

/// In place of the usual advice, since this wait takes no permission to force.
pub fn next_step(uninstall: &Uninstall<'_>) -> String {
    format!(
        "read the log of {}, and repeat this once it has let go. To uninstall it now and leave this stuck, repeat this with TEARDOWN_ON_FAILURE=continue",
        uninstall.name
    )
}

/// For objects of one kind, with their finalizers. It keeps to their namespaces, since the others may
/// be forbidden, or another release's.
fn terminating_like(objects: &[(&Identity, &str)]) -> Option<Selection> {
    let globs = |texts: BTreeSet<&str>| Some(texts.into_iter().map(Glob::literal).collect());
    let namespaces: BTreeSet<_> = objects
        .iter()
        .filter_map(|it| it.0.namespace.as_deref())
        .collect();
    let mut selection = Selection {
        finalizers: globs(objects.iter().map(|it| it.1).collect()),
        terminating: true,
        ..all_of(&objects.first()?.0.kind)
    };
    if (1..=FEW_NAMESPACES).contains(&namespaces.len()) {
        selection.namespaces = globs(namespaces);
    }
    Some(selection)
}

fn all_of(kind: &Kind) -> Selection {
    Selection {
        kinds: Some(vec![KindPattern::exactly(&kind.plural, &kind.group)]),
        namespaces: Some(vec![Glob::new("*")]),
        origin: Origin::Inspection,
        ..Selection::default()
    }
}

/// A claim's pod needs the driver to unmount it. A volume is released, and deleted only once its disk is.
/// <https://github.com/kubernetes-sigs/sig-storage-lib-external-provisioner/blob/master/controller/controller.go>
fn work_of_driver(driver: &str) -> impl Iterator<Item = Selection> + use<> {
    let provisioner = r"metadata.annotations.volume\.kubernetes\.io/storage-provisioner";
    let released = "status.phase=Released,spec.persistentVolumeReclaimPolicy=Delete";
    let selection = |(kind, fields, terminating): (Builtin, String, bool)| {
        Some(Selection {
            fields: Some(fields.parse().ok()?),
            terminating,
            ..all_of(kind.kind())
        })
    };
    [
        (
            Builtin::PersistentVolumeClaim,
            format!("{provisioner}={driver}"),
            true,
        ),
        (
            Builtin::PersistentVolume,
            format!("spec.csi.driver={driver},{released}"),
            false,
        ),
        (
            Builtin::VolumeAttachment,
            format!("spec.attacher={driver}"),
            true,
        ),
    ]
    .into_iter()
    .filter_map(selection)
}
