//! Turns steps as written into steps that can run.

mod rules;
#[cfg(test)]
pub mod testing;

use std::cell::RefCell;
use std::collections::HashMap;
use std::time::Duration;

use teardown_support::problem::Problem;
use teardown_support::words::excerpt;

use super::arguments::{ActionName, Propagation, StepArguments, Until, WrittenStep};
use super::policy::Policy;
use super::recipes;
use super::selection::{Origin, Reference, Selection};
use super::size::Size;
use super::step::{Action, Deletion, Edit, Step};
use crate::api::Glob;
use crate::catalog;

pub use rules::check;

/// Each step of a chain holds a copy of all before it, and resolves each copy.
const LONGEST_CHAIN: usize = 256;

pub fn compile(written: &[WrittenStep], inherited: &Policy) -> Result<Vec<Step>, Vec<Problem>> {
    StepList::new(written, Origin::Written, &Shared::default())
        .compile_all(inherited)
        .map_err(|it| match it {
            CompileError::Problems(problems) => problems,
            CompileError::Limit(problem) => vec![problem],
        })
}

enum CompileError {
    Problems(Vec<Problem>),
    /// It ends the search for more.
    Limit(Problem),
}

impl From<Problem> for CompileError {
    fn from(problem: Problem) -> Self {
        Self::Problems(vec![problem])
    }
}

/// What a plan's own steps have in common with those of its recipes.
#[derive(Default)]
struct Shared {
    size: Size,
    recipes: RefCell<HashMap<String, Vec<WrittenStep>>>,
}

impl Shared {
    fn recipe(&self, recipe: &catalog::Recipe) -> Vec<WrittenStep> {
        let mut read = self.recipes.borrow_mut();
        let steps = read.entry(recipe.name.clone());
        steps
            .or_insert_with(|| recipes::steps(recipe).expect("recipes are tested"))
            .clone()
    }
}

/// Steps that can refer to each other by name.
struct StepList<'a> {
    written: &'a [WrittenStep],
    named: HashMap<&'a str, Vec<&'a WrittenStep>>,
    origin: Origin,
    shared: &'a Shared,
}

impl<'a> StepList<'a> {
    fn new(written: &'a [WrittenStep], origin: Origin, shared: &'a Shared) -> Self {
        let mut named: HashMap<_, Vec<_>> = HashMap::new();
        for step in written {
            if let Some(name) = step.arguments.name.as_deref() {
                named.entry(name).or_default().push(step);
            }
        }
        Self {
            written,
            named,
            origin,
            shared,
        }
    }

    fn compile_all(&self, inherited: &Policy) -> Result<Vec<Step>, CompileError> {
        let (mut steps, mut problems) = (Vec::new(), Vec::new());
        for written in self.written {
            match self.compile(written, inherited) {
                Ok(more) => steps.extend(more),
                Err(CompileError::Problems(more)) => problems.extend(more),
                Err(limit) => return Err(limit),
            }
        }
        match problems.is_empty() {
            true => Ok(steps),
            false => Err(CompileError::Problems(problems)),
        }
    }

    fn compile(
        &self,
        written: &'a WrittenStep,
        inherited: &Policy,
    ) -> Result<Vec<Step>, CompileError> {
        let problems = check(written);
        if !problems.is_empty() {
            return Err(CompileError::Problems(problems));
        }
        let arguments = &written.arguments;
        let policy = inherited.with(&written.policy);
        self.shared
            .size
            .add_policy(&policy, &written.place)
            .map_err(CompileError::Limit)?;
        if let Some(recipe) = &arguments.recipe {
            return expand(recipe, written, &policy, self.shared);
        }
        let action = action(arguments);
        let selections = match action {
            Action::Job(_) => Vec::new(),
            _ => self.selections(written)?,
        };
        let is_patch = matches!(action, Action::Patch(_));
        let mut steps = vec![Step::new(action, selections.clone(), policy.clone())];
        if is_patch && arguments.until.is_some() {
            steps.push(Step::new(Action::Wait, selections, policy));
        }
        for step in &mut steps {
            step.name = arguments.name.clone().unwrap_or(step.name.clone());
            step.controllers = Vec::from_iter(arguments.controller.clone());
        }
        if let Some(last) = steps.last_mut() {
            last.until = arguments.until.unwrap_or_default();
            last.settle = arguments.settle.map_or(Duration::ZERO, |span| span.0);
            last.dependents &= last.until == Until::Gone
                && arguments
                    .dependents
                    .unwrap_or(arguments.propagation != Some(Propagation::Orphan));
        }
        Ok(steps)
    }

    fn selections(&self, written: &'a WrittenStep) -> Result<Vec<Selection>, CompileError> {
        let own = self.selection(written, &mut Vec::new(), written)?;
        let Some(name) = &written.arguments.children_of else {
            return Ok(vec![own]);
        };
        let parents = self.other(written, "children_of", name)?;
        let children = Selection {
            labels: None,
            ancestors: Some(self.selection(parents, &mut Vec::new(), written)?.into()),
            ..self.selection(written, &mut Vec::new(), written)?
        };
        Ok(vec![own, children])
    }

