//! Reads what a check, a step or a drain depends on, just before its turn.

use std::time::Duration;

use teardown_support::words::first_few;

use super::context::persist;
use super::survey::Surveyor;
use crate::api::{Builtin, Kind, qualified};
use crate::catalog::kinds as kind_catalog;
use crate::cluster::{Cluster, Detail};
use crate::config::{Drain, DrainMode, Key, Phase, Plan, Step};
use crate::helm::hooks::PreDelete;
use crate::helm::inventory::{is_stamped_by, stamped_release};
use crate::helm::manifest::DefinedKind;
use crate::helm::record::Installed;
use crate::observe::controllers::{self, read_health};
use crate::report::KeptReason;
use crate::rules::select::History;
use crate::rules::{DefaultDrain, DrainRules, Facts, Hook, PreparedStep, StepError, drain};

pub struct Preparation<'a> {
    pub cluster: &'a Cluster,
    pub plan: &'a Plan,
    pub facts: &'a Facts,
    pub patience: Duration,
    pub warnings: Vec<String>,
}

impl<'a> Preparation<'a> {
    /// It has no patience, so a read that fails is not tried again.
    pub fn new(cluster: &'a Cluster, plan: &'a Plan, facts: &'a Facts) -> Self {
        Self {
            cluster,
            plan,
            facts,
            patience: Duration::ZERO,
            warnings: Vec::new(),
        }
    }

    /// The step that is left to run of a check, a step or a drain. The other phases make their own.
    pub async fn of(&mut self, phase: &Phase<'_>) -> Result<Option<PreparedStep>, StepError> {
        let guard = match phase {
            Phase::Step(step, key) => return Ok(Some(self.step(step, key))),
            Phase::CheckUninstall(guard) | Phase::Drain(guard) => guard,
            _ => return Ok(None),
        };
        match (self.facts.installed(&guard.release)?, phase) {
            (None, _) => Ok(None),
            (Some(installed), Phase::Drain(_)) => self.drain(guard, installed).await.map(Some),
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
            kind_catalog::job_record(&Kind::named(&qualified(&it.plural, &it.group))).is_some()
        };
        if !guard.delete_owners && rules.defined.iter().any(has_job_records) {
            for controller in drain::controllers(release) {
                rules.controller_runs |= read_health(self.cluster, &controller)
                    .await
                    .is_ok_and(|it| !it.0.is_dead());
            }
        }
        if guard.is_default {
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
            match controllers::add_live_roles(cluster, &chart.accounts, &mut rbac).await {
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
