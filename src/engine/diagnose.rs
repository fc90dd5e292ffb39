//! Explains what is stuck, with no plan and no write.

use serde_json::Value;
use tokio::time::Instant;

use super::repair::webhook_backends;
use super::select::{Facts, Surveyor};
use super::step::Tracker;
use super::{StepError, explain};
use crate::cluster::{Cluster, Detail, Query};
use crate::plan::builtin::Builtin;
use crate::plan::kinds::Kind;
use crate::plan::object::Object;
use crate::plan::policy::{Policy, Repair};
use crate::plan::report::Blockage;
use crate::plan::selection::Selection;
use crate::plan::step::{Action, Step};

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
    let step = Step::new(Action::Wait, selections, Policy::default());
    let (facts, mut tracker) = (Facts::default(), Tracker::default());
    let (mut survey, _) = Surveyor::new(cluster, &step, &facts)
        .survey(&tracker.lineage, &[])
        .await?;
    let warnings = std::mem::take(&mut survey.warnings);
    tracker.absorb(survey, Instant::now());
    let mut findings = explain::findings(&tracker, &step);
    explain::investigate(cluster, &step, &mut findings).await;
    let mut blockages = explain::blockages(findings, &step);
    if !blockages.is_empty() {
        note_dead_webhooks(cluster, &tracker, &mut blockages).await;
    }
    Ok(Diagnosis {
        families: families(&tracker),
        blockages,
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

/// With no write of ours to fail, a dead webhook that would refuse one is found by its rules.
async fn note_dead_webhooks(cluster: &Cluster, tracker: &Tracker, blockages: &mut [Blockage]) {
    let mut webhooks = Vec::new();
    for builtin in [
        Builtin::ValidatingWebhookConfiguration,
        Builtin::MutatingWebhookConfiguration,
    ] {
        let configurations = cluster
            .list_all(&Query::new(builtin.kind(), None, Detail::Whole))
            .await;
        webhooks.extend(
            configurations
                .iter()
                .flatten()
                .flat_map(|it| it.items("/webhooks"))
                .cloned(),
        );
    }
    for blockage in blockages {
        let first = blockage
            .objects
            .first()
            .and_then(|blocker| tracker.get(&blocker.object.uid));
        let Some(object) = first
            .map(|(member, _)| &member.object)
            .filter(|it| !it.finalizers.is_empty())
        else {
            continue;
        };
        let in_the_way = webhooks
            .iter()
            .filter(|webhook| fails_updates_of(webhook, &object.id.kind));
        for name in in_the_way.filter_map(|webhook| webhook["name"].as_str()) {
            let backends = webhook_backends(cluster, name).await.unwrap_or_default();
            if let Some((_, dead)) = backends.iter().find(|(_, backend)| backend.is_dead) {
                blockage.evidence.push(format!(
                    "the webhook {name} may refuse any change to it: {}",
                    dead.text
                ));
                if !blockage.remedy.repair.contains(&Repair::Webhooks) {
                    blockage.remedy.repair.push(Repair::Webhooks);
                }
            }
        }
    }
}

fn fails_updates_of(webhook: &Value, kind: &Kind) -> bool {
    let names = |list: &Value, name: &str| {
        list.as_array()
            .into_iter()
            .flatten()
            .any(|it| it == name || it == "*" || it == "*/*")
    };
    let applies = |rule: &Value| {
        names(&rule["operations"], "UPDATE")
            && names(&rule["apiGroups"], &kind.group)
            && names(&rule["resources"], &kind.plural)
    };
    webhook["failurePolicy"] == "Fail"
        && webhook["rules"]
            .as_array()
            .into_iter()
            .flatten()
            .any(applies)
}
