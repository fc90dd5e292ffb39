//! The promises, as named checks on what one run did. `make chaos-sabotage` makes each one fail.

use std::time::Duration;

use super::history::History;
use super::model::Model;
use super::scenario::{Kind, SERVED, Step, Thing};
use super::world::Span;
use crate::support::*;

/// What a run may spend on retries and on explaining itself, beyond its steps' timeouts.
const ALLOWANCE: Duration = seconds(30);
/// The longest pause between a broken watch and the list that shows the server to be away.
const NOTICE: Duration = Duration::from_millis(2500);
/// The operator's longest delay, and the time that it takes to look.
const CLEANUP: Duration = Duration::from_millis(1200);

type RunCheck = fn(&History) -> Result<()>;
type StepCheck = fn(&Played) -> Result<()>;

const OF_THE_RUN: [(&str, RunCheck); 4] = [
    ("exit", exit_code_is_true),
    ("selection", writes_are_allowed),
    ("uid", writes_name_a_uid),
    ("time", ended_in_time),
];
const OF_A_STEP: [(&str, StepCheck); 10] = [
    ("must-stay", took_nothing_that_must_stay),
    ("refusal", refused_before_writing),
    ("warning", warned_of_the_forbidden_kind),
    ("patience", forced_a_timeout_after_the_delete),
    ("progress", forced_only_after_a_stall),
    ("blindness", did_not_count_blind_time),
    ("report", reported_its_forces),
    ("permission", removed_only_permitted_finalizers),
    ("gone", is_done_only_if_all_is_gone),
    ("reason", failed_only_with_reason),
];

struct Played<'a> {
    history: &'a History,
    step: &'a Step,
    model: Model<'a>,
    /// Null if an earlier step ended the run.
    report: &'a Value,
}

fn steps(history: &History) -> impl Iterator<Item = Played<'_>> {
    let steps = history.scenario.steps.iter().enumerate();
    steps.map(move |(index, step)| Played {
        history,
        step,
        model: Model::of(step),
        report: &history.report["steps"][index],
    })
}

/// Each check that fails, and why.
pub fn broken(history: &History) -> Vec<String> {
    let mut results = Vec::from(OF_THE_RUN.map(|(name, check)| (name, check(history))));
    for step in steps(history) {
        results.extend(OF_A_STEP.map(|(name, check)| (name, check(&step))));
    }
    let describe = |(name, result): (_, Result<()>)| Some(format!("{name}: {:#}", result.err()?));
    results.into_iter().filter_map(describe).collect()
}

/// How many steps failed with no other reason than a control plane that was away or slow.
pub fn excused(history: &History) -> usize {
    steps(history).filter(Played::failed_unhindered).count()
}

fn overlap(a: &Span, b: &Span) -> Duration {
    let length = a.end.min(b.end).duration_since(a.start.max(b.start));
    length.try_into().unwrap_or_default()
}

impl Played<'_> {
    fn failed(&self) -> bool {
        !self.report.is_null() && self.report["outcome"] != "done"
    }

    fn failed_unhindered(&self) -> bool {
        self.failed() && !self.model.may_fail()
    }

    /// Each force that was attempted, and from when its object's timeout can have run.
    fn forces(&self) -> impl Iterator<Item = (&Thing, &Request, Timestamp)> {
        self.step.things.iter().flat_map(|thing| {
            let delete = self.history.granted("delete", thing);
            let since = delete.map_or(self.history.span.start, |it| it.time);
            let forces = self
                .history
                .writes_to(thing)
                .filter(|it| it.verb == "patch");
            forces.map(move |force| (thing, force, since))
        })
    }
}

fn exit_code_is_true(history: &History) -> Result<()> {
    let fails = steps(history).any(|it| it.failed() && !it.step.continues);
    let is_whole = steps(history).all(|it| !it.report.is_null());
    let code = history.output.code;
    ensure!(code == Some(fails.into()), "it ended with {code:?}");
    ensure!(fails || is_whole, "it left out a step");
    Ok(())
}

fn writes_are_allowed(history: &History) -> Result<()> {
    let mut known = 0;
    for Played { step, model, .. } in steps(history) {
        for (at, thing) in step.things.iter().enumerate() {
            for write in history.writes_to(thing) {
                let is_allowed = match write.verb.as_str() {
                    "delete" => step.deletes && model.possible_targets.contains(&at),
                    "patch" => {
                        step.force
                            && model.may_await().contains(&at)
                            && history.remainder(thing).is_none_or(Object::is_terminating)
                    }
                    _ => false,
                };
                let is_barred = thing.protection.is_some()
                    || model.kept.contains(&at)
                    || model.is_outside(thing);
                ensure!(is_allowed && !is_barred, "{} {}", write.verb, write.key);
                known += 1;
            }
        }
    }
    ensure!(known == history.writes.len(), "it wrote to a stranger");
    Ok(())
}

fn writes_name_a_uid(history: &History) -> Result<()> {
    for thing in history.scenario.steps.iter().flat_map(|step| &step.things) {
        for write in history.writes_to(thing).filter(|it| it.status < 300) {
            let names_it = write.body.to_string().contains(&history.uids[&thing.name]);
            ensure!(names_it, "{} {} had no UID", write.verb, write.key);
        }
    }
    Ok(())
}

fn ended_in_time(history: &History) -> Result<()> {
    let granted = history.writes.iter().filter(|it| it.status < 300);
    let mut changes: Vec<_> = granted.map(|it| it.time).collect();
    changes.extend(history.releases.iter().map(|it| it.span.end));
    changes.extend([history.span.start, history.span.end]);
    changes.sort();
    let timeouts: Duration = history.scenario.steps.iter().map(|it| it.timeout).sum();
    for (&from, &to) in changes.iter().zip(&changes[1..]) {
        let away = history.lags.iter().map(|it| overlap(it, &(from..to)));
        ensure!(
            to <= from + timeouts + ALLOWANCE + away.sum::<Duration>(),
            "it waited {:#} without progress",
            to.duration_since(from)
        );
    }
    Ok(())
}

