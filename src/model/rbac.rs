//! Which kinds the roles of a service account name.
//! <https://kubernetes.io/docs/reference/access-authn-authz/rbac/>

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::object::Identity;
use crate::catalog;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ServiceAccount {
    pub namespace: String,
    pub name: String,
}

impl ServiceAccount {
    /// The one that a Pod or a workload runs as.
    pub fn of(document: &Value, release_namespace: &str) -> Option<Self> {
        let pod = match document["kind"].as_str()? {
            "Pod" => &document["spec"],
            _ => document.pointer("/spec/template/spec")?,
        };
        let set = |value: &Value| value.as_str().filter(|it| !it.is_empty()).map(String::from);
        Some(Self {
            namespace: set(&document["metadata"]["namespace"]).unwrap_or(release_namespace.into()),
            name: (set(&pod["serviceAccountName"]).or(set(&pod["serviceAccount"])))
                .unwrap_or("default".into()),
        })
    }
}

/// A Role, or with no namespace a ClusterRole.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct RoleRef {
    pub namespace: Option<String>,
    pub name: String,
}

/// Roles and bindings, from manifests or from the cluster.
#[derive(Clone, Debug, Default)]
pub struct Rbac {
    roles: BTreeMap<RoleRef, BTreeSet<Grant>>,
    bindings: BTreeSet<Binding>,
}

/// A RoleBinding has the one namespace in which it counts.
type Binding = (ServiceAccount, RoleRef, Option<String>);

/// What one rule of a role says about one resource.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Grant {
    group: String,
    resource: String,
    may_update: bool,
    may_delete: bool,
}

impl Grant {
    /// The kind, or its whole API group. A role for everything says nothing about what its holder does.
    pub fn names(&self, plural: &str, group: &str) -> bool {
        match self.resource.split('/').next() {
            Some("*") => self.group == group,
            resource => resource == Some(plural) && (self.group == group || self.group == "*"),
        }
    }

    pub fn is_for_everything(&self) -> bool {
        self.group == "*" && self.resource == "*"
    }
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
                let grants = self
                    .roles
                    .entry(role(&object["kind"], &object["metadata"]["name"]))
                    .or_default();
                for rule in items(&object["rules"]) {
                    let writes = items(&rule["verbs"])
                        .any(|it| it == "update" || it == "patch" || it == "*")
                        && items(&rule["resourceNames"]).next().is_none();
                    let may_delete = items(&rule["verbs"])
                        .any(|it| it == "delete" || it == "deletecollection" || it == "*");
                    for group in items(&rule["apiGroups"]) {
                        grants.extend(items(&rule["resources"]).map(|it| Grant {
                            group: text(group),
                            resource: text(it),
                            may_update: writes && !text(it).contains('/'),
                            may_delete,
                        }));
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
                    let scope = (object["kind"] == "RoleBinding").then(|| namespace.clone());
                    self.bindings.insert((account, bound.clone(), scope));
                }
            }
            _ => {}
        }
    }

    /// Whether a cloud vendor manages the cluster.
    pub fn has_a_vendors_role(&self) -> bool {
        self.roles
            .keys()
            .any(|it| it.namespace.is_none() && catalog::has(|file| &file.vendor_roles, &it.name))
    }

    pub fn extend(&mut self, other: &Self) {
        for (role, grants) in &other.roles {
            let known = self.roles.entry(role.clone()).or_default();
            known.extend(grants.iter().cloned());
        }
        self.bindings.extend(other.bindings.iter().cloned());
    }

    fn bindings_of<'a>(
        &'a self,
        accounts: &'a BTreeSet<ServiceAccount>,
    ) -> impl Iterator<Item = &'a Binding> {
        accounts.iter().flat_map(|account| {
            let first = (account.clone(), RoleRef::default(), None);
            let rest = self.bindings.range(first..);
            rest.take_while(move |it| it.0 == *account)
        })
    }

    pub fn roles_of<'a>(
        &'a self,
        accounts: &'a BTreeSet<ServiceAccount>,
    ) -> impl Iterator<Item = &'a RoleRef> {
        self.bindings_of(accounts).map(|(_, role, _)| role)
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

    /// Whether a role of theirs [names](Grant::names) the kind, with any verb.
    pub fn names(&self, accounts: &BTreeSet<ServiceAccount>, plural: &str, group: &str) -> bool {
        let roles = self
            .roles_of(accounts)
            .filter_map(|role| self.roles.get(role));
        roles.flatten().any(|it| it.names(plural, group))
    }

    /// True also if one of their roles is not known.
    pub fn may_delete(
        &self,
        accounts: &BTreeSet<ServiceAccount>,
        plural: &str,
        group: &str,
    ) -> bool {
        let grants = self
            .roles_of(accounts)
            .filter_map(|role| self.roles.get(role));
        let mut grants = grants
            .flatten()
            .filter(|it| it.names(plural, group) || it.is_for_everything());
        !self.is_complete_for(accounts) || grants.any(|it| it.may_delete)
    }

    /// Whether their roles for this object's kind are all for other namespaces.
    pub fn confines_elsewhere(
        &self,
        accounts: &BTreeSet<ServiceAccount>,
        object: &Identity,
    ) -> bool {
        let of_kind = self
            .updates(accounts)
            .filter(|(it, _)| it.names(&object.kind.plural, &object.kind.group));
        let mut scopes = of_kind.map(|(_, only_in)| only_in).peekable();
        scopes.peek().is_some()
            && scopes.all(|it| it.is_some() && it != object.namespace.as_deref())
    }

    /// A chart binds `cluster-admin` without defining it.
    pub fn may_update_everything(&self, accounts: &BTreeSet<ServiceAccount>) -> bool {
        let mut bindings = self.bindings_of(accounts);
        bindings.any(|(_, role, scope)| scope.is_none() && role.name == "cluster-admin")
            || (self.updates(accounts)).any(|(it, scope)| scope.is_none() && it.is_for_everything())
    }

    /// What they may update, each with the one namespace to which that is limited.
    pub fn updates<'a>(
        &'a self,
        accounts: &'a BTreeSet<ServiceAccount>,
    ) -> impl Iterator<Item = (&'a Grant, Option<&'a str>)> {
        self.bindings_of(accounts).flat_map(|(_, role, scope)| {
            let grants = self.roles.get(role).into_iter().flatten();
            grants
                .filter(|it| it.may_update)
                .map(|it| (it, scope.as_deref()))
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
