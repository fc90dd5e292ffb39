//! Walks over a graph. None recurses, since a chain may be longer than the stack is deep.

use std::collections::{HashMap, HashSet, VecDeque};
use std::hash::Hash;

/// All that follows `start`, nearest first. It does no more work than its caller asks for.
pub fn following<N: Copy + Eq + Hash, I: Iterator<Item = N>>(
    start: N,
    next: impl Fn(N) -> I,
) -> impl Iterator<Item = N> {
    let (mut seen, mut queue) = (HashSet::new(), VecDeque::from([next(start)]));
    std::iter::from_fn(move || {
        loop {
            if let Some(node) = queue.front_mut()?.find(|node| seen.insert(*node)) {
                queue.push_back(next(node));
                return Some(node);
            }
            queue.pop_front();
        }
    })
}

/// The strongly connected components, each after all that follow it, by the path-based algorithm.
/// A plan can have cycles, since it joins the recorded edges with those of today's configuration.
pub fn components<N: Copy + Eq + Hash, I: Iterator<Item = N>>(
    starts: impl IntoIterator<Item = N>,
    next: impl Fn(N) -> I,
) -> Vec<Vec<N>> {
    let mut starts = starts.into_iter();
    let (mut found, mut open, mut boundaries) = (Vec::new(), Vec::new(), Vec::new());
    let mut place_in_open: HashMap<N, Option<usize>> = HashMap::new();
    let mut path: Vec<(usize, I)> = Vec::new();
    loop {
        let node = match path.last_mut() {
            Some((_, rest)) => rest.next(),
            None => starts.next(),
        };
        let Some(node) = node else {
            let Some((place, _)) = path.pop() else {
                return found;
            };
            if boundaries.pop_if(|last| *last == place).is_some() {
                let members = open.split_off(place);
                place_in_open.extend(members.iter().map(|member| (*member, None)));
                found.push(members);
            }
            continue;
        };
        match place_in_open.get(&node) {
            Some(Some(place)) => while boundaries.pop_if(|last| *last > *place).is_some() {},
            Some(None) => {}
            None => {
                place_in_open.insert(node, Some(open.len()));
                boundaries.push(open.len());
                path.push((open.len(), next(node)));
                open.push(node);
            }
        }
    }
}
