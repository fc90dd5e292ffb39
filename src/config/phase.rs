//! The phases of a teardown, in order. The run, its preview and the look ahead after a failure
//! all go through this one list.

use schemars::JsonSchema;
use serde::Serialize;

use super::arguments::ActionName;
use super::cleaning::Cleaning;
use super::keys::Key;
use super::step::{Drain, DrainMode, Plan, Step};

pub enum Phase<'a> {
    /// They stay off, so that Helm's deletes pass too. For a guard, only those that its uninstall deletes.
    SwitchOffDeadWebhooks,
    /// Fails if a guard's uninstall would delete a protected object.
    CheckUninstall(&'a Drain),
    /// Pauses the GitOps managers that the drain or the clean-up removes, so that no step fights them.
    Pause,
    Step(&'a Step, Key),
    Drain(&'a Drain),
    /// A guard waits for what its release still serves, and names what the uninstall will leave.
    AwaitServed(&'a Drain),
    Clean(&'a Cleaning),
    /// Helm runs these, after the teardown. It can only foresee or remove what would hang them.
    Uninstalls,
}

impl Plan {
    pub fn phases(&self) -> Vec<Phase<'_>> {
        let mut phases = Vec::new();
        if self.run_policy.clears_uninstalls
            && (self.is_for_the_whole_cluster() || self.drain.is_some())
        {
            phases.push(Phase::SwitchOffDeadWebhooks);
        }
        phases.extend(self.drain.iter().map(Phase::CheckUninstall));
        let drains = self
            .drain
            .as_ref()
            .is_some_and(|it| it.mode != DrainMode::None);
        if (drains || self.cleaning.is_some()) && self.steps.iter().any(Step::writes) {
            phases.push(Phase::Pause);
        }
        let steps = self.steps.iter().zip(Key::of_steps(self));
        phases.extend(steps.map(|(step, key)| Phase::Step(step, key)));
        if let Some(drain) = &self.drain {
            phases.extend(drains.then_some(Phase::Drain(drain)));
            phases.push(Phase::AwaitServed(drain));
        }
        phases.extend(self.cleaning.iter().map(Phase::Clean));
        if self.drain.is_some() || self.cleaning.is_some() {
            phases.push(Phase::Uninstalls);
        }
        phases
    }
}

impl Phase<'_> {
    pub fn heading(&self, plan: &Plan) -> StepHeading {
        let (step, key) = match self {
            Self::Step(step, key) => (step, key),
            Self::Drain(_) => return StepHeading::derived(self.name(), ActionName::Delete),
            _ => return StepHeading::derived(self.name(), ActionName::Wait),
        };
        let mut awaits_volumes_of = Vec::new();
        if step.awaits_volumes_of(None) {
            let all = plan.steps.iter().zip(Key::of_steps(plan));
            let earlier = all.take_while(|(_, other)| other != key);
            let covered = earlier
                .filter(|(it, _)| it.deletion().is_some() && step.awaits_volumes_of(Some(it)));
            awaits_volumes_of.extend(covered.map(|(step, key)| key.in_report(step)));
        }
        StepHeading {
            key: Some(key.in_report(step)),
            awaits_volumes_of,
            ..StepHeading::derived(self.name(), step.action.name())
        }
    }

    pub fn name(&self) -> String {
        match self {
            Self::SwitchOffDeadWebhooks => "switch off dead webhooks".into(),
            Self::CheckUninstall(drain) => format!("check the uninstall of {}", drain.release),
            Self::Step(step, _) => step.name.clone(),
            Self::Drain(drain) => drain.name(),
            Self::AwaitServed(drain) => format!("look for what {} serves", drain.release),
            Self::Pause => "pause the GitOps managers".into(),
            Self::Clean(_) => "clean the cluster".into(),
            Self::Uninstalls => "the uninstall".into(),
        }
    }
}

/// What is known of a step when it begins.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct StepHeading {
    pub name: String,
    pub action: ActionName,
    /// The same in every attempt, until the step's filters, or what it waits for, change. Absent if the provider derived the step.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub key: Option<Key>,
    /// The keys of the earlier steps for whose claims it waits until the volumes are gone.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(with = "Vec<String>")]
    pub awaits_volumes_of: Vec<Key>,
}

impl StepHeading {
    pub fn derived(name: impl Into<String>, action: ActionName) -> Self {
        Self {
            name: name.into(),
            action,
            key: None,
            awaits_volumes_of: Vec::new(),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::config::cleaning::CleaningArguments;
    use crate::config::compile::testing::plan_of;
    use crate::config::policy::{Policy, RunPolicy};
    use teardown_support::words::join;

    #[test]
    fn only_a_wait_for_a_claims_own_volume_shows_that_its_disk_went() {
        let claims =
            json!({"name": "claims", "action": "delete", "kinds": ["pvc"], "namespaces": ["a"]});
        let others = json!({"name": "others", "kinds": ["pvc"], "namespaces": ["b"]});
        let through = |name| json!({"kinds": ["pv"], "names": ["*"], "refers_to": name, "via": "spec.claimRef"});
        for (last, expected) in [
            (
                json!({"name": "disks", "kinds": ["pv"], "names": ["*"]}),
                true,
            ),
            (through("claims"), true),
            (json!({"recipe": "volumes", "namespaces": ["a"]}), false),
            (through("others"), false),
            (
                json!({"name": "volumes", "kinds": ["pv"], "labels": "a=b"}),
                false,
            ),
            (
                json!({"kinds": ["pv"], "names": ["*"], "until": "no_finalizers"}),
                false,
            ),
            (
                json!({"kinds": ["pv"], "names": ["*"], "action": "delete"}),
                false,
            ),
            (
                json!({"kinds": ["pods"], "namespaces": ["volumes-test"]}),
                false,
            ),
        ] {
            let plan = plan_of(json!([claims, others, last]));
            let headings = Vec::from_iter(plan.phases().iter().map(|it| it.heading(&plan)));
            let key = headings[0].key.as_ref().unwrap();
            let found = headings.iter().any(|it| it.awaits_volumes_of.contains(key));
            assert_eq!(found, expected, "{last}");
        }
        let plan = plan_of(json!([{"recipe": "volumes", "namespaces": ["a"]}]));
        let headings = Vec::from_iter(plan.phases().iter().map(|it| it.heading(&plan)));
        assert_eq!(
            headings[3].awaits_volumes_of,
            [headings[2].key.clone().unwrap()]
        );
    }

    #[test]
    fn steps_come_first_and_only_a_whole_cluster_loses_its_webhooks() {
        let names = |plan: &Plan| join(plan.phases().iter().map(Phase::name), "; ");
        let mut plan = plan_of(json!([{"name": "own", "kinds": ["pods"], "namespaces": ["a"]}]));
        assert_eq!(names(&plan), "own");

        plan.run_policy = RunPolicy::ABANDONING;
        for (namespaces, expected) in [
            (
                json!(null),
                "switch off dead webhooks; own; clean the cluster; the uninstall",
            ),
            (json!(["a"]), "own; clean the cluster; the uninstall"),
        ] {
            let arguments =
                CleaningArguments::read(&json!({"data": "keep", "namespaces": namespaces}));
            plan.cleaning = arguments.unwrap().with(Policy::default()).ok();
            assert_eq!(names(&plan), expected);
        }
    }
}
