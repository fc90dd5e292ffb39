//! Which kinds a guard drains, and which it spares.

use crate::api::Kind;
use crate::catalog::kinds::{effect, entries_for};
use crate::catalog::{self, Effect, KindEntry};
use crate::helm::hooks::PreDelete;
use crate::helm::manifest::DefinedKind;
use crate::model::Fetched;

pub struct DrainRules {
    /// The release's CRDs whose instances it drains.
    pub defined: Vec<DefinedKind>,
    /// Absent if the user chose the `drain`.
    pub default: Option<DefaultDrain>,
    /// One of the release's workloads has a ready pod.
    pub controller_runs: bool,
}

impl DrainRules {
    pub fn defines(&self, kind: &Kind) -> bool {
        self.defined
            .iter()
            .any(|it| it.plural == kind.plural && it.group == kind.group)
    }

    pub fn spares(&self, kind: &Kind) -> Option<Spared> {
        self.default.as_ref()?.spares(kind)
    }

    /// Whether only an object's body can tell if it is spared.
    pub fn may_spare_some(&self, kind: &Kind) -> bool {
        self.default.is_some()
            && (catalog::manager(kind).is_some() || out_of_bounds(kind).next().is_some())
    }

    pub fn spares_object(&self, whole: &Fetched) -> Option<Spared> {
        self.default.as_ref()?;
        let is_out_of_bounds = out_of_bounds(&whole.kind).any(|it| it.applies_to(&whole.body));
        is_out_of_bounds.then_some(Spared::OutOfBounds { is_selected: true })
    }
}

/// The entries by which a setting puts an object of the kind out of bounds.
fn out_of_bounds(kind: &Kind) -> impl Iterator<Item = &'static KindEntry> {
    entries_for(kind).filter(|it| it.effect == Effect::OutOfBounds && it.depends_on_fields())
}

pub struct DefaultDrain {
    pub hook: Option<Hook>,
}

pub struct Hook {
    pub pre_delete: PreDelete,
    /// If not, it may read or delete any kind.
    pub roles_are_known: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spared {
    /// The hook may need to read it, or may delete it only once a safety flag is set.
    LeftToHook,
    /// A backup, a snapshot or another cluster. One that is not selected may still be beneath one that is.
    OutOfBounds { is_selected: bool },
}

pub fn is_left_to_hook(hook: &PreDelete, kind: &Kind) -> bool {
    (entries_for(kind).find_map(|it| it.left_to_hook))
        .unwrap_or_else(|| hook.rbac.names(&hook.accounts, &kind.plural, &kind.group))
}

impl DefaultDrain {
    fn spares(&self, kind: &Kind) -> Option<Spared> {
        let concerns = |it: &Hook| !it.roles_are_known || is_left_to_hook(&it.pre_delete, kind);
        if self.hook.as_ref().is_some_and(concerns) {
            Some(Spared::LeftToHook)
        } else {
            let is_out_of_bounds = effect(kind) == Some(Effect::OutOfBounds);
            is_out_of_bounds.then_some(Spared::OutOfBounds { is_selected: true })
        }
    }
}
