//! A step's selections, bound to the kinds that the cluster serves.

use std::sync::Arc;

use super::clause::{Attribution, Clause, Match};
use super::keep::{KeptField, NamedByKeep};
use super::manager_digest::manager_digest;
use super::relation::{Dependencies, Relation};
use crate::api::{Builtin, Kind, KindPattern, NameSet, Served};
use crate::catalog;
use crate::cluster::Detail;
use crate::config::{Action, Origin, Selection, Until};
use crate::helm::inventory::{Belonging, Inventory, is_stamped_by};
use crate::model::Fetched;
use crate::observe::{Marker, Place, Scope};
use crate::report::KeptReason;
use crate::rules::clean::{Profiles, Traits};
use crate::rules::{Facts, PreparedStep, Spared, StepError};

/// What a step's filters made of an object.
#[derive(Clone, Debug)]
pub struct Mark {
    pub verdict: Verdict,
    /// Part of the release being drained, so never deleted as somebody's owner.
    pub is_in_release: bool,
    pub named_by_keep: NamedByKeep,
    pub kept_field: KeptField,
    pub(super) relation: Option<Box<Relation>>,
    /// What a clean-up notes of the object. Other steps note nothing.
    pub traits: Option<Box<Traits>>,
    /// For such a step too, of a GitOps object. It changes with whatever decides what a delete takes.
    pub manager_digest: Option<u64>,
}

impl Mark {
    /// Whether the step takes it depends on another object, so only a survey can tell.
    pub fn may_be_due(&self) -> bool {
        self.traits.is_some() || matches!(self.relation.as_deref(), Some(Relation::UsedBy(..)))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Selected {
        /// Absent if the `order_by` annotation is not an integer.
        wave: Option<i64>,
        /// False for a cluster-scoped object that the step does not narrow down to.
        is_qualified: bool,
        /// See [`Inclusion::confined`](super::Inclusion::confined).
        confined: bool,
    },
    Kept(KeptReason),
    /// A default drain leaves it.
    Spared(Spared),
    /// It counts once its owners are gone, if those were a selected release's.
    ReleaseDependent(Attribution),
    /// Whether `owned_by` or `children_of` selects it depends on an owner that could not be read.
    OwnerUnread,
    Other,
}

pub struct Matcher<'a> {
    pub step: &'a PreparedStep,
    pub(in crate::rules) clauses: Vec<Clause<'a>>,
    drained: Option<&'a Inventory>,
    spared: Vec<(Arc<Kind>, Spared)>,
    profiles: Option<Profiles>,
    /// The lists that must be read before anything counts as gone.
    pub required: Vec<Place>,
    /// Where a selection with no `kinds` must be looked for.
    pub(in crate::rules) scope: Scope,
    pub(in crate::rules) warnings: Vec<String>,
    /// Some pattern found nothing or was a wildcard, so the answer is only as fresh as discovery.
    pub depends_on_discovery: bool,
    /// A kind that is not served, but looks like one that is.
    pub near_miss: Option<StepError>,
}

