//! One fresh look at everything that a step is about. Success, force and failure each follow one.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use super::claims::place_holders;
use super::lineage::{Descent, Objects, Placements};
use super::owners::place_top_owners;
use super::threat::threat;
use super::{Facts, Lineage, Listing, Matcher, Role, Source, Verdict};
use crate::cluster::{ApiError, Cluster, Query, Trouble};
use crate::engine::StepError;
use crate::engine::memory::Reach;
use crate::plan::arguments::{Propagation, Until};
use crate::plan::builtin::Builtin;
use crate::plan::catalog::FOREGROUND_DELETION;
use crate::plan::kinds::{Kind, KindPattern, Served};
use crate::plan::object::{Identity, Manager, Object, Uid};
use crate::plan::report::Kept;
use crate::plan::step::{Action, Step};

/// How old discovery may be where it only decides what else to sweep.
const RECENT: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Survey {
    pub seen: Objects,
    pub placed: Placements,
    /// See [`Lineage::applied`].
    pub applied: Placements,
    pub sources: Vec<Source>,
    pub reach: Reach,
    /// Each claim that a pod uses, with that pod if it could be read.
    pub claims_in_use: HashMap<Uid, Option<Arc<Identity>>>,
    /// Says which protected objects the step's deletes would take.
    pub threat: Option<String>,
    pub warnings: Vec<String>,
}

impl Survey {
    pub fn kept(&self) -> impl Iterator<Item = Kept> {
        self.seen.values().filter_map(|seen| match seen.verdict {
            Verdict::Kept(reason) => Some(Kept {
                object: seen.object.id.clone(),
                reason,
            }),
            _ => None,
        })
    }

    pub fn members(&self) -> impl Iterator<Item = (&Object, Role)> {
        self.placed
            .iter()
            .filter_map(|(uid, placement)| Some((&self.seen.get(uid)?.object, placement.role)))
    }
}

#[derive(Clone, Copy)]
pub struct Surveyor<'a> {
    pub cluster: &'a Cluster,
    pub step: &'a Step,
    pub facts: &'a Facts,
    /// Only looking for protected objects, so any kind may be a blind spot.
    pub lenient: bool,
    /// After a step's first survey, a kind that is not served has been removed, however like another it looks.
    pub spelling_checked: bool,
}

impl<'a> Surveyor<'a> {
    pub fn new(cluster: &'a Cluster, step: &'a Step, facts: &'a Facts) -> Self {
        Self {
            cluster,
            step,
            facts,
            lenient: false,
            spelling_checked: false,
        }
    }

    /// "Not served" counts only if discovery has just said so.
    pub async fn matcher(
        &self,
        max_age: Duration,
    ) -> Result<(Matcher<'a>, Arc<Served>), StepError> {
        let asked = tokio::time::Instant::now();
        let mut served = self
            .cluster
            .served(max_age)
            .await
            .map_err(StepError::undiscovered)?;
        let mut matcher = Matcher::new(self.step, self.facts, &served);
        if matcher
            .as_ref()
            .map_or(true, |matcher| matcher.depends_on_discovery)
        {
            served = self
                .cluster
                .served(asked.elapsed())
                .await
                .map_err(StepError::undiscovered)?;
            matcher = Matcher::new(self.step, self.facts, &served);
        }
        let mut matcher = matcher?;
        if !self.spelling_checked
            && let Some(error) = matcher.near_miss.take()
        {
            return Err(error);
        }
        Ok((matcher, served))
    }

    /// `known` are the kinds and namespaces in which the step has had members.
    pub async fn survey(
        &self,
        lineage: &Lineage,
        known: &[Query],
    ) -> Result<(Survey, Matcher<'a>), StepError> {
        match self.survey_with(RECENT, lineage, known).await {
            // The kind's CRD may have gone, or moved to another version.
            Err(error)
                if error
                    .api_error()
                    .is_some_and(|it| *it.trouble() == Trouble::NoSuchPath) =>
            {
                self.survey_with(Duration::ZERO, lineage, known).await
            }
            outcome => outcome,
        }
    }

