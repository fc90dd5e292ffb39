//! Finds a `keep` that cannot work. It would match nothing, and the step would delete what it
//! was meant to spare.

use std::collections::HashMap;

use teardown_support::problem::Problem;
use teardown_support::words::closest;

use super::arguments::WrittenStep;
use crate::api::{Comparison, FieldFilter, KindPattern, Operator, Served, any_matches};

const METADATA: [&str; 15] = [
    "annotations",
    "creationTimestamp",
    "deletionGracePeriodSeconds",
    "deletionTimestamp",
    "finalizers",
    "generateName",
    "generation",
    "labels",
    "managedFields",
    "name",
    "namespace",
    "ownerReferences",
    "resourceVersion",
    "selfLink",
    "uid",
];
const USUAL_TOP_LEVEL: [&str; 5] = ["apiVersion", "kind", "metadata", "spec", "status"];
/// What the built-in kinds without a `spec` have in its place, and the `specs` of Cilium's policies.
const OTHER_TOP_LEVEL: &str = "addressType aggregationRule allowVolumeExpansion allowedTopologies \
    automountServiceAccountToken binaryData data description endpoints globalDefault imagePullSecrets \
    immutable mountOptions parameters ports preemptionPolicy provisioner reclaimPolicy roleRef rules \
    secrets specs subjects type value volumeBindingMode webhooks";

/// Parts of the names of the kinds whose objects may have capitals in their names.
const ANY_CASE_NAMES: [&str; 8] = [
    "role",
    "csr",
    "certificatesigningrequest",
    "csidriver",
    "event",
    "pdb",
    "poddisruptionbudget",
    "openshift",
];

/// Apart from [`check`](super::compile::check), since state that has such a `keep` must still open.
pub fn problems(steps: &[WrittenStep]) -> Vec<Problem> {
    let problem = |step: &WrittenStep| {
        let only_builtin = step.arguments.kinds.as_ref().is_some_and(|kinds| {
            let is_builtin = |kind: &KindPattern| {
                let found = Served::builtin().resolve(kind).unwrap_or_default();
                matches!(kind, KindPattern::Named { .. }) && found.iter().any(|it| !it.is_event())
            };
            kinds.iter().all(is_builtin)
        });
        let keep = step.arguments.keep.as_ref()?;
        let why = flaw(keep, only_builtin).or_else(|| at_odds_with_the_step(keep, step))?;
        Some(step.place.name("keep").problem(why))
    };
    steps.iter().filter_map(problem).collect()
}

fn flaw(keep: &FieldFilter, only_builtin: bool) -> Option<String> {
    let mut last_equal = HashMap::new();
    for comparison in keep.comparisons() {
        let mut mended = comparison.clone();
        // One mistake may hide another, and the message should give a spelling that is right.
        let reasons: Vec<_> = (0..4)
            .map_while(|_| mend(&mut mended, only_builtin))
            .collect();
        if let Some(reason) = reasons.first() {
            return Some(format!(
                "`{comparison}` cannot work, since {reason}. Write `{mended}`"
            ));
        }
        let is_equal = comparison.operator == Operator::Equal;
        let earlier = is_equal.then(|| last_equal.insert(comparison.path.keys(), comparison));
        if let Some(reason) = impossible(comparison, earlier.flatten()) {
            return Some(format!("`{keep}` can match nothing, since {reason}"));
        }
    }
    None
}

fn at_odds_with_the_step(keep: &FieldFilter, step: &WrittenStep) -> Option<String> {
    let (kinds, namespaces) = (&step.arguments.kinds, &step.arguments.namespaces);
    let has_lower_case_names = |kind: &KindPattern| {
        let spelling = kind.to_string().to_lowercase();
        matches!(kind, KindPattern::Named { .. })
            && !ANY_CASE_NAMES.iter().any(|it| spelling.contains(it))
    };
    let only_lower_case = kinds
        .as_ref()
        .is_some_and(|it| it.iter().all(has_lower_case_names));
    let mut asked = keep
        .comparisons()
        .iter()
        .filter(|it| it.operator != Operator::Unequal);
    asked.find_map(|it| {
        let is = |field| it.path.keys() == ["metadata", field];
        if (is("namespace") || (is("name") && only_lower_case))
            && it.value.contains(char::is_uppercase)
        {
            let lower = Comparison {
                value: it.value.to_lowercase(),
                ..it.clone()
            };
            return Some(format!(
                "`{it}` cannot work, since such names are in lower case. Write `{lower}`"
            ));
        }
        let is_outside = namespaces
            .as_ref()
            .is_some_and(|globs| !globs.is_empty() && !any_matches(globs, &it.value));
        (is("namespace") && it.operator == Operator::Equal && !it.value.is_empty() && is_outside)
            .then(|| {
                format!(
                    "`{keep}` can match nothing, since the step's `namespaces` leave out {}",
                    it.value
                )
            })
    })
}

