//! The stages of a plan, in order. A run and its preview both go through these.

use std::time::Duration;

use super::context::persist;
use super::survey::Surveyor;
use crate::cluster::{Cluster, Detail};
use crate::decide::select::History;
use crate::decide::{DefaultDrain, DrainRules, Hook, drain};
use crate::decide::{Facts, PreparedStep, StepError};
use crate::helm::hooks::PreDelete;
use crate::helm::inventory::{is_stamped_by, stamped_release};
use crate::helm::manifest::DefinedKind;
use crate::helm::record::Installed;
use crate::observe::roles;
use crate::observe::workloads::read_health;
use crate::plan::arguments::ActionName;
use crate::plan::builtin::Builtin;
use crate::plan::catalog::kinds as kind_catalog;
use crate::plan::extras::PlanExtras;
use crate::plan::keys::Key;
use crate::plan::kinds::qualified;
use crate::plan::policy::Policy;
use crate::plan::report::KeptReason;
use crate::plan::step::{Drain, DrainMode, Plan, Step};
use crate::plan::words::first_few;

pub enum Stage<'a> {
    /// Fails if the uninstall would take a protected object. It appears among the steps only then.
    CheckUninstall(&'a Drain),
    Step(&'a Step, Key),
    Drain(&'a Drain),
}

pub fn stages(plan: &Plan) -> Vec<Stage<'_>> {
    let steps = plan
        .steps
        .iter()
        .zip(Key::of_steps(plan))
        .map(|(step, key)| Stage::Step(step, key));
    let drain = plan
        .drain
        .iter()
        .filter(|it| it.mode != DrainMode::None)
        .map(Stage::Drain);
    plan.drain
        .iter()
        .map(Stage::CheckUninstall)
        .chain(steps)
        .chain(drain)
        .collect()
}

impl Stage<'_> {
    pub fn name(&self) -> String {
        match self {
            Self::CheckUninstall(drain) => format!("check the uninstall of {}", drain.release),
            Self::Step(step, _) => step.name.clone(),
            Self::Drain(drain) => drain::name(drain),
        }
    }

    pub fn action(&self) -> ActionName {
        match self {
            Self::CheckUninstall(_) => ActionName::Wait,
            Self::Step(step, _) => step.action.name(),
            Self::Drain(_) => ActionName::Delete,
        }
    }

    /// A patch that follows the stage. It only helps the uninstall, so its failure is a warning.
    pub fn follow_up(&self, facts: &Facts) -> Option<PreparedStep> {
        let Self::Drain(guard) = self else {
            return None;
        };
        drain::end_aggregation(guard, facts.installed(&guard.release).ok()??)
    }

    pub fn policy(&self) -> &Policy {
        match self {
            Self::CheckUninstall(drain) | Self::Drain(drain) => &drain.policy,
            Self::Step(step, _) => &step.policy,
        }
    }
}

/// Reads what a stage depends on, just before its turn.
pub struct Preparation<'a> {
    pub cluster: &'a Cluster,
    pub plan: &'a Plan,
    pub extras: &'a PlanExtras,
    pub facts: &'a Facts,
    pub patience: Duration,
    pub warnings: Vec<String>,
}

