//! The waves of `order_by = "@dependencies"`.

mod rounds;
#[cfg(test)]
mod tests;

use std::collections::HashMap;

use super::relation::Relation;
use super::{History, Included, Observed, Role, Snapshot};
use crate::model::{Manager, Uid};
use rounds::{EdgeReason, Precedence};

/// Each survey orders what is left, in waves below all that have begun. So the dependents of an
/// object that has gone still hold back the next.
pub fn order_by_dependencies(snapshot: &Snapshot, history: &History, included: &mut Included) {
    let selected = included.iter().filter(|(_, it)| it.role == Role::Selected);
    let mut objects: Vec<_> = selected.filter_map(|(uid, _)| snapshot.get(uid)).collect();
    objects.sort_by_key(|it| it.object.id.sort_key());
    let begun = (history.included.iter())
        .filter(|(uid, it)| it.is_root() && (it.committed || snapshot.get(uid).is_none()));
    let floor = begun.map(|(_, it)| it.wave).fold(0, i64::min);
    for (Observed { object, .. }, round) in objects.iter().zip(dependency_rounds(&objects)) {
        if let Some(inclusion) = included.get_mut(object.uid()) {
            inclusion.wave = match inclusion.committed || object.is_terminating() {
                true => floor,
                false => floor - 1 - round,
            };
        }
    }
    move_dependents_with_their_roots(history, included);
}

/// One that is terminating may be waiting for its root's delete, and must not hold that back.
fn move_dependents_with_their_roots(history: &History, included: &mut Included) {
    let moved = |uid: &Uid| {
        let above =
            std::iter::successors(Some(uid), |it| history.included.get(it)?.parent.as_ref())
                .take(history.included.len());
        let root = above
            .filter_map(|it| included.get(it))
            .find(|it| it.is_root())?;
        Some((uid.clone(), root.wave))
    };
    for (uid, wave) in Vec::from_iter(included.keys().filter_map(moved)) {
        included.entry(uid).and_modify(|it| it.wave = wave);
    }
}

/// The round in which each object goes, counted from 0.
pub fn dependency_rounds(objects: &[&Observed]) -> Vec<i64> {
    precedence(objects).rounds()
}

fn precedence(objects: &[&Observed]) -> Precedence {
    let (mut by_name, mut by_mark) = (HashMap::new(), HashMap::new());
    let (mut providers, mut tied) = (HashMap::<_, Vec<_>>::new(), Vec::new());
    for (index, Observed { object, mark, .. }) in objects.iter().enumerate() {
        let id = &object.id;
        by_name.insert(id.sort_key(), index);
        by_mark.extend(Manager::marks_left_by(id).into_iter().map(|it| (it, index)));
        if let Some(Relation::Ordered(relation)) = mark.relation.as_deref() {
            for provided in &relation.provides {
                providers.entry(provided).or_default().push(index);
            }
            tied.push((index, &*id.kind.kind, relation));
        }
    }
    let applier = |index: &usize| {
        let found = by_mark.get(objects[*index].object.manager.as_deref()?);
        found.copied().filter(|it| it != index)
    };
    let is_within = |inner: usize, outer: usize| {
        let mut chain = std::iter::successors(Some(inner), applier).take(objects.len());
        chain.any(|it| it == outer)
    };
    let mut order = Precedence::new(objects.len());
    for index in 0..objects.len() {
        if let Some(applier) = applier(&index) {
            order.nest(index, applier);
        }
    }
    for (index, kind, relation) in tied {
        let is_apart = |other: &&usize| !is_within(index, **other) && !is_within(**other, index);
        let named = (relation.depends_on.iter())
            .filter_map(|(namespace, name)| by_name.get(&(kind, namespace.as_deref(), &**name)));
        for other in named.filter(is_apart) {
            order.before_all_of(index, *other);
        }
        let needed = relation
            .needs
            .iter()
            .filter_map(|it| providers.get(it))
            .flatten();
        for other in needed.filter(is_apart) {
            order.before(index, *other, EdgeReason::Needs);
        }
        if relation.is_early {
            order.hasten(index);
        }
    }
    order
}
