//! What `TEARDOWN_ABANDON` does beyond the steps, so that Helm's uninstalls pass too.

mod namespaces;
pub mod obstacles;

pub(super) use namespaces::free_namespaces;

use std::collections::BTreeMap;
use std::sync::Arc;

use teardown_support::words::first_few;

use super::context::{Context, StepFailure, end};
use super::repair::Repairs;
use super::{Event, step, write};
use crate::api::{Builtin, Glob, NamespacedName};
use crate::cluster::ApiError;
use crate::config::RunPolicy;
use crate::config::{
    Action, ActionName, Cleaning, Data, Deletion, Edit, OnFailure, Phase, Policy, PolicyArguments,
    Selection, Step,
};
use crate::helm::inventory::is_stamped_by;
use crate::helm::{delete_hooks, storage};
use crate::model::Identity;
use crate::observe::controllers::read_all;
use crate::observe::{nodes, webhooks};
use crate::report::Leak;
use crate::rules::abandoning::Bounds;
use crate::rules::gate::Gate;
use crate::rules::{Facts, PreparedStep, StepError};
use obstacles::ObstacleSearch;

fn policy() -> Policy {
    Policy::default().with(&PolicyArguments::abandoning())
}

/// It appears among the steps only if it finds one.
pub(super) async fn switch_off_dead_webhooks(
    cx: Context<'_>,
    cleaning: Option<&Cleaning>,
) -> Result<(), Box<StepFailure>> {
    // Without its conversion, a write to an object may lose fields.
    let keeps_data = cleaning.is_some_and(|it| it.data == Data::Keep);
    let read = async {
        let mut dead = webhooks::all_dead(&cx.writer).await?;
        dead.retain(|it| !(keeps_data && Builtin::CustomResourceDefinition.is(&it.home.kind)));
        dead.retain(|it| {
            cx.guarded
                .is_none_or(|release| is_stamped_by(&it.home.metadata, release))
        });
        Ok::<_, ApiError>(dead)
    };
    let (name, policy) = (&Phase::SwitchOffDeadWebhooks.name(), policy());
    let run_policy = RunPolicy {
        restores_webhooks: false,
        ..cx.run_policy
    };
    let repairs = Repairs::new(Context { run_policy, ..cx }, &policy);
    let dead = match cx.bounded(read).await {
        Ok(Ok(dead)) if !dead.is_empty() => dead,
        Ok(Err(cause)) => {
            cx.warn(format!(
                "dead webhooks could not be looked for, and may refuse Helm's deletes: {cause}"
            ));
            return Ok(());
        }
        _ => return Ok(()),
    };
    cx.start_step(name, ActionName::Patch);
    let outcome = cx.bounded(repairs.switch_off(dead)).await;
    end(cx, name, outcome.map_err(Into::into), OnFailure::Continue)
}

/// It takes away only what would hang an uninstall. The deletes are left to Helm.
pub(super) async fn clear_the_way(
    cx: Context<'_>,
    releases: &[NamespacedName],
    bounds: &Bounds<'_>,
) -> Result<(), Box<StepFailure>> {
    let cluster = cx.writer.cluster();
    let read = async {
        let (workloads, nodes) = (read_all(cluster).await, nodes::read(cluster).await.ok());
        let search = ObstacleSearch {
            cluster,
            workloads: workloads.as_ref(),
            nodes: nodes.as_ref(),
            bounds,
            patience: cx.patience(policy().timeout),
        };
        search.of(releases).await
    };
    let found = match cx.bounded(read).await {
        Ok(found) => found,
        Err(halt) => {
            let halted = async { Err(halt.into()) };
            return run(cx, "look at the uninstalls", ActionName::Wait, halted).await;
        }
    };
    for (release, error) in &found.refused {
        cx.warn(format!(
            "nothing was done for the uninstall of {release}, which may hang: {error}"
        ));
    }
    if !found.spared.is_empty() {
        cx.warn(format!(
            "these must stay, so they keep the finalizers of their dead controllers, and an uninstall may hang on them: {}",
            first_few(&found.spared, 10)
        ));
    }
    for release in &found.spared_hooks {
        cx.warn(format!("the delete hooks of {release} stay, since its uninstall would take data that is kept. It may hang on them"));
    }
    for release in &found.hooks {
        let name = format!("skip the delete hooks of {release}");
        let work = async { cx.bounded(skip_hooks(cx, release)).await? };
        run(cx, &name, ActionName::Patch, work).await?;
    }
    let mut steps = Vec::new();
    if !found.pods.is_empty() {
        let pods = by_uid(&found.pods);
        steps.push((
            "remove the pods that hold claims from dead nodes",
            Action::Delete(Deletion::default()),
            pods,
        ));
    }
    for (finalizers, objects) in &found.held {
        let edit = Edit {
            remove_finalizers: finalizers.iter().map(ToString::to_string).collect(),
            ..Edit::default()
        };
        steps.push((
            "remove the finalizers that would hang an uninstall",
            Action::Patch(edit),
            exactly(objects),
        ));
    }
    for (name, action, selections) in steps {
        run_step(cx, name, action, selections).await?;
    }
    Ok(())
}