impl Preparation<'_> {
    /// The step that is left to run, if any.
    pub async fn of(&mut self, stage: &Stage<'_>) -> Result<Option<PreparedStep>, StepError> {
        let guard = match stage {
            Stage::Step(step, key) => return Ok(Some(self.step(step, key))),
            Stage::CheckUninstall(guard) | Stage::Drain(guard) => guard,
        };
        match (self.facts.installed(&guard.release)?, stage) {
            (None, _) => Ok(None),
            (Some(installed), Stage::Drain(_)) => self.drain(guard, installed).await.map(Some),
            (Some(installed), _) => self.check_uninstall(guard, installed).await.map(|()| None),
        }
    }

    fn step(&self, step: &Step, key: &Key) -> PreparedStep {
        let mut prepared = PreparedStep {
            key: Some(key.clone()),
            ..step.clone().into()
        };
        let guarded = self
            .plan
            .drain
            .as_ref()
            .and_then(|it| self.facts.installed(&it.release).ok()?);
        if let Some(installed) = guarded.filter(|_| step.controllers.is_empty()) {
            prepared.step.controllers = drain::controllers(&installed.release);
            prepared.inherits_controllers = true;
        }
        prepared
    }

    async fn check_uninstall(
        &mut self,
        guard: &Drain,
        installed: &Installed,
    ) -> Result<(), StepError> {
        let (uninstall, history) = (drain::uninstall(guard), History::default());
        let mut surveyor = Surveyor::new(self.cluster, &uninstall, self.facts);
        surveyor.only_protection = true;
        let survey = persist(self.patience, || surveyor.survey(&history))
            .await?
            .survey;
        let protected = survey
            .kept
            .iter()
            .filter(|kept| kept.reason == KeptReason::Protected);
        let mut threats: Vec<_> = protected
            .map(|kept| format!("{} is part of it", kept.object))
            .collect();
        if let Some(StepError::Protected(threat)) = survey.refusal {
            threats.push(threat);
        }
        if !threats.is_empty() {
            let (name, threats) = (&guard.release, first_few(threats, 5));
            return Err(StepError::Protected(format!(
                "uninstalling {name} would delete a protected object: {threats}"
            )));
        }
        self.warnings.extend(survey.warnings);
        self.warnings
            .extend(drain::warnings_about(&guard.release, &installed.release));
        Ok(())
    }

    async fn drain(
        &mut self,
        guard: &Drain,
        installed: &Installed,
    ) -> Result<PreparedStep, StepError> {
        let release = &installed.release;
        let mut rules = DrainRules {
            defined: Vec::new(),
            default: None,
            controller_runs: false,
        };
        for kind in drain::definitions(release, guard.mode) {
            if self.is_drained(guard, kind).await? {
                rules.defined.push(kind.clone());
            }
        }
        let has_job_records = |it: &DefinedKind| {
            kind_catalog::entries_for(&qualified(&it.plural, &it.group))
                .any(|it| it.job_record.is_some())
        };
        if !guard.delete_owners && rules.defined.iter().any(has_job_records) {
            for controller in drain::controllers(release) {
                rules.controller_runs |= read_health(self.cluster, &controller)
                    .await
                    .is_ok_and(|it| !it.0.is_dead());
            }
        }
        if self.extras.drain_is_default {
            let hook = match &installed.pre_delete {
                Some(pre_delete) => Some(self.hook(guard, pre_delete.clone()).await?),
                None => None,
            };
            rules.default = Some(DefaultDrain { hook });
        }
        Ok(drain::step(guard, release, rules))
    }

    /// Not if the CRD is gone, or has passed to another release.
    async fn is_drained(&mut self, guard: &Drain, kind: &DefinedKind) -> Result<bool, StepError> {
        let (cluster, name) = (self.cluster, qualified(&kind.plural, &kind.group));
        let read = || async {
            let crd = cluster.get(
                Builtin::CustomResourceDefinition.kind(),
                None,
                &name,
                Detail::Metadata,
            );
            crd.await.map_err(|cause| StepError::Refused {
                what: format!("read the CRD {name}"),
                cause,
            })
        };
        let Some(crd) = persist(self.patience, read).await? else {
            return Ok(false);
        };
        let is_anothers =
            guard.mode == DrainMode::Release && !is_stamped_by(&crd.metadata, &guard.release);
        let Some((namespace, other)) = stamped_release(&crd.metadata).filter(|_| is_anothers)
        else {
            return Ok(true);
        };
        self.warnings.push(format!("the instances of {name} were not drained: that CRD now belongs to the release {namespace}/{other}"));
        Ok(false)
    }

    /// Whoever may not read the cluster's roles goes by the chart's, if those are complete.
    async fn hook(&mut self, guard: &Drain, mut pre_delete: PreDelete) -> Result<Hook, StepError> {
        let (cluster, chart) = (self.cluster, &pre_delete);
        let read = || async {
            let mut rbac = chart.rbac.clone();
            match roles::add_live(cluster, &chart.accounts, &mut rbac).await {
                Err(cause) if cause.is_transient() => Err(StepError::Refused {
                    what: "read the roles of a pre-delete hook".into(),
                    cause,
                }),
                outcome => Ok(outcome.map(|()| rbac)),
            }
        };
        let roles_are_known = match persist(self.patience, read).await? {
            Ok(rbac) => {
                pre_delete.rbac = rbac;
                true
            }
            Err(_) if pre_delete.rbac.is_complete_for(&pre_delete.accounts) => true,
            Err(cause) => {
                self.warnings.push(format!(
                    "nothing of {} is drained, since it is unknown what its pre-delete hook needs: {cause}. Grant that right, or set drain = \"release\" on the guard and apply",
                    guard.release
                ));
                false
            }
        };
        Ok(Hook {
            pre_delete,
            roles_are_known,
        })
    }
}
