//! Runs a plan's steps in order.

use std::time::Duration;

use tokio::time::{Instant, timeout};
use tokio_util::sync::CancellationToken;

use super::context::Context;
use super::ending::{Failure, end};
use super::prepare::prepare;
use super::repair::restore_abandoned;
use super::stages::{Preparation, Stage, stages};
use super::{Event, clean, job, last_stage, step};
use crate::cluster::Writer;
use crate::decide::{Facts, Memory, StepError};
use crate::plan::extras::PlanExtras;
use crate::plan::left_behind::ReportExtras;
use crate::plan::policy::OnFailure;
use crate::plan::step::{Action, Plan};

const RECOVERY_PATIENCE: Duration = Duration::from_secs(10);

/// What ends a run early.
#[derive(Clone, Copy)]
pub struct Limits<'a> {
    pub stop: &'a CancellationToken,
    pub began: Instant,
    pub deadline: Duration,
}

/// Runs the plan. However it ends, `memory` then holds what a retry needs.
pub async fn execute(
    writer: Writer<'_>,
    plan: &Plan,
    memory: &mut Memory,
    limits: Limits<'_>,
    events: &(dyn Fn(Event) + Sync),
) -> Result<(), Box<Failure>> {
    let (extras, mut unreported) = (PlanExtras::default(), ReportExtras::default());
    execute_with(
        writer,
        (plan, &extras),
        memory,
        &mut unreported,
        limits,
        events,
    )
    .await
}

/// However it ends, `remains` then holds what was found to be left.
pub(crate) async fn execute_with(
    writer: Writer<'_>,
    (plan, extras): (&Plan, &PlanExtras),
    memory: &mut Memory,
    remains: &mut ReportExtras,
    limits: Limits<'_>,
    events: &(dyn Fn(Event) + Sync),
) -> Result<(), Box<Failure>> {
    let Limits {
        stop,
        began,
        deadline,
    } = limits;
    let cx = Context {
        writer,
        events,
        stop,
        began,
        deadline,
        guarded: plan.drain.as_ref().map(|it| &it.release),
        resource_id: extras.resource_id.as_deref(),
    };
    let policies = plan
        .steps
        .iter()
        .map(|step| &step.policy)
        .chain(plan.drain.iter().map(|it| &it.policy));
    let patience = policies
        .map(|policy| policy.timeout)
        .next()
        .unwrap_or_default();
    let run = async {
        let prepared = cx
            .bounded(prepare(writer.cluster(), plan, memory.clone(), patience))
            .await;
        let facts = prepared.map_err(|halt| {
            Box::new(Failure {
                step: "prepare".into(),
                error: halt.into(),
            })
        })?;
        let mut run = Run {
            cx,
            plan,
            extras,
            facts,
        };
        let outcome = run.all(remains).await;
        *memory = run.facts.memory;
        outcome
    };
    tokio::join!(
        cx.bounded(timeout(RECOVERY_PATIENCE, restore_abandoned(cx))),
        run
    )
    .1
}

struct Run<'a> {
    cx: Context<'a>,
    plan: &'a Plan,
    extras: &'a PlanExtras,
    facts: Facts,
}

impl Run<'_> {
    async fn all(&mut self, remains: &mut ReportExtras) -> Result<(), Box<Failure>> {
        let mut has_given_up = false;
        for stage in stages(self.plan) {
            let started = || Event::StepStarted {
                name: stage.name(),
                action: stage.action(),
            };
            let is_check = matches!(stage, Stage::CheckUninstall(_));
            if !is_check {
                self.cx.emit(started());
            }
            let outcome = self.stage(&stage).await;
            let mut on_failure = stage.policy().on_failure;
            if is_check {
                match outcome {
                    Ok(()) => continue,
                    // To continue would be to let Helm delete it.
                    Err(StepError::Protected(_)) => on_failure = OnFailure::Fail,
                    Err(_) => {}
                }
                self.cx.emit(started());
            }
            has_given_up |= outcome.is_err();
            end(self.cx, &stage.name(), outcome, on_failure)?;
        }
        if let Some(guard) = &self.plan.drain {
            remains.left_behind =
                Box::pin(last_stage::run(self.cx, guard, &self.facts, has_given_up)).await?;
        }
        match &self.extras.cleaning {
            Some(cleaning) => Box::pin(clean::run(self.cx, cleaning, remains)).await,
            None => Ok(()),
        }
    }

    async fn stage(&mut self, stage: &Stage<'_>) -> Result<(), StepError> {
        let mut preparation = Preparation {
            cluster: self.cx.writer.cluster(),
            plan: self.plan,
            extras: self.extras,
            facts: &self.facts,
            patience: stage.policy().timeout,
            warnings: Vec::new(),
        };
        let step = self.cx.bounded(preparation.of(stage)).await??;
        preparation
            .warnings
            .into_iter()
            .for_each(|it| self.cx.warn(it));
        let Some(step) = step else { return Ok(()) };
        if let Action::Job(job) = &step.action {
            return Box::pin(job::run(self.cx, &step, job)).await;
        }
        let (unfinished, outcome) = Box::pin(step::run(self.cx, &step, &self.facts)).await;
        self.facts
            .memory
            .note_unfinished(step.key.as_ref(), unfinished);
        outcome?;
        let Some(patch) = stage.follow_up(&self.facts) else {
            return Ok(());
        };
        match Box::pin(step::run(self.cx, &patch, &self.facts)).await.1 {
            Err(halt @ StepError::Halted(_)) => return Err(halt),
            Err(error) => self.cx.warn(format!(
                "could not {}, so the uninstall may hang on them: {error}",
                patch.name
            )),
            Ok(()) => {}
        }
        Ok(())
    }
}
