//! Some workloads, and what tells which controller they are.

use std::collections::BTreeSet;
use std::fmt;

use serde_json::Value;

use super::rbac::{Rbac, ServiceAccount};
use crate::api::{Glob, NamespacedName, any_matches};
use crate::catalog::{self, Controller};

/// A release, or a single workload.
#[derive(Clone, Debug, Default)]
pub struct Installation {
    pub workloads: Vec<NamespacedName>,
    /// Subcharts too, which only their objects' labels tell.
    pub charts: BTreeSet<String>,
    /// See [`image_name`].
    pub images: BTreeSet<String>,
    /// The `spec.controller` of its IngressClasses.
    pub ingress_controllers: Vec<String>,
    /// The `plural.group` of the CRDs that came with it.
    pub defines: BTreeSet<String>,
    pub accounts: BTreeSet<ServiceAccount>,
    /// The CSIDrivers that came with it.
    pub csi_drivers: BTreeSet<String>,
    /// Only one that was read from the cluster has any but the default.
    pub health: Health,
}

/// Every long-running workload of a cluster, and its roles.
pub struct Workloads {
    pub installations: Vec<Installation>,
    pub rbac: Rbac,
    pub has_all_roles: bool,
}

/// Whether a Deployment, StatefulSet or DaemonSet runs. That of several is the greatest of theirs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Health {
    #[default]
    Absent,
    ScaledToZero,
    NotReady,
    Running,
}

impl Health {
    pub fn of(workload: &Value) -> Self {
        let has_any = |count: &str| workload["status"][count].as_u64() > Some(0);
        match has_any("readyReplicas") || has_any("numberReady") {
            true => Self::Running,
            false if workload["spec"]["replicas"] == 0 => Self::ScaledToZero,
            false => Self::NotReady,
        }
    }

    pub fn is_dead(self) -> bool {
        self != Self::Running
    }
}

impl fmt::Display for Health {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Absent => "does not exist",
            Self::ScaledToZero | Self::NotReady => "has no ready pod",
            Self::Running => "is running; its log should say why it has not finished",
        })
    }
}

impl Installation {
    /// A single workload, as it was read from the cluster.
    pub fn of_workload(body: &Value) -> Self {
        let mut installation = Self {
            health: Health::of(body),
            ..Self::default()
        };
        installation.add(body, "");
        installation
    }

    pub fn runs(&self, images: catalog::Section<Glob>) -> bool {
        self.images.iter().any(|image| catalog::has(images, image))
    }

    pub fn is(&self, controller: &Controller) -> bool {
        let has_any = |own: &BTreeSet<String>, globs| own.iter().any(|it| any_matches(globs, it));
        let mut classes = self.ingress_controllers.iter();
        self.charts.iter().any(|it| controller.charts.contains(it))
            || has_any(&self.images, &controller.images)
            || classes.any(|it| controller.ingress_controllers.contains(it))
            || has_any(&self.defines, &controller.defines)
    }

    /// Takes in a long-running workload or an IngressClass, and ignores anything else.
    pub fn add(&mut self, object: &Value, default_namespace: &str) {
        match object["kind"].as_str() {
            Some("Deployment" | "StatefulSet" | "DaemonSet") => {
                let Some(account) = ServiceAccount::of(object, default_namespace) else {
                    return;
                };
                let name = object["metadata"]["name"].as_str().unwrap_or_default();
                self.workloads
                    .extend(format!("{}/{name}", account.namespace).parse());
                self.accounts.insert(account);
                // The label is `name-version`, and a version may have dashes too.
                let label = object["metadata"]["labels"]["helm.sh/chart"]
                    .as_str()
                    .unwrap_or_default();
                let begins_a_version = |rest: &str| {
                    rest.trim_start_matches('v')
                        .split_once('.')
                        .is_some_and(|it| it.0.parse::<u64>().is_ok())
                };
                let dash = label
                    .match_indices('-')
                    .find(|(at, _)| begins_a_version(&label[at + 1..]));
                self.charts
                    .extend(dash.map(|(at, _)| label[..at].to_owned()));
                let containers = object["spec"]["template"]["spec"]["containers"].as_array();
                let images = containers.into_iter().flatten().filter_map(image_name);
                self.images.extend(images.map(String::from));
            }
            Some("IngressClass") => {
                let controller = object["spec"]["controller"].as_str();
                self.ingress_controllers
                    .extend(controller.map(String::from));
            }
            _ => {}
        }
    }
}

/// The last part of its repository, which stays when an image is mirrored.
pub fn image_name(container: &Value) -> Option<&str> {
    let last = container["image"].as_str()?.rsplit('/').next()?;
    last.split([':', '@']).next()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_workloads_label_names_its_chart() {
        for (label, expected) in [
            ("karpenter-1.2.0", Some("karpenter")),
            ("tigera-operator-v3.29.1-rc.1", Some("tigera-operator")),
            ("s3-2-go-0.1.0", Some("s3-2-go")),
            ("plain", None),
        ] {
            let mut it = Installation::default();
            let metadata = json!({"name": "a", "labels": {"helm.sh/chart": label}});
            it.add(&json!({"kind": "Deployment", "metadata": metadata, "spec": {"template": {"spec": {}}}}), "ops");
            assert_eq!(it.charts.first().map(String::as_str), expected);
        }
    }

    #[test]
    fn a_chart_is_recognised_only_as_its_own_controller() {
        for (chart, finalizer, expected) in [
            ("velero", "velero.io/pod-volume-finalizer", true),
            ("cloudnative-pg", "cnpg.io/deleteDatabase", true),
            ("kuberay-operator", "ray.io/rayjob-finalizer", true),
            (
                "nvidia-dra-driver-gpu",
                "resource.nvidia.com/computeDomain",
                true,
            ),
            (
                "azure-service-operator",
                "serviceoperator.azure.com/finalizer",
                true,
            ),
            (
                "strimzi-kafka-operator",
                "strimzi.io/auto-rebalancing",
                true,
            ),
            ("strimzi-kafka-operator", "strimzi.io/topic-operator", false),
            ("velero", "ray.io/rayjob-finalizer", false),
        ] {
            let release = Installation {
                charts: [chart.to_owned()].into(),
                ..Installation::default()
            };
            let found = catalog::controllers::clearing(finalizer).is_some_and(|it| release.is(it));
            assert_eq!(found, expected, "{chart} {finalizer}");
        }
    }
}
