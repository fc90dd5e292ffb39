//! The configured provider: its settings, and one lazy connection that all resources share.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use teardown_connection::{ConnectionArguments, Settings};
use teardown_plugin::{Block, ConfigureRequest, Diagnostic, Value};
use teardown_support::problem::{self, Place, Problem};
use teardown_support::process::Parent;

use super::command::Command;
use super::input::{Input, diagnostics, error};
use crate::cluster::{Cluster, ClusterPin, ConnectError};
use crate::run::{Options, RunArguments, add_catalog_file};

/// Older CLIs do not plan a destroy, so it could not be told from a replacement.
const OLDEST_CLI: (u32, u32) = (1, 3);
/// A refresh or a plan can do without the cluster, so it does not wait long for it.
const LOOK_PATIENCE: Duration = Duration::from_secs(10);
/// Once one resource has waited in vain, the others only check that it is still so.
const RECHECK_PATIENCE: Duration = Duration::from_secs(2);

const ADDRESS_ARGUMENTS: [&str; 6] = [
    "host",
    "cluster_ca_certificate",
    "config_path",
    "config_paths",
    "config_context",
    "config_context_cluster",
];

pub(super) struct Session {
    pub options: Options,
    pub command: Command,
    /// The process id of Terraform or OpenTofu.
    pub cli_process: Option<u32>,
    pub catalog_file: Option<PathBuf>,
    /// One of the arguments that say which cluster is meant is not known yet.
    pub address_is_unknown: bool,
    cluster: Result<Cluster, NoCluster>,
    was_unreachable: AtomicBool,
}

#[derive(Clone, Debug, thiserror::Error)]
pub(super) enum NoCluster {
    #[error("the provider's connection settings are not known yet")]
    Unknown,
    #[error("{0}")]
    Misconfigured(String),
    #[error("`skip` or TEARDOWN_SKIP is set")]
    Skipped,
    #[error(transparent)]
    Connect(Box<ConnectError>),
}

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct CatalogArguments {
    /// A YAML file that adds your own controllers, finalizers and kinds to the catalog. `TEARDOWN_CATALOG_FILE` wins over it.
    catalog_file: Option<PathBuf>,
}

pub(super) fn block() -> Block {
    Block::of::<RunArguments>()
        .merge(Block::of::<CatalogArguments>())
        .merge(Block::of::<ConnectionArguments>())
}

fn arguments(input: &Input) -> Result<(RunArguments, ConnectionArguments), Vec<Problem>> {
    let top = Place::default();
    let (run, connection): (_, ConnectionArguments) = problem::both(
        problem::read(&input.json, &top),
        problem::read(&input.json, &top),
    )?;
    // An argument that is unknown looks unset, and so would seem to be missing.
    let conflicts = if input.is_known() {
        connection.conflicts()
    } else {
        Vec::new()
    };
    problem::all(
        conflicts
            .into_iter()
            .map(|(name, message)| Err::<(), _>(vec![top.name(name).problem(message)])),
    )?;
    Ok((run, connection))
}

pub(super) fn validate(config: &Value) -> Vec<Diagnostic> {
    arguments(&Input::of(config))
        .err()
        .map(diagnostics)
        .unwrap_or_default()
}

fn is_too_old(cli_version: &str) -> bool {
    let mut numbers = cli_version
        .trim_start_matches('v')
        .split(['.', '-'])
        .map(str::parse::<u32>);
    matches!((numbers.next(), numbers.next()), (Some(Ok(major)), Some(Ok(minor))) if (major, minor) < OLDEST_CLI)
}

impl Default for Session {
    fn default() -> Self {
        let options =
            Options::resolve(&RunArguments::default(), &|_| None).expect("the defaults are valid");
        Self {
            options,
            command: Command::Unknown,
            cli_process: None,
            catalog_file: None,
            address_is_unknown: false,
            cluster: Err(NoCluster::Unknown),
            was_unreachable: AtomicBool::new(false),
        }
    }
}

