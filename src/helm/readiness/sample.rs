//! The smallest objects that pass validation, which comes before any validating webhook.

use serde_json::{Map, Value, json};

use super::rules::items;
use crate::api::Kind;

const WORD: &str = "teardown";
/// Bounds what a schema's minimums can make us build.
const MOST_VALUES: usize = 2000;

/// The fields beside `metadata` of a built-in kind, if we know how to make one.
pub fn builtin(kind: &Kind) -> Option<Value> {
    let labels = json!({"teardown/dry-run": "true"});
    let pod = |restart: &str| {
        // It meets the restricted Pod Security Standard, which is checked before webhooks are.
        let security = json!({
            "runAsNonRoot": true,
            "allowPrivilegeEscalation": false,
            "capabilities": {"drop": ["ALL"]},
            "seccompProfile": {"type": "RuntimeDefault"},
        });
        let container =
            json!({"name": WORD, "image": "teardown.invalid/none:0", "securityContext": security});
        json!({"restartPolicy": restart, "containers": [container]})
    };
    let template = |restart| json!({"metadata": {"labels": labels}, "spec": pod(restart)});
    let spec = match kind.to_string().as_str() {
        "configmaps" | "secrets" | "serviceaccounts" | "namespaces" => return Some(json!({})),
        "pods" => pod("Never"),
        "services" => json!({"clusterIP": "None", "ports": [{"port": 80}]}),
        "persistentvolumeclaims" => {
            json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}})
        }
        "deployments.apps" | "statefulsets.apps" | "daemonsets.apps" | "replicasets.apps" => {
            json!({"selector": {"matchLabels": labels}, "template": template("Always")})
        }
        "jobs.batch" => json!({"template": template("Never")}),
        "cronjobs.batch" => {
            json!({"schedule": "0 0 1 1 *", "jobTemplate": {"spec": {"template": template("Never")}}})
        }
        "ingresses.networking.k8s.io" => json!({"rules": [{"host": "teardown.invalid"}]}),
        _ => return None,
    };
    Some(json!({"spec": spec}))
}

/// Objects to try for a CRD's version: the required fields, then the same with a `spec`.
pub fn custom(definition: &Value, version: &str) -> Vec<Value> {
    let versions = items(&definition["spec"]["versions"]);
    let Some(version) = versions.iter().find(|it| it["name"] == version) else {
        return Vec::new();
    };
    let schema = &version["schema"]["openAPIV3Schema"];
    let mut budget = MOST_VALUES;
    let least = Value::Object(fields(schema, &mut budget));
    let spec = &schema["properties"]["spec"];
    if spec.is_null() || least.get("spec").is_some() {
        return vec![least];
    }
    let mut with_spec = least.clone();
    with_spec["spec"] = value(spec, &mut budget);
    vec![least, with_spec]
}

fn value(schema: &Value, budget: &mut usize) -> Value {
    let Some(left) = budget.checked_sub(1) else {
        return Value::Null;
    };
    *budget = left;
    let given = [&schema["default"], &schema["enum"][0], &schema["example"]];
    if let Some(given) = given.into_iter().find(|it| !it.is_null()) {
        return given.clone();
    }
    match schema["type"].as_str() {
        Some("string") => text(schema).into(),
        Some("integer" | "number") => number(schema).into(),
        Some("boolean") => false.into(),
        Some("array") => (0..size(schema, "minItems").unwrap_or(0))
            .map(|_| value(&schema["items"], budget))
            .collect(),
        None if schema["x-kubernetes-int-or-string"] == true => 1.into(),
        _ => Value::Object(fields(schema, budget)),
    }
}

fn fields(schema: &Value, budget: &mut usize) -> Map<String, Value> {
    let required = [schema, &schema["oneOf"][0], &schema["anyOf"][0]]
        .into_iter()
        .flat_map(|it| items(&it["required"]));
    required
        .filter_map(Value::as_str)
        .map(|name| (name.to_owned(), value(&schema["properties"][name], budget)))
        .collect()
}

fn text(schema: &Value) -> String {
    let formatted = match schema["format"].as_str().unwrap_or_default() {
        "date-time" => "2000-01-01T00:00:00Z",
        "date" => "2000-01-01",
        "duration" => "1s",
        "uri" => "https://teardown.invalid",
        "ipv4" => "192.0.2.1",
        "cidr" => "192.0.2.0/24",
        "uuid" => "00000000-0000-4000-8000-000000000000",
        _ => {
            let length = WORD.len().max(size(schema, "minLength").unwrap_or(0));
            let length = length.min(size(schema, "maxLength").unwrap_or(length));
            return WORD.chars().cycle().take(length).collect();
        }
    };
    formatted.into()
}

fn number(schema: &Value) -> i64 {
    let bound = |name: &str, exclusive: &str, inwards: f64| {
        let step = if schema[exclusive] == true {
            inwards
        } else {
            0.0
        };
        Some(schema[name].as_f64()? + step)
    };
    let lowest = bound("minimum", "exclusiveMinimum", 1.0).map_or(1.0, f64::ceil);
    let highest = bound("maximum", "exclusiveMaximum", -1.0).map_or(f64::MAX, f64::floor);
    lowest.max(1.0).min(highest) as i64
}

fn size(schema: &Value, name: &str) -> Option<usize> {
    Some(schema[name].as_u64()?.min(MOST_VALUES as u64) as usize)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::parse_yaml;

    #[test]
    fn a_value_keeps_to_its_schema() {
        for (schema, expected) in [
            ("{type: string, enum: [b, c]}", json!("b")),
            ("{type: string, default: d, enum: [b, d]}", json!("d")),
            ("{type: string, maxLength: 3}", json!("tea")),
            ("{type: string, minLength: 10}", json!("teardownte")),
            ("{type: string, format: duration}", json!("1s")),
            (
                "{type: integer, minimum: 5, exclusiveMinimum: true}",
                json!(6),
            ),
            ("{type: integer, maximum: 0}", json!(0)),
            ("{x-kubernetes-int-or-string: true}", json!(1)),
            (
                "{type: array, minItems: 1, items: {type: boolean}}",
                json!([false]),
            ),
            (
                "{type: object, required: [a], oneOf: [{required: [b]}, {required: [c]}], properties: {a: {type: array}, b: {type: object}, c: {type: object}}}",
                json!({"a": [], "b": {}}),
            ),
        ] {
            let made = value(&parse_yaml(schema).unwrap(), &mut 100);
            assert_eq!(made, expected, "{schema}");
        }
    }

    #[test]
    fn huge_minimums_make_a_bounded_object() {
        let list = |items| json!({"type": "array", "minItems": u64::MAX, "items": items});
        let schema = list(list(list(json!({"type": "boolean"}))));
        assert!(value(&schema, &mut { MOST_VALUES }).to_string().len() < 100_000);
    }

    #[test]
    fn an_optional_spec_is_the_second_try() {
        let schema = json!({"properties": {"spec": {"type": "object"}}});
        let version = json!({"name": "v2", "schema": {"openAPIV3Schema": schema}});
        let definition = json!({"spec": {"versions": [{"name": "v1"}, version]}});
        assert_eq!(custom(&definition, "v2"), [json!({}), json!({"spec": {}})]);
        assert_eq!(custom(&definition, "v1"), [json!({})]);
    }
}
