//! The facts about one run, from the audit log, the operators, the final state and the report.

use std::fmt;

use super::model::Ids;
use super::operators::Releases;
use super::scenario::{Id, Scenario};
use crate::support::*;

pub struct History {
    pub scenario: Scenario,
    pub output: Output,
    /// Null if there is none.
    pub report: Value,
    /// The run's own, granted or not.
    pub writes: Vec<Request>,
    pub releases: Releases,
    /// What exists when the run has ended.
    pub remaining: Ids,
    pub terminating: Ids,
    /// The Deployments of the operators that no longer work.
    pub stopped: Ids,
}

impl History {
    pub fn succeeded(&self) -> bool {
        self.output.code == Some(0)
    }

    /// A write to a pod or a ReplicaSet counts as one to its workload.
    pub fn target(&self, write: &Request) -> Option<Id> {
        self.scenario.named(write.key.rsplit('/').next()?)
    }

    /// Whether it is gone, is going, or is only waiting for the garbage collector.
    pub fn is_lost(&self, id: Id) -> bool {
        let owners = &self.scenario.things[id].owners;
        !self.remaining.contains(&id)
            || self.terminating.contains(&id)
            || (!owners.is_empty() && owners.iter().all(|it| self.is_lost(*it)))
    }

    pub fn left_behind(&self) -> Ids {
        let entries = self.report.items("/left_behind").iter();
        let objects = entries.flat_map(|entry| entry.items("/objects"));
        let thing = |it: &Value| self.scenario.named(it.text("/object/name"));
        objects.filter_map(thing).collect()
    }

    pub fn counts(&self) -> [(&'static str, usize); 6] {
        [
            ("runs that succeeded", self.succeeded().into()),
            ("runs that failed", (!self.succeeded()).into()),
            ("objects", self.scenario.things.len()),
            ("writes", self.writes.len()),
            ("operators that were stopped", self.stopped.len()),
            ("objects named as left behind", self.left_behind().len()),
        ]
    }
}

impl fmt::Display for History {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.scenario)?;
        for it in &self.writes {
            writeln!(f, "{} {} {} {}", it.time, it.verb, it.key, it.status)?;
        }
        write!(f, "{}", self.output)
    }
}
