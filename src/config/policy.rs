//! How long a step waits, and what it may do when it stalls.

use std::collections::BTreeSet;
use std::fmt;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::api::{Glob, Limit, any_matches};
use crate::catalog::{Class, is_structural, look_up};

/// The policy as written on a resource, on a step or in the environment.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
pub struct PolicyArguments {
    /// How long a step may go without progress, as a Go duration such as `90s` or `1h30m`. Default `5m`.
    pub timeout: Option<Limit>,
    /// At the timeout, clear the permitted finalizers of objects that are already terminating. Default true.
    pub force: Option<bool>,
    /// What to do if something remains or a step errs: `fail` (default), or `continue` with a warning.
    pub on_failure: Option<OnFailure>,
    /// Globs of finalizers that may be forced, on top of those known to be harmless. `["*"]` permits all but the structural ones.
    pub force_finalizers: Option<Vec<Glob>>,
    /// Repairs that may be made once their cause is proven: `webhooks`, `api_services`, `conversion_webhooks`, `dead_node_pods`, `namespaces`.
    pub repair: Option<Vec<Repair>>,
    /// The timeout comes early once the step's `controller` has had no ready pod for this long.
    pub dead_controller_timeout: Option<Limit>,
}

/// What the variables of one run change in its plan.
#[derive(Clone, Debug)]
pub struct Overrides {
    /// Replaces the policy of every step.
    pub policy: PolicyArguments,
    /// Replaces a guard's `delete_owners`.
    pub delete_owners: Option<bool>,
    /// The cluster is going away regardless.
    pub abandons: bool,
}

/// How a whole teardown treats what is broken in the cluster. A [`Policy`] is for one step.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RunPolicy {
    /// The longest that a failing read is tried, whatever the step's timeout.
    pub longest_read: Duration,
    /// A dead controller, or a pod on a dead node, gets the same time as a live one.
    pub waits_for_the_dead: bool,
    /// A webhook that a repair switches off is switched on again.
    pub restores_webhooks: bool,
    /// What would hang Helm's uninstalls is taken out of their way.
    pub clears_uninstalls: bool,
}

impl RunPolicy {
    pub const ABANDONING: Self = Self {
        longest_read: Duration::from_secs(15),
        waits_for_the_dead: false,
        restores_webhooks: true,
        clears_uninstalls: true,
    };
}

impl Default for RunPolicy {
    fn default() -> Self {
        Self {
            longest_read: Duration::MAX,
            waits_for_the_dead: true,
            restores_webhooks: true,
            clears_uninstalls: false,
        }
    }
}

