//! `resume`: undoes what a teardown has paused or changed.

use std::time::Duration;

use teardown_support::words::{count, printable};

use super::connect;
use super::consent::Keyboard;
use super::status::{ExitStatus, Failure};
use super::style::{self, BAD, GOOD, WARN, paint};
use crate::api::Name;
use crate::cluster::{Cluster, ClusterPin, Writer};
use crate::engine::changes::{self, Found, NotRestored};
use crate::report::Changed;
use crate::run::RunArguments;

/// Undo what a teardown has paused or changed, on a cluster that is to stay
///
/// Restores Argo CD and Flux objects, reclaim policies, aggregation rules, disarmed objects and
/// webhooks, from what was noted on each. It brings back nothing that was deleted; your GitOps
/// tool or an apply does that. It asks before it writes.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  {bin} resume --dry-run
  {bin} resume -n argocd --yes")]
pub(super) struct ResumeArgs {
    /// Only the objects in this namespace [default: all, and those in none]
    #[arg(short, long, value_name = "NAME")]
    namespace: Option<Name>,
    /// Only show what would be restored
    #[arg(long)]
    dry_run: bool,
    /// Do not ask
    #[arg(short, long)]
    yes: bool,
    /// Refuse any cluster whose kube-system namespace has another UID
    #[arg(long, value_name = "UID", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    cluster_uid: Option<String>,
    #[command(flatten)]
    connection: connect::ConnectionFlags,
}

pub(super) fn run(args: &ResumeArgs) -> Result<ExitStatus, Failure> {
    let patience = args
        .connection
        .options(RunArguments::default())?
        .connect_timeout;
    let settings = args.connection.settings()?;
    let keyboard = (!args.yes && !args.dry_run)
        .then(|| Keyboard::find(false))
        .transpose()?;
    connect::block_on(async {
        let cluster = Cluster::new(settings, None);
        let writer = args.connect(&cluster, patience).await?;
        let namespace = args.namespace.as_ref().map(Name::as_str);
        let Found { changed, unlisted } = changes::find(&cluster, namespace)
            .await
            .map_err(Failure::failed)?;
        let mut is_whole = unlisted.is_empty();
        for (kind, cause) in unlisted {
            say(
                BAD,
                "Unknown:",
                &format!("{kind} could not be listed: {cause}"),
            )?;
        }
        if args.dry_run || keyboard.is_some() {
            for Changed { change, object } in &changed {
                say(WARN, "To restore:", &format!("{object}, {change}"))?;
            }
        }
        let name = printable(cluster.settings().context().unwrap_or("this cluster"));
        if changed.is_empty() {
            say(GOOD, "Done:", "nothing was found paused or changed")?;
        } else if let Some(keyboard) = keyboard
            && !keyboard.agrees(&name).await
        {
            return Err(Failure::failed("nothing was written"));
        } else if !args.dry_run {
            is_whole &= restore(writer, &changed).await?;
        }
        Ok(if is_whole {
            ExitStatus::Done
        } else {
            ExitStatus::Failed
        })
    })
}

impl ResumeArgs {
    async fn connect<'a>(
        &self,
        cluster: &'a Cluster,
        patience: Duration,
    ) -> Result<Writer<'a>, Failure> {
        let namespace = self.namespace.as_ref().map(Name::as_str);
        let pin = match &self.cluster_uid {
            Some(uid) => ClusterPin::from_stored(uid),
            None => cluster
                .identify(namespace, patience)
                .await
                .map_err(Failure::failed)?,
        };
        cluster
            .verify(&pin, patience)
            .await
            .map_err(Failure::failed)
    }
}

/// False if something is still to be restored.
async fn restore(writer: Writer<'_>, all: &[Changed]) -> Result<bool, Failure> {
    let (mut restored, mut is_whole) = (0, true);
    for changed @ Changed { change, object } in all {
        match changes::restore(writer, changed).await {
            Ok(()) => {
                restored += 1;
                say(GOOD, "Restored:", &format!("{object}, which was {change}"))?;
            }
            Err(cause @ NotRestored::WouldLoseData) => {
                say(WARN, "Left:", &format!("{object}: {cause}"))?
            }
            Err(cause) => {
                is_whole = false;
                say(BAD, "Failed:", &format!("{object}: {cause}"))?;
            }
        }
    }
    style::print(&format!(
        "Restored {} of {}.\n",
        restored,
        count(all.len(), "object")
    ))?;
    Ok(is_whole)
}

fn say(style: anstyle::Style, label: &str, text: &str) -> Result<(), Failure> {
    style::print(&format!("{} {}\n", paint(style, label), printable(text)))
}
