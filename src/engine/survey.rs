//! Reads what a rule asks for, until it has an answer.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use crate::api::Served;
use crate::cluster::{Cluster, Trouble};
use crate::observe::Reader;
use crate::rules::select::{History, Matcher, SelectionInput, Snapshot};
use crate::rules::{self, Facts, PreparedStep, StepError, Survey, Undecided};

/// How old discovery may be where it only decides what else to sweep.
pub const RECENT: Duration = Duration::from_secs(5);

#[derive(Clone, Copy)]
pub struct Surveyor<'a> {
    cluster: &'a Cluster,
    step: &'a PreparedStep,
    facts: &'a Facts,
    /// See [`SelectionInput`].
    pub before_force: bool,
    pub only_protection: bool,
    /// After a step's first survey, a kind that is not served has been removed, however like another it looks.
    pub spelling_checked: bool,
}

pub struct Surveyed<'a, T = Survey> {
    pub survey: T,
    pub snapshot: Snapshot,
    pub matcher: Matcher<'a>,
}

impl<'a> Surveyor<'a> {
    pub fn new(cluster: &'a Cluster, step: &'a PreparedStep, facts: &'a Facts) -> Self {
        Self {
            cluster,
            step,
            facts,
            before_force: false,
            only_protection: false,
            spelling_checked: false,
        }
    }

    /// "Not served" counts only if discovery has just said so.
    pub async fn matcher(
        &self,
        max_age: Duration,
    ) -> Result<(Matcher<'a>, Arc<Served>), StepError> {
        let asked = Instant::now();
        let served = |max_age| async move {
            self.cluster
                .served(max_age)
                .await
                .map_err(StepError::undiscovered)
        };
        let mut kinds = served(max_age).await?;
        let mut matcher = Matcher::new(self.step, self.facts, &kinds);
        if matcher.as_ref().map_or(true, |it| it.depends_on_discovery) {
            kinds = served(asked.elapsed()).await?;
            matcher = Matcher::new(self.step, self.facts, &kinds);
        }
        let mut matcher = matcher?;
        match matcher.near_miss.take() {
            Some(error) if !self.spelling_checked => Err(error),
            _ => Ok((matcher, kinds)),
        }
    }

    pub async fn survey(&self, history: &History) -> Result<Surveyed<'a>, StepError> {
        let (before_force, only_protection) = (self.before_force, self.only_protection);
        self.ask(RECENT, |matcher, snapshot| {
            rules::survey(
                SelectionInput {
                    matcher,
                    history,
                    before_force,
                    only_protection,
                },
                snapshot,
            )
        })
        .await
    }

    /// Answers `rule` from a new snapshot, with discovery no older than `max_age`.
    pub async fn ask<T>(
        &self,
        mut max_age: Duration,
        rule: impl Fn(&Matcher<'_>, &Snapshot) -> Result<T, Undecided>,
    ) -> Result<Surveyed<'a, T>, StepError> {
        'discover: loop {
            let (matcher, served) = self.matcher(max_age).await?;
            let mut reader = Reader::new(self.cluster, &matcher, served, max_age.is_zero());
            loop {
                let read = match rule(&matcher, &reader.snapshot) {
                    Ok(survey) => {
                        let snapshot = reader.snapshot;
                        return Ok(Surveyed {
                            survey,
                            snapshot,
                            matcher,
                        });
                    }
                    Err(Undecided::Failed(error)) => return Err(error),
                    Err(Undecided::Needs(read)) => read,
                };
                match reader.read(read).await {
                    // The kind's CRD may have gone, or moved to another version.
                    Err(it) if *it.cause.trouble() == Trouble::NoSuchPath && !max_age.is_zero() => {
                        max_age = Duration::ZERO;
                        continue 'discover;
                    }
                    outcome => outcome?,
                }
            }
        }
    }
}