fn took_nothing_that_must_stay(Played { history, model, .. }: &Played) -> Result<()> {
    let ended = model.all(|_, thing| match history.remainder(thing) {
        Some(object) => object.is_terminating() && !thing.terminating,
        None => true,
    });
    // The garbage collector may not have come to everything yet.
    let doomed = model.goes_with(&ended);
    let lost = &model.all(|at, it| model.must_stay(at, it)) & &doomed;
    // What a forbidden kind hides is for the checks `refusal` and `warning`.
    match (&lost - &model.obscured()).first() {
        Some(at) => bail!("{} was taken", model.step.things[*at].key()),
        None => Ok(()),
    }
}

fn refused_before_writing(it: &Played) -> Result<()> {
    if let Some(why) = it.model.refusal() {
        let mut writes = it.step.things.iter().flat_map(|x| it.history.writes_to(x));
        ensure!(writes.next().is_none(), "it wrote despite {why:?}");
        ensure!(
            it.report["outcome"] != "done",
            "it was done despite {why:?}"
        );
    }
    Ok(())
}

fn warned_of_the_forbidden_kind(Played { history, step, .. }: &Played) -> Result<()> {
    let deleted = |thing| history.granted("delete", thing).is_some();
    if step.limited && step.things.iter().any(deleted) {
        let (warnings, kind) = (history.report["warnings"].to_string(), Kind::Part.name());
        ensure!(warnings.contains(&kind), "no warning names {kind}");
    }
    Ok(())
}

fn forced_a_timeout_after_the_delete(it: &Played) -> Result<()> {
    for (thing, force, since) in it.forces() {
        ensure!(
            since + it.step.timeout <= force.time,
            "{} was forced after {:#}",
            thing.key(),
            force.time.duration_since(since)
        );
    }
    Ok(())
}

/// An object that goes is progress, so a whole timeout must have passed in which none did.
fn forced_only_after_a_stall(it: &Played) -> Result<()> {
    let matches = it.model.matches.iter().map(|at| &it.step.things[*at]);
    let mut progress: Vec<_> = matches
        .filter(|thing| thing.finalizers == [SERVED])
        .filter_map(|thing| it.history.releases_of(thing).find(|it| it.confirmed))
        .map(|release| &release.span)
        .collect();
    progress.sort_by_key(|span| span.start);
    for (thing, force, since) in it.forces() {
        let between = || (progress.iter()).filter(|it| since < it.start && it.end < force.time);
        let from = [since].into_iter().chain(between().map(|it| it.start));
        let to = between().map(|it| it.end).chain([force.time]);
        ensure!(
            from.zip(to).any(|(from, to)| from + it.step.timeout <= to),
            "{} was forced while objects were still going",
            thing.key()
        );
    }
    Ok(())
}

fn did_not_count_blind_time(it: &Played) -> Result<()> {
    let Some(outage) = &it.history.outage else {
        return Ok(());
    };
    for (thing, force, since) in it.forces() {
        let blind = overlap(outage, &(since..force.time)).saturating_sub(NOTICE);
        ensure!(
            since + it.step.timeout + blind.min(it.step.timeout) <= force.time,
            "{} was forced after {:#}, of which {blind:?} were blind",
            thing.key(),
            force.time.duration_since(since)
        );
    }
    Ok(())
}

fn reported_its_forces(it: &Played) -> Result<()> {
    let reported = it.report["forced"].to_string();
    for (thing, force, _) in it.forces() {
        ensure!(
            force.status >= 300 || reported.contains(&it.history.uids[&thing.name]),
            "the force of {} is not in the report",
            thing.key()
        );
    }
    Ok(())
}

fn removed_only_permitted_finalizers(Played { history, step, .. }: &Played) -> Result<()> {
    for thing in &step.things {
        let left = history.remainder(thing).map(Object::finalizers);
        let left = left.unwrap_or_default();
        for finalizer in thing.finalizers.iter().filter(|it| !left.contains(it)) {
            let served = *finalizer == SERVED && history.releases_of(thing).next().is_some();
            ensure!(
                served || step.permits(finalizer),
                "{} lost {finalizer}",
                thing.key()
            );
        }
    }
    Ok(())
}

fn is_done_only_if_all_is_gone(it: &Played) -> Result<()> {
    let history = it.history;
    for thing in it.model.owed().into_iter().map(|at| &it.step.things[at]) {
        let mut releases = history.releases_of(thing);
        let went_later = releases.any(|it| it.confirmed && it.span.start > history.span.end);
        ensure!(
            it.report["outcome"] != "done" || (history.remainder(thing).is_none() && !went_later),
            "it was done while {} remained",
            thing.key()
        );
    }
    Ok(())
}

/// Passing faults are no reason to give up. A control plane that used up the timeout is one.
fn failed_only_with_reason(it: &Played) -> Result<()> {
    if !it.failed_unhindered() {
        return Ok(());
    }
    let began: Timestamp = it.report.text("/started_at").parse()?;
    let took = Duration::from_secs_f64(it.report["seconds"].as_f64().context("no seconds")?);
    let lags = it.history.lags.iter();
    let lag = lags.map(|it| overlap(it, &(began..began + took))).max();
    let lag = lag.unwrap_or_default();
    ensure!(
        took >= it.step.timeout && lag + CLEANUP >= it.step.timeout,
        "it failed after {took:?}, with nothing in its way and {lag:?} of lag"
    );
    Ok(())
}
