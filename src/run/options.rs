//! Settings that are read afresh on every run, since a destroy sees only stored state.

use std::num::NonZeroU16;
use std::path::PathBuf;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::ProgressTarget;
use crate::api::{KindPattern, Limit};
use crate::config::{Overrides, PolicyArguments};
use crate::rules::hazard::consent_to_loss;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
pub struct RunArguments {
    /// Destroys do nothing, contact nothing, and warn. `TEARDOWN_SKIP` wins over it.
    pub skip: Option<bool>,
    /// What a destroy does if the cluster stays unreachable for `connect_timeout`: `fail` (default) or `skip`. A refusal, or another cluster, is never skipped. `TEARDOWN_ON_UNREACHABLE` wins over it.
    pub on_unreachable: Option<OnUnreachable>,
    /// How long to keep trying to reach the cluster. Default `30s`. `TEARDOWN_CONNECT_TIMEOUT` wins over it.
    pub connect_timeout: Option<Limit>,
    /// A folder that gets one JSON report for each destroy, failed ones too. `TEARDOWN_REPORT_DIR` wins over it.
    pub report_dir: Option<PathBuf>,
    /// The most that one resource's destroy may take. It then fails, and forces nothing. Default `1h`. `TEARDOWN_DEADLINE` wins over it.
    pub deadline: Option<Limit>,
    /// Requests in flight, for all resources together. Unless set, it follows the server's distance, latency and throttling, from 1 to 128.
    pub concurrency: Option<NonZeroU16>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum OnUnreachable {
    #[default]
    Fail,
    Skip,
}

#[derive(Clone, Debug)]
pub struct Options {
    pub skip: bool,
    pub on_unreachable: OnUnreachable,
    pub connect_timeout: Duration,
    pub report_dir: Option<PathBuf>,
    pub deadline: Duration,
    /// Unless set, the server's answers set the pace.
    pub concurrency: Option<usize>,
    pub overrides: Overrides,
    pub consents: Consents,
    /// Added to a clean-up's own. It counts only when that is planned.
    pub also_delete: Vec<KindPattern>,
    pub progress: ProgressTarget,
    /// A plan names every object that it would otherwise only count.
    pub lists_all: bool,
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("{variable}: {message}")]
pub struct OptionsError {
    variable: &'static str,
    message: String,
}

impl Options {
    /// A variable wins over its argument. An empty one is not set.
    pub fn resolve(
        arguments: &RunArguments,
        env: &dyn Fn(&str) -> Option<String>,
    ) -> Result<Self, OptionsError> {
        let env = Environment(env);
        let limit = |variable, argument: Option<Limit>, default| {
            Ok(env
                .text(variable)?
                .or(argument)
                .map_or(Duration::from_secs(default), |limit| limit.0))
        };
        Ok(Self {
            skip: env
                .flag("TEARDOWN_SKIP")?
                .or(arguments.skip)
                .unwrap_or_default(),
            on_unreachable: env
                .text("TEARDOWN_ON_UNREACHABLE")?
                .or(arguments.on_unreachable)
                .unwrap_or_default(),
            connect_timeout: limit("TEARDOWN_CONNECT_TIMEOUT", arguments.connect_timeout, 30)?,
            report_dir: (env
                .text("TEARDOWN_REPORT_DIR")?
                .or(arguments.report_dir.clone()))
            .filter(|folder: &PathBuf| !folder.as_os_str().is_empty()),
            deadline: limit("TEARDOWN_DEADLINE", arguments.deadline, 3600)?,
            concurrency: arguments.concurrency.map(|it| it.get().into()),
            consents: Consents {
                clean: env.list("TEARDOWN_CLEAN")?.unwrap_or_default(),
                forget: env.list("TEARDOWN_FORGET")?.unwrap_or_default(),
            },
            also_delete: env.list("TEARDOWN_ALSO_DELETE")?.unwrap_or_default(),
            overrides: Overrides {
                abandons: env.flag("TEARDOWN_ABANDON")?.unwrap_or_default(),
                delete_owners: env.flag("TEARDOWN_DELETE_OWNERS")?,
                policy: PolicyArguments {
                    timeout: env.text("TEARDOWN_TIMEOUT")?,
                    force: env.flag("TEARDOWN_FORCE")?,
                    on_failure: env.text("TEARDOWN_ON_FAILURE")?,
                    force_finalizers: env.list("TEARDOWN_FORCE_FINALIZERS")?,
                    repair: env.list("TEARDOWN_REPAIR")?,
                    dead_controller_timeout: None,
                },
            },
            lists_all: env.flag("TEARDOWN_LIST_ALL")?.unwrap_or_default(),
            progress: match env.text::<String>("TEARDOWN_PROGRESS")?.as_deref() {
                None | Some("auto") => ProgressTarget::Terminal,
                Some("off") => ProgressTarget::Off,
                Some("stderr") => ProgressTarget::stderr(),
                Some(path) => ProgressTarget::File(path.into()),
            },
        })
    }
}

/// The entries of `TEARDOWN_CLEAN` and `TEARDOWN_FORGET`.
#[derive(Clone, Debug, Default)]
pub struct Consents {
    pub clean: Vec<String>,
    pub forget: Vec<String>,
}

impl Consents {
    pub fn cleans(&self, id: &str) -> bool {
        self.clean.iter().any(|it| it == id) || self.accepts_loss(id)
    }

