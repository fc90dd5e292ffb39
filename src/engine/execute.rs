//! Runs a plan's phases in order.

use std::sync::Mutex;
use std::time::Duration;

use jiff::Timestamp;
use teardown_support::lock::locked;
use tokio::time::{Instant, timeout};
use tokio_util::sync::CancellationToken;

use super::changes;
use super::context::{Context, StepFailure, end};
use super::look_ahead::{self, look_ahead};
use super::preparation::Preparation;
use super::prepare::prepare;
use super::repair::restore_leftovers;
use super::write_ahead::{Save, WriteAhead};
use super::{Event, Recorder, abandon, await_served, clean, job, pause, step, throttling};
use crate::api::NamespacedName;
use crate::cluster::{Trouble, Writer};
use crate::config::{Action, Drain, OnFailure, Phase, Plan, Policy};
use crate::observe::nodes;
use crate::render::upcoming;
use crate::report::Outcome;
use crate::rules::abandoning::Bounds;
use crate::rules::clean::Derived;
use crate::rules::{Facts, Memory, PreparedStep, StepError, drain};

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
    recorder: &Mutex<Recorder>,
    observer: &(dyn Fn(&Event) + Sync),
    save: Option<Save<'_>>,
) -> Result<(), Box<StepFailure>> {
    let write_ahead = save.map(|save| WriteAhead::new(recorder, save));
    let cx = Context {
        write_ahead: write_ahead.as_ref(),
        writer,
        events: &|event| {
            observer(&event);
            locked(recorder).record(event, Timestamp::now());
        },
        stop: limits.stop,
        began: limits.began,
        deadline: limits.deadline,
        guarded: plan.drain.as_ref().map(|it| &it.release),
        resource_id: plan.resource_id.as_deref(),
        run_policy: plan.run_policy,
    };
    let run = async {
        let of_steps = plan.steps.iter().map(|step| &step.policy);
        let first_policy = of_steps
            .chain(plan.drain.iter().map(|it| &it.policy))
            .next();
        let patience = cx.patience(first_policy.map_or(Duration::ZERO, |it| it.timeout));
        let facts = cx
            .bounded(prepare(writer.cluster(), plan, memory.clone(), patience))
            .await;
        let mut run = Run {
            cx,
            plan,
            recorder,
            facts: facts.map_err(|halt| StepFailure::new("prepare", halt.into()))?,
            releases: Vec::from_iter(cx.guarded.cloned()),
            has_given_up: false,
            before_steps: None,
        };
        let (phases, mut outcome) = (plan.phases(), Ok(()));
        for (index, phase) in phases.iter().enumerate() {
            outcome = Box::pin(run.phase(phase)).await;
            if let Err(failure) = &mut outcome {
                Box::pin(run.look_ahead(&phases[index..], failure)).await;
                break;
            }
        }
        *memory = run.facts.memory;
        outcome
    };
    let recover = async {
        // What an abandoning resource has switched off for good stays so for the next.
        if !cx.run_policy.clears_uninstalls {
            let _ = cx
                .bounded(timeout(RECOVERY_PATIENCE, restore_leftovers(cx)))
                .await;
        }
    };
    let outcome = tokio::join!(recover, run).1;
    let is_done = locked(recorder)
        .report
        .steps
        .iter()
        .all(|it| it.outcome == Outcome::Done);
    if outcome.is_err() || !is_done {
        let mut changed = Vec::from_iter(std::mem::take(&mut locked(recorder).changed));
        let check = timeout(RECOVERY_PATIENCE, changes::outdated(&writer, &changed));
        let outdated = cx
            .bounded(check)
            .await
            .ok()
            .and_then(Result::ok)
            .unwrap_or_default();
        changed.retain(|it| !outdated.contains(it));
        locked(recorder).report.changed = changed;
    }
    throttling::warn_if_throttled(cx);
    outcome
}

struct Run<'a> {
    cx: Context<'a>,
    plan: &'a Plan,
    recorder: &'a Mutex<Recorder>,
    facts: Facts,
    /// The releases that Helm uninstalls after this teardown.
    releases: Vec<NamespacedName>,
    /// A step has failed under `on_failure = "continue"`.
    has_given_up: bool,
    /// What the pause has found.
    before_steps: Option<Derived>,
}

