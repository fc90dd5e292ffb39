//! What is known about deleting the objects of particular kinds.

use std::sync::LazyLock;

use serde::Deserialize;

use super::kinds::Kind;
use super::names::{Glob, any_matches};

/// The header of `data/kinds.yaml` describes the fields.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Entry {
    kinds: Vec<Glob>,
    pub controller: String,
    #[serde(default)]
    pub left_to_hook: bool,
    pub out_of_bounds: Option<String>,
    pub job_record: Option<String>,
    #[serde(rename = "source")]
    _source: String,
}

static ENTRIES: LazyLock<Vec<Entry>> = LazyLock::new(|| {
    serde_saphyr::from_str(include_str!("data/kinds.yaml")).expect("the catalog is tested")
});

/// The entries for a kind, given as `plural.group`.
pub(crate) fn entries_for(kind: &str) -> impl Iterator<Item = &'static Entry> {
    ENTRIES.iter().filter(|it| any_matches(&it.kinds, kind))
}

/// The controller and the finalizer of a kind that stands for its owner's work.
pub(crate) fn job_record(kind: &Kind) -> Option<(&'static str, &'static str)> {
    let records = ENTRIES
        .iter()
        .filter_map(|it| Some((it, it.job_record.as_deref()?)));
    let mut matching = records.filter(|(entry, _)| {
        let mut names = entry.kinds.iter().filter_map(Glob::exact);
        names.any(|name| name.split_once('.') == Some((&kind.plural, &kind.group)))
    });
    matching
        .next()
        .map(|(entry, finalizer)| (&*entry.controller, finalizer))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_matching_entry_applies() {
        for (kind, left_to_hook, out_of_bounds) in [
            ("volumes.longhorn.io", true, false),
            ("backupvolumes.longhorn.io", true, true),
            ("machines.cluster.x-k8s.io", false, true),
            ("workloads.kueue.x-k8s.io", false, false),
            ("backups.example.com", false, false),
        ] {
            let has = |fact: fn(&Entry) -> bool| entries_for(kind).any(fact);
            assert_eq!(has(|it| it.left_to_hook), left_to_hook, "{kind}");
            assert_eq!(
                has(|it| it.out_of_bounds.is_some()),
                out_of_bounds,
                "{kind}"
            );
        }
    }

    #[test]
    fn a_job_record_is_named_in_full() {
        for entry in ENTRIES.iter().filter(|it| it.job_record.is_some()) {
            assert!(entry.kinds.iter().all(|it| it.exact().is_some()));
        }
    }
}
