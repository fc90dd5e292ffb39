//! Looks without writing: what a plan would do.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use teardown_support::words::first_few;
use tokio::time::Instant;

use super::clean::{self, CleaningPreview};
use super::cloud_ids;
use super::preparation::Preparation;
use super::prepare::prepare;
use super::survey::{Surveyed, Surveyor};
use super::uninstall::tied_objects;
use crate::api::NamespacedName;
use crate::cluster::Cluster;
use crate::config::{Action, ActionName, Drain, Phase, Plan};
use crate::model::{Identity, Uid};
use crate::render::left_behind;
use crate::report::{Kept, LeftBehind};
use crate::rules::progress::Tracker;
use crate::rules::select::Role;
use crate::rules::uninstall::Uninstall;
use crate::rules::{Facts, Memory, PreparedStep, StepError, destructive, drain, leftover};

/// What each step would find if it ran now, before the steps ahead of it have had their effect.
#[derive(Default, Serialize)]
pub struct Preview {
    pub steps: Vec<StepPreview>,
    pub warnings: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cleaning: Option<CleaningPreview>,
    pub left_behind: Vec<LeftBehind>,
}

#[derive(Serialize)]
pub struct StepPreview {
    pub name: String,
    pub action: ActionName,
    /// What it would delete, patch or wait for, sorted.
    pub objects: Vec<Arc<Identity>>,
    pub dependents: usize,
    /// Of the objects and their dependents, those whose delete destroys data or reaches outside.
    pub destructive: Vec<Arc<Identity>>,
    pub kept: Vec<Kept>,
    /// Why the step would fail as things stand.
    pub error: Option<StepError>,
}

impl Preview {
    fn errors(&self) -> impl Iterator<Item = &StepError> {
        let of_steps = self.steps.iter().map(|step| &step.error);
        of_steps
            .chain(self.cleaning.iter().map(|it| &it.error))
            .flatten()
    }

    fn writing_steps(&self) -> impl Iterator<Item = &StepPreview> {
        self.steps
            .iter()
            .filter(|step| step.action != ActionName::Wait)
    }

    pub fn has_nothing_to_do(&self) -> bool {
        let is_idle =
            |step: &StepPreview| step.action != ActionName::Job && step.objects.is_empty();
        self.errors().next().is_none()
            && self.writing_steps().all(is_idle)
            && self.cleaning.iter().all(CleaningPreview::has_nothing_to_do)
    }

    /// Whether a step would destroy data or reach outside the cluster, or could not be previewed.
    pub fn has_destructive_step(&self) -> bool {
        self.writing_steps()
            .any(|step| step.error.is_some() || !step.destructive.is_empty())
    }

    pub fn misspelled_namespace(&self) -> Option<&StepError> {
        self.errors()
            .find(|it| matches!(it, StepError::MisspelledNamespace { .. }))
    }
}

/// What the previewed teardown would have deleted or left, now that it will not run.
pub async fn left_if_forgotten(cluster: &Cluster, preview: Preview) -> Vec<LeftBehind> {
    let deletes = preview
        .writing_steps()
        .filter(|step| step.action == ActionName::Delete);
    let of_steps = deletes.flat_map(|step| step.objects.iter().chain(&step.destructive));
    let rounds = preview.cleaning.iter().flat_map(|it| &it.rounds);
    let of_rounds = rounds.flat_map(|round| round.holders.iter().chain(&round.destructive));
    let mut left = leftover::forgotten(of_steps.chain(of_rounds).cloned().collect());
    cloud_ids::add_to(cluster, &mut left).await;
    let mut left = left_behind::entries(left);
    // A guard's own list is of what an uninstall leaves, and none may follow.
    left.extend(
        preview
            .left_behind
            .into_iter()
            .filter(|_| preview.cleaning.is_some()),
    );
    left
}

