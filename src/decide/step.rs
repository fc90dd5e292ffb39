//! A step, with what is worked out for it before it runs.

use std::ops::Deref;

use super::DrainRules;
use crate::plan::arguments::Until;
use crate::plan::keys::Key;
use crate::plan::kinds::{Kind, KindPattern};
use crate::plan::names::Glob;
use crate::plan::object::Identity;
use crate::plan::policy::Policy;
use crate::plan::selection::{Origin, Selection};
use crate::plan::step::{Action, Deletion, Step};

pub struct PreparedStep {
    pub step: Step,
    /// Under which it leaves a note for its retry. A step that the plan does not name has none.
    pub key: Option<Key>,
    pub drain: Option<DrainRules>,
    /// With these, it selects by what is derived from each snapshot.
    pub clean: Option<super::clean::Rules>,
    /// Its `controllers` are only the guarded release's workloads, which need not serve its objects.
    pub inherits_controllers: bool,
}

/// Which dependents a step waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Awaited {
    None,
    /// Only those that their parent itself waits for.
    Blocking,
    All,
}

impl Deref for PreparedStep {
    type Target = Step;

    fn deref(&self) -> &Step {
        &self.step
    }
}

impl From<Step> for PreparedStep {
    fn from(step: Step) -> Self {
        Self {
            step,
            key: None,
            drain: None,
            clean: None,
            inherits_controllers: false,
        }
    }
}

impl PreparedStep {
    pub fn looking_at(selections: Vec<Selection>) -> Self {
        Step::looking_at(selections).into()
    }

    /// A step that deletes one object, by its name.
    pub fn deleting(id: &Identity, policy: Policy) -> Self {
        let only_it = Selection {
            kinds: Some(vec![KindPattern::exactly(&id.kind.plural, &id.kind.group)]),
            namespaces: id.namespace.as_deref().map(|it| vec![Glob::new(it)]),
            names: Some(vec![Glob::new(&id.name)].into()),
            origin: Origin::BuiltIn,
            ..Selection::default()
        };
        Step::new(Action::Delete(Deletion::default()), vec![only_it], policy).into()
    }

    pub fn is_patch(&self) -> bool {
        matches!(self.action, Action::Patch(_))
    }

    pub fn awaited(&self) -> Awaited {
        if self.until == Until::NoFinalizers || self.is_patch() {
            Awaited::None
        } else if self.dependents {
            Awaited::All
        } else {
            Awaited::Blocking
        }
    }

    pub fn deletes_owners(&self) -> bool {
        self.deletion().is_some_and(|it| it.owners)
    }

    pub fn covers_namespace(&self, namespace: &str) -> bool {
        self.selections
            .iter()
            .any(|it| it.covers_namespace(Some(namespace)))
    }

    /// Whether its `namespaces` leave any out.
    pub fn is_narrowed(&self) -> bool {
        let has_all = |it: &Selection| {
            (it.namespaces.as_ref()).is_none_or(|globs| globs.iter().any(|it| it.is_everything()))
        };
        !self.selections.iter().any(has_all)
    }

    /// Whether its `controllers` are known to be what clears the finalizers of this kind.
    pub fn controllers_serve(&self, kind: &Kind) -> bool {
        match &self.drain {
            Some(drain) => drain.defines(kind),
            None => !self.inherits_controllers,
        }
    }
}
