//! Looks without writing: what a plan would do.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use tokio::time::Instant;

use super::clean::{self, CleaningPreview};
use super::prepare::prepare;
use super::stages::{Preparation, Stage, stages};
use super::survey::{Surveyed, Surveyor};
use super::uninstall::{add_cloud_ids, tied_objects};
use crate::cluster::Cluster;
use crate::decide::progress::Tracker;
use crate::decide::select::Role;
use crate::decide::uninstall::{Uninstall, left_behind};
use crate::decide::{Facts, Memory, PreparedStep, StepError, drain};
use crate::plan::arguments::ActionName;
use crate::plan::extras::PlanExtras;
use crate::plan::left_behind::LeftBehind;
use crate::plan::names::NamespacedName;
use crate::plan::object::{Identity, Uid};
use crate::plan::report::Kept;
use crate::plan::step::{Action, Plan};
use crate::plan::words::first_few;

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

/// Brings `memory` up to date as it goes, so a look that is cut short loses nothing.
pub async fn preview(cluster: &Cluster, plan: &Plan, memory: &mut Memory) -> Preview {
    preview_with(cluster, plan, &PlanExtras::default(), memory)
        .await
        .preview
}

/// A [`Preview`], and what that has no field for.
#[derive(Serialize)]
pub(crate) struct FullPreview {
    #[serde(flatten)]
    pub preview: Preview,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cleaning: Option<CleaningPreview>,
    pub left_behind: Vec<LeftBehind>,
}

pub(crate) async fn preview_with(
    cluster: &Cluster,
    plan: &Plan,
    extras: &PlanExtras,
    memory: &mut Memory,
) -> FullPreview {
    let facts = &prepare(cluster, plan, memory.clone(), Duration::ZERO).await;
    memory.clone_from(&facts.memory);
    let mut preparation = Preparation {
        cluster,
        plan,
        extras,
        facts,
        patience: Duration::ZERO,
        warnings: Vec::new(),
    };
    let (mut steps, mut deleted) = (Vec::new(), HashMap::new());
    for stage in stages(plan) {
        let mut found = StepPreview {
            name: stage.name(),
            action: stage.action(),
            objects: Vec::new(),
            dependents: 0,
            kept: Vec::new(),
            error: None,
        };
        match preparation.of(&stage).await {
            Ok(None) => continue,
            Ok(Some(step)) if matches!(step.action, Action::Job(_)) => {}
            Ok(Some(step)) => {
                let look = found.look_at(&step, &mut preparation, &mut deleted, memory);
                found.error = look.await.err();
            }
            // The check has said so already.
            Err(_) if matches!(&stage, Stage::Drain(it) if facts.installed(&it.release).is_err()) =>
            {
                found.error = Some(StepError::Unknown("its release cannot be read".into()));
            }
            Err(error) => found.error = Some(error),
        }
        steps.push(found);
        let follow_up = stage
            .follow_up(facts)
            .map(|it| format!("after the drain, the guard will {}", it.name));
        preparation.warnings.extend(follow_up);
    }
    let mut left_behind = foresee_left_behind(&mut preparation, &deleted).await;
    let mut warnings = preparation.warnings;
    // After its uninstall, a release is still remembered.
    let is_unknown = |it: &&NamespacedName| {
        matches!(facts.installed(it), Ok(None))
            && !facts.memory.inventories.contains_key(&it.to_string())
    };
    let entries = plan
        .selections()
        .flat_map(|it| it.releases.iter().flatten());
    warnings.extend(entries.filter(is_unknown).map(|it| {
        format!("helm_releases names {it}, and no such release is installed or remembered. Check its namespace and name")
    }));
    let mut cleaning = None;
    if let Some(arguments) = &extras.cleaning {
        let preview = clean::preview(cluster, arguments, &mut left_behind, &mut warnings);
        cleaning = Some(Box::pin(preview).await);
    }
    warnings.sort();
    warnings.dedup();
    FullPreview {
        preview: Preview { steps, warnings },
        cleaning,
        left_behind,
    }
}