async fn run_step(
    cx: Context<'_>,
    name: &str,
    action: Action,
    selections: Vec<Selection>,
) -> Result<(), Box<StepFailure>> {
    let step: PreparedStep = Step::new(action, selections, policy()).into();
    let work = async { Box::pin(step::run(cx, &step, &Facts::default())).await.1 };
    run(cx, name, step.action.name(), work).await
}

async fn run(
    cx: Context<'_>,
    name: &str,
    action: ActionName,
    work: impl Future<Output = Result<(), StepError>>,
) -> Result<(), Box<StepFailure>> {
    cx.start_step(name, action);
    end(cx, name, work.await, OnFailure::Continue)
}

/// A StatefulSet makes a pod of the same name again, which may find a live node.
fn by_uid(objects: &[Arc<Identity>]) -> Vec<Selection> {
    let only = |id: &Arc<Identity>| {
        Some(Selection {
            fields: Some(format!("metadata.uid={}", id.uid.0).parse().ok()?),
            ..Selection::only(id)
        })
    };
    objects.iter().filter_map(only).collect()
}

/// One for each kind and namespace, so that no name is looked for in another.
fn exactly(objects: &[Arc<Identity>]) -> Vec<Selection> {
    let mut places = BTreeMap::<_, Vec<_>>::new();
    for id in objects {
        places
            .entry((id.kind.to_string(), &id.namespace))
            .or_default()
            .push(id);
    }
    let selection = |ids: Vec<&Arc<Identity>>| Selection {
        names: Some(Vec::from_iter(ids.iter().map(|it| Glob::literal(&it.name))).into()),
        ..Selection::only(ids[0])
    };
    places.into_values().map(selection).collect()
}

async fn skip_hooks(cx: Context<'_>, release: &NamespacedName) -> Result<(), StepError> {
    let record = storage::latest_record(&cx.writer, release).await;
    let record = record.map_err(|it| StepError::Record(it.into()))?;
    let Some((object, patch)) =
        record.and_then(|it| Some((it.object(), delete_hooks::removal(&it)?)))
    else {
        return Ok(());
    };
    let permit = Gate::permit_setting(&object, patch)
        .map_err(|_| StepError::Protected(format!("{} is protected", object.id)))?;
    let leak = Event::PossibleLeak(Leak {
        object: object.id.clone(),
        finalizer: "".into(),
        what: "whatever this release's delete hooks clean up",
        cloud_ids: Vec::new(),
    });
    let refused = |cause| StepError::Refused {
        what: format!("patch {}", object.id),
        cause,
    };
    cx.store_ahead(object.uid(), std::slice::from_ref(&leak))
        .await
        .map_err(refused)?;
    let sent = write::send(cx.writer, permit).await;
    cx.settle(object.uid());
    sent.map_err(refused)?;
    cx.emit(Event::Patched(object.id.clone()));
    cx.emit(leak);
    cx.warn(format!(
        "the delete hooks of {release} could not work, and were taken out of its record"
    ));
    Ok(())
}
