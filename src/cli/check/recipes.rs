//! The rule that a guard alone does nothing for most controllers: their objects are other
//! releases', or their CRDs outlive the uninstall.

use super::graph::Reach;
use super::instance::Instance;
use super::known::{DRAINED_BY_ITS_GUARD, DRAINED_WITH_OWNERS, STORAGE_DRIVER};
use super::problem::{Cause, Problem};
use super::stack::{Resource, Role, Stack};
use crate::plan::catalog::controllers;

/// The recipe that removes what this controller serves.
pub fn recipe_for(controller: &str) -> Option<&'static str> {
    let known = controllers::all().find(|it| it.name == controller);
    let recipe = known.and_then(|it| Some(&*it.recipe.as_ref()?.0));
    recipe.or((controller == STORAGE_DRIVER).then_some("volumes"))
}

/// The guards and anchors, each with all that it goes before.
pub struct Drainers<'a>(Vec<(&'a Resource, Reach)>);

impl<'a> Drainers<'a> {
    pub fn new(stack: &'a Stack) -> Self {
        let ours = stack
            .with_role(Role::Guard)
            .chain(stack.with_role(Role::Anchor));
        Self(ours.map(|it| (it, stack.graph.needs(it.id))).collect())
    }

    /// For a release that something drains. Steps that people wrote themselves are taken to be right.
    pub fn lacking(
        &self,
        release: &'a Resource,
        instance: &Instance,
        controller: &'a str,
    ) -> Option<Problem<'a>> {
        let recipe = recipe_for(controller)?;
        let guards_it = |by: &Resource, it: &Instance| {
            by.role == Role::Guard && it.release.is_some() && it.release == instance.release
        };
        let earlier = self
            .0
            .iter()
            .filter(|it| it.1.has(release.id))
            .map(|it| it.0);
        let all = || {
            earlier
                .clone()
                .flat_map(|by| by.enabled().map(move |it| (by, it)))
        };
        let suffices = |(by, it): (&Resource, &Instance)| {
            let by_its_drain = recipe == DRAINED_BY_ITS_GUARD
                || (recipe == DRAINED_WITH_OWNERS && it.deletes_owners);
            let mut writing = it.steps.iter().filter(|it| !it.only_waits);
            (by_its_drain && guards_it(by, it))
                || writing.any(|it| it.recipe.as_deref().is_none_or(|it| it == recipe))
        };
        if all().any(suffices) {
            return None;
        }
        let (by, _) = all()
            .max_by_key(|(by, it)| (guards_it(by, it), it.steps.iter().any(|it| !it.only_waits)))?;
        Some(Problem {
            subject: release,
            cause: Cause::LacksRecipe {
                controller,
                recipe,
                by,
            },
            doubt: None,
        })
    }
}
