//! What a clean-up would do.

use std::sync::Arc;

use serde::Serialize;
use serde_json::Value;

use super::{rights, rules};
use crate::api::Span;
use crate::cluster::Cluster;
use crate::config::Cleaning;
use crate::engine::cloud_ids;
use crate::engine::survey::Surveyor;
use crate::model::Identity;
use crate::render::hazards;
use crate::render::left_behind::entries;
use crate::report::{Detached, LeftBehind};
use crate::rules::CleanRules;
use crate::rules::clean::{Derived, How, Removal};
use crate::rules::hazard::Forecast;
use crate::rules::select::History;
use crate::rules::{Facts, StepError};

#[derive(Default, Serialize)]
pub struct CleaningPreview {
    pub pauses: Vec<Arc<Identity>>,
    /// Kept volumes whose reclaim policy becomes `Retain`.
    pub retains: Vec<Arc<Identity>>,
    /// Terraform's own objects, which are patched so that they hold nothing, and left to Terraform.
    pub disarms: Vec<Arc<Identity>>,
    pub rounds: Vec<Round>,
    /// Webhook configurations whose `failurePolicy` becomes `Ignore`, after the rounds.
    pub fails_open: Vec<Arc<Identity>>,
    /// What would go wrong in the rest of a destroy.
    #[serde(rename = "hazards", serialize_with = "hazards::serialize")]
    pub forecast: Forecast,
    /// Why it would fail as things stand.
    pub error: Option<StepError>,
    /// The pauses and removals, as steps that `run` takes.
    #[serde(skip)]
    pub steps: Vec<Value>,
}

/// What may go once the earlier rounds have.
#[derive(Default, Serialize)]
pub struct Round {
    pub deletes: Vec<Arc<Identity>>,
    pub detaches: Vec<Detached>,
    pub awaits: Vec<Arc<Identity>>,
    pub dependents: usize,
    /// Of all these, the ones whose delete destroys data or reaches outside the cluster.
    pub destructive: Vec<Arc<Identity>>,
    /// Of all these, the ones that hold something outside the cluster or would block an uninstall.
    #[serde(skip)]
    pub holders: Vec<Arc<Identity>>,
}

pub async fn preview(
    cluster: &Cluster,
    cleaning: &Cleaning,
    left_behind: &mut Vec<LeftBehind>,
    warnings: &mut Vec<String>,
) -> CleaningPreview {
    let look = async { derive(cluster, rules::read(cluster, cleaning).await?, warnings).await };
    let mut derived = look.await.unwrap_or_else(|error| Derived {
        refusal: Some(error),
        ..Derived::default()
    });
    let error = match derived.refusal.take() {
        None => rights::check(cluster, &derived).await.err(),
        refusal => refusal,
    };
    cloud_ids::add_to(cluster, &mut derived.left_behind).await;
    left_behind.extend(entries(
        derived
            .left_behind
            .drain(..)
            .chain(derived.left_outside.drain(..)),
    ));
    warnings.extend(derived.records.waits.iter().map(|(controller, time)| {
        let time = Span::whole_seconds(*time);
        format!("once the load balancers have gone, {controller} gets {time} to remove their DNS records")
    }));
    let deletes = derived.callers.api_services.clone();
    let last = (!deletes.is_empty()).then(|| Round {
        deletes,
        ..Round::default()
    });
    CleaningPreview {
        pauses: derived
            .pauses
            .iter()
            .flatten()
            .map(|it| it.object.clone())
            .collect(),
        steps: derived.as_written(),
        retains: derived.retains,
        disarms: derived.disarms.into_iter().map(|it| it.object.id).collect(),
        forecast: derived.forecast,
        fails_open: derived
            .callers
            .webhooks
            .into_iter()
            .map(|it| it.id)
            .collect(),
        rounds: derived
            .rounds
            .into_iter()
            .map(Round::of)
            .chain(last)
            .collect(),
        error,
    }
}

pub(super) async fn derive(
    cluster: &Cluster,
    rules: CleanRules,
    warnings: &mut Vec<String>,
) -> Result<Derived, StepError> {
    let patches = rules.end_aggregation().0;
    warnings.extend(
        patches
            .iter()
            .map(|it| format!("last, it will {}", it.name)),
    );
    let (step, facts) = (rules.into_step(), Facts::default());
    let survey = Surveyor::new(cluster, &step, &facts)
        .survey(&History::default())
        .await?
        .survey;
    warnings.extend(survey.warnings.into_iter().chain(survey.notes));
    Ok(survey.cleaning.unwrap_or_default().derived)
}

impl Round {
    fn of(removals: Vec<Removal>) -> Self {
        let mut round = Self::default();
        for Removal {
            object,
            how,
            dependents,
            destructive,
            holders,
            ..
        } in removals
        {
            round.dependents += dependents;
            round.destructive.extend(destructive);
            round.holders.extend(holders);
            match how {
                How::Delete => round.deletes.push(object),
                How::Await | How::AwaitRelease => round.awaits.push(object),
                How::Detach { why, .. } => round.detaches.push(Detached { object, why }),
            }
        }
        round
    }
}

impl CleaningPreview {
    pub fn has_nothing_to_do(&self) -> bool {
        self.rounds.is_empty() && self.retains.is_empty() && self.disarms.is_empty()
    }

    pub fn deletions(&self) -> usize {
        self.rounds
            .iter()
            .map(|it| it.deletes.len() + it.detaches.len())
            .sum()
    }
}
