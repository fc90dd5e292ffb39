//! The cluster that the seeds use in turn: makes a scenario's objects, records a run, and removes them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

use super::history::History;
use super::manifests;
use super::operators::{self, Pods, Releases};
use super::scenario::{Evidence, Id, Kind, NAMESPACES, Scenario};
use crate::support::*;

const CRDS: &str = "customresourcedefinitions.apiextensions.k8s.io";

pub struct World {
    _nodes: NodePool,
    cluster: Cluster,
}

impl World {
    pub fn start() -> Result<Self> {
        let crds = Kind::custom().filter_map(Kind::crd);
        let cluster = Cluster::builder()
            .crds(crds.map(|crd| crd.definition()))
            .start()?;
        for name in NAMESPACES {
            cluster.create(
                &json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": { "name": name } }),
            )?;
        }
        Ok(Self {
            _nodes: NodePool::serving(&cluster, &[""]).start()?,
            cluster,
        })
    }

    /// `run` acts as the cluster's provider, and returns its output and its report.
    pub fn play(
        &self,
        scenario: Scenario,
        run: impl FnOnce(&Cluster, &Scenario) -> Result<(Output, Value)>,
    ) -> Result<History> {
        let cluster = self.cluster.with_new_provider()?;
        let pods = self.create(&scenario)?;
        let releases = Arc::<Mutex<Releases>>::default();
        let working = operators::start(&cluster, scenario.clone(), pods.clone(), releases.clone());
        let (output, report) = run(&cluster, &scenario)?;
        // What the run did not wait for must not be finished for it.
        drop(working);

        let remaining = self.remaining(&scenario)?;
        let mut stopped = BTreeSet::new();
        for operator in &scenario.operators {
            if !operators::is_running(&cluster, &scenario, &pods, operator.deployment)? {
                stopped.insert(operator.deployment);
            }
        }
        self.remove(&scenario)?;
        Ok(History {
            output,
            report,
            writes: cluster.writes()?,
            releases: releases.lock().unwrap().clone(),
            terminating: (remaining.iter().filter(|(_, it)| it.is_terminating()))
                .map(|(id, _)| *id)
                .collect(),
            remaining: remaining.into_keys().collect(),
            stopped,
            scenario,
        })
    }

    fn create(&self, scenario: &Scenario) -> Result<Pods> {
        let cluster = &self.cluster;
        for kind in Kind::custom() {
            let mut operators = scenario.operators.iter();
            let shipper =
                operators.find(|it| it.evidence == Evidence::Release && it.serves.contains(&kind));
            let marks = manifests::release_marks(scenario, shipper);
            cluster.patch(CRDS, &kind.name(), &json!({ "metadata": marks }))?;
        }
        for operator in &scenario.operators {
            for (_, object) in manifests::rights(scenario, operator) {
                cluster.create(&object)?;
            }
        }
        let mut created = Vec::new();
        for id in scenario.ids() {
            created.push(cluster.create(&manifests::object(scenario, id, &created))?);
        }
        let workloads = scenario.things.iter().filter(|it| it.kind.is_workload());
        let (count, mut pods) = (workloads.count(), Pods::new());
        eventually("the pods run and the claims are bound", || {
            let all = cluster.list("pods", "")?;
            let ready = all.iter().filter(|pod| pod.has_condition("Ready"));
            pods =
                (ready.filter_map(|pod| Some((scenario.named(pod.name())?, pod.key())))).collect();
            let claims = cluster.list("persistentvolumeclaims", "")?;
            Ok(pods.len() == count && claims.iter().all(|it| it["status"]["phase"] == "Bound"))
        })?;
        Ok(pods)
    }

    fn remaining(&self, scenario: &Scenario) -> Result<BTreeMap<Id, Value>> {
        let mut found = BTreeMap::new();
        for kind in BTreeSet::from_iter(scenario.things.iter().map(|it| it.kind.name())) {
            for object in self.cluster.list(&kind, "")? {
                if let Some(id) = scenario.ids().find(|id| scenario.key(*id) == object.key()) {
                    found.insert(id, object);
                }
            }
        }
        Ok(found)
    }

    fn remove(&self, scenario: &Scenario) -> Result<()> {
        let cluster = &self.cluster;
        for operator in &scenario.operators {
            for (kind, object) in manifests::rights(scenario, operator) {
                cluster.delete(&kind, &object.key())?;
            }
        }
        let no_finalizers = json!({ "metadata": { "finalizers": null } });
        eventually("the seed's objects are gone", || {
            let remaining = self.remaining(scenario)?;
            for (id, object) in &remaining {
                let (kind, key) = (scenario.things[*id].kind.name(), object.key());
                cluster.delete(&kind, &key)?;
                if !object.finalizers().is_empty() {
                    cluster.request("PATCH", &cluster.path(&kind, &key)?, Some(&no_finalizers))?;
                }
            }
            Ok(remaining.is_empty() && cluster.list("pods", "")?.is_empty())
        })
    }
}
