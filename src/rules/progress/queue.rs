//! The writes that a step still has to make, in order.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use std::time::Duration;

use tokio::time::Instant;

use crate::model::Uid;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Purpose {
    /// The step's own delete or patch.
    Act,
    Force,
    /// A force of only the finalizers whose controllers are dead, with no wait for a stall.
    Abandon,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Task {
    /// Owners have a lower rank, and go first so that they recreate nothing.
    pub rank: u32,
    pub uid: Uid,
    pub purpose: Purpose,
    pub failures: u8,
}

impl Task {
    pub fn new(uid: Uid, purpose: Purpose, rank: u32) -> Self {
        Self {
            rank,
            uid,
            purpose,
            failures: 0,
        }
    }
}

#[derive(Debug, Default)]
pub struct Queue {
    ready: VecDeque<Task>,
    later: BinaryHeap<Reverse<(Instant, Task)>>,
    /// The highest rank handed out so far.
    rank: u32,
}

impl Queue {
    pub fn new(mut tasks: Vec<Task>) -> Self {
        tasks.sort_by_key(|task| task.rank);
        Self {
            ready: tasks.into(),
            ..Self::default()
        }
    }

    pub fn is_empty(&self) -> bool {
        self.ready.is_empty() && self.later.is_empty()
    }

    pub fn is_forcing(&self) -> bool {
        self.ready
            .front()
            .is_some_and(|task| task.purpose != Purpose::Act)
    }

    pub fn untried(&self) -> usize {
        self.ready.len()
    }

    pub fn next_retry(&self) -> Option<Instant> {
        self.later.peek().map(|Reverse((at, _))| *at)
    }

    /// A higher rank starts only once nothing is in flight.
    pub fn pop(&mut self, now: Instant, in_flight: usize) -> Option<Task> {
        if self.next_retry().is_some_and(|at| at <= now) {
            return self.later.pop().map(|Reverse((_, task))| task);
        }
        let next = self
            .ready
            .pop_front_if(|next| next.rank <= self.rank || in_flight == 0)?;
        self.rank = next.rank;
        Some(next)
    }

    /// For a write that rests on a read, which any pause would age.
    pub fn retry_at_once(&mut self, task: Task, now: Instant) {
        self.later.push(Reverse((now, task)));
    }

    /// The first retry is at once, as after a conflict. Later ones back off, the more so the more
    /// are waiting, so that thousands of denials do not become a flood.
    pub fn retry(&mut self, mut task: Task, now: Instant) {
        let longest =
            Duration::from_secs(1).max(Duration::from_millis(10) * self.later.len() as u32);
        let pause = (Duration::from_millis(50) * ((1 << task.failures.min(12)) - 1)).min(longest);
        task.failures = task.failures.saturating_add(1);
        self.later.push(Reverse((now + pause, task)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn task(name: &str, rank: u32) -> Task {
        Task::new(Uid(name.into()), Purpose::Act, rank)
    }

    #[test]
    fn a_child_waits_until_its_owners_are_done() {
        let now = Instant::now();
        let mut queue = Queue::new(vec![task("child", 1), task("a", 0), task("b", 0)]);
        assert_eq!(queue.pop(now, 0), Some(task("a", 0)));
        assert_eq!(queue.pop(now, 1), Some(task("b", 0)));
        assert_eq!(queue.pop(now, 1), None);
        assert_eq!(queue.pop(now, 0), Some(task("child", 1)));
    }

    #[test]
    fn retries_back_off_to_a_second() {
        let (mut now, mut queue, mut task) = (Instant::now(), Queue::default(), task("a", 0));
        for milliseconds in [0, 50, 150, 350, 750, 1000, 1000] {
            queue.retry(task, now);
            now += Duration::from_millis(milliseconds);
            assert_eq!(queue.next_retry(), Some(now));
            task = queue.pop(now, 0).unwrap();
        }
    }
}
