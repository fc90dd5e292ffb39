//! A release's delete hooks, which run after every teardown.
//! <https://helm.sh/docs/topics/charts_hooks/>

use std::collections::BTreeSet;

use serde_json::Value;

use super::manifest;
use crate::model::{Rbac, ServiceAccount, declared};

#[derive(Clone, Debug, Default)]
pub struct PreDelete {
    /// `Kind name` of each Job or Pod, or of whatever the hooks are if none runs.
    pub names: Vec<String>,
    pub accounts: BTreeSet<ServiceAccount>,
    /// The chart's own roles and bindings. Those that are hooks do not exist until the uninstall.
    pub rbac: Rbac,
}

impl PreDelete {
    /// From the manifests of the pre-delete hooks, and all the others of the release.
    pub(super) fn of<'a>(
        hooks: &[(String, &str)],
        others: impl Iterator<Item = &'a str>,
        namespace: &str,
    ) -> Option<Self> {
        let mut found = Self::default();
        hooks.first()?;
        for (name, text) in hooks {
            // Helm could not run a hook that does not parse.
            let _ = manifest::visit(text, |document| {
                found.rbac.add(document, namespace);
                if let Some(account) = ServiceAccount::of(document, namespace) {
                    found.accounts.insert(account);
                    found.names.push(name.clone());
                }
            });
        }
        if found.names.is_empty() {
            found
                .names
                .extend(hooks.iter().map(|(name, _)| name.clone()));
        }
        for text in others {
            let _ = manifest::visit(text, |document| found.rbac.add(document, namespace));
        }
        Some(found)
    }
}

/// What the pod of one delete hook uses. It has no `Debug`, since its words may be chart values.
pub struct HookPod {
    pub namespace: String,
    pub claims: Vec<String>,
    /// Of its commands, arguments and variables.
    words: BTreeSet<String>,
}

impl HookPod {
    pub(super) fn all_in(text: &str, namespace: &str, runs_first: bool) -> Vec<Self> {
        let mut pods = Vec::new();
        let _ = manifest::visit(text, |document| {
            let claims = declared::mounted_claims(&document["spec"]);
            pods.extend(ServiceAccount::of(document, namespace).map(|account| Self {
                namespace: account.namespace,
                claims: claims.into_iter().map(String::from).collect(),
                // After the uninstall, the release's Services have gone in any case.
                words: if runs_first {
                    words(document)
                } else {
                    BTreeSet::new()
                },
            }));
        });
        pods
    }

    /// Whether it names this Service, as `db` or as `db.shop.svc`.
    pub fn may_call(&self, namespace: &str, service: &str) -> bool {
        (self.namespace == namespace && self.words.contains(service))
            || self.words.contains(&format!("{service}.{namespace}"))
    }
}

fn words(document: &Value) -> BTreeSet<String> {
    let mut words = BTreeSet::new();
    declared::walk(&document["spec"], &mut |container| {
        let variables = container["env"].as_array().into_iter().flatten();
        let lists = [&container["command"], &container["args"]].map(Value::as_array);
        let texts = (lists.into_iter().flatten().flatten()).chain(variables.map(|it| &it["value"]));
        for text in texts.filter_map(Value::as_str) {
            for host in text.split(|it: char| !it.is_ascii_alphanumeric() && !"-.".contains(it)) {
                let labels: Vec<_> = host.split('.').collect();
                words.extend(labels.iter().map(ToString::to_string));
                words.extend(labels.windows(2).map(|it| it.join(".")));
            }
        }
    });
    words
}
