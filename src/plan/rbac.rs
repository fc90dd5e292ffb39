//! Which kinds the roles of a service account name.
//! <https://kubernetes.io/docs/reference/access-authn-authz/rbac/>

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ServiceAccount {
    pub namespace: String,
    pub name: String,
}

/// A Role, or with no namespace a ClusterRole.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct RoleRef {
    pub namespace: Option<String>,
    pub name: String,
}

/// Roles and bindings, from manifests or from the cluster.
#[derive(Clone, Debug, Default)]
pub(crate) struct Rbac {
    /// Each with its `(apiGroup, resource)` pairs.
    roles: BTreeMap<RoleRef, BTreeSet<(String, String)>>,
    bindings: BTreeSet<(ServiceAccount, RoleRef)>,
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

impl Rbac {
    /// Takes in a role or a binding, and ignores anything else.
    pub fn add(&mut self, object: &Value, default_namespace: &str) {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let namespace_of = |value: &Value, default: &str| {
            let named = value["namespace"].as_str().filter(|it| !it.is_empty());
            named.unwrap_or(default).to_owned()
        };
        let namespace = namespace_of(&object["metadata"], default_namespace);
        let role = |kind: &Value, name: &Value| RoleRef {
            namespace: (kind == "Role").then(|| namespace.clone()),
            name: text(name),
        };
        match object["kind"].as_str() {
            Some("Role" | "ClusterRole") => {
                let pairs = self
                    .roles
                    .entry(role(&object["kind"], &object["metadata"]["name"]))
                    .or_default();
                for rule in items(&object["rules"]) {
                    for group in items(&rule["apiGroups"]) {
                        pairs.extend(items(&rule["resources"]).map(|it| (text(group), text(it))));
                    }
                }
            }
            Some("RoleBinding" | "ClusterRoleBinding") => {
                let bound = role(&object["roleRef"]["kind"], &object["roleRef"]["name"]);
                for subject in
                    items(&object["subjects"]).filter(|it| it["kind"] == "ServiceAccount")
                {
                    let account = ServiceAccount {
                        namespace: namespace_of(subject, &namespace),
                        name: text(&subject["name"]),
                    };
                    self.bindings.insert((account, bound.clone()));
                }
            }
            _ => {}
        }
    }

    pub fn roles_of<'a>(
        &'a self,
        accounts: &'a BTreeSet<ServiceAccount>,
    ) -> impl Iterator<Item = &'a RoleRef> {
        let bound = self
            .bindings
            .iter()
            .filter(|(account, _)| accounts.contains(account));
        bound.map(|(_, role)| role)
    }

    /// Whether each account has a binding here, and each of those its role.
    pub fn is_complete_for(&self, accounts: &BTreeSet<ServiceAccount>) -> bool {
        accounts
            .iter()
            .all(|account| self.bindings.iter().any(|it| it.0 == *account))
            && self
                .roles_of(accounts)
                .all(|role| self.roles.contains_key(role))
    }

    /// Whether a role of theirs names the kind or its whole API group, with any verb. A role for
    /// everything says nothing about what its holder does.
    pub fn names(&self, accounts: &BTreeSet<ServiceAccount>, plural: &str, group: &str) -> bool {
        let mut pairs = self
            .roles_of(accounts)
            .filter_map(|role| self.roles.get(role))
            .flatten();
        pairs.any(|(named_group, resource)| match resource.split('/').next() {
            Some("*") => named_group == group,
            resource => resource == Some(plural) && (named_group == group || named_group == "*"),
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_role_names_a_kind_or_its_group_and_must_be_bound_to_the_account() {
        let hook = ServiceAccount {
            namespace: "home".into(),
            name: "hook".into(),
        };
        for (group, resource, subject, role_namespace, expected) in [
            ("a.io", "widgets", "hook", "home", true),
            ("a.io", "widgets/status", "hook", "home", true),
            ("a.io", "*", "hook", "home", true),
            ("*", "widgets", "hook", "home", true),
            ("*", "*", "hook", "home", false),
            ("a.io", "gadgets", "hook", "home", false),
            ("b.io", "widgets", "hook", "home", false),
            ("a.io", "widgets", "operator", "home", false),
            ("a.io", "widgets", "hook", "elsewhere", false),
        ] {
            let mut rbac = Rbac::default();
            let rules = json!([{"apiGroups": [group], "resources": [resource], "verbs": ["get"]}]);
            rbac.add(
                &json!({"kind": "Role", "metadata": {"name": "r"}, "rules": rules}),
                role_namespace,
            );
            let subjects = json!([{"kind": "ServiceAccount", "name": subject}]);
            let role = json!({"kind": "Role", "name": "r"});
            rbac.add(
                &json!({"kind": "RoleBinding", "roleRef": role, "subjects": subjects}),
                "home",
            );
            let names = rbac.names(&[hook.clone()].into(), "widgets", "a.io");
            assert_eq!(
                names, expected,
                "{group} {resource} {subject} {role_namespace}"
            );
        }
    }
}
