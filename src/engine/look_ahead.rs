//! After a failure, looks at what did not run, without writing.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::Duration;

use super::abandon::obstacles::ObstacleSearch;
use super::clean;
use super::preparation::Preparation;
use super::survey::Surveyor;
use crate::api::{Builtin, NamespacedName};
use crate::cluster::{Cluster, Detail, Query};
use crate::config::{Action, Phase};
use crate::config::{Plan, Repair};
use crate::model::Object;
use crate::observe::controllers::read_all;
use crate::observe::nodes::{self, Nodes};
use crate::observe::{pods, volumes, webhooks};
use crate::rules::abandoning::Bounds;
use crate::rules::clean::How;
use crate::rules::outlook::{ClusterFaults, Obstacle, Outlook};
use crate::rules::select::History;
use crate::rules::{Facts, PreparedStep, StepError, drain};

/// Whatever it has found by then is reported.
pub const PATIENCE: Duration = Duration::from_secs(30);

/// `phases` begin with the one that failed, whose later waves have not run.
pub async fn look_ahead(
    mut preparation: Preparation<'_>,
    phases: &[Phase<'_>],
    outlook: &mut Outlook,
) {
    let Preparation {
        cluster,
        plan,
        facts,
        ..
    } = preparation;
    let served = cluster.served(Duration::MAX).await;
    let mut look = LookAhead {
        cluster,
        faults: ClusterFaults {
            workloads: read_all(cluster).await,
            webhooks: webhooks::all_dead(cluster).await.unwrap_or_default(),
            unavailable_groups: served.map(|it| it.unavailable.clone()).unwrap_or_default(),
            namespaces: namespace_labels(cluster).await,
            ..ClusterFaults::default()
        },
        nodes: nodes::read(cluster).await.ok(),
        outlook,
    };
    let mut releases = Vec::from_iter(plan.drain.iter().map(|it| it.release.clone()));
    for (index, phase) in phases.iter().enumerate() {
        let outcome = async {
            let step = match phase {
                Phase::Clean(cleaning) => {
                    let mut rules = clean::read_rules(cluster, cleaning).await?;
                    // So that what lies behind an unavailable group is seen too.
                    rules
                        .cleaning
                        .policy
                        .repair
                        .extend(look.outlook.needs.repairs.get(&Repair::ApiServices));
                    releases = rules.own_releases();
                    Some(rules.into_step())
                }
                Phase::Uninstalls => {
                    look.at_the_uninstalls(&releases, plan).await;
                    None
                }
                _ => preparation.of(phase).await?,
            };
            match step {
                Some(mut step) if !matches!(step.action, Action::Job(_)) => {
                    step.step.name = phase.name();
                    look.at(&step, facts).await
                }
                _ => Ok(()),
            }
        };
        // The first phase's error is the failure itself.
        if let (Err(error), 1..) = (outcome.await, index) {
            look.note(phase, &error);
        }
    }
    // The resources that Terraform has not reached would fail on those nodes too.
    let nodes_are_lost = look
        .nodes
        .is_some_and(|it| it.ready.is_empty() || !it.not_ready.is_empty());
    outlook.needs.to_abandon |= nodes_are_lost && outlook.met_a_dead_controller;
}

async fn namespace_labels(cluster: &Cluster) -> HashMap<String, BTreeMap<String, String>> {
    let query = Query::new(Builtin::Namespace.kind(), None, Detail::Metadata);
    let listed = cluster.list(&query, |it| Some((it.metadata.name, it.metadata.labels)));
    listed.await.into_iter().flat_map(|it| it.items).collect()
}

struct LookAhead<'a> {
    cluster: &'a Cluster,
    faults: ClusterFaults,
    nodes: Option<Nodes>,
    outlook: &'a mut Outlook,
}

impl LookAhead<'_> {
    fn note(&mut self, phase: &Phase<'_>, error: &StepError) {
        self.outlook
            .note_error(error, matches!(phase, Phase::Clean(_)));
        self.outlook.add(
            &phase.name(),
            Obstacle::Error(error.to_string()),
            Vec::new(),
        );
    }

    async fn at(&mut self, step: &PreparedStep, facts: &Facts) -> Result<(), StepError> {
        let unfinished = step
            .key
            .as_ref()
            .and_then(|it| facts.memory.unfinished.get(it));
        let history = unfinished.map(History::resuming).unwrap_or_default();
        let surveyed = Surveyor::new(self.cluster, step, facts)
            .survey(&history)
            .await?;
        let (survey, snapshot) = (surveyed.survey, surveyed.snapshot);
        let foreseen = survey.cleaning.iter().flat_map(|it| &it.foreseen);
        // A manager that is detached needs no controller.
        let removals = survey.cleaning.iter().flat_map(|it| it.derived.removals());
        let detached: HashSet<_> = removals
            .filter(|it| matches!(it.how, How::Detach { .. }))
            .map(|it| &it.object.uid)
            .collect();
        let foreseen = foreseen.filter(|it| !detached.contains(it));
        let uids = survey
            .included
            .keys()
            .chain(survey.expected.keys())
            .chain(foreseen);
        let objects: Vec<&Object> = uids.filter_map(|it| snapshot.object(it)).collect();
        let pods = objects
            .iter()
            .filter(|it| it.is(Builtin::Pod))
            .map(|it| it.id.clone());
        self.faults.pods = pods::read(self.cluster, pods.collect())
            .await
            .unwrap_or_default();
        self.faults.drivers = volumes::drivers(self.cluster, &objects).await;
        self.outlook.foresee(step, &objects, &self.faults);
        survey
            .refusal
            .or_else(|| drain::cannot_finish(&survey.recreated))
            .map_or(Ok(()), Err)
    }

    async fn at_the_uninstalls(&mut self, releases: &[NamespacedName], plan: &Plan) {
        if releases.is_empty() {
            return;
        }
        let search = ObstacleSearch {
            cluster: self.cluster,
            workloads: self.faults.workloads.as_ref(),
            nodes: self.nodes.as_ref(),
            bounds: &Bounds::default(),
            patience: Duration::ZERO,
        };
        let found = search.of(releases).await;
        self.outlook.foresee_uninstalls(found, &self.faults, plan);
    }
}
