//! What an object's own text says that it uses, whether or not a pod runs for it now.

use serde_json::Value;

/// Calls `visit` for the value and for each one inside it.
pub fn walk<'a>(value: &'a Value, visit: &mut impl FnMut(&'a Value)) {
    visit(value);
    match value {
        Value::Array(items) => items.iter().for_each(|it| walk(it, visit)),
        Value::Object(entries) => entries.values().for_each(|it| walk(it, visit)),
        _ => {}
    }
}

/// The claims that any pod template in it mounts, however deep that is.
pub fn mounted_claims(spec: &Value) -> Vec<&str> {
    let mut names = Vec::new();
    walk(spec, &mut |it| {
        names.extend(it["persistentVolumeClaim"]["claimName"].as_str());
    });
    names
}

/// How the names begin of the claims that a StatefulSet makes. Each ends with its pod's ordinal.
pub fn claim_prefixes(set: &Value) -> impl Iterator<Item = String> {
    let templates = set["spec"]["volumeClaimTemplates"].as_array();
    templates.into_iter().flatten().filter_map(|template| {
        let (template, set) = (&template["metadata"]["name"], &set["metadata"]["name"]);
        Some(format!("{}-{}-", template.as_str()?, set.as_str()?))
    })
}

/// The prefix of a claim that is named as a StatefulSet would name it.
pub fn claim_prefix(claim: &str) -> Option<&str> {
    let prefix = claim.trim_end_matches(|it: char| it.is_ascii_digit());
    (prefix.len() < claim.len()).then_some(prefix)
}