impl Session {
    pub fn new(request: &ConfigureRequest) -> Result<Self, Vec<Diagnostic>> {
        if is_too_old(&request.cli_version) {
            let detail = format!(
                "Version {} cannot tell this provider whether a delete is a destroy or a replacement. Use 1.3 or later.",
                request.cli_version
            );
            return Err(vec![error(
                "Terraform is too old for the teardown provider",
                &detail,
            )]);
        }
        let input = Input::of(&request.config);
        let (run, connection) = arguments(&input).map_err(diagnostics)?;
        let env = |name: &str| std::env::var(name).ok();
        let options = Options::resolve(&run, &env)
            .map_err(|it| vec![error("Invalid environment variable", &format!("{it}."))])?;
        let CatalogArguments { catalog_file } =
            problem::read(&input.json, &Place::default()).map_err(diagnostics)?;
        let catalog_file = match options.skip {
            true => None,
            false => add_catalog_file(("catalog_file", catalog_file.as_deref()), &env)
                .map_err(|it| vec![error("Invalid catalog file", &format!("{it}."))])?,
        };
        // An unknown setting must not read as unset, which could lead to another cluster.
        let cluster = match input
            .is_known()
            .then(|| Settings::for_provider(&connection, &env))
        {
            None => Err(NoCluster::Unknown),
            Some(Err(cause)) => Err(NoCluster::Misconfigured(cause.to_string())),
            Some(Ok(settings)) => {
                let progress = options.progress.clone();
                let settings = settings.showing_prompts(move |line| progress.show(line));
                Ok(Cluster::new(settings, options.concurrency))
            }
        };
        let cli = Parent::find();
        let is_unknown = |name: &&str| request.config.get(name).contains_unknown();
        Ok(Self {
            options,
            command: Command::of(&cli),
            cli_process: cli.id(),
            catalog_file,
            address_is_unknown: ADDRESS_ARGUMENTS.iter().any(is_unknown),
            cluster,
            was_unreachable: AtomicBool::new(false),
        })
    }

    /// Fails a plan. The state of a `test` is lost if its clean-up fails, so there it only warns.
    pub fn stop(&self, error: Diagnostic) -> Result<Diagnostic, Vec<Diagnostic>> {
        match self.command {
            Command::Test => Ok(Diagnostic::warning(error.summary, error.detail)),
            _ => Err(vec![error]),
        }
    }

    /// Contacts nothing.
    pub fn cluster(&self) -> Result<&Cluster, NoCluster> {
        self.cluster.as_ref().map_err(Clone::clone)
    }

    pub fn connect_timeout(&self) -> Duration {
        let limit = if self.was_unreachable.load(Ordering::Relaxed) {
            RECHECK_PATIENCE
        } else {
            Duration::MAX
        };
        self.options.connect_timeout.min(limit)
    }

    pub fn note_unreachable(&self, unreachable: bool) {
        self.was_unreachable.store(unreachable, Ordering::Relaxed);
    }

    /// For a create: which cluster this is.
    pub async fn identify(
        &self,
        home_namespace: Option<&str>,
    ) -> Result<(&Cluster, ClusterPin), NoCluster> {
        let cluster = self.cluster()?;
        let pin = cluster
            .identify(home_namespace, self.options.connect_timeout)
            .await;
        Ok((
            cluster,
            pin.map_err(|cause| NoCluster::Connect(Box::new(cause)))?,
        ))
    }

    /// For a refresh or a plan: the cluster, if it is the pinned one and answers soon.
    pub async fn look(&self, pin: &ClusterPin) -> Result<&Cluster, NoCluster> {
        if self.options.skip {
            return Err(NoCluster::Skipped);
        }
        let cluster = self.cluster()?;
        let verified = cluster
            .confirm(pin, self.connect_timeout().min(LOOK_PATIENCE))
            .await;
        self.note_unreachable(matches!(verified, Err(ConnectError::Unreachable { .. })));
        verified
            .map(|()| cluster)
            .map_err(|cause| NoCluster::Connect(Box::new(cause)))
    }
}

impl NoCluster {
    pub fn is_unreachable(&self) -> bool {
        matches!(self, Self::Connect(cause) if matches!(**cause, ConnectError::Unreachable { .. }))
    }

    pub fn is_mismatch(&self) -> bool {
        matches!(self, Self::Connect(cause) if matches!(**cause, ConnectError::Mismatch { .. }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clis_before_1_3_are_refused() {
        for (version, expected) in [
            ("0.15.5", true),
            ("1.2.9", true),
            ("1.3.0-beta1", false),
            ("1.11.5", false),
            ("2.0.0", false),
        ] {
            assert_eq!(is_too_old(version), expected, "{version}");
        }
    }
}
