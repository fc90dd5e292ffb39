//! What is known about deleting the objects of particular kinds.

use super::format::{Effect, KindEntry};
use super::{controllers, file};
use crate::api::Kind;

fn entries() -> impl Iterator<Item = &'static KindEntry> {
    file::all(|file| &file.kinds)
}

impl KindEntry {
    pub fn is_for(&self, kind: &Kind) -> bool {
        self.kinds.iter().any(|it| it.matches(kind))
    }
}

pub fn entries_for(kind: &Kind) -> impl Iterator<Item = &'static KindEntry> {
    entries().filter(|entry| entry.is_for(kind))
}

/// The gravest that any entry gives all its objects. A setting may make that of one graver.
pub fn effect(kind: &Kind) -> Option<Effect> {
    let for_all = entries_for(kind).filter(|it| !it.depends_on_fields());
    for_all.map(|it| it.effect).max()
}

/// The controller and the finalizer of a kind that stands for its owner's work.
pub fn job_record(kind: &Kind) -> Option<(&'static str, &'static str)> {
    let finalizer =
        entries().find_map(|it| it.job_record.as_deref().filter(|_| it.is_for(kind)))?;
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
                entries_for(&Kind::named(kind)).any(|it| it.left_to_hook == Some(true)),
                left_to_hook,
                "{kind}"
            );
            assert_eq!(effect(&Kind::named(kind)), expected, "{kind}");
        }
    }
}
