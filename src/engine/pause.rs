//! Pauses GitOps managers before a resource's own steps.

use super::context::{Context, StepFailure, end};
use super::preparation::Preparation;
use super::survey::{RECENT, Surveyor};
use super::{clean, step};
use crate::cluster::Cluster;
use crate::config::{ActionName, Drain, Phase, Plan};
use crate::rules::clean::Derived;
use crate::rules::managers::{self, Pause};
use crate::rules::select::{History, SelectionInput};
use crate::rules::{self, Facts, PreparedStep, StepError};

/// What cannot be read is left to the drain or the clean-up, since a step may be there to mend it.
pub(super) async fn run(
    cx: Context<'_>,
    plan: &Plan,
    facts: &Facts,
) -> Result<(), Box<StepFailure>> {
    let cluster = cx.writer.cluster();
    let (found, policy) = match (&plan.cleaning, &plan.drain) {
        (Some(it), _) => (cx.bounded(clean::all_pauses(cluster, it)).await, &it.policy),
        (_, Some(it)) => (
            cx.bounded(of_drain(cluster, plan, it, facts)).await,
            &it.policy,
        ),
        _ => return Ok(()),
    };
    let derived = Derived {
        pauses: found.into_iter().flatten().flatten().collect(),
        ..Derived::default()
    };
    for step in derived.patch_steps(policy).into_iter().flatten() {
        cx.start_step(step.name.clone(), ActionName::Patch);
        let step = PreparedStep::from(step);
        let outcome = Box::pin(step::run(cx, &step, &Facts::default())).await.1;
        end(cx, &step.name, outcome, step.policy.on_failure)?;
    }
    Ok(())
}

async fn of_drain(
    cluster: &Cluster,
    plan: &Plan,
    guard: &Drain,
    facts: &Facts,
) -> Result<Vec<Vec<Pause>>, StepError> {
    let mut preparation = Preparation::new(cluster, plan, facts);
    let Some(drain) = preparation.of(&Phase::Drain(guard)).await? else {
        return Ok(Vec::new());
    };
    let (surveyor, history) = (Surveyor::new(cluster, &drain, facts), &History::default());
    let asked = surveyor.ask(RECENT, |matcher, snapshot| {
        let question = SelectionInput {
            matcher,
            history,
            before_force: false,
            only_protection: false,
        };
        managers::pauses(snapshot, &rules::survey(question, snapshot)?.included)
    });
    Ok(asked.await?.survey)
}
