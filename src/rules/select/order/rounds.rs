//! Sorts numbered objects into rounds, by what must go before what.

use std::collections::HashMap;

/// A cycle is broken at the least of its reasons.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum EdgeReason {
    DependsOn,
    Needs,
    AppliedBy,
    /// An object goes only after its own start.
    Start,
}

/// Variants are in the order of deletion.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Urgency {
    /// Not an object, so it takes no round.
    Start,
    Early,
    BeforeEarly,
    Other,
}

/// Each object has a second node, its start, which precedes it and all that it applied.
pub struct Precedence {
    objects: usize,
    /// For each node, those that precede it.
    earlier: Vec<Vec<(usize, EdgeReason)>>,
    urgency: Vec<Urgency>,
}

impl Precedence {
    pub fn new(objects: usize) -> Self {
        let own_start = (0..objects).map(|it| vec![(objects + it, EdgeReason::Start)]);
        Self {
            objects,
            earlier: own_start.chain(vec![Vec::new(); objects]).collect(),
            urgency: [vec![Urgency::Other; objects], vec![Urgency::Start; objects]].concat(),
        }
    }

    pub fn before(&mut self, first: usize, then: usize, reason: EdgeReason) {
        self.earlier[then].push((first, reason));
    }

    pub fn nest(&mut self, inner: usize, outer: usize) {
        self.before(inner, outer, EdgeReason::AppliedBy);
        self.before(
            self.objects + outer,
            self.objects + inner,
            EdgeReason::AppliedBy,
        );
    }

    /// Also before all that is nested in `then`.
    pub fn before_all_of(&mut self, first: usize, then: usize) {
        self.before(first, self.objects + then, EdgeReason::DependsOn);
    }

    pub fn hasten(&mut self, object: usize) {
        self.urgency[object] = Urgency::Early;
    }

    /// The round in which each object goes, counted from 0.
    pub fn rounds(mut self) -> Vec<i64> {
        self.hasten_what_precedes_the_early();
        let mut left: Vec<_> = (0..self.earlier.len()).collect();
        let (mut rounds, mut round) = (vec![None; left.len()], 0);
        while let Some(&any) = left.first() {
            let is_free = |it: &&usize| self.earlier[**it].is_empty();
            let free = || left.iter().filter(is_free);
            let Some(first) = free().map(|it| self.urgency[*it]).min() else {
                self.break_a_cycle_before(any);
                continue;
            };
            for node in free().filter(|it| self.urgency[**it] == first) {
                rounds[*node] = Some(round);
            }
            round += i64::from(first != Urgency::Start);
            left.retain(|it| rounds[*it].is_none());
            for node in &left {
                self.earlier[*node].retain(|(it, _)| rounds[*it].is_none());
            }
        }
        rounds.into_iter().flatten().take(self.objects).collect()
    }

    fn hasten_what_precedes_the_early(&mut self) {
        let mut seen: Vec<_> = self
            .urgency
            .iter()
            .map(|it| *it == Urgency::Early)
            .collect();
        let mut pending: Vec<_> = (0..self.objects).filter(|it| seen[*it]).collect();
        while let Some(node) = pending.pop() {
            self.urgency[node] = self.urgency[node].min(Urgency::BeforeEarly);
            let earlier = self.earlier[node].iter().map(|it| it.0);
            pending.extend(earlier.filter(|it| !std::mem::replace(&mut seen[*it], true)));
        }
    }

    /// Every node that is left has an earlier one, so going back from any leads into a cycle.
    fn break_a_cycle_before(&mut self, mut node: usize) {
        let (mut path, mut positions) = (Vec::new(), HashMap::new());
        while !positions.contains_key(&node) {
            positions.insert(node, path.len());
            let (earlier, reason) = self.earlier[node][0];
            path.push((reason, node));
            node = earlier;
        }
        if let Some(&(_, weakest)) = path[positions[&node]..].iter().min() {
            self.earlier[weakest].remove(0);
        }
    }
}
