//! Explains what is stuck, with no plan and no write.

use tokio::time::Instant;

use super::select::{Facts, Surveyor};
use super::step::Tracker;
use super::{StepError, explain};
use crate::cluster::Cluster;
use crate::plan::object::Object;
use crate::plan::report::Blockage;
use crate::plan::selection::Selection;
use crate::plan::step::Step;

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
    let step = Step::looking_at(selections);
    let (facts, mut tracker) = (Facts::default(), Tracker::default());
    let (mut survey, _) = Surveyor::new(cluster, &step, &facts)
        .survey(&tracker.lineage, &[])
        .await?;
    let warnings = std::mem::take(&mut survey.warnings);
    tracker.absorb(survey, Instant::now());
    let mut findings = explain::findings(&tracker, &step);
    explain::investigate(cluster, &step, &mut findings).await;
    Ok(Diagnosis {
        families: families(&tracker),
        blockages: explain::blockages(findings, &step),
        warnings,
    })
}

fn families(tracker: &Tracker) -> Vec<(Object, Vec<Object>)> {
    let mut families = std::collections::BTreeMap::<_, (Object, Vec<Object>)>::new();
    for object in tracker.iter().map(|(member, _)| &member.object) {
        let top = tracker
            .living_ancestors(object.uid())
            .last()
            .map_or(object, |top| &top.object);
        let family = families
            .entry((top.id.sort_key(), top.uid()))
            .or_insert_with(|| (top.clone(), Vec::new()));
        family
            .1
            .extend((top.uid() != object.uid()).then(|| object.clone()));
    }
    families.into_values().collect()
}
