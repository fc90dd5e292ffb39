//! Explains what is stuck, with no plan and no write.

use std::collections::BTreeMap;
use std::time::Duration;

use tokio::time::{Instant, timeout};

use super::investigate::investigate;
use super::survey::{Surveyed, Surveyor};
use crate::cluster::Cluster;
use crate::decide::explain::{Cause, Symptom};
use crate::decide::progress::Tracker;
use crate::decide::serving::{Basis, servers};
use crate::decide::{Facts, PreparedStep, StepError, explain};
use crate::observe::installations;
use crate::observe::workloads::read_health;
use crate::plan::object::Object;
use crate::plan::report::Blockage;
use crate::plan::selection::Selection;

const PATIENCE: Duration = Duration::from_secs(5);
const MOST_SERVERS: usize = 3;

pub struct Diagnosis {
    /// What was selected and holds nothing else up, each with all that it waits for.
    pub families: Vec<(Object, Vec<Object>)>,
    pub blockages: Vec<Blockage>,
    /// What could not be seen.
    pub warnings: Vec<String>,
}

pub async fn diagnose(
    cluster: &Cluster,
    selections: Vec<Selection>,
) -> Result<Diagnosis, StepError> {
    let step = PreparedStep::looking_at(selections);
    let (facts, mut tracker) = (Facts::default(), Tracker::default());
    let Surveyed {
        mut survey,
        snapshot,
        ..
    } = Surveyor::new(cluster, &step, &facts)
        .survey(&tracker.history)
        .await?;
    let warnings = std::mem::take(&mut survey.warnings);
    tracker.absorb(survey, snapshot, Instant::now());
    let mut causes = explain::causes(&tracker, &step);
    investigate(cluster, &step, &mut causes).await;
    let _ = timeout(PATIENCE, name_servers(cluster, &mut causes)).await;
    Ok(Diagnosis {
        families: by_top_ancestor(&tracker),
        blockages: explain::blockages(causes, &step),
        warnings,
    })
}

/// No step says whose the finalizers are, so the cluster is asked.
async fn name_servers(cluster: &Cluster, causes: &mut [Cause]) -> Option<()> {
    causes
        .iter()
        .find(|it| matches!(it.symptom, Symptom::Finalizers { .. }))?;
    let (candidates, rbac) = installations::read(cluster).await.ok()?;
    for cause in causes {
        let (Symptom::Finalizers { finalizers, .. }, Some(first)) =
            (&cause.symptom, cause.objects.first())
        else {
            continue;
        };
        for (finalizer, _) in finalizers {
            let Some((basis, found)) = servers(finalizer, &first.object, &candidates, &rbac) else {
                continue;
            };
            let verb = if basis < Basis::Role { "is" } else { "may be" };
            for workload in found.iter().flat_map(|it| &it.workloads).take(MOST_SERVERS) {
                let health = read_health(cluster, workload)
                    .await
                    .map(|it| format!(". It {}", it.0));
                cause.evidence.lines.push(format!(
                    "{finalizer} {verb} cleared by {workload}, {}{}",
                    basis.in_words(),
                    health.unwrap_or_default()
                ));
            }
        }
    }
    Some(())
}

fn by_top_ancestor(tracker: &Tracker) -> Vec<(Object, Vec<Object>)> {
    let mut groups = BTreeMap::<_, (Object, Vec<Object>)>::new();
    for object in tracker.objects() {
        let top = tracker
            .ancestors(object.uid())
            .last()
            .map_or(object, |top| &top.object);
        let group = groups
            .entry((top.id.sort_key(), top.uid()))
            .or_insert_with(|| (top.clone(), Vec::new()));
        group
            .1
            .extend((top.uid() != object.uid()).then(|| object.clone()));
    }
    groups.into_values().collect()
}