async fn foresee_left_behind(
    preparation: &mut Preparation<'_>,
    deleted: &HashMap<Uid, Arc<Identity>>,
) -> Vec<LeftBehind> {
    let Preparation {
        cluster,
        plan,
        facts,
        warnings,
        ..
    } = preparation;
    let Some((name, Ok(Some(installed)))) = plan
        .drain
        .as_ref()
        .map(|it| (&it.release, facts.installed(&it.release)))
    else {
        return Vec::new();
    };
    let uninstall = &Uninstall::new(name, installed);
    let (mut found, warning) = tied_objects(cluster, uninstall)
        .await
        .unwrap_or_else(|cause| {
            (
                Vec::new(),
                Some(format!(
                    "it is unknown what the uninstall of {name} leaves: {cause}"
                )),
            )
        });
    warnings.extend(warning);
    let deleted: HashSet<_> = deleted.values().map(|it| it.sort_key()).collect();
    found.retain(|it| {
        let goes = [Some(&it.object.id), it.target.as_ref()]
            .into_iter()
            .flatten()
            .any(|id| deleted.contains(&id.sort_key()));
        !goes && !it.object.is_terminating()
    });
    add_cloud_ids(cluster, &mut found).await;
    left_behind(uninstall, found)
}

impl StepPreview {
    /// `deleted` gathers what goes in each step, which the later ones will not meet.
    async fn look_at(
        &mut self,
        step: &PreparedStep,
        Preparation {
            cluster,
            facts,
            warnings,
            ..
        }: &mut Preparation<'_>,
        deleted: &mut HashMap<Uid, Arc<Identity>>,
        memory: &mut Memory,
    ) -> Result<(), StepError> {
        let mut tracker = Tracker::resuming(
            step.key
                .as_ref()
                .and_then(|it| facts.memory.unfinished.get(it)),
        );
        let Surveyed {
            mut survey,
            snapshot,
            ..
        } = Surveyor::new(cluster, step, facts)
            .survey(&tracker.history)
            .await?;
        warnings.extend(survey.warnings.drain(..).chain(survey.notes.drain(..)));
        survey.recreated.retain(|it| !deleted.contains_key(&it.uid));
        let error = survey
            .refusal
            .take()
            .or_else(|| drain::cannot_finish(&survey.recreated));
        self.kept = std::mem::take(&mut survey.kept);

        let in_turn = survey
            .expected
            .iter()
            .filter(|(_, it)| it.role == Role::DeletedInTurn);
        self.objects = in_turn
            .filter_map(|(uid, _)| Some(snapshot.object(uid)?.id.clone()))
            .collect();
        Identity::sort(&mut self.objects);
        if !self.objects.is_empty() {
            let pods = first_few(&self.objects, 5);
            warnings.push(format!("a controller deletes these in turn when the objects that they own are deleted, and the step waits for them: {pods}"));
        }
        tracker.absorb(survey, snapshot, Instant::now());
        let roots = tracker.iter().filter(|(_, it)| it.is_root());
        self.dependents = tracker.iter().filter(|(_, it)| !it.is_root()).count();
        self.objects
            .extend(roots.map(|(it, _)| it.object.id.clone()));
        Identity::sort(&mut self.objects);
        if step.deletion().is_some() {
            let all = tracker.objects().map(|it| &it.id).chain(&self.objects);
            deleted.extend(all.map(|it| (it.uid.clone(), it.clone())));
        }
        memory.note_unfinished(step.key.as_ref(), tracker.unfinished());
        error.map_or(Ok(()), Err)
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
        match Surveyor::new(cluster, &step.clone().into(), &facts)
            .matcher(Duration::MAX)
            .await
        {
            Err(error) if !error.may_pass() => problems.push((step.name.clone(), error)),
            _ => {}
        }
    }
    problems
}
