//! Which of a snapshot's lists a step follows until its next survey.

use std::collections::HashSet;

use super::{History, Included, Matcher, Snapshot};
use crate::observe::{Place, Source};

/// Beyond this many, a list that holds nothing of the step is left to the surveys.
const MOST_IDLE_WATCHES: usize = 16;

/// Also notes in the history the lists that hold something of the step.
pub fn sources_to_watch(
    matcher: &Matcher<'_>,
    snapshot: &Snapshot,
    included: &Included,
    history: &mut History,
) -> Vec<Source> {
    let mut inhabited = HashSet::new();
    for id in included
        .keys()
        .filter_map(|uid| snapshot.object(uid))
        .map(|it| &it.id)
    {
        inhabited.extend(
            [id.namespace.as_deref(), None].map(|it| (&*id.kind.plural, &*id.kind.group, it)),
        );
    }
    let has_own_list = |(kind, namespace): &Place| {
        (snapshot.coverage.sources().iter())
            .any(|it| it.query.kind.is(kind) && it.query.namespace == *namespace)
    };
    let mut watched = Vec::new();
    for source in snapshot.coverage.sources() {
        let (kind, namespace) = (&source.query.kind, &source.query.namespace);
        let is_same = |place: &Place| place.0.is(kind) && place.1 == *namespace;
        let holds_some = inhabited.contains(&(&*kind.plural, &*kind.group, namespace.as_deref()));
        if holds_some && !history.lists.iter().any(is_same) {
            history.lists.push((kind.clone(), namespace.clone()));
        }
        // One list for all namespaces may have been made in place of several.
        let stands_for = |place: &Place| {
            is_same(place) || (namespace.is_none() && place.0.is(kind) && !has_own_list(place))
        };
        if holds_some
            || (matcher.required.len() <= MOST_IDLE_WATCHES
                && matcher.required.iter().any(stands_for))
        {
            watched.push(source.clone());
        }
    }
    watched
}
