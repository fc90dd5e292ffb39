//! The objects that a `refers_to` may name.

use std::collections::HashMap;

use serde_json::Value;

use super::{Matcher, Snapshot, Verdict};
use crate::decide::Undecided;
use crate::decide::memory::{LONGEST_LIST, Names};
use crate::decide::undecided::require;
use crate::plan::object::Fetched;
use crate::plan::report::KeptReason;
use crate::plan::selection::{Reference, Selection};

#[derive(Default)]
pub struct Referents {
    namespaced: bool,
    /// If the other step does not select all of its kind: all that it is known to have selected.
    pub ever_selected: Option<Names>,
    /// By namespace and name.
    existing: HashMap<(Option<String>, String), Vec<Referent>>,
}

struct Referent {
    kind: String,
    /// By the other step.
    selected: bool,
}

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

impl Referents {
    /// A wait also takes a reference to something gone, which an earlier attempt may have deleted.
    /// A write does not, since the referent's labels can no longer be checked.
    pub(super) fn are_named_by(
        &self,
        object: &Fetched,
        reference: &Reference,
        writes: bool,
    ) -> bool {
        let names_one = |value: &Value| {
            let Some(name) = value.as_str().or(value["name"].as_str()) else {
                return false;
            };
            let namespace = value["namespace"]
                .as_str()
                .or(object.metadata.namespace.as_deref());
            let namespace = namespace.filter(|_| self.namespaced);
            let key = (namespace.map(String::from), name.to_owned());
            match self.existing.get(&key) {
                Some(found) => found.iter().any(|Referent { kind, selected }| {
                    *selected && value["kind"].as_str().is_none_or(|named| named == kind)
                }),
                None => {
                    let target = &reference.target;
                    !writes
                        && self
                            .ever_selected
                            .as_ref()
                            .is_none_or(|it| it.contains(&key))
                        && !target.selects_nothing()
                        && namespace.is_some() == self.namespaced
                        && target.covers_namespace(namespace)
                        && target
                            .names
                            .as_ref()
                            .is_none_or(|names| names.matches(name))
                }
            }
        };
        reference.via.find(&object.body).into_iter().any(names_one)
    }
}
