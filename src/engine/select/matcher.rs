//! A step's selections, bound to the kinds that the cluster serves. Pure.

use std::collections::HashSet;
use std::sync::Arc;

use super::Facts;
use super::clause::Clause;
use crate::cluster::{Detail, Query};
use crate::engine::StepError;
use crate::engine::memory::Reach;
use crate::helm::inventory::{Belonging, Inventory, is_stamped_by};
use crate::plan::arguments::Until;
use crate::plan::kinds::{Kind, KindPattern, Served, qualified};
use crate::plan::object::{Fetched, Object, Owner};
use crate::plan::report::KeptReason;
use crate::plan::selection::{Origin, Selection};
use crate::plan::step::{Action, Step};

/// An object, and what the step's filters made of it.
#[derive(Clone, Debug)]
pub struct Seen {
    pub object: Object,
    pub verdict: Verdict,
    /// Part of the release being drained, so never deleted as somebody's owner.
    pub spared: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Selected {
        /// Absent if the `order_by` annotation is not an integer.
        wave: Option<i64>,
        /// False for a cluster-scoped object that the step does not narrow down to.
        forceable: bool,
    },
    Kept(KeptReason),
    /// Its owners have the names of a selected release's objects.
    Heir,
    Other,
}

pub struct Matcher<'a> {
    step: &'a Step,
    clauses: Vec<Clause<'a>>,
    drained: Option<&'a Inventory>,
    /// As `Kind.group`.
    namespaced_kinds: HashSet<String>,
    /// The queries that must succeed before anything counts as gone.
    pub required: Vec<Query>,
    /// Where a selection with no `kinds` must be looked for.
    pub reach: Reach,
    pub warnings: Vec<String>,
    /// Some pattern found nothing or was a wildcard, so the answer is only as fresh as discovery.
    pub depends_on_discovery: bool,
    /// A kind that is not served, but looks like one that is.
    pub near_miss: Option<StepError>,
}

impl<'a> Matcher<'a> {
    pub fn new(step: &'a Step, facts: &'a Facts, served: &Served) -> Result<Self, StepError> {
        let mut matcher = Self {
            step,
            clauses: Vec::new(),
            drained: step
                .draining
                .as_ref()
                .and_then(|it| facts.memory.inventories.get(&it.to_string())),
            namespaced_kinds: served
                .kinds
                .iter()
                .filter(|it| it.namespaced)
                .map(|it| qualified(&it.kind, &it.group))
                .collect(),
            required: Vec::new(),
            reach: Reach::default(),
            warnings: Vec::new(),
            depends_on_discovery: false,
            near_miss: None,
        };
        for selection in step.selections.iter().filter(|it| !it.selects_nothing()) {
            let mut clause = Clause::new(selection, facts)?;
            clause.kinds = matcher.resolve_kinds(selection, served)?;
            matcher.clauses.push(clause);
        }
        let mut required = Vec::new();
        for clause in &matcher.clauses {
            for (kind, namespace) in clause.places(served)? {
                required.push(Query::new(&kind, namespace, matcher.detail(&kind)));
            }
            if clause.selection.kinds.is_none() {
                matcher.depends_on_discovery = true;
                let named = clause.selection.exact_namespaces();
                matcher.reach.whole_cluster |= named.is_none();
                let homes = clause
                    .releases
                    .iter()
                    .map(|(release, _)| release.namespace.as_str());
                matcher.reach.namespaces.extend(
                    named
                        .unwrap_or(homes.collect())
                        .into_iter()
                        .map(String::from),
                );
            }
        }
        matcher.required = required;
        Ok(matcher)
    }

