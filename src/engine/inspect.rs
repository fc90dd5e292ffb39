//! Looks without writing: what a plan would do.

use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use tokio::time::Instant;

use super::prepare::prepare;
use super::select::{Facts, Surveyor};
use super::step::Tracker;
use super::{Memory, StepError, drain};
use crate::cluster::Cluster;
use crate::plan::arguments::ActionName;
use crate::plan::object::Identity;
use crate::plan::report::Kept;
use crate::plan::step::{Action, DrainMode, Plan, Step};

/// What each step would find if it ran now, before the steps ahead of it have had their effect.
#[derive(Serialize)]
pub struct Preview {
    pub steps: Vec<StepPreview>,
    pub warnings: Vec<String>,
}

#[derive(Serialize)]
pub struct StepPreview {
    pub name: String,
    pub action: ActionName,
    /// What it would delete, patch or wait for, sorted.
    pub objects: Vec<Arc<Identity>>,
    pub dependents: usize,
    pub kept: Vec<Kept>,
    /// Why the step would fail as things stand.
    pub error: Option<StepError>,
}

impl StepPreview {
    fn empty(name: String, action: ActionName, error: Option<StepError>) -> Self {
        Self {
            name,
            action,
            objects: Vec::new(),
            dependents: 0,
            kept: Vec::new(),
            error,
        }
    }
}

/// Brings `memory` up to date as it goes, so a look that is cut short loses nothing.
pub async fn preview(cluster: &Cluster, plan: &Plan, memory: &mut Memory) -> Preview {
    let facts = prepare(cluster, plan, memory.clone(), Duration::ZERO).await;
    let mut preview = Preview {
        steps: Vec::new(),
        warnings: Vec::new(),
    };
    memory.clone_from(&facts.memory);
    for step in &plan.steps {
        preview.look_at(cluster, step, &facts, memory).await;
    }
    if let Some(guard) = &plan.drain {
        let drained = async {
            let Some(release) = drain::installed(guard, &facts)? else {
                return Ok(());
            };
            preview.warnings.extend(
                drain::check_uninstall(cluster, guard, release, &facts, Duration::ZERO).await?,
            );
            if guard.mode != DrainMode::None {
                let (step, warnings) = drain::step(cluster, guard, release, Duration::ZERO).await?;
                preview.warnings.extend(warnings);
                preview.look_at(cluster, &step, &facts, memory).await;
            }
            Ok(())
        };
        if let Err(error) = drained.await {
            preview.steps.push(StepPreview::empty(
                format!("drain {}", guard.release),
                ActionName::Delete,
                Some(error),
            ));
        }
    }
    preview.warnings.sort();
    preview.warnings.dedup();
    preview
}

impl Preview {
    async fn look_at(
        &mut self,
        cluster: &Cluster,
        step: &Step,
        facts: &Facts,
        memory: &mut Memory,
    ) {
        let mut found = StepPreview::empty(step.name.clone(), step.action.name(), None);
        if matches!(step.action, Action::Job(_)) {
            return self.steps.push(found);
        }
        let mut tracker = Tracker::new(facts.memory.trails.get(&step.memory_key()));
        match Surveyor::new(cluster, step, facts)
            .survey(&tracker.lineage, &[])
            .await
        {
            Ok((mut survey, _)) => {
                self.warnings.append(&mut survey.warnings);
                found.error = survey.threat.take().map(StepError::Protected);
                found.kept = survey.kept().collect();
                tracker.absorb(survey, Instant::now());
                found.objects = tracker
                    .iter()
                    .filter(|(_, it)| it.is_root())
                    .map(|(it, _)| it.object.id.clone())
                    .collect();
                found
                    .objects
                    .sort_by(|a, b| a.sort_key().cmp(&b.sort_key()));
                found.dependents = tracker.len() - found.objects.len();
                memory.leave_trail(step.memory_key(), tracker.trail());
            }
            Err(error) => found.error = Some(error),
        }
        self.steps.push(found);
    }
}

/// What is wrong with the plan's kinds on this cluster today. A CRD may still be to come.
pub async fn check_kinds(cluster: &Cluster, plan: &Plan) -> Vec<(String, StepError)> {
    let facts = Facts::default();
    let mut problems = Vec::new();
    for step in plan
        .steps
        .iter()
        .filter(|step| step.selections.iter().any(|it| it.kinds.is_some()))
    {
        match Surveyor::new(cluster, step, &facts)
            .matcher(Duration::MAX)
            .await
        {
            Err(error) if !error.may_pass() => problems.push((step.name.clone(), error)),
            _ => {}
        }
    }
    problems
}
