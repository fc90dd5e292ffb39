//! The situations that the rules are about. Left to chance most would be rare, so the seeds take
//! turns: each draws scenarios until it has its own case.

use fastrand::Rng;

use super::model::{Model, Refusal::*, Set, selects};
use super::scenario::{Kind, SERVED, Scenario};

/// How many seeds make one round. Those beyond the last case take whatever they draw first.
pub const ROUND: u64 = 32;

pub fn scenario(seed: u64) -> Scenario {
    let (rng, turn) = (&mut Rng::with_seed(seed), (seed % ROUND) as usize);
    let mut draws = (0..200_000).map(|_| Scenario::draw(seed, rng));
    let found = draws.find(|it| of(it).get(turn).is_none_or(|case| case.1));
    found.unwrap_or_else(|| panic!("seed {seed} never draws its case"))
}

/// In the order of their turns.
pub fn names() -> Vec<&'static str> {
    let any = Scenario::draw(0, &mut Rng::with_seed(0));
    of(&any).into_iter().map(|case| case.0).collect()
}

/// Every case, and whether the scenario is one. Only its first step is sure to run.
pub fn of(scenario: &Scenario) -> Vec<(&'static str, bool)> {
    let step = &scenario.steps[0];
    let model = Model::of(step);
    let (targets, owed, refusal) = (&model.targets, model.owed(), model.refusal());
    let refused = |why| refusal == Some(why);
    let live = model.all(|at, it| targets.contains(&at) && !it.terminating);
    let would_write = step.deletes && !model.is_in_doubt() && !live.is_empty();
    let writes = would_write && refusal.is_none();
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
    let has_several_owners = model.any(&(&owed - targets), |_, it| it.owners.len() > 1);
    let climbs = !owed.is_subset(&model.goes_with(&model.matches));
    let is_confined = step.delete_owners && !step.everywhere && has_cluster_scoped_controller;
    let deletes_a_gadget = model.any(&live, |_, it| it.kind == Kind::Gadget);
    let force_takes = model.any(&model.goes_with(&forcible), |at, it| {
        model.must_stay(at, it)
    });
    let is_held = writes && is_blocked(&live);
    let is_held_below = writes && !is_blocked(targets) && is_blocked(&owed);
    let calm = |name, is: bool| (name, is && !scenario.restarts);
    let restarting = |name, is: bool| (name, is && scenario.restarts);
    vec![
        // `make test` plays the first eight.
        calm("a force beside progress", forces && progresses),
        calm("several owners", clear && has_several_owners),
        calm("a top owner", clear && climbs),
        calm("a kept dependent", refused(TakesKept) && !step.continues),
        calm("a cluster-scoped delete", clear && deletes_a_gadget),
        calm("a forbidden kind selected", refused(ForbiddenSelected)),
        calm("a hidden owner", refused(HiddenOwner)),
        restarting("a restart before a force", forces && scenario.outlasts),
        restarting("a restart while something is stuck", is_held),
        calm("a clear way", clear && live.len() > 3),
        calm("a finalizer that is not permitted", is_held && step.force),
        calm("a stuck dependent", is_held_below),
        calm("an owner out of reach", writes && is_confined),
        calm("a kept owner", writes && !model.kept_owners().is_empty()),
        calm(
            "a kept object",
            clear && model.any(&model.kept, |_, it| selects(step, it)),
        ),
        calm(
            "a kept dependent that is not selected",
            refused(TakesKeptUnselected),
        ),
        calm("a protected dependent", refused(TakesProtected)),
        calm("a dependent in another namespace", refused(TakesOutsider)),
        calm(
            "a force that takes too much",
            refusal.is_none() && force_takes,
        ),
        calm(
            "a cluster-scoped kind without names",
            refused(Unqualified) && would_write,
        ),
        calm("a forbidden kind swept", writes && step.limited),
        calm("a forbidden owner", refused(ForbiddenOwner)),
    ]
}
