//! The admission policy and the binding that stand for a usage.

use std::sync::Arc;

use serde_json::{Value, json};
use teardown_support::words::join;

use super::side::{Pick, Usage, UsageSide};
use crate::api::{Builtin, Kind, Requirement, Test, is_builtin_group};

/// On every object of a usage, with its id.
pub const LABEL: &str = "teardown/usage";
/// A dry run that creates one of these under the policy's own name is denied, which shows that the
/// policy is in force even if there is nothing to try a delete on.
pub const BEACON: Builtin = Builtin::ClusterRole;

const POLICY: Builtin = Builtin::ValidatingAdmissionPolicy;
const BINDING: Builtin = Builtin::ValidatingAdmissionPolicyBinding;

pub struct PolicyObject {
    pub kind: Builtin,
    pub body: Value,
}

/// One revision of a usage in a cluster.
pub struct Revision<'a> {
    pub id: &'a str,
    /// The name of both the admission policy and its binding.
    pub name: &'a str,
    pub usage: &'a Usage<Arc<Kind>>,
}

impl Revision<'_> {
    pub fn policy(&self) -> PolicyObject {
        let Usage { of, by } = self.usage;
        let beacon = BEACON.kind();
        let spec = json!({
            // With `Fail`, removing the CRD of `by` blocks every delete of the kind of `of`.
            "failurePolicy": "Ignore",
            "paramKind": parameter_kind(&by.kind),
            "matchConstraints": {"resourceRules": [
                // `resourceNames` would miss the deletion of a collection.
                rule("DELETE", &of.kind.group, &of.kind.plural, &[]),
                rule("CREATE", &beacon.group, &beacon.plural, &[self.name]),
            ]},
            "validations": [
                {
                    "expression": format!("!({})", is_held(self.usage)),
                    "messageExpression": format!(
                        "{} + ' is in use by ' + {} + ', which must be deleted first'",
                        title(of, "oldObject"),
                        title(by, "params"),
                    ),
                    "message": format!("{of} is in use by {by}, which must be deleted first"),
                    "reason": "Forbidden",
                },
                {
                    "expression": "request.operation != 'CREATE'",
                    "message": "this usage is in force",
                    "reason": "Forbidden",
                },
            ],
        });
        self.own(POLICY, self.name, spec)
    }

    pub fn binding(&self) -> PolicyObject {
        let by = &self.usage.by;
        let mut parameter = match &by.pick {
            Pick::Name(name) => json!({"name": name}),
            Pick::Labels(labels) => {
                let expressions: Vec<_> = labels.requirements().iter().map(structured).collect();
                json!({"selector": {"matchExpressions": expressions}})
            }
        };
        parameter["parameterNotFoundAction"] = json!("Allow");
        if let Some(namespace) = &by.namespace {
            parameter["namespace"] = json!(namespace.as_str());
        }
        let mut spec = binding_of(self.name);
        spec["paramRef"] = parameter;
        self.own(BINDING, self.name, spec)
    }

    /// While there is no `by`, the policy is not evaluated. This binding has it evaluated with no
    /// parameter, so that it holds nothing and denies only the beacon.
    pub fn trial_binding(&self) -> PolicyObject {
        let name = format!("{}-trial", self.name);
        self.own(BINDING, &name, binding_of(self.name))
    }

    /// The API server stops watching a built-in kind when the last policy with it as parameter
    /// goes, and a later policy sees that kind frozen. This pair matches nothing, and stays.
    pub fn keeper(&self) -> Vec<PolicyObject> {
        let kind = &self.usage.by.kind;
        if !is_builtin_group(&kind.group) {
            return Vec::new();
        }
        let name = format!("teardown-keep-{}-{kind}", kind.version);
        let about = format!(
            "Matches nothing. Keeps the API server's view of {kind} fresh for admission policies."
        );
        let policy = json!({
            "failurePolicy": "Ignore",
            "paramKind": parameter_kind(kind),
            "matchConstraints": {"resourceRules": [rule("DELETE", "teardown.invalid", "nothing", &[])]},
            "validations": [{"expression": "true"}],
        });
        vec![
            document(POLICY, &name, &about, policy),
            document(BINDING, &name, &about, binding_of(&name)),
        ]
    }

    fn own(&self, kind: Builtin, name: &str, spec: Value) -> PolicyObject {
        let mut document = document(kind, name, &format!("The {}.", self.usage), spec);
        document.body["metadata"]["labels"][LABEL] = json!(self.id);
        document
    }
}

pub fn beacon(policy: &str) -> Value {
    let kind = BEACON.kind();
    json!({"apiVersion": kind.api_version(), "kind": kind.kind, "metadata": {"name": policy}})
}

fn document(kind: Builtin, name: &str, description: &str, spec: Value) -> PolicyObject {
    let body = json!({
        "apiVersion": kind.kind().api_version(),
        "kind": kind.kind().kind,
        "metadata": {
            "name": name,
            "labels": {"app.kubernetes.io/managed-by": "terraform-provider-teardown"},
            "annotations": {"kubernetes.io/description": description},
        },
        "spec": spec,
    });
    PolicyObject { kind, body }
}

