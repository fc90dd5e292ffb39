//! Finds the objects that a `refers_to` may name.

use super::{Matcher, Snapshot, Verdict};
use crate::config::Selection;
use crate::report::KeptReason;
use crate::rules::Undecided;
use crate::rules::facts::{Referent, Referents};
use crate::rules::memory::{LONGEST_LIST, Names};
use crate::rules::undecided::require;

/// `matcher` looks at `target`, and `earlier` is what that was seen to select before.
pub fn referents(
    target: &Selection,
    matcher: &Matcher<'_>,
    snapshot: &Snapshot,
    earlier: Option<&Names>,
) -> Result<Referents, Undecided> {
    require(&snapshot.coverage, &matcher.required)?;
    super::descendants::refuse_unread_owners(matcher, snapshot)?;
    let mut referents = Referents {
        namespaced: matcher.required.iter().any(|(kind, _)| kind.namespaced),
        ..Referents::default()
    };
    for observed in snapshot.iter() {
        let id = &observed.object.id;
        let key = (
            id.namespace.as_deref().map(String::from),
            id.name.to_string(),
        );
        referents.existing.entry(key).or_default().push(Referent {
            kind: id.kind.kind.clone(),
            selected: matches!(
                observed.mark.verdict,
                Verdict::Selected { .. } | Verdict::Kept(KeptReason::KeepFilter)
            ),
        });
    }
    let kinds = target
        .kinds
        .iter()
        .flatten()
        .filter_map(|it| snapshot.coverage.served.resolve(it).ok());
    let is_left_alone =
        matcher.required.is_empty() && kinds.flatten().any(|kind| target.leaves_alone(&kind));
    if target.labels.is_some() || target.fields.is_some() || is_left_alone {
        let existing = referents.existing.iter();
        let selected = existing
            .filter(|(_, found)| found.iter().any(|it| it.selected))
            .map(|(key, _)| key);
        let gone = earlier
            .into_iter()
            .flatten()
            .filter(|key| !is_left_alone && !referents.existing.contains_key(key));
        referents.ever_selected = Some(selected.chain(gone.take(LONGEST_LIST)).cloned().collect());
    }
    Ok(referents)
}
