//! Pauses GitOps managers before a resource's own steps.

use super::context::{Context, StepFailure, end};
use super::preparation::Preparation;
use super::survey::{RECENT, Surveyor};
use super::{clean, step, write};
use crate::cluster::Cluster;
use crate::config::{ActionName, Drain, Phase, Plan};
use crate::rules::clean::Derived;
use crate::rules::managers::{self, Pause};
use crate::rules::select::{History, SelectionInput};
use crate::rules::{self, Facts, PreparedStep, StepError, undo};

/// Gives what it found. What cannot be read is left to the drain or the clean-up, since a step may
/// be there to mend it.
pub(super) async fn run(
    cx: Context<'_>,
    plan: &Plan,
    facts: &Facts,
) -> Result<Option<Derived>, Box<StepFailure>> {
    let cluster = cx.writer.cluster();
    let (found, policy) = match (&plan.cleaning, &plan.drain) {
        (Some(it), _) => (
            cx.bounded(clean::look_before_steps(cluster, it)).await,
            &it.policy,
        ),
        (_, Some(it)) => (
            cx.bounded(of_drain(cluster, plan, it, facts)).await,
            &it.policy,
        ),
        _ => return Ok(None),
    };
    let Ok(Ok(found)) = found else {
        return Ok(None);
    };
    let derived = Derived {
        pauses: found.pauses,
        without_manager: found.without_manager,
        ..Derived::default()
    };
    for step in derived.patch_steps(policy).into_iter().flatten() {
        cx.start_step(step.name.clone(), ActionName::Patch);
        let step = PreparedStep::from(step);
        let outcome = Box::pin(step::run(cx, &step, &Facts::default())).await.1;
        end(cx, &step.name, outcome, step.policy.on_failure)?;
    }
    Ok(Some(derived))
}

/// A cascade may have spared some of those that were paused.
pub(super) async fn resume_what_stays(cx: Context<'_>, paused: &Derived) {
    for Pause { object, .. } in paused.pauses.iter().flatten() {
        let edit = write::edit(cx.writer, object, |it| {
            undo::restoration(it).filter(|_| it.metadata.deletion_timestamp.is_none())
        });
        if let Ok(Err(cause)) = cx.bounded(edit).await {
            cx.warn(format!(
                "{object} may still be paused, so run `resume`: {cause}"
            ));
        }
    }
}

async fn of_drain(
    cluster: &Cluster,
    plan: &Plan,
    guard: &Drain,
    facts: &Facts,
) -> Result<Derived, StepError> {
    let mut preparation = Preparation::new(cluster, plan, facts);
    let Some(drain) = preparation.of(&Phase::Drain(guard)).await? else {
        return Ok(Derived::default());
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
    Ok(Derived {
        pauses: asked.await?.survey,
        ..Derived::default()
    })
}
