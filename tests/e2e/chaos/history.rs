//! The facts about one run, from the audit log, the final state and the report.

use std::collections::BTreeMap;
use std::fmt;

use super::scenario::{Scenario, Thing};
use super::world::Span;
use crate::support::*;

/// By name.
pub type Uids = BTreeMap<String, String>;

/// The operator cleared its finalizer at some moment in this span, or may have.
#[derive(Clone)]
pub struct Release {
    pub name: String,
    pub span: Span,
    pub confirmed: bool,
}

pub struct History {
    pub scenario: Scenario,
    pub uids: Uids,
    pub span: Span,
    /// A restart that began during the run.
    pub restart: Option<Span>,
    /// The part of it in which the API server answered nothing.
    pub outage: Option<Span>,
    pub lags: Vec<Span>,
    pub output: Output,
    pub report: Value,
    pub calls: usize,
    pub faults: Vec<Fault>,
    pub writes: Vec<Request>,
    pub releases: Vec<Release>,
    pub remaining: Vec<Value>,
}

impl History {
    pub fn remainder(&self, thing: &Thing) -> Option<&Value> {
        let uid = &self.uids[&thing.name];
        self.remaining.iter().find(|object| object.uid() == uid)
    }

    pub fn releases_of(&self, thing: &Thing) -> impl Iterator<Item = &Release> {
        self.releases.iter().filter(|it| it.name == thing.name)
    }

    pub fn writes_to(&self, thing: &Thing) -> impl Iterator<Item = &Request> {
        let (kind, key) = (thing.kind.name(), thing.key());
        let writes = self.writes.iter();
        writes.filter(move |it| it.kind == kind && it.key == key)
    }

    pub fn granted(&self, verb: &str, thing: &Thing) -> Option<&Request> {
        self.writes_to(thing)
            .find(|it| it.verb == verb && it.status < 300)
    }

    pub fn counts(&self) -> Vec<(&'static str, usize)> {
        let granted = |verb| {
            let writes = self.writes.iter();
            writes
                .filter(|it| it.verb == verb && it.status < 300)
                .count()
        };
        let succeeded = self.output.code == Some(0);
        let outlasted = self.report["outcome"] == "done"
            && (self.outage.as_ref()).is_some_and(|it| it.end < self.span.end);
        vec![
            ("runs that succeeded", succeeded.into()),
            ("runs that failed", (!succeeded).into()),
            ("runs that met a restart", self.restart.is_some().into()),
            ("runs that were done after a restart", outlasted.into()),
            ("objects", self.uids.len()),
            ("requests", self.calls),
            ("faults", self.faults.len()),
            ("deletes", granted("delete")),
            ("forces", granted("patch")),
        ]
    }
}

impl fmt::Display for History {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.scenario.plan())?;
        for thing in self.scenario.steps.iter().flat_map(|step| &step.things) {
            writeln!(f, "{thing:?}")?;
        }
        for it in &self.writes {
            writeln!(f, "{} {} {} {}", it.time, it.verb, it.key, it.status)?;
        }
        writeln!(f, "ran {:?}, outage {:?}", self.span, self.outage)?;
        write!(f, "{}\n{:?}", self.output, self.faults)
    }
}
