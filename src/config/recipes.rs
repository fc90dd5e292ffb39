//! Reads the steps of the catalog's recipes.

use teardown_support::problem::{Place, Problem};

use super::arguments::{StepArguments, WrittenStep, keys_of};
use super::document::parse_yaml;
use super::policy::PolicyArguments;
use crate::catalog::{BUILT_IN, Recipe};

pub fn names() -> impl Iterator<Item = &'static str> {
    BUILT_IN.recipes.iter().map(|it| &*it.name)
}

pub fn description(recipe: &Recipe) -> String {
    let document = parse_yaml(&recipe.file).unwrap_or_default();
    document["description"].as_str().unwrap_or_default().into()
}

pub fn steps(recipe: &Recipe) -> Result<Vec<WrittenStep>, Vec<Problem>> {
    let at_fault = |message: String| vec![Place::default().name("file").problem(message)];
    let document = parse_yaml(&recipe.file).map_err(|cause| at_fault(cause.0))?;
    match WrittenStep::read_all(&document, "steps")? {
        steps if steps.is_empty() => Err(at_fault("has no `steps`".into())),
        steps => Ok(steps),
    }
}

/// The first argument of these steps that no step has.
pub fn unknown_argument(steps: &[WrittenStep]) -> Option<Problem> {
    let known = [keys_of::<StepArguments>(), keys_of::<PolicyArguments>()].concat();
    steps.iter().find_map(|step| {
        let key = step.keys.iter().find(|key| !known.contains(key))?;
        Some(step.place.name(key).problem("a step has no such argument"))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::compile::compile;
    use crate::config::policy::Policy;

    #[test]
    fn every_recipe_is_a_valid_run_file() {
        assert!(names().count() >= 9);
        for recipe in &BUILT_IN.recipes {
            let (name, steps) = (&recipe.name, steps(recipe).unwrap());
            assert!(!description(recipe).is_empty(), "{name}");
            assert_eq!(unknown_argument(&steps), None, "{name}");
            assert_eq!(compile(&steps, &Policy::default()).err(), None, "{name}");
        }
    }
}
