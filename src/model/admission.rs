//! Which requests an admission webhook is called for.
//! <https://kubernetes.io/docs/reference/access-authn-authz/extensible-admission-controllers/#matching-requests-rules>

use std::collections::BTreeMap;

use serde_json::Value;

use super::object::Fetched;
use crate::api::{Kind, LabelSelector};

/// One entry of a webhook configuration.
#[derive(Clone, Copy)]
pub struct Webhook<'a> {
    pub configuration: &'a Fetched,
    pub entry: &'a Value,
}

/// One entry of a webhook's `rules`.
#[derive(Clone, Copy)]
pub struct Rule<'a>(&'a Value);

/// The Service that a `clientConfig` calls, as `(namespace, name)`, unless it calls a URL.
pub fn service_of(client_config: &Value) -> Option<(&str, &str)> {
    let service = &client_config["service"];
    Some((service["namespace"].as_str()?, service["name"].as_str()?))
}

impl<'a> Webhook<'a> {
    pub fn all_in(configuration: &'a Fetched) -> impl Iterator<Item = Self> {
        let entries = configuration.items("/webhooks").iter();
        entries.map(move |entry| Self {
            configuration,
            entry,
        })
    }

    pub fn name(self) -> &'a str {
        self.entry["name"].as_str().unwrap_or_default()
    }

    /// If not, a request succeeds whether or not the webhook answers.
    pub fn fails_closed(self) -> bool {
        self.entry["failurePolicy"] != "Ignore"
    }

    pub fn selector(self, field: &str) -> Option<LabelSelector> {
        LabelSelector::from_structured(&self.entry[field])
    }

    pub fn selects_namespace(self, labels: &BTreeMap<String, String>) -> bool {
        self.selector("namespaceSelector")
            .is_none_or(|it| it.matches(labels))
    }

    pub fn selects_object(self, labels: &BTreeMap<String, String>) -> bool {
        self.selector("objectSelector")
            .is_none_or(|it| it.matches(labels))
    }

    pub fn rules(self) -> impl Iterator<Item = Rule<'a>> {
        Rule::all_in(&self.entry["rules"])
    }
}

impl<'a> Rule<'a> {
    pub fn all_in(rules: &'a Value) -> impl Iterator<Item = Self> {
        rules.as_array().into_iter().flatten().map(Rule)
    }

    /// Such as `UPDATE`.
    pub fn matches_operation(self, operation: &str) -> bool {
        self.lists("operations", operation)
    }

    pub fn matches_version(self, version: &str) -> bool {
        self.lists("apiVersions", version)
    }

    pub fn matches_kind(self, kind: &Kind) -> bool {
        let other_scope = if kind.namespaced {
            "Cluster"
        } else {
            "Namespaced"
        };
        // Webhooks are never called for their own configuration.
        kind.group != "admissionregistration.k8s.io"
            && self.0["scope"] != other_scope
            && self.lists("apiGroups", &kind.group)
            && (self.lists("resources", &kind.plural) || self.lists("resources", "*/*"))
    }

    fn lists(self, field: &str, wanted: &str) -> bool {
        let mut items = self.0[field].as_array().into_iter().flatten();
        items.any(|it| it == wanted || it == "*")
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::api::Builtin;

    #[test]
    fn a_rule_must_match_group_resource_operation_and_scope() {
        for (group, resource, operation, scope, expected) in [
            ("", "pods", "DELETE", "*", true),
            ("*", "*", "*", "Namespaced", true),
            ("", "*/*", "DELETE", "*", true),
            ("apps", "pods", "DELETE", "*", false),
            ("", "pods/status", "DELETE", "*", false),
            ("", "pods", "CREATE", "*", false),
            ("", "*", "DELETE", "Cluster", false),
        ] {
            let rule = json!({"apiGroups": [group], "resources": [resource], "operations": [operation], "scope": scope});
            let matches = Rule(&rule).matches_kind(Builtin::Pod.kind())
                && Rule(&rule).matches_operation("DELETE");
            assert_eq!(matches, expected, "{rule}");
        }
    }
}