    pub fn accepts_loss(&self, id: &str) -> bool {
        self.clean.contains(&consent_to_loss(id))
    }
}

struct Environment<'a>(&'a dyn Fn(&str) -> Option<String>);

impl Environment<'_> {
    fn read<T: DeserializeOwned>(
        &self,
        variable: &'static str,
        shape: fn(&str) -> Value,
    ) -> Result<Option<T>, OptionsError> {
        let text = (self.0)(variable).filter(|text| !text.trim().is_empty());
        let parsed = text
            .map(|text| serde_json::from_value(shape(text.trim())))
            .transpose();
        parsed.map_err(|error| OptionsError {
            variable,
            message: error.to_string(),
        })
    }

    fn text<T: DeserializeOwned>(&self, variable: &'static str) -> Result<Option<T>, OptionsError> {
        self.read(variable, |text| text.into())
    }

    fn list<T: DeserializeOwned>(&self, variable: &'static str) -> Result<Option<T>, OptionsError> {
        self.read(variable, |text| {
            text.split(',')
                .map(str::trim)
                .filter(|it| !it.is_empty())
                .collect()
        })
    }

    fn flag(&self, variable: &'static str) -> Result<Option<bool>, OptionsError> {
        self.read(variable, |text| match text.to_lowercase().as_str() {
            "1" | "true" | "yes" | "on" => true.into(),
            "0" | "false" | "no" | "off" => false.into(),
            _ => text.into(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Repair;

    fn resolve(variables: &[(&str, &str)]) -> Result<Options, OptionsError> {
        let arguments =
            serde_json::json!({"skip": true, "deadline": "2m", "connect_timeout": "3s"});
        let env = |name: &str| {
            variables
                .iter()
                .find(|it| it.0 == name)
                .map(|it| it.1.to_owned())
        };
        Options::resolve(&serde_json::from_value(arguments).unwrap(), &env)
    }

    #[test]
    fn a_variable_wins_unless_it_is_empty() {
        let options = resolve(&[
            ("TEARDOWN_SKIP", "0"),
            ("TEARDOWN_DEADLINE", "5m"),
            ("TEARDOWN_CONNECT_TIMEOUT", ""),
            ("TEARDOWN_REPAIR", "webhooks, namespaces,"),
        ])
        .unwrap();
        assert_eq!(
            (
                options.skip,
                options.deadline.as_secs(),
                options.connect_timeout.as_secs()
            ),
            (false, 300, 3)
        );
        assert_eq!(
            options.overrides.policy.repair,
            Some(vec![Repair::Webhooks, Repair::Namespaces])
        );
    }

    #[test]
    fn a_bad_variable_is_named() {
        for (variable, value) in [
            ("TEARDOWN_SKIP", "maybe"),
            ("TEARDOWN_TIMEOUT", "5"),
            ("TEARDOWN_ON_FAILURE", "ignore"),
            ("TEARDOWN_REPAIR", "all"),
            ("TEARDOWN_ALSO_DELETE", "a b"),
            ("TEARDOWN_FORCE_FINALIZERS", "[\"a\"]"),
        ] {
            assert_eq!(
                resolve(&[(variable, value)]).unwrap_err().variable,
                variable
            );
        }
    }
}
