//! Runs a plan's steps in order.

use std::sync::Mutex;
use std::time::Duration;

use tokio::time::{Instant, timeout};
use tokio_util::sync::CancellationToken;

use super::context::{Context, Findings};
use super::ending::{Failure, end};
use super::look_ahead::{self, look_ahead};
use super::prepare::prepare;
use super::repair::restore_leftovers;
use super::stages::{Preparation, Stage, stages};
use super::{Event, abandon, clean, cloud_ids, job, last_stage, step, throttling};
use crate::cluster::{Trouble, Writer};
use crate::decide::bounds::Bounds;
use crate::decide::{Facts, Memory, StepError};
use crate::lock::locked;
use crate::observe::nodes;
use crate::plan::extras::PlanExtras;
use crate::plan::left_behind::ReportExtras;
use crate::plan::policy::OnFailure;
use crate::plan::retry::Needs;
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
    let (extras, mut unreported) = (PlanExtras::default(), Remains::default());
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

/// What a run found, however it ended.
#[derive(Default)]
pub(crate) struct Remains {
    pub extras: ReportExtras,
    /// What a retry needs.
    pub needs: Needs,
}

pub(crate) async fn execute_with(
    writer: Writer<'_>,
    (plan, extras): (&Plan, &PlanExtras),
    memory: &mut Memory,
    remains: &mut Remains,
    limits: Limits<'_>,
    events: &(dyn Fn(Event) + Sync),
) -> Result<(), Box<Failure>> {
    let findings = &Mutex::default();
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
        abandons: extras.abandons,
        findings,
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
            .bounded(prepare(
                writer.cluster(),
                plan,
                memory.clone(),
                cx.patience(patience),
            ))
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
            stages_passed: 0,
        };
        let outcome = run.all(&mut remains.extras).await;
        Box::pin(run.conclude(outcome.as_ref().err().map(|it| &it.error), remains)).await;
        *memory = run.facts.memory;
        outcome
    };
    let recover = async {
        if !cx.abandons {
            let _ = cx
                .bounded(timeout(RECOVERY_PATIENCE, restore_leftovers(cx)))
                .await;
        }
    };
    let outcome = tokio::join!(recover, run).1;
    throttling::warn_if_throttled(cx);
    outcome
}

struct Run<'a> {
    cx: Context<'a>,
    plan: &'a Plan,
    extras: &'a PlanExtras,
    facts: Facts,
    stages_passed: usize,
}

impl Run<'_> {
    async fn all(&mut self, remains: &mut ReportExtras) -> Result<(), Box<Failure>> {
        let mut has_given_up = false;
        let cleaning = self.extras.cleaning.as_ref();
        if self.cx.abandons {
            Box::pin(abandon::switch_off_dead_webhooks(self.cx, cleaning)).await?;
        }
        let stages = stages(self.plan);
        for (index, stage) in stages.iter().enumerate() {
            self.stages_passed = index;
            let started = || Event::StepStarted {
                name: stage.name(),
                action: stage.action(),
            };
            let is_check = matches!(stage, Stage::CheckUninstall(_));
            if !is_check {
                self.cx.emit(started());
            }
            let outcome = self.stage(stage).await;
            let mut on_failure = stage.policy().on_failure;
            if is_check {
                match outcome {
                    Ok(()) => continue,
                    // To continue would be to let Helm delete it.
                    Err(StepError::Protected(_)) => on_failure = OnFailure::Fail,
                    // That is no consent to an uninstall that nobody has checked.
                    Err(_) if self.cx.abandons => on_failure = OnFailure::Fail,
                    Err(_) => {}
                }
                self.cx.emit(started());
            }
            has_given_up |= outcome.is_err();
            end(self.cx, &stage.name(), outcome, on_failure)?;
        }
        self.stages_passed = stages.len();
        let mut releases = Vec::new();
        if let Some(guard) = &self.plan.drain {
            releases.push(guard.release.clone());
            remains.left_behind =
                Box::pin(last_stage::run(self.cx, guard, &self.facts, has_given_up)).await?;
        }
        if let Some(cleaning) = cleaning {
            releases = Box::pin(clean::run(self.cx, cleaning, remains)).await?;
        }
        if self.cx.abandons && !releases.is_empty() {
            let kept = std::mem::take(&mut locked(self.cx.findings).kept);
            let bounds = Bounds::new(kept, cleaning, &remains.left_behind);
            Box::pin(abandon::clear_the_way(self.cx, &releases, &bounds)).await?;
        }
        Ok(())
    }

    /// Names what the steps gave up on and, after a failure, what lies ahead.
    async fn conclude(&self, error: Option<&StepError>, remains: &mut Remains) {
        let Findings {
            mut foresight,
            mut abandoned,
            ..
        } = std::mem::take(&mut *locked(self.cx.findings));
        let (cx, cluster) = (self.cx, self.cx.writer.cluster());
        let _ = cx.bounded(cloud_ids::add_to(cluster, &mut abandoned)).await;
        remains.extras.left_behind.append(&mut abandoned);
        let Some(error) = error.filter(|it| !matches!(it, StepError::Halted(_))) else {
            return;
        };
        let stages = &stages(self.plan)[self.stages_passed..];
        foresight.note_error(error);
        let was_checking = matches!(stages.first(), Some(Stage::CheckUninstall(_)));
        let preparation = Preparation {
            cluster,
            plan: self.plan,
            extras: self.extras,
            facts: &self.facts,
            patience: Duration::ZERO,
            warnings: Vec::new(),
        };
        // A cluster that does not answer would only make the failure later.
        if !error
            .api_error()
            .is_some_and(|it| *it.trouble() == Trouble::NoAnswer)
        {
            let _ = cx
                .bounded(timeout(
                    look_ahead::PATIENCE,
                    Box::pin(look_ahead(preparation, stages, &mut foresight)),
                ))
                .await;
            foresight.needs.is_final = was_checking
                && (matches!(error, StepError::Protected(_))
                    || foresight.needs.to_abandon
                    || cx.abandons);
            (remains.extras.foreseen, remains.needs) = (foresight.foreseen, foresight.needs);
        }
    }

    async fn stage(&mut self, stage: &Stage<'_>) -> Result<(), StepError> {
        let mut preparation = Preparation {
            cluster: self.cx.writer.cluster(),
            plan: self.plan,
            extras: self.extras,
            facts: &self.facts,
            patience: self.cx.patience(stage.policy().timeout),
            warnings: Vec::new(),
        };
        let step = self.cx.bounded(preparation.of(stage)).await??;
        preparation
            .warnings
            .into_iter()
            .for_each(|it| self.cx.warn(it));
        let Some(step) = step else { return Ok(()) };
        if let Action::Job(job) = &step.action {
            if self.cx.abandons
                && let Ok(Ok(nodes)) = self.cx.bounded(nodes::read(&self.cx.writer)).await
                && nodes.are_all_dead()
            {
                return Err(StepError::Job("no node is Ready, so it was not run".into()));
            }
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