    async fn survey_with(
        &self,
        max_age: Duration,
        lineage: &Lineage,
        known: &[Query],
    ) -> Result<(Survey, Matcher<'a>), StepError> {
        let (matcher, served) = self.matcher(max_age).await?;
        let mut listing = Listing::new(self.cluster, &matcher);
        let mut required = matcher.required.clone();
        for query in known {
            let kinds = self.still_served(&served, &query.kind).await?;
            required.extend(
                kinds
                    .iter()
                    .map(|kind| listing.query(kind, query.namespace.as_deref())),
            );
        }
        match self.lenient {
            true => listing.attempt(required).await?,
            false => listing.require(required).await?,
        }

        let mut reach = matcher.reach.clone();
        // Before the step has had a member, its reach is what an earlier attempt left.
        if self.descent() == Descent::All || known.is_empty() {
            reach.whole_cluster |= lineage.reach.whole_cluster;
            reach
                .namespaces
                .extend(lineage.reach.namespaces.iter().cloned());
        }
        let mut swept = Reach::default();
        let mut placed = loop {
            let placed = self.place(&mut listing, &served, lineage).await?;
            let objects = placed.keys().filter_map(|uid| listing.seen.get(uid));
            objects.for_each(|seen| self.extend_reach(&seen.object, &mut reach));
            if reach == swept {
                break placed;
            }
            listing.sweep(&served, &reach).await?;
            swept = reach.clone();
        };

        let mut warnings = matcher.warnings.clone();
        let claims_in_use = place_holders(
            self.cluster,
            self.descent() != Descent::None,
            &mut listing,
            &mut placed,
            &matcher,
            &mut warnings,
        )
        .await?;
        if !reach.is_empty() {
            warnings.extend(listing.blind_spots(&served));
        }
        let Listing { seen, sources, .. } = listing;
        self.check_waves(&seen)?;
        let threat = threat(self.cluster, &seen, &placed, self.fallout()).await;
        let applied = match self.descent() {
            Descent::All => lineage.applied_by(&seen, &placed),
            _ => Placements::new(),
        };
        Ok((
            Survey {
                seen,
                placed,
                applied,
                sources,
                reach,
                claims_in_use,
                threat,
                warnings,
            },
            matcher,
        ))
    }

    /// An API server that is starting serves no CRDs yet, which is not the same as their being gone.
    async fn still_served(
        &self,
        served: &Served,
        kind: &Kind,
    ) -> Result<Vec<Arc<Kind>>, StepError> {
        let pattern = KindPattern::exactly(&kind.plural, &kind.group);
        let kinds = served.resolve(&pattern)?;
        if !kinds.is_empty() {
            return Ok(kinds);
        }
        let ready = self.cluster.is_ready().await;
        let now = self
            .cluster
            .served(Duration::ZERO)
            .await
            .map_err(StepError::undiscovered)?;
        match now.resolve(&pattern)? {
            none if none.is_empty() && !ready => Err(StepError::undiscovered(ApiError::Malformed(
                "it is not ready yet",
            ))),
            kinds => Ok(kinds),
        }
    }

    fn descent(&self) -> Descent {
        if self.step.until == Until::NoFinalizers || matches!(self.step.action, Action::Patch(_)) {
            Descent::None
        } else if self.step.dependents {
            Descent::All
        } else {
            Descent::Structural
        }
    }

    /// How far this step's own deletes reach.
    fn fallout(&self) -> Descent {
        match self.step.deletion().map(|deletion| deletion.propagation) {
            None => Descent::None,
            Some(Propagation::Orphan) => Descent::Structural,
            Some(_) => Descent::All,
        }
    }

    async fn place(
        &self,
        listing: &mut Listing<'_>,
        served: &Served,
        lineage: &Lineage,
    ) -> Result<Placements, StepError> {
        let mut placed = lineage.roots(&listing.seen, self.descent() != Descent::None);
        if self.step.deletion().is_some_and(|deletion| deletion.owners) {
            place_top_owners(listing, served, &mut placed).await?;
        }
        lineage.descend(
            &listing.seen,
            &mut placed,
            self.descent(),
            self.step.deletion().is_some(),
        );
        Ok(placed)
    }

    fn extend_reach(&self, object: &Object, reach: &mut Reach) {
        let is_gitops = !Manager::marks_left_by(&object.id).is_empty();
        let waits = object.is_container() || is_gitops || object.has_finalizer(FOREGROUND_DELETION);
        let needs_sweep = match self.descent() {
            Descent::None => false,
            Descent::Structural => {
                waits || (self.fallout() == Descent::All && !object.is_terminating())
            }
            Descent::All => true,
        };
        if needs_sweep {
            reach.include(object.id.namespace.as_deref());
            reach.whole_cluster |= is_gitops;
            if object.is(Builtin::Namespace) {
                reach.include(Some(&object.id.name));
            }
        }
    }

    fn check_waves(&self, seen: &Objects) -> Result<(), StepError> {
        match seen
            .values()
            .find(|seen| matches!(seen.verdict, Verdict::Selected { wave: None, .. }))
        {
            Some(seen) => Err(StepError::BadWave {
                object: seen.object.id.to_string(),
                annotation: self
                    .step
                    .deletion()
                    .and_then(|it| it.order_by.clone())
                    .unwrap_or_default(),
            }),
            None => Ok(()),
        }
    }
}
