//! A release's pre-delete hooks, which run after a guard and before Helm deletes anything.
//! <https://helm.sh/docs/topics/charts_hooks/>

use std::collections::BTreeSet;

use super::manifest;
use crate::model::{Rbac, ServiceAccount};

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
