//! One fresh look at everything that a step is about. Success, force and failure each follow one.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use super::lineage::{Descent, Objects, Placements, threatened};
use super::owners::place_top_owners;
use super::{Facts, Lineage, Listing, Matcher, Role, Source, Verdict};
use crate::cluster::{ApiError, Cluster, Detail, Query, Trouble};
use crate::engine::StepError;
use crate::engine::memory::Reach;
use crate::plan::arguments::{Propagation, Until};
use crate::plan::builtin::Builtin;
use crate::plan::catalog::{CLAIM_PROTECTION, FOREGROUND_DELETION};
use crate::plan::kinds::{Kind, KindPattern, Served};
use crate::plan::object::{Fetched, Identity, Manager, Object, Uid};
use crate::plan::report::Kept;
use crate::plan::step::{Action, Step};
use crate::plan::words::first_few;

/// How old discovery may be where it only decides what else to sweep.
const RECENT: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Survey {
    pub seen: Objects,
    pub placed: Placements,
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
        if self.descent() == Descent::All {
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
        let claims_in_use = self
            .place_holders(&mut listing, &mut placed, &matcher, &mut warnings)
            .await?;
        if !reach.is_empty() {
            warnings.extend(listing.blind_spots(&served));
        }
        let Listing { seen, sources, .. } = listing;
        self.check_waves(&seen)?;
        let threat = self.threat(&seen, &placed);
        Ok((
            Survey {
                seen,
                placed,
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

    async fn place_holders(
        &self,
        listing: &mut Listing<'_>,
        placed: &mut Placements,
        matcher: &Matcher<'_>,
        warnings: &mut Vec<String>,
    ) -> Result<HashMap<Uid, Option<Arc<Identity>>>, StepError> {
        let objects = placed
            .keys()
            .filter_map(|uid| listing.seen.get(uid))
            .map(|seen| &seen.object);
        let claims: HashMap<_, _> = objects
            .filter(|object| {
                object.is(Builtin::PersistentVolumeClaim) && object.has_finalizer(CLAIM_PROTECTION)
            })
            .filter_map(|claim| {
                Some((
                    (claim.id.namespace.clone()?, claim.id.name.to_string()),
                    claim.uid().clone(),
                ))
            })
            .collect();
        let mut in_use = HashMap::new();
        for namespace in claims
            .keys()
            .map(|(namespace, _)| namespace)
            .collect::<BTreeSet<_>>()
        {
            let users = |pod: Fetched| {
                let used =
                    claim_names(&pod).filter_map(|name| claims.get(&(namespace.clone(), name)));
                let used: Vec<_> = used.cloned().collect();
                (!used.is_empty()).then(|| (matcher.judge(&pod), used))
            };
            let query = Query::new(Builtin::Pod.kind(), Some(namespace), Detail::Whole);
            let listed = match self.cluster.list(&query, users).await {
                Ok(listed) => listed,
                Err(cause) if cause.is_transient() => {
                    return Err(StepError::Unlisted {
                        what: format!("pods in {namespace}"),
                        kind: None,
                        cause,
                    });
                }
                Err(cause) => {
                    warnings.push(format!(
                        "the claims in {namespace} are taken to be in use: {cause}"
                    ));
                    in_use.extend(
                        claims
                            .iter()
                            .filter(|(key, _)| key.0 == *namespace)
                            .map(|(_, uid)| (uid.clone(), None)),
                    );
                    continue;
                }
            };
            if !listing.has_read(&query.kind, Some(namespace)) {
                let query = listing.query(&query.kind, Some(namespace));
                listing.sources.push(Source {
                    query,
                    resource_version: listed.resource_version,
                });
            }
            for (pod, used) in listed.items {
                in_use.extend(
                    used.iter()
                        .map(|claim| (claim.clone(), Some(pod.object.id.clone()))),
                );
                let holder = placed
                    .get(&used[0])
                    .map(|claim| claim.child(Role::Holder, &used[0]));
                if let Some(holder) = holder.filter(|_| self.descent() != Descent::None) {
                    placed.entry(pod.object.uid().clone()).or_insert(holder);
                    listing
                        .seen
                        .entry(pod.object.uid().clone())
                        .or_insert(Box::new(pod));
                }
            }
        }
        Ok(in_use)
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

    fn threat(&self, seen: &Objects, placed: &Placements) -> Option<String> {
        if self.fallout() == Descent::None {
            return None;
        }
        let describe = |(protected, root): (Uid, Uid)| {
            let (protected, root) = (
                &seen.get(&protected)?.object.id,
                &seen.get(&root)?.object.id,
            );
            Some(match protected == root {
                true => format!("the owner {protected} is protected"),
                false => format!("deleting {root} would also delete the protected {protected}"),
            })
        };
        let found: Vec<_> = threatened(seen, placed, self.fallout())
            .into_iter()
            .filter_map(describe)
            .collect();
        (!found.is_empty()).then(|| first_few(found, 5))
    }
}

fn claim_names(pod: &Fetched) -> impl Iterator<Item = String> {
    pod.items("/spec/volumes")
        .iter()
        .filter_map(|volume| match volume.get("ephemeral") {
            Some(_) => Some(format!(
                "{}-{}",
                pod.metadata.name,
                volume["name"].as_str()?
            )),
            None => volume["persistentVolumeClaim"]["claimName"]
                .as_str()
                .map(String::from),
        })
}
