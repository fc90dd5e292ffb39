//! Cases that chance alone would seldom draw. Some seeds draw again until they have theirs.

use fastrand::Rng;

use super::draw;
use super::model::Model;
use super::scenario::{Effect, Evidence, Id, Kind, Scenario};

/// Of this many seeds in a row, the first have a case each, and the rest are left to chance.
const ROUND: u64 = 20;

type Case = fn(&Model, Id) -> bool;

/// Each holds for some object of a scenario.
const CASES: [(&str, Case); 13] = [
    (
        "an installed operator that the catalog knows",
        |model, id| goes_before_an_installer(model, id, Evidence::Catalog),
    ),
    ("an installed operator known by its release", |model, id| {
        goes_before_an_installer(model, id, Evidence::Release)
    }),
    ("an installed operator known by its role", |model, id| {
        goes_before_an_installer(model, id, Evidence::Role)
    }),
    ("a circle", |model, id| model.circle().contains(&id)),
    (
        "an installer kept for something out of bounds",
        |model, id| {
            let is_spared = |it: &Id| model.bills(*it) && !model.forbidden.contains(it);
            model.effect(id) == Some(Effect::OutOfBounds)
                && model.outlived_by(id).iter().any(is_spared)
                && has_work(model)
        },
    ),
    (
        "a mounted claim that goes, within namespaces",
        |model, id| {
            let elsewhere = model.all(|it| model.bills(it) && !model.is_in_scope(it));
            model.must_go.contains(&id)
                && !model.mounters(id).is_empty()
                && !elsewhere.is_empty()
                && has_work(model)
        },
    ),
    ("an owner kept for its claim", |model, id| {
        let is_spared = |it: &Id| model.bills(*it) && !model.forbidden.contains(it);
        model.kind(id) == Kind::Claim
            && !model.scenario.arguments.deletes_data
            && model.owners(id).iter().any(is_spared)
            && has_work(model)
    }),
    ("a protected object with several owners", |model, id| {
        model.scenario.things[id].protection.is_some()
            && model.owners(id).len() > 1
            && model.owners(id).iter().all(|it| model.may_go.contains(it))
            && has_work(model)
    }),
    (
        "an owner of both an operator and its object",
        |model, id| {
            let above = |it: &Id| model.outlived_by(id).contains(it);
            model.must_go.contains(&id)
                && model.owners(id).iter().any(above)
                && model.circle().is_empty()
        },
    ),
    ("an operator whose claim goes", |model, id| {
        let mounts = |it: Id| &model.scenario.things[it].mounts;
        let frees = |it| mounts(it).iter().any(|claim| model.must_go.contains(claim));
        model.controller(id).is_some_and(frees) && model.circle().is_empty()
    }),
    ("an operator with several owners", |model, id| {
        let goes = |it: &Id| model.must_go.contains(it);
        let is_shared = |it| model.owners(it).len() > 1 && model.owners(it).iter().any(goes);
        model.controller(id).is_some_and(is_shared) && model.circle().is_empty()
    }),
    (
        "an installed operator that installs another",
        |model, id| {
            let later = |it| {
                Vec::from_iter(
                    model
                        .outlived_by(it)
                        .into_iter()
                        .filter(|it| model.must_go.contains(it)),
                )
            };
            later(id).into_iter().any(|it| !later(it).is_empty()) && has_work(model)
        },
    ),
    ("a load balancer of an installed operator", |model, id| {
        model.kind(id) == Kind::LoadBalancer && model.outlived_by(id).len() > 1 && has_work(model)
    }),
];

/// Whether the run has to delete something and succeed.
fn has_work(model: &Model) -> bool {
    !model.must_go.is_empty() && model.circle_of_top_owners().is_empty()
}

fn goes_before_an_installer(model: &Model, id: Id, evidence: Evidence) -> bool {
    (model.scenario.operator_of(id)).is_some_and(|it| it.evidence == evidence)
        && (model.outlived_by(id).iter()).any(|it| model.must_go.contains(it))
        && has_work(model)
}

fn has(scenario: &Scenario, case: Case) -> bool {
    let model = Model::of(scenario);
    scenario.ids().any(|id| case(&model, id))
}

pub fn of(scenario: &Scenario) -> impl Iterator<Item = (&'static str, bool)> {
    (CASES.into_iter()).map(|(name, case)| (name, has(scenario, case)))
}

pub fn scenario(seed: u64) -> Scenario {
    let (mut rng, wanted) = (Rng::with_seed(seed), CASES.get((seed % ROUND) as usize));
    let mut draws = (0..100_000).map(|_| draw::scenario(seed, &mut rng));
    let found = draws.find(|it| wanted.is_none_or(|(_, case)| has(it, *case)));
    found.expect("each case can be drawn")
}
