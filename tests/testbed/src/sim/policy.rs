//! Open Cluster Management's configuration policy controller.

use std::time::Instant;

use anyhow::Result;
use serde_json::{Value, json};

use super::Keeper;
use crate::cloud::CLEAN_UP;
use crate::object::split_key;
use crate::{Cloud, Cluster, Controller, Crd, Object, PodOutcome, View};

/// The *kind* of ConfigurationPolicies.
pub const POLICIES: &str = "configurationpolicies.policy.open-cluster-management.io";

const FINALIZER: &str = "policy.open-cluster-management.io/delete-related-objects";
const UNINSTALLING: &str = "policy.open-cluster-management.io/uninstalling";

pub(crate) fn kinds() -> Vec<Crd> {
    vec![Crd::new(
        "policy.open-cluster-management.io",
        "ConfigurationPolicy",
    )]
}

/// Serves the namespace of `workload` while that runs. What a policy created is a cloud resource
/// named by its key. Once its Deployment is marked, it lets go of one policy at a time and prunes nothing.
pub fn start(cluster: &Cluster, workload: &'static str, cloud: &Cloud) -> Controller {
    let (namespace, name) = split_key(workload);
    let mut keeper = Keeper::new(cloud);
    let mut last_release = Instant::now();
    Controller::start_in(cluster, workload, move |view| {
        let deployments = view.watched("deployments.apps", namespace)?;
        let Some(own) = deployments
            .iter()
            .find(|deployment| deployment.name() == name)
        else {
            return Ok(());
        };
        for policy in view.watched(POLICIES, namespace)? {
            if own["metadata"]["annotations"][UNINSTALLING] != "true" {
                keeper.keep(view, &policy, FINALIZER, &policy.key())?;
            } else if !policy.finalizers().is_empty() && last_release.elapsed() > CLEAN_UP * 3 {
                view.remove_finalizer(&policy, FINALIZER)?;
                last_release = Instant::now();
            }
        }
        Ok(())
    })
}

/// Plays a pod that runs `trigger-uninstall`: it marks the Deployment that its arguments name.
pub fn trigger_uninstall(view: &View, pod: &Value) -> Result<PodOutcome> {
    let arguments = pod.items("/spec/containers/0/args");
    let flag = |name: &str| {
        arguments
            .iter()
            .find_map(|it| it.as_str()?.strip_prefix(name))
            .unwrap_or_default()
    };
    let key = format!(
        "{}/{}",
        flag("--deployment-namespace="),
        flag("--deployment-name=")
    );
    view.patch(
        "deployments.apps",
        &key,
        &json!({ "metadata": { "annotations": { UNINSTALLING: "true" } } }),
    )?;
    Ok(PodOutcome::Succeeded)
}