    fn resolve_kinds(
        &mut self,
        selection: &Selection,
        served: &Served,
    ) -> Result<Vec<(Arc<Kind>, bool)>, StepError> {
        let mut kinds = Vec::new();
        for pattern in selection.kinds.iter().flatten() {
            let found = served.resolve(pattern)?;
            self.depends_on_discovery |=
                found.is_empty() || !matches!(pattern, KindPattern::Named { .. });
            let misspelt = found.is_empty() && selection.origin == Origin::Written;
            if misspelt && self.near_miss.is_none() {
                self.near_miss = served.near_miss(pattern).map(Into::into);
            }
            for kind in found {
                selection.check_scope(&kind, self.step.writes())?;
                if selection.origin == Origin::NarrowedRecipe
                    && !kind.namespaced
                    && selection.reference.is_none()
                    && selection.ancestors.is_none()
                {
                    self.warnings.push(format!(
                        "{kind} were left alone: they are cluster-scoped, and the recipe is limited by `namespaces`"
                    ));
                } else {
                    kinds.push((kind, *pattern == KindPattern::AllNamespaced));
                }
            }
        }
        Ok(kinds)
    }

    /// A recipe covers several ecosystems, and a cluster without one has nothing of it to settle.
    pub fn is_unserved_recipe(&self) -> bool {
        let is_built_in = |selection: &Selection| selection.origin != Origin::Written;
        self.required.is_empty() && self.step.selections.iter().all(is_built_in)
    }

    /// Metadata is enough, unless a filter reads more or a patch depends on the version.
    pub fn detail(&self, kind: &Kind) -> Detail {
        let merges = matches!(&self.step.action, Action::Patch(edit) if edit.merge.is_some());
        let needs_whole = |clause: &Clause| {
            clause.takes(kind) && (merges || clause.selection.needs_whole_objects())
        };
        if self.clauses.iter().any(needs_whole) {
            Detail::Whole
        } else {
            Detail::Metadata
        }
    }

    pub fn judge(&self, fetched: &Fetched) -> Seen {
        let mut object = fetched.object();
        // The garbage collector never takes a cluster-scoped object that has a namespaced owner.
        let is_namespaced = |owner: &Owner| {
            self.namespaced_kinds
                .contains(&qualified(&owner.kind, owner.group()))
        };
        if !fetched.kind.namespaced
            && !object.is_terminating()
            && object.owners.iter().any(is_namespaced)
        {
            object.owners = Box::default();
        }
        let spared = self
            .step
            .draining
            .as_ref()
            .is_some_and(|it| is_stamped_by(&fetched.metadata, it));
        let found: Vec<_> = (self.clauses.iter())
            .filter_map(|clause| Some((clause, clause.judge(fetched, self.step)?)))
            .collect();
        let verdict = match found.iter().find_map(|(_, kept)| *kept) {
            _ if self.step.until == Until::NoFinalizers && object.finalizers.is_empty() => {
                Verdict::Other
            }
            Some(reason) => Verdict::Kept(reason),
            None if found.is_empty() => {
                let inherits = self.step.dependents
                    && !object.owners.is_empty()
                    && self.clauses.iter().any(|it| it.is_heir(fetched));
                if inherits {
                    Verdict::Heir
                } else {
                    Verdict::Other
                }
            }
            None if spared && self.helm_keeps(fetched) => Verdict::Kept(KeptReason::HelmKeeps),
            None if object.protected
                && found
                    .iter()
                    .any(|(it, _)| it.selection.origin != Origin::Inspection) =>
            {
                Verdict::Kept(KeptReason::Protected)
            }
            None => Verdict::Selected {
                wave: self.wave(fetched),
                forceable: fetched.kind.namespaced
                    || found.iter().any(|(it, _)| it.selection.is_qualified()),
            },
        };
        Seen {
            object,
            verdict,
            spared,
        }
    }

    /// A drain takes every instance of a CRD, less those of the release that Helm keeps.
    fn helm_keeps(&self, fetched: &Fetched) -> bool {
        let drained = self.step.draining.as_ref().zip(self.drained);
        drained.is_some_and(|(release, inventory)| {
            inventory.belonging(release, fetched) == Belonging::Kept
        })
    }

    fn wave(&self, fetched: &Fetched) -> Option<i64> {
        let annotation = self
            .step
            .deletion()
            .and_then(|deletion| deletion.order_by.as_deref());
        match annotation.and_then(|key| fetched.metadata.annotation(key)) {
            Some(text) => text.trim().parse().ok(),
            None => Some(0),
        }
    }
}
