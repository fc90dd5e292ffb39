//! `why`: what blocks an object, or everything that is stuck. It never writes.

mod rescue;
mod tree;

use std::time::Duration;

use serde_json::json;
use tokio::time::timeout;

use super::connect;
use super::status::{Failure, Status};
use super::style::{self, GOOD, notes, paint};
use crate::cluster::{Backoff, Cluster};
use crate::engine::{self, Diagnosis, StepError};
use crate::plan::arguments::KindAndName;
use crate::plan::kinds::KindPattern;
use crate::plan::names::{Glob, Name};
use crate::plan::selection::{Origin, Selection};
use crate::plan::words::printable;
use crate::run::RunArguments;

/// Explain what blocks an object, or everything that is stuck terminating
///
/// Draws the tree from the object to each root cause, with what forcing would leak and the next
/// step. It never writes. Exits with 1 if something is stuck, except under `-o plan`.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  {bin} why
  {bin} why namespace/shop
  {bin} why pvc/data -n shop
  {bin} why namespace/shop -o plan | {bin} run -")]
pub(super) struct Args {
    /// The object [default: everything that is terminating]
    #[arg(value_name = "KIND/NAME")]
    object: Option<KindAndName>,
    /// The object's namespace [default: the context's; with no object, all]
    #[arg(short, long, value_name = "NAME")]
    namespace: Option<Name>,
    /// With plan, print steps that `run` takes
    #[arg(short, long, value_name = "FORMAT", value_enum, default_value_t)]
    output: Format,
    #[command(flatten)]
    connection: connect::Flags,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
    Plan,
}

pub(super) fn run(args: &Args) -> Result<Status, Failure> {
    let options = args.connection.options(RunArguments::default())?;
    let settings = args.connection.settings()?;
    let mut diagnosis = connect::block_on(async {
        let cluster = Cluster::new(settings, options.concurrency);
        let selections = args.selections(&cluster, options.connect_timeout).await?;
        engine::diagnose(&cluster, selections)
            .await
            .map_err(Failure::failed)
    })?;
    let found = !diagnosis.families.is_empty();
    diagnosis
        .families
        .retain(|(top, rest)| top.is_terminating() || rest.iter().any(|it| it.is_terminating()));
    let is_stuck = !diagnosis.families.is_empty();
    if !is_stuck {
        diagnosis.blockages.clear();
    }
    let Diagnosis {
        blockages,
        warnings,
        ..
    } = &diagnosis;
    style::print(&match args.output {
        Format::Json => format!(
            "{:#}\n",
            json!({"stuck": is_stuck, "blocking": blockages, "warnings": warnings})
        ),
        Format::Plan => rescue::plan(&diagnosis),
        Format::Text if is_stuck => {
            tree::draw(&diagnosis, jiff::Timestamp::now()) + &notes(warnings)
        }
        Format::Text => format!(
            "{}\n{}",
            paint(GOOD, printable(&args.all_clear(found, warnings.is_empty()))),
            notes(warnings)
        ),
    })?;
    Ok(if is_stuck && args.output != Format::Plan {
        Status::Failed
    } else {
        Status::Done
    })
}

impl Args {
    async fn selections(
        &self,
        cluster: &Cluster,
        patience: Duration,
    ) -> Result<Vec<Selection>, Failure> {
        let unreachable = |cause: &dyn std::fmt::Display| {
            Failure::failed(format!(
                "cannot read the cluster at {}: {cause}",
                cluster.settings().server()
            ))
        };
        cluster
            .authenticate()
            .await
            .map_err(|cause| unreachable(&cause))?;
        let (mut backoff, mut last) = (Backoff::default(), "no answer".to_owned());
        let attempts = async {
            loop {
                match cluster.served(Duration::ZERO).await {
                    Err(cause) if cause.is_transient() => last = cause.to_string(),
                    outcome => return outcome,
                }
                backoff.pause().await;
            }
        };
        let served = timeout(patience, attempts)
            .await
            .map_err(|_| unreachable(&last))?;
        let served = served.map_err(|cause| unreachable(&cause))?;
        let inspection = Selection {
            origin: Origin::Inspection,
            ..Selection::default()
        };
        let only = |name: &str| Some(vec![Glob::new(name)]);
        let namespace = self.namespace.as_ref().map(Name::as_str);
        let Some(KindAndName { kind, name }) = &self.object else {
            let stuck = Selection {
                terminating: true,
                names: only("*").map(Into::into),
                ..inspection
            };
            return Ok(vec![Selection {
                namespaces: namespace.and_then(only),
                ..stuck
            }]);
        };
        match served
            .resolve(kind)
            .map_err(|error| Failure::bad_input(StepError::from(error)))?
            .first()
        {
            Some(found) => Ok(vec![Selection {
                kinds: Some(vec![KindPattern::exactly(&found.plural, &found.group)]),
                names: Some(vec![name.clone()].into()),
                namespaces: only(
                    namespace
                        .or(cluster.settings().namespace())
                        .unwrap_or("default"),
                ),
                ..inspection
            }]),
            None => {
                Err(Failure::bad_input(served.near_miss(kind).map_or(
                    format!("the cluster serves no kind \"{kind}\""),
                    |it| it.to_string(),
                )))
            }
        }
    }

    fn all_clear(&self, found: bool, saw_everything: bool) -> String {
        match &self.object {
            Some(KindAndName { kind, name }) if found => {
                format!("{kind}/{name} is not being deleted.")
            }
            Some(KindAndName { kind, name }) if self.namespace.is_none() => {
                format!("{kind}/{name} does not exist. If it is in another namespace, pass -n.")
            }
            Some(KindAndName { kind, name }) => format!("{kind}/{name} does not exist."),
            None if saw_everything => "Nothing is terminating.".into(),
            None => "Nothing that could be listed is terminating.".into(),
        }
    }
}
