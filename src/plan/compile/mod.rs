//! Turns steps as written into steps that can run.

mod rules;
#[cfg(test)]
pub(crate) mod testing;

use std::time::Duration;

use super::arguments::{ActionName, Propagation, StepArguments, Until, WrittenStep};
use super::names::Glob;
use super::policy::Policy;
use super::problem::{self, Problem};
use super::recipes;
use super::selection::{Origin, Reference, Selection};
use super::step::{Action, Deletion, Edit, Step};

pub use rules::check;

pub fn compile(written: &[WrittenStep], inherited: &Policy) -> Result<Vec<Step>, Vec<Problem>> {
    let group = Group {
        written,
        origin: Origin::Written,
    };
    Ok(problem::all(written.iter().map(|step| group.compile(step, inherited)))?.concat())
}

/// Steps that can refer to each other by name.
struct Group<'a> {
    written: &'a [WrittenStep],
    origin: Origin,
}

impl Group<'_> {
    fn compile(
        &self,
        written: &WrittenStep,
        inherited: &Policy,
    ) -> Result<Vec<Step>, Vec<Problem>> {
        let problems = check(written);
        if !problems.is_empty() {
            return Err(problems);
        }
        let arguments = &written.arguments;
        let policy = inherited.with(&written.policy);
        if let Some(recipe) = &arguments.recipe {
            return expand(recipe, written, &policy);
        }
        let action = action(arguments);
        let selections = match action {
            Action::Job(_) => Vec::new(),
            _ => self.selections(written).map_err(|problem| vec![problem])?,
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

    fn selections(&self, written: &WrittenStep) -> Result<Vec<Selection>, Problem> {
        let own = self.selection(written, 0)?;
        let Some(name) = &written.arguments.children_of else {
            return Ok(vec![own]);
        };
        let ancestors = Some(self.other(written, "children_of", name, 0)?);
        let children = Selection {
            labels: None,
            ancestors,
            ..own.clone()
        };
        Ok(vec![own, children])
    }

    fn selection(&self, written: &WrittenStep, depth: usize) -> Result<Selection, Problem> {
        let mut selection = own_selection(&written.arguments);
        selection.origin = self.origin;
        if let (Some(name), Some(via)) = (&written.arguments.refers_to, &written.arguments.via) {
            let target = self.other(written, "refers_to", name, depth)?;
            selection.reference = Some(Reference {
                via: via.clone(),
                target,
            });
        }
        Ok(selection)
    }

    fn other(
        &self,
        from: &WrittenStep,
        key: &str,
        name: &str,
        depth: usize,
    ) -> Result<Box<Selection>, Problem> {
        let place = from.place.name(key);
        let named = |step: &&WrittenStep| step.arguments.name.as_deref() == Some(name);
        match self.written.iter().filter(named).collect::<Vec<_>>()[..] {
            _ if depth > self.written.len() => {
                Err(place.problem("these steps refer to each other in a circle"))
            }
            [step] if step.arguments.kinds.is_some() => {
                self.selection(step, depth + 1).map(Box::new)
            }
            [_] => Err(place.problem(format!("the step {name:?} must have `kinds`"))),
            [] => Err(place.problem(format!("no step has the name {name:?}"))),
            _ => Err(place.problem(format!("several steps have the name {name:?}"))),
        }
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

fn expand(name: &str, user: &WrittenStep, policy: &Policy) -> Result<Vec<Step>, Vec<Problem>> {
    let Some(mut recipe) = recipes::find(name) else {
        return Err(vec![
            user.place.name("recipe").problem(recipes::no_such(name)),
        ]);
    };
    let given = &user.arguments;
    for WrittenStep {
        arguments, place, ..
    } in &mut recipe.steps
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
    let group = Group {
        written: &recipe.steps,
        origin,
    };
    let mut steps = problem::all(recipe.steps.iter().map(|it| group.compile(it, policy)))?.concat();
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