impl<'a> Matcher<'a> {
    pub fn new(
        step: &'a PreparedStep,
        facts: &'a Facts,
        served: &Served,
    ) -> Result<Self, StepError> {
        let spare = |kind: &Arc<Kind>| Some((kind.clone(), step.drain()?.spares(kind)?));
        let mut matcher = Self {
            step,
            clauses: Vec::new(),
            drained: (step.draining.as_ref())
                .and_then(|it| facts.memory.inventories.get(&it.to_string())),
            spared: served.kinds.iter().filter_map(spare).collect(),
            profiles: step
                .cleaning()
                .map(|it| Profiles::new(&it.cleaning, served))
                .transpose()?,
            required: Vec::new(),
            scope: Scope::default(),
            warnings: Vec::new(),
            depends_on_discovery: step.cleaning().is_some(),
            near_miss: None,
        };
        // A clean-up and a drain choose what to delete by the catalog, so a wrong entry must stop them.
        if step.cleaning().is_some() || step.drain().is_some() {
            matcher.near_miss = catalog::check_added(served).err().map(Into::into);
        }
        for selection in step.selections.iter().filter(|it| !it.selects_nothing()) {
            let mut clause = Clause::new(selection, facts)?;
            clause.kinds = matcher.resolve_kinds(selection, served)?;
            matcher.required.extend(clause.places(served)?);
            if selection.kinds.is_none() {
                matcher.depends_on_discovery = true;
                let named = selection.exact_namespaces();
                matcher.scope.whole_cluster |= named.is_none();
                let homes = clause.releases.iter().map(|it| it.name.namespace.as_str());
                (matcher.scope.namespaces).extend(
                    named
                        .unwrap_or(homes.collect())
                        .into_iter()
                        .map(String::from),
                );
            }
            matcher.clauses.push(clause);
        }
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
                self.near_miss = served
                    .near_miss(pattern)
                    .map(|it| StepError::Kind(it.into()));
            }
            for kind in found {
                selection.check_scope(&kind, self.step.writes())?;
                if selection.leaves_alone(&kind) {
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

    fn verdict(&self, fetched: &Fetched) -> Verdict {
        if self.step.until == Until::NoFinalizers && fetched.metadata.finalizers.is_empty() {
            return Verdict::Other;
        }
        let matches: Vec<_> = (self.clauses.iter())
            .filter_map(|clause| Some((clause.selection, clause.judge(fetched, self.step)?)))
            .collect();
        let selecting = || {
            matches
                .iter()
                .filter(|it| it.1 == Match::Selected)
                .map(|it| it.0)
        };
        let spared = self
            .spared
            .iter()
            .find(|it| it.0.is(&fetched.kind))
            .map(|it| it.1)
            .or_else(|| self.step.drain()?.spares_object(fetched));
        if let Some(&(_, Match::Kept(reason))) =
            matches.iter().find(|it| matches!(it.1, Match::Kept(_)))
        {
            Verdict::Kept(reason)
        } else if selecting().next().is_none() {
            match spared {
                _ if !matches.is_empty() => Verdict::OwnerUnread,
                Some(Spared::OutOfBounds { .. }) => {
                    Verdict::Spared(Spared::OutOfBounds { is_selected: false })
                }
                _ => self
                    .attribution(fetched)
                    .map_or(Verdict::Other, Verdict::ReleaseDependent),
            }
        } else if self.helm_keeps(fetched) {
            Verdict::Kept(KeptReason::HelmKeeps)
        } else if fetched.is_protected() && selecting().any(|it| it.origin != Origin::Inspection) {
            Verdict::Kept(KeptReason::Protected)
        } else if let Some(spared) = spared {
            Verdict::Spared(spared)
        } else {
            Verdict::Selected {
                wave: self.wave(fetched),
                is_qualified: fetched.kind.namespaced || selecting().any(Selection::is_qualified),
                confined: fetched.kind.namespaced
                    || selecting().all(|it| confines(it, &fetched.kind)),
            }
        }
    }

    fn attribution(&self, fetched: &Fetched) -> Option<Attribution> {
        let applies = self.step.dependents && !fetched.metadata.owner_references.is_empty();
        self.clauses
            .iter()
            .filter(|_| applies)
            .filter_map(|it| it.attribution(fetched))
            .max()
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

/// Whether the step's `namespaces` limit what goes with a cluster-scoped object that this selects.
fn confines(selection: &Selection, kind: &Kind) -> bool {
    let names_a_namespace =
        Builtin::Namespace.is(kind) && selection.names.as_ref().is_some_and(NameSet::is_exact);
    let belongs_to_a_claim = selection
        .with_prerequisites()
        .iter()
        .any(|it| it.reference.is_some());
    !names_a_namespace && !belongs_to_a_claim && selection.origin != Origin::Inspection
}

impl Marker for Matcher<'_> {
    type Mark = Mark;

    /// Metadata is enough, unless a filter or the order reads more, or a patch depends on the version.
    fn detail(&self, kind: &Kind) -> Detail {
        if let Some(profiles) = &self.profiles {
            return profiles.detail(kind);
        }
        let merges = matches!(&self.step.action, Action::Patch(edit) if edit.merge.is_some());
        let is_ordered = self.step.is_ordered_by_dependencies();
        // Its spec decides what its delete takes.
        let deletes_managers = self.step.deletion().is_some() && catalog::manager(kind).is_some();
        let may_be_an_owner = self.step.deletes_owners() && !Builtin::Secret.is(kind);
        let needs_whole = |clause: &Clause| {
            let filters = clause.selection.needs_whole_objects();
            (clause.takes(kind) && (merges || is_ordered || deletes_managers || filters))
                || (may_be_an_owner && clause.selection.keep.is_some())
        };
        let may_be_spared = self.step.drain().is_some_and(|it| it.may_spare_some(kind));
        if may_be_spared || self.clauses.iter().any(needs_whole) {
            Detail::Whole
        } else {
            Detail::Metadata
        }
    }

    fn mark(&self, fetched: &Fetched) -> Mark {
        let verdict = self.verdict(fetched);
        let keeps = || {
            self.clauses
                .iter()
                .filter_map(|it| Some((it.selection.keep.as_ref()?, it)))
        };
        let named =
            keeps().map(|(keep, it)| NamedByKeep::of(keep, fetched, it.takes(&fetched.kind)));
        let fields = keeps()
            .filter(|_| matches!(verdict, Verdict::Selected { .. }))
            .map(|(keep, _)| KeptField::of(keep, fetched));
        let relation = match self.step.is_ordered_by_dependencies() || self.profiles.is_some() {
            true => Dependencies::of(fetched).map(Relation::Ordered),
            false => relation_to_a_collector(self, fetched),
        };
        let may_be_deleted_here =
            self.profiles.is_some() || (self.step.deletion().is_some() && !fetched.body.is_null());
        Mark {
            verdict,
            is_in_release: (self.step.draining.as_ref())
                .is_some_and(|it| is_stamped_by(&fetched.metadata, it)),
            named_by_keep: named.max().unwrap_or(NamedByKeep::No),
            kept_field: fields.max().unwrap_or(KeptField::Present),
            relation: relation.map(Box::new),
            traits: (self.profiles.as_ref()).map(|it| Box::new(it.traits(fetched))),
            manager_digest: (may_be_deleted_here && catalog::manager(&fetched.kind).is_some())
                .then(|| manager_digest(fetched)),
        }
    }

    fn matters(mark: &Mark) -> bool {
        mark.verdict != Verdict::Other
    }
}

/// Only a wait takes objects that a collector is due to delete, so that no step deletes more for it.
fn relation_to_a_collector(matcher: &Matcher<'_>, fetched: &Fetched) -> Option<Relation> {
    let clauses = || {
        let all = matcher.clauses.iter();
        all.filter(|it| it.selection.terminating && !matcher.step.writes())
    };
    clauses().next()?;
    let metadata = &fetched.metadata;
    catalog::all(|file| &file.collected).find_map(|rule| {
        if rule.user.is(&fetched.kind) {
            let listed = serde_json::from_str(metadata.annotation(&rule.annotation)?).ok()?;
            let names = rule.names.texts(&listed).into_iter().map(String::from);
            return Some(Relation::Uses(names.collect()));
        }
        let is_collected = rule.kind.is(&fetched.kind) && rule.labels.matches(&metadata.labels);
        if !is_collected || fetched.is_protected() {
            return None;
        }
        let mut going = fetched.clone();
        going.metadata.deletion_timestamp = Some(jiff::Timestamp::UNIX_EPOCH);
        // They carry none of the labels by which a user narrows a recipe.
        let is_near = |it: &Clause<'_>| {
            it.selection.origin != Origin::Written
                && it.selection.labels.is_some()
                && it.takes(&fetched.kind)
                && (it.selection).covers_namespace(metadata.namespace.as_deref())
        };
        let selects = |it: &Clause<'_>| {
            is_near(it) || it.judge(&going, matcher.step) == Some(Match::Selected)
        };
        let user = metadata.label(&rule.user_label)?;
        clauses()
            .any(selects)
            .then(|| Relation::UsedBy(rule, user.into()))
    })
}
