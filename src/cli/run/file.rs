//! The file that `run` takes: the policy and `steps:`, with the names of the HCL.

use std::fmt;

use serde::Deserialize;
use serde::de::{IgnoredAny, MapAccess, Visitor};
use serde_json::Value;
use serde_saphyr::Spanned;
use teardown_support::problem::{self, MOST_PROBLEMS, Place, Problem, Segment};
use teardown_support::words::{closest, join};
use teardown_support::yaml::{self, Dialect};

use crate::config::compile::compile;
use crate::config::{Plan, Policy, PolicyArguments, StepArguments, WrittenStep, keep, keys_of};

const STEPS: &str = "steps";

/// Reads the file's text. Each problem is a line of the error, with its line number.
pub fn parse(name: &str, text: &str, namespace: Option<&str>) -> Result<Plan, String> {
    let document: Value =
        read(text).map_err(|cause| format!("{name}: {}", yaml::explain(&cause)))?;
    plan(document, namespace).map_err(|problems| {
        let lines = Lines::of(text);
        let describe = |problem: &Problem| match lines.find(&problem.place) {
            Some(line) => format!("{name}:{line}: {problem}"),
            None => format!("{name}: {problem}"),
        };
        let shown = problems.iter().take(MOST_PROBLEMS).map(describe);
        let more = (problems.len() > MOST_PROBLEMS)
            .then(|| format!("{name}: only the first {MOST_PROBLEMS} problems are shown"));
        join(shown.chain(more), "\n")
    })
}

fn read<T: serde::de::DeserializeOwned>(text: &str) -> Result<T, serde_saphyr::Error> {
    serde_saphyr::from_str_with_options(text, Dialect::Own.options())
}

/// `namespace` goes to each step that selects by kind and names none.
pub fn plan(mut document: Value, namespace: Option<&str>) -> Result<Plan, Vec<Problem>> {
    let top = Place::default();
    let policy_keys = keys_of::<PolicyArguments>();
    let step_keys = [keys_of::<StepArguments>(), policy_keys.clone()].concat();
    let mut problems = key_problems(
        &document,
        &top,
        &[policy_keys, vec![STEPS.into(), "description".into()]].concat(),
    );
    if document[STEPS].is_null() && problems.is_empty() {
        problems.push(
            top.name(STEPS)
                .problem("is missing; the file must be a mapping with a list of steps"),
        );
    }
    for (index, step) in document
        .get_mut(STEPS)
        .and_then(Value::as_array_mut)
        .into_iter()
        .flatten()
        .enumerate()
    {
        if problems.len() > MOST_PROBLEMS {
            break;
        }
        problems.extend(key_problems(
            step,
            &top.name(STEPS).index(index),
            &step_keys,
        ));
        let selects = ["kinds", "owned_by", "recipe", "helm_releases"]
            .iter()
            .any(|key| step.get(key).is_some());
        if let (Some(namespace), Some(step)) = (namespace.filter(|_| selects), step.as_object_mut())
        {
            step.entry("namespaces").or_insert(vec![namespace].into());
        }
    }
    if !problems.is_empty() {
        return Err(problems);
    }
    let (policy, steps) = problem::both(
        problem::read(&document, &top),
        WrittenStep::read_all(&document, STEPS),
    )?;
    problem::all(
        keep::problems(&steps)
            .into_iter()
            .map(|it| Err::<(), _>(vec![it])),
    )?;
    Ok(Plan {
        steps: compile(&steps, &Policy::default().with(&policy))?,
        ..Plan::default()
    })
}

fn key_problems(mapping: &Value, at: &Place, known: &[String]) -> Vec<Problem> {
    let problem = |(key, value): (&String, &Value)| {
        let message = match (
            known.contains(key),
            closest(&key.to_lowercase(), known.iter().map(String::as_str)),
        ) {
            // A filter whose value a template failed to fill in must not select everything.
            (true, _) if value.is_null() => {
                "has no value; give it one, or remove the key".to_owned()
            }
            (true, _) => return None,
            (false, Some(meant)) => format!("unknown key; did you mean `{meant}`?"),
            (false, None) => format!("unknown key; the keys here are {}", join(known, ", ")),
        };
        Some(at.name(key).problem(message))
    };
    mapping
        .as_object()
        .into_iter()
        .flatten()
        .filter_map(problem)
        .take(MOST_PROBLEMS + 1)
        .collect()
}

/// Where the keys are in the text.
#[derive(Default)]
struct Lines {
    top: KeyLines,
    steps: Vec<KeyLines>,
}

#[derive(Default)]
struct KeyLines(Vec<(String, u64)>);

impl Lines {
    fn of(text: &str) -> Self {
        #[derive(Deserialize)]
        struct Steps {
            steps: Vec<KeyLines>,
        }
        Self {
            top: read(text).unwrap_or_default(),
            steps: read::<Steps>(text).map(|it| it.steps).unwrap_or_default(),
        }
    }

    /// A key that is missing gets the first line of its step.
    fn find(&self, place: &Place) -> Option<u64> {
        let line = |keys: &KeyLines, key: &str| keys.0.iter().find(|it| it.0 == key).map(|it| it.1);
        match &place.0[..] {
            [_, Segment::Index(index), Segment::Name(key), ..] => {
                let step = self.steps.get(*index)?;
                line(step, key).or(step.0.first().map(|it| it.1))
            }
            [Segment::Name(key), ..] => line(&self.top, key),
            _ => None,
        }
    }
}

impl<'de> Deserialize<'de> for KeyLines {
    fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for KeyLines {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a mapping")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((key, IgnoredAny)) = map.next_entry::<Spanned<String>, _>()? {
            self.0.push((key.value, key.referenced.line()));
        }
        Ok(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_problem_gets_its_line() {
        for (text, expected) in [
            (
                "timeout: 5m\nsteps:\n  - kinds: [pv]\n    lables: a=b\n",
                "f:4: steps[0].lables: unknown key; did you mean `labels`?",
            ),
            (
                "\nstep: []\n",
                "f:2: step: unknown key; did you mean `steps`?",
            ),
            (
                "steps:\n  - kinds: [pv]\n    labels:\n",
                "f:3: steps[0].labels: has no value",
            ),
            (
                "steps:\n  - kinds: [pv]\n  - name: b\n    kinds: [pods]\n",
                "f:3: steps[1].namespaces: pods is a namespaced kind",
            ),
            (
                "{\"steps\": [],\n \"timeout\": 5}",
                "f:2: timeout: \"5\" is not a duration",
            ),
            ("", "f: steps: is missing"),
            ("- kinds: [pv]", "f: steps: is missing"),
        ] {
            let error = parse("f", text, None).err().unwrap_or_default();
            assert!(error.starts_with(expected), "{text:?} gave {error:?}");
        }
    }

    #[test]
    fn a_repeated_key_is_refused() {
        assert!(
            parse(
                "f",
                "steps:\n- kinds: [pods]\n  namespaces: [a]\n  namespaces: ['*']\n",
                None
            )
            .is_err()
        );
    }
}
