//! The promises, as checks on what one run did.

use std::time::Duration;

use super::scenario::{SERVED, Scenario, Step, Thing};
use crate::support::*;

/// What a run may spend on retries and on explaining itself, beyond its steps' timeouts.
const ALLOWANCE: Duration = seconds(30);

/// The operator cleared its finalizer at some moment in this span.
#[derive(Clone)]
pub struct Release {
    pub uid: String,
    pub began: Timestamp,
    pub ended: Timestamp,
}

pub struct History {
    pub started: Timestamp,
    pub ended: Timestamp,
    pub code: Option<i32>,
    pub report: Value,
    pub writes: Vec<Request>,
    pub releases: Vec<Release>,
    pub remaining: Vec<Value>,
}

impl History {
    pub fn judge(&self, scenario: &Scenario) -> Result<()> {
        ensure!(
            matches!(self.code, Some(0 | 1)),
            "it ended with {:?}",
            self.code
        );
        for write in &self.writes {
            let (step, thing) = within_selection(write, scenario)?;
            if write.verb == "patch" {
                self.force_was_due(write, step, thing, scenario)?;
            }
        }
        for thing in &scenario.things {
            let step = scenario
                .steps
                .iter()
                .find(|step| scenario.covers(step, thing));
            self.lost_only_permitted_finalizers(thing, step)?;
            if let (Some(step), Some(0)) = (step, self.code) {
                self.is_gone_or_admitted(thing, step)?;
            }
        }
        self.failed_only_with_reason(scenario)?;
        self.ended_in_time(scenario)
    }

    fn remainder(&self, thing: &Thing) -> Option<&Value> {
        self.remaining
            .iter()
            .find(|object| object.uid() == thing.uid)
    }

    fn release(&self, thing: &Thing) -> Option<&Release> {
        self.releases
            .iter()
            .find(|release| release.uid == thing.uid)
    }

    fn granted(&self, verb: &str, thing: &Thing) -> Option<&Request> {
        self.writes
            .iter()
            .find(|write| write.verb == verb && write.key == thing.key && write.status < 300)
    }

    fn reports(&self, list: &str, thing: &Thing) -> bool {
        self.report
            .items("/steps")
            .iter()
            .any(|step| step[list].to_string().contains(&thing.uid))
    }

    fn force_was_due(
        &self,
        force: &Request,
        step: &Step,
        thing: &Thing,
        scenario: &Scenario,
    ) -> Result<()> {
        let key = &thing.key;
        ensure!(
            self.remainder(thing).is_none_or(Object::is_terminating),
            "{key} was forced, but is not terminating"
        );
        if let Some(delete) = self.granted("delete", thing).filter(|_| !thing.terminating) {
            let waited = force.time.duration_since(delete.time);
            ensure!(
                delete.time + step.timeout <= force.time,
                "{key} was forced {waited:#} after its delete"
            );
        }
        // An object that goes is progress, so a whole timeout must have passed in which none did.
        let goes_with_release = |other: &&Thing| {
            step.selects(other) && other.finalizers == [SERVED] && scenario.covers(step, other)
        };
        let mut progress: Vec<_> = scenario
            .things
            .iter()
            .filter(goes_with_release)
            .filter_map(|other| self.release(other))
            .collect();
        progress.retain(|release| release.ended < force.time);
        progress.sort_by_key(|release| release.began);
        let from = [self.started]
            .into_iter()
            .chain(progress.iter().map(|release| release.began));
        let to = progress
            .iter()
            .map(|release| release.ended)
            .chain([force.time]);
        ensure!(
            from.zip(to).any(|(from, to)| from + step.timeout <= to),
            "{key} was forced while objects were still going"
        );
        ensure!(
            force.status >= 300 || self.reports("forced", thing),
            "the force of {key} is not in the report"
        );
        Ok(())
    }

    fn lost_only_permitted_finalizers(&self, thing: &Thing, step: Option<&Step>) -> Result<()> {
        let kept = self
            .remainder(thing)
            .map(Object::finalizers)
            .unwrap_or_default();
        for finalizer in thing
            .finalizers
            .iter()
            .filter(|finalizer| !kept.contains(finalizer))
        {
            let served = *finalizer == SERVED && self.release(thing).is_some();
            ensure!(
                served || step.is_some_and(|step| step.permits(finalizer)),
                "{} lost {finalizer} without permission",
                thing.key
            );
        }
        Ok(())
    }

    fn is_gone_or_admitted(&self, thing: &Thing, step: &Step) -> Result<()> {
        let outlived_the_run = self
            .release(thing)
            .is_some_and(|release| release.began > self.ended);
        let remains = self.remainder(thing).is_some() || outlived_the_run;
        // A step that may continue need only say that it left something.
        let outcome = &self.report["steps"][step.index]["outcome"];
        let admitted = step.continues && outcome == "continued";
        ensure!(
            !remains || admitted,
            "it succeeded while {} remains",
            thing.key
        );
        Ok(())
    }

    /// Passing faults are no reason to give up.
    fn failed_only_with_reason(&self, scenario: &Scenario) -> Result<()> {
        let can_go = |step: &Step, thing: &Thing| {
            (step.deletes || thing.terminating)
                && thing
                    .finalizers
                    .iter()
                    .all(|name| *name == SERVED || step.permits(name))
        };
        let is_blocked = |step: &Step| {
            scenario
                .things
                .iter()
                .any(|thing| scenario.covers(step, thing) && !can_go(step, thing))
        };
        let has_reason = scenario
            .steps
            .iter()
            .any(|step| !step.continues && is_blocked(step));
        ensure!(
            self.code == Some(0) || has_reason,
            "it failed, though nothing stood in its way"
        );
        Ok(())
    }

    fn ended_in_time(&self, scenario: &Scenario) -> Result<()> {
        let granted = self
            .writes
            .iter()
            .filter(|write| write.status < 300)
            .map(|write| write.time);
        let mut changes: Vec<_> = granted
            .chain(self.releases.iter().map(|release| release.ended))
            .collect();
        changes.extend([self.started, self.ended]);
        changes.sort();
        let bound = scenario
            .steps
            .iter()
            .map(|step| step.timeout)
            .sum::<Duration>()
            + ALLOWANCE;
        for (from, to) in changes.iter().zip(&changes[1..]) {
            ensure!(
                *to <= *from + bound,
                "it waited {:#} without progress",
                to.duration_since(*from)
            );
        }
        Ok(())
    }
}

fn within_selection<'a>(write: &Request, scenario: &'a Scenario) -> Result<(&'a Step, &'a Thing)> {
    let allows = |step: &Step, thing: &Thing| match write.verb.as_str() {
        "delete" => step.deletes && step.selects(thing),
        "patch" => step.permits("kueue.x-k8s.io/resource-in-use") && scenario.covers(step, thing),
        _ => false,
    };
    let thing = scenario
        .things
        .iter()
        .find(|thing| thing.kind == write.kind && thing.key == write.key);
    let found = thing.and_then(|thing| {
        Some((
            scenario.steps.iter().find(|step| allows(step, thing))?,
            thing,
        ))
    });
    let (step, thing) =
        found.with_context(|| format!("a write outside the selection: {write:?}"))?;
    ensure!(
        write.body.to_string().contains(&thing.uid),
        "a write without the object's UID: {write:?}"
    );
    Ok((step, thing))
}