fn binding_of(policy: &str) -> Value {
    json!({"policyName": policy, "validationActions": ["Deny"]})
}

fn parameter_kind(kind: &Kind) -> Value {
    json!({"apiVersion": kind.api_version(), "kind": kind.kind})
}

fn rule(operation: &str, group: &str, plural: &str, names: &[&str]) -> Value {
    json!({
        "operations": [operation],
        "apiGroups": [group],
        "apiVersions": ["*"],
        "resources": [plural],
        "resourceNames": names,
    })
}

fn structured(Requirement { key, test }: &Requirement) -> Value {
    match test {
        Test::In(values) => json!({"key": key, "operator": "In", "values": values}),
        Test::NotIn(values) => json!({"key": key, "operator": "NotIn", "values": values}),
        Test::Exists => json!({"key": key, "operator": "Exists"}),
        Test::Absent => json!({"key": key, "operator": "DoesNotExist"}),
    }
}

/// CEL that is true if the request deletes an `of` that `params` uses.
fn is_held(Usage { of, by }: &Usage<Arc<Kind>>) -> String {
    let mut terms = vec![
        "request.operation == 'DELETE'".to_owned(),
        "params != null".to_owned(),
        selects(of, "oldObject"),
        // A deletion that has begun must be able to end: the kubelet ends a pod's with a delete.
        "!has(oldObject.metadata.deletionTimestamp)".to_owned(),
    ];
    let same_kind = of.kind.is(&by.kind);
    if same_kind {
        // Nothing holds itself, and no two objects hold each other.
        let (user, used) = (selects(by, "oldObject"), selects(of, "params"));
        terms.push(format!("!({user} && {used})"));
    }
    // A namespace is emptied kind by kind, pods first, and each kind stops at its first denial.
    let never_reaches_by = same_kind || Builtin::Pod.is(&of.kind);
    if never_reaches_by && of.namespace.is_some() && of.namespace == by.namespace {
        let of_collection = "(!has(request.name) || request.name == '')";
        terms.push(format!(
            "!({of_collection} && has(namespaceObject.metadata.deletionTimestamp))"
        ));
    }
    terms.join(" && ")
}

/// CEL that is true if `target` selects the object in the variable `object`.
fn selects(target: &UsageSide, object: &str) -> String {
    let in_namespace = (target.namespace.iter())
        .map(|it| format!("{object}.metadata.namespace == {}", literal(it.as_str())));
    let picked = match &target.pick {
        Pick::Name(name) => vec![format!("{object}.metadata.name == {}", literal(name))],
        Pick::Labels(labels) => (labels.requirements().iter())
            .map(|requirement| has_label(requirement, object))
            .collect(),
    };
    join(in_namespace.chain(picked), " && ")
}

fn has_label(Requirement { key, test }: &Requirement, object: &str) -> String {
    let (labels, key) = (format!("{object}.metadata.labels"), literal(key));
    let exists = format!("has({labels}) && {key} in {labels}");
    let among = |values: &[String]| {
        let values = join(values.iter().map(|it| literal(it)), ", ");
        format!("{exists} && {labels}[{key}] in [{values}]")
    };
    match test {
        Test::In(values) => among(values),
        Test::NotIn(values) => format!("!({})", among(values)),
        Test::Exists => exists,
        Test::Absent => format!("!({exists})"),
    }
}

/// CEL for `Kind namespace/name`.
fn title(target: &UsageSide, object: &str) -> String {
    let namespace = target.namespace.as_ref().map(|it| format!("{it}/"));
    let prefix = format!("{} {}", target.kind.kind, namespace.unwrap_or_default());
    format!("{} + {object}.metadata.name", literal(&prefix))
}

/// Every JSON string is a CEL string with the same meaning.
fn literal(text: &str) -> String {
    Value::from(text).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn target(kind: Builtin, namespace: &str, name: &str) -> UsageSide {
        UsageSide {
            kind: kind.kind().clone(),
            namespace: namespace.parse().ok(),
            pick: Pick::Name(name.into()),
        }
    }

    #[test]
    fn a_name_cannot_end_its_string() {
        assert_eq!(
            selects(&target(Builtin::ClusterRole, "", r#"a"||true||'\"#), "o"),
            r#"o.metadata.name == "a\"||true||'\\""#
        );
    }

    #[test]
    fn a_namespace_is_let_through_only_where_it_would_deadlock() {
        use Builtin::{ConfigMap, PersistentVolume, Pod, Secret};
        for (of, by, let_through) in [
            ((ConfigMap, "a"), (ConfigMap, "a"), true),
            ((Pod, "a"), (Secret, "a"), true),
            ((ConfigMap, "a"), (ConfigMap, "b"), false),
            ((ConfigMap, "a"), (Secret, "a"), false),
            ((PersistentVolume, ""), (PersistentVolume, ""), false),
        ] {
            let usage = Usage {
                of: target(of.0, of.1, "x"),
                by: target(by.0, by.1, "y"),
            };
            let expression = is_held(&usage);
            assert_eq!(expression.contains("request.name"), let_through, "{usage}");
        }
    }
}