/// Corrects one mistake, and says what it was.
fn mend(it: &mut Comparison, only_builtin: bool) -> Option<String> {
    let is_quote = |c| "\"'`".contains(c);
    let keys = it.path.keys_mut();
    if keys.iter().any(|key| key.contains(is_quote))
        || (it.value.len() > 1 && it.value.starts_with(is_quote) && it.value.ends_with(is_quote))
    {
        keys.iter_mut().for_each(|key| key.retain(|c| !is_quote(c)));
        it.value = it.value.trim_matches(is_quote).to_owned();
        return Some("quotes are compared as part of the text".into());
    }
    mend_path(keys, only_builtin).or_else(|| mend_value(it))
}

fn mend_path(keys: &mut Vec<String>, only_builtin: bool) -> Option<String> {
    let top = keys.first()?.clone();
    let is_known = USUAL_TOP_LEVEL.contains(&&*top) || top == "*";
    if !is_known && !OTHER_TOP_LEVEL.split_whitespace().any(|it| it == top) {
        let in_metadata = ["name", "namespace", "labels", "annotations", "finalizers"];
        let lower = top.to_lowercase();
        if let Some(meant) = closest(&lower, USUAL_TOP_LEVEL)
            .filter(|it| strsim::damerau_levenshtein(it, &lower) < 2)
        {
            keys[0] = meant.into();
        } else if in_metadata
            .iter()
            .any(|it| *it == lower || it.strip_suffix('s') == Some(&lower))
        {
            keys.insert(0, "metadata".into());
        } else if only_builtin || keys.iter().any(|key| key.contains('/')) {
            // A label selector, in the wrong argument.
            keys.splice(0..0, ["metadata".into(), "labels".into()]);
        } else {
            return None;
        }
        return Some(format!(
            "a path starts at the top of the object, which has no field `{top}`"
        ));
    }
    let field = keys
        .get(1)
        .filter(|it| top == "metadata" && *it != "*")?
        .clone();
    match (field.as_str(), keys.get(2)) {
        ("finalizers", None) => keys.push("*".into()),
        ("ownerReferences", Some(key)) if key != "*" && key.parse::<usize>().is_err() => {
            keys.insert(2, "*".into());
        }
        _ if METADATA.contains(&&*field) => return None,
        _ => {
            match closest(&field, METADATA) {
                Some(meant) => keys[1] = meant.into(),
                None => keys.insert(1, "labels".into()),
            }
            return Some(format!("metadata has no field `{field}`"));
        }
    }
    Some(format!("metadata.{field} is a list"))
}

/// Whether Kubernetes allows only the characters of a name or a label here.
fn holds_a_name(it: &Comparison) -> bool {
    match it.path.keys() {
        [top, field, ..] if top == "metadata" && field == "labels" => true,
        [top, field, ..] if top == "metadata" && field == "annotations" => false,
        [.., last] => ["name", "namespace", "kind"].contains(&&**last) || last.ends_with("Name"),
        [] => false,
    }
}

fn mend_value(it: &mut Comparison) -> Option<String> {
    let is_glob = match holds_a_name(it) {
        true => it.value.contains(['*', '?']) || it.value.starts_with('~'),
        false => it.value.len() > 1 && it.value.ends_with('*'),
    };
    if it.operator == Operator::Equal && is_glob {
        it.operator = Operator::MatchesGlob;
        it.value = it.value.trim_start_matches('~').to_owned();
        return Some("`=` compares the text exactly, and only `~=` takes a glob".into());
    }
    // `db.*` is a glob that can match. These two are not.
    let is_regex = it.value.contains("-.*") || it.value.starts_with(".*");
    if it.operator == Operator::MatchesGlob && holds_a_name(it) && is_regex {
        it.value = it.value.replace(".*", "*");
        return Some("`~=` takes a glob, and not a regular expression".into());
    }
    let is_kind = it.path.keys() == ["kind"] && it.operator == Operator::Equal;
    if is_kind && it.value.starts_with(|c: char| c.is_ascii_lowercase()) {
        let builtin = it
            .value
            .parse()
            .ok()
            .and_then(|kind| Served::builtin().resolve(&kind).ok()?.pop());
        it.value = match builtin {
            Some(kind) => kind.kind.clone(),
            None => it.value[..1].to_uppercase() + &it.value[1..],
        };
        return Some("a kind is spelled as in a manifest".into());
    }
    None
}

