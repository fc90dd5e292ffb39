//! What Kubernetes' own workload controllers make.

use crate::api::{Builtin, Kind, is_builtin_group};

/// The kinds on the way from a workload down to its pods. Nothing for any other kind.
pub fn made_by(kind: &Kind) -> Option<&'static [Builtin]> {
    use Builtin::*;
    const TABLE: [(Builtin, &[Builtin]); 6] = [
        (Deployment, &[ReplicaSet, Pod]),
        (CronJob, &[Job, Pod]),
        (ReplicaSet, &[Pod]),
        (StatefulSet, &[Pod]),
        (DaemonSet, &[Pod]),
        (Job, &[Pod]),
    ];
    TABLE
        .iter()
        .find(|(owner, _)| owner.is(kind))
        .map(|(_, made)| *made)
}

/// Whether an object of `kind` is to be expected above one of `(descendant, group)`. A custom
/// resource may own anything.
pub fn may_own(kind: &Kind, descendant: &str, group: &str) -> bool {
    let is_it = |made: &Builtin| made.kind().kind == descendant && made.kind().group == group;
    !is_builtin_group(&kind.group) || made_by(kind).is_some_and(|made| made.iter().any(is_it))
}
