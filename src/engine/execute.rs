//! Runs a plan's steps in order.

use std::time::Duration;

use tokio::time::{Instant, timeout};
use tokio_util::sync::CancellationToken;

use super::context::Context;
use super::prepare::prepare;
use super::repair::restore_abandoned;
use super::select::Facts;
use super::{Event, Halt, Memory, StepError, drain, job, step};
use crate::cluster::Writer;
use crate::plan::arguments::ActionName;
use crate::plan::policy::OnFailure;
use crate::plan::report::Outcome;
use crate::plan::step::{Action, Drain, DrainMode, Plan, Step};

const RECOVERY_PATIENCE: Duration = Duration::from_secs(10);

/// What ends a run early.
#[derive(Clone, Copy)]
pub struct Limits<'a> {
    pub stop: &'a CancellationToken,
    pub began: Instant,
    pub deadline: Duration,
}

#[derive(Debug, thiserror::Error)]
#[error("step \"{step}\": {error}")]
pub struct Failure {
    pub step: String,
    pub error: StepError,
}

/// Runs the plan. However it ends, `memory` then holds what a retry needs.
pub async fn execute(
    writer: Writer<'_>,
    plan: &Plan,
    memory: &mut Memory,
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
        let mut run = Run { cx, facts };
        let outcome = run.all(plan).await;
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
    facts: Facts,
}

impl Run<'_> {
    async fn all(&mut self, plan: &Plan) -> Result<(), Box<Failure>> {
        if let Some(drain) = &plan.drain {
            self.check_uninstall(drain).await?;
        }
        let guarded = plan
            .drain
            .as_ref()
            .and_then(|drain| self.facts.releases.get(&drain.release));
        let controllers = guarded.map(drain::controllers).unwrap_or_default();
        for step in &plan.steps {
            let mut step = step.clone();
            if step.controllers.is_empty() {
                step.controllers.clone_from(&controllers);
            }
            self.cx.emit(Event::StepStarted {
                name: step.name.clone(),
                action: step.action.name(),
            });
            let outcome = self.step(&step).await;
            self.end(&step.name, outcome, step.policy.on_failure)?;
        }
        if let Some(drain) = plan
            .drain
            .as_ref()
            .filter(|drain| drain.mode != DrainMode::None)
        {
            let name = format!("drain {}", drain.release);
            self.cx.emit(Event::StepStarted {
                name: name.clone(),
                action: ActionName::Delete,
            });
            let outcome = self.drain(drain).await;
            self.end(&name, outcome, drain.policy.on_failure)?;
        }
        Ok(())
    }

    async fn step(&mut self, step: &Step) -> Result<(), StepError> {
        if let Action::Job(job) = &step.action {
            return Box::pin(job::run(self.cx, step, job)).await;
        }
        let (trail, outcome) = Box::pin(step::run(self.cx, step, &self.facts)).await;
        self.facts.memory.leave_trail(step.memory_key(), trail);
        outcome
    }

    /// Appears among the steps only if it fails.
    async fn check_uninstall(&self, drain: &Drain) -> Result<(), Box<Failure>> {
        let check = async {
            let Some(release) = drain::installed(drain, &self.facts)? else {
                return Ok(Vec::new());
            };
            drain::check_uninstall(
                &self.cx.writer,
                drain,
                release,
                &self.facts,
                drain.policy.timeout,
            )
            .await
        };
        match self
            .cx
            .bounded(check)
            .await
            .unwrap_or_else(|halt| Err(halt.into()))
        {
            Ok(warnings) => {
                warnings
                    .into_iter()
                    .for_each(|warning| self.cx.warn(warning));
                Ok(())
            }
            Err(error) => {
                // To continue would be to let Helm delete it.
                let on_failure = if matches!(error, StepError::Protected(_)) {
                    OnFailure::Fail
                } else {
                    drain.policy.on_failure
                };
                let name = format!("check the uninstall of {}", drain.release);
                self.cx.emit(Event::StepStarted {
                    name: name.clone(),
                    action: ActionName::Wait,
                });
                self.end(&name, Err(error), on_failure)
            }
        }
    }

    async fn drain(&mut self, drain: &Drain) -> Result<(), StepError> {
        let Some(release) = drain::installed(drain, &self.facts)? else {
            return Ok(());
        };
        let (step, warnings) = self
            .cx
            .bounded(drain::step(
                &self.cx.writer,
                drain,
                release,
                drain.policy.timeout,
            ))
            .await??;
        warnings
            .into_iter()
            .for_each(|warning| self.cx.warn(warning));
        self.step(&step).await
    }

    fn end(
        &self,
        name: &str,
        result: Result<(), StepError>,
        on_failure: OnFailure,
    ) -> Result<(), Box<Failure>> {
        let outcome = match (&result, on_failure) {
            (Ok(()), _) => Outcome::Done,
            (Err(StepError::Halted(Halt::Interrupted)), _) => Outcome::Interrupted,
            (Err(StepError::Halted(_)), _) | (Err(_), OnFailure::Fail) => Outcome::Failed,
            (Err(_), OnFailure::Continue) => Outcome::Continued,
        };
        self.cx.emit(Event::StepEnded {
            outcome,
            error: result.as_ref().err().map(ToString::to_string),
        });
        match result {
            Err(error) if outcome != Outcome::Continued => Err(Box::new(Failure {
                step: name.to_owned(),
                error,
            })),
            _ => Ok(()),
        }
    }
}