/// Brings `memory` up to date as it goes, so a look that is cut short loses nothing.
pub async fn preview(cluster: &Cluster, plan: &Plan, memory: &mut Memory) -> Preview {
    let facts = &prepare(cluster, plan, memory.clone(), Duration::ZERO).await;
    memory.clone_from(&facts.memory);
    let mut preparation = Preparation::new(cluster, plan, facts);
    let (mut preview, mut deleted) = (Preview::default(), HashMap::new());
    for phase in plan.phases() {
        match phase {
            Phase::CheckUninstall(_) | Phase::Step(..) | Phase::Drain(_) => {
                let step = StepPreview::of(&phase, &mut preparation, &mut deleted, memory);
                preview.steps.extend(step.await);
            }
            Phase::AwaitServed(guard) => {
                preview.left_behind = foresee_left_behind(guard, &mut preparation, &deleted).await;
            }
            Phase::Clean(cleaning) => {
                let (left, warnings) = (&mut preview.left_behind, &mut preparation.warnings);
                let look = clean::preview(cluster, cleaning, left, warnings);
                preview.cleaning = Some(Box::pin(look).await);
            }
            // Those managers are listed among what is deleted.
            Phase::Pause => {}
            // What these do depends on what is dead when their turn comes.
            Phase::SwitchOffDeadWebhooks | Phase::Uninstalls => {}
        }
    }
    preview.warnings = preparation.warnings;
    preview.warnings.extend(unknown_releases(plan, facts));
    preview.warnings.sort();
    preview.warnings.dedup();
    preview
}

fn unknown_releases(plan: &Plan, facts: &Facts) -> impl Iterator<Item = String> {
    // After its uninstall, a release is still remembered.
    let is_unknown = |it: &&NamespacedName| {
        matches!(facts.installed(it), Ok(None))
            && !facts.memory.inventories.contains_key(&it.to_string())
    };
    let entries = plan
        .selections()
        .flat_map(|it| it.releases.iter().flatten());
    entries.filter(is_unknown).map(|it| {
        format!("helm_releases names {it}, and no such release is installed or remembered. Check its namespace and name")
    })
}

async fn foresee_left_behind(
    guard: &Drain,
    preparation: &mut Preparation<'_>,
    deleted: &HashMap<Uid, Arc<Identity>>,
) -> Vec<LeftBehind> {
    let Preparation {
        cluster,
        facts,
        warnings,
        ..
    } = preparation;
    let name = &guard.release;
    let Ok(Some(installed)) = facts.installed(name) else {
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
    let mut left = leftover::of_uninstall(uninstall, found);
    cloud_ids::add_to(cluster, &mut left).await;
    left_behind::entries(left)
}

impl StepPreview {
    /// Nothing for a check that passes, or for the drain of a release that is not installed.
    async fn of(
        phase: &Phase<'_>,
        preparation: &mut Preparation<'_>,
        deleted: &mut HashMap<Uid, Arc<Identity>>,
        memory: &mut Memory,
    ) -> Option<Self> {
        let mut preview = Self {
            name: phase.name(),
            action: match phase {
                Phase::Step(step, _) => step.action.name(),
                Phase::Drain(_) => ActionName::Delete,
                _ => ActionName::Wait,
            },
            objects: Vec::new(),
            dependents: 0,
            destructive: Vec::new(),
            kept: Vec::new(),
            error: None,
        };
        preview.error = match preparation.of(phase).await.transpose()? {
            Ok(step) if matches!(step.action, Action::Job(_)) => None,
            Ok(step) => preview
                .look_at(&step, preparation, deleted, memory)
                .await
                .err(),
            Err(error) => Some(error),
        };
        if let Phase::Drain(guard) = phase {
            match preparation.facts.installed(&guard.release) {
                Ok(installed) => {
                    let patch = installed.and_then(|it| drain::end_aggregation(guard, it));
                    let note =
                        patch.map(|it| format!("after the drain, the guard will {}", it.name));
                    preparation.warnings.extend(note);
                }
                // The check has given the cause already.
                Err(_) => preview.error = Some(StepError::NoRecord),
            }
        }
        Some(preview)
    }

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
        self.destructive = destructive(step, &snapshot, &survey.included);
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