    /// `chain` has the names that led here from `user`, the step that is being compiled.
    fn selection(
        &self,
        written: &'a WrittenStep,
        chain: &mut Vec<&'a str>,
        user: &WrittenStep,
    ) -> Result<Selection, CompileError> {
        let mut selection = own_selection(&written.arguments);
        selection.origin = self.origin;
        let size = &self.shared.size;
        size.add_selection(&selection, &user.place)
            .map_err(CompileError::Limit)?;
        if let (Some(name), Some(via)) = (&written.arguments.refers_to, &written.arguments.via) {
            size.add(&via.to_string(), &user.place)
                .map_err(CompileError::Limit)?;
            let target = self.other(written, "refers_to", name)?;
            if chain.contains(&name.as_str()) {
                let place = written.place.name("refers_to");
                return Err(place
                    .problem("these steps refer to each other in a circle")
                    .into());
            }
            if chain.len() == LONGEST_CHAIN {
                return Err(CompileError::Limit(user.place.problem(format!(
                    "leads through more than the limit of {LONGEST_CHAIN} steps by `refers_to`"
                ))));
            }
            chain.push(name);
            selection.reference = Some(Reference {
                via: via.clone(),
                target: self.selection(target, chain, user)?.into(),
            });
        }
        Ok(selection)
    }

    fn other(&self, from: &WrittenStep, key: &str, name: &str) -> Result<&'a WrittenStep, Problem> {
        let message = match self.named.get(name).map(Vec::as_slice) {
            Some([step]) if step.arguments.kinds.is_some() => return Ok(step),
            Some([_]) => format!("the step {name:?} must have `kinds`"),
            Some(_) => format!("several steps have the name {name:?}"),
            None => format!("no step has the name {name:?}"),
        };
        Err(from.place.name(key).problem(excerpt(&message)))
    }
}

/// The filters that do not involve another step.
fn own_selection(arguments: &StepArguments) -> Selection {
    let owner = arguments.owned_by.as_ref().map(|owner| Selection {
        kinds: Some(vec![owner.kind.clone()]),
        names: Some(vec![owner.name.clone()].into()),
        namespaces: arguments.namespaces.clone(),
        ..Selection::default()
    });
    Selection {
        kinds: arguments.kinds.clone(),
        namespaces: arguments.namespaces.clone(),
        names: arguments.names.clone().map(Into::into),
        labels: arguments.labels.clone(),
        fields: arguments.fields.clone(),
        finalizers: arguments.finalizers.clone(),
        terminating: arguments.terminating.unwrap_or_default(),
        releases: arguments.helm_releases.clone(),
        ancestors: owner.map(Box::new),
        keep: arguments.keep.clone(),
        ..Selection::default()
    }
}

fn action(arguments: &StepArguments) -> Action {
    let names = |globs: &Option<Vec<Glob>>| globs.iter().flatten().map(Glob::to_string).collect();
    match (arguments.action.unwrap_or_default(), &arguments.manifest) {
        (ActionName::Job, Some(manifest)) => Action::Job(Box::new(manifest.clone())),
        (ActionName::Delete, _) => Action::Delete(Deletion {
            propagation: arguments.propagation.unwrap_or_default(),
            owners: arguments.delete_owners.unwrap_or_default(),
            order_by: arguments.order_by.clone(),
        }),
        (ActionName::Patch, _) => Action::Patch(Edit {
            merge: arguments.patch.clone(),
            add_finalizers: names(&arguments.add_finalizers),
            remove_finalizers: names(&arguments.remove_finalizers),
        }),
        (ActionName::Wait | ActionName::Job, _) => Action::Wait,
    }
}

fn expand(
    name: &str,
    user: &WrittenStep,
    policy: &Policy,
    shared: &Shared,
) -> Result<Vec<Step>, CompileError> {
    let found = catalog::built_in_recipe(name);
    let mut recipe = shared.recipe(found.map_err(|it| user.place.name("recipe").problem(it.0))?);
    let given = &user.arguments;
    for WrittenStep {
        arguments, place, ..
    } in &mut recipe
    {
        *place = user.place.clone();
        if given.namespaces.is_some() {
            arguments.namespaces = given.namespaces.clone();
        }
        if let (Some(labels), None) = (&given.labels, &arguments.refers_to) {
            arguments.labels = Some(match arguments.labels.take() {
                Some(own) => own.and(labels),
                None => labels.clone(),
            });
        }
    }
    let narrowed =
        (given.namespaces.as_ref()).is_some_and(|globs| !globs.iter().any(Glob::is_everything));
    let origin = if narrowed {
        Origin::NarrowedRecipe
    } else {
        Origin::BuiltIn
    };
    let mut steps = StepList::new(&recipe, origin, shared).compile_all(policy)?;
    for step in &mut steps {
        step.name = format!("{}: {}", given.name.as_deref().unwrap_or(name), step.name);
        step.controllers.extend(given.controller.clone());
    }
    if let Some(settle) = given.settle {
        let deleted = steps.iter().filter(|step| step.deletion().is_some());
        let selections = deleted.flat_map(|step| step.selections.clone()).collect();
        steps.push(Step {
            name: format!("{}: settle", given.name.as_deref().unwrap_or(name)),
            settle: settle.0,
            dependents: false,
            ..Step::new(Action::Wait, selections, policy.clone())
        });
    }
    Ok(steps)
}

#[cfg(test)]
mod tests;
