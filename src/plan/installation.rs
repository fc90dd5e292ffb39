//! Some workloads, and what tells which controller they are.

use std::collections::BTreeSet;

use serde_json::Value;

use super::names::NamespacedName;
use super::rbac::ServiceAccount;

/// A release, or a single workload.
#[derive(Clone, Debug, Default)]
pub(crate) struct Installation {
    pub workloads: Vec<NamespacedName>,
    pub chart: Option<String>,
    /// The last part of each repository, which stays when an image is mirrored.
    pub images: BTreeSet<String>,
    /// The `spec.controller` of its IngressClasses.
    pub ingress_controllers: Vec<String>,
    /// The `plural.group` of the CRDs that came with it.
    pub defines: BTreeSet<String>,
    pub accounts: BTreeSet<ServiceAccount>,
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
