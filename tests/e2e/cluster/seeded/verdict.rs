//! The promises, as named checks on what one run did. `doctored.rs` makes each one fail.

use super::history::History;
use super::model::{Ids, Model};
use super::scenario::{Id, Kind};
use crate::support::*;

type Check = fn(&History, &Model) -> Result<()>;

pub const CHECKS: [(&str, Check); 8] = [
    ("exit", fails_only_for_a_circle),
    ("circle", a_circle_fails_before_the_first_write),
    ("controller", controllers_outlive_their_objects),
    ("must-stay", took_nothing_that_must_stay),
    ("selection", took_nothing_without_a_reason),
    ("gone", left_nothing_else_that_bills),
    ("named", named_what_is_left),
    ("force", forced_nothing),
];

/// Each check that fails, and why.
pub fn broken(history: &History) -> Vec<(&'static str, String)> {
    let model = Model::of(&history.scenario);
    let judge = |(name, check): (_, Check)| Some((name, check(history, &model).err()?.to_string()));
    CHECKS.into_iter().filter_map(judge).collect()
}

fn none(model: &Model, what: &str, is_wrong: impl Fn(Id) -> bool) -> Result<()> {
    let wrong = model.all(is_wrong).into_iter();
    let names = Vec::from_iter(wrong.map(|id| model.scenario.name(id)));
    ensure!(names.is_empty(), "{what}: {}", names.join(", "));
    Ok(())
}

fn written(history: &History) -> Ids {
    let writes = history.writes.iter();
    writes.filter_map(|it| history.target(it)).collect()
}

fn fails_only_for_a_circle(history: &History, model: &Model) -> Result<()> {
    let output = history.output.text();
    let is_named = |id: &Id| output.contains(&history.scenario.name(*id));
    ensure!(
        history.succeeded() || model.circle_of_top_owners().iter().any(is_named),
        "it failed, and named nothing that is in a circle"
    );
    Ok(())
}

fn a_circle_fails_before_the_first_write(history: &History, model: &Model) -> Result<()> {
    if history.succeeded() {
        let circle = model.circle();
        return none(model, "no order exists for", |id| circle.contains(&id));
    }
    ensure!(
        history.writes.is_empty() || model.circle_of_top_owners().is_empty(),
        "it wrote, and then failed"
    );
    Ok(())
}

fn controllers_outlive_their_objects(history: &History, model: &Model) -> Result<()> {
    let has_stopped = |it: Id| history.stopped.contains(&it) || history.is_lost(it);
    none(model, "the controller stopped before", |id| {
        model.controller(id).is_some_and(has_stopped) && !history.releases.contains_key(&id)
    })?;
    // An operator may win a race with the garbage collector. The run must not start one.
    none(model, "the controller's delete began before", |id| {
        let later = model.outlived_by(id);
        let is_early = |write: &Request| {
            history.target(write).is_some_and(|it| later.contains(&it))
                && history.releases.get(&id).is_none_or(|at| write.time < *at)
        };
        history.writes.iter().any(is_early)
    })
}

fn took_nothing_that_must_stay(history: &History, model: &Model) -> Result<()> {
    let (written, stays) = (written(history), |id| model.must_stay.contains(&id));
    none(model, "written to", |id| stays(id) && written.contains(&id))?;
    none(model, "lost", |id| stays(id) && history.is_lost(id))
}

fn took_nothing_without_a_reason(history: &History, model: &Model) -> Result<()> {
    if let Some(it) = (history.writes.iter()).find(|it| history.target(it).is_none()) {
        bail!("{} of {} {}", it.verb, it.kind, it.key);
    }
    let written = written(history);
    none(model, "these held nothing up", |id| {
        !model.must_stay.contains(&id)
            && !model.may_go.contains(&id)
            && (written.contains(&id) || history.is_lost(id))
    })
}

fn left_nothing_else_that_bills(history: &History, model: &Model) -> Result<()> {
    none(model, "still there", |id| {
        let is_due = model.must_go.contains(&id) || (model.bills(id) && history.is_lost(id));
        history.succeeded() && is_due && history.remaining.contains(&id)
    })
}

fn named_what_is_left(history: &History, model: &Model) -> Result<()> {
    if !history.succeeded() {
        return Ok(());
    }
    let named = history.left_behind();
    none(model, "gone, but in left_behind", |id| {
        named.contains(&id) && !history.remaining.contains(&id)
    })?;
    // A claim and its volume are one disk.
    let disk = |id| match model.kind(id) {
        Kind::Volume { claim, .. } => claim,
        _ => id,
    };
    none(model, "not in left_behind", |id| {
        model.bills(id)
            && model.is_in_scope(id)
            && !history.is_lost(id)
            && !named.iter().any(|it| disk(*it) == disk(id))
    })
}

fn forced_nothing(history: &History, model: &Model) -> Result<()> {
    let forces = |it: &&Request| it.patches_finalizers() || it.body["gracePeriodSeconds"] == 0;
    if let Some(it) = history.writes.iter().find(forces) {
        bail!("{} of {}: {}", it.verb, it.key, it.body);
    }
    none(model, "gone without a clean-up", |id| {
        history.scenario.finalizer(id).is_some()
            && !history.remaining.contains(&id)
            && !history.releases.contains_key(&id)
    })?;
    let steps = history.report.items("/steps");
    ensure!(
        steps.iter().all(|it| it.items("/forced").is_empty())
            && history.report.items("/detached").is_empty(),
        "the report has something forced or detached"
    );
    Ok(())
}