/// Mistakes for which there is no one right spelling. `rival` is an earlier `=` on the same path.
fn impossible(it: &Comparison, rival: Option<&Comparison>) -> Option<String> {
    let (path, keys) = (&it.path, it.path.keys());
    let is_own_name = keys == ["metadata", "name"];
    if it.operator == Operator::Unequal {
        return None;
    }
    if is_own_name && it.value.is_empty() {
        return Some("every object has a name. A variable may have come out empty".into());
    }
    if keys == ["metadata", "labels"] || keys == ["metadata", "annotations"] {
        return (it.operator == Operator::Equal && !it.value.is_empty())
            .then(|| format!("{path} is a mapping. Write `{path}.KEY=VALUE`"));
    }
    let is_foreign =
        |c: char| c.is_whitespace() || "|^$[]{}()\\".contains(c) || (is_own_name && c == '/');
    if keys[0] == "metadata" && holds_a_name(it) && it.value.contains(is_foreign) {
        return Some(format!(
            "{path} cannot be {:?}. Give one name, or a glob with * and ? after `~=`",
            it.value
        ));
    }
    let is_contradicted = rival.is_some_and(|other| other.value != it.value);
    (!keys.iter().any(|key| key == "*") && is_contradicted).then(|| {
        format!("a comma means AND, and {path} has one value. To keep several objects, use a glob with `~=`, or give them a label")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn flaw_of(keep: &str, only_builtin: bool) -> Option<String> {
        flaw(&keep.parse().unwrap(), only_builtin)
    }

    #[test]
    fn a_misspelling_gets_a_spelling_that_passes() {
        for (written, right) in [
            ("name=db", "metadata.name=db"),
            ("Name=db", "metadata.name=db"),
            ("namespace!=dev", "metadata.namespace!=dev"),
            ("labels.app=db", "metadata.labels.app=db"),
            ("label.app=db", "metadata.labels.app=db"),
            ("app=db", "metadata.labels.app=db"),
            ("metadata.app=db", "metadata.labels.app=db"),
            ("Metadata.name=db", "metadata.name=db"),
            ("metadata.nmae=db", "metadata.name=db"),
            ("sepc.type=x", "spec.type=x"),
            ("metadata.name=\"db\"", "metadata.name=db"),
            ("'metadata.name=db'", "metadata.name=db"),
            ("name='db-*'", "metadata.name~=db-*"),
            ("metadata.name=*-db", "metadata.name~=*-db"),
            ("metadata.name=~db*", "metadata.name~=db*"),
            ("metadata.name=~db", "metadata.name~=db"),
            ("metadata.name~=db-.*", "metadata.name~=db-*"),
            ("metadata.name=~.*-db", "metadata.name~=*-db"),
            ("spec.storageClassName=gp?", "spec.storageClassName~=gp?"),
            ("spec.type=Load*", "spec.type~=Load*"),
            ("metadata.finalizers=a/b", "metadata.finalizers.*=a/b"),
            (
                "metadata.ownerReferences.kind=Job",
                "metadata.ownerReferences.*.kind=Job",
            ),
            ("kind=pvc", "kind=PersistentVolumeClaim"),
        ] {
            let message = flaw_of(written, true).unwrap_or_default();
            assert!(
                message.ends_with(&format!("Write `{right}`")),
                "{written}: {message}"
            );
            assert_eq!(flaw_of(right, true), None);
        }
    }

    #[test]
    fn what_can_match_nothing_is_refused() {
        for written in [
            "metadata.name=",
            "metadata.name=a,metadata.name=b",
            "metadata.name=a|b",
            "metadata.name~=^db",
            "metadata.name=shop/db",
            "metadata.labels=app",
        ] {
            let message = flaw_of(written, false).unwrap_or_default();
            assert!(
                message.contains("can match nothing"),
                "{written}: {message}"
            );
        }
    }

    #[test]
    fn a_keep_is_checked_against_the_steps_kinds_and_namespaces() {
        for (kind, keep, expected) in [
            ("widgets", "metadata.name=DB", "Write `metadata.name=db`"),
            ("clusterroles", "metadata.name=DB", ""),
            ("*", "metadata.name=DB", ""),
            (
                "*",
                "metadata.namespace~=App*",
                "Write `metadata.namespace~=app*`",
            ),
            ("widgets", "metadata.namespace=other", "leave out other"),
            ("widgets", "metadata.namespace=app-1", ""),
            ("widgets", "metadata.namespace!=other", ""),
        ] {
            let step = serde_json::json!({"kinds": [kind], "namespaces": ["app-*"]});
            let step = WrittenStep::read(&step, Default::default()).unwrap();
            let message = at_odds_with_the_step(&keep.parse().unwrap(), &step).unwrap_or_default();
            assert!(
                message.ends_with(expected) && message.is_empty() == expected.is_empty(),
                "{keep}: {message}"
            );
        }
    }

    #[test]
    fn what_can_match_is_accepted() {
        for written in [
            "spec.persistentVolumeReclaimPolicy!=Delete",
            "metadata.labels.app.kubernetes.io/name=db",
            "metadata.annotations.note=what? why?",
            "metadata.labels.tier=",
            "metadata.name=system:controller:job",
            "spec.rules.*.host=*.example.com",
            "rules.*.verbs.*=*",
            "spec.ports.*.port=80,spec.ports.*.port=443",
            "type=kubernetes.io/tls",
            "specs.0.description=x",
            "flavor=custom",
            "state=ready",
        ] {
            assert_eq!(flaw_of(written, false), None, "{written}");
        }
    }
}