impl Run<'_> {
    async fn phase(&mut self, phase: &Phase<'_>) -> Result<(), Box<StepFailure>> {
        let (cx, cleaning) = (self.cx, self.plan.cleaning.as_ref());
        match *phase {
            Phase::SwitchOffDeadWebhooks => abandon::switch_off_dead_webhooks(cx, cleaning).await,
            Phase::CheckUninstall(guard) => self.check_uninstall(phase, guard).await,
            Phase::Step(step, _) => self.step(phase, &step.policy).await,
            Phase::Drain(guard) => self.step(phase, &guard.policy).await,
            Phase::AwaitServed(guard) => {
                if let Some(paused) = self.before_steps.as_ref().filter(|_| !self.has_given_up) {
                    pause::resume_what_stays(cx, paused).await;
                }
                await_served::run(cx, guard, &self.facts, self.has_given_up).await
            }
            Phase::Pause => {
                self.before_steps = pause::run(cx, self.plan, &self.facts).await?;
                Ok(())
            }
            Phase::Clean(cleaning) => {
                self.releases = clean::run(cx, cleaning, self.before_steps.as_ref()).await?;
                Ok(())
            }
            Phase::Uninstalls if cx.run_policy.clears_uninstalls => {
                let bounds = Bounds::new(&locked(self.recorder).report, cleaning);
                if cleaning.is_some() {
                    abandon::free_namespaces(cx, &bounds).await?;
                }
                match self.releases.is_empty() {
                    true => Ok(()),
                    false => abandon::clear_the_way(cx, &self.releases, &bounds).await,
                }
            }
            Phase::Uninstalls => Ok(()),
        }
    }

    /// It appears among the steps only if it fails.
    async fn check_uninstall(
        &mut self,
        phase: &Phase<'_>,
        guard: &Drain,
    ) -> Result<(), Box<StepFailure>> {
        let Err(error) = self.prepare(phase, &guard.policy).await else {
            return Ok(());
        };
        // To go on would let Helm delete a protected object, or clear its way with none looked for.
        let must_fail =
            matches!(error, StepError::Protected(_)) || self.cx.run_policy.clears_uninstalls;
        let on_failure = if must_fail {
            OnFailure::Fail
        } else {
            guard.policy.on_failure
        };
        self.cx.emit(Event::StepStarted(phase.heading(self.plan)));
        self.has_given_up = true;
        end(self.cx, &phase.name(), Err(error), on_failure)
    }

    async fn step(&mut self, phase: &Phase<'_>, policy: &Policy) -> Result<(), Box<StepFailure>> {
        self.cx.emit(Event::StepStarted(phase.heading(self.plan)));
        let outcome = async {
            let Some(step) = self.prepare(phase, policy).await? else {
                return Ok(());
            };
            self.run_step(&step).await?;
            match phase {
                Phase::Drain(guard) => self.end_aggregation(guard).await,
                _ => Ok(()),
            }
        };
        let outcome = outcome.await;
        self.has_given_up |= outcome.is_err();
        end(self.cx, &phase.name(), outcome, policy.on_failure)
    }

    async fn prepare(
        &self,
        phase: &Phase<'_>,
        policy: &Policy,
    ) -> Result<Option<PreparedStep>, StepError> {
        let mut preparation = Preparation {
            patience: self.cx.patience(policy.timeout),
            ..Preparation::new(self.cx.writer.cluster(), self.plan, &self.facts)
        };
        let step = self.cx.bounded(preparation.of(phase)).await??;
        for warning in preparation.warnings {
            self.cx.warn(warning);
        }
        Ok(step)
    }

    async fn run_step(&mut self, step: &PreparedStep) -> Result<(), StepError> {
        let cx = self.cx;
        if let Action::Job(job) = &step.action {
            if !cx.run_policy.waits_for_the_dead
                && let Ok(Ok(nodes)) = cx.bounded(nodes::read(&cx.writer)).await
                && nodes.are_all_dead()
            {
                return Err(StepError::Job("no node is Ready, so it was not run".into()));
            }
            return Box::pin(job::run(cx, step, job)).await;
        }
        let (tracker, outcome) = Box::pin(step::run(cx, step, &self.facts)).await;
        self.facts
            .memory
            .note_unfinished(step.key.as_ref(), tracker.unfinished());
        outcome
    }

    /// It only helps the uninstall, so its failure is a warning.
    async fn end_aggregation(&self, guard: &Drain) -> Result<(), StepError> {
        let installed = self.facts.installed(&guard.release).ok().flatten();
        let Some(patch) = installed.and_then(|it| drain::end_aggregation(guard, it)) else {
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

    /// Names what would block the phases from the failed one on, and what a retry needs.
    async fn look_ahead(&self, phases: &[Phase<'_>], failure: &mut StepFailure) {
        let error = &failure.error;
        // A cluster that does not answer would only make the failure later.
        let is_silent = error
            .api_error()
            .is_some_and(|it| *it.trouble() == Trouble::NoAnswer);
        if is_silent || matches!(error, StepError::Halted(_)) {
            return;
        }
        let mut outlook = std::mem::take(&mut locked(self.recorder).outlook);
        outlook.note_error(error, matches!(phases.first(), Some(Phase::Clean(_))));
        let preparation = Preparation::new(self.cx.writer.cluster(), self.plan, &self.facts);
        let look = Box::pin(look_ahead(preparation, phases, &mut outlook));
        let _ = self.cx.bounded(timeout(look_ahead::PATIENCE, look)).await;
        // Abandoning does not get past a guard's check.
        outlook.needs.is_final = matches!(phases.first(), Some(Phase::CheckUninstall(_)))
            && (matches!(error, StepError::Protected(_))
                || outlook.needs.to_abandon
                || self.cx.run_policy.clears_uninstalls);
        locked(self.recorder).report.foreseen = outlook
            .foreseen
            .into_iter()
            .map(upcoming::foreseen)
            .collect();
        failure.needs = outlook.needs;
    }
}
