//! What is known about deleting the objects of particular kinds.

use super::format::{Effect, KindEntry};
use super::{controllers, files};
use crate::plan::kinds::Kind;
use crate::plan::names::{Glob, any_matches};

fn entries() -> impl Iterator<Item = &'static KindEntry> {
    files::all().flat_map(|it| &it.kinds)
}

/// The entries for a kind, given as `plural.group`.
pub(crate) fn entries_for(kind: &str) -> impl Iterator<Item = &'static KindEntry> {
    entries().filter(|it| any_matches(&it.kinds, kind))
}

/// The gravest that any entry gives it.
pub(crate) fn effect(kind: &str) -> Option<Effect> {
    entries_for(kind).map(|it| it.effect).max()
}

/// The controller and the finalizer of a kind that stands for its owner's work.
pub(crate) fn job_record(kind: &Kind) -> Option<(&'static str, &'static str)> {
    let names_it = |entry: &&KindEntry| {
        let mut names = entry.kinds.iter().filter_map(Glob::exact);
        names.any(|name| name.split_once('.') == Some((&kind.plural, &kind.group)))
    };
    let record = entries()
        .filter(|it| it.job_record.is_some())
        .find(names_it)?;
    let finalizer = record.job_record.as_deref()?;
    let controller = controllers::clearing(finalizer).map_or("its controller", |it| &it.name);
    Some((controller, finalizer))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_matching_entry_applies() {
        for (kind, left_to_hook, expected) in [
            ("volumes.longhorn.io", true, Some(Effect::DestroysData)),
            ("backupvolumes.longhorn.io", true, Some(Effect::OutOfBounds)),
            (
                "machines.cluster.x-k8s.io",
                false,
                Some(Effect::OutOfBounds),
            ),
            (
                "workloads.kueue.x-k8s.io",
                false,
                Some(Effect::FreesInfrastructure),
            ),
            ("backups.example.com", false, None),
        ] {
            assert_eq!(
                entries_for(kind).any(|it| it.left_to_hook),
                left_to_hook,
                "{kind}"
            );
            assert_eq!(effect(kind), expected, "{kind}");
        }
    }

    #[test]
    fn a_job_record_is_named_in_full() {
        for entry in entries().filter(|it| it.job_record.is_some()) {
            assert!(entry.kinds.iter().all(|it| it.exact().is_some()));
        }
    }
}
