//! The built-in recipes: one file each under `data/recipes`, in the format of `run`.

use include_dir::{Dir, include_dir};

use super::arguments::WrittenStep;
use super::document::parse_yaml;
use super::words::{closest, join};

static FILES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/src/plan/data/recipes");

pub struct Recipe {
    pub description: String,
    pub steps: Vec<WrittenStep>,
}

pub fn names() -> impl Iterator<Item = &'static str> {
    FILES
        .files()
        .filter_map(|file| file.path().file_stem()?.to_str())
}

/// As it is written, comments too.
pub(crate) fn file(name: &str) -> Option<&'static str> {
    FILES.get_file(format!("{name}.yaml"))?.contents_utf8()
}

pub(crate) fn no_such(name: &str) -> String {
    let hint = match closest(name, names()) {
        Some(meant) => format!("did you mean {meant:?}?"),
        None => format!("choose from {}", join(names(), ", ")),
    };
    format!("there is no recipe {name:?}; {hint}")
}

pub fn find(name: &str) -> Option<Recipe> {
    let document = parse_yaml(file(name)?).expect("recipes are tested");
    Some(Recipe {
        description: document["description"]
            .as_str()
            .unwrap_or_default()
            .to_owned(),
        steps: WrittenStep::read_all(&document, "steps").expect("recipes are tested"),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::arguments::{StepArguments, keys_of};
    use crate::plan::compile::compile;
    use crate::plan::policy::{Policy, PolicyArguments};

    #[test]
    fn every_recipe_is_a_valid_run_file() {
        let known = [keys_of::<StepArguments>(), keys_of::<PolicyArguments>()].concat();
        assert!(names().count() >= 9);
        for name in names() {
            let recipe = find(name).unwrap();
            assert!(!recipe.description.is_empty(), "{name}");
            for key in recipe.steps.iter().flat_map(|step| &step.keys) {
                assert!(known.contains(key), "{name}: {key}");
            }
            let steps = compile(&recipe.steps, &Policy::default());
            assert_eq!(steps.map(|steps| steps.is_empty()), Ok(false), "{name}");
        }
    }
}
