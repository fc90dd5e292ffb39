//! Explains what is stuck, with no plan and no write.

use std::collections::BTreeMap;

use tokio::time::Instant;

use super::investigate::investigate;
use super::survey::{Surveyed, Surveyor};
use crate::cluster::Cluster;
use crate::decide::progress::Tracker;
use crate::decide::{Facts, PreparedStep, StepError, explain};
use crate::plan::object::Object;
use crate::plan::report::Blockage;
use crate::plan::selection::Selection;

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
    Ok(Diagnosis {
        families: by_top_ancestor(&tracker),
        blockages: explain::blockages(causes, &step),
        warnings,
    })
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
