//! A scenario's operators, and the cloud's own controllers for load balancers and disks.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::scenario::{Id, Kind, Scenario};
use crate::support::*;

/// Long enough that a run which does not wait for a clean-up overtakes it.
const CLEAN_UP: Duration = Duration::from_millis(150);

/// When each finalizer was about to be cleared.
pub type Releases = BTreeMap<Id, Timestamp>;
/// The key of the pod that each workload started with.
pub type Pods = BTreeMap<Id, String>;

/// Read afresh, so that an operator does nothing after its Deployment or its pod was deleted.
pub fn is_running(api: &Api, scenario: &Scenario, pods: &Pods, deployment: Id) -> Result<bool> {
    let is_live = |it: Value| !it.is_terminating() && it["spec"]["replicas"] != 0;
    let found = api.get("deployments.apps", &scenario.key(deployment))?;
    Ok(found.is_some_and(is_live) && api.get("pods", &pods[&deployment])?.is_some_and(is_live))
}

pub fn start(
    cluster: &Cluster,
    scenario: Scenario,
    pods: Pods,
    releases: Arc<Mutex<Releases>>,
) -> Controller {
    let served = |id: Id| Some((id, scenario.things[id].kind, scenario.finalizer(id)?));
    let served: Vec<_> = (scenario.ids().filter_map(served))
        .map(|(id, kind, finalizer)| (id, kind, scenario.name(id), finalizer))
        .collect();
    let mut since = BTreeMap::new();
    Controller::start(cluster, move |view| {
        for (id, kind, name, finalizer) in &served {
            let objects = view.watched(&kind.name(), "")?;
            let Some(object) = objects.iter().find(|it| it.name() == name) else {
                continue;
            };
            if matches!(kind, Kind::Volume { .. }) {
                if object.text("/status/phase") != "Released" {
                    continue;
                } else if !object.is_terminating() {
                    view.delete(&kind.name(), name)?;
                }
            }
            let is_due = object.is_terminating()
                && object.finalizers().contains(&finalizer.as_str())
                && since.entry(*id).or_insert_with(Instant::now).elapsed() >= CLEAN_UP;
            let works = || match scenario.operator_of(*id) {
                Some(operator) => is_running(view, &scenario, &pods, operator.deployment),
                None => Ok(true),
            };
            if is_due && works()? {
                let now = Timestamp::now();
                view.remove_finalizer(object, finalizer)?;
                releases.lock().unwrap().entry(*id).or_insert(now);
            }
        }
        Ok(())
    })
}
