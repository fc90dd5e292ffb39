//! Some workloads, and what tells which controller they are.

use std::collections::BTreeSet;

use serde_json::Value;

use super::names::NamespacedName;
use super::rbac::ServiceAccount;

/// A release, or a single workload.
#[derive(Clone, Debug, Default)]
pub(crate) struct Installation {
    pub workloads: Vec<NamespacedName>,
    /// Subcharts too, which only their objects' labels tell.
    pub charts: BTreeSet<String>,
    /// The last part of each repository, which stays when an image is mirrored.
    pub images: BTreeSet<String>,
    /// The `spec.controller` of its IngressClasses.
    pub ingress_controllers: Vec<String>,
    /// The `plural.group` of the CRDs that came with it.
    pub defines: BTreeSet<String>,
    pub accounts: BTreeSet<ServiceAccount>,
    /// For one that was read from the cluster: the CSIDrivers of its release, and whether it has a ready pod.
    pub csi_drivers: BTreeSet<String>,
    pub is_running: bool,
}

impl Installation {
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
                let name_of = |container: &Value| {
                    let last = container["image"].as_str()?.rsplit('/').next()?;
                    last.split([':', '@']).next().map(String::from)
                };
                self.images
                    .extend(containers.into_iter().flatten().filter_map(name_of));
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
}
