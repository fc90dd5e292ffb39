//! Names for what a seed may turn out to be. They show that a range of seeds covers every rule, and
//! pick the seeds for `make test` and for a sabotaged build.

use super::model::{Model, Refusal, Set};
use super::scenario::{Kind, SERVED, Scenario};

/// `make test` plays one seed for each.
pub const MAIN: [&str; 8] = [
    "a force beside progress",
    "a dependent with several owners",
    "a top owner",
    "a kept dependent",
    "a cluster-scoped delete",
    "a forbidden kind selected",
    "a hidden owner",
    "a restart before a force",
];

/// Every case, and whether the scenario is one. Only its first step is sure to run.
pub fn of(scenario: &Scenario) -> Vec<(&'static str, bool)> {
    let step = &scenario.steps[0];
    let model = Model::of(step);
    let (targets, owed, refusal) = (&model.targets, model.owed(), model.refusal());
    let refused = |why| refusal == Some(why);
    let live = model.all(|at, it| targets.contains(&at) && !it.terminating);
    let writes = step.deletes && refusal.is_none() && !model.is_in_doubt() && !live.is_empty();
    let clear = writes && !model.may_fail();
    let forces = clear && model.any(&live, |_, it| it.is_stuck());
    let is_blocked = |set: &Set| model.any(set, |_, it| !model.can_end(it));
    let forcible = model.all(|at, it| targets.contains(&at) && it.terminating && model.can_end(it));
    let has_cluster_scoped_controller = model.any(&live, |_, it| {
        let is_gadget = |at: usize| step.things[at].kind == Kind::Gadget;
        let is_spare = |at: usize| !targets.contains(&at) && !step.things[at].terminating;
        it.kind != Kind::Gadget
            && it
                .controller
                .is_some_and(|at| is_gadget(at) && is_spare(at))
    });
    let progresses = model.any(&live, |_, it| {
        it.finalizers == [SERVED] && it.cleanup.as_millis() > 500
    });
    let calm = [
        ("a clear way", clear && live.len() > 2),
        ("a force beside progress", forces && progresses),
        (
            "a finalizer that is not permitted",
            writes && step.force && is_blocked(&live),
        ),
        (
            "a stuck dependent",
            writes && !is_blocked(targets) && is_blocked(&owed),
        ),
        (
            "a dependent with several owners",
            clear && model.any(&(&owed - targets), |_, it| it.owners.len() > 1),
        ),
        (
            "a top owner",
            clear && !owed.is_subset(&model.goes_with(&model.matches)),
        ),
        (
            "an owner out of reach",
            writes && step.delete_owners && !step.everywhere && has_cluster_scoped_controller,
        ),
        ("a kept owner", writes && !model.kept_owners().is_empty()),
        ("a kept object", clear && !model.kept.is_empty()),
        (
            "a cluster-scoped delete",
            clear && model.any(&live, |_, it| it.kind == Kind::Gadget),
        ),
        ("a forbidden kind swept", writes && step.limited),
        (
            "a force that would take too much",
            refusal.is_none()
                && model.any(&model.goes_with(&forcible), |at, it| {
                    model.must_stay(at, it)
                }),
        ),
        ("a refused delete", refusal.is_some() && !step.continues),
        (
            "a cluster-scoped kind without names",
            refused(Refusal::Unqualified),
        ),
        (
            "a forbidden kind selected",
            refused(Refusal::ForbiddenSelected),
        ),
        ("a forbidden owner", refused(Refusal::ForbiddenOwner)),
        ("a protected dependent", refused(Refusal::TakesProtected)),
        ("a kept dependent", refused(Refusal::TakesKept)),
        (
            "a dependent in another namespace",
            refused(Refusal::TakesOutsider),
        ),
        ("a hidden owner", refused(Refusal::HiddenOwner)),
    ];
    let mut cases = Vec::from(calm.map(|(name, is)| (name, is && !scenario.restarts)));
    cases.push(("a restart before a force", forces && scenario.restarts));
    cases
}

/// The seeds that are this case, in order. None if there is no such case.
pub fn seeds(case: &str) -> impl Iterator<Item = u64> {
    (0..20_000).filter(move |seed| of(&Scenario::draw(*seed)).contains(&(case, true)))
}