impl PolicyArguments {
    /// What `TEARDOWN_ABANDON` sets for every step.
    pub fn abandoning() -> Self {
        use Repair::*;
        Self {
            force: Some(true),
            on_failure: Some(OnFailure::Continue),
            force_finalizers: Some(vec![Glob::new("*")]),
            repair: Some(vec![
                Webhooks,
                ApiServices,
                ConversionWebhooks,
                DeadNodePods,
                Namespaces,
            ]),
            ..Self::default()
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum OnFailure {
    Fail,
    Continue,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Repair {
    Webhooks,
    ApiServices,
    ConversionWebhooks,
    DeadNodePods,
    Namespaces,
}

impl fmt::Display for Repair {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Policy {
    pub timeout: Duration,
    pub force: bool,
    pub on_failure: OnFailure,
    pub force_finalizers: Vec<Glob>,
    pub repair: BTreeSet<Repair>,
    pub dead_controller_timeout: Option<Duration>,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            timeout: Duration::from_secs(300),
            force: true,
            on_failure: OnFailure::Fail,
            force_finalizers: Vec::new(),
            repair: BTreeSet::new(),
            dead_controller_timeout: None,
        }
    }
}

impl Policy {
    /// Each argument that is set replaces the inherited one.
    pub fn with(&self, arguments: &PolicyArguments) -> Self {
        Self {
            timeout: arguments.timeout.map_or(self.timeout, |limit| limit.0),
            force: arguments.force.unwrap_or(self.force),
            on_failure: arguments.on_failure.unwrap_or(self.on_failure),
            force_finalizers: (arguments.force_finalizers.as_ref())
                .unwrap_or(&self.force_finalizers)
                .clone(),
            repair: match &arguments.repair {
                Some(repairs) => repairs.iter().copied().collect(),
                None => self.repair.clone(),
            },
            dead_controller_timeout: (arguments.dead_controller_timeout.map(|limit| limit.0))
                .or(self.dead_controller_timeout),
        }
    }

    /// Like [`Self::with`], but lists are added to. This is how the environment applies.
    pub fn overridden(&self, overrides: &PolicyArguments) -> Self {
        let mut policy = self.with(overrides);
        if overrides.force_finalizers.is_some() {
            policy
                .force_finalizers
                .extend(self.force_finalizers.iter().cloned());
        }
        policy.repair.extend(&self.repair);
        policy
    }

    pub fn repairs(&self, repair: Repair) -> bool {
        self.repair.contains(&repair)
    }
}

/// What a policy says about forcing one finalizer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Permission {
    Granted,
    ForceIsOff,
    NotListed,
    Never,
}

pub fn permission(finalizer: &str, policy: &Policy, claim_in_use: bool) -> Permission {
    let harmless = || look_up(finalizer).is_some_and(|entry| entry.class == Class::Harmless);
    if is_structural(finalizer, claim_in_use) {
        Permission::Never
    } else if !any_matches(&policy.force_finalizers, finalizer) && !harmless() {
        Permission::NotListed
    } else if policy.force {
        Permission::Granted
    } else {
        Permission::ForceIsOff
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_step_replaces_lists_and_the_environment_adds_to_them() {
        let arguments = |value| serde_json::from_value::<PolicyArguments>(value).unwrap();
        let resource = Policy::default().with(&arguments(
            json!({"timeout": "9s", "force_finalizers": ["a"], "repair": ["webhooks"]}),
        ));
        let other = arguments(json!({"force": false, "force_finalizers": ["b"], "repair": []}));

        let step = resource.with(&other);
        assert_eq!((step.timeout.as_secs(), step.force), (9, false));
        assert_eq!(step.force_finalizers, [Glob::new("b")]);
        assert!(step.repair.is_empty());

        let overridden = resource.overridden(&other);
        assert_eq!(
            overridden.force_finalizers,
            [Glob::new("b"), Glob::new("a")]
        );
        assert!(overridden.repairs(Repair::Webhooks));
    }

    use crate::catalog::CLAIM_PROTECTION;

    #[test]
    fn only_harmless_and_listed_finalizers_are_forced() {
        use Permission::*;
        let policy = |force, globs: &[&str]| Policy {
            force,
            force_finalizers: globs.iter().map(|glob| Glob::new(glob)).collect(),
            ..Policy::default()
        };
        for (finalizer, policy, claim_in_use, expected) in [
            (
                "kueue.x-k8s.io/resource-in-use",
                policy(true, &[]),
                false,
                Granted,
            ),
            (
                "kueue.x-k8s.io/resource-in-use",
                policy(false, &["*"]),
                false,
                ForceIsOff,
            ),
            (
                "service.k8s.aws/resources",
                policy(true, &[]),
                false,
                NotListed,
            ),
            (
                "service.k8s.aws/resources",
                policy(true, &["*.k8s.aws/*"]),
                false,
                Granted,
            ),
            (
                "example.com/x",
                policy(true, &["example.com/y"]),
                false,
                NotListed,
            ),
            ("foregroundDeletion", policy(true, &["*"]), false, Never),
            ("orphan", policy(true, &["orphan"]), false, Never),
            ("kubernetes", policy(true, &["*"]), false, Never),
            (
                "customresourcecleanup.apiextensions.k8s.io",
                policy(true, &["*"]),
                false,
                Never,
            ),
            (CLAIM_PROTECTION, policy(true, &["*"]), true, Never),
            (CLAIM_PROTECTION, policy(true, &["*"]), false, Granted),
        ] {
            assert_eq!(
                permission(finalizer, &policy, claim_in_use),
                expected,
                "{finalizer}"
            );
        }
    }
}
