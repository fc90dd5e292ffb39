//! After a failure, looks at what did not run, without writing.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::Duration;

use super::abandon::obstacles::Search;
use super::stages::{Preparation, Stage};
use super::survey::Surveyor;
use super::{clean, liveness};
use crate::cluster::{Cluster, Detail, Query};
use crate::decide::bounds::Bounds;
use crate::decide::clean::How;
use crate::decide::foresight::{Breakage, Foresight};
use crate::decide::select::History;
use crate::decide::{Facts, PreparedStep, StepError, drain};
use crate::observe::nodes::{self, Nodes};
use crate::observe::{drivers, pods, webhooks};
use crate::plan::builtin::Builtin;
use crate::plan::names::NamespacedName;
use crate::plan::object::Object;
use crate::plan::step::Action;
use crate::plan::words::join;

/// Whatever it has found by then is reported.
pub const PATIENCE: Duration = Duration::from_secs(30);

/// `stages` begin with the one that failed, whose later waves have not run.
pub async fn look_ahead(
    mut preparation: Preparation<'_>,
    stages: &[Stage<'_>],
    foresight: &mut Foresight,
) {
    let Preparation {
        cluster,
        plan,
        extras,
        facts,
        ..
    } = preparation;
    let served = cluster.served(Duration::MAX).await;
    let mut look = Look {
        cluster,
        breakage: Breakage {
            liveness: liveness::read(cluster).await,
            webhooks: webhooks::all_dead(cluster).await.unwrap_or_default(),
            unavailable_groups: served.map(|it| it.unavailable.clone()).unwrap_or_default(),
            namespaces: namespace_labels(cluster).await,
            ..Breakage::default()
        },
        nodes: nodes::read(cluster).await.ok(),
        foresight,
    };
    for (index, stage) in stages.iter().enumerate() {
        let outcome = match preparation.of(stage).await {
            Ok(Some(step)) if !matches!(step.action, Action::Job(_)) => look.at(&step, facts).await,
            other => other.map(drop),
        };
        if let (Err(error), 1..) = (outcome, index) {
            look.note(&stage.name(), &error);
        }
    }
    let mut releases = Vec::from_iter(plan.drain.iter().map(|it| it.release.clone()));
    if let Some(cleaning) = &extras.cleaning {
        let outcome = async {
            let rules = clean::read_rules(cluster, cleaning).await?;
            releases = rules.own_releases();
            let mut step = rules.into_step();
            step.step.name = "clean the cluster".into();
            look.at(&step, facts).await
        };
        // With no stage left, that is what has just failed.
        if let (Err(error), false) = (outcome.await, stages.is_empty()) {
            look.note("clean the cluster", &error);
        }
    }
    look.at_the_uninstalls(&releases).await;
    // The resources that Terraform has not reached would fail on those nodes too.
    let nodes_are_lost = look
        .nodes
        .is_some_and(|it| it.ready.is_empty() || !it.not_ready.is_empty());
    foresight.needs.to_abandon |= nodes_are_lost && foresight.met_a_dead_controller;
}

async fn namespace_labels(cluster: &Cluster) -> HashMap<String, BTreeMap<String, String>> {
    let query = Query::new(Builtin::Namespace.kind(), None, Detail::Metadata);
    let listed = cluster.list(&query, |it| Some((it.metadata.name, it.metadata.labels)));
    listed.await.into_iter().flat_map(|it| it.items).collect()
}

struct Look<'a> {
    cluster: &'a Cluster,
    breakage: Breakage,
    nodes: Option<Nodes>,
    foresight: &'a mut Foresight,
}

impl Look<'_> {
    fn note(&mut self, step: &str, error: &StepError) {
        self.foresight.note_error(error);
        self.foresight.add(step, error.to_string(), Vec::new());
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
        // These need no controller.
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
        self.breakage.pods = pods::read(self.cluster, pods.collect())
            .await
            .unwrap_or_default();
        self.breakage.drivers = drivers::read(self.cluster, &objects).await;
        self.foresight.foresee(step, &objects, &self.breakage);
        survey
            .refusal
            .or_else(|| drain::cannot_finish(&survey.recreated))
            .map_or(Ok(()), Err)
    }

    /// No variable but one reaches into Helm.
    async fn at_the_uninstalls(&mut self, releases: &[NamespacedName]) {
        if releases.is_empty() {
            return;
        }
        let search = Search {
            cluster: self.cluster,
            liveness: self.breakage.liveness.as_ref(),
            nodes: self.nodes.as_ref(),
            bounds: &Bounds::default(),
            patience: Duration::ZERO,
        };
        let found = search.of(releases).await;
        let mut causes = BTreeMap::<_, Vec<_>>::new();
        // Helm deletes a release's own webhooks last, so those count too.
        for id in found
            .objects
            .iter()
            .map(|it| &it.id)
            .filter(|it| !self.foresight.goes(it))
        {
            if let Some(name) = self.breakage.dead_webhook_over(id, &["DELETE"]) {
                causes
                    .entry(format!("the webhook {name} is dead"))
                    .or_default()
                    .push(id.clone());
            }
        }
        for (finalizers, mut objects) in found.held {
            objects.retain(|it| !self.foresight.goes(it));
            causes.insert(
                format!(
                    "no controller runs for the finalizer {}",
                    join(finalizers, " and ")
                ),
                objects,
            );
        }
        causes.insert("pods on dead nodes hold its claims".into(), found.pods);
        causes.retain(|_, objects| !objects.is_empty());
        for release in found.hooks {
            causes.insert(
                format!("the delete hook of {release} has no node or no controller"),
                Vec::new(),
            );
        }
        self.foresight.needs.to_abandon |= !causes.is_empty();
        for (why, objects) in causes {
            self.foresight.add("the uninstall", why, objects);
        }
    }
}
